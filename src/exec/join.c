/* Runs joins: computes the parts that they read, and keeps a few plans for each, chosen again as sizes change. */
#include "exec/engine.h"
#include "exec/sink.h"
#include "plan/cost_rules.h"

enum {
    KEPT_PLANS = 6,
    SIZE_DRIFT = 4,    /* a plan suits sizes within this factor of its own */
    SMALL_ROWS = 4,    /* below which sizes do not differ */
    PLANNING_SHARE = 4 /* a plan that does not suit is replaced once it has cost this many plannings */
};
static const double LONG_NS = 40000, TIMED_NS = 3000;

nj_part *nj_part_find(const nj_engine *engine, const nj_node *node)
{
    return node->id < engine->part_by_node.count ? engine->part_by_node.items[node->id] : NULL;
}

nj_relation *nj_engine_relation_of(void *user, const nj_node *core)
{
    nj_engine *engine = user;
    return core->op == NJ_ATOM ? &engine->relations[core->arg] : &nj_part_find(engine, core)->relation;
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

static nj_status join_of(nj_engine *engine, const nj_node *node, nj_join **out)
{
    nj_join *join = *out = node ? NJ_NEW(&engine->arena, nj_join) : NULL;
    if (!join) return NJ_NOMEM;
    join->node = node;
    for (uint32_t i = 0; i < node->children[1]->count; i++) {
        const nj_node *literal = node->children[1]->children[i],
                      *core = literal->op == NJ_NOT ? literal->children[0] : literal;
        if (!nj_is_stored(core)) continue;
        nj_input input = {.age = nj_age_read_by(core), .negated = literal != core};
        if (core->op != NJ_ATOM) NJ_TRY(part_of(engine, core, &input.part));
        input.relation = nj_engine_relation_of(engine, core);
        NJ_TRY(NJ_ARENA_PUSH(&engine->arena, join->inputs, input));
    }
    return NJ_OK;
}

nj_status nj_join_new(nj_engine *engine, const nj_nodes *outputs, const nj_node *literals, nj_output_form form,
                      nj_join **out)
{
    nj_algebra *algebra = &engine->program->algebra;
    return join_of(engine, NJ_NODE(algebra, NJ_PROJECT, form, nj_node_of(algebra, NJ_LIST, 0, outputs), literals), out);
}

static nj_status compute(nj_engine *engine, nj_part *part)
{
    if (part->is_computed) return NJ_OK;
    part->is_computed = true;
    if (part->changes) NJ_TRY(NJ_PUSH(engine->cx, engine->changing_parts, part));
    if (part->node->op == NJ_GROUP) return nj_compute_group(engine, part);
    if (part->node->op == NJ_NUMBERING) return nj_compute_numbering(engine, part);
    NJ_TRY(nj_join_run(engine, part->join, &part->relation, NULL));
    return nj_relation_finish(engine->cx, &part->relation);
}

nj_status nj_part_compute(nj_engine *engine, const nj_node *node, nj_part **out)
{
    NJ_TRY(part_of(engine, node, out));
    return compute(engine, *out);
}

void nj_parts_expire(nj_engine *engine)
{
    while (engine->changing_parts.count) {
        nj_part *part = engine->changing_parts.items[--engine->changing_parts.count];
        nj_relation_clear(engine->cx, &part->relation);
        part->is_computed = false;
    }
}

void nj_engine_end_stratum(nj_engine *engine)
{
    for (size_t i = 0; i < engine->parts.count; i++) {
        engine->part_by_node.items[engine->parts.items[i]->node->id] = NULL;
        nj_relation_clear(engine->cx, &engine->parts.items[i]->relation);
    }
    for (size_t i = 0; i < engine->pipelines.count; i++) nj_pipeline_clear(engine->cx, engine->pipelines.items[i]);
    engine->parts.count = engine->changing_parts.count = engine->pipelines.count = 0;
    nj_arena_reset(&engine->arena);
}

static uint64_t size_of(const nj_input *input)
{
    return nj_relation_count(input->relation, input->age) + SMALL_ROWS;
}

static uint64_t shape_of(const nj_join *join)
{
    uint64_t shape = 0;
    for (size_t i = 0; i < join->inputs.count; i++) {
        const nj_index *primary =
            join->inputs.items[i].part ? nj_relation_primary(join->inputs.items[i].relation) : NULL;
        for (unsigned level = 0; primary && level < primary->depth; level++)
            shape = shape * 257 + primary->columns[level];
    }
    return shape;
}

/* How far the sizes are from a plan's. */
typedef struct fit {
    double drift;  /* the largest ratio, either way */
    double growth; /* a bound on how much more the plan costs now */
    double scale;  /* a guess at that */
} fit;

static fit fit_of(const nj_join *join, const nj_plan *plan)
{
    fit result = {1, 1, 1};
    for (size_t i = 0; i < join->inputs.count; i++) {
        double ratio = (double)size_of(&join->inputs.items[i]) / (double)plan->sizes[i];
        result.drift = NJ_MAX(result.drift, NJ_MAX(ratio, 1 / ratio));
        result.growth *= NJ_MAX(ratio, 1);
        if (join->inputs.items[i].age == NJ_DELTA_ROWS || join->inputs.items[i].part) result.scale = ratio;
    }
    return result;
}

static nj_status realise(nj_engine *engine, nj_join *join, nj_plan *plan)
{
    for (size_t i = 0; i < join->plans.count; i++) {
        if (join->plans.items[i].node != plan->node) continue;
        plan->pipeline = join->plans.items[i].pipeline;
        plan->rest = join->plans.items[i].rest;
        return NJ_OK;
    }
    if (plan->node->op == NJ_PROJECT) return join_of(engine, plan->node, &plan->rest);
    NJ_TRY(nj_pipeline_compile(engine->evaluation, &engine->planning, &engine->arena, join->node, plan->node,
                               &plan->pipeline));
    return NJ_PUSH(engine->cx, engine->pipelines, plan->pipeline);
}

/* The new plan replaces `*plan`, or if that is NULL is added, in place of the oldest if there are too many. */
static nj_status plan_afresh(nj_engine *engine, nj_join *join, nj_plan **plan)
{
    nj_plan fresh = {.node = join->node, .shape = shape_of(join), .round = engine->planning.round};
    NJ_TRY(nj_plan_join(engine->evaluation->rewriter, &engine->planning, &fresh.node, &fresh.cost));
    NJ_TRY(realise(engine, join, &fresh));
    if (!*plan && join->plans.count < KEPT_PLANS) {
        NJ_TRY(NJ_ARENA_PUSH(&engine->arena, join->plans,
                             (nj_plan){.sizes = NJ_NEW_ARRAY(&engine->arena, uint64_t, join->inputs.count)}));
        *plan = &join->plans.items[join->plans.count - 1];
    } else if (!*plan) {
        *plan = join->plans.items;
        for (size_t i = 1; i < join->plans.count; i++)
            if (join->plans.items[i].round < (*plan)->round) *plan = &join->plans.items[i];
    }
    if (!(fresh.sizes = (*plan)->sizes)) return NJ_NOMEM;
    for (size_t i = 0; i < join->inputs.count; i++) fresh.sizes[i] = size_of(&join->inputs.items[i]);
    if ((*plan)->node == fresh.node) fresh.spent = (*plan)->spent;
    **plan = fresh;
    join->misfit_cost = 0;
    return NJ_OK;
}

static nj_status choose_plan(nj_engine *engine, nj_join *join, nj_plan **out, double *cost)
{
    nj_plan *best = NULL;
    fit best_fit = {INFINITY, 1, 1};
    uint64_t shape = shape_of(join);
    for (size_t i = 0; i < join->plans.count; i++) {
        fit next = fit_of(join, &join->plans.items[i]);
        if (join->plans.items[i].shape != shape || next.drift >= best_fit.drift) continue;
        best = &join->plans.items[i];
        best_fit = next;
    }
    /* As rounds go by, indexes become worth building. */
    bool suits = best_fit.drift <= SIZE_DRIFT, is_stale = best && engine->planning.round > 2 * best->round;
    if (best && (!suits || is_stale))
        join->misfit_cost += best->cost * best_fit.growth * NJ_MAX(join->underestimate, 1);
    if (!best ||
        join->misfit_cost > (double)nj_piece_size(engine->cx, PLANNING_SHARE, 0) * nj_planning_cost(join->node)) {
        best = suits ? best : NULL;
        NJ_TRY(plan_afresh(engine, join, &best));
        best_fit.scale = 1;
    }
    *out = best;
    best->spent += *cost = best->cost * best_fit.scale;
    return NJ_OK;
}

static bool is_empty(const nj_input *input)
{
    return !input->negated && !nj_relation_count(input->relation, input->age);
}

/* Follows splits down to a pipeline, and leaves in `*join` the one that it belongs to. */
static nj_status prepare(nj_engine *engine, nj_join **join, nj_plan **plan, double *cost)
{
    for (;; *join = (*plan)->rest) {
        const nj_input *inputs = (*join)->inputs.items;
        *plan = NULL;
        for (size_t i = 0; i < (*join)->inputs.count; i++)
            if (!inputs[i].part && is_empty(&inputs[i])) return NJ_OK;
        for (size_t i = 0; i < (*join)->inputs.count; i++) {
            if (inputs[i].part) NJ_TRY(compute(engine, inputs[i].part));
            if (is_empty(&inputs[i])) return NJ_OK;
        }
        NJ_TRY(choose_plan(engine, *join, plan, cost));
        if ((*plan)->pipeline) break;
    }
    (*plan)->pipeline->round = engine->planning.round;
    return NJ_OK;
}

nj_status nj_join_prepare(nj_engine *engine, nj_join *join, const nj_plan **out, bool *is_long)
{
    nj_plan *plan = NULL;
    double cost = 0;
    NJ_TRY(prepare(engine, &join, &plan, &cost));
    *out = plan;
    *is_long = cost > LONG_NS;
    return NJ_OK;
}

nj_status nj_join_run(nj_engine *engine, nj_join *join, nj_relation *relation, nj_pile *dead)
{
    nj_plan *plan = NULL;
    double cost = 0;
    NJ_TRY(prepare(engine, &join, &plan, &cost));
    if (!plan) return NJ_OK;
    if (!relation->indexes.count) {
        unsigned columns[NJ_MAX_ARITY];
        for (unsigned level = 0; level < relation->arity; level++)
            columns[level] = (unsigned)plan->node->children[0]->children[level]->arg;
        NJ_TRY(nj_relation_order(engine->cx, relation, columns, relation->arity));
    }
    double start = cost > TIMED_NS ? nj_seconds_now() : 0;
    bool is_long = cost * (join->underestimate ? join->underestimate : 1) > LONG_NS;
    NJ_TRY(nj_run_into_pile(engine->cx, plan->pipeline, engine->runners, is_long,
                            dead ? NULL : nj_relation_primary(relation), &engine->view,
                            dead ? dead : &relation->fresh));
    if (start) join->underestimate = 1e9 * (nj_seconds_now() - start) / cost * (is_long ? 2 : 1);
    return NJ_OK;
}

typedef struct scanning {
    const nj_index *index;
    nj_batch_reader *read;
    void *user;
} scanning;

static nj_status read_in_declared_order(nj_ctx *cx, void *argument, nj_key *const *layers, size_t row_count)
{
    const scanning *scan = argument;
    nj_key *columns[NJ_MAX_ARITY];
    for (unsigned level = 0; level < scan->index->depth; level++) columns[scan->index->columns[level]] = layers[level];
    return scan->read(cx, scan->user, columns, row_count);
}

nj_status nj_relation_scan(nj_ctx *cx, nj_relation *relation, nj_batch_reader *read, void *user)
{
    if (!relation->indexes.count) NJ_TRY(nj_relation_order(cx, relation, NULL, 0));
    nj_index *primary = nj_relation_primary(relation);
    NJ_TRY(nj_pile_compact(cx, &primary->old));
    const nj_run *run = nj_pile_run(&primary->old, 0);
    for (size_t i = 0; i < run->chunks.count; i++)
        NJ_TRY(nj_chunk_scan(cx, run->chunks.items[i], read_in_declared_order, &(scanning){primary, read, user}));
    return NJ_OK;
}
