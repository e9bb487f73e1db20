/* How the calls that take or give rows of data see SQL's tables. */
#include "api/sql/sql.h"

static const nj_sql_layout *layout_of(const nj_shape *shape)
{
    return &((const nj_sql_shape *)shape)->layout;
}

static void decode(const nj_shape *shape, const nj_values *values, unsigned column, const nj_key *const *keys,
                   size_t row_count, nj_datum *out, size_t out_stride)
{
    const nj_sql_cell cell = layout_of(shape)->columns.items[column].cell;
    for (size_t row = 0; row < row_count; row++) {
        bool is_null = cell.tag_field != NJ_NO_FIELD && keys[cell.tag_field][row];
        out[row * out_stride] =
            is_null ? (nj_datum){.type = NJ_TYPE_NULL} : nj_sql_datum(values, cell.type, keys[cell.field][row]);
    }
}

static nj_vector decode_vector(const nj_shape *shape, const nj_values *values, unsigned column,
                               const nj_key *const *keys, size_t row_count, void *room, bool *nulls)
{
    const nj_sql_cell cell = layout_of(shape)->columns.items[column].cell;
    const nj_key *own = keys[cell.field];
    nj_vector vector = {.type = cell.type.base, .values = room};
    nj_key any_null = 0;
    for (size_t row = 0; cell.tag_field != NJ_NO_FIELD && row < row_count; row++) any_null |= keys[cell.tag_field][row];
    for (size_t row = 0; any_null && row < row_count; row++) nulls[row] = keys[cell.tag_field][row];
    if (any_null) vector.nulls = nulls;
    if (nj_vector_holds_datums(vector.type))
        decode(shape, values, column, keys, row_count, room, 1);
    else if (vector.type == NJ_TYPE_FLOAT)
        for (size_t row = 0; row < row_count; row++) ((double *)room)[row] = nj_float_of_key(own[row]);
    else if (vector.type == NJ_TYPE_TEXT)
        nj_symbol_texts(values, own, row_count, room);
    else
        vector.values = own;
    return vector;
}

static nj_status gather_change(nj_db *db, nj_change kind, const nj_vector *old_columns, const nj_vector *columns,
                               size_t row_count, nj_sql_change *change)
{
    const nj_sql_layout *layout = &change->table->relation.layout;
    if (old_columns) NJ_TRY(nj_sql_encode_rows(db, layout, old_columns, row_count, &change->removed));
    NJ_TRY(
        nj_sql_encode_rows(db, layout, columns, row_count, kind == NJ_DELETE_ROWS ? &change->removed : &change->added));
    return kind == NJ_REPLACE_ROWS ? nj_sql_keep_difference(db, change) : nj_sql_match_removed(db, change);
}

static nj_status change_rows(nj_db *db, nj_table *table, nj_change kind, const nj_vector *old_columns,
                             const nj_vector *columns, size_t row_count)
{
    nj_program program;
    nj_sql_run run;
    nj_sql_entry *entry = NULL;
    nj_program_init(&db->cx, &program, db->values);
    nj_sql_run_init(&run, db, &nj_sql_entry_named(db, table->name)->statement, &program);
    nj_status rc = nj_sql_find_table(&run, (nj_sql_name){.text = table->name}, &entry);
    nj_sql_change change = nj_sql_change_of(entry);
    const bool is_bulk = rc == NJ_OK && kind == NJ_INSERT_ROWS && !old_columns && row_count > NJ_FEW_ROWS &&
                         nj_sql_takes_any_row(db, entry);
    if (is_bulk) rc = nj_sql_append_columns(db, entry, columns, row_count);
    if (!is_bulk && rc == NJ_OK) rc = gather_change(db, kind, old_columns, columns, row_count, &change);
    if (!is_bulk && rc == NJ_OK) rc = nj_sql_write(&run, &change);
    nj_sql_change_clear(&db->cx, &change);
    nj_sql_run_clear(&run);
    nj_program_clear(&program);
    return rc;
}

