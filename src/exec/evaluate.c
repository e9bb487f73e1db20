/* Takes a program through its strata: loads each relation when its stratum comes, writes it when that is done, and
 * frees it after its last reader. */
#include "base/pool.h"
#include "cluster/files.h"
#include "exec/admission.h"
#include "exec/spread/spread.h"
#include "plan/upkeep.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct lifetimes {
    size_t *last_stratum; /* by relation */
    nj_numbers *expiring; /* by stratum */
} lifetimes;

static void note_reads(const nj_node *node, size_t stratum, size_t *last_stratum)
{
    if (node->op == NJ_ATOM) last_stratum[node->arg] = stratum;
    for (uint32_t i = 0; i < node->count; i++) note_reads(node->children[i], stratum, last_stratum);
}

static bool is_borrowed(const nj_evaluation *evaluation, size_t id)
{
    return evaluation->borrowed && evaluation->borrowed[id];
}

static nj_status survey_program(nj_engine *engine, nj_arena *arena, lifetimes *lives)
{
    const nj_program *program = engine->program;
    lives->last_stratum = NJ_NEW_ARRAY(arena, size_t, program->relations.count);
    lives->expiring = NJ_NEW_ARRAY(arena, nj_numbers, program->strata.count + 1);
    if (!lives->last_stratum || !lives->expiring) return NJ_NOMEM;
    for (size_t i = 0; i < program->strata.count; i++) {
        const nj_node *stratum = program->strata.items[i], *ids = stratum->children[0];
        note_reads(stratum, i, lives->last_stratum);
        for (uint32_t j = 0; j < ids->count; j++) {
            const nj_decl *decl = program->relations.items[ids->children[j]->arg];
            lives->last_stratum[ids->children[j]->arg] = i;
            if (decl->size_from_partition) lives->last_stratum[decl->size_from_partition - 1] = i;
        }
    }
    for (unsigned id = 0; id < program->relations.count; id++)
        if (!is_borrowed(engine->evaluation, id))
            NJ_TRY(NJ_ARENA_PUSH(arena, lives->expiring[lives->last_stratum[id]], id));
    return NJ_OK;
}

static nj_status load(nj_engine *engine, nj_decl *decl, nj_relation *relation)
{
    if (decl->is_imported) return NJ_OK;
    relation->arity = relation->unsorted.arity = NJ_MAX(decl->arity, 1);
    NJ_TRY(nj_decl_read_inputs(engine->cx, &engine->evaluation->io, decl));
    return nj_rows_take(engine->cx, &relation->unsorted, &decl->facts);
}

static nj_status count_pairs(nj_ctx *cx, nj_relation *partition, uint64_t *pairs)
{
    nj_index *by_class = NULL;
    NJ_TRY(nj_relation_index(cx, partition, (unsigned[]){1, 0}, 2, NJ_ALL_ROWS, &by_class));
    const nj_run *run = nj_pile_run(&by_class->old, 0);
    *pairs = 0;
    for (size_t i = 0; run->row_count && i < run->chunks.count; i++)
        for (uint32_t leaf = 0; leaf < nj_chunk_leaf_count(run->chunks.items[i]); leaf++) {
            uint64_t size = nj_chunk_children(run->chunks.items[i], 1, leaf).count;
            *pairs += size * size;
        }
    return NJ_OK;
}

static nj_status print_size(nj_engine *engine, const nj_decl *decl, uint64_t size)
{
    const nj_printer *printer = &engine->evaluation->io.printer;
    if (decl->size_from_partition)
        NJ_TRY(count_pairs(engine->cx, engine->relations[decl->size_from_partition - 1], &size));
    const char *line = nj_arena_format(&engine->arena, "%s\t%" PRIu64 "\n", decl->name, size);
    if (line && printer->print) printer->print(printer->user, line, strlen(line));
    return line ? NJ_OK : NJ_NOMEM;
}

