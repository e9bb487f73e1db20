/* What a directive's parameters mean, and the readers and writers that they choose between. */
#ifndef NJ_IO_FILE_H
#define NJ_IO_FILE_H

#include "base/arena.h"
#include "io/io.h"

typedef enum nj_format { NJ_FORMAT_TEXT, NJ_FORMAT_JSON, NJ_FORMAT_SQLITE, NJ_FORMAT_SIZE } nj_format;

enum { NJ_UNUSED_FIELD = -1, NJ_SHOWN_BYTES = 128 };

typedef struct nj_file {
    const nj_io *io;
    const nj_directive *directive;
    nj_format format;
    const char *name;   /* of the relation, as the outside knows it */
    const char *path;   /* NULL for standard input or output */
    const char *header; /* the line to write, if not the columns' names */
    nj_slice delimiter;
    bool headers, rfc4180, compress, json_objects, may_be_absent;
    bool is_uri;                /* the path is for SQLite to interpret */
    const int *column_of_field; /* for each field of a line up to the last that is used */
    unsigned field_count;
} nj_file;

NJ_MUST_USE nj_status nj_file_describe(nj_arena *arena, const nj_io *io, const nj_directive *directive, bool is_output,
                                       nj_file *out);

void nj_file_warn_of_unknown_parameters(nj_ctx *cx, const nj_file *file);

/* The path, or words for standard input. */
const char *nj_file_label(const nj_file *file);

/* Whether it can be read only once, as standard input and pipes can. */
bool nj_file_is_stream(const nj_file *file);

typedef struct nj_purpose_words {
    char text[256];
} nj_purpose_words;

/* " for relation NAME", or nothing if the directive names none, as for a family of sets. */
nj_purpose_words nj_file_purpose(const nj_file *file);

/* Reports that `action`, such as "read", failed for `reason`, at the directive. Returns NJ_IO. */
nj_status nj_file_fail(nj_ctx *cx, const nj_file *file, const char *action, const char *reason);

/* Reports that this build lacks a feature. */
nj_status nj_file_unsupported(nj_ctx *cx, const nj_file *file, const char *feature, const char *option);

/* Reports that a value cannot be written, for a `reason` that completes "because". */
nj_status nj_file_cannot_hold(nj_ctx *cx, const nj_file *file, unsigned column, nj_key key, const char *reason);

/* Hands on the failure just recorded as a warning. */
void nj_file_warn(nj_ctx *cx, const nj_file *file);

/* A user's text in quotes, shortened and with control characters spelled out, for a message. */
typedef struct nj_shown {
    char text[NJ_SHOWN_BYTES];
} nj_shown;

nj_shown nj_show(nj_slice text);

typedef struct nj_input {
    const nj_file *file;
    const unsigned *kept;
    unsigned kept_count;
    nj_rows *rows;
} nj_input;

typedef struct nj_output {
    const nj_file *file;
    const nj_slabs *slabs;
} nj_output;

NJ_MUST_USE nj_status nj_read_text(nj_ctx *cx, const nj_input *input);
NJ_MUST_USE nj_status nj_read_json(nj_ctx *cx, const nj_input *input);
NJ_MUST_USE nj_status nj_read_sqlite(nj_ctx *cx, const nj_input *input);
NJ_MUST_USE nj_status nj_write_text(nj_ctx *cx, const nj_output *output);
NJ_MUST_USE nj_status nj_write_json(nj_ctx *cx, const nj_output *output);
NJ_MUST_USE nj_status nj_write_sqlite(nj_ctx *cx, const nj_output *output);

#endif
