/* The allocator, and what is built on it: arrays, texts and arenas. */
#include "base/arena.h"
#include "base/text.h"
#include "support/fixture.h"

#include <stdio.h>
#include <string.h>

static void assert_filled(const unsigned char *bytes, size_t count, unsigned char value)
{
    for (size_t i = 0; i < count; i++) assert_int_equal(bytes[i], value);
}

static void resizing_keeps_contents_and_counts_bytes(void **state)
{
    fixture *f = *state;
    unsigned char *blocks[16] = {0};
    size_t sizes[16] = {0};
    for (int step = 0; step < 2000; step++) {
        size_t i = random_below(f, NJ_COUNT(blocks)), size = random_below(f, 300);
        blocks[i] = nj_resize(&f->cx, blocks[i], size, 1);
        assert_non_null(blocks[i]);
        assert_int_equal((uintptr_t)blocks[i] % 16, 0);
        assert_filled(blocks[i], NJ_MIN(size, sizes[i]), (unsigned char)i);
        memset(blocks[i], (int)i, sizes[i] = size);
        assert_int_equal(f->host.live_bytes, f->allocator_bytes);
    }
    for (size_t i = 0; i < NJ_COUNT(blocks); i++) nj_free(&f->cx, blocks[i]);
}

static void sizes_that_overflow_are_refused(void **state)
{
    fixture *f = *state;
    nj_arena arena = {.cx = &f->cx};
    assert_null(nj_alloc(&f->cx, SIZE_MAX / 4 + 2, 4));
    assert_null(nj_alloc_zeroed(&f->cx, 1, SIZE_MAX - 8));
    assert_null(nj_arena_alloc(&arena, SIZE_MAX - 2));
    assert_null(nj_arena_zeroed(&arena, SIZE_MAX / 4 + 2, 4));
    assert_int_equal(f->cx.error.status, NJ_NOMEM);
    assert_int_equal(f->allocation_count, 0);
}

static void the_limit_refuses_growth_but_not_shrinking(void **state)
{
    fixture *f = *state;
    f->host.limit_bytes = 1000;
    void *block = nj_alloc_zeroed(&f->cx, 600, 1);
    assert_non_null(block);
    assert_null(nj_alloc(&f->cx, 600, 1));
    assert_null(nj_resize(&f->cx, block, 1200, 1));
    assert_string_equal(f->cx.error.message, "the memory limit was reached");
    assert_filled(block, 600, 0);

    f->host.limit_bytes = 1;
    block = nj_resize(&f->cx, block, 300, 1);
    assert_non_null(block);
    nj_free(&f->cx, block);
}

static void a_failed_push_leaves_the_array_as_it_was(void **state)
{
    fixture *f = *state;
    NJ_VEC(size_t) numbers = {0};
    fixture_refuse(f, 5);
    size_t n = 1;
    while (NJ_PUSH(&f->cx, numbers, n) == NJ_OK) n++;
    assert_int_equal(numbers.count, numbers.capacity);
    for (; n <= 100000; n++) assert_ok(NJ_PUSH(&f->cx, numbers, n));
    for (size_t i = 0; i < numbers.count; i++) assert_int_equal(numbers.items[i], i + 1);
    assert_in_range(f->allocation_count, 5, 40); /* growth is geometric */
    NJ_VEC_CLEAR(&f->cx, numbers);
}

static void a_text_is_always_terminated(void **state)
{
    fixture *f = *state;
    nj_text text = {0};
    char expected[4000] = "";
    assert_ok(nj_text_append(&f->cx, &text, NULL, 0));
    for (int i = 0; i < 400; i++) {
        assert_string_equal(text.items, expected);
        assert_int_equal(text.count, strlen(expected));
        snprintf(expected + text.count, sizeof expected - text.count, "%d,ab", i);
        assert_ok(nj_text_format(&f->cx, &text, "%d,", i));
        assert_ok(nj_text_append(&f->cx, &text, "abc", 2));
    }
    fixture_refuse(f, 1);
    assert_int_equal(nj_text_format(&f->cx, &text, "%9000d", 1), NJ_NOMEM);
    assert_string_equal(text.items, expected);
    NJ_VEC_CLEAR(&f->cx, text);
}

static void arena_allocations_are_aligned_zeroed_and_apart(void **state)
{
    fixture *f = *state;
    nj_arena arena = {.cx = &f->cx};
    unsigned char *blocks[250];
    size_t sizes[NJ_COUNT(blocks)];
    for (int cycle = 0; cycle < 3; cycle++) {
        for (size_t i = 0; i < NJ_COUNT(blocks); i++) {
            sizes[i] = random_below(f, i % 50 == 49 ? 600000 : 100) * (i > 0);
            blocks[i] = NJ_NEW_ARRAY(&arena, unsigned char, sizes[i]);
            assert_non_null(blocks[i]);
            assert_int_equal((uintptr_t)blocks[i] % 8, 0);
            assert_filled(blocks[i], sizes[i], 0);
            memset(blocks[i], (int)i, sizes[i]);
        }
        for (size_t i = 0; i < NJ_COUNT(blocks); i++) assert_filled(blocks[i], sizes[i], (unsigned char)i);
        nj_arena_reset(&arena);
    }
    fixture_refuse(f, 1);
    assert_non_null(nj_arena_alloc(&arena, 1000)); /* from the block that the reset kept */
    nj_arena_clear(&arena);
}

static void an_arena_holds_texts_and_arrays(void **state)
{
    fixture *f = *state;
    nj_arena arena = {.cx = &f->cx};
    fixture_refuse(f, 1);
    assert_null(nj_arena_format(&arena, "%d", 1));
    assert_int_equal(f->cx.error.status, NJ_NOMEM);
    assert_string_equal(nj_arena_text(&arena, "natterjack", 6), "natter");
    assert_string_equal(nj_arena_text(&arena, NULL, 0), "");
    assert_memory_equal(nj_arena_copy(&arena, "a\0b", 3), "a\0b", 3);

    NJ_VEC(const char *) texts = {0};
    for (int i = 0; i < 5000; i++) assert_ok(NJ_ARENA_PUSH(&arena, texts, nj_arena_format(&arena, "%08d", i)));
    for (int i = 0; i < 5000; i++) assert_int_equal(strtol(texts.items[i], NULL, 10), i);
    nj_arena_clear(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(resizing_keeps_contents_and_counts_bytes),
        FIXTURE_TEST(sizes_that_overflow_are_refused),
        FIXTURE_TEST(the_limit_refuses_growth_but_not_shrinking),
        FIXTURE_TEST(a_failed_push_leaves_the_array_as_it_was),
        FIXTURE_TEST(a_text_is_always_terminated),
        FIXTURE_TEST(arena_allocations_are_aligned_zeroed_and_apart),
        FIXTURE_TEST(an_arena_holds_texts_and_arrays),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
