/* What the benchmarks in C share. */
#ifndef BENCH_TIMING_H
#define BENCH_TIMING_H

#include <natterjack.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static inline void require(bool holds, const char *otherwise)
{
    if (holds) return;
    fprintf(stderr, "%s\n", otherwise);
    exit(1);
}

static inline void check(const nj_db *db, nj_status rc)
{
    if (rc != NJ_OK) require(false, nj_last_error(db)->message);
}

static inline double seconds(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* Orders doubles for qsort. */
static inline int by_value(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

#endif
