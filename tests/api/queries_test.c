/* Selections, queries and their cursors. */
#include "session.h"

#include "api/database.h"

static text run(session *s, nj_query *query, const nj_datum *parameters, unsigned count)
{
    nj_cursor *cursor = NULL;
    OK(nj_run_query(query, parameters, count, &cursor));
    return take_rows(s, cursor);
}

static void patterns_select_rows(void **state)
{
    session *s = *state;
    nj_cursor *cursor = NULL;
    ADD("r(1, \"a\", 5). r(1, \"b\", 6). r(2, \"b\", 5).");
    OK(nj_select(s->db, "r", ROW({0}, nj_symbol("b"), {0}), &cursor));
    assert_string_equal(nj_cursor_relation(cursor), "r");
    assert_string_equal(take_rows(s, cursor).bytes, "1 b 6; 2 b 5");
    OK(nj_select(s->db, "r", ROW(nj_integer(1), {0}, nj_integer(5)), &cursor));
    assert_string_equal(take_rows(s, cursor).bytes, "1 a 5");
    OK(nj_select(s->db, "r", ROW(nj_integer(1), nj_symbol("never seen"), nj_integer(5)), &cursor));
    assert_string_equal(take_rows(s, cursor).bytes, "");
    FAILS(nj_select(s->db, "r", PAIR(1, 2), &cursor), "arity-mismatch");
    FAILS(nj_select(s->db, "r", ROW({0}, nj_integer(2), {0}), &cursor), "type-mismatch");
    assert_null(cursor);
}

static void a_query_is_a_body(void **state)
{
    session *s = *state;
    ADD("edge(1, 2). edge(2, 3). edge(3, 3). .type P = [a: number, b: symbol] .decl p(x: P) p([1, \"a\"]). " CLOSURE);
    ANSWERS("path(1, y)", "2; 3");
    ANSWERS("path(y, 3).", "1; 2; 3");
    ANSWERS("path(x, x)", "3");
    ANSWERS("path(_, y)", "2; 3");
    ANSWERS("path(_any, y)", "2; 3");
    ANSWERS("path(1, 3)", "()");
    ANSWERS("path(3, 1)", "");
    ANSWERS("path(1, 1 + 1)", "()");
    ANSWERS("path(x, y), !edge(x, y)", "1 3");
    ANSWERS("edge(x, _), n = count : { path(x, y) }", "1 2; 2 1; 3 1");
    ANSWERS("edge(x, 2); edge(3, x)", "1; 3");
    ANSWERS("p([n, t]), u = cat(t, \"!\"), match(\"a.\", u)", "1 a a!");
    ANSWERS("p([1, \"a\"])", "()");
    ANSWERS("x = range(0, 2)", "0; 1");

    nj_cursor *cursor = NULL;
    FAILS(nj_ask(s->db, NJ_SOUFFLE, "pth(1, y)", NULL, 0, &cursor), "unknown-relation");
    FAILS(nj_ask(s->db, NJ_SOUFFLE, "!path(1, y)", NULL, 0, &cursor), "unbound-variable");
    FAILS(nj_ask(s->db, NJ_SOUFFLE, "path(1, y). p(1).", NULL, 0, &cursor), "syntax");
    FAILS(nj_ask(s->db, NJ_SOUFFLE, "", NULL, 0, &cursor), "syntax");
    FAILS(nj_ask(s->db, NJ_SOUFFLE, "edge(x, y), z = 1 / (x - y)", NULL, 0, &cursor), "undefined-result");
    assert_string_equal(nj_last_error(s->db)->file, "query");
}

