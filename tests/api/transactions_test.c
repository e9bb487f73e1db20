/* Transactions, subscriptions, and stopping a call. */
#include "session.h"

#define ENDLESS "n(x + 1) :- n(x)."

static void a_transaction_reads_its_own_writes(void **state)
{
    session *s = *state;
    nj_cursor *before = NULL, *during = NULL;
    ADD("edge(1, 2). " CLOSURE);
    OK(nj_subscribe(s->db, "path", record_changes, s, NULL));
    OK(nj_select(s->db, "path", NULL, 0, &before));
    OK(nj_begin(s->db));
    assert_true(nj_in_transaction(s->db));
    FAILS(nj_begin(s->db), "misuse");
    OK(nj_insert(s->db, "edge", PAIR(2, 3)));
    OK(nj_select(s->db, "path", NULL, 0, &during));
    OK(nj_update(s->db, "edge", (nj_datum[]){nj_integer(1), nj_integer(2)}, PAIR(3, 4)));
    ANSWERS("path(x, 4)", "2; 3");
    assert_string_equal(s->changes.bytes, "");
    OK(nj_commit(s->db));
    assert_false(nj_in_transaction(s->db));
    assert_string_equal(s->changes.bytes, "+2 3; 2 4; 3 4 -1 2|");
    assert_string_equal(take_rows(s, before).bytes, "1 2");
    assert_string_equal(take_rows(s, during).bytes, "1 2; 1 3; 2 3");
    FAILS(nj_commit(s->db), "misuse");
}

static void a_rollback_undoes_rows_and_rules(void **state)
{
    session *s = *state;
    nj_rules_id id = 0;
    OK(nj_add_rules(s->db, "edge(1, 2). .decl open(_)\n" CLOSURE, NULL, &id));
    OK(nj_subscribe(s->db, "path", record_changes, s, NULL));
    OK(nj_begin(s->db));
    OK(nj_insert(s->db, "open", ROW(nj_symbol("a"))));
    ADD("edge(2, 3). edge(y, x) :- path(x, y). fresh(1).");
    OK(nj_drop_rules(s->db, id));
    HAS_ROWS("edge", "1 2; 2 3");
    nj_rollback(s->db);
    nj_rollback(s->db);
    HAS_ROWS("path", "1 2");
    FAILS(nj_count_rows(s->db, "fresh", &(uint64_t){0}), "unknown-relation");
    OK(nj_insert(s->db, "open", ROW(nj_float(0.5))));
    OK(nj_insert(s->db, "edge", PAIR(0, 1)));
    assert_string_equal(s->changes.bytes, "+0 1; 0 2 -|");
    OK(nj_drop_rules(s->db, id));
}

static void a_refusal_leaves_the_transaction_open(void **state)
{
    session *s = *state;
    nj_cursor *cursor = NULL;
    ADD("n(1).");
    OK(nj_begin(s->db));
    OK(nj_insert(s->db, "n", ROW(nj_integer(0))));
    REFUSE("n(5). n(", "syntax");
    REFUSE("n(5). n(\"a\").", "type-mismatch");
    REFUSE("n(5). a(x) :- n(x), !a(x).", "not-stratified");
    REFUSE("n(5). .functor absent(number): number a(@absent(x)) :- n(x).", "missing-functor");
    FAILS(nj_ask(s->db, NJ_SOUFFLE, "n(x), y = 1 / x", NULL, 0, &cursor), "undefined-result");
    OK(nj_commit(s->db));
    HAS_ROWS("n", "0; 1");
}

