/* Which rank holds a row: the distribution trait of a relation. */
#ifndef NJ_CLUSTER_PLACEMENT_H
#define NJ_CLUSTER_PLACEMENT_H

#include "store/pile.h"
#include "value/values.h"

/* Cuts the keys into ranges, each of which begins at one of `keys`, and deals them to the ranks in turn. Neighbours
 * stay together, so bitmaps stay dense and whole chunks move. */
typedef struct nj_cuts {
    nj_set keys;             /* a wide array; with none, rank 0 has everything */
    const nj_type *type;     /* NULL, or the keys are in the order of their contents */
    const nj_values *values; /* beside that */
} nj_cuts;

/* Keys with too many rows for one rank. Of the lists that a join meets under such a key, the longest is spread by
 * another column, and the shorter ones are copied to every rank. */
typedef struct nj_hubs {
    nj_set copied, spread; /* wide arrays */
    unsigned column;
    const nj_cuts *cuts;
} nj_hubs;

typedef enum nj_placement_kind {
    NJ_LOOSE,     /* anywhere, and perhaps on several ranks */
    NJ_SCATTERED, /* on any one rank */
    NJ_BY_KEY,
    NJ_EVERYWHERE
} nj_placement_kind;

typedef struct nj_placement {
    nj_placement_kind kind;
    unsigned column;     /* the rest is for NJ_BY_KEY */
    const nj_cuts *cuts; /* NULL to hash the keys */
    const nj_hubs *hubs; /* may be NULL */
} nj_placement;

extern const nj_placement nj_everywhere, nj_on_first_rank;

static inline bool nj_placements_equal(const nj_placement *a, const nj_placement *b)
{
    return a->kind == b->kind && a->column == b->column && a->cuts == b->cuts && a->hubs == b->hubs;
}

static inline unsigned nj_rank_by_hash(nj_key key, unsigned rank_count)
{
    return (unsigned)((nj_mix((uint64_t)key) >> 32) * rank_count >> 32);
}

enum { NJ_ALL_PARTS = -1 };

/* Fills the empty `parts[i]` with the rows of `run` that a placement by key gives to rank `i`, for every rank or for
 * `only` one. Layer `l` of the run holds column `columns[l]`. */
NJ_MUST_USE nj_status nj_run_split(nj_ctx *cx, const nj_run *run, const unsigned *columns,
                                   const nj_placement *placement, unsigned part_count, int only, nj_run *parts);

#endif
