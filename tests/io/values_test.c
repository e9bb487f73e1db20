#include "io/types.h"

#include <stdio.h>

enum { WORKERS = 4, SHARED_COUNT = 40 * NJ_BATCH_ROWS };

static nj_values *new_values(fixture *f)
{
    nj_values *values = NULL;
    assert_ok(nj_values_new(&f->cx, 64, &values));
    return values;
}

static nj_key parsed(fixture *f, nj_values *values, const nj_type *type, const char *text)
{
    nj_value_parser parser = {.values = values};
    nj_key key = 0;
    assert_ok(nj_value_parse(&f->cx, &parser, type, (nj_slice){text, strlen(text)}, &key));
    nj_value_parser_clear(&f->cx, &parser);
    return key;
}

typedef struct race {
    nj_values *values;
    nj_key symbols[WORKERS][SHARED_COUNT], records[WORKERS][SHARED_COUNT];
} race;

/* Every task interns the same values in the same order, to meet the others as often as can be. */
static nj_status intern_all(nj_ctx *cx, void *job, size_t task)
{
    race *r = job;
    for (size_t first = 0; first < SHARED_COUNT; first += NJ_BATCH_ROWS) {
        char names[NJ_BATCH_ROWS][12];
        nj_slice texts[NJ_BATCH_ROWS];
        for (size_t i = 0; i < NJ_BATCH_ROWS; i++)
            texts[i] = (nj_slice){names[i], (size_t)snprintf(names[i], sizeof names[i], "s%zu", (first + i) / 2)};
        nj_key *symbols = r->symbols[task] + first;
        NJ_TRY(nj_symbols_intern(cx, r->values, NULL, texts, NJ_BATCH_ROWS, symbols));
        NJ_TRY(nj_records_intern(cx, r->values, 2, (const nj_key *[]){symbols, symbols}, NJ_BATCH_ROWS,
                                 r->records[task] + first));
    }
    return NJ_OK;
}

static void workers_agree_on_ids(void **state)
{
    fixture *f = *state;
    race *r = test_malloc(sizeof *r);
    r->values = new_values(f);
    assert_ok(nj_pool_open(&f->cx, WORKERS));
    assert_ok(nj_parallel_for(&f->cx, WORKERS, intern_all, r));
    for (size_t task = 1; task < WORKERS; task++) {
        assert_memory_equal(r->symbols[task], r->symbols[0], sizeof r->symbols[0]);
        assert_memory_equal(r->records[task], r->records[0], sizeof r->records[0]);
    }
    for (size_t i = 0; i < SHARED_COUNT; i++) {
        char name[12];
        snprintf(name, sizeof name, "s%zu", i / 2);
        assert_string_equal(nj_symbol_text(r->values, r->symbols[0][i], NULL), name);
        assert_int_equal(nj_record_fields(r->values, r->records[0][i], 2)[1], r->symbols[0][i]);
    }
    assert_true(nj_values_id_limit(r->values, NJ_SYMBOL) <= SHARED_COUNT / 2 + WORKERS * 512);
    nj_values_free(&f->cx, r->values);
    test_free(r);
}

static void clusters_get_neighbouring_ids(void **state)
{
    fixture *f = *state;
    nj_values *values = new_values(f);
    nj_cluster clusters[2] = {0};
    for (int i = 0; i < 1000; i++) {
        char name[12];
        nj_slice text = {name, (size_t)snprintf(name, sizeof name, "%d", i)};
        nj_key id = 0;
        assert_ok(nj_symbols_intern(&f->cx, values, &clusters[i % 2], &text, 1, &id));
        assert_int_equal(id, i % 2 * 512 + i / 2);
    }
    nj_values_free(&f->cx, values);
}

static void only_records_have_fields(void **state)
{
    fixture *f = *state;
    nj_values *values = new_values(f);
    nj_key fields[] = {7, 8, 9}, found[2] = {-1, -1};
    const nj_key *columns[] = {fields, fields + 1};
    nj_records_find(values, 2, columns, 1, found);
    assert_int_equal(found[0], NJ_NIL);
    nj_key pair = record_of(&f->cx, values, 2, fields), empty = record_of(&f->cx, values, 0, fields);
    nj_records_find(values, 2, columns, 2, found);
    assert_int_equal(found[0], pair);
    assert_int_equal(found[1], NJ_NIL);
    assert_non_null(nj_record_fields(values, empty, 0));
    assert_null(nj_record_fields(values, pair, 3));
    const nj_key strangers[] = {NJ_NIL, -1, pair + 1, INT64_MAX};
    for (size_t i = 0; i < NJ_COUNT(strangers); i++) assert_null(nj_record_fields(values, strangers[i], 2));
    nj_text text = {0};
    assert_int_equal(nj_value_format(&f->cx, values, &symbol_type, 3, &text), NJ_INVALID);
    assert_int_equal(nj_value_format(&f->cx, values, &tree_type, pair, &text), NJ_INVALID);
    nj_values_free(&f->cx, values);
}

