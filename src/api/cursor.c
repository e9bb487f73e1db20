/* A cursor copies a batch of stored rows at a time out of a run or an array, and decodes them as they are asked for.
 * All its buffers are in its own allocation, so that reading cannot fail. */
#include "api/database.h"

#include "io/sorted.h"
#include "kernel/kernels.h"

enum { BATCH_ROWS = 512 };

/* Stored rows: a run whose layer `i` holds field `fields[i]`, or else an array. */
typedef struct row_source {
    nj_run run;
    unsigned *fields;
    nj_key *keys;
    uint64_t row_count;
} row_source;

typedef struct reader {
    uint64_t rows_read;
    uint32_t chunk, leaf; /* the next of each */
    nj_set set;           /* the leaf being read */
    uint64_t set_at, set_left;
    nj_leaf_walk walk;
} reader;

struct nj_cursor {
    nj_db *db;
    nj_cursor *next, **link;
    const nj_shape *shape;
    unsigned width; /* the arity, or 1 */
    row_source source;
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
    reader reader;
};

static void rewind_reader(reader *r)
{
    r->rows_read = r->set_left = r->chunk = r->leaf = 0;
    r->walk.chunk = NULL;
}

static void next_leaf(const nj_run *run, reader *r)
{
    while (!r->walk.chunk || !r->walk.chunk->row_count || r->leaf == nj_chunk_leaf_count(r->walk.chunk)) {
        nj_leaf_walk_init(&r->walk, run->chunks.items[r->chunk++]);
        r->leaf = 0;
    }
    r->set = nj_leaf_walk_to(&r->walk, r->leaf++);
    r->set_at = 0;
    r->set_left = r->set.count;
}

/* Reads up to `capacity` rows, field by field. */
static size_t read_rows(const nj_cursor *cursor, reader *r, nj_key *const *out, size_t capacity)
{
    const row_source *source = &cursor->source;
    const unsigned width = cursor->width, last = width - 1;
    const size_t count = NJ_MIN(capacity, source->row_count - r->rows_read);
    for (size_t row = 0; source->keys && row < count; row++)
        for (unsigned field = 0; field < width; field++)
            out[field][row] = source->keys[(r->rows_read + row) * width + field];
    for (size_t done = 0; !source->keys && done < count;) {
        if (!r->set_left) next_leaf(&source->run, r);
        size_t got = NJ_MIN(r->set_left, count - done);
        if (got) cursor->db->host.kernels->read(&r->set, &r->set_at, out[source->fields[last]] + done, got);
        for (unsigned layer = 0; layer < last; layer++)
            for (size_t i = 0; i < got; i++) out[source->fields[layer]][done + i] = r->walk.prefix[layer];
        r->set_left -= got;
        done += got;
    }
    r->rows_read += count;
    return count;
}

static bool refill(nj_cursor *cursor)
{
    if (cursor->at < cursor->filled) return true;
    cursor->at = 0;
    return (cursor->filled = read_rows(cursor, &cursor->reader, cursor->stored, cursor->capacity)) > 0;
}

static void rewind_cursor(nj_cursor *cursor)
{
    rewind_reader(&cursor->reader);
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
        for (unsigned field = 0; field < cursor->width; field++)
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
        for (unsigned field = 0; field < cursor->width; field++)
            cursor->repeated[field][count] = cursor->stored[field][cursor->at];
        count++;
    }
    for (unsigned field = 0; field < cursor->width; field++) cursor->window[field] = cursor->repeated[field];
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
    cursor->source.fields = carve(&l, cursor->width, sizeof(unsigned));
    cursor->stored = carve_columns(&l, cursor->width, cursor->capacity);
    cursor->repeated = cursor->shape->repeat_field ? carve_columns(&l, cursor->width, cursor->capacity) : NULL;
    cursor->window = carve(&l, cursor->width, sizeof *cursor->window);
    cursor->row = carve(&l, column_count, sizeof *cursor->row);
    cursor->vectors = carve(&l, column_count, sizeof *cursor->vectors);
    cursor->cells = carve(&l, column_count * cursor->capacity, sizeof *cursor->cells);
    cursor->nulls = carve(&l, cursor->shape->codec ? column_count * cursor->capacity : 0, sizeof *cursor->nulls);
    return l.bytes;
}

static void clear_source(nj_ctx *cx, row_source *source)
{
    nj_run_clear(cx, &source->run);
    nj_free(cx, source->keys);
    source->keys = NULL;
}

