#include "value/texts.h"

#include <stdlib.h>

enum {
    FIRST_BLOCK_BYTES = 1024,
    BLOCK_DOUBLINGS = 9,
    LINE_BYTES = 16, /* a sweep keeps or frees whole lines */
    LEAST_GAP_BYTES = 32
};

void nj_texts_init(nj_texts *texts)
{
    pthread_mutex_init(&texts->lock, NULL);
}

void nj_texts_clear(nj_ctx *cx, nj_texts *texts)
{
    for (size_t i = 0; i < texts->blocks.count; i++) nj_free(cx, texts->blocks.items[i].start);
    NJ_VEC_CLEAR(cx, texts->blocks);
    NJ_VEC_CLEAR(cx, texts->gaps);
    pthread_mutex_destroy(&texts->lock);
}

static nj_status find_room(nj_ctx *cx, nj_texts *texts, nj_text_room *room, size_t bytes)
{
    nj_text_extent found = {0};
    if (texts->gaps.count && texts->gaps.items[texts->gaps.count - 1].bytes >= bytes) {
        found = texts->gaps.items[--texts->gaps.count];
    } else {
        found.bytes = NJ_MAX((size_t)FIRST_BLOCK_BYTES << NJ_MIN(room->block_count, BLOCK_DOUBLINGS), bytes);
        NJ_TRY(NJ_RESERVE(cx, texts->blocks, texts->blocks.count + 1));
        if (!(found.start = nj_alloc(cx, found.bytes, 1))) return NJ_NOMEM;
        texts->blocks.items[texts->blocks.count++] = found;
        room->block_count++;
    }
    room->next = found.start;
    room->bytes = found.bytes;
    texts->given_bytes += found.bytes;
    return NJ_OK;
}

nj_status nj_texts_find_room(nj_ctx *cx, nj_texts *texts, nj_text_room *room, size_t bytes)
{
    pthread_mutex_lock(&texts->lock);
    nj_status rc = find_room(cx, texts, room, bytes);
    pthread_mutex_unlock(&texts->lock);
    return rc;
}

static int by_address(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t)((const nj_text_extent *)left)->start;
    uintptr_t b = (uintptr_t)((const nj_text_extent *)right)->start;
    return (a > b) - (a < b);
}

static int by_size(const void *left, const void *right)
{
    const nj_text_extent *a = left, *b = right;
    return (a->bytes > b->bytes) - (a->bytes < b->bytes);
}

static size_t line_count(const nj_text_extent *block)
{
    return (block->bytes + LINE_BYTES - 1) / LINE_BYTES;
}

nj_status nj_text_sweep_begin(nj_ctx *cx, nj_texts *texts, nj_text_sweep *sweep)
{
    if (texts->blocks.count) qsort(texts->blocks.items, texts->blocks.count, sizeof(nj_text_extent), by_address);
    size_t lines = 0;
    for (size_t i = 0; i < texts->blocks.count; i++) {
        texts->blocks.items[i].first_line = lines;
        lines += line_count(&texts->blocks.items[i]);
    }
    *sweep = (nj_text_sweep){.texts = texts, .kept_lines = nj_alloc_zeroed(cx, lines / 64 + 1, sizeof(uint64_t))};
    return sweep->kept_lines ? NJ_OK : NJ_NOMEM;
}

void nj_text_sweep_keep(nj_text_sweep *sweep, const char *start, size_t bytes)
{
    const nj_text_extent *blocks = sweep->texts->blocks.items;
    size_t at = sweep->block; /* neighbouring ids mostly share one */
    if ((uintptr_t)start - (uintptr_t)blocks[at].start >= blocks[at].bytes) {
        at = 0;
        for (size_t left = sweep->texts->blocks.count; left > 1; left -= left / 2)
            if ((uintptr_t)blocks[at + left / 2].start <= (uintptr_t)start) at += left / 2;
        sweep->block = at;
    }
    size_t offset = (size_t)(start - blocks[at].start),
           last = blocks[at].first_line + (offset + bytes - 1) / LINE_BYTES;
    for (size_t line = blocks[at].first_line + offset / LINE_BYTES; line <= last; line++)
        sweep->kept_lines[line / 64] |= UINT64_C(1) << line % 64;
    sweep->kept_bytes += bytes;
}

/* The first of the block's lines from `from` on that is kept, or is not; or else its number of lines. */
static size_t next_line(const nj_text_sweep *sweep, const nj_text_extent *block, size_t from, bool kept)
{
    size_t line = block->first_line + from, end = block->first_line + line_count(block);
    for (; line < end; line = (line | 63) + 1) {
        uint64_t word = (kept ? sweep->kept_lines[line / 64] : ~sweep->kept_lines[line / 64]) >> line % 64;
        if (!word) continue;
        line += (size_t)__builtin_ctzll(word);
        break;
    }
    return NJ_MIN(line, end) - block->first_line;
}

static void list_gaps(nj_ctx *cx, const nj_text_sweep *sweep, const nj_text_extent *block)
{
    for (size_t from = 0, to = 0; (from = next_line(sweep, block, to, false)) < line_count(block);) {
        to = next_line(sweep, block, from, true);
        nj_text_extent gap = {.start = block->start + from * LINE_BYTES,
                              .bytes = NJ_MIN(to * LINE_BYTES, block->bytes) - from * LINE_BYTES};
        /* A gap that there is no memory to list is found again by the next sweep. */
        if (gap.bytes >= LEAST_GAP_BYTES && NJ_PUSH(cx, sweep->texts->gaps, gap)) return;
    }
}

void nj_text_sweep_end(nj_ctx *cx, nj_text_sweep *sweep)
{
    nj_texts *texts = sweep->texts;
    size_t kept_blocks = 0;
    NJ_VEC_CLEAR(cx, texts->gaps);
    for (size_t i = 0; i < texts->blocks.count; i++) {
        nj_text_extent block = texts->blocks.items[i];
        if (next_line(sweep, &block, 0, true) == line_count(&block)) {
            nj_free(cx, block.start);
            continue;
        }
        list_gaps(cx, sweep, &block);
        texts->blocks.items[kept_blocks++] = block;
    }
    texts->blocks.count = kept_blocks;
    texts->given_bytes = sweep->kept_bytes;
    if (texts->gaps.count) qsort(texts->gaps.items, texts->gaps.count, sizeof(nj_text_extent), by_size);
    nj_free(cx, sweep->kept_lines);
}
