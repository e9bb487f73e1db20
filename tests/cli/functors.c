/* Functors for test_functors.py, built for each word size. */
#include <natterjack.h>

#include <stdio.h>

#if WORD_BITS == 32
typedef int32_t number;
typedef uint32_t natural;
typedef float real;
#else
typedef int64_t number;
typedef uint64_t natural;
typedef double real;
#endif

NJ_API number minus_one(void)
{
    return -1;
}

NJ_API natural complement(natural value)
{
    return ~value;
}

NJ_API real halve(real value)
{
    return value / 2;
}

/* Every call returns the same buffer. */
NJ_API const char *describe(number a, real b, const char *c, natural d)
{
    static _Thread_local char text[128];
    snprintf(text, sizeof text, "%lld %.2f %s %llu", (long long)a, b, c, (unsigned long long)d);
    return text;
}

NJ_API const char *name_of_one(number value)
{
    return value == 1 ? "one" : NULL;
}

/* Stands for a C++ functor, which must not be called. */
NJ_API number with_tables(void *symbols, void *records)
{
    return symbols == records;
}

NJ_FUNCTOR(length_and_half)
{
    size_t length = 0;
    host->symbol_text(host, arguments[0], &length);
    if (!length) return NJ_INVALID;
    nj_value fields[] = {host->from_unsigned(length), host->from_float(host->to_float(arguments[1]) / 2)};
    return host->intern_record(host, fields, 2, result);
}
