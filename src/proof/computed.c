/* The literals that are computed: logic relations and aggregates. */
#include "exec/engine.h"
#include "exec/logic.h"
#include "proof/solver.h"
#include "value/apply.h"
#include "value/exact_sum.h"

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

static void consider_target(const nj_rule_solver *s, offer *best, unsigned target)
{
    nj_logic_call call = best->call;
    const nj_offer kind = nj_logic_offer(s->cx, call.logic, call.kind, best->known, call.term_count, target);
    if (kind < NJ_OFFER_LIST) return;
    call.target = target;
    nj_key low = INT64_MIN, high = INT64_MAX;
    if (kind != NJ_OFFER_LIST) nj_logic_limit(&call, best->terms, &low, &high);
    const double cost = kind == NJ_OFFER_LIST ? LIST_COST : interval_size(low, high);
    if (cost >= best->cost) return;
    best->call = call;
    best->cost = cost;
    best->is_list = kind == NJ_OFFER_LIST;
    best->low = low;
    best->high = high;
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
    if (out->is_complete || !out->has_values) return NJ_OK;
    out->cost = INFINITY;
    for (uint32_t i = 0; i < node->count; i++)
        if (!out->known[i] && node->children[i]->op == NJ_VAR) consider_target(s, out, i);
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

bool nj_aggregate_is_ready(const nj_rule_solver *s, nj_phrase aggregate)
{
    return nj_phrase_is_bound(s, nj_child_phrase(aggregate, NJ_AGGREGATE_OUTER)) &&
           (aggregate.node->arg != NJ_FOLD || nj_term_is_known(s, nj_child_phrase(aggregate, NJ_AGGREGATE_START)));
}

nj_status nj_aggregate_note(nj_rule_solver *s, nj_phrase aggregate, nj_row_ids *seen, nj_key *value, bool *is_new)
{
    const nj_phrase term = nj_child_phrase(aggregate, NJ_AGGREGATE_VALUE);
    const nj_phrase inner = nj_child_phrase(aggregate, NJ_AGGREGATE_INNER);
    const size_t base = s->scratch.count, seen_count = seen->ends.count;
    *is_new = nj_term_is_known(s, term);
    if (*is_new) NJ_TRY(nj_term_value(s, term, value, is_new));
    if (!*is_new) return NJ_OK;
    NJ_TRY(nj_push_values(s, inner, is_new));
    s->scratch.count = base;
    size_t id = 0;
    NJ_TRY(nj_row_id(s->cx, seen, *value, inner.node->count ? s->scratch.items + base : NULL, inner.node->count, &id));
    *is_new = id == seen_count;
    return NJ_OK;
}

typedef struct counting {
    nj_inquiry inquiry;
    nj_phrase aggregate;
    nj_row_ids seen;
    NJ_VEC(nj_key) values;
    nj_exact_sum sum;
} counting;

static nj_status count_binding(nj_rule_solver *s, nj_inquiry *inquiry)
{
    counting *c = (counting *)inquiry;
    nj_key value = 0;
    bool is_new = false;
    NJ_TRY(nj_aggregate_note(s, c->aggregate, &c->seen, &value, &is_new));
    return is_new ? NJ_PUSH(s->cx, c->values, value) : NJ_OK;
}

static nj_status fold(nj_rule_solver *s, counting *c, nj_total *out)
{
    const nj_node *node = c->aggregate.node, *value = node->children[NJ_AGGREGATE_VALUE];
    const nj_program *program = s->book->program;
    const int64_t function = node->children[NJ_AGGREGATE_START + 1]->arg;
    const nj_functor *functor = program->functors.items[function - NJ_FN_FIRST_FUNCTOR];
    const nj_kind kind = node->children[NJ_AGGREGATE_RESULT]->kind;
    const nj_call call = {(nj_function)function, functor, kind, kind, 2, NULL};
    const nj_type *type = value->kind == NJ_RECORD ? functor->parameters[1] : nj_primitive_type(value->kind);
    NJ_TRY(nj_sort_by_content(s->cx, program->values, &type, 1, c->values.items, c->values.count));
    NJ_TRY(nj_term_value(s, nj_child_phrase(c->aggregate, NJ_AGGREGATE_START), &out->result, &out->has_result));
    for (size_t i = 0; i < c->values.count; i++) {
        const nj_key so_far = out->result;
        NJ_TRY(nj_apply_once(s, &call, (const nj_key *[]){&so_far, &c->values.items[i]}, &out->result, &(bool){true}));
    }
    return NJ_OK;
}

static nj_status combine(nj_rule_solver *s, counting *c, nj_total *out)
{
    const nj_node *node = c->aggregate.node;
    const nj_kind kind = node->children[NJ_AGGREGATE_RESULT]->kind,
                  value_kind = node->children[NJ_AGGREGATE_VALUE]->kind;
    const unsigned word_bits = nj_values_word_bits(s->book->program->values);
    const size_t count = c->values.count;
    const nj_key *values = c->values.items;
    *out = (nj_total){.binding_count = count, .has_result = count || !(nj_is_extreme(node) || node->arg == NJ_MEAN_OF)};
    if (!out->has_result) return NJ_OK;
    if (node->arg == NJ_FOLD) return fold(s, c, out);
    if (nj_is_extreme(node)) {
        for (size_t i = 0; i < count; i++)
            if (!i || (values[i] < out->result) == (node->arg == NJ_MIN_OF)) out->result = values[i];
    } else if (kind == NJ_FLOAT) {
        for (size_t i = 0; i < count; i++)
            NJ_TRY(nj_exact_sum_add(s->cx, &c->sum, nj_real_of_key(value_kind, values[i])));
        out->result =
            nj_key_of_real(nj_exact_sum_rounded(&c->sum) / (node->arg == NJ_MEAN_OF ? (double)count : 1), word_bits);
    } else {
        uint64_t sum = 0;
        for (size_t i = 0; i < count; i++) sum += nj_word_of_key(nj_word_format_of(value_kind, word_bits), values[i]);
        out->result = nj_key_of_word(nj_word_format_of(kind, word_bits), sum);
    }
    return NJ_OK;
}

static nj_status compute_total(nj_rule_solver *s, nj_phrase aggregate, nj_total *out)
{
    counting c = {.inquiry = {.visit = count_binding}, .aggregate = aggregate};
    nj_status rc = nj_solve_formula(s, nj_child_phrase(aggregate, NJ_AGGREGATE_BODY), &c.inquiry);
    if (rc == NJ_OK) rc = combine(s, &c, out);
    nj_row_ids_clear(s->cx, &c.seen);
    NJ_VEC_CLEAR(s->cx, c.values);
    NJ_VEC_CLEAR(s->cx, c.sum.partials);
    return rc;
}

nj_status nj_aggregate_total(nj_rule_solver *s, nj_phrase aggregate, nj_total *out)
{
    const size_t base = s->scratch.count;
    nj_key start = 0;
    NJ_TRY(nj_push_values(s, nj_child_phrase(aggregate, NJ_AGGREGATE_OUTER), &(bool){true}));
    if (aggregate.node->arg == NJ_FOLD)
        NJ_TRY(nj_term_value(s, nj_child_phrase(aggregate, NJ_AGGREGATE_START), &start, &(bool){true}));
    NJ_TRY(NJ_PUSH(s->cx, s->scratch, start));
    size_t id = 0;
    NJ_TRY(nj_row_id(s->cx, &s->groups, aggregate.node->id, s->scratch.items + base, s->scratch.count - base, &id));
    s->scratch.count = base;
    if (id == s->totals.count) {
        NJ_TRY(NJ_PUSH(s->cx, s->totals, (nj_total){0}));
        NJ_TRY(compute_total(s, aggregate, out));
        s->totals.items[id] = *out;
    }
    *out = s->totals.items[id];
    return NJ_OK;
}

nj_status nj_solve_aggregate(nj_rule_solver *s, size_t literal)
{
    const nj_literal whole = s->agenda.items[literal];
    const nj_checkpoint start = nj_checkpoint_of(s);
    nj_total total;
    NJ_TRY(nj_aggregate_total(s, whole.phrase, &total));
    bool holds = total.has_result;
    NJ_TRY(nj_term_match(s, nj_child_phrase(whole.phrase, NJ_AGGREGATE_RESULT), total.result, NULL, &holds));
    if (nj_is_extreme(whole.phrase.node)) {
        const nj_phrase body = nj_child_phrase(whole.phrase, NJ_AGGREGATE_BODY);
        NJ_TRY(nj_term_match(s, nj_child_phrase(whole.phrase, NJ_AGGREGATE_VALUE), total.result, NULL, &holds));
        NJ_TRY(nj_agenda_add(s, (nj_literal){.phrase = body, .parent = (int)literal, .is_silent = whole.is_silent}));
    }
    return nj_solve_and_undo(s, holds, start);
}
