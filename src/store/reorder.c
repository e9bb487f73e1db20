/* Copies rows from one column order to another. */
#include "base/pool.h"
#include "store/relation.h"

typedef struct reordering {
    const unsigned *layers;
    nj_pile *to;
    NJ_VEC(const nj_chunk *) chunks;
    nj_rows *rows; /* by worker */
} reordering;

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
    return nj_chunk_scan(cx, job->chunks.items[index], append_batch, argument);
}

static nj_status sort_rows(nj_ctx *cx, reordering *job, const nj_pile *from)
{
    for (size_t i = 0; nj_pile_run(from, i); i++)
        for (size_t j = 0; j < nj_pile_run(from, i)->chunks.count; j++)
            NJ_TRY(NJ_PUSH(cx, job->chunks, nj_pile_run(from, i)->chunks.items[j]));
    NJ_TRY(nj_parallel_for(cx, job->chunks.count, scan_chunk, job));
    for (unsigned i = 1; i < nj_worker_count(cx); i++) NJ_TRY(nj_rows_take(cx, job->rows, &job->rows[i]));
    return nj_pile_add_rows(cx, job->to, job->rows, NULL);
}

nj_status nj_pile_reorder(nj_ctx *cx, const nj_pile *from, const unsigned *layers, nj_pile *to)
{
    reordering job = {.layers = layers, .to = to};
    if (from->row_count <= nj_piece_size(cx, NJ_FEW_ROWS, 2)) return nj_pile_each(cx, from, insert_row, &job);
    if (!(job.rows = nj_alloc_zeroed(cx, nj_worker_count(cx), sizeof *job.rows))) return NJ_NOMEM;
    nj_status rc = sort_rows(cx, &job, from);
    for (unsigned i = 0; i < nj_worker_count(cx); i++) nj_rows_clear(cx, &job.rows[i]);
    nj_free(cx, job.rows);
    nj_free(cx, job.chunks.items);
    return rc;
}
