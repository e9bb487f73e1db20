/* Changes to asserted rows, one at a time and by columns. */
#include "api/destination.h"
#include "base/pool.h"

static nj_status find_destination(nj_db *db, const char *relation, unsigned column_count, nj_destination *to)
{
    NJ_TRY(nj_destination_find(db, relation, to));
    return nj_check_width(&db->cx, to->shape, column_count);
}

/* ---- Single rows ---- */

static nj_status encode_row(nj_db *db, const nj_shape *shape, const nj_datum *row, nj_key *keys)
{
    keys[0] = 0;
    for (unsigned i = 0; i < shape->arity; i++)
        NJ_TRY(nj_key_of_datum(&db->cx, db->values, shape->relation, &shape->fields[i], &row[i], &keys[i]));
    return NJ_OK;
}

static nj_status change_coded_row(nj_db *db, nj_table *table, const nj_datum *old_row, const nj_datum *new_row)
{
    const nj_shape *shape = nj_table_shape(table);
    nj_vector old_columns[NJ_MAX_ARITY], columns[NJ_MAX_ARITY];
    for (unsigned i = 0; i < shape->column_count; i++) {
        old_columns[i] = (nj_vector){.values = old_row ? &old_row[i] : NULL};
        columns[i] = (nj_vector){.values = new_row ? &new_row[i] : &old_row[i]};
    }
    return shape->codec->change(db, table, new_row ? NJ_INSERT_ROWS : NJ_DELETE_ROWS,
                                old_row && new_row ? old_columns : NULL, columns, 1);
}

static nj_status stage_row(nj_db *db, nj_destination *to, const nj_datum *old_row, const nj_datum *new_row)
{
    if (to->shape->codec) return change_coded_row(db, to->table, old_row, new_row);
    NJ_TRY(nj_destination_fit(db, to, new_row ? new_row : old_row));
    nj_key old_keys[NJ_MAX_ARITY], new_keys[NJ_MAX_ARITY];
    if (old_row) NJ_TRY(encode_row(db, to->shape, old_row, old_keys));
    if (new_row) NJ_TRY(encode_row(db, to->shape, new_row, new_keys));
    if (!new_row && !to->table) return NJ_OK;
    NJ_TRY(nj_destination_settle(db, to));
    nj_db_will_stage(db);
    if (old_row) NJ_TRY(nj_live_stage_row(db->live, to->table, NJ_DELETE, old_keys));
    if (!new_row) return NJ_OK;
    nj_rulebook_note_rows(db, to->table);
    return nj_live_stage_row(db->live, to->table, NJ_INSERT, new_keys);
}

static nj_status change_row(nj_db *db, const char *name, const nj_datum *old_row, const nj_datum *new_row,
                            unsigned column_count)
{
    NJ_TRY(nj_db_begin_write(db));
    nj_destination to = {0};
    nj_status rc = find_destination(db, name, column_count, &to);
    if (rc == NJ_OK) rc = stage_row(db, &to, old_row, new_row);
    nj_destination_clear(db, &to);
    return nj_db_end_write(db, rc);
}

/* Where a relation without columns is given NULL for its row. */
static const nj_datum *given(const nj_datum *row)
{
    static const nj_datum no_values[NJ_MAX_ARITY];
    return row ? row : no_values;
}

nj_status nj_insert(nj_db *db, const char *relation, const nj_datum *row, unsigned column_count)
{
    return change_row(db, relation, NULL, given(row), column_count);
}

nj_status nj_delete(nj_db *db, const char *relation, const nj_datum *row, unsigned column_count)
{
    return change_row(db, relation, given(row), NULL, column_count);
}

nj_status nj_update(nj_db *db, const char *relation, const nj_datum *old_row, const nj_datum *new_row,
                    unsigned column_count)
{
    return change_row(db, relation, given(old_row), given(new_row), column_count);
}

/* ---- Columns ---- */

nj_status nj_intern_texts(nj_ctx *cx, nj_values *values, nj_cluster *cluster, const nj_string *texts, const bool *nulls,
                          size_t count, nj_key *keys)
{
    nj_slice slices[NJ_BATCH_ROWS];
    for (size_t first = 0; first < count; first += NJ_BATCH_ROWS) {
        const size_t end = NJ_MIN(count, first + NJ_BATCH_ROWS);
        for (size_t i = first; i < end; i++)
            slices[i - first] = (nulls && nulls[i]) || !texts[i].length ? (nj_slice){"", 0}
                                                                        : (nj_slice){texts[i].bytes, texts[i].length};
        NJ_TRY(nj_symbols_intern(cx, values, cluster, slices, end - first, keys + first));
    }
    return NJ_OK;
}

