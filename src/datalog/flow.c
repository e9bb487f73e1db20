#include "datalog/rule.h"

void nj_flow_narrow(nj_flow *flow, uint64_t *words, const uint64_t *mask, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        flow->has_changed |= (words[i] & ~mask[i]) != 0;
        words[i] &= mask[i];
    }
}

static nj_status pass(nj_flow *flow, nj_item *formula, bool is_negated, uint64_t *state)
{
    if (formula->form < NJ_SYN_NOT) return flow->visit(flow, formula, is_negated, state);
    if (!nj_is_disjunction(formula->form, is_negated)) {
        for (uint32_t i = 0; i < formula->count; i++)
            NJ_TRY(pass(flow, formula->children[i], is_negated != (formula->form == NJ_SYN_NOT), state));
        return NJ_OK;
    }
    for (uint32_t i = 0; i < formula->count; i++) {
        nj_item *branch = formula->children[i];
        if (!flow->has_started &&
            !(branch->state = nj_arena_copy(flow->rule->arena, state, flow->state_words * sizeof *state)))
            return NJ_NOMEM;
        nj_flow_narrow(flow, branch->state, state, flow->state_words);
        NJ_TRY(pass(flow, branch, is_negated, branch->state));
    }
    for (size_t word = 0; formula->count && word < flow->state_words; word++) {
        uint64_t kept = 0;
        for (uint32_t i = 0; i < formula->count; i++) kept |= formula->children[i]->state[word];
        nj_flow_narrow(flow, &state[word], &kept, 1);
    }
    return NJ_OK;
}

nj_status nj_flow_run(nj_flow *flow, nj_item *formula, uint64_t *state)
{
    do {
        NJ_TRY(nj_check_interrupt(flow->rule->cx));
        flow->has_changed = false;
        NJ_TRY(pass(flow, formula, false, state));
        flow->has_started = true;
    } while (flow->has_changed);
    return NJ_OK;
}