static nj_status open_cursor(nj_db *db, const nj_shape *shape, row_source source, const unsigned *fields,
                             nj_cursor **out)
{
    nj_cursor plan; /* only these members are read, and the whole is large */
    plan.shape = shape;
    plan.width = NJ_MAX(shape->arity, 1);
    plan.capacity = nj_piece_size(&db->cx, shape->repeat_field ? BATCH_ROWS : NJ_MIN(source.row_count, BATCH_ROWS), 3);
    nj_cursor *cursor = *out = nj_alloc(&db->cx, lay_out(&plan, NULL), 1);
    if (!cursor) {
        clear_source(&db->cx, &source);
        return NJ_NOMEM;
    }
    cursor->db = db;
    cursor->shape = shape;
    cursor->width = plan.width;
    cursor->capacity = plan.capacity;
    cursor->source = source;
    lay_out(cursor, cursor);
    if (fields && source.row_count) memcpy(cursor->source.fields, fields, cursor->width * sizeof *fields);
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
    row_source source = {.run = snapshot->run, .row_count = snapshot->run.row_count};
    snapshot->run = (nj_run){0};
    return open_cursor(db, shape, source, shape->arity ? snapshot->columns : (unsigned[]){0}, out);
}

nj_status nj_cursor_from_keys(nj_db *db, const nj_shape *shape, nj_key *keys, size_t row_count, nj_cursor **out)
{
    return open_cursor(db, shape, (row_source){.keys = keys, .row_count = row_count}, NULL, out);
}

void nj_close_cursor(nj_cursor *cursor)
{
    if (!cursor) return;
    nj_db *db = cursor->db;
    pthread_mutex_lock(&db->turn.mutex);
    if ((*cursor->link = cursor->next)) cursor->next->link = cursor->link;
    pthread_mutex_unlock(&db->turn.mutex);
    clear_source(&db->cx, &cursor->source); /* freeing reads only the context's host */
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
    case NJ_TYPE_TEXT:
        for (nj_string *text = room, *end = text + count; text < end; text++)
            text->bytes = nj_symbol_text(values, *keys++, &text->length);
        break;
    default:
        for (size_t i = 0; i < count; i++) ((nj_datum *)room)[i] = nj_datum_of_key(values, type, keys[i]);
    }
    return room;
}

/* Decodes to whole datums, and packs their members in place. */
static void decode_coded(const nj_cursor *cursor, unsigned column, size_t count, nj_datum *room, nj_vector *out)
{
    bool *nulls = cursor->nulls + column * cursor->capacity;
    const size_t bytes = out->type == NJ_TYPE_TEXT ? sizeof(nj_string) : sizeof(int64_t);
    cursor->shape->codec->decode(cursor->shape, cursor->db->values, column, cursor->window, count, room, 1);
    for (size_t i = 0; i < count; i++) {
        nj_datum datum = room[i];
        if ((nulls[i] = datum.type == NJ_TYPE_NULL)) {
            out->nulls = nulls;
            datum.text = (nj_string){out->type == NJ_TYPE_TEXT ? "" : NULL, 0};
        }
        if (!nj_vector_holds_datums(out->type)) memcpy((char *)room + i * bytes, &datum.text, bytes);
    }
}

size_t nj_next_batch(nj_cursor *cursor, const nj_vector **columns)
{
    const nj_shape *shape = cursor->shape;
    const size_t count = advance(cursor, cursor->capacity);
    for (unsigned i = 0; i < shape->column_count; i++) {
        nj_datum *room = cursor->cells + i * cursor->capacity;
        cursor->vectors[i] = (nj_vector){.type = shape->columns[i].type, .values = room};
        if (count && shape->codec) decode_coded(cursor, i, count, room, &cursor->vectors[i]);
        if (count && !shape->codec) cursor->vectors[i].values = decode_plain(cursor, i, count, room);
    }
    *columns = cursor->vectors;
    return count;
}

/* Shows `read` every stored row, with a reader and buffers of its own: the cursor may be in use on another thread. */
static nj_status scan(nj_ctx *cx, const nj_cursor *cursor, nj_batch_reader *read, void *user)
{
    nj_key *columns[NJ_MAX_ARITY], *keys = nj_alloc(cx, cursor->capacity, cursor->width * sizeof *keys);
    if (!keys) return NJ_NOMEM;
    for (unsigned field = 0; field < cursor->width; field++) columns[field] = keys + field * cursor->capacity;
    reader r;
    rewind_reader(&r);
    nj_status rc = NJ_OK;
    for (size_t count = 0; rc == NJ_OK && (count = read_rows(cursor, &r, columns, cursor->capacity));)
        rc = read(cx, user, columns, count);
    nj_free(cx, keys);
    return rc;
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
        rc = scan(&db->cx, cursor, visit_batch, &(visit){cursor->shape, visitor, user});
    pthread_mutex_unlock(&db->turn.mutex);
    return rc;
}

