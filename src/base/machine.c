#include "base/machine.h"

#include "base/context.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static uint64_t read_limit(const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file) return UINT64_MAX;
    char text[32];
    const uint64_t bytes = fgets(text, sizeof text, file) ? strtoull(text, NULL, 10) : 0;
    fclose(file);
    return bytes ? bytes : UINT64_MAX; /* it may say "max" */
}

/* Uses up `group`. A container may see only the top of its path, so a missing folder is passed over. */
static uint64_t least_along(const char *mount, const char *hierarchy, char *group, const char *file_name)
{
    uint64_t least = UINT64_MAX;
    for (char *end = group + strcspn(group, "\n"); end; end = strrchr(group, '/')) {
        char path[PATH_MAX];
        *end = '\0';
        snprintf(path, sizeof path, "%s%s%s/%s", mount, hierarchy, group, file_name);
        const uint64_t bytes = read_limit(path);
        least = NJ_MIN(least, bytes);
    }
    return least;
}

uint64_t nj_control_group_bytes(const char *membership, const char *mount)
{
    uint64_t least = UINT64_MAX;
    FILE *file = fopen(membership, "re");
    if (!file) return least;
    for (char line[PATH_MAX / 2]; fgets(line, sizeof line, file);) {
        char *old = strstr(line, ":memory:");
        uint64_t bytes = UINT64_MAX;
        if (old) bytes = least_along(mount, "/memory", old + strlen(":memory:"), "memory.limit_in_bytes");
        if (!strncmp(line, "0::", strlen("0::"))) bytes = least_along(mount, "", line + strlen("0::"), "memory.max");
        least = NJ_MIN(least, bytes);
    }
    fclose(file);
    return least;
}

size_t nj_usual_memory_limit(void)
{
    const long page_count = sysconf(_SC_PHYS_PAGES);
    if (page_count <= 0) return 0;
    const uint64_t machine = (uint64_t)page_count * (uint64_t)getpagesize();
    const uint64_t group = nj_control_group_bytes("/proc/self/cgroup", "/sys/fs/cgroup");
    /* The C library's heap can be a sixth larger than what it holds. */
    return (size_t)NJ_MIN(NJ_MIN(machine, group) / 5 * 4, SIZE_MAX);
}
