/* Lines from a terminal, with editing, history and completion. There is one terminal, so at most one editor. */
#ifndef NJ_CLI_SHELL_EDITOR_H
#define NJ_CLI_SHELL_EDITOR_H

#include "shell/text.h"

typedef struct editor editor;

/* Appends to `words`, each with a NUL after it, whatever may stand after `before` on a line. Returns false if the name
 * of a file does. */
typedef bool completer(void *user, const char *before, const char *word, buffer *words);

/* Without libedit it says so, and reads plain lines. */
editor *editor_open(completer *complete, void *user);
void editor_close(editor *e);

/* Appends one line, or sets `*has_ended`. Returns 0, or EINTR after Ctrl-C. */
int editor_read_line(editor *e, const char *prompt, buffer *lines, bool *has_ended);

/* The lines that were read since the last call become one entry of the history. */
void editor_end_entry(editor *e);

#endif
