/* A database for tests of the public header. Rows are compared as text: "1 a; 2 b". */
#ifndef NJ_TESTS_SESSION_H
#define NJ_TESTS_SESSION_H

#include <natterjack.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

typedef struct text {
    char bytes[4096];
} text;

typedef struct session {
    nj_db *db;
    text printed, warnings, changes;
    char directory[256];
    atomic_size_t live_bytes, allocation_count;
    size_t refused_from, refused_to; /* the allocations to refuse, counted from 1 */
} session;

/* Each runs with ordinary and with tiny pieces, and fails if it leaves memory allocated. */
#define SESSION_TEST(test)                                                  \
    cmocka_unit_test_setup_teardown(test, session_setup, session_teardown), \
    {                                                                       \
#test " (tiny)", test, session_setup_tiny, session_teardown, NULL   \
    }

int session_setup(void **state);
int session_setup_tiny(void **state);
int session_teardown(void **state);

/* Closes the session's database, if it has one, and opens another. */
nj_status session_open(session *s, nj_options options);

void append_text(void *user, const char *bytes, size_t length);

/* Sorted. The second also closes the cursor. */
text rows_of(session *s, nj_cursor *cursor);
text take_rows(session *s, nj_cursor *cursor);

text relation_rows(session *s, const char *relation);
text answers(session *s, const char *query);

/* Appends "+rows -rows|" to the session's `changes`. */
void record_changes(void *user, nj_cursor *added, nj_cursor *removed);

/* Returns the path, in the session's directory. */
text write_file(session *s, const char *name, const char *contents);
text read_file(session *s, const char *name);

void check_status(session *s, nj_status rc, const char *code, const char *file, int line);

#define OK(call) check_status(s, (call), NULL, __FILE__, __LINE__)
#define FAILS(call, code) check_status(s, (call), (code), __FILE__, __LINE__)
#define ADD(rules) OK(nj_add_rules(s->db, (rules), NULL, NULL))
#define REFUSE(rules, code) FAILS(nj_add_rules(s->db, (rules), NULL, NULL), (code))
#define HAS_ROWS(relation, rows) assert_string_equal(relation_rows(s, (relation)).bytes, (rows))
#define ANSWERS(query, rows) assert_string_equal(answers(s, (query)).bytes, (rows))

/* An array of datums and its length, as two arguments. */
#define ROW(...) (nj_datum[]){__VA_ARGS__}, sizeof((nj_datum[]){__VA_ARGS__}) / sizeof(nj_datum)
#define PAIR(a, b) ROW(nj_integer(a), nj_integer(b))

#define CLOSURE "path(x, y) :- edge(x, y). path(x, z) :- path(x, y), edge(y, z)."

#endif
