/* Where SQL's values lie in a row of keys, and the orders of such rows. */
#ifndef NJ_VALUE_SQL_ORDER_H
#define NJ_VALUE_SQL_ORDER_H

#include "value/sql/type.h"

enum { NJ_NO_FIELD = -1 };

typedef struct nj_sql_cell {
    nj_sql_type type;
    int field;
    int tag_field; /* is 1 where the value is NULL, and the field then has the blank key; or NJ_NO_FIELD */
} nj_sql_cell;

static inline bool nj_sql_is_null(nj_sql_cell cell, const nj_key *row)
{
    return cell.tag_field != NJ_NO_FIELD && row[cell.tag_field];
}

typedef struct nj_sql_sort_key {
    nj_sql_cell cell;
    bool descends, nulls_first;
} nj_sql_sort_key;

typedef NJ_VEC(nj_sql_sort_key) nj_sql_order;

/* Rows that tie on the order are told apart by the content of their first `field_count` fields. */
typedef struct nj_sql_comparator {
    const nj_values *values;
    const nj_sql_order *order;
    const nj_field *fields;
    unsigned field_count;
} nj_sql_comparator;

int nj_sql_compare_rows(const nj_sql_comparator *comparator, const nj_key *a, const nj_key *b);

/* Leaves the first `wanted` of the rows in order at the start, and the others in none. */
void nj_sql_sort_rows(const nj_sql_comparator *comparator, const nj_key **rows, size_t count, size_t wanted);

#endif
