/* What the families of scalar functions share. Each takes one batch and switches on the function outside its loop. */
#ifndef NJ_VALUE_APPLY_H
#define NJ_VALUE_APPLY_H

#include "value/function.h"

/* The arguments of nj_call_apply. */
typedef struct nj_application {
    nj_ctx *cx;
    nj_values *values;
    const nj_call *call;
    const nj_key *const *arguments;
    size_t row_count;
    nj_key *out;
    bool *undefined;
    unsigned word_bits;
} nj_application;

/* Converts between keys of one integer kind and machine words without a branch, so that loops vectorise. */
typedef struct nj_word_format {
    uint64_t mask, sign, flip;
} nj_word_format;

static inline nj_word_format nj_word_format_of(nj_kind kind, unsigned word_bits)
{
    uint64_t mask = UINT64_MAX >> (64 - word_bits);
    if (kind == NJ_UNSIGNED) return (nj_word_format){.mask = mask, .flip = (uint64_t)nj_key_of_unsigned(0)};
    return (nj_word_format){.mask = mask, .sign = UINT64_C(1) << (word_bits - 1)};
}

/* Extended to 64 bits, with its sign if it has one. */
static inline uint64_t nj_word_of_key(nj_word_format format, nj_key key)
{
    return (uint64_t)key ^ format.flip;
}

/* Wraps to the word size. */
static inline nj_key nj_key_of_word(nj_word_format format, uint64_t word)
{
    return (nj_key)((((word & format.mask) ^ format.sign) - format.sign) ^ format.flip);
}

/* Rounds to the word size. */
static inline nj_key nj_key_of_real(double value, unsigned word_bits)
{
    return nj_key_of_float(word_bits == 32 ? (float)value : value);
}

/* Marks the row as having no result, and gives it a value that later calls can read. */
NJ_MUST_USE nj_status nj_apply_no_result(const nj_application *batch, size_t row);

/* Gives each row the symbol whose text `spell` appends. */
typedef nj_status nj_speller(const nj_application *batch, size_t row, nj_text *out);
NJ_MUST_USE nj_status nj_apply_spelling(const nj_application *batch, nj_speller *spell);

void nj_apply_arithmetic(const nj_application *batch);
NJ_MUST_USE nj_status nj_apply_to_strings(const nj_application *batch);
NJ_MUST_USE nj_status nj_apply_conversion(const nj_application *batch);
NJ_MUST_USE nj_status nj_apply_reinterpretation(const nj_application *batch);
NJ_MUST_USE nj_status nj_apply_sql(const nj_application *batch);
NJ_MUST_USE nj_status nj_apply_functor(const nj_application *batch);

#endif
