/* Collects one worker's rows of one input in a batch of columns, so that symbols are interned a column at a time. */
#ifndef NJ_IO_LOADER_H
#define NJ_IO_LOADER_H

#include "io/file.h"
#include "value/notation.h"

typedef struct nj_loaded_column {
    const nj_type *type;
    bool is_interned; /* because it is kept, or counts for `ord` */
    nj_key *keys;
    nj_slice *texts; /* of symbols that are interned; they must last until the batch is flushed */
    nj_cluster cluster;
} nj_loaded_column;

typedef struct nj_loader {
    const nj_input *input;
    nj_loaded_column *columns;
    size_t count, capacity; /* rows of the batch */
    bool is_large;          /* enough to give each column blocks of ids of its own */
    nj_value_parser parser;
    nj_arena copies; /* for texts that would not last; reset with the batch */
    nj_rows rows;
    NJ_VEC(nj_key) unnumbered; /* the symbols and records of flushed rows, row by row, if `ord` is tracked */
} nj_loader;

/* A zeroed loader is safe to clear. */
NJ_MUST_USE nj_status nj_loader_init(nj_ctx *cx, nj_loader *loader, const nj_input *input, size_t capacity);
void nj_loader_clear(nj_ctx *cx, nj_loader *loader);

/* Sets one value of the batch from text. A mistake is reported as by nj_value_parse. */
NJ_MUST_USE nj_status nj_loader_parse(nj_ctx *cx, nj_loader *loader, unsigned column, size_t row, nj_slice text);

/* The same for the row being filled, from text that is about to be overwritten. */
NJ_MUST_USE nj_status nj_loader_parse_copy(nj_ctx *cx, nj_loader *loader, unsigned column, nj_slice text);

/* Turns such a mistake into a whole message, with the likely cause, about the value at `position` of its row. */
nj_status nj_loader_explain(nj_ctx *cx, const nj_loader *loader, unsigned column, size_t position, nj_slice text);

NJ_MUST_USE nj_status nj_loader_flush(nj_ctx *cx, nj_loader *loader);

/* Gives ordinals to what was flushed. Workers take turns at this, in the order of the file. */
NJ_MUST_USE nj_status nj_loader_number(nj_ctx *cx, nj_loader *loader);

/* For an input that one loader reads alone: after each row, and after the last. */
NJ_MUST_USE nj_status nj_loader_end_row(nj_ctx *cx, nj_loader *loader);
NJ_MUST_USE nj_status nj_loader_finish(nj_ctx *cx, nj_loader *loader);

#endif