static void parameters_stay_values(void **state)
{
    session *s = *state;
    nj_query *lookup = NULL, *join = NULL, *echo = NULL;
    nj_cursor *cursor = NULL;
    ADD("age(\"ann\", 30). age(\"bob\", 40). age(\"x\\\"), age(y, _\", 50).");
    OK(nj_prepare(s->db, NJ_SOUFFLE, "age(?, years)", &lookup));
    OK(nj_prepare(s->db, NJ_SOUFFLE, "age(?who, _n), _n > ?, ?who != ?", &join));
    OK(nj_prepare(s->db, NJ_SOUFFLE, "x = ?", &echo));
    assert_string_equal(run(s, lookup, ROW(nj_symbol("bob"))).bytes, "40");
    assert_string_equal(run(s, lookup, ROW(nj_symbol("x\"), age(y, _"))).bytes, "50");
    assert_string_equal(run(s, join, ROW(nj_float(29), nj_symbol("x\"), age(y, _"))).bytes, "ann; bob");
    assert_string_equal(run(s, echo, ROW(nj_symbol("a"))).bytes, "a");
    assert_string_equal(run(s, echo, ROW(nj_float(0.5))).bytes, "0.5");
    FAILS(nj_run_query(lookup, NULL, 0, &cursor), "arity-mismatch");
    FAILS(nj_run_query(lookup, ROW(nj_integer(1)), &cursor), "type-mismatch");
    FAILS(nj_run_query(join, PAIR(1, 2), &cursor), "type-mismatch");
    assert_string_equal(nj_last_error(s->db)->message, "parameter 2 is of type symbol, and cannot hold an integer");

    unsigned count = 0;
    OK(nj_run_query(lookup, ROW(nj_symbol("ann")), &cursor));
    nj_close_query(lookup);
    const nj_column *columns = nj_cursor_columns(cursor, &count);
    assert_int_equal(count, 1);
    assert_string_equal(columns[0].name, "years");
    assert_int_equal(columns[0].type, NJ_TYPE_INTEGER);
    nj_close_cursor(cursor);
    nj_close_query(join);
    nj_close_query(echo);
}

static void a_query_follows_the_rules(void **state)
{
    session *s = *state;
    nj_query *query = NULL;
    nj_cursor *cursor = NULL;
    nj_rules_id id = 0;
    OK(nj_add_rules(s->db, CLOSURE, NULL, &id));
    OK(nj_prepare(s->db, NJ_SOUFFLE, "path(?, y)", &query));
    assert_string_equal(run(s, query, ROW(nj_symbol("a"))).bytes, "");
    ADD("edge(\"a\", \"b\").");
    assert_string_equal(run(s, query, ROW(nj_symbol("a"))).bytes, "b");
    OK(nj_drop_rules(s->db, id));
    FAILS(nj_run_query(query, ROW(nj_symbol("a")), &cursor), "unknown-relation");
    ADD(".decl path(_, _) view\npath(x, y) :- edge(y, x).");
    assert_string_equal(run(s, query, ROW(nj_symbol("b"))).bytes, "a");
    nj_close_query(query);
}

static void a_cursor_outlives_rows_rules_and_the_database(void **state)
{
    session *s = *state;
    nj_cursor *cursor = NULL, *late = NULL;
    nj_query *query = NULL;
    nj_rules_id id = 0;
    OK(nj_add_rules(s->db, ".type Box = [t: symbol] .decl r(b: Box) r([\"kept\"]).", NULL, &id));
    OK(nj_select(s->db, "r", NULL, 0, &cursor));
    OK(nj_prepare(s->db, NJ_SOUFFLE, "r(b)", &query));
    OK(nj_drop_rules(s->db, id));
    nj_db *db = s->db;
    nj_close(db);
    s->db = NULL;
    assert_int_equal(nj_run_query(query, NULL, 0, &late), NJ_INVALID);
    assert_string_equal(nj_cursor_columns(cursor, NULL)->type_name, "Box");
    assert_string_equal(nj_get_field(db, nj_next_row(cursor), 0).text.bytes, "kept");
    nj_close_cursor(cursor);
    nj_close_query(query);
}

static void a_fact_is_parsed_as_a_row(void **state)
{
    session *s = *state;
    nj_cursor *cursor = NULL;
    ADD(".type P = [a: number, next: P] .decl r(t: symbol, p: P)");
    OK(nj_parse_row(s->db, NJ_SOUFFLE, "r(\"a.b\", [-1, nil])", &cursor));
    assert_string_equal(nj_cursor_relation(cursor), "r");
    assert_string_equal(take_rows(s, cursor).bytes, "a.b [-1, nil]");
    HAS_ROWS("r", "");
    FAILS(nj_parse_row(s->db, NJ_SOUFFLE, "r(x, nil).", &cursor), "not-a-row");
    FAILS(nj_parse_row(s->db, NJ_SOUFFLE, "r(\"a\", nil). r(\"b\", nil).", &cursor), "not-a-row");
    assert_null(cursor);
}

static void decode_nullable(const nj_shape *shape, const nj_values *values, unsigned column, const nj_key *const *keys,
                            size_t row_count, nj_datum *out, size_t out_stride)
{
    (void)shape, (void)values, (void)column;
    for (size_t i = 0; i < row_count; i++)
        out[i * out_stride] = keys[1][i] ? (nj_datum){.type = NJ_TYPE_NULL} : nj_integer(keys[2][i]);
}

