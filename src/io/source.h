/* The bytes of an input: a file, a pipe or standard input, unpacked if it is gzip and without a byte-order mark. */
#ifndef NJ_IO_SOURCE_H
#define NJ_IO_SOURCE_H

#include "io/gzip.h"

#define NJ_BYTE_ORDER_MARK "\xEF\xBB\xBF"

typedef struct nj_source {
    const nj_file *file;
    int descriptor;
    uint64_t size;   /* of a plain file, which can be read at any offset; otherwise 0 */
    uint64_t offset; /* of the next byte to be given */
    bool ended;      /* every byte has been given */
    bool drained;    /* the descriptor has no more */
    nj_inflater *inflater;
    nj_text raw;
    nj_slice unread; /* the end of `raw` */
} nj_source;

/* Close the source whether or not this succeeds. */
NJ_MUST_USE nj_status nj_source_open(nj_ctx *cx, const nj_file *file, nj_source *source);
void nj_source_close(nj_ctx *cx, nj_source *source);

/* Appends to `out` until it holds `total` bytes or the source has ended. Refuses text that is not in bytes, as UTF-16.
 * What `out` holds already is taken for an unfinished row, and refused if it is too long. */
NJ_MUST_USE nj_status nj_source_fill(nj_ctx *cx, nj_source *source, nj_text *out, size_t total);

/* The same for a plain file, where `out` begins at `offset`. Several threads may call it at once. */
NJ_MUST_USE nj_status nj_source_fill_at(nj_ctx *cx, const nj_source *source, uint64_t offset, nj_text *out,
                                        size_t total);

/* What a file that begins so appears to be, if not text; else NULL. */
const char *nj_foreign_encoding(nj_slice start);

#endif
