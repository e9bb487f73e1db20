/* The arithmetic relations, a row at a time. `terms` holds one key per term; those of unknown terms are ignored. */
#ifndef NJ_EXEC_LOGIC_H
#define NJ_EXEC_LOGIC_H

#include "plan/logic.h"

enum { NJ_LOGIC_TERMS = 4 };

typedef struct nj_logic_call {
    nj_logic logic; /* RANGE, PLUS, TIMES or STEPS */
    nj_kind kind;
    unsigned word_bits, term_count;
    unsigned target; /* the term being solved */
    bool known[NJ_LOGIC_TERMS];
} nj_logic_call;

bool nj_logic_holds(const nj_logic_call *call, const nj_key *terms);

/* Narrows the target's bounds; they cross if no value will do. With all the other terms known, every key between them
 * is a solution, unless the offer is a list. */
void nj_logic_limit(const nj_logic_call *call, const nj_key *terms, nj_key *low, nj_key *high);

/* Steps through a list offer without repeats. `*at` starts at 0, and `*value` holds the last value. False at the end.
 */
bool nj_logic_next(const nj_logic_call *call, const nj_key *terms, uint64_t *at, nj_key *value);

#endif
