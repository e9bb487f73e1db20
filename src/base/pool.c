#include "base/pool.h"

#include "base/memory.h"

#include <pthread.h>
#include <sched.h>

/* Rounds of a fixpoint follow each other within microseconds, and waking a sleeper takes fifty. */
enum { SPINS_BEFORE_SLEEP = 1 << 13, SPINS_PER_YIELD = 1 << 8 };

/* `gate` holds this bit while a job may be joined, and below it the number of helpers inside. */
#define GATE_OPEN (1U << 31)

typedef struct helper {
    nj_ctx cx;
    pthread_t thread;
} helper;

typedef struct nj_pool {
    unsigned worker_count, helper_count;
    bool started;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    atomic_uint generation, sleeper_count, gate;
    atomic_bool closing, failed;
    nj_task *task;
    void *job;
    size_t count;
    atomic_size_t next;
    nj_diagnostic error;
    helper helpers[];
} nj_pool;

static _Thread_local const nj_host *served_host;

bool nj_is_pool_thread(const nj_host *host)
{
    return served_host == host;
}

static void relax(unsigned spin)
{
    if (spin % SPINS_PER_YIELD == SPINS_PER_YIELD - 1) sched_yield();
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
}

static void drain(nj_pool *pool, nj_ctx *cx)
{
    cx->in_job = true;
    while (!atomic_load(&pool->failed)) {
        size_t index = atomic_fetch_add(&pool->next, 1);
        if (index >= pool->count) break;
        if (nj_check_interrupt(cx) == NJ_OK && pool->task(cx, pool->job, index) == NJ_OK) continue;
        if (!atomic_exchange(&pool->failed, true)) pool->error = cx->error; /* read once every worker is back */
    }
    cx->in_job = false;
}

static unsigned await_generation(nj_pool *pool, unsigned seen)
{
    for (unsigned spin = 0; spin < SPINS_BEFORE_SLEEP && atomic_load(&pool->generation) == seen; spin++) relax(spin);
    if (atomic_load(&pool->generation) == seen) {
        pthread_mutex_lock(&pool->lock);
        atomic_fetch_add(&pool->sleeper_count, 1);
        while (atomic_load(&pool->generation) == seen) pthread_cond_wait(&pool->wake, &pool->lock);
        atomic_fetch_sub(&pool->sleeper_count, 1);
        pthread_mutex_unlock(&pool->lock);
    }
    return atomic_load(&pool->generation);
}

static void announce(nj_pool *pool)
{
    atomic_fetch_add(&pool->generation, 1);
    if (!atomic_load(&pool->sleeper_count)) return;
    pthread_mutex_lock(&pool->lock);
    pthread_cond_broadcast(&pool->wake);
    pthread_mutex_unlock(&pool->lock);
}

static void *help(void *argument)
{
    nj_ctx *cx = argument;
    nj_pool *pool = cx->host->pool;
    served_host = cx->host;
    for (unsigned seen = 0;;) {
        seen = await_generation(pool, seen);
        if (atomic_load(&pool->closing)) return NULL;
        if (atomic_fetch_add(&pool->gate, 1) & GATE_OPEN) drain(pool, cx);
        atomic_fetch_sub(&pool->gate, 1);
    }
}

/* If a thread will not start, the pool runs with fewer. */
static void start_helpers(nj_pool *pool, nj_host *host)
{
    pool->started = true;
    while (pool->helper_count + 1 < pool->worker_count) {
        helper *next = &pool->helpers[pool->helper_count];
        next->cx = (nj_ctx){.host = host, .worker = pool->helper_count + 1};
        if (pthread_create(&next->thread, NULL, help, &next->cx)) return;
        pool->helper_count++;
    }
}

nj_status nj_pool_open(nj_ctx *cx, unsigned worker_count)
{
    worker_count = NJ_MIN(worker_count, NJ_MAX_WORKERS);
    if (worker_count < 2) return NJ_OK;
    nj_pool *pool = nj_alloc_zeroed(cx, 1, sizeof *pool + (worker_count - 1) * sizeof(helper));
    if (!pool) return NJ_NOMEM;
    pool->worker_count = worker_count;
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->wake, NULL);
    cx->host->pool = pool;
    return NJ_OK;
}

void nj_pool_close(nj_ctx *cx)
{
    nj_pool *pool = cx->host->pool;
    if (!pool) return;
    atomic_store(&pool->closing, true);
    announce(pool);
    for (unsigned i = 0; i < pool->helper_count; i++) pthread_join(pool->helpers[i].thread, NULL);
    pthread_cond_destroy(&pool->wake);
    pthread_mutex_destroy(&pool->lock);
    nj_free(cx, pool);
    cx->host->pool = NULL;
}

void nj_pool_after_fork(nj_host *host)
{
    nj_pool *pool = host->pool;
    if (!pool) return;
    *pool = (nj_pool){.worker_count = pool->worker_count};
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->wake, NULL);
}

unsigned nj_worker_count(const nj_ctx *cx)
{
    return cx->host->pool ? cx->host->pool->worker_count : 1;
}

nj_status nj_parallel_for(nj_ctx *cx, size_t count, nj_task *task, void *job)
{
    nj_pool *pool = cx->host->pool;
    if (!pool || cx->in_job || cx->is_alone || count < 2) {
        for (size_t index = 0; index < count; index++) {
            NJ_TRY(nj_check_interrupt(cx));
            NJ_TRY(task(cx, job, index));
        }
        return NJ_OK;
    }
    if (!pool->started) start_helpers(pool, cx->host);
    pool->task = task;
    pool->job = job;
    pool->count = count;
    atomic_store(&pool->next, 0);
    atomic_store(&pool->failed, false);
    atomic_fetch_or(&pool->gate, GATE_OPEN);
    announce(pool);
    drain(pool, cx);
    atomic_fetch_and(&pool->gate, ~GATE_OPEN);
    nj_status rc = NJ_OK;
    for (unsigned spin = 1; atomic_load(&pool->gate); spin++) {
        relax(spin);
        if (spin % SPINS_BEFORE_SLEEP == 0 && rc == NJ_OK) rc = nj_check_interrupt(cx); /* only this thread polls */
    }
    if (!atomic_load(&pool->failed)) return rc;
    cx->error = pool->error;
    return cx->error.status;
}
