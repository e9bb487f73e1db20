/* What the planner believes about the rows behind one stored literal. Costs are in nanoseconds, roughly. */
#ifndef NJ_PLAN_ESTIMATE_H
#define NJ_PLAN_ESTIMATE_H

#include "plan/experience.h"
#include "plan/join_graph.h"

/* The state of the run, as cost-based rules see it. */
typedef struct nj_planning {
    nj_program *program;
    nj_arena *scratch;
    uint64_t round; /* of the recursion */
    bool maintains; /* live relations: any may have changed by the next run, and the rounds never end */
    /* Over how many runs like this one an index or a kept part is paid for. As much work is expected as has been done.
     */
    double horizon;
    unsigned
        earlier_runs; /* of programs like this one. The indexes of live relations outlast it, and serve as many more. */
    /* The relation behind a stored literal; those that are not atoms have been computed. */
    nj_relation *(*relation_of)(void *user, const nj_node *core);
    void *user;
    nj_experience experience;
    double *own_cost; /* planning adds what it costs itself: counted, not timed, so that plans do not vary with load */
    const struct nj_forecast *forecast; /* NULL, or a PROJECT that has not been computed */
} nj_planning;

/* The expected outcome of a join. */
typedef struct nj_forecast {
    const nj_node *join;
    const nj_node *plan; /* ORDERED */
    double cost, rows;
    double greedy_cost; /* of the quickest search for a plan */
    nj_stage last_stage;
    const double *distinct; /* by output column */
    const unsigned *layers; /* the output column of each layer */
} nj_forecast;

typedef struct nj_estimate {
    const nj_conjunct *conjunct;
    nj_relation *relation; /* NULL for a forecast */
    const nj_forecast *forecast;
    nj_sample *sample;
    double rows;      /* that match its constants */
    double log_rows;  /* of all its rows */
    double run_count; /* that a lookup goes through */
    /* Of an index that it lacks, for one run of the join: in general, and if its leaves can move whole. */
    double build_cost, regroup_cost;
    int leaf_column; /* -1 if it has no order yet */
    unsigned *constants, constant_count;
} nj_estimate;

NJ_MUST_USE nj_status nj_estimate_init(const nj_planning *planning, const nj_conjunct *conjunct, nj_estimate *estimate);

/* The number of distinct values in some columns, among rows that match the constants; at least 1. */
typedef struct nj_distinct {
    double all;
    double popular; /* how many there would be if each had as many rows as the value of a typical row has */
} nj_distinct;

NJ_MUST_USE nj_status nj_estimate_distinct(nj_ctx *cx, const nj_estimate *estimate, const unsigned *columns,
                                           unsigned count, nj_distinct *out);

/* Steps through the column orders that can be read at no extra cost. `*at` starts at 0; NULL at the end. */
const unsigned *nj_estimate_next_order(const nj_estimate *estimate, size_t *at, unsigned *depth);

/* The rows of all the positive atoms of an AND. */
uint64_t nj_atom_rows(const nj_planning *planning, const nj_node *literals);

/* Whether the node reads a relation that is still growing, or the number of the round. */
bool nj_changes_by_round(const nj_planning *planning, const nj_node *node);

#endif
