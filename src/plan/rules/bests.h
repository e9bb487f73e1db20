/* Subsumption that keeps the best value of each group, as in shortest paths. Subsumption in general depends on the
 * rounds in which rows come. This kind does not, if a better premise always gives a strictly better row: whatever
 * followed from a beaten row is then beaten too, so each row that stays has a derivation from others that stay. */
#ifndef NJ_PLAN_RULES_BESTS_H
#define NJ_PLAN_RULES_BESTS_H

#include "plan/rules/formula.h"

/* Whether each relation of a plain stratum has one such rule of removal, and each other rule hands on its premises'
 * values in that way. */
bool nj_keeps_bests(const nj_node *stratum);

/* A sum that wraps breaks that order, and none can while all values that were ever derived are small. So if such a
 * stratum has sums, this marks its deciding columns for the executor to watch. */
void nj_mark_summed_columns(nj_program *program, const nj_node *stratum);

/* In such a stratum: the atom with wildcards in the columns that are not its group's. */
const nj_node *nj_group_of_best(nj_rewriter *w, const nj_node *stratum, const nj_node *atom);

#endif
