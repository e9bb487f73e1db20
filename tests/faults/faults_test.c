/* Refuses each allocation of a whole run in turn, for a program of each kind that the executor treats apart.
 * The run must give the same output as a sound one, or NJ_NOMEM, and leave nothing allocated. */
#include "natterjack.h"
#include "support/fixture.h"

#include <string.h>

#define GRAPH ".decl e, r(a: number, b: number) .output r e(x, (x * 5 + y) % 9) :- x = range(0, 9), y = range(1, 3). "

static const char *const programs[] = {
    GRAPH "r(x, y) :- e(x, y). r(x, z) :- r(x, y), e(y, z), !e(x, z).",
    GRAPH "r(0, 1). r(w, z) :- r(x, y), e(x, w), e(y, z). r(y, x) :- r(x, y), x < 2.",
    GRAPH "r(v, z) :- e(v, w), e(w, x), e(x, y), e(y, z), v + 1 < z, 9 / x > 1, x != 0.",
    GRAPH "r(x, n + m) :- e(x, _), n = count : { e(y, _), y < x }, m = max y : e(x, y).",
    GRAPH "r(0, 0). r(y, d + 1) :- r(x, d), e(x, y). r(x, c) <= r(x, d) :- d < c.",
    GRAPH ".decl s(a: number, b: number) eqrel s(x, y) :- e(x, y), x < 2. r(x, y) :- s(x, y).",
    GRAPH ".decl t(a: number, b: number) choice-domain b t(0, 0). t(x, y) :- t(_, x), e(x, y). r(x, y) :- t(x, y).",
    GRAPH ".type P = [n: number, s: symbol] .decl p(p: P) p([x, to_string(y)]) :- e(x, y). "
          "r(autoinc(), ord(s)) :- p([_, s]).",
};

typedef struct transcript {
    char text[1024];
    size_t length;
} transcript;

static void keep_text(void *user, const char *text, size_t length)
{
    transcript *t = user;
    assert_true(t->length + length < sizeof t->text);
    memcpy(t->text + t->length, text, length);
    t->length += length;
}

/* Refuses the run's allocation number `nth`, unless that is 0. `*count` gets how many it made. */
static nj_status run(fixture *f, const char *program, bool tiny_pieces, size_t nth, transcript *out, size_t *count)
{
    nj_options options = {.thread_count = 1,
                          .allocator = fixture_allocate,
                          .allocator_user = f,
                          .output = {keep_text, out},
                          .tiny_pieces = tiny_pieces};
    nj_db *db = NULL;
    fixture_refuse(f, 0);
    assert_ok(nj_open(&options, &db));
    assert_ok(nj_load_text(db, "faults.dl", program, strlen(program), NULL));
    size_t before = f->allocation_count;
    fixture_refuse(f, nth);
    nj_status rc = nj_run_batch(db, NULL, "-");
    *count = f->allocation_count - before;
    nj_close(db);
    assert_int_equal(f->allocator_bytes, 0);
    return rc;
}

static void check_programs(fixture *f, bool tiny_pieces)
{
    for (size_t i = 0; i < NJ_COUNT(programs); i++) {
        transcript sound = {0};
        size_t count = 0;
        assert_ok(run(f, programs[i], tiny_pieces, 0, &sound, &count));
        for (size_t nth = 1; nth <= count; nth++) {
            transcript faulty = {0};
            nj_status rc = run(f, programs[i], tiny_pieces, nth, &faulty, &(size_t){0});
            if (rc != NJ_NOMEM && (rc != NJ_OK || strcmp(faulty.text, sound.text) != 0))
                fail_msg("refusing allocation %zu gave status %d and\n%s\nfor %s", nth, rc, faulty.text, programs[i]);
        }
    }
}

static void any_allocation_of_a_run_may_fail(void **state)
{
    check_programs(*state, false);
}

static void any_allocation_may_fail_in_tiny_pieces(void **state)
{
    check_programs(*state, true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {FIXTURE_TEST(any_allocation_of_a_run_may_fail),
                                       FIXTURE_TEST(any_allocation_may_fail_in_tiny_pieces)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
