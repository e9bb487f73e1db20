/* An Arrow stream becomes one vector for each column, and so one change, which is refused or made as a whole. */
#include "api/arrow_column.h"
#include "api/sql/sql.h"

#include <strings.h>

typedef struct import {
    nj_ctx cx; /* for what is done without the turn */
    struct ArrowSchema schema;
    bool is_table; /* or else each batch is the array of a single column */
    NJ_VEC(struct ArrowArray) batches;
    NJ_VEC(nj_arrow_column) columns;
    size_t row_count;
} import;

static nj_status check_stream(nj_ctx *cx, struct ArrowArrayStream *stream, int failure)
{
    if (!failure) return NJ_OK;
    const char *text = stream->get_last_error(stream);
    if (!text) text = strerror(failure);
    return nj_fail(cx, NJ_IO, "read", "the Arrow stream failed: %.*s", (int)strcspn(text, "\r\n"), text);
}

static nj_status read_schema(import *in, struct ArrowArrayStream *stream)
{
    nj_ctx *cx = &in->cx;
    struct ArrowSchema schema;
    if (!stream || !stream->release) return nj_fail(cx, NJ_INVALID, "misuse", "the Arrow stream has been released");
    NJ_TRY(check_stream(cx, stream, stream->get_schema(stream, &schema)));
    in->schema = schema;
    in->is_table = !strcmp(schema.format, "+s");
    if (in->is_table && schema.n_children > NJ_MAX_ARITY)
        return nj_fail(cx, NJ_INVALID, "limit", "the Arrow stream has more than %d columns", NJ_MAX_ARITY);
    for (int64_t i = 0; i < (in->is_table ? schema.n_children : 1); i++) {
        NJ_TRY(NJ_PUSH(cx, in->columns, (nj_arrow_column){0}));
        NJ_TRY(nj_arrow_column_init(cx, in->is_table ? schema.children[i] : &in->schema, &in->columns.items[i]));
    }
    return NJ_OK;
}

static nj_status read_batches(import *in, struct ArrowArrayStream *stream)
{
    for (;;) {
        struct ArrowArray batch;
        NJ_TRY(NJ_RESERVE(&in->cx, in->batches, in->batches.count + 1));
        NJ_TRY(check_stream(&in->cx, stream, stream->get_next(stream, &batch)));
        if (!batch.release || in->cx.host->interrupted) { /* the frame reports the interrupt */
            if (batch.release) batch.release(&batch);
            return NJ_OK;
        }
        in->batches.items[in->batches.count++] = batch;
        in->row_count += (size_t)batch.length;
    }
}

static nj_status check_batch(nj_ctx *cx, const import *in, const struct ArrowArray *batch)
{
    if ((size_t)batch->n_children != in->columns.count)
        return nj_fail(cx, NJ_INVALID, "bad-value", "a batch of the Arrow stream does not fit its schema");
    for (int64_t row = 0; batch->null_count && row < batch->length; row++)
        if (nj_arrow_is_null(batch, (size_t)row))
            return nj_fail(cx, NJ_INVALID, "bad-value", "a whole row of the Arrow stream is null");
    return NJ_OK;
}

static nj_status make_vectors(nj_ctx *cx, import *in)
{
    size_t at = 0;
    for (size_t b = 0; b < in->batches.count; b++) {
        const struct ArrowArray *batch = &in->batches.items[b];
        if (in->is_table) NJ_TRY(check_batch(cx, in, batch));
        for (size_t i = 0; i < in->columns.count; i++) {
            NJ_TRY(nj_check_interrupt(cx));
            NJ_TRY(nj_arrow_column_read(cx, &in->columns.items[i], in->is_table ? batch->children[i] : batch,
                                        in->is_table ? (size_t)batch->offset : 0, (size_t)batch->length, at,
                                        in->row_count));
        }
        at += (size_t)batch->length;
    }
    return NJ_OK;
}

/* The position of the stream's column of that name that is not yet taken, or -1. */
static int find_column(const import *in, const char *name, const bool *is_taken)
{
    for (int ignores_case = 0; ignores_case < 2; ignores_case++)
        for (size_t i = 0; i < in->columns.count; i++)
            if (!is_taken[i] && !(ignores_case ? strcasecmp : strcmp)(in->columns.items[i].name, name)) return (int)i;
    return -1;
}

