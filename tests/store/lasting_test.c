/* Piles that last: rows come and go by scars, are looked up, keep their ranks, and survive a lack of memory. */
#include "model.h"
#include "store/difference.h"
#include "store/lookup.h"
#include "store/ranks.h"

enum { TRIALS = 120, STEPS = 10 };

static nj_pile pile_of(trial *t, model rows)
{
    nj_pile pile = {.depth = t->depth, .is_lasting = true};
    size_t in_tail = random_below(t->f, NJ_MIN(rows.count, 8) + 1);
    nj_run run = run_from_model(t, (model){rows.rows + in_tail, rows.count - in_tail});
    assert_ok(nj_pile_take_run(t->cx, &pile, &run));
    for (size_t i = 0; i < in_tail; i++) assert_ok(nj_pile_insert(t->cx, &pile, rows.rows[i].keys));
    return pile;
}

/* A few of the rows, or many. */
static model some_of(trial *t, model rows)
{
    model some = model_overlapping(t, rows);
    size_t count = random_below(t->f, 2) ? random_below(t->f, NJ_MIN(some.count, 20) + 1) : some.count;
    return (model){some.rows + random_below(t->f, 2) * (some.count - count), count};
}

typedef struct listing {
    unsigned depth;
    model rows;
} listing;

static nj_status list_row(nj_ctx *cx, void *argument, const nj_key *row)
{
    (void)cx;
    listing *l = argument;
    memcpy(l->rows.rows[l->rows.count++].keys, row, l->depth * sizeof *row);
    return NJ_OK;
}

static void assert_pile_holds(trial *t, const nj_pile *pile, model expected)
{
    listing l = {t->depth, {trial_alloc(t, (pile->row_count + 1) * sizeof(model_row)), 0}};
    assert_int_equal(pile->row_count, expected.count);
    assert_ok(nj_pile_each(t->cx, pile, list_row, &l));
    assert_int_equal(l.rows.count, expected.count);
    assert_same_rows(model_union(t, l.rows, (model){0}), expected);
}

static void assert_prefix_reads(trial *t, const nj_pile *pile, model rows, const model_row *probe)
{
    unsigned length = t->depth - 1;
    size_t first = 0, end = 0;
    while (first < rows.count && !nj_rows_equal(rows.rows[first].keys, probe->keys, length)) first++;
    for (end = first; end < rows.count && nj_rows_equal(rows.rows[end].keys, probe->keys, length);) end++;
    assert_int_equal(nj_pile_has(pile, probe->keys), model_contains(rows, probe));
    assert_int_equal(nj_pile_count_under(pile, probe->keys, length), end - first);
    for (int greatest = 0; greatest < 2; greatest++) {
        nj_key key = 0;
        assert_int_equal(nj_pile_extreme_under(pile, probe->keys, length, greatest, &key), first < end);
        if (first < end) assert_int_equal(key, rows.rows[greatest ? end - 1 : first].keys[length]);
    }
    listing l = {t->depth, {trial_alloc(t, (rows.count + 1) * sizeof(model_row)), 0}};
    if (!length) return;
    assert_ok(nj_pile_each_under(t->cx, pile, probe->keys, length, list_row, &l));
    assert_same_rows(model_union(t, l.rows, (model){0}), (model){rows.rows + first, end - first});
}

