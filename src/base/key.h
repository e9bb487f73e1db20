/* Inside the engine every value is a key: a signed 64-bit integer. Keys of the three numeric kinds are ordered as their
 * values are, so storage, seeks, comparisons, min and max need not know the kind. */
#ifndef NJ_BASE_KEY_H
#define NJ_BASE_KEY_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef int64_t nj_key;

enum {
    NJ_MAX_ARITY = 256,
    NJ_BATCH_ROWS = 1024 /* the most rows that one call on columns handles */
};

/* Scatters a word's bits, so that sums of mixed words serve as hashes of sets. */
static inline uint64_t nj_mix(uint64_t word)
{
    word = (word ^ word >> 32) * UINT64_C(0x9E3779B97F4A7C15);
    word = (word ^ word >> 29) * UINT64_C(0xBF58476D1CE4E5B9);
    return word ^ word >> 32;
}

static inline uint64_t nj_hash_row(const nj_key *row, unsigned width)
{
    uint64_t hash = 0;
    for (unsigned i = 0; i < width; i++) hash = (hash + (uint64_t)row[i]) * UINT64_C(0x9E3779B97F4A7C15);
    return nj_mix(hash);
}

/* For a few keys, faster than a call of memcmp. */
static inline bool nj_rows_equal(const nj_key *a, const nj_key *b, unsigned width)
{
    unsigned same = 0;
    while (same < width && a[same] == b[same]) same++;
    return same == width;
}

static inline nj_key nj_key_of_unsigned(uint64_t value)
{
    return (nj_key)(value ^ (UINT64_C(1) << 63));
}

static inline uint64_t nj_unsigned_of_key(nj_key key)
{
    return (uint64_t)key ^ (UINT64_C(1) << 63);
}

/* There is one zero and one NaN, which is above infinity. */
static inline nj_key nj_key_of_float(double value)
{
    if (isnan(value)) return INT64_C(0x7FF8000000000000);
    if (value == 0) return 0;
    nj_key bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits < 0 ? bits ^ INT64_MAX : bits;
}

static inline double nj_float_of_key(nj_key key)
{
    nj_key bits = key < 0 ? key ^ INT64_MAX : key;
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

#endif
