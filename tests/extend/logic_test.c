/* Functions and logic relations that are added through the public header. */
#include "extend/runs.h"

#define R1 ".decl r(a: number) .output r "
#define R2 ".decl r(a: number, b: number) .output r "
#define LIST(...)                                                                          \
    {                                                                                      \
        (const char *const[]){__VA_ARGS__}, NJ_COUNT(((const char *const[]){__VA_ARGS__})) \
    }

static const nj_data_type integers[] = {NJ_TYPE_INTEGER, NJ_TYPE_INTEGER, NJ_TYPE_INTEGER};

/* :multiple(k, n, x): x is one of the first n multiples of k, from 0. */
typedef struct multiples {
    atomic_size_t proposed, validated;
    bool is_sloppy; /* proposes backwards, twice, and too much */
    nj_status failure;
} multiples;

static uint64_t count_multiples(void *user, const nj_question *question)
{
    (void)user;
    return (uint64_t)NJ_MAX(question->terms[1], 0);
}

static nj_status propose_multiples(void *user, const nj_question *question, nj_proposals *out)
{
    multiples *m = user;
    const nj_value k = question->terms[0], n = question->terms[1];
    for (nj_value i = 0; i < n; i++, m->proposed++) {
        if (m->is_sloppy) NJ_TRY(nj_propose(out, k * (n - i)));
        NJ_TRY(nj_propose(out, k * i));
    }
    return m->failure;
}

static nj_status validate_multiple(void *user, nj_functor_host *host, const nj_value *terms, bool *holds)
{
    (void)host;
    ((multiples *)user)->validated++;
    const nj_value k = terms[0], n = terms[1], x = terms[2];
    *holds = k ? x % k == 0 && x / k >= 0 && x / k < n : !x && n > 0;
    return ((multiples *)user)->failure;
}

static nj_user_relation multiple_relation(multiples *m)
{
    static const char *const modes[] = {"++?"};
    return (nj_user_relation){"multiple",        integers,          3, {modes, 1}, count_multiples,
                              propose_multiples, validate_multiple, m, 0};
}

static void open_with_multiples(session *s, fixture *f, nj_options options, multiples *m)
{
    const nj_user_relation relation = multiple_relation(m);
    open_session(s, f, options);
    assert_ok(nj_add_logic_relation(s->db, &relation));
}

/* Each `@M(k, n, x)` is the added relation in one run, and a stored one in the other. */
static const char *const joins[] = {
    R1 "r(x) :- @M(3, 5, x).",
    R2 "r(k, x) :- e(k, n), @M(k, n, x).",
    R2 "r(k, x) :- e(k, x), @M(k, 9, x).",
    R2 "r(k, x) :- e(k, n), big(x), @M(k, n, x).",
    R2 "r(k, y) :- e(k, n), @M(k, n, x), e(x, y), !e(k, x), x != n.",
    R2 "r(k, x) :- e(k, n), @M(k, n, x), @M(2, 30, x), x > 3.",
    R2 "r(k, x) :- e(k, n), @M(k, n, x), :range(k, x, n).",
    R2 "r(k, x) :- e(k, n), @M(k, n, x), x = range(0, 50, 3).",
    R2 "r(k, x) :- e(k, x), !@M(2, k, x).",
    R2 "r(k, x) :- e(k, n), @M(k, n, x + 1), big(x).",
    R2 "r(k, n) :- e(k, n), @M(k, n, _).",
    R2 "r(k, c) :- e(k, n), c = count : { @M(k, n, x), big(x) }.",
    R2 "r(k, c) :- e(k, n), c = sum x : { @M(k, n, x) }.",
    R2 "r(k, x) :- e(k, n), (@M(k, n, x); @M(n, 2, x)).",
    R2 "r(1, 2). r(x, y) :- r(_, x), x < 12, @M(x, 3, y).",
    R2 "r(x, y) :- e(x, y). r(x, z) :- r(x, y), 0 < y, y < 12, @M(y, 3, z).",
};

static void spell(const char *join, const char *relation, char *out, size_t size)
{
    size_t length = (size_t)snprintf(
        out, size, "%s",
        ".decl e(a: number, b: number) .decl big(a: number) .decl stored(k: number, n: number, x: number) "
        "e(x, (x * 5 + y) % 12) :- x = range(-2, 12), y = range(0, 7), x + y >= 1, x * 5 + y >= -2. "
        "big(x) :- x = range(-20, 200), x % 7 != 0. "
        "stored(k, n, k * i) :- k = range(-2, 23), n = range(1, 31), i = range(0, n). ");
    for (const char *at = NULL; (at = strstr(join, "@M")); join = at + 2)
        length += (size_t)snprintf(out + length, size - length, "%.*s%s", (int)(at - join), join, relation);
    snprintf(out + length, size - length, "%s", join);
}

