/* The sources of a database as bytes, for saved state. */
#include "api/datalog/rulebook.h"
#include "state/bytes.h"

/* The records of the saved form. Each is its tag and then its bytes, counted. */
enum { LAST_ID_RECORD = 1, SOURCE_RECORD, RELATION_RECORD };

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
static void put_relation(nj_encoder *out, const nj_rulebook_relation *own)
{
    const nj_relation_info *relation = own->info;
    put_text(out, relation->decl->name);
    nj_put_number(out, nj_is_undeclared(relation) && own->has_had_rows);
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
    for (const nj_rulebook *layer = sources->module; layer; layer = layer->below)
        for (size_t id = 0; id < nj_rulebook_relation_count(layer); id++) {
            const nj_rulebook_relation *relation = &layer->relations[id];
            if (!relation->info->possible_kinds || relation->info->decl->is_imported) continue;
            put_relation(&record, relation);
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
    NJ_TRY(nj_sources_empty(db));
    sources->is_restored = true;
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
