#include "target.h"

#include "api/database.h"

#include <stdio.h>

enum { MEMORY_BYTES = 64 << 20, MOST_ROWS = 200 };

trial current_trial;

static void digest_text(void *user, const char *text, size_t length)
{
    (void)user;
    for (size_t i = 0; i < length; i++) current_trial.digest = current_trial.digest * 257 + (uint8_t)text[i];
}

const nj_printer sink = {digest_text, NULL};

static void *allocate(void *user, void *block, size_t old_bytes, size_t new_bytes)
{
    trial *t = user;
    if (new_bytes && t->refuses && t->live_bytes && t->refuses(++t->allocation_count)) return NULL;
    t->live_bytes += new_bytes - old_bytes;
    if (new_bytes) return realloc(block, new_bytes);
    free(block);
    return NULL;
}

static bool give_up(void *user, const nj_progress *progress)
{
    (void)user, (void)progress;
    return current_trial.spare_tenths-- > 0;
}

nj_db *open_confined(bool tiny_pieces)
{
    const nj_options options = {.thread_count = 1,
                                .memory_limit_bytes = MEMORY_BYTES,
                                .allocator = allocate,
                                .allocator_user = &current_trial,
                                .output = sink,
                                .progress = give_up,
                                .tiny_pieces = tiny_pieces};
    nj_db *db = NULL;
    if (nj_open(&options, &db)) abort();
    db->host.exact_arenas = true;
    return current_trial.db = db;
}

bool succeeded(const nj_db *db, nj_status rc)
{
    if (rc == NJ_OK) return true;
    const nj_diagnostic *error = nj_last_error(db);
    current_trial.was_cut_short |= rc == NJ_NOMEM || rc == NJ_INTERRUPTED;
    digest_text(NULL, error->message, strlen(error->message));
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