static void a_failed_commit_changes_nothing(void **state)
{
    session *s = *state;
    ADD("n(1). twice(2 * x) :- n(x). q(12 / x) :- twice(x).");
    OK(nj_subscribe(s->db, "twice", record_changes, s, NULL));
    FAILS(nj_insert(s->db, "n", ROW(nj_integer(0))), "undefined-result");
    REFUSE("r(1 / (x - 1)) :- n(x).", "undefined-result");
    FAILS(nj_count_rows(s->db, "r", &(uint64_t){0}), "unknown-relation");

    OK(nj_begin(s->db));
    ADD("n(2). n(0).");
    FAILS(nj_commit(s->db), "undefined-result");
    assert_false(nj_in_transaction(s->db));

    OK(nj_begin(s->db));
    ADD("n(0).");
    FAILS(nj_count_rows(s->db, "q", &(uint64_t){0}), "undefined-result");
    FAILS(nj_insert(s->db, "n", ROW(nj_integer(3))), "aborted");
    assert_true(nj_in_transaction(s->db));
    FAILS(nj_commit(s->db), "aborted");
    HAS_ROWS("q", "6");
    assert_string_equal(s->changes.bytes, "");

    OK(nj_begin(s->db));
    ADD("n(0). n(3).");
    OK(nj_delete(s->db, "n", ROW(nj_integer(0))));
    OK(nj_commit(s->db));
    assert_string_equal(s->changes.bytes, "+6 -|");
    OK(nj_begin(s->db)); /* and left open */
    ADD("m(x) :- n(x).");
}

typedef struct meddler {
    session *s;
    uint64_t own_id, other_id, call_count;
} meddler;

static void meddle(void *user, nj_cursor *added, nj_cursor *removed)
{
    (void)added, (void)removed;
    meddler *m = user;
    session *s = m->s;
    m->call_count++;
    FAILS(nj_insert(s->db, "n", ROW(nj_integer(5))), "in-callback");
    REFUSE("n(5).", "in-callback");
    FAILS(nj_begin(s->db), "in-callback");
    FAILS(nj_commit(s->db), "in-callback");
    nj_rollback(s->db);
    ANSWERS("n(x), x > 0", "1; 2");
    OK(nj_unsubscribe(s->db, m->own_id));
    OK(nj_unsubscribe(s->db, m->other_id));
}

static void a_subscriber_reads_but_does_not_write(void **state)
{
    session *s = *state;
    meddler m = {.s = s};
    ADD("n(1).");
    OK(nj_subscribe(s->db, "n", meddle, &m, &m.own_id));
    OK(nj_subscribe(s->db, "n", record_changes, s, &m.other_id));
    OK(nj_insert(s->db, "n", ROW(nj_integer(2))));
    OK(nj_insert(s->db, "n", ROW(nj_integer(3))));
    assert_int_equal(m.call_count, 1);
    assert_string_equal(s->changes.bytes, "");
    FAILS(nj_unsubscribe(s->db, m.own_id), "misuse");
}

static void read_from_warning(void *user, const nj_diagnostic *warning)
{
    (void)warning;
    session *s = user;
    FAILS(nj_count_rows(s->db, "a", &(uint64_t){0}), "in-callback");
    append_text(&s->warnings, "!", 1);
}

static void other_callbacks_are_refused(void **state)
{
    session *s = *state;
    OK(session_open(s, (nj_options){.warn = read_from_warning, .warn_user = s}));
    ADD("a(x) :- b(x).");
    assert_string_equal(s->warnings.bytes, "!");
}

static bool stop_at_second_report(void *user, const nj_progress *progress)
{
    uint64_t *first_round = user;
    if (*first_round) return progress->round <= *first_round;
    *first_round = progress->round;
    return true;
}

static void progress_is_reported_and_can_stop_a_call(void **state)
{
    session *s = *state;
    uint64_t first_round = 0;
    OK(session_open(s, (nj_options){.progress = stop_at_second_report, .progress_user = &first_round}));
    ADD(ENDLESS);
    FAILS(nj_insert(s->db, "n", ROW(nj_integer(0))), "interrupted");
    assert_true(first_round > 0);
    HAS_ROWS("n", "");
}

static void an_interrupt_stops_only_the_next_call(void **state)
{
    session *s = *state;
    ADD("n(1).");
    nj_interrupt(s->db);
    FAILS(nj_insert(s->db, "n", ROW(nj_integer(2))), "interrupted");
    OK(nj_begin(s->db));
    OK(nj_insert(s->db, "n", ROW(nj_integer(3))));
    nj_interrupt(s->db);
    nj_rollback(s->db);
    assert_false(nj_in_transaction(s->db));
    FAILS(nj_begin(s->db), "interrupted");
    HAS_ROWS("n", "1");
}

