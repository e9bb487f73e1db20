/* How sets, matrices and names are written in a message, and what that is expected to cost in bits.
 * What a reader returns lives in the wire's arena and is in range. It allocates in proportion to the bits that it
 * reads and the counts that its caller gives, never by a count that the message merely claims. */
#ifndef NJ_SETJOIN_CODEC_H
#define NJ_SETJOIN_CODEC_H

#include "setjoin/names.h"
#include "setjoin/wire.h"

/* Numbers that tend to be alike. Each takes at least a bit. */
void nj_write_numbers(nj_wire *wire, const uint64_t *values, size_t count);
NJ_MUST_USE nj_status nj_read_numbers(nj_wire *wire, size_t count, uint64_t most, uint64_t **out);

/* Ids below `limit`, as a bitmap or Rice-coded gaps, or those that are missing if they are fewer. The reader gives an
 * array, and refuses one of more than `most` ids beyond those that it has bits for. */
NJ_MUST_USE nj_status nj_write_subset(nj_wire *wire, const nj_set *ids, uint32_t limit);
NJ_MUST_USE nj_status nj_read_subset(nj_wire *wire, uint32_t limit, uint32_t most, nj_set *out);
double nj_subset_price(uint32_t count, uint32_t limit);

/* The rows and keys in use, and among those the cheaper of the lists by row and by key. With `transposed` the reader
 * gets the transpose. */
NJ_MUST_USE nj_status nj_write_matrix(nj_wire *wire, const nj_sparse *matrix, bool transposed);
NJ_MUST_USE nj_status nj_read_matrix(nj_wire *wire, uint32_t row_count, uint32_t key_limit, nj_sparse *out);

/* From the number of entries in each row and, unless that is NULL, for each key. */
double nj_matrix_price(const uint32_t *row_lengths, uint32_t row_count, const uint32_t *key_lengths,
                       uint32_t key_limit);

/* Both allocate by `key_limit`. */
NJ_MUST_USE nj_status nj_sparse_lengths(nj_desk *desk, const nj_sparse *matrix, uint32_t **row_lengths,
                                        uint32_t **key_lengths);
NJ_MUST_USE nj_status nj_sparse_price(nj_desk *desk, const nj_sparse *matrix, double *out);

/* Increasing numbers that can be names. */
NJ_MUST_USE nj_status nj_write_name_numbers(nj_wire *wire, const nj_key *numbers, uint32_t count);
NJ_MUST_USE nj_status nj_read_name_numbers(nj_wire *wire, const nj_key **numbers, uint32_t *count);

NJ_MUST_USE nj_status nj_write_names(nj_wire *wire, const nj_name_list *names);
NJ_MUST_USE nj_status nj_read_names(nj_wire *wire, nj_name_list *out);

#endif
