#include "io/target.h"
#include "sql/csv/csv.h"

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

nj_status nj_csv_write(nj_ctx *cx, const nj_io *io, const nj_csv_format *format, const nj_sql_layout *layout,
                       const nj_sql_rows *rows)
{
    const nj_directive directive = {.span = format->span};
    const nj_file file = nj_csv_file(io, format, &directive);
    nj_target target;
    nj_text texts[2] = {0};
    nj_status rc = nj_target_open(cx, &file, &target);
    if (rc == NJ_OK && format->header == NJ_HEADER_PRESENT) rc = put_line(cx, io->values, format, layout, NULL, texts);
    for (size_t i = 0; i < rows->count && rc == NJ_OK; i++) {
        rc = put_line(cx, io->values, format, layout, nj_sql_row(rows, i), texts);
        if (rc != NJ_OK || texts->count < NJ_CSV_BLOCK_BYTES) continue;
        rc = nj_target_write(cx, &target, texts);
        texts->count = 0;
    }
    if (rc == NJ_OK && texts->count) rc = nj_target_write(cx, &target, texts);
    for (size_t i = 0; i < NJ_COUNT(texts); i++) NJ_VEC_CLEAR(cx, texts[i]);
    return nj_target_close(cx, &target, rc);
}
