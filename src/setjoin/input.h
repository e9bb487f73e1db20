/* Reads a text file line by line, whatever its line ends, through the engine's own source of bytes. */
#ifndef NJ_SETJOIN_INPUT_H
#define NJ_SETJOIN_INPUT_H

#include "io/file.h"

/* A line without its end, which a newline or a NUL follows somewhere. */
typedef struct nj_line {
    nj_slice text;
    const char *file;
    uint64_t number;
} nj_line;

typedef nj_status nj_line_taker(nj_ctx *cx, void *user, const nj_line *line);

/* A NULL path is standard input. */
NJ_MUST_USE nj_status nj_for_lines(nj_ctx *cx, const char *path, nj_line_taker *take, void *user);

/* Places the failure just recorded at part of a line, and returns its status. */
nj_status nj_locate_in_line(nj_ctx *cx, const nj_line *line, nj_slice part);

#endif
