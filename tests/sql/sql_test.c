/* SQL through the C library: parameters, rows of data, subscriptions, files, virtual tables, and running out of memory.
 */
#include "support/fixture.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void run(nj_db *db, const char *text)
{
    nj_cursor *cursor = NULL;
    if (nj_ask(db, NJ_SQL, text, NULL, 0, &cursor)) fail_msg("%s: %s", text, nj_last_error(db)->message);
    nj_close_cursor(cursor);
}

static int64_t number(nj_db *db, const char *text)
{
    nj_cursor *cursor = NULL;
    if (nj_ask(db, NJ_SQL, text, NULL, 0, &cursor)) fail_msg("%s: %s", text, nj_last_error(db)->message);
    assert_int_equal(nj_cursor_size(cursor), 1);
    const int64_t value = nj_next_row(cursor)->integer;
    nj_close_cursor(cursor);
    return value;
}

static void count_changes(void *user, nj_cursor *added, nj_cursor *removed)
{
    ((uint64_t *)user)[0] += nj_cursor_size(added);
    ((uint64_t *)user)[1] += nj_cursor_size(removed);
}

static void parameters_stay_values_and_subscribers_get_net_changes(void **state)
{
    (void)state;
    nj_db *db = NULL;
    nj_query *insert = NULL;
    nj_cursor *cursor = NULL;
    uint64_t changes[2] = {0};
    const nj_datum row[] = {nj_symbol("'); DROP TABLE t; --"), {.type = NJ_TYPE_NULL}};
    assert_int_equal(nj_open(NULL, &db), NJ_OK);
    run(db, "CREATE TABLE t(name TEXT, price DECIMAL(5,2))");
    run(db, "CREATE MATERIALIZED VIEW names AS SELECT name FROM t");
    assert_int_equal(nj_subscribe(db, "names", count_changes, changes, NULL), NJ_OK);
    assert_int_equal(nj_prepare(db, NJ_SQL, "INSERT INTO t VALUES (?, ?)", &insert), NJ_OK);
    assert_int_equal(nj_run_query(insert, row, 2, &cursor), NJ_OK);
    assert_null(cursor);
    assert_int_equal(nj_insert(db, "t", row, 2), NJ_OK);
    assert_int_equal(nj_insert(db, "t", (nj_datum[]){nj_symbol("x"), nj_float(0.125)}, 2), NJ_INVALID);
    assert_int_equal(nj_update(db, "t", row, (nj_datum[]){row[0], nj_float(0.25)}, 2), NJ_OK);
    assert_true(changes[0] == 2 && changes[1] == 0);
    assert_int_equal(nj_delete(db, "t", row, 2), NJ_OK);
    assert_true(changes[0] == 2 && changes[1] == 1);
    assert_int_equal(number(db, "SELECT SUM(price) FROM t"), 25);
    assert_int_equal(nj_select(db, "names", row, 1, &cursor), NJ_OK);
    run(db, "DROP TABLE t CASCADE");
    nj_close(db);
    assert_string_equal(nj_next_row(cursor)->text.bytes, row[0].text.bytes);
    nj_close_cursor(cursor);
    nj_close_query(insert);
}

