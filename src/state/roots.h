/* Finds the ids that live tables hold, and decides when that is worth doing. */
#ifndef NJ_STATE_ROOTS_H
#define NJ_STATE_ROOTS_H

#include "live/table.h"
#include "value/reclaim.h"

/* Marks the rows that a commit would keep and, if `with_changes`, those that a rollback would bring back. */
void nj_mark_tables(nj_census *census, const nj_tables *tables, bool with_changes);

/* Ready when zeroed. */
typedef struct nj_reclaim_pace {
    size_t calls;       /* since the last sweep */
    size_t table_bytes; /* when they were last measured */
} nj_reclaim_pace;

/* Counts one call. A sweep is due once the new values take a share of what it must read, so its cost is amortised, and
 * unless they are large it comes in fewer than one call in 2,000. */
bool nj_reclaiming_is_due(nj_reclaim_pace *pace, const nj_ctx *cx, const nj_values *values, const nj_tables *tables);

#endif
