/* Refuses each allocation of each kind of call in turn. The call must fail for that reason and change nothing. */
#include "session.h"

#define RULES                                                                         \
    ".type Box = [t: symbol] .decl box(b: Box) .decl fresh(_) .decl two(_, _) view\n" \
    "two(x, z) :- edge(x, y), edge(y, z). edge(1, 2). edge(2, 3). " CLOSURE

typedef nj_status call(session *s);

static nj_status finish(nj_status rc, nj_cursor *cursor)
{
    if (rc == NJ_OK) rc = nj_sort_cursor(cursor);
    nj_close_cursor(cursor);
    return rc;
}

static nj_status add_rules(session *s)
{
    return nj_add_rules(s->db, "edge(3, 4). edge(x, 9) :- given(x). end(x) :- given(x), !two(x, _). given(4).", NULL,
                        NULL);
}

/* With tiny pieces these are layers, which are stacked, merged, read and dropped. */
static nj_status add_layers(session *s)
{
    const char *const texts[] = {"start(x) :- edge(x, _).", "lone(x) :- start(x), !edge(_, x).", "start(9).",
                                 "start(y) :- edge(_, y).", "last(x) :- lone(x)."};
    nj_rules_id id = 0;
    nj_cursor *cursor = NULL;
    nj_status rc = nj_begin(s->db);
    for (size_t i = 0; rc == NJ_OK && i < sizeof texts / sizeof *texts; i++)
        rc = nj_add_rules(s->db, texts[i], NULL, &id);
    if (rc == NJ_OK) rc = nj_ask(s->db, NJ_SOUFFLE, "last(x), edge(x, _)", NULL, 0, &cursor);
    if ((rc = finish(rc, cursor)) == NJ_OK) rc = nj_drop_rules(s->db, id);
    if (rc == NJ_OK) return nj_commit(s->db);
    nj_rollback(s->db);
    return rc;
}

static nj_status drop_rules(session *s)
{
    return nj_drop_rules(s->db, 1);
}

static nj_status change_rows(session *s)
{
    const nj_vector names = {NJ_TYPE_TEXT, (nj_string[]){{"a", 1}, {"b", 1}}, NULL};
    nj_status rc = nj_begin(s->db);
    if (rc == NJ_OK) rc = nj_add_rules(s->db, "edge(3, 1).", NULL, NULL);
    if (rc == NJ_OK) rc = nj_insert(s->db, "box", ROW(nj_record(NULL, ROW(nj_symbol("a")))));
    if (rc == NJ_OK) rc = nj_change_columns(s->db, "fresh", NJ_REPLACE_ROWS, &names, 1, 2);
    if (rc == NJ_OK) rc = nj_delete(s->db, "edge", PAIR(1, 2));
    if (rc == NJ_OK) return nj_commit(s->db);
    nj_rollback(s->db);
    return rc;
}

static nj_status load_file(session *s)
{
    return nj_change_from_file(s->db, "loaded", NJ_INSERT_ROWS, write_file(s, "rows", "a\t1\n").bytes, NULL);
}

static nj_status read_rows(session *s)
{
    nj_cursor *cursor = NULL;
    nj_status rc = nj_ask(s->db, NJ_SOUFFLE, "two(?, y), path(_, y)", ROW(nj_integer(1)), &cursor);
    if ((rc = finish(rc, cursor)) != NJ_OK) return rc;
    rc = nj_ask(s->db, NJ_SOUFFLE, "path(x, 3)", NULL, 0, &cursor);
    if ((rc = finish(rc, cursor)) != NJ_OK) return rc;
    rc = nj_list_relations(s->db, &cursor);
    return finish(rc, cursor);
}

static void count_delivery(void *user, nj_cursor *added, nj_cursor *removed)
{
    (void)added, (void)removed;
    ++*(int *)user;
}

static text contents(session *s)
{
    nj_cursor *cursor = NULL;
    OK(nj_list_relations(s->db, &cursor));
    text all = take_rows(s, cursor);
    const text edges = relation_rows(s, "edge");
    append_text(&all, edges.bytes, strlen(edges.bytes));
    return all;
}

/* With `is_lasting` every later allocation of the call is refused too. */
static void refuse_each(session *s, call *attempt, bool is_lasting)
{
    text before, after;
    for (size_t refused = 0;; refused++) {
        int deliveries = 0;
        OK(session_open(s, (nj_options){.thread_count = 1, .tiny_pieces = attempt == add_layers}));
        ADD(RULES);
        OK(nj_subscribe(s->db, "path", count_delivery, &deliveries, NULL));
        if (!refused) before = contents(s);
        s->refused_from = refused ? s->allocation_count + refused : SIZE_MAX;
        s->refused_to = is_lasting ? SIZE_MAX : s->refused_from;
        const nj_status rc = attempt(s);
        const bool was_refused = s->allocation_count >= s->refused_from;
        s->refused_to = 0;
        if (rc != NJ_OK) {
            FAILS(rc, "out-of-memory");
            assert_int_equal(deliveries, 0);
            assert_string_equal(contents(s).bytes, before.bytes);
            OK(attempt(s));
        }
        if (!refused) after = contents(s);
        assert_string_equal(contents(s).bytes, after.bytes);
        if (refused && !was_refused) return;
    }
}

static void every_allocation_may_fail(void **state)
{
    call *const calls[] = {add_rules, add_layers, drop_rules, change_rows, load_file, read_rows};
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) refuse_each(*state, calls[i], false);
    refuse_each(*state, change_rows, true);
}

static void the_first_call_may_fail(void **state)
{
    session *s = *state;
    nj_status rc = NJ_NOMEM;
    for (size_t refused = 1; rc != NJ_OK; refused++) {
        OK(session_open(s, (nj_options){.thread_count = 2}));
        s->refused_from = s->refused_to = s->allocation_count + refused;
        rc = nj_begin(s->db);
        s->refused_to = 0;
        assert_true(rc == NJ_OK || rc == NJ_NOMEM);
        ADD("n(1).");
        HAS_ROWS("n", "1");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(every_allocation_may_fail, session_setup, session_teardown),
        cmocka_unit_test_setup_teardown(the_first_call_may_fail, session_setup, session_teardown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
