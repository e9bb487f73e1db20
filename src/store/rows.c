#include "store/rows.h"

enum { LEAST_BLOCK_ROWS = 16, MOST_BLOCK_ROWS = 1 << 16 };

static bool fits(const nj_set *column, const nj_key *keys, size_t count)
{
    if (column->shape == NJ_WIDE) return true;
    /* The lowest base has only the upper half of its range; the other half would wrap. */
    nj_key floor = column->base == INT64_MIN ? INT64_MIN : column->base + INT32_MIN;
    uint64_t outside = 0;
    for (size_t i = 0; i < count; i++) outside |= nj_distance(floor, keys[i]);
    return !(outside >> (column->base == INT64_MIN ? 31 : 32));
}

/* A column that was once wide stays so, lest every stray value begin another block. */
static nj_status add_block(nj_ctx *cx, nj_rows *rows, const nj_key *const *columns, unsigned arity, size_t from,
                           size_t row_count)
{
    const nj_block *last = rows->blocks.count ? rows->blocks.items[rows->blocks.count - 1] : NULL;
    size_t capacity = NJ_MAX(NJ_MAX(rows->count / 4, row_count), LEAST_BLOCK_ROWS);
    capacity = NJ_MIN(capacity, nj_piece_size(cx, MOST_BLOCK_ROWS, 16));
    nj_set shapes[NJ_MAX_ARITY];
    size_t header_bytes = sizeof(nj_block) + arity * sizeof(nj_set), bytes = header_bytes;
    for (unsigned i = 0; i < arity; i++) {
        shapes[i] = last ? last->columns[i] : (nj_set){.base = nj_narrow_base(columns[i][from])};
        if (cx->host->wide_keys || !fits(&shapes[i], columns[i] + from, row_count)) shapes[i] = nj_wide_set(NULL, 0);
        bytes += capacity << (2 + shapes[i].shape);
    }
    NJ_TRY(NJ_RESERVE(cx, rows->blocks, rows->blocks.count + 1));
    nj_block *block = nj_alloc(cx, 1, bytes);
    if (!block) return NJ_NOMEM;
    *block = (nj_block){0, (uint32_t)capacity};
    char *data = (char *)block + header_bytes;
    for (unsigned i = 0; i < arity; i++) {
        block->columns[i] = (nj_set){data, shapes[i].base, 0, shapes[i].shape};
        data += capacity << (2 + shapes[i].shape);
    }
    rows->blocks.items[rows->blocks.count++] = block;
    return NJ_OK;
}

nj_status nj_rows_append(nj_ctx *cx, nj_rows *rows, const nj_key *const *columns, size_t row_count)
{
    unsigned arity = rows->arity;
    for (size_t done = 0; done < row_count;) {
        nj_block *block = rows->blocks.count ? rows->blocks.items[rows->blocks.count - 1] : NULL;
        size_t count = block ? NJ_MIN(row_count - done, block->capacity - block->count) : 0;
        for (unsigned i = 0; count && i < arity; i++)
            if (!fits(&block->columns[i], columns[i] + done, count)) count = 0;
        if (!count) {
            NJ_TRY(add_block(cx, rows, columns, arity, done, NJ_MIN(row_count - done, MOST_BLOCK_ROWS)));
            continue;
        }
        for (unsigned i = 0; i < arity; i++) {
            const nj_key *restrict keys = columns[i] + done;
            void *end = (void *)nj_array_slice(&block->columns[i], block->count, block->count).data;
            if (block->columns[i].shape == NJ_WIDE)
                memcpy(end, keys, count * sizeof *keys);
            else
                for (size_t row = 0; row < count; row++) ((nj_narrow *)end)[row] = (int32_t)(uint32_t)keys[row];
        }
        block->count += (uint32_t)count;
        rows->count += count;
        done += count;
    }
    return NJ_OK;
}

nj_status nj_rows_add(nj_ctx *cx, nj_rows *rows, const nj_key *row)
{
    const nj_key *columns[NJ_MAX_ARITY];
    for (unsigned i = 0; i < rows->arity; i++) columns[i] = row + i;
    return nj_rows_append(cx, rows, columns, 1);
}

nj_status nj_rows_append_packed(nj_ctx *cx, nj_rows *rows, const nj_key *keys, size_t row_count)
{
    nj_key batch[8 * NJ_MAX_ARITY];
    const nj_key *columns[NJ_MAX_ARITY];
    for (size_t done = 0, count = 0; done < row_count; done += count) {
        count = NJ_MIN(row_count - done, NJ_COUNT(batch) / rows->arity);
        for (unsigned i = 0; i < rows->arity; i++) {
            columns[i] = batch + i * count;
            for (size_t row = 0; row < count; row++) batch[i * count + row] = keys[(done + row) * rows->arity + i];
        }
        NJ_TRY(nj_rows_append(cx, rows, columns, count));
    }
    return NJ_OK;
}

nj_status nj_rows_take(nj_ctx *cx, nj_rows *rows, nj_rows *other)
{
    NJ_TRY(NJ_RESERVE(cx, rows->blocks, rows->blocks.count + other->blocks.count));
    for (size_t i = 0; i < other->blocks.count; i++) rows->blocks.items[rows->blocks.count++] = other->blocks.items[i];
    rows->count += other->count;
    other->count = 0;
    NJ_VEC_CLEAR(cx, other->blocks);
    return NJ_OK;
}

void nj_rows_clear(nj_ctx *cx, nj_rows *rows)
{
    for (size_t i = 0; i < rows->blocks.count; i++) nj_free(cx, rows->blocks.items[i]);
    NJ_VEC_CLEAR(cx, rows->blocks);
    rows->count = 0;
}
