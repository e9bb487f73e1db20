#include "base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HEADER_BYTES = 16 }; /* holds the block's size and keeps its alignment */

enum { QUADRUPLED_BYTES = 8 << 10 }; /* small scratch arrays come and go, and should reach their size in few steps */

enum {
    HUGE_PAGE_BYTES = 2 << 20,
    LEAST_MAPPED_PAGES = 4 /* a smaller block would waste too much of its last page */
};

#ifdef __EMSCRIPTEN__ /* whose mmap is malloc, so that no part of a mapping can be freed alone */
enum { HAS_PAGES = false };
#else
enum { HAS_PAGES = true };
#endif

static const size_t IS_MAPPED = ~(SIZE_MAX >> 1); /* in a block's size */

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

void *nj_resize(nj_ctx *cx, void *block, uint64_t count, uint64_t item_bytes)
{
    nj_host *host = cx->host;
    size_t *header = header_of(block), old_bytes = header ? *header : 0, bytes = 0;
    if (__builtin_mul_overflow(count, item_bytes, &bytes) || bytes > SIZE_MAX / 2 - HEADER_BYTES) {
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
        if (over_limit)
            nj_hint(cx, "It is %.1f MiB. Bound a recursion that does not end, or allow more with --memory-limit.",
                    (double)host->limit_bytes / (1 << 20));
        return NULL;
    }
    *header = bytes;
    return (char *)header + HEADER_BYTES;
}

void *nj_alloc(nj_ctx *cx, uint64_t count, uint64_t item_bytes)
{
    return nj_resize(cx, NULL, count, item_bytes);
}

void *nj_alloc_zeroed(nj_ctx *cx, uint64_t count, uint64_t item_bytes)
{
    void *block = nj_alloc(cx, count, item_bytes);
    return block ? memset(block, 0, (size_t)(count * item_bytes)) : NULL;
}

void nj_free(nj_ctx *cx, void *block)
{
    size_t *header = header_of(block);
    if (!header) return;
    size_t bytes = *header & ~IS_MAPPED;
    atomic_fetch_sub_explicit(&cx->host->live_bytes, bytes, memory_order_relaxed);
    if (!(*header & IS_MAPPED))
        reallocate(cx->host, header, bytes, 0);
    else if (munmap(header, bytes)) /* the process has too many mappings to cut one in two */
        madvise(header, bytes, MADV_DONTNEED);
}

size_t nj_bulk_share(size_t bytes)
{
    size_t page_bytes = (size_t)getpagesize(), page_count = (HEADER_BYTES + bytes + page_bytes - 1) / page_bytes;
    return page_count < LEAST_MAPPED_PAGES ? 0 : page_count * page_bytes;
}

void nj_bulk_begin(const nj_ctx *cx, size_t total_bytes, nj_bulk *bulk)
{
    *bulk = (nj_bulk){0};
    if (!HAS_PAGES || cx->host->allocator || total_bytes < HUGE_PAGE_BYTES) return;
    size_t bytes = (total_bytes + HUGE_PAGE_BYTES - 1) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
    char *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) return;
    madvise(start, bytes, MADV_HUGEPAGE);
    *bulk = (nj_bulk){start, start + bytes};
}

void *nj_bulk_alloc(nj_ctx *cx, nj_bulk *bulk, size_t bytes)
{
    const size_t share = nj_bulk_share(bytes), limit_bytes = cx->host->limit_bytes;
    char *start = bulk->next;
    if (!share || share > (size_t)(bulk->end - start) || (limit_bytes && cx->host->live_bytes + share > limit_bytes))
        return nj_alloc(cx, 1, bytes);
    bulk->next += share;
    atomic_fetch_add_explicit(&cx->host->live_bytes, share, memory_order_relaxed);
    *(size_t *)start = share | IS_MAPPED;
    return start + HEADER_BYTES;
}

void nj_bulk_end(nj_bulk *bulk)
{
    if (bulk->next != bulk->end) munmap(bulk->next, (size_t)(bulk->end - bulk->next));
    *bulk = (nj_bulk){0};
}

void *nj_alloc_large(nj_ctx *cx, uint64_t count, size_t item_bytes)
{
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, item_bytes, &bytes) || bytes > SIZE_MAX / 4)
        return nj_alloc(cx, count, item_bytes);
    nj_bulk bulk;
    nj_bulk_begin(cx, nj_bulk_share(bytes), &bulk);
    void *block = nj_bulk_alloc(cx, &bulk, bytes);
    nj_bulk_end(&bulk);
    return block;
}

nj_status nj_grow(nj_ctx *cx, void *items_pointer, size_t *capacity, uint64_t total, size_t item_bytes)
{
    size_t step = *capacity * item_bytes < QUADRUPLED_BYTES ? 3 * *capacity : *capacity / 2;
    uint64_t grown = NJ_MAX(NJ_MAX(total, 8), *capacity + step);
    void *items = NULL;
    memcpy(&items, items_pointer, sizeof items);
    items = nj_resize(cx, items, grown, item_bytes);
    if (!items) return NJ_NOMEM;
    memcpy(items_pointer, &items, sizeof items);
    *capacity = (size_t)grown;
    return NJ_OK;
}
