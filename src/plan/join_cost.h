/* What it costs to bind a join's variables in one order, a step at a time. join_order.c searches the orders. */
#ifndef NJ_PLAN_JOIN_COST_H
#define NJ_PLAN_JOIN_COST_H

#include "plan/join_order.h"

typedef struct nj_conjunct_progress {
    unsigned entered; /* columns */
    bool building;    /* it gets a new index */
    bool done;
    double paid; /* for that */
    double first_distinct;
    nj_distinct distinct; /* of the entered columns */
} nj_conjunct_progress;

typedef struct nj_partial_order {
    double cost, rows;
    uint64_t bound_hash;
    nj_stage stage;
    unsigned bound_count;
    /* These follow it in memory. */
    double *domains; /* by variable: how many values it takes */
    nj_conjunct_progress *progress;
    unsigned *order, *columns;
    bool *bound;
} nj_partial_order;

typedef struct nj_order_search {
    const nj_planning *planning;
    nj_ctx *cx;
    const nj_node *outputs;
    nj_output_form form;
    bool is_declared;
    bool has_outputs_first, has_leaf_last;
    const nj_conjunct *start; /* NULL, or the one whose variables must come first */
    nj_join_graph graph;
    nj_estimate *estimates;
    unsigned *first_column; /* by conjunct: where its part of a state's `columns` begins */
    unsigned column_count;
    bool *covered; /* by conjunct: another has all its variables, so it only filters */
    size_t state_bytes;
} nj_order_search;

static inline unsigned nj_order_count_outputs(const nj_order_search *s, unsigned var)
{
    unsigned count = 0;
    for (uint32_t i = 0; i < s->outputs->count; i++) count += s->outputs->children[i] == s->graph.vars.items[var];
    return count;
}

/* Whether the last variable can stay a set, as far as the output goes. */
static inline bool nj_order_may_be_leaf(const nj_order_search *s, unsigned var)
{
    if (s->form == NJ_EVERY_BINDING) return !nj_order_count_outputs(s, var);
    if (nj_order_count_outputs(s, var) != 1) return false;
    return s->form == NJ_ANY_ORDER || s->outputs->children[s->outputs->count - 1] == s->graph.vars.items[var];
}

typedef enum nj_step_outcome {
    NJ_STEP_IMPOSSIBLE,
    NJ_STEP_LAST_RESORT,
    NJ_STEP_REFUSED,
    NJ_STEP_POSSIBLE
} nj_step_outcome;

/* Checks the conjuncts that have no variables. */
NJ_MUST_USE nj_status nj_order_start(const nj_order_search *s, nj_partial_order *st);

/* Binds one more variable: if `strict`, with every literal that mentions it, building indexes as needed, and otherwise
 * with only those that have one. `*skips` is whether that left any out. */
NJ_MUST_USE nj_status nj_order_bind(const nj_order_search *s, nj_partial_order *st, unsigned var, bool strict,
                                    nj_step_outcome *result, bool *skips);

/* The cost so far, and the least that its rows will add. */
double nj_order_outlook(const nj_order_search *s, const nj_partial_order *st);

#endif
