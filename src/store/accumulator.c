#include "store/accumulator.h"

enum {
    SCANNED_WORDS_PER_KEY = 8, /* reading the marks back beats sorting a list of them up to this sparseness */
    LISTED_WORDS = 1 << 17,    /* beyond a megabyte, marks miss the cache and sorting wins */
    MOST_WORDS = 1 << 25,
    SORTED_PIECE = 1 << 15,
    UNMARKED_PER_KEY = 2 /* a set to subtract that is larger than this is searched instead of read */
};

typedef struct request {
    nj_accumulator *accumulator;
    const nj_kernels *kernels;
    const nj_set *minus;
    size_t minus_count;
    uint64_t unmarked_up_to; /* the sets of `minus` that are no larger have been subtracted */
} request;

static nj_status reserve(nj_ctx *cx, nj_accumulator *accumulator, unsigned buffer, uint64_t bytes, void **out)
{
    NJ_TRY(NJ_RESERVE(cx, accumulator->buffers[buffer], (bytes + NJ_SLACK_BYTES) / 8 + 1));
    *out = accumulator->buffers[buffer].items;
    return NJ_OK;
}

static nj_status clean_marks(nj_ctx *cx, nj_accumulator *accumulator, size_t word_count)
{
    if (accumulator->dirty_words) memset(accumulator->marks.items, 0, 8 * accumulator->dirty_words);
    accumulator->dirty_words = 0;
    size_t clean = accumulator->marks.count;
    if (word_count <= clean) return NJ_OK;
    NJ_TRY(NJ_RESERVE(cx, accumulator->marks, word_count));
    memset(accumulator->marks.items + clean, 0, 8 * (word_count - clean));
    accumulator->marks.count = word_count;
    return NJ_OK;
}

static void unmark_small(request *r, const nj_marks *marks, uint64_t key_count)
{
    r->unmarked_up_to = UNMARKED_PER_KEY * key_count;
    for (size_t i = 0; i < r->minus_count; i++)
        if (r->minus[i].count <= r->unmarked_up_to) r->kernels->unmark(marks, &r->minus[i]);
}

/* Repeats are dropped whenever the list has doubled, so that memory follows the union and not the sets' total. */
static nj_status unite_by_sorting(nj_ctx *cx, request *r, const nj_set *sets, uint64_t total, nj_set *out)
{
    size_t count = 0, i = 0;
    for (uint64_t at = 0, left = sets->count; total;) {
        size_t end = count + NJ_MIN(total, NJ_MAX(count, nj_piece_size(cx, SORTED_PIECE, 8)));
        void *all = NULL;
        NJ_TRY(reserve(cx, r->accumulator, 1, 8 * (uint64_t)end, &all));
        nj_key *keys = all;
        for (total -= end - count; count < end;) {
            if (!left) {
                left = sets[++i].count;
                at = 0;
            }
            size_t got = r->kernels->read(&sets[i], &at, keys + count, NJ_MIN(left, end - count));
            count += got;
            left -= got;
        }
        NJ_TRY(nj_sort_rows(cx, &r->accumulator->sorter, &keys, 1, count));
        *out = nj_wide_set(keys, count = nj_drop_repeats(cx, &r->accumulator->sorter, &keys, 1, count));
    }
    return NJ_OK;
}

static nj_status unite_by_listing(nj_ctx *cx, request *r, const nj_set *sets, size_t set_count, uint64_t total,
                                  const nj_marks *marks, nj_key base, nj_set *out)
{
    void *list = NULL, *result = NULL;
    NJ_TRY(reserve(cx, r->accumulator, 0, 8 * total, &list));
    NJ_TRY(reserve(cx, r->accumulator, 1, 8 * total, &result));
    size_t count = r->kernels->mark_listing(marks, sets, set_count, base, list);
    unmark_small(r, marks, count);
    count = r->kernels->drain_listed(marks, base, list, count);
    *out = (nj_set){result, base, (uint32_t)count, NJ_NARROW};
    if (count <= NJ_SMALL_SORT) {
        r->kernels->sort_small(list, count, result);
        return NJ_OK;
    }
    uint64_t *items = result, shift = nj_distance(marks->origin, base);
    for (size_t i = 0; i < count; i++) items[i] = ((uint64_t)(nj_key)((nj_narrow *)list)[i] + shift) << 32;
    const nj_word *sorted = r->kernels->sort_radix(items, list, count, 32, nj_bit_width(64 * marks->word_count - 1));
    for (size_t i = 0; i < count; i++) ((nj_narrow *)result)[i] = (int32_t)(uint32_t)((sorted[i] >> 32) - shift);
    return NJ_OK;
}

