#include "exec/joint_flush.h"

#include "base/pool.h"

#include <assert.h>

enum { RANGES_PER_WORKER = 4, RANGE_ROWS = 1 << 13, MOST_RANGES = 1 << 10, SAMPLES_PER_RANGE = 16 };

typedef struct flushing {
    nj_runner *runners;
    unsigned source_count;
    const nj_view *known;
    atomic_uint_fast64_t *lookups;
    const nj_gather *model; /* one that has rows */
    size_t range_count;
    nj_key limits[MOST_RANGES];            /* the last key of each range */
    const uint64_t *dealt[NJ_MAX_WORKERS]; /* by source: each row's number below its range's, in order of range */
    nj_run *runs;
} flushing;

static nj_status choose_limits(nj_ctx *cx, flushing *f)
{
    size_t total = 0, row = 0;
    for (unsigned i = 0; i < f->source_count; i++) {
        total += f->runners[i].gather.count;
        if (f->runners[i].gather.count) f->model = &f->runners[i].gather;
    }
    f->range_count = NJ_MIN(NJ_MAX((size_t)RANGES_PER_WORKER * nj_worker_count(cx), total / RANGE_ROWS), MOST_RANGES);
    assert(f->range_count > 1);
    size_t stride = total / (f->range_count * SAMPLES_PER_RANGE) + 1;
    nj_gather *sample = &f->runners->received;
    nj_gather_start(sample, 1, false);
    NJ_TRY(nj_gather_reserve(cx, sample, total / stride + 1));
    nj_key *keys = nj_gather_column(sample, 0);
    for (unsigned i = 0; i < f->source_count; row -= f->runners[i++].gather.count)
        for (; row < f->runners[i].gather.count; row += stride)
            keys[sample->count++] = f->runners[i].gather.keys.items[row];
    return nj_cut_ranges(cx, &sample->sorter, keys, sample->count, &f->range_count, f->limits);
}

static nj_status deal(nj_ctx *cx, void *argument, size_t source)
{
    flushing *f = argument;
    nj_gather *gather = &f->runners[source].gather;
    nj_sorter *sorter = &gather->sorter;
    NJ_TRY(NJ_RESERVE(cx, sorter->items, gather->count + 1));
    NJ_TRY(NJ_RESERVE(cx, sorter->spare, gather->count + 1));
    nj_set limits = nj_wide_set(f->limits, f->range_count - 1);
    for (size_t row = 0; row < gather->count; row++)
        sorter->items.items[row] = (uint64_t)nj_array_rank(&limits, gather->keys.items[row]) << 32 | row;
    f->dealt[source] = cx->host->kernels->sort_radix(sorter->items.items, sorter->spare.items, gather->count, 32,
                                                     nj_bit_width(f->range_count - 1));
    return NJ_OK;
}

static nj_status receive(nj_ctx *cx, const flushing *f, unsigned source, size_t range, nj_gather *into)
{
    const nj_gather *from = &f->runners[source].gather;
    nj_set dealt = nj_wide_set((const nj_key *)f->dealt[source], from->count);
    size_t first = nj_array_rank(&dealt, (nj_key)range << 32),
           count = nj_array_rank(&dealt, (nj_key)(range + 1) << 32) - first;
    if (!count) return NJ_OK;
    const uint64_t *rows = f->dealt[source] + first;
    NJ_TRY(nj_gather_reserve(cx, into, count));
    for (unsigned column = 0; column < into->column_count; column++) {
        const nj_key *keys = nj_gather_column(from, column);
        nj_key *restrict out = nj_gather_column(into, column) + into->count;
        for (size_t i = 0; i < count; i++) out[i] = keys[(uint32_t)rows[i]];
    }
    for (size_t i = 0; into->column_count < into->depth && i < count; i++)
        into->sets.items[into->count + i] = from->sets.items[(uint32_t)rows[i]];
    into->count += count;
    return NJ_OK;
}

static nj_status flush_range(nj_ctx *cx, void *argument, size_t range)
{
    const flushing *f = argument;
    nj_gather *gather = &f->runners[cx->worker].received;
    nj_gather_start(gather, f->model->depth, f->model->column_count < f->model->depth);
    for (unsigned source = 0; source < f->source_count; source++) NJ_TRY(receive(cx, f, source, range, gather));
    if (!gather->count) return NJ_OK;
    NJ_TRY(nj_builder_start(cx, &gather->builder, gather->depth, &f->runs[range]));
    NJ_TRY(nj_gather_flush(cx, gather, f->known));
    atomic_fetch_add_explicit(f->lookups, gather->group_count, memory_order_relaxed);
    return nj_builder_cut(cx, &gather->builder);
}

nj_status nj_flush_jointly(nj_ctx *cx, nj_runner *runners, unsigned source_count, const nj_view *known, nj_run *out,
                           atomic_uint_fast64_t *lookups)
{
    flushing f = {.runners = runners, .source_count = source_count, .known = known, .lookups = lookups};
    NJ_TRY(choose_limits(cx, &f));
    NJ_TRY(nj_parallel_for(cx, source_count, deal, &f));
    if (!(f.runs = nj_alloc_zeroed(cx, f.range_count, sizeof *f.runs))) return NJ_NOMEM;
    nj_status rc = nj_parallel_for(cx, f.range_count, flush_range, &f);
    if (rc == NJ_OK) rc = nj_run_extend(cx, out, f.runs, f.range_count);
    for (unsigned i = 0; i < source_count; i++) runners[i].gather.count = 0;
    nj_runs_free(cx, f.runs, f.range_count);
    return rc;
}
