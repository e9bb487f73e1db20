/* Long streams of commits, of one fact up to thousands, on relations that are too large for the naive evaluator. The
 * result, and what a subscriber has heard of it, must equal a fresh load's.
 *
 *     soak_test [FIRST-SEED COUNT]
 */
#include "natterjack.h"
#include "support/fixture.h"

#include "base/key.h"

#include <inttypes.h>

enum { CHECKS = 6, COMMITS_PER_CHECK = 60 };

/* Each reads the edges `e` and `f`, and gives `r` no more than about the square of `node_limit` rows. */
static const struct program {
    int64_t node_limit;
    const char *rules;
} programs[] = {
    {300, "r(x, y) :- e(x, y). r(x, z) :- r(x, y), e(y, z)."},
    {200, "r(x, y) :- e(x, y). r(x, z) :- r(x, y), r(y, z). r(x, z) :- f(x, y), r(y, z), !f(x, z)."},
    {20000, "r(x, 0) :- f(x, y), x % 50 = y % 50. r(y, 0) :- r(x, 0), e(x, y), !f(y, _)."},
    {200, "r(x, y) :- e(p, x), e(p, y), x != y. r(x, y) :- f(a, x), r(a, b), f(b, y)."},
    {150, ".decl s(a: number, b: number) r(x, y) :- f(x, y), x % 4 = 0. r(x, z) :- e(x, y), r(y, z). "
          "s(a, b) :- f(x, y), r(x, a), r(y, b), x % 8 = 1. r(x, b) :- e(x, y), x % 8 = 2, r(y, a), s(a, b)."},
    {3000, "r(x, z) :- e(x, y), f(y, z), !e(x, z). r(x, y) :- e(x, y), e(y, z), f(z, x)."},
    {5000, "r(x, n * 1000 + s + m) :- f(x, _), n = count : e(x, _), s = sum y : { e(x, y), !f(y, _) }, "
           "m = max y : e(y, x)."},
    {400, ".decl s(a: number, b: number) eqrel s(x, y) :- e(x, y), f(x, _), (x + y) % 3 = 0. r(x, y) :- s(x, y)."},
    {300, ".decl t(a: number, b: number) t(x, y) :- e(x, y). t(x, z) :- t(x, y), e(y, z), y < z. "
          "r(x, n) :- f(x, _), n = count : { t(x, y), !t(y, x) }. r(x, -y) :- f(x, y), !t(x, y)."},
    {800, ".type P = [a: symbol, b: number] .decl p(p: P) p([to_string(x), y]) :- e(x, y). "
          "p([s, z]) :- p([s, y]), f(y, z), y % 4 = 0. r(to_number(s), y) :- p([s, y])."},
    {3000, "r(x, 0) :- f(x, _), x % 64 = 0. r(y, d + 1) :- r(x, d), e(x, y), d < 12."},
    {500, "r(x, 0) :- f(x, _), x % 16 = 0. r(y, d + 1) :- r(x, d), e(x, y). r(x, c) <= r(x, d) :- d < c."},
    {1000, ".decl n(a: number, b: number) n(x, autoinc()) :- e(x, _). .decl c(a: number, b: number) choice-domain b "
           "c(x, y) :- f(x, y). r(x, i + y) :- n(x, i), c(x, y)."},
    {300, ".decl v(a: number, b: number) inline v(x, z) :- e(x, y), f(y, z). "
          "r(x, y) :- v(x, y). r(x, z) :- r(x, y), v(y, z), m = min w : e(z, w), m < x."},
};

typedef struct edge {
    int64_t ends[2];
    bool is_in[2]; /* `e` and `f` */
} edge;

typedef struct soak {
    fixture *f;
    const struct program *program;
    edge *edges; /* distinct */
    size_t edge_count;
    int64_t *columns[2];
    uint64_t reported;
} soak;

static const char *const names[] = {"e", "f"};

static int by_ends(const void *a, const void *b)
{
    return memcmp(a, b, sizeof((edge *)NULL)->ends);
}

/* Sparse or dense, with edges that are short, or go anywhere, or crowd on a few nodes. */
static void make_graph(soak *s)
{
    fixture *f = s->f;
    const uint64_t nodes = (uint64_t)s->program->node_limit / (1 + random_below(f, 4));
    const uint64_t shape = random_below(f, 4), stride = random_below(f, 4) ? 1 : 1000003;
    const size_t drawn = NJ_MIN(nodes * (2U << random_below(f, 4)), 40000);
    s->edges = calloc(drawn, sizeof *s->edges);
    for (int i = 0; i < 2; i++) assert_non_null(s->columns[i] = calloc(drawn, sizeof *s->columns[i]));
    assert_non_null(s->edges);
    for (size_t i = 0; i < drawn; i++) {
        uint64_t from = random_below(f, nodes), to = random_below(f, shape == 3 && i % 8 == 0 ? 4 : nodes);
        if (shape < 2) to = (from + 1 + random_below(f, 12) + (shape ? nodes - 6 : 0)) % nodes;
        s->edges[i] = (edge){.ends = {(int64_t)(from * stride), (int64_t)(to * stride)}};
    }
    qsort(s->edges, drawn, sizeof *s->edges, by_ends);
    for (size_t i = 0; i < drawn; i++) {
        if (s->edge_count && !by_ends(&s->edges[i], &s->edges[s->edge_count - 1])) continue;
        edge *kept = &s->edges[s->edge_count++];
        *kept = s->edges[i];
        kept->is_in[0] = random_below(f, 2);
        kept->is_in[1] = !random_below(f, 4);
    }
}

