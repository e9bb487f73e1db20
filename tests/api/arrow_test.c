/* Arrow streams from the library back into it. tests/python has those of other producers. */
#include "session.h"

#define SOURCE                                                                                                     \
    "CREATE TABLE source AS SELECT n, n / 4e0 AS x, CASE WHEN n % 3 > 0 THEN 'é' || n END AS s, n > 2 AS b, "     \
    "CAST(n AS DECIMAL(6,2)) AS d, DATE '2020-01-01' + n AS day, TIMESTAMP '1960-01-01' AS at, INTERVAL '3 days' " \
    "AS span, INTERVAL '1 month' * n AS months FROM generate_series(-1, 130) g(n)"

static nj_status run(session *s, const char *sql)
{
    nj_cursor *none = NULL;
    return nj_ask(s->db, NJ_SQL, sql, NULL, 0, &none);
}

static uint64_t count(session *s, const char *sql)
{
    nj_cursor *cursor = NULL;
    OK(nj_ask(s->db, NJ_SQL, sql, NULL, 0, &cursor));
    const uint64_t size = nj_cursor_size(cursor);
    nj_close_cursor(cursor);
    return size;
}

static nj_status open_stream(session *s, const char *sql, struct ArrowArrayStream *out)
{
    nj_cursor *cursor = NULL;
    nj_status rc = nj_ask(s->db, NJ_SQL, sql, NULL, 0, &cursor);
    if (rc == NJ_OK) rc = nj_cursor_to_arrow(cursor, out);
    nj_close_cursor(cursor);
    return rc;
}

static nj_status copy(session *s, const char *sql, const char *name)
{
    struct ArrowArrayStream stream;
    const nj_status rc = open_stream(s, sql, &stream);
    return rc == NJ_OK ? nj_create_table_from_arrow(s->db, name, &stream) : rc;
}

static void every_type_goes_round(void **state)
{
    session *s = *state;
    OK(run(s, SOURCE));
    OK(copy(s, "SELECT * FROM source ORDER BY s", "target"));
    assert_int_equal(count(s, "SELECT * FROM target INTERSECT ALL SELECT * FROM source"), 132);
    FAILS(copy(s, "SELECT * FROM source", "target"), "redefinition");
    assert_int_equal(count(s, "SELECT * FROM target"), 132);
}

static void many_rows_are_appended_in_parts(void **state)
{
    session *s = *state;
    struct ArrowArrayStream stream;
    const char *rows = "SELECT NULLIF(n, 7) * 4000000000 AS n, 'row ' || n AS s FROM generate_series(1, 1000) g(n)";
    OK(copy(s, rows, "t"));
    OK(run(s, "CREATE MATERIALIZED VIEW v AS SELECT count(n), count(DISTINCT s) AS texts, max(n) FROM t"));
    OK(run(s, "DELETE FROM t WHERE s = 'row 9'"));
    OK(open_stream(s, rows, &stream));
    OK(nj_change_from_arrow(s->db, "t", NJ_INSERT_ROWS, &stream));
    assert_null(stream.release);
    HAS_ROWS("v", "1997 1000 4000000000000");
    FAILS(nj_change_from_arrow(s->db, "t", NJ_INSERT_ROWS, &stream), "misuse");
}

static void a_child_array_outlives_all_else(void **state)
{
    session *s = *state;
    struct ArrowArrayStream stream;
    struct ArrowArray batch, end;
    nj_cursor *cursor = NULL;
    OK(nj_ask(s->db, NJ_SQL, "SELECT 1, 'kept'", NULL, 0, &cursor));
    OK(nj_cursor_to_arrow(cursor, &stream));
    nj_close_cursor(cursor);
    OK(session_open(s, (nj_options){0}));
    assert_int_equal(stream.get_next(&stream, &batch) | stream.get_next(&stream, &end), 0);
    assert_null(end.release);
    struct ArrowArray moved = *batch.children[1];
    batch.children[1]->release = NULL;
    batch.release(&batch);
    stream.release(&stream);
    assert_memory_equal(moved.buffers[2], "kept", 4);
    moved.release(&moved);
}

static void every_allocation_may_fail(void **state)
{
    session *s = *state;
    OK(session_open(s, (nj_options){.thread_count = 1}));
    OK(run(s, SOURCE));
    for (size_t refused = 1;; refused++) {
        s->refused_from = s->refused_to = s->allocation_count + refused;
        const nj_status rc = copy(s, "SELECT * FROM source", "target");
        const bool was_refused = s->allocation_count >= s->refused_from;
        s->refused_to = 0;
        if (rc != NJ_OK) {
            assert_non_null(strstr(nj_last_error(s->db)->message, "out of memory"));
            FAILS(run(s, "DROP TABLE target"), "unknown-relation");
            continue;
        }
        assert_int_equal(count(s, "SELECT * FROM target INTERSECT ALL SELECT * FROM source"), 132);
        if (!was_refused) return;
        OK(run(s, "DROP TABLE target"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SESSION_TEST(every_type_goes_round),
        SESSION_TEST(many_rows_are_appended_in_parts),
        SESSION_TEST(a_child_array_outlives_all_else),
        cmocka_unit_test_setup_teardown(every_allocation_may_fail, session_setup, session_teardown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
