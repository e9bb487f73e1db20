/* Memory that is freed all at once, so that code which builds in it has nothing to undo.
 * One thread at a time. NULL means that the failure is recorded and the caller returns NJ_NOMEM. */
#ifndef NJ_BASE_ARENA_H
#define NJ_BASE_ARENA_H

#include "base/memory.h"

/* Ready for use once `cx` is set and the rest is zero. */
typedef struct nj_arena {
    nj_ctx *cx;
    struct nj_arena_block *blocks;
    char *next;
    size_t room_bytes;
} nj_arena;

#define NJ_NEW(arena, type) ((type *)nj_arena_zeroed((arena), 1, sizeof(type)))
#define NJ_NEW_ARRAY(arena, type, count) ((type *)nj_arena_zeroed((arena), (count), sizeof(type)))

/* Appends to an NJ_VEC whose items live in the arena. */
#define NJ_ARENA_PUSH(arena, vec, ...)                                                                           \
    ((vec).count == (vec).capacity && nj_arena_grow((arena), &(vec).items, &(vec).capacity, sizeof *(vec).items) \
         ? NJ_NOMEM                                                                                              \
         : ((vec).items[(vec).count++] = (__VA_ARGS__), NJ_OK))

/* Aligned to 8 bytes. */
NJ_MUST_USE void *nj_arena_alloc(nj_arena *arena, size_t bytes);
NJ_MUST_USE void *nj_arena_zeroed(nj_arena *arena, size_t count, size_t item_bytes);
NJ_MUST_USE void *nj_arena_copy(nj_arena *arena, const void *source, size_t bytes);
NJ_MUST_USE char *nj_arena_text(nj_arena *arena, const char *text, size_t length); /* adds the NUL */
NJ_MUST_USE char *nj_arena_format(nj_arena *arena, const char *format, ...) NJ_PRINTF(2);
NJ_MUST_USE nj_status nj_arena_grow(nj_arena *arena, void *items_pointer, size_t *capacity, size_t item_bytes);

/* Lets the next allocation have the end of the last one; `bytes` is a multiple of 8. That end stays readable. */
static inline void nj_arena_give_back(nj_arena *arena, size_t bytes)
{
    arena->next -= bytes;
    arena->room_bytes += bytes;
}

/* Both end every allocation; `reset` keeps one block for reuse. */
void nj_arena_reset(nj_arena *arena);
void nj_arena_clear(nj_arena *arena);

#endif
