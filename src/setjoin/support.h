/* A linear sketch from which the number of entries that are not zero is estimated (an L0 sketch).
 * A key goes to a level, each half as likely as the last, and there to one of eight cells that sum modulo 251. */
#ifndef NJ_SETJOIN_SUPPORT_H
#define NJ_SETJOIN_SUPPORT_H

#include "setjoin/wire.h"

/* Writes a sketch of each row. */
NJ_MUST_USE nj_status nj_write_support_sketches(nj_wire *wire, const nj_sparse *lists, uint64_t seed);

/* Reads one for each key of `sets`, and guesses the length of each list and of each set's union of lists. */
NJ_MUST_USE nj_status nj_read_support_sketches(nj_wire *wire, const nj_sparse *sets, uint32_t **list_lengths,
                                               uint32_t **union_lengths);

#endif
