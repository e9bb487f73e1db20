/* Floats of everyday size are converted exactly in 128-bit integers, several times faster than by the C library, which
 * takes the rest. */
#include "value/numeral.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

typedef unsigned __int128 wide;

enum {
    MOST_EXACT_DIGITS = 19,    /* in 64 bits */
    LONGEST_FLOAT_BYTES = 1100 /* the exact decimal form of any double fits */
};

static const uint64_t powers_of_five[] = {1,
                                          5,
                                          25,
                                          125,
                                          625,
                                          3125,
                                          15625,
                                          78125,
                                          390625,
                                          1953125,
                                          9765625,
                                          48828125,
                                          244140625,
                                          1220703125,
                                          6103515625,
                                          30517578125,
                                          152587890625,
                                          762939453125,
                                          3814697265625,
                                          19073486328125,
                                          95367431640625,
                                          476837158203125,
                                          2384185791015625};

static unsigned digit_value(char byte)
{
    if (byte >= '0' && byte <= '9') return (unsigned)(byte - '0');
    return (byte | ' ') >= 'a' && (byte | ' ') <= 'f' ? (unsigned)((byte | ' ') - 'a' + 10) : 16;
}

static nj_numeral parse_integer(nj_kind kind, unsigned word_bits, bool negative, const char *at, const char *end,
                                nj_key *out)
{
    unsigned base = 10;
    if (end - at > 2 && at[0] == '0' && ((at[1] | ' ') == 'x' || (at[1] | ' ') == 'b')) {
        base = (at[1] | ' ') == 'x' ? 16 : 2;
        at += 2;
    }
    uint64_t magnitude = 0;
    bool overflow = false;
    for (; at < end; at++) {
        unsigned digit = digit_value(*at);
        if (digit >= base) return NJ_NUMERAL_MALFORMED;
        overflow |= __builtin_mul_overflow(magnitude, base, &magnitude);
        overflow |= __builtin_add_overflow(magnitude, digit, &magnitude);
    }
    uint64_t all_ones = UINT64_MAX >> (64 - word_bits);
    uint64_t most = kind == NJ_NUMBER ? all_ones / 2 + negative : negative ? 0 : all_ones;
    if (overflow || magnitude > most) return NJ_NUMERAL_OUT_OF_RANGE;
    *out = kind == NJ_NUMBER ? (nj_key)(negative ? -magnitude : magnitude) : nj_key_of_unsigned(magnitude);
    return NJ_NUMERAL_OK;
}

/* Digits around an optional point, few enough to be exact. */
static bool parse_plain_float(unsigned word_bits, const char *at, const char *end, double *out)
{
    uint64_t digits = 0;
    const char *point = NULL, *start = at;
    if (end - at > MOST_EXACT_DIGITS + 1) return false;
    for (; at < end; at++) {
        if (*at >= '0' && *at <= '9')
            digits = digits * 10 + (uint64_t)(*at - '0');
        else if (*at == '.' && !point)
            point = at;
        else
            return false;
    }
    ptrdiff_t digit_count = end - start - (point != NULL);
    if (digit_count == 0 || digit_count > MOST_EXACT_DIGITS) return false;
    unsigned places = point ? (unsigned)(end - point - 1) : 0;
    uint64_t five = powers_of_five[places];
    if (!digits || (word_bits == 64 && digits < UINT64_C(1) << 53)) {
        *out = (double)digits / (double)(five << places); /* both are exact, so there is one rounding */
        return true;
    }
    /* A quotient of 62 or 63 bits, whose last says whether anything remained, rounds as the exact one does. */
    int shift = 62 + __builtin_clzll(digits) - __builtin_clzll(five);
    if (shift < 0) return false;
    wide scaled = (wide)digits << shift;
    int64_t quotient = (int64_t)(scaled / five);
    quotient |= (wide)quotient * five != scaled;
    *out = ldexp(word_bits == 64 ? (double)quotient : (float)quotient, -shift - (int)places);
    return true;
}