static void joins_as_a_stored_relation_does(void **state)
{
    for (unsigned way = 0; way < 8; way++) {
        static session s;
        static char expected[sizeof s.output];
        multiples m = {.is_sloppy = way & 1};
        open_with_multiples(&s, *state, (nj_options){.thread_count = way & 2 ? 3 : 1, .tiny_pieces = way & 4}, &m);
        for (size_t i = 0; i < NJ_COUNT(joins); i++) {
            char program[1024];
            spell(joins[i], "stored", program, sizeof program);
            snprintf(expected, sizeof expected, "%s", rows_of(&s, program));
            assert_true(strlen(expected) > 5);
            spell(joins[i], ":multiple", program, sizeof program);
            if (strcmp(rows_of(&s, program), expected) != 0) fail_msg("way %u of %s", way, joins[i]);
        }
        nj_close(s.db);
    }
}

static void the_smallest_proposes_for_each_binding(void **state)
{
    static session s;
    multiples m = {0};
    open_with_multiples(&s, *state, (nj_options){0}, &m);
    assert_string_equal(rows_of(&s, R2 ".decl size(k: number, n: number) .decl e(k: number, x: number) "
                                       ".decl span(k: number, low: number, high: number) "
                                       "size(2, 1000000000000). span(2, 3, 7). size(5, 3). span(5, 1, 100000). "
                                       "e(k, x) :- span(k, low, high), x = range(low, high). "
                                       "r(k, x) :- size(k, n), e(k, x), :multiple(k, n, x)."),
                        "2 4,2 6,5 5,5 10");
    assert_int_equal(m.proposed, 3);
    assert_in_range(m.validated, 4, 7);
    assert_string_equal(rows_of(&s, R1 "r(x) :- :multiple(2, 1000000000000, x), 5 < x, x < 9."), "6,8");
    nj_close(s.db);
}

/* :split(text, left, right): text is left and then right. */
static nj_status propose_parts(void *user, const nj_question *question, nj_proposals *out)
{
    (void)user;
    size_t length = 0;
    const char *text = question->host->symbol_text(question->host, question->terms[0], &length);
    for (size_t cut = 0; cut <= length; cut++) {
        nj_value part = 0;
        NJ_TRY(question->target == 1 ? question->host->intern_symbol(question->host, text, cut, &part)
                                     : question->host->intern_symbol(question->host, text + cut, length - cut, &part));
        NJ_TRY(nj_propose(out, part));
    }
    return NJ_OK;
}

static nj_status validate_split(void *user, nj_functor_host *host, const nj_value *terms, bool *holds)
{
    (void)user;
    size_t length = 0;
    const char *text = host->symbol_text(host, terms[0], NULL), *left = host->symbol_text(host, terms[1], &length);
    *holds = !strncmp(text, left, length) && !strcmp(text + length, host->symbol_text(host, terms[2], NULL));
    return NJ_OK;
}

static void binds_several_terms_one_at_a_time(void **state)
{
    static session s;
    open_session(&s, *state, (nj_options){0});
    assert_ok(nj_add_logic_relation(
        s.db, &(nj_user_relation){"split", (nj_data_type[]){NJ_TYPE_TEXT, NJ_TYPE_TEXT, NJ_TYPE_TEXT}, 3,
                                  LIST("+?_", "+_?"), .propose = propose_parts, .validate = validate_split}));
#define WORDS ".decl r(a: symbol, b: symbol) .output r "
    assert_string_equal(rows_of(&s, WORDS "r(a, b) :- :split(\"xyz\", a, b), a != \"\"."), "x yz,xy z,xyz ");
    assert_string_equal(rows_of(&s, WORDS "r(a, a) :- :split(\"abab\", a, a)."), "ab ab");
    assert_string_equal(rows_of(&s, R1 "r(n) :- n = count : { :split(\"abc\", _, _) }."), "4");
    check_refused(&s, WORDS "r(t, t) :- :split(t, \"a\", \"b\").", "unbound-variable", "finitely many");
    check_refused(&s, WORDS "r(a, a) :- :split(\"a\", a).", "arity-mismatch", "takes 3 arguments, not 2");
    check_refused(&s, WORDS "r(a, a) :- :split(1, a, _).", "type-mismatch", ":split");
    check_refused(&s, WORDS "r(\"a\", \"a\") :- !:split(\"a\", \"a\", _).", "misplaced-wildcard", "no value");
    nj_close(s.db);
}

static void a_failure_ends_the_run(void **state)
{
    static session s;
    multiples m = {.failure = NJ_IO};
    open_with_multiples(&s, *state, (nj_options){0}, &m);
    check_refused(&s, R1 "r(x) :- :multiple(3, 5, x).", "callback-failed", "\":multiple\" failed");
    assert_int_equal(nj_last_error(s.db)->line, 1);
    m.failure = NJ_INVALID;
    check_refused(&s, R1 "r(1) :- :multiple(3, 5, 6).", "callback-failed", "\":multiple\" failed");
    nj_close(s.db);

    m.failure = NJ_OK;
    open_with_multiples(&s, *state, (nj_options){.memory_limit_bytes = 4 << 20}, &m);
    assert_int_equal(run_batch(&s, R1 "r(x) :- :multiple(3, 1000000000000, x)."), NJ_NOMEM);
    nj_close(s.db);
}

