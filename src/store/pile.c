#include "store/pile.h"

enum {
    TAIL_ROWS = 64,
    GROWTH = 2,                  /* a run is at least this many times the size of all those after it, */
    LEAST_MERGED = 4,            /* or else there are too few of them to be worth a merge */
    MERGED_BYTES_PER_PROBE = 24, /* what a merge gets through in the time of one lookup */
    LIVING_PER_STRUCK = 4,       /* a run is healed when it has fewer, */
    SCAR_SQUARES_PER_ROW = 256   /* or when adding to its longest scar costs as much as a row's share of healing */
};

static nj_status create_tail(nj_ctx *cx, nj_pile *pile)
{
    size_t header_bytes = sizeof(nj_chunk) + pile->depth * sizeof(nj_layer);
    size_t keys_bytes = TAIL_ROWS * sizeof(nj_key), layer_bytes = keys_bytes + (TAIL_ROWS + 2) * sizeof(uint32_t);
    nj_chunk *chunk = nj_alloc_zeroed(cx, 1, header_bytes + pile->depth * layer_bytes + NJ_SLACK_BYTES);
    if (!chunk) return NJ_NOMEM;
    *chunk = (nj_chunk){.reference_count = 1, .depth = pile->depth};
    for (unsigned level = 0; level < pile->depth; level++) {
        size_t at = header_bytes + level * layer_bytes;
        chunk->layers[level] = (nj_layer){.keys_at = at, .starts_at = at + keys_bytes, .form = NJ_WIDE};
    }
    return nj_run_append(cx, &pile->tail, chunk);
}

static void empty_tail(nj_pile *pile)
{
    if (!pile->tail.row_count) return;
    nj_chunk *chunk = pile->tail.chunks.items[0];
    for (unsigned level = 0; level < pile->depth; level++) chunk->layers[level].count = 0;
    ((uint32_t *)nj_chunk_starts(chunk, 0))[1] = 0;
    pile->row_count -= chunk->row_count;
    chunk->row_count = pile->tail.row_count = pile->tail.root_count = 0;
}

static nj_status flush_tail(nj_ctx *cx, nj_pile *pile)
{
    if (!pile->tail.row_count) return NJ_OK;
    const nj_chunk *chunk = pile->tail.chunks.items[0];
    nj_set roots = nj_chunk_children(chunk, 0, 0);
    nj_builder builder = {0};
    nj_run run = {0};
    nj_status rc = nj_builder_start(cx, &builder, pile->depth, &run);
    if (rc == NJ_OK)
        rc = pile->depth == 1 ? nj_builder_leaf(cx, &builder, &roots)
                              : nj_builder_copy(cx, &builder, chunk, 0, 0, roots.count);
    if (rc == NJ_OK) rc = nj_builder_cut(cx, &builder);
    if (rc == NJ_OK) rc = nj_pile_take_run(cx, pile, &run);
    if (rc == NJ_OK) empty_tail(pile);
    nj_builder_clear(cx, &builder);
    nj_run_clear(cx, &run);
    return rc;
}

/* Makes `key` the node `node` of its level, a child of `parent` with no children yet. */
static void insert_node(nj_chunk *chunk, unsigned level, uint32_t parent, uint32_t node, nj_key key)
{
    nj_key *keys = (nj_key *)nj_chunk_keys(chunk, level).data;
    uint32_t count = chunk->layers[level].count++, parent_count = level ? chunk->layers[level - 1].count : 1;
    uint32_t *starts = (uint32_t *)nj_chunk_starts(chunk, level);
    if (node < count) memmove(keys + node + 1, keys + node, (count - node) * sizeof *keys);
    keys[node] = key;
    for (uint32_t later = parent + 1; later <= parent_count; later++) starts[later]++;
    if (level + 1 == chunk->depth) return;
    starts = (uint32_t *)nj_chunk_starts(chunk, level + 1);
    memmove(starts + node + 1, starts + node, (count + 1 - node) * sizeof *starts);
}

/* The reverse, for a node that has no children. */
static void remove_node(nj_chunk *chunk, unsigned level, uint32_t parent, uint32_t node)
{
    nj_key *keys = (nj_key *)nj_chunk_keys(chunk, level).data;
    uint32_t count = --chunk->layers[level].count, parent_count = level ? chunk->layers[level - 1].count : 1;
    uint32_t *starts = (uint32_t *)nj_chunk_starts(chunk, level);
    memmove(keys + node, keys + node + 1, (count - node) * sizeof *keys);
    for (uint32_t later = parent + 1; later <= parent_count; later++) starts[later]--;
    if (level + 1 == chunk->depth) return;
    starts = (uint32_t *)nj_chunk_starts(chunk, level + 1);
    memmove(starts + node, starts + node + 1, (count + 1 - node) * sizeof *starts);
}

