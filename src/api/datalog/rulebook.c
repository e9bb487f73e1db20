#include "api/datalog/rulebook.h"

#include "api/sql/sql.h"

#include "plan/extensions.h"
#include "state/digests.h"

enum {
    LEAST_LOWEST_BYTES = 2048, /* a smaller program is built whole, in a millisecond */
    LAYER_RATIO = 2,
    RELATION_BYTES = 16
};

static void free_module(nj_ctx *cx, nj_shared *shared)
{
    nj_rulebook *module = (nj_rulebook *)shared;
    nj_schema_clear(&module->schema);
    nj_program_clear(&module->program);
    if (module->below) nj_shared_release(cx, &module->below->shared);
    nj_free(cx, module);
}

void nj_rulebook_release(nj_db *db, nj_rulebook *module)
{
    if (module) nj_shared_release(&db->cx, &module->shared);
}

nj_table *nj_rulebook_table(const nj_db *db, const nj_relation_info *relation)
{
    const nj_decl *decl = relation->decl;
    return decl->is_inline || decl->is_imported ? NULL : nj_live_find(db->live, decl->name);
}

static void attach_layer(nj_db *db, nj_rulebook *module)
{
    for (size_t id = 0; id < nj_rulebook_relation_count(module); id++) {
        nj_table *table = nj_rulebook_table(db, nj_rulebook_info(module, id));
        if (!table) continue;
        table->user = &module->relations[id].shape;
        module->relations[id].shape.kind = table->asserted == table ? "asserted" : "derived";
    }
}

void nj_rulebook_attach(nj_db *db, nj_rulebook *module)
{
    for (; module; module = module->below) attach_layer(db, module);
}

nj_rulebook_relation *nj_rulebook_find(const nj_rulebook *module, const char *name)
{
    for (; module; module = module->below) {
        const nj_relation_info *relation = nj_schema_find(&module->schema, name);
        if (relation && !relation->decl->is_imported) return &module->relations[relation->id];
    }
    return NULL;
}

nj_rulebook_relation *nj_rulebook_relation_of(const nj_shape *shape)
{
    return shape && shape->owner && shape->owner->free == free_module ? (nj_rulebook_relation *)shape : NULL;
}

void nj_rulebook_note_rows(const nj_db *db, const nj_table *table)
{
    nj_rulebook_relation *relation = nj_rulebook_relation_of(nj_table_shape(table));
    if (!relation || relation->has_had_rows) return;
    relation->has_had_rows = true;
    relation->filled_in = db->sources.ended_count + 1;
}

void nj_rulebook_forget_rows(const nj_db *db)
{
    for (const nj_rulebook *layer = db->sources.module; layer; layer = layer->below)
        for (size_t id = 0; id < nj_rulebook_relation_count(layer); id++)
            if (layer->relations[id].filled_in > db->sources.ended_count) layer->relations[id].has_had_rows = false;
}

static bool has_asserted_rows(const nj_db *db, const nj_relation_info *relation)
{
    const nj_table *table = nj_rulebook_table(db, relation);
    return table && table->asserted && nj_table_count(table->asserted);
}

static bool has_had_rows(void *user, const char *name)
{
    const nj_db *db = user;
    const nj_rulebook_relation *relation = nj_rulebook_find(db->sources.module, name);
    return relation->has_had_rows || has_asserted_rows(db, relation->info);
}

static bool import_table(void *user, const char *name, nj_import *out)
{
    const nj_db *db = user;
    const nj_sql_entry *entry = nj_sql_entry_named(db, name);
    if (!entry || !entry->shape.shape.fields || entry->relation.is_virtual || entry->reads_datalog) return false;
    const nj_sql_layout *layout = &entry->relation.layout;
    out->fields = entry->shape.shape.fields;
    out->arity = entry->shape.shape.arity;
    out->column_count = (unsigned)NJ_MIN(layout->columns.count, NJ_MAX_ARITY);
    for (unsigned i = 0; i < out->column_count; i++)
        out->columns[i] =
            (nj_foreign_column){layout->columns.items[i].cell.field, layout->columns.items[i].cell.tag_field};
    return true;
}

