#include "api/datalog/rulebook.h"

#include <inttypes.h>

void nj_source_release(nj_db *db, nj_rule_source *source)
{
    if (!source || --source->holder_count) return;
    nj_arena arena = source->arena;
    nj_arena_clear(&arena);
    nj_free(&db->cx, source);
}

static void clear_list(nj_db *db, nj_source_list *list)
{
    for (size_t i = 0; i < list->count; i++) nj_source_release(db, list->items[i]);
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
    sources->committed_count = sources->list.count;
    nj_shared_hold(&(sources->committed_module = sources->module)->shared);
    return NJ_OK;
}

static void will_remove(nj_sources *sources)
{
    nj_source_list *kept = &sources->committed_list;
    for (; kept->count < sources->committed_count; kept->count++)
        (kept->items[kept->count] = sources->list.items[kept->count])->holder_count++;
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
    sources->ended_count++;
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
    if (sources->committed_module) {
        will_remove(sources);
        const nj_source_list abandoned_list = sources->list;
        nj_rulebook *abandoned_module = sources->module;
        sources->list = sources->committed_list;
        sources->module = sources->committed_module;
        sources->committed_list = abandoned_list;
        sources->committed_module = abandoned_module;
    }
    nj_rulebook_forget_rows(db);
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
    if (rc != NJ_OK) nj_source_release(db, source);
    *out = rc == NJ_OK ? source : NULL;
    return rc;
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
    will_remove(&db->sources);
    size_t at = 0;
    while (list->items[at] != source) at++;
    nj_source_release(db, list->items[at]);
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

nj_status nj_sources_define(nj_db *db)
{
    if (!db->sources.is_stale) return NJ_OK;
    nj_db_will_stage(db);
    if (!db->sources.is_restored) NJ_TRY(nj_live_apply(db->live)); /* to see which relations have rows */
    return nj_rulebook_revise(db, &(nj_revision){0});
}

nj_status nj_sources_empty(nj_db *db)
{
    NJ_TRY(nj_sources_will_change(db));
    nj_db_will_stage(db);
    will_remove(&db->sources);
    clear_list(db, &db->sources.list);
    forget_restored(&db->sources);
    db->sources.have_changed = db->sources.is_stale = true;
    return NJ_OK;
}
