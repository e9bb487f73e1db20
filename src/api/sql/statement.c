/* Prepared statements. A statement is parsed once, and lowered for each run with its parameters as
 * constants and the catalog as it then is. */
#include "api/datalog/rulebook.h"
#include "api/sql/sql.h"
#include "plan/planner.h"
#include "plan/print.h"
#include "value/sql/calendar.h"

#include <time.h>

typedef struct prepared {
    nj_query query;
    nj_arena arena;
    nj_sql_statement statement;
    char text[];
} prepared;

/* The shape of a query's result, which its cursor holds. */
typedef struct heading {
    nj_shared shared;
    nj_arena arena;
    nj_sql_shape shape;
} heading;

void nj_sql_run_init(nj_sql_run *run, nj_db *db, const nj_sql_statement *statement, nj_program *program)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    *run = (nj_sql_run){db, &db->cx, statement, .io = nj_db_io(db), .program = program, .scratch = {.cx = &db->cx}};
    run->context = (nj_sql_context){nj_sql_find, run, statement, .io = &run->io,
                                    .now = now.tv_sec * NJ_SECOND + now.tv_nsec / 1000};
}

void nj_sql_run_clear(nj_sql_run *run)
{
    nj_arena_clear(&run->scratch);
}

nj_status nj_sql_show_rows(nj_sql_run *run, const nj_sql_entry *table, const nj_key *row, const nj_key *excluded)
{
    const char *alias = run->statement->alias.text;
    if (!run->calculator) NJ_TRY(nj_sql_calculator_new(run->program, &run->context, &run->scratch, &run->calculator));
    nj_sql_calculator_show(run->calculator, alias && excluded ? alias : table->relation.name, &table->relation.layout,
                           row, excluded);
    return NJ_OK;
}

static nj_status explain(nj_sql_run *run, nj_sql_result *result, nj_sql_rows *out)
{
    nj_program *program = run->program;
    nj_rewriter rewriter = nj_db_rewriter(run->db, program);
    nj_text text = {0};
    program->relations.items[result->relation]->is_kept = true;
    nj_status rc = nj_plan_program(&rewriter);
    for (size_t i = 0; i < program->strata.count && rc == NJ_OK; i++)
        if (program->strata.items[i]->count > 1)
            rc = nj_print_tree(run->cx, program, program->strata.items[i], 0, &text);
    out->arity = 1;
    for (size_t at = 0, length = 0; at < text.count && rc == NJ_OK; at += length + 1) {
        nj_key *line = nj_sql_more_rows(run->cx, out, 1);
        rc = line ? nj_symbol_intern(run->cx, program->values, text.items + at, length = strcspn(text.items + at, "\n"),
                                     line)
                  : NJ_NOMEM;
    }
    NJ_VEC_CLEAR(run->cx, text);
    NJ_TRY(rc);
    result->layout.columns.items[0] = (nj_sql_stored_column){"plan", {NJ_SQL_TYPE(TEXT), 0, NJ_NO_FIELD}};
    result->layout.fields.items[0] = (nj_field){"plan", nj_primitive_type(NJ_SYMBOL)};
    result->layout.columns.count = result->layout.fields.count = 1;
    return NJ_OK;
}

static void free_heading(nj_ctx *cx, nj_shared *shared)
{
    heading *h = (heading *)shared;
    h->arena.cx = cx;
    nj_arena_clear(&h->arena);
    nj_free(cx, h);
}

static nj_status open_result(nj_sql_run *run, heading *h, nj_cursor **out)
{
    nj_sql_result result;
    nj_sql_rows rows = {0};
    NJ_TRY(nj_sql_lower_query(run->program, &run->context, run->statement->query, NULL, &result));
    if (!run->statement->explains && nj_sql_is_streamed(run, &result)) {
        nj_snapshot snapshot;
        NJ_TRY(nj_sql_shape_init(&h->shape, &h->arena, &result.layout, &h->shared));
        NJ_TRY(nj_sql_evaluate_result(run, &result, &snapshot));
        return nj_cursor_from_snapshot(run->db, &h->shape.shape, &snapshot, out);
    }
    nj_status rc = run->statement->explains ? explain(run, &result, &rows) : nj_sql_fetch(run, &result, &rows);
    if (rc == NJ_OK) rc = nj_sql_shape_init(&h->shape, &h->arena, &result.layout, &h->shared);
    if (rc == NJ_OK) return nj_cursor_from_keys(run->db, &h->shape.shape, rows.keys.items, rows.count, out);
    NJ_VEC_CLEAR(run->cx, rows.keys);
    return rc;
}

static nj_status change_rows(nj_sql_run *run)
{
    return run->statement->verb == NJ_SQL_INSERT ? nj_sql_insert(run) : nj_sql_update_or_delete(run);
}

static nj_status open_returned(nj_sql_run *run, heading *h, nj_cursor **out)
{
    const nj_sql_query *query = run->statement->returning;
    nj_program *program = run->returning;
    nj_sql_result result;
    NJ_TRY(nj_sql_lower_query(program, &run->context, query, NULL, &result));
    if (program->rules.count != 1 || program->functors.count ||
        !nj_sql_is_direct(program->rules.items[0], &(const nj_node *){NULL}))
        return nj_fail_at(run->cx, query->span, "unsupported",
                          "RETURNING cannot have a subquery, an aggregate or a user's function");
    run->returned.arity = (unsigned)result.layout.fields.count;
    NJ_TRY(nj_sql_shape_init(&h->shape, &h->arena, &result.layout, &h->shared));
    NJ_TRY(change_rows(run));
    const nj_sql_rows rows = run->returned;
    run->returned = (nj_sql_rows){0};
    return nj_cursor_from_keys(run->db, &h->shape.shape, rows.keys.items, rows.count, out);
}