locale_t nj_enter_c_locale(void)
{
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

void nj_leave_c_locale(locale_t previous)
{
    locale_t own = uselocale(previous);
    if (own != previous) freelocale(own);
}

static nj_numeral parse_any_float(unsigned word_bits, const char *text, size_t length, double *out)
{
    char copy[LONGEST_FLOAT_BYTES], *end = NULL;
    if (length >= sizeof copy || *text <= ' ' || *text == '-' || *text == '+') return NJ_NUMERAL_MALFORMED;
    memcpy(copy, text, length);
    copy[length] = '\0';
    locale_t previous = nj_enter_c_locale();
    errno = 0;
    *out = word_bits == 64 ? strtod(copy, &end) : strtof(copy, &end);
    bool out_of_range = errno == ERANGE && (*out == 0 || isinf(*out));
    nj_leave_c_locale(previous);
    if (end != copy + length) return NJ_NUMERAL_MALFORMED;
    return out_of_range ? NJ_NUMERAL_OUT_OF_RANGE : NJ_NUMERAL_OK;
}

nj_numeral nj_numeral_parse(nj_kind kind, unsigned word_bits, const char *text, size_t length, nj_key *out)
{
    const char *end = text + length;
    bool negative = length && *text == '-';
    if (negative || (length && *text == '+')) text++;
    if (text == end) return NJ_NUMERAL_MALFORMED;
    if (kind != NJ_FLOAT) return parse_integer(kind, word_bits, negative, text, end, out);
    double value = 0;
    nj_numeral result = NJ_NUMERAL_OK;
    if (!parse_plain_float(word_bits, text, end, &value))
        result = parse_any_float(word_bits, text, (size_t)(end - text), &value);
    *out = nj_key_of_float(negative ? -value : value);
    return result;
}

char *nj_format_long_digits(uint64_t value, char *out)
{
    out = nj_format_digits(value / 100000000, out);
    uint64_t digits = nj_spread_digits(value % 100000000) | NJ_EACH_BYTE('0');
    memcpy(out, &digits, sizeof digits);
    return out + sizeof digits;
}

/* mantissa * 2^exponent * 10^places, rounded half to even. */
static uint64_t scale_to_integer(uint64_t mantissa, int exponent, int places)
{
    wide scaled = (wide)mantissa * powers_of_five[places];
    int shift = -exponent - places;
    if (shift <= 0) return (uint64_t)(scaled << -shift);
    return (uint64_t)((scaled + ((wide)1 << (shift - 1)) - 1 + (scaled >> shift & 1)) >> shift);
}

/* A positive value that "%g" shows without an exponent. */
static char *format_plain_float(double value, int precision, char *out)
{
    int exponent = 0;
    uint64_t mantissa = (uint64_t)(frexp(value, &exponent) * 0x1p53);
    uint64_t limit = powers_of_five[precision] << precision;
    int magnitude = (exponent - 1) * 1233 >> 12; /* times the logarithm of 2: right, or one too few */
    int places = precision - 1 - magnitude;
    uint64_t digits = scale_to_integer(mantissa, exponent - 53, places);
    if (digits >= limit) digits = scale_to_integer(mantissa, exponent - 53, --places);

    char text[NJ_NUMERAL_BYTES];
    int count = (int)(nj_format_digits(digits, text) - text), whole = count - places;
    while (count > whole && text[count - 1] == '0') count--;
    if (whole <= 0) {
        memcpy(out, "0.0000", sizeof "0.0000");
        return (char *)memcpy(out + 2 - whole, text, (size_t)count) + count;
    }
    memcpy(out, text, (size_t)whole);
    if (count == whole) return out + whole;
    out[whole] = '.';
    memcpy(out + whole + 1, text + whole, (size_t)(count - whole));
    return out + count + 1;
}

static char *format_float(double value, unsigned word_bits, char *out)
{
    int precision = word_bits == 64 ? 17 : 9;
    double size = fabs(value), largest_plain = word_bits == 64 ? 1e16 : 1e8;
    if (size < largest_plain && value == (double)(int64_t)value) return nj_format_signed((int64_t)value, out);
    if (size < largest_plain && size >= 1e-4) {
        *out = '-';
        return format_plain_float(size, precision, out + (value < 0));
    }
    locale_t previous = nj_enter_c_locale();
    out += snprintf(out, NJ_NUMERAL_BYTES, "%.*g", precision, value);
    nj_leave_c_locale(previous);
    return out;
}

char *nj_numeral_format(nj_kind kind, unsigned word_bits, nj_key key, char *out)
{
    if (kind == NJ_FLOAT) return format_float(nj_float_of_key(key), word_bits, out);
    return kind == NJ_NUMBER ? nj_format_signed(key, out) : nj_format_digits(nj_unsigned_of_key(key), out);
}
