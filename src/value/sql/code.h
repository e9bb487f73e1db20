/* An SQL expression is one call in the algebra, NJ_FN_SQL or NJ_FN_PARTIAL_SQL. Its first argument is a symbol whose
 * bytes are instructions for a stack of columns, and the others are the columns that those read.
 *
 * Every branch is computed, and an error is an outcome like NULL: CASE, COALESCE, AND and OR discard those that they do
 * not need. The call has no result where an error remains. Where NULL does, it gives the type's blank key, which is 0
 * or the empty text. */
#ifndef NJ_VALUE_SQL_CODE_H
#define NJ_VALUE_SQL_CODE_H

#include "value/sql/type.h"

typedef enum nj_sql_op {
    NJ_SQL_INPUT,    /* `arg` is the argument that holds the key, and `count` 0 or the one that is 1 for NULL */
    NJ_SQL_CONSTANT, /* `arg` is the key, which is not a symbol */
    NJ_SQL_NULL,

    /* These see their operands' outcomes. */
    NJ_SQL_AND,
    NJ_SQL_OR,
    NJ_SQL_TEST_NULL,
    NJ_SQL_CASE,   /* condition, result, ..., otherwise */
    NJ_SQL_SWITCH, /* subject, candidate, result, ..., otherwise */
    NJ_SQL_COALESCE,
    NJ_SQL_NULLIF,
    NJ_SQL_SAME, /* IS NOT DISTINCT FROM */
    NJ_SQL_IN,
    NJ_SQL_BETWEEN,
    NJ_SQL_GREATEST,
    NJ_SQL_LEAST,
    NJ_SQL_ONLY, /* a value, and the number of rows that offer one */

    /* The rest are strict: they give NULL if and only if an operand is NULL. */
    NJ_SQL_EQ,
    NJ_SQL_NE,
    NJ_SQL_LT,
    NJ_SQL_LE,
    NJ_SQL_GT,
    NJ_SQL_GE,
    NJ_SQL_NOT,
    NJ_SQL_CAST, /* `arg` is 1 if a text that is too long is cut, and a number that is too large becomes the largest */
    NJ_SQL_SEARCH, /* a value, and a list of `arg` items from nj_sql_make_list */

    NJ_SQL_ADD,
    NJ_SQL_SUBTRACT,
    NJ_SQL_MULTIPLY,
    NJ_SQL_DIVIDE,
    NJ_SQL_REMAINDER,
    NJ_SQL_NEGATE,
    NJ_SQL_ABS,
    NJ_SQL_SIGN,
    NJ_SQL_ROUND, /* these four: a number, and the decimal places to keep */
    NJ_SQL_TRUNCATE,
    NJ_SQL_FLOOR,
    NJ_SQL_CEILING,
    NJ_SQL_POWER,
    NJ_SQL_SQRT,
    NJ_SQL_EXP,
    NJ_SQL_LN,
    NJ_SQL_LOG10,
    NJ_SQL_SIN,
    NJ_SQL_COS,
    NJ_SQL_TAN,
    NJ_SQL_ASIN,
    NJ_SQL_ACOS,
    NJ_SQL_ATAN,
    NJ_SQL_ATAN2,
    NJ_SQL_CBRT,
    NJ_SQL_SPLIT_DOUBLE, /* by `arg`: its exponent, or the high or low half of its mantissa */
    NJ_SQL_JOIN_DOUBLE,  /* from an exponent and sums of those halves */

    NJ_SQL_ADD_TIME,   /* days to a date, or an interval to a timestamp or an interval */
    NJ_SQL_ELAPSED,    /* between timestamps */
    NJ_SQL_SCALE_TIME, /* an interval times a double, or divided by it if `arg` is 1 */
    NJ_SQL_EXTRACT,    /* these two: `arg` is an nj_time_unit */
    NJ_SQL_DATE_TRUNC,
    NJ_SQL_MAKE_DATE,

    NJ_SQL_LIKE,      /* text, pattern, escape */
    NJ_SQL_SORT_WORD, /* a key that is ordered as the value is; of a text, its `arg`-th eight bytes */
    NJ_SQL_LENGTH,
    NJ_SQL_OCTET_LENGTH,
    NJ_SQL_ASCII,
    NJ_SQL_STRPOS,
    NJ_SQL_STARTS_WITH,
    NJ_SQL_CONCAT,
    NJ_SQL_UPPER,
    NJ_SQL_LOWER,
    NJ_SQL_INITCAP,
    NJ_SQL_SUBSTRING,
    NJ_SQL_LEFT,
    NJ_SQL_RIGHT,
    NJ_SQL_BTRIM,
    NJ_SQL_LTRIM,
    NJ_SQL_RTRIM,
    NJ_SQL_LPAD,
    NJ_SQL_RPAD,
    NJ_SQL_REPLACE,
    NJ_SQL_REPEAT,
    NJ_SQL_REVERSE,
    NJ_SQL_SPLIT_PART,
    NJ_SQL_TRANSLATE,
    NJ_SQL_CHR,
    NJ_SQL_TO_CHAR,
    NJ_SQL_OP_COUNT
} nj_sql_op;

/* Replaces `count` operands with a result. Has no padding. */
typedef struct nj_sql_instruction {
    uint32_t op, count;
    nj_sql_type type, from; /* of the result, and of the first operand */
    int64_t arg;
} nj_sql_instruction;

static inline bool nj_sql_is_strict(nj_sql_op op)
{
    return op >= NJ_SQL_EQ;
}

/* The comparison that holds where this one does not. */
static inline nj_sql_op nj_sql_opposite(nj_sql_op op)
{
    return op <= NJ_SQL_NE ? NJ_SQL_EQ + NJ_SQL_NE - op : NJ_SQL_LT + NJ_SQL_GE - op;
}

/* As a user writes it. */
const char *nj_sql_op_name(nj_sql_op op);

/* Whether the instruction can have an error of its own. */
bool nj_sql_may_fail(const nj_sql_instruction *instruction);

/* Sets a key and an nj_sql_outcome for each row. With `cause`, appends why the first row has an error, if it has. */
NJ_MUST_USE nj_status nj_sql_compute(nj_ctx *cx, nj_values *values, nj_slice code, const nj_key *const *arguments,
                                     size_t row_count, nj_key *keys, uint8_t *outcomes, nj_text *cause);

/* A symbol that holds the items, which it sorts. */
NJ_MUST_USE nj_status nj_sql_make_list(nj_ctx *cx, nj_values *values, nj_sql_type type, nj_key *items, size_t count,
                                       nj_key *out);

/* Reports why a call has no result for the first row of its arguments. */
nj_status nj_sql_fail_call(nj_ctx *cx, nj_values *values, nj_span span, const nj_key *const *arguments);

/* Appends the code as SQL, with $1 for the first column. */
NJ_MUST_USE nj_status nj_sql_code_print(nj_ctx *cx, nj_slice code, nj_text *out);

#endif
