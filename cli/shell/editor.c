/* libedit is opened only here, at a terminal: linking it would add to the start and the size of every batch run. */
#include "shell/editor.h"

#include "report.h"
#include "terminal.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { HISTORY_ENTRIES = 2000 };

typedef char *word_generator(const char *start, int index);

struct editor {
    /* libedit's, under the names of GNU Readline. */
    char *(*readline)(const char *prompt);
    int (*add_history)(const char *entry);
    int (*read_history)(const char *path);
    int (*write_history)(const char *path);
    void (*stifle_history)(int entries);
    char **(*rl_completion_matches)(const char *start, word_generator *next);
    char **(**rl_attempted_completion_function)(const char *word, int start, int end);
    int *rl_attempted_completion_over, *rl_completion_append_character;
    const char **rl_line_buffer, **rl_basic_word_break_characters, **rl_readline_name;

    completer *complete;
    void *user;
    buffer words, entry, history_path;
    size_t next_word;
};

static editor the_editor; /* libedit's callbacks take no argument of ours */

#ifdef NJ_EDIT_LIBRARY
#define FIND(name) (*(void **)&e->name = dlsym(library, #name))

/* NULL, or why it could not be loaded. */
static const char *load_library(editor *e)
{
    void *library = dlopen(NJ_EDIT_LIBRARY, RTLD_LAZY);
    const bool found = library && FIND(add_history) && FIND(read_history) && FIND(write_history) &&
                       FIND(stifle_history) && FIND(rl_completion_matches) && FIND(rl_attempted_completion_function) &&
                       FIND(rl_attempted_completion_over) && FIND(rl_completion_append_character) &&
                       FIND(rl_line_buffer) && FIND(rl_basic_word_break_characters) && FIND(rl_readline_name) &&
                       FIND(readline);
    return found ? NULL : dlerror();
}
#else
static const char *load_library(editor *e)
{
    (void)e;
    return "this build has no libedit (NJ_WITH_EDITLINE is off)";
}
#endif

static char *next_word(const char *start, int index)
{
    editor *e = &the_editor;
    if (!index) e->next_word = 0;
    while (e->next_word < e->words.length) {
        const char *word = e->words.bytes + e->next_word;
        e->next_word += strlen(word) + 1;
        if (starts_with(word, start)) return strdup(word);
    }
    return NULL;
}

static char **complete_word(const char *word, int start, int end)
{
    (void)end;
    editor *e = &the_editor;
    char *before = strndup(*e->rl_line_buffer, (size_t)start);
    buffer_truncate(&e->words, 0);
    const bool is_file = before && !e->complete(e->user, before, word, &e->words);
    *e->rl_completion_append_character = *word == '.' || (before && *before == '.') ? ' ' : '(';
    free(before);
    *e->rl_attempted_completion_over = !is_file;
    return is_file ? NULL : e->rl_completion_matches(word, next_word);
}

static void find_history(editor *e)
{
    const char *given = getenv("NATTERJACK_HISTORY"), *home = getenv("HOME");
    if (given)
        buffer_add(&e->history_path, given);
    else if (home)
        buffer_format(&e->history_path, "%s/.natterjack_history", home);
}

editor *editor_open(completer *complete, void *user)
{
    editor *e = &the_editor;
    *e = (editor){.complete = complete, .user = user};
    if (!isatty(STDOUT_FILENO)) return e;
    const char *failure = load_library(e);
    if (!e->readline) {
        nj_diagnostic warning = {.code = "no-editor"};
        snprintf(warning.message, sizeof warning.message, "there is no line editing: %s", failure);
        report_diagnostic(&warning);
        return e;
    }
    *e->rl_readline_name = "natterjack";
    *e->rl_basic_word_break_characters = " \t\n\"(),;!+{}[]=<>";
    *e->rl_attempted_completion_function = complete_word;
    find_history(e);
    e->stifle_history(HISTORY_ENTRIES);
    if (e->history_path.length) e->read_history(e->history_path.bytes);
    return e;
}

void editor_close(editor *e)
{
    buffer_clear(&e->words);
    buffer_clear(&e->entry);
    buffer_clear(&e->history_path);
}

/* The prompt goes to standard error, as standard output may be a file of results. */
static char *read_plain_line(const char *prompt)
{
    fputs(prompt, stderr);
    fflush(stderr);
    char *line = NULL;
    const ssize_t length = getline(&line, &(size_t){0}, stdin);
    clearerr(stdin);
    if (length > 0) {
        line[line_length(line)] = '\0';
        return line;
    }
    free(line);
    return NULL;
}

int editor_read_line(editor *e, const char *prompt, buffer *lines, bool *has_ended)
{
    char *line = (e->readline ? e->readline : read_plain_line)(prompt);
    if (!line) {
        fputc('\n', stderr);
        buffer_truncate(&e->entry, 0);
        *has_ended = !terminal_was_interrupted();
        return *has_ended ? 0 : EINTR;
    }
    buffer_format(lines, "%s\n", line);
    const bool may_end_in_comment = e->entry.length && (strstr(e->entry.bytes, "//") || strstr(e->entry.bytes, "--"));
    if (e->entry.length) buffer_add(&e->entry, may_end_in_comment ? "\n" : " ");
    buffer_add(&e->entry, line + strspn(line, SPACES));
    free(line);
    return 0;
}

void editor_end_entry(editor *e)
{
    if (e->readline && e->entry.length) {
        e->add_history(e->entry.bytes);
        if (e->history_path.length) e->write_history(e->history_path.bytes);
    }
    buffer_truncate(&e->entry, 0);
}
