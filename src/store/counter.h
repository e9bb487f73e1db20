/* The accumulator that counts: it finds the keys that at least so many of some sets hold. */
#ifndef NJ_STORE_COUNTER_H
#define NJ_STORE_COUNTER_H

#include "kernel/kernels.h"
#include "store/sort.h"

/* Empty when zeroed. */
typedef struct nj_counter {
    NJ_VEC(uint64_t) planes;
    NJ_VEC(nj_key) keys, counts;
    nj_sorter sorter;
} nj_counter;

/* The keys that are in at least `least` of `sets`; `least` is not 0 and no set is empty. The result points into the
 * counter until its next use. `with_counts` makes it the wide array `counter->keys`, with `counter->counts` beside it.
 */
NJ_MUST_USE nj_status nj_count_sets(nj_ctx *cx, nj_counter *counter, const nj_set *sets, size_t set_count,
                                    uint64_t least, bool with_counts, nj_set *out);

void nj_counter_clear(nj_ctx *cx, nj_counter *counter);

#endif
