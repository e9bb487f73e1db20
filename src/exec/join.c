/* Runs joins, and computes the parts that they read. */
#include "exec/plans.h"
#include "exec/sink.h"

#include <assert.h>

static const double LONG_NS = 40000;

nj_part *nj_part_find(const nj_engine *engine, const nj_node *node)
{
    return node->id < engine->part_by_node.count ? engine->part_by_node.items[node->id] : NULL;
}

nj_relation *nj_engine_relation_of(void *user, const nj_node *core)
{
    nj_engine *engine = user;
    if (core->op != NJ_ATOM) return &nj_part_find(engine, core)->relation;
    nj_relation *relation = engine->relations[core->arg];
    return core->traits & NJ_ADDED     ? &relation->changes->added
           : core->traits & NJ_REMOVED ? &relation->changes->removed
           : core->traits & NJ_DOUBTED ? &relation->changes->doubted
                                       : relation;
}

static nj_status part_of(nj_engine *engine, const nj_node *node, nj_part **out)
{
    if ((*out = nj_part_find(engine, node))) return NJ_OK;
    nj_nodes terms = {0};
    nj_part *part = NJ_NEW(&engine->arena, nj_part);
    if (!part) return NJ_NOMEM;
    NJ_TRY(nj_stored_terms(&engine->arena, &engine->program->algebra, node, &terms));
    if (terms.count > NJ_MAX_ARITY)
        return nj_fail(engine->cx, NJ_INVALID, "limit", "a step of this rule needs more than %d columns", NJ_MAX_ARITY);
    part->node = node;
    part->relation.arity = part->relation.unsorted.arity = (unsigned)terms.count;
    part->changes = nj_changes_by_round(&engine->planning, node);
    while (engine->part_by_node.count <= node->id) NJ_TRY(NJ_PUSH(engine->cx, engine->part_by_node, NULL));
    NJ_TRY(NJ_PUSH(engine->cx, engine->parts, part));
    *out = engine->part_by_node.items[node->id] = part;
    if (node->op != NJ_PROJECT) return NJ_OK;
    return nj_join_new(engine, &terms, node->children[1], (nj_output_form)node->arg, &part->join);
}

nj_status nj_join_of(nj_engine *engine, const nj_node *node, nj_join **out)
{
    nj_join *join = node ? NJ_NEW(&engine->arena, nj_join) : NULL;
    if (!join) return NJ_NOMEM;
    join->node = node;
    for (uint32_t i = 0; i < node->children[1]->count; i++) {
        const nj_node *literal = node->children[1]->children[i], *core = nj_core_of(literal);
        if (!nj_is_stored(core)) continue;
        nj_input input = {.core = core, .age = nj_age_read_by(core), .negated = literal != core};
        if (core->op != NJ_ATOM) NJ_TRY(part_of(engine, core, &input.part));
        input.relation = nj_engine_relation_of(engine, core);
        NJ_TRY(NJ_ARENA_PUSH(&engine->arena, join->inputs, input));
    }
    *out = join;
    return NJ_OK;
}

nj_status nj_join_new(nj_engine *engine, const nj_nodes *outputs, const nj_node *literals, nj_output_form form,
                      nj_join **out)
{
    nj_algebra *algebra = &engine->program->algebra;
    return nj_join_of(engine, NJ_NODE(algebra, NJ_PROJECT, form, nj_node_of(algebra, NJ_LIST, 0, outputs), literals),
                      out);
}

nj_status nj_join_of_rule(nj_engine *engine, const nj_node *rule, nj_join **out)
{
    nj_algebra *algebra = &engine->program->algebra;
    const nj_index *primary = nj_relation_primary(engine->relations[rule->children[0]->arg]);
    nj_nodes terms = {0}, outputs = {0};
    NJ_TRY(nj_stored_terms(&engine->arena, algebra, rule->children[0], &terms));
    for (size_t i = 0; i < terms.count; i++)
        NJ_TRY(NJ_ARENA_PUSH(&engine->arena, outputs, terms.items[primary ? primary->columns[i] : i]));
    const nj_node shape = {NJ_PROJECT,
                           .traits = (primary ? 0 : NJ_DECLARED) | (rule->traits & (NJ_OUTPUTS_FIRST | NJ_LEAF_LAST)),
                           .arg = primary ? NJ_SAME_ORDER : NJ_ANY_ORDER};
    const nj_node *children[] = {nj_node_of(algebra, NJ_LIST, 0, &outputs), rule->children[1]};
    return nj_join_of(engine, nj_node_like(algebra, &shape, children, NJ_COUNT(children)), out);
}

