/* The relations that rules add to a program. Failure is latched, as in formula.h. */
#ifndef NJ_PLAN_RULES_HIDDEN_H
#define NJ_PLAN_RULES_HIDDEN_H

#include "plan/rules/formula.h"

/* An atom of a new relation with a column per term, named after the head of the rule that it serves. */
const nj_node *nj_hidden_atom(nj_rewriter *w, const nj_node *rule, const char *purpose, const nj_nodes *terms);

/* The same terms and traits in another relation. */
const nj_node *nj_atom_in(nj_rewriter *w, const nj_node *atom, int64_t relation);

/* The id of a new relation with the columns of `relation`; on failure, that of `relation` itself. */
int64_t nj_hidden_twin(nj_rewriter *w, int64_t relation, const char *purpose);

/* Whether the relation has rows before any rule runs: input files, facts, or a live table. */
bool nj_has_given_rows(const nj_decl *decl);

/* Moves those to a twin, or to a new hidden relation whose id it returns. */
void nj_move_given_rows_to(nj_rewriter *w, int64_t relation, int64_t given);
int64_t nj_move_given_rows(nj_rewriter *w, int64_t relation);

/* An atom of distinct variables. */
const nj_node *nj_general_atom(nj_rewriter *w, int64_t relation);

/* `to(x...) :- from(x...).` */
const nj_node *nj_copy_rule(nj_rewriter *w, int64_t origin, int64_t to, int64_t from);

/* An origin for rules that stand for a relation's declaration. */
int64_t nj_origin_of_decl(nj_rewriter *w, const nj_decl *decl, const char *qualifier);

#endif
