/* Reads and writes files as a team. Both are collectives, and every rank must see the same files. Without a team
 * they are the plain functions. */
#ifndef NJ_CLUSTER_FILES_H
#define NJ_CLUSTER_FILES_H

#include "io/io.h"

/* As nj_io_read, of this rank's share. */
NJ_MUST_USE nj_status nj_team_read(nj_ctx *cx, const nj_io *io, const nj_directive *directive, const unsigned *kept,
                                   unsigned kept_count, nj_rows *rows);

/* As nj_io_write, of runs that have no row in common. Rank 0 writes, and holds only one range of
 * the first column at a time. */
NJ_MUST_USE nj_status nj_team_write(nj_ctx *cx, const nj_io *io, const nj_directive *directive, const nj_run *run,
                                    const unsigned *columns);

#endif
