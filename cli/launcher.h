/* A launcher, which -o writes, is a copy of this executable with a payload after it: flags, each ending in NUL, an
 * empty one, and the program's snapshot. It needs no other file but its functor libraries. */
#ifndef NJ_CLI_LAUNCHER_H
#define NJ_CLI_LAUNCHER_H

#include "arguments.h"

/* Empty when zeroed. */
typedef struct launcher {
    char *image;
    char **arguments; /* from 1, as main's are */
    int argument_count;
    const char *snapshot; /* NULL if this executable is no launcher */
    size_t snapshot_bytes;
} launcher;

/* On failure both have said why. The file appears whole or not at all. */
bool launcher_read_self(launcher *self);
bool launcher_write(const char *path, const string_list *flags, const void *snapshot, size_t snapshot_bytes);

void launcher_clear(launcher *self);

#endif
