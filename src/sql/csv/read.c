#include "io/causes.h"
#include "sql/csv/csv.h"

enum { BLOCK_BYTES = 1 << 20 };

nj_status nj_csv_open(nj_ctx *cx, const nj_io *io, const nj_csv_format *format, nj_csv_reader *r)
{
    *r = (nj_csv_reader){.cx = cx,
                         .format = format,
                         .directive = {.span = format->span},
                         .splitter = {.file = &r->file, .line_count = 1}};
    r->file = nj_csv_file(io, format, &r->directive);
    return nj_source_open(cx, &r->file, &r->source);
}

void nj_csv_close(nj_csv_reader *r)
{
    nj_source_close(r->cx, &r->source);
    nj_splitter_clear(r->cx, &r->splitter);
    NJ_VEC_CLEAR(r->cx, r->text);
    NJ_VEC_CLEAR(r->cx, r->unquoted);
}

static nj_status locate(const nj_csv_reader *r, uint64_t line)
{
    nj_diagnostic *error = &r->cx->error;
    if (error->status != NJ_INVALID) return error->status;
    nj_locate(r->cx, (nj_span){.file = r->format->path, .line = (uint32_t)line});
    error->excerpt[0] = '\0';
    return NJ_INVALID;
}

nj_status nj_csv_locate(const nj_csv_reader *r)
{
    return locate(r, r->line);
}

void nj_csv_warn(const nj_csv_reader *r, uint64_t line)
{
    locate(r, line);
    if (!r->is_quiet) nj_file_warn(r->cx, &r->file);
}

/* Some spreadsheets end lines with a carriage return alone. */
static void mend_line_ends(nj_csv_reader *r)
{
    if (!r->line && r->text.count && memchr(r->text.items, '\r', r->text.count)) {
        bool in_quotes = false;
        size_t at = 0;
        for (; at < r->text.count && (in_quotes || !strchr("\r\n", r->text.items[at])); at++)
            in_quotes ^= r->text.items[at] == '"';
        r->has_bare_returns = at + 1 < r->text.count && r->text.items[at] == '\r' && r->text.items[at + 1] != '\n';
    }
    bool in_quotes = false;
    for (size_t at = 0; r->has_bare_returns && at < r->text.count; at++) {
        in_quotes ^= r->text.items[at] == '"';
        if (!in_quotes && r->text.items[at] == '\r') r->text.items[at] = '\n';
    }
}

