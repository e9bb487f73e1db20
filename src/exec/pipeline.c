#include "exec/pipeline.h"

#include "base/pool.h"

#include <time.h>

enum { MORSELS_PER_WORKER = 16, LARGEST_FIRST_MORSEL = 2048, BLIND_MORSEL = 4 };
enum { WORK_PER_GLANCE = 1 << 12 };
static const double ALONE_SECONDS = 50e-6; /* about what calling in a sleeping worker costs */

nj_status nj_check_time(nj_ctx *cx, const nj_evaluation *evaluation, double seconds)
{
    NJ_TRY(nj_check_interrupt(cx));
    const double deadline = evaluation->deadline;
    if (!deadline ||
        (deadline > 0 ? nj_seconds_now() + seconds < deadline : ++evaluation->position->time_checks < -deadline))
        return NJ_OK;
    return nj_fail(cx, NJ_INTERRUPTED, "deadline", "the deadline has passed");
}

/* An abandoned run unwinds as an interrupted one does. */
static nj_status review(nj_runner *runner)
{
    nj_pipeline *pipeline = runner->pipeline;
    runner->review_at = runner->work + nj_piece_size(runner->cx, WORK_PER_GLANCE, 1);
    if (!runner->cx->worker && pipeline->review && runner->work >= pipeline->review_at) {
        bool abandon = false;
        pipeline->review_at = 2 * runner->work;
        NJ_TRY(pipeline->review(pipeline->reviewer, runner, &abandon));
        atomic_store(&pipeline->abandoned, abandon);
    }
    NJ_TRY(nj_check_time(runner->cx, pipeline->evaluation, 0));
    return atomic_load_explicit(&pipeline->abandoned, memory_order_relaxed) ? NJ_INTERRUPTED : NJ_OK;
}

/* Runs the next step with the earlier columns rearranged by parent. */
static __attribute__((noinline)) nj_status carry_on(nj_runner *runner, const nj_step *step, size_t row_count)
{
    nj_key **columns = runner->columns.items;
    const uint32_t *restrict parents = nj_step_parents(runner, step);
    size_t first = step[1].memory_at - step->memory_at - step->carried.count;
    size_t keepsake = runner->column_keys - 1; /* holds the column that a copy stands in for */
    for (size_t i = 0; i < step->carried.count; i++) {
        nj_key *restrict copy = nj_step_column(runner, step, first + i), **column = &columns[step->carried.items[i]];
        const nj_key *restrict original = *column;
        for (size_t row = 0; row < row_count; row++) copy[row] = original[parents[row]];
        memcpy(copy + keepsake, column, sizeof *column);
        *column = copy;
    }
    nj_status rc = step[1].run(runner, step + 1, row_count);
    for (size_t i = 0; i < step->carried.count; i++)
        memcpy(&columns[step->carried.items[i]], nj_step_column(runner, step, first + i) + keepsake, sizeof *columns);
    return rc;
}

static inline nj_status pass_on(nj_runner *runner, const nj_step *step, size_t row_count, bool in_place)
{
    for (size_t i = 0; i < step->outputs.count; i++)
        runner->columns.items[step->outputs.items[i]] = nj_step_output(runner, step, i);
    return in_place ? step[1].run(runner, step + 1, row_count) : carry_on(runner, step, row_count);
}

/* Kept apart so that nj_emit, which a one-row round calls a dozen times, needs no stack frame. */
static __attribute__((noinline)) nj_status pass_on_reviewed(nj_runner *runner, const nj_step *step, size_t row_count,
                                                            bool in_place)
{
    NJ_TRY(review(runner));
    return pass_on(runner, step, row_count, in_place);
}

nj_status nj_emit(nj_runner *runner, const nj_step *step, size_t row_count, bool in_place)
{
    if (!row_count) return NJ_OK;
    runner->row_counts.items[step->number] += row_count;
    if ((runner->work += row_count) >= runner->review_at) return pass_on_reviewed(runner, step, row_count, in_place);
    return pass_on(runner, step, row_count, in_place);
}

nj_status nj_step_sink(nj_runner *runner, const nj_step *step, size_t row_count)
{
    const nj_key *columns[NJ_MAX_ARITY + 2];
    for (size_t i = 0; i < step->inputs.count; i++) columns[i] = nj_step_input(runner, step, i);
    if (runner->pipeline->question)
        NJ_TRY(nj_answer(runner, nj_step_input(runner, step, step->inputs.count - 1),
                         nj_step_input(runner, step, step->inputs.count - 2), row_count));
    uint64_t key_count = 0;
    for (size_t row = 0; runner->pipeline->ends_in_sets && row < row_count; row++) key_count += runner->sets[row].count;
    runner->row_counts.items[runner->pipeline->steps.count - 1] += key_count;
    runner->work += 2 * row_count;
    nj_sink *sink = runner->pipeline->sink;
    return sink->take(sink, runner, columns, runner->pipeline->ends_in_sets ? runner->sets : NULL, row_count);
}

