/* Finds relations by name, lists them, and reads them whole or by key. */
#include "api/datalog/rulebook.h"

static bool is_visible(const nj_table *table)
{
    return table->decl && table->user;
}

static const nj_rulebook_relation *find_view(const nj_db *db, const char *name)
{
    const nj_rulebook_relation *relation = name ? nj_rulebook_find(db->sources.module->lowest, name) : NULL;
    return relation && relation->info->decl->is_inline ? relation : NULL;
}

nj_status nj_db_find(nj_db *db, const char *name, nj_table **out)
{
    if (!name) name = "";
    NJ_TRY(nj_sources_define(db));
    *out = nj_live_find(db->live, name);
    if (*out && is_visible(*out)) return NJ_OK;
    if (find_view(db, name)) {
        nj_fail(&db->cx, NJ_INVALID, "not-stored", "\"%s\" is a view, so it is never stored", name);
        nj_hint(&db->cx, "It can be read, and used in rules and queries.");
        return NJ_INVALID;
    }
    const nj_tables *tables = nj_live_tables(db->live);
    nj_suggestion suggestion = {.word = name};
    for (size_t i = 0; i < tables->count; i++)
        if (is_visible(tables->items[i])) nj_suggestion_offer(&suggestion, tables->items[i]->name);
    nj_fail(&db->cx, NJ_INVALID, "unknown-relation", "there is no relation \"%s\"", name);
    nj_suggest(&db->cx, &suggestion, NJ_UNKNOWN_RELATION_HINT);
    return NJ_INVALID;
}

/* ---- Rows ---- */

static nj_status select_rows(nj_db *db, const char *name, const nj_datum *pattern, unsigned column_count,
                             nj_cursor **out)
{
    nj_table *table = NULL;
    const nj_rulebook_relation *view = find_view(db, name);
    if (!view) NJ_TRY(nj_db_find(db, name, &table));
    const nj_shape *shape = view ? &view->shape : nj_table_shape(table);
    if (pattern) NJ_TRY(nj_check_width(&db->cx, shape, column_count));
    if (view) return nj_select_view(db, view, pattern, out);
    if (shape->codec) return shape->codec->select(db, table, pattern, out);

    unsigned columns[NJ_MAX_ARITY], count = 0;
    nj_key keys[NJ_MAX_ARITY];
    for (unsigned i = 0; pattern && i < shape->arity; i++) {
        if (pattern[i].type == NJ_TYPE_ANY) continue;
        nj_status rc = nj_key_of_datum(&db->cx, db->values, name, &shape->fields[i], &pattern[i], &keys[count]);
        if (rc == NJ_INVALID && nj_awaits_types(table)) return nj_cursor_from_keys(db, shape, NULL, 0, out);
        NJ_TRY(rc);
        columns[count++] = i;
    }
    nj_snapshot snapshot;
    snapshot.run = (nj_run){0};
    NJ_TRY(nj_live_select(db->live, table, columns, keys, count, &snapshot));
    return nj_cursor_from_snapshot(db, shape, &snapshot, out);
}

nj_status nj_select(nj_db *db, const char *relation, const nj_datum *pattern, unsigned column_count, nj_cursor **out)
{
    *out = NULL;
    NJ_TRY(nj_db_begin_read(db));
    return nj_cursor_hand_over(nj_db_end_read(db, select_rows(db, relation, pattern, column_count, out)), out);
}

static nj_status count_rows(nj_db *db, const char *name, uint64_t *out)
{
    const nj_table *table = name ? nj_live_find(db->live, name) : NULL;
    if (table && is_visible(table) && !nj_table_shape(table)->is_virtual && !nj_table_shape(table)->repeat_field) {
        *out = nj_table_count(table);
        return NJ_OK;
    }
    nj_cursor *cursor = NULL;
    NJ_TRY(select_rows(db, name, NULL, 0, &cursor));
    *out = nj_cursor_size(cursor);
    nj_close_cursor(cursor);
    return NJ_OK;
}

nj_status nj_count_rows(nj_db *db, const char *relation, uint64_t *out)
{
    *out = 0;
    NJ_TRY(nj_db_begin_read(db));
    return nj_db_end_read(db, count_rows(db, relation, out));
}

/* ---- Lists ---- */

static const nj_type number_type = {.kind = NJ_NUMBER, .name = "number"};
static const nj_type symbol_type = {.kind = NJ_SYMBOL, .name = "symbol"};

