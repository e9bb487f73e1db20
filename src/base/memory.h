/* Every byte comes from the database's allocator, which checks size arithmetic and enforces the memory limit.
 * Counts have 64 bits even where size_t has 32, so that one which is too large is refused and not cut short.
 * A function here that returns NULL has already recorded the failure: its caller just returns NJ_NOMEM. */
#ifndef NJ_BASE_MEMORY_H
#define NJ_BASE_MEMORY_H

#include "base/context.h"

NJ_MUST_USE void *nj_alloc(nj_ctx *cx, uint64_t count, uint64_t item_bytes);
NJ_MUST_USE void *nj_alloc_zeroed(nj_ctx *cx, uint64_t count, uint64_t item_bytes);

/* `block` may be NULL, and is left as it was on failure. */
NJ_MUST_USE void *nj_resize(nj_ctx *cx, void *block, uint64_t count, uint64_t item_bytes);
void nj_free(nj_ctx *cx, void *block);

/* Memory that is about to be filled with many blocks. Where the system can, it is mapped at once in huge pages, which
 * saves most of the cost of first touching it. Each block is still freed alone, by nj_free, but cannot be resized. */
typedef struct nj_bulk {
    char *next, *end;
} nj_bulk;

/* `total_bytes` is the sum of nj_bulk_share over the blocks. One thread at a time. */
size_t nj_bulk_share(size_t bytes);
void nj_bulk_begin(const nj_ctx *cx, size_t total_bytes, nj_bulk *bulk);
NJ_MUST_USE void *nj_bulk_alloc(nj_ctx *cx, nj_bulk *bulk, size_t bytes);
void nj_bulk_end(nj_bulk *bulk);

/* One such block. */
NJ_MUST_USE void *nj_alloc_large(nj_ctx *cx, uint64_t count, size_t item_bytes);

/* A growable array, empty when zeroed. The macros take the array itself and evaluate it more than once. */
#define NJ_VEC(type)            \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

/* Makes room for `total` items in all. */
#define NJ_RESERVE(cx, vec, total) \
    ((total) <= (vec).capacity ? NJ_OK : nj_grow((cx), &(vec).items, &(vec).capacity, (total), sizeof *(vec).items))

#define NJ_PUSH(cx, vec, ...) \
    (NJ_RESERVE(cx, vec, (vec).count + 1) ? NJ_NOMEM : ((vec).items[(vec).count++] = (__VA_ARGS__), NJ_OK))

#define NJ_VEC_CLEAR(cx, vec) (nj_free((cx), (vec).items), (vec).items = NULL, (vec).count = (vec).capacity = 0)

NJ_MUST_USE nj_status nj_grow(nj_ctx *cx, void *items_pointer, size_t *capacity, uint64_t total, size_t item_bytes);

#endif
