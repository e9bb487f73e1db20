/* A relation is a table or view of an SQLite database, read by position. Writing replaces it, in one transaction, by a
 * plain table with the columns' names. What SQLite has no form for is text in the notation of fact files: records, NaN,
 * and integers beyond 63 bits. */
#include "io/loader.h"
#include "io/sorted.h"
#include "value/numeral.h"

#ifdef NJ_WITH_SQLITE

#include <inttypes.h>
#include <sqlite3.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BUSY_WAIT_MS = 5000 };

typedef struct connection {
    const nj_file *file;
    const char *action;
    sqlite3 *db;
    sqlite3_stmt *statement;
    nj_text notation;
    uint64_t row; /* being read, from 1 */
    bool has_warned;
} connection;

static nj_status check(nj_ctx *cx, const connection *c, int result)
{
    if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE) return NJ_OK;
    if (result == SQLITE_NOMEM) return nj_fail(cx, NJ_NOMEM, "out-of-memory", "out of memory");
    return nj_file_fail(cx, c->file, c->action, sqlite3_errmsg(c->db));
}

static nj_status open_database(nj_ctx *cx, connection *c, int flags)
{
    NJ_TRY(check(cx, c, sqlite3_open_v2(c->file->path, &c->db, flags | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, NULL)));
    return check(cx, c, sqlite3_busy_timeout(c->db, BUSY_WAIT_MS));
}

/* Rolls back what was not committed. */
static void close_database(nj_ctx *cx, connection *c)
{
    sqlite3_finalize(c->statement);
    sqlite3_close(c->db);
    NJ_VEC_CLEAR(cx, c->notation);
}

/* Frees `sql`, which comes from SQLite's own formatting, where %w and %Q quote a name. */
static nj_status prepare(nj_ctx *cx, connection *c, char *sql)
{
    sqlite3_finalize(c->statement);
    c->statement = NULL;
    int result = sql ? sqlite3_prepare_v2(c->db, sql, -1, &c->statement, NULL) : SQLITE_NOMEM;
    sqlite3_free(sql);
    return check(cx, c, result);
}

static nj_status execute(nj_ctx *cx, connection *c, char *sql)
{
    NJ_TRY(prepare(cx, c, sql));
    return check(cx, c, sqlite3_step(c->statement));
}

static nj_status place_in_row(nj_ctx *cx, const connection *c)
{
    if (cx->error.status != NJ_INVALID) return cx->error.status;
    nj_diagnostic cause = cx->error;
    nj_fail_at(cx, c->file->directive->span, cause.code, "%s, row %" PRIu64 " of table %s: %s", c->file->path, c->row,
               c->file->name, cause.message);
    return nj_hint(cx, "%s", cause.hint);
}

/* Soufflé takes NULL for the empty symbol, so that is only a warning. */
static nj_status load_null(nj_ctx *cx, connection *c, nj_loader *loader, unsigned column, int field)
{
    bool is_symbol = loader->columns[column].type->kind == NJ_SYMBOL;
    if (!is_symbol || !c->has_warned) {
        nj_fail(cx, NJ_INVALID, "null-value", is_symbol ? "is read as the empty symbol" : "is not a value of its type");
        nj_loader_explain(cx, loader, column, (size_t)field, (nj_slice){"NULL", strlen("NULL")});
        nj_hint(cx, "Read from a view that leaves out such rows, or replaces NULL with coalesce.");
        if (!is_symbol) return NJ_INVALID;
        place_in_row(cx, c);
        nj_file_warn(cx, c->file);
        c->has_warned = true;
    }
    return nj_loader_parse(cx, loader, column, loader->count, (nj_slice){"", 0});
}

static nj_status load_value(nj_ctx *cx, connection *c, nj_loader *loader, unsigned column, int field)
{
    int stored_as = sqlite3_column_type(c->statement, field);
    char numeral[NJ_NUMERAL_BYTES];
    nj_slice text = {numeral, 0};
    if (stored_as == SQLITE_NULL) return load_null(cx, c, loader, column, field);
    if (stored_as == SQLITE_FLOAT && loader->columns[column].type->kind != NJ_SYMBOL) { /* SQLite's text is rounded */
        nj_key key = nj_key_of_float(sqlite3_column_double(c->statement, field));
        text.length = (size_t)(nj_numeral_format(NJ_FLOAT, 64, key, numeral) - numeral);
    } else {
        text.text = (const char *)sqlite3_column_text(c->statement, field);
        if (!text.text && sqlite3_errcode(c->db) == SQLITE_NOMEM) return check(cx, c, SQLITE_NOMEM);
        text = text.text ? (nj_slice){text.text, (size_t)sqlite3_column_bytes(c->statement, field)} : (nj_slice){"", 0};
    }
    if (nj_loader_parse_copy(cx, loader, column, text) == NJ_OK) return NJ_OK;
    return nj_loader_explain(cx, loader, column, (size_t)field, text);
}

