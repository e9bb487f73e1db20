#include "model.h"

static const unsigned declared_order[MODEL_COLUMNS] = {0, 1, 2, 3};

void *trial_alloc(trial *t, size_t bytes)
{
    void *block = nj_alloc_zeroed(&t->plain, 1, bytes);
    if (!block || NJ_PUSH(&t->plain, t->blocks, block)) abort();
    return block;
}

/* Dense or sparse, and often across or against a place where the width or the sign changes. */
static key_domain random_domain(fixture *f)
{
    static const uint64_t sizes[] = {1, 3, 10, 64, 65, 300, 3000, 100000, 20000000};
    static const uint64_t strides[] = {1, 1, 1, 1, 2, 37, 1000, UINT64_C(1) << 32, UINT64_C(0x9E3779B97F4A7C15)};
    static const int64_t edges[] = {0, 0, INT32_MIN, INT64_C(1) << 31, INT64_C(1) << 32, INT64_MIN};
    key_domain domain = {.size = sizes[random_below(f, NJ_COUNT(sizes))]};
    domain.stride = strides[random_below(f, NJ_COUNT(strides))];
    domain.origin = (uint64_t)edges[random_below(f, NJ_COUNT(edges))];
    domain.origin -= domain.stride * (domain.size * random_below(f, 3) / 2);
    return domain;
}

void run_trials(void **state, unsigned count, unsigned most_columns, void (*test)(trial *t))
{
    fixture *f = *state;
    unsigned table_count = 1;
    while (nj_kernels_name(table_count)) table_count++;
    for (unsigned seed = 0; seed < count; seed++) {
        nj_host plain_host = {0};
        trial t = {.f = f, .cx = &f->cx, .plain.host = &plain_host};
        f->random_state = seed;
        f->host.wide_keys = seed & 1;
        f->host.tiny_pieces = seed & 2;
        f->host.kernels = nj_kernels_find(nj_kernels_name(seed / 8 % table_count));
        assert_ok(nj_pool_open(t.cx, seed & 4 ? 3 : 1));
        t.depth = 1 + (unsigned)random_below(f, most_columns);
        t.most_rows = (size_t)8 << random_below(f, 9);
        if (!f->host.tiny_pieces && !random_below(f, 40)) t.most_rows = 60000; /* several chunks of the usual size */
        for (unsigned column = 0; column < t.depth; column++) t.domains[column] = random_domain(f);
        test(&t);
        nj_pool_close(t.cx);
        for (size_t i = 0; i < t.blocks.count; i++) nj_free(&t.plain, t.blocks.items[i]);
        NJ_VEC_CLEAR(&t.plain, t.blocks);
    }
}

static model model_with_room(trial *t, size_t count)
{
    return (model){trial_alloc(t, count * sizeof(model_row)), 0};
}

static int compare_rows(const void *left, const void *right)
{
    const model_row *a = left, *b = right;
    for (unsigned column = 0; column < MODEL_COLUMNS; column++)
        if (a->keys[column] != b->keys[column]) return a->keys[column] < b->keys[column] ? -1 : 1;
    return 0;
}

static model sort_distinct(model a)
{
    qsort(a.rows, a.count, sizeof *a.rows, compare_rows);
    model distinct = {a.rows, 0};
    for (size_t i = 0; i < a.count; i++)
        if (i + 1 == a.count || compare_rows(&a.rows[i], &a.rows[i + 1]) != 0) a.rows[distinct.count++] = a.rows[i];
    return distinct;
}

model random_rows(trial *t)
{
    size_t count = random_below(t->f, random_below(t->f, 4) ? t->most_rows : 8);
    model result = model_with_room(t, count);
    result.count = count;
    for (unsigned column = 0; column < t->depth; column++) {
        key_domain domain = random_below(t->f, 10) ? t->domains[column] : random_domain(t->f);
        if (!random_below(t->f, 3)) { /* a window, so that two models overlap in part or not at all */
            domain.origin += domain.stride * random_below(t->f, domain.size);
            domain.size = domain.size / 4 + 1;
        }
        for (size_t i = 0; i < count; i++)
            result.rows[i].keys[column] = (nj_key)(domain.origin + domain.stride * random_below(t->f, domain.size));
    }
    return result;
}

model random_model(trial *t)
{
    return sort_distinct(random_rows(t));
}

bool model_contains(model a, const model_row *row)
{
    return a.count && bsearch(row, a.rows, a.count, sizeof *a.rows, compare_rows);
}

model model_union(trial *t, model a, model b)
{
    model result = model_with_room(t, a.count + b.count);
    for (size_t i = 0; i < a.count; i++) result.rows[result.count++] = a.rows[i];
    for (size_t i = 0; i < b.count; i++) result.rows[result.count++] = b.rows[i];
    return sort_distinct(result);
}

