/* The Boolean product of two sparse matrices, a row at a time on the engine's accumulators (Gustavson's method). */
#ifndef NJ_SETJOIN_PRODUCT_H
#define NJ_SETJOIN_PRODUCT_H

#include "setjoin/sparse.h"

/* A key is in row `i` if at least `least` of the rows of `right` that `left`'s row `i` names hold it. */
typedef struct nj_product {
    const nj_sparse *left, *right;
    uint64_t least;         /* not 0 */
    const nj_sparse *extra; /* NULL, or more keys for each row */
    bool complement;        /* of all that, below `right->key_limit` */
} nj_product;

/* Leaves in `desk->sets` the rows of `right` that `row` names and that are not empty. */
NJ_MUST_USE nj_status nj_product_terms(nj_desk *desk, const nj_set *row, const nj_sparse *right);

/* Valid until the desk's accumulators, counter or buffer are next used. */
NJ_MUST_USE nj_status nj_product_row(nj_desk *desk, const nj_product *product, uint32_t row, nj_set *out);

typedef nj_status nj_row_task(nj_desk *desk, void *job, uint32_t row);

/* Runs `task` for every row, on every worker. */
NJ_MUST_USE nj_status nj_for_rows(const nj_office *office, uint32_t row_count, nj_row_task *task, void *job);

/* What a row's keys count for: 1 each, the size of the row in `sizes` each, or the terms that hold each. */
typedef struct nj_weighing {
    const nj_sparse *sizes;
    bool by_terms;
} nj_weighing;

NJ_MUST_USE nj_status nj_product_count(const nj_office *office, const nj_product *product, nj_weighing weighing,
                                       uint64_t *out);

/* Computes the rows into the office's arenas. If they would hold over `most` keys, it leaves `out->rows` NULL. */
NJ_MUST_USE nj_status nj_product_keep(const nj_office *office, const nj_product *product, uint64_t most,
                                      nj_sparse *out);

#endif