static void doubt_order(nj_ctx *cx, const connection *c)
{
    const nj_file *file = c->file;
    const nj_directive *directive = file->directive;
    unsigned named = 0, in_place = 0;
    for (unsigned field = 0; field < file->field_count; field++) {
        const char *name = sqlite3_column_name(c->statement, (int)field);
        for (unsigned column = 0; name && column < directive->arity; column++) {
            if (sqlite3_stricmp(name, directive->columns[column].name) != 0) continue;
            named++;
            in_place += file->column_of_field[field] == (int)column;
        }
    }
    if (named != directive->arity || in_place == named) return;
    nj_fail_at(cx, directive->span, "header-order",
               "table %s of %s names the columns in another order, but they are read by position", file->name,
               file->path);
    nj_hint(cx, "To choose the positions, add columns=\"...\" to the .input.");
    nj_file_warn(cx, file);
}

static nj_status read_table(nj_ctx *cx, connection *c, nj_loader *loader)
{
    const nj_file *file = c->file;
    NJ_TRY(open_database(cx, c, SQLITE_OPEN_READONLY));
    NJ_TRY(prepare(cx, c, sqlite3_mprintf("SELECT * FROM \"%w\"", file->name)));
    int field_count = sqlite3_column_count(c->statement), result = SQLITE_ROW;
    if ((unsigned)field_count < file->field_count)
        return nj_fail_at(cx, file->directive->span, "ragged-row",
                          "relation %s needs %u columns, but table %s of %s has %d", file->directive->relation,
                          file->field_count, file->name, file->path, field_count);
    doubt_order(cx, c);
    for (c->row = 1; (result = sqlite3_step(c->statement)) == SQLITE_ROW; c->row++) {
        for (unsigned field = 0; field < file->field_count; field++) {
            int column = file->column_of_field[field];
            if (column != NJ_UNUSED_FIELD && load_value(cx, c, loader, (unsigned)column, (int)field) != NJ_OK)
                return place_in_row(cx, c);
        }
        NJ_TRY(nj_loader_end_row(cx, loader));
    }
    NJ_TRY(check(cx, c, result));
    return nj_loader_finish(cx, loader);
}

nj_status nj_read_sqlite(nj_ctx *cx, const nj_input *input)
{
    connection c = {.file = input->file, .action = "read"};
    nj_loader loader = {0};
    nj_status rc = nj_loader_init(cx, &loader, input, NJ_BATCH_ROWS);
    if (rc == NJ_OK) rc = read_table(cx, &c, &loader);
    nj_loader_clear(cx, &loader);
    close_database(cx, &c);
    return rc;
}

static nj_status bind_value(nj_ctx *cx, connection *c, unsigned column, nj_key key)
{
    const nj_type *type = c->file->directive->columns[column].type;
    int place = (int)column + 1;
    if (type->kind == NJ_NUMBER && !type->is_adt) return check(cx, c, sqlite3_bind_int64(c->statement, place, key));
    if (type->kind == NJ_UNSIGNED && nj_unsigned_of_key(key) <= INT64_MAX)
        return check(cx, c, sqlite3_bind_int64(c->statement, place, (int64_t)nj_unsigned_of_key(key)));
    if (type->kind == NJ_FLOAT && !isnan(nj_float_of_key(key)))
        return check(cx, c, sqlite3_bind_double(c->statement, place, nj_float_of_key(key)));
    c->notation.count = 0;
    NJ_TRY(nj_value_format(cx, c->file->io->values, type, key, &c->notation));
    return check(
        cx, c,
        sqlite3_bind_text64(c->statement, place, c->notation.items, c->notation.count, SQLITE_TRANSIENT, SQLITE_UTF8));
}

