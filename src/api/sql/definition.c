/* What each kind of CREATE defines. */
#include "api/sql/sql.h"

#include "plan/rewrite.h"

static nj_status add_key(nj_sql_run *run, const nj_sql_entry *table, const nj_sql_names *names, bool comes_first)
{
    nj_arena *arena = &run->program->arena;
    nj_sql_entry *entry = run->defined;
    nj_sql_key key = {0};
    for (size_t i = 0; i < names->count; i++) {
        unsigned column = 0;
        NJ_TRY(nj_sql_find_named_column(run->cx, table, names->items[i], &column));
        for (size_t j = 0; j < i; j++)
            if (key.items[j] == column)
                return nj_fail_at(run->cx, names->items[i].span, "duplicate-name", "the key has \"%s\" twice",
                                  names->items[i].text);
        NJ_TRY(NJ_ARENA_PUSH(arena, key, column));
    }
    NJ_TRY(NJ_ARENA_PUSH(arena, entry->keys, key));
    if (!comes_first) return NJ_OK;
    entry->keys.items[entry->keys.count - 1] = entry->keys.items[0];
    entry->keys.items[0] = key;
    return NJ_OK;
}

static nj_status add_field(nj_arena *arena, nj_sql_layout *layout, const char *name, nj_kind kind, int *out)
{
    *out = (int)layout->fields.count;
    return NJ_ARENA_PUSH(arena, layout->fields, (nj_field){name, nj_primitive_type(kind)});
}

/* The primary key or a row id comes first, and then each other column with its tag. */
static nj_status lay_out(nj_sql_entry *entry)
{
    nj_arena *arena = &entry->program.arena;
    nj_sql_layout *layout = &entry->relation.layout;
    layout->key_count = entry->has_row_ids ? 1 : (unsigned)entry->keys.items[0].count;
    if (entry->has_row_ids) NJ_TRY(add_field(arena, layout, "", NJ_NUMBER, &(int){0}));
    for (unsigned i = 0; !entry->has_row_ids && i < layout->key_count; i++) {
        nj_sql_stored_column *column = &layout->columns.items[entry->keys.items[0].items[i]];
        NJ_TRY(add_field(arena, layout, column->name, nj_sql_kind(column->cell.type), &column->cell.field));
    }
    for (size_t i = 0; i < layout->columns.count; i++) {
        nj_sql_stored_column *column = &layout->columns.items[i];
        if (column->cell.field != NJ_NO_FIELD) continue;
        NJ_TRY(add_field(arena, layout, column->name, nj_sql_kind(column->cell.type), &column->cell.field));
        if (!entry->statement.definitions.items[i].is_required)
            NJ_TRY(add_field(arena, layout, "", NJ_NUMBER, &column->cell.tag_field));
    }
    if (layout->fields.count <= NJ_MAX_ARITY - 2) return NJ_OK;
    return nj_fail_at(arena->cx, entry->statement.name.span, "limit",
                      "a table has at most %d columns, where each that may be NULL counts twice", NJ_MAX_ARITY - 3);
}

static nj_status read_options(nj_sql_run *run)
{
    const nj_sql_statement *s = run->statement;
    for (size_t i = 0; i < s->options.count; i++) {
        const nj_sql_item *option = &s->options.items[i];
        nj_key is_stored = true;
        if (strcmp(option->name.text, "materialized") != 0 ||
            nj_sql_parse_value(NJ_SQL_TYPE(BOOLEAN), (nj_slice){option->value->text, strlen(option->value->text)},
                               &is_stored))
            return nj_fail_at(run->cx, option->name.span, "bad-option",
                              "a table's only option is materialized = true or false");
        run->defined->relation.is_virtual = !is_stored;
    }
    if (!run->defined->relation.is_virtual || !s->uniques.count) return NJ_OK;
    return nj_fail_at(run->cx, s->uniques.items[0].columns.items[0].span, "virtual-table",
                      "a virtual table stores no rows, so it cannot check a key");
}

