#include "value/apply.h"

const char *nj_function_name(nj_function function, nj_kind result_kind)
{
    static const char *const conversions[] = {[NJ_NUMBER] = "to_number",
                                              [NJ_UNSIGNED] = "to_unsigned",
                                              [NJ_FLOAT] = "to_float",
                                              [NJ_SYMBOL] = "to_string",
                                              [NJ_RECORD] = "as"};
    static const char *const names[NJ_FN_FIRST_FUNCTOR] = {
        [NJ_FN_NEGATE] = "-",          [NJ_FN_ADD] = "+",
        [NJ_FN_SUBTRACT] = "-",        [NJ_FN_MULTIPLY] = "*",
        [NJ_FN_DIVIDE] = "/",          [NJ_FN_REMAINDER] = "%",
        [NJ_FN_POWER] = "^",           [NJ_FN_BIT_NOT] = "bnot",
        [NJ_FN_BIT_AND] = "band",      [NJ_FN_BIT_OR] = "bor",
        [NJ_FN_BIT_XOR] = "bxor",      [NJ_FN_SHIFT_LEFT] = "bshl",
        [NJ_FN_SHIFT_RIGHT] = "bshr",  [NJ_FN_SHIFT_RIGHT_UNSIGNED] = "bshru",
        [NJ_FN_LOGICAL_NOT] = "lnot",  [NJ_FN_LOGICAL_AND] = "land",
        [NJ_FN_LOGICAL_OR] = "lor",    [NJ_FN_LOGICAL_XOR] = "lxor",
        [NJ_FN_MIN] = "min",           [NJ_FN_MAX] = "max",
        [NJ_FN_CAT] = "cat",           [NJ_FN_STRLEN] = "strlen",
        [NJ_FN_SUBSTR] = "substr",     [NJ_FN_MATCH] = "match",
        [NJ_FN_CONTAINS] = "contains", [NJ_FN_COMPARE_TEXT] = "compare",
        [NJ_FN_REINTERPRET] = "as",    [NJ_FN_SQUARE_ROOT] = "square_root",
        [NJ_FN_UNSETTLED] = "extreme", [NJ_FN_SQL] = "sql",
        [NJ_FN_PARTIAL_SQL] = "sql",
    };
    if (function == NJ_FN_CONVERT) return conversions[result_kind];
    return function < NJ_FN_FIRST_FUNCTOR ? names[function] : NULL;
}

static const char *conversion_failure(nj_kind from, nj_kind to)
{
    if (from == to || to == NJ_SYMBOL) return NULL;
    if (from == NJ_FLOAT) return "the float is out of range";
    return from == NJ_SYMBOL ? "the text is not a number in range" : NULL;
}

const char *nj_call_failure(const nj_call *call)
{
    switch (call->function) {
    case NJ_FN_DIVIDE:
    case NJ_FN_REMAINDER: return call->result_kind == NJ_FLOAT ? NULL : "division by zero";
    case NJ_FN_POWER: return call->result_kind == NJ_NUMBER ? "a negative power of zero" : NULL;
    case NJ_FN_CONVERT: return conversion_failure(call->argument_kind, call->result_kind);
    case NJ_FN_REINTERPRET:
        return call->result_kind == NJ_SYMBOL && call->argument_kind != NJ_SYMBOL ? "no symbol has that number" : NULL;
    case NJ_FN_PARTIAL_SQL: return "an error";
    case NJ_FN_UNSETTLED: return "a value that followed only from a beaten min or max";
    default: return call->function >= NJ_FN_FIRST_FUNCTOR ? "the functor gave no result" : NULL;
    }
}

const char *nj_call_advice(const nj_call *call)
{
    if (call->function == NJ_FN_UNSETTLED)
        return "Through a recursion, a better extreme must lead to offers that are at least as good.";
    return "Add a condition that rules these values out; it may stand anywhere in the body.";
}

bool nj_call_is_partial(const nj_call *call)
{
    return nj_call_failure(call) != NULL;
}

nj_status nj_apply_no_result(const nj_application *batch, size_t row)
{
    nj_kind kind = batch->call->result_kind;
    batch->undefined[row] = true;
    batch->out[row] = kind == NJ_UNSIGNED ? nj_key_of_unsigned(0) : 0;
    return kind == NJ_SYMBOL ? nj_symbol_intern(batch->cx, batch->values, "", 0, &batch->out[row]) : NJ_OK;
}

static nj_status apply_unsettled(const nj_application *batch)
{
    for (size_t row = 0; row < batch->row_count; row++) NJ_TRY(nj_apply_no_result(batch, row));
    return NJ_OK;
}

nj_status nj_call_apply(nj_ctx *cx, nj_values *values, const nj_call *call, const nj_key *const *arguments,
                        size_t row_count, nj_key *out, bool *undefined)
{
    const nj_application batch = {cx, values, call, arguments, row_count, out, undefined, nj_values_word_bits(values)};
    if (call->function >= NJ_FN_FIRST_FUNCTOR) return nj_apply_functor(&batch);
    if (call->function == NJ_FN_UNSETTLED) return apply_unsettled(&batch);
    if (nj_function_is_sql(call->function)) return nj_apply_sql(&batch);
    if (call->function == NJ_FN_CONVERT) return nj_apply_conversion(&batch);
    if (call->function == NJ_FN_REINTERPRET) return nj_apply_reinterpretation(&batch);
    if (call->argument_kind == NJ_SYMBOL || call->result_kind == NJ_SYMBOL) return nj_apply_to_strings(&batch);
    nj_apply_arithmetic(&batch);
    return NJ_OK;
}
