/* A run is a sorted set of rows, cut by its first column into chunks. */
#ifndef NJ_STORE_RUN_H
#define NJ_STORE_RUN_H

#include "store/rows.h"

typedef struct nj_chunk nj_chunk;

/* Empty when zeroed. */
typedef struct nj_run {
    NJ_VEC(nj_chunk *) chunks;
    uint64_t row_count;
} nj_run;

void nj_run_clear(nj_ctx *cx, nj_run *run);

/* Sorts `rows` into the empty `out` on every worker and leaves `rows` empty. Layer `i` of the run holds column
 * `columns[i]`, for `i` below `layer_count`. */
NJ_MUST_USE nj_status nj_run_from_rows(nj_ctx *cx, nj_rows *rows, const unsigned *columns, unsigned layer_count,
                                       nj_run *out);

/* Gets up to NJ_BATCH_ROWS rows, one column per layer, and may overwrite them. */
typedef nj_status nj_batch_reader(nj_ctx *cx, void *user, nj_key *const *columns, size_t row_count);

/* Shows `read` the rows of a chunk in order. Several threads may scan at once. */
NJ_MUST_USE nj_status nj_chunk_scan(nj_ctx *cx, const nj_chunk *chunk, nj_batch_reader *read, void *user);

#endif
