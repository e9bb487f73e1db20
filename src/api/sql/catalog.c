/* The names that SQL has defined, through commits, rollbacks and reopening. */
#include "api/datalog/rulebook.h"
#include "api/sql/sql.h"
#include "state/digests.h"

#include <stdio.h>
#include <strings.h>

static const char *const object_names[] = {"table", "view", "materialized view", "index"};

static void free_entry(nj_ctx *cx, nj_shared *shared)
{
    nj_sql_entry *entry = (nj_sql_entry *)shared;
    entry->program.arena.cx = cx;
    nj_program_clear(&entry->program);
    nj_libraries_clear(cx, &entry->libraries);
    nj_free(cx, entry);
}

static void release_all(nj_ctx *cx, nj_sql_entries *entries)
{
    for (size_t i = 0; i < entries->count; i++) nj_shared_release(cx, &entries->items[i]->shared);
    NJ_VEC_CLEAR(cx, *entries);
}

static void committed(nj_db *db, void *user)
{
    nj_sql_catalog *catalog = user;
    release_all(&db->cx, &catalog->committed);
    catalog->has_changed = false;
}

static void rolled_back(nj_db *db, void *user)
{
    nj_sql_catalog *catalog = user;
    if (!catalog->has_changed) return;
    const nj_sql_entries undone = catalog->entries;
    catalog->entries = catalog->committed;
    catalog->committed = undone;
    committed(db, user);
}

static void close_catalog(nj_db *db, void *user)
{
    committed(db, user);
    release_all(&db->cx, &db->sql->entries);
    nj_free(&db->cx, db->sql);
    db->sql = NULL;
}

/* Afterwards there is room for one more entry. */
static nj_status will_change(nj_db *db)
{
    if (!db->sql) {
        NJ_TRY(NJ_RESERVE(&db->cx, db->observers, db->observers.count + 1));
        if (!(db->sql = nj_alloc_zeroed(&db->cx, 1, sizeof *db->sql))) return NJ_NOMEM;
        NJ_TRY(nj_db_observe(
            db, &(nj_observer){
                    .committed = committed, .rolled_back = rolled_back, .close = close_catalog, .user = db->sql}));
    }
    nj_sql_catalog *catalog = db->sql;
    nj_db_will_stage(db);
    NJ_TRY(NJ_RESERVE(&db->cx, catalog->entries, catalog->entries.count + 1));
    if (catalog->has_changed) return NJ_OK;
    NJ_TRY(NJ_RESERVE(&db->cx, catalog->committed, catalog->entries.count));
    for (size_t i = 0; i < catalog->entries.count; i++)
        nj_shared_hold(&(catalog->committed.items[i] = catalog->entries.items[i])->shared);
    catalog->committed.count = catalog->entries.count;
    catalog->has_changed = true;
    return NJ_OK;
}

nj_sql_entry *nj_sql_entry_named(const nj_db *db, const char *name)
{
    for (size_t i = 0; db->sql && name && i < db->sql->entries.count; i++) {
        nj_sql_entry *entry = db->sql->entries.items[i];
        if (entry->relation.name && !strcmp(entry->relation.name, name)) return entry;
    }
    return NULL;
}

nj_sql_entry *nj_sql_entry_like(const nj_db *db, const char *name)
{
    nj_sql_entry *found = nj_sql_entry_named(db, name);
    if (found || !db->sql || nj_live_find(db->live, name)) return found;
    size_t count = 0;
    for (size_t i = 0; i < db->sql->entries.count; i++) {
        nj_sql_entry *entry = db->sql->entries.items[i];
        if (entry->relation.name && !strcasecmp(entry->relation.name, name)) found = entry, count++;
    }
    return count == 1 ? found : NULL;
}

nj_status nj_sql_refuse_virtual(nj_ctx *cx, const nj_sql_entry *table, nj_span span)
{
    nj_fail_at(cx, span, "virtual-table", "\"%s\" is virtual: it stores no rows, and only feeds its materialized views",
               table->relation.name);
    return nj_hint(cx, "Read one of those. To take rows out of it, write DELETE FROM %s VALUES (...).",
                   table->relation.name);
}

/* A name without quotes has lost its case, so one relation that differs only in that will do. */
static nj_table *find_datalog_table(const nj_db *db, const char *name)
{
    nj_table *exact = nj_live_find(db->live, name), *alike = NULL;
    const nj_tables *tables = nj_live_tables(db->live);
    size_t alike_count = 0;
    for (size_t i = 0; !exact && i < tables->count; i++) {
        nj_table *table = tables->items[i];
        if (table->decl && table->user && !nj_table_shape(table)->codec && !strcasecmp(table->name, name))
            alike = table, alike_count++;
    }
    return exact && exact->user ? exact : alike_count == 1 ? alike : NULL;
}

