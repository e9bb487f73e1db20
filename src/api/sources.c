#include "api/rulebook.h"
#include "state/bytes.h"

#include <inttypes.h>

/* The records of the saved form. Each is its tag and then its bytes, counted. */
enum { LAST_ID_RECORD = 1, SOURCE_RECORD, RELATION_RECORD };

static void release_source(nj_db *db, nj_rule_source *source)
{
    if (!source || --source->holder_count) return;
    nj_arena arena = source->arena;
    nj_arena_clear(&arena);
    nj_free(&db->cx, source);
}

static void clear_list(nj_db *db, nj_source_list *list)
{
    for (size_t i = 0; i < list->count; i++) release_source(db, list->items[i]);
    NJ_VEC_CLEAR(&db->cx, *list);
}

static void forget_restored(nj_sources *sources)
{
    nj_arena_clear(&sources->restored_arena);
    sources->restored = NULL;
    sources->restored_count = 0;
    sources->is_restored = sources->is_stale = false;
}

nj_status nj_sources_open(nj_db *db)
{
    nj_rulebook *module = NULL;
    db->sources.restored_arena.cx = &db->cx;
    nj_status rc = nj_rulebook_build(db, &(nj_revision){0}, &module);
    if (rc == NJ_OK) nj_sources_set_module(db, module);
    nj_rulebook_release(db, module);
    return rc;
}

void nj_sources_close(nj_db *db)
{
    nj_sources *sources = &db->sources;
    if (!sources->restored_arena.cx) return;
    nj_sources_commit(db);
    clear_list(db, &sources->list);
    nj_rulebook_release(db, sources->module);
    sources->module = NULL;
    forget_restored(sources);
}

nj_status nj_sources_will_change(nj_db *db)
{
    nj_sources *sources = &db->sources;
    NJ_TRY(NJ_RESERVE(&db->cx, sources->list, sources->list.count + 1));
    if (sources->committed_module) return NJ_OK;
    NJ_TRY(NJ_RESERVE(&db->cx, sources->committed_list, sources->list.count));
    for (size_t i = 0; i < sources->list.count; i++)
        (sources->committed_list.items[sources->committed_list.count++] = sources->list.items[i])->holder_count++;
    nj_shared_hold(&(sources->committed_module = sources->module)->shared);
    return NJ_OK;
}

void nj_sources_set_module(nj_db *db, nj_rulebook *module)
{
    nj_shared_hold(&module->shared);
    nj_rulebook_release(db, db->sources.module);
    db->sources.module = module;
    db->sources.have_changed = db->sources.committed_module != NULL;
    forget_restored(&db->sources);
}

void nj_sources_commit(nj_db *db)
{
    nj_sources *sources = &db->sources;
    if (!sources->committed_module) return;
    clear_list(db, &sources->committed_list);
    nj_rulebook_release(db, sources->committed_module);
    sources->committed_module = NULL;
    sources->have_changed = false;
}

void nj_sources_roll_back(nj_db *db)
{
    nj_sources *sources = &db->sources;
    forget_restored(sources);
    if (!sources->committed_module) return;
    const nj_source_list abandoned_list = sources->list;
    nj_rulebook *abandoned_module = sources->module;
    sources->list = sources->committed_list;
    sources->module = sources->committed_module;
    sources->committed_list = abandoned_list;
    sources->committed_module = abandoned_module;
    nj_sources_commit(db);
}

static nj_status copy_strings(nj_arena *arena, nj_strings *strings)
{
    if (!strings->count) return NJ_OK;
    const char **items = NJ_NEW_ARRAY(arena, const char *, strings->count);
    if (!items) return NJ_NOMEM;
    for (size_t i = 0; i < strings->count; i++)
        if (!(items[i] = nj_arena_text(arena, strings->items[i], strlen(strings->items[i])))) return NJ_NOMEM;
    strings->items = items;
    return NJ_OK;
}

static nj_status copy_parts(nj_rule_source *source)
{
    nj_arena *arena = &source->arena;
    source->name = nj_arena_text(arena, source->name, strlen(source->name));
    source->journal.text = nj_arena_text(arena, source->journal.text, source->journal.length);
    if (!source->name || !source->journal.text) return NJ_NOMEM;
    /* A journal begins with a mark and the main text. */
    source->text = source->journal.text + (source->language != NJ_SQL && source->journal.length);
    NJ_TRY(copy_strings(arena, &source->library_directories));
    return copy_strings(arena, &source->libraries);
}