static void send(const soak *s, nj_db *db, int relation, nj_change change, size_t count)
{
    const nj_vector columns[] = {{NJ_TYPE_INTEGER, s->columns[0], NULL}, {NJ_TYPE_INTEGER, s->columns[1], NULL}};
    assert_ok(nj_change_columns(db, names[relation], change, columns, 2, count));
}

static void list_edge(const soak *s, size_t at, const edge *listed)
{
    for (int end = 0; end < 2; end++) s->columns[end][at] = listed->ends[end];
}

static nj_db *load(const soak *s, unsigned thread_count)
{
    nj_db *db = NULL;
    assert_ok(nj_open(&(nj_options){.thread_count = thread_count}, &db));
    assert_ok(nj_add_rules(db, ".decl e, f, r(a: number, b: number)", NULL, NULL));
    for (int relation = 0; relation < 2; relation++) {
        size_t count = 0;
        for (size_t i = 0; i < s->edge_count; i++)
            if (s->edges[i].is_in[relation]) list_edge(s, count++, &s->edges[i]);
        send(s, db, relation, NJ_INSERT_ROWS, count);
    }
    if (nj_add_rules(db, s->program->rules, NULL, NULL) != NJ_OK) fail_msg("%s", nj_last_error(db)->message);
    return db;
}

static uint64_t digest_of(nj_cursor *cursor)
{
    uint64_t digest = 0;
    for (const nj_datum *row = NULL; (row = nj_next_row(cursor));)
        digest += nj_mix(nj_mix((uint64_t)row[0].integer + 1) + (uint64_t)row[1].integer);
    return digest;
}

static uint64_t result_of(nj_db *db)
{
    nj_cursor *cursor = NULL;
    assert_ok(nj_select(db, "r", NULL, 0, &cursor));
    const uint64_t digest = digest_of(cursor);
    nj_close_cursor(cursor);
    return digest;
}

static void follow(void *user, nj_cursor *added, nj_cursor *removed)
{
    ((soak *)user)->reported += digest_of(added) - digest_of(removed);
}

/* Inserts or deletes scattered edges, or neighbouring ones. The model follows if the change `lasts`. */
static void change(const soak *s, nj_db *db, bool lasts)
{
    fixture *f = s->f;
    const int relation = !random_below(f, 3);
    const bool inserts = !random_below(f, relation ? 4 : 2), are_scattered = random_below(f, 4);
    const size_t most = random_below(f, 5) ? 2 : 1 + (s->edge_count >> random_below(f, 8)) / 2;
    const size_t count = 1 + random_below(f, most), first = random_below(f, s->edge_count);
    for (size_t i = 0; i < count; i++) {
        edge *changed = &s->edges[are_scattered ? random_below(f, s->edge_count) : (first + i) % s->edge_count];
        if (lasts) changed->is_in[relation] = inserts;
        list_edge(s, i, changed);
    }
    send(s, db, relation, inserts ? NJ_INSERT_ROWS : NJ_DELETE_ROWS, count);
}

static void transact(const soak *s, nj_db *db)
{
    const bool commits = random_below(s->f, 10);
    assert_ok(nj_begin(db));
    for (uint64_t left = 1 + random_below(s->f, 3); left--;) {
        change(s, db, commits);
        if (!commits || !random_below(s->f, 8)) assert_ok(nj_count_rows(db, "r", &(uint64_t){0}));
    }
    if (commits)
        assert_ok(nj_commit(db));
    else
        nj_rollback(db);
}

static void run_seed(fixture *f, uint64_t seed)
{
    soak s = {.f = f, .program = &programs[seed % NJ_COUNT(programs)]};
    f->random_state = seed;
    make_graph(&s);
    nj_db *db = load(&s, 1 + (unsigned)random_below(f, 3));
    s.reported = result_of(db);
    assert_ok(nj_subscribe(db, "r", follow, &s, NULL));
    for (int check = 1; check <= CHECKS; check++) {
        for (int i = 0; i < COMMITS_PER_CHECK; i++) transact(&s, db);
        nj_db *fresh = load(&s, 1);
        const uint64_t expected = result_of(fresh);
        nj_close(fresh);
        if (s.reported != expected || (check % 3 == 0 && result_of(db) != expected))
            fail_msg("seed %" PRIu64 " is wrong by commit %d of %s", seed, check * COMMITS_PER_CHECK, s.program->rules);
    }
    nj_close(db);
    free(s.edges);
    for (int i = 0; i < 2; i++) free(s.columns[i]);
}

static uint64_t first_seed = 0, seed_count = NJ_COUNT(programs);

static void long_streams_end_as_a_fresh_load_does(void **state)
{
    for (uint64_t seed = first_seed; seed < first_seed + seed_count; seed++) run_seed(*state, seed);
}

int main(int argc, char **argv)
{
    if (argc > 2) {
        first_seed = strtoull(argv[1], NULL, 10);
        seed_count = strtoull(argv[2], NULL, 10);
    }
    const struct CMUnitTest tests[] = {FIXTURE_TEST(long_streams_end_as_a_fresh_load_does)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
