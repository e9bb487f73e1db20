#include "cluster/placement.h"

#include "base/pool.h"
#include "store/builder.h"

#include <assert.h>

enum { TASK_CHUNKS = 16, EVERY_PART = UINT32_MAX };

const nj_placement nj_everywhere = {.kind = NJ_EVERYWHERE};
const nj_placement nj_on_first_rank = {.kind = NJ_BY_KEY, .cuts = &(const nj_cuts){.keys.shape = NJ_WIDE}};

typedef struct splitting {
    const nj_run *run;
    const nj_placement *placement;
    unsigned depth, layer, hub_layer, part_count;
    int only;
    size_t task_count;
    nj_run *pieces; /* by task, then by part */
} splitting;

typedef struct part {
    nj_builder builder;
    NJ_VEC(nj_key) keys; /* of the leaf at hand */
} part;

typedef struct splitter {
    const splitting *job;
    part *parts;
    NJ_VEC(unsigned) touched;
    NJ_VEC(char) buffer;
} splitter;

/* Where a key goes, and with it all the keys up to `last`. */
typedef struct route {
    unsigned part;
    nj_key last;
} route;

static uint32_t rank_by_content(const nj_cuts *cuts, nj_key key)
{
    uint32_t low = 0;
    for (uint32_t high = cuts->keys.count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (nj_value_compare(cuts->values, cuts->type, nj_array_at(&cuts->keys, middle), key) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* How many keys of an array are at most `key`. */
static uint32_t rank_after(const nj_set *keys, nj_key key)
{
    return key == INT64_MAX ? keys->count : nj_array_rank(keys, key + 1);
}

static nj_key last_before_next(const nj_set *keys, uint32_t next)
{
    return next < keys->count ? nj_array_at(keys, next) - 1 : INT64_MAX;
}

static route route_key(const nj_cuts *cuts, unsigned part_count, nj_key key)
{
    assert(part_count);
    if (!cuts) return (route){nj_rank_by_hash(key, part_count), key};
    if (cuts->type) return (route){rank_by_content(cuts, key) % part_count, key};
    uint32_t range = rank_after(&cuts->keys, key);
    return (route){range % part_count, last_before_next(&cuts->keys, range)};
}

/* `last` is of the row's last layer. */
static route route_layer(const splitting *job, const nj_cuts *cuts, const nj_key *row, unsigned layer)
{
    route way = route_key(cuts, job->part_count, row[layer]);
    return (route){way.part, layer + 1 == job->depth ? way.last : INT64_MAX};
}

static route route_row(const splitting *job, const nj_key *row)
{
    const nj_hubs *hubs = job->placement->hubs;
    route way = route_layer(job, job->placement->cuts, row, job->layer);
    if (!hubs) return way;
    nj_key key = row[job->layer];
    bool is_copied = nj_set_contains(&hubs->copied, key), is_spread = nj_set_contains(&hubs->spread, key);
    if (is_copied) way.part = EVERY_PART;
    if (is_spread) way = route_layer(job, hubs->cuts, row, job->hub_layer);
    if (job->layer + 1 < job->depth) return way;
    way.last = NJ_MIN(way.last, last_before_next(&hubs->copied, rank_after(&hubs->copied, key)));
    way.last = NJ_MIN(way.last, last_before_next(&hubs->spread, rank_after(&hubs->spread, key)));
    return (route){way.part, is_copied || is_spread ? key : way.last};
}

/* The parts from `*first` up to the result are those of a route that are wanted. */
static unsigned wanted_parts(const splitting *job, route way, unsigned *first)
{
    if (way.part != EVERY_PART) return (*first = way.part) + (job->only < 0 || (unsigned)job->only == way.part);
    *first = job->only < 0 ? 0 : (unsigned)job->only;
    return job->only < 0 ? job->part_count : *first + 1;
}

static nj_status split_roots(nj_ctx *cx, splitter *s, nj_chunk *chunk)
{
    nj_set roots = nj_chunk_keys(chunk, 0);
    for (uint32_t from = 0, to = 0; from < roots.count; from = to) {
        route way = route_key(s->job->placement->cuts, s->job->part_count, nj_array_at(&roots, from));
        to = way.last >= chunk->last ? roots.count : nj_array_gallop(&roots, from, way.last + 1);
        if (s->job->only >= 0 && (unsigned)s->job->only != way.part) continue;
        nj_builder *builder = &s->parts[way.part].builder;
        if (to - from < roots.count) {
            NJ_TRY(nj_builder_copy(cx, builder, chunk, 0, from, to));
            continue;
        }
        NJ_TRY(nj_builder_cut(cx, builder));
        NJ_TRY(nj_run_append(cx, builder->run, nj_chunk_retain(chunk)));
    }
    return NJ_OK;
}

static nj_status add_leaf(nj_ctx *cx, splitter *s, route way, const nj_key *prefix, const nj_set *leaf)
{
    for (unsigned i = 0, end = wanted_parts(s->job, way, &i); i < end && leaf->count; i++)
        NJ_TRY(nj_builder_add(cx, &s->parts[i].builder, prefix, leaf));
    return NJ_OK;
}

/* For cuts that give each part one range at most. */
static nj_status clip_leaf(nj_ctx *cx, splitter *s, nj_key *row, const nj_set *leaf, route way)
{
    NJ_TRY(NJ_RESERVE(cx, s->buffer, nj_set_bytes(leaf)));
    for (nj_key *low = &row[s->job->depth - 1], last = nj_set_last(leaf);; way = route_row(s->job, row)) {
        if (s->job->only < 0 || (unsigned)s->job->only == way.part) {
            nj_set clipped = cx->host->kernels->clip(leaf, *low, NJ_MIN(way.last, last), s->buffer.items);
            NJ_TRY(add_leaf(cx, s, way, row, &clipped));
        }
        if (way.last >= last) return NJ_OK;
        *low = way.last + 1;
    }
}

static nj_status deal_key(nj_ctx *cx, splitter *s, route way, nj_key key)
{
    for (unsigned i = 0, end = wanted_parts(s->job, way, &i); i < end; i++) {
        part *p = &s->parts[i];
        if (!p->keys.count) NJ_TRY(NJ_PUSH(cx, s->touched, i));
        NJ_TRY(NJ_RESERVE(cx, p->keys, p->keys.count + 1 + NJ_SLACK_BYTES / sizeof(nj_key)));
        p->keys.items[p->keys.count++] = key;
    }
    return NJ_OK;
}

static nj_status deal_leaf(nj_ctx *cx, splitter *s, nj_key *row, const nj_set *leaf, route way)
{
    nj_key keys[NJ_BATCH_ROWS];
    for (uint64_t at = 0, left = leaf->count; left;) {
        size_t count = cx->host->kernels->read(leaf, &at, keys, (size_t)NJ_MIN(left, NJ_BATCH_ROWS));
        for (size_t i = 0; i < count; i++) {
            row[s->job->depth - 1] = keys[i];
            if (keys[i] > way.last) way = route_row(s->job, row);
            NJ_TRY(deal_key(cx, s, way, keys[i]));
        }
        left -= count;
    }
    while (s->touched.count) {
        part *p = &s->parts[s->touched.items[--s->touched.count]];
        nj_set dealt = nj_wide_set(p->keys.items, p->keys.count);
        NJ_TRY(nj_builder_add(cx, &p->builder, row, &dealt));
        p->keys.count = 0;
    }
    return NJ_OK;
}

static nj_status split_leaves(nj_ctx *cx, splitter *s, const nj_chunk *chunk)
{
    const splitting *job = s->job;
    const nj_cuts *cuts = job->placement->cuts;
    bool clips = cuts && !cuts->type && cuts->keys.count < job->part_count && !job->placement->hubs;
    nj_leaf_walk walk;
    nj_leaf_walk_init(&walk, chunk);
    for (uint32_t i = 0; i < nj_chunk_leaf_count(chunk); i++) {
        nj_set leaf = nj_leaf_walk_to(&walk, i);
        walk.prefix[job->depth - 1] = nj_set_first(&leaf);
        route way = route_row(job, walk.prefix);
        NJ_TRY(way.last >= nj_set_last(&leaf) ? add_leaf(cx, s, way, walk.prefix, &leaf)
               : clips                        ? clip_leaf(cx, s, walk.prefix, &leaf, way)
                                              : deal_leaf(cx, s, walk.prefix, &leaf, way));
    }
    return NJ_OK;
}

static nj_status split_chunks(nj_ctx *cx, splitter *s, size_t task)
{
    const splitting *job = s->job;
    size_t chunk_count = job->run->chunks.count;
    for (unsigned i = 0; i < job->part_count; i++)
        NJ_TRY(nj_builder_start(cx, &s->parts[i].builder, job->depth, &job->pieces[task * job->part_count + i]));
    for (size_t i = task * chunk_count / job->task_count; i < (task + 1) * chunk_count / job->task_count; i++) {
        nj_chunk *chunk = job->run->chunks.items[i];
        NJ_TRY(job->layer == 0 && job->depth > 1 && !job->placement->hubs ? split_roots(cx, s, chunk)
                                                                          : split_leaves(cx, s, chunk));
    }
    for (unsigned i = 0; i < job->part_count; i++) NJ_TRY(nj_builder_cut(cx, &s->parts[i].builder));
    return NJ_OK;
}

static nj_status split_task(nj_ctx *cx, void *argument, size_t task)
{
    splitter s = {.job = argument};
    if (!(s.parts = nj_alloc_zeroed(cx, s.job->part_count, sizeof *s.parts))) return NJ_NOMEM;
    nj_status rc = split_chunks(cx, &s, task);
    for (unsigned i = 0; i < s.job->part_count; i++) {
        nj_builder_clear(cx, &s.parts[i].builder);
        nj_free(cx, s.parts[i].keys.items);
    }
    nj_free(cx, s.parts);
    nj_free(cx, s.touched.items);
    nj_free(cx, s.buffer.items);
    return rc;
}

nj_status nj_run_split(nj_ctx *cx, const nj_run *run, const unsigned *columns, const nj_placement *placement,
                       unsigned part_count, int only, nj_run *parts)
{
    if (!run->row_count) return NJ_OK;
    if (placement->cuts && !placement->cuts->keys.count && !placement->hubs)
        return only > 0 ? NJ_OK : nj_run_share(cx, parts, run);
    splitting job = {run, placement, run->chunks.items[0]->depth, .part_count = part_count, .only = only};
    for (unsigned layer = 0; layer < job.depth; layer++) {
        if (columns[layer] == placement->column) job.layer = layer;
        if (placement->hubs && columns[layer] == placement->hubs->column) job.hub_layer = layer;
    }
    job.task_count = NJ_MIN(nj_worker_count(cx), run->chunks.count / nj_piece_size(cx, TASK_CHUNKS, 1) + 1);
    if (!(job.pieces = nj_alloc_zeroed(cx, job.task_count * part_count, sizeof *job.pieces))) return NJ_NOMEM;
    nj_status rc = nj_parallel_for(cx, job.task_count, split_task, &job);
    for (size_t i = 0; i < job.task_count * part_count && rc == NJ_OK; i++)
        rc = nj_run_extend(cx, &parts[i % part_count], &job.pieces[i], 1);
    nj_runs_free(cx, job.pieces, job.task_count * part_count);
    return rc;
}