static void any_allocation_may_fail(void **state)
{
    static session s;
    fixture *f = *state;
    multiples m = {.is_sloppy = true};
    const nj_user_relation relation = multiple_relation(&m);
    for (size_t nth = 1, done = 0; !done; nth++) {
        fixture_refuse(f, 0);
        open_session(&s, f, (nj_options){0});
        fixture_refuse(f, nth);
        nj_status rc = nj_add_logic_relation(s.db, &relation);
        if (rc == NJ_OK) rc = run_batch(&s, ".decl r(a: number) .printsize r r(x) :- :multiple(3, 50, x).");
        done = f->allocation_count < f->refused_allocation;
        if (rc != NJ_NOMEM || done) assert_string_equal(s.output, "r\t50\n");
        nj_close(s.db);
        assert_int_equal(f->allocator_bytes, 0);
    }
}

static void refuses_a_relation_that_is_described_wrongly(void **state)
{
    static session s;
    multiples m = {0};
    open_with_multiples(&s, *state, (nj_options){0}, &m);
    nj_user_relation wrong[12];
    for (size_t i = 0; i < NJ_COUNT(wrong); i++) {
        wrong[i] = multiple_relation(&m);
        wrong[i].name = (const char *[]){"multiple", "range", "noteq", "two words", NULL, "other"}[NJ_MIN(i, 5)];
    }
    wrong[5].arity = 0;
    wrong[6].validate = NULL;
    wrong[7].propose = NULL;
    wrong[8].types = (nj_data_type[]){NJ_TYPE_INTEGER, NJ_TYPE_RECORD, NJ_TYPE_INTEGER};
    wrong[9].modes = (nj_strings)LIST("++?", "+?");
    wrong[10].modes = (nj_strings)LIST("+??");
    wrong[11].modes = (nj_strings)LIST("+++");
    for (size_t i = 0; i < NJ_COUNT(wrong); i++) {
        assert_int_equal(nj_add_logic_relation(s.db, &wrong[i]), NJ_INVALID);
        assert_string_equal(nj_last_error(s.db)->code, i < 3 ? "duplicate-name" : "bad-extension");
    }
    check_refused(&s, R1 "r(x) :- :other(1, 2, x).", "syntax", "logic relation");
    nj_close(s.db);
}

static nj_status divide(void *user, nj_functor_host *host, const nj_value *arguments, nj_value *result)
{
    (void)host;
    if (!arguments[1]) return *(nj_status *)user;
    *result = arguments[0] / arguments[1];
    return NJ_OK;
}

static nj_status pair(void *user, nj_functor_host *host, const nj_value *arguments, nj_value *result)
{
    (void)user;
    return host->intern_record(host, arguments, 2, result);
}

static void calls_functions(void **state)
{
    static session s;
    nj_status by_zero = NJ_INVALID;
    const nj_user_function functions[] = {{"divide", integers, 2, NJ_TYPE_INTEGER, divide, &by_zero, 0},
                                          {"pair", integers, 2, NJ_TYPE_RECORD, pair, NULL, 0}};
    open_session(&s, *state, (nj_options){0});
    for (size_t i = 0; i < NJ_COUNT(functions); i++) assert_ok(nj_add_function(s.db, &functions[i]));
    assert_int_equal(nj_add_function(s.db, functions), NJ_INVALID);
    assert_int_equal(nj_add_function(s.db, &(nj_user_function){.name = "untyped", .call = pair}), NJ_INVALID);

#define QUOTIENTS R1 "r(@divide(6, x)) :- x = range(0, 3)"
#define PAIRS ".type P = [a: number, b: number] .decl r(p: P) .output r r(@pair(1, 2)). "
    assert_string_equal(rows_of(&s, QUOTIENTS ", x != 0."), "3,6");
    assert_string_equal(
        rows_of(&s, ".type N <: number .functor divide(a: number, b: number): N " R1 "r(@divide(6, 2))."), "3");
    assert_string_equal(rows_of(&s, PAIRS ".functor pair(a: number, b: number): P"), "[1, 2]");
    check_refused(&s, PAIRS, "unknown-functor", "pair");
    check_refused(&s, ".functor divide(a: symbol, b: number): number", "functor-signature", "other types");
    check_refused(&s, R1 "r(@divide(1)).", "arity-mismatch", "takes 2 arguments");
    check_refused(&s, QUOTIENTS ".", "undefined-result", "x = 0");
    by_zero = NJ_IO;
    check_refused(&s, QUOTIENTS ".", "callback-failed", "\"divide\" failed");
    nj_close(s.db);
}

int main(void)
{
    const struct CMUnitTest tests[] = {FIXTURE_TEST(joins_as_a_stored_relation_does),
                                       FIXTURE_TEST(the_smallest_proposes_for_each_binding),
                                       FIXTURE_TEST(binds_several_terms_one_at_a_time),
                                       FIXTURE_TEST(a_failure_ends_the_run),
                                       FIXTURE_TEST(any_allocation_may_fail),
                                       FIXTURE_TEST(refuses_a_relation_that_is_described_wrongly),
                                       FIXTURE_TEST(calls_functions)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
