/* A row of the product is a combination of the second matrix's rows, so its linear sketch is the same combination of
 * their sketches. The work then follows the entries that are left after terms have cancelled. */
#include "setjoin/multiply.h"
#include "setjoin/recovery.h"
#include "setjoin/side.h"

/* ---- Exact: recovery sketches of growing width, until Gustavson's method is the cheaper for a row ---- */

enum { FIRST_WIDTH = 4, WIDENING = 4, TERMS_PER_CELL = 3 /* that cost as much to add */ };

typedef struct recovering {
    nj_multiplication *m;
    nj_sparse pending; /* rows of the first matrix */
    uint32_t width;
    nj_recovery *tables;
    nj_set inner; /* the rows of the second matrix that those need */
    nj_sketch *sketches;
} recovering;

static nj_status multiply_if_cheaper(nj_desk *desk, void *job, uint32_t row)
{
    const recovering *r = job;
    if (!r->pending.rows[row].count) return NJ_OK;
    NJ_TRY(nj_product_terms(desk, &r->pending.rows[row], &r->m->b));
    uint64_t terms = 0, cells = 0;
    for (size_t i = 0; i < desk->sets.count; i++) {
        terms += desk->sets.items[i].count;
        cells += NJ_MIN(desk->sets.items[i].count, nj_recovery_cells(r->width));
    }
    if (TERMS_PER_CELL * cells < terms && r->width <= NJ_WIDEST_SKETCH) return NJ_OK;
    r->pending.rows[row] = (nj_set){0};
    return nj_multiply_row(desk, r->m, row);
}

static nj_status sketch_row(nj_desk *desk, void *job, uint32_t place)
{
    const recovering *r = job;
    nj_key row = nj_array_at(&r->inner, place);
    return nj_sketch_vector(desk, &r->tables[desk->cx->worker], &r->m->b_listed.rows[row],
                            r->m->b_values ? r->m->b_values[row] : NULL, &r->sketches[row]);
}

static nj_status recover_row(nj_desk *desk, void *job, uint32_t row)
{
    const recovering *r = job;
    nj_recovery *table = &r->tables[desk->cx->worker];
    nj_set *pending = &r->pending.rows[row];
    const uint32_t *inner = nj_set_list(desk->cx, pending, &desk->listed);
    if (!inner) return NJ_NOMEM;
    for (uint32_t i = 0; i < pending->count; i++)
        nj_recovery_add(table, &r->sketches[inner[i]], nj_value_at(r->m->a->values, row, i));
    if (!pending->count || !nj_recover(table)) return NJ_OK;
    *pending = (nj_set){0};
    NJ_TRY(NJ_RESERVE(desk->cx, desk->made, (size_t)table->found_count + NJ_SLACK_IDS));
    NJ_TRY(NJ_RESERVE(desk->cx, desk->spare, table->found_count));
    for (uint32_t i = 0; i < table->found_count; i++) {
        desk->made.items[i] = table->found[i].key;
        desk->spare.items[i] = (uint64_t)table->found[i].value;
    }
    return nj_store_row(r->m, desk->cx, row, desk->made.items, (int64_t *)desk->spare.items, table->found_count);
}

nj_status nj_multiply_by_recovery(nj_multiplication *m)
{
    const nj_office *office = &m->office;
    uint32_t row_count = m->a->rows.count;
    if (m->entry_bound >= ldexp(1, NJ_RECOVERED_BITS - 1)) return nj_for_rows(office, row_count, nj_multiply_row, m);
    recovering r = {.m = m, .sketches = NJ_NEW_ARRAY(&office->desks->arena, nj_sketch, m->b.row_count)};
    if (!r.sketches) return NJ_NOMEM;
    NJ_TRY(nj_sparse_mask(office->desks, &m->a->pattern, &(nj_set){0}, false, &r.pending));
    for (r.width = FIRST_WIDTH;; r.width *= WIDENING) {
        if (r.width > FIRST_WIDTH) NJ_TRY(nj_for_rows(office, row_count, multiply_if_cheaper, &r));
        NJ_TRY(nj_sparse_used_keys(office->desks, &r.pending, &r.inner));
        if (!r.inner.count) return NJ_OK;
        NJ_TRY(nj_recoveries_new(office, nj_recovery_cells(r.width), m->b.key_limit, nj_draw(m->seed, r.width),
                                 &r.tables));
        NJ_TRY(nj_for_rows(office, r.inner.count, sketch_row, &r));
        NJ_TRY(nj_for_rows(office, row_count, recover_row, &r));
    }
}

