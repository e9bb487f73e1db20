/* Puts the facts and conditions of a proof into words, as a program would have them. Texts live in its book. */
#ifndef NJ_PROOF_WORDING_H
#define NJ_PROOF_WORDING_H

#include "proof/solver.h"

NJ_MUST_USE nj_status nj_word_fact(nj_rule_solver *s, uint32_t relation, const nj_key *row, const char **out);

/* With the values that its variables have now. */
NJ_MUST_USE nj_status nj_word_literal(nj_rule_solver *s, const nj_literal *literal, const char **out);

#endif
