/* Text from a file, a pipe or a terminal, offered as whole lines and taken a piece at a time. */
#ifndef NJ_CLI_SHELL_INPUT_H
#define NJ_CLI_SHELL_INPUT_H

#include "shell/editor.h"
#include "shell/text.h"

#include <natterjack.h>

/* A place in an input's buffer, which the next input_read moves. */
typedef struct position {
    size_t at, line_start;
    uint64_t line;
} position;

/* Ready once `position.line` is 1, the members before it are set, and the rest is zero. */
typedef struct input {
    const char *path; /* NULL for standard input */
    int descriptor;
    editor *editor; /* NULL, or read in place of the descriptor */
    nj_team *team;  /* NULL, or the ranks for which the first one reads */
    unsigned rank;
    struct input *outer;

    position position;
    buffer lines, partial_line;
    bool has_started, has_ended;
} input;

/* One or more statements of an input. */
typedef struct statement {
    const char *text;
    const char *line_start; /* of the line that it begins on, which runs up to `text` */
    const char *file;
    uint64_t line;
} statement;

static inline const char *input_name(const input *in)
{
    return in->path ? in->path : "<stdin>";
}

/* The whole lines that have been read and not taken. */
static inline char *input_text(const input *in)
{
    return in->lines.bytes + in->position.at;
}

void input_take(input *in, size_t bytes);

/* Whether there is more to read, now or within that time. Nobody is waited for at a terminal. */
bool input_arrives(const input *in, double seconds);

/* Reads some more, or sets `has_ended`, and forgets the lines before `*kept`. An editor shows the prompt.
 * Returns 0 or an errno: EINTR after Ctrl-C, and EILSEQ for a NUL byte. */
int input_read(input *in, const char *prompt, position *kept);

void input_clear(input *in);

#endif