static inline void count_in_tail(nj_pile *pile, int row_count)
{
    nj_chunk *chunk = pile->tail.chunks.items[0];
    const nj_key *roots = nj_chunk_keys(chunk, 0).data;
    pile->tail.root_count = chunk->layers[0].count;
    chunk->first = roots[0];
    chunk->last = roots[NJ_MAX(pile->tail.root_count, 1) - 1];
    pile->tail.row_count = chunk->row_count += (uint64_t)row_count;
    pile->row_count += (uint64_t)row_count;
}

static void strike_from_tail(nj_pile *pile, const nj_key *row)
{
    nj_chunk *chunk = pile->tail.chunks.items[0];
    uint32_t path[NJ_MAX_ARITY + 1];
    path[0] = 0;
    for (unsigned level = 0; level < pile->depth; level++) {
        path[level + 1] = path[level];
        if (!nj_chunk_descend(chunk, level, &path[level + 1], row[level])) return;
    }
    for (unsigned level = pile->depth; level-- > 0;) {
        remove_node(chunk, level, path[level], path[level + 1]);
        if (nj_chunk_children(chunk, level, path[level]).count) break;
    }
    count_in_tail(pile, -1);
}

nj_status nj_pile_insert(nj_ctx *cx, nj_pile *pile, const nj_key *row)
{
    if (!pile->tail.chunks.count) NJ_TRY(create_tail(cx, pile));
    if (pile->tail.row_count == nj_piece_size(cx, TAIL_ROWS, 5)) NJ_TRY(flush_tail(cx, pile));
    nj_chunk *chunk = pile->tail.chunks.items[0];
    bool is_new = false;
    for (uint32_t level = 0, node = 0; level < pile->depth; level++) {
        uint32_t parent = node;
        if (is_new)
            node = nj_chunk_starts(chunk, level)[parent];
        else
            is_new = !nj_chunk_descend(chunk, level, &node, row[level]);
        if (is_new) insert_node(chunk, level, parent, node, row[level]);
    }
    count_in_tail(pile, is_new);
    return NJ_OK;
}

nj_status nj_pile_take_run(nj_ctx *cx, nj_pile *pile, nj_run *run)
{
    if (!run->row_count) return NJ_OK;
    NJ_TRY(NJ_PUSH(cx, pile->runs, *run));
    nj_run *runs = pile->runs.items;
    size_t at = pile->runs.count - 1;
    for (; at && runs[at - 1].bytes < run->bytes; at--) runs[at] = runs[at - 1];
    runs[at] = *run;
    pile->row_count += run->row_count;
    pile->unsettled = true;
    *run = (nj_run){0};
    return NJ_OK;
}

nj_status nj_pile_add_rows(nj_ctx *cx, nj_pile *pile, nj_rows *rows, const unsigned *columns)
{
    nj_status rc = NJ_OK;
    if (rows->count > nj_piece_size(cx, NJ_FEW_ROWS, 2)) {
        nj_run run = {0};
        rc = nj_run_from_rows(cx, rows, columns, pile->depth, &run);
        if (rc == NJ_OK) rc = nj_pile_take_run(cx, pile, &run);
        nj_run_clear(cx, &run);
    }
    nj_key row[NJ_MAX_ARITY];
    for (size_t i = 0; i < rows->blocks.count; i++)
        for (size_t at = 0; at < rows->blocks.items[i]->count && rc == NJ_OK; at++) {
            for (unsigned level = 0; level < pile->depth; level++)
                row[level] = nj_array_at(&rows->blocks.items[i]->columns[columns ? columns[level] : level], at);
            rc = nj_pile_insert(cx, pile, row);
        }
    nj_rows_clear(cx, rows);
    return rc;
}

uint64_t nj_pile_leaf_count(const nj_pile *pile)
{
    uint64_t count = 0;
    const nj_run *run = NULL;
    for (size_t i = 0; (run = nj_pile_run(pile, i)); i++)
        for (size_t j = 0; j < run->chunks.count; j++) count += nj_chunk_leaf_count(run->chunks.items[j]);
    return count;
}

uint64_t nj_pile_run_bytes(const nj_pile *pile)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < pile->runs.count; i++) bytes += pile->runs.items[i].bytes;
    return bytes;
}

