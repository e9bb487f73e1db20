/* Compiled once per instruction set, which NJ_KERNEL_SET names. */
#include "kernel/kernels.h"

#include "kernel/vector.inc"

#include "kernel/rows.inc"
#include "kernel/tally.inc"

#define KEY nj_narrow
#define BLOCK BLOCK_NARROW
#define SIZED(name) name##_narrow
#include "kernel/array.inc"

#define KEY nj_wide
#define BLOCK BLOCK_WIDE
#define SIZED(name) name##_wide
#include "kernel/array.inc"

static size_t read_bitmap(const nj_set *set, uint64_t *at, nj_key *out, size_t limit)
{
    const nj_word *words = set->data;
    size_t count = 0;
    uint64_t unread = ~UINT64_C(0) << *at % 64;
    for (size_t i = *at / 64; i < nj_set_words(set); i++, unread = ~UINT64_C(0))
        for (uint64_t word = words[i] & unread; word; word &= word - 1) {
            uint64_t bit = 64 * i + (unsigned)__builtin_ctzll(word);
            if (count == limit) {
                *at = bit;
                return count;
            }
            out[count++] = nj_key_after(set->base, bit);
        }
    *at = 64 * nj_set_words(set);
    return count;
}

static size_t read(const nj_set *set, uint64_t *at, nj_key *restrict out, size_t limit)
{
    if (nj_set_form(set) == NJ_BITMAP) return read_bitmap(set, at, out, limit);
    size_t from = *at, count = min_size(limit, set->count - from);
    nj_key base = set->base;
    const nj_narrow *narrow = set->data;
    const nj_wide *wide = set->data;
    if (set->shape == NJ_NARROW)
        for (size_t i = 0; i < count; i++) out[i] = base + narrow[from + i];
    else if (set->shape == NJ_WIDE)
        for (size_t i = 0; i < count; i++) out[i] = wide[from + i];
    else
        for (size_t i = 0; i < count; i++) out[i] = base + (nj_key)(from + i);
    *at += count;
    return count;
}

static void write_narrow(const nj_set *set, nj_key base, nj_narrow *restrict out)
{
    uint32_t shift = (uint32_t)nj_distance(base, set->base);
    const nj_word *words = set->data;
    size_t count = set->count;
    switch (nj_set_form(set)) {
    case NJ_NARROW: /* bases are multiples of 2^32, so keys that fit two have the same offset from each */
        for (size_t i = 0; i < count; i += BLOCK_NARROW)
            memcpy(out + i, (const nj_narrow *)set->data + i, NJ_SLACK_BYTES);
        break;
    case NJ_WIDE:
        for (size_t i = 0; i < count; i++) out[i] = (int32_t)(uint32_t)words[i];
        break;
    case NJ_INTERVAL:
        for (size_t i = 0; i < count; i++) out[i] = (int32_t)(shift + (uint32_t)i);
        break;
    case NJ_BITMAP:
        for (size_t first = 0, end = nj_set_words(set); first < end; first += 64)
            for (uint64_t todo = nonzero_words(words + first, min_size(64, end - first)); todo; todo &= todo - 1) {
                size_t i = first + (unsigned)__builtin_ctzll(todo);
                out = write_bits(words[i], shift + 64 * (uint32_t)i, out);
            }
        break;
    }
}

static nj_set marked_set(const nj_marks *marks)
{
    size_t first = 0, end = marks->word_count, count = count_bits(marks->words, end);
    if (!count) return (nj_set){0};
    uint64_t nonzero = 0;
    while (!(nonzero = nonzero_words(marks->words + first, min_size(64, end - first)))) first += 64;
    first += (unsigned)__builtin_ctzll(nonzero);
    for (nonzero = 0; !nonzero; end += nj_bit_width(nonzero)) {
        size_t window = min_size(64, end);
        nonzero = nonzero_words(marks->words + (end -= window), window);
    }
    return (nj_set){marks->words + first, nj_key_after(marks->origin, 64 * first), (uint32_t)count,
                    (uint32_t)(end - first) << 2 | NJ_BITMAP};
}

