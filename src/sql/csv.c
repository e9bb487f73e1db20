#include "sql/csv.h"

#include "io/target.h"

#include <stdio.h>

enum { BLOCK_BYTES = 1 << 20 };

static nj_status read_truth(nj_ctx *cx, const nj_sql_item *option, nj_key *out)
{
    const char *text = option->value->text;
    if (!nj_sql_parse_value(NJ_SQL_TYPE(BOOLEAN), (nj_slice){text, strlen(text)}, out)) return NJ_OK;
    return nj_fail_at(cx, option->value->span, "bad-option", "%s must be true or false", option->name.text);
}

nj_status nj_csv_describe(nj_ctx *cx, const char *path, nj_span span, const nj_sql_items *options, nj_csv_format *out)
{
    const char *extension = strrchr(path, '.');
    *out = (nj_csv_format){
        .path = path, .delimiter = extension && !strcmp(extension, ".tsv") ? "\t" : ",", .null = "", .span = span};
    for (size_t i = 0; i < options->count; i++) {
        const nj_sql_item *option = &options->items[i];
        const char *name = option->name.text, *value = option->value->text;
        nj_key truth = 0;
        if (!strcmp(name, "header") || !strcmp(name, "sync")) {
            NJ_TRY(read_truth(cx, option, &truth));
            if (*name == 's')
                out->syncs = truth;
            else
                out->header = truth ? NJ_HEADER_PRESENT : NJ_HEADER_ABSENT;
        } else if (!strcmp(name, "delimiter") || !strcmp(name, "delim")) {
            out->delimiter = strcmp(value, "\\t") != 0 ? value : "\t";
            if (!*value || strpbrk(value, "\"\r\n"))
                return nj_fail_at(cx, option->value->span, "bad-option",
                                  "a delimiter cannot be empty, or hold a quote or a line end");
        } else if (!strcmp(name, "null")) {
            out->null = value;
        } else if (strcmp(name, "format") != 0 || strcasecmp(value, "csv") != 0) {
            nj_fail_at(cx, option->name.span, "bad-option", "the option %s is not supported%s", name,
                       strcmp(name, "format") != 0 ? "" : " with this value");
            return nj_hint(cx, "There are HEADER, DELIMITER, NULL, SYNC and FORMAT csv.");
        }
    }
    if (!strpbrk(out->null, "\"\r\n") && !strstr(out->null, out->delimiter)) return NJ_OK;
    return nj_fail_at(cx, span, "bad-option", "the text for NULL cannot hold the delimiter, a quote or a line end");
}

static nj_file file_of(const nj_io *io, const nj_csv_format *format, const nj_directive *directive)
{
    return (nj_file){.io = io,
                     .directive = directive,
                     .path = format->path,
                     .delimiter = {format->delimiter, strlen(format->delimiter)},
                     .rfc4180 = true};
}

nj_status nj_csv_open(nj_ctx *cx, const nj_io *io, const nj_csv_format *format, nj_csv_reader *r)
{
    *r = (nj_csv_reader){.cx = cx,
                         .format = format,
                         .directive = {.span = format->span},
                         .splitter = {.file = &r->file, .line_count = 1}};
    r->file = file_of(io, format, &r->directive);
    return nj_source_open(cx, &r->file, &r->source);
}

void nj_csv_close(nj_csv_reader *r)
{
    nj_source_close(r->cx, &r->source);
    nj_splitter_clear(r->cx, &r->splitter);
    NJ_VEC_CLEAR(r->cx, r->text);
    NJ_VEC_CLEAR(r->cx, r->unquoted);
}

nj_status nj_csv_locate(const nj_csv_reader *r)
{
    nj_diagnostic *error = &r->cx->error;
    if (error->status != NJ_INVALID) return error->status;
    nj_locate(r->cx, (nj_span){.file = r->format->path, .line = (uint32_t)r->line});
    error->excerpt[0] = '\0';
    return NJ_INVALID;
}

/* Some spreadsheets end lines with a carriage return alone. */
static void mend_line_ends(nj_csv_reader *r)
{
    if (!r->line && r->text.count && memchr(r->text.items, '\r', r->text.count)) {
        bool is_quoted = false;
        size_t at = 0;
        for (; at < r->text.count && (is_quoted || !strchr("\r\n", r->text.items[at])); at++)
            is_quoted ^= r->text.items[at] == '"';
        r->has_bare_returns = at + 1 < r->text.count && r->text.items[at] == '\r' && r->text.items[at + 1] != '\n';
    }
    bool is_quoted = false;
    for (size_t at = 0; r->has_bare_returns && at < r->text.count; at++) {
        is_quoted ^= r->text.items[at] == '"';
        if (!is_quoted && r->text.items[at] == '\r') r->text.items[at] = '\n';
    }
}

