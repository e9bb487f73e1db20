/* The rows behind a cursor, as keys: a snapshot's run, or an array. Any number of threads may read them at once. */
#ifndef NJ_API_STORED_ROWS_H
#define NJ_API_STORED_ROWS_H

#include "store/run.h"
#include "value/values.h"

typedef struct nj_stored_rows {
    nj_run run;
    unsigned *fields; /* layer `i` of the run holds field `fields[i]`; borrowed */
    nj_key *keys;     /* NULL, or in place of the run, row after row */
    unsigned width;   /* at least 1 */
    uint64_t row_count;
} nj_stored_rows;

void nj_stored_rows_clear(nj_ctx *cx, nj_stored_rows *rows);

typedef struct nj_stored_reader {
    uint64_t rows_read;
    uint32_t next_chunk;
    uint64_t chunk_left; /* rows */
    uint32_t next_leaf;
    nj_set leaf;
    uint64_t leaf_at, leaf_left;
    nj_leaf_walk walk;
} nj_stored_reader;

static inline void nj_stored_reader_rewind(nj_stored_reader *reader)
{
    reader->rows_read = reader->chunk_left = reader->leaf_left = reader->next_chunk = 0;
}

/* Copies up to `most` more rows, at most NJ_BATCH_ROWS, to a column for each field, and returns how many. */
size_t nj_stored_rows_read(const nj_host *host, const nj_stored_rows *rows, nj_stored_reader *reader,
                           nj_key *const *out, size_t most);

/* Moves a reader that is at the start past as many of the first `most` rows as need no reading, and returns how many.
 */
uint64_t nj_stored_rows_skip(const nj_stored_rows *rows, nj_stored_reader *reader, uint64_t most);

/* Shows `read` every row, with a column for each field. */
NJ_MUST_USE nj_status nj_stored_rows_scan(nj_ctx *cx, const nj_stored_rows *rows, nj_batch_reader *read, void *user);

/* Makes them an array that is sorted by value, comparing the fields that `order` lists in turn. */
NJ_MUST_USE nj_status nj_stored_rows_sort(nj_ctx *cx, nj_values *values, nj_stored_rows *rows, const nj_field *fields,
                                          const unsigned *order);

#endif
