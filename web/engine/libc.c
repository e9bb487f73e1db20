#include "libc.h"

#include <errno.h>
#include <spawn.h>
#include <stdint.h>

static void swap(char *a, char *b, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++) {
        const char kept = a[i];
        a[i] = b[i];
        b[i] = kept;
    }
}

/* Quicksort, on pivots that a hash picks. Adapting the C library's qsort, a smoothsort, takes twice as long. */
void nj_qsort_r(void *items, size_t count, size_t item_bytes, int (*compare)(const void *, const void *, void *),
                void *argument)
{
    for (char *first = items; count > 1;) {
        const uint64_t hash = (count + (uintptr_t)first) * UINT64_C(0x9E3779B97F4A7C15) >> 32;
        char *const end = first + count * item_bytes, *low = first, *high = end;
        swap(first, first + hash % count * item_bytes, item_bytes);
        for (;; swap(low, high, item_bytes)) {
            while ((low += item_bytes) < end && compare(low, first, argument) < 0) continue;
            while ((high -= item_bytes) > first && compare(high, first, argument) > 0) continue;
            if (low >= high) break;
        }
        swap(first, high, item_bytes);

        /* Recursion on the smaller side keeps the stack shallow. */
        const size_t before = (size_t)(high - first) / item_bytes, after = count - before - 1;
        nj_qsort_r(before < after ? first : high + item_bytes, before < after ? before : after, item_bytes, compare,
                   argument);
        if (before < after) first = high + item_bytes;
        count = before < after ? after : before;
    }
}

/* A page has no processes. */
int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *file_actions,
                 const posix_spawnattr_t *attrp, char *const *argv, char *const *envp)
{
    (void)pid, (void)file, (void)file_actions, (void)attrp, (void)argv, (void)envp;
    return ENOSYS;
}