/* Alone, a worker claims a batch at a time until that has taken long, and then leaves the rest to a shared run. */
static void claim_alone(nj_runner *runner)
{
    double now = nj_seconds_now();
    if (!runner->alone_since) runner->alone_since = now;
    if (now - runner->alone_since < ALONE_SECONDS && !runner->cx->host->tiny_pieces) {
        runner->claim_end += runner->pipeline->batch_rows;
        return;
    }
    atomic_store(&runner->pipeline->unclaimed, runner->position);
    runner->claim_start = runner->claim_end = UINT64_MAX;
    runner->alone = false;
}

nj_status nj_claim_morsel(nj_runner *runner)
{
    nj_pipeline *pipeline = runner->pipeline;
    if (runner->alone) {
        claim_alone(runner);
        return NJ_OK;
    }
    /* The stream's length is unknown, so morsels grow with their position, and the last is a small share. */
    uint_fast64_t start = atomic_load(&pipeline->unclaimed), size = 0;
    do size = NJ_MAX(pipeline->least_morsel, start / MORSELS_PER_WORKER / nj_worker_count(runner->cx));
    while (!atomic_compare_exchange_weak(&pipeline->unclaimed, &start, start + size));
    bool follows_on = start == runner->claim_end;
    runner->claim_start = start;
    runner->claim_end = start + size;
    return !follows_on && pipeline->sink->pause ? pipeline->sink->pause(pipeline->sink, runner) : NJ_OK;
}

static nj_status run_steps(nj_ctx *cx, nj_pipeline *pipeline, nj_runner *runner, uint64_t claim_end)
{
    runner->cx = runner->set_arenas[0].cx = runner->set_arenas[1].cx = cx;
    runner->pipeline = pipeline;
    runner->position = runner->claim_start = 0;
    runner->claim_end = claim_end;
    runner->alone_since = 0;
    NJ_TRY(NJ_RESERVE(cx, runner->columns, pipeline->column_count));
    runner->column_keys = pipeline->batch_rows + NJ_COLUMN_SLACK;
    NJ_TRY(NJ_RESERVE(cx, runner->memory, pipeline->memory_columns * runner->column_keys));
    while (runner->set_buffers.count < pipeline->steps.count)
        NJ_TRY(NJ_PUSH(cx, runner->set_buffers, (nj_set_buffer){0}));
    for (size_t i = 0; runner->has_repeated && i < runner->set_buffers.count; i++)
        runner->set_buffers.items[i].repeated.data = NULL;
    runner->has_repeated = false;
    nj_status rc = pipeline->steps.items->run(runner, pipeline->steps.items, 1);
    if (rc == NJ_INTERRUPTED && atomic_load(&pipeline->abandoned)) rc = nj_check_interrupt(cx);
    return rc == NJ_OK && pipeline->sink->finish ? pipeline->sink->finish(pipeline->sink, runner) : rc;
}

static nj_status reset_counts(nj_ctx *cx, const nj_pipeline *pipeline, nj_runner *runner)
{
    NJ_TRY(NJ_RESERVE(cx, runner->row_counts, pipeline->steps.count));
    memset(runner->row_counts.items, 0, pipeline->steps.count * sizeof(uint64_t));
    runner->work = 0;
    runner->review_at = nj_piece_size(cx, WORK_PER_GLANCE, 1);
    return NJ_OK;
}

typedef struct shared_run {
    nj_pipeline *pipeline;
    nj_runner *runners;
} shared_run;

static nj_status run_share(nj_ctx *cx, void *argument, size_t index)
{
    (void)index;
    const shared_run *job = argument;
    if (atomic_load(&job->pipeline->exhausted)) return NJ_OK;
    job->runners[cx->worker].alone = false;
    nj_status rc = run_steps(cx, job->pipeline, &job->runners[cx->worker], 0);
    atomic_store(&job->pipeline->exhausted, true);
    return rc;
}

/* Every worker repeats the steps before the split. */
static nj_status run_shared(nj_ctx *cx, nj_pipeline *pipeline, nj_runner *runners)
{
    size_t split = (size_t)(pipeline->split - pipeline->steps.items);
    uint64_t *totals = runners->row_counts.items;
    memset(totals, 0, split * sizeof *totals);
    for (unsigned i = 1; i < nj_worker_count(cx); i++) NJ_TRY(reset_counts(cx, pipeline, &runners[i]));
    NJ_TRY(nj_parallel_for(cx, nj_worker_count(cx), run_share, &(shared_run){pipeline, runners}));
    for (unsigned i = 1; i < nj_worker_count(cx); i++) {
        const uint64_t *counts = runners[i].row_counts.items;
        for (size_t step = 0; step < pipeline->steps.count; step++)
            totals[step] = step < split ? NJ_MAX(totals[step], counts[step]) : totals[step] + counts[step];
        runners->work += runners[i].work;
    }
    return NJ_OK;
}

