#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { FIRST_BLOCK_BYTES = 2048, LARGEST_BLOCK_BYTES = 256 * 1024 };

typedef struct nj_arena_block {
    struct nj_arena_block *older;
    size_t bytes;
    _Alignas(8) char data[];
} nj_arena_block;

void *nj_arena_alloc(nj_arena *arena, size_t bytes)
{
    bytes = (NJ_MIN(bytes, SIZE_MAX / 2) + 7) & ~(size_t)7;
    if (bytes > arena->room_bytes || !arena->blocks) {
        size_t usual = arena->blocks ? NJ_MIN(2 * arena->blocks->bytes, LARGEST_BLOCK_BYTES) : FIRST_BLOCK_BYTES;
        size_t block_bytes = arena->cx->host->exact_arenas ? bytes : NJ_MAX(usual, bytes);
        nj_arena_block *block = nj_alloc(arena->cx, 1, sizeof *block + block_bytes);
        if (!block) return NULL;
        *block = (nj_arena_block){arena->blocks, block_bytes};
        *arena = (nj_arena){arena->cx, block, block->data, block_bytes};
    }
    void *result = arena->next;
    arena->next += bytes;
    arena->room_bytes -= bytes;
    return result;
}

void *nj_arena_zeroed(nj_arena *arena, size_t count, size_t item_bytes)
{
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, item_bytes, &bytes)) bytes = SIZE_MAX;
    void *result = nj_arena_alloc(arena, bytes);
    return result ? memset(result, 0, bytes) : NULL;
}

void *nj_arena_copy(nj_arena *arena, const void *source, size_t bytes)
{
    void *copy = nj_arena_alloc(arena, bytes);
    return copy && bytes ? memcpy(copy, source, bytes) : copy;
}

char *nj_arena_text(nj_arena *arena, const char *text, size_t length)
{
    char *copy = nj_arena_alloc(arena, length + 1);
    if (!copy) return NULL;
    if (length) memcpy(copy, text, length);
    copy[length] = '\0';
    return copy;
}

char *nj_arena_format(nj_arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t bytes = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = nj_arena_alloc(arena, bytes);
    if (!text) return NULL;
    va_start(arguments, format);
    vsnprintf(text, bytes, format, arguments);
    va_end(arguments);
    return text;
}

nj_status nj_arena_grow(nj_arena *arena, void *items_pointer, size_t *capacity, size_t item_bytes)
{
    size_t grown = NJ_MAX(4, 2 * *capacity);
    void *old = NULL, *items = nj_arena_alloc(arena, grown * item_bytes);
    if (!items) return NJ_NOMEM;
    memcpy(&old, items_pointer, sizeof old);
    if (*capacity) memcpy(items, old, *capacity * item_bytes);
    memcpy(items_pointer, &items, sizeof items);
    *capacity = grown;
    return NJ_OK;
}

static void free_blocks(nj_ctx *cx, nj_arena_block *block)
{
    while (block) {
        nj_arena_block *older = block->older;
        nj_free(cx, block);
        block = older;
    }
}

void nj_arena_reset(nj_arena *arena)
{
    nj_arena_block *kept = arena->blocks;
    if (!kept) return;
    free_blocks(arena->cx, kept->older);
    kept->older = NULL;
    *arena = (nj_arena){arena->cx, kept, kept->data, kept->bytes};
}

void nj_arena_clear(nj_arena *arena)
{
    free_blocks(arena->cx, arena->blocks);
    *arena = (nj_arena){.cx = arena->cx};
}
