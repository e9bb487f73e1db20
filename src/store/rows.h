/* Rows in no order, duplicates and all, in column blocks of 32 or 64 bits: what a run is sorted from. */
#ifndef NJ_STORE_ROWS_H
#define NJ_STORE_ROWS_H

#include "base/key.h"
#include "base/memory.h"

/* Empty once `arity` (at least 1) is set and the rest is zero. One thread at a time. */
typedef struct nj_rows {
    unsigned arity;
    uint64_t count;
    NJ_VEC(struct nj_block *) blocks;
} nj_rows;

NJ_MUST_USE nj_status nj_rows_append(nj_ctx *cx, nj_rows *rows, const nj_key *const *columns, size_t row_count);
NJ_MUST_USE nj_status nj_rows_add(nj_ctx *cx, nj_rows *rows, const nj_key *row);

/* Moves the rows of `other` without copying them. */
NJ_MUST_USE nj_status nj_rows_take(nj_ctx *cx, nj_rows *rows, nj_rows *other);
void nj_rows_clear(nj_ctx *cx, nj_rows *rows);

#endif
