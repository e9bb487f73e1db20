/* Texts of nothing but rows of known relations, which leave the rules alone. */
#include "api/datalog/rulebook.h"

typedef struct fact_list {
    nj_db *db;
    nj_tables tables;    /* of each fact */
    NJ_VEC(nj_key) keys; /* their rows, one after another */
} fact_list;

static nj_status keep_fact(void *user, const nj_relation_info *relation, const nj_key *row)
{
    fact_list *facts = user;
    const nj_decl *decl = relation->decl;
    if (decl->is_inline)
        return nj_fail(&facts->db->cx, NJ_INVALID, "not-stored", "\"%s\" is a view, and has no rows", decl->name);
    NJ_TRY(NJ_PUSH(&facts->db->cx, facts->tables, nj_rulebook_table(facts->db, relation)));
    for (unsigned i = 0; i < NJ_MAX(decl->arity, 1); i++) NJ_TRY(NJ_PUSH(&facts->db->cx, facts->keys, row[i]));
    return NJ_OK;
}

static nj_status stage_facts(const fact_list *facts, nj_edit_kind kind)
{
    nj_db *db = facts->db;
    nj_db_will_stage(db);
    for (size_t i = 0, at = 0; i < facts->tables.count; i++) {
        nj_table *table = facts->tables.items[i];
        if (kind == NJ_INSERT) nj_rulebook_note_rows(db, table);
        NJ_TRY(nj_live_stage_row(db->live, table, kind, facts->keys.items + at));
        at += NJ_MAX(table->arity, 1);
    }
    return NJ_OK;
}

nj_status nj_db_change_facts(nj_db *db, const nj_datalog_source *source, nj_edit_kind kind)
{
    fact_list facts = {.db = db};
    nj_status rc = nj_schema_read_facts(&db->sources.module->schema, source, keep_fact, &facts);
    if (rc == NJ_OK) rc = stage_facts(&facts, kind);
    NJ_VEC_CLEAR(&db->cx, facts.tables);
    NJ_VEC_CLEAR(&db->cx, facts.keys);
    return rc;
}

static nj_status delete_facts(nj_db *db, const char *text, const nj_rule_options *options)
{
    nj_datalog_source source;
    NJ_TRY(nj_sources_define(db));
    NJ_TRY(nj_describe_source(db, NULL, text, options, &source));
    return nj_db_change_facts(db, &source, NJ_DELETE);
}

nj_status nj_delete_facts(nj_db *db, const char *text, const nj_rule_options *options)
{
    NJ_TRY(nj_db_begin_write(db));
    return nj_db_end_write(db, delete_facts(db, text, options ? options : &(nj_rule_options){0}));
}

typedef struct one_fact {
    nj_db *db;
    nj_cursor **out;
} one_fact;

static nj_status open_fact(void *user, const nj_relation_info *relation, const nj_key *row)
{
    const one_fact *fact = user;
    nj_db *db = fact->db;
    if (*fact->out) return nj_fail(&db->cx, NJ_INVALID, "not-a-row", "this is more than one fact");
    const size_t width = NJ_MAX(relation->decl->arity, 1);
    nj_key *keys = nj_alloc(&db->cx, width, sizeof *keys);
    if (!keys) return NJ_NOMEM;
    memcpy(keys, row, width * sizeof *keys);
    return nj_cursor_from_keys(db, &nj_rulebook_find(db->sources.module, relation->decl->name)->shape, keys, 1,
                               fact->out);
}

static nj_status parse_row(nj_db *db, nj_language language, const char *text, nj_text *fact, nj_cursor **out)
{
    nj_datalog_source source;
    bool has_point = nj_first_statement_length(text, language == NJ_DATATOAD) > 0;
    NJ_TRY(nj_text_format(&db->cx, fact, "%s%s", text, has_point ? "" : "."));
    NJ_TRY(nj_text_source(db, language, "query", fact->items, &source));
    source.no_preprocessor = true;
    NJ_TRY(nj_schema_read_facts(&db->sources.module->schema, &source, open_fact, &(one_fact){db, out}));
    return *out ? NJ_OK : nj_fail(&db->cx, NJ_INVALID, "not-a-row", "this is not a fact");
}

nj_status nj_parse_row(nj_db *db, nj_language language, const char *text, nj_cursor **out)
{
    *out = NULL;
    NJ_TRY(nj_db_begin_read(db));
    nj_text fact = {0};
    nj_status rc = parse_row(db, language, text, &fact, out);
    NJ_VEC_CLEAR(&db->cx, fact);
    return nj_cursor_hand_over(nj_db_end_read(db, rc), out);
}
