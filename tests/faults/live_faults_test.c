/* Refuses each allocation of a transaction in turn, and interrupts at each, for a program of each kind that a live
 * database treats apart. A transaction that fails must change nothing and tell no subscriber; done again, it must give
 * what it gives without a fault; and nothing may stay allocated.
 *
 * To save time, all but the first kind of trial take a sample of the allocations, unless it is run with --all. */
#include "natterjack.h"
#include "support/fixture.h"

#include "base/key.h"

#define GRAPH                                                                                                   \
    ".decl e, r(a: number, b: number) e(0, 1). e(1, 2). e(2, 3). e(3, 0). e(3, 4). e(4, 5). e(5, 6). e(6, 4). " \
    "e(1, 3). e(6, 7). "

static size_t sampling_stride = 23;

static const char *const programs[] = {
    GRAPH "r(x, z) :- e(x, y), e(y, z), !e(z, x).",
    GRAPH "r(x, y) :- e(x, y). r(x, z) :- r(x, y), e(y, z).",
    GRAPH
    ".decl s(a: number, b: number) r(x, y) :- e(x, y), !e(y, 4). s(x, z) :- r(x, y), r(y, z). r(x, y) :- s(x, y).",
    GRAPH "r(x, n + m) :- e(x, _), n = count : { e(y, _), y < x }, m = max y : e(x, y).",
    GRAPH "r(0, 0). r(y, d + 1) :- r(x, d), e(x, y). r(x, c) <= r(x, d) :- d < c.",
    GRAPH ".decl s(a: number, b: number) eqrel s(x, y) :- e(x, y), x < 5. r(x, y) :- s(x, y).",
    GRAPH ".type P = [n: number, s: symbol] .decl p(p: P) p([x, to_string(x * y)]) :- e(x, y). "
          "r(x, strlen(s)) :- p([x, s]).",
};

typedef struct subject {
    fixture *fixture;
    nj_db *db;
    size_t interrupted_allocation; /* 0 for none */
    nj_rules_id rules;
    uint64_t reported; /* the digest of the rows of `r`, as a subscriber follows it */
} subject;

static void *allocate(void *user, void *block, size_t old_bytes, size_t new_bytes)
{
    subject *s = user;
    if (new_bytes && s->fixture->allocation_count + 1 == s->interrupted_allocation) nj_interrupt(s->db);
    return fixture_allocate(s->fixture, block, old_bytes, new_bytes);
}

static uint64_t digest_of(nj_cursor *cursor)
{
    uint64_t digest = 0;
    for (const nj_datum *row = NULL; (row = nj_next_row(cursor));)
        digest += nj_mix(1 + (uint64_t)(row[0].integer * 1000 + row[1].integer));
    return digest;
}

static void follow(void *user, nj_cursor *added, nj_cursor *removed)
{
    ((subject *)user)->reported += digest_of(added) - digest_of(removed);
}

static uint64_t read_digest(const subject *s, const char *relation)
{
    nj_cursor *cursor = NULL;
    assert_ok(nj_select(s->db, relation, NULL, 0, &cursor));
    uint64_t digest = digest_of(cursor);
    nj_close_cursor(cursor);
    return digest;
}

/* Of both relations. The subscriber must agree. */
static uint64_t state_of(const subject *s)
{
    assert_int_equal(read_digest(s, "r"), s->reported);
    return s->reported + nj_mix(read_digest(s, "e"));
}

#define ROW(a, b) (nj_datum[]){nj_integer(a), nj_integer(b)}, 2

static nj_status change_rows(subject *s)
{
    NJ_TRY(nj_begin(s->db));
    NJ_TRY(nj_delete(s->db, "e", ROW(2, 3)));
    NJ_TRY(nj_insert(s->db, "e", ROW(7, 8)));
    NJ_TRY(nj_count_rows(s->db, "r", &(uint64_t){0})); /* so that there is something to undo */
    NJ_TRY(nj_delete(s->db, "e", ROW(3, 4)));
    NJ_TRY(nj_insert(s->db, "e", ROW(4, 2)));
    NJ_TRY(nj_insert(s->db, "r", ROW(4, 40)));
    return nj_commit(s->db);
}

