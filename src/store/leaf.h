/* A leaf is a set packed into 32-bit cells as a narrow array, a wide array or a bitmap, whichever is smallest.
 * Its start is the number of its first cell, with its form in the top two bits. */
#ifndef NJ_STORE_LEAF_H
#define NJ_STORE_LEAF_H

#include "base/memory.h"
#include "kernel/kernels.h"

enum {
    NJ_FORM_SHIFT = 30,
    NJ_CELL_MASK = (1 << NJ_FORM_SHIFT) - 1,
    NJ_BITMAP_HEADER_CELLS = 3 /* the base, then the count */
};

typedef struct nj_packing {
    uint32_t form;
    uint64_t cell_count;
    nj_key base, first;
} nj_packing;

/* For a set that is not empty; `base` is the one that a narrow array must have. */
static inline nj_packing nj_leaf_packing(const nj_ctx *cx, const nj_set *set, nj_key base)
{
    nj_key first = nj_set_first(set), last = nj_set_last(set);
    uint32_t form = !cx->host->wide_keys && nj_fits_narrow(base, first, last) ? NJ_NARROW : NJ_WIDE;
    uint64_t array_cells = (uint64_t)set->count << form;
    uint64_t bitmap_cells = NJ_BITMAP_HEADER_CELLS + 2 * (nj_distance(first & ~INT64_C(63), last) / 64 + 1);
    return bitmap_cells < array_cells ? (nj_packing){NJ_BITMAP, bitmap_cells, base, first}
                                      : (nj_packing){form, array_cells, base, first};
}

void nj_leaf_pack_many(const nj_ctx *cx, const nj_set *set, const nj_packing *packing, nj_narrow *cells);

/* `cells` needs NJ_SLACK_BYTES to spare. */
static inline void nj_leaf_pack(const nj_ctx *cx, const nj_set *set, const nj_packing *packing, nj_narrow *cells)
{
    if (packing->cell_count == 1)
        *cells = (int32_t)(packing->first - packing->base);
    else
        nj_leaf_pack_many(cx, set, packing, cells);
}

static inline nj_set nj_leaf_in_cells(const nj_narrow *cells, nj_key base, uint32_t start, uint32_t next_start)
{
    uint32_t form = start >> NJ_FORM_SHIFT, length = (next_start - start) & NJ_CELL_MASK;
    cells += start & NJ_CELL_MASK;
    if (form == NJ_NARROW) return (nj_set){cells, base, length, NJ_NARROW};
    if (form == NJ_WIDE) return (nj_set){cells, 0, length / 2, NJ_WIDE};
    return (nj_set){cells + NJ_BITMAP_HEADER_CELLS, *(const nj_wide *)cells, (uint32_t)cells[2],
                    (length - NJ_BITMAP_HEADER_CELLS) / 2 << 2 | NJ_BITMAP};
}

#endif
