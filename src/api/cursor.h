/* Makes cursors. Call these with the turn held; each holds the shape's owner until the cursor is closed. */
#ifndef NJ_API_CURSOR_H
#define NJ_API_CURSOR_H

#include "api/shape.h"

/* Takes the snapshot's run, even on failure. Rows come in the run's order. */
NJ_MUST_USE nj_status nj_cursor_from_snapshot(nj_db *db, const nj_shape *shape, nj_snapshot *snapshot, nj_cursor **out);

/* Takes `keys`, even on failure: a block from nj_alloc (NULL for no rows) with row after row of `shape->arity` keys, in
 * the order in which they are to be read. */
NJ_MUST_USE nj_status nj_cursor_from_keys(nj_db *db, const nj_shape *shape, nj_key *keys, size_t row_count,
                                          nj_cursor **out);

/* Returns a call's final status, and closes its cursor if that is a failure, which may be another rank's. Needs no
 * turn. */
nj_status nj_cursor_hand_over(nj_status rc, nj_cursor **out);

nj_db *nj_cursor_database(const nj_cursor *cursor);

/* nj_sort_cursor, inside a frame. It compares the stored fields. */
NJ_MUST_USE nj_status nj_cursor_sort(nj_cursor *cursor);

/* Takes the rows that both have out of both. Their shape counts repeats, and they have not been read. */
NJ_MUST_USE nj_status nj_cursors_cancel(nj_cursor *added, nj_cursor *removed);

/* Shows every key that an open cursor may still hand out, so that its id is not reclaimed. */
typedef void nj_key_visitor(void *user, const nj_type *type, const nj_key *keys, size_t count);
NJ_MUST_USE nj_status nj_db_visit_held_keys(nj_db *db, nj_key_visitor *visit, void *user);

#endif