static nj_status fail_unknown(nj_db *db, nj_sql_name name)
{
    nj_suggestion suggestion = {.word = name.text};
    for (size_t i = 0; db->sql && i < db->sql->entries.count; i++)
        if (db->sql->entries.items[i]->statement.object != NJ_SQL_INDEX)
            nj_suggestion_offer(&suggestion, db->sql->entries.items[i]->relation.name);
    nj_fail_at(&db->cx, name.span, "unknown-relation", "there is no table or view \"%s\"", name.text);
    return nj_suggest(&db->cx, &suggestion, "Create it first.");
}

static nj_status import_relation(nj_sql_run *run, nj_sql_name name, const nj_sql_relation **out)
{
    const nj_table *table = find_datalog_table(run->db, name.text);
    if (!table) return fail_unknown(run->db, name);
    nj_arena *arena = &run->program->arena;
    nj_sql_relation *relation = NJ_NEW(arena, nj_sql_relation);
    if (!(*out = relation) || !(relation->name = nj_arena_text(arena, table->name, strlen(table->name))))
        return NJ_NOMEM;
    relation->layout.key_count = table->arity;
    for (unsigned i = 0; i < table->arity; i++) {
        const nj_field *field = &table->decl->columns[i];
        const nj_kind kind = field->type->kind;
        if (kind == NJ_UNSIGNED || kind == NJ_RECORD || field->type->is_adt)
            return nj_fail_at(run->cx, name.span, "type-mismatch",
                              "column \"%s\" of \"%s\" has the type %s, which SQL lacks", field->name, table->name,
                              field->type->name);
        char *title = *field->name && strcmp(field->name, "_") != 0
                          ? nj_arena_text(arena, field->name, strlen(field->name))
                          : nj_arena_format(arena, "column%u", i + 1);
        if (!title) return NJ_NOMEM;
        nj_sql_fold_case(title);
        const nj_sql_type type = nj_sql_type_of_kind(kind);
        NJ_TRY(NJ_ARENA_PUSH(arena, relation->layout.fields, (nj_field){title, nj_primitive_type(kind)}));
        NJ_TRY(
            NJ_ARENA_PUSH(arena, relation->layout.columns, (nj_sql_stored_column){title, {type, (int)i, NJ_NO_FIELD}}));
    }
    if (run->defined) run->defined->reads_datalog = true;
    return NJ_OK;
}

nj_status nj_sql_find(void *user, nj_sql_name name, const nj_sql_relation **out)
{
    nj_sql_run *run = user;
    const nj_sql_entry *entry = nj_sql_entry_like(run->db, name.text);
    if (!entry) return import_relation(run, name, out);
    if (entry->statement.object == NJ_SQL_INDEX) return fail_unknown(run->db, name);
    if (entry->relation.is_virtual && !run->defined) return nj_sql_refuse_virtual(run->cx, entry, name.span);
    *out = &entry->relation;
    if (!run->defined) return NJ_OK;
    run->defined->reads_datalog |= entry->reads_datalog;
    return NJ_ARENA_PUSH(&run->program->arena, run->defined->reads, entry);
}

nj_status nj_sql_find_table(nj_sql_run *run, nj_sql_name name, nj_sql_entry **out)
{
    const nj_sql_entry *entry = *out = nj_sql_entry_like(run->db, name.text);
    if (entry && entry->statement.object == NJ_SQL_TABLE) return NJ_OK;
    if (!entry && !find_datalog_table(run->db, name.text)) return fail_unknown(run->db, name);
    return nj_fail_at(run->cx, name.span, "not-a-table", "\"%s\" is a %s, not a table", name.text,
                      entry ? object_names[entry->statement.object] : "Datalog relation");
}

nj_status nj_sql_find_named_column(nj_ctx *cx, const nj_sql_entry *entry, nj_sql_name name, unsigned *out)
{
    const int position = nj_sql_match_column(&entry->relation.layout, name.text);
    *out = (unsigned)position;
    return position >= 0 ? NJ_OK
                         : nj_fail_at(cx, name.span, "unknown-column", "\"%s\" has no column \"%s\"",
                                      entry->relation.name, name.text);
}

static bool has_module(const nj_sql_entry *entry)
{
    return entry->statement.object == NJ_SQL_TABLE || entry->statement.object == NJ_SQL_MATERIALIZED_VIEW;
}

static void release_module(void *user)
{
    nj_sql_entry *entry = user;
    nj_shared_release(entry->program.arena.cx, &entry->shared);
}

