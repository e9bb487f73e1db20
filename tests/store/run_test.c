#include "model.h"

enum { TRIALS = 480, MOST_RUNS = 5 };

static void assert_run_holds(trial *t, nj_run *run, unsigned depth, model expected)
{
    assert_same_rows(scan_run(t, run), expected);
    if (random_below(t->f, 3)) assert_ok(nj_run_build_directory(t->cx, run));
    assert_view_holds(t, &(nj_view){(const nj_run *[]){run}, 1, 1}, depth, expected);
}

static void sort(trial *t)
{
    model first = random_rows(t), second = random_rows(t);
    nj_rows rows = {.arity = t->depth}, more = rows;
    assert_ok(rows_from_model(t, first, &rows));
    assert_ok(rows_from_model(t, second, &more));
    assert_ok(nj_rows_take(t->cx, &rows, &more));
    nj_rows_clear(t->cx, &more);

    unsigned columns[MODEL_COLUMNS], depth = 1 + (unsigned)random_below(t->f, t->depth);
    shuffle_columns(t, columns);
    nj_run run = {0};
    assert_ok(nj_run_from_rows(t->cx, &rows, columns, depth, &run));
    assert_run_holds(t, &run, depth, model_project(t, model_union(t, first, second), columns, depth));
    nj_run_clear(t->cx, &run);
}

static void unite_and_subtract(trial *t)
{
    nj_run runs[MOST_RUNS] = {0}, run = {0};
    size_t run_count = 0;
    model expected = {0};
    for (size_t wanted = 2 + random_below(t->f, MOST_RUNS - 1); run_count < wanted;) {
        model rows = random_below(t->f, 2) ? random_model(t) : model_overlapping(t, expected);
        if (rows.count) runs[run_count++] = run_from_model(t, rows);
        expected = model_union(t, expected, rows);
    }
    assert_ok(nj_run_unite(t->cx, runs, run_count, &run));
    assert_run_holds(t, &run, t->depth, expected);

    model dead_rows = model_overlapping(t, expected);
    nj_run dead = run_from_model(t, dead_rows);
    assert_ok(nj_run_subtract(t->cx, &run, &dead));
    assert_run_holds(t, &run, t->depth, model_filter(t, expected, dead_rows, false));
    nj_run_clear(t->cx, &dead);
    nj_run_clear(t->cx, &run);
}

static void gather_row(trial *t, nj_gather *gather, const nj_key *keys)
{
    assert_ok(nj_gather_reserve(t->cx, gather, 1));
    for (unsigned column = 0; column < gather->column_count; column++)
        nj_gather_column(gather, column)[gather->count] = keys[column];
    gather->count++;
}

static void gather_leaves(trial *t, nj_gather *gather, const nj_run *run)
{
    for (size_t i = 0; i < run->chunks.count; i++) {
        nj_leaf_walk walk;
        nj_leaf_walk_init(&walk, run->chunks.items[i]);
        for (uint32_t leaf = 0; leaf < nj_chunk_leaf_count(walk.chunk); leaf++) {
            nj_set set = nj_leaf_walk_to(&walk, leaf);
            gather_row(t, gather, walk.prefix);
            gather->sets.items[gather->count - 1] = set;
        }
    }
}

static void gather_new_rows(trial *t)
{
    bool as_sets = random_below(t->f, 2);
    nj_run sources[3] = {0}, run = {0};
    nj_gather gather = {0};
    model all = {0};
    nj_gather_start(&gather, t->depth, as_sets);
    for (size_t i = 0; i < NJ_COUNT(sources); i++) {
        model rows = random_rows(t);
        all = model_union(t, all, rows);
        if (as_sets) sources[i] = run_from_model(t, rows);
        gather_leaves(t, &gather, &sources[i]);
        for (size_t row = 0; !as_sets && row < rows.count; row++) gather_row(t, &gather, rows.rows[row].keys);
    }
    model known_rows = model_overlapping(t, all);
    nj_run known = run_from_model(t, known_rows);
    assert_ok(nj_builder_start(t->cx, &gather.builder, t->depth, &run));
    assert_ok(nj_gather_flush(t->cx, &gather, &(nj_view){(const nj_run *[]){&known}, 1, 1}));
    assert_ok(nj_builder_cut(t->cx, &gather.builder));
    assert_run_holds(t, &run, t->depth, model_filter(t, all, known_rows, false));

    nj_gather_clear(t->cx, &gather);
    nj_run_clear(t->cx, &known);
    nj_run_clear(t->cx, &run);
    for (size_t i = 0; i < NJ_COUNT(sources); i++) nj_run_clear(t->cx, &sources[i]);
}

static void subtract_short_of_memory(trial *t)
{
    t->most_rows = NJ_MIN(t->most_rows, 100);
    model rows = random_model(t), dead_rows = model_overlapping(t, rows);
    nj_run run = run_from_model(t, rows), dead = run_from_model(t, dead_rows);
    for (size_t refused = 1;; refused++) {
        fixture_refuse(t->f, refused);
        nj_status rc = nj_run_subtract(t->cx, &run, &dead);
        t->f->refused_allocation = 0;
        if (rc == NJ_OK) break;
        assert_int_equal(rc, NJ_NOMEM);
        assert_same_rows(scan_run(t, &run), rows);
    }
    assert_same_rows(scan_run(t, &run), model_filter(t, rows, dead_rows, false));
    nj_run_clear(t->cx, &dead);
    nj_run_clear(t->cx, &run);
}

static void rows_are_sorted_in_any_column_order(void **state)
{
    run_trials(state, TRIALS, MODEL_COLUMNS, sort);
}

static void runs_are_united_and_subtracted(void **state)
{
    run_trials(state, TRIALS, MODEL_COLUMNS, unite_and_subtract);
}

static void a_gather_keeps_only_new_rows(void **state)
{
    run_trials(state, TRIALS, MODEL_COLUMNS, gather_new_rows);
}

static void a_failed_subtraction_changes_nothing(void **state)
{
    run_trials(state, TRIALS / 5, MODEL_COLUMNS, subtract_short_of_memory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(rows_are_sorted_in_any_column_order),
        FIXTURE_TEST(runs_are_united_and_subtracted),
        FIXTURE_TEST(a_gather_keeps_only_new_rows),
        FIXTURE_TEST(a_failed_subtraction_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
