/* Sorts rows held as columns, by radix on as many leading bits as tell most rows apart and then among the ties. */
#ifndef NJ_STORE_SORT_H
#define NJ_STORE_SORT_H

#include "base/key.h"
#include "base/memory.h"

/* Scratch that is kept between sorts; empty when zeroed. */
typedef struct nj_sorter {
    NJ_VEC(uint64_t) items, spare;
} nj_sorter;

/* Sorts fewer than 2^32 rows. Afterwards nj_sorted_row gives the order. */
NJ_MUST_USE nj_status nj_sort_rows(nj_ctx *cx, nj_sorter *sorter, const nj_key *const *columns, unsigned column_count,
                                   size_t row_count);

static inline uint32_t nj_sorted_row(const nj_sorter *sorter, size_t place)
{
    return (uint32_t)sorter->items.items[place];
}

/* The first column in which two rows differ, or `column_count`. */
static inline unsigned nj_rows_diverge(const nj_key *const *columns, unsigned column_count, size_t a, size_t b)
{
    unsigned column = 0;
    while (column < column_count && columns[column][a] == columns[column][b]) column++;
    return column;
}

void nj_sorter_clear(nj_ctx *cx, nj_sorter *sorter);

#endif
