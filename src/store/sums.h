/* A hash table from rows of keys to sums, which wrap. */
#ifndef NJ_STORE_SUMS_H
#define NJ_STORE_SUMS_H

#include "base/key.h"
#include "base/memory.h"

/* Empty once `width`, the keys in a row, is set and the rest is zero. */
typedef struct nj_sums {
    unsigned width;
    unsigned more;          /* words after the first sum, for a caller of nj_sums_find */
    NJ_VEC(nj_key) entries; /* each a row and then its sum, in order of arrival */
    NJ_VEC(uint32_t) slots; /* 0, or 1 + the number of an entry */
    char apart[64];
} nj_sums;

static inline size_t nj_sums_stride(const nj_sums *sums)
{
    return (size_t)sums->width + 1 + sums->more;
}

/* Gives the words after the row, which start as zeros. They move when another row is added. */
NJ_MUST_USE nj_status nj_sums_find(nj_ctx *cx, nj_sums *sums, const nj_key *row, nj_key **out);
NJ_MUST_USE nj_status nj_sums_add(nj_ctx *cx, nj_sums *sums, const nj_key *row, uint64_t amount);

/* Both remove every row; `empty` keeps a little memory. */
void nj_sums_empty(nj_ctx *cx, nj_sums *sums);
void nj_sums_clear(nj_ctx *cx, nj_sums *sums);

#endif
