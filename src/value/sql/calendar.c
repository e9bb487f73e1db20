#include "value/sql/calendar.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

enum {
    FIRST_DAY = -719162,      /* 0001-01-01 */
    LAST_DAY = 2932896,       /* 9999-12-31 */
    DAYS_FROM_MARCH = 719468, /* from 0000-03-01 to 1970; a year that starts in March has its leap day last */
    DAYS_IN_400_YEARS = 146097,
    LONGEST_YEARS = 100000 /* of an interval */
};

#define MINUTE (60 * NJ_SECOND)
#define HOUR (60 * MINUTE)

typedef struct civil {
    int64_t year, month, day;
} civil;

static const int64_t unit_months[NJ_NO_TIME_UNIT] = {[NJ_YEARS] = 12, [NJ_QUARTERS] = 3, [NJ_MONTHS] = 1};
static const int64_t unit_microseconds[NJ_NO_TIME_UNIT] = {
    [NJ_WEEKS] = 7 * NJ_DAY,  [NJ_DAYS] = NJ_DAY,       [NJ_HOURS] = HOUR,    [NJ_MINUTES] = MINUTE,
    [NJ_SECONDS] = NJ_SECOND, [NJ_MILLISECONDS] = 1000, [NJ_MICROSECONDS] = 1};

nj_time_unit nj_time_unit_named(nj_slice name)
{
    static const char *const names[][2] = {
        {"year", "yr"},      {"quarter", "qtr"},   {"month", "mon"},  {"week", "w"},           {"day", "d"},
        {"hour", "hr"},      {"minute", "min"},    {"second", "sec"}, {"millisecond", "msec"}, {"microsecond", "usec"},
        {"dow", "dow"},      {"isodow", "isodow"}, {"doy", "doy"},    {"isoyear", "isoyear"},  {"decade", "dec"},
        {"century", "cent"}, {"epoch", "epoch"}};
    name.length -= name.length && (name.text[name.length - 1] | 0x20) == 's';
    for (size_t i = 0; i < 2 * NJ_COUNT(names); i++) {
        const char *known = names[i / 2][i % 2];
        if (strlen(known) == name.length && !strncasecmp(known, name.text, name.length)) return (nj_time_unit)(i / 2);
    }
    return NJ_NO_TIME_UNIT;
}

static int64_t days_of(civil date)
{
    int64_t year = date.year - (date.month <= 2), month = (date.month + 9) % 12;
    return 365 * year + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + date.day - 1 - DAYS_FROM_MARCH;
}

static civil civil_of(int64_t days)
{
    int64_t quarters = 4 * (days + DAYS_FROM_MARCH) + 3, century = quarters / DAYS_IN_400_YEARS;
    int64_t in_century = quarters % DAYS_IN_400_YEARS | 3, in_year = in_century % 1461 / 4;
    int64_t month = (5 * in_year + 2) / 153;
    return (civil){100 * century + in_century / 1461 + (month >= 10), (month + 2) % 12 + 1,
                   in_year - (153 * month + 2) / 5 + 1};
}

static int64_t days_in_month(int64_t year, int64_t month)
{
    return days_of((civil){year + month / 12, month % 12 + 1, 1}) - days_of((civil){year, month, 1});
}

nj_sql_outcome nj_date_make(int64_t year, int64_t month, int64_t day, nj_key *out)
{
    if (year < 1 || year > 9999 || month < 1 || month > 12 || day < 1 || day > days_in_month(year, month))
        return NJ_SQL_OUT_OF_RANGE;
    *out = days_of((civil){year, month, day});
    return NJ_SQL_HAS_VALUE;
}

nj_sql_outcome nj_date_check(nj_key date)
{
    return date >= FIRST_DAY && date <= LAST_DAY ? NJ_SQL_HAS_VALUE : NJ_SQL_OUT_OF_RANGE;
}

nj_sql_outcome nj_interval_make(int64_t months, int64_t microseconds, nj_key *out)
{
    const int64_t most_months = (int64_t)12 * LONGEST_YEARS, longest = most_months * NJ_MONTH;
    if (months && microseconds) return NJ_SQL_MIXED_INTERVAL;
    if (months < -most_months || months > most_months || microseconds < -longest || microseconds > longest)
        return NJ_SQL_OUT_OF_RANGE;
    *out = months ? 2 * months * NJ_MONTH + 1 : 2 * microseconds;
    return NJ_SQL_HAS_VALUE;
}

nj_sql_outcome nj_timestamp_add(nj_key timestamp, nj_key interval, nj_key *out)
{
    *out = timestamp + nj_interval_microseconds(interval);
    int64_t day = nj_floor_divide(*out, NJ_DAY);
    if (!nj_interval_months(interval)) return nj_date_check(day);
    civil date = civil_of(day);
    int64_t months = 12 * date.year + date.month - 1 + nj_interval_months(interval), year = months / 12;
    if (year < 1 || year > 9999) return NJ_SQL_OUT_OF_RANGE;
    int64_t month = months % 12 + 1;
    *out += (days_of((civil){year, month, NJ_MIN(date.day, days_in_month(year, month))}) - day) * NJ_DAY;
    return NJ_SQL_HAS_VALUE;
}

