/* Databases in files, through the public interface. A copy of an open file is what a crash would leave. */
#include "api/database.h"
#include "state/databases.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { FORMAT_AT = 16, SALT_AT = 32, IMAGE_END_AT = 40, SEALED_END_AT = 48, CHECKSUM_AT = 56 };

static nj_db *open_copy(fixture *f, const char *path, bool tiny_pieces)
{
    copy_file(path, "copy");
    return open_database(f, "copy", tiny_pieces);
}

/* Returns the code. */
static const char *refusal(fixture *f, const char *path)
{
    nj_db *db = NULL;
    nj_options options = options_of(f, false);
    assert_int_not_equal(nj_open_file(path, &options, &db), NJ_OK);
    const char *code = nj_last_error(db)->code;
    assert_non_null(strstr(nj_last_error(db)->message, path));
    nj_close(db);
    return code;
}

/* Reads the header and checksums as docs/saved-state.md has them, to pass a file off as another engine's. */
static void change_layout(const char *path)
{
    file_bytes file = read_file(path);
    char *frame = file.bytes + NJ_HEADER_BYTES, *contents = frame + NJ_FRAME_HEADER_BYTES, words[5][8];
    contents[0] ^= 1;
    const uint64_t parts[] = {nj_read_word(file.bytes + SALT_AT), NJ_HEADER_BYTES, nj_read_word(frame),
                              nj_read_word(frame + 8), XXH3_64bits(contents, nj_read_word(frame + 8))};
    for (size_t i = 0; i < NJ_COUNT(parts); i++) nj_write_word(words[i], parts[i]);
    nj_write_word(frame + 16, XXH3_64bits(words, sizeof words));
    write_file(path, file.bytes, file.length);
    free(file.bytes);
}

static void every_commit_is_kept(void **state)
{
    for (int tiny = 0; tiny < 2; tiny++) {
        const char *path = tiny ? "tiny" : "usual";
        nj_db *model = open_database(*state, NULL, false), *db = open_database(*state, path, tiny);
        for (unsigned step = 0; step < 60; step++) {
            take_steps(model, step, step + 1);
            take_steps(db, step, step + 1);
            if (step % 7 == 3) copy_file(path, "crashed");
            if (step % 7 == 3 || step % 11 == 0) {
                nj_close(db);
                if (step % 7 == 3) copy_file("crashed", path);
                if (step % 3 == 0) change_layout(path);
                db = open_database(*state, path, tiny);
            }
            expect_same(db, model);
        }
        nj_close(db);
        nj_close(model);
    }
}

static void what_is_not_committed_is_not_kept(void **state)
{
    nj_db *db = open_database(*state, "db", false);
    uint64_t count = 0;
    take_steps(db, 0, 5);
    expect_ok(db, nj_begin(db));
    expect_ok(db, nj_add_rules(db, "edge(77, 78). .decl more(a: number) more(a) :- edge(a, _).", NULL, NULL));
    expect_ok(db, nj_count_rows(db, "more", &count));
    expect_code(db, nj_save(db, "other"), "misuse");
    nj_close(db);
    db = open_database(*state, "db", false);
    expect_steps(*state, db, 5);
    nj_close(db);
    assert_int_equal(count_files(), 1);
}

static void rules_come_and_go(void **state)
{
    nj_db *db = open_database(*state, "db", false), *model = open_database(*state, NULL, false);
    nj_rules_id id = 0;
    for (int i = 0; i < 2; i++) {
        nj_db *each = i ? db : model;
        expect_ok(each, nj_add_rules(each, "link(\"a\", 1). link(\"b\", 2). far(\"c\", 0).", NULL, NULL));
        expect_ok(each, nj_add_rules(each, "far(x, n + 1) :- link(x, n).", NULL, &id));
        expect_ok(each, nj_delete_facts(each, "link(\"a\", 1).", NULL));
    }
    nj_db *copy = open_copy(*state, "db", false);
    expect_same(copy, model);
    expect_ok(copy, nj_drop_rules(copy, id));
    expect_ok(model, nj_drop_rules(model, id));
    nj_close(copy);
    copy = open_database(*state, "copy", false);
    expect_same(copy, model);
    nj_close(copy);
    nj_close(model);
    nj_close(db);
}

