#include "datalog/syntax.h"

#include "value/function.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#define INFIX(spelling, precedence, function, kinds)                             \
    {                                                                            \
        spelling, NJ_INFIX, precedence, NJ_SYN_CALL, function, 2, 2, kinds, 0, 0 \
    }
#define PREFIX(spelling, function, kinds)                                 \
    {                                                                     \
        spelling, NJ_PREFIX, 10, NJ_SYN_CALL, function, 1, 1, kinds, 0, 0 \
    }
#define APPLIED(spelling, form, ...)               \
    {                                              \
        spelling, NJ_APPLIED, 0, form, __VA_ARGS__ \
    }

const nj_builtin nj_builtins[] = {
    INFIX("lor", 1, NJ_FN_LOGICAL_OR, NJ_MAY_INTEGER),
    INFIX("lxor", 2, NJ_FN_LOGICAL_XOR, NJ_MAY_INTEGER),
    INFIX("land", 3, NJ_FN_LOGICAL_AND, NJ_MAY_INTEGER),
    INFIX("bor", 4, NJ_FN_BIT_OR, NJ_MAY_INTEGER),
    INFIX("bxor", 5, NJ_FN_BIT_XOR, NJ_MAY_INTEGER),
    INFIX("band", 6, NJ_FN_BIT_AND, NJ_MAY_INTEGER),
    INFIX("bshl", 7, NJ_FN_SHIFT_LEFT, NJ_MAY_INTEGER),
    INFIX("bshr", 7, NJ_FN_SHIFT_RIGHT, NJ_MAY_INTEGER),
    INFIX("bshru", 7, NJ_FN_SHIFT_RIGHT_UNSIGNED, NJ_MAY_INTEGER),
    INFIX("+", 8, NJ_FN_ADD, NJ_MAY_PRIMITIVE),
    INFIX("-", 8, NJ_FN_SUBTRACT, NJ_MAY_NUMERIC),
    INFIX("*", 9, NJ_FN_MULTIPLY, NJ_MAY_NUMERIC),
    INFIX("/", 9, NJ_FN_DIVIDE, NJ_MAY_NUMERIC),
    INFIX("%", 9, NJ_FN_REMAINDER, NJ_MAY_INTEGER),
    INFIX("^", 11, NJ_FN_POWER, NJ_MAY_NUMERIC),
    PREFIX("-", NJ_FN_NEGATE, NJ_MAY_NUMBER | NJ_MAY_FLOAT),
    PREFIX("bnot", NJ_FN_BIT_NOT, NJ_MAY_INTEGER),
    PREFIX("lnot", NJ_FN_LOGICAL_NOT, NJ_MAY_INTEGER),
    APPLIED("min", NJ_SYN_CALL, NJ_FN_MIN, 2, NJ_MAX_ARITY, NJ_MAY_PRIMITIVE, 0, 0),
    APPLIED("max", NJ_SYN_CALL, NJ_FN_MAX, 2, NJ_MAX_ARITY, NJ_MAY_PRIMITIVE, 0, 0),
    APPLIED("cat", NJ_SYN_CALL, NJ_FN_CAT, 0, NJ_MAX_ARITY, NJ_MAY_SYMBOL, 0, 0),
    APPLIED("strlen", NJ_SYN_CALL, NJ_FN_STRLEN, 1, 1, NJ_MAY_SYMBOL, 0, NJ_MAY_NUMBER),
    APPLIED("substr", NJ_SYN_CALL, NJ_FN_SUBSTR, 3, 3, NJ_MAY_SYMBOL, NJ_MAY_NUMBER, NJ_MAY_SYMBOL),
    APPLIED("to_number", NJ_SYN_CALL, NJ_FN_CONVERT, 1, 1, NJ_MAY_PRIMITIVE, 0, NJ_MAY_NUMBER),
    APPLIED("to_unsigned", NJ_SYN_CALL, NJ_FN_CONVERT, 1, 1, NJ_MAY_PRIMITIVE, 0, NJ_MAY_UNSIGNED),
    APPLIED("to_float", NJ_SYN_CALL, NJ_FN_CONVERT, 1, 1, NJ_MAY_PRIMITIVE, 0, NJ_MAY_FLOAT),
    APPLIED("to_string", NJ_SYN_CALL, NJ_FN_CONVERT, 1, 1, NJ_MAY_PRIMITIVE, 0, NJ_MAY_SYMBOL),
    APPLIED("ord", NJ_SYN_ORD, 0, 1, 1, NJ_MAY_ANY, 0, NJ_MAY_NUMBER),
    APPLIED("range", NJ_SYN_RANGE, 0, 2, 3, NJ_MAY_NUMERIC, 0, 0),
    APPLIED("autoinc", NJ_SYN_AUTOINC, 0, 0, 0, 0, 0, NJ_MAY_NUMBER),
    APPLIED("recursive_iteration_cnt", NJ_SYN_ROUND, 0, 0, 0, 0, 0, NJ_MAY_UNSIGNED),
    {"match", NJ_PREDICATE, 0, NJ_SYN_CALL, NJ_FN_MATCH, 2, 2, NJ_MAY_SYMBOL, 0, NJ_MAY_NUMBER},
    {"contains", NJ_PREDICATE, 0, NJ_SYN_CALL, NJ_FN_CONTAINS, 2, 2, NJ_MAY_SYMBOL, 0, NJ_MAY_NUMBER},
    {":times", NJ_UNWRITTEN, 0, NJ_SYN_CALL, NJ_FN_SQUARE_ROOT, 1, 1, NJ_MAY_INTEGER, 0, 0},
};
const size_t nj_builtin_count = NJ_COUNT(nj_builtins);

