/* Aggregates, each computed once for a group from the distinct bindings of its body. */
#include "exec/content_order.h"
#include "exec/engine.h"
#include "proof/solver.h"
#include "value/apply.h"
#include "value/exact_sum.h"

enum { AT_START = NJ_AT_BODY + 1 }; /* of a fold */

bool nj_aggregate_is_ready(const nj_rule_solver *s, nj_phrase aggregate)
{
    return nj_phrase_is_bound(s, nj_child_phrase(aggregate, NJ_AT_OUTER)) &&
           (aggregate.node->arg != NJ_FOLD || nj_term_is_known(s, nj_child_phrase(aggregate, AT_START)));
}

nj_status nj_aggregate_note(nj_rule_solver *s, nj_phrase aggregate, nj_row_ids *seen, nj_key *value, bool *is_new)
{
    const nj_phrase term = nj_child_phrase(aggregate, NJ_AT_VALUE);
    const nj_phrase inner = nj_child_phrase(aggregate, NJ_AT_INNER);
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
    const nj_node *node = c->aggregate.node, *value = node->children[NJ_AT_VALUE];
    const nj_program *program = s->book->program;
    const int64_t function = node->children[AT_START + 1]->arg;
    const nj_functor *functor = program->functors.items[function - NJ_FN_FIRST_FUNCTOR];
    const nj_kind kind = node->children[NJ_AT_RESULT]->kind;
    const nj_call call = {(nj_function)function, functor, kind, kind, 2, NULL};
    const nj_type *type = value->kind == NJ_RECORD ? functor->parameters[1] : nj_primitive_type(value->kind);
    NJ_TRY(nj_sort_by_content(s->cx, program->values, &type, 1, c->values.items, c->values.count));
    NJ_TRY(nj_term_value(s, nj_child_phrase(c->aggregate, AT_START), &out->result, &out->has_result));
    for (size_t i = 0; i < c->values.count; i++) {
        const nj_key so_far = out->result;
        NJ_TRY(nj_apply_once(s, &call, (const nj_key *[]){&so_far, &c->values.items[i]}, &out->result, &(bool){true}));
    }
    return NJ_OK;
}

static nj_status combine(nj_rule_solver *s, counting *c, nj_total *out)
{
    const nj_node *node = c->aggregate.node;
    const nj_kind kind = node->children[NJ_AT_RESULT]->kind, value_kind = node->children[NJ_AT_VALUE]->kind;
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
    nj_status rc = nj_solve_formula(s, nj_child_phrase(aggregate, NJ_AT_BODY), &c.inquiry);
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
    NJ_TRY(nj_push_values(s, nj_child_phrase(aggregate, NJ_AT_OUTER), &(bool){true}));
    if (aggregate.node->arg == NJ_FOLD)
        NJ_TRY(nj_term_value(s, nj_child_phrase(aggregate, AT_START), &start, &(bool){true}));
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
    NJ_TRY(nj_term_match(s, nj_child_phrase(whole.phrase, NJ_AT_RESULT), total.result, NULL, &holds));
    if (nj_is_extreme(whole.phrase.node)) {
        const nj_phrase body = nj_child_phrase(whole.phrase, NJ_AT_BODY);
        NJ_TRY(nj_term_match(s, nj_child_phrase(whole.phrase, NJ_AT_VALUE), total.result, NULL, &holds));
        NJ_TRY(nj_agenda_add(s, (nj_literal){.phrase = body, .parent = (int)literal, .is_silent = whole.is_silent}));
    }
    return nj_solve_and_undo(s, holds, start);
}