static void opening_computes_nothing_and_needs_no_other_file(void **state)
{
    const char program[] = ".decl e(a: number, b: number) .input e .decl p(a: number, b: number)\n"
                           "p(a, b) :- e(a, b). p(a, c) :- p(a, b), e(b, c).";
    write_file("p.dl", program, strlen(program));
    write_file("e.facts", "1\t2\n2\t3\n", 8);
    nj_db *db = open_database(*state, NULL, false);
    expect_ok(db, nj_add_rules_file(db, "p.dl", NULL, NULL));
    expect_code(db, nj_save(db, NULL), "misuse");
    expect_ok(db, nj_save(db, "db"));
    assert_int_equal(unlink("p.dl") | unlink("e.facts"), 0);
    nj_db *opened = open_database(*state, "db", false);
    expect_same(opened, db);
    assert_int_equal(nj_live_count(opened->live).computed, 0);
    nj_close(opened);
    change_layout("db");
    opened = open_database(*state, "db", false);
    expect_same(opened, db);
    assert_int_not_equal(nj_live_count(opened->live).computed, 0);
    nj_close(opened);
    nj_close(db);
}

static void expect_count(nj_db *db, const char *relation, uint64_t expected)
{
    uint64_t count = 0;
    expect_ok(db, nj_count_rows(db, relation, &count));
    assert_int_equal(count, expected);
}

/* With the C library's allocator, chunks are read into mapped memory. */
static void a_large_database_opens_on_several_threads(void **state)
{
    enum { ROWS = 150000, CYCLE = 3 };
    static int64_t from[ROWS], to[ROWS];
    for (size_t i = 0; i < ROWS; i++) from[i] = (int64_t)random_bits(*state);
    for (size_t i = 0; i < ROWS; i++) to[i] = from[i - i % CYCLE + (i + 1) % CYCLE];
    const nj_vector edges[] = {{NJ_TYPE_INTEGER, from, NULL}, {NJ_TYPE_INTEGER, to, NULL}};
    nj_db *db = open_database(*state, "db", false);
    expect_ok(db, nj_add_rules(db,
                               ".decl e(a: number, b: number) .decl p(a: number, b: number) .decl s(a: symbol)\n"
                               "p(a, b) :- e(a, b). p(a, c) :- p(a, b), e(b, c). s(to_string(a)) :- p(a, a).",
                               NULL, NULL));
    expect_ok(db, nj_change_columns(db, "e", NJ_INSERT_ROWS, edges, 2, ROWS));
    nj_close(db);

    nj_status rc = nj_open_file("db", &(nj_options){.memory_limit_bytes = 6 << 20}, &db);
    assert_int_equal(rc, NJ_NOMEM);
    assert_in_range(nj_get_progress(db).memory_bytes, 0, 6 << 20);
    nj_close(db);
    rc = nj_open_file("db", &(nj_options){.thread_count = 3}, &db);
    expect_ok(db, rc);
    expect_count(db, "p", (uint64_t)ROWS * CYCLE);
    expect_ok(db, nj_change_columns(db, "e", NJ_DELETE_ROWS, edges, 2, CYCLE + 1));
    expect_count(db, "p", (uint64_t)(ROWS - 2 * CYCLE) * CYCLE + 3);
    expect_count(db, "s", ROWS - 2 * CYCLE);
    assert_int_equal(nj_live_count(db->live).computed, 0);
    nj_close(db);
}

static void ordinals_are_kept(void **state)
{
    nj_db *db = open_database(*state, "db", false);
    expect_ok(db, nj_add_rules(db,
                               ".type P = [s: symbol, n: number] .decl w(s: symbol) .decl o(s: symbol, n: number)\n"
                               ".decl q(s: symbol) .decl p(p: P) p([s, 1]) :- q(s).\n"
                               "o(s, ord(s)) :- w(s). o(s, ord(cat(s, \"x\"))) :- w(s). o(\"\", ord(r)) :- p(r).",
                               NULL, NULL));
    for (char text[] = "z"; *text > 'n'; (*text)--) {
        expect_ok(db, nj_insert(db, *text % 4 ? "w" : "q", (nj_datum[]){nj_symbol(text)}, 1));
        copy_file("db", "copy");
        if (*text % 2) change_layout("copy");
        nj_db *copy = open_database(*state, "copy", false);
        expect_same(copy, db);
        nj_close(copy);
    }
    nj_close(db);
}

