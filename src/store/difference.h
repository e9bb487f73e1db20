/* Differences and intersections of piles in one column order, at a cost that follows the smaller. Each may rearrange
 * the runs of a pile that it only reads. */
#ifndef NJ_STORE_DIFFERENCE_H
#define NJ_STORE_DIFFERENCE_H

#include "store/pile.h"

NJ_MUST_USE nj_status nj_pile_remove(nj_ctx *cx, nj_pile *pile, nj_pile *dead);

/* Adds to the empty `out` the rows that both have. */
NJ_MUST_USE nj_status nj_pile_common(nj_ctx *cx, nj_pile *a, nj_pile *b, nj_pile *out);

/* Adds to `pile` those of `rows` that `opposite` lacks, and to the empty `cancelled` those that it has. */
NJ_MUST_USE nj_status nj_pile_divide(nj_ctx *cx, nj_pile *rows, nj_pile *pile, nj_pile *opposite, nj_pile *cancelled);

/* Keeps a net change: rows that `opposite` has leave it, and the others join `pile`. */
NJ_MUST_USE nj_status nj_pile_net(nj_ctx *cx, nj_pile *rows, nj_pile *pile, nj_pile *opposite);

#endif
