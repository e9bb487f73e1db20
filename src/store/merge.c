/* Union and difference of runs. Both copy whole stretches of a trie wherever the other side has no key. */
#include "base/pool.h"
#include "store/accumulator.h"
#include "store/builder.h"

#include <stdlib.h>

enum {
    MOST_WAYS = 16,
    SHARED_CHUNK_BYTES = 8 << 10, /* smaller chunks are copied, so that runs do not crumble */
    LEAST_TASK_BYTES = 32 << 10,
    MOST_TASK_BYTES = 1 << 20
};

/* Nodes of one layer that are still to be merged. */
typedef struct stretch {
    nj_chunk *chunk;
    uint32_t from, to;
    nj_key key;      /* at `from` */
    nj_chunk **next; /* in layer 0, the run's further chunks, ended by NULL */
} stretch;

typedef struct merger {
    nj_builder builder;
    nj_accumulator accumulator;
    NJ_VEC(stretch) stretches; /* MOST_WAYS for each level */
    nj_key last;               /* of the task's range */
} merger;

/* The keys from `first` to `last`. It holds a reference to each chunk that reaches them: run by run, with a NULL after
 * each. Chunks are thus freed as the tasks finish. */
typedef struct merge_task {
    nj_key first, last;
    NJ_VEC(nj_chunk *) chunks;
    nj_run out;
} merge_task;

typedef struct merge_job {
    unsigned depth;
    NJ_VEC(merge_task) tasks;
    merger *mergers;
} merge_job;

static nj_key key_at(const nj_chunk *chunk, unsigned level, uint32_t node)
{
    nj_set keys = nj_chunk_keys(chunk, level);
    return nj_array_at(&keys, node);
}

static stretch children_of(nj_chunk *chunk, unsigned level, uint32_t parent)
{
    uint32_t from = nj_chunk_start(chunk, level, parent);
    return (stretch){chunk, from, nj_chunk_start(chunk, level, parent + 1), key_at(chunk, level, from), NULL};
}

static stretch roots_between(nj_chunk **chunks, nj_key first, nj_key last)
{
    nj_chunk *chunk = *chunks;
    nj_set keys = nj_chunk_keys(chunk, 0);
    uint32_t from = first <= chunk->first ? 0 : nj_array_rank(&keys, first);
    uint32_t to = last >= chunk->last ? keys.count : nj_array_rank(&keys, last + 1);
    return (stretch){chunk, from, to, nj_array_at(&keys, from), chunks + 1};
}

/* The end of the stretch's keys that are below `bound`. */
static uint32_t end_below(const stretch *s, unsigned level, nj_key bound)
{
    nj_set keys = nj_chunk_keys(s->chunk, level);
    keys.count = s->to;
    return nj_array_gallop(&keys, s->from, bound);
}

/* Returns whether anything is left. */
static bool advance(stretch *s, unsigned level, uint32_t to, nj_key last)
{
    if ((s->from = to) < s->to)
        s->key = key_at(s->chunk, level, to);
    else if (s->next && *s->next)
        *s = roots_between(s->next, INT64_MIN, last);
    return s->from < s->to;
}

static nj_status copy_or_share(nj_ctx *cx, nj_builder *builder, const stretch *s, unsigned level, uint32_t to)
{
    bool whole = level == 0 && s->from == 0 && to == s->chunk->layers[0].count;
    if (!whole || s->chunk->bytes < nj_piece_size(cx, SHARED_CHUNK_BYTES, 190))
        return nj_builder_copy(cx, builder, s->chunk, level, s->from, to);
    NJ_TRY(nj_builder_cut(cx, builder));
    return nj_run_append(cx, builder->run, nj_chunk_retain(s->chunk));
}

static nj_status merge_level(nj_ctx *cx, merger *m, unsigned level, size_t count)
{
    stretch *live = m->stretches.items + (size_t)level * MOST_WAYS, *below = live + MOST_WAYS;
    bool above_leaves = level + 2 == m->builder.depth;
    while (count) {
        size_t least = 0;
        nj_key second = INT64_MAX;
        for (size_t i = 1; i < count; i++) {
            second = NJ_MIN(second, NJ_MAX(live[i].key, live[least].key));
            least = live[i].key < live[least].key ? i : least;
        }
        nj_key key = live[least].key;
        if (count == 1 || key < second) {
            uint32_t to = count == 1 ? live->to : end_below(&live[least], level, second);
            NJ_TRY(copy_or_share(cx, &m->builder, &live[least], level, to));
            if (!advance(&live[least], level, to, m->last)) live[least] = live[--count];
            continue;
        }
        nj_set leaves[MOST_WAYS];
        size_t holder_count = 0;
        for (size_t i = count; i-- > 0;) {
            stretch *s = &live[i];
            if (s->key != key) continue;
            if (above_leaves)
                leaves[holder_count++] = nj_chunk_children(s->chunk, level + 1, s->from);
            else
                below[holder_count++] = children_of(s->chunk, level + 1, s->from);
            if (!advance(s, level, s->from + 1, m->last)) *s = live[--count];
        }
        NJ_TRY(nj_builder_open(cx, &m->builder, level, key));
        if (above_leaves) {
            NJ_TRY(nj_accumulate(cx, &m->accumulator, leaves, holder_count, NULL, 0, leaves));
            NJ_TRY(nj_builder_leaf(cx, &m->builder, leaves));
        } else {
            NJ_TRY(merge_level(cx, m, level + 1, holder_count));
        }
    }
    return NJ_OK;
}