typedef struct builder {
    nj_db *db;
    const nj_revision *revision;
    const nj_datalog_source *added; /* with its warnings held */
    nj_rulebook *module;
    nj_arena arena;
    NJ_VEC(nj_datalog_source) sources;
    NJ_VEC(nj_known_relation) known;
    nj_libraries libraries; /* the lists are in the arena */
} builder;

static nj_status describe_relation(nj_arena *arena, const nj_decl *decl, bool with_types, nj_known_relation *out)
{
    const char **type_names = with_types ? NJ_NEW_ARRAY(arena, const char *, decl->arity + 1) : NULL;
    if (with_types && !type_names) return NJ_NOMEM;
    for (unsigned i = 0; with_types && i < decl->arity; i++) type_names[i] = decl->columns[i].type->name;
    *out = (nj_known_relation){.name = decl->name, .arity = decl->arity, .type_names = type_names};
    return NJ_OK;
}

/* Asserted rows hold their relation's types in place. */
static nj_status add_known(builder *b, const nj_rulebook_relation *relation)
{
    const nj_relation_info *info = relation->info;
    if (info->decl->is_imported) return NJ_OK;
    const bool has_rows = has_asserted_rows(b->db, info), keeps_types = has_rows || b->revision->keeps_types;
    nj_known_relation known;
    NJ_TRY(describe_relation(&b->arena, info->decl, keeps_types, &known));
    known.is_kept = nj_is_undeclared(info) && (has_rows || relation->has_had_rows);
    return keeps_types || known.is_kept ? NJ_ARENA_PUSH(&b->arena, b->known, known) : NJ_OK;
}

static nj_status gather_known(builder *b)
{
    const nj_sources *sources = &b->db->sources;

    for (size_t i = 0; i < b->revision->retyped_count; i++)
        NJ_TRY(NJ_ARENA_PUSH(&b->arena, b->known, b->revision->retyped[i]));
    for (size_t i = 0; i < sources->restored_count; i++)
        NJ_TRY(NJ_ARENA_PUSH(&b->arena, b->known, sources->restored[i]));
    if (sources->is_restored || b->revision->drops_rows) return NJ_OK;
    for (const nj_rulebook *old = sources->module; old != b->module->below; old = old->below)
        for (size_t id = 0; id < nj_rulebook_relation_count(old); id++) NJ_TRY(add_known(b, &old->relations[id]));
    return NJ_OK;
}

static nj_status add_name(builder *b, nj_names *names, const char *name)
{
    for (size_t i = 0; i < names->count; i++)
        if (!strcmp(names->items[i], name)) return NJ_OK;
    return NJ_ARENA_PUSH(&b->arena, *names, name);
}

static nj_status add_libraries(builder *b, nj_strings directories, nj_strings libraries)
{
    for (size_t i = 0; i < directories.count; i++) NJ_TRY(add_name(b, &b->libraries.directories, directories.items[i]));
    for (size_t i = 0; i < libraries.count; i++) NJ_TRY(add_name(b, &b->libraries.names, libraries.items[i]));
    return NJ_OK;
}

static nj_status gather_sources(builder *b)
{
    const nj_revision *revision = b->revision;
    const nj_sources *sources = &b->db->sources;
    size_t first = b->module->below ? sources->list.count : 0;
    while (first && sources->list.items[first - 1]->id > b->module->last_id_below) first--;
    for (size_t i = first; i < sources->list.count; i++) {
        const nj_rule_source *kept = sources->list.items[i];
        if (kept == revision->dropped || kept->language == NJ_SQL) continue;
        nj_datalog_source source = {.path = kept->name,
                                    .is_datatoad = kept->language == NJ_DATATOAD,
                                    .lines_before = kept->lines_before,
                                    .legacy = kept->is_legacy,
                                    .replay = kept->journal.text,
                                    .replay_bytes = kept->journal.length};
        NJ_TRY(NJ_ARENA_PUSH(&b->arena, b->sources, source));
        NJ_TRY(add_libraries(b, kept->library_directories, kept->libraries));
        b->module->size_bytes += kept->journal.length;
    }
    if (!revision->added) return NJ_OK;
    NJ_TRY(add_libraries(b, revision->options->library_directories, revision->options->libraries));
    return NJ_ARENA_PUSH(&b->arena, b->sources, *b->added);
}

