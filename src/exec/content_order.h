/* An order of rows that follows what their values hold, and so not the plan or the threads that interned those. */
#ifndef NJ_EXEC_CONTENT_ORDER_H
#define NJ_EXEC_CONTENT_ORDER_H

#include "value/values.h"

/* Sorts `rows`, of `arity` keys each, by content. */
NJ_MUST_USE nj_status nj_sort_by_content(nj_ctx *cx, const nj_values *values, const nj_type *const *types,
                                         unsigned arity, nj_key *rows, size_t row_count);

#endif
