/* Writes the rows of a product as named pairs, in order. Workers format a few pieces each and the caller's thread
 * hands them on, so memory does not grow with the output. */
#ifndef NJ_SETJOIN_OUTPUT_H
#define NJ_SETJOIN_OUTPUT_H

#include "setjoin/names.h"
#include "setjoin/product.h"

typedef struct nj_listing {
    nj_product product;
    const nj_name_list *left_names, *right_names;
    /* NULL, or each pair is listed once for each of its witnesses. Those are the whole of its row in `whole_sets` if
     * that is given, and otherwise the keys of the product's left row that lead to it. */
    const nj_name_list *witness_names;
    const nj_sparse *whole_sets;
} nj_listing;

static inline bool nj_output_is_wanted(const nj_pair_output *output)
{
    return output && (output->take || output->printer.print);
}

/* Sets `*count` to the number of lines. */
NJ_MUST_USE nj_status nj_list_pairs(const nj_office *office, const nj_listing *listing, const nj_pair_output *output,
                                    uint64_t *count);

/* Text that is made row by row. */
typedef struct nj_row_text {
    uint64_t (*line_bound)(void *job, nj_desk *desk, uint32_t row);
    nj_status (*format)(void *job, nj_desk *desk, uint32_t row, nj_text *out);
    nj_status (*deliver)(void *job, nj_ctx *cx, nj_text *text);
    void *job;
} nj_row_text;

NJ_MUST_USE nj_status nj_write_rows(const nj_office *office, uint32_t row_count, const nj_row_text *text);

#endif
