/* Turns a piece of delimited text into rows. A batch that the fast path declines is read row by row, which is what
 * defines the format and finds the first mistake. */
#ifndef NJ_IO_LINES_H
#define NJ_IO_LINES_H

#include "io/loader.h"
#include "io/split.h"

enum { NJ_LINE_PADDING_BYTES = 64 };

/* What the top of the file settles. Until `field_count` is known, one worker reads alone. */
typedef struct nj_layout {
    bool awaits_header;
    size_t field_count; /* of the first row; 0 before it */
    bool has_surplus;   /* in the first row: a field beyond those needed that is not blank */
    uint64_t first_line;
    bool doubts_blank_rows, doubts_symbols; /* each until its one warning, in the pieces that one worker reads alone */
} nj_layout;

typedef struct nj_line_reader {
    nj_layout *layout;
    nj_loader loader;
    nj_splitter splitter;
    NJ_VEC(uint32_t) starts;
    nj_text unescaped;
    uint64_t line_count; /* read so far; a mistake is placed by it */
} nj_line_reader;

void nj_line_reader_clear(nj_ctx *cx, nj_line_reader *reader);

/* Whether an empty line can be a row: the empty symbol, alone. */
bool nj_empty_line_is_row(const nj_file *file);

/* Reads and flushes `text`, which ends with a newline and is followed by NJ_LINE_PADDING_BYTES zeros. */
NJ_MUST_USE nj_status nj_read_lines(nj_ctx *cx, nj_line_reader *reader, nj_slice text);

#endif
