/* A cursor's rows as an Arrow stream. A consumer may move any schema or array out of its parent and release it on any
 * thread, long after the database has gone; so each has an owner of its own, which knows only the allocator. */
#include "api/database.h"
#include "value/sql/calendar.h"
#include "value/sql/type.h"

#include <assert.h>
#include <errno.h>

enum {
    ARRAY_ROWS = 1 << 20,      /* so that buffers are made of huge pages */
    SPARE_ROWS = NJ_BATCH_ROWS /* a cursor's batch is never cut */
};

typedef struct owner {
    nj_host host;
    nj_ctx cx;
    void *blocks[3]; /* a column's buffers; or the children, and pointers to them; or a schema's texts */
} owner;

static owner *new_owner(const nj_host *like)
{
    owner *own = nj_unlimited_alloc(like, sizeof *own);
    if (own)
        *own = (owner){.host = {.allocator = like->allocator, .allocator_user = like->allocator_user},
                       .cx = {.host = &own->host}};
    return own;
}

static void free_owner(owner *own)
{
    for (size_t i = 0; i < NJ_COUNT(own->blocks); i++) nj_free(&own->cx, own->blocks[i]);
    nj_unlimited_free(&own->host, own, sizeof *own);
}

/* The first block gets zeroed children, and the second a pointer to each. */
static bool add_children(owner *own, size_t count, size_t child_bytes)
{
    char *children = own->blocks[0] = nj_alloc_zeroed(&own->cx, count, child_bytes);
    void **pointers = own->blocks[1] = nj_alloc(&own->cx, count, sizeof *pointers);
    for (size_t i = 0; children && pointers && i < count; i++) pointers[i] = children + i * child_bytes;
    return children && pointers;
}

typedef struct exporter {
    nj_ctx cx; /* for its errors */
    nj_cursor *cursor;
    const nj_column *columns;
    unsigned column_count;
    uint64_t rows_left;
    bool
        has_months[NJ_MAX_ARITY]; /* a column of intervals without any is one of durations, which more consumers take */
} exporter;

/* ---- Schemas ---- */

static void release_schema(struct ArrowSchema *schema)
{
    for (int64_t i = 0; i < schema->n_children; i++)
        if (schema->children[i]->release) schema->children[i]->release(schema->children[i]);
    free_owner(schema->private_data);
    schema->release = NULL;
}

static bool describe_column(const exporter *e, unsigned index, struct ArrowSchema *out)
{
    static const char *const formats[] = {
        [NJ_TYPE_INTEGER] = "l", [NJ_TYPE_UNSIGNED] = "L",     [NJ_TYPE_FLOAT] = "g",
        [NJ_TYPE_TEXT] = "U",    [NJ_TYPE_NULL] = "n",         [NJ_TYPE_BOOLEAN] = "b",
        [NJ_TYPE_DATE] = "tdD",  [NJ_TYPE_TIMESTAMP] = "tsu:", [NJ_TYPE_INTERVAL] = "tDu"};
    const nj_column *column = &e->columns[index];
    owner *own = new_owner(e->cx.host);
    if (!own) return false;
    nj_text name = {0}, format = {0};
    nj_status rc = column->type == NJ_TYPE_DECIMAL
                       ? nj_text_format(&own->cx, &format, "d:%d,%u", NJ_SQL_DIGITS, column->scale)
                       : nj_text_format(&own->cx, &format, "%s", e->has_months[index] ? "tin" : formats[column->type]);
    unsigned repeats = 0; /* a query may repeat a name, which Polars refuses */
    for (unsigned i = 0; i < index; i++) repeats += !strcmp(e->columns[i].name, column->name);
    if (rc == NJ_OK) rc = nj_text_format(&own->cx, &name, "%s", column->name);
    if (rc == NJ_OK && repeats) rc = nj_text_format(&own->cx, &name, "_%u", repeats);
    *out = (struct ArrowSchema){.format = own->blocks[0] = format.items,
                                .name = own->blocks[1] = name.items,
                                .flags = ARROW_FLAG_NULLABLE,
                                .release = release_schema,
                                .private_data = own};
    return rc == NJ_OK;
}

static int fail_for_memory(exporter *e)
{
    nj_fail(&e->cx, NJ_NOMEM, "out-of-memory", "out of memory");
    return ENOMEM;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
    exporter *e = stream->private_data;
    owner *own = new_owner(e->cx.host);
    if (!own) return fail_for_memory(e);
    bool ok = add_children(own, e->column_count, sizeof *out);
    *out = (struct ArrowSchema){.format = "+s",
                                .name = "",
                                .n_children = ok ? e->column_count : 0,
                                .children = own->blocks[1],
                                .release = release_schema,
                                .private_data = own};
    for (unsigned i = 0; ok && i < e->column_count; i++) ok = describe_column(e, i, out->children[i]);
    if (ok) return 0;
    release_schema(out);
    return fail_for_memory(e);
}