#define NUMBER_COLUMN(title)                                            \
    {                                                                   \
        .name = (title), .type = NJ_TYPE_INTEGER, .type_name = "number" \
    }
#define SYMBOL_COLUMN(title)                                         \
    {                                                                \
        .name = (title), .type = NJ_TYPE_TEXT, .type_name = "symbol" \
    }

static const nj_shape relation_list = {.columns = (const nj_column[]){SYMBOL_COLUMN("name"), SYMBOL_COLUMN("kind"),
                                                                      NUMBER_COLUMN("columns"), NUMBER_COLUMN("rows")},
                                       .column_count = 4,
                                       .fields = (const nj_field[]){{"name", &symbol_type},
                                                                    {"kind", &symbol_type},
                                                                    {"columns", &number_type},
                                                                    {"rows", &number_type}},
                                       .arity = 4};

static const nj_shape rule_list = {
    .columns = (const nj_column[]){NUMBER_COLUMN("id"), SYMBOL_COLUMN("name"), SYMBOL_COLUMN("text")},
    .column_count = 3,
    .fields = (const nj_field[]){{"id", &number_type}, {"name", &symbol_type}, {"text", &symbol_type}},
    .arity = 3};

typedef NJ_VEC(nj_key) key_list;

static nj_status push_text(nj_db *db, key_list *keys, const char *text)
{
    nj_key key = 0;
    NJ_TRY(nj_symbol_intern(&db->cx, db->values, text, strlen(text), &key));
    return NJ_PUSH(&db->cx, *keys, key);
}

static nj_status push_relation(nj_db *db, key_list *keys, const nj_shape *shape, bool is_stored)
{
    uint64_t row_count = 0;
    nj_status rc = is_stored ? count_rows(db, shape->relation, &row_count) : NJ_INVALID;
    if (rc != NJ_INVALID) NJ_TRY(rc); /* or else it has none to read */
    NJ_TRY(push_text(db, keys, shape->relation));
    NJ_TRY(push_text(db, keys, shape->kind));
    NJ_TRY(NJ_PUSH(&db->cx, *keys, shape->column_count));
    return NJ_PUSH(&db->cx, *keys, rc == NJ_OK ? (nj_key)row_count : -1);
}

static nj_status list_relations(nj_db *db, key_list *keys)
{
    const nj_tables *tables = nj_live_tables(db->live);
    const nj_rulebook *module = db->sources.module->lowest;
    for (size_t i = 0; i < tables->count; i++) {
        const nj_table *table = tables->items[i];
        if (is_visible(table) && nj_table_shape(table)->kind && nj_live_find(db->live, table->name) == table)
            NJ_TRY(push_relation(db, keys, nj_table_shape(table), true));
    }
    for (size_t id = 0; id < nj_rulebook_relation_count(module); id++)
        if (nj_rulebook_info(module, id)->decl->is_inline)
            NJ_TRY(push_relation(db, keys, &module->relations[id].shape, false));
    return NJ_OK;
}

static nj_status list_rules(nj_db *db, key_list *keys)
{
    for (size_t i = 0; i < db->sources.list.count; i++) {
        const nj_rule_source *source = db->sources.list.items[i];
        NJ_TRY(NJ_PUSH(&db->cx, *keys, (nj_key)source->id));
        NJ_TRY(push_text(db, keys, source->name));
        NJ_TRY(push_text(db, keys, source->text));
    }
    return NJ_OK;
}

static nj_status open_list(nj_db *db, const nj_shape *shape, nj_status (*fill)(nj_db *, key_list *), nj_cursor **out)
{
    *out = NULL;
    NJ_TRY(nj_db_begin_read(db));
    key_list keys = {0};
    nj_status rc = fill(db, &keys);
    if (rc != NJ_OK) NJ_VEC_CLEAR(&db->cx, keys);
    if (rc == NJ_OK) rc = nj_cursor_from_keys(db, shape, keys.items, keys.count / shape->arity, out);
    if (rc == NJ_OK) rc = nj_cursor_sort(*out);
    return nj_cursor_hand_over(nj_db_end_read(db, rc), out);
}

nj_status nj_list_relations(nj_db *db, nj_cursor **out)
{
    return open_list(db, &relation_list, list_relations, out);
}

nj_status nj_list_rules(nj_db *db, nj_cursor **out)
{
    return open_list(db, &rule_list, list_rules, out);
}