static bool are_same_names(const nj_names *a, const nj_names *b)
{
    for (size_t i = 0; a->count == b->count && i < a->count; i++)
        if (strcmp(a->items[i], b->items[i]) != 0) return false;
    return a->count == b->count;
}

static nj_status copy_names(nj_db *db, const nj_names *from, nj_names *to)
{
    for (size_t i = 0; i < from->count; i++) {
        const char *copy = nj_arena_text(&db->arena, from->items[i], strlen(from->items[i]));
        if (!copy) return NJ_NOMEM;
        NJ_TRY(NJ_PUSH(&db->cx, *to, copy));
    }
    return NJ_OK;
}

/* Libraries stay open as long as the database, since they may have state, and destructors in its threads. */
static nj_status choose_libraries(builder *b)
{
    nj_db *db = b->db;
    const nj_program *program = &b->module->program;
    if (b->module->below) {
        b->module->libraries = b->module->below->libraries;
        return NJ_OK;
    }
    const bool has_directories = b->libraries.directories.count, has_names = b->libraries.names.count;
    for (size_t i = 0; i < program->pragmas.count; i++) {
        const nj_parameter *pragma = &program->pragmas.items[i];
        if (!has_directories && !strcmp(pragma->name, "library-dir"))
            NJ_TRY(add_name(b, &b->libraries.directories, pragma->value));
        if (!has_names && !strcmp(pragma->name, "libraries")) NJ_TRY(add_name(b, &b->libraries.names, pragma->value));
    }
    for (size_t i = 0; i < db->sources.libraries.count; i++) {
        nj_libraries *open = b->module->libraries = db->sources.libraries.items[i];
        if (are_same_names(&open->directories, &b->libraries.directories) &&
            are_same_names(&open->names, &b->libraries.names))
            return NJ_OK;
    }
    nj_libraries *libraries = b->module->libraries = NJ_NEW(&db->arena, nj_libraries);
    if (!libraries) return NJ_NOMEM;
    NJ_TRY(NJ_PUSH(&db->cx, db->sources.libraries, libraries));
    NJ_TRY(copy_names(db, &b->libraries.directories, &libraries->directories));
    return copy_names(db, &b->libraries.names, &libraries->names);
}

static nj_status rows_fit(nj_ctx *cx, const nj_decl *old, const nj_decl *decl, bool *fit)
{
    *fit = old->arity == decl->arity && !decl->is_inline;
    for (unsigned i = 0; *fit && i < decl->arity; i++)
        NJ_TRY(nj_types_agree(cx, old->columns[i].type, decl->columns[i].type, fit));
    return NJ_OK;
}

static nj_status fit_layer(nj_db *db, const nj_rulebook *old, const nj_rulebook *module, bool may_delete,
                           bool *has_deleted)
{
    for (size_t id = 0; id < nj_rulebook_relation_count(old); id++) {
        const nj_relation_info *relation = nj_rulebook_info(old, id);
        const nj_relation_info *heir = nj_schema_find(&module->schema, relation->decl->name);
        bool fit = true;
        if (heir && has_asserted_rows(db, relation)) NJ_TRY(rows_fit(&db->cx, relation->decl, heir->decl, &fit));
        if (fit) continue;
        if (!may_delete) {
            nj_fail_at(&db->cx, heir->decl->span, "has-rows", "relation \"%s\" has asserted rows, so it cannot %s",
                       heir->decl->name, heir->decl->is_inline ? "become a view" : "have other columns");
            return nj_hint(&db->cx, "Delete its rows first.");
        }
        NJ_TRY(nj_db_stage(db, nj_rulebook_table(db, relation), NJ_REPLACE_ROWS, &(nj_rows){0}));
        *has_deleted = true;
    }
    return NJ_OK;
}

nj_status nj_rulebook_fit_rows(nj_db *db, const nj_rulebook *module, bool may_delete)
{
    bool has_deleted = false;
    for (const nj_rulebook *old = db->sources.module; old != module->below; old = old->below)
        NJ_TRY(fit_layer(db, old, module, may_delete, &has_deleted));
    return has_deleted ? nj_db_apply(db) : NJ_OK;
}

