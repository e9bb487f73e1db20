/* The statements that change rows, and COPY. Each gathers a change, and then writes it. */
#include "api/saved.h"
#include "api/sql/sql.h"
#include "sql/csv.h"

#include "value/notation.h"

#include <strings.h>

/* The columns that a statement gives values for, and a row with the others' defaults. */
typedef struct targets {
    nj_sql_layout layout;
    unsigned columns[NJ_MAX_ARITY];
    nj_key model[NJ_MAX_ARITY];
    bool lacks_serial;
} targets;

static nj_status assign(nj_sql_run *run, nj_sql_entry *table, unsigned position, const nj_sql_expr *value, nj_key *row)
{
    const nj_sql_stored_column *column = &table->relation.layout.columns.items[position];
    nj_key key = 0;
    bool is_null = true;
    const nj_sql_expr *expr =
        !value || value->form == NJ_SQL_DEFAULT ? table->relation.defaults.items[position] : value;
    if (expr) NJ_TRY(nj_sql_calculate(run->calculator, expr, column->cell.type, &key, &is_null));
    if (!expr && position + 1 == table->serial) return nj_sql_draw_serial(run->db, table, &row[column->cell.field]);
    nj_status rc = nj_sql_set(run->db, column, key, is_null, row);
    return rc == NJ_INVALID && value ? nj_locate(run->cx, value->span) : rc;
}

static nj_status add_target(nj_sql_run *run, nj_sql_entry *table, unsigned position, nj_span span, targets *t)
{
    const nj_sql_stored_column *column = &table->relation.layout.columns.items[position];
    if (span.line && nj_sql_find_column(&t->layout, column->name) >= 0)
        return nj_fail_at(run->cx, span, "duplicate-name", "column \"%s\" is named twice", column->name);
    t->columns[t->layout.columns.count] = position;
    return NJ_ARENA_PUSH(&run->program->arena, t->layout.columns, *column);
}

static nj_status find_targets(nj_sql_run *run, nj_sql_entry *table, const nj_sql_names *names, targets *t)
{
    t->layout = (nj_sql_layout){0};
    for (unsigned i = 0, position = 0; i < (names->count ? names->count : table->relation.layout.columns.count);
         position = ++i) {
        if (names->count) NJ_TRY(nj_sql_find_named_column(run->cx, table, names->items[i], &position));
        NJ_TRY(add_target(run, table, position, names->count ? names->items[i].span : (nj_span){0}, t));
    }
    return NJ_OK;
}

/* For all but the first `given_count` targets. */
static nj_status fill_defaults(nj_sql_run *run, nj_sql_entry *table, size_t given_count, targets *t)
{
    bool is_given[NJ_MAX_ARITY] = {false};
    t->model[0] = 0;
    t->layout.columns.count = given_count;
    for (size_t i = 0; i < given_count; i++) is_given[t->columns[i]] = true;
    NJ_TRY(nj_sql_show_rows(run, table, NULL, NULL));
    for (unsigned i = 0; i < table->relation.layout.columns.count; i++)
        if (!is_given[i] && i + 1 != table->serial) NJ_TRY(assign(run, table, i, NULL, t->model));
    t->lacks_serial = table->serial && !is_given[table->serial - 1];
    return NJ_OK;
}

static nj_key *start_row(nj_ctx *cx, nj_sql_rows *rows, const nj_key *model)
{
    nj_key *row = nj_sql_more_rows(cx, rows, 1);
    return row ? memcpy(row, model, rows->arity * sizeof *row) : NULL;
}

static nj_status start_new_row(nj_sql_run *run, nj_sql_entry *table, const targets *t, nj_sql_rows *rows, nj_key **out)
{
    if (!(*out = start_row(run->cx, rows, t->model))) return NJ_NOMEM;
    return t->lacks_serial ? assign(run, table, table->serial - 1, NULL, *out) : NJ_OK;
}

static nj_status copy_columns(nj_db *db, const targets *t, const nj_sql_stored_column *sources, const nj_key *from,
                              nj_key *to)
{
    for (size_t i = 0; i < t->layout.columns.count; i++)
        NJ_TRY(nj_sql_set(db, &t->layout.columns.items[i], from[sources[i].cell.field],
                          nj_sql_is_null(sources[i].cell, from), to));
    return NJ_OK;
}

