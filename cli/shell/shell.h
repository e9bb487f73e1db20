/* The shell: a live database, driven by statements from a terminal, a pipe or a script. */
#ifndef NJ_CLI_SHELL_SHELL_H
#define NJ_CLI_SHELL_SHELL_H

#include "arguments.h"

/* Whether the command line asks for what only the shell does, and not for a batch run. */
bool shell_is_needed(const settings *given);

/* Loads the programs, and reads standard input if there are none or with -i. False after any error, which it has shown.
 * Unless `closes`, a database in memory is left for the end of the process to free. */
bool shell_run(const settings *given, nj_options options, bool closes);

#endif
