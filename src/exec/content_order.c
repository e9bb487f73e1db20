#include "exec/content_order.h"

typedef struct content_order {
    const nj_values *values;
    const nj_type *const *types;
    unsigned arity;
} content_order;

static bool precedes(const content_order *order, const nj_key *a, const nj_key *b)
{
    unsigned i = 0;
    while (i + 1 < order->arity && a[i] == b[i]) i++;
    return nj_value_compare(order->values, order->types[i], a[i], b[i]) < 0;
}

static void merge_sort(const content_order *order, nj_key *rows, nj_key *spare, size_t count)
{
    if (count < 2) return;
    size_t width = order->arity, half = count / 2;
    nj_key *right = rows + half * width, *end = rows + count * width;
    merge_sort(order, rows, spare, half);
    merge_sort(order, right, spare, count - half);
    if (!precedes(order, right, right - width)) return;
    const nj_key *left = memcpy(spare, rows, half * width * sizeof *rows), *left_end = left + half * width;
    for (; left < left_end; rows += width) {
        bool from_right = right < end && precedes(order, right, left);
        memcpy(rows, from_right ? right : left, width * sizeof *rows);
        right += from_right ? width : 0;
        left += from_right ? 0 : width;
    }
}

nj_status nj_sort_by_content(nj_ctx *cx, const nj_values *values, const nj_type *const *types, unsigned arity,
                             nj_key *rows, size_t row_count)
{
    if (row_count < 2 || !arity) return NJ_OK;
    nj_key *spare = nj_alloc(cx, row_count / 2 * arity, sizeof *spare);
    if (!spare) return NJ_NOMEM;
    merge_sort(&(content_order){values, types, arity}, rows, spare, row_count);
    nj_free(cx, spare);
    return NJ_OK;
}
