/* Spreads an evaluation over the ranks of a team. Each rank runs the single-machine executor on its own rows. Around
 * that, this folder carries out the EXCHANGEs that plan/distribution inserts, into relations of their own, and keeps
 * the ranks' rounds in step. All that returns a status is a collective. */
#ifndef NJ_EXEC_SPREAD_SPREAD_H
#define NJ_EXEC_SPREAD_SPREAD_H

#include "exec/engine.h"
#include "plan/layout.h"

/* ---- spread.c ---- */

/* Sets the engine's `spread`, which is to be freed even after a failure. The rows of a live table stay where they are.
 */
NJ_MUST_USE nj_status nj_spread_new(nj_engine *engine);
void nj_spread_free(nj_engine *engine);

/* Whether a stratum is left to rank 0, and if so, runs it there. */
bool nj_needs_one_rank(const nj_engine *engine, const nj_node *stratum);
NJ_MUST_USE nj_status nj_run_on_first_rank(nj_engine *engine, const nj_node *stratum);

/* After the engine has forgotten the stratum's plans, whether or not it failed. */
void nj_spread_end_stratum(nj_spread *spread);

/* ---- rounds.c; relations are given by their places in the stratum ---- */

typedef enum nj_pace {
    NJ_NO_ROUNDS,
    NJ_IN_STEP,    /* each round ends with an exchange */
    NJ_INDEPENDENT /* only the first does; the recursive rules of `*stratum` are then those for this rank alone */
} nj_pace;

NJ_MUST_USE nj_status nj_spread_begin(nj_spread *spread, const nj_node **stratum, nj_column_votes *const *votes,
                                      nj_pace *pace);

/* As nj_rule_run. `*has_news` is alike on all ranks, and false only if none has found a row. */
NJ_MUST_USE nj_status nj_spread_run_rule(nj_spread *spread, const nj_node *rule, nj_join **join, nj_pile *dead,
                                         bool *has_news);

/* The steps at the end of a round: fresh rows go home; deltas go to their copies; dead rows go home, and leave the
 * copies; and sizes are counted, which publishing does too. */
NJ_MUST_USE nj_status nj_spread_deliver(nj_spread *spread, const nj_numbers *active);
NJ_MUST_USE nj_status nj_spread_publish(nj_spread *spread, const nj_numbers *active);
NJ_MUST_USE nj_status nj_spread_deliver_dead(nj_spread *spread, const nj_numbers *active);
NJ_MUST_USE nj_status nj_spread_count(nj_spread *spread, const nj_numbers *active);

/* On all ranks, at the last count. */
uint64_t nj_spread_rows(const nj_spread *spread, size_t member, nj_age age);

/* Once the relations are finished. */
NJ_MUST_USE nj_status nj_spread_finish(nj_spread *spread);

/* ---- running.c ---- */

/* Computes a PROJECT of finished relations for a rule, and gives every rank all of its rows. */
NJ_MUST_USE nj_status nj_spread_gather(nj_spread *spread, const nj_node *rule, const nj_node *project,
                                       nj_relation **out);

/* ---- explain.c ---- */

/* Prints where the stratum's relations lie and what was sent. Not a collective. */
NJ_MUST_USE nj_status nj_spread_explain(nj_spread *spread);

/* ---- results.c ---- */

/* Deals out the rows of an input that one rank has read for all. */
NJ_MUST_USE nj_status nj_spread_even_out(nj_spread *spread, int64_t id);

/* Leaves each row of a finished relation on one rank, and gives their number. */
NJ_MUST_USE nj_status nj_spread_settle(nj_spread *spread, int64_t id, uint64_t *row_count);

/* Replaces this rank's profile with that of the team. */
NJ_MUST_USE nj_status nj_spread_unite_profiles(nj_spread *spread);

#endif
