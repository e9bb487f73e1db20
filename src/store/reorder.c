/* Copies rows from one column order to another. Where the last column stays last, whole leaves move. */
#include "base/pool.h"
#include "store/relation.h"
#include "store/transpose.h"

enum { LEAST_MEAN_LEAF = 4, TASK_LEAVES = 1 << 15 };

typedef struct reordering {
    const unsigned *layers;
    unsigned length; /* of the prefixes that hold all those layers */
    nj_pile *to;
    NJ_VEC(const nj_chunk *) chunks;
    nj_rows *rows; /* by worker */
    nj_run *runs;  /* by task */
    size_t task_count;
} reordering;

typedef struct leaf_mover {
    const reordering *job;
    const nj_chunk *chunk;
    uint32_t next_leaf;
    nj_gather gather;
} leaf_mover;

static nj_status insert_row(nj_ctx *cx, void *argument, const nj_key *row)
{
    const reordering *job = argument;
    nj_key reordered[NJ_MAX_ARITY];
    for (unsigned level = 0; level < job->to->depth; level++) reordered[level] = row[job->layers[level]];
    return nj_pile_insert(cx, job->to, reordered);
}

static nj_status append_batch(nj_ctx *cx, void *argument, nj_key *const *columns, size_t row_count)
{
    const reordering *job = argument;
    const nj_key *reordered[NJ_MAX_ARITY];
    for (unsigned level = 0; level < job->to->depth; level++) reordered[level] = columns[job->layers[level]];
    job->rows[cx->worker].arity = job->to->depth;
    return nj_rows_append(cx, &job->rows[cx->worker], reordered, row_count);
}

static nj_status scan_chunk(nj_ctx *cx, void *argument, size_t index)
{
    const reordering *job = argument;
    return nj_chunk_scan_prefixes(cx, job->chunks.items[index], job->length, append_batch, argument);
}

static nj_status sort_rows(nj_ctx *cx, reordering *job)
{
    if (!(job->rows = nj_alloc_zeroed(cx, nj_worker_count(cx), sizeof *job->rows))) return NJ_NOMEM;
    NJ_TRY(nj_parallel_for(cx, job->chunks.count, scan_chunk, job));
    for (unsigned i = 1; i < nj_worker_count(cx); i++) NJ_TRY(nj_rows_take(cx, job->rows, &job->rows[i]));
    return nj_pile_add_rows(cx, job->to, job->rows, NULL);
}

static nj_status gather_leaves(nj_ctx *cx, void *argument, nj_key *const *columns, size_t row_count)
{
    leaf_mover *m = argument;
    nj_gather *gather = &m->gather;
    NJ_TRY(nj_gather_reserve(cx, gather, row_count));
    for (unsigned level = 0; level < gather->column_count; level++)
        memcpy(nj_gather_column(gather, level) + gather->count, columns[m->job->layers[level]],
               row_count * sizeof(nj_key));
    while (row_count--)
        gather->sets.items[gather->count++] = nj_chunk_children(m->chunk, m->chunk->depth - 1, m->next_leaf++);
    return NJ_OK;
}

static nj_status move_leaves(nj_ctx *cx, void *argument, size_t task)
{
    const reordering *job = argument;
    leaf_mover m = {.job = job};
    nj_gather_start(&m.gather, job->to->depth, true);
    nj_status rc = nj_builder_start(cx, &m.gather.builder, job->to->depth, &job->runs[task]);
    size_t end = (task + 1) * job->chunks.count / job->task_count;
    for (size_t i = task * job->chunks.count / job->task_count; i < end && rc == NJ_OK; i++) {
        m.chunk = job->chunks.items[i];
        m.next_leaf = 0;
        rc = nj_chunk_scan_prefixes(cx, m.chunk, job->length - 1, gather_leaves, &m);
    }
    if (rc == NJ_OK) rc = nj_gather_flush(cx, &m.gather, NULL);
    if (rc == NJ_OK) rc = nj_builder_cut(cx, &m.gather.builder);
    nj_gather_clear(cx, &m.gather);
    return rc;
}

static nj_status sort_leaves(nj_ctx *cx, reordering *job, uint64_t leaf_count)
{
    job->task_count = NJ_MIN(leaf_count / nj_piece_size(cx, TASK_LEAVES, 4) + 1, job->chunks.count);
    if (!(job->runs = nj_alloc_zeroed(cx, job->task_count + 1, sizeof *job->runs))) return NJ_NOMEM;
    NJ_TRY(nj_parallel_for(cx, job->task_count, move_leaves, job));
    NJ_TRY(nj_run_unite(cx, job->runs, job->task_count, &job->runs[job->task_count]));
    return nj_pile_take_run(cx, job->to, &job->runs[job->task_count]);
}

static nj_status reorder(nj_ctx *cx, reordering *job, const nj_pile *from)
{
    for (size_t i = 0; nj_pile_run(from, i); i++)
        for (size_t j = 0; nj_pile_run(from, i)->row_count && j < nj_pile_run(from, i)->chunks.count; j++)
            NJ_TRY(NJ_PUSH(cx, job->chunks, nj_pile_run(from, i)->chunks.items[j]));
    for (unsigned level = 0; level < job->to->depth; level++) job->length = NJ_MAX(job->length, job->layers[level] + 1);
    uint64_t leaf_count = nj_pile_leaf_count(from);
    bool keeps_leaves = from->depth > 1 && job->layers[job->to->depth - 1] == from->depth - 1 &&
                        from->row_count >= nj_piece_size(cx, LEAST_MEAN_LEAF, 2) * leaf_count;
    return keeps_leaves ? sort_leaves(cx, job, leaf_count) : sort_rows(cx, job);
}

nj_status nj_pile_reorder(nj_ctx *cx, const nj_pile *from, const unsigned *layers, nj_pile *to)
{
    reordering job = {.layers = layers, .to = to};
    if (from->row_count <= nj_piece_size(cx, NJ_FEW_ROWS, 2)) return nj_pile_each(cx, from, insert_row, &job);
    if (to->depth == 2 && layers[0] == 1 && nj_transposition_share(from) < 1) return nj_pile_transpose(cx, from, to);
    nj_status rc = reorder(cx, &job, from);
    for (unsigned i = 0; job.rows && i < nj_worker_count(cx); i++) nj_rows_clear(cx, &job.rows[i]);
    nj_free(cx, job.rows);
    nj_runs_free(cx, job.runs, job.task_count + 1);
    nj_free(cx, job.chunks.items);
    return rc;
}
