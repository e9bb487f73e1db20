/* The values that a row has in some columns, and the rows that have them. */
#include "api/sql/sql.h"

bool nj_sql_read_key(const nj_sql_entry *table, const nj_sql_key *key, const nj_key *row, nj_key *values)
{
    bool is_whole = true;
    for (size_t i = 0; i < key->count; i++) {
        const nj_sql_cell cell = table->relation.layout.columns.items[key->items[i]].cell;
        values[i] = row[cell.field];
        is_whole &= !nj_sql_is_null(cell, row);
    }
    return is_whole;
}

/* A NULL has the blank key, and only its tag keeps all of them from being read. */
nj_status nj_sql_find_by_key(nj_db *db, const nj_sql_entry *table, const nj_sql_key *key, const nj_key *values,
                             nj_sql_rows *found)
{
    unsigned fields[NJ_MAX_ARITY], count = (unsigned)key->count;
    nj_key keys[NJ_MAX_ARITY];
    nj_table *stored = nj_live_find(db->live, table->relation.name);
    found->count = 0;
    if (!nj_table_count(stored)) return NJ_OK;
    for (size_t i = 0; i < key->count; i++) {
        const nj_sql_cell cell = table->relation.layout.columns.items[key->items[i]].cell;
        fields[i] = (unsigned)cell.field;
        keys[i] = values[i];
        if (cell.tag_field == NJ_NO_FIELD ||
            (cell.type.base == NJ_TYPE_TEXT ? nj_sql_text_of(db->values, values[i]).length > 0 : values[i] != 0))
            continue;
        fields[count] = (unsigned)cell.tag_field;
        keys[count++] = false;
    }
    return nj_sql_select(db, stored, fields, keys, count, found);
}

nj_status nj_sql_describe_key(nj_db *db, const nj_sql_entry *table, const nj_sql_key *key, const nj_key *values,
                              nj_text *out)
{
    for (size_t i = 0; i < key->count; i++) {
        const nj_sql_stored_column *column = &table->relation.layout.columns.items[key->items[i]];
        NJ_TRY(nj_text_format(&db->cx, out, "%s%s = ", i ? " and " : "", column->name));
        NJ_TRY(nj_sql_format(&db->cx, db->values, column->cell.type, values[i], out));
    }
    return nj_text_format(&db->cx, out, "%s", "");
}
