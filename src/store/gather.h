/* Turns rows that arrive in no order into a run. A row may end in a whole set: then only the (prefix, set) pairs are
 * sorted, never the rows that they stand for, unless the sets are so small that rows are cheaper. */
#ifndef NJ_STORE_GATHER_H
#define NJ_STORE_GATHER_H

#include "store/accumulator.h"
#include "store/builder.h"
#include "store/finger.h"

/* Disjoint runs of one index. */
typedef NJ_VEC(const nj_run *) nj_view;

typedef struct nj_scarred_leaf {
    nj_set keys;
    const nj_set *dead;
} nj_scarred_leaf;

/* Empty when zeroed. Its scratch is kept from one use to the next. */
typedef struct nj_gather {
    unsigned depth, column_count; /* the last column is missing if rows end in sets */
    size_t count, capacity;
    size_t group_count;  /* distinct prefixes in the last flush */
    double group_share;  /* that, over its number of rows */
    NJ_VEC(nj_key) keys; /* column after column, `capacity` each */
    NJ_VEC(nj_set) sets;
    NJ_VEC(nj_set) group, known;
    NJ_VEC(nj_scarred_leaf) scarred; /* also known */
    NJ_VEC(uint64_t) buffers;
    NJ_VEC(nj_finger) fingers;
    NJ_VEC(uint32_t) finger_nodes;
    nj_sorter sorter;
    nj_accumulator accumulator;
    nj_builder builder;
} nj_gather;

void nj_gather_start(nj_gather *gather, unsigned depth, bool ends_in_sets);

/* Makes room for `more` rows, which the caller writes from row `count` on and then counts. No set may be empty. */
NJ_MUST_USE nj_status nj_gather_reserve(nj_ctx *cx, nj_gather *gather, size_t more);

static inline nj_key *nj_gather_column(const nj_gather *gather, unsigned column)
{
    return gather->keys.items + column * gather->capacity;
}

/* Passes the rows that `known` lacks to the gather's builder, which the caller starts and cuts, and forgets them all.
 */
NJ_MUST_USE nj_status nj_gather_flush(nj_ctx *cx, nj_gather *gather, const nj_view *known);

void nj_gather_clear(nj_ctx *cx, nj_gather *gather);

#endif