model model_filter(trial *t, model a, model b, bool keep)
{
    model result = model_with_room(t, a.count);
    for (size_t i = 0; i < a.count; i++)
        if (model_contains(b, &a.rows[i]) == keep) result.rows[result.count++] = a.rows[i];
    return result;
}

model model_project(trial *t, model a, const unsigned *columns, unsigned count)
{
    model result = model_with_room(t, a.count);
    for (; result.count < a.count; result.count++)
        for (unsigned i = 0; i < count; i++) result.rows[result.count].keys[i] = a.rows[result.count].keys[columns[i]];
    return sort_distinct(result);
}

model model_overlapping(trial *t, model a)
{
    model some = model_with_room(t, a.count);
    uint64_t eighths = random_below(t->f, 9);
    for (size_t i = 0; i < a.count; i++)
        if (random_below(t->f, 8) < eighths) some.rows[some.count++] = a.rows[i];
    return model_union(t, some, random_rows(t));
}

void shuffle_columns(trial *t, unsigned columns[MODEL_COLUMNS])
{
    memcpy(columns, declared_order, sizeof declared_order);
    for (unsigned i = 1; i < t->depth; i++) {
        unsigned other = (unsigned)random_below(t->f, i + 1);
        columns[i] = columns[other];
        columns[other] = i;
    }
}

nj_status rows_from_model(trial *t, model a, nj_rows *out)
{
    nj_key batch[MODEL_COLUMNS][NJ_BATCH_ROWS];
    const nj_key *columns[] = {batch[0], batch[1], batch[2], batch[3]};
    for (size_t at = 0, count = 0; at < a.count; at += count) {
        count = 1 + random_below(t->f, random_below(t->f, 2) ? NJ_MIN(a.count - at, NJ_BATCH_ROWS) : 1);
        for (size_t i = 0; i < count; i++)
            for (unsigned column = 0; column < MODEL_COLUMNS; column++) batch[column][i] = a.rows[at + i].keys[column];
        NJ_TRY(count == 1 ? nj_rows_add(t->cx, out, a.rows[at].keys) : nj_rows_append(t->cx, out, columns, count));
    }
    return NJ_OK;
}

nj_run run_from_model(trial *t, model a)
{
    nj_rows rows = {.arity = t->depth};
    nj_run run = {0};
    assert_ok(rows_from_model(t, a, &rows));
    assert_ok(nj_run_from_rows(t->cx, &rows, declared_order, t->depth, &run));
    return run;
}

typedef struct collector {
    model seen;
    size_t room;
    unsigned depth;
} collector;

static nj_status collect(nj_ctx *cx, void *user, nj_key *const *columns, size_t row_count)
{
    (void)cx;
    collector *into = user;
    assert_in_range(row_count, 1, NJ_MIN(into->room - into->seen.count, NJ_BATCH_ROWS));
    for (size_t i = 0; i < row_count; i++, into->seen.count++)
        for (unsigned column = 0; column < into->depth; column++)
            into->seen.rows[into->seen.count].keys[column] = columns[column][i];
    return NJ_OK;
}

model scan_run(trial *t, const nj_run *run)
{
    collector into = {.seen = model_with_room(t, run->row_count), .room = run->row_count};
    for (size_t i = 0; i < run->chunks.count; i++) {
        into.depth = run->chunks.items[i]->depth;
        assert_ok(nj_chunk_scan(t->cx, run->chunks.items[i], collect, &into));
    }
    assert_int_equal(into.seen.count, run->row_count);
    return into.seen;
}

void assert_same_rows(model actual, model expected)
{
    assert_int_equal(actual.count, expected.count);
    assert_true(!actual.count || memcmp(actual.rows, expected.rows, actual.count * sizeof *actual.rows) == 0);
}

void assert_view_holds(trial *t, const nj_view *view, unsigned depth, model expected)
{
    model all = {0};
    for (size_t i = 0; i < view->count; i++) all = model_union(t, all, scan_run(t, view->items[i]));
    assert_same_rows(all, expected);

    unsigned length = 1 + (unsigned)random_below(t->f, depth);
    model prefixes = model_project(t, expected, declared_order, length);
    assert_int_equal(nj_view_has_prefix(view, (model_row){0}.keys, length), model_contains(prefixes, &(model_row){0}));
    for (size_t i = 0; i < prefixes.count; i++) {
        model_row probe = prefixes.rows[i];
        assert_true(nj_view_has_prefix(view, probe.keys, length));
        static const uint64_t shifts[] = {1, UINT64_MAX, 64, UINT64_C(1) << 32, UINT64_C(1) << 63};
        nj_key *moved = &probe.keys[random_below(t->f, length)];
        *moved = nj_key_after(*moved, shifts[random_below(t->f, NJ_COUNT(shifts))]);
        assert_int_equal(nj_view_has_prefix(view, probe.keys, length), model_contains(prefixes, &probe));
    }
}
