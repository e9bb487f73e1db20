/* The rank of each row of a recursive relation. Rows are in the primary's order.
 *
 * Most are in a frozen run, which shares the primary's chunks until those change, beside a sheet of ranks for each
 * chunk. Those that were ranked since are in a hash table, until it is worth freezing them too. */
#ifndef NJ_LIVE_RANKS_H
#define NJ_LIVE_RANKS_H

#include "store/relation.h"

typedef uint32_t nj_rank;

/* One block without pointers. */
typedef struct nj_rank_sheet {
    uint64_t bytes; /* of the whole block */
    nj_rank base;
    uint32_t width; /* of an offset from the base, in bytes */
    uint32_t words[];
} nj_rank_sheet;

/* Empty when zeroed. */
typedef struct nj_ranks {
    nj_run frozen;
    NJ_VEC(nj_rank_sheet *) sheets; /* by chunk; each is from nj_alloc */
    nj_rank highest;
    nj_key *slots; /* a rank, which is 0 in an empty slot, and then a row */
    size_t slot_count, recent_count;
} nj_ranks;

/* Freezes the ranks of all the relation's rows. `frozen` then has the chunks of its compacted primary, which with
 * `sheets` and `highest` is all that there is to save. */
NJ_MUST_USE nj_status nj_ranks_freeze(nj_ctx *cx, nj_ranks *ranks, nj_relation *relation);

void nj_ranks_clear(nj_ctx *cx, nj_ranks *ranks);

#endif
