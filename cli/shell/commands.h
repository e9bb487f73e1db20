/* The commands: lines that begin with a point and one of the names in commands.c. */
#ifndef NJ_CLI_SHELL_COMMANDS_H
#define NJ_CLI_SHELL_COMMANDS_H

#include "shell/session.h"

enum { MAX_WORDS = 64 };

/* `words` are the arguments, with a NULL after them. */
typedef bool command_function(session *s, char *const *words);

typedef struct command {
    const char *name;
    /* For .help, and also the grammar: a word for each argument, in brackets if it is optional and with "..." if it may
     * repeat. One that is FACT or RULE is the rest of the line, which the function takes from `s->running`. */
    const char *arguments;
    const char *summary;
    command_function *run; /* NULL for a comment */
} command;

extern const command commands[]; /* the last has no name */

/* The command that begins the text, or NULL. */
const command *command_find(const char *text);

/* Runs `s->running`, which is that command's line. */
bool command_run(session *s, const command *c);

/* The name in `arguments` of the one at that index, and whatever follows it; "" past the last. */
const char *command_argument(const command *c, size_t index);

/* Whether a failure has undone the open transaction. */
bool command_finds_aborted(session *s);

command_function run_begin, run_commit, run_rollback, run_size, run_list, run_rules, run_drop, run_watch, run_unwatch,
    run_write, run_save, run_open, run_wipe;                                 /* database.c */
command_function run_insert, run_delete, run_flow;                           /* files.c */
command_function run_load;                                                   /* captures.c */
command_function run_exec, run_test, run_time, run_heap, run_plan, run_prof; /* scripts.c */
command_function run_why;                                                    /* why.c */

#endif
