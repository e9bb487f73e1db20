/* The commands setjoin, matmul and closure. */
#ifndef NJ_CLI_SETS_SETS_H
#define NJ_CLI_SETS_SETS_H

#include <stdbool.h>

bool is_set_command(const char *word);

/* `arguments[0]` is the command's name. On failure it has said why. */
bool run_set_command(int count, char **arguments);

#endif
