/* Which variables a conjunction of flat literals binds, and which of its literals can be evaluated. */
#ifndef NJ_PLAN_RULES_BINDING_H
#define NJ_PLAN_RULES_BINDING_H

#include "plan/rules/formula.h"

/* Literals move from `pending` to `solved` as the variables that they need become `known`. */
typedef struct nj_solver {
    nj_rewriter *w;
    nj_nodes pending, solved, known;
} nj_solver;

/* An aggregate, a negated PROJECT, `x = ord(y)` or `x = autoinc()`: a literal that becomes a relation of its own. */
bool nj_is_subquery(const nj_node *literal);

/* Whether the literal can be evaluated with what is known. */
bool nj_solver_is_ready(nj_solver *solver, const nj_node *literal);

/* Solves all that can be but for subqueries and ORs. */
void nj_solver_run(nj_solver *solver);

/* Adds to `known` the variables that the formula binds on every branch. Returns whether all of it can be evaluated. */
bool nj_solve(nj_rewriter *w, const nj_node *formula, nj_nodes *known);

/* Whether, with `given` known, all of the formula can be evaluated and it binds `wanted` on every branch. */
bool nj_binds(nj_rewriter *w, const nj_node *formula, const nj_nodes *given, const nj_nodes *wanted);

/* Whether it can do so with nothing given, safely and in proportion to what is stored. */
bool nj_stands_alone(nj_rewriter *w, const nj_node *formula, const nj_nodes *wanted);

/* Of `literals`, those that can be evaluated, with as few subqueries as it takes to bind `wanted`. It leaves out ORs,
 * and what may not be run twice. `known` gets the variables that they bind. */
nj_nodes nj_context(nj_rewriter *w, const nj_nodes *literals, const nj_nodes *wanted, nj_nodes *known);

/* Drops the literals that only define a variable which neither the others nor `wanted` hold. */
void nj_drop_unused_definitions(nj_rewriter *w, nj_nodes *literals, const nj_nodes *wanted);

#endif
