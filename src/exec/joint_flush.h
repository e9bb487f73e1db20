/* Flushes what all the workers have gathered, together. The rows are dealt out by first column, so that each prefix is
 * united and looked up once, by one worker, and the pieces make a run without a merge. */
#ifndef NJ_EXEC_JOINT_FLUSH_H
#define NJ_EXEC_JOINT_FLUSH_H

#include "exec/pipeline.h"

/* Empties the gathers of the first `source_count` runners, which have at least two columns and not all no rows, into
 * the empty `out`, less what `known` has. Adds the number of prefixes to `*lookups`. */
NJ_MUST_USE nj_status nj_flush_jointly(nj_ctx *cx, nj_runner *runners, unsigned source_count, const nj_view *known,
                                       nj_run *out, atomic_uint_fast64_t *lookups);

#endif
