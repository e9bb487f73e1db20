/* Changing asserted rows, and the values in them. */
#include "session.h"

#include <math.h>

static void rows_are_inserted_deleted_and_updated(void **state)
{
    session *s = *state;
    ADD(CLOSURE " .decl done()");
    OK(nj_insert(s->db, "edge", PAIR(1, 2)));
    OK(nj_insert(s->db, "edge", PAIR(1, 2)));
    OK(nj_insert(s->db, "edge", PAIR(2, 3)));
    OK(nj_delete(s->db, "edge", PAIR(7, 7)));
    OK(nj_update(s->db, "edge", (nj_datum[]){nj_integer(2), nj_integer(3)}, PAIR(2, 4)));
    HAS_ROWS("path", "1 2; 1 4; 2 4");

    OK(nj_insert(s->db, "path", PAIR(0, 1)));
    OK(nj_delete(s->db, "path", PAIR(1, 4)));
    HAS_ROWS("path", "0 1; 0 2; 0 4; 1 2; 1 4; 2 4");
    OK(nj_insert(s->db, "done", NULL, 0));
    HAS_ROWS("done", "()");
    OK(nj_delete(s->db, "done", NULL, 0));
    HAS_ROWS("done", "");

    FAILS(nj_insert(s->db, "edge", ROW(nj_integer(1))), "arity-mismatch");
    FAILS(nj_insert(s->db, "edge", NULL, 2), "type-mismatch");
    FAILS(nj_insert(s->db, "path#asserted", PAIR(1, 1)), "unknown-relation");
    FAILS(nj_insert(s->db, "edges", PAIR(1, 1)), "unknown-relation");
    assert_string_equal(nj_last_error(s->db)->hint, "Did you mean \"edge\"?");
}

static void numbers_convert_only_exactly(void **state)
{
    session *s = *state;
    ADD(".decl n(x: number) .decl u(x: unsigned) .decl f(x: float)");
    OK(nj_insert(s->db, "n", ROW(nj_float(-0x1p63))));
    OK(nj_insert(s->db, "n", ROW(nj_unsigned(INT64_MAX))));
    OK(nj_insert(s->db, "u", ROW(nj_unsigned(UINT64_MAX))));
    OK(nj_insert(s->db, "u", ROW(nj_float(-0.0))));
    OK(nj_insert(s->db, "f", ROW(nj_integer(-3))));
    HAS_ROWS("n", "-9223372036854775808; 9223372036854775807");
    HAS_ROWS("u", "0; 18446744073709551615");
    HAS_ROWS("f", "-3");
    FAILS(nj_insert(s->db, "n", ROW(nj_float(0x1p63))), "out-of-range");
    FAILS(nj_insert(s->db, "n", ROW(nj_float(NAN))), "out-of-range");
    FAILS(nj_insert(s->db, "u", ROW(nj_integer(-1))), "out-of-range");
    FAILS(nj_insert(s->db, "f", ROW(nj_integer((INT64_C(1) << 53) + 1))), "out-of-range");
    FAILS(nj_insert(s->db, "f", ROW(nj_unsigned(UINT64_MAX))), "out-of-range");
    FAILS(nj_insert(s->db, "n", ROW({.type = NJ_TYPE_NULL})), "type-mismatch");
    FAILS(nj_insert(s->db, "n", ROW(nj_float(0.5))), "out-of-range");
    assert_string_equal(nj_last_error(s->db)->message, "column \"x\" of \"n\" is of type number, and cannot hold 0.5");

    OK(session_open(s, (nj_options){.word_bits = 32}));
    ADD(".decl n(x: number) .decl f(x: float) f(0.1).");
    const nj_vector large = {NJ_TYPE_INTEGER, (int64_t[]){INT32_MIN, INT64_C(1) << 31}, NULL};
    FAILS(nj_change_columns(s->db, "n", NJ_INSERT_ROWS, &large, 1, 2), "out-of-range");
    OK(nj_delete(s->db, "f", ROW(nj_float(0.1))));
    HAS_ROWS("f", "");
}

