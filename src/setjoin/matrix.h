/* A sparse matrix of integers. Only the rows and columns that have entries get ids, so dimensions cost nothing. */
#ifndef NJ_SETJOIN_MATRIX_H
#define NJ_SETJOIN_MATRIX_H

#include "setjoin/names.h"

struct nj_matrix {
    nj_host *host;
    nj_office office; /* holds the rest */
    nj_matrix_shape shape;
    nj_name_list rows, columns; /* the index that each id stands for */
    nj_sparse pattern;
    const int64_t **values; /* by row, in order of column, and never 0; NULL if all are 1 */
    bool is_boolean;        /* so that it is printed without values */
};

/* Entries as they are collected. Empty when zeroed. */
typedef struct nj_entry_list {
    NJ_VEC(nj_key) rows, columns, values;
} nj_entry_list;

NJ_MUST_USE nj_status nj_entry_list_add(nj_ctx *cx, nj_entry_list *list, nj_matrix_entry entry);

/* These fill a zeroed matrix, whose office the caller closes even after a failure. */

/* The matrix has its dimensions. Does nothing but free the list unless `rc` is NJ_OK. */
NJ_MUST_USE nj_status nj_matrix_take_entries(nj_ctx *cx, nj_status rc, nj_entry_list *list, nj_matrix *matrix);
NJ_MUST_USE nj_status nj_matrix_from_entries(nj_ctx *cx, const nj_matrix_entry *entries, size_t count,
                                             nj_matrix *matrix);

/* market.c */
NJ_MUST_USE nj_status nj_matrix_from_file(nj_ctx *cx, const char *path, nj_matrix *matrix);
NJ_MUST_USE nj_status nj_matrix_write(nj_ctx *cx, const nj_matrix *matrix, nj_printer printer);

/* multiply.c */
NJ_MUST_USE nj_status nj_matrix_from_product(nj_ctx *cx, const nj_matrix *a, const nj_matrix *b,
                                             const nj_multiply_options *options, nj_matrix *matrix);

NJ_MUST_USE nj_status nj_matrix_copy_entries(nj_ctx *cx, const nj_matrix *matrix, nj_matrix_entry *out);

#endif