static void flip_interval(nj_word *words, uint64_t first, uint64_t last, bool on)
{
    for (size_t i = first / 64; i <= last / 64; i++) {
        uint64_t mask = ~UINT64_C(0);
        if (i == first / 64) mask <<= first % 64;
        if (i == last / 64) mask &= ~UINT64_C(0) >> (63 - last % 64);
        words[i] = on ? words[i] | mask : words[i] & ~mask;
    }
}

static void mark(const nj_marks *marks, const nj_set *sets, size_t set_count)
{
    nj_word *words = marks->words;
    nj_key origin = marks->origin;
    for (const nj_set *set = sets; set < sets + set_count; set++) {
        uint64_t shift = nj_distance(origin, set->base);
        switch (nj_set_form(set)) {
        case NJ_NARROW: mark_narrow(words, set->data, set->count, shift); break;
        case NJ_WIDE: mark_wide(words, set->data, set->count, shift); break;
        case NJ_BITMAP: or_words(words + shift / 64, set->data, nj_set_words(set)); break;
        case NJ_INTERVAL: flip_interval(words, shift, shift + set->count - 1, true); break;
        }
    }
}

/* For any form but a bitmap. */
static inline nj_set slice(const nj_set *set, nj_key low, nj_key high)
{
    nj_key first = nj_set_first(set), last = nj_set_last(set);
    if (high < first || last < low || high < low) return (nj_set){0};
    if (set->shape != NJ_INTERVAL)
        return nj_array_slice(set, low <= first ? 0 : nj_array_rank(set, low),
                              high >= last ? set->count : nj_array_rank(set, high + 1));
    if (low > first) first = low;
    if (high < last) last = high;
    return (nj_set){NULL, first, (uint32_t)nj_distance(first, last) + 1, NJ_INTERVAL};
}

/* The words of `marks` that a bitmap covers too; `*theirs` gets the bitmap's. */
static inline nj_marks overlap(const nj_marks *marks, const nj_set *bitmap, const nj_word **theirs)
{
    nj_key origin = marks->origin > bitmap->base ? marks->origin : bitmap->base;
    uint64_t our_skip = nj_distance(marks->origin, origin) / 64, their_skip = nj_distance(bitmap->base, origin) / 64;
    if (our_skip >= marks->word_count || their_skip >= nj_set_words(bitmap)) return (nj_marks){0};
    *theirs = (const nj_word *)bitmap->data + their_skip;
    return (nj_marks){marks->words + our_skip,
                      min_size(marks->word_count - our_skip, nj_set_words(bitmap) - their_skip), origin};
}

static void unmark(const nj_marks *marks, const nj_set *set)
{
    if (!set->count) return;
    if (nj_set_form(set) == NJ_BITMAP) {
        const nj_word *theirs = NULL;
        nj_marks ours = overlap(marks, set, &theirs);
        for (size_t i = 0; i < ours.word_count; i++) ours.words[i] &= ~theirs[i];
        return;
    }
    nj_set inside = slice(set, marks->origin, nj_key_after(marks->origin, 64 * marks->word_count - 1));
    uint64_t shift = nj_distance(marks->origin, inside.base);
    if (inside.shape == NJ_NARROW)
        unmark_narrow(marks->words, inside.data, inside.count, shift);
    else if (inside.shape == NJ_WIDE)
        unmark_wide(marks->words, inside.data, inside.count, shift);
    else
        flip_interval(marks->words, shift, shift + inside.count - 1, false);
}

static nj_set clip(const nj_set *set, nj_key low, nj_key high, void *buffer)
{
    if (!set->count) return *set;
    if (nj_set_form(set) != NJ_BITMAP) return slice(set, low, high);
    nj_key first = nj_set_first(set), last = nj_set_last(set);
    if (low <= first && last <= high) return *set;
    if (high < first || last < low || high < low) return (nj_set){0};
    uint64_t from = nj_distance(set->base, low > first ? low : first);
    uint64_t to = nj_distance(set->base, high < last ? high : last);
    nj_marks marks = {buffer, to / 64 - from / 64 + 1, nj_key_after(set->base, from / 64 * 64)};
    memmove(buffer, (const nj_word *)set->data + from / 64, 8 * marks.word_count);
    marks.words[0] &= ~UINT64_C(0) << from % 64;
    marks.words[marks.word_count - 1] &= ~UINT64_C(0) >> (63 - to % 64);
    return marked_set(&marks);
}

