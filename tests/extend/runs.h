/* Runs a program in a database to which a test has added things, and checks what it prints or how it fails. */
#ifndef NJ_TESTS_EXTEND_RUNS_H
#define NJ_TESTS_EXTEND_RUNS_H

#include "support/fixture.h"

#include <stdio.h>
#include <string.h>

typedef struct session {
    fixture *fixture;
    nj_db *db;
    char output[1 << 16];
    size_t length;
} session;

static inline void keep_text(void *user, const char *text, size_t length)
{
    session *s = user;
    assert_true(s->length + length < sizeof s->output);
    memcpy(s->output + s->length, text, length);
    s->output[s->length += length] = '\0';
}

static inline void open_session(session *s, fixture *f, nj_options options)
{
    options.allocator = fixture_allocate;
    options.allocator_user = s->fixture = f;
    options.output = (nj_printer){keep_text, s};
    if (!options.thread_count) options.thread_count = 1;
    assert_ok(nj_open(&options, &s->db));
}

static inline nj_status run_batch(session *s, const char *program)
{
    s->output[s->length = 0] = '\0';
    NJ_TRY(nj_load_text(s->db, "test.dl", program, strlen(program), NULL));
    return nj_run_batch(s->db, NULL, "-");
}

/* The rows of the relation `r`, which is the program's one output, with spaces for tabs and commas for newlines. */
static inline const char *rows_of(session *s, const char *program)
{
    if (run_batch(s, program) != NJ_OK) fail_msg("%s\nin %s", nj_last_error(s->db)->message, program);
    char *rows = strstr(s->output, "=\n") + 2;
    *strstr(rows, "===") = '\0';
    for (char *at = rows; *at; at++) *at = (char)(*at == '\t' ? ' ' : *at != '\n' ? *at : at[1] ? ',' : '\0');
    return rows;
}

static inline void check_error(const nj_diagnostic *error, const char *code, const char *words)
{
    assert_string_equal(error->code, code);
    if (!strstr(error->message, words)) fail_msg("\"%s\" lacks \"%s\"", error->message, words);
}

static inline void check_refused(session *s, const char *program, const char *code, const char *words)
{
    if (run_batch(s, program) == NJ_OK) fail_msg("this was not refused: %s", program);
    check_error(nj_last_error(s->db), code, words);
}

#endif