static void sorting_agrees_with_comparing(void **state)
{
    enum { TRIES = 30000, ID_LIMIT = 1 << 20 };
    fixture *f = *state;
    assert_ok(nj_pool_open(&f->cx, WORKERS));
    const nj_type *types[] = {&symbol_type, &symbol_type, &tree_type};
    for (size_t t = 0; t < NJ_COUNT(types); t++) {
        nj_values *values = new_values(f);
        nj_key *keys = test_calloc(TRIES, sizeof *keys), sum = 0;
        bool *seen = test_calloc(ID_LIMIT, sizeof *seen);
        size_t count = 0;
        for (size_t i = 0; i < TRIES; i++) {
            nj_key key = random_value(f, values, types[t], t ? "aaaaaaaab" : "ab\x01\xff");
            if (!seen[key]) sum += keys[count++] = key;
            seen[key] = true;
        }
        assert_ok(nj_values_sort(&f->cx, values, types[t], keys, count));
        for (size_t i = 0; i < count; i++) {
            sum -= keys[i];
            if (i) assert_true(nj_value_compare(values, types[t], keys[i - 1], keys[i]) < 0);
        }
        assert_int_equal(sum, 0);
        test_free(seen);
        test_free(keys);
        nj_values_free(&f->cx, values);
    }
}

static void order_is_by_content(void **state)
{
    fixture *f = *state;
    nj_values *values = new_values(f);
    const char *falling[] = {"$Node($Leaf(a), -1, nil)",
                             "$Node($Empty, 10, [a, nil])",
                             "$Node($Empty, 10, nil)",
                             "$Node($Empty, 9, [z, nil])",
                             "$Leaf(é)",
                             "$Leaf(ab)",
                             "$Leaf(a)",
                             "$Leaf()",
                             "$Empty"};
    for (size_t i = 1; i < NJ_COUNT(falling); i++) {
        nj_key above = parsed(f, values, &tree_type, falling[i - 1]), below = parsed(f, values, &tree_type, falling[i]);
        assert_true(nj_value_compare(values, &tree_type, above, below) > 0);
        assert_true(nj_value_compare(values, &tree_type, below, above) < 0);
    }
    nj_values_free(&f->cx, values);
}

static void expect_reads_back(fixture *f, nj_values *values, const nj_type *type, nj_key key)
{
    nj_text text = {0};
    assert_ok(nj_value_format(&f->cx, values, type, key, &text));
    assert_int_equal(parsed(f, values, type, text.items), key);
    text.count = 0;
    assert_ok(nj_value_format_quoted(&f->cx, values, type, key, &text));
    assert_int_equal(parsed(f, values, type, text.items), key);
    NJ_VEC_CLEAR(&f->cx, text);
}

static void notation_reads_back(void **state)
{
    fixture *f = *state;
    nj_values *values = new_values(f);
    for (int trial = 0; trial < 20000; trial++)
        expect_reads_back(f, values, &tree_type, random_value(f, values, &tree_type, "a ,[]()\"\\$\t"));
    assert_int_equal(parsed(f, values, &colour_type, " $paint.Red() "), 1);
    assert_int_equal(parsed(f, values, &colour_type, "$Red"), 1);
    nj_values_free(&f->cx, values);
}

static void depth_needs_no_stack(void **state)
{
    enum { DEPTH = 200000 };
    fixture *f = *state;
    nj_values *values = new_values(f);
    nj_key head = parsed(f, values, &symbol_type, "x"), list = NJ_NIL, shorter = NJ_NIL, ordinal = 0;
    for (int i = 0; i < DEPTH; i++) list = record_of(&f->cx, values, 2, (nj_key[]){head, shorter = list});
    expect_reads_back(f, values, &list_type, list);
    assert_true(nj_value_compare(values, &list_type, shorter, list) < 0);
    assert_ok(nj_ord_assign(&f->cx, values, &list_type, &list, 1, &ordinal));
    assert_int_equal(ordinal, DEPTH);
    nj_values_free(&f->cx, values);
}

static void ordinals_follow_text_then_input_then_content(void **state)
{
    fixture *f = *state;
    nj_values *values = new_values(f);
    nj_key keys[6], ordinals[6];
    keys[0] = parsed(f, values, &symbol_type, "written");
    assert_ok(nj_ord_track(&f->cx, values));
    const char *later[] = {"made z", "made a", "read last", "read first", "nested"};
    for (size_t i = 0; i < NJ_COUNT(later); i++) keys[i + 1] = parsed(f, values, &symbol_type, later[i]);
    assert_ok(nj_ord_note(&f->cx, values, &list_type, parsed(f, values, &list_type, "[read first, [nested, nil]]")));
    assert_ok(nj_ord_note(&f->cx, values, &symbol_type, keys[3]));
    assert_ok(nj_ord_assign(&f->cx, values, &symbol_type, keys, NJ_COUNT(keys), ordinals));
    assert_memory_equal(ordinals, ((nj_key[]){0, 5, 4, 3, 1, 2}), sizeof ordinals);

    /* Branches of different sizes never share an ordinal. */
    keys[0] = parsed(f, values, &tree_type, "$Leaf(a)");
    keys[1] = parsed(f, values, &tree_type, "$Empty");
    assert_ok(nj_ord_assign(&f->cx, values, &tree_type, keys, 2, ordinals));
    assert_memory_equal(ordinals, ((nj_key[]){4, 3}), 2 * sizeof(nj_key));
    nj_values_free(&f->cx, values);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(workers_agree_on_ids),     FIXTURE_TEST(clusters_get_neighbouring_ids),
        FIXTURE_TEST(only_records_have_fields), FIXTURE_TEST(sorting_agrees_with_comparing),
        FIXTURE_TEST(order_is_by_content),      FIXTURE_TEST(notation_reads_back),
        FIXTURE_TEST(depth_needs_no_stack),     FIXTURE_TEST(ordinals_follow_text_then_input_then_content)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