static nj_status write_out(nj_engine *engine, int64_t id)
{
    nj_ctx *cx = engine->cx;
    const nj_decl *decl = engine->program->relations.items[id];
    const nj_io *io = &engine->evaluation->io;
    nj_relation *relation = engine->relations[id];
    uint64_t size = 0;
    if (engine->spread && (decl->prints_size || decl->outputs.count || decl->is_kept))
        NJ_TRY(nj_spread_settle(engine->spread, id, &size));
    if (!decl->prints_size && !decl->outputs.count) return NJ_OK;
    if (!relation->indexes.count) NJ_TRY(nj_relation_order(cx, relation, NULL, 0));
    nj_index *primary = nj_relation_primary(relation);
    for (size_t i = 0; i < decl->outputs.count; i++) {
        const nj_directive *output = &decl->outputs.items[i];
        NJ_TRY(nj_pile_compact(cx, &primary->old));
        const nj_run *run = primary->old.runs.count ? primary->old.runs.items : &(nj_run){0};
        NJ_TRY(nj_team_write(cx, io, output, run, primary->columns));
    }
    if (!decl->prints_size) return NJ_OK;
    return print_size(engine, decl, engine->spread ? size : nj_relation_count(relation, NJ_ALL_ROWS));
}

static nj_status run_stratum(nj_engine *engine, const nj_node *stratum)
{
    engine->cx->is_alone = nj_runs_alone(engine->cx, engine->program, stratum);
    nj_status rc = nj_run_stratum(engine, stratum);
    engine->cx->is_alone = false;
    return rc;
}

static nj_status run_program(nj_engine *engine, nj_arena *arena)
{
    nj_program *program = engine->program;
    nj_position *position = engine->evaluation->position;
    lifetimes lives = {0};
    NJ_TRY(survey_program(engine, arena, &lives));
    position->stratum_count = program->strata.count;
    for (size_t i = 0; i < program->strata.count; i++) {
        const nj_node *stratum = program->strata.items[i], *ids = stratum->children[0];
        bool needs_run = stratum->count > 1;
        position->stratum = i;
        for (uint32_t j = 0; j < ids->count; j++) {
            int64_t id = ids->children[j]->arg;
            NJ_TRY(load(engine, program->relations.items[id], engine->relations[id]));
            needs_run |= nj_needs_admission(program->relations.items[id]);
        }
        if (needs_run)
            NJ_TRY(run_stratum(engine, stratum));
        else
            position->fact_count += engine->relations[ids->children[0]->arg]->unsorted.count;
        if (!needs_run && engine->spread) NJ_TRY(nj_spread_even_out(engine->spread, ids->children[0]->arg));
        for (uint32_t j = 0; j < ids->count; j++) NJ_TRY(write_out(engine, ids->children[j]->arg));
        for (size_t j = 0; j < lives.expiring[i].count; j++)
            nj_relation_clear(engine->cx, engine->relations[lives.expiring[i].items[j]]);
    }
    return NJ_OK;
}

nj_status nj_evaluate(nj_ctx *cx, const nj_evaluation *evaluation)
{
    NJ_TRY(nj_adopt_settings(cx, evaluation));
    NJ_TRY(nj_bind_functors(cx, evaluation));
    size_t count = evaluation->rewriter->program->relations.count;
    nj_arena arena = {.cx = cx};
    nj_engine engine = {0};
    nj_relation *own = NJ_NEW_ARRAY(&arena, nj_relation, count),
                **relations = NJ_NEW_ARRAY(&arena, nj_relation *, count);
    nj_runner *runners = NJ_NEW_ARRAY(&arena, nj_runner, nj_worker_count(cx));
    nj_status rc = own && relations && runners ? nj_engine_init(cx, &engine, evaluation, relations) : NJ_NOMEM;
    for (size_t id = 0; rc == NJ_OK && id < count; id++)
        relations[id] = is_borrowed(evaluation, id) ? evaluation->borrowed[id] : &own[id];
    engine.runners = runners;
    if (rc == NJ_OK && evaluation->io.team) rc = nj_spread_new(&engine);
    if (rc == NJ_OK) rc = run_program(&engine, &arena);
    if (rc == NJ_OK && engine.spread && evaluation->profile) rc = nj_spread_unite_profiles(engine.spread);
    nj_spread_free(&engine);

    for (size_t id = 0; own && id < count; id++) nj_relation_clear(cx, &own[id]);
    for (unsigned i = 0; runners && i < nj_worker_count(cx); i++) nj_runner_clear(cx, &runners[i]);
    nj_engine_clear(&engine);
    nj_arena_clear(&arena);
    return rc;
}