static nj_status refill(nj_csv_reader *r)
{
    nj_text *text = &r->text;
    r->last_row = (nj_slice){0};
    r->has_read_ahead = false;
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

static bool hint_at_totals(const nj_csv_reader *r)
{
    const bool is_labelled = r->row_count > 1 && nj_has_totals_label(&r->file, r->splitter.row);
    if (is_labelled) nj_hint(r->cx, "This looks like a row of totals. If so, remove it.");
    return is_labelled;
}

static void hint_at_width(const nj_csv_reader *r, size_t width)
{
    const nj_slice row = r->splitter.row;
    const size_t count = r->splitter.cells.count;
    if (r->row_count == 1 && row.length > 3 && !strncmp(row.text, "sep=", 4)) {
        nj_hint(r->cx,
                "This line tells a spreadsheet the delimiter. Remove it, and give that as the option DELIMITER.");
        return;
    }
    for (const char *other = ";\t|,"; *other && count < width; other++) {
        if (*other == *r->format->delimiter || !memchr(row.text, *other, row.length)) continue;
        nj_hint(r->cx, "If its fields are separated by %s, give the option DELIMITER '%s'.",
                *other == '\t' ? "tabs" : (char[]){'"', *other, '"', 0}, *other == '\t' ? "\\t" : (char[]){*other, 0});
        return;
    }
    if (r->row_count == 1)
        nj_hint(r->cx, count > width ? "If the file has more columns than the table, SELECT some of them FROM read_csv."
                                     : "If this is a title, remove it. If the file lacks columns, list the others, as "
                                       "in COPY t (a, b) FROM.");
    else if (count > width)
        nj_hint(r->cx, "A field that holds the delimiter must be in double quotes.%s",
                r->row_count == 2 || width == 1 ? " If the first line is a title, remove it." : "");
    else if (!hint_at_totals(r))
        nj_hint(r->cx, "A value is missing, or a line break has cut a row in two.");
}

static nj_status check_row(nj_csv_reader *r, size_t width)
{
    nj_splitter *splitter = &r->splitter;
    if (splitter->quoting) {
        nj_fail(r->cx, NJ_INVALID, "bad-row",
                splitter->quoting == NJ_QUOTE_UNCLOSED ? "a quote in this row is never closed"
                                                       : "there is text after a field's closing quote");
        nj_hint(r->cx, "Inside quotes, a quote is written twice.");
        return nj_csv_locate(r);
    }
    while (width && splitter->cells.count > width && !splitter->cells.items[splitter->cells.count - 1].text.length)
        splitter->cells.count--;
    const size_t count = splitter->cells.count;
    if (!width || count == width) return NJ_OK;
    nj_fail(r->cx, NJ_INVALID, "bad-row", "this row has %zu field%s, not %zu", count, count == 1 ? "" : "s", width);
    hint_at_width(r, width);
    return nj_csv_locate(r);
}

/* A blank line is a row only where there is one column, and so it can be a NULL. */
nj_status nj_csv_next(nj_csv_reader *r, size_t width)
{
    nj_splitter *splitter = &r->splitter;
    do {
        if (r->at == r->end && !(r->source.ended && r->end && r->end == r->text.count)) NJ_TRY(refill(r));
        if (!(r->has_row = r->at < r->end))
            return r->is_quiet || !r->last_row.length ? NJ_OK
                                                      : nj_warn_of_totals(r->cx, &r->file, r->last_row, r->last_line);
        const char *at = r->text.items + r->at;
        r->line += splitter->line_count;
        NJ_TRY(nj_split_row(r->cx, splitter, &at, r->text.items + r->end));
        r->at = (size_t)(at - r->text.items);
    } while (width != 1 && splitter->cells.count == 1 && !nj_slice_trim(splitter->row).length);
    r->row_count++;
    const bool is_blank = splitter->row.length == (splitter->cells.count - 1) * r->file.delimiter.length;
    if (!is_blank) r->last_row = splitter->row, r->last_line = r->line;
    NJ_TRY(check_row(r, width));
    if (width < 2 || !is_blank || r->has_blank_row) return NJ_OK;
    nj_fail(r->cx, NJ_INVALID, "empty-row", "every field of this row is empty, and it is loaded so");
    nj_hint(r->cx, "A spreadsheet saves its blank rows like this. Delete them if they are not data.");
    nj_csv_warn(r, r->line);
    r->has_blank_row = true;
    return NJ_OK;
}

static bool is_quoted(const nj_csv_reader *r, nj_slice text)
{
    return text.text > r->splitter.row.text && text.text[-1] == '"';
}

void nj_csv_check_spacing(const nj_csv_reader *r)
{
    bool has_word = false;
    for (size_t i = 1; i < r->splitter.cells.count; i++) {
        const nj_slice text = r->splitter.cells.items[i].text;
        if (text.length && (*text.text != ' ' || is_quoted(r, text))) return;
        has_word |= nj_slice_trim(text).length && nj_sql_parse_value(NJ_SQL_TYPE(FLOAT), text, &(nj_key){0}) &&
                    nj_sql_parse_value(NJ_SQL_TYPE(TIMESTAMP), text, &(nj_key){0});
    }
    if (!has_word) return;
    nj_fail(r->cx, NJ_INVALID, "possible-spacing", "a space follows each delimiter, and is read as part of a text");
    nj_hint(r->cx, "If it is not, give the option DELIMITER '%s '.", r->format->delimiter);
    nj_csv_warn(r, r->line);
}

bool nj_csv_is_null(const nj_csv_reader *r, size_t field, bool is_text)
{
    const nj_slice text = r->splitter.cells.items[field].text;
    if (!is_text && !nj_slice_trim(text).length) return true;
    return !is_quoted(r, text) && text.length == strlen(r->format->null) &&
           !memcmp(text.text, r->format->null, text.length);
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

static void hint_at_value(const nj_csv_reader *r, nj_sql_type type, nj_slice text)
{
    bool has_digit = false;
    for (size_t i = 0; i < text.length; i++) has_digit |= text.text[i] >= '0' && text.text[i] <= '9';
    const bool is_numeric = nj_sql_is_numeric(type);
    if (r->row_count == 1 && r->format->header == NJ_HEADER_UNSTATED)
        nj_hint(r->cx, "If this line is a header, give the option HEADER.");
    else if (hint_at_totals(r) || (is_numeric && nj_hint_at_notation(r->cx, text)))
        return;
    else if (!has_digit || *text.text == '#') /* as in #DIV/0! */
        nj_hint(r->cx, "If this stands for a missing value, name it in the option NULL.%s",
                r->row_count == 2 ? " If the line gives units or more names, remove it." : "");
    else if (type.base == NJ_TYPE_DATE || type.base == NJ_TYPE_TIMESTAMP)
        nj_hint(r->cx, "Write dates as YYYY-MM-DD, and times as HH:MM:SS.");
    else if (is_numeric && nj_has_comma_among_digits(text))
        nj_hint(r->cx, "A number has no thousands separator, and a point before its decimals.");
    else if (is_numeric && !nj_sql_parse_value(NJ_SQL_TYPE(FLOAT), text, &(nj_key){0}))
        nj_hint(r->cx, "An INTEGER has no point or exponent. Declare the column as DECIMAL or DOUBLE for those.");
    else if (is_numeric)
        nj_hint(r->cx, "Write the number alone, without a unit or mark; or declare the column as TEXT.");
}

static nj_status fail_field(nj_csv_reader *r, const nj_sql_stored_column *column, nj_sql_outcome outcome, nj_slice text)
{
    nj_text cause = {0};
    const nj_sql_type type = column->cell.type;
    nj_status rc = nj_sql_describe_outcome(r->cx, outcome, type, &text, &cause);
    if (rc == NJ_OK) rc = nj_fail(r->cx, NJ_INVALID, "bad-value", "in column \"%s\", %s", column->name, cause.items);
    NJ_VEC_CLEAR(r->cx, cause);
    if (rc != NJ_INVALID || outcome != NJ_SQL_MALFORMED) return nj_csv_locate(r);
    hint_at_value(r, type, nj_slice_trim(text));
    return nj_csv_locate(r);
}

nj_status nj_csv_parse_field(nj_csv_reader *r, size_t field, const nj_sql_stored_column *column, nj_key *row,
                             nj_slice *out)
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
    *out = text;
    return NJ_OK;
}

nj_status nj_csv_read_field(nj_csv_reader *r, size_t field, const nj_sql_stored_column *column, nj_key *row)
{
    nj_slice text = {0};
    NJ_TRY(nj_csv_parse_field(r, field, column, row, &text));
    return text.text ? nj_symbol_intern(r->cx, r->file.io->values, text.text, text.length, &row[column->cell.field])
                     : NJ_OK;
}
