#include "libc.h"

#include <errno.h>
#include <spawn.h>

/* There is one thread, and no comparison sorts. */
static int (*comparison)(const void *, const void *, void *);
static void *comparison_argument;

static int compare_with_argument(const void *a, const void *b)
{
    return comparison(a, b, comparison_argument);
}

void nj_qsort_r(void *items, size_t count, size_t item_bytes, int (*compare)(const void *, const void *, void *),
                void *argument)
{
    comparison = compare;
    comparison_argument = argument;
    qsort(items, count, item_bytes, compare_with_argument);
}

/* A page has no processes. */
int posix_spawnp(pid_t *process, const char *file, const posix_spawn_file_actions_t *actions,
                 const posix_spawnattr_t *attributes, char *const *arguments, char *const *environment)
{
    (void)process, (void)file, (void)actions, (void)attributes, (void)arguments, (void)environment;
    return ENOSYS;
}