/* Leaves its result in the marks or in buffer 1. */
static nj_status unite(nj_ctx *cx, request *r, const nj_set *sets, size_t set_count, nj_extent extent, nj_set *out)
{
    nj_key origin = extent.low & ~INT64_C(63), base = nj_narrow_base(extent.low);
    uint64_t word_count = nj_distance(origin, extent.high) / 64 + 1;
    bool dense = word_count <= NJ_MIN(SCANNED_WORDS_PER_KEY * extent.total, MOST_WORDS);
    if (!dense && (word_count > LISTED_WORDS || !nj_fits_narrow(base, extent.low, extent.high)))
        return unite_by_sorting(cx, r, sets, extent.total, out);
    NJ_TRY(clean_marks(cx, r->accumulator, word_count));
    nj_marks marks = {r->accumulator->marks.items, word_count, origin};
    if (!dense) return unite_by_listing(cx, r, sets, set_count, extent.total, &marks, base, out);
    r->accumulator->dirty_words = word_count;
    r->kernels->mark(&marks, sets, set_count);
    unmark_small(r, &marks, UINT32_MAX);
    *out = r->kernels->marked_set(&marks);
    return NJ_OK;
}

/* When one array holds most of the keys, the rest are merged into a copy of it, which costs little more than the copy.
 */
static nj_status merge_into_first(nj_ctx *cx, request *r, const nj_set *sets, size_t set_count, nj_set *out)
{
    nj_set rest = sets[1];
    request plain = {r->accumulator, r->kernels, NULL, 0, 0};
    if (set_count > 2)
        NJ_TRY(unite(cx, &plain, sets + 1, set_count - 1, r->kernels->measure(sets + 1, set_count - 1), &rest));
    void *buffer = NULL;
    if (rest.shape != sets->shape) {
        NJ_TRY(reserve(cx, r->accumulator, 0, 8 * (uint64_t)rest.count, &buffer));
        if (sets->shape == NJ_NARROW)
            r->kernels->write_narrow(&rest, sets->base, buffer);
        else
            r->kernels->read(&rest, &(uint64_t){0}, buffer, rest.count);
        rest = (nj_set){buffer, sets->base, rest.count, sets->shape};
    }
    NJ_TRY(reserve(cx, r->accumulator, 2, nj_set_bytes(sets) + nj_set_bytes(&rest), &buffer));
    *out = r->kernels->merge(sets, &rest, buffer);
    return NJ_OK;
}

static bool suits_merging(const nj_set *largest, size_t set_count, nj_extent extent)
{
    if (largest->shape > NJ_WIDE || (set_count > 2 && 3 * (uint64_t)largest->count < 2 * extent.total)) return false;
    return largest->shape == NJ_WIDE || nj_fits_narrow(largest->base, extent.low, extent.high);
}

nj_status nj_accumulate(nj_ctx *cx, nj_accumulator *accumulator, nj_set *sets, size_t set_count, const nj_set *minus,
                        size_t minus_count, nj_set *out)
{
    request r = {accumulator, cx->host->kernels, minus, minus_count, 0};
    nj_set result = sets[0];
    if (set_count > 1) {
        nj_extent extent = r.kernels->measure(sets, set_count);
        if (suits_merging(&sets[extent.largest], set_count, extent)) {
            sets[0] = sets[extent.largest];
            sets[extent.largest] = result;
            NJ_TRY(merge_into_first(cx, &r, sets, set_count, &result));
        } else {
            NJ_TRY(unite(cx, &r, sets, set_count, extent, &result));
        }
    }
    for (size_t i = 0; i < minus_count && result.count; i++) {
        if (minus[i].count <= r.unmarked_up_to) continue;
        if (result.count == 1) {
            result.count = !nj_set_contains(&minus[i], nj_set_first(&result));
            continue;
        }
        /* Buffer 2 is never regrown under a result that it holds, which only shrinks. */
        void *buffer = NULL;
        NJ_TRY(reserve(cx, accumulator, 2, nj_set_bytes(&result), &buffer));
        result = r.kernels->filter(&result, &minus[i], false, buffer);
    }
    *out = result;
    return NJ_OK;
}

void nj_accumulator_clear(nj_ctx *cx, nj_accumulator *accumulator)
{
    NJ_VEC_CLEAR(cx, accumulator->marks);
    for (size_t i = 0; i < NJ_COUNT(accumulator->buffers); i++) NJ_VEC_CLEAR(cx, accumulator->buffers[i]);
    nj_sorter_clear(cx, &accumulator->sorter);
    accumulator->dirty_words = 0;
}