static void the_memory_limit_fails_one_commit(void **state)
{
    session *s = *state;
    OK(session_open(s, (nj_options){.memory_limit_bytes = 8 << 20}));
    ADD("size(2). n(x, to_string(x)) :- size(most), x = range(0, most).");
    FAILS(nj_insert(s->db, "size", ROW(nj_integer(INT32_MAX))), "out-of-memory");
    OK(nj_insert(s->db, "size", ROW(nj_integer(3))));
    HAS_ROWS("n", "0 0; 1 1; 2 2");
}

static void rows_that_grew_to_the_memory_limit_survive_it(void **state)
{
    enum { PATH_EDGES = 40, PATHS_PER_COMMIT = 10 };
    session *s = *state;
    OK(session_open(s, (nj_options){.memory_limit_bytes = 4 << 20}));
    ADD(".decl e, p(x: number, y: number) p(x, y) :- e(x, y). p(x, z) :- p(x, y), e(y, z).");
    int64_t committed = 0;
    for (int failure_count = 0; failure_count < 10;) {
        OK(nj_begin(s->db));
        for (int64_t path = committed; path < committed + PATHS_PER_COMMIT; path++)
            for (int64_t i = 0, base = path * 1000003 % 99991 * 1000; i < PATH_EDGES; i++)
                OK(nj_insert(s->db, "e", ROW(nj_integer(base + i * 7 % 41), nj_integer(base + (i + 1) * 7 % 41))));
        nj_status rc = nj_commit(s->db);
        assert_true(rc == NJ_OK || rc == NJ_NOMEM);
        committed += rc == NJ_OK ? PATHS_PER_COMMIT : 0;
        failure_count += rc != NJ_OK;
        uint64_t count = 0;
        OK(nj_count_rows(s->db, "p", &count));
        assert_int_equal(count, committed * PATH_EDGES * (PATH_EDGES + 1) / 2);
    }
}

static void a_count_of_alternatives_inside_a_recursion_is_kept_up(void **state)
{
    session *s = *state;
    ADD(".decl e, low, high(x: number, y: number) .decl r(x: number)"
        "r(0). e(0, 1). e(1, 2). e(2, 3). low(0, -1). high(1, 5). low(2, 9)."
        ".decl below(x: number, z: number) inline "
        "below(x, z) :- (low(k, z); high(k, z)), k <= x, z < x. "
        "r(y) :- r(x), e(x, y), 1 = count : { below(x, z) }.");
    HAS_ROWS("r", "0; 1; 2; 3");
    nj_upkeep before, after;
    OK(nj_get_upkeep(s->db, &before));
    OK(nj_insert(s->db, "high", ROW(nj_integer(2), nj_integer(0))));
    HAS_ROWS("r", "0; 1; 2");
    OK(nj_delete(s->db, "low", ROW(nj_integer(0), nj_integer(-1))));
    HAS_ROWS("r", "0");
    OK(nj_get_upkeep(s->db, &after));
    assert_int_equal(after.computed, before.computed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SESSION_TEST(a_transaction_reads_its_own_writes),
        SESSION_TEST(a_rollback_undoes_rows_and_rules),
        SESSION_TEST(a_refusal_leaves_the_transaction_open),
        SESSION_TEST(a_failed_commit_changes_nothing),
        SESSION_TEST(a_subscriber_reads_but_does_not_write),
        SESSION_TEST(other_callbacks_are_refused),
        SESSION_TEST(progress_is_reported_and_can_stop_a_call),
        SESSION_TEST(an_interrupt_stops_only_the_next_call),
        SESSION_TEST(the_memory_limit_fails_one_commit),
        SESSION_TEST(a_count_of_alternatives_inside_a_recursion_is_kept_up),

        cmocka_unit_test_setup_teardown(rows_that_grew_to_the_memory_limit_survive_it, session_setup, session_teardown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