nj_status nj_source_copy(nj_db *db, const nj_rule_source *model, nj_rule_source **out)
{
    nj_rule_source *source = nj_alloc(&db->cx, 1, sizeof *source);
    if (!source) return NJ_NOMEM;
    *source = *model;
    source->arena = (nj_arena){.cx = &db->cx};
    source->holder_count = 1;
    nj_status rc = copy_parts(source);
    if (rc != NJ_OK) release_source(db, source);
    *out = rc == NJ_OK ? source : NULL;
    return rc;
}

void nj_source_discard(nj_db *db, nj_rule_source *source)
{
    release_source(db, source);
}

nj_rules_id nj_sources_append(nj_db *db, nj_rule_source *source)
{
    nj_sources *sources = &db->sources;
    sources->list.items[sources->list.count++] = source;
    sources->have_changed = true;
    nj_db_will_stage(db);
    return source->id = ++sources->last_id;
}

void nj_sources_remove(nj_db *db, const nj_rule_source *source)
{
    nj_source_list *list = &db->sources.list;
    size_t at = 0;
    while (list->items[at] != source) at++;
    release_source(db, list->items[at]);
    memmove(list->items + at, list->items + at + 1, (--list->count - at) * sizeof *list->items);
    db->sources.have_changed = true;
    nj_db_will_stage(db);
}

nj_status nj_sources_find(nj_db *db, nj_rules_id id, bool is_foreign, const nj_rule_source **out)
{
    const nj_source_list *list = &db->sources.list;
    for (size_t i = 0; i < list->count; i++)
        if ((*out = list->items[i])->id == id && ((*out)->language == NJ_SQL) == is_foreign) return NJ_OK;
    return nj_fail(&db->cx, NJ_INVALID, "unknown-rules", "no %s rules have the id %" PRIu64,
                   is_foreign ? "SQL" : "Datalog", id);
}

nj_status nj_sources_add_foreign(nj_db *db, nj_language language, const char *text, nj_rules_id *id)
{
    nj_rule_source *source = NULL;
    NJ_TRY(nj_sources_will_change(db));
    NJ_TRY(nj_source_copy(db, &(nj_rule_source){.language = language, .name = "", .journal = {text, strlen(text)}},
                          &source));
    *id = nj_sources_append(db, source);
    return NJ_OK;
}

nj_status nj_sources_drop_foreign(nj_db *db, nj_rules_id id)
{
    const nj_rule_source *source = NULL;
    NJ_TRY(nj_sources_find(db, id, true, &source));
    NJ_TRY(nj_sources_will_change(db));
    nj_sources_remove(db, source);
    return NJ_OK;
}

void nj_sources_invalidate(nj_db *db)
{
    db->sources.is_stale |= db->sources.list.count > 0;
}

nj_status nj_sources_define(nj_db *db)
{
    if (!db->sources.is_stale) return NJ_OK;
    nj_db_will_stage(db);
    if (!db->sources.is_restored) NJ_TRY(nj_live_apply(db->live)); /* to see which relations have rows */
    return nj_rulebook_revise(db, &(nj_revision){0});
}

/* ---- The saved form ---- */

static void put_text(nj_encoder *out, const char *text)
{
    nj_put_string(out, text, strlen(text));
}

static void put_strings(nj_encoder *out, nj_strings strings)
{
    nj_put_number(out, strings.count);
    for (size_t i = 0; i < strings.count; i++) put_text(out, strings.items[i]);
}

/* Empties `record`. */
static void put_record(nj_encoder *out, unsigned tag, nj_encoder *record)
{
    if (record->status != NJ_OK) out->status = record->status;
    nj_put_number(out, tag);
    nj_put_string(out, record->bytes.items, record->bytes.count);
    record->bytes.count = 0;
}

static void put_source(nj_encoder *out, const nj_rule_source *source)
{
    nj_put_number(out, source->id);
    nj_put_number(out, source->language);
    nj_put_number(out, source->lines_before);
    nj_put_number(out, source->is_legacy);
    put_text(out, source->name);
    nj_put_string(out, source->journal.text, source->journal.length);
    put_strings(out, source->library_directories);
    put_strings(out, source->libraries);
}

/* Every inferred type is saved, with rows or without, since rows that a log adds later are of those types. */
static void put_relation(nj_encoder *out, const nj_rulebook *module, size_t id)
{
    const nj_relation_info *relation = nj_rulebook_info(module, id);
    put_text(out, relation->decl->name);
    nj_put_number(out, nj_is_undeclared(relation) && module->relations[id].has_had_rows);
    nj_put_number(out, relation->decl->arity);
    for (unsigned i = 0; i < relation->decl->arity; i++) put_text(out, relation->decl->columns[i].type->name);
}

