#include "value/sql/type.h"

#include "value/notation.h"
#include "value/numeral.h"
#include "value/sql/calendar.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

nj_sql_type_name nj_sql_name_type(nj_sql_type type)
{
    static const char *const names[] = {
        [NJ_TYPE_INTEGER] = "INTEGER", [NJ_TYPE_FLOAT] = "DOUBLE",        [NJ_TYPE_TEXT] = "TEXT",
        [NJ_TYPE_NULL] = "NULL",       [NJ_TYPE_BOOLEAN] = "BOOLEAN",     [NJ_TYPE_DECIMAL] = "DECIMAL",
        [NJ_TYPE_DATE] = "DATE",       [NJ_TYPE_TIMESTAMP] = "TIMESTAMP", [NJ_TYPE_INTERVAL] = "INTERVAL"};
    nj_sql_type_name name;
    if (type.base == NJ_TYPE_DECIMAL && !type.is_loose)
        snprintf(name.text, sizeof name.text, "DECIMAL(%u,%u)", type.limit ? type.limit : NJ_SQL_DIGITS, type.scale);
    else if (type.base == NJ_TYPE_TEXT && type.limit)
        snprintf(name.text, sizeof name.text, "VARCHAR(%u)", type.limit);
    else
        snprintf(name.text, sizeof name.text, "%s", names[type.base]);
    return name;
}

int64_t nj_power_of_ten(unsigned exponent)
{
    int64_t power = 1;
    while (exponent--) power *= 10;
    return power;
}

int64_t nj_divide_rounding(int64_t dividend, int64_t divisor)
{
    int64_t rest = llabs(dividend % divisor);
    return dividend / divisor + (rest < divisor - rest ? 0 : dividend < 0 ? -1 : 1);
}

size_t nj_character_count(nj_slice text)
{
    size_t count = 0;
    for (size_t i = 0; i < text.length; i++) count += (text.text[i] & 0xC0) != 0x80;
    return count;
}

static nj_sql_outcome check_precision(nj_sql_type type, nj_key digits)
{
    if (!type.limit || type.limit > NJ_SQL_DIGITS) return NJ_SQL_HAS_VALUE;
    int64_t bound = nj_power_of_ten(type.limit);
    return digits > -bound && digits < bound ? NJ_SQL_HAS_VALUE : NJ_SQL_OUT_OF_RANGE;
}

static nj_sql_outcome parse_double(nj_slice text, nj_key *out)
{
    nj_numeral read = nj_numeral_parse(NJ_FLOAT, 64, text.text, text.length, out);
    return read == NJ_NUMERAL_OK          ? NJ_SQL_HAS_VALUE
           : read == NJ_NUMERAL_MALFORMED ? NJ_SQL_MALFORMED
                                          : NJ_SQL_OUT_OF_RANGE;
}

/* Reads the digits at `*at`, up to a bound that no exponent of a decimal comes near. */
static bool parse_exponent(const char *at, const char *end, long *out)
{
    bool is_negative = at < end && *at == '-';
    at += at < end && (*at == '-' || *at == '+');
    if (at == end) return false;
    for (*out = 0; at < end && *at >= '0' && *at <= '9'; at++) *out = NJ_MIN(*out * 10 + (*at - '0'), 1000);
    if (is_negative) *out = -*out;
    return at == end;
}