/* ---- Approximate: a Count-Sketch, read as the median of a column's signed counters ---- */

enum { EXTRA_DEPTH = 4, MOST_DEPTH = 32 + EXTRA_DEPTH + 1 };

typedef struct counting {
    nj_multiplication *m;
    uint32_t width, depth;
    int64_t **sketches; /* of the second matrix's rows that are longer than the width */
    int64_t **sums;     /* by worker */
} counting;

static int64_t *counter_of(const counting *c, int64_t *counters, uint32_t level, uint32_t column, int64_t *sign)
{
    uint64_t hash = nj_draw(c->m->seed, (uint64_t)level << 32 | column);
    *sign = hash >> 63 ? -1 : 1;
    return counters + (size_t)level * c->width + nj_scale((uint32_t)hash, c->width);
}

static void add_entries(const counting *c, int64_t *counters, uint32_t row, int64_t factor)
{
    const nj_set *columns = &c->m->b_listed.rows[row];
    for (uint32_t i = 0; i < columns->count; i++)
        for (uint32_t level = 0; level < c->depth; level++) {
            int64_t sign = 0, *counter = counter_of(c, counters, level, (uint32_t)nj_array_at(columns, i), &sign);
            *counter += sign * factor * nj_value_at(c->m->b_values, row, i);
        }
}

static nj_status count_long_row(nj_desk *desk, void *job, uint32_t row)
{
    const counting *c = job;
    if (c->m->b.rows[row].count <= c->width) return NJ_OK;
    if (!(c->sketches[row] = NJ_NEW_ARRAY(&desk->arena, int64_t, (size_t)c->depth * c->width))) return NJ_NOMEM;
    add_entries(c, c->sketches[row], row, 1);
    return NJ_OK;
}

static int64_t median_of(const counting *c, int64_t *counters, uint32_t column)
{
    int64_t sorted[MOST_DEPTH] = {0};
    for (uint32_t level = 0; level < c->depth; level++) {
        int64_t sign = 0, reading = *counter_of(c, counters, level, column, &sign);
        uint32_t at = level;
        for (; at && sorted[at - 1] > sign * reading; at--) sorted[at] = sorted[at - 1];
        sorted[at] = sign * reading;
    }
    return sorted[c->depth / 2];
}

static nj_status estimate_row(nj_desk *desk, void *job, uint32_t row)
{
    const counting *c = job;
    const nj_matrix *a = c->m->a;
    size_t size = (size_t)c->depth * c->width;
    int64_t **sums = &c->sums[desk->cx->worker];
    uint32_t count = 0;
    NJ_TRY(nj_list_candidates(c->m, desk, row, &count));
    const uint32_t *inner = nj_set_list(desk->cx, &a->pattern.rows[row], &desk->listed);
    if (!inner || (!*sums && !(*sums = NJ_NEW_ARRAY(&desk->arena, int64_t, size)))) return NJ_NOMEM;
    int64_t *counters = memset(*sums, 0, size * sizeof **sums);
    for (uint32_t i = 0; i < a->pattern.rows[row].count; i++) {
        const int64_t factor = nj_value_at(a->values, row, i), *sketch = c->sketches[inner[i]];
        for (size_t j = 0; sketch && j < size; j++) counters[j] += factor * sketch[j];
        if (!sketch) add_entries(c, counters, inner[i], factor);
    }
    for (uint32_t i = 0; i < count; i++) desk->spare.items[i] = (uint64_t)median_of(c, counters, desk->made.items[i]);
    return nj_store_row(c->m, desk->cx, row, desk->made.items, (int64_t *)desk->spare.items, count);
}

nj_status nj_multiply_by_count_sketch(nj_multiplication *m, uint32_t width)
{
    nj_arena *arena = &m->office.desks->arena;
    if (m->entry_bound * m->b.key_limit >= 0x1p62) /* a counter could overflow */
        return nj_for_rows(&m->office, m->a->rows.count, nj_multiply_row, m);
    counting c = {m, width, (nj_bit_width(m->b.key_limit) + EXTRA_DEPTH) | 1,
                  NJ_NEW_ARRAY(arena, int64_t *, m->b.row_count), NJ_NEW_ARRAY(arena, int64_t *, m->office.desk_count)};
    if (!c.sketches || !c.sums) return NJ_NOMEM;
    NJ_TRY(nj_for_rows(&m->office, m->b.row_count, count_long_row, &c));
    return nj_for_rows(&m->office, m->a->rows.count, estimate_row, &c);
}
