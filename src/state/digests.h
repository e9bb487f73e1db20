/* Tells whether results that came from files, or from the user's C code, still stand. */
#ifndef NJ_STATE_DIGESTS_H
#define NJ_STATE_DIGESTS_H

#include "plan/program.h"

/* Mixes a regular file's bytes into `*digest`, or makes that 0 if they cannot be read. A digest of 0 stays so. */
NJ_MUST_USE nj_status nj_digest_file(nj_ctx *cx, const char *path, uint64_t *digest);

/* The same for what says, without reading it, that a file has not been written or replaced. */
void nj_digest_file_status(const char *path, uint64_t *digest);

/* For nj_definition. It changes with the added functions' versions, and with the libraries that the program's functors
 * come from, which it opens. */
NJ_MUST_USE nj_status nj_functors_version(nj_ctx *cx, const nj_program *program, nj_libraries *libraries,
                                          uint64_t *out);

#endif
