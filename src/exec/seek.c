/* The steps that look keys up in stored literals. */
#include "exec/pipeline.h"

enum { RANK_WORK = 4 };

/* Gives each row a cursor at the root of every chunk, or of those that its limits reach. */
nj_status nj_step_open(nj_runner *runner, const nj_step *step, size_t row_count)
{
    const nj_view *view = &step->source.access->view;
    uint32_t *parents = nj_step_parents(runner, step);
    nj_key *cursors = nj_step_output(runner, step, 0);
    if (view->count == 1 && view->items[0]->chunks.count == 1) {
        memset(cursors, 0, row_count * sizeof *cursors);
        return nj_emit(runner, step, row_count, true);
    }
    size_t count = 0;
    for (uint32_t row = 0; row < row_count; row++) {
        nj_key low = step->limited ? nj_step_input(runner, step, 0)[row] : INT64_MIN;
        nj_key high = step->limited ? nj_step_input(runner, step, 1)[row] : INT64_MAX;
        for (size_t i = 0; i < view->count; i++) {
            const nj_run *run = view->items[i];
            uint32_t chunk = nj_run_chunk_reaching(run, 0, low);
            for (; chunk < run->chunks.count && run->chunks.items[chunk]->first <= high; chunk++) {
                parents[count] = row;
                cursors[count++] = nj_pack_cursor(i, chunk, 0);
                if (count < runner->pipeline->batch_rows) continue;
                NJ_TRY(nj_emit(runner, step, count, false));
                count = 0;
            }
        }
    }
    return nj_emit(runner, step, count, false);
}

static void note_probes(nj_access *access, size_t row_count)
{
    size_t old_runs = access->age == NJ_DELTA_ROWS ? 0 : access->index->old.runs.count;
    if (old_runs > 1)
        atomic_fetch_add_explicit(&access->wasted_probes, row_count * (old_runs - 1), memory_order_relaxed);
}

static nj_status seek_roots(nj_runner *runner, const nj_step *step, size_t row_count)
{
    const nj_view *view = &step->source.access->view;
    const nj_key *keys = nj_step_input(runner, step, 0);
    uint32_t *restrict parents = nj_step_parents(runner, step);
    nj_key *restrict cursors = nj_step_output(runner, step, 0);
    size_t count = 0;
    nj_place place = {0, 0};
    bool has_scars = step->source.access->has_scars;
    if (view->count == 1 && !has_scars) {
        const nj_run run = *view->items[0];
        for (size_t i = 0, candidate_count = nj_run_sieve(&run, keys, row_count, parents); i < candidate_count; i++) {
            const uint32_t row = parents[i];
            if (!nj_run_find(&run, keys[row], &place)) continue;
            parents[count] = row;
            cursors[count++] = nj_pack_cursor(0, place.chunk, place.node);
        }
        return nj_emit(runner, step, count, count == row_count);
    }
    note_probes(step->source.access, row_count);
    for (uint32_t row = 0; row < row_count; row++)
        for (size_t i = 0; i < view->count; i++) {
            if (!nj_run_find(view->items[i], keys[row], &place)) continue;
            if (has_scars && nj_is_dead(nj_dead_children(view->items[i]->scars, place.chunk, 0, 0), keys[row]))
                continue;
            parents[count] = row;
            cursors[count++] = nj_pack_cursor(i, place.chunk, place.node);
            if (count == runner->pipeline->batch_rows) {
                NJ_TRY(nj_emit(runner, step, count, false));
                count = 0;
            }
            if (!step->source.continues) break;
        }
    return nj_emit(runner, step, count, false);
}

/* Inputs: the key, and below the root a cursor. */
nj_status nj_step_seek(nj_runner *runner, const nj_step *step, size_t row_count)
{
    const nj_source source = step->source;
    if (source.level == 0) return seek_roots(runner, step, row_count);
    const bool has_scars = source.access->has_scars && !source.continues;
    const nj_key *keys = nj_step_input(runner, step, 0), *from = nj_step_input(runner, step, 1);
    uint32_t *restrict parents = nj_step_parents(runner, step);
    nj_key *restrict cursors = nj_step_output(runner, step, 0);
    size_t count = 0;
    for (uint32_t row = 0; row < row_count; row++) {
        uint32_t node = (uint32_t)from[row];
        bool found = nj_chunk_descend(nj_cursor_chunk(source.access, from[row]), source.level, &node, keys[row]);
        if (has_scars && found)
            found = !nj_is_dead(nj_cursor_dead_children(source.access, from[row], source.level), keys[row]);
        parents[count] = row;
        cursors[count] = nj_cursor_at(from[row], node);
        count += found;
    }
    return nj_emit(runner, step, count, count == row_count);
}

/* Keeps the rows whose inputs begin no row of the literal. */
nj_status nj_step_absent(nj_runner *runner, const nj_step *step, size_t row_count)
{
    const nj_view *view = &step->source.access->view;
    unsigned length = (unsigned)step->inputs.count;
    if (!length) return nj_emit(runner, step, view->count ? 0 : row_count, true);
    uint32_t *parents = nj_step_parents(runner, step);
    nj_key prefix[NJ_MAX_ARITY];
    size_t count = 0;
    for (uint32_t row = 0; row < row_count; row++) {
        for (unsigned i = 0; i < length; i++) prefix[i] = nj_step_input(runner, step, i)[row];
        parents[count] = row;
        count += !nj_view_has_prefix(view, prefix, length);
    }
    return nj_emit(runner, step, count, count == row_count);
}

/* Inputs: the columns of a row. */
nj_status nj_step_ranks_lower(nj_runner *runner, const nj_step *step, size_t row_count)
{
    static const nj_key zeros[NJ_BATCH_ROWS] = {0};
    const nj_index *primary = nj_relation_primary(step->ranked);
    const nj_key *columns[NJ_MAX_ARITY];
    nj_rank ranks[NJ_BATCH_ROWS];
    for (unsigned level = 0; level < primary->depth; level++)
        columns[level] = step->inputs.count ? nj_step_input(runner, step, primary->columns[level]) : zeros;
    nj_ranks_of(step->ranked->changes->ranks, columns, primary->depth, row_count, runner->pipeline->doubted_rank,
                ranks);
    uint32_t *parents = nj_step_parents(runner, step);
    size_t count = 0;
    for (uint32_t row = 0; row < row_count; row++) {
        parents[count] = row;
        count += ranks[row] < runner->pipeline->doubted_rank;
    }
    runner->work += RANK_WORK * row_count;
    return nj_emit(runner, step, count, count == row_count);
}
