#include "store/counter.h"

enum {
    CLEARED_WORDS_PER_KEY = 32, /* in all planes; sparser keys are sorted instead */
    MOST_WORDS = 1 << 25,
    SLACK_KEYS = NJ_SLACK_BYTES / sizeof(nj_key)
};

static nj_status count_by_sorting(nj_ctx *cx, nj_counter *counter, const nj_set *sets, size_t set_count, uint64_t total,
                                  uint64_t least, nj_set *out)
{
    NJ_TRY(NJ_RESERVE(cx, counter->keys, total + SLACK_KEYS));
    NJ_TRY(NJ_RESERVE(cx, counter->counts, total + SLACK_KEYS));
    nj_key *keys = counter->keys.items;
    for (size_t i = 0, at = 0; i < set_count; i++)
        at += cx->host->kernels->read(&sets[i], &(uint64_t){0}, keys + at, sets[i].count);
    NJ_TRY(nj_sort_rows(cx, &counter->sorter, &keys, 1, total));
    size_t kept = 0;
    for (size_t start = 0, end = 1; start < total; start = end++) {
        while (end < total && keys[end] == keys[start]) end++;
        keys[kept] = keys[start];
        counter->counts.items[kept] = (nj_key)(end - start);
        kept += end - start >= least;
    }
    *out = nj_wide_set(keys, kept);
    return NJ_OK;
}

/* What is left in a counter that has overflowed is its count beyond `least`. */
static nj_status read_counts(nj_ctx *cx, nj_counter *counter, const nj_marks *marks, unsigned plane_count,
                             uint64_t least, nj_set *passed)
{
    size_t count = passed->count;
    NJ_TRY(NJ_RESERVE(cx, counter->keys, count + SLACK_KEYS));
    NJ_TRY(NJ_RESERVE(cx, counter->counts, count + SLACK_KEYS));
    cx->host->kernels->read(passed, &(uint64_t){0}, counter->keys.items, count);
    for (size_t i = 0; i < count; i++) {
        uint64_t bit = nj_distance(marks->origin, counter->keys.items[i]), total = least;
        for (unsigned plane = 0; plane < plane_count; plane++)
            total += (marks->words[plane * marks->word_count + bit / 64] >> bit % 64 & 1) << plane;
        counter->counts.items[i] = (nj_key)total;
    }
    *passed = nj_wide_set(counter->keys.items, count);
    return NJ_OK;
}

nj_status nj_count_sets(nj_ctx *cx, nj_counter *counter, const nj_set *sets, size_t set_count, uint64_t least,
                        bool with_counts, nj_set *out)
{
    *out = (nj_set){0};
    if (set_count < least) return NJ_OK;
    const nj_kernels *kernels = cx->host->kernels;
    nj_extent extent = kernels->measure(sets, set_count);
    nj_key origin = extent.low & ~INT64_C(63);
    uint64_t word_count = nj_distance(origin, extent.high) / 64 + 1;
    unsigned plane_count = nj_bit_width(NJ_MAX(least - 1, with_counts ? set_count - least : 0));
    if (word_count > NJ_MIN(CLEARED_WORDS_PER_KEY * extent.total, MOST_WORDS) / (plane_count + 1))
        return count_by_sorting(cx, counter, sets, set_count, extent.total, least, out);

    /* Counters start `least` short of overflowing, so the last plane is the answer. */
    NJ_TRY(NJ_RESERVE(cx, counter->planes, (plane_count + 1) * word_count + SLACK_KEYS));
    nj_marks marks = {counter->planes.items, word_count, origin};
    uint64_t start = (UINT64_C(1) << plane_count) - least;
    for (unsigned plane = 0; plane <= plane_count; plane++)
        memset(marks.words + plane * word_count, start >> plane & 1 ? 0xFF : 0, 8 * word_count);
    kernels->tally(&marks, plane_count, sets, set_count);
    *out = kernels->marked_set(&(nj_marks){marks.words + plane_count * word_count, word_count, origin});
    return with_counts && out->count ? read_counts(cx, counter, &marks, plane_count, least, out) : NJ_OK;
}

void nj_counter_clear(nj_ctx *cx, nj_counter *counter)
{
    NJ_VEC_CLEAR(cx, counter->planes);
    NJ_VEC_CLEAR(cx, counter->keys);
    NJ_VEC_CLEAR(cx, counter->counts);
    nj_sorter_clear(cx, &counter->sorter);
}