static nj_status each_in_run(nj_ctx *cx, const nj_run *run, nj_row_reader *read, void *user)
{
    for (size_t i = 0; run->row_count && i < run->chunks.count; i++) {
        const nj_chunk *chunk = run->chunks.items[i];
        nj_leaf_walk walk;
        nj_leaf_walk_init(&walk, chunk);
        for (uint32_t leaf = 0; leaf < nj_chunk_leaf_count(chunk); leaf++) {
            nj_set set = nj_leaf_walk_to(&walk, leaf);
            const nj_set *dead = nj_dead_children(run->scars, (uint32_t)i, chunk->depth - 1, leaf);
            for (uint64_t at = 0, left = set.count; left; left--) {
                cx->host->kernels->read(&set, &at, &walk.prefix[chunk->depth - 1], 1);
                if (!nj_is_dead(dead, walk.prefix[chunk->depth - 1])) NJ_TRY(read(cx, user, walk.prefix));
            }
        }
    }
    return NJ_OK;
}

nj_status nj_pile_each(nj_ctx *cx, const nj_pile *pile, nj_row_reader *read, void *user)
{
    for (size_t i = 0; nj_pile_run(pile, i); i++) NJ_TRY(each_in_run(cx, nj_pile_run(pile, i), read, user));
    return NJ_OK;
}

static nj_status insert_row(nj_ctx *cx, void *pile, const nj_key *row)
{
    return nj_pile_insert(cx, pile, row);
}

nj_status nj_pile_share(nj_ctx *cx, nj_pile *pile, const nj_pile *other)
{
    nj_status rc = each_in_run(cx, &other->tail, insert_row, pile);
    for (size_t at = 0; at < other->runs.count && rc == NJ_OK; at++) {
        nj_run copy = {0};
        rc = nj_run_share_living(cx, &copy, &other->runs.items[at]);
        if (rc == NJ_OK) rc = nj_pile_take_run(cx, pile, &copy);
        nj_run_clear(cx, &copy);
    }
    return rc;
}

nj_status nj_pile_absorb(nj_ctx *cx, nj_pile *pile, nj_pile *other)
{
    for (size_t i = 0; i < other->runs.count; i++) NJ_TRY(nj_pile_take_run(cx, pile, &other->runs.items[i]));
    NJ_TRY(each_in_run(cx, &other->tail, insert_row, pile));
    nj_pile_empty(cx, other);
    return NJ_OK;
}

static nj_status heal_from(nj_ctx *cx, nj_pile *pile, size_t first)
{
    for (size_t i = first; i < pile->runs.count; i++)
        if (pile->runs.items[i].scars) NJ_TRY(nj_run_heal(cx, &pile->runs.items[i]));
    return NJ_OK;
}

nj_status nj_pile_heal(nj_ctx *cx, nj_pile *pile)
{
    return heal_from(cx, pile, 0);
}

/* Uniting frees chunks as it goes, unless these copies hold them. */
static nj_status unite_copies(nj_ctx *cx, const nj_run *runs, size_t count, nj_run *out)
{
    nj_run *copies = nj_alloc_zeroed(cx, count, sizeof *copies);
    nj_status rc = copies ? NJ_OK : NJ_NOMEM;
    for (size_t i = 0; i < count && rc == NJ_OK; i++) rc = nj_run_share(cx, &copies[i], &runs[i]);
    if (rc == NJ_OK) rc = nj_run_unite(cx, copies, count, out);
    nj_runs_free(cx, copies, count);
    return rc;
}

static nj_status merge_from(nj_ctx *cx, nj_pile *pile, size_t first)
{
    NJ_TRY(heal_from(cx, pile, first));
    size_t count = pile->runs.count - first;
    if (count < 2) return NJ_OK;
    nj_run merged = {0}, *runs = pile->runs.items + first;
    uint64_t row_count = 0;
    for (size_t i = 0; i < count; i++) row_count += runs[i].row_count;
    nj_status rc = pile->is_lasting ? unite_copies(cx, runs, count, &merged) : nj_run_unite(cx, runs, count, &merged);
    if (rc == NJ_OK || !pile->is_lasting) {
        while (pile->runs.count > first) nj_run_clear(cx, &pile->runs.items[--pile->runs.count]);
        pile->row_count -= row_count;
    }
    if (rc == NJ_OK) rc = nj_pile_take_run(cx, pile, &merged);
    nj_run_clear(cx, &merged);
    return rc;
}

nj_status nj_pile_compact(nj_ctx *cx, nj_pile *pile)
{
    NJ_TRY(flush_tail(cx, pile));
    pile->wasted_probes = pile->repaid_probes = 0;
    return merge_from(cx, pile, 0);
}

