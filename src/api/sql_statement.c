/* Prepared statements, and queries. A statement is parsed once, and lowered for each run with its parameters as
 * constants and the catalog as it then is. */
#include "api/rulebook.h"
#include "api/sql.h"
#include "plan/planner.h"
#include "plan/print.h"
#include "value/calendar.h"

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

typedef struct gathering {
    nj_sql_rows *rows;
    unsigned arity;
    const unsigned *fields; /* by column; NULL if they are in order */
} gathering;

static nj_status gather(nj_ctx *cx, void *argument, nj_key *const *columns, size_t row_count)
{
    const gathering *g = argument;
    const size_t arity = g->rows->arity;
    nj_key *out = nj_sql_more_rows(cx, g->rows, row_count);
    if (!out) return NJ_NOMEM;
    for (unsigned i = 0; i < g->arity; i++)
        for (size_t row = 0, field = g->fields ? g->fields[i] : i; row < row_count; row++)
            out[row * arity + field] = columns[i][row];
    return NJ_OK;
}

/* Clears the snapshot. */
static nj_status unpack(nj_ctx *cx, nj_snapshot *snapshot, nj_sql_rows *rows)
{
    gathering g = {rows, rows->arity, snapshot->columns};
    nj_status rc = NJ_RESERVE(cx, rows->keys, (rows->count + snapshot->run.row_count) * rows->arity);
    for (size_t i = 0; i < snapshot->run.chunks.count && rc == NJ_OK; i++)
        rc = nj_chunk_scan(cx, snapshot->run.chunks.items[i], gather, &g);
    nj_run_clear(cx, &snapshot->run);
    return rc;
}

nj_status nj_sql_select(nj_db *db, nj_table *table, const unsigned *fields, const nj_key *keys, unsigned count,
                        nj_sql_rows *rows)
{
    nj_snapshot snapshot;
    rows->arity = table->arity;
    NJ_TRY(nj_live_select(db->live, table, fields, keys, count, &snapshot));
    return unpack(&db->cx, &snapshot, rows);
}

/* The fields of a rule's one table that it equates with constants. */
typedef struct lookup {
    nj_table *table;
    unsigned count, fields[NJ_MAX_ARITY];
    nj_key keys[NJ_MAX_ARITY];
} lookup;

static void find_key(const nj_node *body, const nj_node *variable, unsigned field, lookup *out)
{
    for (uint32_t i = 0; i < body->count; i++) {
        const nj_node *literal = body->children[i];
        if (literal->op != NJ_COMPARE || literal->arg != NJ_EQ) continue;
        const nj_node *other = literal->children[literal->children[0] == variable];
        if (other->op != NJ_CONST || (literal->children[0] != variable && literal->children[1] != variable)) continue;
        out->fields[out->count] = field;
        out->keys[out->count++] = other->arg;
        return;
    }
}

/* Whether the program is one rule that reads no table, a small one, or the rows that have some key. */
static bool is_lookup(const nj_sql_run *run, const nj_sql_result *result, lookup *out)
{
    enum { FEW_ROWS = 2000 };
    const nj_program *program = run->program;
    const nj_node *atom = NULL;
    out->table = NULL;
    out->count = 0;
    if (program->rules.count != 1 || program->functors.count || !nj_sql_is_direct(program->rules.items[0], &atom))
        return false;
    if (!atom) return true;
    const nj_decl *decl = program->relations.items[atom->arg];
    if (!decl->is_imported || !decl->arity || !result->layout.fields.count) return false;
    out->table = nj_live_find(run->db->live, decl->name);
    for (unsigned i = 0; i < decl->arity; i++)
        if (*decl->columns[i].name) find_key(program->rules.items[0]->children[1], atom->children[i], i, out);
    return out->count || nj_table_count(out->table) <= nj_piece_size(run->cx, FEW_ROWS, 2);
}

static nj_status look_up(nj_sql_run *run, const lookup *way, nj_sql_rows *out)
{
    nj_sql_rows found = {0};
    nj_status rc = way->table ? nj_sql_select(run->db, way->table, way->fields, way->keys, way->count, &found) : NJ_OK;
    if (rc == NJ_OK)
        rc = nj_sql_run_directly(run->program, run->program->rules.items[0], &found, gather,
                                 &(gathering){out, out->arity, NULL});
    NJ_VEC_CLEAR(run->cx, found.keys);
    return rc;
}

static nj_status evaluate(nj_sql_run *run, const nj_sql_result *result, nj_snapshot *out)
{
    nj_rewriter rewriter = nj_db_rewriter(run->db, run->program);
    nj_libraries libraries = {0};
    nj_status rc = nj_live_query(run->db->live, &(nj_definition){.rewriter = &rewriter, .libraries = &libraries},
                                 result->relation, out);
    if (rc != NJ_OK) nj_db_locate_failure(run->db); /* while the program is there */
    nj_libraries_clear(run->cx, &libraries);
    return rc;
}

