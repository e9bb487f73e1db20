#include "exec/sink.h"

#include "base/pool.h"
#include "exec/joint_flush.h"

#include <assert.h>

/* Rows in order are flushed while they are in the cache. Others wait longer, so that more meet their duplicates, but
 * never for more memory than a share of what the relation holds. */
enum {
    ORDERED_ROWS = 1 << 12,
    LEAST_ROWS = 1 << 14,
    MOST_ROWS = 1 << 19,
    KNOWN_BYTES_PER_ROW = 256,
    SET_BYTES_PER_ROW = 64,
    JOINT_ROWS = 1 << 10, /* fewer are not worth calling in other workers */
    KEYS_PER_ROW = 32     /* in sets, that cost as much as a row */
};

typedef struct pile_sink {
    nj_sink sink;
    nj_pile *pile;
    const nj_view *known;
    uint64_t known_bytes;
    atomic_uint_fast64_t lookups;
} pile_sink;

static nj_status end_run(nj_runner *runner)
{
    NJ_TRY(nj_builder_cut(runner->cx, &runner->gather.builder));
    return nj_pile_take_run(runner->cx, &runner->output, &runner->run);
}

static void forget_sets(nj_runner *runner)
{
    runner->set_arena = !runner->set_arena;
    runner->set_bytes = 0;
    nj_arena_reset(&runner->set_arenas[runner->set_arena]);
}

static nj_status flush(pile_sink *sink, nj_runner *runner)
{
    nj_gather *gather = &runner->gather;
    if (!gather->count) return NJ_OK;
    nj_key low = 0, high = 0;
    if (gather->depth > 1) runner->cx->host->kernels->bounds(nj_gather_column(gather, 0), gather->count, &low, &high);
    if (!runner->is_writing) {
        runner->output.depth = gather->depth;
        NJ_TRY(nj_builder_start(runner->cx, &gather->builder, gather->depth, &runner->run));
    } else if (low <= runner->last_written) {
        NJ_TRY(end_run(runner));
        NJ_TRY(nj_pile_settle(runner->cx, &runner->output));
    }
    runner->is_writing = true;
    runner->last_written = high;
    NJ_TRY(nj_gather_flush(runner->cx, gather, sink->known));
    atomic_fetch_add_explicit(&sink->lookups, gather->group_count, memory_order_relaxed);
    forget_sets(runner);
    return NJ_OK;
}

static nj_status append(nj_runner *runner, const nj_key *const *columns, const nj_set *sets, size_t from, size_t to)
{
    nj_gather *gather = &runner->gather;
    if (from == to) return NJ_OK;
    NJ_TRY(nj_gather_reserve(runner->cx, gather, to - from));
    for (unsigned i = 0; i < gather->column_count; i++)
        memcpy(nj_gather_column(gather, i) + gather->count, columns[i] + from, (to - from) * sizeof(nj_key));
    if (sets) memcpy(gather->sets.items + gather->count, sets + from, (to - from) * sizeof *sets);
    gather->count += to - from;
    return NJ_OK;
}

static nj_status take(nj_sink *base, nj_runner *runner, const nj_key *const *columns, const nj_set *sets,
                      size_t row_count)
{
    pile_sink *sink = (pile_sink *)base;
    nj_gather *gather = &runner->gather;
    if (!gather->count && !runner->is_writing) nj_gather_start(gather, sink->pile->depth, sets != NULL);
    size_t load = gather->count + runner->set_bytes / SET_BYTES_PER_ROW, cut = 0;
    uint64_t held_bytes = sink->known_bytes + (runner->output.runs.count ? runner->output.runs.items->bytes : 0);
    size_t limit = NJ_MIN(NJ_MAX(held_bytes / KNOWN_BYTES_PER_ROW, LEAST_ROWS), MOST_ROWS);
    bool full = gather->count && load >= nj_piece_size(runner->cx, limit, 20);
    if (!full && gather->count && runner->pipeline->ordered && load >= nj_piece_size(runner->cx, ORDERED_ROWS, 4)) {
        nj_key last = nj_gather_column(gather, 0)[gather->count - 1];
        while (cut < row_count && columns[0][cut] == last) cut++;
        full = cut < row_count;
    }
    NJ_TRY(append(runner, columns, sets, 0, cut));
    if (full) NJ_TRY(flush(sink, runner));
    return append(runner, columns, sets, cut, row_count);
}

