/* Chooses the column order in which a recursive relation is computed, before there are rows to estimate from. */
#ifndef NJ_PLAN_LAYOUT_H
#define NJ_PLAN_LAYOUT_H

#include "plan/estimate.h"

typedef struct nj_column_votes {
    double as_leaf; /* its values pass from body to head, so whole sets of them can */
    double as_key;  /* it is joined on */
} nj_column_votes;

/* Adds what a recursive rule says about the columns of the relation whose delta it reads. */
void nj_layout_vote(const nj_planning *planning, const nj_node *rule, const nj_node *delta, nj_column_votes *votes);

/* The best leaf last, and before it the others, most joined first. Ties keep the declared order. */
void nj_layout_choose(const nj_column_votes *votes, unsigned arity, unsigned *columns);

#endif
