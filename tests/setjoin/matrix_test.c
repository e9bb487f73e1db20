/* Every method of multiplication against the dense product, and the counting accumulator against plain counts. */
#include "store/counter.h"
#include "support/fixture.h"

enum { MOST = 90 };

typedef struct dense {
    unsigned rows, columns;
    int64_t at[MOST][MOST];
} dense;

static dense a, b;

/* Indexes are spread out by this, so that the dimensions are enormous. */
static const int64_t SPREAD = INT64_C(1) << 50;

static void draw(fixture *f, unsigned rows, unsigned columns, int64_t size, dense *out)
{
    *out = (dense){.rows = rows, .columns = columns};
    uint64_t rarity = UINT64_C(1) << random_below(f, 6);
    for (unsigned i = 0; i < rows; i++)
        for (unsigned j = 0; j < columns; j++)
            if (!random_below(f, rarity)) out->at[i][j] = size ? (int64_t)random_below(f, 2 * size + 1) - size : 1;
}

/* Makes the second half of the inner dimension undo nearly all of the first. */
static void make_cancel(fixture *f)
{
    unsigned half = a.columns / 2;
    for (unsigned k = 0; k < half; k++) {
        for (unsigned i = 0; i < a.rows; i++) a.at[i][half + k] = -a.at[i][k];
        for (unsigned j = 0; j < b.columns; j++) b.at[half + k][j] = b.at[k][j] + !random_below(f, 500);
    }
}

static nj_status matrix_of(nj_db *db, const dense *m, nj_matrix **out)
{
    static nj_matrix_entry entries[2 * MOST * MOST];
    size_t count = 0;
    for (unsigned j = m->columns; j--;)
        for (unsigned i = 0; i < m->rows; i++) { /* in two parts, which are added */
            entries[count++] = (nj_matrix_entry){i * SPREAD, j * SPREAD, m->at[i][j] - 5};
            entries[count++] = (nj_matrix_entry){i * SPREAD, j * SPREAD, 5};
        }
    return nj_matrix_new(db, m->rows * SPREAD, m->columns * SPREAD, entries, count, out);
}

static nj_status check_product(nj_db *db, nj_multiply_options options)
{
    static nj_matrix_entry entries[MOST * MOST];
    nj_matrix *first = NULL, *second = NULL, *product = NULL;
    nj_status rc = matrix_of(db, &a, &first);
    if (rc == NJ_OK) rc = matrix_of(db, &b, &second);
    if (rc == NJ_OK) rc = nj_matrix_multiply(db, first, second, &options, &product);
    nj_matrix_free(first);
    nj_matrix_free(second);
    if (rc == NJ_OK) rc = nj_matrix_get_entries(db, product, entries);
    uint64_t count = 0;
    for (unsigned i = 0; rc == NJ_OK && i < a.rows; i++)
        for (unsigned j = 0; j < b.columns; j++) {
            unsigned __int128 sum = 0;
            for (unsigned k = 0; k < a.columns; k++)
                sum = options.method == NJ_MULTIPLY_BOOLEAN ? sum || (a.at[i][k] && b.at[k][j])
                                                            : sum + (__int128)a.at[i][k] * b.at[k][j];
            if (!sum) continue;
            const nj_matrix_entry *entry = &entries[count++];
            assert_true(entry->row == i * SPREAD && entry->column == j * SPREAD && entry->value == (__int128)sum);
        }
    if (rc == NJ_OK) assert_int_equal(nj_matrix_get_shape(product).entries, count);
    nj_matrix_free(product);
    return rc;
}

static nj_db *open_database(fixture *f, unsigned thread_count)
{
    nj_db *db = NULL;
    assert_ok(
        nj_open(&(nj_options){.thread_count = thread_count, .allocator = fixture_allocate, .allocator_user = f}, &db));
    return db;
}

static void products_equal_the_dense_one(void **state)
{
    fixture *f = *state;
    for (unsigned round = 0; round < 48; round++) {
        nj_db *db = open_database(f, 1 + round % 3);
        const int64_t sizes[] = {0, 1, 1000, 1 << 27};
        unsigned inner = 2 * (unsigned)random_below(f, MOST / 2);
        draw(f, (unsigned)random_below(f, MOST / 2), inner, sizes[round % 4], &a);
        draw(f, inner, (unsigned)random_below(f, MOST), sizes[round / 4 % 4], &b);
        if (round >= 32) make_cancel(f);
        for (nj_multiply_method method = 0; method <= NJ_MULTIPLY_COUNT_SKETCH; method++)
            assert_ok(check_product(db, (nj_multiply_options){method, 2048, 1 + round}));
        nj_close(db);
    }
}

static void a_narrow_count_sketch_is_exact_where_terms_cancel(void **state)
{
    fixture *f = *state;
    nj_db *db = open_database(f, 1);
    a = (dense){.rows = 1, .columns = 2, .at = {{3, -3}}};
    b = (dense){.rows = 2, .columns = MOST};
    for (unsigned j = 0; j < MOST; j++) b.at[1][j] = (b.at[0][j] = 1 + j) + (j % 40 == 0);
    assert_ok(check_product(db, (nj_multiply_options){NJ_MULTIPLY_COUNT_SKETCH, 48, 1}));
    nj_close(db);
}

