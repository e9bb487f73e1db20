/* CSV files as SQL reads and writes them: an empty field without quotes is NULL. */
#ifndef NJ_SQL_CSV_H
#define NJ_SQL_CSV_H

#include "io/source.h"
#include "io/split.h"
#include "sql/sql.h"

typedef enum nj_csv_header { NJ_HEADER_UNSTATED, NJ_HEADER_PRESENT, NJ_HEADER_ABSENT } nj_csv_header;

typedef struct nj_csv_format {
    const char *path, *delimiter, *null;
    nj_span span;
    nj_csv_header header;
    bool syncs;
} nj_csv_format;

/* Options that were not given get their defaults. */
NJ_MUST_USE nj_status nj_csv_describe(nj_ctx *cx, const char *path, nj_span span, const nj_sql_items *options,
                                      nj_csv_format *out);

nj_file nj_csv_file(const nj_io *io, const nj_csv_format *format, const nj_directive *directive);

/* It may not move once it is open, and is to be closed even after a failure. */
typedef struct nj_csv_reader {
    nj_ctx *cx;
    const nj_csv_format *format;
    nj_directive directive;
    nj_file file;
    nj_source source;
    nj_splitter splitter; /* its cells are those of the current row */
    nj_text text, unquoted;
    size_t at, end;           /* of the whole rows in `text` that are not yet split */
    uint64_t line, row_count; /* up to the current row */
    nj_slice last_row;        /* the latest that has a value, while it is in `text` */
    uint64_t last_line;
    bool has_row, has_bare_returns, has_blank_row;
    bool has_read_ahead; /* in this block */
    bool is_quiet;       /* it gives no warnings, as another reader of the file does */
} nj_csv_reader;

NJ_MUST_USE nj_status nj_csv_open(nj_ctx *cx, const nj_io *io, const nj_csv_format *format, nj_csv_reader *reader);
void nj_csv_close(nj_csv_reader *reader);

/* Moves to the next row, which must have `width` fields unless that is 0, or clears `has_row`. */
NJ_MUST_USE nj_status nj_csv_next(nj_csv_reader *reader, size_t width);

/* For the first row that is data: warns if there is a space after each delimiter. */
void nj_csv_check_spacing(const nj_csv_reader *reader);

bool nj_csv_is_null(const nj_csv_reader *reader, size_t field, bool is_text);

/* Valid until the next call. */
NJ_MUST_USE nj_status nj_csv_text(nj_csv_reader *reader, size_t field, nj_slice *out);

/* Puts a field of the current row in its place in `row`. */
NJ_MUST_USE nj_status nj_csv_read_field(nj_csv_reader *reader, size_t field, const nj_sql_stored_column *column,
                                        nj_key *row);

/* The same, except that a text is not interned but put in `*text`, until the next call. */
NJ_MUST_USE nj_status nj_csv_parse_field(nj_csv_reader *reader, size_t field, const nj_sql_stored_column *column,
                                         nj_key *row, nj_slice *text);

typedef struct nj_csv_shape {
    const nj_sql_layout *layout; /* a column for each field of the file */
    const nj_key *model;         /* the row before they are put in */
    bool (*is_suspect)(const nj_csv_reader *reader, const nj_sql_layout *layout); /* NULL, or for any thread */
} nj_csv_shape;

/* For a caller who is done with the current row: appends some of the next rows at once, or none. It stops before any
 * that is suspect or calls for a diagnostic. */
NJ_MUST_USE nj_status nj_csv_read_ahead(nj_csv_reader *reader, const nj_csv_shape *shape, nj_sql_rows *rows);

/* Places the failure just recorded at the current row, and returns its status. */
nj_status nj_csv_locate(const nj_csv_reader *reader);

/* Hands it on as a warning about that line. */
void nj_csv_warn(const nj_csv_reader *reader, uint64_t line);

NJ_MUST_USE nj_status nj_csv_write(nj_ctx *cx, const nj_io *io, const nj_csv_format *format,
                                   const nj_sql_layout *layout, const nj_sql_rows *rows);

#endif
