/* The rows that have lost a derivation, waiting in order of rank to be checked. */
#ifndef NJ_LIVE_DOUBTS_H
#define NJ_LIVE_DOUBTS_H

#include "live/table.h"

/* Rows of one table and one rank. */
typedef struct nj_doubt_group {
    nj_rank rank;
    nj_table *table;
    NJ_VEC(nj_key) keys; /* row after row */
} nj_doubt_group;

/* Empty when zeroed. */
typedef struct nj_doubts {
    NJ_VEC(nj_doubt_group) groups; /* the first `count` by falling rank; the rest keep their memory */
    size_t count;
} nj_doubts;

/* Adds those of a table's `rows` that rank at least `floor`. */
NJ_MUST_USE nj_status nj_doubts_add(nj_ctx *cx, nj_doubts *doubts, nj_table *table, const nj_pile *rows, nj_rank floor);

/* These need some rows to be waiting. The last makes those of the lowest rank their tables' doubted ones. */
static inline nj_rank nj_doubts_lowest_rank(const nj_doubts *doubts)
{
    return doubts->groups.items[doubts->count - 1].rank;
}

uint64_t nj_doubts_lowest_count(const nj_doubts *doubts);
NJ_MUST_USE nj_status nj_doubts_take(nj_ctx *cx, nj_doubts *doubts);

void nj_doubts_clear(nj_ctx *cx, nj_doubts *doubts);

#endif
