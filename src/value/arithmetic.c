/* Operators on the numeric kinds. Integers are computed in 64 unsigned bits, where nothing is undefined, and wrapped.
 */
#include "value/apply.h"

#include <assert.h>

/* A loop over the batch with the row's arguments as `a` and `b`, which are the same for a unary operator. */
#define EACH_ROW(type, decode, encoded)                     \
    for (size_t row = 0; row < row_count; row++) {          \
        type a = decode(left[row]), b = decode(right[row]); \
        (void)a, (void)b;                                   \
        out[row] = (encoded);                               \
    }
#define WORD(key) nj_word_of_key(format, key)
#define EACH_WORD(result) EACH_ROW(uint64_t, WORD, nj_key_of_word(format, result))
#define EACH_REAL(result) EACH_ROW(double, nj_float_of_key, nj_key_of_real(result, word_bits))

static uint64_t no_result(bool *undefined)
{
    *undefined = true;
    return 0;
}

/* Both take -1 apart, because the processor traps on the least number divided by it. */
static uint64_t signed_quotient(uint64_t a, uint64_t b)
{
    return b == UINT64_MAX ? -a : (uint64_t)((int64_t)a / (int64_t)b);
}

static uint64_t signed_remainder(uint64_t a, uint64_t b)
{
    return b == UINT64_MAX ? 0 : (uint64_t)((int64_t)a % (int64_t)b);
}

static uint64_t power(uint64_t base, uint64_t exponent)
{
    uint64_t result = 1;
    for (; exponent; exponent >>= 1, base *= base)
        if (exponent & 1) result *= base;
    return result;
}

/* A negative power is a fraction, truncated. */
static uint64_t signed_power(uint64_t base, uint64_t exponent, bool *undefined)
{
    if ((int64_t)exponent >= 0 || base == 1 || base == UINT64_MAX) return power(base, exponent);
    return base ? 0 : no_result(undefined);
}

/* A double's root is within one of the answer, which has at most 32 bits. */
static uint64_t square_root(uint64_t a)
{
    uint64_t root = NJ_MIN((uint64_t)sqrt((double)a) + 1, UINT32_MAX);
    while (root * root > a) root--;
    return root;
}

static void apply_to_integers(const nj_application *batch, const nj_key *left, const nj_key *right,
                              nj_key *restrict out)
{
    const nj_word_format format = nj_word_format_of(batch->call->result_kind, batch->word_bits);
    const uint64_t shift_mask = batch->word_bits - 1;
    const size_t row_count = batch->row_count;
    const bool is_signed = format.sign;
    bool *undefined = batch->undefined;
    switch (batch->call->function) {
    case NJ_FN_NEGATE: EACH_WORD(-a) break;
    case NJ_FN_ADD: EACH_WORD(a + b) break;
    case NJ_FN_SUBTRACT: EACH_WORD(a - b) break;
    case NJ_FN_MULTIPLY: EACH_WORD(a * b) break;
    case NJ_FN_DIVIDE: EACH_WORD(!b ? no_result(&undefined[row]) : is_signed ? signed_quotient(a, b) : a / b) break;
    case NJ_FN_REMAINDER: EACH_WORD(!b ? no_result(&undefined[row]) : is_signed ? signed_remainder(a, b) : a % b) break;
    case NJ_FN_POWER: EACH_WORD(is_signed ? signed_power(a, b, &undefined[row]) : power(a, b)) break;
    case NJ_FN_SQUARE_ROOT: EACH_WORD(is_signed && (int64_t)a < 0 ? 0 : square_root(a)) break;
    case NJ_FN_BIT_NOT: EACH_WORD(~a) break;
    case NJ_FN_BIT_AND: EACH_WORD(a & b) break;
    case NJ_FN_BIT_OR: EACH_WORD(a | b) break;
    case NJ_FN_BIT_XOR: EACH_WORD(a ^ b) break;
    case NJ_FN_SHIFT_LEFT: EACH_WORD(a << (b & shift_mask)) break;
    case NJ_FN_SHIFT_RIGHT:
        EACH_WORD(is_signed ? (uint64_t)((int64_t)a >> (b & shift_mask)) : a >> (b & shift_mask)) break;
    case NJ_FN_SHIFT_RIGHT_UNSIGNED: EACH_WORD((a & format.mask) >> (b & shift_mask)) break;
    case NJ_FN_LOGICAL_NOT: EACH_WORD(!a) break;
    case NJ_FN_LOGICAL_AND: EACH_WORD(a && b) break;
    case NJ_FN_LOGICAL_OR: EACH_WORD(a || b) break;
    case NJ_FN_LOGICAL_XOR: EACH_WORD(!a != !b) break;
    default: assert(!"not an operator on integers");
    }
}

/* Doubles are wide enough that the four basic operations on floats come out the same when rounded afterwards. */
static void apply_to_floats(const nj_application *batch, const nj_key *left, const nj_key *right, nj_key *restrict out)
{
    const unsigned word_bits = batch->word_bits;
    const size_t row_count = batch->row_count;
    switch (batch->call->function) {
    case NJ_FN_NEGATE: EACH_REAL(-a) break;
    case NJ_FN_ADD: EACH_REAL(a + b) break;
    case NJ_FN_SUBTRACT: EACH_REAL(a - b) break;
    case NJ_FN_MULTIPLY: EACH_REAL(a * b) break;
    case NJ_FN_DIVIDE: EACH_REAL(a / b) break;
    case NJ_FN_REMAINDER: EACH_REAL(fmod(a, b)) break;
    case NJ_FN_POWER: EACH_REAL(word_bits == 32 ? powf((float)a, (float)b) : pow(a, b)) break;
    default: assert(!"not an operator on floats");
    }
}

/* Keys are ordered as their values are, so this need not know the kind. */
static void apply_extreme(const nj_application *batch, nj_key *restrict out)
{
    const size_t row_count = batch->row_count;
    const bool least = batch->call->function == NJ_FN_MIN;
    memcpy(out, batch->arguments[0], row_count * sizeof *out);
    for (unsigned i = 1; i < batch->call->argument_count; i++) {
        const nj_key *other = batch->arguments[i];
        for (size_t row = 0; row < row_count; row++)
            out[row] = least ? NJ_MIN(out[row], other[row]) : NJ_MAX(out[row], other[row]);
    }
}

void nj_apply_arithmetic(const nj_application *batch)
{
    const nj_call *call = batch->call;
    const nj_key *left = batch->arguments[0], *right = batch->arguments[call->argument_count - 1];
    if (call->function == NJ_FN_MIN || call->function == NJ_FN_MAX)
        apply_extreme(batch, batch->out);
    else if (call->result_kind == NJ_FLOAT)
        apply_to_floats(batch, left, right, batch->out);
    else
        apply_to_integers(batch, left, right, batch->out);
}
