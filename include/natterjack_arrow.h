/* Rows in and out through the Arrow C stream interface, which pandas, Polars, PyArrow, DuckDB and nanoarrow speak.
 * natterjack.h includes this. docs/python.md tabulates the types; a column of any other is refused by its name. */
#ifndef NATTERJACK_ARROW_H
#define NATTERJACK_ARROW_H

#include "natterjack.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The layouts and the guards are those that Arrow's specification fixes, so any other copy of them may be included too.
 */

#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    struct ArrowSchema **children, *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void **buffers;
    struct ArrowArray **children, *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};

#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *out);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *out);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};

#endif

/* nj_change_columns for a stream of record batches, or of plain arrays as one column. It reads the whole stream before
 * it takes the turn, and releases it even on failure. Columns are matched by name, ignoring case, if the stream has all
 * the relation's names, and otherwise by position; one that has the name of another position is then refused. */
NJ_API NJ_MUST_USE nj_status nj_change_from_arrow(nj_db *db, const char *relation, nj_change change,
                                                  struct ArrowArrayStream *stream);

/* The same into a new SQL table, whose columns have the stream's names and types and may be NULL. */
NJ_API NJ_MUST_USE nj_status nj_create_table_from_arrow(nj_db *db, const char *name, struct ArrowArrayStream *stream);

/* A stream of all the cursor's rows, read or not, which leaves the cursor as it is. The stream and its arrays may
 * outlive the cursor and the database. Their memory comes from the database's allocator, but is outside its limit. */
NJ_API NJ_MUST_USE nj_status nj_cursor_to_arrow(const nj_cursor *cursor, struct ArrowArrayStream *out);

#ifdef __cplusplus
}
#endif

#endif