static void expire(const nj_engine *engine, nj_part *part)
{
    nj_relation_clear(engine->cx, &part->relation);
    part->is_computed = false;
}

static nj_status run_join(nj_attempt *attempt, nj_relation *relation, nj_pile *dead);

/* If `outer` drops its split, the part is left uncomputed. */
static nj_status compute(nj_engine *engine, nj_part *part, nj_attempt *outer)
{
    if (part->is_computed) return NJ_OK;
    part->is_computed = true;
    if (part->changes) NJ_TRY(NJ_PUSH(engine->cx, engine->changing_parts, part));
    if (nj_counts_shared(part->node)) return nj_compute_overlap(engine, part);
    if (part->node->op == NJ_GROUP) return nj_compute_group(engine, part);
    if (part->node->op == NJ_NUMBERING) return nj_compute_numbering(engine, part);
    NJ_TRY(run_join(&(nj_attempt){.engine = engine, .whole = part->join, .outer = outer}, &part->relation, NULL));
    if (outer && outer->drops_split) {
        expire(engine, part);
        return NJ_OK;
    }
    NJ_TRY(nj_relation_finish(engine->cx, &part->relation));
    nj_stage result = part->join->last_stage;
    if (!result.hash) return NJ_OK;
    nj_stage_add(&result, part->node);
    part->join->last_stage.hash = 0;
    return nj_experience_record(engine->cx, &engine->planning.experience, result,
                                (double)nj_relation_count(&part->relation, NJ_ALL_ROWS), NJ_COUNTED);
}

nj_status nj_part_compute(nj_engine *engine, const nj_node *node, nj_part **out)
{
    NJ_TRY(part_of(engine, node, out));
    assert(*out);
    return compute(engine, *out, NULL);
}

void nj_parts_expire(nj_engine *engine)
{
    while (engine->changing_parts.count) expire(engine, engine->changing_parts.items[--engine->changing_parts.count]);
}

void nj_parts_expire_if(nj_engine *engine, bool (*test)(const nj_node *part))
{
    for (size_t i = 0; i < engine->parts.count; i++)
        if (engine->parts.items[i]->is_computed && test(engine->parts.items[i]->node))
            expire(engine, engine->parts.items[i]);
}

static bool is_empty(const nj_input *input)
{
    return !input->negated && !nj_relation_count(input->relation, input->age) &&
           !nj_removed_count(input->relation, input->core);
}

/* Clears `*has_rows` if an input is empty. `outer` is NULL unless a split made the join. */
static nj_status compute_inputs(nj_attempt *attempt, const nj_join *join, nj_attempt *outer, bool *has_rows)
{
    const nj_input *inputs = join->inputs.items;
    *has_rows = true;
    for (size_t i = 0; i < join->inputs.count; i++) *has_rows &= inputs[i].part || !is_empty(&inputs[i]);
    for (size_t i = 0; i < join->inputs.count && *has_rows; i++) {
        nj_part *part = inputs[i].part;
        if (part && !part->is_computed) {
            NJ_TRY(compute(attempt->engine, part, outer));
            attempt->parts_cost += part->join ? part->join->last_cost : 0;
        }
        *has_rows = !is_empty(&inputs[i]);
    }
    return NJ_OK;
}

/* Follows splits down to a pipeline, and leaves `attempt->plan` NULL if the result is plainly empty. */
static nj_status prepare(nj_attempt *attempt)
{
    for (nj_join *join = attempt->whole;;) {
        bool has_rows = false;
        NJ_TRY(compute_inputs(attempt, join, join == attempt->whole ? NULL : attempt, &has_rows));
        if (attempt->drops_split) {
            attempt->drops_split = false;
            attempt->abandoned_count++;
            join = attempt->whole;
            continue;
        }
        attempt->plan = NULL;
        if (!has_rows) return NJ_OK;
        NJ_TRY(nj_plan_choose(attempt, join));
        if (!(join = attempt->plan->rest)) break;
    }
    attempt->plan->pipeline->round = attempt->engine->planning.round;
    attempt->plan->pipeline->doubted_rank = attempt->engine->doubted_rank;
    return NJ_OK;
}

