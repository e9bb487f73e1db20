#include "proof/row_ids.h"

/* The slot that holds the row, or the empty one where it belongs. */
static size_t *find_slot(const nj_row_ids *ids, nj_key tag, const nj_key *row, size_t length)
{
    uint64_t hash = nj_mix((uint64_t)tag);
    for (size_t i = 0; i < length; i++) hash = nj_mix(hash + (uint64_t)row[i]);
    for (;; hash++) {
        size_t *slot = &ids->slots[hash & (ids->slot_count - 1)];
        if (!*slot) return slot;
        const nj_key *held = nj_row_of_id(ids, *slot - 1);
        if (*held == tag && held + 1 + length == ids->keys.items + ids->ends.items[*slot - 1] &&
            (!length || !memcmp(held + 1, row, length * sizeof *row)))
            return slot;
    }
}

static nj_status grow(nj_ctx *cx, nj_row_ids *ids)
{
    const size_t slot_count = NJ_MAX(16, 2 * ids->slot_count);
    size_t *slots = nj_alloc_zeroed(cx, slot_count, sizeof *slots);
    if (!slots) return NJ_NOMEM;
    nj_free(cx, ids->slots);
    ids->slots = slots;
    ids->slot_count = slot_count;
    for (size_t id = 0; id < ids->ends.count; id++) {
        const nj_key *held = nj_row_of_id(ids, id);
        *find_slot(ids, *held, held + 1, (size_t)(ids->keys.items + ids->ends.items[id] - held) - 1) = id + 1;
    }
    return NJ_OK;
}

nj_status nj_row_id(nj_ctx *cx, nj_row_ids *ids, nj_key tag, const nj_key *row, size_t length, size_t *out)
{
    if (2 * ids->ends.count >= ids->slot_count) NJ_TRY(grow(cx, ids));
    size_t *slot = find_slot(ids, tag, row, length);
    if (!*slot) {
        NJ_TRY(NJ_RESERVE(cx, ids->keys, ids->keys.count + 1 + length));
        NJ_TRY(NJ_PUSH(cx, ids->ends, ids->keys.count + 1 + length));
        ids->keys.items[ids->keys.count++] = tag;
        for (size_t i = 0; i < length; i++) ids->keys.items[ids->keys.count++] = row[i];
        *slot = ids->ends.count;
    }
    *out = *slot - 1;
    return NJ_OK;
}

void nj_row_ids_clear(nj_ctx *cx, nj_row_ids *ids)
{
    NJ_VEC_CLEAR(cx, ids->keys);
    NJ_VEC_CLEAR(cx, ids->ends);
    nj_free(cx, ids->slots);
    *ids = (nj_row_ids){0};
}
