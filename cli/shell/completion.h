/* What the Tab key offers: commands, the names of relations, and files. */
#ifndef NJ_CLI_SHELL_COMPLETION_H
#define NJ_CLI_SHELL_COMPLETION_H

#include "shell/editor.h"

/* Its `user` is the session. */
completer complete_in_session;

#endif
