/* Sorts many rows into a run: a sample cuts the first column into ranges, each block is rearranged by range in place,
 * and then each range is collected from all the blocks and sorted within the cache. */
#include "base/pool.h"
#include "store/gather.h"

#include <assert.h>

enum {
    RANGE_KEYS = 1 << 15,
    LEAST_RANGE_ROWS = 1 << 11,
    MOST_RANGES = 1 << 11,
    SAMPLES_PER_RANGE = 8,
    GUIDE_SLOTS_PER_RANGE = 8
};

typedef struct bulk_worker {
    nj_gather gather;
    NJ_VEC(uint32_t) places;
    NJ_VEC(uint64_t) copy;
} bulk_worker;

typedef struct bulk_job {
    nj_rows *rows;
    const unsigned *columns;
    unsigned depth;
    NJ_VEC(nj_key) limits;  /* the last key of each range */
    NJ_VEC(uint16_t) guide; /* the range of the first key in each equal slice of the sampled keys */
    unsigned guide_shift;
    uint32_t *ends; /* for each block, a zero and then where each range ends */
    nj_run *runs;
    bulk_worker *workers;
} bulk_job;

static nj_status sample_limits(nj_ctx *cx, bulk_job *job, size_t range_count)
{
    nj_gather *sample = &job->workers[cx->worker].gather;
    uint64_t stride = NJ_MAX(1, job->rows->count / (range_count * SAMPLES_PER_RANGE)), row = 0;
    nj_gather_start(sample, 1, false);
    NJ_TRY(nj_gather_reserve(cx, sample, job->rows->count / stride + 1));
    nj_key *keys = nj_gather_column(sample, 0);
    for (size_t i = 0; i < job->rows->blocks.count; row -= job->rows->blocks.items[i++]->count)
        for (const nj_block *block = job->rows->blocks.items[i]; row < block->count; row += stride)
            keys[sample->count++] = nj_array_at(&block->columns[job->columns[0]], row);
    NJ_TRY(NJ_RESERVE(cx, job->limits, range_count));
    job->limits.count = range_count;
    return nj_cut_ranges(cx, &sample->sorter, keys, sample->count, &job->limits.count, job->limits.items);
}

static nj_status build_guide(nj_ctx *cx, bulk_job *job)
{
    const nj_key *limits = job->limits.items;
    uint64_t span = nj_distance(limits[0], limits[job->limits.count - 2]);
    job->guide_shift = nj_bit_width(span / (GUIDE_SLOTS_PER_RANGE * job->limits.count));
    uint16_t range = 0;
    for (uint64_t slot = 0; slot <= span >> job->guide_shift; slot++) {
        while (limits[range] < nj_key_after(limits[0], slot << job->guide_shift)) range++;
        NJ_TRY(NJ_PUSH(cx, job->guide, range));
    }
    return NJ_OK;
}

static inline uint32_t range_of(const bulk_job *job, nj_key key)
{
    const nj_key *limits = job->limits.items;
    uint64_t slot = key < limits[0] ? 0 : nj_distance(limits[0], key) >> job->guide_shift;
    uint32_t range = job->guide.items[NJ_MIN(slot, job->guide.count - 1)];
    range += limits[range] < key;
    if (limits[range] >= key) return range;
    nj_set all = nj_wide_set(limits, job->limits.count);
    return nj_array_gallop(&all, range, key);
}

static nj_status rearrange_block(nj_ctx *cx, void *argument, size_t index)
{
    const bulk_job *job = argument;
    bulk_worker *worker = &job->workers[cx->worker];
    const nj_block *block = job->rows->blocks.items[index];
    size_t count = block->count;
    NJ_TRY(NJ_RESERVE(cx, worker->places, count));
    NJ_TRY(NJ_RESERVE(cx, worker->copy, count));
    uint32_t *restrict places = worker->places.items, *restrict ends = job->ends + index * (job->limits.count + 1) + 1;
    nj_set keys = block->columns[job->columns[0]];
    for (size_t row = 0; row < count; row++) places[row] = range_of(job, nj_array_at(&keys, row));
    for (size_t row = 0; row < count; row++) ends[places[row]]++;
    for (uint32_t range = 0, start = 0; range < job->limits.count; range++) {
        start += ends[range];
        ends[range] = start - ends[range];
    }
    for (size_t row = 0; row < count; row++) places[row] = ends[places[row]]++;
    for (unsigned level = 0; level < job->depth; level++) {
        const nj_set *column = &block->columns[job->columns[level]];
        void *copy = memcpy(worker->copy.items, column->data, count << (2 + column->shape));
        if (column->shape == NJ_WIDE)
            for (size_t row = 0; row < count; row++) ((nj_wide *)column->data)[places[row]] = ((nj_wide *)copy)[row];
        else
            for (size_t row = 0; row < count; row++)
                ((nj_narrow *)column->data)[places[row]] = ((nj_narrow *)copy)[row];
    }
    return NJ_OK;
}