static nj_status refill(nj_csv_reader *r)
{
    nj_text *text = &r->text;
    if (r->end) memmove(text->items, text->items + r->end, text->count -= r->end);
    for (r->at = r->end = 0; !r->end;) {
        NJ_TRY(nj_check_interrupt(r->cx));
        NJ_TRY(nj_source_fill(r->cx, &r->source, text, 2 * text->count + nj_piece_size(r->cx, BLOCK_BYTES, 64)));
        mend_line_ends(r);
        if (r->source.ended) {
            if (text->count && text->items[text->count - 1] != '\n') NJ_TRY(nj_text_append(r->cx, text, "\n", 1));
            r->end = text->count;
            break;
        }
        r->end = nj_whole_rows_length(&r->file, (nj_slice){text->items, text->count});
    }
    return NJ_OK;
}

static nj_status fail_width(const nj_csv_reader *r, size_t width)
{
    const nj_slice row = r->splitter.row;
    const size_t count = r->splitter.cells.count;
    nj_fail(r->cx, NJ_INVALID, "bad-row", "this row has %zu field%s, not %zu", count, count == 1 ? "" : "s", width);
    for (const char *other = ",;\t|"; *other; other++)
        if (count < width && *other != *r->format->delimiter && memchr(row.text, *other, row.length))
            nj_hint(r->cx, "If its fields are separated by %s, give the option DELIMITER '%s'.",
                    *other == '\t' ? "tabs" : (char[]){'"', *other, '"', 0},
                    *other == '\t' ? "\\t" : (char[]){*other, 0});
    if (count > width) nj_hint(r->cx, "A field that holds the delimiter must be in double quotes.");
    return nj_csv_locate(r);
}

/* A blank line is a row only where there is one column, and so it can be a NULL. */
nj_status nj_csv_next(nj_csv_reader *r, size_t width)
{
    nj_splitter *splitter = &r->splitter;
    do {
        if (r->at == r->end) NJ_TRY(refill(r));
        if (!(r->has_row = r->at < r->end)) return NJ_OK;
        const char *at = r->text.items + r->at;
        r->line += splitter->line_count;
        NJ_TRY(nj_split_row(r->cx, splitter, &at, r->text.items + r->end));
        r->at = (size_t)(at - r->text.items);
    } while (width != 1 && splitter->cells.count == 1 && !nj_slice_trim(splitter->row).length);
    if (splitter->quoting) {
        nj_fail(r->cx, NJ_INVALID, "bad-row",
                splitter->quoting == NJ_QUOTE_UNCLOSED ? "a quote in this row is never closed"
                                                       : "there is text after a field's closing quote");
        nj_hint(r->cx, "Inside quotes, a quote is written twice.");
        return nj_csv_locate(r);
    }
    while (width && splitter->cells.count > width && !splitter->cells.items[splitter->cells.count - 1].text.length)
        splitter->cells.count--;
    if (width && splitter->cells.count != width) return fail_width(r, width);
    if (width < 2 || r->has_warned || splitter->row.length != (width - 1) * r->file.delimiter.length) return NJ_OK;
    nj_fail(r->cx, NJ_INVALID, "empty-row", "every field of this row is empty, and it is loaded so");
    nj_hint(r->cx, "A spreadsheet saves its blank rows like this. Delete them if they are not data.");
    nj_csv_locate(r);
    nj_file_warn(r->cx, &r->file);
    r->has_warned = true;
    return NJ_OK;
}

bool nj_csv_is_null(const nj_csv_reader *r, size_t field, bool is_text)
{
    const nj_slice text = r->splitter.cells.items[field].text;
    if (!is_text && !nj_slice_trim(text).length) return true;
    bool is_quoted = text.text > r->splitter.row.text && text.text[-1] == '"';
    return !is_quoted && text.length == strlen(r->format->null) && !memcmp(text.text, r->format->null, text.length);
}

