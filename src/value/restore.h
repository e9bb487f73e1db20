/* What saved state needs of values: to put them back under the ids and ordinals that they had. */
#ifndef NJ_VALUE_RESTORE_H
#define NJ_VALUE_RESTORE_H

#include "value/interner.h"
#include "value/values.h"

/* Of a record that exists, where ids are reclaimed. The records of a page all have one number of fields. */
unsigned nj_record_field_count(const nj_values *values, nj_key record);
nj_links nj_record_links(const nj_values *values, nj_key record);

bool nj_values_are_empty(const nj_values *values);

/* Prepares empty values, whose ids are reclaimed, for about `id_count` of that kind in pages numbered from 0. */
NJ_MUST_USE nj_status nj_values_expect(nj_ctx *cx, nj_values *values, nj_kind kind, size_t page_count, size_t id_count);

typedef struct nj_page_ids {
    size_t number;
    uint64_t present[NJ_PAGE_WORDS];
} nj_page_ids;

/* Each restores one page, given a value for each id that is present, on any worker. NJ_INVALID if a page or a value
 * comes twice. */
NJ_MUST_USE nj_status nj_symbols_restore(nj_ctx *cx, nj_values *values, const nj_page_ids *ids, const nj_slice *texts);
NJ_MUST_USE nj_status nj_records_restore(nj_ctx *cx, nj_values *values, const nj_page_ids *ids, unsigned field_count,
                                         const nj_key *const *columns, const nj_links *links);

/* Counts them all as kept by a sweep, so that none is due. */
void nj_values_end_restoring(nj_values *values);

static inline size_t nj_page_ids_count(const nj_page_ids *ids)
{
    size_t count = 0;
    for (unsigned word = 0; word < NJ_PAGE_WORDS; word++) count += (size_t)__builtin_popcountll(ids->present[word]);
    return count;
}

/* Sets `out` to the ids that are present, in order, and returns how many there are. */
size_t nj_page_ids_list(const nj_page_ids *ids, nj_key *out);

/* A record has one ordinal as a value of an algebraic data type, and another otherwise. */
typedef enum nj_ord_table { NJ_ORD_SYMBOLS, NJ_ORD_RECORDS, NJ_ORD_ADTS, NJ_ORD_TABLES } nj_ord_table;

static inline nj_ord_table nj_ord_table_of(const nj_type *type)
{
    return type->kind == NJ_SYMBOL ? NJ_ORD_SYMBOLS : type->is_adt ? NJ_ORD_ADTS : NJ_ORD_RECORDS;
}

static inline nj_kind nj_ord_kind(nj_ord_table table)
{
    return table == NJ_ORD_SYMBOLS ? NJ_SYMBOL : NJ_RECORD;
}

/* An entry is 0, or 1 + the ordinal. Restoring one turns tracking on. */
uint32_t nj_ord_entry(const nj_values *values, nj_ord_table table, nj_key key);
NJ_MUST_USE nj_status nj_ord_restore(nj_ctx *cx, nj_values *values, nj_ord_table table, nj_key key, uint32_t entry);

typedef struct nj_numbered {
    nj_ord_table table;
    nj_key key; /* which may have been reclaimed since */
} nj_numbered;

/* The values that have been numbered since its owner emptied it, unless they are too many. */
typedef struct nj_ord_news {
    NJ_VEC(nj_numbered) list;
    bool overflowed;
} nj_ord_news;

/* Borrows `news`, which may be NULL. */
void nj_ord_report_to(nj_values *values, nj_ord_news *news);

#endif
