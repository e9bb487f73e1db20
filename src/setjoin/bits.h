/* Streams of bits, lowest first. A failure is latched, so that a caller checks once: a writer that has run out of
 * memory writes no more, and a reader that has passed the end or met nonsense gives zeros. */
#ifndef NJ_SETJOIN_BITS_H
#define NJ_SETJOIN_BITS_H

#include "base/text.h"
#include "kernel/kernels.h"

/* Ready once `cx` is set and the rest is zero. */
typedef struct nj_bit_writer {
    nj_ctx *cx;
    NJ_VEC(uint64_t) words;
    uint64_t bit_count;
    bool failed;
} nj_bit_writer;

/* Sixteen bytes past the end must be readable. */
typedef struct nj_bit_reader {
    const char *bytes;
    uint64_t bit_count, at;
    bool failed;
} nj_bit_reader;

/* `value` fits `width` bits, at most 64. */
void nj_put_bits(nj_bit_writer *writer, uint64_t value, unsigned width);
uint64_t nj_get_bits(nj_bit_reader *reader, unsigned width);

void nj_put_unary(nj_bit_writer *writer, uint64_t value);
uint64_t nj_get_unary(nj_bit_reader *reader);

/* Any number, in about twice its width; those of up to `usual` bits take one more than that. */
void nj_put_sized(nj_bit_writer *writer, uint64_t value, unsigned usual);
uint64_t nj_get_sized(nj_bit_reader *reader, unsigned usual);

static inline unsigned nj_sized_bits(unsigned width, unsigned usual)
{
    return width <= usual ? 1 + usual : 2 * width - usual;
}

static inline void nj_put_natural(nj_bit_writer *writer, uint64_t value)
{
    nj_put_sized(writer, value, 0);
}

/* Latches a failure unless `holds`, and returns whether all is still well. */
static inline bool nj_expect(nj_bit_reader *reader, bool holds)
{
    return !(reader->failed |= !holds);
}

static inline uint64_t nj_get_natural(nj_bit_reader *reader, uint64_t most)
{
    uint64_t value = nj_get_sized(reader, 0);
    return nj_expect(reader, value <= most) ? value : 0;
}

static inline uint64_t nj_bits_left(const nj_bit_reader *reader)
{
    return reader->failed ? 0 : reader->bit_count - reader->at;
}

#endif