static int64_t days_since_monday(int64_t day)
{
    return (day - FIRST_DAY) % 7;
}

static int64_t extract_time(nj_time_unit unit, int64_t time)
{
    return unit == NJ_HOURS ? time / HOUR : unit == NJ_MINUTES ? time / MINUTE % 60 : time % MINUTE;
}

int64_t nj_timestamp_extract(nj_time_unit unit, nj_key timestamp)
{
    int64_t day = nj_floor_divide(timestamp, NJ_DAY);
    if (unit == NJ_WEEKS || unit == NJ_ISO_YEAR)
        day += 3 - days_since_monday(day); /* a week belongs to the year of its Thursday */
    civil date = civil_of(day);
    switch (unit) {
    case NJ_YEARS:
    case NJ_ISO_YEAR: return date.year;
    case NJ_DECADE: return date.year / 10;
    case NJ_CENTURY: return (date.year + 99) / 100;
    case NJ_QUARTERS: return (date.month + 2) / 3;
    case NJ_MONTHS: return date.month;
    case NJ_DAYS: return date.day;
    case NJ_WEEKS: return (day - days_of((civil){date.year, 1, 1})) / 7 + 1;
    case NJ_DAY_OF_YEAR: return day - days_of((civil){date.year, 1, 1}) + 1;
    case NJ_DAY_OF_WEEK: return (days_since_monday(day) + 1) % 7;
    case NJ_ISO_DAY_OF_WEEK: return days_since_monday(day) + 1;
    case NJ_EPOCH: return timestamp;
    default: return extract_time(unit, timestamp - day * NJ_DAY);
    }
}

nj_sql_outcome nj_interval_extract(nj_time_unit unit, nj_key interval, nj_key *out)
{
    int64_t months = nj_interval_months(interval), time = nj_interval_microseconds(interval);
    switch (unit) {
    case NJ_YEARS: *out = months / 12; break;
    case NJ_MONTHS: *out = months % 12; break;
    case NJ_DAYS: *out = time / NJ_DAY; break;
    case NJ_EPOCH: *out = time + months / 12 * (1461 * NJ_DAY / 4) + months % 12 * NJ_MONTH; break;
    default: *out = extract_time(unit, time % NJ_DAY);
    }
    bool is_calendar = unit == NJ_QUARTERS || unit == NJ_WEEKS || (unit >= NJ_DAY_OF_WEEK && unit != NJ_EPOCH);
    return is_calendar ? NJ_SQL_BAD_ARGUMENT : NJ_SQL_HAS_VALUE;
}

nj_key nj_timestamp_truncate(nj_time_unit unit, nj_key timestamp)
{
    int64_t day = nj_floor_divide(timestamp, NJ_DAY);
    if (unit == NJ_WEEKS) return (day - days_since_monday(day)) * NJ_DAY;
    if (!unit_months[unit]) return nj_floor_divide(timestamp, unit_microseconds[unit]) * unit_microseconds[unit];
    civil date = civil_of(day);
    return days_of((civil){date.year, date.month - (date.month - 1) % unit_months[unit], 1}) * NJ_DAY;
}

static bool take(nj_slice *text, char expected)
{
    if (!text->length || *text->text != expected) return false;
    *text = (nj_slice){text->text + 1, text->length - 1};
    return true;
}

static bool take_digits(nj_slice *text, size_t least, size_t most, int64_t *out)
{
    size_t count = 0;
    for (*out = 0; count < most && count < text->length && isdigit((unsigned char)text->text[count]); count++)
        *out = *out * 10 + (text->text[count] - '0');
    *text = (nj_slice){text->text + count, text->length - count};
    return count >= least;
}

/* In millionths. */
static int64_t take_fraction(nj_slice *text)
{
    if (!take(text, '.')) return 0;
    size_t before = text->length;
    int64_t digits = 0;
    take_digits(text, 0, 12, &digits);
    return nj_divide_rounding(digits * NJ_SECOND, nj_power_of_ten((unsigned)(before - text->length)));
}

/* What follows the hours. */
static bool take_minutes(nj_slice *text, int64_t *microseconds)
{
    int64_t minutes = 0, seconds = 0, fraction = 0;
    if (!take(text, ':') || !take_digits(text, 2, 2, &minutes)) return false;
    if (take(text, ':')) {
        if (!take_digits(text, 2, 2, &seconds)) return false;
        fraction = take_fraction(text);
    }
    *microseconds = minutes * MINUTE + seconds * NJ_SECOND + fraction;
    return minutes < 60 && seconds < 60;
}

