#include "exec/engine.h"

#include "base/pool.h"

enum { KEPT_GATHER_KEYS = 1 << 13 }; /* larger scratch does not outlast its stratum */

nj_status nj_engine_init(nj_ctx *cx, nj_engine *engine, const nj_evaluation *evaluation, nj_relation *const *relations)
{
    nj_program *program = evaluation->rewriter->program;
    *engine = (nj_engine){.cx = cx,
                          .evaluation = evaluation,
                          .program = program,
                          .relations = relations,
                          .member_numbers = nj_alloc_zeroed(cx, program->relations.count, sizeof(unsigned)),
                          .planning = {.program = program,
                                       .scratch = &engine->scratch,
                                       .horizon = 1,
                                       .earlier_runs = evaluation->earlier_runs,
                                       .relation_of = nj_engine_relation_of,
                                       .user = engine,
                                       .own_cost = &engine->planning_cost},
                          .scratch.cx = cx,
                          .arena.cx = cx};
    return engine->member_numbers ? NJ_OK : NJ_NOMEM;
}

void nj_engine_forget_plans(nj_engine *engine)
{
    for (size_t i = 0; i < engine->parts.count; i++) {
        engine->part_by_node.items[engine->parts.items[i]->node->id] = NULL;
        nj_relation_clear(engine->cx, &engine->parts.items[i]->relation);
    }
    for (size_t i = 0; i < engine->pipelines.count; i++) nj_pipeline_clear(engine->cx, engine->pipelines.items[i]);
    engine->parts.count = engine->changing_parts.count = engine->pipelines.count = 0;
    nj_experience_clear(engine->cx, &engine->planning.experience);
    nj_arena_reset(&engine->arena);
}

void nj_engine_end_stratum(nj_engine *engine)
{
    nj_engine_forget_plans(engine);
    for (unsigned i = 0; i < nj_worker_count(engine->cx); i++)
        if (engine->runners[i].gather.keys.capacity > KEPT_GATHER_KEYS) {
            nj_gather_clear(engine->cx, &engine->runners[i].gather);
            nj_gather_clear(engine->cx, &engine->runners[i].received);
        }
}

void nj_engine_clear(nj_engine *engine)
{
    nj_ctx *cx = engine->cx;
    if (!cx) return;
    nj_engine_forget_plans(engine);
    nj_free(cx, engine->member_numbers);
    nj_free(cx, engine->view.items);
    nj_free(cx, engine->part_by_node.items);
    nj_free(cx, engine->parts.items);
    nj_free(cx, engine->changing_parts.items);
    nj_free(cx, engine->pipelines.items);
    nj_arena_clear(&engine->arena);
    nj_arena_clear(&engine->scratch);
    *engine = (nj_engine){0};
}

nj_status nj_adopt_settings(nj_ctx *cx, const nj_evaluation *evaluation)
{
    cx->host->wide_keys = evaluation->wide_keys;
    cx->host->tiny_pieces = evaluation->tiny_pieces;
    if ((cx->host->kernels = nj_kernels_find(evaluation->kernels))) return NJ_OK;
    return nj_fail(cx, NJ_INVALID, "unknown-kernels", "this processor runs no kernels called \"%s\"",
                   evaluation->kernels);
}

static nj_status bind_functor(nj_ctx *cx, const nj_evaluation *evaluation, int64_t function)
{
    if (function < NJ_FN_FIRST_FUNCTOR) return NJ_OK;
    nj_program *program = evaluation->rewriter->program;
    return nj_functor_bind(cx, evaluation->libraries, program->values,
                           program->functors.items[function - NJ_FN_FIRST_FUNCTOR]);
}

static nj_status bind_calls(nj_ctx *cx, const nj_evaluation *evaluation, const nj_node *node)
{
    if (node->op == NJ_CALL) NJ_TRY(bind_functor(cx, evaluation, node->arg));
    if (node->op == NJ_GROUP && node->arg == NJ_FOLD) NJ_TRY(bind_functor(cx, evaluation, node->children[7]->arg));
    for (uint32_t i = 0; i < node->count; i++) NJ_TRY(bind_calls(cx, evaluation, node->children[i]));
    return NJ_OK;
}

nj_status nj_bind_functors(nj_ctx *cx, const nj_evaluation *evaluation)
{
    const nj_program *program = evaluation->rewriter->program;
    for (size_t i = 0; program->functors.count && i < program->strata.count; i++) {
        const nj_node *stratum = program->strata.items[i], *ids = stratum->children[0];
        NJ_TRY(bind_calls(cx, evaluation, stratum));
        for (uint32_t j = 0; j < ids->count; j++) {
            const nj_decl *decl = program->relations.items[ids->children[j]->arg];
            for (size_t k = 0; k < decl->lattice_columns.count; k++)
                NJ_TRY(bind_functor(cx, evaluation, decl->lattice_columns.items[k].least_upper_bound));
        }
    }
    return NJ_OK;
}
