/* The text of a program's files. It is kept in the program's arena, where spans point, and ends with its only NUL. */
#ifndef NJ_DATALOG_SOURCE_H
#define NJ_DATALOG_SOURCE_H

#include "base/text.h"
#include "datalog/loader.h"

typedef struct nj_source_file {
    const char *path, *text;
    bool is_on_disk; /* so that another program can read it too */
} nj_source_file;

NJ_MUST_USE nj_status nj_source_read(nj_loader *loader, const char *path, nj_source_file *out);
NJ_MUST_USE nj_status nj_source_main(nj_loader *loader, nj_source_file *out);

/* Passes one answer from outside through the journal. In a replay, where the question is not asked, it sets `*answer`
 * to what it was then. Only an optional answer may be NULL. */
NJ_MUST_USE nj_status nj_source_journal(nj_loader *loader, bool is_optional, const char **answer);

/* Appends all that is left to read. `what` names it in an error. */
NJ_MUST_USE nj_status nj_source_drain(nj_ctx *cx, int descriptor, const char *what, nj_text *text);

bool nj_source_is_file(const char *path);

/* The start of a line, counted from 1, or NULL. */
const char *nj_source_line(const char *text, uint32_t line);

/* Whether the C preprocessor could make a difference to the text by itself. */
bool nj_needs_preprocessor(const char *text);

/* The preprocessor's output, with line markers. They call a file that is not on disk NJ_STDIN_NAME. */
NJ_MUST_USE nj_status nj_preprocess(nj_loader *loader, const nj_source_file *file, const char **out);

#define NJ_STDIN_NAME "<stdin>"

#endif
