/* The Datalog front end: reads a program's text, checks it and lowers it to the algebra. It transforms nothing. */
#ifndef NJ_DATALOG_DATALOG_H
#define NJ_DATALOG_DATALOG_H

#include "plan/program.h"

/* Everything is borrowed for the call; what is zero takes its default. */
typedef struct nj_datalog_source {
    /* The file to read or, with `text`, the name that messages give it. A name that ends in ".dt" selects datatoad's
     * dialect, and any other Soufflé's. */
    const char *path;
    const char *text; /* NULL to read `path` */
    size_t text_bytes;
    bool is_datatoad;      /* whatever its name */
    uint32_t lines_before; /* that messages count before its first */

    const char *const *include_directories; /* -I */
    size_t include_directory_count;
    const char *const *macros; /* -M: each is NAME or NAME=VALUE, or several of those with spaces between */
    size_t macro_count;
    const char *preprocessor; /* a program and its arguments with spaces between; by default cpp, or else mcpp */
    bool no_preprocessor;
    bool legacy; /* --legacy: old forms draw no warning, and a head may take values from outside its column's subtype */

    /* A load can append to `journal` all that it learns from files and the preprocessor. Given that as `replay`, and
     * the same `path`, a later load consults neither. */
    nj_text *journal;
    const char *replay;
    size_t replay_bytes;

    void (*warn)(void *user, const nj_diagnostic *warning);
    void *warn_user;
} nj_datalog_source;

bool nj_is_datatoad(const nj_datalog_source *source);

/* Fills in a program fresh from nj_program_init. Stops at the first error, after which it can only be cleared. */
NJ_MUST_USE nj_status nj_datalog_load(nj_ctx *cx, nj_program *program, const nj_datalog_source *source);

#endif