static nj_status convert_rows(nj_sql_run *run, nj_sql_entry *table, targets *t, const nj_sql_layout *layout,
                              const nj_sql_rows *rows, nj_sql_rows *out)
{
    if (rows->count) NJ_TRY(fill_defaults(run, table, layout->columns.count, t));
    for (size_t i = 0; i < rows->count; i++) {
        nj_key *row = NULL;
        NJ_TRY(start_new_row(run, table, t, out, &row));
        NJ_TRY(copy_columns(run->db, t, layout->columns.items, nj_sql_row(rows, i), row));
    }
    return NJ_OK;
}

static bool is_plain_list(const nj_sql_query *query)
{
    for (size_t i = 0; i < query->rows.count; i++)
        for (size_t j = 0; j < query->rows.items[i].count; j++)
            if (nj_sql_has_subquery(query->rows.items[i].items[j])) return false;
    return query->form == NJ_SQL_VALUES && !query->order.count && !query->limit && !query->offset;
}

static nj_status list_values(nj_sql_run *run, nj_sql_entry *table, targets *t, nj_sql_rows *out)
{
    const nj_sql_statement *s = run->statement;
    const size_t wanted = t->layout.columns.count;
    const size_t width =
        s->columns.count || s->verb == NJ_SQL_DELETE ? wanted : NJ_MIN(wanted, s->query->rows.items[0].count);
    NJ_TRY(fill_defaults(run, table, width, t));
    for (const nj_sql_exprs *values = s->query->rows.items; values < s->query->rows.items + s->query->rows.count;
         values++) {
        if (values->count != width)
            return nj_fail_at(run->cx, values->items[0]->span, "column-count", "there are %zu values for %zu columns",
                              values->count, width);
        nj_key *row = NULL;
        NJ_TRY(start_new_row(run, table, t, out, &row));
        NJ_TRY(nj_sql_show_rows(run, table, NULL, NULL));
        for (size_t i = 0; i < width; i++) NJ_TRY(assign(run, table, t->columns[i], values->items[i], row));
    }
    return NJ_OK;
}

/* The rows of the statement's query, in the table's form. */
static nj_status list_rows(nj_sql_run *run, nj_sql_entry *table, nj_sql_rows *out)
{
    const nj_sql_query *query = run->statement->query;
    targets t;
    NJ_TRY(find_targets(run, table, &run->statement->columns, &t));
    if (!query) {
        NJ_TRY(fill_defaults(run, table, 0, &t));
        return start_new_row(run, table, &t, out, &(nj_key *){NULL});
    }
    if (is_plain_list(query)) return list_values(run, table, &t, out);
    nj_sql_result result;
    nj_sql_rows rows = {0};
    NJ_TRY(nj_sql_lower_query(run->program, &run->context, query, &t.layout, &result));
    nj_status rc = nj_sql_fetch(run, &result, &rows);
    if (rc == NJ_OK) rc = convert_rows(run, table, &t, &result.layout, &rows, out);
    NJ_VEC_CLEAR(run->cx, rows.keys);
    return rc;
}

static nj_status find_assigned(nj_sql_run *run, nj_sql_entry *table, targets *t)
{
    t->layout = (nj_sql_layout){0};
    for (size_t i = 0; i < run->statement->assignments.count; i++) {
        const nj_sql_name name = run->statement->assignments.items[i].name;
        unsigned position = 0;
        NJ_TRY(nj_sql_find_named_column(run->cx, table, name, &position));
        NJ_TRY(add_target(run, table, position, name.span, t));
    }
    return NJ_OK;
}

/* Writes the change if `rc` is NJ_OK, and clears it. */
static nj_status conclude(nj_sql_run *run, nj_sql_change *change, nj_status rc)
{
    if (rc == NJ_OK && run->returning)
        rc = nj_sql_compute_from(
            run->returning, run->statement->verb == NJ_SQL_DELETE ? &change->removed : &change->added, &run->returned);
    if (rc == NJ_OK) rc = nj_sql_write(run, change);
    nj_sql_change_clear(run->cx, change);
    return rc;
}

nj_status nj_sql_insert(nj_sql_run *run)
{
    nj_sql_entry *table = NULL;
    targets t;
    NJ_TRY(nj_sql_find_table(run, run->statement->name, &table));
    NJ_TRY(find_assigned(run, table, &t));
    nj_sql_change change = nj_sql_change_of(table);
    nj_status rc = list_rows(run, table, &change.added);
    if (rc == NJ_OK && run->statement->on_conflict) rc = nj_sql_settle_conflicts(run, &change);
    return conclude(run, &change, rc);
}

