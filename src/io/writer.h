/* Writes an output as text of any kind. Sorted rows are gathered a few pieces per worker at a time; workers format and
 * compress pieces side by side and take turns to write them, so memory does not grow with the output. */
#ifndef NJ_IO_WRITER_H
#define NJ_IO_WRITER_H

#include "io/file.h"

typedef struct nj_piece {
    const nj_key *keys; /* column after column */
    size_t stride, row_count;
    bool is_first;
} nj_piece;

static inline nj_key nj_piece_key(const nj_piece *piece, unsigned column, size_t row)
{
    return piece->keys[column * piece->stride + row];
}

/* Appends the rows. Any worker may call it. */
typedef nj_status nj_piece_formatter(nj_ctx *cx, const nj_file *file, const nj_piece *piece, nj_text *out);

typedef struct nj_text_form {
    const char *opening, *closing;
    const char *empty_row; /* the row of a relation without columns */
    nj_piece_formatter *format;
} nj_text_form;

NJ_MUST_USE nj_status nj_write_pieces(nj_ctx *cx, const nj_output *output, const nj_text_form *form);

#endif
