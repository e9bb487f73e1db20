/* A chunk is a columnar trie in one pointer-free block, immutable and shared by reference count.
 *
 * Layer d holds the keys of the d-th column under each distinct prefix of d columns. A node is a position in its layer;
 * the children of node p lie from starts[p] to starts[p + 1] of the next layer, and layer 0 has the one parent 0.
 * Where every parent has one child there are no starts, and the layer is a flat payload column.
 * In a layer of leaves each set has its own form, in the top bits of its start, and starts count 32-bit cells. */
#ifndef NJ_STORE_CHUNK_H
#define NJ_STORE_CHUNK_H

#include "store/leaf.h"

typedef struct nj_layer {
    uint64_t keys_at, starts_at; /* bytes from the start of the chunk; `starts_at` is 0 for a payload */
    nj_key base;                 /* of narrow keys */
    uint32_t count;              /* of keys, or for leaves of cells */
    uint8_t form;                /* NJ_NARROW or NJ_WIDE, unless it holds leaves */
    bool holds_leaves;
    uint16_t zero; /* in place of padding, as chunks are saved and sent whole */
} nj_layer;

_Static_assert(sizeof(nj_layer) == offsetof(nj_layer, zero) + sizeof(uint16_t), "a layer has no padding");

typedef struct nj_chunk {
    atomic_uint reference_count;
    unsigned depth;
    uint64_t row_count, bytes;
    nj_key first, last; /* of layer 0 */
    nj_layer layers[];
} nj_chunk;

static inline const uint32_t *nj_chunk_starts(const nj_chunk *chunk, unsigned level)
{
    return (const uint32_t *)((const char *)chunk + chunk->layers[level].starts_at);
}

/* All the keys of a layer that does not hold leaves, as an array that is sorted only under each parent. */
static inline nj_set nj_chunk_keys(const nj_chunk *chunk, unsigned level)
{
    const nj_layer *layer = &chunk->layers[level];
    return (nj_set){(const char *)chunk + layer->keys_at, layer->base, layer->count, layer->form};
}

/* Where the children of `parent` begin; `parent` may be one past the last. Not for leaves. */
static inline uint32_t nj_chunk_start(const nj_chunk *chunk, unsigned level, uint32_t parent)
{
    return chunk->layers[level].starts_at ? nj_chunk_starts(chunk, level)[parent] : parent;
}

static inline nj_set nj_chunk_children(const nj_chunk *chunk, unsigned level, uint32_t parent)
{
    const nj_layer *layer = &chunk->layers[level];
    nj_set keys = nj_chunk_keys(chunk, level);
    if (!layer->starts_at) return nj_array_slice(&keys, parent, parent + 1);
    const uint32_t *starts = nj_chunk_starts(chunk, level) + parent;
    if (layer->holds_leaves) return nj_leaf_in_cells(keys.data, layer->base, starts[0], starts[1]);
    return nj_array_slice(&keys, starts[0], starts[1]);
}

/* Steps from `*node` to its child `key`. In the last layer it only says whether there is one. */
static inline bool nj_chunk_descend(const nj_chunk *chunk, unsigned level, uint32_t *node, nj_key key)
{
    nj_set children = nj_chunk_children(chunk, level, *node);
    if (children.shape > NJ_WIDE) return nj_set_contains(&children, key);
    uint32_t rank = nj_array_rank(&children, key);
    *node = nj_chunk_start(chunk, level, *node) + rank;
    return rank < children.count && nj_array_at(&children, rank) == key;
}

/* The number of leaves, each under one prefix of all the columns but the last. */
static inline uint32_t nj_chunk_leaf_count(const nj_chunk *chunk)
{
    return chunk->depth > 1 ? chunk->layers[chunk->depth - 2].count : 1;
}

/* Steps through the leaves in order. */
typedef struct nj_leaf_walk {
    const nj_chunk *chunk;
    uint32_t nodes[NJ_MAX_ARITY];
    nj_key prefix[NJ_MAX_ARITY];
} nj_leaf_walk;

void nj_leaf_walk_init(nj_leaf_walk *walk, const nj_chunk *chunk);

/* Moves forward to that leaf, sets the walk's prefix and returns the leaf. */
nj_set nj_leaf_walk_to(nj_leaf_walk *walk, uint32_t leaf);

/* Or reads the prefixes that end at the next `count` nodes, at most NJ_BATCH_ROWS, of a level that holds no leaves. */
void nj_walk_prefixes(nj_leaf_walk *walk, unsigned level, uint32_t from, size_t count, nj_key *const *columns);

/* Gets up to NJ_BATCH_ROWS rows, one column per layer, and may overwrite them. */
typedef nj_status nj_batch_reader(nj_ctx *cx, void *user, nj_key *const *columns, size_t row_count);

/* Shows `read` a chunk's distinct prefixes of `length` columns, in order. Several threads may scan at once. */
NJ_MUST_USE nj_status nj_chunk_scan_prefixes(nj_ctx *cx, const nj_chunk *chunk, unsigned length, nj_batch_reader *read,
                                             void *user);

NJ_MUST_USE static inline nj_status nj_chunk_scan(nj_ctx *cx, const nj_chunk *chunk, nj_batch_reader *read, void *user)
{
    return nj_chunk_scan_prefixes(cx, chunk, chunk->depth, read, user);
}

static inline nj_chunk *nj_chunk_retain(nj_chunk *chunk)
{
    atomic_fetch_add_explicit(&chunk->reference_count, 1, memory_order_relaxed);
    return chunk;
}

void nj_chunk_release(nj_ctx *cx, nj_chunk *chunk);

#endif
