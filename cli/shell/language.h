/* The languages of the shell. Each reads its own statements; the commands of commands.h belong to all of them. */
#ifndef NJ_CLI_SHELL_LANGUAGE_H
#define NJ_CLI_SHELL_LANGUAGE_H

#include "shell/session.h"

struct language {
    nj_language id;
    const char *extension; /* of its scripts */

    /* NULL, or whether a statement that begins so is this language's even among another's. */
    bool (*claims)(const char *text);

    /* The length of the comment that begins the text: 0 if none does, and SIZE_MAX if it is not closed. */
    size_t (*comment_length)(const char *text);

    /* The length of the statement that begins the text, which is whole lines, or 0 if it needs more of them. */
    size_t (*statement_length)(const session *s, const char *text);

    /* NULL, or whether the statement is program text, which nj_add_rules may be given together with its neighbours. */
    bool (*is_program)(const session *s, const char *text);

    /* Runs `s->running`. */
    bool (*run)(session *s);
};

extern const language souffle_language, datatoad_language, sql_language;

/* That of the path's extension, or NULL. */
const language *language_of_file(const char *path);

/* The one that claims the statement, or else `usual`. */
const language *language_of_statement(const char *text, const language *usual);

/* For `comment_length`: the comments that begin with `line_mark`, and C's block comments. */
size_t language_comment_length(const char *text, const char *line_mark);

extern const char *const datalog_directives[]; /* those of program text, and then NULL */

/* Adds `s->running`, which is any number of Datalog's rules, facts and declarations, without showing an error. */
nj_status datalog_add(session *s);

#endif
