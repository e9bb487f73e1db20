/* A cursor copies a batch of stored rows at a time out of a run or an array, and decodes them as they are asked for.
 * All its buffers are in its own allocation, so that reading cannot fail. */
#include "api/database.h"

#include "api/stored_rows.h"

#include <stdlib.h>

enum { BATCH_ROWS = 512 };

struct nj_cursor {
    nj_db *db;
    nj_cursor *next, **link;
    const nj_shape *shape;
    nj_stored_rows source;
    uint64_t size;
    size_t capacity; /* of the buffers below, in rows */

    nj_key **stored;   /* by field */
    size_t at, filled; /* of those */
    nj_key repeats_given;
    const nj_key **window; /* by field: the rows being decoded */
    nj_key **repeated;     /* by field, for a shape with repeats */
    nj_datum *row;
    nj_vector *vectors;
    nj_datum *cells; /* by column, room for its vector */
    bool *nulls;
    nj_stored_reader reader;
};

static bool refill(nj_cursor *cursor)
{
    if (cursor->at < cursor->filled) return true;
    cursor->at = 0;
    return (cursor->filled = nj_stored_rows_read(&cursor->db->host, &cursor->source, &cursor->reader, cursor->stored,
                                                 cursor->capacity)) > 0;
}

static void rewind_cursor(nj_cursor *cursor)
{
    nj_stored_reader_rewind(&cursor->reader);
    cursor->at = cursor->filled = 0;
    cursor->repeats_given = 0;
}

/* Points the window at up to `most` more rows, and returns how many. */
static size_t advance(nj_cursor *cursor, size_t most)
{
    const unsigned repeat_field = cursor->shape->repeat_field;
    size_t count = 0;
    if (!repeat_field) {
        if (!refill(cursor)) return 0;
        count = NJ_MIN(most, cursor->filled - cursor->at);
        for (unsigned field = 0; field < cursor->source.width; field++)
            cursor->window[field] = cursor->stored[field] + cursor->at;
        cursor->at += count;
        return count;
    }
    while (count < most && refill(cursor)) {
        if (cursor->repeats_given++ >= cursor->stored[repeat_field - 1][cursor->at]) {
            cursor->repeats_given = 0;
            cursor->at++;
            continue;
        }
        for (unsigned field = 0; field < cursor->source.width; field++)
            cursor->repeated[field][count] = cursor->stored[field][cursor->at];
        count++;
    }
    for (unsigned field = 0; field < cursor->source.width; field++) cursor->window[field] = cursor->repeated[field];
    return count;
}

static uint64_t count_repeats(nj_cursor *cursor)
{
    uint64_t size = 0;
    for (; refill(cursor); cursor->at++)
        size += (uint64_t)NJ_MAX(cursor->stored[cursor->shape->repeat_field - 1][cursor->at], 0);
    rewind_cursor(cursor);
    return size;
}

/* Hands out parts of one block, or with none adds up their sizes. */
typedef struct layout {
    char *block;
    size_t bytes;
} layout;

static void *carve(layout *l, size_t count, size_t item_bytes)
{
    void *part = l->block ? l->block + l->bytes : NULL;
    l->bytes += (count * item_bytes + 7) & ~(size_t)7;
    return part;
}

static nj_key **carve_columns(layout *l, unsigned width, size_t capacity)
{
    nj_key **columns = carve(l, width, sizeof *columns), *keys = carve(l, width * capacity, sizeof *keys);
    for (unsigned field = 0; columns && field < width; field++) columns[field] = keys + field * capacity;
    return columns;
}

static size_t lay_out(nj_cursor *cursor, void *block)
{
    layout l = {block, 0};
    const unsigned column_count = cursor->shape->column_count;
    carve(&l, 1, sizeof *cursor);
    cursor->source.fields = carve(&l, cursor->source.width, sizeof(unsigned));
    cursor->stored = carve_columns(&l, cursor->source.width, cursor->capacity);
    cursor->repeated = cursor->shape->repeat_field ? carve_columns(&l, cursor->source.width, cursor->capacity) : NULL;
    cursor->window = carve(&l, cursor->source.width, sizeof *cursor->window);
    cursor->row = carve(&l, column_count, sizeof *cursor->row);
    cursor->vectors = carve(&l, column_count, sizeof *cursor->vectors);
    cursor->cells = carve(&l, column_count * cursor->capacity, sizeof *cursor->cells);
    cursor->nulls = carve(&l, cursor->shape->codec ? column_count * cursor->capacity : 0, sizeof *cursor->nulls);
    return l.bytes;
}