static void release_chunks(nj_ctx *cx, merge_task *task)
{
    for (size_t i = 0; i < task->chunks.count; i++) nj_chunk_release(cx, task->chunks.items[i]);
    NJ_VEC_CLEAR(cx, task->chunks);
}

static nj_status run_task(nj_ctx *cx, void *argument, size_t index)
{
    merge_job *job = argument;
    merge_task *task = &job->tasks.items[index];
    merger *m = &job->mergers[cx->worker];
    nj_chunk **chunks = task->chunks.items;
    NJ_TRY(nj_builder_start(cx, &m->builder, job->depth, &task->out));
    NJ_TRY(NJ_RESERVE(cx, m->stretches, (size_t)job->depth * MOST_WAYS));
    m->last = task->last;
    size_t count = 0;
    for (size_t i = 0; i < task->chunks.count; i++) {
        if (!chunks[i] || (i && chunks[i - 1])) continue;
        m->stretches.items[count] = roots_between(chunks + i, task->first, task->last);
        count += m->stretches.items[count].from < m->stretches.items[count].to;
    }
    NJ_TRY(merge_level(cx, m, 0, count));
    release_chunks(cx, task);
    return nj_builder_cut(cx, &m->builder);
}

static int by_first_key(const void *a, const void *b)
{
    nj_key left = (*(nj_chunk *const *)a)->first, right = (*(nj_chunk *const *)b)->first;
    return (left > right) - (left < right);
}

/* Cuts the key range where chunks begin, into tasks of similar size. */
static nj_status cut_tasks(nj_ctx *cx, merge_job *job, const nj_run *runs, size_t run_count)
{
    size_t chunk_count = 0, bytes = 0;
    for (size_t i = 0; i < run_count; i++) chunk_count += runs[i].chunks.count;
    nj_chunk **chunks = nj_alloc(cx, chunk_count, sizeof(nj_chunk *)), **end = chunks;
    if (!chunks) return NJ_NOMEM;
    for (size_t i = 0; i < run_count; i++) {
        for (size_t j = 0; j < runs[i].chunks.count; j++) *end++ = runs[i].chunks.items[j];
        bytes += runs[i].bytes;
    }
    qsort(chunks, chunk_count, sizeof(nj_chunk *), by_first_key);
    size_t share = NJ_MIN(NJ_MAX(bytes / 4 / nj_worker_count(cx), LEAST_TASK_BYTES), MOST_TASK_BYTES);
    nj_status rc = NJ_PUSH(cx, job->tasks, (merge_task){.first = INT64_MIN, .last = INT64_MAX});
    for (size_t i = 1, pending = 0; i < chunk_count && rc == NJ_OK; i++) {
        pending += chunks[i - 1]->bytes;
        if (pending < nj_piece_size(cx, share, 400) || chunks[i]->first == chunks[i - 1]->first) continue;
        job->tasks.items[job->tasks.count - 1].last = chunks[i]->first - 1;
        rc = NJ_PUSH(cx, job->tasks, (merge_task){.first = chunks[i]->first, .last = INT64_MAX});
        pending = 0;
    }
    nj_free(cx, chunks);
    return rc;
}

static nj_status hand_over_chunks(nj_ctx *cx, merge_job *job, const nj_run *run)
{
    for (merge_task *task = job->tasks.items; task < job->tasks.items + job->tasks.count; task++) {
        size_t i = nj_run_chunk_reaching(run, 0, task->first);
        for (; i < run->chunks.count && run->chunks.items[i]->first <= task->last; i++) {
            NJ_TRY(NJ_PUSH(cx, task->chunks, run->chunks.items[i]));
            nj_chunk_retain(run->chunks.items[i]);
        }
        NJ_TRY(NJ_PUSH(cx, task->chunks, NULL));
    }
    return NJ_OK;
}

static void clear_merger(nj_ctx *cx, merger *m)
{
    nj_builder_clear(cx, &m->builder);
    nj_accumulator_clear(cx, &m->accumulator);
    NJ_VEC_CLEAR(cx, m->stretches);
}

