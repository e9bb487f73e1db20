/* Logic relations, which bind one variable at a time. */
#include "exec/logic.h"
#include "exec/pipeline.h"
#include "proof/solver.h"

enum { LIST_COST = 64 }; /* of an offer whose size cannot be known beforehand */

/* What a logic relation offers next, with the terms that are known now. */
typedef struct offer {
    nj_logic_call call;
    nj_key terms[NJ_MAX_LOGIC_TERMS];
    bool known[NJ_MAX_LOGIC_TERMS];
    bool is_complete, has_values, is_list;
    double cost;
    nj_key low, high;
} offer;

static double interval_size(nj_key low, nj_key high)
{
    return low > high ? 0 : (double)nj_distance(low, high) + 1;
}

static nj_status read_terms(nj_rule_solver *s, nj_phrase logic, offer *out)
{
    const nj_node *node = logic.node;
    *out = (offer){.is_complete = true, .has_values = true};
    if (node->arg == NJ_LOGIC_PRINT) return NJ_OK;
    out->call = (nj_logic_call){.logic = (nj_logic)node->arg,
                                .kind = node->children[0]->kind,
                                .word_bits = nj_values_word_bits(s->book->program->values),
                                .term_count = node->count};
    for (uint32_t i = 0; i < node->count; i++) {
        const nj_phrase term = nj_child_phrase(logic, i);
        out->is_complete &= out->known[i] = nj_term_is_known(s, term);
        if (i < NJ_LOGIC_TERMS) out->call.known[i] = out->known[i];
        if (out->known[i]) NJ_TRY(nj_term_value(s, term, &out->terms[i], &out->has_values));
    }
    return NJ_OK;
}

static nj_offer kind_of_offer(const nj_rule_solver *s, const offer *o, unsigned target)
{
    return nj_logic_offer(s->cx, o->call.logic, o->call.kind, o->known, o->call.term_count, target);
}

static nj_status narrow_by_logic(nj_rule_solver *s, nj_phrase logic, unsigned target, nj_key *low, nj_key *high)
{
    offer o;
    NJ_TRY(read_terms(s, logic, &o));
    const nj_offer kind = kind_of_offer(s, &o, o.call.target = target);
    if (kind != NJ_OFFER_NOTHING && kind != NJ_OFFER_LIST) nj_logic_limit(&o.call, o.terms, low, high);
    return NJ_OK;
}

/* A strict bound is taken for a loose one, as the comparison is tested afterwards. */
static nj_status narrow_by_comparison(nj_rule_solver *s, nj_phrase comparison, unsigned target, nj_key *low,
                                      nj_key *high)
{
    const nj_phrase other = nj_child_phrase(comparison, !target);
    bool has_bound = comparison.node->arg >= NJ_LT && nj_term_is_known(s, other);
    nj_key bound = 0;
    if (has_bound) NJ_TRY(nj_term_value(s, other, &bound, &has_bound));
    const bool is_upper = (comparison.node->arg <= NJ_LE) == !target;
    if (has_bound && is_upper) *high = NJ_MIN(*high, bound);
    if (has_bound && !is_upper) *low = NJ_MAX(*low, bound);
    return NJ_OK;
}

/* By every literal that limits the variable, since one of them alone may offer billions of values. */
static nj_status narrow(nj_rule_solver *s, nj_phrase variable, nj_key *low, nj_key *high)
{
    for (size_t i = s->inquiry->first_literal; i < s->agenda.count; i++) {
        const nj_literal *literal = &s->agenda.items[i];
        const nj_node *node = literal->phrase.node;
        if (literal->is_solved || literal->demand != NJ_HOLDS || literal->phrase.frame != variable.frame) continue;
        for (uint32_t at = 0; at < node->count && (node->op == NJ_LOGIC || node->op == NJ_COMPARE); at++)
            if (node->children[at] == variable.node)
                NJ_TRY(
                    (node->op == NJ_LOGIC ? narrow_by_logic : narrow_by_comparison)(s, literal->phrase, at, low, high));
    }
    return NJ_OK;
}

static nj_status consider_target(nj_rule_solver *s, nj_phrase logic, offer *best, unsigned target)
{
    const nj_offer kind = kind_of_offer(s, best, target);
    if (kind < NJ_OFFER_LIST) return NJ_OK;
    nj_key low = INT64_MIN, high = INT64_MAX;
    if (kind != NJ_OFFER_LIST) NJ_TRY(narrow(s, nj_child_phrase(logic, target), &low, &high));
    const double cost = kind == NJ_OFFER_LIST ? LIST_COST : interval_size(low, high);
    if (cost >= best->cost) return NJ_OK;
    best->call.target = target;
    best->cost = cost;
    best->is_list = kind == NJ_OFFER_LIST;
    best->low = low;
    best->high = high;
    return NJ_OK;
}

static bool is_open_range(const nj_literal *literal)
{
    const nj_node *node = literal->phrase.node;
    return !literal->is_solved && literal->demand == NJ_HOLDS && node->op == NJ_LOGIC && node->arg == NJ_LOGIC_RANGE;
}