static nj_status open_cursor(nj_db *db, const nj_shape *shape, nj_stored_rows source, const unsigned *fields,
                             nj_cursor **out)
{
    nj_cursor plan; /* only these members are read, and the whole is large */
    plan.shape = shape;
    plan.source.width = source.width = NJ_MAX(shape->arity, 1);
    plan.capacity = nj_piece_size(&db->cx, shape->repeat_field ? BATCH_ROWS : NJ_MIN(source.row_count, BATCH_ROWS), 3);
    nj_cursor *cursor = *out = nj_alloc(&db->cx, lay_out(&plan, NULL), 1);
    if (!cursor) {
        nj_stored_rows_clear(&db->cx, &source);
        return NJ_NOMEM;
    }
    cursor->db = db;
    cursor->shape = shape;
    cursor->capacity = plan.capacity;
    cursor->source = source;
    lay_out(cursor, cursor);
    if (fields && source.row_count) memcpy(cursor->source.fields, fields, cursor->source.width * sizeof *fields);
    rewind_cursor(cursor);
    cursor->size = shape->repeat_field ? count_repeats(cursor) : source.row_count;
    nj_shared_hold(shape->owner);

    nj_db_hold(db);
    pthread_mutex_lock(&db->turn.mutex);
    cursor->link = &db->cursors;
    if ((cursor->next = db->cursors)) cursor->next->link = &cursor->next;
    db->cursors = cursor;
    pthread_mutex_unlock(&db->turn.mutex);
    return NJ_OK;
}

nj_status nj_cursor_from_snapshot(nj_db *db, const nj_shape *shape, nj_snapshot *snapshot, nj_cursor **out)
{
    nj_stored_rows source = {.run = snapshot->run, .row_count = snapshot->run.row_count};
    snapshot->run = (nj_run){0};
    return open_cursor(db, shape, source, shape->arity ? snapshot->columns : (unsigned[]){0}, out);
}

nj_status nj_cursor_from_keys(nj_db *db, const nj_shape *shape, nj_key *keys, size_t row_count, nj_cursor **out)
{
    return open_cursor(db, shape, (nj_stored_rows){.keys = keys, .row_count = row_count}, NULL, out);
}

static nj_status copy_cursor(nj_db *db, const nj_cursor *cursor, nj_cursor **out)
{
    const nj_stored_rows *rows = &cursor->source;
    nj_stored_rows copy = {.row_count = rows->row_count};
    nj_status rc = nj_run_share(&db->cx, &copy.run, &rows->run);
    if (rc == NJ_OK && rows->keys) {
        if ((copy.keys = nj_alloc(&db->cx, rows->row_count, rows->width * sizeof(nj_key))))
            memcpy(copy.keys, rows->keys, rows->row_count * rows->width * sizeof(nj_key));
        else
            rc = NJ_NOMEM;
    }
    if (rc == NJ_OK) return open_cursor(db, cursor->shape, copy, rows->fields, out);
    nj_stored_rows_clear(&db->cx, &copy);
    return rc;
}

nj_status nj_copy_cursor(const nj_cursor *cursor, nj_cursor **out)
{
    *out = NULL;
    NJ_TRY(nj_db_enter(cursor->db));
    return nj_cursor_hand_over(nj_db_leave(cursor->db, copy_cursor(cursor->db, cursor, out)), out);
}

nj_status nj_cursor_hand_over(nj_status rc, nj_cursor **out)
{
    if (rc == NJ_OK) return NJ_OK;
    nj_close_cursor(*out);
    *out = NULL;
    return rc;
}

nj_db *nj_cursor_database(const nj_cursor *cursor)
{
    return cursor->db;
}

