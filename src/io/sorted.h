/* The rows of an output in the order they are written: by value, column after declared column. */
#ifndef NJ_IO_SORTED_H
#define NJ_IO_SORTED_H

#include "io/file.h"

/* Shows `read` every row in that order, on the calling thread, with the columns as declared; there is at least one.
 * A run that is in another order is sorted again on every worker. */
NJ_MUST_USE nj_status nj_scan_sorted(nj_ctx *cx, const nj_output *output, nj_batch_reader *read, void *user);

/* The same for one run, whose layer `i` holds column `columns[i]`. */
NJ_MUST_USE nj_status nj_scan_run_sorted(nj_ctx *cx, const nj_file *file, const nj_run *run, const unsigned *columns,
                                         nj_batch_reader *read, void *user);

#endif
