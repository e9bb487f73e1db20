/* Rows whose first column rises need no sorting and share no prefix, so their columns are their chunk's layers. */
#ifndef NJ_STORE_FLAT_H
#define NJ_STORE_FLAT_H

#include "store/run.h"

/* How many such rows make a chunk of the usual size, and the most of a bulk that one takes. */
size_t nj_flat_chunk_rows(const nj_ctx *cx, unsigned depth);
size_t nj_flat_chunk_share(unsigned depth, size_t row_count);

/* Appends them, at least one, as a chunk. `depth` is at least 2, and the first keys follow the run's. */
NJ_MUST_USE nj_status nj_run_append_flat(nj_ctx *cx, nj_run *run, nj_bulk *bulk, const nj_key *const *columns,
                                         unsigned depth, size_t row_count);

#endif