void nj_close_cursor(nj_cursor *cursor)
{
    if (!cursor) return;
    nj_db *db = cursor->db;
    pthread_mutex_lock(&db->turn.mutex);
    if ((*cursor->link = cursor->next)) cursor->next->link = cursor->link;
    pthread_mutex_unlock(&db->turn.mutex);
    nj_stored_rows_clear(&db->cx, &cursor->source); /* freeing reads only the context's host */
    nj_shared_release(&db->cx, cursor->shape->owner);
    nj_free(&db->cx, cursor);
    nj_db_release(db);
}

const nj_column *nj_cursor_columns(const nj_cursor *cursor, unsigned *count)
{
    if (count) *count = cursor->shape->column_count;
    return cursor->shape->columns;
}

const char *nj_cursor_relation(const nj_cursor *cursor)
{
    return cursor->shape->relation;
}

uint64_t nj_cursor_size(const nj_cursor *cursor)
{
    return cursor->size;
}

void nj_seek_cursor(nj_cursor *cursor, uint64_t index)
{
    rewind_cursor(cursor);
    index = NJ_MIN(index, cursor->size);
    if (!cursor->shape->repeat_field) index -= nj_stored_rows_skip(&cursor->source, &cursor->reader, index);
    while (index) index -= advance(cursor, (size_t)NJ_MIN(index, cursor->capacity));
}

const nj_datum *nj_next_row(nj_cursor *cursor)
{
    const nj_shape *shape = cursor->shape;
    const nj_values *values = cursor->db->values;
    if (!advance(cursor, 1)) return NULL;
    for (unsigned i = 0; i < shape->column_count; i++) {
        if (shape->codec)
            shape->codec->decode(shape, values, i, cursor->window, 1, &cursor->row[i], 1);
        else
            cursor->row[i] = nj_datum_of_key(values, shape->fields[i].type, *cursor->window[i]);
    }
    return cursor->row;
}

static const void *decode_plain(const nj_cursor *cursor, unsigned column, size_t count, void *room)
{
    const nj_type *type = cursor->shape->fields[column].type;
    const nj_values *values = cursor->db->values;
    const nj_key *keys = cursor->window[column];
    switch (nj_data_type_of(type)) {
    case NJ_TYPE_INTEGER: return keys;
    case NJ_TYPE_UNSIGNED:
        for (size_t i = 0; i < count; i++) ((uint64_t *)room)[i] = nj_unsigned_of_key(keys[i]);
        break;
    case NJ_TYPE_FLOAT:
        for (size_t i = 0; i < count; i++) ((double *)room)[i] = nj_float_of_key(keys[i]);
        break;
    case NJ_TYPE_TEXT: nj_symbol_texts(values, keys, count, room); break;
    default:
        for (size_t i = 0; i < count; i++) ((nj_datum *)room)[i] = nj_datum_of_key(values, type, keys[i]);
    }
    return room;
}

size_t nj_next_batch(nj_cursor *cursor, const nj_vector **columns)
{
    const nj_shape *shape = cursor->shape;
    const size_t count = advance(cursor, cursor->capacity);
    for (unsigned i = 0; i < shape->column_count; i++) {
        nj_datum *room = cursor->cells + i * cursor->capacity;
        cursor->vectors[i] = (nj_vector){.type = shape->columns[i].type, .values = room};
        if (count && shape->codec)
            cursor->vectors[i] = shape->codec->decode_vector(shape, cursor->db->values, i, cursor->window, count, room,
                                                             cursor->nulls + i * cursor->capacity);
        if (count && !shape->codec) cursor->vectors[i].values = decode_plain(cursor, i, count, room);
    }
    *columns = cursor->vectors;
    return count;
}

typedef struct visit {
    const nj_shape *shape;
    nj_key_visitor *visitor;
    void *user;
} visit;

static nj_status visit_batch(nj_ctx *cx, void *user, nj_key *const *columns, size_t row_count)
{
    (void)cx;
    const visit *v = user;
    for (unsigned i = 0; i < v->shape->arity; i++) v->visitor(v->user, v->shape->fields[i].type, columns[i], row_count);
    return NJ_OK;
}

nj_status nj_db_visit_held_keys(nj_db *db, nj_key_visitor *visitor, void *user)
{
    nj_status rc = NJ_OK;
    pthread_mutex_lock(&db->turn.mutex);
    for (const nj_cursor *cursor = db->cursors; cursor && rc == NJ_OK; cursor = cursor->next)
        rc = nj_stored_rows_scan(&db->cx, &cursor->source, visit_batch, &(visit){cursor->shape, visitor, user});
    pthread_mutex_unlock(&db->turn.mutex);
    return rc;
}

