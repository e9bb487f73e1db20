/* The values of terms, and what a term's value says about its variables. */
#include "proof/solver.h"

const nj_assignment *nj_assignment_of(const nj_rule_solver *s, nj_phrase variable)
{
    for (size_t i = s->assignments.count; i-- > 0;) {
        const nj_assignment *a = &s->assignments.items[i];
        if (a->variable.node == variable.node && a->variable.frame == variable.frame) return a;
    }
    return NULL;
}

static bool has_all_values(const nj_rule_solver *s, nj_phrase phrase, bool may_have_blanks)
{
    const nj_op op = phrase.node->op;
    if (op == NJ_VAR) return nj_assignment_of(s, phrase) != NULL;
    if (op == NJ_ANY || op == NJ_AUTOINC || op == NJ_ROUND) return op == NJ_ANY && may_have_blanks;
    for (uint32_t i = 0; i < phrase.node->count; i++)
        if (!has_all_values(s, nj_child_phrase(phrase, i), may_have_blanks)) return false;
    return true;
}

bool nj_phrase_is_bound(const nj_rule_solver *s, nj_phrase phrase)
{
    return has_all_values(s, phrase, true);
}

bool nj_term_is_known(const nj_rule_solver *s, nj_phrase term)
{
    return has_all_values(s, term, false);
}

nj_status nj_push_values(nj_rule_solver *s, nj_phrase parent, bool *holds)
{
    for (uint32_t i = 0; i < parent.node->count; i++) {
        const nj_phrase term = nj_child_phrase(parent, i);
        nj_key key = 0;
        if (*holds && nj_term_is_known(s, term)) NJ_TRY(nj_term_value(s, term, &key, holds));
        NJ_TRY(NJ_PUSH(s->cx, s->scratch, key));
    }
    return NJ_OK;
}

nj_status nj_apply_once(nj_rule_solver *s, const nj_call *call, const nj_key *const *arguments, nj_key *out,
                        bool *holds)
{
    nj_values *values = s->book->program->values;
    if (call->functor) NJ_TRY(nj_functor_bind(s->cx, s->book->libraries, values, (nj_functor *)call->functor));
    bool is_undefined = false;
    NJ_TRY(nj_call_apply(s->cx, values, call, arguments, 1, out, &is_undefined));
    *holds &= !is_undefined;
    return NJ_OK;
}

/* Kept apart from nj_term_value, whose recursion need not carry this array. */
__attribute__((noinline)) static nj_status compute(nj_rule_solver *s, const nj_node *term, const nj_key *keys,
                                                   nj_key *out, bool *holds)
{
    const nj_program *program = s->book->program;
    if (term->op == NJ_ORD) return nj_ord_assign(s->cx, program->values, program->types.items[term->arg], keys, 1, out);
    const nj_key *columns[NJ_MAX_ARITY];
    nj_links links = 0;
    for (uint32_t i = 0; i < term->count; i++) {
        columns[i] = &keys[i];
        links |= nj_link(i, term->children[i]->kind);
    }
    if (term->op == NJ_PACK)
        return nj_records_intern_linked(s->cx, program->values, term->count, links, columns, 1, out);
    const nj_call call = nj_program_call(program, term);
    return nj_apply_once(s, &call, columns, out, holds);
}

nj_status nj_term_value(nj_rule_solver *s, nj_phrase term, nj_key *out, bool *holds)
{
    if (term.node->op == NJ_VAR || term.node->op == NJ_CONST) {
        *out = term.node->op == NJ_VAR ? nj_assignment_of(s, term)->key : term.node->arg;
        return NJ_OK;
    }
    const size_t base = s->scratch.count;
    NJ_TRY(nj_push_values(s, term, holds));
    s->scratch.count = base;
    return *holds ? compute(s, term.node, s->scratch.items + base, out, holds) : NJ_OK;
}

const nj_type *nj_field_type(const nj_type *whole, const nj_node *record, uint32_t position)
{
    if (!whole || !whole->branch_count || position < whole->is_adt) return NULL;
    return whole->branches[whole->is_adt ? record->children[0]->arg : 0].fields[position - whole->is_adt].type;
}

/* The operand of an integer sum or difference that alone is not known, or -1. Solving for it saves a scan for each step
 * of `n(x + 1) :- n(x)`. */
static int unknown_operand(const nj_rule_solver *s, nj_phrase term)
{
    const nj_node *call = term.node;
    if (call->op != NJ_CALL || call->kind > NJ_UNSIGNED || (call->arg != NJ_FN_ADD && call->arg != NJ_FN_SUBTRACT))
        return -1;
    const bool knows_left = nj_term_is_known(s, nj_child_phrase(term, 0));
    return knows_left != nj_term_is_known(s, nj_child_phrase(term, 1)) ? knows_left : -1;
}

static nj_status match_operand(nj_rule_solver *s, nj_phrase term, int unknown, nj_key result, bool *holds)
{
    nj_key known = 0, key = 0;
    NJ_TRY(nj_term_value(s, nj_child_phrase(term, !unknown), &known, holds));
    nj_call inverse = nj_program_call(s->book->program, term.node);
    const bool is_subtrahend = inverse.function == NJ_FN_SUBTRACT && unknown;
    inverse.function = inverse.function == NJ_FN_ADD || is_subtrahend ? NJ_FN_SUBTRACT : NJ_FN_ADD;
    const nj_key *arguments[] = {is_subtrahend ? &known : &result, is_subtrahend ? &result : &known};
    NJ_TRY(nj_apply_once(s, &inverse, arguments, &key, holds));
    return nj_term_match(s, nj_child_phrase(term, (uint32_t)unknown), key, NULL, holds);
}

bool nj_term_can_match(const nj_rule_solver *s, nj_phrase term)
{
    const nj_op op = term.node->op;
    return op == NJ_VAR || op == NJ_ANY || op == NJ_PACK || nj_term_is_known(s, term) || unknown_operand(s, term) >= 0;
}

static nj_status match_fields(nj_rule_solver *s, nj_phrase record, nj_key key, const nj_type *type, bool *holds)
{
    const nj_key *fields = nj_record_fields(s->book->program->values, key, record.node->count);
    *holds = fields != NULL;
    for (uint32_t i = 0; *holds && i < record.node->count; i++)
        NJ_TRY(nj_term_match(s, nj_child_phrase(record, i), fields[i], nj_field_type(type, record.node, i), holds));
    return NJ_OK;
}

nj_status nj_term_match(nj_rule_solver *s, nj_phrase term, nj_key key, const nj_type *type, bool *holds)
{
    const nj_op op = term.node->op;
    if (!*holds || op == NJ_ANY) return NJ_OK;
    if (op == NJ_PACK) return match_fields(s, term, key, type, holds);
    if (nj_term_is_known(s, term)) {
        nj_key value = 0;
        NJ_TRY(nj_term_value(s, term, &value, holds));
        *holds &= value == key;
        return NJ_OK;
    }
    if (op == NJ_VAR) return NJ_PUSH(s->cx, s->assignments, (nj_assignment){term, key, type});
    const int unknown = unknown_operand(s, term);
    if (unknown >= 0) return match_operand(s, term, unknown, key, holds);
    return nj_agenda_add(s, (nj_literal){.phrase = term, .demand = NJ_EQUALS_KEY, .key = key, .is_silent = true});
}