static nj_status change_and_return(nj_sql_run *run, heading *h, nj_cursor **out)
{
    nj_program program;
    nj_program_init(run->cx, &program, run->db->values);
    run->returning = &program;
    const nj_status rc = open_returned(run, h, out);
    run->returning = NULL;
    NJ_VEC_CLEAR(run->cx, run->returned.keys);
    nj_program_clear(&program);
    return rc;
}

static nj_status create(nj_sql_run *run, const char *text)
{
    const nj_sql_statement *s = run->statement;
    nj_sql_name name = s->name;
    if (s->replaces)
        NJ_TRY(nj_sql_drop(run->db,
                           &(nj_sql_statement){.object = s->object, .is_lenient = true, .dropped = {&name, 1, 1}}));
    return s->object == NJ_SQL_TABLE && s->query ? nj_sql_create_table_as(run) : nj_sql_create(run->db, text);
}

static nj_status ask(nj_sql_run *run, nj_cursor **out)
{
    heading *h = nj_alloc(run->cx, 1, sizeof *h);
    if (!h) return NJ_NOMEM;
    *h = (heading){.shared = {1, free_heading}, .arena = {.cx = run->cx}};
    nj_status rc = (run->statement->returning ? change_and_return : open_result)(run, h, out);
    nj_shared_release(run->cx, &h->shared);
    return rc;
}

static nj_status carry_out(nj_sql_run *run, const char *text, nj_cursor **out)
{
    const nj_sql_statement *s = run->statement;
    switch (s->verb) {
    case NJ_SQL_ASK: return ask(run, out);
    case NJ_SQL_CREATE: return create(run, text);
    case NJ_SQL_DROP: return nj_sql_drop(run->db, s);
    case NJ_SQL_INSERT:
    case NJ_SQL_UPDATE:
    case NJ_SQL_DELETE: return s->returning ? ask(run, out) : change_rows(run);
    case NJ_SQL_COPY_FROM: return nj_sql_copy_from(run);
    case NJ_SQL_COPY_TO: return nj_sql_copy_to(run);
    default: return s->name.text ? nj_sql_find(run, s->name, &(const nj_sql_relation *){NULL}) : NJ_OK;
    }
}

static nj_status run_statement(nj_query *query, const nj_datum *parameters, unsigned count, nj_cursor **out)
{
    const prepared *p = (const prepared *)query;
    nj_db *db = query->db;
    const unsigned wanted = p->statement.parameter_count;
    if (count != wanted || (count && !parameters))
        return nj_fail(&db->cx, NJ_INVALID, "arity-mismatch", "the statement has %u parameter%s, not %u", wanted,
                       wanted == 1 ? "" : "s", parameters ? count : 0);
    nj_program program;
    nj_sql_run run;
    nj_program_init(&db->cx, &program, db->values);
    nj_sql_run_init(&run, db, &p->statement, &program);
    run.context.parameters = parameters;
    nj_status rc = carry_out(&run, p->text, out);
    query->changed_row_count = run.changed_row_count;
    if (rc == NJ_INVALID) nj_db_locate_failure(db);
    if (rc == NJ_INVALID && !*db->cx.error.file) nj_locate(&db->cx, p->statement.span);
    nj_sql_run_clear(&run);
    nj_program_clear(&program);
    return rc;
}

static void free_prepared(nj_query *query)
{
    nj_arena_clear(&((prepared *)query)->arena);
    nj_free(&query->db->cx, query);
}

static nj_status roll_back(nj_db *db)
{
    nj_rollback(db);
    return NJ_OK;
}

nj_status nj_sql_prepare(nj_db *db, const char *text, nj_query **out)
{
    if (!text) return nj_fail(&db->cx, NJ_INVALID, "misuse", "the statement is NULL");
    NJ_TRY(nj_db_check_alone(db, "SQL"));
    if (db->options.word_bits != 64) return nj_fail(&db->cx, NJ_INVALID, "unsupported", "SQL needs a word size of 64");
    const size_t bytes = strlen(text) + 1;
    prepared *p = nj_alloc(&db->cx, 1, sizeof *p + bytes);
    if (!p) return NJ_NOMEM;
    *p = (prepared){.query = {.db = db, .run = run_statement, .free = free_prepared}, .arena = {.cx = &db->cx}};
    nj_status rc = nj_sql_parse(&p->arena, "query", memcpy(p->text, text, bytes), &p->statement);
    const nj_sql_verb verb = p->statement.verb;
    p->query.writes = verb != NJ_SQL_ASK && verb != NJ_SQL_COPY_TO && verb < NJ_SQL_REFRESH;
    p->query.counts_rows =
        verb == NJ_SQL_INSERT || verb == NJ_SQL_UPDATE || verb == NJ_SQL_DELETE || verb == NJ_SQL_COPY_FROM;
    p->query.control = verb == NJ_SQL_BEGIN      ? nj_begin
                       : verb == NJ_SQL_COMMIT   ? nj_commit
                       : verb == NJ_SQL_ROLLBACK ? roll_back
                                                 : NULL;
    if (rc == NJ_OK)
        *out = &p->query;
    else
        free_prepared(&p->query);
    return rc;
}
