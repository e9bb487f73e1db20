#include "target.h"

#include <stdio.h>

enum { MEMORY_BYTES = 64 << 20, MOST_ROWS = 200 };

static void drop_text(void *user, const char *text, size_t length)
{
    (void)user;
    static volatile char last;
    for (size_t i = 0; i < length; i++) last = (char)(last ^ text[i]);
}

const nj_printer sink = {drop_text, NULL};

static bool give_up(void *user, const nj_progress *progress)
{
    (void)user, (void)progress;
    return false;
}

nj_db *open_confined(bool tiny_pieces)
{
    const nj_options options = {.thread_count = 1,
                                .memory_limit_bytes = MEMORY_BYTES,
                                .output = sink,
                                .progress = give_up,
                                .tiny_pieces = tiny_pieces};
    nj_db *db = NULL;
    if (nj_open(&options, &db)) abort();
    return db;
}

bool succeeded(const nj_db *db, nj_status rc)
{
    if (rc == NJ_OK) return true;
    const nj_diagnostic *error = nj_last_error(db);
    if (error->status == rc && error->code && *error->message && !strstr(error->code, "internal") &&
        error->mark_start + error->mark_length <= strlen(error->excerpt))
        return false;
    fprintf(stderr, "status %d was reported as %d, %s: %s\n", rc, error->status, error->code, error->message);
    abort();
}

char *confined_text(const uint8_t *bytes, size_t length)
{
    char *text = calloc(length + 1, 1);
    if (!text) abort();
    memcpy(text, bytes, length);
    bool may_escape = strstr(text, "librar") || strstr(text, "file:");
    /* Divisions and comments pass. A path with such a slash starts in a folder that does not exist. */
    for (const char *at = text; (at = strchr(at, '/')); at++) may_escape |= at == text || !strchr(" \n*/", at[-1]);
    if (!may_escape) return text;
    free(text);
    return NULL;
}

void write_file(const char *path, const void *bytes, size_t length)
{
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(bytes, 1, length, file) != length || fclose(file)) abort();
}

void read_rows(nj_db *db, nj_cursor *cursor)
{
    if (!cursor) return;
    unsigned width = 0;
    nj_cursor_columns(cursor, &width);
    const nj_datum *row = NULL;
    if (nj_cursor_size(cursor) <= MOST_ROWS) succeeded(db, nj_sort_cursor(cursor));
    for (unsigned count = 0; count < MOST_ROWS && (row = nj_next_row(cursor)); count++)
        for (unsigned column = 0; column < width; column++) succeeded(db, nj_print_datum(db, &row[column], sink));
    nj_close_cursor(cursor);
}

void read_relations(nj_db *db)
{
    nj_cursor *relations = NULL;
    if (!succeeded(db, nj_list_relations(db, &relations))) return;
    for (const nj_datum *relation = NULL; (relation = nj_next_row(relations));) {
        nj_cursor *rows = NULL;
        if (succeeded(db, nj_select(db, relation[0].text.bytes, NULL, 0, &rows))) read_rows(db, rows);
    }
    nj_close_cursor(relations);
}

void run_sql(nj_db *db, const char *statement)
{
    nj_cursor *rows = NULL;
    if (succeeded(db, nj_ask(db, NJ_SQL, statement, NULL, 0, &rows))) read_rows(db, rows);
}
