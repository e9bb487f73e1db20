/* Asks the logic relations that a user added to count, propose and validate. Every binding is validated, whoever
 * proposed it, so an answer does not depend on the plan even where a relation proposes too much. */
#include "exec/pipeline.h"
#include "plan/extensions.h"
#include "store/sort.h"
#include "value/hosted.h"

struct nj_proposals {
    NJ_VEC(nj_key) values;
    nj_sorter sorter;
    /* While a relation proposes. */
    const nj_hosting *hosting;
    nj_kind kind;
    bool are_rising;
    nj_status status; /* kept, as the relation may not pass it on */
};

static nj_hosting hosting_for(const nj_runner *runner)
{
    return nj_hosting_of(runner->cx, runner->pipeline->evaluation->io.values);
}

static nj_status fail(const nj_hosting *hosting, nj_status status, const nj_user_relation *relation)
{
    return nj_hosting_fail(hosting, status, "logic relation", relation->name);
}

nj_status nj_added_logic_holds(nj_ctx *cx, nj_values *values, const nj_user_relation *relation, const nj_key *terms,
                               bool *out)
{
    nj_hosting hosting = nj_hosting_of(cx, values);
    nj_status rc = relation->validate(relation->user, &hosting.host, terms, out);
    return rc == NJ_OK ? NJ_OK : fail(&hosting, rc, relation);
}

nj_status nj_step_added_logic(nj_runner *runner, const nj_step *step, size_t row_count)
{
    const nj_user_relation *relation = nj_logic_added(runner->cx, step->node->arg);
    nj_hosting hosting = hosting_for(runner);
    uint32_t *parents = nj_step_parents(runner, step);
    nj_key terms[NJ_MAX_LOGIC_TERMS];
    size_t count = 0;
    for (uint32_t row = 0; row < row_count; row++) {
        NJ_TRY(nj_check_interrupt(runner->cx));
        for (unsigned i = 0; i < relation->arity; i++) terms[i] = nj_step_input(runner, step, i)[row];
        bool holds = false;
        nj_status rc = relation->validate(relation->user, &hosting.host, terms, &holds);
        if (rc != NJ_OK) return fail(&hosting, rc, relation);
        parents[count] = row;
        count += holds != step->negated;
    }
    return nj_emit(runner, step, count, count == row_count);
}

static nj_status add_proposal(nj_proposals *proposals, nj_key value)
{
    nj_ctx *cx = proposals->hosting->cx;
    size_t count = proposals->values.count;
    NJ_TRY(nj_check_interrupt(cx));
    if (!nj_hosting_accept(proposals->hosting, proposals->kind, &value)) return NJ_INVALID;
    if (count == INT32_MAX) return NJ_NOMEM;
    proposals->are_rising &= !count || proposals->values.items[count - 1] < value;
    return NJ_PUSH(cx, proposals->values, value);
}

nj_status nj_propose(nj_proposals *proposals, nj_value value)
{
    if (proposals->status == NJ_OK) proposals->status = add_proposal(proposals, value);
    return proposals->status;
}

static nj_status collect(const nj_hosting *hosting, const nj_user_relation *relation, const nj_question *question,
                         nj_proposals *proposals, nj_set *out)
{
    nj_ctx *cx = hosting->cx;
    proposals->values.count = 0;
    proposals->hosting = hosting;
    proposals->kind = nj_kind_holding(relation->types[question->target]);
    proposals->are_rising = true;
    proposals->status = NJ_OK;
    nj_status rc = relation->propose(relation->user, question, proposals);
    if (proposals->status != NJ_OK) rc = proposals->status;
    if (rc != NJ_OK) return fail(hosting, rc, relation);

    size_t count = proposals->values.count;
    NJ_TRY(NJ_RESERVE(cx, proposals->values, count + NJ_SLACK_BYTES / sizeof(nj_key)));
    if (!proposals->are_rising) {
        NJ_TRY(nj_sort_rows(cx, &proposals->sorter, &proposals->values.items, 1, count));
        count = nj_drop_repeats(cx, &proposals->sorter, &proposals->values.items, 1, count);
    }
    *out = nj_wide_set(proposals->values.items, count);
    return NJ_OK;
}

static nj_question question_for(const nj_runner *runner, const nj_step *step, size_t row, const nj_added_source *source,
                                nj_hosting *hosting, nj_key *terms)
{
    const char *marks = source->relation->modes.items[source->mode];
    for (size_t i = 0, input = source->first_input; marks[i]; i++)
        terms[i] = marks[i] == '+' ? nj_step_input(runner, step, input++)[row] : 0;
    return (nj_question){&hosting->host, source->mode, source->target, terms};
}

nj_status nj_propose_if_fewer(nj_runner *runner, const nj_step *step, size_t row, uint64_t rival, nj_set *out,
                              bool *has_proposed)
{
    nj_hosting hosting = hosting_for(runner);
    nj_key terms[NJ_MAX_LOGIC_TERMS];
    const nj_added_source *fewest = step->bind.added.items;
    const bool is_contested = rival != UINT64_MAX || step->bind.added.count > 1;
    *has_proposed = rival == UINT64_MAX;
    NJ_TRY(nj_check_interrupt(runner->cx));
    for (size_t i = 0; is_contested && i < step->bind.added.count; i++) {
        const nj_added_source *source = &step->bind.added.items[i];
        if (!source->relation->count) continue;
        const nj_question question = question_for(runner, step, row, source, &hosting, terms);
        uint64_t count = source->relation->count(source->relation->user, &question);
        if (count >= rival) continue;
        rival = count;
        fewest = source;
        *has_proposed = true;
    }
    if (!*has_proposed) return NJ_OK;
    nj_proposals **proposals = &runner->set_buffers.items[step->number].proposals;
    if (!*proposals && !(*proposals = nj_alloc_zeroed(runner->cx, 1, sizeof **proposals))) return NJ_NOMEM;
    const nj_question question = question_for(runner, step, row, fewest, &hosting, terms);
    return collect(&hosting, fewest->relation, &question, *proposals, out);
}

nj_status nj_added_logic_propose(nj_ctx *cx, nj_values *values, const nj_user_relation *relation, const bool *known,
                                 unsigned target, const nj_key *terms, nj_proposals **proposals, nj_set *out)
{
    nj_hosting hosting = nj_hosting_of(cx, values);
    const nj_question question = {&hosting.host, (unsigned)nj_logic_mode(relation, known, target), target, terms};
    if (!(*proposals = nj_alloc_zeroed(cx, 1, sizeof **proposals))) return NJ_NOMEM;
    return collect(&hosting, relation, &question, *proposals, out);
}

void nj_proposals_free(nj_ctx *cx, nj_proposals *proposals)
{
    if (!proposals) return;
    nj_free(cx, proposals->values.items);
    nj_sorter_clear(cx, &proposals->sorter);
    nj_free(cx, proposals);
}
