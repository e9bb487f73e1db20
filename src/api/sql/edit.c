/* INSERT, UPDATE and DELETE. Each gathers a change, and then writes it. */
#include "api/sql/sql.h"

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

static nj_status add_target(nj_sql_run *run, nj_sql_entry *table, unsigned position, nj_span span, nj_sql_targets *t)
{
    const nj_sql_stored_column *column = &table->relation.layout.columns.items[position];
    if (span.line && nj_sql_find_column(&t->layout, column->name) >= 0)
        return nj_fail_at(run->cx, span, "duplicate-name", "column \"%s\" is named twice", column->name);
    t->columns[t->layout.columns.count] = position;
    return NJ_ARENA_PUSH(&run->program->arena, t->layout.columns, *column);
}

nj_status nj_sql_find_targets(nj_sql_run *run, nj_sql_entry *table, const nj_sql_names *names, nj_sql_targets *t)
{
    t->layout = (nj_sql_layout){0};
    for (unsigned i = 0, position = 0; i < (names->count ? names->count : table->relation.layout.columns.count);
         position = ++i) {
        if (names->count) NJ_TRY(nj_sql_find_named_column(run->cx, table, names->items[i], &position));
        NJ_TRY(add_target(run, table, position, names->count ? names->items[i].span : (nj_span){0}, t));
    }
    return NJ_OK;
}

nj_status nj_sql_fill_defaults(nj_sql_run *run, nj_sql_entry *table, size_t given_count, nj_sql_targets *t)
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

nj_status nj_sql_start_new_row(nj_sql_run *run, nj_sql_entry *table, const nj_sql_targets *t, nj_sql_rows *rows,
                               nj_key **out)
{
    if (!(*out = start_row(run->cx, rows, t->model))) return NJ_NOMEM;
    return t->lacks_serial ? assign(run, table, table->serial - 1, NULL, *out) : NJ_OK;
}

static nj_status copy_columns(nj_db *db, const nj_sql_targets *t, const nj_sql_stored_column *sources,
                              const nj_key *from, nj_key *to)
{
    for (size_t i = 0; i < t->layout.columns.count; i++)
        NJ_TRY(nj_sql_set(db, &t->layout.columns.items[i], from[sources[i].cell.field],
                          nj_sql_is_null(sources[i].cell, from), to));
    return NJ_OK;
}

static nj_status convert_rows(nj_sql_run *run, nj_sql_entry *table, nj_sql_targets *t, const nj_sql_layout *layout,
                              const nj_sql_rows *rows, nj_sql_rows *out)
{
    if (rows->count) NJ_TRY(nj_sql_fill_defaults(run, table, layout->columns.count, t));
    for (size_t i = 0; i < rows->count; i++) {
        nj_key *row = NULL;
        NJ_TRY(nj_sql_start_new_row(run, table, t, out, &row));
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

static nj_status list_values(nj_sql_run *run, nj_sql_entry *table, nj_sql_targets *t, nj_sql_rows *out)
{
    const nj_sql_statement *s = run->statement;
    const size_t wanted = t->layout.columns.count;
    const size_t width =
        s->columns.count || s->verb == NJ_SQL_DELETE ? wanted : NJ_MIN(wanted, s->query->rows.items[0].count);
    NJ_TRY(nj_sql_fill_defaults(run, table, width, t));
    for (const nj_sql_exprs *values = s->query->rows.items; values < s->query->rows.items + s->query->rows.count;
         values++) {
        if (values->count != width)
            return nj_fail_at(run->cx, values->items[0]->span, "column-count", "there are %zu values for %zu columns",
                              values->count, width);
        nj_key *row = NULL;
        NJ_TRY(nj_sql_start_new_row(run, table, t, out, &row));
        NJ_TRY(nj_sql_show_rows(run, table, NULL, NULL));
        for (size_t i = 0; i < width; i++) NJ_TRY(assign(run, table, t->columns[i], values->items[i], row));
    }
    return NJ_OK;
}

/* The rows of the statement's query, in the table's form. */
static nj_status list_rows(nj_sql_run *run, nj_sql_entry *table, nj_sql_rows *out)
{
    const nj_sql_query *query = run->statement->query;
    nj_sql_targets t;
    NJ_TRY(nj_sql_find_targets(run, table, &run->statement->columns, &t));
    if (!query) {
        NJ_TRY(nj_sql_fill_defaults(run, table, 0, &t));
        return nj_sql_start_new_row(run, table, &t, out, &(nj_key *){NULL});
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

static nj_status find_assigned(nj_sql_run *run, nj_sql_entry *table, nj_sql_targets *t)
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

nj_status nj_sql_conclude(nj_sql_run *run, nj_sql_change *change, nj_status rc)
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
    nj_sql_targets t;
    NJ_TRY(nj_sql_find_table(run, run->statement->name, &table));
    NJ_TRY(find_assigned(run, table, &t));
    nj_sql_change change = nj_sql_change_of(table);
    nj_status rc = list_rows(run, table, &change.added);
    if (rc == NJ_OK && run->statement->on_conflict) rc = nj_sql_settle_conflicts(run, &change);
    return nj_sql_conclude(run, &change, rc);
}

nj_status nj_sql_insert_rows(nj_sql_run *run, nj_sql_entry *table, const nj_sql_layout *layout, const nj_sql_rows *rows)
{
    nj_sql_targets t;
    NJ_TRY(nj_sql_find_targets(run, table, &(nj_sql_names){0}, &t));
    nj_sql_change change = nj_sql_change_of(table);
    return nj_sql_conclude(run, &change, convert_rows(run, table, &t, layout, rows, &change.added));
}

static nj_status split_edit(nj_sql_run *run, const nj_sql_targets *t, const nj_sql_result *result,
                            const nj_sql_rows *rows, nj_sql_change *change)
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
        return nj_sql_conclude(run, &change, rc == NJ_OK ? nj_sql_match_removed(run->db, &change) : rc);
    }
    if (table->relation.is_virtual) return nj_sql_refuse_virtual(run->cx, table, s->name.span);
    bool is_found = false;
    nj_status rc = find_by_key(run, &change, &is_found);
    if (rc != NJ_OK || is_found) return nj_sql_conclude(run, &change, rc);
    nj_sql_targets t;
    nj_sql_result result;
    nj_sql_rows rows = {0};
    NJ_TRY(find_assigned(run, table, &t));
    NJ_TRY(nj_sql_lower_edit(run->program, &run->context, &table->relation, &result));
    if (s->from) result.to--; /* any ending sorts by key, and so brings the matches of one row together */
    rc = nj_sql_fetch(run, &result, &rows);
    if (rc == NJ_OK) rc = split_edit(run, &t, &result, &rows, &change);
    NJ_VEC_CLEAR(run->cx, rows.keys);
    return nj_sql_conclude(run, &change, rc);
}
