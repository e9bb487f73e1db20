/* Set joins, on one machine or between two parties; sparse matrix products; and closure by squaring.
 * natterjack.h includes this. The calls use a database for its threads, memory and errors, and leave its relations
 * alone. Families and matrices never change once they are made, and must be freed before their database is closed. */
#ifndef NATTERJACK_SETJOIN_H
#define NATTERJACK_SETJOIN_H

#include "natterjack.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Families of sets ----
 *
 * Sets and elements are named by texts that are not empty and hold no tab or line break; "007" is not "7". Names are
 * ordered with plain decimal integers of up to 18 digits first, by value, and then the others by bytes. */

typedef struct nj_family nj_family;

typedef struct nj_membership {
    const char *set;
    const char *element; /* NULL or "" only says that the set exists */
} nj_membership;

NJ_API NJ_MUST_USE nj_status nj_family_new(nj_db *db, const nj_membership *rows, size_t row_count, nj_family **out);

/* Reads `set<TAB>element` lines, perhaps in gzip. A NULL path is standard input. */
NJ_API NJ_MUST_USE nj_status nj_family_read(nj_db *db, const char *path, nj_family **out);

/* Does nothing with NULL. */
NJ_API void nj_family_free(nj_family *family);

/* ---- Set joins ---- */

typedef enum nj_set_predicate {
    NJ_SETS_INTERSECT,
    NJ_SETS_DISJOINT,
    NJ_SETS_EQUAL,
    NJ_SETS_SHARE_AT_LEAST
} nj_set_predicate;

typedef enum nj_protocol {
    NJ_PROTOCOL_AUTO,
    NJ_PROTOCOL_SHIP,
    NJ_PROTOCOL_SEMI,
    NJ_PROTOCOL_SPLIT,
    NJ_PROTOCOL_CAP,
    NJ_PROTOCOL_SKETCH
} nj_protocol;

/* Where the pairs go, in order of their names: to `take`, which returns false to stop with NJ_INTERRUPTED, or else to
 * `printer` as tab-separated lines. With neither they are only counted. Both are called on the caller's thread. */
typedef struct nj_pair_output {
    bool (*take)(void *user, const char *left, const char *right, const char *witness); /* the last may be NULL */
    void *user;
    nj_printer printer;
} nj_pair_output;

typedef struct nj_setjoin_options {
    nj_set_predicate predicate;
    bool witnesses;     /* a row for each element that a pair shares */
    uint64_t threshold; /* for NJ_SETS_SHARE_AT_LEAST */
    double epsilon;     /* above 0 and below 1: estimate the number of pairs instead of finding them */
    nj_pair_output output;

    /* None of these changes a pair. */
    nj_protocol protocol;
    unsigned sketch_cells; /* for testing: starves the recovery sketches to this size; 0 does not */
    uint64_t max_pairs;    /* for the sketch: how many pairs intersect at most; 0 if unknown */
    uint64_t max_set_size; /* and with that, how many elements a right set has at most; 0 if unknown */
    uint64_t seed;         /* 0 for a random one */
} nj_setjoin_options;

typedef struct nj_join_report {
    uint64_t count;     /* of rows, or its estimate */
    uint64_t low, high; /* a 99% confidence interval for an estimate; otherwise both are `count` */
    /* The three counts of bytes add up to all that crossed the channel. Messages leave out the result's. */
    uint64_t bytes_sent, bytes_received, bytes_result, messages;
    nj_protocol protocol; /* that ran, where there was a choice */
    unsigned rounds;      /* of a closure's squaring */
} nj_join_report;

/* A reliable stream of bytes to the other party. The callbacks block, and decide how long is too long. */
typedef struct nj_channel {
    /* Reads up to `room` bytes and sets `*got`, to 0 only at the end of the stream. Returns 0 or an errno value. */
    int (*read)(void *user, void *bytes, size_t room, size_t *got);
    int (*write)(void *user, const void *bytes, size_t count); /* all of them; returns 0 or an errno value */
    void (*finish)(void *user); /* NULL, or told that a successful exchange is over, before any output */
    void *user;
} nj_channel;

/* To show that it is alive, a channel may put these four bytes between any two writes. The other party skips them. */
#define NJ_CHANNEL_PULSE "NJ\001."