/* Whether any worker may turn the vector's values into keys, which cannot fail. */
static bool holds_plain_numbers(const nj_db *db, const nj_field *field, const nj_vector *vector)
{
    return vector->type == nj_data_type_of(field->type) && vector->type <= NJ_TYPE_FLOAT && !vector->nulls &&
           db->options.word_bits == 64;
}

/* Gives the keys of `count` rows from `first` on, in `room` or where the caller has them. */
static nj_status encode_vector(nj_db *db, const nj_shape *shape, unsigned column, const nj_vector *vector,
                               nj_cluster *cluster, size_t first, size_t count, nj_key *room, const nj_key **out)
{
    const nj_field *field = &shape->fields[column];
    *out = room;
    if (vector->type == NJ_TYPE_TEXT && nj_data_type_of(field->type) == NJ_TYPE_TEXT && !vector->nulls)
        return nj_intern_texts(&db->cx, db->values, cluster, (const nj_string *)vector->values + first, NULL, count,
                               room);
    if (holds_plain_numbers(db, field, vector)) {
        if (vector->type == NJ_TYPE_INTEGER) *out = (const nj_key *)vector->values + first;
        for (size_t i = 0; vector->type == NJ_TYPE_UNSIGNED && i < count; i++)
            room[i] = nj_key_of_unsigned(((const uint64_t *)vector->values)[first + i]);
        for (size_t i = 0; vector->type == NJ_TYPE_FLOAT && i < count; i++)
            room[i] = nj_key_of_float(((const double *)vector->values)[first + i]);
        return NJ_OK;
    }
    for (size_t i = 0; i < count; i++) {
        nj_datum datum = nj_vector_get(vector, first + i);
        nj_status rc = nj_key_of_datum(&db->cx, db->values, shape->relation, field, &datum, &room[i]);
        if (rc == NJ_INVALID) return nj_hint(&db->cx, "The value is at index %zu of its vector.", first + i);
        NJ_TRY(rc);
    }
    return NJ_OK;
}

typedef struct encoding {
    nj_db *db;
    const nj_shape *shape;
    const nj_vector *vectors;
    size_t row_count, part_rows;
    nj_rows *parts;
} encoding;

static nj_status encode_part(nj_ctx *cx, void *argument, size_t part)
{
    enum { LEAST_CLUSTERED_ROWS = 4096 }; /* a cluster takes a page of ids for itself */
    const encoding *e = argument;
    const unsigned arity = e->parts[part].arity = e->shape->arity;
    const size_t batch_rows = NJ_MIN(e->row_count, NJ_BATCH_ROWS),
                 end = NJ_MIN(e->row_count, (part + 1) * e->part_rows);
    nj_key *room = nj_alloc(cx, batch_rows, arity * sizeof *room);
    const nj_key *columns[NJ_MAX_ARITY];
    nj_cluster clusters[NJ_MAX_ARITY];
    memset(clusters, 0, arity * sizeof *clusters);
    nj_status rc = room ? NJ_OK : NJ_NOMEM;
    for (size_t first = part * e->part_rows; rc == NJ_OK && first < end; first += batch_rows) {
        const size_t count = NJ_MIN(batch_rows, end - first);
        rc = nj_check_interrupt(cx);
        for (unsigned i = 0; rc == NJ_OK && i < arity; i++)
            rc = encode_vector(e->db, e->shape, i, &e->vectors[i],
                               e->row_count < LEAST_CLUSTERED_ROWS ? NULL : &clusters[i], first, count,
                               room + i * batch_rows, &columns[i]);
        if (rc == NJ_OK) rc = nj_rows_append(cx, &e->parts[part], columns, count);
    }
    nj_free(cx, room);
    return rc;
}