static nj_set filter_array(const nj_set *set, const nj_set *other, bool keep, void *buffer)
{
    nj_set result = {buffer, set->base, 0, set->shape};
    bool narrow = set->shape == NJ_NARROW;
    size_t count = 0;
    if (nj_set_form(other) == NJ_BITMAP) {
        uint64_t shift = nj_distance(other->base, set->base);
        size_t words = nj_set_words(other);
        count = narrow ? filter_by_bits_narrow(set->data, set->count, other->data, words, shift, keep, buffer)
                       : filter_by_bits_wide(set->data, set->count, other->data, words, shift, keep, buffer);
    } else if (other->shape == set->shape && other->base == set->base) {
        count = narrow ? filter_by_array_narrow(set->data, set->count, other->data, other->count, keep, buffer)
                       : filter_by_array_wide(set->data, set->count, other->data, other->count, keep, buffer);
    } else {
        for (size_t i = 0; i < set->count; i++) {
            nj_key key = nj_array_at(set, i);
            if (narrow)
                ((nj_narrow *)buffer)[count] = (int32_t)(key - set->base);
            else
                ((nj_wide *)buffer)[count] = key;
            count += nj_set_contains(other, key) == keep;
        }
    }
    result.count = (uint32_t)count;
    return result;
}

static nj_set intersect_bitmap(const nj_set *set, const nj_set *other, void *buffer)
{
    const nj_word *ours = set->data;
    nj_marks out = {buffer, nj_set_words(set), set->base};
    if (nj_set_form(other) == NJ_BITMAP) {
        const nj_word *theirs = NULL;
        nj_marks both = overlap(&(nj_marks){(nj_word *)set->data, out.word_count, set->base}, other, &theirs);
        for (size_t i = 0; i < both.word_count; i++) out.words[i] = both.words[i] & theirs[i];
        return marked_set(&(nj_marks){buffer, both.word_count, both.origin});
    }
    nj_set inside = slice(other, nj_set_first(set), nj_set_last(set));
    for (size_t i = 0, at = 0; i < out.word_count; i++) {
        uint64_t theirs = 0, bit = 0;
        for (; at < inside.count && (bit = nj_distance(set->base, nj_array_at(&inside, at))) / 64 == i; at++)
            theirs |= UINT64_C(1) << bit % 64;
        out.words[i] = ours[i] & theirs;
    }
    return marked_set(&out);
}

static nj_set filter(const nj_set *set, const nj_set *other, bool keep, void *buffer)
{
    if (!set->count || !other->count) return keep ? (nj_set){0} : *set;
    if (keep && other->shape == NJ_INTERVAL) return clip(set, other->base, nj_set_last(other), buffer);
    if (set->shape <= NJ_WIDE) return filter_array(set, other, keep, buffer);
    nj_marks out = {buffer, nj_set_words(set), set->base & ~INT64_C(63)};
    if (set->shape == NJ_INTERVAL) {
        out.word_count = nj_distance(out.origin, nj_set_last(set)) / 64 + 1;
        memset(buffer, 0, 8 * out.word_count);
        mark(&out, set, 1);
        nj_set bitmap = marked_set(&out);
        return filter(&bitmap, other, keep, buffer);
    }
    if (keep) return intersect_bitmap(set, other, buffer);
    memmove(buffer, set->data, 8 * out.word_count);
    unmark(&out, other);
    return marked_set(&out);
}

