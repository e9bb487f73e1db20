#include "io/lines.h"

#include "io/causes.h"
#include "io/regular.h"

#include <inttypes.h>

void nj_line_reader_clear(nj_ctx *cx, nj_line_reader *reader)
{
    nj_loader_clear(cx, &reader->loader);
    nj_splitter_clear(cx, &reader->splitter);
    NJ_VEC_CLEAR(cx, reader->starts);
    NJ_VEC_CLEAR(cx, reader->unescaped);
}

/* Places the failure just recorded at some text of the row that was split last. */
static nj_status locate(nj_ctx *cx, const nj_line_reader *reader, nj_slice text)
{
    const char *line = reader->splitter.row.text;
    uint64_t number = reader->line_count + 1;
    for (const char *at = line; at < text.text; at++) {
        if (*at != '\n') continue;
        line = at + 1;
        number++;
    }
    nj_locate(cx, (nj_span){nj_file_label(reader->splitter.file), line, 0, (uint32_t)(text.text - line) + 1,
                            (uint32_t)text.length});
    cx->error.line = number;
    return cx->error.status;
}

static void warn(nj_ctx *cx, const nj_line_reader *reader)
{
    locate(cx, reader, reader->splitter.row);
    nj_file_warn(cx, reader->splitter.file);
}

static bool is_blank_from(const nj_splitter *row, size_t field)
{
    for (; field < row->cells.count; field++)
        if (nj_slice_trim(row->cells.items[field].text).length) return false;
    return true;
}

/* An empty value in quotes was meant. */
static bool is_blank(const nj_splitter *row)
{
    return is_blank_from(row, 0) && !(row->file->rfc4180 && memchr(row->row.text, '"', row->row.length));
}

static bool holds_only_symbols(const nj_file *file)
{
    for (unsigned i = 0; i < file->directive->arity; i++)
        if (file->directive->columns[i].type->kind != NJ_SYMBOL) return false;
    return true;
}

bool nj_empty_line_is_row(const nj_file *file)
{
    return file->field_count == 1 && holds_only_symbols(file);
}

/* A blank line is skipped unless it can be a row, of blank symbols. */
static bool is_filler(const nj_line_reader *reader)
{
    const nj_splitter *row = &reader->splitter;
    const nj_layout *layout = reader->layout;
    if (!is_blank(row)) return false;
    size_t needed = layout->has_surplus ? layout->field_count : row->file->field_count;
    return layout->awaits_header || row->cells.count < needed || !holds_only_symbols(row->file);
}

static nj_status fail_at_quote(nj_ctx *cx, const nj_line_reader *reader)
{
    const nj_splitter *row = &reader->splitter;
    nj_slice text = row->cells.items[row->cells.count - 1].text;
    nj_fail(cx, NJ_INVALID, "bad-quoting", "column %zu of %s: %s %s", row->cells.count, row->file->directive->relation,
            nj_show(text).text,
            row->quoting == NJ_QUOTE_UNCLOSED ? "has no closing quote" : "has no delimiter after its closing quote");
    nj_hint(cx, "A quote inside quotes is written twice, as in \"5\"\" disk\". The delimiter is %s.",
            nj_show(row->file->delimiter).text);
    return locate(cx, reader, (nj_slice){text.text - 1, text.length + 1});
}

static nj_status check_width(nj_ctx *cx, const nj_line_reader *reader)
{
    const nj_splitter *row = &reader->splitter;
    const nj_file *file = row->file;
    const nj_layout *layout = reader->layout;
    size_t count = row->cells.count;
    const char *plural = count == 1 ? "" : "s";
    nj_slice place = {row->row.text + row->row.length, 0};
    if (count < file->field_count) {
        size_t missing = count;
        while (file->column_of_field[missing] == NJ_UNUSED_FIELD) missing++;
        nj_fail(cx, NJ_INVALID, "ragged-row", "column %zu (%s) of %s is missing: the row %s has %zu column%s, not %u",
                missing + 1, file->directive->columns[file->column_of_field[missing]].name, file->directive->relation,
                nj_show(row->row).text, count, plural, file->field_count);
        nj_hint_at_row_width(cx, row, file->field_count, !layout->field_count);
        return locate(cx, reader, place);
    }
    if (!layout->field_count || count == layout->field_count) return NJ_OK;
    if (!layout->has_surplus && is_blank_from(row, file->field_count)) return NJ_OK; /* delimiters at the end */
    if (count > layout->field_count) place = row->cells.items[layout->field_count].text;
    nj_fail(cx, NJ_INVALID, "ragged-row", "the row %s of %s has %zu column%s, but line %" PRIu64 " has %zu",
            nj_show(row->row).text, file->directive->relation, count, plural, layout->first_line, layout->field_count);
    nj_hint_at_row_width(cx, row, layout->field_count, false);
    return locate(cx, reader, place);
}