static void play_edits(trial *t)
{
    t->most_rows = NJ_MIN(t->most_rows, 1500);
    model rows = random_model(t);
    nj_pile pile = pile_of(t, rows);
    for (int step = 0; step < STEPS; step++) {
        model other = some_of(t, rows);
        nj_pile edit = pile_of(t, other), common = {.depth = t->depth};
        assert_ok(nj_pile_common(t->cx, &pile, &edit, &common));
        assert_pile_holds(t, &common, model_filter(t, rows, other, true));
        bool removes = random_below(t->f, 3);
        assert_ok(removes ? nj_pile_remove(t->cx, &pile, &edit) : nj_pile_remove(t->cx, &edit, &pile));
        if (!removes) assert_ok(nj_pile_share(t->cx, &pile, &edit));
        rows = removes ? model_filter(t, rows, other, false) : model_union(t, rows, other);
        assert_pile_holds(t, &pile, rows);
        for (size_t i = 0; i < other.count; i += 1 + other.count / 4)
            assert_prefix_reads(t, &pile, rows, &other.rows[i]);
        nj_pile_clear(t->cx, &edit);
        nj_pile_clear(t->cx, &common);
    }
    assert_ok(nj_pile_compact(t->cx, &pile));
    assert_pile_holds(t, &pile, rows);
    nj_pile_clear(t->cx, &pile);
}

static void play_short_of_memory(trial *t)
{
    t->most_rows = NJ_MIN(t->most_rows, 200);
    model first = random_model(t), second = model_filter(t, random_model(t), first, false), dead = some_of(t, first);
    model rows = model_filter(t, model_union(t, first, second), dead, false);
    nj_pile pile = pile_of(t, first), more = pile_of(t, second);
    assert_ok(nj_pile_absorb(t->cx, &pile, &more));
    for (size_t i = 0; i < dead.count; i++) assert_ok(nj_pile_strike(t->cx, &pile, dead.rows[i].keys));
    nj_status rc = NJ_NOMEM;
    for (size_t refused = 1; rc == NJ_NOMEM; refused += 1 + refused / 4) {
        fixture_refuse(t->f, refused);
        rc = nj_pile_compact(t->cx, &pile);
        t->f->refused_allocation = 0;
        assert_pile_holds(t, &pile, rows);
    }
    assert_ok(rc);
    nj_pile_clear(t->cx, &pile);
    nj_pile_clear(t->cx, &more);
}

static void play_ranks(trial *t)
{
    t->most_rows = NJ_MIN(t->most_rows, 1500);
    nj_relation relation = {.arity = t->depth, .unsorted.arity = t->depth};
    nj_ranks ranks = {0};
    model all = {0}, rounds[STEPS];
    const nj_rank stride = (nj_rank[]){1, 100, 100000}[random_below(t->f, 3)];
    assert_ok(nj_relation_order(t->cx, &relation, NULL, 0));
    for (int round = 0; round < STEPS; round++) {
        rounds[round] = model_filter(t, some_of(t, all), all, false);
        all = model_union(t, all, rounds[round]);
        nj_pile rows = pile_of(t, rounds[round]);
        assert_ok(nj_ranks_set(t->cx, &ranks, &rows, 1 + stride * (nj_rank)round, round < STEPS / 2));
        assert_ok(nj_relation_add(t->cx, &relation, &rows));
        nj_pile_clear(t->cx, &rows);
        if (round == STEPS / 2 - 1 || round == STEPS - 2) assert_ok(nj_ranks_freeze(t->cx, &ranks, &relation));
    }
    for (int round = 0; round < STEPS; round++)
        for (size_t i = 0; i < rounds[round].count; i++)
            assert_int_equal(nj_rank_of(&ranks, rounds[round].rows[i].keys, t->depth), 1 + stride * (nj_rank)round);
    nj_ranks_clear(t->cx, &ranks);
    nj_relation_clear(t->cx, &relation);
}

static void rows_come_and_go(void **state)
{
    run_trials(state, TRIALS, MODEL_COLUMNS, play_edits);
}

static void a_failed_merge_loses_no_row(void **state)
{
    run_trials(state, TRIALS, MODEL_COLUMNS, play_short_of_memory);
}

static void every_row_keeps_its_rank(void **state)
{
    run_trials(state, TRIALS, MODEL_COLUMNS, play_ranks);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(rows_come_and_go),
        FIXTURE_TEST(a_failed_merge_loses_no_row),
        FIXTURE_TEST(every_row_keeps_its_rank),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