static void run_sql(nj_db *db, const char *statement)
{
    nj_cursor *cursor = NULL;
    expect_ok(db, nj_ask(db, NJ_SQL, statement, NULL, 0, &cursor));
    nj_close_cursor(cursor);
}

static void sql_is_kept(void **state)
{
    const char *const statements[] = {
        "CREATE TABLE t (k TEXT, n INTEGER)",
        "INSERT INTO t VALUES ('a', 1), ('a', 1), (NULL, 2), ('b', NULL)",
        "CREATE TABLE v (k TEXT, n INTEGER) WITH (materialized = false)",
        "CREATE MATERIALIZED VIEW sums AS SELECT k, SUM(n) AS n, AVG(n) AS mean, MAX(n) AS most FROM v GROUP BY k",
        "CREATE MATERIALIZED VIEW large AS SELECT k, n FROM v WHERE n > 3",
        "CREATE VIEW joined AS SELECT t.k, sums.n FROM t LEFT JOIN sums ON t.k = sums.k",
        "CREATE MATERIALIZED VIEW ranked AS SELECT k, RANK() OVER (ORDER BY n) AS r FROM joined",
        "INSERT INTO v VALUES ('a', 5), ('a', 5), ('c', 1)",
        "INSERT INTO t VALUES ('a', 1)",
        "INSERT INTO v VALUES ('a', 5), ('b', 9)",
        "UPDATE t SET k = 'c' WHERE n = 2",
        "DROP TABLE t CASCADE",
        "CREATE TABLE t AS SELECT k, n FROM sums",
        "DELETE FROM t WHERE k = 'a'",
    };
    for (int is_foreign = 0; is_foreign < 2; is_foreign++) {
        nj_db *model = open_database(*state, NULL, false), *db = open_database(*state, "db", true);
        for (size_t i = 0; i < NJ_COUNT(statements); i++) {
            run_sql(model, statements[i]);
            run_sql(db, statements[i]);
            copy_file("db", "crashed");
            nj_close(db);
            assert_int_equal(rename("crashed", "db"), 0);
            if (is_foreign) change_layout("db");
            db = open_database(*state, "db", true);
            expect_same(db, model);
        }
        nj_close(db);
        nj_close(model);
        assert_int_equal(unlink("db"), 0);
    }
}

static void expect_dump(nj_db *db, const char *path)
{
    file_bytes expected = read_file(path);
    char *actual = dump(db);
    assert_int_equal(strlen(actual), expected.length);
    /* The order of rows is no part of the format. */
    for (char *rest = actual, *line = NULL; (line = strtok_r(NULL, "\n", &rest));) {
        size_t length = strlen(line);
        char *found = expected.bytes;
        while (*found && (strncmp(found, line, length) != 0 || found[length] != '\n')) found = strchr(found, '\n') + 1;
        if (!*found) fail_msg("%s lacks %s", path, line);
        *found = '?';
    }
    free(actual);
    free(expected.bytes);
}

/* These files are never to change. */
static void format_1_opens(void **state)
{
    for (int is_foreign = 0; is_foreign < 2; is_foreign++) {
        copy_file(SOURCE_FOLDER "/format-1.db", "db");
        if (is_foreign) change_layout("db");
        nj_db *db = NULL;
        nj_options options = options_of(*state, false);
        options.disabled_rewrites = is_foreign ? "all" : NULL; /* for other fingerprints */
        nj_status rc = nj_open_file("db", &options, &db);
        expect_ok(db, rc);
        expect_dump(db, SOURCE_FOLDER "/format-1.opened");
        expect_ok(db, nj_delete_facts(db, "edge(2, 3). path(7, 1).", NULL));
        run_sql(db, "INSERT INTO tick VALUES ('pond', 2, 3)");
        run_sql(db, "INSERT INTO note SELECT DISTINCT * FROM note");
        run_sql(db, "DELETE FROM sale WHERE id = 1");
        expect_dump(db, SOURCE_FOLDER "/format-1.changed");
        nj_close(db);
    }
}

