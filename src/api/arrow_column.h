/* One column of an Arrow stream: its type, and its arrays as a vector. */
#ifndef NJ_API_ARROW_COLUMN_H
#define NJ_API_ARROW_COLUMN_H

#include "value/sql/type.h"

typedef enum nj_arrow_layout {
    NJ_ARROW_NOTHING,
    NJ_ARROW_BITS,
    NJ_ARROW_SIGNED,
    NJ_ARROW_UNSIGNED,
    NJ_ARROW_FLOAT,
    NJ_ARROW_DECIMAL,
    NJ_ARROW_INTERVAL, /* months; days and milliseconds; or months, days and nanoseconds, by its width */
    NJ_ARROW_OFFSETS,
    NJ_ARROW_VIEWS
} nj_arrow_layout;

typedef struct nj_arrow_format {
    const char *text; /* what follows a final colon is not compared */
    nj_data_type type;
    nj_arrow_layout layout;
    unsigned bytes; /* of an item in the second buffer */
    int64_t scale;  /* of a time: 0, what to multiply by to get its type's unit, or less than 0 what to divide by */
} nj_arrow_format;

typedef struct nj_arrow_column {
    const char *name;
    nj_arrow_format values, indexes; /* the second is zeroed unless the column has a dictionary */
    unsigned precision, scale;       /* of a decimal */
    nj_vector vector;
    void *room; /* NULL, or the vector's values */
    bool *nulls;
} nj_arrow_column;

/* `out` starts zeroed, and borrows from the schema. */
NJ_MUST_USE nj_status nj_arrow_column_init(nj_ctx *cx, const struct ArrowSchema *schema, nj_arrow_column *out);
void nj_arrow_column_clear(nj_ctx *cx, nj_arrow_column *column);

nj_sql_type nj_arrow_column_sql_type(const nj_arrow_column *column);

/* Makes `count` items of the array, from `first` on, the rows from `at` on of a vector of `total`. The vector borrows
 * from the array. */
NJ_MUST_USE nj_status nj_arrow_column_read(nj_ctx *cx, nj_arrow_column *column, const struct ArrowArray *array,
                                           size_t first, size_t count, size_t at, size_t total);

static inline bool nj_arrow_bit(const void *bits, size_t index)
{
    return ((const uint8_t *)bits)[index / 8] >> index % 8 & 1;
}

/* Whether an item of an array that has a validity buffer is null. `index` has no offset added yet. */
static inline bool nj_arrow_is_null(const struct ArrowArray *array, size_t index)
{
    return array->null_count && array->buffers[0] && !nj_arrow_bit(array->buffers[0], (size_t)array->offset + index);
}

#endif
