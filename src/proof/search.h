/* Orders the rows of a recursion so that each has a derivation from earlier ones, which keeps cycles out of a proof.
 *
 * A row's standing is its rank and then its height. Rows of a lower rank or an earlier recursion are taken on trust,
 * and looked at only if the proof comes to need them. Among rows of one rank, a breadth-first search runs backwards
 * until it meets derivations that need none of them, and heights count up from there. */
#ifndef NJ_PROOF_SEARCH_H
#define NJ_PROOF_SEARCH_H

#include "proof/solver.h"

typedef struct nj_goal {
    nj_rank rank;
    uint32_t height; /* 0 until it is known */
    size_t step;     /* for the caller; 0 at first */

    uint32_t search;     /* the last that reached it */
    size_t last_waiter;  /* in that search: 0, or 1 + an index */
    bool has_derivation; /* likewise */
} nj_goal;

/* Ready once the first two members are set and the rest is zero. */
typedef struct nj_search {
    nj_rule_solver *solver;
    bool *ignores_ranks; /* by recursion */
    nj_row_ids rows;     /* a relation and its row, by goal */
    NJ_VEC(nj_goal) goals;

    uint32_t count; /* of searches */
    NJ_VEC(struct nj_attempt) queue;
    NJ_VEC(size_t) met, reached, premises;
    NJ_VEC(struct nj_candidate) candidates;
    NJ_VEC(struct nj_waiter) waiters;
} nj_search;

void nj_search_clear(nj_search *search);

/* The row is one that the relation holds. */
NJ_MUST_USE nj_status nj_goal_of(nj_search *search, uint32_t relation, const nj_key *row, size_t *out);

/* Gives the goal's relation, and copies its row. */
uint32_t nj_goal_row(const nj_search *search, size_t goal, nj_key *row);

NJ_MUST_USE nj_status nj_goal_is_asserted(nj_search *search, size_t goal, bool *out);

/* An inquiry into the derivations of one goal. */
typedef struct nj_derivations {
    nj_inquiry inquiry;
    nj_search *search;
    uint32_t recursion;
    nj_rank rank;
    uint32_t height;             /* premises of the same rank have a lower one; with UINT32_MAX they need none */
    const nj_written_rule *rule; /* that is being tried */
} nj_derivations;

/* By the rules whose sorts are from `first` to `last`. The caller sets `inquiry.visit`, `search` and `height`. */
NJ_MUST_USE nj_status nj_visit_derivations(nj_derivations *d, size_t goal, nj_rule_sort first, nj_rule_sort last);

/* Gives the goal a height, unless its rank has misled. Where ranks are ignored it always does, if need be by giving
 * one to goals that have no derivation. */
NJ_MUST_USE nj_status nj_search_for(nj_search *search, size_t goal);

#endif
