#include "support/fixture.h"

#include <sched.h>
#include <time.h>

enum { WORKERS = 4, TASKS = 200, PATIENCE_SECONDS = 30 };

typedef struct tally {
    atomic_uint visits[TASKS];
    atomic_uint arrivals;
    size_t special; /* the index that fails or interrupts */
} tally;

static nj_status visit(nj_ctx *cx, void *job, size_t index)
{
    (void)cx;
    ((tally *)job)->visits[index]++;
    return NJ_OK;
}

static void assert_visits(const tally *seen, size_t count, unsigned visits)
{
    for (size_t i = 0; i < TASKS; i++) assert_int_equal(seen->visits[i], i < count ? visits : 0);
}

static void each_index_runs_once(void **state)
{
    fixture *f = *state;
    for (unsigned workers = 1; workers <= WORKERS; workers++) {
        assert_ok(nj_pool_open(&f->cx, workers));
        assert_int_equal(nj_worker_count(&f->cx), workers);
        for (int round = 0; round < 1000; round++) {
            tally seen = {0};
            size_t count = random_below(f, round % 2 ? 4 : TASKS);
            assert_ok(nj_parallel_for(&f->cx, count, visit, &seen));
            assert_visits(&seen, count, 1);
        }
        nj_pool_close(&f->cx);
    }
}

static nj_status wait_for_all(nj_ctx *cx, void *job, size_t index)
{
    (void)index;
    tally *seen = job;
    seen->visits[cx->worker]++;
    seen->arrivals++;
    for (time_t start = time(NULL); seen->arrivals < WORKERS && time(NULL) - start < PATIENCE_SECONDS;) sched_yield();
    return NJ_OK;
}

static void every_worker_takes_part_even_after_sleeping(void **state)
{
    fixture *f = *state;
    assert_ok(nj_pool_open(&f->cx, WORKERS));
    for (int round = 0; round < 3; round++) {
        tally seen = {0};
        assert_ok(nj_parallel_for(&f->cx, WORKERS, wait_for_all, &seen));
        assert_visits(&seen, WORKERS, 1);
        nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
    }
}

static nj_status visit_all(nj_ctx *cx, void *job, size_t index)
{
    (void)index;
    return nj_parallel_for(cx, TASKS, visit, job);
}

static void a_task_may_start_a_job(void **state)
{
    fixture *f = *state;
    tally seen = {0};
    assert_ok(nj_pool_open(&f->cx, WORKERS));
    assert_ok(nj_parallel_for(&f->cx, 50, visit_all, &seen));
    assert_visits(&seen, TASKS, 50);
}

static nj_status fail_once(nj_ctx *cx, void *job, size_t index)
{
    return index == ((tally *)job)->special ? nj_fail(cx, NJ_IO, "code", "task %zu", index) : NJ_OK;
}

static nj_status interrupt_once(nj_ctx *cx, void *job, size_t index)
{
    if (index == ((tally *)job)->special) cx->host->interrupted = true;
    return NJ_OK;
}

static void a_failure_or_an_interrupt_ends_the_job_but_not_the_pool(void **state)
{
    fixture *f = *state;
    const size_t endless = SIZE_MAX / 2;
    for (unsigned workers = 1; workers <= WORKERS; workers++) {
        assert_ok(nj_pool_open(&f->cx, workers));
        tally seen = {.special = 77777};
        assert_int_equal(nj_parallel_for(&f->cx, endless, fail_once, &seen), NJ_IO);
        assert_string_equal(f->cx.error.message, "task 77777");
        assert_int_equal(nj_parallel_for(&f->cx, endless, interrupt_once, &seen), NJ_INTERRUPTED);
        f->host.interrupted = false;
        assert_ok(nj_parallel_for(&f->cx, TASKS, visit, &seen));
        assert_visits(&seen, TASKS, 1);
        nj_pool_close(&f->cx);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(each_index_runs_once),
        FIXTURE_TEST(every_worker_takes_part_even_after_sleeping),
        FIXTURE_TEST(a_task_may_start_a_job),
        FIXTURE_TEST(a_failure_or_an_interrupt_ends_the_job_but_not_the_pool),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
