/* The graph along which a worklist carries sets, arranged so that one pass does nearly all the work. */
#ifndef NJ_EXEC_FLOW_GRAPH_H
#define NJ_EXEC_FLOW_GRAPH_H

#include "base/memory.h"

typedef struct nj_edge {
    uint32_t from, to;
    uint32_t first_mask, mask_count;
} nj_edge;

/* Keys on a cycle of edges without masks have the same set, and become one vertex. Vertices are numbered with strongly
 * connected components in topological order, and within each in reverse postorder. Empty when zeroed. */
typedef struct nj_flow_graph {
    uint32_t key_count, vertex_count;
    NJ_VEC(nj_edge) edges;   /* between keys at first; then between vertices, in order of `to` */
    uint32_t *vertex_of;     /* by key */
    uint32_t *component_end; /* by vertex */
    uint32_t *first_in;      /* by vertex, and one more: where its edges begin */
    uint32_t *first_out, *successors;
} nj_flow_graph;

/* Fills in the rest, given `key_count` and `edges`. */
NJ_MUST_USE nj_status nj_flow_graph_arrange(nj_ctx *cx, nj_flow_graph *graph);
void nj_flow_graph_clear(nj_ctx *cx, nj_flow_graph *graph);

#endif
