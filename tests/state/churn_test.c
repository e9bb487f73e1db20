/* Reclaiming in a live database. With tiny pieces it is done after nearly every call. */
#include "state/databases.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

static nj_status change_word(nj_db *db, bool inserts, const char *stem, unsigned number)
{
    char text[32];
    snprintf(text, sizeof text, "%s%u", stem, number);
    return (inserts ? nj_insert : nj_delete)(db, "word", (nj_datum[]){nj_symbol(text)}, 1);
}

static void churn(nj_db *db, unsigned from, unsigned to)
{
    for (unsigned i = from; i < to; i++) {
        expect_ok(db, change_word(db, true, "w", i));
        expect_ok(db, change_word(db, false, "w", i));
    }
}

static void results_do_not_depend_on_reclaiming(void **state)
{
    nj_db *often = open_database(*state, NULL, true), *never = open_database(*state, NULL, false);
    for (unsigned step = 0; step < 150; step++) {
        take_steps(often, step, step + 1);
        take_steps(never, step, step + 1);
        expect_same(often, never);
    }
    nj_close(often);
    nj_close(never);
}

typedef void garbage_maker(nj_db *db, unsigned number);

static void commit_and_delete(nj_db *db, unsigned number)
{
    churn(db, number, number + 1);
}

static void roll_back(nj_db *db, unsigned number)
{
    expect_ok(db, nj_begin(db));
    expect_ok(db, change_word(db, true, "w", number));
    nj_rollback(db);
}

static void only_read(nj_db *db, unsigned number)
{
    char text[32];
    nj_cursor *cursor = NULL;
    snprintf(text, sizeof text, "w%u", number);
    expect_ok(db, nj_select(db, "word", (nj_datum[]){nj_symbol(text)}, 1, &cursor));
    nj_close_cursor(cursor);
}

static void memory_stays_flat(void **state)
{
    enum { EARLY = 12000, LATE = 40000 };
    fixture *f = *state;
    garbage_maker *const makers[] = {commit_and_delete, roll_back, only_read};
    for (size_t kind = 0; kind < NJ_COUNT(makers); kind++) {
        nj_db *db = open_database(f, NULL, false);
        expect_ok(db, nj_add_rules(db,
                                   ".type P = [a: symbol, b: symbol] .decl word(w: symbol) .decl pair(p: P)\n"
                                   "pair([w, cat(w, w)]) :- word(w).",
                                   NULL, NULL));
        size_t early_bytes = 0;
        for (unsigned i = 0; i < LATE; i++) {
            makers[kind](db, i);
            if (i < EARLY) early_bytes = NJ_MAX(early_bytes, f->allocator_bytes);
            assert_in_range(f->allocator_bytes, 0, early_bytes + early_bytes / 4);
        }
        nj_close(db);
    }
}

static void cursors_queries_and_rules_hold_their_values(void **state)
{
    nj_db *db = open_database(*state, NULL, true);
    nj_cursor *cursor = NULL;
    nj_query *query = NULL;
    expect_ok(db, nj_add_rules(db,
                               ".type P = [a: symbol] .decl word(w: symbol) .decl pair(p: P) .decl seen()\n"
                               "pair([cat(w, \"!\")]) :- word(w). seen() :- word(\"k2\").",
                               NULL, NULL));
    expect_ok(db, nj_prepare(db, NJ_SOUFFLE, "word(w), w = \"k1\"", &query));
    expect_ok(db, change_word(db, true, "k", 0));
    expect_ok(db, nj_select(db, "pair", NULL, 0, &cursor));
    const nj_datum *row = nj_next_row(cursor);
    const char *text = nj_get_field(db, row, 0).text.bytes;
    expect_ok(db, change_word(db, false, "k", 0));
    churn(db, 0, 200);
    assert_string_equal(text, "k0!");
    assert_ptr_equal(nj_get_field(db, row, 0).text.bytes, text);
    nj_close_cursor(cursor);

    for (unsigned i = 0; i < 3; i++) {
        uint64_t count = 0;
        expect_ok(db, change_word(db, true, "k", i));
        expect_ok(db, nj_run_query(query, NULL, 0, &cursor));
        assert_int_equal(nj_cursor_size(cursor), i >= 1);
        nj_close_cursor(cursor);
        expect_ok(db, nj_count_rows(db, "seen", &count));
        assert_int_equal(count, i >= 2);
        churn(db, 0, 20);
    }
    nj_close_query(query);
    nj_close(db);
}