/* Its name is apart from that of Datalog's module, whatever the table's is. */
static nj_status define_module(nj_db *db, nj_sql_entry *entry, bool drops)
{
    const char *module = nj_arena_format(&entry->program.arena, "%s \"%s\"", object_names[entry->statement.object],
                                         entry->relation.name);
    if (!module) return NJ_NOMEM;
    if (drops) return nj_live_define(db->live, module, NULL);
    entry->rewriter = nj_db_rewriter(db, &entry->program);
    nj_definition definition = {
        .rewriter = &entry->rewriter, .libraries = &entry->libraries, .release = release_module, .user = entry};
    NJ_TRY(nj_functors_version(&db->cx, &entry->program, &entry->libraries, &definition.functor_version));
    NJ_TRY(nj_sql_shape_init(&entry->shape, &entry->program.arena, &entry->relation.layout, &entry->shared));
    entry->shape.shape.relation = entry->relation.name;
    entry->shape.shape.is_virtual = entry->relation.is_virtual;
    entry->shape.shape.kind = entry->relation.is_virtual ? "virtual table" : object_names[entry->statement.object];
    nj_shared_hold(&entry->shared);
    NJ_TRY(nj_live_define(db->live, module, &definition));
    nj_live_find(db->live, entry->relation.name)->user = &entry->shape.shape;
    return NJ_OK;
}

static nj_status check_name(nj_db *db, const nj_sql_statement *s, bool *exists)
{
    const char *name = s->name.text;
    if (name && strchr(name, '#'))
        return nj_fail_at(&db->cx, s->name.span, "bad-name", "the name of a table or view cannot hold \"#\"");
    const nj_table *table = name ? nj_live_find(db->live, name) : NULL;
    *exists = nj_sql_entry_named(db, name) || table;
    if (!*exists || s->is_lenient) return NJ_OK;
    return nj_fail_at(&db->cx, s->name.span, "redefinition", "\"%s\" already exists", name);
}

static nj_status build(nj_sql_run *run, const char *text, nj_rules_id restored)
{
    nj_db *db = run->db;
    nj_sql_entry *entry = run->defined;
    nj_sql_statement *s = &entry->statement;
    bool exists = false;
    if (!(text = nj_arena_text(&entry->program.arena, text, strlen(text)))) return NJ_NOMEM;
    NJ_TRY(nj_sql_parse(&entry->program.arena, entry->place, text, s));
    if (s->verb != NJ_SQL_CREATE) return nj_fail(run->cx, NJ_INVALID, "state-damaged", "a saved definition is damaged");
    if (s->parameter_count) return nj_fail_at(run->cx, s->span, "bad-parameter", "a definition cannot have parameters");
    if (!restored) NJ_TRY(nj_db_apply(db));
    NJ_TRY(check_name(db, s, &exists));
    if (exists) return NJ_OK;
    entry->relation.name = s->name.text;
    NJ_TRY(s->object == NJ_SQL_TABLE   ? nj_sql_define_table(run)
           : s->object == NJ_SQL_INDEX ? nj_sql_define_index(run)
                                       : nj_sql_define_view(run, restored));
    if (s->is_unique && !restored)
        NJ_TRY(nj_sql_check_key(db, nj_sql_entry_like(db, s->indexed.text), entry->keys.items));

    NJ_TRY(will_change(db));
    if (has_module(entry)) NJ_TRY(define_module(db, entry, false));
    entry->source = restored;
    if (!(text = nj_arena_text(&entry->program.arena, s->text.text, s->text.length))) return NJ_NOMEM;
    if (!restored) NJ_TRY(nj_sources_add_foreign(db, NJ_SQL, text, &entry->source));
    nj_shared_hold(&(db->sql->entries.items[db->sql->entries.count++] = entry)->shared);
    if (!restored) NJ_TRY(nj_db_apply(db));
    snprintf(entry->place, sizeof entry->place, "%s %s", object_names[s->object], s->name.text ? s->name.text : "");
    return NJ_OK;
}

static nj_status create(nj_db *db, const char *text, nj_rules_id restored)
{
    nj_sql_entry *entry = nj_alloc(&db->cx, 1, sizeof *entry);
    if (!entry) return NJ_NOMEM;
    *entry = (nj_sql_entry){.shared = {1, free_entry}, .place = "query"};
    nj_program_init(&db->cx, &entry->program, db->values);
    nj_sql_run run;
    nj_sql_run_init(&run, db, &entry->statement, &entry->program);
    run.defined = entry;
    nj_status rc = build(&run, text, restored);
    nj_sql_run_clear(&run);
    nj_shared_release(&db->cx, &entry->shared);
    return rc;
}

nj_status nj_sql_create(nj_db *db, const char *text)
{
    return create(db, text, 0);
}

static bool is_named(const nj_sql_names *names, const nj_sql_entry *entry)
{
    for (size_t i = 0; i < names->count && entry->relation.name; i++)
        if (!strcmp(names->items[i].text, entry->relation.name)) return true;
    return false;
}

