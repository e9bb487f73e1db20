#include "setjoin/matrix.h"

#include <inttypes.h>

nj_status nj_entry_list_add(nj_ctx *cx, nj_entry_list *list, nj_matrix_entry entry)
{
    NJ_TRY(NJ_PUSH(cx, list->rows, entry.row));
    NJ_TRY(NJ_PUSH(cx, list->columns, entry.column));
    return NJ_PUSH(cx, list->values, entry.value);
}

/* Sorts the list, adds up entries in the same place and drops zeros. The sums go to `values`. */
static nj_status add_up(nj_desk *desk, nj_entry_list *list, int64_t *values, size_t *kept)
{
    nj_key *rows = list->rows.items, *columns = list->columns.items;
    size_t count = list->values.count;
    if (count) NJ_TRY(nj_sort_rows(desk->cx, &desk->sorter, (nj_key *[]){rows, columns}, 2, count));
    for (size_t start = 0, end = 0; start < count; start = end) {
        __int128 sum = 0;
        for (; end < count && rows[end] == rows[start] && columns[end] == columns[start]; end++)
            sum += list->values.items[nj_sorted_row(&desk->sorter, end)];
        if (sum != (int64_t)sum)
            return nj_fail(desk->cx, NJ_INVALID, "overflow",
                           "the entries in row %" PRId64 " and column %" PRId64 " add up to more than 64 bits",
                           rows[start] + 1, columns[start] + 1);
        rows[*kept] = rows[start];
        columns[*kept] = columns[start];
        values[*kept] = (int64_t)sum;
        *kept += sum != 0;
    }
    return NJ_OK;
}

static nj_status build(nj_ctx *cx, nj_entry_list *list, nj_matrix *matrix)
{
    NJ_TRY(nj_office_open(cx, &matrix->office));
    nj_desk *desk = matrix->office.desks;
    size_t count = 0, ones = 0;
    int64_t *values = NJ_NEW_ARRAY(&desk->arena, int64_t, list->values.count);
    if (!values) return NJ_NOMEM;
    NJ_TRY(add_up(desk, list, values, &count));
    matrix->shape.entries = count;
    NJ_TRY(NJ_RESERVE(cx, desk->inner, count));
    NJ_TRY(NJ_RESERVE(cx, desk->made, count));
    NJ_TRY(nj_names_of_keys(desk, list->rows.items, count, desk->inner.items, &matrix->rows));
    NJ_TRY(nj_names_of_keys(desk, list->columns.items, count, desk->made.items, &matrix->columns));
    NJ_TRY(nj_sparse_of_entries(desk, desk->inner.items, desk->made.items, count, matrix->rows.count,
                                matrix->columns.count, &matrix->pattern));
    while (ones < count && values[ones] == 1) ones++;
    if (ones == count) return NJ_OK;
    if (!(matrix->values = NJ_NEW_ARRAY(&desk->arena, const int64_t *, matrix->rows.count))) return NJ_NOMEM;
    for (uint32_t row = 0; row < matrix->rows.count; values += matrix->pattern.rows[row++].count)
        matrix->values[row] = values;
    return NJ_OK;
}

nj_status nj_matrix_take_entries(nj_ctx *cx, nj_status rc, nj_entry_list *list, nj_matrix *matrix)
{
    if (rc == NJ_OK) rc = build(cx, list, matrix);
    nj_office_tidy(cx, &matrix->office);
    NJ_VEC_CLEAR(cx, list->rows);
    NJ_VEC_CLEAR(cx, list->columns);
    NJ_VEC_CLEAR(cx, list->values);
    return rc;
}

nj_status nj_matrix_from_entries(nj_ctx *cx, const nj_matrix_entry *entries, size_t count, nj_matrix *matrix)
{
    const nj_matrix_shape shape = matrix->shape;
    if (shape.rows < 0 || shape.columns < 0)
        return nj_fail(cx, NJ_INVALID, "bad-matrix", "a matrix cannot have a negative dimension");
    nj_entry_list list = {0};
    nj_status rc = NJ_OK;
    for (size_t i = 0; i < count && rc == NJ_OK; i++) {
        nj_matrix_entry entry = entries[i];
        bool fits = entry.row >= 0 && entry.row < shape.rows && entry.column >= 0 && entry.column < shape.columns;
        rc = fits ? nj_entry_list_add(cx, &list, entry)
                  : nj_fail(cx, NJ_INVALID, "bad-matrix", "entries[%zu] lies outside the matrix", i);
    }
    return nj_matrix_take_entries(cx, rc, &list, matrix);
}

nj_status nj_matrix_copy_entries(nj_ctx *cx, const nj_matrix *matrix, nj_matrix_entry *out)
{
    nj_ids scratch = {0};
    nj_status rc = NJ_OK;
    for (uint32_t row = 0; row < matrix->rows.count && rc == NJ_OK; row++) {
        const uint32_t *columns = nj_set_list(cx, &matrix->pattern.rows[row], &scratch);
        rc = columns ? NJ_OK : NJ_NOMEM;
        for (uint32_t i = 0; columns && i < matrix->pattern.rows[row].count; i++)
            *out++ = (nj_matrix_entry){matrix->rows.numbers[row], matrix->columns.numbers[columns[i]],
                                       matrix->values ? matrix->values[row][i] : 1};
    }
    NJ_VEC_CLEAR(cx, scratch);
    return rc;
}
