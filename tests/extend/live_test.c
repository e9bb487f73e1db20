/* Added functions, logic relations and rewrites in live and saved databases. */
#include "extend/runs.h"

#include <unistd.h>

static const nj_data_type integers[] = {NJ_TYPE_INTEGER, NJ_TYPE_INTEGER};

/* @scale(x) is x times the factor, and :scaled(x, y) holds where y is that. Neither can scale 13. */
typedef struct scaling {
    nj_value factor;
    size_t call_count;
} scaling;

static nj_status scale(void *user, nj_functor_host *host, const nj_value *arguments, nj_value *result)
{
    (void)host;
    scaling *s = user;
    s->call_count++;
    *result = s->factor * arguments[0];
    return arguments[0] == 13 ? NJ_IO : NJ_OK;
}

static nj_status propose_scaled(void *user, const nj_question *question, nj_proposals *out)
{
    nj_value result = 0;
    NJ_TRY(scale(user, question->host, question->terms, &result));
    return nj_propose(out, result);
}

static nj_status validate_scaled(void *user, nj_functor_host *host, const nj_value *terms, bool *holds)
{
    nj_value result = 0;
    NJ_TRY(scale(user, host, terms, &result));
    *holds = result == terms[1];
    return NJ_OK;
}

static void open_with_scaling(session *s, fixture *f, scaling *by)
{
    const uint64_t version = (uint64_t)by->factor;
    open_session(s, f, (nj_options){0});
    assert_ok(nj_add_function(s->db, &(nj_user_function){"scale", integers, 1, NJ_TYPE_INTEGER, scale, by, version}));
    assert_ok(nj_add_logic_relation(
        s->db,
        &(nj_user_relation){
            "scaled", integers, 2, {(const char *[]){"+?"}, 1}, NULL, propose_scaled, validate_scaled, by, version}));
}

/* The first column of the query's rows, in order and with spaces after them. */
static const char *answer(session *s, const char *query)
{
    nj_cursor *cursor = NULL;
    if (nj_ask(s->db, NJ_SOUFFLE, query, NULL, 0, &cursor) != NJ_OK) fail_msg("%s", nj_last_error(s->db)->message);
    assert_ok(nj_sort_cursor(cursor));
    s->output[s->length = 0] = '\0';
    for (const nj_datum *row = NULL; (row = nj_next_row(cursor));) {
        assert_ok(nj_print_datum(s->db, row, (nj_printer){keep_text, s}));
        keep_text(s, " ", 1);
    }
    nj_close_cursor(cursor);
    return s->output;
}

#define ROW(value) (nj_datum[]){nj_integer(value)}, 1

static const char *const rules[] = {"r(@scale(x)) :- n(x). n(1). n(2).", "r(y) :- n(x), :scaled(x, y). n(1). n(2)."};

static void follow_changes_and_undo_failures(void **state)
{
    static session s;
    for (size_t i = 0; i < NJ_COUNT(rules); i++) {
        open_with_scaling(&s, *state, &(scaling){.factor = 10});
        assert_ok(nj_add_rules(s.db, rules[i], NULL, NULL));
        assert_ok(nj_update(s.db, "n", (nj_datum[]){nj_integer(1)}, ROW(3)));
        assert_string_equal(answer(&s, "r(y)"), "20 30 ");
        assert_int_equal(nj_insert(s.db, "n", ROW(13)), NJ_IO);
        check_error(nj_last_error(s.db), "callback-failed", "scale");
        assert_string_equal(answer(&s, "n(x)"), "2 3 ");
        assert_string_equal(answer(&s, "z = @scale(y), r(x), :scaled(x, y)"), "2000 3000 ");
        nj_close(s.db);
    }
}

static void a_function_is_not_called_for_a_row_that_goes(void **state)
{
    static session s;
    scaling by = {.factor = 10};
    open_with_scaling(&s, *state, &by);
    assert_ok(nj_add_rules(s.db, rules[0], NULL, NULL));
    by = (scaling){.factor = 7};
    assert_ok(nj_delete(s.db, "n", ROW(1)));
    assert_int_equal(by.call_count, 0);
    assert_string_equal(answer(&s, "r(y)"), "20 ");
    nj_close(s.db);
}

static void saved_results_last_as_long_as_the_version(void **state)
{
    static session s;
    for (size_t i = 0; i < NJ_COUNT(rules); i++) {
        char path[] = "/tmp/natterjack-extend-XXXXXX";
        assert_int_equal(close(mkstemp(path)), 0);
        scaling by = {.factor = 10};
        open_with_scaling(&s, *state, &by);
        assert_ok(nj_add_rules(s.db, rules[i], NULL, NULL));
        assert_ok(nj_save(s.db, path));
        nj_close(s.db);

        open_session(&s, *state, (nj_options){0});
        assert_int_equal(nj_attach_file(s.db, path), NJ_INVALID);
        nj_close(s.db);

        for (nj_value factor = 10; factor <= 11; factor++) {
            by = (scaling){.factor = factor};
            open_with_scaling(&s, *state, &by);
            assert_ok(nj_attach_file(s.db, path));
            assert_string_equal(answer(&s, "r(y)"), factor == 10 ? "10 20 " : "11 22 ");
            assert_int_equal(by.call_count > 0, factor != 10);
            nj_close(s.db);
        }
        assert_int_equal(unlink(path), 0);
    }
}

static const nj_node *seven_for_six(void *user, nj_forest *forest, const nj_node *const *matched)
{
    (void)user;
    nj_node_parts parts = nj_read_node(forest, matched[0]);
    if (strcmp(parts.label, "6") != 0) return NULL;
    parts.label = "7";
    return nj_make_node(forest, &parts);
}

static void rewrites_reach_rules_and_queries_but_not_facts(void **state)
{
    static session s;
    const nj_rewrite_pass pass = {&(nj_user_rewrite){"seven", NULL, "(Const)", .apply = seven_for_six},
                                  .rule_count = 1};
    open_session(&s, *state, (nj_options){0});
    assert_ok(nj_add_rewrites(s.db, &pass, 1));
    assert_ok(nj_add_rules(s.db, "n(1). n(6). r(x * 6) :- n(x).", NULL, NULL));
    assert_ok(nj_insert(s.db, "n", ROW(2)));
    assert_string_equal(answer(&s, "r(x)"), "7 14 42 ");
    assert_string_equal(answer(&s, "n(x), x < 6"), "1 2 6 ");
    assert_int_equal(nj_add_rewrites(s.db, &pass, 1), NJ_INVALID);
    check_error(nj_last_error(s.db), "misuse", "before");
    nj_close(s.db);
}

int main(void)
{
    const struct CMUnitTest tests[] = {FIXTURE_TEST(follow_changes_and_undo_failures),
                                       FIXTURE_TEST(a_function_is_not_called_for_a_row_that_goes),
                                       FIXTURE_TEST(saved_results_last_as_long_as_the_version),
                                       FIXTURE_TEST(rewrites_reach_rules_and_queries_but_not_facts)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
