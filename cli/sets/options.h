/* The command lines of setjoin, matmul and closure. */
#ifndef NJ_CLI_SETS_OPTIONS_H
#define NJ_CLI_SETS_OPTIONS_H

#include "arguments.h"

typedef enum set_command { SETJOIN = 1, CLOSURE = 2, MATMUL = 4 } set_command;

/* Ready when zeroed. Strings point into the arguments. */
typedef struct set_settings {
    set_command command;
    const char *name;
    char *files[2];
    unsigned file_count;
    settings common; /* only its `options` and `has_memory_limit` are used */
    nj_setjoin_options join;
    nj_multiply_options multiply;
    const char *via;
    int timeout_ms;
    bool count, stats, serve, escaped, quiet, help;
} set_settings;

/* 0 if the word is no command. */
set_command set_command_named(const char *word);

/* On failure it has said why. */
bool set_arguments_parse(set_settings *into, int count, char **arguments);

void print_set_help(set_command command);

#endif