nj_status nj_pile_settle(nj_ctx *cx, nj_pile *pile)
{
    if (pile->runs.count && pile->wasted_probes * MERGED_BYTES_PER_PROBE > pile->runs.items[0].bytes + NJ_CHUNK_CELLS)
        return nj_pile_compact(cx, pile);
    if (pile->is_lasting && pile->runs.count > 2 &&
        (pile->wasted_probes - pile->repaid_probes) * MERGED_BYTES_PER_PROBE >
            4 * pile->runs.items[1].bytes + NJ_CHUNK_CELLS) {
        pile->repaid_probes = pile->wasted_probes;
        NJ_TRY(merge_from(cx, pile, 1));
    }
    if (!pile->unsettled) return NJ_OK;
    size_t first = pile->runs.count;
    for (uint64_t i = first, smaller_bytes = 0; i-- > 0; smaller_bytes += pile->runs.items[i].bytes)
        if (pile->runs.items[i].bytes < GROWTH * smaller_bytes) first = i;
    if (pile->runs.count - first >= LEAST_MERGED) NJ_TRY(merge_from(cx, pile, first));
    pile->unsettled = false;
    return NJ_OK;
}

/* Counts the rows that a run has lost since it had `before`, and drops it if they were all. */
static void count_loss(nj_ctx *cx, nj_pile *pile, size_t index, uint64_t before)
{
    nj_run *run = &pile->runs.items[index];
    pile->row_count -= before - run->row_count;
    if (run->row_count) return;
    nj_run_clear(cx, run);
    memmove(run, run + 1, (--pile->runs.count - index) * sizeof *run);
}

nj_status nj_pile_subtract(nj_ctx *cx, nj_pile *pile, const nj_run *dead)
{
    NJ_TRY(flush_tail(cx, pile));
    NJ_TRY(nj_pile_heal(cx, pile));
    for (size_t i = pile->runs.count; i-- > 0;) {
        uint64_t before = pile->runs.items[i].row_count;
        NJ_TRY(nj_run_subtract(cx, &pile->runs.items[i], dead));
        count_loss(cx, pile, i, before);
    }
    return NJ_OK;
}

static bool is_worth_healing(const nj_ctx *cx, const nj_run *run)
{
    uint64_t longest = run->scars->longest;
    return run->scars->row_count > run->row_count / LIVING_PER_STRUCK + nj_piece_size(cx, TAIL_ROWS, 3) ||
           longest * longest > SCAR_SQUARES_PER_ROW * (run->row_count + TAIL_ROWS);
}

nj_status nj_pile_strike(nj_ctx *cx, nj_pile *pile, const nj_key *row)
{
    uint64_t row_count = pile->row_count;
    if (pile->tail.row_count) strike_from_tail(pile, row);
    for (size_t i = 0; i < pile->runs.count && pile->row_count == row_count; i++) {
        nj_run *run = &pile->runs.items[i];
        uint64_t before = run->row_count;
        nj_status rc = nj_run_strike(cx, run, row);
        if (rc == NJ_OK && run->row_count < before && is_worth_healing(cx, run)) rc = nj_run_heal(cx, run);
        count_loss(cx, pile, i, before);
        NJ_TRY(rc);
    }
    return NJ_OK;
}

nj_status nj_pile_ready(nj_ctx *cx, nj_pile *pile)
{
    if (!pile->runs.count) return NJ_OK;
    NJ_TRY(nj_pile_settle(cx, pile));
    for (size_t i = 0; i < pile->runs.count; i++)
        if (!pile->runs.items[i].directory) NJ_TRY(nj_run_build_directory(cx, &pile->runs.items[i]));
    return NJ_OK;
}

nj_status nj_pile_show(nj_ctx *cx, nj_pile *pile, bool probed, nj_view *view)
{
    NJ_TRY(nj_pile_settle(cx, pile));
    NJ_TRY(NJ_RESERVE(cx, *view, view->count + pile->runs.count + 1));
    for (size_t i = 0; i < pile->runs.count; i++) {
        nj_run *run = &pile->runs.items[i];
        if (probed && !run->directory) NJ_TRY(nj_run_build_directory(cx, run));
        view->items[view->count++] = run;
    }
    if (pile->tail.row_count) view->items[view->count++] = &pile->tail;
    return NJ_OK;
}

void nj_pile_empty(nj_ctx *cx, nj_pile *pile)
{
    while (pile->runs.count) nj_run_clear(cx, &pile->runs.items[--pile->runs.count]);
    empty_tail(pile);
    pile->row_count = pile->wasted_probes = pile->repaid_probes = 0;
}

void nj_pile_clear(nj_ctx *cx, nj_pile *pile)
{
    nj_pile_empty(cx, pile);
    NJ_VEC_CLEAR(cx, pile->runs);
    nj_run_clear(cx, &pile->tail);
}
