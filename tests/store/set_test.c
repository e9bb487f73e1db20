/* Sets in every form, the kernels that combine them, and the accumulator. */
#include "model.h"

enum { TRIALS = 2400, MOST_BITMAP_KEYS = 1 << 18, MOST_SETS = 12 };

static void *array_with_slack(trial *t, size_t bytes)
{
    char *array = trial_alloc(t, bytes + NJ_SLACK_BYTES);
    memset(array + bytes, (int)random_below(t->f, 256), NJ_SLACK_BYTES);
    return array;
}

/* The keys, of which there are some, in a form chosen at random among those that can hold them. */
static nj_set set_from_model(trial *t, model keys)
{
    nj_key low = keys.rows[0].keys[0], high = keys.rows[keys.count - 1].keys[0];
    uint32_t count = (uint32_t)keys.count;
    uint64_t span = nj_distance(low, high);
    if (span == count - 1 && random_below(t->f, 2)) return (nj_set){NULL, low, count, NJ_INTERVAL};
    if (span < MOST_BITMAP_KEYS && !random_below(t->f, 3)) {
        nj_key base = low & ~INT64_C(63);
        uint32_t word_count = (uint32_t)((high - base) / 64 + 1);
        nj_word *words = array_with_slack(t, word_count * sizeof *words);
        for (size_t i = 0; i < count; i++) {
            nj_key bit = keys.rows[i].keys[0] - base;
            words[bit / 64] |= UINT64_C(1) << bit % 64;
        }
        return (nj_set){words, base, count, word_count << 2 | NJ_BITMAP};
    }
    nj_key base = nj_narrow_base(low);
    if (nj_fits_narrow(base, low, high) && random_below(t->f, 3)) {
        nj_narrow *offsets = array_with_slack(t, count * sizeof *offsets);
        for (size_t i = 0; i < count; i++) offsets[i] = (int32_t)(keys.rows[i].keys[0] - base);
        return (nj_set){offsets, base, count, NJ_NARROW};
    }
    nj_key *wide = array_with_slack(t, count * sizeof *wide);
    for (size_t i = 0; i < count; i++) wide[i] = keys.rows[i].keys[0];
    return nj_wide_set(wide, count);
}

static model some_keys(trial *t, model near)
{
    model keys = {0};
    while (!keys.count) keys = model_overlapping(t, near);
    return keys;
}

static void assert_set_holds(trial *t, const nj_set *set, model expected)
{
    assert_int_equal(set->count, expected.count);
    if (!expected.count) return;
    assert_int_equal(nj_set_first(set), expected.rows[0].keys[0]);
    assert_int_equal(nj_set_last(set), expected.rows[expected.count - 1].keys[0]);
    size_t limit = 1 + random_below(t->f, 200), seen = 0;
    nj_key *keys = trial_alloc(t, limit * sizeof *keys);
    for (uint64_t at = 0; seen < expected.count;) {
        size_t count = t->cx->host->kernels->read(set, &at, keys, limit);
        assert_in_range(count, 1, NJ_MIN(limit, expected.count - seen));
        for (size_t i = 0; i < count; i++) assert_int_equal(keys[i], expected.rows[seen++].keys[0]);
    }
}

static void search_and_filter(trial *t)
{
    model a = some_keys(t, (model){0}), b = some_keys(t, a);
    nj_set first = set_from_model(t, a), second = set_from_model(t, b);
    assert_set_holds(t, &first, a);
    for (size_t i = 0; i < b.count; i++)
        assert_int_equal(nj_set_contains(&first, b.rows[i].keys[0]), model_contains(a, &b.rows[i]));

    bool keep = random_below(t->f, 2), in_place = first.data && random_below(t->f, 2);
    void *buffer = in_place ? (void *)first.data : trial_alloc(t, nj_set_bytes(&first));
    nj_set result = t->cx->host->kernels->filter(&first, &second, keep, buffer);
    assert_set_holds(t, &result, model_filter(t, a, b, keep));
}

static void clip(trial *t)
{
    model keys = some_keys(t, (model){0}), bounds = some_keys(t, keys), inside = {keys.rows, 0};
    nj_set set = set_from_model(t, keys);
    size_t from = random_below(t->f, bounds.count), to = from + random_below(t->f, bounds.count - from);
    nj_key low = random_below(t->f, 8) ? bounds.rows[from].keys[0] : INT64_MIN;
    nj_key high = random_below(t->f, 8) ? bounds.rows[to].keys[0] : INT64_MAX;
    for (size_t i = 0; i < keys.count; i++)
        if (low <= keys.rows[i].keys[0] && keys.rows[i].keys[0] <= high) inside.rows[inside.count++] = keys.rows[i];
    nj_set result = t->cx->host->kernels->clip(&set, low, high, trial_alloc(t, nj_set_bytes(&set)));
    assert_set_holds(t, &result, inside);
}

static void accumulate(trial *t)
{
    nj_accumulator accumulator = {0};
    t->most_rows = NJ_MIN(t->most_rows, 1000);
    for (int use = 0; use < 2; use++) { /* the second must not see what the first left */
        nj_set sets[MOST_SETS], minus[MOST_SETS], result;
        size_t set_count = 1 + random_below(t->f, use ? 3 : MOST_SETS), minus_count = random_below(t->f, 3);
        model expected = {0};
        for (size_t i = 0; i < set_count; i++) {
            model keys = some_keys(t, (model){0});
            sets[i] = set_from_model(t, keys);
            expected = model_union(t, expected, keys);
        }
        for (size_t i = 0; i < minus_count; i++) {
            model keys = some_keys(t, expected);
            minus[i] = set_from_model(t, keys);
            expected = model_filter(t, expected, keys, false);
        }
        assert_ok(nj_accumulate(t->cx, &accumulator, sets, set_count, minus, minus_count, &result));
        assert_set_holds(t, &result, expected);
    }
    nj_accumulator_clear(t->cx, &accumulator);
}

static void sets_are_searched_intersected_and_subtracted(void **state)
{
    run_trials(state, TRIALS, 1, search_and_filter);
}

static void sets_are_clipped(void **state)
{
    run_trials(state, TRIALS, 1, clip);
}

static void the_accumulator_unites_and_subtracts(void **state)
{
    run_trials(state, TRIALS, 1, accumulate);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(sets_are_searched_intersected_and_subtracted),
        FIXTURE_TEST(sets_are_clipped),
        FIXTURE_TEST(the_accumulator_unites_and_subtracts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
