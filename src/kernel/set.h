/* A set is a borrowed, sorted collection of distinct keys: a trie leaf, the children of a trie node, an interval, or
 * the result of combining those. Kernels read whole vectors, so NJ_SLACK_BYTES past an array's end must be readable. */
#ifndef NJ_KERNEL_SET_H
#define NJ_KERNEL_SET_H

#include "base/key.h"

#include <stdbool.h>
#include <stddef.h>

enum { NJ_SLACK_BYTES = 64, NJ_SHORT_SET = 4 };

/* Leaves of all forms share one array of 32-bit cells. */
typedef uint64_t nj_word __attribute__((aligned(4), may_alias));
typedef int64_t nj_wide __attribute__((aligned(4), may_alias));
typedef int32_t nj_narrow __attribute__((may_alias));

typedef enum nj_form {
    NJ_NARROW,  /* base + data[i] */
    NJ_WIDE,    /* data[i]; base is 0 */
    NJ_BITMAP,  /* base + each set bit; base is a multiple of 64, and the first and last words are not zero */
    NJ_INTERVAL /* `count` keys from base on */
} nj_form;

/* Empty when zeroed. */
typedef struct nj_set {
    const void *data;
    nj_key base;
    uint32_t count;
    uint32_t shape; /* the form, below a bitmap's number of words */
} nj_set;

static inline nj_form nj_set_form(const nj_set *set)
{
    return (nj_form)(set->shape & 3);
}

static inline size_t nj_set_words(const nj_set *set)
{
    return set->shape >> 2;
}

static inline nj_set nj_wide_set(const nj_key *keys, size_t count)
{
    return (nj_set){keys, 0, (uint32_t)count, NJ_WIDE};
}

/* `high - low`, where that may not fit a key. */
static inline uint64_t nj_distance(nj_key low, nj_key high)
{
    return (uint64_t)high - (uint64_t)low;
}

static inline nj_key nj_key_after(nj_key key, uint64_t distance)
{
    return (nj_key)((uint64_t)key + distance);
}

/* The base from which `key` is stored in 32 bits. Neighbours share it, so that their arrays compare directly. */
static inline nj_key nj_narrow_base(nj_key key)
{
    return nj_key_after(key, UINT64_C(1) << 31) & ~INT64_C(0xFFFFFFFF);
}

static inline bool nj_fits_narrow(nj_key base, nj_key low, nj_key high)
{
    int32_t offset = 0;
    return !__builtin_sub_overflow(low, base, &offset) && !__builtin_sub_overflow(high, base, &offset);
}

/* For the two array forms. */
static inline nj_key nj_array_at(const nj_set *set, size_t i)
{
    return set->shape == NJ_NARROW ? set->base + ((const nj_narrow *)set->data)[i] : ((const nj_wide *)set->data)[i];
}

static inline nj_set nj_array_slice(const nj_set *set, size_t from, size_t to)
{
    const char *data = (const char *)set->data + (from << (2 + set->shape));
    return (nj_set){data, set->base, (uint32_t)(to - from), set->shape};
}

/* Most sets are short, and a loop over one would be mispredicted. These two write NJ_SHORT_SET keys at a time, and so
 * up to that many too much. */
static inline bool nj_set_is_short(const nj_set *set)
{
    return set->shape == NJ_NARROW && set->count <= NJ_SHORT_SET;
}

static inline void nj_short_set_read(const nj_set *set, nj_key *out)
{
    nj_narrow offsets[NJ_SHORT_SET];
    nj_key base = set->base;
    memcpy(offsets, set->data, sizeof offsets);
    for (size_t i = 0; i < NJ_SHORT_SET; i++) out[i] = nj_key_after(base, (uint64_t)(nj_key)offsets[i]);
}

static inline void nj_fill_keys(nj_key *out, size_t count, nj_key key)
{
    for (const nj_key *end = out + count; out < end; out += NJ_SHORT_SET)
        for (size_t i = 0; i < NJ_SHORT_SET; i++) out[i] = key;
}

/* How many keys of an array are below `key`. */
static inline uint32_t nj_array_rank(const nj_set *set, nj_key key)
{
    size_t at = 0, left = set->count;
    if (!left) return 0;
    if (set->shape == NJ_NARROW) {
        const nj_narrow *keys = set->data;
        int32_t offset = 0;
        if (__builtin_sub_overflow(key, set->base, &offset)) return key < set->base ? 0 : set->count;
        for (; left > 1; left -= left / 2) at += keys[at + left / 2 - 1] < offset ? left / 2 : 0;
        return (uint32_t)at + (keys[at] < offset);
    }
    const nj_wide *keys = set->data;
    for (; left > 1; left -= left / 2) at += keys[at + left / 2 - 1] < key ? left / 2 : 0;
    return (uint32_t)at + (keys[at] < key);
}

/* The same, when the answer is at least `from` and probably near it. */
static inline uint32_t nj_array_gallop(const nj_set *set, size_t from, nj_key key)
{
    size_t stride = 1;
    for (; from + stride <= set->count && nj_array_at(set, from + stride - 1) < key; stride *= 2) from += stride;
    nj_set window = nj_array_slice(set, from, from + stride - 1 < set->count ? from + stride - 1 : set->count);
    return (uint32_t)from + nj_array_rank(&window, key);
}

/* The least and greatest keys of a set that is not empty. */
static inline nj_key nj_set_first(const nj_set *set)
{
    if (set->shape <= NJ_WIDE) return nj_array_at(set, 0);
    return set->shape == NJ_INTERVAL ? set->base : set->base + __builtin_ctzll(*(const nj_word *)set->data);
}

static inline nj_key nj_set_last(const nj_set *set)
{
    if (set->shape <= NJ_WIDE) return nj_array_at(set, set->count - 1);
    if (set->shape == NJ_INTERVAL) return set->base + (set->count - 1);
    size_t last = nj_set_words(set) - 1;
    return nj_key_after(set->base, 64 * last + 63 - (unsigned)__builtin_clzll(((const nj_word *)set->data)[last]));
}

static inline bool nj_set_contains(const nj_set *set, nj_key key)
{
    if (set->shape <= NJ_WIDE) {
        uint32_t at = nj_array_rank(set, key);
        return at < set->count && nj_array_at(set, at) == key;
    }
    uint64_t bit = nj_distance(set->base, key);
    if (set->shape == NJ_INTERVAL) return bit < set->count;
    return bit / 64 < nj_set_words(set) && (((const nj_word *)set->data)[bit / 64] >> bit % 64 & 1);
}

/* The room that a subset needs in the same form, or as a bitmap for an interval; slack included. */
static inline size_t nj_set_bytes(const nj_set *set)
{
    if (set->shape <= NJ_WIDE) return ((size_t)set->count << (2 + set->shape)) + NJ_SLACK_BYTES;
    return 8 * (set->shape == NJ_INTERVAL ? set->count / 64 + 2 : nj_set_words(set)) + NJ_SLACK_BYTES;
}

#endif
