/* Narrows the upkeep of an extreme beyond a bound, such as `min v : { a(v), v > x }`. A value that comes or goes lies
 * beyond every lower x, but it matters only to those that no other value of `a` separates from it. */
#ifndef NJ_PLAN_RULES_NEIGHBOURS_H
#define NJ_PLAN_RULES_NEIGHBOURS_H

#include "plan/rules/formula.h"

/* `touch` is an AND that binds the subquery's outer variables and `changed`, a value that may have come or gone.
 * Returns ANDs that between them hold for each of its bindings whose result may differ; none unless the subquery
 * is such an extreme. What it reads must be up to date. */
nj_nodes nj_touch_neighbours(nj_rewriter *w, const nj_node *subquery, const nj_node *touch, const nj_node *changed);

#endif
