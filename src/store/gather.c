#include "store/gather.h"

enum { PREFETCH_DISTANCE = 12 };

void nj_gather_start(nj_gather *gather, unsigned depth, bool ends_in_sets)
{
    gather->depth = depth;
    gather->column_count = depth - ends_in_sets;
    gather->count = gather->capacity = 0;
}

nj_status nj_gather_reserve(nj_ctx *cx, nj_gather *gather, size_t more)
{
    if (gather->count + more <= gather->capacity) return NJ_OK;
    size_t capacity = NJ_MAX(gather->count + more, 2 * gather->capacity);
    if (gather->column_count < gather->depth) NJ_TRY(NJ_RESERVE(cx, gather->sets, capacity));
    NJ_TRY(NJ_RESERVE(cx, gather->keys, capacity * gather->column_count));
    for (unsigned column = gather->column_count; gather->count && column-- > 1;)
        memmove(gather->keys.items + column * capacity, nj_gather_column(gather, column),
                gather->count * sizeof(nj_key));
    gather->capacity = capacity;
    return NJ_OK;
}

/* The distinct last keys of the sorted rows from `start` up to `end`. */
static nj_set flat_leaf(nj_gather *gather, const nj_key *keys, size_t start, size_t end)
{
    nj_key *leaf = gather->leaf.items, previous = keys[nj_sorted_row(&gather->sorter, start)];
    size_t count = 1;
    leaf[0] = previous;
    for (size_t i = start + 1; i < end; i++) {
        nj_key key = keys[nj_sorted_row(&gather->sorter, i)];
        leaf[count] = key;
        count += key != previous;
        previous = key;
    }
    return nj_wide_set(leaf, count);
}

static nj_status collect_group(nj_ctx *cx, nj_gather *gather, size_t start, size_t end)
{
    const nj_set *sets = gather->sets.items;
    NJ_TRY(NJ_RESERVE(cx, gather->group, end - start));
    for (size_t i = start; i < end; i++) {
        if (i + PREFETCH_DISTANCE < gather->count)
            __builtin_prefetch(sets[nj_sorted_row(&gather->sorter, i + PREFETCH_DISTANCE)].data);
        gather->group.items[i - start] = sets[nj_sorted_row(&gather->sorter, i)];
    }
    return NJ_OK;
}

nj_status nj_gather_flush(nj_ctx *cx, nj_gather *gather, const nj_view *known)
{
    if (!gather->count) return NJ_OK;
    const nj_key *columns[NJ_MAX_ARITY];
    nj_key prefix[NJ_MAX_ARITY];
    unsigned prefix_length = gather->depth - 1;
    bool flat = gather->column_count == gather->depth;
    size_t run_count = known ? known->count : 0;
    for (unsigned column = 0; column < gather->column_count; column++)
        columns[column] = nj_gather_column(gather, column);
    NJ_TRY(nj_sort_rows(cx, &gather->sorter, columns, gather->column_count, gather->count));
    NJ_TRY(NJ_RESERVE(cx, gather->known, run_count));

    gather->group_count = 0;
    for (size_t start = 0, end = 1; start < gather->count; start = end++, gather->group_count++) {
        uint32_t row = nj_sorted_row(&gather->sorter, start);
        while (end < gather->count &&
               nj_rows_diverge(columns, prefix_length, row, nj_sorted_row(&gather->sorter, end)) == prefix_length)
            end++;
        for (unsigned column = 0; column < prefix_length; column++) prefix[column] = columns[column][row];
        size_t known_count = 0;
        for (size_t i = 0; i < run_count; i++) {
            gather->known.items[known_count] = nj_run_children(known->items[i], prefix, prefix_length);
            __builtin_prefetch(gather->known.items[known_count].data);
            known_count += gather->known.items[known_count].count > 0;
        }
        nj_set leaf;
        if (flat) {
            NJ_TRY(NJ_RESERVE(cx, gather->leaf, end - start + NJ_SLACK_BYTES / sizeof(nj_key)));
            leaf = flat_leaf(gather, columns[prefix_length], start, end);
            if (known_count)
                NJ_TRY(nj_accumulate(cx, &gather->accumulator, &leaf, 1, gather->known.items, known_count, &leaf));
        } else {
            NJ_TRY(collect_group(cx, gather, start, end));
            NJ_TRY(nj_accumulate(cx, &gather->accumulator, gather->group.items, end - start, gather->known.items,
                                 known_count, &leaf));
        }
        if (leaf.count) NJ_TRY(nj_builder_add(cx, &gather->builder, prefix, &leaf));
    }
    gather->count = 0;
    return NJ_OK;
}

void nj_gather_clear(nj_ctx *cx, nj_gather *gather)
{
    nj_free(cx, gather->keys.items);
    nj_free(cx, gather->sets.items);
    nj_free(cx, gather->group.items);
    nj_free(cx, gather->known.items);
    nj_free(cx, gather->leaf.items);
    nj_sorter_clear(cx, &gather->sorter);
    nj_accumulator_clear(cx, &gather->accumulator);
    nj_builder_clear(cx, &gather->builder);
    *gather = (nj_gather){0};
}
