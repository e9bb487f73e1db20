#include "setjoin/bits.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "words are sent as they lie in memory");

static uint64_t low_bits(uint64_t value, unsigned width)
{
    return width < 64 ? value & ((UINT64_C(1) << width) - 1) : value;
}

void nj_put_bits(nj_bit_writer *writer, uint64_t value, unsigned width)
{
    size_t word = writer->bit_count / 64;
    unsigned used = writer->bit_count % 64;
    if (writer->failed || (writer->failed = NJ_RESERVE(writer->cx, writer->words, word + 2) != NJ_OK)) return;
    uint64_t *words = writer->words.items + word;
    words[0] = used ? words[0] | value << used : value;
    words[1] = used ? value >> (64 - used) : 0;
    writer->bit_count += width;
}

static uint64_t peek(const nj_bit_reader *reader)
{
    uint64_t words[2];
    unsigned skipped = reader->at % 8;
    memcpy(words, reader->bytes + reader->at / 8, sizeof words);
    return skipped ? words[0] >> skipped | words[1] << (64 - skipped) : words[0];
}

uint64_t nj_get_bits(nj_bit_reader *reader, unsigned width)
{
    if (!nj_expect(reader, width <= nj_bits_left(reader))) return 0;
    uint64_t value = low_bits(peek(reader), width);
    reader->at += width;
    return value;
}

void nj_put_unary(nj_bit_writer *writer, uint64_t value)
{
    for (; value >= 64; value -= 64) nj_put_bits(writer, 0, 64);
    nj_put_bits(writer, UINT64_C(1) << value, (unsigned)value + 1);
}

uint64_t nj_get_unary(nj_bit_reader *reader)
{
    for (uint64_t value = 0; !reader->failed; value += 64) {
        uint64_t word = peek(reader);
        unsigned length = word ? (unsigned)__builtin_ctzll(word) + 1 : 64;
        if (!nj_expect(reader, length <= nj_bits_left(reader))) break;
        reader->at += length;
        if (word) return value + length - 1;
    }
    return 0;
}

void nj_put_sized(nj_bit_writer *writer, uint64_t value, unsigned usual)
{
    unsigned width = nj_bit_width(value), stored = width <= usual ? usual : width - 1;
    nj_put_unary(writer, width <= usual ? 0 : width - usual);
    nj_put_bits(writer, low_bits(value, stored), stored);
}

uint64_t nj_get_sized(nj_bit_reader *reader, unsigned usual)
{
    uint64_t extra = nj_get_unary(reader);
    if (!nj_expect(reader, usual + extra <= 64)) return 0;
    if (!extra) return nj_get_bits(reader, usual);
    unsigned stored = usual + (unsigned)extra - 1;
    return nj_get_bits(reader, stored) | UINT64_C(1) << stored;
}