static nj_status unite_tries(nj_ctx *cx, nj_run *runs, size_t run_count, nj_run *out)
{
    merge_job job = {runs->chunks.items[0]->depth, {0}, nj_alloc_zeroed(cx, nj_worker_count(cx), sizeof(merger))};
    nj_status rc = job.mergers ? cut_tasks(cx, &job, runs, run_count) : NJ_NOMEM;
    for (size_t i = 0; i < run_count; i++) {
        if (rc == NJ_OK) rc = hand_over_chunks(cx, &job, &runs[i]);
        nj_run_clear(cx, &runs[i]);
    }
    if (rc == NJ_OK) rc = nj_parallel_for(cx, job.tasks.count, run_task, &job);
    for (size_t i = 0; i < job.tasks.count; i++) {
        if (rc == NJ_OK) rc = nj_run_extend(cx, out, &job.tasks.items[i].out, 1);
        release_chunks(cx, &job.tasks.items[i]);
        nj_run_clear(cx, &job.tasks.items[i].out);
    }
    for (unsigned i = 0; job.mergers && i < nj_worker_count(cx); i++) clear_merger(cx, &job.mergers[i]);
    nj_free(cx, job.mergers);
    nj_free(cx, job.tasks.items);
    return rc;
}

/* For runs of one column: the union of `runs`, less `dead` if there is one. */
static nj_status combine_leaves(nj_ctx *cx, const nj_run *runs, size_t run_count, const nj_run *dead, nj_run *out)
{
    merger m = {0};
    nj_set *leaves = nj_alloc(cx, run_count, sizeof *leaves), all = {0};
    nj_set minus = dead ? nj_run_children(dead, NULL, 0) : all;
    if (!leaves) return NJ_NOMEM;
    for (size_t i = 0; i < run_count; i++) leaves[i] = nj_run_children(&runs[i], NULL, 0);
    nj_status rc = nj_accumulate(cx, &m.accumulator, leaves, run_count, &minus, 1, &all);
    if (rc == NJ_OK) rc = nj_builder_start(cx, &m.builder, 1, out);
    if (rc == NJ_OK && all.count) rc = nj_builder_leaf(cx, &m.builder, &all);
    if (rc == NJ_OK) rc = nj_builder_cut(cx, &m.builder);
    clear_merger(cx, &m);
    nj_free(cx, leaves);
    return rc;
}

static int by_size_descending(const void *a, const void *b)
{
    uint64_t left = ((const nj_run *)a)->bytes, right = ((const nj_run *)b)->bytes;
    return (left < right) - (left > right);
}

nj_status nj_run_unite(nj_ctx *cx, nj_run *runs, size_t run_count, nj_run *out)
{
    nj_status rc = NJ_OK;
    size_t count = run_count;
    if (count > 1) qsort(runs, count, sizeof *runs, by_size_descending);
    while (count && !runs[count - 1].row_count) count--;
    bool single_leaves = count && runs->chunks.items[0]->depth == 1;
    while (rc == NJ_OK && !single_leaves && count > MOST_WAYS) {
        nj_run united = {0};
        size_t ways = NJ_MIN(MOST_WAYS, count - MOST_WAYS + 1);
        rc = unite_tries(cx, runs + count - ways, ways, &united);
        count -= ways;
        size_t at = count++;
        for (; at && runs[at - 1].bytes < united.bytes; at--) runs[at] = runs[at - 1];
        runs[at] = united;
    }
    if (rc == NJ_OK && count == 1) {
        *out = *runs;
        *runs = (nj_run){0};
    } else if (rc == NJ_OK && count) {
        rc = single_leaves ? combine_leaves(cx, runs, count, NULL, out) : unite_tries(cx, runs, count, out);
    }
    for (size_t i = 0; i < run_count; i++) nj_run_clear(cx, &runs[i]);
    return rc;
}

/* Whether two nodes of the level above each lead to one row, the same. Wide rows mostly do. */
static bool is_same_row(const nj_chunk *a, uint32_t a_node, const nj_chunk *b, uint32_t b_node, unsigned level)
{
    for (;; level++) {
        nj_set a_keys = nj_chunk_children(a, level, a_node), b_keys = nj_chunk_children(b, level, b_node);
        if (a_keys.count > 1 || b_keys.count > 1 || nj_set_first(&a_keys) != nj_set_first(&b_keys)) return false;
        if (level + 1 == a->depth) return true;
        a_node = nj_chunk_start(a, level, a_node);
        b_node = nj_chunk_start(b, level, b_node);
    }
}