/* A field that counts repeats is compared last. */
static int compare_coded(const void *a, const void *b, void *argument)
{
    const nj_cursor *cursor = argument;
    return cursor->shape->codec->compare(cursor->shape, cursor->db->values, a, b);
}

nj_status nj_cursor_sort(nj_cursor *cursor)
{
    const unsigned repeat_field = cursor->shape->repeat_field;
    unsigned order[NJ_MAX_ARITY], count = 0;
    for (unsigned field = 0; field < cursor->source.width; field++)
        if (field + 1 != repeat_field) order[count++] = field;
    if (repeat_field) order[count] = repeat_field - 1;
    const bool is_coded = cursor->shape->codec && cursor->shape->codec->compare && cursor->source.row_count;
    if (cursor->source.row_count > !(repeat_field || is_coded) && cursor->shape->arity)
        NJ_TRY(nj_stored_rows_sort(&cursor->db->cx, cursor->db->values, &cursor->source, cursor->shape->fields, order));
    if (is_coded)
        qsort_r(cursor->source.keys, cursor->source.row_count, cursor->source.width * sizeof(nj_key), compare_coded,
                cursor);
    rewind_cursor(cursor);
    return NJ_OK;
}

nj_status nj_sort_cursor(nj_cursor *cursor)
{
    NJ_TRY(nj_db_enter(cursor->db));
    return nj_db_leave(cursor->db, nj_cursor_sort(cursor));
}

static int compare_rows(const nj_cursor *cursor, const nj_key *a, const nj_key *b)
{
    const nj_shape *shape = cursor->shape;
    if (shape->codec && shape->codec->compare) return shape->codec->compare(shape, cursor->db->values, a, b);
    int order = 0;
    for (unsigned i = 0; !order && i < shape->arity; i++)
        if (i + 1 != shape->repeat_field)
            order = nj_value_compare(cursor->db->values, shape->fields[i].type, a[i], b[i]);
    return order;
}

/* For sorted rows that each stand for one. */
static void drop_common_rows(nj_cursor *added, nj_cursor *removed)
{
    nj_cursor *sides[] = {added, removed};
    const size_t width = added->source.width;
    size_t at[2] = {0}, kept[2] = {0};
    while (at[0] < added->size || at[1] < removed->size) {
        const nj_key *rows[] = {added->source.keys + at[0] * width, removed->source.keys + at[1] * width};
        const int order = at[0] == added->size     ? 1
                          : at[1] == removed->size ? -1
                                                   : compare_rows(added, rows[0], rows[1]);
        const bool side = order > 0;
        if (order) memmove(sides[side]->source.keys + kept[side]++ * width, rows[side], width * sizeof(nj_key));
        at[0] += order <= 0;
        at[1] += order >= 0;
    }
    for (size_t side = 0; side < 2; side++) sides[side]->size = sides[side]->source.row_count = kept[side];
}

nj_status nj_cursors_cancel(nj_cursor *added, nj_cursor *removed)
{
    if (!added->size || !removed->size) return NJ_OK;
    NJ_TRY(nj_cursor_sort(added));
    NJ_TRY(nj_cursor_sort(removed));
    if (!added->shape->repeat_field) {
        drop_common_rows(added, removed);
        return NJ_OK;
    }
    const unsigned width = added->source.width, repeats = added->shape->repeat_field - 1;
    for (size_t i = 0, j = 0; i < added->source.row_count && j < removed->source.row_count;) {
        nj_key *a = added->source.keys + i * width, *b = removed->source.keys + j * width;
        int order = compare_rows(added, a, b);
        nj_key both = order ? 0 : NJ_MAX(NJ_MIN(a[repeats], b[repeats]), 0);
        a[repeats] -= both;
        b[repeats] -= both;
        added->size -= (uint64_t)both;
        removed->size -= (uint64_t)both;
        i += order < 0 || a[repeats] <= 0;
        j += order > 0 || b[repeats] <= 0;
    }
    return NJ_OK;
}
