/* Turns the values that a caller gives into the fields of SQL's tables: a column at a time where no conversion is
 * needed. */
#include "api/sql/sql.h"

#include "base/pool.h"
#include "store/flat.h"

/* A number is taken for any numeric type that holds it exactly. */
static bool fits(const nj_datum *datum, nj_sql_type wanted, nj_key *out)
{
    nj_sql_type type;
    nj_key key = 0, back = 0;
    if (nj_sql_read_datum(datum, &type, &key)) return false;
    *out = key;
    if (type.base == wanted.base && type.base != NJ_TYPE_DECIMAL) return true;
    return nj_sql_is_numeric(type) && nj_sql_is_numeric(wanted) && !nj_sql_convert(type, wanted, key, out) &&
           !nj_sql_convert(wanted, type, *out, &back) && back == key;
}

nj_status nj_sql_encode(nj_db *db, const nj_sql_stored_column *column, const nj_datum *datum, nj_key *row)
{
    const nj_sql_type type = column->cell.type;
    nj_key key = 0;
    if (datum->type == NJ_TYPE_TEXT && type.base == NJ_TYPE_TEXT &&
        (!type.limit || nj_character_count((nj_slice){datum->text.bytes, datum->text.length}) <= type.limit))
        NJ_TRY(nj_symbol_intern(&db->cx, db->values, datum->text.bytes, datum->text.length, &key));
    else if (datum->type != NJ_TYPE_NULL && !fits(datum, type, &key))
        return nj_fail(&db->cx, NJ_INVALID, "type-mismatch", "column \"%s\" is %s, which cannot hold this value",
                       column->name, nj_sql_name_type(type).text);
    return nj_sql_set(db, column, key, datum->type == NJ_TYPE_NULL, row);
}

/* Some of the given rows, with a column for each field. */
typedef struct batch {
    nj_db *db;
    nj_ctx *cx; /* another than the database's only if every column is plain */
    const nj_sql_layout *layout;
    const nj_vector *vectors;
    size_t first, count, capacity;
    nj_key *room;
    const nj_key **fields;
} batch;

static nj_key *claim_field(const batch *b, int field)
{
    nj_key *room = b->room + (size_t)field * b->capacity;
    b->fields[field] = room;
    return room;
}

static nj_status encode_each(const batch *b, const nj_sql_stored_column *column, const nj_vector *vector)
{
    const nj_sql_cell cell = column->cell;
    nj_key row[NJ_MAX_ARITY], *keys = claim_field(b, cell.field);
    nj_key *tags = cell.tag_field == NJ_NO_FIELD ? NULL : claim_field(b, cell.tag_field);
    for (size_t i = 0; i < b->count; i++) {
        const nj_datum datum = nj_vector_get(vector, b->first + i);
        nj_status rc = nj_sql_encode(b->db, column, &datum, row);
        if (rc == NJ_INVALID && b->capacity > 1)
            return nj_hint(b->cx, "The value is at index %zu of its vector.", b->first + i);
        NJ_TRY(rc);
        keys[i] = row[cell.field];
        if (tags) tags[i] = row[cell.tag_field];
    }
    return NJ_OK;
}

/* Whether the column can hold every value that such a vector may have. */
static bool is_plain(nj_sql_cell cell, const nj_vector *vector)
{
    const nj_data_type type = vector->type;
    return type == cell.type.base && (!vector->nulls || cell.tag_field != NJ_NO_FIELD) &&
           (type == NJ_TYPE_INTEGER || type == NJ_TYPE_FLOAT || (type == NJ_TYPE_TEXT && !cell.type.limit));
}

static nj_status encode_plain(const batch *b, nj_sql_cell cell, const nj_vector *vector)
{
    const size_t count = b->count;
    const bool *nulls = vector->nulls ? vector->nulls + b->first : NULL;
    nj_key *keys = claim_field(b, cell.field);
    if (cell.tag_field != NJ_NO_FIELD) {
        nj_key *tags = memset(claim_field(b, cell.tag_field), 0, count * sizeof *tags);
        for (size_t i = 0; nulls && i < count; i++) tags[i] = nulls[i];
    }
    if (vector->type == NJ_TYPE_TEXT)
        return nj_intern_texts(b->cx, b->db->values, NULL, (const nj_string *)vector->values + b->first, nulls, count,
                               keys);
    const nj_key *given = vector->type == NJ_TYPE_INTEGER ? (const nj_key *)vector->values + b->first : keys;
    for (size_t i = 0; vector->type == NJ_TYPE_FLOAT && i < count; i++)
        keys[i] = nj_key_of_float(((const double *)vector->values)[b->first + i]);
    for (size_t i = 0; nulls && i < count; i++) keys[i] = nulls[i] ? 0 : given[i];
    if (!nulls) b->fields[cell.field] = given;
    return NJ_OK;
}

typedef nj_status batch_taker(const batch *b, void *user);

