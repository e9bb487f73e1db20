#include "store/sort.h"

#include "kernel/kernels.h"

enum { INSERTION_ROWS = 24, TWO_DIGIT_ROWS = 1 << 19 };

/* Where a column lies in the items. */
typedef struct field {
    nj_key low;
    uint8_t shift, width;
} field;

typedef struct sorting {
    const nj_kernels *kernels;
    nj_key *const *columns;
    unsigned column_count, row_bits;
    uint64_t *spare;
} sorting;

static void insertion_sort(uint64_t *items, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        uint64_t item = items[i];
        size_t at = i;
        for (; at && items[at - 1] > item; at--) items[at] = items[at - 1];
        items[at] = item;
    }
}

/* Sorts items that agree from bit `high` up, and are in order wherever they agree from bit `low` up. */
static void sort_words(const sorting *s, uint64_t *items, size_t count, unsigned low, unsigned high)
{
    if (count <= INSERTION_ROWS) {
        insertion_sort(items, count);
        return;
    }
    unsigned bit_count = NJ_MIN(high - low, (count > TWO_DIGIT_ROWS ? 3 : 2) * nj_radix_digit_bits(count));
    if (high - low <= bit_count + nj_radix_digit_bits(count) / 2) bit_count = high - low;
    unsigned shift = high - bit_count;
    if (s->kernels->sort_radix(items, s->spare, count, shift, bit_count) != items)
        memcpy(items, s->spare, count * sizeof *items);
    for (size_t end = 1; shift > low && end < count; end++) {
        if (items[end - 1] < items[end]) continue;
        size_t start = end - 1;
        while (start && (items[start - 1] ^ items[end]) >> shift == 0) start--;
        while (end < count && (items[start] ^ items[end]) >> shift == 0) end++;
        sort_words(s, items + start, end - start, low, shift);
    }
}

/* Sorts items that are bare row numbers, in order, by the columns from `first` on. Returns the first column that did
 * not fit in them whole. With `fields`, which get those that did, item `i` is row `i`. */
static unsigned sort_items(const sorting *s, uint64_t *items, size_t count, unsigned first, field *fields)
{
    uint64_t row_mask = (UINT64_C(1) << s->row_bits) - 1;
    unsigned column = first, shift = 64;
    for (; column < s->column_count && shift > s->row_bits; column++) {
        const nj_key *keys = s->columns[column];
        if (!fields) {
            for (size_t i = 0; i < count; i++) s->spare[i] = (uint64_t)keys[items[i] & row_mask];
            keys = (const nj_key *)s->spare;
        }
        nj_key low = 0, high = 0;
        s->kernels->bounds(keys, count, &low, &high);
        unsigned width = nj_bit_width(nj_distance(low, high)), taken = NJ_MIN(width, shift - s->row_bits);
        if (width) s->kernels->pack_field(items, keys, count, low, width - taken, shift -= taken);
        if (taken < width) break;
        if (fields) fields[column] = (field){low, (uint8_t)shift, (uint8_t)width};
    }
    sort_words(s, items, count, shift, 64);
    for (size_t end = 1; column < s->column_count && end < count; end++) {
        size_t start = end - 1;
        while (end < count && (items[start] ^ items[end]) <= row_mask) end++;
        if (end - start == 1) continue;
        uint64_t key = items[start] & ~row_mask;
        for (size_t i = start; i < end; i++) items[i] &= row_mask;
        sort_items(s, items + start, end - start, column, NULL);
        for (size_t i = start; i < end; i++) items[i] = key | (items[i] & row_mask);
    }
    return column;
}

nj_status nj_sort_rows(nj_ctx *cx, nj_sorter *sorter, nj_key *const *columns, unsigned column_count, size_t row_count)
{
    if (row_count > UINT32_MAX) return nj_fail(cx, NJ_NOMEM, "limit", "more than 2^32 rows share a first column");
    const nj_kernels *kernels = cx->host->kernels;
    NJ_TRY(NJ_RESERVE(cx, sorter->breaks, row_count));
    sorter->row_mask = 0;
    if (kernels->find_breaks((const nj_key *const *)columns, column_count, row_count, sorter->breaks.items))
        return NJ_OK;
    NJ_TRY(NJ_RESERVE(cx, sorter->items, row_count));
    NJ_TRY(NJ_RESERVE(cx, sorter->spare, row_count));
    uint64_t *items = sorter->items.items;
    sorting s = {kernels, columns, column_count, nj_bit_width(row_count - 1), sorter->spare.items};
    uint32_t row_mask = sorter->row_mask = (uint32_t)((UINT64_C(1) << s.row_bits) - 1);
    field fields[NJ_MAX_ARITY];
    for (size_t i = 0; i < row_count; i++) items[i] = i;
    unsigned packed_count = sort_items(&s, items, row_count, 0, fields);
    for (unsigned column = 0; column < column_count; column++) {
        const field *f = &fields[column];
        if (column >= packed_count) {
            const nj_key *copy = memcpy(s.spare, columns[column], row_count * sizeof *copy);
            for (size_t i = 0; i < row_count; i++) columns[column][i] = copy[items[i] & row_mask];
        } else if (f->width) {
            kernels->unpack_field(items, row_count, f->low, f->shift, f->width, columns[column]);
        }
    }
    kernels->find_breaks((const nj_key *const *)columns, column_count, row_count, sorter->breaks.items);
    return NJ_OK;
}

size_t nj_drop_repeats(const nj_ctx *cx, nj_sorter *sorter, nj_key *const *columns, unsigned column_count,
                       size_t row_count)
{
    uint32_t *rows = sorter->breaks.items;
    size_t first = 0;
    while (first < row_count && rows[first] < column_count) first++;
    if (first == row_count) return row_count;
    size_t kept = first;
    for (size_t row = first; row < row_count; row++) {
        bool is_new = rows[row] < column_count;
        rows[kept] = (uint32_t)row;
        kept += is_new;
    }
    for (unsigned column = 0; column < column_count; column++) {
        nj_key *keys = columns[column];
        for (size_t row = first; row < kept; row++) keys[row] = keys[rows[row]];
    }
    cx->host->kernels->find_breaks((const nj_key *const *)columns, column_count, kept, sorter->breaks.items);
    return kept;
}

nj_status nj_cut_ranges(nj_ctx *cx, nj_sorter *sorter, nj_key *sample, size_t sample_count, size_t *range_count,
                        nj_key *limits)
{
    NJ_TRY(nj_sort_rows(cx, sorter, &sample, 1, sample_count));
    size_t count = 0;
    for (size_t range = 1; range < *range_count; range++) {
        const nj_key limit = sample[range * sample_count / *range_count];
        if (limit < INT64_MAX && (!count || limit > limits[count - 1])) limits[count++] = limit;
    }
    limits[count] = INT64_MAX;
    *range_count = count + 1;
    return NJ_OK;
}

void nj_sorter_clear(nj_ctx *cx, nj_sorter *sorter)
{
    NJ_VEC_CLEAR(cx, sorter->items);
    NJ_VEC_CLEAR(cx, sorter->spare);
    NJ_VEC_CLEAR(cx, sorter->breaks);
}
