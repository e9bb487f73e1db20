/* Numbers distinct rows of any length from 0, in order of arrival. Empty when zeroed. */
#ifndef NJ_PROOF_ROW_IDS_H
#define NJ_PROOF_ROW_IDS_H

#include "base/key.h"
#include "base/memory.h"

typedef struct nj_row_ids {
    NJ_VEC(nj_key) keys;
    NJ_VEC(size_t) ends; /* by id */
    size_t *slots;       /* 0, or 1 + an id */
    size_t slot_count;
} nj_row_ids;

/* The id of `tag` followed by `row`, which is `ends.count` before the call if it is new. */
NJ_MUST_USE nj_status nj_row_id(nj_ctx *cx, nj_row_ids *ids, nj_key tag, const nj_key *row, size_t length, size_t *out);

/* The tag and then the row, until the next is added. */
static inline const nj_key *nj_row_of_id(const nj_row_ids *ids, size_t id)
{
    return ids->keys.items + (id ? ids->ends.items[id - 1] : 0);
}

void nj_row_ids_clear(nj_ctx *cx, nj_row_ids *ids);

#endif