static void tables_and_views_are_saved(void **state)
{
    (void)state;
    char folder[] = "/tmp/natterjack-sql-XXXXXX", path[64];
    assert_non_null(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/db", folder);
    for (int64_t visit = 1; visit <= 3; visit++) {
        nj_db *db = NULL;
        if (nj_open_file(path, NULL, &db)) fail_msg("%s", nj_last_error(db)->message);
        run(db, "CREATE TABLE IF NOT EXISTS t AS SELECT 'a' AS name, 1 AS n");
        run(db, "CREATE TABLE IF NOT EXISTS passing(n INTEGER) WITH (materialized = false)");
        if (visit == 1) assert_int_equal(nj_add_rules(db, "name(x) :- t(x, _).", NULL, NULL), NJ_OK);
        run(db, "CREATE VIEW IF NOT EXISTS both_kinds AS SELECT n FROM t UNION ALL SELECT n FROM passing UNION ALL "
                "SELECT 100 FROM name");
        run(db, "CREATE MATERIALIZED VIEW IF NOT EXISTS v AS SELECT SUM(n) AS total FROM both_kinds");
        run(db, "INSERT INTO t VALUES ('a', 1)");
        run(db, "INSERT INTO passing VALUES (10)");
        assert_int_equal(number(db, "TABLE v"), 101 + 11 * visit);
        run(db, "CREATE TABLE IF NOT EXISTS chain(id SERIAL PRIMARY KEY, up INTEGER REFERENCES chain)");
        run(db, "CREATE MATERIALIZED VIEW IF NOT EXISTS w AS SELECT id FROM chain UNION ALL SELECT 100");
        assert_int_equal(number(db, "INSERT INTO chain(up) VALUES (1) RETURNING id"), visit);
        assert_int_equal(nj_ask(db, NJ_SQL, "INSERT INTO chain(up) VALUES (9)", NULL, 0, &(nj_cursor *){NULL}),
                         NJ_INVALID);
        assert_int_equal(number(db, "SELECT COUNT(*) FROM w"), visit + 1);
        nj_close(db);
    }
    assert_int_equal(unlink(path), 0);
    assert_int_equal(rmdir(folder), 0);
}

static nj_status is_sally(void *user, nj_functor_host *host, const nj_value *arguments, nj_value *result)
{
    ++*(int *)user;
    *result = !strncmp(host->symbol_text(host, arguments[0], NULL), "Sally", 5);
    return NJ_OK;
}

static void a_predicate_runs_once_for_each_added_row(void **state)
{
    (void)state;
    for (int is_virtual = 0; is_virtual < 2; is_virtual++) {
        nj_db *db = NULL;
        int call_count = 0;
        const nj_user_function predicate = {
            "Is_Sally", (nj_data_type[]){NJ_TYPE_TEXT}, 1, NJ_TYPE_INTEGER, is_sally, &call_count, 0};
        assert_int_equal(nj_open(NULL, &db), NJ_OK);
        assert_int_equal(nj_add_function(db, &predicate), NJ_OK);
        run(db, is_virtual ? "CREATE TABLE t(name TEXT, age INTEGER) WITH (materialized = false)"
                           : "CREATE TABLE t(name TEXT, age INTEGER)");
        run(db, "CREATE MATERIALIZED VIEW sallies AS SELECT * FROM t WHERE is_sally(name)");
        run(db, "INSERT INTO t VALUES ('Sally Fields', 1), ('George Tailor', 2)");
        run(db, "INSERT INTO t VALUES ('Sally Joel', 3)");
        assert_int_equal(number(db, "SELECT SUM(age) FROM sallies"), 4);
        assert_int_equal(call_count, 3);
        run(db, "INSERT INTO t WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 1000) "
                "SELECT 'Sally ' || CAST(i AS TEXT), 1 FROM n"); /* so many that starting again would be quicker */
        assert_int_equal(number(db, "SELECT SUM(age) FROM sallies"), 1004);
        assert_int_equal(call_count, 1003);
        nj_close(db);
    }
}

static nj_status divide_sixty(void *user, nj_functor_host *host, const nj_value *arguments, nj_value *result)
{
    (void)user, (void)host;
    if (!arguments[0]) return NJ_INVALID;
    *result = 60 / arguments[0];
    return NJ_OK;
}

static void a_function_is_not_called_for_null_or_another_branch(void **state)
{
    (void)state;
    nj_db *db = NULL;
    const nj_user_function share = {"share", (nj_data_type[]){NJ_TYPE_INTEGER}, 1, NJ_TYPE_INTEGER, divide_sixty, 0, 0};
    assert_int_equal(nj_open(NULL, &db), NJ_OK);
    assert_int_equal(nj_add_function(db, &share), NJ_OK);
    run(db, "CREATE TABLE t(n INTEGER, place INTEGER)");
    run(db, "CREATE MATERIALIZED VIEW v AS SELECT SUM(share(n)) + SUM(CASE WHEN n > 2 THEN share(n - 2) END) FROM t");
    run(db, "INSERT INTO t VALUES (2, 3), (NULL, 2), (3, 1)");
    assert_int_equal(number(db, "TABLE v"), 110);
    assert_int_equal(number(db, "SELECT COUNT(share(n)) + COUNT(share(NULL)) FROM t"), 2);
    assert_int_equal(number(db, "SELECT SUM(CASE n WHEN 2 THEN 1 ELSE share(n - 2) END) FROM t"), 61);
    assert_int_equal(number(db, "SELECT string_agg(share(n)::TEXT, '' ORDER BY place)::INTEGER FROM t"), 2030);
    assert_int_equal(nj_ask(db, NJ_SQL, "SELECT share(n - 2) FROM t", NULL, 0, &(nj_cursor *){NULL}), NJ_INVALID);
    run(db, "DELETE FROM t WHERE place < 3");
    assert_int_equal(number(db, "SELECT COUNT(*) FROM v WHERE \"?column?\" IS NULL"), 1);
    nj_close(db);
}

static void rows_pass_through_a_virtual_table_in_constant_memory(void **state)
{
    (void)state;
    enum { ROW_COUNT = 600000, LIMIT_BYTES = 24 << 20 }; /* their texts alone would take more */
    char path[] = "/tmp/natterjack-sql-XXXXXX", copy[64];
    FILE *file = fdopen(mkstemp(path), "w");
    assert_non_null(file);
    for (int i = 0; i < ROW_COUNT; i++) fprintf(file, "group %d,%060d,2\n", i % 10, i);
    assert_int_equal(fclose(file), 0);
    snprintf(copy, sizeof copy, "COPY t FROM '%s'", path);
    nj_db *db = NULL;
    assert_int_equal(nj_open(&(nj_options){.memory_limit_bytes = LIMIT_BYTES}, &db), NJ_OK);
    run(db, "CREATE TABLE t(kind TEXT, note TEXT, n INTEGER) WITH (materialized = false)");
    run(db, "CREATE MATERIALIZED VIEW v AS SELECT kind, SUM(n) AS total, SUM(n / 4e0) AS part FROM t GROUP BY kind");
    run(db, copy);
    assert_int_equal(number(db, "SELECT total FROM v WHERE kind = 'group 3'"), ROW_COUNT / 5);
    assert_int_equal(number(db, "SELECT SUM(part)::INTEGER FROM v"), ROW_COUNT / 2);
    nj_close(db);
    assert_int_equal(unlink(path), 0);
}

typedef struct heap {
    size_t live_bytes, countdown;
} heap;

static void *allocate(void *user, void *block, size_t old_bytes, size_t new_bytes)
{
    heap *h = user;
    if (new_bytes && h->countdown && !--h->countdown) return NULL;
    h->live_bytes += new_bytes - old_bytes;
    if (new_bytes) return realloc(block, new_bytes);
    free(block);
    return NULL;
}

static void a_statement_that_runs_out_of_memory_can_be_tried_again(void **state)
{
    (void)state;
    static const char *const script[] = {
        "CREATE TABLE t(id INTEGER PRIMARY KEY, name TEXT CHECK (name <> ''))",
        "CREATE TABLE e(id INTEGER) WITH (materialized = false)",
        ("CREATE MATERIALIZED VIEW v AS WITH RECURSIVE r(n) AS "
         "(SELECT id FROM t UNION ALL SELECT n + 1 FROM r WHERE n < 3) "
         "SELECT n, COUNT(e.id) AS c, RANK() OVER (ORDER BY n) AS k FROM r LEFT JOIN e ON n = id WHERE n NOT IN "
         "(SELECT length(name) FROM t EXCEPT ALL SELECT 1) GROUP BY n"),
        "INSERT INTO t VALUES (1, 'a'), (2, 'b' || 'c') ON CONFLICT DO NOTHING",
        "INSERT INTO e SELECT id + 2 FROM t",
        "CREATE TABLE c(n SERIAL, t INTEGER REFERENCES t ON DELETE CASCADE)",
        "INSERT INTO t VALUES (9, 'z')",
        "INSERT INTO c(t) SELECT a.id FROM t a LEFT JOIN t b ON a.id < b.id WHERE a.name IN ('y', 'z')",
        "DELETE FROM t WHERE id = 9 RETURNING name",
        "SELECT string_agg(name, ',' ORDER BY id) FROM t, generate_series(1, id) n",
        ("SELECT COUNT(*) FROM t a JOIN t b ON a.id = b.id OR a.name = b.name WHERE (a.id, a.name) NOT IN (TABLE t) "
         "AND a.name > ANY (SELECT name FROM t) OR a.id IN (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, "
         "17)"),
        "UPDATE t SET id = (SELECT MIN(id) - 1 FROM t) WHERE name = 'a'"};
    for (size_t refused = 1, left = 0; !left; refused += 1 + refused / 40) {
        heap h = {0};
        nj_db *db = NULL;
        assert_int_equal(nj_open(&(nj_options){.thread_count = 1, .allocator = allocate, .allocator_user = &h}, &db),
                         NJ_OK);
        h.countdown = refused;
        for (size_t i = 0; i < NJ_COUNT(script); i++) {
            nj_cursor *cursor = NULL;
            const nj_status rc = nj_ask(db, NJ_SQL, script[i], NULL, 0, &cursor);
            if (rc && rc != NJ_NOMEM) fail_msg("allocation %zu: %s", refused, nj_last_error(db)->message);
            nj_close_cursor(cursor);
            if (rc) run(db, script[i]);
        }
        left = h.countdown;
        h.countdown = 0;
        assert_int_equal(number(db, "SELECT SUM(c * 100 + k) FROM v"), 206);
        nj_close(db);
        assert_int_equal(h.live_bytes, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(parameters_stay_values_and_subscribers_get_net_changes),
                                       cmocka_unit_test(tables_and_views_are_saved),
                                       cmocka_unit_test(a_predicate_runs_once_for_each_added_row),
                                       cmocka_unit_test(a_function_is_not_called_for_null_or_another_branch),
                                       cmocka_unit_test(rows_pass_through_a_virtual_table_in_constant_memory),
                                       cmocka_unit_test(a_statement_that_runs_out_of_memory_can_be_tried_again)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
