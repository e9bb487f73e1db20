/* Finds, one at a time, the ways in which a written rule derives a row from the finished tables.
 *
 * The executor cannot say this: it runs rewritten rules on sets, and forgets which bindings gave a row. This is a
 * backtracking search over an agenda of literals, which takes the cheapest that it can solve next. A disjunction or an
 * inline atom is solved by adding one of its alternatives to the agenda, so at a solution the agenda is the derivation.
 */
#ifndef NJ_PROOF_SOLVER_H
#define NJ_PROOF_SOLVER_H

#include "proof/row_ids.h"
#include "proof/written.h"

/* A node in one use of a rule, which has variables of its own. */
typedef struct nj_phrase {
    const nj_node *node;
    uint32_t frame;
} nj_phrase;

static inline nj_phrase nj_child_phrase(nj_phrase whole, uint32_t index)
{
    return (nj_phrase){whole.node->children[index], whole.frame};
}

typedef enum nj_demand {
    NJ_HOLDS,        /* the phrase is a formula */
    NJ_FAILS,        /* likewise */
    NJ_EQUALS_OTHER, /* it is a term */
    NJ_EQUALS_KEY
} nj_demand;

enum { NJ_NO_PARENT = -1 };

typedef struct nj_literal {
    nj_phrase phrase;
    nj_demand demand;
    int parent; /* the literal that brought it */
    bool is_solved;
    bool is_guide;  /* its atoms are unfolded, though they are stored */
    bool is_silent; /* it is no premise */
    nj_phrase other;
    nj_key key;
    const nj_written_rule *rule; /* with which an atom was unfolded, in the frame of `other` */
    const nj_key *row;           /* that an atom matched otherwise */
} nj_literal;

static inline bool nj_is_stored_premise(const nj_literal *literal)
{
    return literal->is_solved && !literal->is_silent && literal->demand == NJ_HOLDS &&
           literal->phrase.node->op == NJ_ATOM && !literal->rule;
}

typedef struct nj_assignment {
    nj_phrase variable;
    nj_key key;
    const nj_type *type; /* NULL if only its kind is known */
} nj_assignment;

typedef struct nj_total {
    nj_key result;
    uint64_t binding_count;
    bool has_result;
} nj_total;

typedef struct nj_rule_solver nj_rule_solver;

/* What one search does with its solutions. */
typedef struct nj_inquiry {
    nj_status (*visit)(nj_rule_solver *s, struct nj_inquiry *inquiry);
    /* NULL, or whether a stored row may be a premise. */
    nj_status (*admits)(struct nj_inquiry *inquiry, uint32_t relation, const nj_key *row, bool *out);
    size_t first_literal; /* its part of the agenda */
    bool is_over;         /* set to stop */
} nj_inquiry;

/* Ready once the first two members are set and the rest is zero. */
struct nj_rule_solver {
    nj_ctx *cx;
    nj_written_program *book;

    nj_inquiry *inquiry; /* the innermost */
    NJ_VEC(nj_literal) agenda;
    NJ_VEC(nj_assignment) assignments;
    NJ_VEC(nj_key) scratch; /* a stack */
    uint32_t frame_count, depth;

    nj_row_ids lookups; /* a table and its known columns */
    NJ_VEC(struct nj_lookup_size) lookup_sizes;
    nj_row_ids scans; /* an atom, what picks its rows, and what else is known */
    NJ_VEC(struct nj_inverse *) inverses;
    nj_row_ids groups; /* an aggregate and its outer values */
    NJ_VEC(nj_total) totals;
};

void nj_rule_solver_clear(nj_rule_solver *s);

/* Both may be called from a `visit`, and then keep the values of its variables. The literals of the rule's body, or the
 * formula, have no parent. */
NJ_MUST_USE nj_status nj_solve_rule(nj_rule_solver *s, const nj_written_rule *rule, const nj_key *head_row,
                                    nj_inquiry *inquiry);
NJ_MUST_USE nj_status nj_solve_formula(nj_rule_solver *s, nj_phrase formula, nj_inquiry *inquiry);

/* ---- For the solver's own parts ---- */

/* Adds the literal, taking apart its conjunctions and negations. */
NJ_MUST_USE nj_status nj_agenda_add(nj_rule_solver *s, nj_literal literal);

/* Solves the rest of the agenda. */
NJ_MUST_USE nj_status nj_solve_rest(nj_rule_solver *s);

typedef struct nj_checkpoint {
    size_t literal_count, assignment_count;
} nj_checkpoint;

static inline nj_checkpoint nj_checkpoint_of(const nj_rule_solver *s)
{
    return (nj_checkpoint){s->agenda.count, s->assignments.count};
}

/* Solves the rest if `holds`, and then undoes all that came after the checkpoint. */
NJ_MUST_USE nj_status nj_solve_and_undo(nj_rule_solver *s, bool holds, nj_checkpoint start);

