/* How many rows are left when two stored literals are joined and projected, which samples of single relations cannot
 * tell. One pass over each gives the estimate of store/union_size.h, for a sample of the result's columns. */
#ifndef NJ_PLAN_PROJECTION_H
#define NJ_PLAN_PROJECTION_H

#include "plan/estimate.h"

typedef struct nj_projection {
    double rows, bindings; /* after and before repeats are dropped; 0 if the sample showed nothing */
} nj_projection;

/* What the estimate costs, in nanoseconds; infinite if it is not to be made. */
double nj_projection_cost(const nj_planning *planning, const nj_conjunct *const pair[2]);

/* `is_kept` says which of the join's variables the result has. */
NJ_MUST_USE nj_status nj_estimate_projection(const nj_planning *planning, const nj_conjunct *const pair[2],
                                             const bool *is_kept, nj_projection *out);

#endif
