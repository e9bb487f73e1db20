/* Rewrites a program's rules into strata of joins in normal form, as plan/README.md defines it. */
#ifndef NJ_PLAN_PLANNER_H
#define NJ_PLAN_PLANNER_H

#include "plan/rewrite.h"

/* Fills in `rewriter->program->strata`. */
NJ_MUST_USE nj_status nj_plan_program(nj_rewriter *rewriter);

#endif
