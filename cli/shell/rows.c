#include "shell/rows.h"

#include "terminal.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

enum { OUTPUT_BYTES = 1 << 16, MEASURED_ROWS = 10000, WIDEST_PADDING = 60 };

typedef struct printing {
    session *s;
    nj_cursor *rows;
    const nj_column *columns;
    unsigned column_count;
    buffer out;
    bool ok;
} printing;

static printing start_printing(session *s, nj_cursor *rows)
{
    printing p = {.s = s, .rows = rows, .ok = true};
    p.columns = nj_cursor_columns(rows, &p.column_count);
    return p;
}

static const nj_datum *next_row(printing *p)
{
    if (p->out.length >= OUTPUT_BYTES) {
        terminal_print(NULL, p->out.bytes, p->out.length);
        buffer_truncate(&p->out, 0);
    }
    return p->ok && !terminal_was_interrupted() && !terminal_output_failed() ? nj_next_row(p->rows) : NULL;
}

static bool finish_printing(printing *p)
{
    terminal_print(NULL, p->out.bytes, p->out.length);
    if (p->out.is_exhausted) p->ok = session_fail_for_memory(p->s);
    buffer_clear(&p->out);
    return p->ok;
}

typedef struct escaping {
    buffer *to;
    bool all_controls;
} escaping;

static void add_escaped(void *user, const char *text, size_t length)
{
    const escaping *e = user;
    buffer_add_escaped(e->to, text, length, e->all_controls);
}

static void add_value(printing *p, const nj_datum *value, buffer *to)
{
    escaping e = {to, p->s->shows_tables};
    p->ok = p->ok && session_check(p->s, nj_print_datum(p->s->db, value, (nj_printer){add_escaped, &e}));
}

static void add_with_tabs(printing *p, const nj_datum *row)
{
    for (unsigned i = 0; i < p->column_count; i++) {
        if (i) buffer_add(&p->out, "\t");
        add_value(p, &row[i], &p->out);
    }
    buffer_add(&p->out, "\n");
}

/* In a terminal's cells. A byte that is no character takes one. */
static size_t width_of(const char *text)
{
    size_t width = 0;
    for (size_t left = strlen(text); left;) {
        wchar_t character = 0;
        size_t bytes = mbrtowc(&character, text, left, &(mbstate_t){0});
        const int cells = bytes <= left ? wcwidth(character) : -1;
        if (bytes > left) bytes = 1;
        width += cells >= 0 ? (size_t)cells : ((unsigned char)*text & 0xC0) != 0x80;
        text += bytes;
        left -= bytes;
    }
    return width;
}

static bool is_numeric(nj_data_type type)
{
    return type == NJ_TYPE_INTEGER || type == NJ_TYPE_UNSIGNED || type == NJ_TYPE_FLOAT || type == NJ_TYPE_DECIMAL;
}

static void add_repeated(buffer *to, const char *text, size_t count)
{
    while (count--) buffer_add(to, text);
}

/* `cell` is the first of a row's, each of which ends with a NUL. Returns the next row's. */
static const char *add_aligned(printing *p, const char *cell, const size_t *widths)
{
    for (unsigned i = 0; i < p->column_count; i++, cell += strlen(cell) + 1) {
        const size_t width = width_of(cell), padding = widths[i] > width ? widths[i] - width : 0;
        const bool is_right_aligned = is_numeric(p->columns[i].type);
        add_repeated(&p->out, " ", (i ? 2 : 0) + (is_right_aligned ? padding : 0));
        buffer_add(&p->out, cell);
        if (!is_right_aligned && i + 1 < p->column_count) add_repeated(&p->out, " ", padding);
    }
    buffer_add(&p->out, "\n");
    return cell;
}

static void end_cell(buffer *cells, size_t start, size_t *widest)
{
    buffer_append(cells, "", 1);
    const size_t width = cells->is_exhausted ? 0 : width_of(cells->bytes + start);
    if (width > *widest) *widest = width < WIDEST_PADDING ? width : WIDEST_PADDING;
}

/* Appends the cells of some rows, and widens the columns to hold them. False once there are no more. */
static bool measure_rows(printing *p, buffer *cells, size_t *widths)
{
    for (size_t count = 0; count < MEASURED_ROWS; count++) {
        const nj_datum *row = next_row(p);
        if (!row) return false;
        for (unsigned i = 0; i < p->column_count; i++) {
            const size_t start = cells->length;
            add_value(p, &row[i], cells);
            end_cell(cells, start, &widths[i]);
        }
    }
    return true;
}

static void add_table(printing *p, size_t *widths)
{
    buffer cells = {0};
    for (unsigned i = 0; i < p->column_count; i++) {
        const size_t start = cells.length;
        buffer_add_escaped(&cells, p->columns[i].name, strlen(p->columns[i].name), true);
        end_cell(&cells, start, &widths[i]);
    }
    for (bool has_more = true, is_first = true; has_more; is_first = false) {
        has_more = measure_rows(p, &cells, widths);
        if (cells.is_exhausted) break;
        const char *cell = is_first ? add_aligned(p, cells.bytes, widths) : cells.bytes;
        for (unsigned i = 0; is_first && i < p->column_count; i++) {
            add_repeated(&p->out, "-", widths[i]);
            buffer_add(&p->out, i + 1 < p->column_count ? "  " : "\n");
        }
        while (cell < cells.bytes + cells.length) cell = add_aligned(p, cell, widths);
        buffer_truncate(&cells, 0);
    }
    p->out.is_exhausted |= cells.is_exhausted;
    buffer_clear(&cells);
    const uint64_t count = nj_cursor_size(p->rows);
    buffer_format(&p->out, "(%" PRIu64 " row%s%s)\n", count, count == 1 ? "" : "s",
                  terminal_was_interrupted() ? ", not all shown" : "");
}

bool rows_print(session *s, nj_cursor *rows)
{
    printing p = start_printing(s, rows);
    if (!p.column_count) {
        buffer_add(&p.out, nj_cursor_size(rows) ? "true\n" : "false\n");
    } else if (s->shows_tables) {
        size_t *widths = calloc(p.column_count, sizeof *widths);
        if (!widths) return session_fail_for_memory(s);
        add_table(&p, widths);
        free(widths);
    } else {
        for (const nj_datum *row; (row = next_row(&p));) add_with_tabs(&p, row);
    }
    return finish_printing(&p);
}

bool rows_print_changes(session *s, nj_cursor *rows, const char *sign, const char *name)
{
    printing p = start_printing(s, rows);
    for (const nj_datum *row; (row = next_row(&p));) {
        buffer_add(&p.out, sign);
        buffer_add(&p.out, name);
        if (p.column_count) buffer_add(&p.out, "\t");
        add_with_tabs(&p, row);
    }
    return finish_printing(&p);
}
