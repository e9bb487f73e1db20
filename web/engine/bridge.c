/* The public interface as the worker calls it. Arguments are numbers and strings. Whatever else comes back, a failure
 * too, is a message of JSON, whose types are in src/worker/engine.ts. */
#include "json.h"

#include <inttypes.h>

#define EXPORTED __attribute__((used, visibility("default")))

static void send_diagnostic(void *kind, const nj_diagnostic *d)
{
    json_string("{\"code\":", d->code);
    json_string(",\"message\":", d->message);
    json_string(",\"hint\":", d->hint);
    json_string(",\"file\":", d->file);
    json_string(",\"excerpt\":", d->excerpt);
    json_format(",\"line\":%" PRIu64 ",\"column\":%" PRIu32 ",\"length\":%" PRIu32 "}", d->line, d->column,
                d->mark_length);
    json_send(kind);
}

static bool check(nj_db *db, nj_status rc)
{
    if (rc != NJ_OK) send_diagnostic("error", nj_last_error(db));
    return rc == NJ_OK;
}

static void send_text(void *kind, const char *text, size_t length)
{
    json_format("\"");
    json_characters(NULL, text, length);
    json_format("\"");
    json_send(kind);
}

static bool send_progress(void *unused, const nj_progress *progress)
{
    (void)unused;
    json_format("{\"round\":%" PRIu64 ",\"bytes\":%zu}", progress->round, progress->memory_bytes);
    json_send("progress");
    return true;
}

EXPORTED nj_db *web_open(void)
{
    const nj_options options = {.thread_count = 1,
                                .explain = {send_text, "plan"},
                                .bindings = {send_text, "printed"},
                                .warn = send_diagnostic,
                                .warn_user = "warning",
                                .progress = send_progress};
    nj_db *db = NULL;
    const nj_status rc = nj_open(&options, &db);
    if (check(db, rc)) return db;
    nj_close(db);
    return NULL;
}

EXPORTED void web_close(nj_db *db)
{
    nj_close(db);
}

/* Makes `text` all of the database's Datalog, in place of the rules `last`. Returns the id of its rules. */
EXPORTED nj_rules_id web_set_program(nj_db *db, const char *name, const char *text, nj_rules_id last)
{
    const nj_rule_options options = {.name = name, .replaces = last, .replaces_facts = true};
    nj_rules_id id = 0;
    check(db, nj_add_rules(db, text, &options, &id));
    return id;
}

/* Returns whether the text held more than facts. */
EXPORTED bool web_change_facts(nj_db *db, const char *text, bool inserts)
{
    const nj_rule_options options = {.name = "query"};
    nj_rules_id id = 0;
    check(db, inserts ? nj_add_rules(db, text, &options, &id) : nj_delete_facts(db, text, &options));
    return id != 0;
}

/* Returns whether there was a transaction. */
EXPORTED bool web_roll_back(nj_db *db)
{
    const bool was_open = nj_in_transaction(db);
    nj_rollback(db);
    return was_open;
}

EXPORTED size_t web_sql_length(const char *text)
{
    return nj_statement_length(text, NJ_SQL);
}

/* ---- Cursors ---- */

EXPORTED nj_cursor *web_ask(nj_db *db, const char *text, bool is_sql)
{
    nj_cursor *rows = NULL;
    check(db, nj_ask(db, is_sql ? NJ_SQL : NJ_SOUFFLE, text, NULL, 0, &rows));
    return rows;
}

EXPORTED nj_cursor *web_select(nj_db *db, const char *relation)
{
    nj_cursor *rows = NULL;
    check(db, nj_select(db, relation, NULL, 0, &rows));
    return rows;
}

EXPORTED nj_cursor *web_list_relations(nj_db *db)
{
    nj_cursor *rows = NULL;
    check(db, nj_list_relations(db, &rows));
    return rows;
}

EXPORTED void web_sort(nj_db *db, nj_cursor *rows)
{
    check(db, nj_sort_cursor(rows));
}

EXPORTED void web_close_cursor(nj_cursor *rows)
{
    nj_close_cursor(rows);
}

