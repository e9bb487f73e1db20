/* Worker threads. The caller always works too, and never waits for a thread that has not joined in,
 * so a job costs little more than a call when it turns out to be short. Threads start with the first job. */
#ifndef NJ_BASE_POOL_H
#define NJ_BASE_POOL_H

#include "base/context.h"

enum { NJ_MAX_WORKERS = 256 };

typedef nj_status nj_task(nj_ctx *cx, void *job, size_t index);

/* Gives `cx->host` a pool of `worker_count` workers, the caller included. */
NJ_MUST_USE nj_status nj_pool_open(nj_ctx *cx, unsigned worker_count);
void nj_pool_close(nj_ctx *cx);

/* Forgets the threads, which the child does not have, so that the next job starts others. */
void nj_pool_after_fork(nj_host *host);

unsigned nj_worker_count(const nj_ctx *cx);

/* Whether the calling thread is one that the host's pool started. */
bool nj_is_pool_thread(const nj_host *host);

/* Runs `task` for each index below `count`, claimed in increasing order, with the context of the worker that runs it.
 * The first failure or an interrupt stops the rest and is returned in `cx`. Inside a task it is a plain loop. */
NJ_MUST_USE nj_status nj_parallel_for(nj_ctx *cx, size_t count, nj_task *task, void *job);

#endif