/* The first step that proposes enough to go round, as far as the sizes of roots tell. */
static void choose_split(const nj_ctx *cx, nj_pipeline *pipeline)
{
    uint64_t worker_count = nj_worker_count(cx);
    pipeline->split = NULL;
    if (worker_count == 1 || pipeline->is_serial) return;
    for (const nj_step *step = pipeline->steps.items; step->run != nj_step_sink && !step->unstable; step++) {
        if (step->run != nj_step_bind || step->bind.mode != NJ_BIND_EACH) continue;
        bool is_first = !pipeline->split;
        pipeline->split = step;
        pipeline->least_morsel = BLIND_MORSEL;
        if (!step->bind.sources.count || step->bind.sources.items->level) {
            if (is_first || !step->bind.sources.count) return;
            continue;
        }
        const nj_view *view = &step->bind.sources.items->access->view;
        uint64_t root_count = 0;
        for (size_t i = 0; i < view->count; i++) root_count += view->items[i]->root_count;
        pipeline->least_morsel = NJ_MIN(root_count / (MORSELS_PER_WORKER * worker_count) + 1, LARGEST_FIRST_MORSEL);
        if (root_count >= 4 * worker_count) return;
    }
}

static nj_status find_indexes(nj_ctx *cx, nj_access *access)
{
    unsigned count = (unsigned)access->columns.count;
    NJ_TRY(nj_relation_index(cx, access->relation, access->columns.items, count, access->age, &access->index));
    access->removed = NULL;
    if (!nj_removed_count(access->relation, access->core)) return NJ_OK;
    return nj_relation_index(cx, &access->relation->changes->removed, access->columns.items, count, NJ_DELTA_ROWS,
                             &access->removed);
}

static nj_status show_indexes(nj_ctx *cx, nj_access *access)
{
    NJ_TRY(nj_index_show(cx, access->index, access->age, access->probed, &access->view));
    if (access->removed) NJ_TRY(nj_pile_show(cx, &access->removed->delta, access->probed, &access->view));
    access->has_scars = false;
    for (size_t i = 0; i < access->view.count; i++) access->has_scars |= access->view.items[i]->scars != NULL;
    return NJ_OK;
}

nj_status nj_pipeline_open(nj_ctx *cx, nj_pipeline *pipeline)
{
    for (size_t i = 0; i < pipeline->accesses.count; i++) NJ_TRY(find_indexes(cx, pipeline->accesses.items[i]));
    /* Several accesses may share a pile. Only the first showing merges it, so earlier views stay valid. */
    for (size_t i = 0; i < pipeline->accesses.count; i++) NJ_TRY(show_indexes(cx, pipeline->accesses.items[i]));
    return NJ_OK;
}

nj_status nj_pipeline_run(nj_ctx *cx, nj_pipeline *pipeline, nj_runner *runners, nj_sink *sink, bool is_long)
{
    choose_split(cx, pipeline);
    pipeline->sink = sink;
    atomic_store_explicit(&pipeline->unclaimed, 0, memory_order_relaxed);
    atomic_store_explicit(&pipeline->exhausted, false, memory_order_relaxed);
    atomic_store_explicit(&pipeline->abandoned, false, memory_order_relaxed);
    NJ_TRY(reset_counts(cx, pipeline, runners));
    runners->cx = cx; /* its counts are read afterwards, even if the other workers leave it nothing to run */
    runners->alone = !is_long || !pipeline->split;
    if (runners->alone) NJ_TRY(run_steps(cx, pipeline, runners, nj_piece_size(cx, 64, 3)));
    if (!runners->alone && !pipeline->abandoned) NJ_TRY(run_shared(cx, pipeline, runners));
    for (size_t i = 0; i < pipeline->accesses.count; i++) {
        nj_access *access = pipeline->accesses.items[i];
        if (access->wasted_probes) access->index->old.wasted_probes += atomic_exchange(&access->wasted_probes, 0);
    }
    return NJ_OK;
}

void nj_pipeline_clear(nj_ctx *cx, nj_pipeline *pipeline)
{
    for (size_t i = 0; i < pipeline->accesses.count; i++) NJ_VEC_CLEAR(cx, pipeline->accesses.items[i]->view);
}

void nj_runner_clear(nj_ctx *cx, nj_runner *runner)
{
    for (size_t i = 0; i < runner->set_buffers.count; i++) {
        nj_free(cx, runner->set_buffers.items[i].result.items);
        nj_free(cx, runner->set_buffers.items[i].spare.items);
        nj_free(cx, runner->set_buffers.items[i].marks.items);
        nj_proposals_free(cx, runner->set_buffers.items[i].proposals);
    }
    for (size_t i = 0; i < NJ_COUNT(runner->set_arenas); i++) {
        runner->set_arenas[i].cx = cx;
        nj_arena_clear(&runner->set_arenas[i]);
    }
    runner->question_arena.cx = cx;
    nj_arena_clear(&runner->question_arena);
    nj_free(cx, runner->set_buffers.items);
    nj_free(cx, runner->row_counts.items);
    nj_free(cx, runner->columns.items);
    nj_free(cx, runner->memory.items);
    nj_gather_clear(cx, &runner->gather);
    nj_gather_clear(cx, &runner->received);
    nj_run_clear(cx, &runner->run);
    nj_pile_clear(cx, &runner->output);
    *runner = (nj_runner){0};
}
