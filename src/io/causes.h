/* Guesses at why a file is not what its directive says, for hints and warnings. None changes what is read. */
#ifndef NJ_IO_CAUSES_H
#define NJ_IO_CAUSES_H

#include "io/split.h"

/* These add a hint to the failure just recorded, and return its status. */
nj_status nj_hint_at_value(nj_ctx *cx, const nj_file *file, const nj_type *type, nj_slice text);
nj_status nj_hint_at_row_width(nj_ctx *cx, const nj_splitter *row, size_t expected_count, bool is_first);

/* Replaces the hint if the row with a bad value looks like a header, a title or a comment. */
nj_status nj_hint_at_stray_row(nj_ctx *cx, const nj_splitter *row, bool is_first);

/* These record a doubt about a row that can be read, as a failure without a place, or return false. */
bool nj_doubt_first_row(nj_ctx *cx, const nj_splitter *row);
void nj_doubt_blank_row(nj_ctx *cx, const nj_splitter *row);
bool nj_doubt_header(nj_ctx *cx, const nj_splitter *row);

#endif
