/* Transitive closure by repeated squaring, which takes a logarithmic number of rounds.
 * The public header has the contracts. */
#ifndef NJ_SETJOIN_CLOSURE_H
#define NJ_SETJOIN_CLOSURE_H

#include "setjoin/family.h"

NJ_MUST_USE nj_status nj_close_locally(nj_ctx *cx, const nj_family *edges, const nj_family *more_edges,
                                       const nj_pair_output *output, nj_join_report *report);
NJ_MUST_USE nj_status nj_close_by_asking(nj_ctx *cx, const nj_family *edges, const nj_channel *channel,
                                         const nj_pair_output *output, nj_join_report *report);
NJ_MUST_USE nj_status nj_close_by_serving(nj_ctx *cx, const nj_family *edges, const nj_channel *channel);

#endif
