/* Datalog queries. One that is a single atom is a lookup, and is neither parsed nor planned again until the rules
 * change. Any other is planned for each run, with its parameters as constants and the tables' present sizes. */
#include "api/datalog/rulebook.h"

/* A query's program, and the shape of its answers, which cursors may hold after the query is closed. */
typedef struct lowering {
    nj_shared shared;
    nj_rulebook *module;
    nj_program program;
    nj_lowered_query query;
    nj_shape shape;
} lowering;

/* Where a column of the atom gets its key: from a parameter, or else it is a constant. */
typedef struct key_source {
    unsigned parameter; /* from 1 */
    nj_key constant;
} key_source;

typedef struct lookup {
    const char *relation; /* NULL unless the query is a lookup */
    unsigned *field_of;   /* by column of the table: its place in the shape, where the answer's columns come first */
    unsigned *columns;    /* those that are given */
    key_source *keys;
    unsigned key_count;
} lookup;

typedef struct datalog_query {
    nj_query query;
    nj_language language;
    lowering *prepared; /* NULL if the rules have changed so that it no longer fits them */
    lookup lookup;
    char text[];
} datalog_query;

static void free_lowering(nj_ctx *cx, nj_shared *shared)
{
    lowering *l = (lowering *)shared;
    nj_program_clear(&l->program);
    nj_shared_release(cx, &l->module->shared);
    nj_free(cx, l);
}

static void release(nj_db *db, lowering *l)
{
    if (l) nj_shared_release(&db->cx, &l->shared);
}

/* `*out` is to be released even after a failure. */
static nj_status lower(nj_db *db, const nj_query_request *request, lowering **out)
{
    lowering *l = *out = nj_alloc_zeroed(&db->cx, 1, sizeof *l);
    if (!l) return NJ_NOMEM;
    l->shared = (nj_shared){1, free_lowering};
    nj_shared_hold(&(l->module = db->sources.module)->shared);
    nj_program_init(&db->cx, &l->program, db->values);
    l->program.patterns.warn = l->module->program.patterns.warn;
    l->program.patterns.warn_user = l->module->program.patterns.warn_user;
    NJ_TRY(nj_schema_lower_query(&l->module->schema, &l->program, request, &l->query));
    const nj_decl *result = l->program.relations.items[l->query.result];
    const nj_shape *shape = nj_shape_new(&l->program.arena, NULL, result->columns, result->arity);
    if (!shape) return NJ_NOMEM;
    l->shape = *shape;
    l->shape.owner = &l->shared;
    return NJ_OK;
}

static nj_status encode_parameters(nj_db *db, const lowering *l, const nj_datum *parameters, unsigned count,
                                   nj_key *keys)
{
    const nj_decl *decl = l->program.relations.items[l->query.parameters];
    if (count != decl->arity || (count && !parameters))
        return nj_fail(&db->cx, NJ_INVALID, "arity-mismatch", "the query has %u parameter%s, not %u", decl->arity,
                       decl->arity == 1 ? "" : "s", parameters ? count : 0);
    for (unsigned i = 0; i < count; i++)
        NJ_TRY(nj_key_of_datum(&db->cx, db->values, NULL, &decl->columns[i], &parameters[i], &keys[i]));
    return NJ_OK;
}

static nj_status evaluate(nj_db *db, lowering *l, const nj_datum *parameters, unsigned count, const nj_shape *shape,
                          nj_cursor **out)
{
    nj_key keys[NJ_MAX_ARITY];
    NJ_TRY(encode_parameters(db, l, parameters, count, keys));
    NJ_TRY(nj_query_bind(&l->program, &l->query, keys));
    nj_rewriter rewriter = nj_db_rewriter(db, &l->program);
    nj_snapshot snapshot = {0};
    nj_status rc = nj_live_query(db->live, &(nj_definition){.rewriter = &rewriter, .libraries = l->module->libraries},
                                 l->query.result, &snapshot);
    if (rc == NJ_OK) return nj_cursor_from_snapshot(db, shape, &snapshot, out);
    nj_db_locate_failure(db); /* while the program is there */
    return rc;
}

/* With a NULL shape the answers have their own. */
static nj_status plan_and_run(nj_db *db, nj_query_request request, const nj_datum *parameters, unsigned count,
                              const nj_shape *shape, nj_cursor **out)
{
    unsigned preferred[NJ_MAX_ARITY];
    request.preferred_kinds = preferred;
    for (; parameters && request.preferred_count < NJ_MIN(count, NJ_MAX_ARITY); request.preferred_count++) {
        const nj_data_type type = parameters[request.preferred_count].type;
        preferred[request.preferred_count] = type && type <= NJ_TYPE_TEXT ? 1U << (type - NJ_TYPE_INTEGER) : 0;
    }
    lowering *l = NULL;
    nj_status rc = lower(db, &request, &l);
    if (rc == NJ_OK) rc = evaluate(db, l, parameters, count, shape ? shape : &l->shape, out);
    release(db, l);
    return rc;
}

nj_status nj_select_view(nj_db *db, const nj_rulebook_relation *view, const nj_datum *pattern, nj_cursor **out)
{
    nj_datum parameters[NJ_MAX_ARITY];
    bool is_given[NJ_MAX_ARITY];
    unsigned count = 0;
    for (unsigned i = 0; i < view->shape.arity; i++)
        if ((is_given[i] = pattern && pattern[i].type != NJ_TYPE_ANY)) parameters[count++] = pattern[i];
    return plan_and_run(db, (nj_query_request){.relation = view->info, .is_given = is_given}, parameters, count,
                        &view->shape, out);
}

