/* Scalar functions, applied to columns. */
#ifndef NJ_VALUE_FUNCTION_H
#define NJ_VALUE_FUNCTION_H

#include "value/pattern.h"

/* An operator works on the kind of its arguments, which agree. */
typedef enum nj_function {
    NJ_FN_NEGATE,
    NJ_FN_ADD,
    NJ_FN_SUBTRACT,
    NJ_FN_MULTIPLY,
    NJ_FN_DIVIDE,
    NJ_FN_REMAINDER,
    NJ_FN_POWER,
    NJ_FN_BIT_NOT,
    NJ_FN_BIT_AND,
    NJ_FN_BIT_OR,
    NJ_FN_BIT_XOR,
    NJ_FN_SHIFT_LEFT,
    NJ_FN_SHIFT_RIGHT,
    NJ_FN_SHIFT_RIGHT_UNSIGNED,
    NJ_FN_LOGICAL_NOT,
    NJ_FN_LOGICAL_AND,
    NJ_FN_LOGICAL_OR,
    NJ_FN_LOGICAL_XOR,
    NJ_FN_MIN, /* two or more arguments, symbols too */
    NJ_FN_MAX,
    NJ_FN_CAT, /* any number of arguments */
    NJ_FN_STRLEN,
    NJ_FN_SUBSTR,
    NJ_FN_MATCH,         /* (pattern, text): the number 1 or 0, or -1 if the pattern is invalid */
    NJ_FN_CONTAINS,      /* (part, text): the number 1 or 0 */
    NJ_FN_COMPARE_TEXT,  /* (a, b): a negative number, zero or a positive one */
    NJ_FN_CONVERT,       /* to_number, to_unsigned, to_float and to_string, by the result's kind */
    NJ_FN_REINTERPRET,   /* `as` between kinds: the same machine word read as another kind */
    NJ_FN_SQUARE_ROOT,   /* of an integer, rounded down; 0 for a negative one */
    NJ_FN_UNSETTLED,     /* (group..., extreme): never has a result, and so reports a recursive min or max */
    NJ_FN_SQL,           /* (code, columns...): see value/sql/code.h */
    NJ_FN_PARTIAL_SQL,   /* the same, for code that may fail */
    NJ_FN_FIRST_FUNCTOR, /* this plus n is the n-th functor that the program declares */
} nj_function;

/* A C function of the user's. A call may have one argument too many; where that is not 0 it is skipped, and gives a
 * harmless value. */
typedef struct nj_functor {
    const char *name;
    const nj_type *const *parameters;
    unsigned parameter_count;
    const nj_type *result;
    bool stateful;
    nj_span span;
    const nj_user_function *added; /* NULL, or the function that it is; that needs no library */
    struct nj_binding *binding;    /* set by nj_functor_bind */
} nj_functor;

typedef struct nj_call {
    nj_function function;
    const nj_functor *functor;          /* from NJ_FN_FIRST_FUNCTOR on */
    nj_kind result_kind, argument_kind; /* of the first argument */
    unsigned argument_count;
    nj_patterns *patterns; /* for NJ_FN_MATCH */
} nj_call;

static inline bool nj_function_is_sql(int64_t function)
{
    return function == NJ_FN_SQL || function == NJ_FN_PARTIAL_SQL;
}

/* The name or operator as a user writes it; NULL for a functor. */
const char *nj_function_name(nj_function function, nj_kind result_kind);

/* Whether some arguments give no result, as in a division by zero. */
bool nj_call_is_partial(const nj_call *call);

/* Why a partial call has no result, such as "division by zero". */
const char *nj_call_failure(const nj_call *call);

/* What the user can do about that, as a sentence. */
const char *nj_call_advice(const nj_call *call);

/* Computes up to NJ_BATCH_ROWS results. A row that has none gets `undefined[row] = true` and a harmless value of the
 * result's kind; other flags are left alone, and a functor is not called for a row whose flag is already set.
 * `out` may not overlap the arguments. Any worker may call it. */
NJ_MUST_USE nj_status nj_call_apply(nj_ctx *cx, nj_values *values, const nj_call *call, const nj_key *const *arguments,
                                    size_t row_count, nj_key *out, bool *undefined);

typedef NJ_VEC(const char *) nj_names;

/* The libraries that functors come from: -L and -l. The strings are borrowed. */
typedef struct nj_libraries {
    nj_names directories, names;
    NJ_VEC(void *) handles;
    bool opened;
    char failure[256]; /* why the first library that would not open did not */
} nj_libraries;

/* Fills `handles`, once. Only in a build that has functors. */
NJ_MUST_USE nj_status nj_libraries_open(nj_ctx *cx, nj_libraries *libraries);

/* No functor that was bound through these libraries may be called afterwards. */
void nj_libraries_clear(nj_ctx *cx, nj_libraries *libraries);

/* Finds the functor in the libraries, opening them on first use. Binding twice does nothing. */
NJ_MUST_USE nj_status nj_functor_bind(nj_ctx *cx, nj_libraries *libraries, nj_values *values, nj_functor *functor);
void nj_functor_unbind(nj_ctx *cx, nj_functor *functor);

#endif
