#include "store/sums.h"

enum { FIRST_SLOTS = 16, KEPT_SLOTS = 256 };

static uint32_t *slot_of(const nj_sums *sums, const nj_key *row)
{
    for (uint64_t at = nj_hash_row(row, sums->width);; at++) {
        uint32_t *slot = &sums->slots.items[at & (sums->slots.count - 1)];
        if (!*slot || nj_rows_equal(sums->entries.items + (size_t)(*slot - 1) * nj_sums_stride(sums), row, sums->width))
            return slot;
    }
}

static nj_status grow(nj_ctx *cx, nj_sums *sums, size_t entry_count)
{
    size_t slot_count = NJ_MAX(FIRST_SLOTS, 2 * sums->slots.count);
    if (slot_count > UINT32_MAX) return nj_fail(cx, NJ_NOMEM, "limit", "an aggregate has over 2^30 sums");
    NJ_TRY(NJ_RESERVE(cx, sums->slots, slot_count));
    NJ_TRY(NJ_RESERVE(cx, sums->entries, slot_count / 2 * nj_sums_stride(sums)));
    memset(sums->slots.items, 0, (sums->slots.count = slot_count) * sizeof *sums->slots.items);
    for (size_t i = 0; i < entry_count; i++)
        *slot_of(sums, sums->entries.items + i * nj_sums_stride(sums)) = (uint32_t)i + 1;
    return NJ_OK;
}

nj_status nj_sums_find(nj_ctx *cx, nj_sums *sums, const nj_key *row, nj_key **out)
{
    size_t stride = nj_sums_stride(sums);
    if (2 * sums->entries.count >= sums->slots.count * stride) NJ_TRY(grow(cx, sums, sums->entries.count / stride));
    uint32_t *slot = slot_of(sums, row);
    if (!*slot) {
        memcpy(sums->entries.items + sums->entries.count, row, sums->width * sizeof *row);
        memset(sums->entries.items + sums->entries.count + sums->width, 0, (stride - sums->width) * sizeof *row);
        sums->entries.count += stride;
        *slot = (uint32_t)(sums->entries.count / stride);
    }
    *out = sums->entries.items + (*slot - 1) * stride + sums->width;
    return NJ_OK;
}

nj_status nj_sums_add(nj_ctx *cx, nj_sums *sums, const nj_key *row, uint64_t amount)
{
    nj_key *sum = NULL;
    NJ_TRY(nj_sums_find(cx, sums, row, &sum));
    *sum = (nj_key)((uint64_t)*sum + amount);
    return NJ_OK;
}

void nj_sums_empty(nj_ctx *cx, nj_sums *sums)
{
    if (sums->slots.count > KEPT_SLOTS) nj_sums_clear(cx, sums);
    sums->entries.count = sums->slots.count = 0;
}

void nj_sums_clear(nj_ctx *cx, nj_sums *sums)
{
    NJ_VEC_CLEAR(cx, sums->entries);
    NJ_VEC_CLEAR(cx, sums->slots);
}