nj_status nj_sql_insert_rows(nj_sql_run *run, nj_sql_entry *table, const nj_sql_layout *layout, const nj_sql_rows *rows)
{
    targets t;
    NJ_TRY(find_targets(run, table, &(nj_sql_names){0}, &t));
    nj_sql_change change = nj_sql_change_of(table);
    return conclude(run, &change, convert_rows(run, table, &t, layout, rows, &change.added));
}

static nj_status split_edit(nj_sql_run *run, const targets *t, const nj_sql_result *result, const nj_sql_rows *rows,
                            nj_sql_change *change)
{
    const unsigned arity = change->removed.arity;
    const nj_sql_stored_column *columns = result->layout.columns.items;
    for (size_t i = 0; i < rows->count; i++) {
        nj_key *old = nj_sql_more_rows(run->cx, &change->removed, 1);
        if (!old) return NJ_NOMEM;
        for (unsigned field = 0; field < arity; field++) old[field] = nj_sql_row(rows, i)[columns[field].cell.field];
        if (!t->layout.columns.count) continue;
        if (i && nj_rows_equal(old, old - arity, arity))
            return nj_fail_at(run->cx, run->statement->name.span, "ambiguous-update",
                              "a row matches several rows of FROM, which give it different values");
        nj_key *row = start_row(run->cx, &change->added, old);
        NJ_TRY(row ? copy_columns(run->db, t, columns + arity, nj_sql_row(rows, i), row) : NJ_NOMEM);
    }
    return NJ_OK;
}

/* How many of the primary key's first columns the condition equates with literals, in order, if that is all it does. */
static unsigned read_key_prefix(nj_sql_run *run, const nj_sql_entry *table, unsigned *fields, nj_key *keys)
{
    nj_sql_expr *const where = run->statement->where;
    const bool is_list = where->form == NJ_SQL_OPERATOR && where->op == NJ_SQL_AND;
    const size_t count = is_list ? where->operands.count : 1;
    if (table->has_row_ids || count > table->keys.items[0].count) return 0;
    for (unsigned i = 0; i < count; i++) {
        const nj_sql_expr *test = is_list ? where->operands.items[i] : where;
        const nj_sql_stored_column *column = &table->relation.layout.columns.items[table->keys.items[0].items[i]];
        if (test->form != NJ_SQL_OPERATOR || test->op != NJ_SQL_EQ || column->cell.type.base == NJ_TYPE_DECIMAL)
            return 0;
        const nj_sql_expr *name = test->operands.items[0];
        if (name->form != NJ_SQL_COLUMN || name->qualifier || strcmp(name->text, column->name) != 0 ||
            !nj_sql_read_literal(run->calculator, test->operands.items[1], column->cell.type, &keys[i]))
            return 0;
        fields[i] = i;
    }
    return (unsigned)count;
}

/* Lowering a DELETE by key would take longer than all the rest of it. Sets `*is_found` if it is one. */
static nj_status find_by_key(nj_sql_run *run, nj_sql_change *change, bool *is_found)
{
    const nj_sql_statement *s = run->statement;
    unsigned fields[NJ_MAX_ARITY];
    nj_key keys[NJ_MAX_ARITY];
    if (s->verb != NJ_SQL_DELETE || !s->where || s->from || s->with) return NJ_OK;
    NJ_TRY(nj_db_apply(run->db));
    NJ_TRY(nj_sql_show_rows(run, change->table, NULL, NULL));
    const unsigned count = read_key_prefix(run, change->table, fields, keys);
    if (!(*is_found = count)) return NJ_OK;
    return nj_sql_select(run->db, nj_live_find(run->db->live, change->table->relation.name), fields, keys, count,
                         &change->removed);
}