/* From 1, or 0. */
static unsigned place_in(const nj_node *atom, const nj_node *term)
{
    for (uint32_t i = 0; i < atom->count; i++)
        if (atom->children[i] == term) return i + 1;
    return 0;
}

/* An atom is a lookup if each term is a constant, a parameter, or a variable of the answer that it holds only once. */
static nj_status find_lookup(lowering *l, lookup *out)
{
    const nj_node *atom = l->query.atom;
    if (!atom) return NJ_OK;
    nj_arena *arena = &l->program.arena;
    const nj_decl *table = l->program.relations.items[atom->arg];
    const nj_node *head = l->program.rules.items[0]->children[0];
    lookup found = {.relation = table->name,
                    .field_of = NJ_NEW_ARRAY(arena, unsigned, atom->count),
                    .columns = NJ_NEW_ARRAY(arena, unsigned, atom->count),
                    .keys = NJ_NEW_ARRAY(arena, key_source, atom->count)};
    nj_field *fields = NJ_NEW_ARRAY(arena, nj_field, atom->count);
    if (!found.field_of || !found.columns || !found.keys || !fields) return NJ_NOMEM;
    for (uint32_t i = 0; i < atom->count; i++) {
        const nj_node *term = atom->children[i];
        const unsigned answer = place_in(head, term), parameter = place_in(l->query.parameter_atom, term);
        if (answer ? place_in(atom, term) != i + 1 : !parameter && term->op != NJ_CONST) return NJ_OK;
        found.field_of[i] = answer ? answer - 1 : head->count + found.key_count;
        if (found.field_of[i] >= atom->count) return NJ_OK;
        fields[found.field_of[i]] = table->columns[i];
        if (answer) continue;
        found.columns[found.key_count] = i;
        found.keys[found.key_count++] = (key_source){parameter, term->arg};
    }
    l->shape.fields = fields;
    l->shape.arity = atom->count;
    *out = found;
    return NJ_OK;
}

static nj_status look_up(datalog_query *q, const nj_datum *parameters, unsigned count, nj_cursor **out)
{
    nj_db *db = q->query.db;
    const lookup *way = &q->lookup;
    nj_table *table = nj_live_find(db->live, way->relation);
    nj_key given[NJ_MAX_ARITY], keys[NJ_MAX_ARITY];
    nj_status rc = encode_parameters(db, q->prepared, parameters, count, given);
    if (rc == NJ_INVALID && !strcmp(db->cx.error.code, "type-mismatch") && nj_awaits_types(table))
        return nj_cursor_from_keys(db, &q->prepared->shape, NULL, 0, out);
    NJ_TRY(rc);
    for (unsigned i = 0; i < way->key_count; i++)
        keys[i] = way->keys[i].parameter ? given[way->keys[i].parameter - 1] : way->keys[i].constant;
    nj_snapshot snapshot;
    snapshot.run = (nj_run){0};
    NJ_TRY(nj_live_select(db->live, table, way->columns, keys, way->key_count, &snapshot));
    for (unsigned i = 0; snapshot.run.row_count && i < table->arity; i++)
        snapshot.columns[i] = way->field_of[snapshot.columns[i]];
    return nj_cursor_from_snapshot(db, &q->prepared->shape, &snapshot, out);
}

static nj_status describe(const datalog_query *q, nj_datalog_source *out)
{
    NJ_TRY(nj_text_source(q->query.db, q->language, "query", q->text, out));
    out->no_preprocessor = true;
    return NJ_OK;
}

static nj_status refresh(datalog_query *q)
{
    nj_db *db = q->query.db;
    nj_datalog_source source;
    release(db, q->prepared);
    q->prepared = NULL;
    q->lookup = (lookup){0};
    NJ_TRY(describe(q, &source));
    lowering *l = NULL;
    nj_status rc = lower(db, &(nj_query_request){.source = &source}, &l);
    if (rc == NJ_OK) rc = find_lookup(l, &q->lookup);
    if (rc == NJ_OK)
        q->prepared = l;
    else
        release(db, l);
    return rc;
}

static nj_status run(nj_query *query, const nj_datum *parameters, unsigned count, nj_cursor **out)
{
    datalog_query *q = (datalog_query *)query;
    nj_datalog_source source;
    if (!q->prepared || q->prepared->module != query->db->sources.module) NJ_TRY(refresh(q));
    if (q->lookup.relation) return look_up(q, parameters, count, out);
    NJ_TRY(describe(q, &source));
    return plan_and_run(query->db, (nj_query_request){.source = &source}, parameters, count, NULL, out);
}

static void free_query(nj_query *query)
{
    release(query->db, ((datalog_query *)query)->prepared);
    nj_free(&query->db->cx, query);
}

nj_status nj_datalog_prepare(nj_db *db, nj_language language, const char *text, nj_query **out)
{
    if (!text) {
        nj_fail(&db->cx, NJ_INVALID, "misuse", "the query is NULL");
        return NJ_INVALID;
    }
    const size_t bytes = strlen(text) + 1;
    datalog_query *q = nj_alloc(&db->cx, 1, sizeof *q + bytes);
    if (!q) return NJ_NOMEM;
    *q = (datalog_query){.query = {.db = db, .run = run, .free = free_query}, .language = language};
    memcpy(q->text, text, bytes);
    nj_status rc = refresh(q);
    if (rc == NJ_OK)
        *out = &q->query;
    else
        free_query(&q->query);
    return rc;
}