static void the_log_is_folded(void **state)
{
    nj_db *db = open_database(*state, "db", false);
    static char text[8 << 10];
    struct stat status;
    expect_ok(db, nj_add_rules(db, ".decl w(s: symbol)", NULL, NULL));
    for (unsigned i = 0; i < 100; i++) {
        memset(text, 'a' + (int)(i / 2 % 26), sizeof text - 1);
        expect_ok(db, (i % 2 ? nj_delete : nj_insert)(db, "w", (nj_datum[]){nj_symbol(text)}, 1));
        assert_int_equal(stat("db", &status), 0);
        assert_in_range(status.st_size, 1, 300 << 10);
    }
    expect_ok(db, nj_save(db, NULL));
    assert_int_equal(stat("db", &status), 0);
    assert_in_range(status.st_size, 1, sizeof text / 2);
    nj_close(db);
}

static void a_second_writer_is_refused(void **state)
{
    nj_db *db = open_database(*state, "db", false), *other = open_database(*state, NULL, false);
    assert_int_equal(symlink("db", "link"), 0);
    for (unsigned step = 0; step < 2; step++) {
        assert_string_equal(refusal(*state, "link"), "state-locked");
        expect_code(other, nj_save(other, "db"), "state-locked");
        expect_code(other, nj_attach_file(other, "db"), "state-locked");
        take_steps(db, step, step + 1);
        expect_ok(db, nj_save(db, "link"));
    }
    nj_close(db);
    expect_ok(other, nj_attach_file(other, "link"));
    expect_steps(*state, other, 2);
    expect_code(other, nj_attach_file(other, "third"), "misuse");
    nj_close(other);
}

static void replacing_keeps_links_and_permissions(void **state)
{
    struct stat status;
    write_file("db", "", 0);
    assert_int_equal(chmod("db", 0640) | symlink("db", "link"), 0);
    nj_db *db = open_database(*state, "link", false);
    take_steps(db, 0, 2);
    nj_close(db);
    assert_int_equal(lstat("link", &status), 0);
    assert_true(S_ISLNK(status.st_mode));
    assert_int_equal(stat("db", &status), 0);
    assert_int_equal(status.st_mode & 0777, 0640);
    assert_int_equal(count_files(), 2);
}

static void a_file_that_has_gone_takes_no_commits(void **state)
{
    nj_db *db = open_database(*state, "db", false);
    take_steps(db, 0, 2);
    assert_int_equal(rename("db", "moved"), 0);
    nj_db *other = open_database(*state, "db", false);
    expect_code(db, take_step(db, 2), "state-io");
    expect_code(db, nj_save(db, NULL), "state-io");
    expect_ok(db, nj_save(db, "rescued"));
    nj_close(db);
    take_steps(other, 0, 1);
    nj_close(other);
    db = open_database(*state, "moved", false);
    expect_steps(*state, db, 2);
    nj_close(db);
}

static void other_files_are_refused_and_left_alone(void **state)
{
    nj_db *db = open_database(*state, NULL, false);
    take_steps(db, 0, 2);
    write_file("edge.csv", "1,2\n", 4);
    assert_int_equal(mkfifo("pipe", 0600), 0);
    assert_string_equal(refusal(*state, "edge.csv"), "not-a-state");
    assert_string_equal(refusal(*state, "pipe"), "not-a-state");
    assert_string_equal(refusal(*state, "."), "state-io");
    assert_string_equal(refusal(*state, "absent/db"), "state-io");
    expect_code(db, nj_save(db, "edge.csv"), "not-a-state");
    expect_code(db, nj_attach_file(db, "new"), "misuse");
    file_bytes file = read_file("edge.csv");
    assert_string_equal(file.bytes, "1,2\n");
    free(file.bytes);

    expect_ok(db, nj_save(db, "db"));
    nj_close(db);
    nj_status rc = nj_open_file("db", &(nj_options){.word_bits = 32}, &db);
    expect_code(db, rc, "state-mismatch");
    nj_close(db);
    file = read_file("db");
    nj_write_word(file.bytes + FORMAT_AT, NJ_STATE_FORMAT + 1);
    nj_write_word(file.bytes + CHECKSUM_AT, XXH3_64bits(file.bytes, CHECKSUM_AT));
    write_file("db", file.bytes, file.length);
    free(file.bytes);
    assert_string_equal(refusal(*state, "db"), "state-version");
    assert_int_equal(count_files(), 3);
}