/* Finds mistakes of name and type now, rather than with the first row. */
static nj_status try_expressions(nj_sql_run *run)
{
    const nj_sql_entry *entry = run->defined;
    const nj_sql_layout *layout = &entry->relation.layout;
    nj_key row[NJ_MAX_ARITY] = {0}, key = 0;
    bool is_null = false;
    NJ_TRY(nj_sql_show_rows(run, entry, NULL, NULL));
    for (size_t i = 0; i < layout->columns.count; i++)
        NJ_TRY(nj_sql_calculate(run->calculator, entry->relation.defaults.items[i], layout->columns.items[i].cell.type,
                                &key, &is_null));
    for (size_t i = 0; i < run->statement->checks.count; i++) {
        run->calculator = NULL;
        NJ_TRY(nj_sql_show_rows(run, entry, row, NULL));
        nj_status rc =
            nj_sql_calculate(run->calculator, run->statement->checks.items[i], NJ_SQL_TYPE(BOOLEAN), &key, &is_null);
        if (rc != NJ_INVALID || strcmp(run->cx->error.code, "undefined-result") != 0) NJ_TRY(rc);
    }
    return NJ_OK;
}

nj_status nj_sql_define_table(nj_sql_run *run)
{
    nj_sql_entry *entry = run->defined;
    nj_arena *arena = &entry->program.arena;
    nj_sql_layout *layout = &entry->relation.layout;
    const nj_sql_statement *s = run->statement;
    if (!s->definitions.count) return nj_fail_at(run->cx, s->name.span, "column-count", "a table needs a column");
    for (size_t i = 0; i < NJ_MIN(s->definitions.count, NJ_MAX_ARITY); i++) {
        const nj_sql_column_definition *column = &s->definitions.items[i];
        if (nj_sql_find_column(layout, column->name.text) >= 0)
            return nj_fail_at(run->cx, column->name.span, "duplicate-name", "two columns are named \"%s\"",
                              column->name.text);
        NJ_TRY(NJ_ARENA_PUSH(arena, layout->columns,
                             (nj_sql_stored_column){column->name.text, {column->type, NJ_NO_FIELD, NJ_NO_FIELD}}));
        NJ_TRY(NJ_ARENA_PUSH(arena, entry->relation.defaults, column->initial));
        if (column->is_serial &&
            (entry->serial || column->initial || column->type.base != NJ_TYPE_INTEGER || s->options.count))
            return nj_fail_at(run->cx, column->name.span, "unsupported",
                              "a stored table may have one serial column, which is an integer without a DEFAULT");
        if (column->is_serial) entry->serial = (unsigned)i + 1;
    }
    entry->has_row_ids = true;
    for (size_t i = 0; i < s->uniques.count; i++) {
        const nj_sql_unique *unique = &s->uniques.items[i];
        if (unique->is_primary && !entry->has_row_ids)
            return nj_fail_at(run->cx, unique->columns.items[0].span, "redefinition",
                              "a table has one primary key at most");
        entry->has_row_ids &= !unique->is_primary;
        NJ_TRY(add_key(run, entry, &unique->columns, unique->is_primary));
    }
    NJ_TRY(read_options(run));
    NJ_TRY(lay_out(entry));
    NJ_TRY(try_expressions(run));
    NJ_TRY(nj_sql_define_references(run));
    nj_decl *decl =
        nj_program_declare(&entry->program, entry->relation.name, layout->fields.items, (unsigned)layout->fields.count);
    if (!decl) return NJ_NOMEM;
    decl->span = s->name.span;
    return NJ_OK;
}

nj_status nj_sql_define_index(nj_sql_run *run)
{
    const nj_sql_statement *s = run->statement;
    nj_sql_entry *table = nj_sql_entry_like(run->db, s->indexed.text);
    if (s->is_unique || !table || table->statement.object != NJ_SQL_MATERIALIZED_VIEW)
        NJ_TRY(nj_sql_find_table(run, s->indexed, &table));
    if (table->relation.is_virtual) return nj_sql_refuse_virtual(run->cx, table, s->indexed.span);
    NJ_TRY(add_key(run, table, &s->columns, false));
    run->defined->keys.count = s->is_unique;
    return NJ_ARENA_PUSH(&run->program->arena, run->defined->reads, table);
}