static nj_status encode_columns(nj_db *db, const nj_shape *shape, const nj_vector *vectors, size_t row_count,
                                nj_rows *rows)
{
    enum { LEAST_PART_ROWS = 1 << 18 };
    nj_ctx *cx = &db->cx;
    if (!shape->arity) return row_count ? nj_rows_add(cx, rows, &(nj_key){0}) : NJ_OK;
    size_t part_count = NJ_MIN(nj_worker_count(cx), row_count / nj_piece_size(cx, LEAST_PART_ROWS, 4) + 1);
    for (unsigned i = 0; part_count > 1 && i < shape->arity; i++)
        if (!holds_plain_numbers(db, &shape->fields[i], &vectors[i])) part_count = 1;
    encoding e = {
        db, shape, vectors, row_count, row_count / part_count + 1, nj_alloc_zeroed(cx, part_count, sizeof(nj_rows))};
    if (!e.parts) return NJ_NOMEM;
    nj_status rc = nj_parallel_for(cx, part_count, encode_part, &e);
    for (size_t i = 0; i < part_count; i++) {
        if (rc == NJ_OK) rc = nj_rows_take(cx, rows, &e.parts[i]);
        nj_rows_clear(cx, &e.parts[i]);
    }
    nj_free(cx, e.parts);
    return rc;
}

static nj_status check_vectors(nj_ctx *cx, const nj_vector *columns, unsigned column_count, size_t row_count)
{
    for (unsigned i = 0; row_count && i < column_count; i++) {
        if (!columns || (unsigned)columns[i].type > NJ_TYPE_INTERVAL)
            return nj_fail(cx, NJ_INVALID, "misuse", "vector %u has no known type", i);
        if (!columns[i].values && columns[i].type != NJ_TYPE_NULL)
            return nj_fail(cx, NJ_INVALID, "misuse", "vector %u has no values", i);
    }
    return NJ_OK;
}

static nj_status stage_columns(nj_db *db, nj_destination *to, nj_change change, const nj_vector *old_columns,
                               const nj_vector *columns, size_t row_count)
{
    const unsigned column_count = to->shape->column_count;
    NJ_TRY(nj_check_change(&db->cx, change));
    NJ_TRY(check_vectors(&db->cx, columns, column_count, row_count));
    if (old_columns) NJ_TRY(check_vectors(&db->cx, old_columns, column_count, row_count));
    if (to->shape->codec) return to->shape->codec->change(db, to->table, change, old_columns, columns, row_count);
    nj_datum first[NJ_MAX_ARITY];
    for (unsigned i = 0; row_count && i < column_count; i++) first[i] = nj_vector_get(&columns[i], 0);
    if (row_count) NJ_TRY(nj_destination_fit(db, to, first));

    nj_rows old_rows = {.arity = NJ_MAX(column_count, 1)}, rows = old_rows;
    nj_status rc = encode_columns(db, to->shape, columns, row_count, &rows);
    if (rc == NJ_OK && old_columns) rc = encode_columns(db, to->shape, old_columns, row_count, &old_rows);
    if (rc == NJ_OK && old_columns) rc = nj_destination_stage(db, to, NJ_DELETE_ROWS, &old_rows);
    if (rc == NJ_OK) rc = nj_destination_stage(db, to, change, &rows);
    nj_rows_clear(&db->cx, &old_rows);
    nj_rows_clear(&db->cx, &rows);
    return rc;
}

nj_status nj_db_change_columns(nj_db *db, const char *name, nj_change change, const nj_vector *old_columns,
                               const nj_vector *columns, unsigned column_count, size_t row_count)
{
    nj_destination to = {0};
    nj_status rc = find_destination(db, name, column_count, &to);
    if (rc == NJ_OK) rc = stage_columns(db, &to, change, old_columns, columns, row_count);
    nj_destination_clear(db, &to);
    return rc;
}

static nj_status change_columns(nj_db *db, const char *name, nj_change change, const nj_vector *old_columns,
                                const nj_vector *columns, unsigned column_count, size_t row_count)
{
    NJ_TRY(nj_db_begin_write(db));
    return nj_db_end_write(db, nj_db_change_columns(db, name, change, old_columns, columns, column_count, row_count));
}

nj_status nj_change_columns(nj_db *db, const char *relation, nj_change change, const nj_vector *columns,
                            unsigned column_count, size_t row_count)
{
    return change_columns(db, relation, change, NULL, columns, column_count, row_count);
}

nj_status nj_update_columns(nj_db *db, const char *relation, const nj_vector *old_columns, const nj_vector *new_columns,
                            unsigned column_count, size_t row_count)
{
    static const nj_vector no_vectors[NJ_MAX_ARITY]; /* which have no values, and are refused */
    return change_columns(db, relation, NJ_INSERT_ROWS, old_columns ? old_columns : no_vectors, new_columns,
                          column_count, row_count);
}
