/* Directed graphs over dense ids. */
#ifndef NJ_BASE_GRAPH_H
#define NJ_BASE_GRAPH_H

#include "base/arena.h"

typedef NJ_VEC(uint32_t) nj_ids;

/* Numbers the strongly connected components from 1, each after those that it reaches, and gives each vertex's number in
 * `*out`, which lives in `arena`. With `is_root`, a vertex that no root reaches gets 0. */
NJ_MUST_USE nj_status nj_strong_components(nj_arena *arena, const nj_ids *successors, size_t vertex_count,
                                           const bool *is_root, uint32_t **out);

/* The same search on a packed graph, in which the successors of `v` lie from `first[v]` up to `first[v + 1]`. */
typedef struct nj_component_search {
    uint32_t *low, *next_edge, *path, *open; /* scratch */
    uint32_t *component;                     /* from 0, each after those that it reaches; unset if it is not reached */
    uint32_t *finished;                      /* the vertices that were reached, in postorder */
    uint32_t component_count, finished_count;
} nj_component_search;

/* `scratch` has this many entries for each vertex. */
enum { NJ_SEARCH_ARRAYS = 6 };
void nj_search_components(const uint32_t *first, const uint32_t *successors, uint32_t vertex_count, const bool *is_root,
                          uint32_t *scratch, nj_component_search *out);

#endif
