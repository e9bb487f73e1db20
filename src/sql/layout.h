/* How a bag of SQL's rows is kept as a set of rows of keys. */
#ifndef NJ_SQL_LAYOUT_H
#define NJ_SQL_LAYOUT_H

#include "value/sql/order.h"

#include <strings.h>

typedef struct nj_sql_stored_column {
    const char *name;
    nj_sql_cell cell;
} nj_sql_stored_column;

/* Each field is a column's value, a column's tag, or a part of the identity that keeps equal rows apart. */
typedef struct nj_sql_layout {
    NJ_VEC(nj_sql_stored_column) columns;
    NJ_VEC(nj_field) fields;
    unsigned key_count; /* the first fields, which determine the others */
} nj_sql_layout;

/* Row after row of keys. Ready once `arity` (at least 1) is set and the rest is zero. */
typedef struct nj_sql_rows {
    unsigned arity;
    size_t count;
    NJ_VEC(nj_key) keys;
} nj_sql_rows;

static inline nj_key *nj_sql_row(const nj_sql_rows *rows, size_t index)
{
    return rows->keys.items + index * rows->arity;
}

/* Room for some more rows, which are counted at once; NULL on failure. */
NJ_MUST_USE static inline nj_key *nj_sql_more_rows(nj_ctx *cx, nj_sql_rows *rows, size_t count)
{
    if (NJ_RESERVE(cx, rows->keys, (rows->count + NJ_MAX(count, 1)) * rows->arity)) return NULL;
    rows->count += count;
    return nj_sql_row(rows, rows->count - count);
}

static inline nj_status nj_sql_fail_null(nj_ctx *cx, const nj_sql_stored_column *column)
{
    return nj_fail(cx, NJ_INVALID, "not-null", "column \"%s\" cannot be NULL", column->name);
}

/* The position of the column, or -1. */
static inline int nj_sql_find_column(const nj_sql_layout *layout, const char *name)
{
    for (size_t i = 0; i < layout->columns.count; i++)
        if (!strcmp(layout->columns.items[i].name, name)) return (int)i;
    return -1;
}

/* The same for a name that a statement gives. Without quotes it has lost its case, so one that differs only in that
 * will do. */
static inline int nj_sql_match_column(const nj_sql_layout *layout, const char *name)
{
    int found = nj_sql_find_column(layout, name), count = 0;
    if (found >= 0) return found;
    for (size_t i = 0; i < layout->columns.count; i++)
        if (!strcasecmp(layout->columns.items[i].name, name)) found = (int)i, count++;
    return count == 1 ? found : -1;
}

#endif