int nj_builtin_find(nj_notation notation, const char *spelling, size_t length)
{
    for (size_t i = 0; i < NJ_COUNT(nj_builtins); i++) {
        const char *known = nj_builtins[i].spelling;
        if (*known == *spelling && nj_builtins[i].notation == notation && !strncmp(known, spelling, length) &&
            !known[length])
            return (int)i;
    }
    return -1;
}

void nj_suggestion_offer_builtins(nj_suggestion *suggestion)
{
    for (size_t i = 0; i < NJ_COUNT(nj_builtins); i++)
        if (nj_builtins[i].notation == NJ_APPLIED) nj_suggestion_offer(suggestion, nj_builtins[i].spelling);
}

static const char decimal_digits[] = "0123456789";

static int base_of(const char *text)
{
    if (text[0] != '0') return 10;
    return text[1] == 'x' ? 16 : text[1] == 'b' ? 2 : 10;
}

/* Soufflé reads an IPv4 address as the signed 32-bit number with those bytes. */
static bool read_address(const char *text, int32_t *out)
{
    uint32_t word = 0;
    for (int part = 0; part < 4; part++) {
        char *end = NULL;
        unsigned long byte = strtoul(text, &end, 10);
        if (byte > 255 || *end != (part < 3 ? '.' : '\0')) return false;
        word = word << 8 | (uint32_t)byte;
        text = end + 1;
    }
    *out = (int32_t)word;
    return true;
}

unsigned nj_number_kinds(const char *text)
{
    int base = base_of(text);
    const char *digits = base == 10 ? text : text + 2;
    const char *end = digits + strspn(digits, base == 10  ? decimal_digits
                                              : base == 2 ? "01"
                                                          : "0123456789abcdefABCDEF");
    if (end == digits) return 0;
    if (!*end) return NJ_MAY_NUMERIC;
    if (!strcmp(end, "u")) return NJ_MAY_UNSIGNED;
    if (base != 10 || *end != '.') return 0;
    if (!end[1 + strspn(end + 1, decimal_digits)]) return NJ_MAY_FLOAT;
    return read_address(text, &(int32_t){0}) ? NJ_MAY_NUMBER : 0;
}

/* The point becomes an exponent, as strtod would look for the locale's. */
static bool read_decimal(const char *text, unsigned word_bits, double *out)
{
    char spelling[1200]; /* more digits than the exact value of any double has */
    size_t whole = strcspn(text, ".");
    const char *fraction = text + whole + (text[whole] == '.');
    if (whole + strlen(fraction) > sizeof spelling - 8) return false;
    snprintf(spelling, sizeof spelling, "%.*s%se-%d", (int)whole, text, fraction, (int)strlen(fraction));
    *out = word_bits == 32 ? strtof(spelling, NULL) : strtod(spelling, NULL);
    return isfinite(*out);
}

bool nj_number_key(const nj_syntax *number, nj_kind kind, unsigned word_bits, nj_key *out)
{
    const char *text = number->text;
    bool is_negated = number->arg;
    int base = base_of(text);
    if (kind == NJ_FLOAT && base == 10) {
        double value = 0;
        if (!read_decimal(text, word_bits, &value)) return false;
        *out = nj_key_of_float(is_negated ? -value : value);
        return true;
    }
    int32_t address = 0;
    if (strchr(text, '.') && read_address(text, &address)) {
        *out = is_negated ? -(nj_key)address : address;
        return word_bits == 64 || *out <= INT32_MAX;
    }

    errno = 0;
    uint64_t magnitude = strtoull(base == 10 ? text : text + 2, NULL, base), largest = UINT64_MAX >> (64 - word_bits);
    if (errno) return false;
    if (kind == NJ_FLOAT) {
        double value = word_bits == 32 ? (float)magnitude : (double)magnitude;
        *out = nj_key_of_float(is_negated ? -value : value);
        return true;
    }
    *out = kind == NJ_UNSIGNED ? nj_key_of_unsigned(magnitude) : (nj_key)(is_negated ? 0 - magnitude : magnitude);
    return kind == NJ_UNSIGNED ? !is_negated && magnitude <= largest : magnitude <= largest / 2 + is_negated;
}
