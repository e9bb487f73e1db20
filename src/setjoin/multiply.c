#include "setjoin/multiply.h"

#include "setjoin/side.h"

#include <inttypes.h>

enum { USUAL_WIDTH = 256, MOST_WIDTH = 1 << 16 };

static bool needs_wide_sums(const nj_multiplication *m)
{
    return m->entry_bound >= 0x1p62;
}

nj_status nj_store_row(const nj_multiplication *m, nj_ctx *cx, uint32_t row, uint32_t *columns, int64_t *values,
                       uint32_t count)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        columns[kept] = columns[i];
        values[kept] = values[i];
        kept += values[i] != 0;
    }
    if (!kept) return NJ_OK;
    nj_desk *home = nj_office_desk(&m->out->office, cx);
    nj_set pattern = nj_id_array(columns, kept);
    if (!(m->out->values[row] = nj_arena_copy(&home->arena, values, kept * sizeof *values))) return NJ_NOMEM;
    return nj_set_keep(home, &pattern, &m->out->pattern.rows[row]);
}

static nj_status list_columns(nj_desk *desk, const nj_set *columns)
{
    NJ_TRY(NJ_RESERVE(desk->cx, desk->made, (size_t)columns->count + NJ_SLACK_IDS));
    if (columns->count) desk->cx->host->kernels->write_narrow(columns, 0, (nj_narrow *)desk->made.items);
    return NJ_OK;
}

nj_status nj_list_candidates(const nj_multiplication *m, nj_desk *desk, uint32_t row, uint32_t *count)
{
    nj_set columns = {0};
    NJ_TRY(nj_product_row(desk, &(nj_product){&m->a->pattern, &m->b, 1, NULL, false}, row, &columns));
    *count = columns.count;
    NJ_TRY(NJ_RESERVE(desk->cx, desk->spare, columns.count));
    return list_columns(desk, &columns);
}

/* Where every value is 1, the counting accumulator adds hundreds of terms at once. */
static nj_status count_row(const nj_multiplication *m, nj_desk *desk, uint32_t row)
{
    nj_set columns = {0};
    NJ_TRY(nj_product_terms(desk, &m->a->pattern.rows[row], &m->b));
    NJ_TRY(nj_count_sets(desk->cx, &desk->counter, desk->sets.items, desk->sets.count, 1, true, &columns));
    NJ_TRY(list_columns(desk, &columns));
    return nj_store_row(m, desk->cx, row, desk->made.items, desk->counter.counts.items, columns.count);
}

static void sum_narrow(const nj_multiplication *m, nj_desk *desk, uint32_t row, const uint32_t *inner, uint32_t count)
{
    int64_t *sums = m->sums[desk->cx->worker];
    for (uint32_t i = 0; i < m->a->pattern.rows[row].count; i++) {
        const uint32_t *columns = m->b_listed.rows[inner[i]].data, length = m->b_listed.rows[inner[i]].count;
        const int64_t factor = nj_value_at(m->a->values, row, i), *values = m->b_values ? m->b_values[inner[i]] : NULL;
        for (uint32_t j = 0; j < length; j++) sums[columns[j]] += values ? factor * values[j] : factor;
    }
    for (uint32_t i = 0; i < count; i++) {
        desk->spare.items[i] = (uint64_t)sums[desk->made.items[i]];
        sums[desk->made.items[i]] = 0;
    }
}

/* Terms may be huge and yet cancel, so the carries out of 128 bits are counted too. */
typedef struct wide_sum {
    __int128 low __attribute__((packed));
    int64_t carries;
} wide_sum;

static nj_status sum_wide(const nj_multiplication *m, nj_desk *desk, uint32_t row, const uint32_t *inner,
                          uint32_t count)
{
    wide_sum *sums = m->sums[desk->cx->worker];
    for (uint32_t i = 0; i < m->a->pattern.rows[row].count; i++) {
        const uint32_t *columns = m->b_listed.rows[inner[i]].data;
        for (uint32_t j = 0; j < m->b_listed.rows[inner[i]].count; j++) {
            __int128 term = (__int128)nj_value_at(m->a->values, row, i) * nj_value_at(m->b_values, inner[i], j),
                     low = 0;
            if (__builtin_add_overflow(sums[columns[j]].low, term, &low)) sums[columns[j]].carries += term < 0 ? -1 : 1;
            sums[columns[j]].low = low;
        }
    }
    for (uint32_t i = 0; i < count; i++) {
        wide_sum *sum = &sums[desk->made.items[i]];
        if (sum->carries || sum->low != (int64_t)sum->low)
            return nj_fail(desk->cx, NJ_INVALID, "overflow",
                           "the product's entry in row %" PRId64 " and column %" PRId64 " does not fit 64 bits",
                           m->out->rows.numbers[row] + 1, m->out->columns.numbers[desk->made.items[i]] + 1);
        desk->spare.items[i] = (uint64_t)sum->low;
        sum->low = 0;
    }
    return NJ_OK;
}

nj_status nj_multiply_row(nj_desk *desk, void *job, uint32_t row)
{
    const nj_multiplication *m = job;
    if (!m->a->values && !m->b_values) return count_row(m, desk, row);
    void **sums = &m->sums[desk->cx->worker];
    size_t sum_bytes = needs_wide_sums(m) ? sizeof(wide_sum) : sizeof(int64_t);
    if (!*sums && !(*sums = nj_arena_zeroed(&desk->arena, m->b.key_limit, sum_bytes))) return NJ_NOMEM;
    uint32_t count = 0;
    NJ_TRY(nj_list_candidates(m, desk, row, &count));
    const uint32_t *inner = nj_set_list(desk->cx, &m->a->pattern.rows[row], &desk->listed);
    if (!inner) return NJ_NOMEM;
    if (needs_wide_sums(m))
        NJ_TRY(sum_wide(m, desk, row, inner, count));
    else
        sum_narrow(m, desk, row, inner, count);
    return nj_store_row(m, desk->cx, row, desk->made.items, (int64_t *)desk->spare.items, count);
}

