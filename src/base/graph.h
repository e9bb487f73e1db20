/* Directed graphs over dense ids. */
#ifndef NJ_BASE_GRAPH_H
#define NJ_BASE_GRAPH_H

#include "base/arena.h"

typedef NJ_VEC(uint32_t) nj_ids;

/* Numbers the strongly connected components from 1, each after those that it reaches, and gives each vertex's number in
 * `*out`, which lives in `arena`. With `is_root`, a vertex that no root reaches gets 0. */
NJ_MUST_USE nj_status nj_strong_components(nj_arena *arena, const nj_ids *successors, size_t vertex_count,
                                           const bool *is_root, uint32_t **out);

#endif
