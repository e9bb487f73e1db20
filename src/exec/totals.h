/* The groups and sums of NJ_SUMS, as they are gathered. */
#ifndef NJ_EXEC_TOTALS_H
#define NJ_EXEC_TOTALS_H

#include "kernel/set.h"
#include "store/sums.h"

/* An empty table of groups and their sums, each of 128 bits. */
nj_sums nj_totals_of(unsigned group_count, unsigned arity);

/* Adds or subtracts rows, each as many times as its set has members, or with `sets` NULL once. */
NJ_MUST_USE nj_status nj_totals_add(nj_ctx *cx, nj_sums *totals, const nj_key *const *columns, const nj_set *sets,
                                    size_t row_count, bool subtracts);

/* Adds the sums of a table of the same shape, and empties that. */
NJ_MUST_USE nj_status nj_totals_absorb(nj_ctx *cx, nj_sums *totals, nj_sums *other);

/* Makes the row that an entry of the table gives when it is added to `old`, which may be NULL. */
NJ_MUST_USE nj_status nj_totals_row(nj_ctx *cx, const nj_sums *totals, const nj_key *entry, const nj_key *old,
                                    nj_key *row);

#endif
