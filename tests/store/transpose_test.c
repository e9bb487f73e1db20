/* Dense piles of two columns, exchanged as bit matrices. */
#include "model.h"
#include "store/relation.h"
#include "store/transpose.h"

enum { TRIALS = 48 };

/* A rectangle of random bits with some sparse rows, anywhere among the keys and at both their ends. */
static model dense_rows(trial *t)
{
    uint64_t sizes[] = {40 + random_below(t->f, 200), 100 + random_below(t->f, 1100)}, origins[2];
    for (size_t i = 0; i < 2; i++) {
        const uint64_t choices[] = {t->domains[i].origin >> 2, -(sizes[i] / 2), (uint64_t)INT64_MIN,
                                    INT64_MAX - sizes[i] + 1};
        origins[i] = choices[random_below(t->f, NJ_COUNT(choices))];
    }
    model rows = {trial_alloc(t, sizes[0] * sizes[1] * sizeof(model_row)), 0};
    for (uint64_t x = 0; x < sizes[0]; x++)
        for (uint64_t y = 0, rarity = x % 5 ? 3 : 100; y < sizes[1]; y++)
            if (!random_below(t->f, rarity))
                rows.rows[rows.count++] = (model_row){{(nj_key)(origins[0] + x), (nj_key)(origins[1] + y)}};
    return model_union(t, rows, (model){0});
}

static void transpose_two_runs_and_a_tail(trial *t)
{
    t->depth = 2;
    model all = dense_rows(t), halves[2];
    nj_pile from = {.depth = 2}, to = {.depth = 2};
    for (size_t half = 0; half < 2; half++) {
        halves[half] = (model){trial_alloc(t, all.count * sizeof(model_row)), 0};
        for (size_t i = 1; i < all.count; i++)
            if ((i % 9 == 0) == half) halves[half].rows[halves[half].count++] = all.rows[i];
        nj_run run = run_from_model(t, halves[half]);
        assert_ok(nj_pile_take_run(t->cx, &from, &run));
    }
    assert_ok(nj_pile_insert(t->cx, &from, all.rows[0].keys));

    assert_ok(nj_pile_transpose(t->cx, &from, &to));
    assert_int_equal(to.runs.count, 1);
    assert_same_rows(scan_run(t, to.runs.items), model_project(t, all, (unsigned[]){1, 0}, 2));
    nj_pile_clear(t->cx, &from);
    nj_pile_clear(t->cx, &to);
}

static void every_row_is_exchanged(void **state)
{
    run_trials(state, TRIALS, 2, transpose_two_runs_and_a_tail);
}

int main(void)
{
    const struct CMUnitTest tests[] = {FIXTURE_TEST(every_row_is_exchanged)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