/* The greatest sum of sizes in a row, or with `of_one` the greatest size. */
static double greatest(const nj_matrix *matrix, bool of_one)
{
    double most = 0;
    for (uint32_t row = 0; row < matrix->rows.count; row++) {
        double total = 0;
        for (uint32_t i = 0; i < matrix->pattern.rows[row].count; i++) {
            double size = fabs((double)nj_value_at(matrix->values, row, i));
            total = of_one ? NJ_MAX(total, size) : total + size;
        }
        most = NJ_MAX(most, total);
    }
    return most;
}

/* `sources` has the row of `b` for each column of the first matrix. */
static nj_status prepare_values(nj_multiplication *m, const nj_matrix *b, const uint32_t *sources)
{
    nj_desk *desk = m->office.desks, *home = m->out->office.desks;
    NJ_TRY(nj_sparse_new(desk, m->b.row_count, m->b.key_limit, &m->b_listed));
    if (b->values && !(m->b_values = NJ_NEW_ARRAY(&desk->arena, const int64_t *, m->b.row_count))) return NJ_NOMEM;
    for (uint32_t row = 0; row < m->b.row_count; row++) {
        nj_set *listed = &m->b_listed.rows[row];
        if ((*listed = m->b.rows[row]).shape != NJ_NARROW) NJ_TRY(nj_set_keep_listed(desk, listed, listed));
        if (b->values && sources[row] != NJ_NO_ID) m->b_values[row] = b->values[sources[row]];
    }
    m->entry_bound = greatest(m->a, false) * greatest(b, true);
    m->sums = NJ_NEW_ARRAY(&desk->arena, void *, m->office.desk_count);
    m->out->values = NJ_NEW_ARRAY(&home->arena, const int64_t *, m->a->rows.count);
    if (!m->sums || !m->out->values) return NJ_NOMEM;
    return nj_sparse_new(home, m->a->rows.count, m->b.key_limit, &m->out->pattern);
}

static nj_status copy_labels(nj_desk *desk, const nj_name_list *labels, nj_name_list *out)
{
    *out = *labels;
    out->numbers = nj_arena_copy(&desk->arena, labels->numbers, labels->count * sizeof(nj_key));
    return out->numbers ? NJ_OK : NJ_NOMEM;
}

static nj_status multiply(nj_ctx *cx, nj_multiplication *m, const nj_matrix *b, const nj_multiply_options *options)
{
    const nj_matrix *a = m->a;
    nj_matrix *out = m->out;
    NJ_TRY(nj_office_open(cx, &m->office));
    NJ_TRY(nj_office_open(cx, &out->office));
    NJ_TRY(copy_labels(out->office.desks, &a->rows, &out->rows));
    NJ_TRY(copy_labels(out->office.desks, &b->columns, &out->columns));
    uint32_t *sources = nj_ids_new(m->office.desks, a->columns.count);
    if (!sources) return NJ_NOMEM;
    nj_match_numbers(a->columns.numbers, a->columns.count, b->rows.numbers, b->rows.count, sources);
    NJ_TRY(nj_sparse_pick(m->office.desks, &b->pattern, sources, a->columns.count, &m->b));
    if ((out->is_boolean = options->method == NJ_MULTIPLY_BOOLEAN))
        return nj_product_keep(&out->office, &(nj_product){&a->pattern, &m->b, 1, NULL, false}, UINT64_MAX,
                               &out->pattern);
    NJ_TRY(prepare_values(m, b, sources));
    if (options->method == NJ_MULTIPLY_GUSTAVSON) return nj_for_rows(&m->office, a->rows.count, nj_multiply_row, m);
    NJ_TRY(nj_settle_seed(cx, &m->seed));
    if (options->method == NJ_MULTIPLY_SKETCH) return nj_multiply_by_recovery(m);
    return nj_multiply_by_count_sketch(m, options->width ? options->width : USUAL_WIDTH);
}

nj_status nj_matrix_from_product(nj_ctx *cx, const nj_matrix *a, const nj_matrix *b, const nj_multiply_options *options,
                                 nj_matrix *matrix)
{
    if ((unsigned)options->method > NJ_MULTIPLY_COUNT_SKETCH)
        return nj_fail(cx, NJ_INVALID, "bad-option", "there is no such method");
    if (options->width > MOST_WIDTH)
        return nj_fail(cx, NJ_INVALID, "bad-option", "the width is at most %d", MOST_WIDTH);
    if (a->shape.columns != b->shape.rows)
        return nj_fail(cx, NJ_INVALID, "shape-mismatch",
                       "the first matrix has %" PRId64 " columns, but the second has %" PRId64 " rows",
                       a->shape.columns, b->shape.rows);
    nj_multiplication m = {.a = a, .seed = options->seed, .out = matrix};
    nj_status rc = multiply(cx, &m, b, options);
    if (rc == NJ_OK)
        matrix->shape = (nj_matrix_shape){a->shape.rows, b->shape.columns, nj_sparse_entry_count(&matrix->pattern)};
    nj_office_close(cx, &m.office);
    nj_office_tidy(cx, &matrix->office);
    return rc;
}
