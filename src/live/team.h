/* A live database on a team of ranks. Each row of a table lies on one rank, and a stratum whose inputs have changed is
 * computed afresh by all of them. These are collectives, and do nothing on one machine. */
#ifndef NJ_LIVE_TEAM_H
#define NJ_LIVE_TEAM_H

#include "live/live.h"

/* Whether an asserted row belongs to this rank. Not a collective. */
bool nj_live_owns_row(const nj_live *live, const nj_key *row);

/* Replaces asserted rows, which may be on any rank or on all, with those that belong to this one. */
NJ_MUST_USE nj_status nj_live_send_home(nj_live *live, nj_pile *rows);

/* Notes how many rows the other ranks have beside this one's `own_count`, and sets `*has_changed` if the table has on
 * any. */
NJ_MUST_USE nj_status nj_live_count_elsewhere(nj_live *live, nj_table *table, uint64_t own_count, bool *has_changed);

/* Gives every rank the rows of all their snapshots, in declared order. On failure it is cleared. */
NJ_MUST_USE nj_status nj_live_gather(nj_live *live, unsigned arity, nj_snapshot *snapshot);

/* The same for a change, without the rows that have only moved from one rank to another. */
NJ_MUST_USE nj_status nj_live_gather_change(nj_live *live, unsigned arity, nj_snapshot *added, nj_snapshot *removed);

#endif
