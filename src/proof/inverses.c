/* A table cannot be looked up by the value of a call, as in `n(f(x)) :- n(x)`, or by a field of a record. A chain of
 * such steps would scan it for each, so a scan that is repeated keeps its rows in lists by that value. */
#include "proof/solver.h"

typedef struct nj_inverse {
    nj_phrase picker; /* the call or the field, while it is being made */
    nj_row_ids values;
    NJ_VEC(size_t) last_entries; /* by value: where its last entry ends */
    NJ_VEC(nj_key) entries;      /* each a row, and where the value's previous entry ends, or 0 */
    bool is_useless;             /* as the atom does not give the call a value */
} nj_inverse;

static bool would_know(const nj_rule_solver *s, nj_phrase term, const nj_node *atom)
{
    if (term.node->op == NJ_VAR) return nj_assignment_of(s, term) || nj_node_contains(atom, term.node);
    for (uint32_t i = 0; i < term.node->count; i++)
        if (!would_know(s, nj_child_phrase(term, i), atom)) return false;
    return true;
}

static const nj_literal *find_waiting_call(const nj_rule_solver *s, nj_phrase atom)
{
    for (size_t i = s->inquiry->first_literal; i < s->agenda.count; i++) {
        const nj_literal *literal = &s->agenda.items[i];
        if (literal->is_solved || literal->demand != NJ_EQUALS_KEY || literal->phrase.frame != atom.frame) continue;
        if (would_know(s, literal->phrase, atom.node)) return literal;
    }
    return NULL;
}

/* A variable with a value, inside a record that has none. */
static const nj_node *find_known_field(const nj_rule_solver *s, nj_phrase whole)
{
    const nj_node *found = NULL;
    for (uint32_t i = 0; !found && i < whole.node->count; i++) {
        const nj_phrase part = nj_child_phrase(whole, i);
        const bool is_known = nj_term_is_known(s, part), is_field = whole.node->op == NJ_PACK;
        if (part.node->op == NJ_VAR && is_known && is_field) found = part.node;
        if (part.node->op == NJ_PACK && (is_field || !is_known)) found = find_known_field(s, part);
    }
    return found;
}

/* What the row has in the place of that variable; false if it has no such place. */
static bool read_field(const nj_rule_solver *s, const nj_node *whole, const nj_key *keys, const nj_node *variable,
                       nj_key *out)
{
    for (uint32_t i = 0; keys && i < whole->count; i++) {
        const nj_node *part = whole->children[i];
        *out = keys[i];
        if (part == variable && whole->op == NJ_PACK) return true;
        if (part->op != NJ_PACK || !nj_node_contains(part, variable)) continue;
        if (read_field(s, part, nj_record_fields(s->book->program->values, keys[i], part->count), variable, out))
            return true;
    }
    return false;
}

static nj_status push_variables(nj_rule_solver *s, nj_phrase phrase)
{
    for (uint32_t i = 0; i < phrase.node->count; i++) NJ_TRY(push_variables(s, nj_child_phrase(phrase, i)));
    if (phrase.node->op != NJ_VAR) return NJ_OK;
    const nj_assignment *assignment = nj_assignment_of(s, phrase);
    NJ_TRY(NJ_PUSH(s->cx, s->scratch, assignment != NULL));
    return assignment ? NJ_PUSH(s->cx, s->scratch, assignment->key) : NJ_OK;
}

static nj_status identify_scan(nj_rule_solver *s, const nj_table *table, nj_phrase atom, nj_phrase picker, size_t *out)
{
    const size_t base = s->scratch.count;
    NJ_TRY(NJ_PUSH(s->cx, s->scratch, (nj_key)(intptr_t)atom.node));
    NJ_TRY(NJ_PUSH(s->cx, s->scratch, (nj_key)(intptr_t)picker.node));
    if (picker.node->op == NJ_VAR) {
        for (uint32_t i = 0; i < atom.node->count; i++)
            NJ_TRY(NJ_PUSH(s->cx, s->scratch, nj_term_is_known(s, nj_child_phrase(atom, i))));
        bool has_values = true;
        NJ_TRY(nj_push_values(s, atom, &has_values));
        NJ_TRY(NJ_PUSH(s->cx, s->scratch, has_values));
    } else {
        NJ_TRY(push_variables(s, atom));
        NJ_TRY(push_variables(s, picker));
    }
    const size_t length = s->scratch.count - base;
    s->scratch.count = base;
    return nj_row_id(s->cx, &s->scans, (nj_key)(intptr_t)table, s->scratch.items + base, length, out);
}

