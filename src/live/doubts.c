#include "live/doubts.h"

enum { KEPT_KEYS = 256 };

typedef struct adding {
    nj_doubts *doubts;
    nj_table *table;
    nj_rank floor;
} adding;

static bool comes_before(const nj_doubt_group *group, nj_rank rank, const nj_table *table)
{
    return group->rank != rank ? group->rank > rank : (uintptr_t)group->table < (uintptr_t)table;
}

static nj_status find_group(nj_ctx *cx, nj_doubts *doubts, nj_rank rank, nj_table *table, nj_doubt_group **out)
{
    size_t at = 0;
    for (size_t end = doubts->count; at < end;) {
        size_t middle = at + (end - at) / 2;
        if (comes_before(&doubts->groups.items[middle], rank, table))
            at = middle + 1;
        else
            end = middle;
    }
    if (doubts->count == doubts->groups.count) NJ_TRY(NJ_PUSH(cx, doubts->groups, (nj_doubt_group){0}));
    nj_doubt_group *group = *out = &doubts->groups.items[at], spare = doubts->groups.items[doubts->count];
    if (at < doubts->count && group->rank == rank && group->table == table) return NJ_OK;
    memmove(group + 1, group, (doubts->count++ - at) * sizeof *group);
    *group = (nj_doubt_group){rank, table, {spare.keys.items, 0, spare.keys.capacity}};
    return NJ_OK;
}

static nj_status add_batch(nj_ctx *cx, void *argument, nj_key *const *columns, size_t row_count)
{
    const adding *a = argument;
    unsigned depth = a->table->rows.arity;
    nj_rank ranks[NJ_BATCH_ROWS];
    nj_doubt_group *group = NULL;
    nj_ranks_of(&a->table->ranks, (const nj_key *const *)columns, depth, row_count, UINT32_MAX, ranks);
    for (size_t row = 0; row < row_count; row++) {
        if (ranks[row] < a->floor) continue;
        if (!group || group->rank != ranks[row]) NJ_TRY(find_group(cx, a->doubts, ranks[row], a->table, &group));
        NJ_TRY(NJ_RESERVE(cx, group->keys, group->keys.count + depth));
        for (unsigned level = 0; level < depth; level++) group->keys.items[group->keys.count++] = columns[level][row];
    }
    return NJ_OK;
}

nj_status nj_doubts_add(nj_ctx *cx, nj_doubts *doubts, nj_table *table, const nj_pile *rows, nj_rank floor)
{
    const nj_run *run = NULL;
    for (size_t i = 0; (run = nj_pile_run(rows, i)); i++)
        for (size_t j = 0; j < run->chunks.count; j++)
            NJ_TRY(nj_chunk_scan(cx, run->chunks.items[j], add_batch, &(adding){doubts, table, floor}));
    return NJ_OK;
}

static nj_status add_keys(nj_ctx *cx, nj_pile *pile, const nj_key *keys, size_t row_count)
{
    if (row_count <= NJ_FEW_ROWS) {
        for (size_t row = 0; row < row_count; row++) NJ_TRY(nj_pile_insert(cx, pile, keys + row * pile->depth));
        return NJ_OK;
    }
    nj_rows rows = {.arity = pile->depth};
    nj_status rc = nj_rows_append_packed(cx, &rows, keys, row_count);
    if (rc == NJ_OK) rc = nj_pile_add_rows(cx, pile, &rows, NULL);
    nj_rows_clear(cx, &rows);
    return rc;
}

uint64_t nj_doubts_lowest_count(const nj_doubts *doubts)
{
    uint64_t count = 0;
    for (size_t i = doubts->count; i-- > 0 && doubts->groups.items[i].rank == nj_doubts_lowest_rank(doubts);)
        count += doubts->groups.items[i].keys.count / doubts->groups.items[i].table->rows.arity;
    return count;
}

nj_status nj_doubts_take(nj_ctx *cx, nj_doubts *doubts)
{
    for (nj_rank rank = nj_doubts_lowest_rank(doubts); doubts->count && nj_doubts_lowest_rank(doubts) == rank;) {
        nj_doubt_group *group = &doubts->groups.items[--doubts->count];
        nj_relation *doubted = &group->table->changes.doubted;
        size_t row_count = group->keys.count / doubted->arity;

        nj_relation_touch_delta(cx, doubted);
        NJ_TRY(add_keys(cx, nj_relation_delta(doubted), group->keys.items, row_count));
        if (group->keys.capacity > KEPT_KEYS) NJ_VEC_CLEAR(cx, group->keys);
    }
    return NJ_OK;
}

void nj_doubts_clear(nj_ctx *cx, nj_doubts *doubts)
{
    for (size_t i = 0; i < doubts->groups.count; i++) nj_free(cx, doubts->groups.items[i].keys.items);
    nj_free(cx, doubts->groups.items);
    *doubts = (nj_doubts){0};
}