/* ---- Arrays ---- */

static void release_array(struct ArrowArray *array)
{
    for (int64_t i = 0; i < array->n_children; i++)
        if (array->children[i]->release) array->children[i]->release(array->children[i]);
    free_owner(array->private_data);
    array->release = NULL;
}

static bool start_column(const exporter *e, unsigned index, size_t capacity, struct ArrowArray *out)
{
    const nj_data_type type = e->columns[index].type;
    owner *own = new_owner(e->cx.host);
    if (!own) return false;
    *out = (struct ArrowArray){.n_buffers = type == NJ_TYPE_NULL   ? 0
                                            : type == NJ_TYPE_TEXT ? 3
                                                                   : 2,
                               .buffers = (const void **)own->blocks,
                               .release = release_array,
                               .private_data = own};
    if (type == NJ_TYPE_NULL) return true;
    const size_t item_bytes = type == NJ_TYPE_DECIMAL || e->has_months[index] ? 16 : type == NJ_TYPE_DATE ? 4 : 8;
    own->blocks[1] = type == NJ_TYPE_BOOLEAN ? nj_alloc_zeroed(&own->cx, capacity / 8 + 1, 1)
                                             : nj_alloc_large(&own->cx, capacity + 1, item_bytes);
    if (own->blocks[1] && type == NJ_TYPE_TEXT) *(int64_t *)own->blocks[1] = 0;
    return own->blocks[1];
}

static nj_status append_nulls(const bool *nulls, size_t count, size_t capacity, struct ArrowArray *out)
{
    owner *own = out->private_data;
    if (!own->blocks[0]) {
        if (!(own->blocks[0] = nj_alloc(&own->cx, capacity / 8 + 1, 1))) return NJ_NOMEM;
        memset(own->blocks[0], 0xFF, capacity / 8 + 1);
    }
    for (size_t i = 0, row = (size_t)out->length; i < count; i++, row++) {
        ((uint8_t *)own->blocks[0])[row / 8] ^= (uint8_t)(nulls[i] << row % 8);
        out->null_count += nulls[i];
    }
    return NJ_OK;
}

/* A fact file may hold any bytes, but consumers trust Arrow's text to be UTF-8. */
static nj_status append_texts(exporter *e, unsigned index, const nj_string *texts, size_t count, nj_text *bytes,
                              int64_t *ends)
{
    size_t total = bytes->count;
    for (size_t i = 0; i < count; i++) ends[i] = (int64_t)(total += texts[i].length);
    NJ_TRY(NJ_RESERVE(&e->cx, *bytes, total + 1));
    assert(bytes->items);
    for (size_t i = 0; i < count; i++)
        memcpy(bytes->items + ends[i] - texts[i].length, texts[i].bytes, texts[i].length);
    unsigned char any_bits = 0;
    for (size_t at = bytes->count; at < total; at++) any_bits |= (unsigned char)bytes->items[at];
    bytes->count = total;
    for (size_t i = 0; any_bits >= 0x80 && i < count; i++)
        if (!nj_is_utf8(texts[i].bytes, texts[i].length))
            return nj_fail(&e->cx, NJ_INVALID, "bad-encoding", "column \"%s\" has text that is not UTF-8",
                           e->columns[index].name);
    return NJ_OK;
}

static void append_datums(const exporter *e, unsigned index, const nj_datum *datums, size_t count, size_t at,
                          int64_t *words)
{
    for (size_t i = 0; i < count; i++, at++) {
        const nj_datum datum = datums[i].type == NJ_TYPE_NULL ? (nj_datum){.interval = {0}} : datums[i];
        if (e->columns[index].type == NJ_TYPE_DECIMAL) {
            words[2 * at] = datum.integer * nj_power_of_ten(e->columns[index].scale - datum.count);
            words[2 * at + 1] = -(datum.integer < 0);
        } else if (e->has_months[index]) {
            memcpy(&words[2 * at], (int32_t[]){datum.interval.months, datum.interval.days}, sizeof *words);
            words[2 * at + 1] = datum.interval.microseconds * 1000;
        } else {
            words[at] = datum.interval.days * NJ_DAY + datum.interval.microseconds;
        }
    }
}

static nj_status append(exporter *e, unsigned index, const nj_vector *vector, size_t count, size_t capacity,
                        nj_text *bytes, struct ArrowArray *out)
{
    owner *own = out->private_data;
    const size_t at = (size_t)out->length;
    const int64_t *integers = vector->values;
    void *items = own->blocks[1];
    nj_status rc = NJ_OK;
    if (vector->nulls && vector->type != NJ_TYPE_NULL) NJ_TRY(append_nulls(vector->nulls, count, capacity, out));
    out->length += (int64_t)count;
    switch (vector->type) {
    case NJ_TYPE_NULL: out->null_count = out->length; break;
    case NJ_TYPE_BOOLEAN:
        for (size_t i = 0; i < count; i++)
            ((uint8_t *)items)[(at + i) / 8] |= (uint8_t)((integers[i] != 0) << (at + i) % 8);
        break;
    case NJ_TYPE_DATE:
        for (size_t i = 0; i < count; i++) ((int32_t *)items)[at + i] = (int32_t)integers[i];
        break;
    case NJ_TYPE_TEXT:
        rc = append_texts(e, index, vector->values, count, bytes, (int64_t *)items + at + 1);
        own->blocks[2] = bytes->items;
        break;
    case NJ_TYPE_DECIMAL:
    case NJ_TYPE_INTERVAL: append_datums(e, index, vector->values, count, at, items); break;
    default: memcpy((int64_t *)items + at, integers, count * sizeof *integers);
    }
    return rc;
}

