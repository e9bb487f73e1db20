/* gzip, through zlib. A file may be several members one after another, which lets workers compress side by side. */
#ifndef NJ_IO_GZIP_H
#define NJ_IO_GZIP_H

#include "io/file.h"

typedef struct nj_inflater nj_inflater;

static inline bool nj_is_gzip(nj_slice start)
{
    return start.length >= 2 && memcmp(start.text, "\x1f\x8b", 2) == 0;
}

NJ_MUST_USE nj_status nj_inflater_new(nj_ctx *cx, const nj_file *file, nj_inflater **out);
void nj_inflater_free(nj_ctx *cx, nj_inflater *inflater);

/* Consumes some of `*input` and appends to `out`, up to `total` bytes in all, for which it has room.
 * An empty input is the end of the file, and then appending nothing means that all has been given. */
NJ_MUST_USE nj_status nj_inflate(nj_ctx *cx, nj_inflater *inflater, nj_slice *input, nj_text *out, size_t total);

/* Replaces the contents of `out` by one member. */
NJ_MUST_USE nj_status nj_deflate(nj_ctx *cx, const nj_file *file, nj_slice text, nj_text *out);

#endif
