#include "state/bytes.h"

void nj_write_word(void *at, uint64_t word)
{
    for (unsigned i = 0; i < sizeof word; i++) ((unsigned char *)at)[i] = (unsigned char)(word >> 8 * i);
}

uint64_t nj_read_word(const void *at)
{
    uint64_t word = 0;
    for (unsigned i = 0; i < sizeof word; i++) word |= (uint64_t)((const unsigned char *)at)[i] << 8 * i;
    return word;
}

void nj_put_bytes(nj_encoder *out, const void *bytes, size_t length)
{
    if (out->status == NJ_OK && length) out->status = nj_text_append(out->cx, &out->bytes, bytes, length);
}

void nj_put_word(nj_encoder *out, uint64_t word)
{
    char bytes[sizeof word];
    nj_write_word(bytes, word);
    nj_put_bytes(out, bytes, sizeof bytes);
}

void nj_put_number(nj_encoder *out, uint64_t number)
{
    char bytes[NJ_NUMBER_BYTES];
    nj_put_bytes(out, bytes, (size_t)(nj_write_number(bytes, number) - bytes));
}

void nj_put_string(nj_encoder *out, const char *text, size_t length)
{
    nj_put_number(out, length);
    nj_put_bytes(out, text, length);
}

size_t nj_get_count(nj_decoder *in)
{
    uint64_t count = nj_get_number(in);
    return count <= (uint64_t)(in->end - in->at) ? count : nj_decoder_fail(in);
}

nj_slice nj_get_bytes(nj_decoder *in, size_t length)
{
    if (length > (size_t)(in->end - in->at)) length = nj_decoder_fail(in);
    if (!length) return (nj_slice){"", 0};
    in->at += length;
    return (nj_slice){in->at - length, length};
}

uint64_t nj_get_word(nj_decoder *in)
{
    nj_slice bytes = nj_get_bytes(in, sizeof(uint64_t));
    return bytes.length ? nj_read_word(bytes.text) : 0;
}

nj_slice nj_get_string(nj_decoder *in)
{
    return nj_get_bytes(in, nj_get_count(in));
}
