/* The regular expressions of `match`, which have Soufflé's syntax (ECMAScript's, over bytes) and are run by PCRE2,
 * or in WebAssembly by JavaScript's RegExp. */
#ifndef NJ_VALUE_PATTERN_H
#define NJ_VALUE_PATTERN_H

#include "base/pool.h"
#include "value/values.h"

/* Compiled patterns by symbol. Each worker has its own, so matching takes no lock. Empty when zeroed. */
typedef struct nj_patterns {
    struct nj_pattern_cache *caches[NJ_MAX_WORKERS];
    void (*warn)(void *user, const nj_diagnostic *warning); /* if set, is told of the first invalid pattern */
    void *warn_user;
    atomic_bool warned;
    atomic_bool has_caches;
} nj_patterns;

/* Sets `out[row]` to 1 if the whole text matches its pattern, 0 if not, and -1 if the pattern is invalid. */
NJ_MUST_USE nj_status nj_patterns_match(nj_ctx *cx, nj_patterns *patterns, const nj_values *values,
                                        const nj_key *sources, const nj_key *texts, size_t row_count, nj_key *out);

/* Empties the caches, which may be used again. */
void nj_patterns_clear(nj_ctx *cx, nj_patterns *patterns);

#endif
