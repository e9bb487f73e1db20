/* Keeps a few plans for each join, and chooses again when sizes change or a plan disappoints. A run that takes far
 * longer than planned is reviewed while it goes on, and abandoned if another plan then looks cheaper than the work
 * already done. */
#ifndef NJ_EXEC_PLANS_H
#define NJ_EXEC_PLANS_H

#include "exec/engine.h"

/* One try at running a join. */
typedef struct nj_attempt {
    nj_engine *engine;
    nj_join *whole, *join; /* the second is what is left of the first after splits */
    nj_plan *plan;
    double cost, whole_cost; /* as expected, of each */
    double parts_cost;       /* of the parts that it has computed */
    unsigned abandoned_count;
    struct nj_attempt *outer; /* NULL, or the one whose split made this join a part */
    bool drops_split;         /* a part proved too dear, and was left unfinished */
} nj_attempt;

/* Sets the attempt's join, plan and cost. The join's parts have been computed. */
NJ_MUST_USE nj_status nj_plan_choose(nj_attempt *attempt, nj_join *join);

/* Before and after the run of the plan's pipeline. */
void nj_attempt_watch(nj_attempt *attempt);
NJ_MUST_USE nj_status nj_attempt_learn(nj_attempt *attempt);

#endif
