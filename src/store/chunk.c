#include "store/chunk.h"

void nj_leaf_walk_init(nj_leaf_walk *walk, const nj_chunk *chunk)
{
    walk->chunk = chunk;
    memset(walk->nodes, 0, chunk->depth * sizeof *walk->nodes);
}

nj_set nj_leaf_walk_to(nj_leaf_walk *walk, uint32_t leaf)
{
    const nj_chunk *chunk = walk->chunk;
    uint32_t node = leaf;
    for (unsigned level = chunk->depth - 1; level-- > 0;) {
        nj_set keys = nj_chunk_keys(chunk, level);
        walk->prefix[level] = nj_array_at(&keys, node);
        if (!chunk->layers[level].starts_at) continue;
        const uint32_t *starts = nj_chunk_starts(chunk, level);
        while (starts[walk->nodes[level] + 1] <= node) walk->nodes[level]++;
        node = walk->nodes[level];
    }
    return nj_chunk_children(chunk, chunk->depth - 1, leaf);
}

typedef struct scan {
    nj_leaf_walk walk;
    nj_key *columns[NJ_MAX_ARITY];
    size_t batch_rows;
    nj_batch_reader *read;
    void *user;
} scan;

void nj_walk_prefixes(nj_leaf_walk *walk, unsigned level, uint32_t from, size_t count, nj_key *const *columns)
{
    const nj_chunk *chunk = walk->chunk;
    uint32_t nodes[NJ_BATCH_ROWS];
    bool are_in_a_row = true; /* the nodes, which they stay for as long as the layers are payloads */
    for (level++; level-- > 0;) {
        const nj_set keys = nj_chunk_keys(chunk, level);
        nj_key *restrict out = columns[level];
        if (are_in_a_row)
            for (size_t i = 0; i < count; i++) out[i] = nj_array_at(&keys, from + i);
        else
            for (size_t i = 0; i < count; i++) out[i] = nj_array_at(&keys, nodes[i]);
        if (!level || !chunk->layers[level].starts_at) continue;
        for (uint32_t i = 0; are_in_a_row && i < count; i++) nodes[i] = from + i;
        are_in_a_row = false;
        const uint32_t *ends = nj_chunk_starts(chunk, level) + 1;
        uint32_t parent = walk->nodes[level];
        for (size_t i = 0; i < count; i++) nodes[i] = parent += ends[parent] <= nodes[i];
        walk->nodes[level] = parent;
    }
}

static nj_status scan_nodes(nj_ctx *cx, scan *s, unsigned level)
{
    for (uint32_t from = 0, end = s->walk.chunk->layers[level].count; from < end; from += s->batch_rows) {
        size_t count = NJ_MIN(end - from, s->batch_rows);
        nj_walk_prefixes(&s->walk, level, from, count, s->columns);
        NJ_TRY(s->read(cx, s->user, s->columns, count));
    }
    return NJ_OK;
}

static nj_status scan_leaves(nj_ctx *cx, scan *s)
{
    unsigned last = s->walk.chunk->depth - 1;
    size_t count = 0;
    for (uint32_t leaf = 0; leaf < nj_chunk_leaf_count(s->walk.chunk); leaf++) {
        nj_set set = nj_leaf_walk_to(&s->walk, leaf);
        for (uint64_t at = 0, left = set.count; left;) {
            size_t got = NJ_MIN(left, s->batch_rows - count);
            if (got == set.count && nj_set_is_short(&set))
                nj_short_set_read(&set, s->columns[last] + count);
            else
                cx->host->kernels->read(&set, &at, s->columns[last] + count, got);
            for (unsigned level = 0; level < last; level++)
                nj_fill_keys(s->columns[level] + count, got, s->walk.prefix[level]);
            left -= got;
            if ((count += got) < s->batch_rows) continue;
            NJ_TRY(s->read(cx, s->user, s->columns, count));
            count = 0;
        }
    }
    return count ? s->read(cx, s->user, s->columns, count) : NJ_OK;
}

nj_status nj_chunk_scan_prefixes(nj_ctx *cx, const nj_chunk *chunk, unsigned length, nj_batch_reader *read, void *user)
{
    if (!chunk->row_count) return NJ_OK;
    scan s;
    nj_leaf_walk_init(&s.walk, chunk);
    s.batch_rows = NJ_MIN(chunk->row_count, NJ_BATCH_ROWS);
    s.read = read;
    s.user = user;
    nj_key *buffer = s.columns[0] = nj_alloc(cx, length * (s.batch_rows + NJ_SHORT_SET), sizeof *buffer);
    if (!buffer) return NJ_NOMEM;
    for (unsigned level = 1; level < length; level++) s.columns[level] = buffer + level * (s.batch_rows + NJ_SHORT_SET);
    nj_status rc = chunk->layers[length - 1].holds_leaves ? scan_leaves(cx, &s) : scan_nodes(cx, &s, length - 1);
    nj_free(cx, buffer);
    return rc;
}

void nj_chunk_release(nj_ctx *cx, nj_chunk *chunk)
{
    if (chunk && atomic_fetch_sub_explicit(&chunk->reference_count, 1, memory_order_acq_rel) == 1) nj_free(cx, chunk);
}
