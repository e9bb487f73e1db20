/* The order in which a choice domain considers the candidates of a round: by value, column after column, except that of
 * two records the less deeply nested comes first. Soufflé takes the oldest, which is never a record that holds the
 * other, and programs rely on that to pick a short context or path. */
#ifndef NJ_EXEC_PREFERENCE_H
#define NJ_EXEC_PREFERENCE_H

#include "plan/program.h"

typedef struct nj_height {
    const nj_type *type; /* under which it was measured, or NULL */
    uint32_t height;
} nj_height;

/* By record id, so that what records share is measured once. Ready when zeroed. */
typedef NJ_VEC(nj_height) nj_heights;

/* Sorts `rows`, of the relation's arity each. */
NJ_MUST_USE nj_status nj_sort_by_preference(nj_ctx *cx, const nj_values *values, const nj_decl *decl,
                                            nj_heights *heights, nj_key *rows, size_t row_count);

#endif