static nj_status load_cell(nj_ctx *cx, nj_line_reader *reader, unsigned column, nj_cell cell)
{
    if (!cell.has_pairs) return nj_loader_parse(cx, &reader->loader, column, reader->loader.count, cell.text);
    NJ_TRY(NJ_RESERVE(cx, reader->unescaped, cell.text.length));
    size_t length = 0;
    for (size_t at = 0; at < cell.text.length; at += 1 + (cell.text.text[at] == '"'))
        reader->unescaped.items[length++] = cell.text.text[at];
    return nj_loader_parse_copy(cx, &reader->loader, column, (nj_slice){reader->unescaped.items, length});
}

static void warn_of_hidden_difference(nj_ctx *cx, nj_line_reader *reader)
{
    const nj_splitter *row = &reader->splitter;
    const nj_file *file = row->file;
    for (unsigned field = 0; field < file->field_count && reader->layout->doubts_symbols; field++) {
        int column = file->column_of_field[field];
        if (column == NJ_UNUSED_FIELD || !reader->loader.columns[column].texts) continue;
        nj_slice text = row->cells.items[field].text;
        const char *difference = nj_hidden_difference(text);
        if (!difference) continue;
        reader->layout->doubts_symbols = false;
        nj_fail(cx, NJ_INVALID, "hidden-character", "column %u (%s) of %s: %s has %s", field + 1,
                file->directive->columns[column].name, file->directive->relation, nj_show(text).text, difference);
        nj_hint(cx, "A symbol keeps its bytes, so this one differs from others that look the same.");
        locate(cx, reader, text);
        nj_file_warn(cx, file);
    }
}

static nj_status load_row(nj_ctx *cx, nj_line_reader *reader)
{
    const nj_splitter *row = &reader->splitter;
    const nj_file *file = row->file;
    nj_layout *layout = reader->layout;
    if (row->quoting != NJ_QUOTES_FINE) return fail_at_quote(cx, reader);
    if (is_filler(reader)) return NJ_OK;
    if (layout->awaits_header) {
        layout->awaits_header = false;
        if (nj_doubt_header(cx, row)) warn(cx, reader);
        return NJ_OK;
    }
    NJ_TRY(check_width(cx, reader));
    for (unsigned field = 0; field < file->field_count; field++) {
        int column = file->column_of_field[field];
        nj_cell cell = row->cells.items[field];
        if (column == NJ_UNUSED_FIELD || load_cell(cx, reader, (unsigned)column, cell) == NJ_OK) continue;
        if (nj_loader_explain(cx, &reader->loader, (unsigned)column, field, cell.text) != NJ_INVALID)
            return cx->error.status;
        nj_hint_at_stray_row(cx, row, !layout->field_count);
        return locate(cx, reader, cell.text);
    }
    reader->loader.count++;
    warn_of_hidden_difference(cx, reader);
    if (layout->doubts_blank_rows && row->cells.count > 1 && is_blank(row)) {
        layout->doubts_blank_rows = false;
        nj_doubt_blank_row(cx, row);
        warn(cx, reader);
    }
    if (layout->field_count) return NJ_OK;
    layout->field_count = row->cells.count;
    layout->has_surplus = !is_blank_from(row, file->field_count);
    layout->first_line = reader->line_count + 1;
    if (nj_doubt_first_row(cx, row)) warn(cx, reader);
    return NJ_OK;
}

nj_status nj_read_lines(nj_ctx *cx, nj_line_reader *reader, nj_slice text)
{
    const nj_file *file = reader->splitter.file;
    bool is_plain = text.length < INT32_MAX && nj_splits_plainly(file, text);
    char empty_first_field[] = {'\n', *file->delimiter.text};
    if (reader->layout->doubts_blank_rows && holds_only_symbols(file))
        is_plain &= !memmem(text.text, text.length, empty_first_field, sizeof empty_first_field);
    for (const char *at = text.text, *end = at + text.length; at < end;) {
        bool has_layout = reader->layout->field_count != 0;
        if (is_plain && has_layout) NJ_TRY(nj_read_regular_batch(cx, reader, &at, end));
        size_t row_limit = reader->loader.count ? 0 : has_layout ? reader->loader.capacity : 1;
        while (at < end && reader->loader.count < row_limit) {
            NJ_TRY(nj_split_row(cx, &reader->splitter, &at, end));
            NJ_TRY(load_row(cx, reader));
            reader->line_count += reader->splitter.line_count;
        }
        NJ_TRY(nj_loader_flush(cx, &reader->loader));
    }
    return NJ_OK;
}
