/* Functions of symbols. As in Soufflé, lengths and positions count bytes. */
#include "value/apply.h"

#include <assert.h>

/* Symbols are interned in groups, which is faster, but a group of long ones ends early to bound its memory. */
enum { GROUP_ROWS = 256, GROUP_BYTES = 64 * 1024 };

static nj_status spell_group(const nj_application *batch, nj_speller *spell, size_t *row, nj_text *bytes)
{
    const size_t first = *row;
    nj_slice texts[GROUP_ROWS];
    size_t count = 0;
    for (bytes->count = 0; *row < batch->row_count && count < GROUP_ROWS && bytes->count < GROUP_BYTES; ++*row) {
        size_t start = bytes->count;
        NJ_TRY(spell(batch, *row, bytes));
        texts[count++].length = bytes->count - start;
    }
    for (size_t i = 0, start = 0; i < count; start += texts[i++].length) texts[i].text = bytes->items + start;
    return nj_symbols_intern(batch->cx, batch->values, NULL, texts, count, batch->out + first);
}

nj_status nj_apply_spelling(const nj_application *batch, nj_speller *spell)
{
    nj_text bytes = {0};
    nj_status rc = NJ_RESERVE(batch->cx, bytes, (size_t)GROUP_ROWS);
    for (size_t row = 0; row < batch->row_count && rc == NJ_OK;) rc = spell_group(batch, spell, &row, &bytes);
    NJ_VEC_CLEAR(batch->cx, bytes);
    return rc;
}

static nj_slice argument(const nj_application *batch, unsigned position, size_t row)
{
    nj_slice slice = {0};
    slice.text = nj_symbol_text(batch->values, batch->arguments[position][row], &slice.length);
    return slice;
}

static nj_status spell_concatenation(const nj_application *batch, size_t row, nj_text *out)
{
    for (unsigned i = 0; i < batch->call->argument_count; i++) {
        nj_slice part = argument(batch, i, row);
        NJ_TRY(nj_text_append(batch->cx, out, part.text, part.length));
    }
    return NJ_OK;
}

/* A negative number reads as a huge one: as a start it gives the empty symbol, and as a length all the rest. */
static nj_status spell_substring(const nj_application *batch, size_t row, nj_text *out)
{
    nj_slice whole = argument(batch, 0, row);
    size_t start = (size_t)NJ_MIN((uint64_t)batch->arguments[1][row], whole.length);
    size_t length = (size_t)NJ_MIN((uint64_t)batch->arguments[2][row], whole.length - start);
    return nj_text_append(batch->cx, out, whole.text + start, length);
}

static bool contains(nj_slice part, nj_slice whole)
{
    return memmem(whole.text, whole.length, part.text, part.length) != NULL;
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
    case NJ_FN_CAT: return nj_apply_spelling(batch, spell_concatenation);
    case NJ_FN_SUBSTR: return nj_apply_spelling(batch, spell_substring);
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
