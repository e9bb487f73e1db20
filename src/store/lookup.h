/* Reads single rows and prefixes of a pile, heeding scars. Its runs must be disjoint, and nj_pile_ready makes it fast.
 */
#ifndef NJ_STORE_LOOKUP_H
#define NJ_STORE_LOOKUP_H

#include "store/pile.h"

static inline bool nj_pile_has(const nj_pile *pile, const nj_key *row)
{
    for (size_t i = 0; i < pile->runs.count; i++)
        if (nj_run_has_prefix(&pile->runs.items[i], row, pile->depth)) return true;
    return pile->tail.row_count && nj_run_has_prefix(&pile->tail, row, pile->depth);
}

/* Shows `read`, in no order, the rows that begin with a prefix of at least one column. */
NJ_MUST_USE nj_status nj_pile_each_under(nj_ctx *cx, const nj_pile *pile, const nj_key *prefix, unsigned length,
                                         nj_row_reader *read, void *user);

/* How many keys follow a prefix, which for length 0 is that of a pile of one column. Runs may count one twice. */
uint64_t nj_pile_count_under(const nj_pile *pile, const nj_key *prefix, unsigned length);

/* Finds the least key that follows such a prefix, or the greatest. */
bool nj_pile_extreme_under(const nj_pile *pile, const nj_key *prefix, unsigned length, bool greatest, nj_key *out);

#endif