/* A virtual table's own relation gets one row, as a mark, with the first that passes through it. */
static nj_status check_misses_nothing(const nj_sql_run *run)
{
    const nj_sql_entry *view = run->defined;
    for (size_t i = 0; i < view->feeds.count; i++) {
        const char *name = view->feeds.items[i].table;
        if (!nj_table_count(nj_live_find(run->db->live, name))) continue;
        nj_fail_at(run->cx, view->statement.name.span, "virtual-table",
                   "this view would miss the rows that have passed through the virtual table \"%s\"", name);
        return nj_hint(run->cx, "Create a virtual table's views before its first row.");
    }
    return NJ_OK;
}

nj_status nj_sql_define_view(nj_sql_run *run, bool is_restored)
{
    nj_sql_entry *entry = run->defined;
    nj_sql_result result;
    if (entry->statement.object == NJ_SQL_VIEW)
        entry->relation.view = &entry->statement;
    else
        run->context.view = entry->relation.name;
    if (entry->relation.view) run->context.io = NULL;
    NJ_TRY(nj_sql_lower_query(&entry->program, &run->context, entry->statement.query, NULL, &result));
    entry->relation.layout = result.layout;
    entry->feeds = result.feeds;
    return is_restored ? NJ_OK : check_misses_nothing(run);
}

static nj_status put_name(nj_ctx *cx, nj_text *text, const char *before, const char *name)
{
    NJ_TRY(nj_text_format(cx, text, "%s\"", before));
    for (; *name; name++) NJ_TRY(nj_text_format(cx, text, *name == '"' ? "\"%c" : "%c", *name));
    return nj_text_format(cx, text, "\"");
}

/* The table is kept as a plain definition, so that opening a file runs no query. */
static nj_status write_definition(nj_ctx *cx, const char *name, const nj_sql_layout *layout, nj_text *text)
{
    NJ_TRY(put_name(cx, text, "CREATE TABLE ", name));
    for (size_t i = 0; i < layout->columns.count; i++) {
        nj_sql_type type = layout->columns.items[i].cell.type;
        type.is_loose &= type.scale == NJ_SQL_LOOSE_SCALE;
        NJ_TRY(put_name(cx, text, i ? ", " : " (", layout->columns.items[i].name));
        NJ_TRY(nj_text_format(cx, text, " %s", nj_sql_name_type(type).text));
    }
    return nj_text_format(cx, text, ")");
}

nj_status nj_sql_create_table_like(nj_db *db, const char *name, const nj_sql_layout *layout)
{
    nj_text text = {0};
    nj_status rc = write_definition(&db->cx, name, layout, &text);
    if (rc == NJ_OK) rc = nj_sql_create(db, text.items);
    NJ_VEC_CLEAR(&db->cx, text);
    return rc;
}

nj_status nj_sql_create_table_as(nj_sql_run *run)
{
    const nj_sql_statement *s = run->statement;
    if (nj_sql_entry_named(run->db, s->name.text) || nj_live_find(run->db->live, s->name.text))
        return s->is_lenient ? NJ_OK
                             : nj_fail_at(run->cx, s->name.span, "redefinition", "\"%s\" already exists", s->name.text);
    nj_sql_result result;
    nj_sql_rows rows = {0};
    NJ_TRY(nj_sql_lower_query(run->program, &run->context, s->query, NULL, &result));
    nj_status rc = nj_sql_fetch(run, &result, &rows);
    if (rc == NJ_OK) rc = nj_sql_create_table_like(run->db, s->name.text, &result.layout);
    if (rc == NJ_OK) rc = nj_sql_insert_rows(run, nj_sql_entry_named(run->db, s->name.text), &result.layout, &rows);
    NJ_VEC_CLEAR(run->cx, rows.keys);
    return rc;
}
