/* Sparse recovery: a linear sketch of a vector of integers, from which the vector is read back if few entries are not
 * zero. It is an invertible Bloom lookup table with Freivalds' check modulo 2^61 - 1 beside it, so recovery may fail
 * but is wrong with a chance of about 2^-61. Entries must lie within ±2^60. */
#ifndef NJ_SETJOIN_RECOVERY_H
#define NJ_SETJOIN_RECOVERY_H

#include "setjoin/wire.h"

enum { NJ_WIDEST_SKETCH = 1 << 20, NJ_RECOVERED_BITS = 60 };

/* Over the entries (i, v) that hash here: Σv, Σv·i and Σv·h(i), all wrapping. */
typedef struct nj_recovery_cell {
    uint64_t sum, moment;
    uint32_t check;
    uint32_t place; /* in a sketch; in a table, whether it is listed as touched */
} nj_recovery_cell;

/* Only the cells in use, in order. */
typedef struct nj_sketch {
    const nj_recovery_cell *cells;
    uint32_t count;
    uint64_t fingerprint;
} nj_sketch;

typedef struct nj_recovered {
    uint32_t key;
    int64_t value;
} nj_recovered;

/* One worker's table, in which sketches are made and summed. Its work follows the cells in use. */
typedef struct nj_recovery {
    uint64_t seed, fingerprint;
    uint32_t cell_count, key_limit;
    nj_recovery_cell *cells;
    uint32_t *touched, touched_count;
    uint32_t *pending;
    nj_recovered *found;
    uint32_t found_count;
    char apart[64];
} nj_recovery;

/* The cells that recover about `width` entries. */
static inline uint32_t nj_recovery_cells(uint32_t width)
{
    return 3 * ((width + 1) / 2 + 6);
}

/* Empty tables in the arena, one for each worker. `cell_count` is rounded up to a multiple of 3. */
NJ_MUST_USE nj_status nj_recoveries_new(const nj_office *office, uint32_t cell_count, uint32_t key_limit, uint64_t seed,
                                        nj_recovery **out);

/* Sketches a vector, using the empty table. With `values` NULL they are all 1. */
NJ_MUST_USE nj_status nj_sketch_vector(nj_desk *desk, nj_recovery *table, const nj_set *keys, const int64_t *values,
                                       nj_sketch *out);

void nj_recovery_add(nj_recovery *table, const nj_sketch *sketch, int64_t factor);

/* Empties the table. On success the sum's entries are in `found`, in order of key. */
bool nj_recover(nj_recovery *table);

NJ_MUST_USE nj_status nj_write_sketch(nj_wire *wire, const nj_sketch *sketch, uint32_t cell_count);
NJ_MUST_USE nj_status nj_read_sketch(nj_wire *wire, uint32_t cell_count, nj_sketch *out);
double nj_sketch_price(uint32_t length, uint32_t cell_count, uint32_t key_limit);

#endif
