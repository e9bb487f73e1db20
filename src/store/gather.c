#include "store/gather.h"

enum { PREFETCH_DISTANCE = 12 };

/* What a set, and a group of them with one prefix, cost in rows of the flat path. In large groups even sets of one key
 * are cheaper than rows, as cspa-httpd shows. */
static const double SET_ROWS = 0.7, GROUP_ROWS = 3;

void nj_gather_start(nj_gather *gather, unsigned depth, bool ends_in_sets)
{
    gather->depth = depth;
    gather->column_count = depth - ends_in_sets;
    gather->count = gather->capacity = 0;
    gather->group_share = 0.5;
}

static nj_status widen(nj_ctx *cx, nj_gather *gather, size_t capacity, unsigned column_count)
{
    NJ_TRY(NJ_RESERVE(cx, gather->keys, capacity * column_count + NJ_SLACK_BYTES / sizeof(nj_key)));
    for (unsigned column = gather->column_count; gather->count && capacity > gather->capacity && column-- > 1;)
        memmove(gather->keys.items + column * capacity, nj_gather_column(gather, column),
                gather->count * sizeof(nj_key));
    gather->capacity = capacity;
    return NJ_OK;
}

nj_status nj_gather_reserve(nj_ctx *cx, nj_gather *gather, size_t more)
{
    size_t total = gather->count + more;
    if (gather->column_count < gather->depth) NJ_TRY(NJ_RESERVE(cx, gather->sets, total));
    return total <= gather->capacity ? NJ_OK
                                     : widen(cx, gather, NJ_MAX(total, 2 * gather->capacity), gather->column_count);
}

static nj_status place_fingers(nj_ctx *cx, nj_gather *gather, const nj_view *known)
{
    size_t count = gather->fingers.count = known ? known->count : 0;
    NJ_TRY(NJ_RESERVE(cx, gather->known, count));
    NJ_TRY(NJ_RESERVE(cx, gather->fingers, count));
    NJ_TRY(NJ_RESERVE(cx, gather->finger_nodes, count * gather->depth));
    for (size_t i = 0; i < count; i++)
        gather->fingers.items[i] =
            (nj_finger){.run = known->items[i], .nodes = gather->finger_nodes.items + i * gather->depth};
    return NJ_OK;
}

/* Gives the rows that the finger's run has the break of a repeat, in `marks`. */
static void mark_known(const nj_gather *gather, nj_key *const *columns, nj_finger *finger, uint32_t *marks)
{
    const uint32_t *breaks = gather->sorter.breaks.items;
    unsigned last = gather->depth - 1;
    nj_set leaf = {0};
    bool has_leaf = false, has_scars = finger->run->scars != NULL;
    for (size_t row = 0; row < gather->count; row++) {
        if (breaks[row] < last || !row) has_leaf = nj_finger_seek(finger, columns, row, breaks[row], last, &leaf);
        if (!has_leaf || (has_scars && nj_is_dead(nj_finger_dead(finger, last), columns[last][row]))) continue;
        marks[row] = nj_set_contains(&leaf, columns[last][row]) ? last + 1 : marks[row];
    }
}

static nj_status flush_rows(nj_ctx *cx, nj_gather *gather, nj_key *const *columns)
{
    nj_sorter *sorter = &gather->sorter;
    NJ_TRY(nj_sort_rows(cx, sorter, columns, gather->depth, gather->count));
    gather->count = nj_drop_repeats(cx, sorter, columns, gather->depth, gather->count);
    size_t group_count = 0;
    for (size_t row = 0; row < gather->count; row++) group_count += sorter->breaks.items[row] + 1 < gather->depth;
    gather->group_count = group_count;
    if (gather->fingers.count) {
        NJ_TRY(NJ_RESERVE(cx, sorter->spare, gather->count));
        uint32_t *marks = memcpy(sorter->spare.items, sorter->breaks.items, gather->count * sizeof *marks);
        for (size_t i = 0; i < gather->fingers.count; i++)
            mark_known(gather, columns, &gather->fingers.items[i], marks);
        memcpy(sorter->breaks.items, marks, gather->count * sizeof *marks);
        gather->count = nj_drop_repeats(cx, sorter, columns, gather->depth, gather->count);
    }
    return nj_builder_add_rows(cx, &gather->builder, columns, sorter->breaks.items, gather->count);
}

static nj_status collect_group(nj_ctx *cx, nj_gather *gather, size_t start, size_t end, nj_set **group)
{
    const nj_set *sets = gather->sets.items;
    *group = gather->sets.items + start;
    if (!gather->sorter.row_mask) return NJ_OK;
    NJ_TRY(NJ_RESERVE(cx, gather->group, end - start));
    *group = gather->group.items;
    for (size_t i = start; i < end; i++) {
        if (i + PREFETCH_DISTANCE < gather->count)
            __builtin_prefetch(sets[nj_sorted_row(&gather->sorter, i + PREFETCH_DISTANCE)].data);
        gather->group.items[i - start] = sets[nj_sorted_row(&gather->sorter, i)];
    }
    return NJ_OK;
}