static void only_an_entry_that_overflows_is_an_error(void **state)
{
    nj_db *db = open_database(*state, 1);
    a = (dense){.rows = 1, .columns = 9};
    b = (dense){.rows = 9, .columns = 1};
    for (unsigned k = 0; k < 8; k++) {
        a.at[0][k] = k < 4 ? INT64_MAX - 9 : 9 - INT64_MAX;
        b.at[k][0] = INT64_MAX;
    }
    a.at[0][8] = INT64_C(1) << 32;
    for (nj_multiply_method method = NJ_MULTIPLY_GUSTAVSON; method <= NJ_MULTIPLY_COUNT_SKETCH; method++) {
        b.at[8][0] = INT32_MIN;
        assert_ok(check_product(db, (nj_multiply_options){.method = method}));
        b.at[8][0] = INT64_C(1) << 31;
        assert_int_equal(check_product(db, (nj_multiply_options){.method = method}),
                         method == NJ_MULTIPLY_BOOLEAN ? NJ_OK : NJ_INVALID);
    }
    nj_close(db);
}

static void any_allocation_may_fail(void **state)
{
    fixture *f = *state;
    nj_db *db = open_database(f, 1);
    draw(f, 6, 8, 9, &a);
    draw(f, 8, MOST, 9, &b);
    for (nj_multiply_method method = 0; method <= NJ_MULTIPLY_COUNT_SKETCH; method++)
        for (size_t refused = 1; refused == 1 || f->allocation_count >= f->refused_allocation; refused++) {
            fixture_refuse(f, refused);
            nj_status rc = check_product(db, (nj_multiply_options){method, 2048, 1});
            assert_int_equal(rc, f->allocation_count < f->refused_allocation ? NJ_OK : NJ_NOMEM);
        }
    nj_close(db);
}

enum { SPAN = 700, SETS = 70 };

/* Keys are `origin + spread * i`. `room` holds the set in any form. */
static nj_set draw_set(fixture *f, nj_key origin, nj_key spread, nj_key *room, uint64_t *counts)
{
    nj_form form = spread > 1 ? NJ_WIDE : (nj_form)random_below(f, 4);
    uint64_t first = random_below(f, SPAN), end = first + 1 + random_below(f, SPAN - first);
    uint64_t rarity = form == NJ_INTERVAL ? 1 : UINT64_C(1) << random_below(f, 8);
    nj_set set = {room,
                  form == NJ_NARROW     ? nj_narrow_base(origin)
                  : form == NJ_INTERVAL ? origin + (nj_key)first
                                        : 0,
                  0, form};
    memset(room, 0, SPAN * sizeof *room);
    for (uint64_t i = first; i < end; i++) {
        if (i > first && random_below(f, rarity)) continue;
        counts[i]++;
        if (form == NJ_BITMAP) ((uint64_t *)room)[i / 64] |= UINT64_C(1) << i % 64;
        if (form == NJ_NARROW) ((nj_narrow *)room)[set.count] = (int32_t)(origin + (nj_key)i - set.base);
        if (form == NJ_WIDE) room[set.count] = origin + spread * (nj_key)i;
        set.count++;
    }
    return form == NJ_BITMAP ? f->host.kernels->marked_set(&(nj_marks){(nj_word *)room, SPAN / 64 + 1, origin}) : set;
}

static void the_counter_equals_plain_counts(void **state)
{
    static nj_key rooms[SETS][SPAN + NJ_SLACK_BYTES];
    fixture *f = *state;
    nj_counter counter = {0};
    for (unsigned round = 0; round < 600; round++) {
        f->host.kernels = nj_kernels_find(nj_kernels_name(round % 3));
        nj_key origin = 64 * ((nj_key)random_below(f, 20) - 10) * (round % 2 ? 1 : INT64_C(1) << 40);
        nj_key spread = round % 5 ? 1 : 1000003;
        uint64_t counts[SPAN] = {0}, set_count = random_below(f, SETS), least = 1 + random_below(f, 1 + set_count / 4);
        nj_set sets[SETS], found = {0};
        for (size_t i = 0; i < set_count; i++) sets[i] = draw_set(f, origin, spread, rooms[i], counts);
        bool with_counts = random_below(f, 2);
        assert_ok(nj_count_sets(&f->cx, &counter, sets, set_count, least, with_counts, &found));
        size_t passed = 0;
        for (nj_key i = 0; i < SPAN; i++) {
            assert_int_equal(nj_set_contains(&found, origin + spread * i), counts[i] >= least);
            if (counts[i] >= least && with_counts) assert_int_equal(counter.counts.items[passed], counts[i]);
            passed += counts[i] >= least;
        }
        assert_int_equal(found.count, passed);
    }
    nj_counter_clear(&f->cx, &counter);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(products_equal_the_dense_one), FIXTURE_TEST(a_narrow_count_sketch_is_exact_where_terms_cancel),
        FIXTURE_TEST(only_an_entry_that_overflows_is_an_error), FIXTURE_TEST(any_allocation_may_fail),
        FIXTURE_TEST(the_counter_equals_plain_counts)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
