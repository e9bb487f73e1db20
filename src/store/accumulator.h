/* Unites sets and subtracts others in cache-resident scratch, so that duplicates never reach memory. */
#ifndef NJ_STORE_ACCUMULATOR_H
#define NJ_STORE_ACCUMULATOR_H

#include "kernel/kernels.h"
#include "store/sort.h"

/* Empty when zeroed. */
typedef struct nj_accumulator {
    NJ_VEC(uint64_t) marks; /* all zero but the first `dirty_words` */
    size_t dirty_words;
    NJ_VEC(uint64_t) buffers[3];
    nj_sorter sorter;
} nj_accumulator;

/* The union of `sets`, none of them empty, less the `minus` sets. May reorder `sets`.
 * The result may point into the accumulator, until its next use, or into one of the sets. */
NJ_MUST_USE nj_status nj_accumulate(nj_ctx *cx, nj_accumulator *accumulator, nj_set *sets, size_t set_count,
                                    const nj_set *minus, size_t minus_count, nj_set *out);

void nj_accumulator_clear(nj_ctx *cx, nj_accumulator *accumulator);

#endif
