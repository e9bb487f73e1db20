/* Marking and sweeping the value tables, against a list of the values that should be there. */
#include "plan/program.h"
#include "state/roots.h"
#include "support/fixture.h"
#include "value/restore.h"

#include <stdio.h>

enum { HELD = 3000, LONGEST_TEXT = 400 };

typedef struct held {
    uint64_t seed;
    nj_key symbol, record; /* [symbol, seed, [seed]], or nil */
    const char *text;
} held;

static nj_values *new_values(nj_ctx *cx)
{
    nj_values *values = NULL;
    assert_ok(nj_values_new(cx, 64, &values));
    nj_values_allow_reclaiming(values);
    return values;
}

static size_t spell(uint64_t seed, char *text)
{
    int width = (int)(nj_mix(seed) % (seed % 16 ? 24 : LONGEST_TEXT - 1));
    return (size_t)snprintf(text, LONGEST_TEXT, "%0*llu", width, (unsigned long long)seed);
}

static nj_key symbol_of(nj_ctx *cx, nj_values *values, uint64_t seed)
{
    char text[LONGEST_TEXT];
    nj_key symbol = 0;
    assert_ok(nj_symbol_intern(cx, values, text, spell(seed, text), &symbol));
    return symbol;
}

static nj_key record_of(nj_ctx *cx, nj_values *values, nj_links links, unsigned count, const nj_key *fields)
{
    nj_key record = 0;
    const nj_key *columns[] = {fields, fields + 1, fields + NJ_MIN(count - 1, 2)};
    assert_ok(nj_records_intern_linked(cx, values, count, links, columns, 1, &record));
    return record;
}

static held make(nj_ctx *cx, nj_values *values, uint64_t seed)
{
    held value = {.seed = seed, .symbol = symbol_of(cx, values, seed)};
    value.text = nj_symbol_text(values, value.symbol, NULL);
    if (seed % 2) return value;
    nj_key inner = record_of(cx, values, 0, 1, &(nj_key){(nj_key)seed});
    value.record = record_of(cx, values, nj_link(2, NJ_RECORD), 3, (nj_key[]){value.symbol, (nj_key)seed, inner});
    return value;
}

static nj_status sweep(nj_ctx *cx, nj_values *values, const held *list, size_t count, const nj_tables *tables)
{
    nj_census census;
    nj_status rc = nj_census_begin(cx, values, &census);
    for (size_t i = 0; i < count && rc == NJ_OK; i++)
        nj_mark_key(&census, list[i].record ? NJ_RECORD : NJ_SYMBOL, list[i].record ? list[i].record : list[i].symbol);
    if (rc == NJ_OK && tables) nj_mark_tables(&census, tables, true);
    if (rc == NJ_OK) rc = nj_census_finish(cx, &census);
    if (rc == NJ_OK) rc = nj_values_sweep(cx, &census);
    nj_census_clear(cx, &census);
    return rc;
}

static void check(nj_ctx *cx, nj_values *values, const held *list, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char text[LONGEST_TEXT];
        spell(list[i].seed, text);
        assert_string_equal(list[i].text, text);
        held again = make(cx, values, list[i].seed);
        assert_memory_equal(&again, &list[i], sizeof again);
    }
}

static void held_values_stay_and_memory_is_flat(void **state)
{
    fixture *f = *state;
    nj_values *values = new_values(&f->cx);
    static held list[HELD];
    uint64_t seed = 0;
    size_t early_bytes = 0;
    for (size_t i = 0; i < HELD; i++) list[i] = make(&f->cx, values, seed++);
    for (unsigned round = 0; round < 60; round++) {
        for (size_t i = 0; i < HELD / 2; i++) list[random_below(f, HELD)] = make(&f->cx, values, seed++);
        assert_ok(sweep(&f->cx, values, list, HELD, NULL));
        check(&f->cx, values, list, HELD);
        if (round < 10) early_bytes = NJ_MAX(early_bytes, f->host.live_bytes);
        assert_in_range(f->host.live_bytes, 0, early_bytes + early_bytes / 4);
    }
    assert_in_range(nj_values_id_limit(values, NJ_SYMBOL), HELD, 2 * HELD);
    assert_ok(sweep(&f->cx, values, NULL, 0, NULL));
    assert_true(nj_values_are_empty(values));
    assert_in_range(f->host.live_bytes, 0, 16 << 10);
    nj_values_free(&f->cx, values);
}

static void a_sweep_without_memory_harms_nothing(void **state)
{
    fixture *f = *state;
    nj_values *values = new_values(&f->cx);
    held list[200];
    uint64_t seed = 0;
    for (size_t refused = 1;; refused++) {
        for (size_t i = 0; i < 5 * NJ_COUNT(list); i++) list[i % NJ_COUNT(list)] = make(&f->cx, values, seed++);
        fixture_refuse(f, refused);
        nj_status rc = sweep(&f->cx, values, list, NJ_COUNT(list), NULL);
        bool met_fault = f->allocation_count >= f->refused_allocation;
        f->refused_allocation = 0;
        assert_true(rc == NJ_OK || (rc == NJ_NOMEM && met_fault));
        check(&f->cx, values, list, NJ_COUNT(list));
        if (!met_fault) break;
    }
    nj_values_free(&f->cx, values);
}

/* Ids are small numbers, so numbers that were taken for ids would keep nearly every record. */
static void numbers_keep_no_records(void **state)
{
    fixture *f = *state;
    nj_values *values = new_values(&f->cx);
    held last = {0};
    for (nj_key i = 0; i < 2000; i++) last.record = record_of(&f->cx, values, 0, 2, (nj_key[]){i, i / 2});
    assert_ok(sweep(&f->cx, values, &last, 1, NULL));
    for (nj_key id = 1; id <= last.record; id++) assert_int_equal(!!nj_record_fields(values, id, 2), id == last.record);
    nj_values_free(&f->cx, values);
}