/* Chunks that end with their morsels interleave with other workers', and are then shared instead of merged. */
static nj_status pause_morsel(nj_sink *base, nj_runner *runner)
{
    if (!runner->pipeline->ordered) return NJ_OK;
    NJ_TRY(flush((pile_sink *)base, runner));
    return runner->is_writing ? nj_builder_cut(runner->cx, &runner->gather.builder) : NJ_OK;
}

static bool holds_few_rows(const nj_ctx *cx, const nj_gather *gather)
{
    size_t few = nj_piece_size(cx, NJ_FEW_ROWS, 2), rows = gather->count;
    for (size_t i = 0; gather->column_count < gather->depth && i < gather->count && rows <= few; i++)
        rows += gather->sets.items[i].count - 1;
    return rows <= few;
}

static nj_status insert_one_by_one(const pile_sink *sink, nj_runner *runner)
{
    nj_gather *gather = &runner->gather;
    nj_key row[NJ_MAX_ARITY];
    bool has_sets = gather->column_count < gather->depth;
    for (size_t i = 0; i < gather->count; i++) {
        assert(gather->depth); /* it is 0 only until the first row */
        for (unsigned column = 0; column < gather->column_count; column++)
            row[column] = nj_gather_column(gather, column)[i];
        for (uint64_t at = 0, left = has_sets ? gather->sets.items[i].count : 1; left; left--) {
            if (has_sets) runner->cx->host->kernels->read(&gather->sets.items[i], &at, &row[gather->column_count], 1);
            if (!nj_view_has_prefix(sink->known, row, gather->depth))
                NJ_TRY(nj_pile_insert(runner->cx, sink->pile, row));
        }
    }
    gather->count = 0;
    if (runner->set_bytes) forget_sets(runner);
    return NJ_OK;
}

static bool is_worth_a_joint_flush(const nj_runner *runner)
{
    const nj_pipeline *pipeline = runner->pipeline;
    if (nj_worker_count(runner->cx) == 1 || runner->gather.depth == 1 || (pipeline->ordered && runner->is_writing))
        return false;
    uint64_t keys = runner->row_counts.items[pipeline->steps.count - 1];
    return runner->gather.count + keys / KEYS_PER_ROW >= nj_piece_size(runner->cx, JOINT_ROWS, 4);
}

static nj_status finish(nj_sink *base, nj_runner *runner)
{
    pile_sink *sink = (pile_sink *)base;
    if (runner->alone && !runner->is_writing && holds_few_rows(runner->cx, &runner->gather))
        return insert_one_by_one(sink, runner);
    if (!is_worth_a_joint_flush(runner)) NJ_TRY(flush(sink, runner));
    if (!runner->is_writing) return NJ_OK;
    runner->is_writing = false;
    return end_run(runner);
}

static nj_status collect(nj_ctx *cx, pile_sink *sink, nj_runner *runners)
{
    unsigned count = runners->alone ? 1 : nj_worker_count(cx);
    size_t gathered = 0;
    for (unsigned i = 0; i < count; i++) {
        if (runners[i].output.row_count) NJ_TRY(nj_pile_absorb(cx, sink->pile, &runners[i].output));
        gathered += runners[i].gather.count;
    }
    if (!gathered) return NJ_OK;
    nj_run run = {0};
    nj_status rc = nj_flush_jointly(cx, runners, count, sink->known, &run, &sink->lookups);
    if (rc == NJ_OK) rc = nj_pile_take_run(cx, sink->pile, &run);
    nj_run_clear(cx, &run);
    for (unsigned i = 0; i < count; i++)
        if (runners[i].set_bytes) forget_sets(&runners[i]);
    return rc;
}

nj_status nj_run_into_pile(nj_ctx *cx, nj_pipeline *pipeline, nj_runner *runners, bool is_long, nj_index *known,
                           nj_view *view, nj_pile *pile)
{
    pile_sink sink = {{take, pause_morsel, finish}, pile, view, 0, 0};
    NJ_TRY(nj_pipeline_open(cx, pipeline));
    view->count = 0;
    if (known) NJ_TRY(nj_index_show(cx, known, NJ_ALL_ROWS, true, view));
    for (size_t i = 0; i < view->count; i++) sink.known_bytes += view->items[i]->bytes;
    NJ_TRY(nj_pipeline_run(cx, pipeline, runners, &sink.sink, is_long));
    NJ_TRY(collect(cx, &sink, runners));
    if (known && known->old.runs.count > 1) known->old.wasted_probes += sink.lookups * (known->old.runs.count - 1);

    return NJ_OK;
}
