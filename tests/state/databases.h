/* A scratch folder, and a database whose commits are numbered, so that any state can be made again and compared. */
#ifndef NJ_TESTS_DATABASES_H
#define NJ_TESTS_DATABASES_H

#include "support/fixture.h"

/* A test that runs in an empty folder, and fails if it leaves memory allocated. */
#define FOLDER_TEST(test) cmocka_unit_test_setup_teardown(test, folder_open, folder_close)
int folder_open(void **state);
int folder_close(void **state);

void expect_ok(const nj_db *db, nj_status rc);
void expect_code(const nj_db *db, nj_status rc, const char *code);

/* One thread, and the fixture's allocator. */
nj_options options_of(fixture *f, bool tiny_pieces);

/* With a NULL path, in memory. */
nj_db *open_database(fixture *f, const char *path, bool tiny_pieces);

/* Step 0 adds the rules. Each later one is a transaction that inserts and deletes numbers, new symbols and records. */
nj_status take_step(nj_db *db, unsigned step);
void take_steps(nj_db *db, unsigned from, unsigned to);

/* How many steps have been committed. */
unsigned step_count(nj_db *db);

/* Every row of every relation, in order. Free it. */
char *dump(nj_db *db);
void expect_same(nj_db *db, nj_db *other);

/* That the database is as that many steps leave one in memory. */
void expect_steps(fixture *f, nj_db *db, unsigned count);

typedef struct file_bytes {
    char *bytes; /* to be freed */
    size_t length;
} file_bytes;

file_bytes read_file(const char *path);
void write_file(const char *path, const char *bytes, size_t length);
void copy_file(const char *from, const char *to);
size_t count_files(void);

#endif