static bool has_ending(const nj_sql_result *result)
{
    return result->order.count || result->from || result->to < INT64_MAX;
}

static nj_status put_in_order(nj_sql_run *run, const nj_sql_result *result, nj_sql_rows *rows)
{
    const size_t end = NJ_MIN(rows->count, (uint64_t)result->to), first = NJ_MIN(end, (uint64_t)result->from);
    const nj_sql_comparator comparator = {run->db->values, &result->order, result->layout.fields.items,
                                          result->layout.key_count};
    const nj_key **sorted = nj_alloc(run->cx, rows->count + 1, sizeof *sorted);
    nj_sql_rows kept = {.arity = rows->arity};
    nj_key *out = sorted ? nj_sql_more_rows(run->cx, &kept, end - first) : NULL;
    if (out) {
        for (size_t i = 0; i < rows->count; i++) sorted[i] = nj_sql_row(rows, i);
        nj_sql_sort_rows(&comparator, sorted, rows->count, end);
        for (size_t i = first; i < end; i++) memcpy(nj_sql_row(&kept, i - first), sorted[i], rows->arity * sizeof *out);
    }
    nj_free(run->cx, sorted);
    NJ_VEC_CLEAR(run->cx, rows->keys);
    *rows = kept;
    return out ? NJ_OK : NJ_NOMEM;
}

nj_status nj_sql_fetch(nj_sql_run *run, const nj_sql_result *result, nj_sql_rows *out)
{
    lookup way;
    nj_snapshot snapshot;
    out->arity = (unsigned)result->layout.fields.count;
    NJ_TRY(nj_db_apply(run->db));
    if (is_lookup(run, result, &way)) {
        NJ_TRY(look_up(run, &way, out));
    } else {
        NJ_TRY(evaluate(run, result, &snapshot));
        NJ_TRY(unpack(run->cx, &snapshot, out));
    }
    return has_ending(result) ? put_in_order(run, result, out) : NJ_OK;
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
    lookup way;
    NJ_TRY(nj_sql_lower_query(run->program, &run->context, run->statement->query, NULL, &result));
    if (!run->statement->explains && !has_ending(&result) && !is_lookup(run, &result, &way)) {
        nj_snapshot snapshot;
        NJ_TRY(nj_sql_shape_init(&h->shape, &h->arena, &result.layout, &h->shared));
        NJ_TRY(evaluate(run, &result, &snapshot));
        return nj_cursor_from_snapshot(run->db, &h->shape.shape, &snapshot, out);
    }
    nj_status rc = run->statement->explains ? explain(run, &result, &rows) : nj_sql_fetch(run, &result, &rows);
    if (rc == NJ_OK) rc = nj_sql_shape_init(&h->shape, &h->arena, &result.layout, &h->shared);
    if (rc == NJ_OK) return nj_cursor_from_keys(run->db, &h->shape.shape, rows.keys.items, rows.count, out);
    NJ_VEC_CLEAR(run->cx, rows.keys);
    return rc;
}

static nj_status ask(nj_sql_run *run, nj_cursor **out)
{
    heading *h = nj_alloc(run->cx, 1, sizeof *h);
    if (!h) return NJ_NOMEM;
    *h = (heading){.shared = {1, free_heading}, .arena = {.cx = run->cx}};
    nj_status rc = open_result(run, h, out);
    nj_shared_release(run->cx, &h->shared);
    return rc;
}

static nj_status carry_out(nj_sql_run *run, const char *text, nj_cursor **out)
{
    const nj_sql_statement *s = run->statement;
    switch (s->verb) {
    case NJ_SQL_ASK: return ask(run, out);
    case NJ_SQL_CREATE:
        return s->object == NJ_SQL_TABLE && s->query ? nj_sql_create_table_as(run) : nj_sql_create(run->db, text);
    case NJ_SQL_DROP: return nj_sql_drop(run->db, s);
    case NJ_SQL_INSERT: return nj_sql_insert(run);
    case NJ_SQL_UPDATE:
    case NJ_SQL_DELETE: return nj_sql_update_or_delete(run);
    case NJ_SQL_COPY_FROM: return nj_sql_copy_from(run);
    case NJ_SQL_COPY_TO: return nj_sql_copy_to(run);
    default: return NJ_OK;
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
    if (db->options.word_bits != 64) return nj_fail(&db->cx, NJ_INVALID, "unsupported", "SQL needs a word size of 64");
    const size_t bytes = strlen(text) + 1;
    prepared *p = nj_alloc(&db->cx, 1, sizeof *p + bytes);
    if (!p) return NJ_NOMEM;
    *p = (prepared){.query = {.db = db, .run = run_statement, .free = free_prepared}, .arena = {.cx = &db->cx}};
    nj_status rc = nj_sql_parse(&p->arena, "query", memcpy(p->text, text, bytes), &p->statement);
    const nj_sql_verb verb = p->statement.verb;
    p->query.writes = verb != NJ_SQL_ASK && verb != NJ_SQL_COPY_TO && verb != NJ_SQL_NOTHING;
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
