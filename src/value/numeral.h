/* Numbers as text, both ways, whatever the locale. */
#ifndef NJ_VALUE_NUMERAL_H
#define NJ_VALUE_NUMERAL_H

#include "value/type.h"

#include <locale.h>
#include <stddef.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "digits are handled eight to a little-endian word");

enum { NJ_NUMERAL_BYTES = 32 }; /* room for any number that is written */

#define NJ_EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

typedef enum nj_numeral { NJ_NUMERAL_OK, NJ_NUMERAL_MALFORMED, NJ_NUMERAL_OUT_OF_RANGE } nj_numeral;

/* Reads all of `text` as a value of a numeric kind. An integer may be signed, and begin with 0x or 0b. */
nj_numeral nj_numeral_parse(nj_kind kind, unsigned word_bits, const char *text, size_t length, nj_key *out);

/* These return the end of the text, and may overwrite the rest of NJ_NUMERAL_BYTES. Floats have the digits of "%.17g",
 * or of "%.9g" in 32 bits, as Soufflé's do. */
char *nj_numeral_format(nj_kind kind, unsigned word_bits, nj_key key, char *out);
char *nj_format_long_digits(uint64_t value, char *out);

/* Between these, the C library reads and writes numbers in the C locale on this thread. */
locale_t nj_enter_c_locale(void);
void nj_leave_c_locale(locale_t previous);

/* The eight decimal digits of a value below 10^8, one to a byte, the first lowest. */
static inline uint64_t nj_spread_digits(uint64_t value)
{
    uint64_t fours = value / 10000 | value % 10000 << 32;
    uint64_t high_twos = (fours * 10486 >> 20) & UINT64_C(0x0000007F0000007F);
    uint64_t twos = high_twos | (fours - 100 * high_twos) << 16;
    uint64_t tens = (twos * 103 >> 10) & UINT64_C(0x000F000F000F000F);
    return tens | (twos - 10 * tens) << 8;
}

/* The inverse. */
static inline uint64_t nj_gather_digits(uint64_t digits)
{
    digits = (digits * (10 * 256 + 1) >> 8) & UINT64_C(0x00FF00FF00FF00FF);
    digits = (digits * (100 * 65536 + 1) >> 16) & UINT64_C(0x0000FFFF0000FFFF);
    return digits * (10000 * (UINT64_C(1) << 32) + 1) >> 32;
}

static inline char *nj_format_digits(uint64_t value, char *out)
{
    if (value >= 100000000) return nj_format_long_digits(value, out);
    uint64_t digits = nj_spread_digits(value);
    unsigned zeros = (unsigned)__builtin_ctzll(digits | UINT64_C(1) << 56) / 8;
    digits = (digits | NJ_EACH_BYTE('0')) >> 8 * zeros;
    memcpy(out, &digits, sizeof digits);
    return out + 8 - zeros;
}

static inline char *nj_format_signed(int64_t value, char *out)
{
    *out = '-';
    return nj_format_digits(value < 0 ? -(uint64_t)value : (uint64_t)value, out + (value < 0));
}

#endif