static void write_row(nj_db *db, const nj_datum *row, unsigned column_count, nj_status *rc)
{
    json_format("[");
    for (unsigned i = 0; i < column_count; i++) {
        const bool is_null = row[i].type == NJ_TYPE_NULL;
        json_separate(i);
        json_format(is_null ? "null" : "\"");
        if (is_null) continue;
        if (*rc == NJ_OK) *rc = nj_print_datum(db, &row[i], (nj_printer){json_characters, NULL});
        json_format("\"");
    }
    json_format("]");
}

static bool is_numeric(nj_data_type type)
{
    return type == NJ_TYPE_INTEGER || type == NJ_TYPE_UNSIGNED || type == NJ_TYPE_FLOAT || type == NJ_TYPE_DECIMAL;
}

/* Sends the cursor's columns and size, and up to `count` rows. */
EXPORTED void web_read(nj_db *db, nj_cursor *rows, uint64_t first, unsigned count)
{
    unsigned column_count = 0;
    const nj_column *columns = nj_cursor_columns(rows, &column_count);
    json_format("{\"size\":%" PRIu64 ",\"first\":%" PRIu64 ",\"columns\":[", nj_cursor_size(rows), first);
    for (unsigned i = 0; i < column_count; i++) {
        json_separate(i);
        json_string("{\"name\":", columns[i].name);
        json_string(",\"type\":", columns[i].type_name);
        json_format(",\"isNumeric\":%s,\"isNullable\":%s}", is_numeric(columns[i].type) ? "true" : "false",
                    columns[i].is_nullable ? "true" : "false");
    }
    json_format("],\"rows\":[");
    nj_seek_cursor(rows, first);
    nj_status rc = NJ_OK;
    const nj_datum *row = NULL;
    for (unsigned i = 0; i < count && (row = nj_next_row(rows)); i++) {
        json_separate(i);
        write_row(db, row, column_count, &rc);
    }
    json_format("]}");
    json_send("page");
    check(db, rc);
}

/* ---- Changes and proofs ---- */

/* JavaScript reads the cursors before this returns. */
static void send_change(void *relation, nj_cursor *added, nj_cursor *removed)
{
    json_format("{\"relation\":%" PRIuPTR ",\"added\":%" PRIuPTR ",\"removed\":%" PRIuPTR "}", (uintptr_t)relation,
                (uintptr_t)added, (uintptr_t)removed);
    json_send("change");
}

/* `tag` stands for the relation in the messages. */
EXPORTED void web_watch(nj_db *db, const char *relation, void *tag)
{
    check(db, nj_subscribe(db, relation, send_change, tag, NULL));
}

static void send_proof(void *unused, const nj_proof_step *steps, size_t step_count)
{
    static const char *const kinds[] = {[NJ_PROOF_ASSERTED] = "asserted",
                                        [NJ_PROOF_DERIVED] = "derived",
                                        [NJ_PROOF_CONDITION] = "condition",
                                        [NJ_PROOF_AGGREGATE] = "aggregate",
                                        [NJ_PROOF_UNEXPLAINED] = "unexplained"};
    (void)unused;
    json_format("[");
    for (const nj_proof_step *step = steps; step < steps + step_count; step++) {
        json_separate(step > steps);
        json_string("{\"kind\":", kinds[step->kind]);
        json_string(",\"text\":", step->text);
        json_string(",\"rule\":", step->rule);
        json_string(",\"file\":", step->file);
        json_format(",\"line\":%" PRIu64 ",\"omitted\":%" PRIu64 ",\"premises\":[", step->line, step->omitted_count);
        for (size_t i = 0; i < step->premise_count; i++) json_format("%s%zu", i ? "," : "", step->premises[i]);
        json_format("]}");
    }
    json_format("]");
    json_send("proof");
}

/* `rows` is from web_select, and has a row at `index`. */
EXPORTED void web_why(nj_db *db, nj_cursor *rows, uint64_t index)
{
    unsigned column_count = 0;
    nj_cursor_columns(rows, &column_count);
    nj_seek_cursor(rows, index);
    check(db, nj_why(db, nj_cursor_relation(rows), nj_next_row(rows), column_count, send_proof, NULL));
}
