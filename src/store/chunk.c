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

static nj_status scan_into(nj_ctx *cx, const nj_chunk *chunk, nj_key *const *columns, size_t batch_rows,
                           nj_batch_reader *read, void *user)
{
    unsigned last = chunk->depth - 1;
    size_t count = 0;
    nj_leaf_walk walk;
    nj_leaf_walk_init(&walk, chunk);
    for (uint32_t leaf = 0; leaf < nj_chunk_leaf_count(chunk); leaf++) {
        nj_set set = nj_leaf_walk_to(&walk, leaf);
        for (uint64_t at = 0, left = set.count; left;) {
            size_t got = cx->host->kernels->read(&set, &at, columns[last] + count, batch_rows - count);
            for (unsigned level = 0; level < last; level++)
                for (size_t row = count; row < count + got; row++) columns[level][row] = walk.prefix[level];
            left -= got;
            if ((count += got) < batch_rows) continue;
            NJ_TRY(read(cx, user, columns, count));
            count = 0;
        }
    }
    return count ? read(cx, user, columns, count) : NJ_OK;
}

nj_status nj_chunk_scan(nj_ctx *cx, const nj_chunk *chunk, nj_batch_reader *read, void *user)
{
    if (!chunk->row_count) return NJ_OK;
    size_t batch_rows = NJ_MIN(chunk->row_count, NJ_BATCH_ROWS);
    nj_key *columns[NJ_MAX_ARITY], *buffer = nj_alloc(cx, chunk->depth * batch_rows, sizeof *buffer);
    if (!buffer) return NJ_NOMEM;
    columns[0] = buffer;
    for (unsigned level = 1; level < chunk->depth; level++) columns[level] = buffer + level * batch_rows;
    nj_status rc = scan_into(cx, chunk, columns, batch_rows, read, user);
    nj_free(cx, buffer);
    return rc;
}

void nj_chunk_release(nj_ctx *cx, nj_chunk *chunk)
{
    if (chunk && atomic_fetch_sub_explicit(&chunk->reference_count, 1, memory_order_acq_rel) == 1) nj_free(cx, chunk);
}