static nj_status fill(exporter *e, struct ArrowArray *batch)
{
    const size_t capacity = NJ_MIN(e->rows_left, ARRAY_ROWS + SPARE_ROWS);
    nj_text bytes[NJ_MAX_ARITY] = {0};
    for (unsigned i = 0; i < e->column_count; i++)
        if (!start_column(e, i, capacity, batch->children[i])) return NJ_NOMEM;
    while (e->rows_left && batch->length < ARRAY_ROWS) {
        const nj_vector *vectors = NULL;
        const size_t count = nj_next_batch(e->cursor, &vectors);
        for (unsigned i = 0; i < e->column_count; i++)
            NJ_TRY(append(e, i, &vectors[i], count, capacity, &bytes[i], batch->children[i]));
        batch->length += (int64_t)count;
        e->rows_left -= count;
    }
    return NJ_OK;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
    exporter *e = stream->private_data;
    *out = (struct ArrowArray){0};
    if (e->cx.error.status) return EINVAL; /* rows have been lost */
    if (!e->rows_left) return 0;
    owner *own = new_owner(e->cx.host);
    if (!own) return fail_for_memory(e);
    const bool ok = add_children(own, e->column_count, sizeof *out);
    *out = (struct ArrowArray){.n_buffers = 1,
                               .buffers = (const void **)&own->blocks[2],
                               .n_children = ok ? e->column_count : 0,
                               .children = own->blocks[1],
                               .release = release_array,
                               .private_data = own};
    const nj_status rc = ok ? fill(e, out) : NJ_NOMEM;
    if (rc == NJ_OK) return 0;
    release_array(out);
    return rc == NJ_NOMEM ? fail_for_memory(e) : EINVAL;
}

/* ---- The stream ---- */

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    const exporter *e = stream->private_data;
    return e->cx.error.status ? e->cx.error.message : NULL;
}

static void release_stream(struct ArrowArrayStream *stream)
{
    exporter *e = stream->private_data;
    owner *own = (owner *)e->cx.host;
    nj_close_cursor(e->cursor);
    free_owner(own);
    stream->release = NULL;
}

static nj_status survey_columns(nj_db *db, exporter *e, const nj_cursor *cursor)
{
    bool has_intervals = false;
    for (unsigned i = 0; i < e->column_count; i++) {
        has_intervals |= e->columns[i].type == NJ_TYPE_INTERVAL;
        if (e->columns[i].type != NJ_TYPE_RECORD) continue;
        nj_fail(&e->cx, NJ_INVALID, "unsupported", "column \"%s\" is of type %s, which has no Arrow form",
                e->columns[i].name, e->columns[i].type_name);
        nj_hint(&e->cx, "Take it apart in a rule or a query.");
        return nj_turn_set_error(&db->turn, &e->cx.error);
    }
    nj_cursor *scout = NULL;
    if (has_intervals) NJ_TRY(nj_copy_cursor(cursor, &scout));
    for (const nj_datum *row; scout && (row = nj_next_row(scout));)
        for (unsigned i = 0; i < e->column_count; i++)
            e->has_months[i] |= row[i].type == NJ_TYPE_INTERVAL && row[i].interval.months;
    nj_close_cursor(scout);
    return NJ_OK;
}

nj_status nj_cursor_to_arrow(const nj_cursor *cursor, struct ArrowArrayStream *out)
{
    nj_db *db = nj_cursor_database(cursor);
    *out = (struct ArrowArrayStream){0};
    owner *own = new_owner(&db->host);
    exporter *e = own ? own->blocks[0] = nj_alloc_zeroed(&own->cx, 1, sizeof *e) : NULL;
    if (!e) {
        if (own) free_owner(own);
        return nj_turn_set_error(&db->turn, nj_last_error(NULL));
    }
    e->cx.host = &own->host;
    e->columns = nj_cursor_columns(cursor, &e->column_count); /* the copy shares them */
    e->rows_left = nj_cursor_size(cursor);
    *out = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, e};
    nj_status rc = survey_columns(db, e, cursor);
    if (rc == NJ_OK) rc = nj_copy_cursor(cursor, &e->cursor);
    if (rc != NJ_OK) release_stream(out);
    return rc;
}