static void records_go_in_and_out(void **state)
{
    session *s = *state;
    ADD(".type List = [head: symbol, tail: List] .type Colour = Red {} | Blue {}\n"
        ".type Shape = Dot {} | Ring {r: float, c: Colour} .decl r(l: List, s: Shape) .decl lists(l: List)");
    const nj_datum tail[] = {nj_symbol("b"), nj_nil()}, list[] = {nj_symbol("a"), nj_record(NULL, tail, 2)};
    const nj_datum ring[] = {nj_integer(2), nj_record("Red", NULL, 0)};
    OK(nj_insert(s->db, "r", ROW(nj_record(NULL, list, 2), nj_record("Ring", ring, 2))));
    HAS_ROWS("r", "[a, [b, nil]] $Ring(2, $Red)");

    nj_cursor *cursor = NULL;
    OK(nj_select(s->db, "r", NULL, 0, &cursor));
    ADD("more(l) :- lists(l).");
    const nj_datum *row = nj_next_row(cursor), rest = nj_get_field(s->db, &row[0], 1);
    const nj_datum end = nj_get_field(s->db, &rest, 1);
    assert_string_equal(nj_get_field(s->db, &rest, 0).text.bytes, "b");
    assert_true(nj_is_nil(&end) && !nj_is_nil(&rest));
    assert_string_equal(row[1].record.branch, "Ring");
    assert_string_equal(nj_get_field(s->db, &row[1], 1).record.branch, "Red");
    assert_int_equal(nj_get_field(s->db, &row[1], 2).type, NJ_TYPE_ANY);
    OK(nj_insert(s->db, "lists", &rest, 1));
    FAILS(nj_insert(s->db, "lists", &row[1], 1), "type-mismatch");
    nj_close_cursor(cursor);
    HAS_ROWS("more", "[b, nil]");

    FAILS(nj_insert(s->db, "lists", ROW(nj_record(NULL, list, 1))), "type-mismatch");
    FAILS(nj_insert(s->db, "lists", ROW(nj_record(NULL, ring, 2))), "type-mismatch");
    FAILS(nj_insert(s->db, "r", ROW(nj_nil(), nj_record("Square", NULL, 0))), "type-mismatch");
    FAILS(nj_insert(s->db, "r", ROW(nj_nil(), nj_nil())), "type-mismatch");
    nj_datum endless[2] = {nj_symbol("a")};
    endless[1] = nj_record(NULL, endless, 2);
    FAILS(nj_insert(s->db, "lists", &endless[1], 1), "too-deep");
}

static void columns_go_in_and_out(void **state)
{
    enum { ROWS = 5000 };
    session *s = *state;
    static int64_t numbers[ROWS];
    static uint64_t naturals[ROWS];
    static double reals[ROWS];
    static nj_string texts[ROWS];
    static char digits[ROWS][8];
    for (int i = 0; i < ROWS; i++) {
        numbers[i] = i;
        naturals[i] = UINT64_MAX - (uint64_t)i;
        reals[i] = i / -4.0;
        texts[i] = (nj_string){digits[i], (size_t)snprintf(digits[i], sizeof digits[i], "%d", i)};
    }
    const nj_vector in[] = {{NJ_TYPE_TEXT, texts, NULL},
                            {NJ_TYPE_INTEGER, numbers, NULL},
                            {NJ_TYPE_UNSIGNED, naturals, NULL},
                            {NJ_TYPE_FLOAT, reals, NULL}};
    ADD(".decl r(_, _, _, _)");
    OK(nj_change_columns(s->db, "r", NJ_INSERT_ROWS, in, 4, ROWS));
    OK(nj_change_columns(s->db, "r", NJ_DELETE_ROWS, in, 4, 10));

    nj_cursor *cursor = NULL;
    const nj_vector *out = NULL;
    OK(nj_select(s->db, "r", NULL, 0, &cursor));
    int64_t sum = nj_next_row(cursor)[1].integer;
    for (size_t count = 0; (count = nj_next_batch(cursor, &out));) {
        for (size_t i = 0; i < count; i++) {
            int64_t number = ((const int64_t *)out[1].values)[i];
            assert_string_equal(((const nj_string *)out[0].values)[i].bytes, digits[number]);
            assert_true(((const uint64_t *)out[2].values)[i] == naturals[number]);
            assert_true(((const double *)out[3].values)[i] == reals[number]);
            sum += number;
        }
    }
    assert_int_equal(sum, ROWS * (ROWS - 1) / 2 - 45);
    assert_null(nj_next_row(cursor));
    nj_close_cursor(cursor);
}

static void only_the_difference_is_a_change(void **state)
{
    session *s = *state;
    const nj_vector first = {NJ_TYPE_INTEGER, (int64_t[]){1, 2, 3}, NULL};
    const nj_vector second = {NJ_TYPE_ANY, (nj_datum[]){nj_integer(2), nj_float(3), nj_unsigned(4)}, NULL};
    ADD("n(1). n(2). n(3).");
    OK(nj_subscribe(s->db, "n", record_changes, s, NULL));
    OK(nj_change_columns(s->db, "n", NJ_REPLACE_ROWS, &first, 1, 3));
    OK(nj_change_columns(s->db, "n", NJ_REPLACE_ROWS, &second, 1, 3));
    OK(nj_update_columns(s->db, "n", &second, &first, 1, 3));
    OK(nj_change_columns(s->db, "n", NJ_REPLACE_ROWS, NULL, 1, 0));
    assert_string_equal(s->changes.bytes, "+4 -1|+1 -4|+ -1; 2; 3|");
}

