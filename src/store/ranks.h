/* The rank of each row of a recursive relation, from 1 up. Rows are in the primary's order.
 *
 * Most are in a frozen run, which shares the primary's chunks until those change, beside a sheet of ranks for each
 * chunk. Those that were ranked since are in a hash table, until it is worth freezing them too. A row that has left the
 * relation may still have a rank. */
#ifndef NJ_STORE_RANKS_H
#define NJ_STORE_RANKS_H

#include "store/relation.h"

typedef uint32_t nj_rank;

enum { NJ_HIGHEST_RANK = INT32_MAX };

/* One block without pointers. It begins with a word for each leaf: one more than NJ_HIGHEST_RANK plus the rank of all
 * its rows, or else where its record begins. That holds, for a bitmap, the number of keys before each of its words, and
 * then an offset for each key. */
typedef struct nj_rank_sheet {
    uint64_t bytes; /* of the whole block */
    nj_rank base;
    uint32_t width; /* of an offset from the base, in bytes */
    uint32_t words[];
} nj_rank_sheet;

typedef struct nj_ranked_run {
    nj_rank rank;
    nj_run run;
} nj_ranked_run;

/* Empty when zeroed. */
typedef struct nj_ranks {
    nj_run frozen;
    NJ_VEC(nj_rank_sheet *) sheets; /* by chunk; each is from nj_alloc */
    nj_rank highest;
    nj_key *slots; /* a rank, which is 0 in an empty slot, and then a row */
    size_t slot_count, recent_count;
    /* These count only once they are frozen. */
    NJ_VEC(nj_ranked_run) history;
    nj_run by_key; /* a prefix, and then the rank of all the rows of its leaf; other leaves rank 1 */
} nj_ranks;

/* `rows` has no scars. With `can_wait`, nothing is asked before the next freeze. */
NJ_MUST_USE nj_status nj_ranks_set(nj_ctx *cx, nj_ranks *ranks, const nj_pile *rows, nj_rank rank, bool can_wait);

/* To be called before a freeze, if rows that were ranked with `can_wait` have left `rows` since. */
NJ_MUST_USE nj_status nj_ranks_forget_absent(nj_ctx *cx, nj_ranks *ranks, nj_pile *rows);

/* Any rank at all for a row that was never given one. Any worker may call it. */
nj_rank nj_rank_of(const nj_ranks *ranks, const nj_key *row, unsigned depth);

/* The same for a batch of columns, several times faster where neighbours share a prefix. For a rank that is
 * at least `enough` it may give any other such. */
void nj_ranks_of(const nj_ranks *ranks, const nj_key *const *columns, unsigned depth, size_t row_count, nj_rank enough,
                 nj_rank *out);

/* Freezes the ranks of all the relation's rows. `frozen` then has the chunks of its compacted primary, which with
 * `sheets` and `highest` is all that there is to save. */
NJ_MUST_USE nj_status nj_ranks_freeze(nj_ctx *cx, nj_ranks *ranks, nj_relation *relation);

void nj_ranks_clear(nj_ctx *cx, nj_ranks *ranks);

#endif
