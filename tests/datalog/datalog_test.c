/* What text cases cannot show: encodings, programs given as text, exhausted memory, and damaged or huge programs. */
#include "datalog/datalog.h"
#include "plan/print.h"
#include "support/fixture.h"

static const char sample[] =
    ".type Name <: symbol .type Pet = Name | symbol .type Level <: number\n"
    ".type List = [head: number, tail: List] .type Tree = Leaf {} | Node {left: Tree, n: float}\n"
    ".functor up(Level, Level): Level .functor down(a: Level, b: Level): Level\n"
    ".lattice Level<> { Bottom -> 0, Lub -> @up(_, _), Glb -> @down(_, _) }\n"
    ".comp Base<T> { .decl item(x: T) overridable item(1). }\n"
    ".comp Heir : Base<number> { .override item item(range(1, 3)). } .init h = Heir\n"
    ".decl pet(p: Pet, l: List) choice-domain p .decl tree(t: Tree) .decl e(a: number, b: number)\n"
    ".decl level(k: number, v: Level<>) .decl log = debug_delta(e) .pragma \"a\" \"b\"\n"
    ".input e(delimiter=\"\\t\") .output pet .printsize tree .limitsize e(n=9)\n"
    "pet(cat(\"a\", to_string(x)), [x, nil]), e(x, -1) :- (h.item(x); e(x, _), !h.item(x)), x < 0x9.\n"
    "tree($Node(t, 1.5)) :- tree(t), t = $Leaf(), pet(p, [_, _]), match(\"a\", p), ord(p) > 0.\n"
    "e(w, m) :- m = min y + 1 : { e(w, y), y < count : h.item(_) }, :plus(w, 1, _).\n"
    "pet(\"b\", [1, [2, nil]]). tree($Node($Leaf(), 2)).\n"
    "e(a, b) <= e(a, c) :- c < b. .plan 0: (2, 1)\n"
    "level(k, v) :- level(k, v), level(k + 1, v), k = @@up as(x, Level) : 0, h.item(x).\n";

/* Appends the lowered rules to `shown`, a line each, if it is not NULL. */
static nj_status load(fixture *f, const char *path, const char *text, size_t length, nj_text *shown)
{
    nj_values *values = NULL;
    NJ_TRY(nj_values_new(&f->cx, 64, &values));
    nj_program program;
    nj_program_init(&f->cx, &program, values);
    nj_status rc =
        nj_datalog_load(&f->cx, &program, &(nj_datalog_source){.path = path, .text = text, .text_bytes = length});
    for (size_t i = 0; rc == NJ_OK && shown && i < program.rules.count; i++) {
        rc = nj_print_line(&f->cx, &program, program.rules.items[i], shown);
        if (rc == NJ_OK) rc = nj_text_append(&f->cx, shown, "\n", 1);
    }
    nj_program_clear(&program);
    nj_values_free(&f->cx, values);
    return rc;
}

static nj_status load_text(fixture *f, const char *text)
{
    return load(f, "given.dl", text, strlen(text), NULL);
}

static void places_survive_marks_line_ends_and_macros(void **state)
{
    static const char *const texts[] = {
        "\xEF\xBB\xBF.decl n(x: number)\r\n// remark\r\nn(1)  :-  m(1).\r\n",
        ".decl n(x: number)\r// remark\rn(1)  :-  m(1).",
        "\xEF\xBB\xBF#define A 1 + \\\r\n 2\r\nn(A)  :-  m(1). .decl n(x: number)\r\n",
    };
    fixture *f = *state;
    for (size_t i = 0; i < NJ_COUNT(texts); i++) {
        assert_int_equal(load_text(f, texts[i]), NJ_INVALID);
        assert_string_equal(f->cx.error.code, "unknown-relation");
        assert_string_equal(f->cx.error.file, "given.dl");
        assert_int_equal(f->cx.error.line, 3);
        assert_int_equal(f->cx.error.column, 11);
        assert_int_equal(f->cx.error.excerpt[f->cx.error.mark_start], 'm');
    }
}

static void utf16_is_named(void **state)
{
    static const char text[] = "\xFF\xFE.\0d\0";
    fixture *f = *state;
    assert_int_equal(load(f, "given.dl", text, sizeof text - 1, NULL), NJ_INVALID);
    assert_non_null(strstr(f->cx.error.message, "UTF-16"));
}

