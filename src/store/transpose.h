/* Exchanges the two columns of a dense pile as a bit matrix, 64 by 64 bits at a time. */
#ifndef NJ_STORE_TRANSPOSE_H
#define NJ_STORE_TRANSPOSE_H

#include "store/pile.h"

enum { NJ_BITS_PER_SORTED_ROW = 256 }; /* of the matrix, in the time that a sort takes for one row */

/* What it would cost, as a share of sorting the rows; 1 or more if the pile does not suit. */
double nj_transposition_share(const nj_pile *pile);

/* For a pile that suits. */
NJ_MUST_USE nj_status nj_pile_transpose(nj_ctx *cx, const nj_pile *from, nj_pile *to);

#endif
