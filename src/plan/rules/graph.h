/* Which relations read which, and the components of that graph that the program's results need. */
#ifndef NJ_PLAN_RULES_GRAPH_H
#define NJ_PLAN_RULES_GRAPH_H

#include "base/graph.h"
#include "plan/rules/formula.h"

typedef struct nj_component {
    const uint32_t *members; /* relation ids, rising */
    uint32_t member_count;
    bool is_recursive;
    bool is_fragile; /* its answer may depend on the round in which a row comes, so optional rules keep off */
} nj_component;

typedef struct nj_vertex {
    nj_nodes rules;
    nj_ids reads;                  /* rising */
    bool is_read_whole;            /* under a negation or in an aggregate */
    const nj_component *component; /* NULL if no result needs the relation */
} nj_vertex;

typedef struct nj_graph {
    nj_vertex *relations; /* by id; relations declared later are not in it */
    size_t relation_count;
    nj_component *components; /* each after those that it reads */
    size_t component_count;
    /* `ord` and `autoinc` show the order of the strata, so optional rules leave the graph as it is. */
    bool has_numbering;
} nj_graph;

/* Whether the relation is written, counted or kept. */
bool nj_is_result(const nj_decl *decl);

/* From a LIST of RULEs, in the scratch arena. */
NJ_MUST_USE nj_status nj_graph_build(nj_rewriter *w, const nj_node *rules, nj_graph *graph);

/* The component of an atom's relation, or of a rule's head; NULL if the graph has none. */
const nj_component *nj_component_of(const nj_graph *graph, const nj_node *atom_or_rule);

/* Whether there is an atom of the component anywhere in `node`. */
bool nj_reads_component(const nj_graph *graph, const nj_node *node, const nj_component *component);

/* By component: whether every update computes it afresh, so that it is left as it is. NULL on failure. */
bool *nj_find_volatile(nj_rewriter *w, const nj_graph *graph, const nj_node *rules);

#endif
