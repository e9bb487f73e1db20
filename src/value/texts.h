/* The memory that holds the texts of symbols. A text never moves, so a reader needs no lock. Each worker fills a room
 * of its own: a new block, or a gap that a sweep found between the texts that it kept. */
#ifndef NJ_VALUE_TEXTS_H
#define NJ_VALUE_TEXTS_H

#include "base/memory.h"

#include <pthread.h>

/* Empty when zeroed. */
typedef struct nj_text_room {
    char *next;
    size_t bytes;
    unsigned block_count; /* that it has had, each larger than the last */
} nj_text_room;

typedef struct nj_text_extent {
    char *start;
    size_t bytes;
    size_t first_line; /* of a block, during a sweep */
} nj_text_extent;

typedef struct nj_texts {
    pthread_mutex_t lock;
    NJ_VEC(nj_text_extent) blocks;
    NJ_VEC(nj_text_extent) gaps; /* the largest last */
    size_t given_bytes;          /* in texts that the last sweep kept, and in rooms since */
} nj_texts;

void nj_texts_init(nj_texts *texts);
void nj_texts_clear(nj_ctx *cx, nj_texts *texts);

/* Replaces the room with one of at least `bytes`. Any worker may call it. */
NJ_MUST_USE nj_status nj_texts_find_room(nj_ctx *cx, nj_texts *texts, nj_text_room *room, size_t bytes);

/* A sweep is told of every text to keep. Ending it frees the rest, after which no earlier room may be used. */
typedef struct nj_text_sweep {
    nj_texts *texts;
    uint64_t *kept_lines;
    size_t block, kept_bytes;
} nj_text_sweep;

NJ_MUST_USE nj_status nj_text_sweep_begin(nj_ctx *cx, nj_texts *texts, nj_text_sweep *sweep);
void nj_text_sweep_keep(nj_text_sweep *sweep, const char *start, size_t bytes);
void nj_text_sweep_end(nj_ctx *cx, nj_text_sweep *sweep);

#endif
