/* Puts diagnostics and profiles into words. */
#ifndef NJ_CLI_REPORT_H
#define NJ_CLI_REPORT_H

#include <natterjack.h>

#include <stdio.h>

/* From now on nothing is said, on either stream. */
void report_mute(void);

/* An error or a warning, on standard error. */
void report_diagnostic(const nj_diagnostic *diagnostic);

/* An error of the command itself. `hint` may be NULL. Returns false. */
__attribute__((format(printf, 2, 3))) bool complain(const char *hint, const char *format, ...);

/* A table of the rules that ran, slowest first. On failure it has said why. */
bool report_profile(const nj_db *db, FILE *to);

/* The same for the option -p, whose `path` is NULL if it was not given, and may be "-". The file is opened first, lest
 * a long run be wasted. */
bool report_open_profile(const char *path, FILE **out);
bool report_finish_profile(const nj_db *db, const char *path, FILE *file);

typedef struct size_text {
    char text[16];
} size_text;

/* Such as "1.5 GiB". */
size_text size_in_words(size_t bytes);

#endif
