/* The least upper and greatest lower bounds of two lattices, for lattices.test. */
#include <natterjack.h>

/* Sets of bits. */

NJ_API int64_t either(int64_t a, int64_t b)
{
    return a | b;
}

NJ_API int64_t both(int64_t a, int64_t b)
{
    return a & b;
}

/* Spans, which are records [low, high], or nil if they are empty. */

NJ_FUNCTOR(hull)
{
    const nj_value *a = host->record_fields(host, arguments[0], 2), *b = host->record_fields(host, arguments[1], 2);
    *result = arguments[!a];
    if (!a || !b) return NJ_OK;
    return host->intern_record(host, (nj_value[]){a[0] < b[0] ? a[0] : b[0], a[1] > b[1] ? a[1] : b[1]}, 2, result);
}

NJ_FUNCTOR(overlap)
{
    const nj_value *a = host->record_fields(host, arguments[0], 2), *b = host->record_fields(host, arguments[1], 2);
    *result = 0;
    if (!a || !b || a[0] > b[1] || b[0] > a[1]) return NJ_OK;
    return host->intern_record(host, (nj_value[]){a[0] > b[0] ? a[0] : b[0], a[1] < b[1] ? a[1] : b[1]}, 2, result);
}
