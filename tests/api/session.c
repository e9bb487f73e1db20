#include "session.h"

#include <ftw.h>

void append_text(void *user, const char *bytes, size_t length)
{
    text *to = user;
    size_t used = strlen(to->bytes);
    snprintf(to->bytes + used, sizeof to->bytes - used, "%.*s", (int)length, bytes);
}

static void append(text *to, const char *bytes)
{
    append_text(to, bytes, strlen(bytes));
}

static void keep_warning(void *user, const nj_diagnostic *warning)
{
    append(user, warning->message);
    append(user, ". ");
    append(user, warning->hint);
    append(user, "|");
}

static void *allocate(void *user, void *block, size_t old_bytes, size_t new_bytes)
{
    session *s = user;
    size_t number = new_bytes ? ++s->allocation_count : 0;
    if (number && number >= s->refused_from && number <= s->refused_to) return NULL;
    s->live_bytes += new_bytes - old_bytes;
    if (new_bytes) return realloc(block, new_bytes);
    free(block);
    return NULL;
}

nj_status session_open(session *s, nj_options options)
{
    nj_close(s->db);
    options.allocator = allocate;
    options.allocator_user = s;
    options.output = (nj_printer){append_text, &s->printed};
    if (!options.warn) {
        options.warn = keep_warning;
        options.warn_user = &s->warnings;
    }
    return nj_open(&options, &s->db);
}

static int set_up(void **state, nj_options options)
{
    session *s = *state = calloc(1, sizeof *s);
    if (!s) return -1;
    const char *temporary = getenv("TMPDIR");
    snprintf(s->directory, sizeof s->directory, "%s/natterjack-XXXXXX", temporary ? temporary : "/tmp");
    return mkdtemp(s->directory) && session_open(s, options) == NJ_OK ? 0 : -1;
}

int session_setup(void **state)
{
    return set_up(state, (nj_options){.thread_count = 1});
}

int session_setup_tiny(void **state)
{
    return set_up(state, (nj_options){.thread_count = 2, .tiny_pieces = true});
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

int session_teardown(void **state)
{
    session *s = *state;
    nj_close(s->db);
    size_t leaked = s->live_bytes;
    if (leaked) print_error("%zu bytes are still allocated\n", leaked);
    int failure = nftw(s->directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    free(s);
    return leaked || failure ? -1 : 0;
}

void check_status(session *s, nj_status rc, const char *code, const char *file, int line)
{
    const nj_diagnostic *error = nj_last_error(s->db);
    if (code ? rc != NJ_OK && rc == error->status && !strcmp(error->code, code) : rc == NJ_OK) return;
    print_error("expected %s, but got %s: %s\n", code ? code : "success", rc ? error->code : "success",
                rc ? error->message : "");
    _fail(file, line);
}

text rows_of(session *s, nj_cursor *cursor)
{
    text rows = {{0}};
    unsigned column_count = 0;
    uint64_t row_count = 0;
    nj_cursor_columns(cursor, &column_count);
    OK(nj_sort_cursor(cursor));
    for (const nj_datum *row = NULL; (row = nj_next_row(cursor)); row_count++) {
        append(&rows, row_count ? "; " : "");
        append(&rows, column_count ? "" : "()");
        for (unsigned i = 0; i < column_count; i++) {
            append(&rows, i ? " " : "");
            OK(nj_print_datum(s->db, &row[i], (nj_printer){append_text, &rows}));
        }
    }
    assert_int_equal(row_count, nj_cursor_size(cursor));
    return rows;
}

text take_rows(session *s, nj_cursor *cursor)
{
    text rows = rows_of(s, cursor);
    nj_close_cursor(cursor);
    return rows;
}

text relation_rows(session *s, const char *relation)
{
    nj_cursor *cursor = NULL;
    OK(nj_select(s->db, relation, NULL, 0, &cursor));
    return take_rows(s, cursor);
}

text answers(session *s, const char *query)
{
    nj_cursor *cursor = NULL;
    OK(nj_ask(s->db, NJ_SOUFFLE, query, NULL, 0, &cursor));
    return take_rows(s, cursor);
}

void record_changes(void *user, nj_cursor *added, nj_cursor *removed)
{
    session *s = user;
    append(&s->changes, "+");
    append(&s->changes, rows_of(s, added).bytes);
    append(&s->changes, " -");
    append(&s->changes, rows_of(s, removed).bytes);
    append(&s->changes, "|");
}

static text path_of(const session *s, const char *name)
{
    text path;
    snprintf(path.bytes, sizeof path.bytes, "%s/%s", s->directory, name);
    return path;
}

text write_file(session *s, const char *name, const char *contents)
{
    text path = path_of(s, name);
    FILE *file = fopen(path.bytes, "w");
    assert_non_null(file);
    assert_true(fputs(contents, file) >= 0);
    assert_int_equal(fclose(file), 0);
    return path;
}

text read_file(session *s, const char *name)
{
    text contents = {{0}};
    FILE *file = fopen(path_of(s, name).bytes, "r");
    assert_non_null(file);
    assert_true(fread(contents.bytes, 1, sizeof contents.bytes - 1, file) < sizeof contents.bytes - 1);
    fclose(file);
    return contents;
}
