/* The inner loops, written once and compiled for each instruction set. They neither allocate nor fail.
 * An output buffer needs NJ_SLACK_BYTES more than its contents, and overlaps no input unless that is said. */
#ifndef NJ_KERNEL_KERNELS_H
#define NJ_KERNEL_KERNELS_H

#include "kernel/set.h"

typedef struct nj_extent {
    nj_key low, high;
    uint64_t total; /* of the sets' counts */
    size_t largest; /* which set has the most */
} nj_extent;

/* Bits for the keys from `origin`, a multiple of 64. */
typedef struct nj_marks {
    nj_word *words;
    size_t word_count;
    nj_key origin;
} nj_marks;

enum { NJ_SMALL_SORT = 64, NJ_WIDEST_DIGIT = 12 };

typedef struct nj_kernels {
    const char *name;

    /* Copies up to `limit` keys to `out` and advances `*at`, which starts at 0. Needs no slack. */
    size_t (*read)(const nj_set *set, uint64_t *at, nj_key *out, size_t limit);

    /* Writes every key less `base`, which they must fit. */
    void (*write_narrow)(const nj_set *set, nj_key base, nj_narrow *out);

    /* The keys of `set` that are in `other`, or with `keep` false those that are not. The cost follows `set`.
     * `buffer` holds nj_set_bytes(set), and may be the set's own data. */
    nj_set (*filter)(const nj_set *set, const nj_set *other, bool keep, void *buffer);

    /* The keys from `low` to `high`. Only a bitmap uses `buffer`, for the words that the range covers. */
    nj_set (*clip)(const nj_set *set, nj_key low, nj_key high, void *buffer);

    /* The union of two arrays of one form and base. */
    nj_set (*merge)(const nj_set *large, const nj_set *small, void *buffer);

    /* Of sets that are not empty. */
    nj_extent (*measure)(const nj_set *sets, size_t set_count);

    /* Marking needs the sets to lie within the marks; unmarking does not. */
    void (*mark)(const nj_marks *marks, const nj_set *sets, size_t set_count);
    void (*unmark)(const nj_marks *marks, const nj_set *set);
    nj_set (*marked_set)(const nj_marks *marks);

    /* Marks, and lists in no order each key that was not marked, less `base`. */
    size_t (*mark_listing)(const nj_marks *marks, const nj_set *sets, size_t set_count, nj_key base, nj_narrow *list);

    /* Keeps the listed keys that are still marked, and unmarks them. */
    size_t (*drain_listed)(const nj_marks *marks, nj_key base, nj_narrow *list, size_t count);

    /* Adds 1 to a counter for each key of each set. `marks` holds the counters' lowest bits, and `plane_count` planes
     * of its size follow it: the other bits, and last a mark for each counter that has overflowed. */
    void (*tally)(const nj_marks *marks, unsigned plane_count, const nj_set *sets, size_t set_count);

    /* Exchanges the rows and columns of a square of 64 by 64 bits. */
    void (*transpose)(uint64_t *square);

    /* Sorts up to NJ_SMALL_SORT distinct values; `values` needs slack too. */
    void (*sort_small)(nj_narrow *values, size_t count, nj_narrow *out);

    /* Sorts stably by `bit_count` bits from bit `shift` up, and returns whichever array holds the result. */
    uint64_t *(*sort_radix)(uint64_t *items, uint64_t *spare, size_t count, unsigned shift, unsigned bit_count);

    void (*bounds)(const nj_key *keys, size_t count, nj_key *low, nj_key *high);

    /* A row's break is the first column in which it differs from the row before, or `column_count`; the first row's
     * is 0. Returns whether the rows are in order. */
    bool (*find_breaks)(const nj_key *const *columns, unsigned column_count, size_t count, uint32_t *breaks);

    /* Adds to each item, from bit `shift` up, its key's distance from `low` without the lowest `dropped` bits. */
    void (*pack_field)(uint64_t *items, const nj_key *keys, size_t count, nj_key low, unsigned dropped, unsigned shift);
    void (*unpack_field)(const uint64_t *items, size_t count, nj_key low, unsigned shift, unsigned width, nj_key *keys);
} nj_kernels;

/* The table of that name, or for NULL the best one; NULL if this processor cannot run it. */
const nj_kernels *nj_kernels_find(const char *name);

/* The names of the tables that this processor runs, slowest first; NULL past the last. */
const char *nj_kernels_name(unsigned index);

static inline unsigned nj_bit_width(uint64_t value)
{
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

/* The digit that sort_radix uses on that many items: its table should not outweigh them. */
static inline unsigned nj_radix_digit_bits(size_t count)
{
    unsigned bits = nj_bit_width(count / 2);
    return bits < 6 ? 6 : bits > NJ_WIDEST_DIGIT ? NJ_WIDEST_DIGIT : bits;
}

#endif
