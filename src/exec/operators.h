/* Computes the relations of plan/operator.h. */
#ifndef NJ_EXEC_OPERATORS_H
#define NJ_EXEC_OPERATORS_H

#include "exec/engine.h"
#include "exec/totals.h"
#include "plan/operator.h"

static inline const nj_operator *nj_operator_of(const nj_engine *engine, const nj_node *rule)
{
    return engine->program->relations.items[rule->children[0]->arg]->made_by;
}

/* Both fill the relation of the rule's head, in declared order. */
NJ_MUST_USE nj_status nj_compute_sums(nj_engine *engine, const nj_node *rule);
NJ_MUST_USE nj_status nj_compute_window(nj_engine *engine, const nj_node *rule);

/* ---- summing.c ---- */

/* Sums the bindings of joins. Ready once `totals` is set and the rest is zero. */
typedef struct nj_summer {
    nj_sink sink;
    nj_sums totals;
    NJ_VEC(nj_sums) others; /* of the workers after the first */
    bool subtracts;
} nj_summer;

/* The join of `literals` onto the terms of the rule's head. */
NJ_MUST_USE nj_status nj_summer_join(nj_engine *engine, const nj_node *rule, const nj_node *literals, nj_join **out);
NJ_MUST_USE nj_status nj_summer_run(nj_engine *engine, nj_summer *summer, nj_join *join, bool subtracts);
void nj_summer_clear(nj_ctx *cx, nj_summer *summer);

/* ---- window.c ---- */

/* Ready once `engine` and `rule` are set and the rest is zero. */
typedef struct nj_window {
    nj_engine *engine;
    const nj_node *rule;
    NJ_VEC(nj_key) keys; /* rows of the rule's atom, in whole groups and no order */
    NJ_VEC(const nj_key *) rows;
    NJ_VEC(size_t) candidates;
} nj_window;

/* An nj_row_reader that adds a row to `keys`. */
NJ_MUST_USE nj_status nj_window_take(nj_ctx *cx, void *window, const nj_key *row);

/* Shows `read` the rows of the head that those give, and empties `keys`. */
NJ_MUST_USE nj_status nj_window_run(nj_window *window, nj_row_reader *read, void *user);

/* The rows of the rule's atom in declared order. */
NJ_MUST_USE nj_status nj_window_input(nj_ctx *cx, nj_relation *relation, nj_age age, nj_pile **out);
void nj_window_clear(nj_ctx *cx, nj_window *window);

#endif
