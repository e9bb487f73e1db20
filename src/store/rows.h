/* Rows in no order, duplicates and all, in column blocks of 32 or 64 bits: what a run is sorted from. */
#ifndef NJ_STORE_ROWS_H
#define NJ_STORE_ROWS_H

#include "base/memory.h"
#include "kernel/set.h"

typedef struct nj_block {
    uint32_t count, capacity;
    nj_set columns[]; /* arrays in no order, within the block's own allocation; their counts are not kept */
} nj_block;

/* Empty once `arity` (at least 1) is set and the rest is zero. One thread at a time. */
typedef struct nj_rows {
    unsigned arity;
    uint64_t count;
    NJ_VEC(nj_block *) blocks;
} nj_rows;

NJ_MUST_USE nj_status nj_rows_append(nj_ctx *cx, nj_rows *rows, const nj_key *const *columns, size_t row_count);
NJ_MUST_USE nj_status nj_rows_add(nj_ctx *cx, nj_rows *rows, const nj_key *row);

/* The same for keys that lie row after row. */
NJ_MUST_USE nj_status nj_rows_append_packed(nj_ctx *cx, nj_rows *rows, const nj_key *keys, size_t row_count);

/* Moves the rows of `other` without copying them. */
NJ_MUST_USE nj_status nj_rows_take(nj_ctx *cx, nj_rows *rows, nj_rows *other);
void nj_rows_clear(nj_ctx *cx, nj_rows *rows);

#endif
