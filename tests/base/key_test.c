#include "base/key.h"
#include "support/fixture.h"

#include <float.h>

static void unsigned_keys_keep_order(void **state)
{
    fixture *f = *state;
    for (int i = 0; i < 10000; i++) {
        uint64_t a = random_bits(f) >> (i % 3), b = i % 2 ? random_bits(f) : UINT64_MAX * (uint64_t)(i % 4 / 2);
        assert_int_equal(nj_unsigned_of_key(nj_key_of_unsigned(a)), a);
        assert_int_equal(nj_key_of_unsigned(a) < nj_key_of_unsigned(b), a < b);
    }
}

static void float_keys_keep_order(void **state)
{
    fixture *f = *state;
    const double rising[] = {-INFINITY, -DBL_MAX, -1, -DBL_TRUE_MIN, 0, DBL_TRUE_MIN, 1, DBL_MAX, INFINITY, NAN};
    for (size_t i = 1; i < NJ_COUNT(rising); i++)
        assert_true(nj_key_of_float(rising[i - 1]) < nj_key_of_float(rising[i]));

    for (int i = 0; i < 10000; i++) {
        uint64_t bits[] = {random_bits(f), random_bits(f)};
        double pair[2];
        memcpy(pair, bits, sizeof pair);
        if (isnan(pair[0]) || isnan(pair[1])) continue;
        assert_true(nj_float_of_key(nj_key_of_float(pair[0])) == pair[0]);
        assert_int_equal(nj_key_of_float(pair[0]) < nj_key_of_float(pair[1]), pair[0] < pair[1]);
    }
}

static void there_is_one_zero_and_one_nan(void **state)
{
    (void)state;
    assert_int_equal(nj_key_of_float(-0.0), nj_key_of_float(0.0));
    assert_int_equal(nj_key_of_float(-NAN), nj_key_of_float(nan("1")));
    assert_true(isnan(nj_float_of_key(nj_key_of_float(NAN))));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(unsigned_keys_keep_order),
        FIXTURE_TEST(float_keys_keep_order),
        cmocka_unit_test(there_is_one_zero_and_one_nan),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
