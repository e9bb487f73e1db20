#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

enum { HEADER_BYTES = 16 }; /* holds the block's size and keeps its alignment */

enum { QUADRUPLED_BYTES = 8 << 10 }; /* small scratch arrays come and go, and should reach their size in few steps */

static void *reallocate(const nj_host *host, void *block, size_t old_bytes, size_t new_bytes)
{
    if (host->allocator) return host->allocator(host->allocator_user, block, old_bytes, new_bytes);
    if (new_bytes) return realloc(block, new_bytes);
    free(block);
    return NULL;
}

static size_t *header_of(void *block)
{
    return block ? (size_t *)((char *)block - HEADER_BYTES) : NULL;
}

void *nj_resize(nj_ctx *cx, void *block, size_t count, size_t item_bytes)
{
    nj_host *host = cx->host;
    size_t *header = header_of(block), old_bytes = header ? *header : 0, bytes = 0;
    if (__builtin_mul_overflow(count, item_bytes, &bytes) || bytes > SIZE_MAX / 2) {
        nj_fail(cx, NJ_NOMEM, "out-of-memory", "out of memory");
        return NULL;
    }
    bytes += HEADER_BYTES;
    size_t growth = bytes - old_bytes;
    size_t live_bytes = atomic_fetch_add_explicit(&host->live_bytes, growth, memory_order_relaxed) + growth;
    bool over_limit = host->limit_bytes && bytes > old_bytes && live_bytes > host->limit_bytes;
    header = over_limit ? NULL : reallocate(host, header, old_bytes, bytes);
    if (!header) {
        atomic_fetch_sub_explicit(&host->live_bytes, growth, memory_order_relaxed);
        nj_fail(cx, NJ_NOMEM, "out-of-memory", over_limit ? "the memory limit was reached" : "out of memory");
        return NULL;
    }
    *header = bytes;
    return (char *)header + HEADER_BYTES;
}

void *nj_alloc(nj_ctx *cx, size_t count, size_t item_bytes)
{
    return nj_resize(cx, NULL, count, item_bytes);
}

void *nj_alloc_zeroed(nj_ctx *cx, size_t count, size_t item_bytes)
{
    void *block = nj_alloc(cx, count, item_bytes);
    return block ? memset(block, 0, count * item_bytes) : NULL;
}

void nj_free(nj_ctx *cx, void *block)
{
    size_t *header = header_of(block);
    if (!header) return;
    atomic_fetch_sub_explicit(&cx->host->live_bytes, *header, memory_order_relaxed);
    reallocate(cx->host, header, *header, 0);
}

nj_status nj_grow(nj_ctx *cx, void *items_pointer, size_t *capacity, size_t total, size_t item_bytes)
{
    size_t step = *capacity * item_bytes < QUADRUPLED_BYTES ? 3 * *capacity : *capacity / 2;
    size_t grown = NJ_MAX(NJ_MAX(total, 8), *capacity + step);
    void *items = NULL;
    memcpy(&items, items_pointer, sizeof items);
    items = nj_resize(cx, items, grown, item_bytes);
    if (!items) return NJ_NOMEM;
    memcpy(items_pointer, &items, sizeof items);
    *capacity = grown;
    return NJ_OK;
}
