#include "store/flat.h"

#include "store/builder.h"

static size_t header_bytes(unsigned depth)
{
    return sizeof(nj_chunk) + depth * sizeof(nj_layer) + 2 * sizeof(uint32_t);
}

size_t nj_flat_chunk_rows(const nj_ctx *cx, unsigned depth)
{
    return nj_piece_size(cx, NJ_CHUNK_CELLS / (depth + 1), 3);
}

size_t nj_flat_chunk_share(unsigned depth, size_t row_count)
{
    return nj_bulk_share(header_bytes(depth) + depth * row_count * sizeof(nj_key) + NJ_SLACK_BYTES);
}

nj_status nj_run_append_flat(nj_ctx *cx, nj_run *run, nj_bulk *bulk, const nj_key *const *columns, unsigned depth,
                             size_t row_count)
{
    const nj_kernels *kernels = cx->host->kernels;
    const uint32_t count = (uint32_t)row_count, roots[] = {0, count};
    nj_layer layers[NJ_MAX_ARITY];
    uint64_t bytes = header_bytes(depth);
    for (unsigned level = 0; level < depth; level++) {
        layers[level] = nj_layer_of_keys(cx, columns[level], count);
        layers[level].keys_at = bytes;
        bytes += (uint64_t)count << (2 + layers[level].form);
    }
    nj_chunk *chunk = nj_bulk_alloc(cx, bulk, bytes + NJ_SLACK_BYTES);
    if (!chunk) return NJ_NOMEM;
    *chunk = (nj_chunk){1, depth, count, bytes, columns[0][0], columns[0][count - 1]};
    memcpy(chunk->layers, layers, depth * sizeof *layers);
    memcpy(chunk->layers + depth, roots, sizeof roots);
    if (count > 1) chunk->layers[0].starts_at = header_bytes(depth) - sizeof roots;
    for (unsigned level = 0; level < depth; level++) {
        void *keys = (char *)chunk + layers[level].keys_at;
        if (layers[level].form == NJ_WIDE)
            memcpy(keys, columns[level], count * sizeof(nj_key));
        else
            kernels->write_narrow(&(nj_set){columns[level], 0, count, NJ_WIDE}, layers[level].base, keys);
    }
    return nj_run_append(cx, run, chunk);
}
