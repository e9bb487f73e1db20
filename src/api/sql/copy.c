/* COPY, from a CSV file or to one. */
#include "api/saved.h"
#include "api/sql/sql.h"
#include "sql/csv/csv.h"

#include <strings.h>

/* The target that a field of the current row names, or -1. */
static int target_named(const nj_csv_reader *reader, size_t field, const nj_sql_layout *targets)
{
    const nj_slice text = nj_slice_trim(reader->splitter.cells.items[field].text);
    for (size_t i = 0; i < targets->columns.count; i++) {
        const char *name = targets->columns.items[i].name;
        size_t at = 0;
        while (at < text.length && name[at] &&
               (!strncasecmp(name + at, text.text + at, 1) || (name[at] == '_' && text.text[at] == ' ')))
            at++;
        if (at == text.length && !name[at]) return (int)i;
    }
    return -1;
}

/* A header with the columns' names in another order gives the order of the fields. */
static nj_status read_header(nj_csv_reader *reader, nj_sql_targets *t, bool *has_names)
{
    const size_t width = t->layout.columns.count;
    const nj_csv_header header = reader->format->header;
    nj_sql_stored_column ordered[NJ_MAX_ARITY];
    bool is_named[NJ_MAX_ARITY] = {false}, is_out_of_place = false;
    size_t named_count = 0;
    for (size_t field = 0; header != NJ_HEADER_ABSENT && field < width; field++) {
        const int target = target_named(reader, field, &t->layout);
        if (target < 0 || is_named[target]) continue;
        ordered[field] = t->layout.columns.items[target];
        is_named[target] = true;
        is_out_of_place |= (size_t)target != field;
        named_count++;
    }
    if (header == NJ_HEADER_UNSTATED && named_count) {
        nj_fail(reader->cx, NJ_INVALID, "bad-header", "the first line names columns, so it looks like a header");
        nj_hint(reader->cx, "Give the option HEADER, or HEADER false if it is a row.");
        return nj_csv_locate(reader);
    }
    if (is_out_of_place && named_count < width) {
        nj_fail(reader->cx, NJ_INVALID, "bad-header",
                "the header has some of the columns' names, but not in their places");
        nj_hint(reader->cx, "List the columns in the file's order, as in COPY t (a, b) FROM.");
        return nj_csv_locate(reader);
    }
    *has_names = named_count == width;
    for (size_t i = 0; *has_names && i < width; i++) t->layout.columns.items[i] = ordered[i];
    return header == NJ_HEADER_PRESENT ? nj_csv_next(reader, width) : NJ_OK;
}

static bool has_only_text(const nj_sql_targets *t)
{
    for (size_t i = 0; i < t->layout.columns.count; i++)
        if (t->layout.columns.items[i].cell.type.base != NJ_TYPE_TEXT) return false;
    return true;
}

/* Without an option that says otherwise, a first line of text could be a header. */
static void warn_of_first_row(const nj_csv_reader *reader)
{
    nj_fail(reader->cx, NJ_INVALID, "possible-header",
            "every column is text, so this line is loaded as a row even if it is a header");
    nj_hint(reader->cx, "Give the option HEADER, or HEADER false.");
    nj_csv_warn(reader, reader->line);
}

static bool has_only_names(const nj_csv_reader *reader, const nj_sql_layout *targets)
{
    for (size_t field = 0; field < targets->columns.count; field++)
        if (target_named(reader, field, targets) < 0) return false;
    return true;
}

/* A line with every column's name is the true header below a title, or the top of a second file. Clears `*is_watched`
 * after a warning. */
static nj_status check_late_header(const nj_csv_reader *reader, const nj_sql_targets *t, bool has_names,
                                   bool *is_watched)
{
    if (!has_only_names(reader, &t->layout)) return NJ_OK;
    if (has_names && has_only_text(t)) {
        nj_fail(reader->cx, NJ_INVALID, "possible-header", "this line repeats the header, but is loaded as a row");
        nj_hint(reader->cx, "If two files were put together here, remove it.");
        nj_csv_warn(reader, reader->line);
        *is_watched = false;
        return NJ_OK;
    }
    nj_fail(reader->cx, NJ_INVALID, "bad-header", "this line names the columns, but it is not the first");
    nj_hint(reader->cx, has_names ? "Remove it." : "Remove the title above it, and give the option HEADER.");
    return nj_csv_locate(reader);
}

