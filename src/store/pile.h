/* A pile is a growing set of rows in one column order: a short stack of disjoint runs under a small mutable tail.
 * The tail is a chunk with room to spare, so readers see it as one more run, and a row is added without allocating. */
#ifndef NJ_STORE_PILE_H
#define NJ_STORE_PILE_H

#include "store/gather.h"

enum { NJ_FEW_ROWS = 24 }; /* up to here, inserting rows one by one beats building a run */

/* Empty once `depth` is set and the rest is zero. */
typedef struct nj_pile {
    unsigned depth;
    uint64_t row_count;
    NJ_VEC(nj_run) runs;
    nj_run tail;
    bool unsettled;
    bool is_lasting;        /* it outlives a failure, so no failure loses its rows; and it may have scars */
    uint64_t wasted_probes; /* that a single run would have saved */
    uint64_t repaid_probes; /* those of them that came before its smaller runs were last merged */
} nj_pile;

/* Both leave overlap to the caller: unless the rows are new, the pile must be compacted before it is read. */
NJ_MUST_USE nj_status nj_pile_insert(nj_ctx *cx, nj_pile *pile, const nj_key *row);
NJ_MUST_USE nj_status nj_pile_take_run(nj_ctx *cx, nj_pile *pile, nj_run *run);

/* The same for unsorted rows, which it takes; `columns` is as for nj_run_from_rows. */
NJ_MUST_USE nj_status nj_pile_add_rows(nj_ctx *cx, nj_pile *pile, nj_rows *rows, const unsigned *columns);

/* Takes rows one by one, however many: the first few into the pile, and the rest into `more` for nj_pile_add_rows. */
NJ_MUST_USE static inline nj_status nj_pile_collect(nj_ctx *cx, nj_pile *pile, nj_rows *more, const nj_key *row)
{
    more->arity = pile->depth;
    return pile->row_count < NJ_FEW_ROWS ? nj_pile_insert(cx, pile, row) : nj_rows_add(cx, more, row);
}

/* Adds the rows of `other`, sharing its chunks. */
NJ_MUST_USE nj_status nj_pile_share(nj_ctx *cx, nj_pile *pile, const nj_pile *other);

/* Moves all the rows of `other`. */
NJ_MUST_USE nj_status nj_pile_absorb(nj_ctx *cx, nj_pile *pile, nj_pile *other);

/* Merges runs until their sizes fall geometrically, or into one if probing several has already cost as much. */
NJ_MUST_USE nj_status nj_pile_settle(nj_ctx *cx, nj_pile *pile);

/* Settles the pile and gives its runs directories, for lookups. */
NJ_MUST_USE nj_status nj_pile_ready(nj_ctx *cx, nj_pile *pile);

/* Leaves no scars. */
NJ_MUST_USE nj_status nj_pile_heal(nj_ctx *cx, nj_pile *pile);

/* Leaves at most one run, no scars and an empty tail. */
NJ_MUST_USE nj_status nj_pile_compact(nj_ctx *cx, nj_pile *pile);

NJ_MUST_USE nj_status nj_pile_subtract(nj_ctx *cx, nj_pile *pile, const nj_run *dead);

/* Removes a row if it is there, from the tail or by a scar. */
NJ_MUST_USE nj_status nj_pile_strike(nj_ctx *cx, nj_pile *pile, const nj_key *row);

/* Settles the pile and adds its runs to `view`, with directories if they will be `probed`. Valid until it changes. */
NJ_MUST_USE nj_status nj_pile_show(nj_ctx *cx, nj_pile *pile, bool probed, nj_view *view);

static inline bool nj_view_has_prefix(const nj_view *view, const nj_key *prefix, unsigned length)
{
    for (size_t i = 0; i < view->count; i++)
        if (nj_run_has_prefix(view->items[i], prefix, length)) return true;
    return false;
}

/* The runs in turn, the tail last and perhaps empty; NULL after that. */
static inline const nj_run *nj_pile_run(const nj_pile *pile, size_t index)
{
    return index < pile->runs.count ? &pile->runs.items[index] : index == pile->runs.count ? &pile->tail : NULL;
}

uint64_t nj_pile_leaf_count(const nj_pile *pile);
uint64_t nj_pile_run_bytes(const nj_pile *pile); /* without the tail */

/* Gets the rows one at a time, in no order. */
typedef nj_status nj_row_reader(nj_ctx *cx, void *user, const nj_key *row);
NJ_MUST_USE nj_status nj_pile_each(nj_ctx *cx, const nj_pile *pile, nj_row_reader *read, void *user);

static inline void nj_pile_swap(nj_pile *a, nj_pile *b)
{
    nj_pile kept = *a;
    *a = *b;
    *b = kept;
}

/* Both remove every row; `empty` keeps the tail's memory. */
void nj_pile_empty(nj_ctx *cx, nj_pile *pile);
void nj_pile_clear(nj_ctx *cx, nj_pile *pile);

#endif
