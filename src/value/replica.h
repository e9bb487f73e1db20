/* Keeps the values of several processes alike, id for id. Ids are handed out in order, so values that one thread
 * interns in the same order everywhere get the same ids. Ids may not be reclaimed. */
#ifndef NJ_VALUE_REPLICA_H
#define NJ_VALUE_REPLICA_H

#include "value/restore.h"

/* While values are frozen, one that they lack is interned in `wishes` instead. Its key is then its id there plus this,
 * which is no value's key. NULL thaws them. */
enum { NJ_WISHED = INT32_MIN };
void nj_values_freeze(nj_values *values, nj_values *wishes);

/* How far values have got, or have been written out. */
typedef struct nj_value_mark {
    size_t pages[2]; /* of symbols and of records */
} nj_value_mark;

/* Later values then go in new pages. */
nj_value_mark nj_values_close_pages(nj_values *values);

/* Appends whole pages from `*mark` on, until `out` holds `bytes`. `*has_more` says whether some are left. */
NJ_MUST_USE nj_status nj_values_write_pages(nj_ctx *cx, const nj_values *values, nj_value_mark *mark, size_t bytes,
                                            nj_text *out, bool *has_more);

/* Adds such pages as they are, after closed ones. */
NJ_MUST_USE nj_status nj_values_mirror(nj_ctx *cx, nj_values *values, nj_slice pages);

typedef NJ_VEC(nj_key) nj_granted;

/* Interns such pages of wishes. Unless it is NULL, `symbols` gets the key of each symbol at its wished id. A record
 * that seems to hold a wish waits for that, unless `grants_all`; `*count` grows by the number of those that did not. */
NJ_MUST_USE nj_status nj_values_grant(nj_ctx *cx, nj_values *values, nj_slice pages, bool grants_all,
                                      nj_granted *symbols, uint64_t *count);

/* Appends the ordinals that have been given since the last call, and takes them in. */
NJ_MUST_USE nj_status nj_ord_write_news(nj_ctx *cx, nj_values *values, nj_text *out);
NJ_MUST_USE nj_status nj_ord_mirror(nj_ctx *cx, nj_values *values, nj_slice news);

#endif