static nj_status insert_rows(nj_ctx *cx, void *user, nj_key *const *columns, size_t row_count)
{
    connection *c = user;
    for (size_t row = 0; row < row_count; row++) {
        for (unsigned column = 0; column < c->file->directive->arity; column++)
            NJ_TRY(bind_value(cx, c, column, columns[column][row]));
        NJ_TRY(check(cx, c, sqlite3_step(c->statement)));
        sqlite3_reset(c->statement);
    }
    return nj_check_interrupt(cx);
}

/* An unsigned column has none, or SQLite would round its largest values to floats. */
static const char *affinity_of(const nj_type *type)
{
    static const char *const affinities[] = {" INTEGER", "", " REAL", " TEXT", " TEXT"};
    return affinities[type->is_adt ? NJ_RECORD : type->kind];
}

/* A table needs a column, so a relation without any has one that holds NULL. */
static char *create_table_sql(const nj_file *file)
{
    sqlite3_str *sql = sqlite3_str_new(NULL);
    sqlite3_str_appendf(sql, "CREATE TABLE \"%w\" (%s", file->name, file->directive->arity ? "" : "\"()\"");
    for (unsigned i = 0; i < file->directive->arity; i++) {
        const nj_field *column = &file->directive->columns[i];
        bool clashes = false; /* SQL's names ignore case */
        for (unsigned earlier = 0; earlier < i; earlier++)
            clashes |= sqlite3_stricmp(column->name, file->directive->columns[earlier].name) == 0;
        sqlite3_str_appendf(sql, "%s\"%w", i ? ", " : "", column->name);
        if (clashes) sqlite3_str_appendf(sql, ":%u", i + 1);
        sqlite3_str_appendf(sql, "\"%s", affinity_of(column->type));
    }
    sqlite3_str_appendall(sql, ")");
    return sqlite3_str_finish(sql);
}

static char *insert_sql(const nj_file *file)
{
    sqlite3_str *sql = sqlite3_str_new(NULL);
    sqlite3_str_appendf(sql, "INSERT INTO \"%w\" VALUES (?", file->name);
    for (unsigned i = 1; i < file->directive->arity; i++) sqlite3_str_appendall(sql, ", ?");
    sqlite3_str_appendall(sql, ")");
    return sqlite3_str_finish(sql);
}

static nj_status write_table(nj_ctx *cx, connection *c, const nj_output *output)
{
    const nj_file *file = c->file;
    NJ_TRY(open_database(cx, c, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE));
    NJ_TRY(execute(cx, c, sqlite3_mprintf("BEGIN IMMEDIATE")));
    NJ_TRY(execute(
        cx, c, sqlite3_mprintf("SELECT count(*) FROM sqlite_master WHERE type = 'view' AND name = %Q", file->name)));
    bool is_view = sqlite3_column_int(c->statement, 0) != 0; /* as Soufflé leaves it */
    NJ_TRY(execute(cx, c, sqlite3_mprintf("DROP %s IF EXISTS \"%w\"", is_view ? "VIEW" : "TABLE", file->name)));
    NJ_TRY(execute(cx, c, create_table_sql(file)));
    NJ_TRY(prepare(cx, c, insert_sql(file)));
    if (file->directive->arity)
        NJ_TRY(nj_scan_sorted(cx, output, insert_rows, c));
    else if (output->slabs->row_count)
        NJ_TRY(check(cx, c, sqlite3_step(c->statement)));
    return execute(cx, c, sqlite3_mprintf("COMMIT"));
}

nj_status nj_write_sqlite(nj_ctx *cx, const nj_output *output)
{
    connection c = {.file = output->file, .action = "write"};
    bool is_new = access(output->file->path, F_OK) != 0;
    nj_status rc = write_table(cx, &c, output);
    close_database(cx, &c);
    struct stat left;
    if (rc != NJ_OK && is_new && stat(output->file->path, &left) == 0 && !left.st_size) unlink(output->file->path);
    return rc;
}

#else

nj_status nj_read_sqlite(nj_ctx *cx, const nj_input *input)
{
    return nj_file_unsupported(cx, input->file, "SQLite", "NJ_WITH_SQLITE");
}

nj_status nj_write_sqlite(nj_ctx *cx, const nj_output *output)
{
    return nj_file_unsupported(cx, output->file, "SQLite", "NJ_WITH_SQLITE");
}

#endif