static nj_vector nullable_vector(const nj_shape *shape, const nj_values *values, unsigned column,
                                 const nj_key *const *keys, size_t row_count, void *room, bool *nulls)
{
    (void)shape, (void)values, (void)column, (void)room;
    for (size_t i = 0; i < row_count; i++) nulls[i] = keys[1][i];
    return (nj_vector){NJ_TYPE_INTEGER, keys[2], nulls};
}

static nj_cursor *open_bag(session *s, const nj_shape *shape, const nj_key *rows, size_t row_count)
{
    nj_cursor *cursor = NULL;
    nj_key *keys = nj_alloc(&s->db->cx, row_count, 3 * sizeof *keys);
    assert_non_null(keys);
    memcpy(keys, rows, row_count * 3 * sizeof *keys);
    OK(nj_cursor_from_keys(s->db, shape, keys, row_count, &cursor));
    return cursor;
}

/* The stored fields are the number of copies, whether it is NULL, and the value. */
static void other_languages_have_nulls_and_equal_rows(void **state)
{
    session *s = *state;
    const nj_field number = {"", nj_primitive_type(NJ_NUMBER)};
    const nj_shape shape = {.columns = &(nj_column){.name = "n", .type = NJ_TYPE_INTEGER, .is_nullable = true},
                            .column_count = 1,
                            .fields = (nj_field[]){number, number, number},
                            .arity = 3,
                            .repeat_field = 1,
                            .codec = &(nj_codec){.decode = decode_nullable, .decode_vector = nullable_vector}};
    ADD("");
    nj_cursor *added = open_bag(s, &shape, (nj_key[]){1, 0, 9, 2, 1, 0, 4, 0, 5}, 3);
    nj_cursor *removed = open_bag(s, &shape, (nj_key[]){1, 0, 5, 3, 0, 9, 1, 0, 7}, 3);
    const nj_vector *column = NULL;
    assert_true(nj_next_batch(added, &column) >= 3);
    assert_true(!column->nulls[0] && column->nulls[1] && column->nulls[2]);
    assert_int_equal(*(const int64_t *)column->values, 9);
    assert_string_equal(rows_of(s, added).bytes, "5; 5; 5; 5; 9; NULL; NULL");
    OK(nj_cursors_cancel(added, removed));
    assert_string_equal(take_rows(s, added).bytes, "5; 5; 5; NULL; NULL");
    assert_string_equal(take_rows(s, removed).bytes, "7; 9; 9");
}

static void a_cursor_seeks_any_row(void **state)
{
    enum { ROWS = 1500 };
    session *s = *state;
    nj_cursor *cursors[3];
    ADD("pair(x / 40, x) :- :range(0, x, 1500).");
    OK(nj_select(s->db, "pair", NULL, 0, &cursors[0]));
    OK(nj_select(s->db, "pair", NULL, 0, &cursors[1]));
    OK(nj_sort_cursor(cursors[1]));
    OK(nj_ask(s->db, NJ_SQL, "SELECT c1, c1 FROM pair EXCEPT ALL SELECT -1, -1", NULL, 0, &cursors[2]));
    for (size_t i = 0; i < 3; i++) {
        int64_t in_order[ROWS];
        for (size_t row = 0; row < ROWS; row++) in_order[row] = nj_next_row(cursors[i])[1].integer;
        for (size_t step = 0; step < 50; step++) {
            const size_t row = step * 733 % (ROWS - 1);
            nj_seek_cursor(cursors[i], row);
            assert_int_equal(nj_next_row(cursors[i])[1].integer, in_order[row]);
            assert_int_equal(nj_next_row(cursors[i])[1].integer, in_order[row + 1]);
        }
        nj_seek_cursor(cursors[i], UINT64_MAX);
        assert_null(nj_next_row(cursors[i]));
        nj_close_cursor(cursors[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SESSION_TEST(patterns_select_rows),
        SESSION_TEST(a_query_is_a_body),
        SESSION_TEST(parameters_stay_values),
        SESSION_TEST(a_query_follows_the_rules),
        SESSION_TEST(a_cursor_outlives_rows_rules_and_the_database),
        SESSION_TEST(a_cursor_seeks_any_row),
        SESSION_TEST(a_fact_is_parsed_as_a_row),
        SESSION_TEST(other_languages_have_nulls_and_equal_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