/* Rows on their way into an array. Column `i` of a batch goes to field `fields[i]`. */
typedef struct collection {
    unsigned width;
    const unsigned *fields;
    nj_key *keys;
    size_t row_count;
} collection;

static nj_status collect(nj_ctx *cx, void *user, nj_key *const *columns, size_t row_count)
{
    (void)cx;
    collection *c = user;
    for (unsigned i = 0; i < c->width; i++)
        for (size_t row = 0; row < row_count; row++)
            c->keys[(c->row_count + row) * c->width + c->fields[i]] = columns[i][row];
    c->row_count += row_count;
    return NJ_OK;
}

/* Rows on their way into a run, with their number as one more column if equal ones must stay apart. */
typedef struct gathering {
    nj_rows rows;
    unsigned width;
} gathering;

static nj_status gather(nj_ctx *cx, void *user, nj_key *const *columns, size_t row_count)
{
    gathering *g = user;
    const nj_key *all[NJ_MAX_ARITY + 1];
    nj_key numbers[BATCH_ROWS];
    for (size_t row = 0; row < row_count; row++) numbers[row] = (nj_key)(g->rows.count + row);
    for (unsigned i = 0; i < g->width; i++) all[i] = columns[i];
    all[g->width] = numbers;
    return nj_rows_append(cx, &g->rows, all, row_count);
}

/* Makes the source an array that is sorted by the fields in `order`. */
static nj_status sort_by(nj_cursor *cursor, const unsigned *order)
{
    nj_ctx *cx = &cursor->db->cx;
    row_source *source = &cursor->source;
    const unsigned width = cursor->width, depth = width + (source->keys && width < NJ_MAX_ARITY);
    nj_field fields[NJ_MAX_ARITY];
    unsigned place_of[NJ_MAX_ARITY], layers[NJ_MAX_ARITY];
    for (unsigned i = 0; i < depth; i++) {
        fields[i] = i < width ? cursor->shape->fields[order[i]] : (nj_field){"", nj_primitive_type(NJ_NUMBER)};
        place_of[i < width ? order[i] : i] = i;
    }
    for (unsigned i = 0; i < depth; i++) layers[i] = place_of[source->keys ? i : source->fields[i]];

    gathering g = {.rows = {.arity = depth}, .width = width};
    nj_run gathered = {0};
    collection sorted = {.width = width, .fields = order};
    nj_status rc = (sorted.keys = nj_alloc(cx, source->row_count, width * sizeof(nj_key))) ? NJ_OK : NJ_NOMEM;
    if (rc == NJ_OK && source->keys) rc = scan(cx, cursor, gather, &g);
    if (rc == NJ_OK && source->keys) rc = nj_run_from_rows(cx, &g.rows, NULL, depth, &gathered);
    const nj_file file = {.io = &(nj_io){.values = cursor->db->values},
                          .directive = &(nj_directive){.relation = "", .columns = fields, .arity = depth}};
    if (rc == NJ_OK)
        rc = nj_scan_sorted(cx, &(nj_output){&file, source->keys ? &gathered : &source->run, layers}, collect, &sorted);
    nj_rows_clear(cx, &g.rows);
    nj_run_clear(cx, &gathered);
    if (rc != NJ_OK) {
        nj_free(cx, sorted.keys);
        return rc;
    }
    clear_source(cx, source);
    source->keys = sorted.keys;
    source->row_count = sorted.row_count;
    return NJ_OK;
}

/* A field that counts repeats is compared last. */
nj_status nj_cursor_sort(nj_cursor *cursor)
{
    const unsigned repeat_field = cursor->shape->repeat_field;
    unsigned order[NJ_MAX_ARITY], count = 0;
    for (unsigned field = 0; field < cursor->width; field++)
        if (field + 1 != repeat_field) order[count++] = field;
    if (repeat_field) order[count] = repeat_field - 1;
    if (cursor->source.row_count > !repeat_field && cursor->shape->arity) NJ_TRY(sort_by(cursor, order));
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
    int order = 0;
    for (unsigned i = 0; !order && i < shape->arity; i++)
        if (i + 1 != shape->repeat_field)
            order = nj_value_compare(cursor->db->values, shape->fields[i].type, a[i], b[i]);
    return order;
}

nj_status nj_cursors_cancel(nj_cursor *added, nj_cursor *removed)
{
    if (!added->size || !removed->size) return NJ_OK;
    NJ_TRY(nj_cursor_sort(added));
    NJ_TRY(nj_cursor_sort(removed));
    const unsigned width = added->width, repeats = added->shape->repeat_field - 1;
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