/* Carries over what the old module knew of each relation. */
static nj_status inherit(builder *b)
{

    for (size_t i = 0; i < b->known.count; i++) {
        const nj_relation_info *heir = nj_schema_find(&b->module->schema, b->known.items[i].name);
        if (heir) b->module->relations[heir->id].has_had_rows |= b->known.items[i].is_kept;
    }
    if (b->db->sources.is_restored || b->revision->drops_rows) return NJ_OK;
    return nj_rulebook_fit_rows(b->db, b->module, false);
}

static nj_status make_shapes(nj_rulebook *module)
{
    nj_arena *arena = &module->program.arena;
    if (!(module->relations = NJ_NEW_ARRAY(arena, nj_rulebook_relation, nj_rulebook_relation_count(module))))
        return NJ_NOMEM;
    for (size_t id = 0; id < nj_rulebook_relation_count(module); id++) {
        const nj_decl *decl = nj_rulebook_info(module, id)->decl;
        const nj_shape *shape = nj_shape_new(arena, decl->name, decl->columns, decl->arity);
        if (!shape) return NJ_NOMEM;
        module->relations[id] = (nj_rulebook_relation){.shape = *shape, .info = nj_rulebook_info(module, id)};
        module->relations[id].shape.owner = &module->shared;
        module->relations[id].shape.kind = decl->is_inline ? "view" : NULL;
    }
    return NJ_OK;
}

nj_io nj_db_io(const nj_db *db)
{
    const nj_rulebook *module = db->sources.module;
    return (nj_io){.values = db->values,
                   .fact_directory = ".",
                   .output_directory = ".",
                   .printer = db->options.output,
                   .warn = nj_pragma(&module->program, "no-warn", NULL) ? NULL : db->options.warn,
                   .warn_user = db->options.warn_user,
                   .team = db->options.team};
}

static nj_status build(builder *b)
{
    nj_db *db = b->db;
    nj_rulebook *module = b->module;
    nj_program *program = &module->program;
    NJ_TRY(gather_sources(b));
    NJ_TRY(gather_known(b));
    const nj_datalog_module parts = {.sources = b->sources.items,
                                     .source_count = b->sources.count,
                                     .adds_last = b->revision->added != NULL,
                                     .needs_declarations = b->revision->needs_declarations,
                                     .known = b->known.items,
                                     .known_count = b->known.count,
                                     .below = module->below ? &module->below->schema : NULL,
                                     .import = import_table,
                                     .has_had_rows = has_had_rows,
                                     .user = db};
    NJ_TRY(nj_schema_load(&db->cx, &module->schema, program, &parts));
    module->rule_count = program->origins.count;
    module->size_bytes += RELATION_BYTES * nj_rulebook_relation_count(module);
    NJ_TRY(make_shapes(module));
    NJ_TRY(inherit(b));
    NJ_TRY(choose_libraries(b));

    /* A fact that the front end left as a rule stays one, or every new module would assert it again. */
    module->rewriter = nj_db_rewriter(db, program);
    const char *disabled = module->rewriter.disabled;
    module->rewriter.disabled = nj_arena_format(&program->arena, "store-facts,%s", disabled ? disabled : "");
    return module->rewriter.disabled ? NJ_OK : NJ_NOMEM;
}

static nj_status build_over(nj_db *db, const nj_revision *revision, const nj_datalog_source *added, nj_rulebook *below,
                            nj_rulebook **out)
{
    nj_rulebook *module = *out = nj_alloc_zeroed(&db->cx, 1, sizeof *module);
    if (!module) return NJ_NOMEM;
    module->shared = (nj_shared){1, free_module};
    module->lowest = below ? below->lowest : module;
    if (below) {
        nj_shared_hold(&(module->below = below)->shared);
        module->layer = below->layer + 1;
        module->first_rule = below->first_rule + below->rule_count;
        module->last_id_below = db->sources.last_id;
        for (const nj_rulebook *old = db->sources.module; old != below; old = old->below)
            module->last_id_below = old->last_id_below;
    }
    nj_program_init(&db->cx, &module->program, db->values);
    builder b = {.db = db, .revision = revision, .added = added, .module = module, .arena = {.cx = &db->cx}};
    nj_status rc = build(&b);
    nj_arena_clear(&b.arena);
    return rc;
}

