/* Rewrites that depend on the data, and so run beside the program, again whenever sizes have changed severalfold. */
#ifndef NJ_PLAN_COST_RULES_H
#define NJ_PLAN_COST_RULES_H

#include "plan/join_order.h"
#include "plan/rewrite.h"

extern const nj_rewrite nj_split_join, nj_order_variables, nj_use_worklist;

/* All of them, ended by NULL. */
extern const nj_rewrite *const nj_cost_rewrites[];

/* What the rewriter's `user` points to while these rules run.  */
typedef struct nj_cost_request {
    const nj_planning *planning;

    nj_forecast whole; /* of the node as one join, once `whole.plan` is set */
    double cost;       /* of the result */
} nj_cost_request;

/* Rewrites a PROJECT to ORDERED, or to a PROJECT in which part of the join is a PROJECT of its own. */
NJ_MUST_USE nj_status nj_plan_join(nj_rewriter *rewriter, const nj_planning *planning, const nj_node **join,
                                   double *cost);

/* Rewrites a STRATUM whose recursion passes a variable through, if that pays, to one whose recursive rules are each
 * FLOW(head ATOM, recursive ATOM, LIST of mask literals, PROJECT), where `arg` is the column passed through. The
 * PROJECT is the rest of the body: it binds every other variable of the atoms and masks. */
NJ_MUST_USE nj_status nj_plan_recursion(nj_rewriter *rewriter, const nj_planning *planning, const nj_node **stratum);

#endif