static nj_status select_rows(nj_db *db, nj_table *table, const nj_datum *pattern, nj_cursor **out)
{
    const nj_sql_entry *entry = nj_sql_entry_named(db, table->name);
    const nj_sql_layout *layout = &entry->relation.layout;
    if (entry->relation.is_virtual) return nj_sql_refuse_virtual(&db->cx, entry, (nj_span){0});
    nj_key row[NJ_MAX_ARITY], keys[NJ_MAX_ARITY];
    unsigned fields[NJ_MAX_ARITY], count = 0;
    bool is_possible = true;
    for (size_t i = 0; pattern && i < layout->columns.count; i++) {
        const nj_sql_cell cell = layout->columns.items[i].cell;
        is_possible &= pattern[i].type != NJ_TYPE_NULL || cell.tag_field != NJ_NO_FIELD;
        if (pattern[i].type == NJ_TYPE_ANY || !is_possible) continue;
        NJ_TRY(nj_sql_encode(db, &layout->columns.items[i], &pattern[i], row));
        for (int is_tag = 0; is_tag <= (cell.tag_field != NJ_NO_FIELD); is_tag++) {
            unsigned at = 0, field = (unsigned)(is_tag ? cell.tag_field : cell.field);
            while (at < count && fields[at] != field) at++; /* a view's columns may share a field */
            is_possible &= at == count || keys[at] == row[field];
            count += at == count;
            keys[at] = row[fields[at] = field];
        }
    }
    if (!is_possible) return nj_cursor_from_keys(db, &entry->shape.shape, NULL, 0, out);
    nj_snapshot snapshot;
    NJ_TRY(nj_live_select(db->live, table, fields, keys, count, &snapshot));
    return nj_cursor_from_snapshot(db, &entry->shape.shape, &snapshot, out);
}

static int compare(const nj_shape *shape, const nj_values *values, const nj_key *a, const nj_key *b)
{
    const nj_sql_layout *layout = layout_of(shape);
    int order = 0;
    for (size_t i = 0; i < layout->columns.count && !order; i++) {
        nj_sql_sort_key key = {.cell = layout->columns.items[i].cell};
        order = nj_sql_compare_rows(&(nj_sql_comparator){values, &(nj_sql_order){&key, 1, 1}, NULL, 0}, a, b);
    }
    return order;
}

static const nj_codec codec = {
    .decode = decode, .decode_vector = decode_vector, .compare = compare, .change = change_rows, .select = select_rows};

nj_status nj_sql_shape_init(nj_sql_shape *shape, nj_arena *arena, const nj_sql_layout *layout, nj_shared *owner)
{
    const size_t count = layout->columns.count;
    nj_column *columns = NJ_NEW_ARRAY(arena, nj_column, count);
    nj_field *fields = NJ_NEW_ARRAY(arena, nj_field, layout->fields.count);
    shape->layout = (nj_sql_layout){
        .columns = {nj_arena_copy(arena, layout->columns.items, count * sizeof *layout->columns.items), count, count}};
    if (!columns || !fields || !shape->layout.columns.items) return NJ_NOMEM;
    for (size_t i = 0; i < layout->fields.count; i++) fields[i] = (nj_field){"_", layout->fields.items[i].type};
    for (size_t i = 0; i < count; i++) {
        const nj_sql_stored_column *column = &layout->columns.items[i];
        const nj_sql_type type = column->cell.type;
        columns[i] = (nj_column){nj_arena_text(arena, column->name, strlen(column->name)), type.base,
                                 nj_arena_format(arena, "%s", nj_sql_name_type(type).text), type.scale,
                                 column->cell.tag_field != NJ_NO_FIELD};
        if (!columns[i].name || !columns[i].type_name) return NJ_NOMEM;
        fields[column->cell.field].name = columns[i].name;
    }
    shape->shape = (nj_shape){.columns = columns,
                              .column_count = (unsigned)count,
                              .fields = fields,
                              .arity = (unsigned)layout->fields.count,
                              .codec = &codec,
                              .owner = owner};
    return NJ_OK;
}
