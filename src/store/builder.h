/* Writes rows that arrive in order as the chunks of a run, choosing each layer's width and each leaf's form. */
#ifndef NJ_STORE_BUILDER_H
#define NJ_STORE_BUILDER_H

#include "store/run.h"

enum { NJ_CHUNK_CELLS = 1 << 15 }; /* where a chunk is cut: its draft stays in the second-level cache */

typedef struct nj_layer_draft {
    NJ_VEC(nj_key) keys;
    NJ_VEC(uint32_t) starts; /* one per parent */
} nj_layer_draft;

/* Empty when zeroed. Its scratch is kept from one run to the next. */
typedef struct nj_builder {
    unsigned depth;
    nj_run *run;
    NJ_VEC(nj_layer_draft) layers;
    NJ_VEC(int32_t) cells;
    NJ_VEC(uint32_t) first_rows; /* scratch for nj_builder_add_rows */
    nj_key leaf_base;
} nj_builder;

/* Chunks will be appended to `run`. */
NJ_MUST_USE nj_status nj_builder_start(nj_ctx *cx, nj_builder *builder, unsigned depth, nj_run *run);

/* Adds a leaf that is not empty, under a prefix of `depth - 1` keys that is greater than the last. */
NJ_MUST_USE nj_status nj_builder_add(nj_ctx *cx, nj_builder *builder, const nj_key *prefix, const nj_set *leaf);

/* Adds distinct sorted rows, the first of which has a new first key. `breaks` is as in store/sort.h. */
NJ_MUST_USE nj_status nj_builder_add_rows(nj_ctx *cx, nj_builder *builder, nj_key *const *columns,
                                          const uint32_t *breaks, size_t row_count);

/* The same a step at a time: a key under the last key of the level above, then its children or its leaf. */
NJ_MUST_USE nj_status nj_builder_open(nj_ctx *cx, nj_builder *builder, unsigned level, nj_key key);
NJ_MUST_USE nj_status nj_builder_leaf(nj_ctx *cx, nj_builder *builder, const nj_set *leaf);

/* Takes back the last key of a level if nothing was put under it. */
void nj_builder_drop_if_childless(nj_builder *builder, unsigned level);

/* Adds the nodes `from` up to `to` of a level above the leaves, and everything below them. */
NJ_MUST_USE nj_status nj_builder_copy(nj_ctx *cx, nj_builder *builder, const nj_chunk *chunk, unsigned level,
                                      uint32_t from, uint32_t to);

/* Ends the chunk, if one was begun. What follows must have a greater first key. */
NJ_MUST_USE nj_status nj_builder_cut(nj_ctx *cx, nj_builder *builder);

/* The narrowest layer that holds these keys, with no place in a chunk yet. */
nj_layer nj_layer_of_keys(const nj_ctx *cx, const nj_key *keys, size_t count);

void nj_builder_clear(nj_ctx *cx, nj_builder *builder);

#endif
