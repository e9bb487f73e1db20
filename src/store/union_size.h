/* Estimates the size of a union from the least ranks of its sets, and so the size of a join and its projection.
 * Keys are given random ranks, and each set keeps only its `kept` least. The relative standard deviation of the
 * estimate is at most 1 / sqrt(kept - 2), and so is that of a sum of such estimates. */
#ifndef NJ_STORE_UNION_SIZE_H
#define NJ_STORE_UNION_SIZE_H

#include "kernel/set.h"

/* `ranks` is the union of what the sets kept, and every rank is below `rank_count`. Exact below `kept`, which is at
 * least 2. */
double nj_union_size(const nj_set *ranks, uint32_t kept, double rank_count);

#endif
