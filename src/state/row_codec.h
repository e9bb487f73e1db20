/* Rows in the form that every version reads: batches, column after column, of each key's distance from the one above.
 */
#ifndef NJ_STATE_ROW_CODEC_H
#define NJ_STATE_ROW_CODEC_H

#include "state/bytes.h"
#include "store/rows.h"

/* Up to NJ_BATCH_ROWS rows, whose column `order[i]` is `layers[i]`. */
void nj_put_rows(nj_encoder *out, nj_key *const *layers, const unsigned *order, unsigned width, size_t row_count);

typedef struct nj_row_batch {
    NJ_VEC(nj_key) keys;
    nj_key *columns[NJ_MAX_ARITY];
    size_t row_count;
} nj_row_batch;

/* Replaces the batch, which is empty when zeroed; free its `keys`. */
NJ_MUST_USE nj_status nj_get_rows(nj_ctx *cx, nj_decoder *in, unsigned width, nj_row_batch *batch);

#endif
