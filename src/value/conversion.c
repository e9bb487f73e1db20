/* to_number, to_unsigned, to_float and to_string, which keep a value, and `as`, which keeps its bits. */
#include "value/apply.h"
#include "value/numeral.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

/* As in Soufflé, the number is what the text starts with, in decimal or after 0x or 0b. */
static bool parse_integer(const char *text, nj_word_format format, nj_key *out)
{
    while (isspace((unsigned char)*text)) text++;
    bool negative = *text == '-';
    if (negative || *text == '+') text++;
    if (!isdigit((unsigned char)*text) || (negative && !format.sign)) return false;
    int base = text[0] != '0' ? 10 : text[1] == 'x' ? 16 : text[1] == 'b' ? 2 : 10;
    if (base == 2) text += 2;
    if (base == 2 && *text != '0' && *text != '1') return false;
    errno = 0;
    uint64_t magnitude = strtoull(text, NULL, base);
    *out = nj_key_of_word(format, negative ? -magnitude : magnitude);
    return !errno && magnitude <= (format.sign ? format.sign - !negative : format.mask);
}

static bool parse_float(const char *text, unsigned word_bits, nj_key *out)
{
    char *end = NULL;
    errno = 0;
    double value = word_bits == 32 ? strtof(text, &end) : strtod(text, &end);
    *out = nj_key_of_float(value);
    return end != text && !(errno && isinf(value));
}

static nj_status from_symbols(const nj_application *batch)
{
    const nj_kind kind = batch->call->result_kind;
    const nj_word_format format = nj_word_format_of(kind, batch->word_bits);
    for (size_t row = 0; row < batch->row_count; row++) {
        const char *text = nj_symbol_text(batch->values, batch->arguments[0][row], NULL);
        nj_key *out = &batch->out[row];
        bool parsed = kind == NJ_FLOAT ? parse_float(text, batch->word_bits, out) : parse_integer(text, format, out);
        if (!parsed) NJ_TRY(nj_apply_no_result(batch, row));
    }
    return NJ_OK;
}

static nj_status spell_number(const nj_application *batch, size_t row, nj_text *out)
{
    const nj_kind kind = batch->call->argument_kind;
    const nj_key key = batch->arguments[0][row];
    if (kind == NJ_FLOAT) return nj_text_format(batch->cx, out, "%f", nj_float_of_key(key));
    char digits[NJ_NUMERAL_BYTES];
    const char *end = nj_numeral_format(kind, batch->word_bits, key, digits);
    return nj_text_append(batch->cx, out, digits, (size_t)(end - digits));
}

static nj_status convert_text(const nj_application *batch)
{
    locale_t previous = nj_enter_c_locale();
    nj_status rc = batch->call->result_kind == NJ_SYMBOL ? nj_apply_spelling(batch, spell_number) : from_symbols(batch);
    nj_leave_c_locale(previous);
    return rc;
}

/* A negative float becomes unsigned as the number would. */
static nj_status from_floats(const nj_application *batch)
{
    const nj_word_format format = nj_word_format_of(batch->call->result_kind, batch->word_bits);
    const double half_range = ldexp(1, (int)batch->word_bits - 1), limit = format.sign ? half_range : 2 * half_range;
    for (size_t row = 0; row < batch->row_count; row++) {
        double value = nj_float_of_key(batch->arguments[0][row]);
        if (value >= -half_range && value < limit)
            batch->out[row] = nj_key_of_word(format, value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value);
        else
            NJ_TRY(nj_apply_no_result(batch, row));
    }
    return NJ_OK;
}

static void to_floats(const nj_application *batch)
{
    const bool is_unsigned = batch->call->argument_kind == NJ_UNSIGNED;
    for (size_t row = 0; row < batch->row_count; row++) {
        nj_key key = batch->arguments[0][row];
        batch->out[row] = nj_key_of_real(is_unsigned ? (double)nj_unsigned_of_key(key) : (double)key, batch->word_bits);
    }
}

nj_status nj_apply_conversion(const nj_application *batch)
{
    const nj_kind from = batch->call->argument_kind, to = batch->call->result_kind;
    if (from == to) return nj_apply_reinterpretation(batch);
    if (from == NJ_SYMBOL || to == NJ_SYMBOL) return convert_text(batch);
    if (from == NJ_FLOAT) return from_floats(batch);
    if (to != NJ_FLOAT) return nj_apply_reinterpretation(batch);
    to_floats(batch);
    return NJ_OK;
}

typedef union float_bits {
    float narrow;
    uint32_t narrow_word;
    double wide;
    uint64_t wide_word;
} float_bits;

static uint64_t word_of_float(double value, unsigned word_bits)
{
    return word_bits == 32 ? (float_bits){.narrow = (float)value}.narrow_word : (float_bits){.wide = value}.wide_word;
}

static double float_of_word(uint64_t word, unsigned word_bits)
{
    return word_bits == 32 ? (float_bits){.narrow_word = (uint32_t)word}.narrow : (float_bits){.wide_word = word}.wide;
}

nj_status nj_apply_reinterpretation(const nj_application *batch)
{
    const nj_kind from = batch->call->argument_kind, to = batch->call->result_kind;
    const unsigned bits = batch->word_bits;
    const nj_word_format source = nj_word_format_of(from, bits), target = nj_word_format_of(to, bits);
    for (size_t row = 0; row < batch->row_count; row++) {
        nj_key key = batch->arguments[0][row];
        uint64_t word = from == NJ_FLOAT ? word_of_float(nj_float_of_key(key), bits) : nj_word_of_key(source, key);
        batch->out[row] = to == NJ_FLOAT ? nj_key_of_float(float_of_word(word, bits)) : nj_key_of_word(target, word);
    }
    if (!nj_call_is_partial(batch->call)) return NJ_OK;
    for (size_t row = 0; row < batch->row_count; row++)
        if (!nj_symbol_exists(batch->values, batch->out[row])) NJ_TRY(nj_apply_no_result(batch, row));
    return NJ_OK;
}