/* The user's rewrites take in the whole program, and a file might not bear being read twice. */
static bool may_layer(const nj_db *db, const nj_revision *revision)
{
    if (!revision->may_layer || revision->drops_rows || db->options.team || nj_has_added_rewrites(&db->cx))
        return false;
    const nj_load_options *options = revision->options;
    return !revision->added ||
           (revision->added->text && !options->libraries.count && !options->library_directories.count);
}

/* The highest layer that the revision could leave as it is, or NULL. */
static nj_rulebook *first_foundation(const nj_db *db, const nj_revision *revision)
{
    if (!may_layer(db, revision)) return NULL;
    size_t size_bytes = revision->added ? revision->added->text_bytes + RELATION_BYTES : 0;
    const size_t ratio = nj_piece_size(&db->cx, LAYER_RATIO, 0);
    bool has_dropped = !revision->dropped;
    nj_rulebook *layer = db->sources.module;
    for (; layer && (!has_dropped || layer->size_bytes <= ratio * size_bytes); layer = layer->below) {
        has_dropped = has_dropped || revision->dropped->id > layer->last_id_below;
        size_bytes += layer->size_bytes;
    }
    return layer && layer->lowest->size_bytes > nj_piece_size(&db->cx, LEAST_LOWEST_BYTES, 0) ? layer : NULL;
}

nj_status nj_rulebook_build(nj_db *db, const nj_revision *revision, nj_rulebook **out)
{
    nj_datalog_source added = revision->added ? *revision->added : (nj_datalog_source){0};
    nj_held_warnings held;
    nj_warnings_hold(db, &held, &added);
    for (nj_rulebook *below = first_foundation(db, revision);; below = below->below) {
        const nj_status rc = build_over(db, revision, &added, below, out);
        if (rc != NJ_INVALID || !below) return nj_warnings_release(db, &held, *out ? &(*out)->program : NULL, rc);
        nj_rulebook_release(db, *out);
        held.list.count = 0;
        if (added.journal) added.journal->count = 0;
    }
}

static void release_definition(void *user)
{
    nj_rulebook *module = user;
    nj_shared_release(module->program.arena.cx, &module->shared);
}

/* The rules that both have come in the same order. */
static void inherit_profile(nj_rulebook *module, const nj_rulebook *old)
{
    const nj_origin *rules = module->program.origins.items;
    for (size_t i = 0, next = 0; i < old->rule_count; i++) {
        const nj_origin *former = &old->program.origins.items[i];
        size_t at = next;
        while (at < module->rule_count &&
               (rules[at].span.line != former->span.line || strcmp(rules[at].text, former->text) != 0))
            at++;
        if (at == module->rule_count) continue;
        module->profile[at] = old->profile[i];
        next = at + 1;
    }
}

nj_status nj_rulebook_define(nj_db *db, nj_rulebook *module)
{
    NJ_TRY(nj_sources_will_change(db));
    nj_definition definition = {.rewriter = &module->rewriter,
                                .libraries = module->libraries,
                                .layer = module->layer,
                                .release = release_definition,
                                .user = module};
    if (db->options.profile) definition.profile = &module->profile;
    NJ_TRY(nj_functors_version(&db->cx, &module->program, module->libraries, &definition.functor_version));
    nj_shared_hold(&module->shared);
    nj_status rc = nj_live_define(db->live, "datalog", &definition);
    if (rc != NJ_OK && *module->libraries->failure) { /* so that a library that was missing is looked for again */
        module->libraries->opened = false;
        *module->libraries->failure = '\0';
    }
    NJ_TRY(rc);
    nj_db_will_stage(db);
    for (const nj_rulebook *old = db->sources.module; module->profile && old != module->below; old = old->below)
        inherit_profile(module, old);
    nj_sources_set_module(db, module);
    attach_layer(db, module);
    return NJ_OK;
}

nj_status nj_rulebook_revise(nj_db *db, const nj_revision *revision)
{
    nj_rulebook *module = NULL;
    nj_status rc = nj_rulebook_build(db, revision, &module);
    if (rc == NJ_OK) rc = nj_rulebook_define(db, module);
    nj_rulebook_release(db, module);
    return rc;
}