/* Follows unsolved ranges from the variable, downwards (-1) or upwards (1), to a term that is known. */
static nj_status find_bound(nj_rule_solver *s, nj_phrase variable, int direction, nj_key *out, bool *is_found)
{
    for (size_t i = s->inquiry->first_literal; i < s->agenda.count && !*is_found; i++) {
        nj_literal *range = &s->agenda.items[i];
        if (!is_open_range(range) || range->phrase.frame != variable.frame) continue;
        range->is_solved = true; /* so that a path takes it once */
        bool is_beyond = false;
        for (int at = 1 - direction; at >= 0 && at < 3 && !*is_found; at += direction) {
            const nj_phrase term = nj_child_phrase(range->phrase, (uint32_t)at);
            *is_found = is_beyond && nj_term_is_known(s, term);
            if (is_beyond)
                NJ_TRY(*is_found ? nj_term_value(s, term, out, is_found)
                                 : find_bound(s, term, direction, out, is_found));
            is_beyond |= term.node == variable.node;
        }
        range->is_solved = false;
    }
    return NJ_OK;
}

/* In `:range(0, x, y), :range(x, y, 9)` neither binds anything alone. */
static nj_status consider_combined_bounds(nj_rule_solver *s, nj_phrase range, offer *best)
{
    for (unsigned i = 0; i < 3 && best->cost == INFINITY; i++) {
        const nj_phrase term = nj_child_phrase(range, i);
        if (best->known[i] || term.node->op != NJ_VAR) continue;
        bool has_low = false, has_high = false;
        NJ_TRY(find_bound(s, term, -1, &best->low, &has_low));
        NJ_TRY(find_bound(s, term, 1, &best->high, &has_high));
        if (!has_low && term.node->kind == NJ_UNSIGNED) best->low = nj_key_of_unsigned(0);
        best->call.target = i;
        if (has_high && (has_low || term.node->kind == NJ_UNSIGNED)) best->cost = interval_size(best->low, best->high);
    }
    return NJ_OK;
}

static nj_status find_offer(nj_rule_solver *s, nj_phrase logic, offer *out)
{
    const nj_node *node = logic.node;
    NJ_TRY(read_terms(s, logic, out));
    if (out->is_complete || !out->has_values) return NJ_OK;
    out->cost = INFINITY;
    for (uint32_t i = 0; i < node->count; i++)
        if (!out->known[i] && node->children[i]->op == NJ_VAR) NJ_TRY(consider_target(s, logic, out, i));
    return node->arg == NJ_LOGIC_RANGE ? consider_combined_bounds(s, logic, out) : NJ_OK;
}

nj_status nj_logic_cost(nj_rule_solver *s, nj_phrase logic, double *out)
{
    offer o;
    NJ_TRY(find_offer(s, logic, &o));
    *out = o.cost;
    return NJ_OK;
}

static nj_status try_value(nj_rule_solver *s, size_t literal, unsigned target, nj_key value)
{
    NJ_TRY(nj_check_interrupt(s->cx));
    const nj_checkpoint start = nj_checkpoint_of(s);
    bool holds = true;
    NJ_TRY(nj_term_match(s, nj_child_phrase(s->agenda.items[literal].phrase, target), value, NULL, &holds));
    return nj_solve_and_undo(s, holds, start);
}

static nj_status try_proposals(nj_rule_solver *s, size_t literal, const nj_user_relation *added, const offer *o)
{
    struct nj_proposals *proposals = NULL;
    nj_set values = {0};
    nj_status rc = nj_added_logic_propose(s->cx, s->book->program->values, added, o->known, o->call.target, o->terms,
                                          &proposals, &values);
    for (uint32_t i = 0; rc == NJ_OK && i < values.count && !s->inquiry->is_over; i++)
        rc = try_value(s, literal, o->call.target, nj_array_at(&values, i));
    nj_proposals_free(s->cx, proposals);
    return rc;
}

/* It binds one term at a time, and stays on the agenda until it can test them all. */
nj_status nj_solve_logic(nj_rule_solver *s, size_t literal)
{
    const nj_phrase logic = s->agenda.items[literal].phrase;
    const nj_user_relation *added = nj_logic_added(s->cx, logic.node->arg);
    offer o;
    s->agenda.items[literal].is_solved = false;
    NJ_TRY(find_offer(s, logic, &o));
    if (!o.has_values) return NJ_OK;
    if (o.is_complete) {
        s->agenda.items[literal].is_solved = true;
        bool holds = logic.node->arg == NJ_LOGIC_PRINT || (!added && nj_logic_holds(&o.call, o.terms));
        if (added) NJ_TRY(nj_added_logic_holds(s->cx, s->book->program->values, added, o.terms, &holds));
        return holds ? nj_solve_rest(s) : NJ_OK;
    }
    if (added) return try_proposals(s, literal, added, &o);
    nj_key value = o.low;
    for (uint64_t at = 0; o.is_list && !s->inquiry->is_over && nj_logic_next(&o.call, o.terms, &at, &value);)
        NJ_TRY(try_value(s, literal, o.call.target, value));
    for (; !o.is_list && !s->inquiry->is_over && value <= o.high; value++) {
        NJ_TRY(try_value(s, literal, o.call.target, value));
        if (value == o.high) break; /* which may be the greatest key */
    }
    return NJ_OK;
}
