#include "base/pool.h"
#include "io/target.h"
#include "sql/csv/csv.h"

#include <assert.h>

static nj_status put_field(nj_ctx *cx, const nj_csv_format *format, nj_slice text, nj_text *out)
{
    bool needs_quotes =
        (text.length == strlen(format->null) && !memcmp(text.text, format->null, text.length)) || !text.length;
    for (const char *mark = format->delimiter; *mark; mark++)
        needs_quotes |= memchr(text.text, *mark, text.length) != NULL;
    for (size_t at = 0; at < text.length; at++)
        needs_quotes |= text.text[at] == '"' || text.text[at] == '\r' || text.text[at] == '\n';
    if (!needs_quotes) return nj_text_append(cx, out, text.text, text.length);
    NJ_TRY(nj_text_append(cx, out, "\"", 1));
    for (size_t at = 0; at < text.length; at++)
        NJ_TRY(nj_text_append(cx, out, text.text[at] == '"' ? "\"\"" : text.text + at, text.text[at] == '"' ? 2 : 1));
    return nj_text_append(cx, out, "\"", 1);
}

/* With `row` NULL it is the header. */
static nj_status put_line(nj_ctx *cx, const nj_values *values, const nj_csv_format *format, const nj_sql_layout *layout,
                          const nj_key *row, nj_text texts[2])
{
    nj_text *out = &texts[0], *field = &texts[1];
    for (size_t i = 0; i < layout->columns.count; i++) {
        const nj_sql_stored_column *column = &layout->columns.items[i];
        if (i) NJ_TRY(nj_text_append(cx, out, format->delimiter, strlen(format->delimiter)));
        if (row && nj_sql_is_null(column->cell, row)) {
            NJ_TRY(nj_text_append(cx, out, format->null, strlen(format->null)));
            continue;
        }
        field->count = 0;
        NJ_TRY(row ? nj_sql_format(cx, values, column->cell.type, row[column->cell.field], field)
                   : nj_text_format(cx, field, "%s", column->name));
        NJ_TRY(put_field(cx, format, (nj_slice){field->count ? field->items : "", field->count}, out));
    }
    return nj_text_append(cx, out, "\n", 1);
}

enum { FIRST_PIECE_ROWS = 64, PIECE_BYTES = 1 << 15, PIECES_AT_ONCE = 32 };

/* Pieces that threads format side by side, to be written in order. */
typedef struct wave {
    const nj_values *values;
    const nj_csv_format *format;
    const nj_sql_layout *layout;
    const nj_sql_rows *rows;
    size_t first_row, piece_rows;
    nj_text pieces[PIECES_AT_ONCE];
} wave;

static nj_status put_piece(nj_ctx *cx, void *job, size_t index)
{
    wave *w = job;
    const size_t first = w->first_row + index * w->piece_rows, end = NJ_MIN(w->rows->count, first + w->piece_rows);
    nj_text texts[2] = {w->pieces[index]};
    nj_status rc = NJ_OK;
    if (!first && w->format->header == NJ_HEADER_PRESENT)
        rc = put_line(cx, w->values, w->format, w->layout, NULL, texts);
    for (size_t i = first; i < end && rc == NJ_OK; i++)
        rc = put_line(cx, w->values, w->format, w->layout, nj_sql_row(w->rows, i), texts);
    w->pieces[index] = texts[0];
    NJ_VEC_CLEAR(cx, texts[1]);
    return rc;
}

static nj_status write_waves(nj_ctx *cx, wave *w, nj_target *target)
{
    do {
        const size_t count = NJ_MIN(PIECES_AT_ONCE, (w->rows->count - w->first_row) / w->piece_rows + 1);
        assert(count);
        NJ_TRY(nj_parallel_for(cx, count, put_piece, w));
        size_t bytes = 0;
        for (size_t i = 0; i < count; i++) {
            NJ_TRY(nj_target_write(cx, target, &w->pieces[i]));
            bytes += w->pieces[i].count;
            w->pieces[i].count = 0;
        }
        w->first_row += count * w->piece_rows;
        const size_t row_bytes = bytes / (count * w->piece_rows) + 1;
        w->piece_rows = nj_piece_size(cx, PIECE_BYTES, 16) / row_bytes + 1;
    } while (w->first_row < w->rows->count);
    return NJ_OK;
}

nj_status nj_csv_write(nj_ctx *cx, const nj_io *io, const nj_csv_format *format, const nj_sql_layout *layout,
                       const nj_sql_rows *rows)
{
    const nj_directive directive = {.span = format->span};
    const nj_file file = nj_csv_file(io, format, &directive);
    wave w = {io->values, format, layout, rows, .piece_rows = nj_piece_size(cx, FIRST_PIECE_ROWS, 1)};
    nj_target target;
    nj_status rc = nj_target_open(cx, &file, &target);
    if (rc == NJ_OK) rc = write_waves(cx, &w, &target);
    for (size_t i = 0; i < PIECES_AT_ONCE; i++) NJ_VEC_CLEAR(cx, w.pieces[i]);
    return nj_target_close(cx, &target, rc);
}