static nj_status subtract_scarred(nj_ctx *cx, nj_gather *gather, nj_set *set)
{
    size_t words = nj_set_bytes(set) / 8 + 1;
    NJ_TRY(NJ_RESERVE(cx, gather->buffers, 2 * words));
    for (const nj_scarred_leaf *leaf = gather->scarred.items; leaf < gather->scarred.items + gather->scarred.count;
         leaf++)
        *set = nj_subtract_living(cx->host->kernels, set, &leaf->keys, leaf->dead, gather->buffers.items,
                                  gather->buffers.items + words);
    return NJ_OK;
}

static nj_status flush_sets(nj_ctx *cx, nj_gather *gather, nj_key *const *columns)
{
    unsigned length = gather->depth - 1, opened = 0;
    NJ_TRY(nj_sort_rows(cx, &gather->sorter, columns, length, gather->count));
    const uint32_t *breaks = gather->sorter.breaks.items;
    gather->group_count = 0;
    for (size_t start = 0, end = 1; start < gather->count; start = end++, gather->group_count++) {
        while (end < gather->count && breaks[end] == length) end++;
        nj_set *known = gather->known.items, *group = NULL, leaf;
        gather->scarred.count = 0;
        for (nj_finger *finger = gather->fingers.items; finger < gather->fingers.items + gather->fingers.count;
             finger++) {
            if (!nj_finger_seek(finger, columns, start, breaks[start], length, known)) continue;
            const nj_set *dead = nj_finger_dead(finger, length);
            if (dead) NJ_TRY(NJ_PUSH(cx, gather->scarred, (nj_scarred_leaf){*known, dead}));
            if (!dead) __builtin_prefetch(known++->data);
        }
        NJ_TRY(collect_group(cx, gather, start, end, &group));
        NJ_TRY(nj_accumulate(cx, &gather->accumulator, group, end - start, gather->known.items,
                             (size_t)(known - gather->known.items), &leaf));
        if (gather->scarred.count) NJ_TRY(subtract_scarred(cx, gather, &leaf));
        opened = NJ_MIN(opened, breaks[start]);
        if (!leaf.count) continue;
        for (; opened < length; opened++) NJ_TRY(nj_builder_open(cx, &gather->builder, opened, columns[opened][start]));
        NJ_TRY(nj_builder_leaf(cx, &gather->builder, &leaf));
    }
    return NJ_OK;
}

/* Replaces each row that ends in a set by the rows that it stands for, `total` in all. */
static nj_status expand_sets(nj_ctx *cx, nj_gather *gather, size_t total)
{
    const nj_set *sets = gather->sets.items;
    NJ_TRY(widen(cx, gather, NJ_MAX(total, gather->capacity), gather->depth));
    NJ_TRY(NJ_RESERVE(cx, gather->sorter.breaks, total + NJ_SHORT_SET));
    nj_key *last = nj_gather_column(gather, gather->depth - 1);
    uint32_t *parents = gather->sorter.breaks.items;
    size_t count = 0;
    for (uint32_t row = 0; row < gather->count; count += sets[row++].count) {
        const nj_set *set = &sets[row];
        if (set->shape == NJ_INTERVAL && set->count == 1) {
            last[count] = set->base;
            parents[count] = row;
        } else if (nj_set_is_short(set)) {
            nj_short_set_read(set, last + count);
            for (size_t i = 0; i < NJ_SHORT_SET; i++) parents[count + i] = row;
        } else {
            cx->host->kernels->read(set, &(uint64_t){0}, last + count, set->count);
            for (size_t i = 0; i < set->count; i++) parents[count + i] = row;
        }
    }
    for (unsigned column = 0; total > gather->count && column + 1 < gather->depth; column++) {
        nj_key *keys = nj_gather_column(gather, column);
        for (size_t row = total; row-- > 0;) keys[row] = keys[parents[row]];
    }
    gather->count = total;
    return NJ_OK;
}

nj_status nj_gather_flush(nj_ctx *cx, nj_gather *gather, const nj_view *known)
{
    if (!gather->count) return NJ_OK;
    bool has_sets = gather->column_count < gather->depth;
    size_t total = 0;
    for (size_t row = 0; has_sets && row < gather->count; row++) total += gather->sets.items[row].count;
    size_t count = gather->count;
    if (has_sets && gather->depth > 1 &&
        (double)total <= (SET_ROWS + GROUP_ROWS * gather->group_share) * (double)count) {
        NJ_TRY(expand_sets(cx, gather, total));
        has_sets = false;
    }
    nj_key *columns[NJ_MAX_ARITY];
    for (unsigned column = 0; column < gather->depth - has_sets; column++)
        columns[column] = nj_gather_column(gather, column);
    NJ_TRY(place_fingers(cx, gather, known));
    NJ_TRY(has_sets ? flush_sets(cx, gather, columns) : flush_rows(cx, gather, columns));
    gather->group_share = (double)gather->group_count / (double)count;
    gather->count = 0;
    return NJ_OK;
}

void nj_gather_clear(nj_ctx *cx, nj_gather *gather)
{
    nj_free(cx, gather->keys.items);
    nj_free(cx, gather->sets.items);
    nj_free(cx, gather->group.items);
    nj_free(cx, gather->known.items);
    nj_free(cx, gather->scarred.items);
    nj_free(cx, gather->buffers.items);
    nj_free(cx, gather->fingers.items);
    nj_free(cx, gather->finger_nodes.items);
    nj_sorter_clear(cx, &gather->sorter);
    nj_accumulator_clear(cx, &gather->accumulator);
    nj_builder_clear(cx, &gather->builder);
    *gather = (nj_gather){0};
}