nj_status nj_sources_save(nj_db *db, nj_text *out)
{
    NJ_TRY(nj_sources_define(db));
    const nj_sources *sources = &db->sources;
    nj_encoder all = {.cx = &db->cx, .bytes = *out}, record = {.cx = &db->cx};
    nj_put_number(&record, sources->last_id);
    put_record(&all, LAST_ID_RECORD, &record);
    for (size_t i = 0; i < sources->list.count; i++) {
        put_source(&record, sources->list.items[i]);
        put_record(&all, SOURCE_RECORD, &record);
    }
    for (size_t id = 0; id < nj_rulebook_relation_count(sources->module); id++) {
        const nj_relation_info *relation = nj_rulebook_info(sources->module, id);
        if (!relation->possible_kinds || relation->decl->is_imported) continue;
        put_relation(&record, sources->module, id);
        put_record(&all, RELATION_RECORD, &record);
    }
    NJ_VEC_CLEAR(&db->cx, record.bytes);
    *out = all.bytes;
    return all.status;
}

static nj_status get_text(nj_arena *arena, nj_decoder *in, const char **out)
{
    nj_slice text = nj_get_string(in);
    return (*out = nj_arena_text(arena, text.text, text.length)) ? NJ_OK : NJ_NOMEM;
}

static nj_status get_strings(nj_arena *arena, nj_decoder *in, nj_strings *out)
{
    size_t count = nj_get_count(in);
    const char **items = NJ_NEW_ARRAY(arena, const char *, count + 1);
    if (!items) return NJ_NOMEM;
    for (size_t i = 0; i < count; i++) NJ_TRY(get_text(arena, in, &items[i]));
    *out = (nj_strings){items, count};
    return NJ_OK;
}

static nj_status get_source(nj_db *db, nj_decoder *in)
{
    nj_sources *sources = &db->sources;
    nj_arena *arena = &sources->restored_arena;
    nj_rule_source model = {.id = nj_get_at_most(in, sources->last_id)};
    model.language = (nj_language)nj_get_at_most(in, NJ_SQL);
    model.lines_before = (uint32_t)nj_get_at_most(in, UINT32_MAX);
    model.is_legacy = nj_get_at_most(in, 1);
    NJ_TRY(get_text(arena, in, &model.name));
    model.journal = nj_get_string(in);
    NJ_TRY(get_strings(arena, in, &model.library_directories));
    NJ_TRY(get_strings(arena, in, &model.libraries));
    NJ_TRY(NJ_RESERVE(&db->cx, sources->list, sources->list.count + 1));
    NJ_TRY(nj_source_copy(db, &model, &sources->list.items[sources->list.count]));
    sources->list.count++;
    return NJ_OK;
}

static nj_status get_relation(nj_arena *arena, nj_decoder *in, nj_known_relation *out)
{
    nj_strings types;
    NJ_TRY(get_text(arena, in, &out->name));
    out->is_kept = nj_get_at_most(in, 1);
    NJ_TRY(get_strings(arena, in, &types));
    if (types.count > NJ_MAX_ARITY) nj_decoder_fail(in);
    out->arity = (unsigned)types.count;
    out->type_names = types.items;
    return NJ_OK;
}

nj_status nj_sources_restore(nj_db *db, const char *bytes, size_t length)
{
    nj_sources *sources = &db->sources;
    NJ_TRY(nj_sources_will_change(db));
    nj_db_will_stage(db);
    clear_list(db, &sources->list);
    forget_restored(sources);
    sources->have_changed = sources->is_restored = sources->is_stale = true;
    NJ_VEC(nj_known_relation) known = {0};
    for (nj_decoder in = nj_decoder_of(bytes, length); nj_decoder_has_more(&in);) {
        uint64_t tag = nj_get_number(&in);
        nj_slice body = nj_get_string(&in);
        nj_decoder record = nj_decoder_of(body.text, body.length);
        nj_known_relation relation;
        switch (tag) {
        case LAST_ID_RECORD: sources->last_id = nj_get_at_most(&record, INT64_MAX); break;
        case SOURCE_RECORD: NJ_TRY(get_source(db, &record)); break;
        case RELATION_RECORD:
            NJ_TRY(get_relation(&sources->restored_arena, &record, &relation));
            NJ_TRY(NJ_ARENA_PUSH(&sources->restored_arena, known, relation));
            break;
        default: nj_decoder_fail(&record);
        }
        if (in.failed || record.failed || nj_decoder_has_more(&record))
            return nj_fail(&db->cx, NJ_INVALID, "state-damaged", "the saved rules are damaged");
    }
    sources->restored = known.items;
    sources->restored_count = known.count;
    return NJ_OK;
}