static nj_sql_outcome parse_exact(nj_sql_type type, nj_slice text, nj_key *out)
{
    const char *at = text.text, *end = at + text.length, *point = NULL;
    bool is_negative = at < end && *at == '-', is_decimal = type.base == NJ_TYPE_DECIMAL;
    at += at < end && (*at == '-' || *at == '+');
    const char *stop = at;
    uint64_t whole = 0;
    for (; stop < end && *stop >= '0' && *stop <= '9'; stop++) whole = 10 * whole + (uint64_t)(*stop - '0');
    if (stop == end && !is_decimal && stop > at && stop - at <= NJ_SQL_DIGITS)
        return *out = is_negative ? -(nj_key)whole : (nj_key)whole, check_precision(type, *out);
    for (; stop < end && ((*stop >= '0' && *stop <= '9') || (*stop == '.' && is_decimal && !point)); stop++)
        if (*stop == '.') point = stop;
    long exponent = 0;
    if (stop - at == (point != NULL)) return NJ_SQL_MALFORMED;
    if (stop < end && !(is_decimal && (*stop | 0x20) == 'e' && parse_exponent(stop + 1, end, &exponent)))
        return NJ_SQL_MALFORMED;

    /* The digits are gathered below zero, where there is room for one more. */
    int64_t digits = 0;
    bool overflows = false, rounds_up = false, loses_digits = false;
    long wanted = ((point ? point : stop) - at) + exponent + type.scale;
    for (; at < stop; at++) {
        if (at == point) continue;
        if (wanted > 0)
            overflows |=
                __builtin_mul_overflow(digits, 10, &digits) || __builtin_sub_overflow(digits, *at - '0', &digits);
        rounds_up |= wanted == 0 && *at >= '5';
        loses_digits |= wanted-- <= 0 && *at != '0';
    }
    for (; wanted > 0; wanted--) overflows |= __builtin_mul_overflow(digits, 10, &digits);
    if (loses_digits && type.is_loose) return NJ_SQL_TOO_PRECISE;
    overflows |= __builtin_sub_overflow(digits, (int)rounds_up, &digits);
    overflows |= __builtin_mul_overflow(digits, is_negative ? 1 : -1, out);
    return overflows ? NJ_SQL_OUT_OF_RANGE : check_precision(type, *out);
}

static nj_sql_outcome parse_boolean(nj_slice text, nj_key *out)
{
    static const char *const words[] = {"false", "true", "f", "t", "no", "yes", "n", "y", "off", "on", "0", "1"};
    for (size_t i = 0; i < NJ_COUNT(words); i++) {
        if (strlen(words[i]) != text.length || strncasecmp(words[i], text.text, text.length) != 0) continue;
        *out = (nj_key)(i % 2);
        return NJ_SQL_HAS_VALUE;
    }
    return NJ_SQL_MALFORMED;
}

nj_sql_outcome nj_sql_parse_value(nj_sql_type type, nj_slice text, nj_key *out)
{
    text = nj_slice_trim(text);
    switch (type.base) {
    case NJ_TYPE_FLOAT: return parse_double(text, out);
    case NJ_TYPE_BOOLEAN: return parse_boolean(text, out);
    case NJ_TYPE_INTERVAL: return nj_interval_parse(text, out);
    case NJ_TYPE_TIMESTAMP: return nj_timestamp_parse(text, out);
    case NJ_TYPE_DATE: {
        nj_sql_outcome outcome = nj_timestamp_parse(text, out);
        *out = nj_floor_divide(*out, NJ_DAY);
        return outcome;
    }
    default: return parse_exact(type, text, out);
    }
}

enum { SURE_DIGITS = 15, ALL_DIGITS = 17 }; /* of a double */

/* `digits` with `scale` of them after the point, and with `trims` no zero at its end. Returns the end of the text. */
static char *format_scaled(int64_t digits, unsigned scale, bool trims, char out[NJ_NUMERAL_BYTES])
{
    for (; trims && scale && digits % 10 == 0; scale--) digits /= 10;
    if (!scale) return nj_format_signed(digits, out);
    const uint64_t unit = (uint64_t)nj_power_of_ten(scale), size = digits < 0 ? -(uint64_t)digits : (uint64_t)digits;
    *out = '-';
    char *point = nj_format_digits(size / unit, out + (digits < 0));
    char *end = nj_format_digits(unit + size % unit, point); /* its first digit holds the point's place */
    *point = '.';
    return end;
}

/* Most doubles were written with few digits. Those, and the unit, are exact as doubles, so their quotient is what the
 * text reads back as. */
static bool format_short_double(double value, char out[NJ_NUMERAL_BYTES])
{
    const double size = fabs(value), limit = 1e15;
    if (!(size >= 1e-4 && size < limit)) return false; /* it would have an exponent */
    unsigned scale = 0;
    double unit = 1;
    for (; size * unit < limit / 10; scale++) unit *= 10;
    const double digits = round(value * unit);
    if (digits / unit != value) return false;
    *format_scaled((int64_t)digits, scale, true, out) = '\0';
    return true;
}

