/* One database on several threads. Only the first may use cmocka, so the others count what goes wrong. */
#include "session.h"

#include <pthread.h>
#include <sched.h>

enum { WRITERS = 3, READERS = 2, TRANSFERS = 150, ACCOUNTS = 4, TOTAL = 1000 };

typedef struct bank {
    nj_db *db;
    atomic_int faults, writers_left;
    int commits_heard; /* guarded only by the database's turn */
} bank;

static nj_datum account_name(int number)
{
    static const char *const names[ACCOUNTS] = {"ann", "bob", "cy", "di"};
    return nj_symbol(names[number % ACCOUNTS]);
}

static nj_status add_to_balance(nj_db *db, int account, int64_t amount)
{
    nj_cursor *cursor = NULL;
    nj_status rc = nj_select(db, "balance", ROW(account_name(account), {0}), &cursor);
    const nj_datum *row = rc == NJ_OK ? nj_next_row(cursor) : NULL;
    rc = row ? nj_update(db, "balance", row, ROW(row[0], nj_integer(row[1].integer + amount))) : NJ_INVALID;
    nj_close_cursor(cursor);
    return rc;
}

static void *transfer(void *argument)
{
    bank *b = argument;
    for (int i = 0; i < TRANSFERS; i++) {
        nj_status rc = nj_begin(b->db);
        if (rc == NJ_OK) rc = add_to_balance(b->db, i, -i - 1);
        if (i % 10 == 0) nj_rollback(b->db);
        if (i % 10 && rc == NJ_OK) rc = add_to_balance(b->db, i + 1, i + 1);
        if (i % 10 && rc == NJ_OK) rc = nj_commit(b->db);
        nj_rules_id id = 0;
        if (i % 50 == 0 && rc == NJ_OK) rc = nj_add_rules(b->db, "rich(x) :- balance(x, n), n > 500.", NULL, &id);
        if (id) rc = nj_drop_rules(b->db, id);
        nj_rollback(b->db);
        b->faults += rc != NJ_OK;
    }
    b->writers_left--;
    return NULL;
}

static void *audit(void *argument)
{
    bank *b = argument;
    nj_query *query = NULL;
    char missing[32];
    snprintf(missing, sizeof missing, "r%p", (void *)&query);
    b->faults += nj_prepare(b->db, NJ_SOUFFLE, "balance(who, n)", &query) != NJ_OK;
    do {
        nj_cursor *cursor = NULL;
        int64_t sum = 0;
        b->faults += nj_count_rows(b->db, missing, &(uint64_t){0}) != NJ_INVALID;
        if (!query || nj_run_query(query, NULL, 0, &cursor) != NJ_OK) break;
        sched_yield();
        for (const nj_datum *row = NULL; (row = nj_next_row(cursor));) sum += *row[0].text.bytes ? row[1].integer : 0;
        nj_close_cursor(cursor);
        b->faults += sum != TOTAL || !strstr(nj_last_error(b->db)->message, missing);
    } while (b->writers_left);
    b->faults += b->writers_left != 0;
    nj_close_query(query);
    return NULL;
}

static void count_commit(void *user, nj_cursor *added, nj_cursor *removed)
{
    bank *b = user;
    b->faults += nj_cursor_size(added) != 2 || nj_cursor_size(removed) != 2;
    b->commits_heard++;
}

static void writers_take_turns_and_readers_see_whole_commits(void **state)
{
    session *s = *state;
    bank b = {.db = s->db, .writers_left = WRITERS};
    ADD("balance(\"ann\", 1000). balance(\"bob\", 0). balance(\"cy\", 0). balance(\"di\", 0).\n"
        "total(t) :- t = sum n : balance(_, n).");
    OK(nj_subscribe(s->db, "balance", count_commit, &b, NULL));
    pthread_t threads[WRITERS + READERS];
    for (int i = 0; i < WRITERS + READERS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, i < WRITERS ? transfer : audit, &b), 0);
    for (int i = 0; i < WRITERS + READERS; i++) pthread_join(threads[i], NULL);
    assert_int_equal(b.faults, 0);
    assert_int_equal(b.commits_heard, WRITERS * TRANSFERS * 9 / 10);
    HAS_ROWS("total", "1000");
}

static void *interrupt_once_running(void *db)
{
    while (nj_get_progress(db).round < 100) sched_yield();
    nj_interrupt(db);
    return NULL;
}

static void another_thread_interrupts_a_commit(void **state)
{
    session *s = *state;
    pthread_t thread;
    ADD("n(x + 1) :- n(x).");
    assert_int_equal(pthread_create(&thread, NULL, interrupt_once_running, s->db), 0);
    FAILS(nj_insert(s->db, "n", ROW(nj_integer(0))), "interrupted");
    pthread_join(thread, NULL);
    HAS_ROWS("n", "");
}

typedef struct caller {
    nj_db *db;
    pthread_t main;
    atomic_int accepted, from_workers;
} caller;

static nj_status call_back(void *user, nj_functor_host *host, const nj_value *arguments, nj_value *result)
{
    (void)host;
    caller *c = user;
    c->accepted += nj_count_rows(c->db, "n", &(uint64_t){0}) != NJ_INVALID;
    c->from_workers += !pthread_equal(pthread_self(), c->main);
    if (!c->from_workers) sched_yield();
    *result = arguments[0];
    return NJ_OK;
}

static void a_worker_that_calls_back_is_refused(void **state)
{
    session *s = *state;
    OK(session_open(s, (nj_options){.thread_count = 3, .tiny_pieces = true}));
    caller c = {.db = s->db, .main = pthread_self()};
    OK(nj_add_function(
        s->db, &(nj_user_function){"same", (nj_data_type[]){NJ_TYPE_INTEGER}, 1, NJ_TYPE_INTEGER, call_back, &c, 0}));
    ADD("n(x, x) :- x = range(0, 2000).");
    for (int attempt = 0; attempt < 1000 && !c.from_workers; attempt++) ANSWERS("n(_x, _), @same(_x) = 7", "()");
    assert_true(c.from_workers > 0);
    assert_int_equal(c.accepted, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SESSION_TEST(writers_take_turns_and_readers_see_whole_commits),
        SESSION_TEST(another_thread_interrupts_a_commit),
        SESSION_TEST(a_worker_that_calls_back_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