/* Damage is refused. Only the last commit before a crash may be torn, and is then left out. */
static void check_damage(fixture *f, const file_bytes *file, size_t at, size_t length, unsigned steps)
{
    write_file("hurt", file->bytes, length);
    if (at < SEALED_END_AT + 8 || at < nj_read_word(file->bytes + SEALED_END_AT)) {
        assert_string_equal(refusal(f, "hurt"), at < FORMAT_AT && length > at ? "not-a-state" : "state-damaged");
        file_bytes after = read_file("hurt");
        assert_int_equal(after.length, length);
        assert_memory_equal(after.bytes, file->bytes, length);
        free(after.bytes);
    } else if (at % 16 == 0) {
        nj_db *db = open_database(f, "hurt", false);
        expect_steps(f, db, steps - 1);
        take_steps(db, steps - 1, steps);
        nj_db *copy = open_copy(f, "hurt", false);
        expect_same(copy, db);
        nj_close(copy);
        nj_close(db);
    }
}

static void damage_is_never_trusted(void **state)
{
    nj_db *db = open_database(*state, "db", false);
    take_steps(db, 0, 4);
    expect_ok(db, nj_save(db, NULL));
    take_steps(db, 4, 7);
    file_bytes file = read_file("db");
    nj_close(db);
    assert_in_range(nj_read_word(file.bytes + SEALED_END_AT), nj_read_word(file.bytes + IMAGE_END_AT) + 1,
                    file.length - 1);
    for (size_t at = 0; at < file.length; at += at < 200 || at > file.length - 200 ? 1 : 5) {
        if (at) check_damage(*state, &file, at, at, 7);
        int bit = 1 << random_below(*state, 8);
        file.bytes[at] = (char)(file.bytes[at] ^ bit);
        check_damage(*state, &file, at, file.length, 7);
        file.bytes[at] = (char)(file.bytes[at] ^ bit);
    }
    free(file.bytes);

    file = read_file("db");
    assert_int_equal(nj_read_word(file.bytes + SEALED_END_AT), file.length);
    free(file.bytes);
}

static void opening_and_saving_without_memory(void **state)
{
    fixture *f = *state;
    nj_db *db = open_database(f, "db", false);
    take_steps(db, 0, 6);
    expect_ok(db, nj_save(db, NULL));
    take_steps(db, 6, 8);
    for (size_t refused = 1, met_fault = true; met_fault; refused += 1 + refused / 64) {
        copy_file("db", "copy");
        if (refused % 2) change_layout("copy");
        nj_db *copy = open_database(f, NULL, false);
        fixture_refuse(f, refused);
        nj_status opened = nj_attach_file(copy, "copy"), rc = opened == NJ_OK ? nj_save(copy, NULL) : opened;
        met_fault = f->allocation_count >= f->refused_allocation;
        f->refused_allocation = 0;
        assert_true(rc == NJ_OK || (rc == NJ_NOMEM && met_fault));
        if (opened != NJ_OK) expect_ok(copy, nj_attach_file(copy, "copy"));
        expect_same(copy, db);
        nj_close(copy);
    }
    nj_close(db);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(every_commit_is_kept),
        FOLDER_TEST(what_is_not_committed_is_not_kept),
        FOLDER_TEST(rules_come_and_go),
        FOLDER_TEST(opening_computes_nothing_and_needs_no_other_file),
        FOLDER_TEST(a_large_database_opens_on_several_threads),
        FOLDER_TEST(ordinals_are_kept),
        FOLDER_TEST(sql_is_kept),
        FOLDER_TEST(format_1_opens),
        FOLDER_TEST(the_log_is_folded),
        FOLDER_TEST(a_second_writer_is_refused),
        FOLDER_TEST(replacing_keeps_links_and_permissions),
        FOLDER_TEST(a_file_that_has_gone_takes_no_commits),
        FOLDER_TEST(other_files_are_refused_and_left_alone),
        FOLDER_TEST(damage_is_never_trusted),
        FOLDER_TEST(opening_and_saving_without_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