/* The fewest digits that read back as the same number, if that many do. */
static void format_double(double value, int most_digits, char out[NJ_NUMERAL_BYTES])
{
    if (format_short_double(value, out)) return;
    if (!isfinite(value)) {
        snprintf(out, NJ_NUMERAL_BYTES, "%s", isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity");
        return;
    }
    locale_t previous = nj_enter_c_locale();
    for (int digits = SURE_DIGITS; digits <= most_digits; digits++) {
        snprintf(out, NJ_NUMERAL_BYTES, "%.*g", digits, value);
        if (strtod(out, NULL) == value) break;
    }
    nj_leave_c_locale(previous);
}

static nj_sql_outcome convert_double(nj_sql_type from, nj_sql_type to, double value, nj_key *out)
{
    if (to.base == NJ_TYPE_INTEGER) {
        if (!(value >= -0x1p63 && value < 0x1p63)) return NJ_SQL_OUT_OF_RANGE;
        *out = (nj_key)(from.is_loose ? round(value) : nearbyint(value));
        return NJ_SQL_HAS_VALUE;
    }
    char text[NJ_NUMERAL_BYTES]; /* 2.675 is rounded as it is written, not as the number just below that it is */
    if (!isfinite(value)) return NJ_SQL_OUT_OF_RANGE;
    format_double(value, to.is_loose ? SURE_DIGITS : ALL_DIGITS, text);
    return parse_exact(to, (nj_slice){text, strlen(text)}, out);
}

nj_sql_outcome nj_sql_convert(nj_sql_type from, nj_sql_type to, nj_key key, nj_key *out)
{
    *out = key;
    if (from.base == NJ_TYPE_FLOAT) return convert_double(from, to, nj_float_of_key(key), out);
    if (to.base == NJ_TYPE_FLOAT) {
        *out = nj_key_of_float((double)key / (double)nj_power_of_ten(from.scale));
    } else if (to.base == NJ_TYPE_BOOLEAN) {
        *out = key != 0;
    } else if (to.base == NJ_TYPE_TIMESTAMP) {
        *out = key * NJ_DAY;
    } else if (to.base == NJ_TYPE_DATE) {
        *out = nj_floor_divide(key, NJ_DAY);
    } else if (to.scale < from.scale) {
        int64_t unit = nj_power_of_ten(from.scale - to.scale);
        if (to.is_loose && key % unit) return NJ_SQL_TOO_PRECISE;
        *out = nj_divide_rounding(key, unit);
    } else if (__builtin_mul_overflow(key, nj_power_of_ten(to.scale - from.scale), out)) {
        return NJ_SQL_OUT_OF_RANGE;
    }
    return check_precision(to, *out);
}

nj_sql_outcome nj_sql_read_datum(const nj_datum *datum, nj_sql_type *type, nj_key *out)
{
    *type = (nj_sql_type){.base = datum->type == NJ_TYPE_UNSIGNED ? NJ_TYPE_INTEGER : datum->type};
    *out = datum->integer;
    switch (datum->type) {
    case NJ_TYPE_INTEGER: return NJ_SQL_HAS_VALUE;
    case NJ_TYPE_UNSIGNED: return *out < 0 ? NJ_SQL_OUT_OF_RANGE : NJ_SQL_HAS_VALUE;
    case NJ_TYPE_FLOAT: *out = nj_key_of_float(datum->real); return NJ_SQL_HAS_VALUE;
    case NJ_TYPE_BOOLEAN: *out = *out != 0; return NJ_SQL_HAS_VALUE;
    case NJ_TYPE_DATE: return nj_date_check(*out);
    case NJ_TYPE_TIMESTAMP: return nj_date_check(nj_floor_divide(*out, NJ_DAY));
    case NJ_TYPE_DECIMAL:
        type->scale = (uint8_t)datum->count;
        return datum->count > NJ_SQL_DIGITS ? NJ_SQL_OUT_OF_RANGE : NJ_SQL_HAS_VALUE;
    case NJ_TYPE_INTERVAL:
        if (__builtin_mul_overflow(datum->interval.days, NJ_DAY, out) ||
            __builtin_add_overflow(*out, datum->interval.microseconds, out))
            return NJ_SQL_OUT_OF_RANGE;
        return nj_interval_make(datum->interval.months, *out, out);
    default: return NJ_SQL_MALFORMED;
    }
}

nj_datum nj_sql_datum(const nj_values *values, nj_sql_type type, nj_key key)
{
    nj_datum datum = {.type = type.base, .count = type.scale, .integer = key};
    for (; type.is_loose && datum.count && datum.integer % 10 == 0; datum.count--) datum.integer /= 10;
    if (type.base == NJ_TYPE_FLOAT) datum = (nj_datum){.type = NJ_TYPE_FLOAT, .count = 1, .real = nj_float_of_key(key)};
    if (type.base == NJ_TYPE_TEXT) datum.text.bytes = nj_symbol_text(values, key, &datum.text.length);
    if (type.base == NJ_TYPE_INTERVAL) {
        datum.interval.months = (int32_t)nj_interval_months(key);
        datum.interval.days = (int32_t)(nj_interval_microseconds(key) / NJ_DAY);
        datum.interval.microseconds = nj_interval_microseconds(key) % NJ_DAY;
    }
    return datum;
}

nj_status nj_sql_format(nj_ctx *cx, const nj_values *values, nj_sql_type type, nj_key key, nj_text *out)
{
    char text[NJ_NUMERAL_BYTES];
    switch (type.base) {
    case NJ_TYPE_TEXT: return nj_value_format(cx, values, nj_primitive_type(NJ_SYMBOL), key, out);
    case NJ_TYPE_BOOLEAN: return nj_text_format(cx, out, "%s", key ? "true" : "false");
    case NJ_TYPE_DATE: return nj_date_format(cx, key, out);
    case NJ_TYPE_TIMESTAMP: return nj_timestamp_format(cx, key, out);
    case NJ_TYPE_INTERVAL: return nj_interval_format(cx, key, out);
    case NJ_TYPE_FLOAT:
        format_double(nj_float_of_key(key), ALL_DIGITS, text);
        return nj_text_append(cx, out, text, strlen(text));
    default: return nj_text_append(cx, out, text, (size_t)(format_scaled(key, type.scale, type.is_loose, text) - text));
    }
}

nj_status nj_sql_describe_outcome(nj_ctx *cx, nj_sql_outcome outcome, nj_sql_type type, const nj_slice *text,
                                  nj_text *out)
{
    enum { SHOWN_BYTES = 60 };
    static const char *const causes[] = {
        [NJ_SQL_DIVISION_BY_ZERO] = "division by zero",
        [NJ_SQL_BAD_ARGUMENT] = "an argument is outside the function's domain",
        [NJ_SQL_MIXED_INTERVAL] = "an interval holds either months or days and time, not both",
        [NJ_SQL_SEVERAL_ROWS] = "a subquery that is used as a value gave more than one row"};
    static const char *const faults[] = {[NJ_SQL_OUT_OF_RANGE] = "is out of range for",
                                         [NJ_SQL_MALFORMED] = "is not a valid",
                                         [NJ_SQL_TOO_PRECISE] = "has more than 4 decimal places, too many for a bare",
                                         [NJ_SQL_TOO_LONG] = "is too long for"};
    if (causes[outcome]) return nj_text_format(cx, out, "%s", causes[outcome]);
    const bool is_cut = type.base == NJ_TYPE_DECIMAL && type.limit > NJ_SQL_DIGITS;
    const char *note = is_cut ? ", as a decimal holds 18 digits at most" : "";
    if (!text) return nj_text_format(cx, out, "a value %s %s%s", faults[outcome], nj_sql_name_type(type).text, note);
    size_t shown = 0;
    while (shown < text->length && (unsigned char)text->text[shown] >= ' ' &&
           (shown < SHOWN_BYTES || (text->text[shown] & 0xC0) == 0x80))
        shown++;
    return nj_text_format(cx, out, "\"%.*s%s\" %s %s%s", (int)shown, text->text, shown < text->length ? "..." : "",
                          faults[outcome], nj_sql_name_type(type).text, note);
}
