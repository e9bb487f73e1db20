/* The promises of the public header that the command does not reach. */
#include <natterjack.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static const char program[] = ".decl n(x: symbol)\n"
                              "n(\"a\").\n"
                              "n(cat(x, \"b\")) :- n(x), match(\"ab{0,2}\", x).\n"
                              ".printsize n\n";

typedef struct fixture {
    nj_db *db;
    char printed[64];
    atomic_size_t live_bytes, allocation_count;
    size_t failing_allocation; /* from 1; 0 for none */
} fixture;

static void keep_printed(void *user, const char *text, size_t length)
{
    char *printed = ((fixture *)user)->printed;
    size_t used = strlen(printed);
    snprintf(printed + used, sizeof((fixture *)user)->printed - used, "%.*s", (int)length, text);
}

static void *count_bytes(void *user, void *block, size_t old_bytes, size_t new_bytes)
{
    fixture *f = user;
    if (new_bytes && ++f->allocation_count == f->failing_allocation) return NULL;
    f->live_bytes += new_bytes - old_bytes;
    if (new_bytes) return realloc(block, new_bytes);
    free(block);
    return NULL;
}

static nj_status open_fixture(fixture *f, nj_options options)
{
    options.output = (nj_printer){keep_printed, f};
    options.allocator = count_bytes;
    options.allocator_user = f;
    return nj_open(&options, &f->db);
}

static void close_fixture(fixture *f)
{
    nj_close(f->db);
    assert_int_equal(f->live_bytes, 0);
}

static nj_status load_and_run(fixture *f, const char *text)
{
    *f->printed = '\0';
    nj_status rc = nj_load_text(f->db, "memory.dl", text, strlen(text), &(nj_load_options){.keep_snapshot = true});
    return rc == NJ_OK ? nj_run_batch(f->db, NULL, NULL) : rc;
}

static void expect_working(fixture *f)
{
    assert_int_equal(load_and_run(f, program), NJ_OK);
    assert_string_equal(f->printed, "n\t4\n");
}

static void a_run_uses_the_program_up_and_failures_leave_the_handle_working(void **state)
{
    (void)state;
    fixture f = {0};
    assert_int_equal(open_fixture(&f, (nj_options){0}), NJ_OK);
    assert_int_equal(nj_run_batch(f.db, NULL, NULL), NJ_INVALID);
    expect_working(&f);
    assert_int_equal(nj_run_batch(f.db, NULL, NULL), NJ_INVALID);
    assert_int_equal(load_and_run(&f, "\nabsent(1)."), NJ_INVALID);
    assert_string_equal(nj_last_error(f.db)->file, "memory.dl");
    assert_int_equal(nj_last_error(f.db)->line, 2);
    expect_working(&f);
    close_fixture(&f);
}

static void an_interrupt_stops_one_call(void **state)
{
    (void)state;
    fixture f = {0};
    assert_int_equal(open_fixture(&f, (nj_options){0}), NJ_OK);
    nj_interrupt(f.db);
    assert_int_equal(load_and_run(&f, program), NJ_INTERRUPTED);
    expect_working(&f);
    close_fixture(&f);
}

static void a_handle_that_did_not_open_only_explains(void **state)
{
    (void)state;
    fixture f = {0};
    assert_int_equal(open_fixture(&f, (nj_options){.word_bits = 16}), NJ_INVALID);
    assert_string_equal(nj_last_error(f.db)->code, "bad-option");
    assert_int_equal(load_and_run(&f, program), NJ_INVALID);
    close_fixture(&f);
}

static void a_snapshot_loads_whole_and_not_in_part(void **state)
{
    (void)state;
    fixture f = {0};
    assert_int_equal(open_fixture(&f, (nj_options){0}), NJ_OK);
    expect_working(&f);
    size_t bytes = 0;
    const void *kept = nj_get_snapshot(f.db, &bytes);
    char snapshot[512];
    assert_in_range(bytes, 1, sizeof snapshot);
    memcpy(snapshot, kept, bytes);
    for (size_t cut = 0; cut < bytes; cut++) assert_int_equal(nj_load_snapshot(f.db, snapshot, cut, NULL), NJ_INVALID);
    assert_int_equal(nj_load_snapshot(f.db, snapshot, bytes, NULL), NJ_OK);
    assert_int_equal(nj_run_batch(f.db, NULL, NULL), NJ_OK);
    assert_string_equal(f.printed, "n\t4\nn\t4\n");
    close_fixture(&f);
}

static void every_allocation_may_fail(void **state)
{
    (void)state;
    for (size_t nth = 1, reached = 1; reached; nth++) {
        fixture f = {.failing_allocation = nth};
        nj_status rc = open_fixture(&f, (nj_options){.thread_count = 1, .profile = true});
        if (rc == NJ_OK) rc = load_and_run(&f, program);
        if (rc == NJ_OK) {
            assert_string_equal(f.printed, "n\t4\n");
        } else {
            assert_int_equal(rc, NJ_NOMEM);
            assert_int_equal(nj_last_error(f.db)->status, NJ_NOMEM);
        }
        reached = f.allocation_count >= nth;
        if (reached && f.db) expect_working(&f);
        close_fixture(&f);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_run_uses_the_program_up_and_failures_leave_the_handle_working),
        cmocka_unit_test(an_interrupt_stops_one_call),
        cmocka_unit_test(a_handle_that_did_not_open_only_explains),
        cmocka_unit_test(a_snapshot_loads_whole_and_not_in_part),
        cmocka_unit_test(every_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