static nj_set merge(const nj_set *large, const nj_set *small, void *buffer)
{
    size_t count = large->shape == NJ_NARROW
                       ? merge_narrow(large->data, large->count, small->data, small->count, buffer)
                       : merge_wide(large->data, large->count, small->data, small->count, buffer);
    return (nj_set){buffer, large->base, (uint32_t)count, large->shape};
}

static nj_extent measure(const nj_set *sets, size_t set_count)
{
    nj_extent extent = {INT64_MAX, INT64_MIN, 0, 0};
    uint32_t most = 0;
    for (size_t i = 0; i < set_count; i++) {
        nj_key first = nj_set_first(&sets[i]), last = nj_set_last(&sets[i]);
        extent.low = first < extent.low ? first : extent.low;
        extent.high = last > extent.high ? last : extent.high;
        extent.total += sets[i].count;
        extent.largest = sets[i].count > most ? i : extent.largest;
        most = sets[i].count > most ? sets[i].count : most;
    }
    return extent;
}

static inline size_t list_if_new(nj_word *words, uint64_t bit, int32_t offset, nj_narrow *list, size_t count)
{
    uint64_t word = words[bit / 64];
    words[bit / 64] = word | UINT64_C(1) << bit % 64;
    list[count] = offset;
    return count + (~word >> bit % 64 & 1);
}

static size_t mark_listing(const nj_marks *marks, const nj_set *sets, size_t set_count, nj_key base, nj_narrow *list)
{
    nj_word *words = marks->words;
    uint64_t shift = nj_distance(marks->origin, base);
    size_t count = 0;
    for (const nj_set *set = sets; set < sets + set_count; set++) {
        const nj_narrow *offsets = set->data;
        if (set->shape != NJ_NARROW) {
            write_narrow(set, base, list + count);
            offsets = list + count;
        }
        for (size_t i = 0, end = set->count; i < end; i++)
            count = list_if_new(words, (uint64_t)(nj_key)offsets[i] + shift, offsets[i], list, count);
    }
    return count;
}

static size_t drain_listed(const nj_marks *marks, nj_key base, nj_narrow *list, size_t count)
{
    nj_word *words = marks->words;
    uint64_t shift = nj_distance(marks->origin, base);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t bit = (uint64_t)(nj_key)list[i] + shift, word = words[bit / 64];
        words[bit / 64] = word & ~(UINT64_C(1) << bit % 64);
        list[kept] = list[i];
        kept += word >> bit % 64 & 1;
    }
    return kept;
}

static void transpose(uint64_t *square)
{
    uint64_t mask = UINT64_C(0xFFFFFFFF);
#pragma GCC unroll 6
    for (unsigned half = 32; half; half /= 2, mask ^= mask << half)
        for (uint64_t *upper = square; upper < square + 64; upper += 2 * (size_t)half)
            for (unsigned i = 0; i < half; i++) {
                uint64_t exchanged = (upper[i] >> half ^ upper[half + i]) & mask;
                upper[i] ^= exchanged << half;
                upper[half + i] ^= exchanged;
            }
}

/* Each value's place is the number of values below it, which takes no branch. */
static void sort_small(nj_narrow *values, size_t count, nj_narrow *out)
{
    for (size_t i = 0; i < count; i++) {
        size_t place = 0;
        for (size_t block = 0; block < count; block += BLOCK_NARROW)
            place += count_below_narrow(values + block, min_size(BLOCK_NARROW, count - block), values[i]);
        out[place] = values[i];
    }
}

#define TABLE(set) const nj_kernels nj_kernels_##set = {.name = #set,
#define TABLE_OF(set) TABLE(set)
// clang-format off
TABLE_OF(NJ_KERNEL_SET)
    .read = read, .write_narrow = write_narrow, .filter = filter, .clip = clip, .merge = merge, .measure = measure,
    .mark = mark, .unmark = unmark, .marked_set = marked_set, .mark_listing = mark_listing, .tally = tally,
    .drain_listed = drain_listed, .sort_small = sort_small, .sort_radix = sort_radix, .bounds = bounds,
    .transpose = transpose, .find_breaks = find_breaks, .pack_field = pack_field, .unpack_field = unpack_field};
// clang-format on
