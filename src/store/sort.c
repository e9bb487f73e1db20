#include "store/sort.h"

#include "kernel/kernels.h"

enum { INSERTION_ROWS = 12, TWO_DIGIT_ROWS = 1 << 19 };

/* An item is a row's number below up to 32 bits of its key. */
typedef struct sorting {
    const nj_kernels *kernels;
    const nj_key *const *columns;
    unsigned column_count;
    uint64_t *spare;
} sorting;

static void insertion_sort(const sorting *s, uint64_t *items, size_t count, unsigned first)
{
    const nj_key *const *columns = s->columns + first;
    unsigned column_count = s->column_count - first;
    for (size_t i = 1; i < count; i++) {
        uint64_t item = items[i];
        size_t at = i;
        for (; at; at--) {
            uint32_t before = (uint32_t)items[at - 1], row = (uint32_t)item;
            unsigned column = nj_rows_diverge(columns, column_count, before, row);
            if (column == column_count || columns[column][before] < columns[column][row]) break;
            items[at] = items[at - 1];
        }
        items[at] = item;
    }
}

/* Fills the items' keys from column `*column` on, leaves it at the first column not wholly in them, and returns their
 * width. With `in_place`, item `i` is row `i`. */
static unsigned pack_keys(const sorting *s, uint64_t *restrict items, size_t count, unsigned *column, bool in_place)
{
    unsigned room = count > TWO_DIGIT_ROWS ? 32 : 2 * nj_radix_digit_bits(count), used = 0;
    for (size_t i = 0; i < count; i++) items[i] = in_place ? i : (uint32_t)items[i];
    for (; *column < s->column_count && used < room; ++*column) {
        const nj_key *keys = s->columns[*column];
        if (!in_place) {
            for (size_t i = 0; i < count; i++) s->spare[i] = (uint64_t)keys[(uint32_t)items[i]];
            keys = (const nj_key *)s->spare;
        }
        nj_key low = 0, high = 0;
        s->kernels->bounds(keys, count, &low, &high);
        unsigned width = nj_bit_width(nj_distance(low, high)), taken = NJ_MIN(width, room - used);
        if (!width) continue;
        for (size_t i = 0; i < count; i++)
            items[i] =
                (items[i] >> 32 << taken | nj_distance(low, keys[i]) >> (width - taken)) << 32 | (uint32_t)items[i];
        used += taken;
        if (taken < width) break;
    }
    return used;
}

static void sort_items(const sorting *s, uint64_t *items, size_t count, unsigned column, bool in_place)
{
    unsigned bit_count = pack_keys(s, items, count, &column, in_place);
    size_t ordered = 1;
    while (ordered < count && items[ordered - 1] >> 32 <= items[ordered] >> 32) ordered++;
    if (ordered < count && s->kernels->sort_radix(items, s->spare, count, bit_count) != items)
        memcpy(items, s->spare, count * sizeof *items);
    if (column == s->column_count) return;
    for (size_t start = 0, end = 1; start < count; start = end++) {
        while (end < count && items[end] >> 32 == items[start] >> 32) end++;
        if (end - start > INSERTION_ROWS)
            sort_items(s, items + start, end - start, column, false);
        else if (end - start > 1)
            insertion_sort(s, items + start, end - start, column);
    }
}

nj_status nj_sort_rows(nj_ctx *cx, nj_sorter *sorter, const nj_key *const *columns, unsigned column_count,
                       size_t row_count)
{
    if (row_count > UINT32_MAX) return nj_fail(cx, NJ_NOMEM, "limit", "more than 2^32 rows share a first column");
    NJ_TRY(NJ_RESERVE(cx, sorter->items, row_count));
    NJ_TRY(NJ_RESERVE(cx, sorter->spare, row_count));
    sorting s = {cx->host->kernels, columns, column_count, sorter->spare.items};
    if (row_count > INSERTION_ROWS) {
        sort_items(&s, sorter->items.items, row_count, 0, true);
        return NJ_OK;
    }
    for (size_t i = 0; i < row_count; i++) sorter->items.items[i] = i;
    insertion_sort(&s, sorter->items.items, row_count, 0);
    return NJ_OK;
}

void nj_sorter_clear(nj_ctx *cx, nj_sorter *sorter)
{
    NJ_VEC_CLEAR(cx, sorter->items);
    NJ_VEC_CLEAR(cx, sorter->spare);
}
