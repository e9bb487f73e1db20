/* The rules that keep a stratum of a live program current. live/maintain.c says how they are used. */
#ifndef NJ_PLAN_UPKEEP_H
#define NJ_PLAN_UPKEEP_H

#include "plan/rewrite.h"

/* Each rule has one atom that reads a change, and gives nothing while that is empty. */
typedef enum nj_duty {
    NJ_SUSPECT, /* gives at least the rows that had a derivation which the changes to lower strata break */
    NJ_SPREAD,  /* gives the rows that have a derivation from a doubted row */
    NJ_GROUND,  /* gives the doubted rows that have a derivation from lower strata alone */
    NJ_DERIVE,  /* gives those that have any other derivation */
    NJ_SUPPORT, /* gives those that have one from rows of lower rank */
    NJ_RESTORE, /* gives what a closure's base, a partition or a group of bests must take up, now that rows have gone */
    NJ_EXTEND,  /* gives the rows that have a derivation which the changes to lower strata make */
    NJ_DUTY_COUNT
} nj_duty;

/* Whether the rule's result may depend on the rounds in which rows came. */
bool nj_is_volatile(const nj_program *program, const nj_node *rule);

/* False if a plain stratum's result does, so that each update computes it afresh. */
bool nj_has_upkeep(const nj_program *program, const nj_node *stratum);

/* Whether the rows of a stratum that has upkeep are given ranks. An eqrel's classes, and groups behind a gate, have
 * none, and go whole. */
bool nj_is_ranked(const nj_program *program, const nj_node *stratum);

/* Whether a rule of the stratum calls a function of the user's. */
bool nj_calls_user(const nj_program *program, const nj_node *stratum);

/* Whether the option `calls_on_one_thread` keeps the stratum from the other threads. */
bool nj_runs_alone(const nj_ctx *cx, const nj_program *program, const nj_node *stratum);

/* For the stratum at `index`: a LIST with a LIST of rules in normal form for each duty. */
NJ_MUST_USE nj_status nj_plan_upkeep(nj_rewriter *rewriter, size_t index, const nj_node **out);

#endif
