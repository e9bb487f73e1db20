/* A context is what one thread needs to allocate, fail and be stopped. Failing needs no memory. */
#ifndef NJ_BASE_CONTEXT_H
#define NJ_BASE_CONTEXT_H

#include <natterjack.h>

#include <stdatomic.h>

#define NJ_TRY(call)                        \
    do {                                    \
        nj_status tried_ = (call);          \
        if (tried_ != NJ_OK) return tried_; \
    } while (0)

#define NJ_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define NJ_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define NJ_MIN(a, b) ((a) < (b) ? (a) : (b))
#define NJ_MAX(a, b) ((a) > (b) ? (a) : (b))

/* Shared by all the contexts of one database. */
typedef struct nj_host {
    nj_allocator *allocator; /* NULL for the C library's */
    void *allocator_user;
    size_t limit_bytes; /* 0 for none */
    atomic_size_t live_bytes;
    atomic_bool interrupted, has_read_standard_input;
    struct nj_pool *pool; /* NULL to run on the calling thread alone */
    const struct nj_kernels *kernels;
    struct nj_extensions *extensions; /* NULL until the user adds one */
    bool calls_on_one_thread;
    bool wide_keys;    /* store 64 bits even where 32 would do */
    bool tiny_pieces;  /* cut chunks, batches and morsels tiny, so that small tests reach every boundary */
    bool exact_arenas; /* give each object a block, so that a test can refuse it and a sanitizer can guard it */
} nj_host;

typedef struct nj_ctx {
    nj_host *host;
    unsigned worker; /* 0 on the calling thread; always below nj_worker_count */
    bool in_job;
    bool is_alone;                   /* jobs stay on this thread for now */
    void (*poll)(struct nj_ctx *cx); /* NULL, or called by each nj_check_interrupt; it may ask for one */
    nj_diagnostic error;
} nj_ctx;

/* A place in a user's text. The strings belong to the program; a zeroed span is nowhere. */
typedef struct nj_span {
    const char *file;
    const char *line_text; /* the start of the line, which ends at a newline or NUL; may be NULL */
    uint32_t line, column, length;
} nj_span;

/* Records a failure in `cx->error`, replacing any earlier one, and returns `status`. */
nj_status nj_fail(nj_ctx *cx, nj_status status, const char *code, const char *format, ...) NJ_PRINTF(4);

/* The same for a mistake in a user's text; returns NJ_INVALID. */
nj_status nj_fail_at(nj_ctx *cx, nj_span span, const char *code, const char *format, ...) NJ_PRINTF(4);

/* Add a hint or a place to the failure just recorded, and return its status. */
nj_status nj_hint(nj_ctx *cx, const char *format, ...) NJ_PRINTF(2);
nj_status nj_locate(nj_ctx *cx, nj_span span);

/* A tuned size, or its stand-in under `tiny_pieces`. */
static inline size_t nj_piece_size(const nj_ctx *cx, size_t usual, size_t tiny)
{
    return cx->host->tiny_pieces ? tiny : usual;
}

static inline nj_status nj_check_interrupt(nj_ctx *cx)
{
    if (cx->poll) cx->poll(cx);
    if (!atomic_load_explicit(&cx->host->interrupted, memory_order_relaxed)) return NJ_OK;
    return nj_fail(cx, NJ_INTERRUPTED, "interrupted", "interrupted");
}

#endif