nj_status nj_sql_update_or_delete(nj_sql_run *run)
{
    const nj_sql_statement *s = run->statement;
    nj_sql_entry *table = NULL;
    NJ_TRY(nj_sql_find_table(run, s->name, &table));
    nj_sql_change change = nj_sql_change_of(table);
    if (s->query) {
        nj_status rc = list_rows(run, table, &change.removed);
        return conclude(run, &change, rc == NJ_OK ? nj_sql_match_removed(run->db, &change) : rc);
    }
    if (table->relation.is_virtual) return nj_sql_refuse_virtual(run->cx, table, s->name.span);
    bool is_found = false;
    nj_status rc = find_by_key(run, &change, &is_found);
    if (rc != NJ_OK || is_found) return conclude(run, &change, rc);
    targets t;
    nj_sql_result result;
    nj_sql_rows rows = {0};
    NJ_TRY(find_assigned(run, table, &t));
    NJ_TRY(nj_sql_lower_edit(run->program, &run->context, &table->relation, &result));
    if (s->from) result.to--; /* any ending sorts by key, and so brings the matches of one row together */
    rc = nj_sql_fetch(run, &result, &rows);
    if (rc == NJ_OK) rc = split_edit(run, &t, &result, &rows, &change);
    NJ_VEC_CLEAR(run->cx, rows.keys);
    return conclude(run, &change, rc);
}

/* ---- COPY ---- */

/* The target that a field of the first row names, or -1. */
static int target_named(const nj_csv_reader *reader, size_t field, const targets *t)
{
    const nj_slice text = nj_slice_trim(reader->splitter.cells.items[field].text);
    for (size_t i = 0; i < t->layout.columns.count; i++) {
        const char *name = t->layout.columns.items[i].name;
        size_t at = 0;
        while (at < text.length && name[at] &&
               (!strncasecmp(name + at, text.text + at, 1) || (name[at] == '_' && text.text[at] == ' ')))
            at++;
        if (at == text.length && !name[at]) return (int)i;
    }
    return -1;
}

/* A header with the columns' names in another order gives the order of the fields. */
static nj_status read_header(nj_csv_reader *reader, targets *t)
{
    const size_t width = t->layout.columns.count;
    const nj_csv_header header = reader->format->header;
    nj_sql_stored_column ordered[NJ_MAX_ARITY];
    bool is_named[NJ_MAX_ARITY] = {false}, is_out_of_place = false;
    size_t named_count = 0;
    for (size_t field = 0; header != NJ_HEADER_ABSENT && field < width; field++) {
        const int target = target_named(reader, field, t);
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
    for (size_t i = 0; named_count == width && i < width; i++) t->layout.columns.items[i] = ordered[i];
    return header == NJ_HEADER_PRESENT ? nj_csv_next(reader, width) : NJ_OK;
}

/* Without a header that says otherwise, a first line of text could be one. */
static void warn_of_first_row(const nj_sql_run *run, const nj_csv_reader *reader, const targets *t)
{
    for (size_t i = 0; i < t->layout.columns.count; i++)
        if (t->layout.columns.items[i].cell.type.base != NJ_TYPE_TEXT) return;
    nj_fail(run->cx, NJ_INVALID, "possible-header",
            "every column is text, so this line is loaded as a row even if it is a header");
    nj_hint(run->cx, "Give the option HEADER, or HEADER false.");
    nj_csv_locate(reader);
    nj_file_warn(run->cx, &reader->file);
}

static nj_status load(nj_sql_run *run, nj_csv_reader *reader, nj_sql_change *change)
{
    enum { PASSING_ROWS = 1 << 14 };
    nj_sql_entry *table = change->table;
    targets t;
    NJ_TRY(find_targets(run, table, &run->statement->columns, &t));
    const size_t width = t.layout.columns.count;
    NJ_TRY(fill_defaults(run, table, width, &t));
    if (t.lacks_serial && reader->format->syncs)
        return nj_fail(run->cx, NJ_INVALID, "bad-option",
                       "SYNC compares whole rows, so the file must have the serial column");
    NJ_TRY(nj_csv_next(reader, width));
    if (reader->has_row) NJ_TRY(read_header(reader, &t));
    if (reader->has_row && reader->format->header == NJ_HEADER_UNSTATED) warn_of_first_row(run, reader, &t);
    while (reader->has_row) {
        nj_key *row = NULL;
        NJ_TRY(start_new_row(run, table, &t, &change->added, &row));
        for (size_t i = 0; i < width; i++) NJ_TRY(nj_csv_read_field(reader, i, &t.layout.columns.items[i], row));
        NJ_TRY(nj_csv_next(reader, width));
        if (!table->relation.is_virtual || change->added.count < PASSING_ROWS) continue;
        NJ_TRY(nj_sql_write(run, change));
        NJ_TRY(nj_db_apply(run->db));
        change->added.count = 0;
        nj_db_reclaim(run->db);
        NJ_TRY(fill_defaults(run, table, width, &t)); /* whose texts have not been held */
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
    return conclude(run, &change, rc);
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
