/* Reads relations from files and writes them back, as `.input` and `.output` directives say. */
#ifndef NJ_IO_IO_H
#define NJ_IO_IO_H

#include "store/rows.h"
#include "store/run.h"
#include "value/values.h"

typedef struct nj_parameter {
    const char *name, *value;
} nj_parameter;

/* One `.input` or `.output` of one relation, with its parameters as written. */
typedef struct nj_directive {
    const char *relation;
    const nj_field *columns;
    unsigned arity;
    const nj_parameter *parameters;
    unsigned parameter_count;
    nj_span span;
} nj_directive;

typedef struct nj_io {
    nj_values *values;
    const char *fact_directory, *output_directory; /* the output directory "-" prints */
    nj_printer printer;
    void (*warn)(void *user, const nj_diagnostic *warning); /* may be NULL */
    void *warn_user;
    struct nj_team *team; /* NULL, or the ranks that read and write together; see cluster/files.h */
    /* With a count, only that share of each input is read. One that cannot be cut is all in the first. */
    unsigned share, share_count;
} nj_io;

/* Adds the file's rows to `rows`, using every worker. `kept` lists, in increasing order, the `kept_count` columns that
 * are stored; the others are checked but not interned. With no column kept, a row is the single key 0. */
NJ_MUST_USE nj_status nj_io_read(nj_ctx *cx, const nj_io *io, const nj_directive *directive, const unsigned *kept,
                                 unsigned kept_count, nj_rows *rows);

/* Writes the rows sorted by value, using every worker. Layer `i` of `run` holds column `columns[i]` of the relation;
 * a relation without columns has one layer, which holds the key 0 or nothing. */
NJ_MUST_USE nj_status nj_io_write(nj_ctx *cx, const nj_io *io, const nj_directive *directive, const nj_run *run,
                                  const unsigned *columns);

/* Rows that come a run at a time. The values in the first column of each run follow those of the last. */
typedef struct nj_slabs {
    uint64_t row_count;
    size_t count;
    /* Gives the next run and its columns, which last until the next call. */
    nj_status (*next)(nj_ctx *cx, void *user, const nj_run **run, const unsigned **columns);
    void *user;
} nj_slabs;

/* The same for those. It may not ask for them all. */
NJ_MUST_USE nj_status nj_io_write_slabs(nj_ctx *cx, const nj_io *io, const nj_directive *directive,
                                        const nj_slabs *slabs);

#endif