/* `report` may be NULL in all of these. */
NJ_API NJ_MUST_USE nj_status nj_setjoin(nj_db *db, const nj_family *left, const nj_family *right,
                                        const nj_setjoin_options *options, nj_join_report *report);

/* The same join, when the party that has the right family calls nj_setjoin_serve. Output starts only once the whole
 * result has arrived. A peer that fails, falls silent or breaks the protocol gives NJ_IO. */
NJ_API NJ_MUST_USE nj_status nj_setjoin_ask(nj_db *db, const nj_family *left, const nj_channel *channel,
                                            const nj_setjoin_options *options, nj_join_report *report);
NJ_API NJ_MUST_USE nj_status nj_setjoin_serve(nj_db *db, const nj_family *right, const nj_channel *channel);

/* ---- Closure ----
 *
 * A graph is a family in which each node is the set of its successors. The result pairs each node with those that a
 * path of one or more edges leads to. */

/* The graph is the union of `edges` and `more_edges`, which may be NULL. `output` may be NULL, to count. */
NJ_API NJ_MUST_USE nj_status nj_closure(nj_db *db, const nj_family *edges, const nj_family *more_edges,
                                        const nj_pair_output *output, nj_join_report *report);

/* The same when the party that has the other edges calls nj_closure_serve. */
NJ_API NJ_MUST_USE nj_status nj_closure_ask(nj_db *db, const nj_family *edges, const nj_channel *channel,
                                            const nj_pair_output *output, nj_join_report *report);
NJ_API NJ_MUST_USE nj_status nj_closure_serve(nj_db *db, const nj_family *edges, const nj_channel *channel);

/* ---- Sparse matrices of 64-bit integers ----
 *
 * Time and memory follow the entries, never the dimensions. */

typedef struct nj_matrix nj_matrix;

typedef struct nj_matrix_entry {
    int64_t row, column; /* from 0 */
    int64_t value;
} nj_matrix_entry;

typedef struct nj_matrix_shape {
    int64_t rows, columns;
    uint64_t entries; /* that are not zero */
} nj_matrix_shape;

/* Entries in the same place are added. */
NJ_API NJ_MUST_USE nj_status nj_matrix_new(nj_db *db, int64_t rows, int64_t columns, const nj_matrix_entry *entries,
                                           size_t entry_count, nj_matrix **out);

/* Reads a Matrix Market file, perhaps in gzip. A NULL path is standard input. */
NJ_API NJ_MUST_USE nj_status nj_matrix_read(nj_db *db, const char *path, nj_matrix **out);

/* Does nothing with NULL. */
NJ_API void nj_matrix_free(nj_matrix *matrix);

NJ_API nj_matrix_shape nj_matrix_get_shape(const nj_matrix *matrix);

/* Copies all the entries that are not zero, row by row. */
NJ_API NJ_MUST_USE nj_status nj_matrix_get_entries(nj_db *db, const nj_matrix *matrix, nj_matrix_entry *out);

/* Prints it as a Matrix Market file. */
NJ_API NJ_MUST_USE nj_status nj_matrix_print(nj_db *db, const nj_matrix *matrix, nj_printer printer);

typedef enum nj_multiply_method {
    NJ_MULTIPLY_GUSTAVSON,
    NJ_MULTIPLY_BOOLEAN,     /* 1 wherever some term is not zero */
    NJ_MULTIPLY_SKETCH,      /* exact, and faster only where many terms cancel */
    NJ_MULTIPLY_COUNT_SKETCH /* approximate: an entry is off by about its row's Euclidean norm / sqrt(width) */
} nj_multiply_method;

typedef struct nj_multiply_options {
    nj_multiply_method method;
    unsigned width; /* of a Count-Sketch, at most 65,536; 0 for 256 */
    uint64_t seed;  /* 0 for a random one */
} nj_multiply_options;

/* An entry that does not fit 64 bits is an error. */
NJ_API NJ_MUST_USE nj_status nj_matrix_multiply(nj_db *db, const nj_matrix *a, const nj_matrix *b,
                                                const nj_multiply_options *options, nj_matrix **out);

#ifdef __cplusplus
}
#endif

#endif
