/* The encodings of a state file: little-endian words, variable-length integers (LEB128) and counted strings.
 * A failure sticks, and later calls do nothing, so a whole structure needs one check. */
#ifndef NJ_STATE_BYTES_H
#define NJ_STATE_BYTES_H

#include "value/values.h"

enum { NJ_NUMBER_BYTES = 10 }; /* the most that one takes */

/* Ready once `cx` is set and the rest is zero. Free `bytes` with NJ_VEC_CLEAR. */
typedef struct nj_encoder {
    nj_ctx *cx;
    nj_text bytes;
    nj_status status;
} nj_encoder;

void nj_put_bytes(nj_encoder *out, const void *bytes, size_t length);
void nj_put_word(nj_encoder *out, uint64_t word);
void nj_put_number(nj_encoder *out, uint64_t number);
void nj_put_string(nj_encoder *out, const char *text, size_t length);

/* So that numbers near zero are short, whatever their sign. */
static inline uint64_t nj_zigzag(int64_t number)
{
    return (uint64_t)number << 1 ^ -(uint64_t)(number < 0);
}

static inline int64_t nj_unzigzag(uint64_t code)
{
    return (int64_t)(code >> 1 ^ -(code & 1));
}

/* Returns the end of what it wrote. */
static inline char *nj_write_number(char *at, uint64_t number)
{
    for (; number >= 0x80; number >>= 7) *at++ = (char)(number | 0x80);
    *at++ = (char)number;
    return at;
}

void nj_write_word(void *at, uint64_t word);
uint64_t nj_read_word(const void *at);

/* Once it has failed it gives zeros and empty strings. */
typedef struct nj_decoder {
    const char *at, *end;
    bool failed;
} nj_decoder;

static inline nj_decoder nj_decoder_of(const char *bytes, size_t length)
{
    return length ? (nj_decoder){bytes, bytes + length, false} : (nj_decoder){0};
}

static inline uint64_t nj_decoder_fail(nj_decoder *in)
{
    in->at = in->end;
    in->failed = true;
    return 0;
}

static inline bool nj_decoder_has_more(const nj_decoder *in)
{
    return in->at != in->end;
}

static inline uint64_t nj_get_number(nj_decoder *in)
{
    uint64_t number = 0;
    for (unsigned shift = 0; in->at != in->end && shift < 64; shift += 7) {
        unsigned char byte = (unsigned char)*in->at++;
        number |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80) return number;
    }
    return nj_decoder_fail(in);
}

static inline uint64_t nj_get_at_most(nj_decoder *in, uint64_t most)
{
    uint64_t number = nj_get_number(in);
    return number <= most ? number : nj_decoder_fail(in);
}

/* A count of things that each take at least a byte, and so is safe to allocate for. */
size_t nj_get_count(nj_decoder *in);

uint64_t nj_get_word(nj_decoder *in);

/* These point into the decoder's bytes. */
nj_slice nj_get_bytes(nj_decoder *in, size_t length);
nj_slice nj_get_string(nj_decoder *in);

#endif
