/* A family of named sets. */
#ifndef NJ_SETJOIN_FAMILY_H
#define NJ_SETJOIN_FAMILY_H

#include "setjoin/names.h"

struct nj_family {
    nj_host *host;
    nj_office office; /* holds the rest */
    nj_name_list sets, elements;
    nj_sparse members; /* a row for each set */
};

/* Both fill a zeroed family, whose office the caller closes even after a failure. */
NJ_MUST_USE nj_status nj_family_from_rows(nj_ctx *cx, const nj_membership *rows, size_t row_count, nj_family *family);

/* Doubts about the file go to the `warn` of `options`. */
NJ_MUST_USE nj_status nj_family_from_file(nj_ctx *cx, const char *path, const nj_options *options, nj_family *family);

#endif
