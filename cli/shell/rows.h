/* Prints rows: as an aligned table at a terminal, and otherwise with tabs between their values. */
#ifndef NJ_CLI_SHELL_ROWS_H
#define NJ_CLI_SHELL_ROWS_H

#include "shell/session.h"

/* In the cursor's order. A result without columns is "true" or "false". */
bool rows_print(session *s, nj_cursor *rows);

/* Always with tabs, and with `sign` and `name` as a first column. */
bool rows_print_changes(session *s, nj_cursor *rows, const char *sign, const char *name);

#endif
