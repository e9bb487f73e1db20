/* Compares the conversions with the C library's. */
#include "support/fixture.h"
#include "value/numeral.h"
#include "value/sql/type.h"

#include <inttypes.h>
#include <stdio.h>

enum { TRIALS = 200000 };

static void expect_both_ways(nj_kind kind, unsigned word_bits, nj_key key, const char *expected)
{
    char text[NJ_NUMERAL_BYTES + 1];
    *nj_numeral_format(kind, word_bits, key, text) = '\0';
    assert_string_equal(text, expected);
    nj_key read = 0;
    assert_int_equal(nj_numeral_parse(kind, word_bits, text, strlen(text), &read), NJ_NUMERAL_OK);
    assert_int_equal(read, key);
}

static void integers_are_as_printf_writes_them(void **state)
{
    char expected[NJ_NUMERAL_BYTES];
    for (int trial = 0; trial < TRIALS; trial++) {
        uint64_t bits = random_bits(*state) >> trial % 64;
        snprintf(expected, sizeof expected, "%" PRIu64, bits);
        expect_both_ways(NJ_UNSIGNED, 64, nj_key_of_unsigned(bits), expected);
        snprintf(expected, sizeof expected, "%" PRId64, (int64_t)-bits);
        expect_both_ways(NJ_NUMBER, 64, (nj_key)-bits, expected);
    }
    expect_both_ways(NJ_NUMBER, 64, INT64_MIN, "-9223372036854775808");
}

static void expect_float(double value)
{
    char expected[NJ_NUMERAL_BYTES];
    snprintf(expected, sizeof expected, "%.17g", value + 0.0);
    expect_both_ways(NJ_FLOAT, 64, nj_key_of_float(value), expected);
    snprintf(expected, sizeof expected, "%.9g", (float)value ? (double)(float)value : 0.0);
    expect_both_ways(NJ_FLOAT, 32, nj_key_of_float((float)value), expected);
}

static void floats_are_as_printf_writes_them(void **state)
{
    for (int trial = 0; trial < TRIALS; trial++) {
        double value = ldexp((double)(random_bits(*state) >> trial % 64), (int)random_below(*state, 110) - 90);
        expect_float(trial % 3 ? value : -value);
    }
    for (int exponent = -320; exponent < 309; exponent++) {
        double power = pow(10, exponent);
        expect_float(power);
        expect_float(nextafter(power, 0));
        expect_float(nextafterf((float)power, 0));
    }
    expect_float(-INFINITY);
    expect_both_ways(NJ_FLOAT, 64, nj_key_of_float(NAN), "nan");
}

static void decimals_are_as_strtod_reads_them(void **state)
{
    for (int trial = 0; trial < TRIALS; trial++) {
        char text[32] = "";
        size_t length = 2 + random_below(*state, 22);
        for (size_t i = 0; i < length; i++)
            text[i] = (char)('0' + random_below(*state, trial % 2 ? 10 : 2) * (trial % 2 ? 1 : 5));
        text[random_below(*state, length)] = '.';
        nj_key key = 0;
        assert_int_equal(nj_numeral_parse(NJ_FLOAT, 64, text, length, &key), NJ_NUMERAL_OK);
        assert_int_equal(key, nj_key_of_float(strtod(text, NULL)));
        assert_int_equal(nj_numeral_parse(NJ_FLOAT, 32, text, length, &key), NJ_NUMERAL_OK);
        assert_int_equal(key, nj_key_of_float(strtof(text, NULL)));
    }
}

static void sql_doubles_have_the_fewest_digits(void **state)
{
    fixture *f = *state;
    nj_text text = {0};
    for (int trial = 0; trial < TRIALS / 4; trial++, text.count = 0) {
        const double digits = (double)(random_bits(f) >> trial % 64), unit = pow(10, (double)random_below(f, 22));
        const double value = (trial % 3 ? digits : -digits) / unit + 0.0;
        char expected[NJ_NUMERAL_BYTES];
        for (int precision = 15; precision <= 17; precision++) {
            snprintf(expected, sizeof expected, "%.*g", precision, value);
            if (strtod(expected, NULL) == value) break;
        }
        assert_int_equal(nj_sql_format(&f->cx, NULL, NJ_SQL_TYPE(FLOAT), nj_key_of_float(value), &text), NJ_OK);
        assert_string_equal(text.items, expected);
    }
    NJ_VEC_CLEAR(&f->cx, text);
}

static void limits_and_mistakes(void **state)
{
    (void)state;
    static const struct {
        nj_kind kind;
        unsigned word_bits;
        const char *text;
        nj_numeral expected;
    } cases[] = {{NJ_NUMBER, 64, "9223372036854775808", NJ_NUMERAL_OUT_OF_RANGE},
                 {NJ_NUMBER, 64, "-9223372036854775809", NJ_NUMERAL_OUT_OF_RANGE},
                 {NJ_NUMBER, 32, "-2147483648", NJ_NUMERAL_OK},
                 {NJ_NUMBER, 32, "2147483648", NJ_NUMERAL_OUT_OF_RANGE},
                 {NJ_UNSIGNED, 32, "0xFFFFFFFF", NJ_NUMERAL_OK},
                 {NJ_UNSIGNED, 32, "4294967296", NJ_NUMERAL_OUT_OF_RANGE},
                 {NJ_UNSIGNED, 64, "18446744073709551616", NJ_NUMERAL_OUT_OF_RANGE},
                 {NJ_UNSIGNED, 64, "-1", NJ_NUMERAL_OUT_OF_RANGE},
                 {NJ_FLOAT, 32, "1e39", NJ_NUMERAL_OUT_OF_RANGE},
                 {NJ_FLOAT, 64, "1e-400", NJ_NUMERAL_OUT_OF_RANGE},
                 {NJ_NUMBER, 64, "0x", NJ_NUMERAL_MALFORMED},
                 {NJ_NUMBER, 64, "0b2", NJ_NUMERAL_MALFORMED},
                 {NJ_NUMBER, 64, "-", NJ_NUMERAL_MALFORMED},
                 {NJ_FLOAT, 64, ".", NJ_NUMERAL_MALFORMED},
                 {NJ_FLOAT, 64, "--1", NJ_NUMERAL_MALFORMED},
                 {NJ_FLOAT, 64, "0.12e", NJ_NUMERAL_MALFORMED}};
    for (size_t i = 0; i < NJ_COUNT(cases); i++)
        assert_int_equal(
            nj_numeral_parse(cases[i].kind, cases[i].word_bits, cases[i].text, strlen(cases[i].text), &(nj_key){0}),
            cases[i].expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(integers_are_as_printf_writes_them), FIXTURE_TEST(floats_are_as_printf_writes_them),
        FIXTURE_TEST(decimals_are_as_strtod_reads_them), FIXTURE_TEST(sql_doubles_have_the_fewest_digits),
        cmocka_unit_test(limits_and_mistakes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
