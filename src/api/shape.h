/* A shape says how stored keys appear to users. A Datalog relation's columns are its stored fields. Another language
 * brings a codec: its columns may take several fields (a NULL tag), and a stored row may stand for several equal rows.
 */
#ifndef NJ_API_SHAPE_H
#define NJ_API_SHAPE_H

#include "live/table.h"

/* Memory that cursors may need after its module has gone. The last to let go calls `free`, on any thread. */
typedef struct nj_shared {
    atomic_size_t holder_count;
    void (*free)(nj_ctx *cx, struct nj_shared *shared);
} nj_shared;

typedef struct nj_shape nj_shape;

typedef struct nj_codec {
    /* Gives one column of `row_count` stored rows; `keys[f][r]` is field `f` of row `r`. On any thread, without the
     * turn. */
    void (*decode)(const nj_shape *shape, const nj_values *values, unsigned column, const nj_key *const *keys,
                   size_t row_count, nj_datum *out, size_t out_stride);

    /* The same as a vector, which lies in `keys` or in the room for `row_count` datums and marks of NULL. */
    nj_vector (*decode_vector)(const nj_shape *shape, const nj_values *values, unsigned column,
                               const nj_key *const *keys, size_t row_count, void *room, bool *nulls);

    /* Orders two stored rows by the values of their columns. Rows that are stored apart may tie. */
    int (*compare)(const nj_shape *shape, const nj_values *values, const nj_key *a, const nj_key *b);

    /* The next two stand in for the usual ways, inside the call's frame. `row_count` rows have been given as one vector
     * per column. `old_columns` is NULL but for an update. `pattern` may be NULL. */
    nj_status (*change)(nj_db *db, nj_table *table, nj_change change, const nj_vector *old_columns,
                        const nj_vector *columns, size_t row_count);
    nj_status (*select)(nj_db *db, nj_table *table, const nj_datum *pattern, nj_cursor **out);
} nj_codec;

struct nj_shape {
    const char *relation; /* NULL for a query's result */
    const char *kind;     /* for nj_list_relations; NULL to leave it out */
    const nj_column *columns;
    unsigned column_count;
    const nj_field *fields; /* as stored */
    unsigned arity;
    /* 0, or 1 + the field that says how many times its row occurs. Subscribers get the net of these, row by row. */
    unsigned repeat_field;
    bool is_virtual;       /* what its table stores is not its rows */
    const nj_codec *codec; /* NULL if column `i` is field `i` */
    nj_shared *owner;      /* of the shape and all that it points to; NULL if that lasts as long as the database */
};

/* Whoever defines a module keeps the `user` of each of its visible tables pointing to a shape, after a rollback too. */
static inline const nj_shape *nj_table_shape(const nj_table *table)
{
    return table->user;
}

/* The shape of plain fields, which it borrows. NULL on failure. */
NJ_MUST_USE nj_shape *nj_shape_new(nj_arena *arena, const char *relation, const nj_field *fields, unsigned arity);

/* Both do nothing with NULL. */
void nj_shared_hold(nj_shared *shared);
void nj_shared_release(nj_ctx *cx, nj_shared *shared);

/* Whether a key of the one type is the same value in the other. */
NJ_MUST_USE nj_status nj_types_agree(nj_ctx *cx, const nj_type *a, const nj_type *b, bool *agree);

NJ_MUST_USE nj_status nj_check_width(nj_ctx *cx, const nj_shape *shape, unsigned column_count);

nj_data_type nj_data_type_of(const nj_type *type);
nj_datum nj_datum_of_key(const nj_values *values, const nj_type *type, nj_key key);

/* Interns what it must. An error names `column` of `relation`, which is NULL for a parameter. */
NJ_MUST_USE nj_status nj_key_of_datum(nj_ctx *cx, nj_values *values, const char *relation, const nj_field *column,
                                      const nj_datum *datum, nj_key *out);

static inline bool nj_vector_holds_datums(nj_data_type type)
{
    return type == NJ_TYPE_ANY || type == NJ_TYPE_RECORD || type == NJ_TYPE_DECIMAL || type == NJ_TYPE_INTERVAL;
}

nj_datum nj_vector_get(const nj_vector *vector, size_t row);

#endif