static nj_status compute_call(nj_rule_solver *s, nj_inverse *inverse, nj_phrase atom, const nj_key *row, nj_key *out,
                              bool *holds)
{
    const nj_checkpoint start = nj_checkpoint_of(s);
    NJ_TRY(nj_match_row(s, atom, row, holds));
    inverse->is_useless |= *holds && !nj_term_is_known(s, inverse->picker);
    *holds &= !inverse->is_useless;
    if (*holds) NJ_TRY(nj_term_value(s, inverse->picker, out, holds));
    return nj_solve_and_undo(s, false, start);
}

static nj_status enter_row(nj_rule_solver *s, size_t literal, const nj_key *row, void *user)
{
    nj_inverse *inverse = user;
    const nj_phrase atom = s->agenda.items[literal].phrase;
    nj_key value = 0;
    bool holds = true;
    if (inverse->picker.node->op == NJ_VAR)
        holds = read_field(s, atom.node, row, inverse->picker.node, &value);
    else
        NJ_TRY(compute_call(s, inverse, atom, row, &value, &holds));
    if (!holds) return NJ_OK;

    size_t id = 0;
    NJ_TRY(nj_row_id(s->cx, &inverse->values, value, NULL, 0, &id));
    if (id == inverse->last_entries.count) NJ_TRY(NJ_PUSH(s->cx, inverse->last_entries, 0));
    for (uint32_t i = 0; i < atom.node->count; i++) NJ_TRY(NJ_PUSH(s->cx, inverse->entries, row[i]));
    NJ_TRY(NJ_PUSH(s->cx, inverse->entries, (nj_key)inverse->last_entries.items[id]));
    inverse->last_entries.items[id] = inverse->entries.count;
    return NJ_OK;
}

nj_status nj_solve_by_inverse(nj_rule_solver *s, size_t literal, nj_table *table, bool *is_done)
{
    const nj_phrase atom = s->agenda.items[literal].phrase;
    const nj_literal *waiting = find_waiting_call(s, atom);
    const nj_phrase picker = waiting ? waiting->phrase : (nj_phrase){find_known_field(s, atom), atom.frame};
    if (!picker.node) return NJ_OK;
    const nj_key wanted = waiting ? waiting->key : nj_assignment_of(s, picker)->key;
    size_t scan = 0, id = 0;
    NJ_TRY(identify_scan(s, table, atom, picker, &scan));
    if (scan == s->inverses.count) return NJ_PUSH(s->cx, s->inverses, NULL);
    nj_inverse *inverse = s->inverses.items[scan];
    if (!inverse) {
        if (!(inverse = s->inverses.items[scan] = nj_alloc_zeroed(s->cx, 1, sizeof *inverse))) return NJ_NOMEM;
        inverse->picker = picker;
        NJ_TRY(nj_visit_matches(s, literal, table, enter_row, inverse));
    }
    if (!(*is_done = !inverse->is_useless)) return NJ_OK;
    NJ_TRY(nj_row_id(s->cx, &inverse->values, wanted, NULL, 0, &id));
    size_t end = id < inverse->last_entries.count ? inverse->last_entries.items[id] : 0;
    for (; end && !s->inquiry->is_over; end = (size_t)inverse->entries.items[end - 1])
        NJ_TRY(nj_try_row(s, literal, inverse->entries.items + end - 1 - atom.node->count, NULL));
    return NJ_OK;
}

void nj_inverses_clear(nj_rule_solver *s)
{
    for (size_t i = 0; i < s->inverses.count; i++) {
        nj_inverse *inverse = s->inverses.items[i];
        if (!inverse) continue;
        nj_row_ids_clear(s->cx, &inverse->values);
        NJ_VEC_CLEAR(s->cx, inverse->last_entries);
        NJ_VEC_CLEAR(s->cx, inverse->entries);
        nj_free(s->cx, inverse);
    }
    NJ_VEC_CLEAR(s->cx, s->inverses);
    nj_row_ids_clear(s->cx, &s->scans);
}
