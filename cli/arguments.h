/* The command line: Soufflé's flags and ours, in any order. */
#ifndef NJ_CLI_ARGUMENTS_H
#define NJ_CLI_ARGUMENTS_H

#include <natterjack.h>

typedef struct string_list {
    char **items; /* owned, as are the strings */
    size_t count;
} string_list;

/* Ready when zeroed. Strings outside the lists point into the arguments. */
typedef struct settings {
    nj_options options;
    unsigned rank, rank_count; /* in `options.team`; 0 without one */
    nj_load_options load;      /* without its lists, which are these: */
    string_list macros, include_directories, library_directories, libraries;
    string_list programs; /* several only if all are datatoad's */
    const char *fact_directory, *output_directory, *profile, *launcher, *database, *state;
    bool has_memory_limit, interactive, help, version, list_rewrites, check_only, run_launcher_too, quiet, explain,
        trace;
    string_list lasting; /* the flags that a launcher repeats, each as "--name" or "--name=value" */
} settings;

/* Adds `arguments[1]` onwards to the settings; a later flag replaces an earlier one. On failure it has said why. */
bool arguments_parse(settings *into, int count, char **arguments);

/* False unless the text is all decimal digits, and fits. */
bool read_natural(const char *text, uint64_t *out);

/* Each takes the value of one flag. On failure they have said why. */
bool set_jobs(settings *into, const char *text);
bool set_memory_limit(settings *into, const char *text);

/* The first, or NULL. */
const char *settings_program(const settings *from);

nj_options settings_options(const settings *from);
nj_load_options settings_load_options(const settings *from);
void settings_clear(settings *owned);

/* False if either is NULL or does not exist. */
bool is_same_file(const char *a, const char *b);

#endif
