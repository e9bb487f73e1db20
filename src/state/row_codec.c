#include "state/row_codec.h"

void nj_put_rows(nj_encoder *out, nj_key *const *layers, const unsigned *order, unsigned width, size_t row_count)
{
    const nj_key *columns[NJ_MAX_ARITY] = {0};
    for (unsigned level = 0; level < width; level++) columns[order[level]] = layers[level];
    nj_put_number(out, row_count);
    for (unsigned column = 0; column < width; column++) {
        char bytes[NJ_BATCH_ROWS * NJ_NUMBER_BYTES], *end = bytes;
        nj_key above = 0;
        for (size_t row = 0; row < row_count; above = columns[column][row++])
            end = nj_write_number(end, nj_zigzag((int64_t)nj_distance(above, columns[column][row])));
        nj_put_bytes(out, bytes, (size_t)(end - bytes));
    }
}

nj_status nj_get_rows(nj_ctx *cx, nj_decoder *in, unsigned width, nj_row_batch *batch)
{
    size_t row_count = nj_get_at_most(in, NJ_BATCH_ROWS);
    NJ_TRY(NJ_RESERVE(cx, batch->keys, width * row_count + NJ_SLACK_BYTES / sizeof(nj_key)));
    for (unsigned column = 0; column < width; column++) {
        nj_key *keys = batch->columns[column] = batch->keys.items + column * row_count, key = 0;
        for (size_t row = 0; row < row_count; row++)
            keys[row] = key = nj_key_after(key, (uint64_t)nj_unzigzag(nj_get_number(in)));
    }
    batch->row_count = in->failed ? 0 : row_count;
    return NJ_OK;
}