static void a_long_list_is_kept_whole(void **state)
{
    fixture *f = *state;
    nj_values *values = new_values(&f->cx);
    held list = {0};
    for (nj_key i = 0; i < 200000; i++)
        list.record = record_of(&f->cx, values, nj_link(1, NJ_RECORD), 2, (nj_key[]){i, list.record});
    assert_ok(sweep(&f->cx, values, &list, 1, NULL));
    size_t length = 0;
    for (const nj_key *cell = NULL; (cell = nj_record_fields(values, list.record, 2)); list.record = cell[1]) length++;
    assert_int_equal(length, 200000);
    nj_values_free(&f->cx, values);
}

static void ord_stays_with_a_value_and_not_with_its_id(void **state)
{
    fixture *f = *state;
    nj_values *values = new_values(&f->cx);
    const nj_type *type = nj_primitive_type(NJ_SYMBOL);
    held dead = make(&f->cx, values, 1), kept = make(&f->cx, values, 3);
    assert_ok(nj_ord_track(&f->cx, values));
    assert_ok(sweep(&f->cx, values, &kept, 1, NULL));
    nj_key keys[] = {kept.symbol, symbol_of(&f->cx, values, 5)}, ordinals[2];
    assert_int_equal(keys[1], dead.symbol);
    assert_ok(nj_ord_assign(&f->cx, values, type, keys, 2, ordinals));
    assert_int_equal(ordinals[0], 1);
    assert_int_equal(ordinals[1], 2);
    nj_values_free(&f->cx, values);
}

static void tables_hold_their_symbols_and_with_a_cast_their_numbers(void **state)
{
    fixture *f = *state;
    nj_ctx *cx = &f->cx;
    f->host.kernels = nj_kernels_find(NULL);
    nj_values *values = new_values(cx);
    for (uint64_t seed = 0; seed < 1000; seed++) symbol_of(cx, values, seed);
    nj_table table = {.arity = 2, .kinds = (nj_kind[]){NJ_SYMBOL, NJ_UNSIGNED}, .rows = {.arity = 2, .unsorted = {2}}};
    for (nj_key id = 100; id < 300; id++)
        assert_ok(nj_rows_add(cx, &table.rows.unsorted, (nj_key[]){id, nj_key_of_unsigned(700)}));
    assert_ok(nj_relation_order(cx, &table.rows, (unsigned[]){1, 0}, 2));
    assert_ok(nj_pile_insert(cx, &nj_relation_primary(&table.rows)->old, (nj_key[]){nj_key_of_unsigned(700), 300}));
    const nj_tables tables = {(nj_table *[]){&table}, 1, 1};

    nj_program program;
    nj_program_init(cx, &program, values);
    assert_non_null(
        NJ_TERM(&program.algebra, NJ_CALL, NJ_UNSIGNED, NJ_FN_REINTERPRET, nj_const(&program.algebra, NJ_SYMBOL, 800)));
    assert_ok(sweep(cx, values, NULL, 0, &tables));
    for (nj_key id = 0; id < 1000; id++)
        assert_int_equal(nj_symbol_exists(values, id), (id >= 100 && id <= 300) || id == 700 || id == 800);
    nj_program_clear(&program);
    assert_ok(sweep(cx, values, NULL, 0, &tables));
    for (nj_key id = 0; id < 1000; id++) assert_int_equal(nj_symbol_exists(values, id), id >= 100 && id <= 300);
    nj_relation_clear(cx, &table.rows);
    nj_values_free(cx, values);
}

typedef struct race {
    nj_values *values;
    nj_key keys[4][HELD];
} race;

static nj_status intern_all(nj_ctx *cx, void *job, size_t index)
{
    race *r = job;
    for (uint64_t i = 0; i < HELD; i++) {
        char text[LONGEST_TEXT];
        NJ_TRY(nj_symbol_intern(cx, r->values, text, spell(HELD + i, text), &r->keys[index][i]));
    }
    return NJ_OK;
}

static void workers_fill_holes_together(void **state)
{
    fixture *f = *state;
    static race r;
    static held list[HELD / 3];
    assert_ok(nj_pool_open(&f->cx, 4));
    r.values = new_values(&f->cx);
    for (size_t i = 0; i < HELD; i++) list[i / 3] = make(&f->cx, r.values, i);
    assert_ok(sweep(&f->cx, r.values, list, NJ_COUNT(list), NULL));
    assert_ok(nj_parallel_for(&f->cx, NJ_COUNT(r.keys), intern_all, &r));
    for (size_t i = 1; i < NJ_COUNT(r.keys); i++) assert_memory_equal(r.keys[i], r.keys[0], sizeof r.keys[0]);
    for (size_t i = 0; i < HELD; i++) assert_int_equal(symbol_of(&f->cx, r.values, HELD + i), r.keys[0][i]);
    check(&f->cx, r.values, list, NJ_COUNT(list));
    nj_values_free(&f->cx, r.values);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(held_values_stay_and_memory_is_flat),
        FIXTURE_TEST(a_sweep_without_memory_harms_nothing),
        FIXTURE_TEST(numbers_keep_no_records),
        FIXTURE_TEST(a_long_list_is_kept_whole),
        FIXTURE_TEST(ord_stays_with_a_value_and_not_with_its_id),
        FIXTURE_TEST(tables_hold_their_symbols_and_with_a_cast_their_numbers),
        FIXTURE_TEST(workers_fill_holes_together),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
