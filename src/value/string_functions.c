/* Functions of symbols. As in Soufflé, lengths and positions count bytes. */
#include "value/apply.h"

#include <assert.h>

typedef struct string {
    const char *bytes;
    size_t length;
} string;

static string argument(const nj_application *batch, unsigned position, size_t row)
{
    string text = {0};
    text.bytes = nj_symbol_text(batch->values, batch->arguments[position][row], &text.length);
    return text;
}

static nj_status concatenate_row(const nj_application *batch, size_t row, nj_text *joined)
{
    joined->count = 0;
    for (unsigned i = 0; i < batch->call->argument_count; i++) {
        string part = argument(batch, i, row);
        NJ_TRY(nj_text_append(batch->cx, joined, part.bytes, part.length));
    }
    return nj_symbol_intern(batch->cx, batch->values, joined->count ? joined->items : "", joined->count,
                            &batch->out[row]);
}

static nj_status concatenate(const nj_application *batch)
{
    nj_text joined = {0};
    nj_status rc = NJ_OK;
    for (size_t row = 0; row < batch->row_count && rc == NJ_OK; row++) rc = concatenate_row(batch, row, &joined);
    NJ_VEC_CLEAR(batch->cx, joined);
    return rc;
}

/* A negative number reads as a huge one: as a start it gives the empty symbol, and as a length all the rest. */
static nj_status take_substrings(const nj_application *batch)
{
    for (size_t row = 0; row < batch->row_count; row++) {
        string text = argument(batch, 0, row);
        size_t start = (size_t)NJ_MIN((uint64_t)batch->arguments[1][row], text.length);
        size_t length = (size_t)NJ_MIN((uint64_t)batch->arguments[2][row], text.length - start);
        NJ_TRY(nj_symbol_intern(batch->cx, batch->values, text.bytes + start, length, &batch->out[row]));
    }
    return NJ_OK;
}

static bool contains(string part, string text)
{
    return memmem(text.bytes, text.length, part.bytes, part.length) != NULL;
}

static int compare(const nj_application *batch, nj_key a, nj_key b)
{
    return nj_value_compare(batch->values, nj_primitive_type(NJ_SYMBOL), a, b);
}

static nj_key extreme(const nj_application *batch, size_t row)
{
    nj_key best = batch->arguments[0][row];
    for (unsigned i = 1; i < batch->call->argument_count; i++) {
        nj_key other = batch->arguments[i][row];
        if ((compare(batch, other, best) < 0) == (batch->call->function == NJ_FN_MIN)) best = other;
    }
    return best;
}

nj_status nj_apply_to_strings(const nj_application *batch)
{
    const nj_key *const *arguments = batch->arguments;
    const size_t row_count = batch->row_count;
    nj_key *out = batch->out;
    switch (batch->call->function) {
    case NJ_FN_ADD:
    case NJ_FN_CAT: return concatenate(batch);
    case NJ_FN_SUBSTR: return take_substrings(batch);
    case NJ_FN_MATCH:
        return nj_patterns_match(batch->cx, batch->call->patterns, batch->values, arguments[0], arguments[1], row_count,
                                 out);
    case NJ_FN_STRLEN:
        for (size_t row = 0; row < row_count; row++) out[row] = (nj_key)argument(batch, 0, row).length;
        break;
    case NJ_FN_CONTAINS:
        for (size_t row = 0; row < row_count; row++)
            out[row] = contains(argument(batch, 0, row), argument(batch, 1, row));
        break;
    case NJ_FN_COMPARE_TEXT:
        for (size_t row = 0; row < row_count; row++) out[row] = compare(batch, arguments[0][row], arguments[1][row]);
        break;
    case NJ_FN_MIN:
    case NJ_FN_MAX:
        for (size_t row = 0; row < row_count; row++) out[row] = extreme(batch, row);
        break;
    default: assert(!"not a function of symbols");
    }
    return NJ_OK;
}
