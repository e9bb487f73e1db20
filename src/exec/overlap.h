/* Counts of shared elements, on the counting accumulator. */
#ifndef NJ_EXEC_OVERLAP_H
#define NJ_EXEC_OVERLAP_H

#include "exec/engine.h"

/* Fills the empty `out` with (set, partner, count) for the pairs that share at least `least` elements, or if it
 * `stops_counting` with (set, least, partner). `members` has (set, element) rows and `holders` (element, partner). */
NJ_MUST_USE nj_status nj_count_overlaps(nj_ctx *cx, const nj_run *members, nj_run *holders, nj_key least,
                                        bool stops_counting, nj_run *out);

/* The rows of a PROJECT in the order of its variables, or NULL if it has none. */
NJ_MUST_USE nj_status nj_compute_in_order(nj_engine *engine, const nj_node *project, nj_run **out);

/* For a rule `counts(keys..., 1) :- literals`, whose head is to have the number of bindings for each value of the keys.
 * If that is the overlap of two families of sets and `join` is long, adds the head's unsorted rows and sets `*is_done`.
 * Rows whose count no reader accepts may be left out. */
NJ_MUST_USE nj_status nj_count_by_overlap(nj_engine *engine, const nj_node *rule, nj_join *join, bool *is_done);

#endif
