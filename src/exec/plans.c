#include "exec/plans.h"

#include "base/pool.h"
#include "plan/cost_rules.h"

enum {
    KEPT_PLANS = 6,
    SIZE_DRIFT = 4,      /* a plan suits sizes within this factor of its own */
    CLOSE_DRIFT = 2,     /* and no better one is looked for within this */
    SMALL_ROWS = 4,      /* below which sizes do not differ */
    PLANNING_SHARE = 12, /* a plan that does not suit is replaced once it has cost this many plannings */
    REVIEW_SHARE = 4,    /* and a run is reviewed once it has overrun by this many */
    TELLING_WORK = 1000, /* shorter runs teach nothing */
    RUNAWAY_FACTOR = 2,  /* a split is dropped only if a part costs this much more than all the runs so far */
    MOST_ABANDONED = 8
};
static const double WORK_NS = 4, OVERRUN = 2;
static const double DOUBTED_SHARE = 0.1; /* even a plan that goes as expected is looked at again in the end */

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

/* A pipeline also depends on which inputs are the smaller, since their roots propose. */
static uint64_t ranking_of(const nj_join *join)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < join->inputs.count; i++)
        for (size_t j = 0; j < i; j++)
            hash = 3 * hash + (nj_root_weight(join->inputs.items[i].relation, join->inputs.items[i].age) <
                               nj_root_weight(join->inputs.items[j].relation, join->inputs.items[j].age));
    return hash;
}

/* Gives the plan its pipeline or its rest. They are kept, so that planning again and again takes no more memory. */
static nj_status realise(nj_engine *engine, nj_join *join, nj_plan *plan)
{
    nj_realised found = {plan->node, plan->node->op == NJ_PROJECT ? 0 : ranking_of(join), NULL, NULL};
    for (size_t i = 0; i < join->realised.count; i++)
        if (join->realised.items[i].node == found.node && join->realised.items[i].ranking == found.ranking)
            found = join->realised.items[i];
    if (!found.pipeline && !found.rest) {
        if (plan->node->op == NJ_PROJECT) {
            NJ_TRY(nj_join_of(engine, plan->node, &found.rest));
        } else {
            NJ_TRY(nj_pipeline_compile(engine->evaluation, &engine->planning, &engine->arena, join->node, plan->node,
                                       &found.pipeline));
            NJ_TRY(NJ_PUSH(engine->cx, engine->pipelines, found.pipeline));
        }
        NJ_TRY(NJ_ARENA_PUSH(&engine->arena, join->realised, found));
    }
    plan->pipeline = found.pipeline;
    plan->rest = found.rest;
    return NJ_OK;
}

static uint64_t delta_rows_of(const nj_join *join)
{
    uint64_t rows = 1;
    for (size_t i = 0; i < join->inputs.count; i++)
        if (join->inputs.items[i].age == NJ_DELTA_ROWS)
            rows += nj_relation_count(join->inputs.items[i].relation, NJ_DELTA_ROWS);
    return rows;
}

/* This run is expected to cost what the last did, or more if its delta is larger. */
static double horizon_of(const nj_attempt *attempt)
{
    const nj_join *join = attempt->whole;
    if (!join->last_delta_rows) return 1;
    double growth = NJ_MAX(1, (double)delta_rows_of(join) / (double)join->last_delta_rows);
    return 1 + NJ_MIN(join->spent / (join->last_cost * growth), (double)attempt->engine->planning.round);
}