nj_sql_outcome nj_timestamp_parse(nj_slice text, nj_key *out)
{
    civil date = {0};
    int64_t hours = 0, rest = 0;
    *out = 0;
    bool is_valid = take_digits(&text, 4, 4, &date.year) && take(&text, '-') && take_digits(&text, 1, 2, &date.month) &&
                    take(&text, '-') && take_digits(&text, 1, 2, &date.day);
    if (is_valid && (take(&text, ' ') || take(&text, 'T'))) {
        is_valid = take_digits(&text, 1, 2, &hours) && hours < 24 && take_minutes(&text, &rest);
        take(&text, 'Z');
    }
    if (!is_valid || text.length || nj_date_make(date.year, date.month, date.day, out)) return NJ_SQL_MALFORMED;
    *out = *out * NJ_DAY + hours * HOUR + rest;
    return nj_date_check(nj_floor_divide(*out, NJ_DAY));
}

static nj_time_unit take_unit(nj_slice *text)
{
    while (take(text, ' ')) continue;
    nj_slice name = {text->text, 0};
    while (name.length < text->length && isalpha((unsigned char)name.text[name.length])) name.length++;
    *text = (nj_slice){text->text + name.length, text->length - name.length};
    return name.length ? nj_time_unit_named(name) : NJ_SECONDS;
}

nj_sql_outcome nj_interval_parse_parts(nj_slice text, int64_t *all_months, int64_t *microseconds)
{
    int64_t months = 0, time = 0;
    do {
        int64_t sign = take(&text, '-') ? -1 : 1, whole = 0, rest = 0;
        if (sign > 0) take(&text, '+');
        while (take(&text, ' ')) continue;
        if (!take_digits(&text, 1, 15, &whole)) return NJ_SQL_MALFORMED;
        nj_time_unit unit = NJ_HOURS;
        if (text.length && *text.text == ':') {
            if (!take_minutes(&text, &rest)) return NJ_SQL_MALFORMED;
        } else {
            int64_t millionths = take_fraction(&text);
            if ((unit = take_unit(&text)) > NJ_MICROSECONDS) return NJ_SQL_MALFORMED;
            if (millionths * unit_months[unit] % NJ_SECOND) return NJ_SQL_MIXED_INTERVAL;
            if (__builtin_add_overflow(
                    months, sign * (whole * unit_months[unit] + millionths * unit_months[unit] / NJ_SECOND), &months))
                return NJ_SQL_OUT_OF_RANGE;
            rest = nj_divide_rounding(millionths * unit_microseconds[unit], NJ_SECOND);
        }
        if (__builtin_mul_overflow(sign * whole, unit_microseconds[unit], &whole) ||
            __builtin_add_overflow(time, whole, &time) || __builtin_add_overflow(time, sign * rest, &time))
            return NJ_SQL_OUT_OF_RANGE;
        while (take(&text, ' ')) continue;
    } while (text.length);
    *all_months = months;
    *microseconds = time;
    return NJ_SQL_HAS_VALUE;
}

nj_sql_outcome nj_interval_parse(nj_slice text, nj_key *out)
{
    int64_t months = 0, time = 0;
    const nj_sql_outcome outcome = nj_interval_parse_parts(text, &months, &time);
    return outcome ? outcome : nj_interval_make(months, time, out);
}

nj_status nj_date_format(nj_ctx *cx, nj_key date, nj_text *out)
{
    civil parts = civil_of(date);
    return nj_text_format(cx, out, "%04d-%02d-%02d", (int)parts.year, (int)parts.month, (int)parts.day);
}

static nj_status format_time(nj_ctx *cx, const char *before, int64_t time, nj_text *out)
{
    NJ_TRY(nj_text_format(cx, out, "%s%02d:%02d:%02d", before, (int)(time / HOUR), (int)(time / MINUTE % 60),
                          (int)(time / NJ_SECOND % 60)));
    int fraction = (int)(time % NJ_SECOND), digits = 6;
    if (!fraction) return NJ_OK;
    for (; fraction % 10 == 0; digits--) fraction /= 10;
    return nj_text_format(cx, out, ".%0*d", digits, fraction);
}

nj_status nj_timestamp_format(nj_ctx *cx, nj_key timestamp, nj_text *out)
{
    int64_t day = nj_floor_divide(timestamp, NJ_DAY);
    NJ_TRY(nj_date_format(cx, day, out));
    return format_time(cx, " ", timestamp - day * NJ_DAY, out);
}

nj_status nj_interval_format(nj_ctx *cx, nj_key interval, nj_text *out)
{
    static const char *const names[] = {"year", "mon", "day"};
    int64_t months = nj_interval_months(interval), time = nj_interval_microseconds(interval);
    const long long amounts[] = {months / 12, months % 12, time / NJ_DAY};
    const char *space = "";
    for (size_t i = 0; i < NJ_COUNT(names); i++) {
        if (!amounts[i]) continue;
        NJ_TRY(nj_text_format(cx, out, "%s%lld %s%s", space, amounts[i], names[i], amounts[i] == 1 ? "" : "s"));
        space = " ";
    }
    if (*space && time % NJ_DAY == 0) return NJ_OK;
    NJ_TRY(nj_text_format(cx, out, "%s", space));
    return format_time(cx, time < 0 ? "-" : "", llabs(time % NJ_DAY), out);
}
