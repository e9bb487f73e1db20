/* What the methods of multiplication share. Each computes the product a row at a time. */
#ifndef NJ_SETJOIN_MULTIPLY_H
#define NJ_SETJOIN_MULTIPLY_H

#include "setjoin/matrix.h"
#include "setjoin/product.h"

typedef struct nj_multiplication {
    nj_office office; /* for scratch */
    const nj_matrix *a;
    /* The rows of the second matrix, by the ids of the first one's columns: as they are, and as arrays. */
    nj_sparse b, b_listed;
    const int64_t **b_values; /* NULL if all are 1 */
    double entry_bound;       /* on the size of any entry, and of any part of its sum */
    void **sums;              /* by worker: a zero for each column */
    uint64_t seed;
    nj_matrix *out;
} nj_multiplication;

static inline int64_t nj_value_at(const int64_t *const *values, uint32_t row, uint32_t place)
{
    return values ? values[row][place] : 1;
}

/* Stores a row of the product, less its zeros. Overwrites both arrays, of which `columns` has slack. */
NJ_MUST_USE nj_status nj_store_row(const nj_multiplication *m, nj_ctx *cx, uint32_t row, uint32_t *columns,
                                   int64_t *values, uint32_t count);

/* Lists in the desk's `made` the columns in which a row has any term, and makes room in its `spare` for their values.
 */
NJ_MUST_USE nj_status nj_list_candidates(const nj_multiplication *m, nj_desk *desk, uint32_t row, uint32_t *count);

/* Gustavson's method, as a task whose job is the multiplication. */
nj_row_task nj_multiply_row;

/* multiply_sketch.c */
NJ_MUST_USE nj_status nj_multiply_by_recovery(nj_multiplication *m);
NJ_MUST_USE nj_status nj_multiply_by_count_sketch(nj_multiplication *m, uint32_t width);

#endif