/* The new plan replaces `*plan`, or if that is NULL is added, in place of the oldest if there are too many. */
static nj_status plan_afresh(const nj_attempt *attempt, nj_join *join, nj_plan **plan)
{
    nj_engine *engine = attempt->engine;
    nj_plan fresh = {.node = join->node, .shape = shape_of(join), .round = engine->planning.round};
    double cost_before = engine->planning_cost;
    engine->planning.horizon = NJ_MAX(horizon_of(attempt), engine->least_horizon);
    NJ_TRY(nj_plan_join(engine->evaluation->rewriter, &engine->planning, &fresh.node, &fresh.cost));
    NJ_TRY(realise(engine, join, &fresh));
    join->planning_cost = engine->planning_cost - cost_before;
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

nj_status nj_plan_choose(nj_attempt *attempt, nj_join *join)
{
    nj_engine *engine = attempt->engine;
    nj_plan *best = NULL;
    fit best_fit = {INFINITY, 1, 1};
    uint64_t shape = shape_of(join);
    for (size_t tried = 0; tried < join->plans.count && best_fit.drift > CLOSE_DRIFT; tried++) {
        size_t i = tried ? tried - (tried <= join->last_plan) : join->last_plan; /* that one first */
        fit next = fit_of(join, &join->plans.items[i]);
        if (join->plans.items[i].shape != shape || next.drift >= best_fit.drift) continue;
        best = &join->plans.items[i];
        best_fit = next;
    }
    /* As rounds go by, indexes become worth building. */
    bool suits = best_fit.drift <= SIZE_DRIFT, is_stale = best && engine->planning.round > 2 * best->round;
    if (best && (!suits || is_stale)) join->misfit_cost += best->cost * best_fit.growth;
    if (!best || join->misfit_cost > (double)nj_piece_size(engine->cx, PLANNING_SHARE, 0) * join->planning_cost) {
        best = suits ? best : NULL;
        NJ_TRY(plan_afresh(attempt, join, &best));
        best_fit.scale = 1;
    }
    join->last_plan = (size_t)(best - join->plans.items);
    attempt->join = join;
    attempt->plan = best;
    best->spent += attempt->cost = best->cost * best_fit.scale;
    if (join == attempt->whole) attempt->whole_cost = attempt->cost;
    return NJ_OK;
}

static void enter_source(nj_stage *stage, const nj_source *source)
{
    const nj_access *access = source->access;
    double rows = (double)nj_relation_count(access->relation, access->age);
    nj_stage_enter(stage, access->core, access->columns.items, source->level, log(NJ_MAX(rows, 1)));
}

/* `share` is the part of the rows after the split that the runner has counted. */
static nj_status record_stages(const nj_attempt *attempt, const nj_runner *runner, double share, nj_knowledge knowledge,
                               nj_stage *stage)
{
    const nj_pipeline *pipeline = attempt->plan->pipeline;
    const nj_step *steps = pipeline->steps.items;

    for (size_t level = 0, at = 0; level < pipeline->stage_ends.count; level++) {
        for (; at < pipeline->stage_ends.items[level]; at++) {
            if (steps[at].run == nj_step_seek) enter_source(stage, &steps[at].source);
            if (steps[at].run != nj_step_bind) continue;
            for (size_t i = 0; i < steps[at].bind.sources.count; i++)
                enter_source(stage, &steps[at].bind.sources.items[i]);
            if (nj_wants_one_key(pipeline, &steps[at]) && knowledge == NJ_COUNTED) knowledge = NJ_CUT_SHORT;
        }
        nj_stage_add(stage, attempt->plan->node->children[1]->children[level]);
        bool is_set = pipeline->ends_in_sets && level + 1 == pipeline->stage_ends.count;
        double rows = (double)runner->row_counts.items[at - !is_set];
        if (pipeline->split && &steps[at] > pipeline->split) rows /= share;
        NJ_TRY(nj_experience_record(runner->cx, &attempt->engine->planning.experience, *stage, rows, knowledge));
    }
    return NJ_OK;
}

static bool may_abandon(const nj_attempt *attempt)
{
    return attempt->abandoned_count < nj_piece_size(attempt->engine->cx, MOST_ABANDONED, 1);
}

/* `*other` is the plan that the join would get now, or NULL if that is expected to cost more than `spent`. */
static nj_status cheaper_plan(nj_engine *engine, const nj_join *join, double spent, const nj_node **other)
{
    double cost = 0;
    *other = join->node;
    NJ_TRY(nj_plan_join(engine->evaluation->rewriter, &engine->planning, other, &cost));
    if (cost >= spent && !engine->cx->host->tiny_pieces) *other = NULL;
    return NJ_OK;
}

static nj_status review(void *argument, const nj_runner *runner, bool *abandon)
{
    const nj_attempt *attempt = argument;
    nj_attempt *outer = attempt->outer;
    nj_engine *engine = attempt->engine;
    double share = runner->alone ? 1 : 1.0 / nj_worker_count(runner->cx),
           spent = WORK_NS * (double)runner->work / share;
    const nj_node *other = NULL;
    NJ_TRY(record_stages(attempt, runner, share, NJ_STILL_RUNNING, &(nj_stage){0}));

    if (outer && may_abandon(outer) &&
        spent > (double)nj_piece_size(runner->cx, RUNAWAY_FACTOR, 0) * (outer->whole->spent + outer->whole_cost)) {
        engine->planning.horizon = horizon_of(outer);
        double runs_served =
            nj_changes_by_round(&engine->planning, attempt->whole->node) ? 1 : engine->planning.horizon;
        NJ_TRY(cheaper_plan(engine, outer->join, spent / runs_served, &other));
        *abandon = outer->drops_split = other && other != outer->plan->node;
        if (*abandon) outer->whole->misfit_cost = outer->join->misfit_cost = INFINITY;
        if (*abandon) return NJ_OK;
    }
    engine->planning.horizon = NJ_MIN(horizon_of(attempt), 1 + attempt->whole->spent / spent);
    NJ_TRY(cheaper_plan(engine, attempt->whole, spent, &other));
    if (attempt->join != attempt->whole && (!other || other == attempt->join->node))
        NJ_TRY(cheaper_plan(engine, attempt->join, spent, &other));
    *abandon = other && (other != attempt->plan->node || runner->cx->host->tiny_pieces);
    return NJ_OK;
}

void nj_attempt_watch(nj_attempt *attempt)
{
    nj_pipeline *pipeline = attempt->plan->pipeline;
    const nj_ctx *cx = attempt->engine->cx;

    double patience = (OVERRUN * attempt->cost + REVIEW_SHARE * attempt->whole->planning_cost) / WORK_NS;
    pipeline->review = !pipeline->is_serial && may_abandon(attempt) ? review : NULL;
    pipeline->reviewer = attempt;
    pipeline->review_at = nj_piece_size(cx, (size_t)NJ_MIN(patience, 1e9), 40);
}

static double misfit_of(const nj_pipeline *pipeline, double cost, double expected)
{
    return pipeline->abandoned ? INFINITY : NJ_MAX(cost - OVERRUN * expected, DOUBTED_SHARE * cost);
}

nj_status nj_attempt_learn(nj_attempt *attempt)
{
    nj_pipeline *pipeline = attempt->plan->pipeline;
    const nj_runner *totals = attempt->engine->runners;
    double own_cost = WORK_NS * (double)(totals->work + 1);
    pipeline->review = NULL;
    pipeline->reviewer = NULL;
    attempt->whole->last_cost = own_cost + attempt->parts_cost;
    attempt->whole->misfit_cost += misfit_of(pipeline, attempt->whole->last_cost, attempt->whole_cost);
    if (attempt->join != attempt->whole) attempt->join->misfit_cost += misfit_of(pipeline, own_cost, attempt->cost);
    attempt->whole->spent += attempt->whole->last_cost;
    attempt->whole->last_delta_rows = delta_rows_of(attempt->whole);
    if (totals->work < TELLING_WORK) return NJ_OK;
    attempt->whole->last_stage = (nj_stage){0};
    return record_stages(attempt, totals, 1, pipeline->abandoned ? NJ_CUT_SHORT : NJ_COUNTED,
                         &attempt->whole->last_stage);
}
