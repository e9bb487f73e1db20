#include "exec/exchange.h"

#include "base/pool.h"

#include <assert.h>

enum { RANGES_PER_WORKER = 4, RANGE_ROWS = 1 << 13, MOST_RANGES = 1 << 10, SAMPLES_PER_RANGE = 16 };

typedef struct exchange {
    nj_runner *runners;
    unsigned source_count;
    const nj_view *known;
    atomic_uint_fast64_t *lookups;
    const nj_gather *model; /* one that has rows */
    size_t range_count;
    nj_key limits[MOST_RANGES];            /* the last key of each range but the last */
    const uint64_t *dealt[NJ_MAX_WORKERS]; /* by source: each row's number below its range's, in order of range */
    nj_run *runs;
} exchange;

static nj_status choose_limits(nj_ctx *cx, exchange *x)
{
    size_t total = 0, row = 0;
    for (unsigned i = 0; i < x->source_count; i++) {
        total += x->runners[i].gather.count;
        if (x->runners[i].gather.count) x->model = &x->runners[i].gather;
    }
    x->range_count = NJ_MIN(NJ_MAX((size_t)RANGES_PER_WORKER * nj_worker_count(cx), total / RANGE_ROWS), MOST_RANGES);
    assert(x->range_count > 1);
    size_t stride = total / (x->range_count * SAMPLES_PER_RANGE) + 1;
    nj_gather *sample = &x->runners->received;
    nj_gather_start(sample, 1, false);
    NJ_TRY(nj_gather_reserve(cx, sample, total / stride + 1));
    nj_key *keys = nj_gather_column(sample, 0);
    for (unsigned i = 0; i < x->source_count; row -= x->runners[i++].gather.count)
        for (; row < x->runners[i].gather.count; row += stride)
            keys[sample->count++] = x->runners[i].gather.keys.items[row];
    NJ_TRY(nj_sort_rows(cx, &sample->sorter, &keys, 1, sample->count));
    for (size_t range = 1; range < x->range_count; range++)
        x->limits[range - 1] = keys[range * sample->count / x->range_count];
    return NJ_OK;
}

static nj_status deal(nj_ctx *cx, void *argument, size_t source)
{
    exchange *x = argument;
    nj_gather *gather = &x->runners[source].gather;
    nj_sorter *sorter = &gather->sorter;
    NJ_TRY(NJ_RESERVE(cx, sorter->items, gather->count + 1));
    NJ_TRY(NJ_RESERVE(cx, sorter->spare, gather->count + 1));
    nj_set limits = nj_wide_set(x->limits, x->range_count - 1);
    for (size_t row = 0; row < gather->count; row++)
        sorter->items.items[row] = (uint64_t)nj_array_rank(&limits, gather->keys.items[row]) << 32 | row;
    x->dealt[source] = cx->host->kernels->sort_radix(sorter->items.items, sorter->spare.items, gather->count, 32,
                                                     nj_bit_width(x->range_count - 1));
    return NJ_OK;
}

static nj_status receive(nj_ctx *cx, const exchange *x, unsigned source, size_t range, nj_gather *into)
{
    const nj_gather *from = &x->runners[source].gather;
    nj_set dealt = nj_wide_set((const nj_key *)x->dealt[source], from->count);
    size_t first = nj_array_rank(&dealt, (nj_key)range << 32),
           count = nj_array_rank(&dealt, (nj_key)(range + 1) << 32) - first;
    if (!count) return NJ_OK;
    const uint64_t *rows = x->dealt[source] + first;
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
    const exchange *x = argument;
    nj_gather *gather = &x->runners[cx->worker].received;
    nj_gather_start(gather, x->model->depth, x->model->column_count < x->model->depth);
    for (unsigned source = 0; source < x->source_count; source++) NJ_TRY(receive(cx, x, source, range, gather));
    if (!gather->count) return NJ_OK;
    NJ_TRY(nj_builder_start(cx, &gather->builder, gather->depth, &x->runs[range]));
    NJ_TRY(nj_gather_flush(cx, gather, x->known));
    atomic_fetch_add_explicit(x->lookups, gather->group_count, memory_order_relaxed);
    return nj_builder_cut(cx, &gather->builder);
}

nj_status nj_exchange(nj_ctx *cx, nj_runner *runners, unsigned source_count, const nj_view *known, nj_run *out,
                      atomic_uint_fast64_t *lookups)
{
    exchange x = {.runners = runners, .source_count = source_count, .known = known, .lookups = lookups};
    NJ_TRY(choose_limits(cx, &x));
    NJ_TRY(nj_parallel_for(cx, source_count, deal, &x));
    if (!(x.runs = nj_alloc_zeroed(cx, x.range_count, sizeof *x.runs))) return NJ_NOMEM;
    nj_status rc = nj_parallel_for(cx, x.range_count, flush_range, &x);
    if (rc == NJ_OK) rc = nj_run_extend(cx, out, x.runs, x.range_count);
    for (unsigned i = 0; i < source_count; i++) runners[i].gather.count = 0;
    nj_runs_free(cx, x.runs, x.range_count);
    return rc;
}
