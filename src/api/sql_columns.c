/* Turns the values that a caller gives into the fields of SQL's tables: a column at a time where no conversion is
 * needed. */
#include "api/sql.h"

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

/* Up to NJ_BATCH_ROWS rows, with a column for each field. The first is left alone if it is a row id. */
typedef struct batch {
    size_t first, count, capacity;
    nj_key *room;
    const nj_key *fields[NJ_MAX_ARITY];
} batch;

static nj_key *claim_field(batch *b, int field)
{
    nj_key *room = b->room + (size_t)field * b->capacity;
    b->fields[field] = room;
    return room;
}

static nj_status encode_each(nj_db *db, batch *b, const nj_sql_stored_column *column, const nj_vector *vector)
{
    const nj_sql_cell cell = column->cell;
    nj_key row[NJ_MAX_ARITY], *keys = claim_field(b, cell.field);
    nj_key *tags = cell.tag_field == NJ_NO_FIELD ? NULL : claim_field(b, cell.tag_field);
    for (size_t i = 0; i < b->count; i++) {
        const nj_datum datum = nj_vector_get(vector, b->first + i);
        nj_status rc = nj_sql_encode(db, column, &datum, row);
        if (rc == NJ_INVALID && b->capacity > 1)
            return nj_hint(&db->cx, "The value is at index %zu of its vector.", b->first + i);
        NJ_TRY(rc);
        keys[i] = row[cell.field];
        if (tags) tags[i] = row[cell.tag_field];
    }
    return NJ_OK;
}

static nj_status encode_column(nj_db *db, batch *b, const nj_sql_stored_column *column, const nj_vector *vector)
{
    static const nj_key no_nulls[NJ_BATCH_ROWS];
    const nj_sql_cell cell = column->cell;
    const nj_data_type type = vector->type;
    const bool *nulls = vector->nulls ? vector->nulls + b->first : NULL;
    const bool is_plain =
        type == NJ_TYPE_INTEGER || type == NJ_TYPE_FLOAT || (type == NJ_TYPE_TEXT && !cell.type.limit);
    if (type != cell.type.base || !is_plain || (nulls && cell.tag_field == NJ_NO_FIELD))
        return encode_each(db, b, column, vector);

    if (cell.tag_field != NJ_NO_FIELD) b->fields[cell.tag_field] = no_nulls;
    nj_key *keys = claim_field(b, cell.field), *tags = nulls ? claim_field(b, cell.tag_field) : NULL;
    for (size_t i = 0; nulls && i < b->count; i++) tags[i] = nulls[i];
    if (type == NJ_TYPE_TEXT)
        return nj_db_intern_texts(db, NULL, (const nj_string *)vector->values + b->first, nulls, b->count, keys);
    const nj_key *given = type == NJ_TYPE_INTEGER ? (const nj_key *)vector->values + b->first : keys;
    for (size_t i = 0; type == NJ_TYPE_FLOAT && i < b->count; i++)
        keys[i] = nj_key_of_float(((const double *)vector->values)[b->first + i]);
    for (size_t i = 0; nulls && i < b->count; i++) keys[i] = nulls[i] ? 0 : given[i];
    if (!nulls) b->fields[cell.field] = given;
    return NJ_OK;
}

typedef nj_status batch_taker(nj_ctx *cx, void *user, batch *b);

static nj_status encode_batches(nj_db *db, const nj_sql_layout *layout, const nj_vector *vectors, size_t row_count,
                                batch_taker *take, void *user)
{
    batch b; /* not zeroed, as it is large beside a single row */
    b.capacity = NJ_MIN(row_count, NJ_BATCH_ROWS);
    b.fields[0] = NULL;
    nj_status rc = (b.room = nj_alloc(&db->cx, b.capacity, layout->fields.count * sizeof *b.room)) ? NJ_OK : NJ_NOMEM;
    for (b.first = 0; rc == NJ_OK && b.first < row_count; b.first += b.count) {
        b.count = NJ_MIN(b.capacity, row_count - b.first);
        rc = b.first ? nj_check_interrupt(&db->cx) : NJ_OK;
        for (size_t i = 0; rc == NJ_OK && i < layout->columns.count; i++)
            rc = encode_column(db, &b, &layout->columns.items[i], &vectors[i]);
        if (rc == NJ_OK) rc = take(&db->cx, user, &b);
    }
    nj_free(&db->cx, b.room);
    return rc;
}

static nj_status add_as_rows(nj_ctx *cx, void *user, batch *b)
{
    nj_sql_rows *rows = user;
    nj_key *out = nj_sql_more_rows(cx, rows, b->count);
    if (!out) return NJ_NOMEM;
    for (unsigned field = 0; field < rows->arity; field++)
        for (size_t i = 0; i < b->count; i++) out[i * rows->arity + field] = b->fields[field] ? b->fields[field][i] : 0;
    return NJ_OK;
}

nj_status nj_sql_encode_rows(nj_db *db, const nj_sql_layout *layout, const nj_vector *columns, size_t row_count,
                             nj_sql_rows *rows)
{
    NJ_TRY(NJ_RESERVE(&db->cx, rows->keys, (rows->count + row_count) * rows->arity));
    return encode_batches(db, layout, columns, row_count, add_as_rows, rows);
}

typedef struct numbered_rows {
    nj_key first_id;
    nj_rows rows;
} numbered_rows;

static nj_status add_with_ids(nj_ctx *cx, void *user, batch *b)
{
    numbered_rows *numbered = user;
    nj_key *ids = claim_field(b, 0);
    for (size_t i = 0; i < b->count; i++) ids[i] = numbered->first_id + (nj_key)(b->first + i);
    return nj_rows_append(cx, &numbered->rows, b->fields, b->count);
}

nj_status nj_sql_append_columns(nj_db *db, nj_sql_entry *table, const nj_vector *columns, size_t row_count)
{
    const nj_sql_layout *layout = &table->relation.layout;
    NJ_TRY(nj_sql_find_next_row_id(db, table));
    numbered_rows numbered = {table->next_row_id, {.arity = (unsigned)layout->fields.count}};
    nj_status rc = encode_batches(db, layout, columns, row_count, add_with_ids, &numbered);
    if (rc == NJ_OK) {
        table->next_row_id += (nj_key)row_count;
        nj_db_will_stage(db);
        rc = nj_live_stage_rows(db->live, nj_live_find(db->live, table->relation.name), NJ_INSERT, &numbered.rows);
    }
    nj_rows_clear(&db->cx, &numbered.rows);
    return rc;
}
