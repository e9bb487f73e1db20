#include "value/sql/order.h"

#include <stdlib.h>

static int compare_keys(const nj_values *values, nj_kind kind, nj_key a, nj_key b)
{
    if (kind != NJ_SYMBOL || a == b) return (a > b) - (a < b);
    return nj_value_compare(values, nj_primitive_type(kind), a, b) < 0 ? -1 : 1;
}

int nj_sql_compare_rows(const nj_sql_comparator *comparator, const nj_key *a, const nj_key *b)
{
    for (size_t i = 0; i < comparator->order->count; i++) {
        const nj_sql_sort_key *key = &comparator->order->items[i];
        int order = nj_sql_is_null(key->cell, a) - nj_sql_is_null(key->cell, b);
        if (order) return key->nulls_first ? -order : order;
        order = compare_keys(comparator->values, nj_sql_kind(key->cell.type), a[key->cell.field], b[key->cell.field]);
        if (order) return key->descends ? -order : order;
    }
    for (unsigned i = 0; i < comparator->field_count; i++)
        if (a[i] != b[i]) return compare_keys(comparator->values, comparator->fields[i].type->kind, a[i], b[i]);
    return 0;
}

static int compare_pointers(const void *a, const void *b, void *comparator)
{
    return nj_sql_compare_rows(comparator, *(const nj_key *const *)a, *(const nj_key *const *)b);
}

static void sift_down(const nj_sql_comparator *comparator, const nj_key **heap, size_t count, size_t at)
{
    const nj_key *row = heap[at];
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && nj_sql_compare_rows(comparator, heap[child + 1], heap[child]) > 0;
        if (nj_sql_compare_rows(comparator, heap[child], row) <= 0) break;
        heap[at] = heap[child];
    }
    heap[at] = row;
}

void nj_sql_sort_rows(const nj_sql_comparator *comparator, const nj_key **rows, size_t count, size_t wanted)
{
    if (!wanted || !count) return;
    if (wanted < count / 4) {
        for (size_t i = wanted / 2; i--;) sift_down(comparator, rows, wanted, i);
        for (size_t i = wanted; i < count; i++) {
            if (nj_sql_compare_rows(comparator, rows[i], rows[0]) >= 0) continue;
            const nj_key *beaten = rows[0];
            rows[0] = rows[i];
            rows[i] = beaten;
            sift_down(comparator, rows, wanted, 0);
        }
        count = wanted;
    }
    qsort_r(rows, count, sizeof *rows, compare_pointers, (void *)comparator);
}