static nj_status match_columns(nj_ctx *cx, const import *in, const nj_shape *shape, nj_vector *out)
{
    NJ_TRY(nj_check_width(cx, shape, (unsigned)in->columns.count));
    bool is_taken[NJ_MAX_ARITY] = {false}, has_all = true;
    const char *misplaced = NULL;
    for (unsigned i = 0; i < shape->column_count; i++) {
        const int found = find_column(in, shape->columns[i].name, is_taken);
        has_all &= found >= 0;
        if (found >= 0) is_taken[found] = true;
        if (found >= 0 && found != (int)i) misplaced = shape->columns[i].name;
        out[i] = in->columns.items[found >= 0 ? (unsigned)found : i].vector;
    }
    if (has_all || !misplaced) return NJ_OK;
    nj_fail(cx, NJ_INVALID, "bad-header",
            "the data has only some of the names of the columns of \"%s\", and \"%s\" is not in its place",
            shape->relation, misplaced);
    return nj_hint(cx, "Give its columns all of those names, or none.");
}

static nj_status create_table(nj_db *db, const import *in, const char *name)
{
    nj_arena arena = {.cx = &db->cx};
    nj_sql_layout layout = {0};
    nj_status rc = NJ_OK;
    for (size_t i = 0; i < in->columns.count && rc == NJ_OK; i++) {
        const nj_arrow_column *column = &in->columns.items[i];
        const char *title = *column->name ? column->name : nj_arena_format(&arena, "column%zu", i + 1);
        rc = title ? NJ_ARENA_PUSH(&arena, layout.columns,
                                   (nj_sql_stored_column){title, {.type = nj_arrow_column_sql_type(column)}})
                   : NJ_NOMEM;
    }
    if (rc == NJ_OK && !in->columns.count) rc = nj_fail(&db->cx, NJ_INVALID, "column-count", "a table needs a column");
    if (rc == NJ_OK) rc = nj_sql_create_table_like(db, name ? name : "", &layout);
    nj_arena_clear(&arena);
    return rc;
}

static nj_status stage(nj_db *db, import *in, const char *name, nj_change change, bool creates)
{
    nj_table *table = NULL;
    nj_vector vectors[NJ_MAX_ARITY];
    NJ_TRY(make_vectors(&db->cx, in));
    if (creates) NJ_TRY(create_table(db, in, name));
    NJ_TRY(nj_db_find(db, name, &table));
    NJ_TRY(match_columns(&db->cx, in, nj_table_shape(table), vectors));
    return nj_db_change_columns(db, name, change, NULL, vectors, (unsigned)in->columns.count, in->row_count);
}

/* The stream's producer may itself need the turn, on any thread. */
static nj_status take_stream(nj_db *db, const char *name, nj_change change, bool creates,
                             struct ArrowArrayStream *stream)
{
import in = {.cx = {.host = & db->host } };
    nj_status rc = read_schema(&in, stream);
    if (rc == NJ_OK) rc = read_batches(&in, stream);
    if (rc != NJ_OK) nj_turn_set_error(&db->turn, &in.cx.error);
    if (rc == NJ_OK && (rc = nj_db_begin_write(db)) == NJ_OK)
        rc = nj_db_end_write(db, stage(db, &in, name, change, creates));

    for (size_t i = 0; i < in.columns.count; i++) nj_arrow_column_clear(&in.cx, &in.columns.items[i]);
    for (size_t i = 0; i < in.batches.count; i++) in.batches.items[i].release(&in.batches.items[i]);
    NJ_VEC_CLEAR(&in.cx, in.columns);
    NJ_VEC_CLEAR(&in.cx, in.batches);
    if (in.schema.release) in.schema.release(&in.schema);
    if (stream && stream->release) stream->release(stream);
    return rc;
}

nj_status nj_change_from_arrow(nj_db *db, const char *relation, nj_change change, struct ArrowArrayStream *stream)
{
    return take_stream(db, relation, change, false, stream);
}

nj_status nj_create_table_from_arrow(nj_db *db, const char *name, struct ArrowArrayStream *stream)
{
    return take_stream(db, name, NJ_INSERT_ROWS, true, stream);
}