/* From the batch's first row up to `end`. The first field is NULL if it is a row id. */
static nj_status encode_batches(batch b, size_t end, batch_taker *take, void *user)
{
    const nj_key *fields[NJ_MAX_ARITY];
    (b.fields = fields)[0] = NULL;
    nj_status rc = (b.room = nj_alloc(b.cx, b.capacity, b.layout->fields.count * sizeof *b.room)) ? NJ_OK : NJ_NOMEM;
    for (; rc == NJ_OK && b.first < end; b.first += b.count) {
        b.count = NJ_MIN(b.capacity, end - b.first);
        rc = b.first ? nj_check_interrupt(b.cx) : NJ_OK;
        for (size_t i = 0; rc == NJ_OK && i < b.layout->columns.count; i++) {
            const nj_sql_stored_column *column = &b.layout->columns.items[i];
            rc = is_plain(column->cell, &b.vectors[i]) ? encode_plain(&b, column->cell, &b.vectors[i])
                                                       : encode_each(&b, column, &b.vectors[i]);
        }
        if (rc == NJ_OK) rc = take(&b, user);
    }
    nj_free(b.cx, b.room);
    return rc;
}

static nj_status add_as_rows(const batch *b, void *user)
{
    nj_sql_rows *rows = user;
    nj_key *out = nj_sql_more_rows(b->cx, rows, b->count);
    if (!out) return NJ_NOMEM;
    for (unsigned field = 0; field < rows->arity; field++)
        for (size_t i = 0; i < b->count; i++) out[i * rows->arity + field] = b->fields[field] ? b->fields[field][i] : 0;
    return NJ_OK;
}

nj_status nj_sql_encode_rows(nj_db *db, const nj_sql_layout *layout, const nj_vector *columns, size_t row_count,
                             nj_sql_rows *rows)
{
    NJ_TRY(NJ_RESERVE(&db->cx, rows->keys, (rows->count + row_count) * rows->arity));
    const batch first = {db, &db->cx, layout, columns, .capacity = NJ_MIN(row_count, NJ_BATCH_ROWS)};
    return encode_batches(first, row_count, add_as_rows, rows);
}

/* ---- New rows of a table without keys: their ids rise, so each batch is a chunk ---- */

enum { CHUNKS_PER_TASK = 128 }; /* which fill several huge pages */

typedef struct appending {
    batch model;
    size_t row_count;
    nj_key first_id;
    nj_run *runs; /* by task */
} appending;

typedef struct append_task {
    nj_key first_id;
    nj_run *run;
    nj_bulk bulk;
} append_task;

static nj_status add_as_chunk(const batch *b, void *user)
{
    append_task *task = user;
    const nj_key first_id = task->first_id + (nj_key)b->first;
    nj_key *ids = claim_field(b, 0);
    for (size_t i = 0, count = b->count; i < count; i++) ids[i] = first_id + (nj_key)i;
    return nj_run_append_flat(b->cx, task->run, &task->bulk, b->fields, (unsigned)b->layout->fields.count, b->count);
}

static nj_status append_part(nj_ctx *cx, void *argument, size_t index)
{
    const appending *job = argument;
    append_task task = {.first_id = job->first_id, .run = &job->runs[index]};
    batch b = job->model;
    b.cx = cx;
    b.first = index * CHUNKS_PER_TASK * b.capacity;
    const size_t end = NJ_MIN(job->row_count, b.first + CHUNKS_PER_TASK * b.capacity);
    nj_bulk_begin(cx, (end - b.first) / b.capacity * nj_flat_chunk_share((unsigned)b.layout->fields.count, b.capacity),
                  &task.bulk);
    const nj_status rc = encode_batches(b, end, add_as_chunk, &task);
    nj_bulk_end(&task.bulk);
    return rc;
}

nj_status nj_sql_append_columns(nj_db *db, nj_sql_entry *table, const nj_vector *columns, size_t row_count)
{
    nj_ctx *cx = &db->cx;
    const nj_sql_layout *layout = &table->relation.layout;
    NJ_TRY(nj_sql_find_next_row_id(db, table));
    const size_t capacity = NJ_MIN(row_count, nj_flat_chunk_rows(cx, (unsigned)layout->fields.count));
    const size_t task_count = (row_count - 1) / (CHUNKS_PER_TASK * capacity) + 1;
    appending job = {{db, cx, layout, columns, .capacity = capacity},
                     row_count,
                     table->next_row_id,
                     nj_alloc_zeroed(cx, task_count, sizeof(nj_run))};
    if (!job.runs) return NJ_NOMEM;
    for (size_t i = 0; i < layout->columns.count; i++)
        cx->is_alone |= !is_plain(layout->columns.items[i].cell, &columns[i]);
    nj_status rc = nj_parallel_for(cx, task_count, append_part, &job);
    cx->is_alone = false;

    nj_run run = {0};
    if (rc == NJ_OK) rc = nj_run_extend(cx, &run, job.runs, task_count);
    if (rc == NJ_OK) {
        table->next_row_id += (nj_key)row_count;
        nj_db_will_stage(db);
        rc = nj_live_stage_run(db->live, nj_live_find(db->live, table->relation.name), &run);
    }
    nj_run_clear(cx, &run);
    nj_runs_free(cx, job.runs, task_count);
    return rc;
}
