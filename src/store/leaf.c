#include "store/leaf.h"

static void write_bitmap(const nj_kernels *kernels, const nj_set *leaf, nj_key origin, size_t word_count,
                         nj_narrow *cells)
{
    nj_marks marks = {(nj_word *)(cells + NJ_BITMAP_HEADER_CELLS), word_count, origin};
    *(nj_wide *)cells = origin;
    cells[2] = (int32_t)leaf->count;
    if (nj_set_form(leaf) == NJ_BITMAP) {
        memcpy(marks.words, leaf->data, 8 * word_count);
        return;
    }
    memset(marks.words, 0, 8 * word_count);
    kernels->mark(&marks, leaf, 1);
}

static void write_wide(const nj_kernels *kernels, const nj_set *leaf, nj_narrow *cells)
{
    nj_key keys[64]; /* cells are not aligned for keys */
    uint64_t at = 0;
    for (size_t done = 0, got = 0; done < leaf->count; done += got) {
        got = kernels->read(leaf, &at, keys, NJ_COUNT(keys));
        for (size_t i = 0; i < got; i++) ((nj_wide *)cells)[done + i] = keys[i];
    }
}

void nj_leaf_pack_many(const nj_ctx *cx, const nj_set *set, const nj_packing *packing, nj_narrow *cells)
{
    const nj_kernels *kernels = cx->host->kernels;
    if (packing->form == NJ_NARROW)
        kernels->write_narrow(set, packing->base, cells);
    else if (packing->form == NJ_BITMAP)
        write_bitmap(kernels, set, packing->first & ~INT64_C(63), (packing->cell_count - NJ_BITMAP_HEADER_CELLS) / 2,
                     cells);
    else
        write_wide(kernels, set, cells);
}