static nj_status load(nj_sql_run *run, nj_csv_reader *reader, nj_sql_change *change)
{
    enum { PASSING_ROWS = 1 << 14, TITLE_ROWS = 20 };
    nj_sql_entry *table = change->table;
    nj_sql_targets t;
    NJ_TRY(nj_sql_find_targets(run, table, &run->statement->columns, &t));
    const size_t width = t.layout.columns.count;
    NJ_TRY(nj_sql_fill_defaults(run, table, width, &t));
    if (t.lacks_serial && reader->format->syncs)
        return nj_fail(run->cx, NJ_INVALID, "bad-option",
                       "SYNC compares whole rows, so the file must have the serial column");
    NJ_TRY(nj_csv_next(reader, width));
    const nj_csv_header header = reader->format->header;
    const bool is_text = has_only_text(&t); /* otherwise a header that is missed fails as a row */
    bool has_names = false, is_watched = header != NJ_HEADER_ABSENT && width > 1;
    if (reader->has_row) NJ_TRY(read_header(reader, &t, &has_names));
    if (reader->has_row && header == NJ_HEADER_UNSTATED && is_text) warn_of_first_row(reader);
    if (reader->has_row) nj_csv_check_spacing(reader);
    while (reader->has_row) {
        nj_key *row = NULL;
        is_watched &= is_text || reader->row_count <= TITLE_ROWS;
        if (is_watched) NJ_TRY(check_late_header(reader, &t, has_names, &is_watched));
        NJ_TRY(nj_sql_start_new_row(run, table, &t, &change->added, &row));
        for (size_t i = 0; i < width; i++) NJ_TRY(nj_csv_read_field(reader, i, &t.layout.columns.items[i], row));
        const nj_csv_shape shape = {&t.layout, t.model, is_watched ? has_only_names : NULL};
        if (!t.lacks_serial) NJ_TRY(nj_csv_read_ahead(reader, &shape, &change->added));
        NJ_TRY(nj_csv_next(reader, width));
        if (!table->relation.is_virtual || change->added.count < PASSING_ROWS) continue;
        NJ_TRY(nj_sql_write(run, change));
        NJ_TRY(nj_db_apply(run->db));
        change->added.count = 0;
        nj_db_reclaim(run->db);
        NJ_TRY(nj_sql_fill_defaults(run, table, width, &t)); /* whose texts have not been held */
    }
    return reader->format->syncs ? nj_sql_keep_difference(run->db, change) : NJ_OK;
}

nj_status nj_sql_copy_from(nj_sql_run *run)
{
    const nj_sql_statement *s = run->statement;
    nj_sql_entry *table = NULL;
    nj_csv_format format;
    nj_csv_reader reader;
    NJ_TRY(nj_sql_find_table(run, s->name, &table));
    NJ_TRY(nj_csv_describe(run->cx, s->path, s->span, &s->options, &format));
    if (format.syncs && table->relation.is_virtual) return nj_sql_refuse_virtual(run->cx, table, s->name.span);
    nj_sql_change change = nj_sql_change_of(table);
    nj_status rc = nj_csv_open(run->cx, &run->io, &format, &reader);
    if (rc == NJ_OK) rc = load(run, &reader, &change);
    nj_csv_close(&reader);
    return nj_sql_conclude(run, &change, rc);
}

nj_status nj_sql_copy_to(nj_sql_run *run)
{
    const nj_sql_statement *s = run->statement;
    nj_csv_format format;
    NJ_TRY(nj_csv_describe(run->cx, s->path, s->span, &s->options, &format));
    if (format.syncs) return nj_fail_at(run->cx, s->span, "bad-option", "SYNC is for COPY FROM");
    nj_sql_query all = {.span = s->name.span, .from = &(nj_sql_from){.name = s->name}};
    for (size_t i = 0; i < NJ_MAX(s->columns.count, 1); i++) {
        nj_sql_expr *item = NJ_NEW(&run->program->arena, nj_sql_expr);
        if (!item) return NJ_NOMEM;
        *item = s->columns.count
                    ? (nj_sql_expr){NJ_SQL_COLUMN, .span = s->columns.items[i].span, .text = s->columns.items[i].text}
                    : (nj_sql_expr){NJ_SQL_STAR, .span = s->name.span};
        NJ_TRY(NJ_ARENA_PUSH(&run->program->arena, all.items, (nj_sql_item){.value = item}));
    }
    nj_sql_result result;
    nj_sql_rows rows = {0};
    NJ_TRY(nj_sql_lower_query(run->program, &run->context, s->query ? s->query : &all, NULL, &result));
    nj_status rc = nj_sql_fetch(run, &result, &rows);
    if (rc == NJ_OK) rc = nj_csv_write(run->cx, &run->io, &format, &result.layout, &rows);
    NJ_VEC_CLEAR(run->cx, rows.keys);
    return rc;
}
