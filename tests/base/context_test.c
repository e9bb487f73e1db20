#include "support/fixture.h"

#include <string.h>

static void a_failure_keeps_its_place_and_hint(void **state)
{
    nj_ctx *cx = &((fixture *)*state)->cx;
    nj_span span = {
        .file = "a.dl", .line_text = "far(x) :- !edge(x, z).\r\nnext", .line = 7, .column = 20, .length = 1};
    assert_int_equal(nj_fail_at(cx, span, "unbound", "variable \"%s\"", "z"), NJ_INVALID);
    assert_int_equal(nj_hint(cx, "Bind %s.", "it"), NJ_INVALID);
    assert_string_equal(cx->error.code, "unbound");
    assert_string_equal(cx->error.message, "variable \"z\"");
    assert_string_equal(cx->error.hint, "Bind it.");
    assert_string_equal(cx->error.file, "a.dl");
    assert_string_equal(cx->error.excerpt, "far(x) :- !edge(x, z).");
    assert_int_equal(cx->error.line, 7);
    assert_int_equal(cx->error.mark_start, 19);
    assert_int_equal(cx->error.mark_length, 1);
}

static void a_failure_replaces_the_last_and_may_quote_it(void **state)
{
    nj_ctx *cx = &((fixture *)*state)->cx;
    nj_fail_at(cx, (nj_span){.file = "a.dl", .line = 1}, "first", "inner");
    nj_hint(cx, "A hint.");
    assert_int_equal(nj_fail(cx, NJ_IO, "second", "outer: %s", cx->error.message), NJ_IO);
    assert_string_equal(cx->error.message, "outer: inner");
    assert_string_equal(cx->error.hint, "");
    assert_string_equal(cx->error.file, "");
    assert_int_equal(cx->error.line, 0);
}

static void a_long_line_is_cut_around_the_mark_between_characters(void **state)
{
    nj_ctx *cx = &((fixture *)*state)->cx;
    static const char wide[3] = "名", mark[3] = "xyz";
    char line[3 * 300 + 1] = "";
    for (uint32_t at = 0; at + 1 < sizeof line; at += 3) {
        for (size_t i = 0; i + 1 < sizeof line; i += 3) memcpy(line + i, i == at ? mark : wide, 3);
        nj_fail_at(cx, (nj_span){.line_text = line, .line = 1, .column = at + 1, .length = 3}, "code", "message");
        assert_memory_equal(cx->error.excerpt + cx->error.mark_start, mark, 3);
        assert_int_equal(cx->error.mark_length, 3);
        assert_int_equal(cx->error.mark_start % 3, 0);
        assert_int_equal(strlen(cx->error.excerpt) % 3, 0);
    }
}

static void a_mark_stays_within_its_line(void **state)
{
    nj_ctx *cx = &((fixture *)*state)->cx;
    nj_fail_at(cx, (nj_span){.line_text = "abc\ndef", .line = 1, .column = 2, .length = 50}, "code", "message");
    assert_int_equal(cx->error.mark_length, 2);
    nj_fail_at(cx, (nj_span){.line_text = "abc\ndef", .line = 1, .column = 50, .length = 1}, "code", "message");
    assert_int_equal(cx->error.mark_start, 3);
    assert_int_equal(cx->error.mark_length, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_failure_keeps_its_place_and_hint),
        FIXTURE_TEST(a_failure_replaces_the_last_and_may_quote_it),
        FIXTURE_TEST(a_long_line_is_cut_around_the_mark_between_characters),
        FIXTURE_TEST(a_mark_stays_within_its_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