/* ---- terms.c ---- */

/* NULL if the variable has no value. */
const nj_assignment *nj_assignment_of(const nj_rule_solver *s, nj_phrase variable);

/* Whether all its variables have values; and whether besides it has no wildcard, autoinc or round number. */
bool nj_phrase_is_bound(const nj_rule_solver *s, nj_phrase phrase);
bool nj_term_is_known(const nj_rule_solver *s, nj_phrase term);

/* The term is known. Clears `*holds` if it has no value, as after a division by zero. */
NJ_MUST_USE nj_status nj_term_value(nj_rule_solver *s, nj_phrase term, nj_key *out, bool *holds);

NJ_MUST_USE nj_status nj_apply_once(nj_rule_solver *s, const nj_call *call, const nj_key *const *arguments, nj_key *out,
                                    bool *holds);

/* Pushes the values of the known terms that are the children of `parent` on `s->scratch`; the others get 0. */
NJ_MUST_USE nj_status nj_push_values(nj_rule_solver *s, nj_phrase parent, bool *holds);

/* Gives the term that value, or else clears `*holds`. A call that cannot be solved yet goes on the agenda. */
NJ_MUST_USE nj_status nj_term_match(nj_rule_solver *s, nj_phrase term, nj_key key, const nj_type *type, bool *holds);

/* Whether nj_term_match would leave nothing of the term's root for later. */
bool nj_term_can_match(const nj_rule_solver *s, nj_phrase term);

/* The type of a record's field, whose position counts the branch's number if it has one. NULL if it is not known. */
const nj_type *nj_field_type(const nj_type *whole, const nj_node *record, uint32_t position);

/* ---- lookups.c ---- */

/* How many rows of the table are expected to match the atom. */
NJ_MUST_USE nj_status nj_lookup_estimate(nj_rule_solver *s, const nj_table *table, nj_phrase atom, double *out);

/* Says that a lookup of so many rows was made in its place. */
NJ_MUST_USE nj_status nj_lookup_passed_over(nj_rule_solver *s, const nj_table *table, nj_phrase atom, double row_count);

/* Solves the literal, an atom, with each matching row of the table. If there are more than `limit` it only learns that,
 * and sets `*is_too_large`. */
NJ_MUST_USE nj_status nj_solve_by_lookup(nj_rule_solver *s, size_t literal, nj_table *table, double limit,
                                         bool *is_too_large);

NJ_MUST_USE nj_status nj_table_holds(nj_rule_solver *s, nj_table *table, const nj_key *row, bool *out);

/* Shows `visit` the rows that match what is known of the literal, an atom, until the inquiry is over. */
typedef nj_status nj_match_visitor(nj_rule_solver *s, size_t literal, const nj_key *row, void *user);
NJ_MUST_USE nj_status nj_visit_matches(nj_rule_solver *s, size_t literal, nj_table *table, nj_match_visitor *visit,
                                       void *user);

/* Gives the atom's terms the row's values, or clears `*holds`. The second also solves the rest. */
NJ_MUST_USE nj_status nj_match_row(nj_rule_solver *s, nj_phrase atom, const nj_key *row, bool *holds);
nj_match_visitor nj_try_row;

/* ---- inverses.c ---- */

/* Solves the literal, an atom, and sets `*is_done`, if a call or a field picks its rows and they were scanned before.
 */
NJ_MUST_USE nj_status nj_solve_by_inverse(nj_rule_solver *s, size_t literal, nj_table *table, bool *is_done);
void nj_inverses_clear(nj_rule_solver *s);

/* ---- logic.c ---- */

/* How many ways to go on the literal, a logic relation, offers; INFINITY if it cannot be solved yet. */
NJ_MUST_USE nj_status nj_logic_cost(nj_rule_solver *s, nj_phrase logic, double *out);
NJ_MUST_USE nj_status nj_solve_logic(nj_rule_solver *s, size_t literal);

/* ---- aggregates.c ---- */

static inline bool nj_is_extreme(const nj_node *aggregate)
{
    return aggregate->arg == NJ_MIN_OF || aggregate->arg == NJ_MAX_OF;
}

bool nj_aggregate_is_ready(const nj_rule_solver *s, nj_phrase aggregate);
NJ_MUST_USE nj_status nj_aggregate_total(nj_rule_solver *s, nj_phrase aggregate, nj_total *out);

/* The body of a min or max joins the agenda, to find where it is reached. */
NJ_MUST_USE nj_status nj_solve_aggregate(nj_rule_solver *s, size_t literal);

/* At a solution of the aggregate's body: adds its binding to `seen`, and gives its value if it is new. */
NJ_MUST_USE nj_status nj_aggregate_note(nj_rule_solver *s, nj_phrase aggregate, nj_row_ids *seen, nj_key *value,
                                        bool *is_new);

#endif
