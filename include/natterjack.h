/* Natterjack: a query engine for recursive questions. This header is the whole public interface. */
#ifndef NATTERJACK_H
#define NATTERJACK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define NJ_API __attribute__((visibility("default")))
#define NJ_MUST_USE __attribute__((warn_unused_result))

typedef enum nj_status {
    NJ_OK,
    NJ_INVALID,    /* the program, a fact file or an argument is wrong */
    NJ_IO,         /* a file could not be read or written */
    NJ_NOMEM,      /* the allocator refused, or the memory limit was reached */
    NJ_INTERRUPTED /* the caller asked to stop */
} nj_status;

/* An error or a warning. Texts are NUL-terminated, cut to fit, and empty where they do not apply. */
typedef struct nj_diagnostic {
    nj_status status;  /* NJ_OK for a warning */
    const char *code;  /* stable, such as "unbound-variable"; a static string */
    char message[512]; /* one line */
    char hint[256];
    char file[512];
    uint64_t line;       /* from 1; 0 if there is no place */
    uint32_t column;     /* in bytes, from 1; 0 if only the line is known */
    char excerpt[256];   /* the source line, or the part of it around the column */
    uint32_t mark_start; /* the bytes of `excerpt` at fault */
    uint32_t mark_length;
} nj_diagnostic;

/* Like realloc, with sizes: `old_bytes` is 0 to allocate and `new_bytes` is 0 to free. Blocks are aligned to 16 bytes.
 * Returns NULL on failure, leaving `block` as it was. Called from several threads at once. */
typedef void *nj_allocator(void *user, void *block, size_t old_bytes, size_t new_bytes);

#ifdef __cplusplus
}
#endif

#endif
