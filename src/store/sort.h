/* Sorts rows held as columns. Their leading bits are packed into words, above the row's number; the words are sorted by
 * radix on as many bits as tell most of them apart, and then among the ties. */
#ifndef NJ_STORE_SORT_H
#define NJ_STORE_SORT_H

#include "base/key.h"
#include "base/memory.h"

/* Scratch that is kept between sorts; empty when zeroed. */
typedef struct nj_sorter {
    NJ_VEC(uint64_t) items, spare;
    NJ_VEC(uint32_t) breaks; /* of the sorted rows: the first column in which each differs from the one before */
    uint32_t row_mask;       /* 0 if no row moved */
} nj_sorter;

/* Sorts fewer than 2^32 rows in place, and finds their breaks. */
NJ_MUST_USE nj_status nj_sort_rows(nj_ctx *cx, nj_sorter *sorter, nj_key *const *columns, unsigned column_count,
                                   size_t row_count);

/* Where a sorted row was before. */
static inline size_t nj_sorted_row(const nj_sorter *sorter, size_t place)
{
    return sorter->row_mask ? sorter->items.items[place] & sorter->row_mask : place;
}

/* Removes the sorted rows whose break is `column_count`, which are repeats, and returns how many are left. */
size_t nj_drop_repeats(const nj_ctx *cx, nj_sorter *sorter, nj_key *const *columns, unsigned column_count,
                       size_t row_count);

/* Sorts a sample that is not empty, and cuts all keys into at most `*range_count` ranges with like shares of it.
 * `limits` gets the last key of each. */
NJ_MUST_USE nj_status nj_cut_ranges(nj_ctx *cx, nj_sorter *sorter, nj_key *sample, size_t sample_count,
                                    size_t *range_count, nj_key *limits);

/* The first column in which two rows differ, or `column_count`. */
static inline unsigned nj_rows_diverge(const nj_key *const *columns, unsigned column_count, size_t a, size_t b)
{
    unsigned column = 0;
    while (column < column_count && columns[column][a] == columns[column][b]) column++;
    return column;
}

void nj_sorter_clear(nj_ctx *cx, nj_sorter *sorter);

#endif