typedef struct reader {
    nj_cursor *cursor;
    size_t wrong_count;
} reader;

static void *read_all(void *argument)
{
    reader *r = argument;
    for (const nj_datum *row = NULL; (row = nj_next_row(r->cursor));)
        r->wrong_count +=
            strncmp(row->text.bytes, "kept", strlen("kept")) != 0 || strlen(row->text.bytes) != row->text.length;
    nj_close_cursor(r->cursor);
    return NULL;
}

static void a_cursor_is_read_on_another_thread_during_sweeps(void **state)
{
    nj_db *db = open_database(*state, NULL, true);
    expect_ok(db, nj_add_rules(db, ".decl word(w: symbol)", NULL, NULL));
    for (unsigned round = 0; round < 10; round++) {
        reader r = {0};
        pthread_t thread;
        for (unsigned i = 0; i < 100; i++) expect_ok(db, change_word(db, true, "kept", 100 * round + i));
        expect_ok(db, nj_select(db, "word", NULL, 0, &r.cursor));
        assert_int_equal(pthread_create(&thread, NULL, read_all, &r), 0);
        expect_ok(db, nj_change_columns(db, "word", NJ_REPLACE_ROWS, &(nj_vector){.type = NJ_TYPE_TEXT}, 1, 0));
        churn(db, 100 * round, 100 * round + 100);
        assert_int_equal(pthread_join(thread, NULL), 0);
        assert_int_equal(r.wrong_count, 0);
    }
    nj_close(db);
}

static void a_pattern_is_not_mistaken_for_one_that_had_its_id(void **state)
{
    nj_db *db = open_database(*state, NULL, true);
    expect_ok(db,
              nj_add_rules(db, ".decl word(w: symbol) .decl hit() hit() :- word(w), match(w, \"w17\").", NULL, NULL));
    for (unsigned i = 0; i < 40; i++) {
        uint64_t count = 0;
        expect_ok(db, change_word(db, true, "w", i));
        expect_ok(db, nj_count_rows(db, "hit", &count));
        assert_int_equal(count, i == 17);
        expect_ok(db, change_word(db, false, "w", i));
    }
    nj_close(db);
}

static void a_computed_value_keeps_its_ordinal_while_a_row_depends_on_it(void **state)
{
    nj_db *db = open_database(*state, NULL, true);
    uint64_t count = 0;
    expect_ok(
        db, nj_add_rules(db, ".decl word(w: symbol) .decl o(n: number) o(ord(cat(w, \"!\"))) :- word(w).", NULL, NULL));
    expect_ok(db, change_word(db, true, "k", 0));
    char *before = dump(db);
    churn(db, 0, 50);
    char *after = dump(db);
    assert_string_equal(after, before);
    expect_ok(db, change_word(db, false, "k", 0));
    expect_ok(db, nj_count_rows(db, "o", &count));
    assert_int_equal(count, 0);
    free(before);
    free(after);
    nj_close(db);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(results_do_not_depend_on_reclaiming),
        FIXTURE_TEST(memory_stays_flat),
        FIXTURE_TEST(cursors_queries_and_rules_hold_their_values),
        FIXTURE_TEST(a_cursor_is_read_on_another_thread_during_sweeps),
        FIXTURE_TEST(a_pattern_is_not_mistaken_for_one_that_had_its_id),
        FIXTURE_TEST(a_computed_value_keeps_its_ordinal_while_a_row_depends_on_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
