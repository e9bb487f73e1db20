/* The programs of the live benchmark. Each reads `e`, which changes, and perhaps `f`, which does not, and defines
 * `result`. The facts of `e` are an endless stream, of which a database of `size` facts holds a window. */
#ifndef NJ_BENCH_LIVE_WORKLOADS_H
#define NJ_BENCH_LIVE_WORKLOADS_H

#include <natterjack.h>

enum { FACTS_PER_KEY = 10 }; /* `f` has a row for each key */

typedef struct fact {
    int64_t a, b;
} fact;

typedef fact fact_maker(int64_t index, int64_t size);

typedef struct workload {
    const char *name, *rules;
    fact_maker *changing, *fixed;
    int64_t (*fact_count)(int64_t size); /* NULL for `size` itself */
    bool has_symbols;
    bool is_cycle; /* so that no change has a local effect */
} workload;

extern const workload workloads[]; /* the last has no name */

#endif
