#include "setjoin/input.h"

#include "io/source.h"

enum { PIECE_BYTES = 64 * 1024 };

nj_status nj_locate_in_line(nj_ctx *cx, const nj_line *line, nj_slice part)
{
    nj_locate(cx, (nj_span){line->file, line->text.text, 0, (uint32_t)(part.text - line->text.text) + 1,
                            (uint32_t)part.length});
    cx->error.line = line->number;
    return cx->error.status;
}

/* Takes the whole lines of the buffer, and moves the rest to its front. Lines end in LF, CR LF or CR. */
static nj_status take_lines(nj_ctx *cx, nj_text *buffer, bool is_last, nj_line *line, nj_line_taker *take, void *user)
{
    NJ_TRY(NJ_RESERVE(cx, *buffer, buffer->count + 2));
    const char *at = buffer->items, *end = at + buffer->count;
    memcpy(buffer->items + buffer->count, "\n", 2);
    while (at < end) {
        const char *stop = at;
        while ((unsigned char)*stop > '\r' || (*stop != '\n' && *stop != '\r')) stop++;
        if (stop + 2 >= end && !is_last) break;
        line->text = (nj_slice){at, (size_t)(stop - at)};
        line->number++;
        NJ_TRY(take(cx, user, line));
        at = stop + 1 + (stop[0] == '\r' && stop[1] == '\n');
    }
    buffer->count = at < end ? (size_t)(end - at) : 0;
    if (buffer->count) memmove(buffer->items, at, buffer->count);
    return NJ_OK;
}

nj_status nj_for_lines(nj_ctx *cx, const char *path, nj_line_taker *take, void *user)
{
    const nj_file file = {.directive = &(nj_directive){0}, .path = path};
    nj_source source = {0};
    nj_text buffer = {0};
    nj_line line = {.file = nj_file_label(&file)};
    nj_status rc = nj_source_open(cx, &file, &source);
    while (rc == NJ_OK && !source.ended) {
        rc = nj_source_fill(cx, &source, &buffer, 2 * buffer.count + nj_piece_size(cx, PIECE_BYTES, 8));
        if (rc == NJ_OK) rc = take_lines(cx, &buffer, source.ended, &line, take, user);
    }
    nj_source_close(cx, &source);
    NJ_VEC_CLEAR(cx, buffer);
    return rc;
}
