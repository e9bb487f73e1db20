/* SQL's types, and their values as keys and as text. NULL is not a key: it is a flag beside one.
 *
 * A decimal is its digits, with the scale in its type. A date counts days from 1970, and a timestamp microseconds. An
 * interval is either whole months or a length of time: twice its microseconds, at 30 days a month, plus 1 for months.
 */
#ifndef NJ_VALUE_SQL_TYPE_H
#define NJ_VALUE_SQL_TYPE_H

#include "value/values.h"

enum {
    NJ_SQL_DIGITS = 18,    /* of a decimal, at most */
    NJ_SQL_LOOSE_SCALE = 4 /* of a DECIMAL that states none */
};

/* Has no padding, so that code which holds it can be compared by its bytes. */
typedef struct nj_sql_type {
    uint16_t base; /* an nj_data_type; NJ_TYPE_NULL is that of a bare NULL */
    uint8_t scale;
    /* It stands for PostgreSQL's bare NUMERIC. Such a decimal shows no zeros at its end and is never rounded to fit, an
     * integer's quotients keep their fractions, and a double's halves are rounded away from zero. */
    bool is_loose;
    uint32_t limit; /* 0, or the most digits of a decimal or characters of a text */
} nj_sql_type;

#define NJ_SQL_TYPE(name) ((nj_sql_type){.base = NJ_TYPE_##name})

/* What became of computing a value. The greater outcome prevails, and all after NJ_SQL_IS_NULL are errors. */
typedef enum nj_sql_outcome {
    NJ_SQL_HAS_VALUE,
    NJ_SQL_IS_NULL,
    NJ_SQL_OUT_OF_RANGE,
    NJ_SQL_DIVISION_BY_ZERO,
    NJ_SQL_MALFORMED,
    NJ_SQL_TOO_PRECISE,
    NJ_SQL_TOO_LONG,
    NJ_SQL_BAD_ARGUMENT,
    NJ_SQL_MIXED_INTERVAL,
    NJ_SQL_SEVERAL_ROWS
} nj_sql_outcome;

static inline nj_kind nj_sql_kind(nj_sql_type type)
{
    return type.base == NJ_TYPE_TEXT ? NJ_SYMBOL : type.base == NJ_TYPE_FLOAT ? NJ_FLOAT : NJ_NUMBER;
}

static inline nj_sql_type nj_sql_type_of_kind(nj_kind kind)
{
    return kind == NJ_SYMBOL ? NJ_SQL_TYPE(TEXT) : kind == NJ_FLOAT ? NJ_SQL_TYPE(FLOAT) : NJ_SQL_TYPE(INTEGER);
}

static inline bool nj_sql_is_exact(nj_sql_type type)
{
    return type.base == NJ_TYPE_INTEGER || type.base == NJ_TYPE_DECIMAL;
}

static inline bool nj_sql_is_numeric(nj_sql_type type)
{
    return nj_sql_is_exact(type) || type.base == NJ_TYPE_FLOAT;
}

static inline nj_slice nj_sql_text_of(const nj_values *values, nj_key symbol)
{
    nj_slice text = {0};
    text.text = nj_symbol_text(values, symbol, &text.length);
    return text;
}

typedef struct nj_sql_type_name {
    char text[32];
} nj_sql_type_name;

nj_sql_type_name nj_sql_name_type(nj_sql_type type);

/* For exponents up to NJ_SQL_DIGITS. */
int64_t nj_power_of_ten(unsigned exponent);

/* The quotient by a positive divisor, with halves rounded away from zero. */
int64_t nj_divide_rounding(int64_t dividend, int64_t divisor);

/* Reads a value of any type but text, which may have spaces around it. */
nj_sql_outcome nj_sql_parse_value(nj_sql_type type, nj_slice text, nj_key *out);

/* Converts between types, neither of which is text. */
nj_sql_outcome nj_sql_convert(nj_sql_type from, nj_sql_type to, nj_key key, nj_key *out);

/* For a datum that is neither NULL nor text. */
nj_sql_outcome nj_sql_read_datum(const nj_datum *datum, nj_sql_type *type, nj_key *out);
nj_datum nj_sql_datum(const nj_values *values, nj_sql_type type, nj_key key);

size_t nj_character_count(nj_slice text);

NJ_MUST_USE nj_status nj_sql_format(nj_ctx *cx, const nj_values *values, nj_sql_type type, nj_key key, nj_text *out);

/* Appends why `text`, which may be NULL, gave no value of the type. */
NJ_MUST_USE nj_status nj_sql_describe_outcome(nj_ctx *cx, nj_sql_outcome outcome, nj_sql_type type,
                                              const nj_slice *text, nj_text *out);

#endif
