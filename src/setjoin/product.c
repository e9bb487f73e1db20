#include "setjoin/product.h"

#include "base/pool.h"

enum { MOST_TASK_ROWS = 256, TASKS_PER_WORKER = 32, TOTAL_STRIDE = 8 /* a cache line for each worker */ };

nj_status nj_product_terms(nj_desk *desk, const nj_set *row, const nj_sparse *right)
{
    const uint32_t *named = nj_set_list(desk->cx, row, &desk->listed);
    if (!named) return NJ_NOMEM;
    NJ_TRY(NJ_RESERVE(desk->cx, desk->sets, (size_t)row->count + 1));
    size_t count = 0;
    for (uint32_t i = 0; i < row->count; i++) {
        desk->sets.items[count] = right->rows[named[i]];
        count += right->rows[named[i]].count != 0;
    }
    desk->sets.count = count;
    return NJ_OK;
}

nj_status nj_product_row(nj_desk *desk, const nj_product *product, uint32_t row, nj_set *out)
{
    NJ_TRY(nj_product_terms(desk, &product->left->rows[row], product->right));
    nj_set *terms = desk->sets.items, found = {0};
    size_t count = desk->sets.count;
    if (product->least > 1)
        NJ_TRY(nj_count_sets(desk->cx, &desk->counter, terms, count, product->least, false, &found));
    else if (count)
        NJ_TRY(nj_accumulate(desk->cx, &desk->accumulator, terms, count, NULL, 0, &found));
    if (product->extra) NJ_TRY(nj_set_unite(desk, found, product->extra->rows[row], &found));
    *out = found;
    nj_set all = nj_all_ids(product->right->key_limit);
    return product->complement ? nj_set_filter(desk, &all, &found, false, out) : NJ_OK;
}

typedef struct row_job {
    const nj_office *office;
    uint32_t row_count, step;
    nj_row_task *task;
    void *job;
} row_job;

static nj_status run_rows(nj_ctx *cx, void *argument, size_t index)
{
    const row_job *rows = argument;
    nj_desk *desk = nj_office_desk(rows->office, cx);
    for (size_t row = index * rows->step; row < NJ_MIN((index + 1) * rows->step, rows->row_count); row++)
        NJ_TRY(rows->task(desk, rows->job, (uint32_t)row));
    return NJ_OK;
}

nj_status nj_for_rows(const nj_office *office, uint32_t row_count, nj_row_task *task, void *job)
{
    uint32_t step = NJ_MIN(row_count / (TASKS_PER_WORKER * office->desk_count) + 1, MOST_TASK_ROWS);
    return nj_parallel_for(office->desks->cx, ((size_t)row_count + step - 1) / step, run_rows,
                           &(row_job){office, row_count, step, task, job});
}

typedef struct counting {
    const nj_product *product;
    nj_weighing weighing;
    uint64_t *totals;
} counting;

static nj_status count_terms(nj_desk *desk, const nj_product *product, uint32_t row, uint64_t *total)
{
    NJ_TRY(nj_product_terms(desk, &product->left->rows[row], product->right));
    if (product->least == 1) {
        for (size_t i = 0; i < desk->sets.count; i++) *total += desk->sets.items[i].count;
        return NJ_OK;
    }
    nj_set found = {0};
    NJ_TRY(nj_count_sets(desk->cx, &desk->counter, desk->sets.items, desk->sets.count, product->least, true, &found));
    for (uint32_t i = 0; i < found.count; i++) *total += (uint64_t)desk->counter.counts.items[i];
    return NJ_OK;
}

static nj_status count_row(nj_desk *desk, void *argument, uint32_t row)
{
    const counting *c = argument;
    uint64_t *total = &c->totals[(size_t)desk->cx->worker * TOTAL_STRIDE];
    if (c->weighing.by_terms) return count_terms(desk, c->product, row, total);
    nj_set found = {0};
    NJ_TRY(nj_product_row(desk, c->product, row, &found));
    *total += (uint64_t)found.count * (c->weighing.sizes ? c->weighing.sizes->rows[row].count : 1);
    return NJ_OK;
}

nj_status nj_product_count(const nj_office *office, const nj_product *product, nj_weighing weighing, uint64_t *out)
{
    counting c = {product, weighing,
                  NJ_NEW_ARRAY(&office->desks->arena, uint64_t, (size_t)office->desk_count * TOTAL_STRIDE)};
    if (!c.totals) return NJ_NOMEM;
    NJ_TRY(nj_for_rows(office, product->left->row_count, count_row, &c));
    *out = 0;
    for (size_t i = 0; i < office->desk_count; i++) *out += c.totals[i * TOTAL_STRIDE];
    return NJ_OK;
}

typedef struct keeping {
    const nj_product *product;
    nj_sparse *out;
    uint64_t most;
    atomic_uint_fast64_t count;
} keeping;

static nj_status keep_row(nj_desk *desk, void *argument, uint32_t row)
{
    keeping *k = argument;
    if (atomic_load_explicit(&k->count, memory_order_relaxed) > k->most) return NJ_OK;
    nj_set found = {0};
    NJ_TRY(nj_product_row(desk, k->product, row, &found));
    if (k->most != UINT64_MAX) atomic_fetch_add_explicit(&k->count, found.count, memory_order_relaxed);
    return found.count ? nj_set_keep(desk, &found, &k->out->rows[row]) : NJ_OK;
}

nj_status nj_product_keep(const nj_office *office, const nj_product *product, uint64_t most, nj_sparse *out)
{
    keeping k = {product, out, most, 0};
    NJ_TRY(nj_sparse_new(office->desks, product->left->row_count, product->right->key_limit, out));
    NJ_TRY(nj_for_rows(office, out->row_count, keep_row, &k));
    if (k.count > most) out->rows = NULL;
    return NJ_OK;
}