nj_status nj_csv_text(nj_csv_reader *r, size_t field, nj_slice *out)
{
    const nj_cell cell = r->splitter.cells.items[field];
    *out = cell.text;
    if (!nj_is_utf8(cell.text.text, cell.text.length) || memchr(cell.text.text, 0, cell.text.length)) {
        nj_fail(r->cx, NJ_INVALID, "bad-encoding", "field %zu is not text in UTF-8", field + 1);
        nj_hint(r->cx, "The file may be in Windows-1252 or Latin-1. Save it as \"CSV UTF-8\".");
        return nj_csv_locate(r);
    }
    if (!cell.has_pairs) return NJ_OK;
    NJ_TRY(NJ_RESERVE(r->cx, r->unquoted, cell.text.length));
    size_t length = 0;
    for (size_t at = 0; at < cell.text.length; at += cell.text.text[at] == '"' ? 2 : 1)
        r->unquoted.items[length++] = cell.text.text[at];
    *out = (nj_slice){r->unquoted.items, length};
    return NJ_OK;
}

static nj_status fail_field(nj_csv_reader *r, const nj_sql_stored_column *column, nj_sql_outcome outcome, nj_slice text)
{
    nj_text cause = {0};
    const nj_sql_type type = column->cell.type;
    nj_status rc = nj_sql_describe_outcome(r->cx, outcome, type, &text, &cause);
    if (rc == NJ_OK) rc = nj_fail(r->cx, NJ_INVALID, "bad-value", "in column \"%s\", %s", column->name, cause.items);
    NJ_VEC_CLEAR(r->cx, cause);
    if (rc != NJ_INVALID || outcome != NJ_SQL_MALFORMED) return nj_csv_locate(r);
    if (r->line == 1 && r->format->header == NJ_HEADER_UNSTATED)
        nj_hint(r->cx, "If this line is a header, give the option HEADER.");
    else if (nj_sql_is_numeric(type) && memchr(text.text, ',', text.length))
        nj_hint(r->cx, "A number has no thousands separator, and a point before its decimals.");
    else if (type.base == NJ_TYPE_DATE || type.base == NJ_TYPE_TIMESTAMP)
        nj_hint(r->cx, "Write dates as YYYY-MM-DD, and times as HH:MM:SS.");
    else
        nj_hint(r->cx, "If this stands for a missing value, name it in the option NULL.");
    return nj_csv_locate(r);
}

nj_status nj_csv_read_field(nj_csv_reader *r, size_t field, const nj_sql_stored_column *column, nj_key *row)
{
    const nj_sql_cell cell = column->cell;
    const bool is_text = cell.type.base == NJ_TYPE_TEXT, is_null = nj_csv_is_null(r, field, is_text);
    nj_slice text = is_null ? (nj_slice){"", 0} : r->splitter.cells.items[field].text;
    if (cell.tag_field != NJ_NO_FIELD)
        row[cell.tag_field] = is_null;
    else if (is_null)
        return nj_sql_fail_null(r->cx, column), nj_csv_locate(r);
    row[cell.field] = 0;
    if (!is_text) {
        nj_sql_outcome outcome = is_null ? NJ_SQL_HAS_VALUE : nj_sql_parse_value(cell.type, text, &row[cell.field]);
        return outcome ? fail_field(r, column, outcome, text) : NJ_OK;
    }
    if (!is_null) NJ_TRY(nj_csv_text(r, field, &text));
    if (cell.type.limit && text.length > cell.type.limit && nj_character_count(text) > cell.type.limit)
        return fail_field(r, column, NJ_SQL_TOO_LONG, text);
    return nj_symbol_intern(r->cx, r->file.io->values, text.text, text.length, &row[cell.field]);
}

static nj_status put_field(nj_ctx *cx, const nj_csv_format *format, nj_slice text, nj_text *out)
{
    bool needs_quotes =
        (text.length == strlen(format->null) && !memcmp(text.text, format->null, text.length)) || !text.length;
    for (size_t at = 0; at < text.length; at++)
        needs_quotes |= strchr("\"\r\n", text.text[at]) || strchr(format->delimiter, text.text[at]);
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
    const nj_file file = file_of(io, format, &directive);
    nj_target target;
    nj_text texts[2] = {0};
    nj_status rc = nj_target_open(cx, &file, &target);
    if (rc == NJ_OK && format->header == NJ_HEADER_PRESENT) rc = put_line(cx, io->values, format, layout, NULL, texts);
    for (size_t i = 0; i < rows->count && rc == NJ_OK; i++) {
        rc = put_line(cx, io->values, format, layout, nj_sql_row(rows, i), texts);
        if (rc != NJ_OK || texts->count < BLOCK_BYTES) continue;
        rc = nj_target_write(cx, &target, texts);
        texts->count = 0;
    }
    if (rc == NJ_OK && texts->count) rc = nj_target_write(cx, &target, texts);
    for (size_t i = 0; i < NJ_COUNT(texts); i++) NJ_VEC_CLEAR(cx, texts[i]);
    return nj_target_close(cx, &target, rc);
}