static void lattice_columns_are_met(void **state)
{
    static const char text[] = ".type L <: number .functor up(L, L): L .functor down(L, L): L\n"
                               ".lattice L<> { Bottom -> 0, Lub -> @up(_, _), Glb -> @down(_, _) }\n"
                               ".decl a, b(v: L<>) .decl r(v: L)\n"
                               "r(v) :- a(v), b(v).\n"
                               "r(3) :- a(3).\n"
                               "r(3) :- !a(3).\n";
    fixture *f = *state;
    nj_text shown = {0};
    assert_ok(load(f, "given.dl", text, strlen(text), &shown));
    assert_string_equal(shown.items, "r(v) :- a(lattice#1), b(lattice#2), v = @down(lattice#2, lattice#1), v != 0.\n"
                                     "r(3) :- a(lattice#3), 3 = @down(lattice#3, 3).\n"
                                     "r(3) :- (!a(_); a(lattice#4), @down(lattice#4, 3) = 0).\n");
    NJ_VEC_CLEAR(&f->cx, shown);
}

static void any_allocation_may_fail(void **state)
{
    fixture *f = *state;
    nj_text macros = {0};
    assert_ok(nj_text_format(&f->cx, &macros, "#define UNUSED\n%s", sample));
    const char *const programs[][2] = {
        {"a.dl", sample}, {"a.dl", macros.items}, {"A.DT", "a(1) :- . b(x) :- a(x). .list"}};
    for (size_t i = 0; i < NJ_COUNT(programs); i++) {
        nj_status rc = NJ_NOMEM;
        for (size_t count = 1; rc == NJ_NOMEM; count++) {
            fixture_refuse(f, count);
            rc = load(f, programs[i][0], programs[i][1], strlen(programs[i][1]), NULL);
            assert_int_equal(rc, f->allocation_count >= f->refused_allocation ? NJ_NOMEM : NJ_OK);
        }
    }
    NJ_VEC_CLEAR(&f->cx, macros);
}

/* Each edit copies a few bytes of the program over others, which often leaves it well formed. */
static void a_damaged_program_loads_or_is_located(void **state)
{
    enum { TRIALS = 20000, LENGTH = sizeof sample - 1, LONGEST_EDIT = 4 };
    fixture *f = *state;
    size_t loaded = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        char text[sizeof sample];
        memcpy(text, sample, sizeof text);
        size_t to = random_below(f, LENGTH - LONGEST_EDIT), from = random_below(f, LENGTH - LONGEST_EDIT);
        memcpy(text + to, sample + from, 1 + random_below(f, LONGEST_EDIT));
        if (strstr(text, "\\\n")) continue; /* which would start the preprocessor */
        nj_status rc = load_text(f, text);
        loaded += rc == NJ_OK;
        if (rc != NJ_OK && (rc != NJ_INVALID || !f->cx.error.line || !f->cx.error.column))
            fail_msg("%s\n%s", f->cx.error.message, text);
    }
    assert_in_range(loaded, 100, TRIALS / 2);
}

static void every_kind_of_nesting_is_limited(void **state)
{
    static const char *const shapes[][2] = {
        {"n(", "("},         {"n(", "-"},    {"n(", "["},       {"n(", "1+"},      {"n(", "2^"},
        {"n(", "max(1,"},    {"n(", "min "}, {"n(1) :- ", "!"}, {"n(1) :- ", "("}, {"n(1) :- ", "(n(1);"},
        {"n(", "count:{1="}, {"n(", "as("},  {"", ".comp C {"}, {"", "a."},        {"n(", "@@f "}};
    fixture *f = *state;
    for (size_t i = 0; i < NJ_COUNT(shapes); i++) {
        nj_text text = {0};
        assert_ok(nj_text_format(&f->cx, &text, ".decl n(x: number) %s", shapes[i][0]));
        for (int depth = 0; depth < 100000; depth++)
            assert_ok(nj_text_append(&f->cx, &text, shapes[i][1], strlen(shapes[i][1])));
        assert_int_equal(load_text(f, text.items), NJ_INVALID);
        assert_string_equal(f->cx.error.code, "too-deep");
        NJ_VEC_CLEAR(&f->cx, text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(places_survive_marks_line_ends_and_macros),
        FIXTURE_TEST(utf16_is_named),
        FIXTURE_TEST(lattice_columns_are_met),
        FIXTURE_TEST(any_allocation_may_fail),
        FIXTURE_TEST(a_damaged_program_loads_or_is_located),
        FIXTURE_TEST(every_kind_of_nesting_is_limited),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