static void a_bad_batch_changes_nothing(void **state)
{
    session *s = *state;
    const nj_vector mixed = {NJ_TYPE_ANY, (nj_datum[]){nj_symbol("a"), nj_integer(1)}, NULL};
    const nj_vector gaps = {NJ_TYPE_INTEGER, (int64_t[]){1, 2}, (bool[]){false, true}};
    ADD("n(9). .decl fresh(_)");
    OK(nj_begin(s->db));
    OK(nj_insert(s->db, "n", ROW(nj_integer(8))));
    FAILS(nj_change_columns(s->db, "n", NJ_REPLACE_ROWS, &gaps, 1, 2), "type-mismatch");
    assert_string_equal(nj_last_error(s->db)->hint, "The value is at index 1 of its vector.");
    FAILS(nj_change_columns(s->db, "fresh", NJ_INSERT_ROWS, &mixed, 1, 2), "type-mismatch");
    FAILS(nj_change_columns(s->db, "n", NJ_INSERT_ROWS, NULL, 1, 2), "misuse");
    FAILS(nj_update_columns(s->db, "n", NULL, &gaps, 1, 1), "misuse");
    FAILS(nj_change_columns(s->db, "n", (nj_change)7, &gaps, 1, 1), "misuse");
    OK(nj_commit(s->db));
    HAS_ROWS("n", "8; 9");
}

static void rows_come_from_files(void **state)
{
    session *s = *state;
    const char *const csv[] = {"rfc4180", "true", "headers", "true", NULL};
    ADD(CLOSURE);
    OK(nj_change_from_file(s->db, "edge", NJ_INSERT_ROWS, write_file(s, "1", "1\tw\nw\tx\nx\ty\n").bytes, NULL));
    HAS_ROWS("path", "1 w; 1 x; 1 y; w x; w y; x y");
    OK(nj_change_from_file(s->db, "edge", NJ_DELETE_ROWS, write_file(s, "2", "1\tw\nx\ty").bytes, NULL));
    HAS_ROWS("path", "w x");
    OK(nj_change_from_file(s->db, "edge", NJ_REPLACE_ROWS, write_file(s, "3", "a,b\r\n\"p,q\",r\r\n").bytes, csv));
    HAS_ROWS("path", "p,q r");

    const text prices = write_file(s, "4", "\xEF\xBB\xBF\"name, full\",price,stock\r\ntea, 2,-1 \r\njam,0.5,3\r\n");
    OK(nj_change_from_file(s->db, "item", NJ_INSERT_ROWS, prices.bytes, csv));
    ANSWERS("item(n, _p, _s), twice = _p * 2.0, _s band 2 = 2", "jam 1; tea 4");

    OK(nj_change_from_file(s->db, "whole", NJ_INSERT_ROWS, write_file(s, "8", "1;2\n").bytes, NULL));
    assert_non_null(strstr(s->warnings.bytes, "relation \"whole\" gets one column"));

    OK(nj_begin(s->db));
    FAILS(nj_change_from_file(s->db, "new", NJ_INSERT_ROWS, write_file(s, "7", "id\n3\n").bytes, NULL), "bad-value");
    FAILS(nj_change_from_file(s->db, "new", NJ_INSERT_ROWS, write_file(s, "5", "1\t2\n3\n").bytes, NULL), "ragged-row");
    assert_int_equal(nj_last_error(s->db)->line, 2);
    FAILS(nj_change_from_file(s->db, "new", NJ_INSERT_ROWS, write_file(s, "6", "").bytes, NULL), "unknown-relation");
    FAILS(nj_change_from_file(s->db, "new", NJ_DELETE_ROWS, prices.bytes, csv), "unknown-relation");
    FAILS(nj_change_from_file(s->db, "a b", NJ_INSERT_ROWS, prices.bytes, csv), "unknown-relation");
    FAILS(nj_change_from_file(s->db, "edge", NJ_REPLACE_ROWS, s->directory, NULL), "file-access");
    FAILS(nj_change_from_file(s->db, "edge", NJ_INSERT_ROWS, prices.bytes, (const char *[]){"headers", NULL}),
          "misuse");
    OK(nj_commit(s->db));
    HAS_ROWS("path", "p,q r");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SESSION_TEST(rows_are_inserted_deleted_and_updated),
        SESSION_TEST(numbers_convert_only_exactly),
        SESSION_TEST(records_go_in_and_out),
        SESSION_TEST(columns_go_in_and_out),
        SESSION_TEST(only_the_difference_is_a_change),
        SESSION_TEST(a_bad_batch_changes_nothing),
        SESSION_TEST(rows_come_from_files),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
