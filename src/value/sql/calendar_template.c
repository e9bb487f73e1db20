/* The templates of to_char, such as 'DD Mon YYYY'. */
#include "value/sql/calendar.h"

#include <ctype.h>
#include <strings.h>

static const char *const months[] = {"january", "february", "march",     "april",   "may",      "june",
                                     "july",    "august",   "september", "october", "november", "december"};
static const char *const days[] = {"sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"};
static const char *const halves[] = {"am", "pm"};

/* Stands for `(value + shift) / divisor % modulus`, or the name of that number; with `counts_from_one`, 1 more. */
typedef struct pattern {
    const char *code;
    nj_time_unit unit;
    int width, shift, divisor, modulus;
    bool counts_from_one;
    const char *const *names;
} pattern;

/* Each comes before those that it starts with. */
static const pattern patterns[] = {
    {"YYYY", NJ_YEARS, 4, 0, 1, 10000, false, NULL},      {"YY", NJ_YEARS, 2, 0, 1, 100, false, NULL},
    {"IYYY", NJ_ISO_YEAR, 4, 0, 1, 10000, false, NULL},   {"IW", NJ_WEEKS, 2, 0, 1, 100, false, NULL},
    {"ID", NJ_ISO_DAY_OF_WEEK, 1, 0, 1, 10, false, NULL}, {"Q", NJ_QUARTERS, 1, 0, 1, 10, false, NULL},
    {"MONTH", NJ_MONTHS, 9, -1, 1, 12, false, months},    {"MON", NJ_MONTHS, 3, -1, 1, 12, false, months},
    {"MM", NJ_MONTHS, 2, 0, 1, 100, false, NULL},         {"WW", NJ_DAY_OF_YEAR, 2, -1, 7, 100, true, NULL},
    {"DAY", NJ_DAY_OF_WEEK, 9, 0, 1, 7, false, days},     {"DY", NJ_DAY_OF_WEEK, 3, 0, 1, 7, false, days},
    {"DDD", NJ_DAY_OF_YEAR, 3, 0, 1, 1000, false, NULL},  {"DD", NJ_DAYS, 2, 0, 1, 100, false, NULL},
    {"D", NJ_DAY_OF_WEEK, 1, 0, 1, 7, true, NULL},        {"HH24", NJ_HOURS, 2, 0, 1, 24, false, NULL},
    {"HH12", NJ_HOURS, 2, 11, 1, 12, true, NULL},         {"HH", NJ_HOURS, 2, 11, 1, 12, true, NULL},
    {"AM", NJ_HOURS, 2, 0, 12, 2, false, halves},         {"PM", NJ_HOURS, 2, 0, 12, 2, false, halves},
    {"MI", NJ_MINUTES, 2, 0, 1, 60, false, NULL},         {"SS", NJ_SECONDS, 2, 0, 1000000, 60, false, NULL},
    {"MS", NJ_SECONDS, 3, 0, 1000, 1000, false, NULL},    {"US", NJ_SECONDS, 6, 0, 1, 1000000, false, NULL},
};

static bool starts_with(const char *at, const char *end, const char *code)
{
    return (size_t)(end - at) >= strlen(code) && !strncasecmp(at, code, strlen(code));
}

/* A name takes the case in which its code is `written`. */
static nj_status put_field(nj_ctx *cx, const pattern *p, const char *written, nj_key timestamp, bool pads, nj_text *out)
{
    const int number = (int)((nj_timestamp_extract(p->unit, timestamp) + p->shift) / p->divisor % p->modulus);
    const bool is_fraction = p->unit == NJ_SECONDS && p->width > 2;
    if (!p->names)
        return nj_text_format(cx, out, "%0*d", pads || is_fraction ? p->width : 0, number + p->counts_from_one);
    const size_t start = out->count;
    NJ_TRY(nj_text_format(cx, out, "%-*.*s", pads ? p->width : 0, p->width, p->names[number]));
    for (size_t i = start; i < out->count; i++)
        if (written[i > start] < 'a' && out->items[i] != ' ') out->items[i] -= 'a' - 'A';
    return NJ_OK;
}

nj_status nj_timestamp_spell(nj_ctx *cx, nj_key timestamp, nj_slice format, nj_text *out, bool *is_known)
{
    bool is_quoted = false;
    *is_known = false;
    for (const char *at = format.text, *end = at + format.length; at < end;) {
        is_quoted ^= *at == '"';
        if (is_quoted || *at & 0x80 || !isalpha(*at)) {
            NJ_TRY(nj_text_append(cx, out, at, *at != '"'));
            at++;
            continue;
        }
        const bool pads = !starts_with(at, end, "FM");
        const pattern *p = patterns;
        for (at += pads ? 0 : 2; p < patterns + NJ_COUNT(patterns) && !starts_with(at, end, p->code);) p++;
        if (p == patterns + NJ_COUNT(patterns) || starts_with(at, end, "SSSS")) return NJ_OK;
        NJ_TRY(put_field(cx, p, at, timestamp, pads, out));
        at += strlen(p->code);
    }
    *is_known = true;
    return NJ_OK;
}