static nj_status sort_range(nj_ctx *cx, void *argument, size_t range)
{
    const bulk_job *job = argument;
    nj_gather *gather = &job->workers[cx->worker].gather;
    size_t block_count = job->rows->blocks.count, stride = job->limits.count + 1, total = 0;
    for (size_t i = 0; i < block_count; i++) {
        const uint32_t *ends = job->ends + i * stride + range;
        total += ends[1] - ends[0];
        for (unsigned level = 0; level < job->depth; level++)
            __builtin_prefetch(
                nj_array_slice(&job->rows->blocks.items[i]->columns[job->columns[level]], ends[0], ends[1]).data);
    }
    nj_gather_start(gather, job->depth, false);
    NJ_TRY(nj_gather_reserve(cx, gather, total));
    for (size_t i = 0; i < block_count; i++) {
        const uint32_t *ends = job->ends + i * stride + range;
        for (unsigned level = 0; level < job->depth && ends[0] < ends[1]; level++) {
            nj_set part = nj_array_slice(&job->rows->blocks.items[i]->columns[job->columns[level]], ends[0], ends[1]);
            cx->host->kernels->read(&part, &(uint64_t){0}, nj_gather_column(gather, level) + gather->count, part.count);
        }
        gather->count += ends[1] - ends[0];
    }
    NJ_TRY(nj_builder_start(cx, &gather->builder, job->depth, &job->runs[range]));
    NJ_TRY(nj_gather_flush(cx, gather, NULL));
    return nj_builder_cut(cx, &gather->builder);
}

static nj_status sort_all(nj_ctx *cx, bulk_job *job, nj_run *out)
{
    size_t range_count = NJ_MIN(
        job->rows->count / nj_piece_size(cx, NJ_MAX(RANGE_KEYS / NJ_MAX(job->depth, 2), LEAST_RANGE_ROWS), 10) + 1,
        MOST_RANGES);
    if (nj_worker_count(cx) > 1)
        range_count = NJ_MAX(range_count, NJ_MIN(job->rows->count / LEAST_RANGE_ROWS, (size_t)2 * nj_worker_count(cx)));
    size_t block_count = job->rows->blocks.count;
    NJ_TRY(range_count > 1 ? sample_limits(cx, job, range_count) : NJ_PUSH(cx, job->limits, INT64_MAX));
    range_count = job->limits.count;
    job->ends = nj_alloc_zeroed(cx, block_count * (range_count + 1), sizeof *job->ends);
    job->runs = nj_alloc_zeroed(cx, range_count, sizeof *job->runs);
    if (!job->ends || !job->runs) return NJ_NOMEM;
    if (range_count > 1) {
        NJ_TRY(build_guide(cx, job));
        NJ_TRY(nj_parallel_for(cx, block_count, rearrange_block, job));
    } else {
        for (size_t i = 0; i < block_count; i++) job->ends[2 * i + 1] = job->rows->blocks.items[i]->count;
    }
    NJ_TRY(nj_parallel_for(cx, range_count, sort_range, job));
    if (job->depth == 1) return nj_run_unite(cx, job->runs, range_count, out);
    return nj_run_extend(cx, out, job->runs, range_count);
}

nj_status nj_run_from_rows(nj_ctx *cx, nj_rows *rows, const unsigned *columns, unsigned layer_count, nj_run *out)
{
    assert(layer_count);
    unsigned in_order[NJ_MAX_ARITY];
    for (unsigned level = 0; level < layer_count; level++) in_order[level] = level;
    bulk_job job = {.rows = rows, .columns = columns ? columns : in_order, .depth = layer_count};
    job.workers = nj_alloc_zeroed(cx, nj_worker_count(cx), sizeof *job.workers);
    nj_status rc = job.workers ? sort_all(cx, &job, out) : NJ_NOMEM;
    for (unsigned i = 0; job.workers && i < nj_worker_count(cx); i++) {
        nj_gather_clear(cx, &job.workers[i].gather);
        nj_free(cx, job.workers[i].places.items);
        nj_free(cx, job.workers[i].copy.items);
    }
    nj_free(cx, job.workers);
    nj_runs_free(cx, job.runs, job.limits.count);
    nj_free(cx, job.ends);
    nj_free(cx, job.guide.items);
    nj_free(cx, job.limits.items);
    nj_rows_clear(cx, rows);
    return rc;
}