nj_status nj_join_prepare(nj_engine *engine, nj_join *join, const nj_plan **out, bool *is_long)
{
    nj_attempt attempt = {.engine = engine, .whole = join};
    NJ_TRY(prepare(&attempt));
    *out = attempt.plan;
    *is_long = attempt.cost > LONG_NS;
    return NJ_OK;
}

nj_status nj_join_drain(nj_engine *engine, nj_join *join, nj_sink *sink)
{
    nj_attempt attempt = {.engine = engine, .whole = join};
    NJ_TRY(prepare(&attempt));
    if (!attempt.plan) return NJ_OK;
    NJ_TRY(nj_pipeline_open(engine->cx, attempt.plan->pipeline));
    NJ_TRY(nj_pipeline_run(engine->cx, attempt.plan->pipeline, engine->runners, sink, attempt.cost > LONG_NS));
    return nj_attempt_learn(&attempt);
}

static nj_status order_as_planned(nj_ctx *cx, nj_relation *relation, const nj_plan *plan)
{
    unsigned columns[NJ_MAX_ARITY];
    for (unsigned level = 0; level < relation->arity; level++)
        columns[level] = (unsigned)plan->node->children[0]->children[level]->arg;
    return nj_relation_order(cx, relation, columns, relation->arity);
}

/* The rows of an abandoned attempt are true, and repeats do no harm; but they are dropped if the next plan may want
 * another column order. */
static nj_status run_join(nj_attempt *attempt, nj_relation *relation, nj_pile *dead)
{
    nj_engine *engine = attempt->engine;
    nj_relation *known = relation->superset ? relation->superset : relation;
    bool has_order = relation->indexes.count;
    for (;; attempt->abandoned_count++) {
        NJ_TRY(prepare(attempt));
        if (!attempt->plan) return NJ_OK;
        nj_pipeline *pipeline = attempt->plan->pipeline;
        if (!has_order) NJ_TRY(order_as_planned(engine->cx, relation, attempt->plan));
        nj_attempt_watch(attempt);
        NJ_TRY(nj_run_into_pile(engine->cx, pipeline, engine->runners, attempt->cost > LONG_NS,
                                dead ? NULL : nj_relation_primary(known), &engine->view,
                                dead ? dead : &relation->fresh));
        NJ_TRY(nj_attempt_learn(attempt));
        if (!pipeline->abandoned || (attempt->outer && attempt->outer->drops_split)) return NJ_OK;
        if (!has_order) nj_relation_clear(engine->cx, relation);
    }
}

nj_status nj_rule_run(nj_engine *engine, const nj_node *rule, nj_join **join, nj_relation *relation, nj_pile *dead)
{
    const nj_evaluation *evaluation = engine->evaluation;
    const nj_origin *origin = &engine->program->origins.items[rule->arg];
    uint64_t rows_before = relation->fresh.row_count;
    double start = evaluation->profile ? nj_seconds_now() : 0;
    atomic_store_explicit(&evaluation->position->rule, origin, memory_order_relaxed);
    nj_status rc = *join ? NJ_OK : nj_join_of_rule(engine, rule, join);
    if (rc == NJ_OK) rc = run_join(&(nj_attempt){.engine = engine, .whole = *join}, relation, dead);
    if (rc != NJ_OK) return engine->cx->error.line || rc == NJ_INTERRUPTED ? rc : nj_locate(engine->cx, origin->span);
    if (evaluation->profile) {
        nj_rule_profile *profile = &evaluation->profile[rule->arg];
        profile->seconds += nj_seconds_now() - start;
        profile->rounds++;
        profile->rows += relation->fresh.row_count - rows_before;
        profile->peak_bytes = NJ_MAX(profile->peak_bytes, engine->cx->host->live_bytes);
    }
    nj_parts_expire(engine);
    return NJ_OK;
}
