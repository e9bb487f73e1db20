/* Cuts an input into statements and commands, and runs them. An error does not end it. */
#ifndef NJ_CLI_SHELL_READER_H
#define NJ_CLI_SHELL_READER_H

#include "shell/session.h"

/* In the language of its extension, or else the present one. False if it could not be read. */
bool read_script(session *s, const char *path);

void read_standard_input(session *s);

#endif
