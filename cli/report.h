/* Puts diagnostics and profiles into words. */
#ifndef NJ_CLI_REPORT_H
#define NJ_CLI_REPORT_H

#include <natterjack.h>

#include <stdio.h>

/* An error or a warning, on standard error. */
void report_diagnostic(const nj_diagnostic *diagnostic);

/* An error of the command itself. `hint` may be NULL. Returns false. */
__attribute__((format(printf, 2, 3))) bool complain(const char *hint, const char *format, ...);

/* A table of the rules that ran, slowest first. On failure it has said why. */
bool report_profile(const nj_db *db, FILE *to);

typedef struct size_text {
    char text[16];
} size_text;

/* Such as "1.5 GiB". */
size_text size_in_words(size_t bytes);

#endif
