/* Dates, timestamps and intervals in the Gregorian calendar, from the year 1 to 9999 and without time zones.
 * value/sql/type.h says what their keys are. */
#ifndef NJ_VALUE_SQL_CALENDAR_H
#define NJ_VALUE_SQL_CALENDAR_H

#include "value/sql/type.h"

#define NJ_SECOND INT64_C(1000000)
#define NJ_DAY (86400 * NJ_SECOND)
#define NJ_MONTH (30 * NJ_DAY)

typedef enum nj_time_unit {
    NJ_YEARS,
    NJ_QUARTERS,
    NJ_MONTHS,
    NJ_WEEKS,
    NJ_DAYS,
    NJ_HOURS,
    NJ_MINUTES,
    NJ_SECONDS,
    NJ_MILLISECONDS,
    NJ_MICROSECONDS,
    NJ_DAY_OF_WEEK, /* these last can only be extracted */
    NJ_ISO_DAY_OF_WEEK,
    NJ_DAY_OF_YEAR,
    NJ_ISO_YEAR,
    NJ_DECADE,
    NJ_CENTURY,
    NJ_EPOCH,
    NJ_NO_TIME_UNIT
} nj_time_unit;

static inline int64_t nj_floor_divide(int64_t dividend, int64_t divisor)
{
    return dividend / divisor - (dividend % divisor < 0);
}

/* From a name such as "day" or "Days". */
nj_time_unit nj_time_unit_named(nj_slice name);

nj_sql_outcome nj_date_make(int64_t year, int64_t month, int64_t day, nj_key *out);
nj_sql_outcome nj_date_check(nj_key date);
nj_sql_outcome nj_interval_make(int64_t months, int64_t microseconds, nj_key *out);

static inline int64_t nj_interval_months(nj_key interval)
{
    return interval & 1 ? (interval - 1) / 2 / NJ_MONTH : 0;
}

static inline int64_t nj_interval_microseconds(nj_key interval)
{
    return interval & 1 ? 0 : interval / 2;
}

/* A day past the end of its new month becomes the last. */
nj_sql_outcome nj_timestamp_add(nj_key timestamp, nj_key interval, nj_key *out);

/* Both give seconds, milliseconds and the epoch in microseconds. */
int64_t nj_timestamp_extract(nj_time_unit unit, nj_key timestamp);
nj_sql_outcome nj_interval_extract(nj_time_unit unit, nj_key interval, nj_key *out);

nj_key nj_timestamp_truncate(nj_time_unit unit, nj_key timestamp);

/* YYYY-MM-DD, and perhaps HH:MM:SS.FFFFFF. */
nj_sql_outcome nj_timestamp_parse(nj_slice text, nj_key *out);

/* Amounts with their units, and perhaps HH:MM:SS.FFFFFF. */
nj_sql_outcome nj_interval_parse(nj_slice text, nj_key *out);
nj_sql_outcome nj_interval_parse_parts(nj_slice text, int64_t *months, int64_t *microseconds);

/* By a template of PostgreSQL's to_char. Says whether it knew all of that. */
NJ_MUST_USE nj_status nj_timestamp_spell(nj_ctx *cx, nj_key timestamp, nj_slice format, nj_text *out, bool *is_known);

NJ_MUST_USE nj_status nj_date_format(nj_ctx *cx, nj_key date, nj_text *out);
NJ_MUST_USE nj_status nj_timestamp_format(nj_ctx *cx, nj_key timestamp, nj_text *out);
NJ_MUST_USE nj_status nj_interval_format(nj_ctx *cx, nj_key interval, nj_text *out);

#endif
