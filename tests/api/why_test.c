/* Proofs through the public header. tests/cases/shell/why.test covers the language. */
#include "session.h"

static void add_string(text *out, const char *string)
{
    append_text(out, string, strlen(string));
}

/* As "fact <- premise, premise; " for each step that has premises. */
static void write_steps(void *user, const nj_proof_step *steps, size_t step_count)
{
    for (const nj_proof_step *step = steps; step < steps + step_count; step++) {
        assert_int_not_equal(step->kind, NJ_PROOF_UNEXPLAINED);
        assert_int_equal(step->rule != NULL, step->kind == NJ_PROOF_DERIVED);
        if (step->premise_count) add_string(user, step->text);
        for (size_t i = 0; i < step->premise_count; i++) {
            assert_in_range(step->premises[i], 1, step_count - 1);
            add_string(user, i ? ", " : " <- ");
            add_string(user, steps[step->premises[i]].text);
        }
        if (step->premise_count) add_string(user, "; ");
    }
}

static void a_proof_sees_the_transaction_and_checks_its_question(void **state)
{
    session *s = *state;
    text proof = {""};
    ADD(CLOSURE "edge(1, 2).");
    OK(nj_begin(s->db));
    OK(nj_insert(s->db, "edge", PAIR(2, 3)));
    FAILS(nj_why(s->db, "path", PAIR(3, 1), write_steps, &proof), "no-such-fact");
    FAILS(nj_why(s->db, "path", ROW(nj_integer(1)), write_steps, &proof), "arity-mismatch");
    FAILS(nj_why(s->db, "paht", PAIR(1, 3), write_steps, &proof), "unknown-relation");
    FAILS(nj_why(s->db, "path", PAIR(1, 3), NULL, NULL), "misuse");
    OK(nj_why(s->db, "path", PAIR(1, 3), write_steps, &proof));
    assert_string_equal(proof.bytes, "path(1, 3) <- path(1, 2), edge(2, 3); path(1, 2) <- edge(1, 2); ");
    OK(nj_commit(s->db));
}

static nj_status propose_next(void *user, const nj_question *question, nj_proposals *out)
{
    (void)user;
    return nj_propose(out, question->terms[0] + 1);
}

static nj_status is_next(void *user, nj_functor_host *host, const nj_value *terms, bool *holds)
{
    (void)user, (void)host;
    *holds = terms[1] == terms[0] + 1;
    return NJ_OK;
}

static nj_status square(void *user, nj_functor_host *host, const nj_value *arguments, nj_value *result)
{
    (void)user, (void)host;
    *result = arguments[0] * arguments[0];
    return NJ_OK;
}

static void a_proof_calls_what_the_user_added(void **state)
{
    session *s = *state;
    static const nj_data_type integers[] = {NJ_TYPE_INTEGER, NJ_TYPE_INTEGER};
    const nj_user_relation next = {.name = "next",
                                   .types = integers,
                                   .arity = 2,
                                   .modes = {(const char *[]){"+?"}, 1},
                                   .propose = propose_next,
                                   .validate = is_next};
    OK(nj_add_logic_relation(s->db, &next));
    OK(nj_add_function(s->db, &(nj_user_function){"square", integers, 1, NJ_TYPE_INTEGER, square, NULL, 0}));
    ADD("a(1). a(2). b(z) :- a(x), :next(x, y), z = @square(y).");
    text proof = {""};
    OK(nj_why(s->db, "b", ROW(nj_integer(9)), write_steps, &proof));
    assert_string_equal(proof.bytes, "b(9) <- a(2), :next(2, 3), 9 = @square(3); ");
}

static void any_allocation_may_fail(void **state)
{
    session *s = *state;
    ADD(".type Box = Empty {} | Full {n: number}\n"
        ".decl same(a: number, b: number) eqrel\n"
        ".decl box(b: Box)\n"
        ".decl small(x: number) inline\n"
        "small(x) :- x < 2; x = 7. same(1, 2). same(3, 2). box($Full(x * 2)) :- :range(0, x, 20).\n"
        "top(n) :- same(1, 3), small(1), !box($Empty), box($Full(2)), n = count : box(_), 0 = min k : box($Full(k)).\n"
        "even(x * 2) :- box($Full(x)). both() :- top(20), even(4), even(8).");
    nj_status rc = NJ_NOMEM;
    size_t refused = 0;
    for (text proof; s->allocation_count >= s->refused_from;) {
        s->refused_from = s->refused_to = s->allocation_count + ++refused;
        *proof.bytes = '\0';
        rc = nj_why(s->db, "both", NULL, 0, write_steps, &proof);
        assert_true(rc == NJ_OK || rc == NJ_NOMEM);
        assert_int_equal(rc == NJ_OK, strstr(proof.bytes, "even(8) <- box($Full(4))") != NULL);
    }
    s->refused_from = s->refused_to = 0;
    OK(rc);
    assert_true(refused > 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SESSION_TEST(a_proof_sees_the_transaction_and_checks_its_question),
        SESSION_TEST(a_proof_calls_what_the_user_added),
        SESSION_TEST(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
