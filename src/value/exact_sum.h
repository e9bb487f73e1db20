/* Shewchuk's sum of non-overlapping partials, which is exact until it is rounded at the end. */
#ifndef NJ_VALUE_EXACT_SUM_H
#define NJ_VALUE_EXACT_SUM_H

#include "base/memory.h"
#include "value/type.h"

/* Zero when zeroed. */
typedef struct nj_exact_sum {
    NJ_VEC(double) partials;
    double carries; /* whole multiples of 2^1021, counted apart so that no partial overflows */
    double special; /* the infinities and NaNs */
} nj_exact_sum;

static inline void nj_exact_sum_reset(nj_exact_sum *sum)
{
    sum->partials.count = 0;
    sum->carries = sum->special = 0;
}

NJ_MUST_USE nj_status nj_exact_sum_add(nj_ctx *cx, nj_exact_sum *sum, double term);
double nj_exact_sum_rounded(const nj_exact_sum *sum);

/* For a numeric kind. */
static inline double nj_real_of_key(nj_kind kind, nj_key key)
{
    return kind == NJ_FLOAT      ? nj_float_of_key(key)
           : kind == NJ_UNSIGNED ? (double)nj_unsigned_of_key(key)
                                 : (double)key;
}

#endif
