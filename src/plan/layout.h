/* Chooses the column orders in which a recursion's relations are computed, before there are rows to estimate from.
 *
 * A rule works on whole sets if its head's last variable is also last in each growing atom that has it. So the leaves
 * are chosen together: every column starts with an equal share of its relation, and shares are moved, step by step,
 * towards the columns that let the most rules work so. */
#ifndef NJ_PLAN_LAYOUT_H
#define NJ_PLAN_LAYOUT_H

#include "plan/estimate.h"

typedef struct nj_column_votes {
    double as_leaf; /* its share */
    double gain;    /* of the rules from a greater share */
    double as_key;  /* how often it is joined on */
} nj_column_votes;

/* Fills in `votes`, which is indexed by `member_numbers[relation id]` and then by column, and starts zeroed. */
void nj_layout_vote(const nj_planning *planning, const nj_node *stratum, const unsigned *member_numbers,
                    nj_column_votes *const *votes);

/* The best leaf last, and before it the others, most joined first. Ties keep the declared order. */
void nj_layout_choose(const nj_column_votes *votes, unsigned arity, unsigned *columns);

#endif
