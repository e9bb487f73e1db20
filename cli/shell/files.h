/* What the commands that read rows from files share. */
#ifndef NJ_CLI_SHELL_FILES_H
#define NJ_CLI_SHELL_FILES_H

#include "shell/session.h"

#include <stdio.h>

/* NULL on failure. */
FILE *open_rows_file(session *s, const char *path);

/* Gives the relation that many columns, unless it exists. */
bool declare_if_new(session *s, const char *relation, size_t column_count);

#endif