static nj_status subtract_level(nj_ctx *cx, merger *m, unsigned level, stretch ours, stretch dead)
{
    for (bool more = true, more_dead = true; more;) {
        if (more_dead && dead.key == ours.key && is_same_row(ours.chunk, ours.from, dead.chunk, dead.from, level + 1)) {
            more = advance(&ours, level, ours.from + 1, INT64_MAX);
            more_dead = advance(&dead, level, dead.from + 1, INT64_MAX);
            continue;
        }
        if (more_dead && dead.key < ours.key) {
            more_dead = advance(&dead, level, end_below(&dead, level, ours.key), INT64_MAX);
            continue;
        }
        uint32_t to = more_dead ? end_below(&ours, level, dead.key) : ours.to;
        if (to > ours.from) {
            NJ_TRY(copy_or_share(cx, &m->builder, &ours, level, to));
            more = advance(&ours, level, to, INT64_MAX);
            continue;
        }
        NJ_TRY(nj_builder_open(cx, &m->builder, level, ours.key));
        if (level + 2 < m->builder.depth) {
            NJ_TRY(subtract_level(cx, m, level + 1, children_of(ours.chunk, level + 1, ours.from),
                                  children_of(dead.chunk, level + 1, dead.from)));
        } else {
            nj_set leaf = nj_chunk_children(ours.chunk, level + 1, ours.from);
            nj_set minus = nj_chunk_children(dead.chunk, level + 1, dead.from);
            NJ_TRY(nj_accumulate(cx, &m->accumulator, &leaf, 1, &minus, 1, &leaf));
            if (leaf.count) NJ_TRY(nj_builder_leaf(cx, &m->builder, &leaf));
        }
        nj_builder_drop_if_childless(&m->builder, level);
        more = advance(&ours, level, ours.from + 1, INT64_MAX);
    }
    return NJ_OK;
}

typedef struct subtraction {
    const nj_run *run;
    nj_chunk **dead; /* ended by NULL */
    const nj_run *dead_run;
    merger *mergers;
    nj_run *rests; /* by chunk */
} subtraction;

static nj_status subtract_from_chunk(nj_ctx *cx, void *argument, size_t index)
{
    const subtraction *job = argument;
    merger *m = &job->mergers[cx->worker];
    nj_chunk *ours[] = {job->run->chunks.items[index], NULL};
    nj_chunk **dead = job->dead + nj_run_chunk_reaching(job->dead_run, 0, ours[0]->first);
    if (!*dead || (*dead)->first > ours[0]->last)
        return nj_run_append(cx, &job->rests[index], nj_chunk_retain(ours[0]));
    NJ_TRY(nj_builder_start(cx, &m->builder, ours[0]->depth, &job->rests[index]));
    NJ_TRY(subtract_level(cx, m, 0, roots_between(ours, INT64_MIN, INT64_MAX),
                          roots_between(dead, ours[0]->first, INT64_MAX)));
    return nj_builder_cut(cx, &m->builder);
}

static nj_status subtract_tries(nj_ctx *cx, const nj_run *run, const nj_run *dead, nj_run *out)
{
    subtraction job = {run, nj_alloc_zeroed(cx, dead->chunks.count + 1, sizeof(nj_chunk *)), dead,
                       nj_alloc_zeroed(cx, nj_worker_count(cx), sizeof(merger)),
                       nj_alloc_zeroed(cx, run->chunks.count, sizeof(nj_run))};
    nj_status rc = job.dead && job.mergers && job.rests ? NJ_OK : NJ_NOMEM;
    if (rc == NJ_OK) memcpy(job.dead, dead->chunks.items, dead->chunks.count * sizeof(nj_chunk *));
    if (rc == NJ_OK) rc = nj_parallel_for(cx, run->chunks.count, subtract_from_chunk, &job);
    if (rc == NJ_OK) rc = nj_run_extend(cx, out, job.rests, run->chunks.count);
    for (unsigned i = 0; job.mergers && i < nj_worker_count(cx); i++) clear_merger(cx, &job.mergers[i]);
    nj_free(cx, job.mergers);
    nj_runs_free(cx, job.rests, run->chunks.count);
    nj_free(cx, job.dead);
    return rc;
}

nj_status nj_run_subtract(nj_ctx *cx, nj_run *run, const nj_run *dead)
{
    if (!run->row_count || !dead->row_count) return NJ_OK;
    nj_run rest = {0};
    nj_status rc = run->chunks.items[0]->depth == 1 ? combine_leaves(cx, run, 1, dead, &rest)
                                                    : subtract_tries(cx, run, dead, &rest);
    if (rc == NJ_OK && rest.row_count < run->row_count) {
        nj_run old = *run;
        *run = rest;
        rest = old;
    }
    nj_run_clear(cx, &rest);
    return rc;
}
