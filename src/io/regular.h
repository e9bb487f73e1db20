/* The fast path for delimited text, where every delimiter and newline ends a field and every line has the same number.
 * Separators are found 64 bytes at a time, and then each column is converted in a loop of its own. */
#ifndef NJ_IO_REGULAR_H
#define NJ_IO_REGULAR_H

#include "io/lines.h"

/* Fills the reader's empty batch and moves `*at` past those lines. If they are not regular or hold a mistake or a cause
 * for a warning, it changes and reports nothing. */
NJ_MUST_USE nj_status nj_read_regular_batch(nj_ctx *cx, nj_line_reader *reader, const char **at, const char *end);

#endif
