/* Set joins from start to end. The public header has the contracts; here no pointer is NULL. */
#ifndef NJ_SETJOIN_JOIN_H
#define NJ_SETJOIN_JOIN_H

#include "setjoin/family.h"

NJ_MUST_USE nj_status nj_join_locally(nj_ctx *cx, const nj_family *left, const nj_family *right,
                                      const nj_setjoin_options *options, nj_join_report *report);
NJ_MUST_USE nj_status nj_join_by_asking(nj_ctx *cx, const nj_family *left, const nj_channel *channel,
                                        const nj_setjoin_options *options, nj_join_report *report);
NJ_MUST_USE nj_status nj_join_by_serving(nj_ctx *cx, const nj_family *right, const nj_channel *channel);

#endif