static nj_status change_rules(subject *s)
{
    NJ_TRY(nj_begin(s->db));
    NJ_TRY(nj_drop_rules(s->db, s->rules));
    NJ_TRY(nj_add_rules(s->db, "r(y, 30) :- e(_, y), y > 5.", NULL, NULL));
    NJ_TRY(nj_delete(s->db, "e", ROW(5, 6)));
    return nj_commit(s->db);
}

typedef struct trial {
    const char *program;
    nj_status (*transact)(subject *s);
    bool tiny_pieces, interrupts, is_exhaustive;
} trial;

/* With a fault at allocation `nth` of the transaction. Gives the state after it and after one more commit, and says
 * whether the fault came before the transaction was over. */
static bool run(fixture *f, const trial *t, size_t nth, uint64_t *outcome)
{
    subject s = {.fixture = f};
    nj_options options = {
        .thread_count = 1, .allocator = allocate, .allocator_user = &s, .tiny_pieces = t->tiny_pieces};
    assert_ok(nj_open(&options, &s.db));
    assert_ok(nj_add_rules(s.db, t->program, NULL, NULL));
    assert_ok(nj_add_rules(s.db, "r(x, 20) :- e(x, 3).", NULL, &s.rules));
    assert_ok(nj_subscribe(s.db, "r", follow, &s, NULL));
    s.reported = read_digest(&s, "r");
    const uint64_t before = state_of(&s);

    const size_t faulty_allocation = f->allocation_count + nth;
    *(t->interrupts ? &s.interrupted_allocation : &f->refused_allocation) = faulty_allocation;
    const nj_status rc = t->transact(&s);
    const bool has_struck = f->allocation_count >= faulty_allocation;
    s.interrupted_allocation = f->refused_allocation = 0;
    if (rc == NJ_OK && nj_begin(s.db) == NJ_OK) nj_rollback(s.db); /* uses up an interrupt that came too late */
    if (rc != NJ_OK) {
        if (rc != (t->interrupts ? NJ_INTERRUPTED : NJ_NOMEM)) fail_msg("%s", nj_last_error(s.db)->message);
        nj_rollback(s.db);
        if (nth % 2 && state_of(&s) != before) fail_msg("a fault at allocation %zu changed %s", nth, t->program);
        assert_ok(t->transact(&s));
    }
    *outcome = state_of(&s);
    assert_int_not_equal(*outcome, before);
    assert_ok(nj_delete(s.db, "e", ROW(1, 3)));
    *outcome += nj_mix(state_of(&s));
    nj_close(s.db);
    assert_int_equal(f->allocator_bytes, 0);
    return has_struck;
}

static void check_programs(fixture *f, trial t)
{
    for (size_t i = 0; i < NJ_COUNT(programs); i++) {
        uint64_t sound = 0, faulty = 0;
        t.program = programs[i];
        assert_false(run(f, &t, INT32_MAX, &sound));
        const size_t stride = t.is_exhaustive ? 1 : sampling_stride;
        for (size_t nth = 1 + i % stride; run(f, &t, nth, &faulty); nth += stride)
            if (faulty != sound) fail_msg("a fault at allocation %zu spoilt later commits of %s", nth, t.program);
    }
}

static void any_allocation_of_a_commit_may_fail(void **state)
{
    check_programs(*state, (trial){.transact = change_rows, .is_exhaustive = true});
    check_programs(*state, (trial){.transact = change_rows, .tiny_pieces = true});
}

static void any_allocation_of_a_change_of_rules_may_fail(void **state)
{
    check_programs(*state, (trial){.transact = change_rules});
}

static void a_commit_may_be_interrupted_anywhere(void **state)
{
    check_programs(*state, (trial){.transact = change_rows, .tiny_pieces = true, .interrupts = true});
    check_programs(*state, (trial){.transact = change_rules, .interrupts = true});
}

int main(int argc, char **argv)
{
    if (argc > 1 && !strcmp(argv[1], "--all")) sampling_stride = 1;
    const struct CMUnitTest tests[] = {FIXTURE_TEST(any_allocation_of_a_commit_may_fail),
                                       FIXTURE_TEST(any_allocation_of_a_change_of_rules_may_fail),
                                       FIXTURE_TEST(a_commit_may_be_interrupted_anywhere)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