/* With `dropped` it passes over those, and over indexes. */
static nj_sql_entry *find_reader(const nj_db *db, const nj_sql_entry *entry, const nj_sql_names *dropped)
{
    for (size_t i = 0; i < db->sql->entries.count; i++) {
        nj_sql_entry *other = db->sql->entries.items[i];
        if (dropped && (other->statement.object == NJ_SQL_INDEX || is_named(dropped, other))) continue;
        for (size_t j = 0; j < other->reads.count; j++)
            if (other->reads.items[j] == entry) return other;
    }
    return NULL;
}

static const nj_sql_entry *find_referrer(const nj_db *db, const nj_sql_entry *entry, const nj_sql_names *dropped)
{
    for (size_t i = 0; i < db->sql->entries.count; i++) {
        const nj_sql_entry *other = db->sql->entries.items[i];
        for (size_t j = 0; j < other->references.count; j++)
            if (other->references.items[j].parent == entry && !is_named(dropped, other)) return other;
    }
    return NULL;
}

static nj_status drop(nj_db *db, nj_sql_entry *entry)
{
    nj_sql_entries *entries = &db->sql->entries;
    for (nj_sql_entry *reader; (reader = find_reader(db, entry, NULL));) NJ_TRY(drop(db, reader));
    if (has_module(entry)) NJ_TRY(define_module(db, entry, true));
    NJ_TRY(nj_sources_drop_foreign(db, entry->source));
    size_t at = 0;
    while (entries->items[at] != entry) at++;
    memmove(entries->items + at, entries->items + at + 1, (--entries->count - at) * sizeof *entries->items);
    for (size_t i = 0; has_module(entry) && i < entry->reads.count; i++) {
        const nj_sql_entry *input = entry->reads.items[i];
        nj_table *table = has_module(input) ? nj_live_find(db->live, input->relation.name) : NULL;
        if (table && !find_reader(db, input, &(nj_sql_names){0})) nj_relation_give_up_secondaries(&table->rows);
    }
    nj_shared_release(&db->cx, &entry->shared);
    return NJ_OK;
}

static nj_status check_drop(nj_db *db, const nj_sql_statement *s, nj_sql_name name)
{
    const nj_sql_entry *entry = nj_sql_entry_named(db, name.text);
    if (!entry && s->is_lenient) return NJ_OK;
    if (!entry)
        return nj_fail_at(&db->cx, name.span, "unknown-relation", "there is no %s \"%s\"", object_names[s->object],
                          name.text);
    if (entry->statement.object != s->object)
        return nj_fail_at(&db->cx, name.span, "wrong-kind", "\"%s\" was made by CREATE %s, not CREATE %s", name.text,
                          object_names[entry->statement.object], object_names[s->object]);
    const nj_sql_entry *reader = s->cascades ? NULL : find_reader(db, entry, &s->dropped);
    const nj_sql_entry *user = reader ? reader : find_referrer(db, entry, &s->dropped);
    if (!user) return NJ_OK;
    nj_fail_at(&db->cx, name.span, "in-use", "\"%s\" cannot be dropped while \"%s\" %s it", name.text,
               user->relation.name, reader ? "reads" : "refers to");
    return nj_hint(&db->cx, reader ? "Drop that first, or add CASCADE to drop both." : "Drop that first.");
}

nj_status nj_sql_drop(nj_db *db, const nj_sql_statement *s)
{
    for (size_t i = 0; i < s->dropped.count; i++) NJ_TRY(check_drop(db, s, s->dropped.items[i]));
    NJ_TRY(nj_db_apply(db));
    for (size_t i = 0; i < s->dropped.count; i++) {
        nj_sql_entry *entry = nj_sql_entry_named(db, s->dropped.items[i].text);
        if (entry) NJ_TRY(will_change(db));
        if (entry) NJ_TRY(drop(db, entry));
    }
    return NJ_OK;
}

static bool is_defined(const nj_db *db, nj_rules_id source)
{
    for (size_t i = 0; db->sql && i < db->sql->entries.count; i++)
        if (db->sql->entries.items[i]->source == source) return true;
    return false;
}

/* What reads a Datalog relation waits for the rules, which may read all the rest. */
nj_status nj_sql_restore(nj_db *db)
{
    for (int has_rules = 0; has_rules < 2; has_rules++) {
        if (has_rules) NJ_TRY(nj_sources_define(db));
        for (size_t i = 0; i < db->sources.list.count; i++) {
            const nj_rule_source *source = db->sources.list.items[i];
            nj_status rc =
                source->language != NJ_SQL || is_defined(db, source->id) ? NJ_OK : create(db, source->text, source->id);
            if (has_rules || rc != NJ_INVALID) NJ_TRY(rc);
        }
    }
    return NJ_OK;
}
