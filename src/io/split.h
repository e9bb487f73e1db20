/* Where the rows and fields of delimited text begin and end. The writer asks too, to be sure that a row reads back. */
#ifndef NJ_IO_SPLIT_H
#define NJ_IO_SPLIT_H

#include "io/file.h"
#include "value/notation.h"

typedef struct nj_cell {
    nj_slice text;  /* inside the quotes, if there are any */
    bool has_pairs; /* of quotes, each of which stands for one */
} nj_cell;

typedef enum nj_quoting { NJ_QUOTES_FINE, NJ_QUOTE_UNCLOSED, NJ_TEXT_AFTER_QUOTE } nj_quoting;

/* Ready once `file` is set and the rest is zero. */
typedef struct nj_splitter {
    const nj_file *file;
    nj_value_parser parser;
    /* The row that was split last. */
    nj_slice row; /* without its line end */
    NJ_VEC(nj_cell) cells;
    size_t line_count;
    nj_quoting quoting; /* of its last cell */
} nj_splitter;

void nj_splitter_clear(nj_ctx *cx, nj_splitter *splitter);

/* Splits the row at `*at` and moves past it. The text before `end` ends with a newline. */
NJ_MUST_USE nj_status nj_split_row(nj_ctx *cx, nj_splitter *splitter, const char **at, const char *end);

/* Whether, in this text, every delimiter and newline ends a field. */
bool nj_splits_plainly(const nj_file *file, nj_slice text);

/* The length of the whole rows that `text` begins with, leaving at least one line that is not empty. */
size_t nj_whole_rows_length(const nj_file *file, nj_slice text);

/* The length without any line ends at the end. */
size_t nj_length_before_line_ends(nj_slice text);

#endif
