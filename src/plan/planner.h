/* Rewrites a program's rules into strata of joins in normal form, as plan/README.md defines it. */
#ifndef NJ_PLAN_PLANNER_H
#define NJ_PLAN_PLANNER_H

#include "plan/rewrite.h"

/* Fills in `rewriter->program->strata`, having checked that the rewrites named in `disabled` exist and are optional. */
NJ_MUST_USE nj_status nj_plan_program(nj_rewriter *rewriter);

/* The rules that it runs, each once, for indexes from 0; then NULL. */
const nj_rewrite *nj_logical_rewrite(size_t index);

/* Likewise all that users may turn off, the cost-based ones too. */
const nj_rewrite *nj_switchable_rewrite(size_t index);

/* Of a planned program's hidden relation whose last column is a count above 0: the least that any rule accepts. */
nj_key nj_least_count_read(const nj_program *program, int64_t relation);

/* Gives the row of an ATOM whose terms are constants and built-in functions that have a result. */
NJ_MUST_USE nj_status nj_evaluate_fact(nj_program *program, nj_arena *scratch, const nj_node *atom, nj_key *row,
                                       bool *is_row);

#endif
