#include "io/regular.h"

#include "io/causes.h"
#include "value/numeral.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { BLOCK_BYTES = 64 };

static inline uint64_t load_word(const char *at)
{
    uint64_t word = 0;
    memcpy(&word, at, sizeof word);
    return word;
}

/* Not zero if some byte is above 9. */
static inline uint64_t non_digits(uint64_t digits)
{
    return ((digits + NJ_EACH_BYTE(0x76)) | digits) & NJ_EACH_BYTE(0x80);
}

#ifdef __SSE2__

/* A bit for each delimiter and newline. */
static inline uint64_t find_separators(const char *block, char delimiter, size_t *newline_count)
{
    uint64_t found = 0;
    __m128i counts = _mm_setzero_si128();
    for (int at = 0; at < BLOCK_BYTES; at += 16) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)(block + at));
        __m128i newlines = _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\n'));
        counts = _mm_sub_epi8(counts, newlines);
        found |= (uint64_t)_mm_movemask_epi8(_mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(delimiter)), newlines))
                 << at;
    }
    counts = _mm_add_epi8(counts, _mm_srli_si128(counts, 8));
    *newline_count += (size_t)_mm_cvtsi128_si32(_mm_sad_epu8(counts, _mm_setzero_si128()));
    return found;
}

/* Turns two words of eight digits each into keys. */
static inline void gather_pair(nj_key *words, nj_key zero)
{
    __m128i digits = _mm_loadu_si128((const __m128i *)words);
    __m128i twos = _mm_srli_epi16(_mm_mullo_epi16(digits, _mm_set1_epi16(10 * 256 + 1)), 8);
    __m128i fours = _mm_madd_epi16(twos, _mm_set1_epi32(1 << 16 | 100));
    __m128i eights = _mm_add_epi64(_mm_mul_epu32(fours, _mm_set1_epi32(10000)), _mm_srli_epi64(fours, 32));
    _mm_storeu_si128((__m128i *)words, _mm_xor_si128(eights, _mm_set1_epi64x(zero)));
}

#else

static inline uint64_t zero_bytes(uint64_t word)
{
    return ~(((word & NJ_EACH_BYTE(0x7F)) + NJ_EACH_BYTE(0x7F)) | word) & NJ_EACH_BYTE(0x80);
}

static inline uint64_t find_separators(const char *block, char delimiter, size_t *newline_count)
{
    uint64_t found = 0, counts = 0;
    for (int at = 0; at < BLOCK_BYTES; at += 8) {
        uint64_t word = load_word(block + at), newlines = zero_bytes(word ^ NJ_EACH_BYTE('\n'));
        uint64_t hits = zero_bytes(word ^ NJ_EACH_BYTE((unsigned char)delimiter)) | newlines;
        counts += newlines >> 7;
        found |= (hits * UINT64_C(0x0002040810204081) >> 56) << at;
    }
    *newline_count += (size_t)(counts * NJ_EACH_BYTE(1) >> 56);
    return found;
}

static inline void gather_pair(nj_key *words, nj_key zero)
{
    for (int i = 0; i < 2; i++) words[i] = zero ^ (nj_key)nj_gather_digits((uint64_t)words[i]);
}

#endif

/* Drops the hits on the first byte of a longer delimiter that do not begin one. `*free_at` is where the last ended. */
static uint64_t keep_whole_delimiters(const char *block, uint64_t found, nj_slice delimiter, const char **free_at)
{
    for (uint64_t rest = found; rest; rest &= rest - 1) {
        const char *hit = block + __builtin_ctzll(rest);
        if (*hit == '\n') continue;
        size_t matched = hit >= *free_at;
        while (matched && matched < delimiter.length)
            matched = hit[matched] == delimiter.text[matched] ? matched + 1 : 0;
        if (matched)
            *free_at = hit + matched;
        else
            found ^= rest & -rest;
    }
    return found;
}

/* Sets `starts` to 0 and then to just after the first byte of each separator, for up to `wanted` fields. Returns the
 * number of lines among them if each has `stride` fields, and otherwise 0. */
static size_t find_lines(nj_slice text, nj_slice delimiter, size_t stride, size_t wanted, uint32_t *starts)
{
    size_t count = 0, newline_count = 0;
    const char *free_at = text.text;
    char first_byte = *delimiter.text;
    starts[0] = 0;
    for (uint32_t at = 0; at < text.length && count < wanted; at += BLOCK_BYTES) {
        uint64_t found = find_separators(text.text + at, first_byte, &newline_count);
        if (delimiter.length > 1) found = keep_whole_delimiters(text.text + at, found, delimiter, &free_at);
        for (; found; found &= found - 1) starts[++count] = at + 1 + (uint32_t)__builtin_ctzll(found);
    }
    size_t line_count = NJ_MIN(count, wanted) / stride;
    for (; count > line_count * stride; count--) newline_count -= text.text[starts[count] - 1] == '\n';
    for (; count; count -= stride)
        if (text.text[starts[count] - 1] != '\n') return 0;
    return newline_count == line_count ? line_count : 0;
}

/* One field of each row of a batch. */
typedef struct strip {
    const char *text;
    const uint32_t *starts;
    size_t stride, row_count;
    size_t skipped;   /* the rest of the delimiter before it */
    bool has_returns; /* it is the last, and some line may end with CR LF */
} strip;

static inline nj_slice strip_cell(const strip *s, size_t row)
{
    const uint32_t *start = s->starts + row * s->stride;
    nj_slice cell = {s->text + s->skipped + start[0], start[1] - start[0] - (s->skipped + 1)};
    if (s->has_returns) cell.length -= cell.length && cell.text[cell.length - 1] == '\r';
    return cell;
}

/* One to eight bytes as digits, after leading zeros. */
static inline uint64_t load_digits(const char *text, size_t length)
{
    return (load_word(text) ^ NJ_EACH_BYTE('0')) << (64 - 8 * length);
}

static inline bool read_digits(const char *text, size_t length, uint64_t *out)
{
    uint64_t digits = load_digits(text, length);
    *out = nj_gather_digits(digits);
    return !non_digits(digits);
}

/* The commonest column, with up to eight digits in every row, takes a few short loops. */
static bool convert_short_integers(strip s, nj_key zero, nj_key *restrict keys)
{
    for (size_t row = 0; row < s.row_count; row++) {
        nj_slice cell = strip_cell(&s, row);
        if (cell.length - 1 >= 8) return false;
        keys[row] = (nj_key)load_digits(cell.text, cell.length);
    }
    uint64_t strangers = 0;
    for (size_t row = 0; row < s.row_count; row++) strangers |= non_digits((uint64_t)keys[row]);
    if (strangers) return false;
    size_t row = 0;
    for (; row + 2 <= s.row_count; row += 2) gather_pair(keys + row, zero);
    if (row < s.row_count) keys[row] = zero ^ (nj_key)nj_gather_digits((uint64_t)keys[row]);
    return true;
}

/* Takes 1 to 20 digits whose value fits. */
static inline bool read_magnitude(const char *at, size_t length, uint64_t *out)
{
    size_t leading = (length - 1) % 8 + 1;
    if (length - 1 >= 20 || !read_digits(at, leading, out)) return false;
    for (size_t done = leading; done < length; done += 8) {
        uint64_t more = 0;
        if (!read_digits(at + done, 8, &more) || __builtin_mul_overflow(*out, 100000000, out) ||
            __builtin_add_overflow(*out, more, out))
            return false;
    }
    return true;
}

static nj_status convert_integers(nj_ctx *cx, nj_loader *loader, unsigned column, strip s)
{
    nj_key *keys = loader->columns[column].keys;
    bool is_signed = loader->columns[column].type->kind == NJ_NUMBER;
    nj_key zero = is_signed ? 0 : nj_key_of_unsigned(0);
    if (convert_short_integers(s, zero, keys)) return NJ_OK;
    uint64_t most = UINT64_MAX >> (64 - nj_values_word_bits(loader->parser.values) + is_signed);
    for (size_t row = 0; row < s.row_count; row++) {
        nj_slice cell = strip_cell(&s, row);
        uint64_t negative = is_signed & (*cell.text == '-'), magnitude = 0;
        if (read_magnitude(cell.text + negative, cell.length - negative, &magnitude) && magnitude <= most)
            keys[row] = zero ^ (nj_key)((magnitude ^ -negative) + negative);
        else
            NJ_TRY(nj_loader_parse(cx, loader, column, row, cell));
    }
    return NJ_OK;
}

/* Takes 1 to 7 digits, a point and 1 to 8 more. They and their scale are exact as doubles, so there is one rounding. */
static inline bool read_short_decimal(const char *at, size_t length, double *out)
{
    static const uint32_t scales[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
    size_t point = (size_t)__builtin_ctzll(non_digits(load_word(at) ^ NJ_EACH_BYTE('0')) | UINT64_C(1) << 63) / 8;
    size_t places = length - point - 1;
    uint64_t whole = 0, fraction = 0;
    if (!point || places - 1 >= 8 || at[point] != '.' || !read_digits(at, point, &whole) ||
        !read_digits(at + point + 1, places, &fraction))
        return false;
    *out = (double)(int64_t)(whole * scales[places] + fraction) / scales[places];
    return true;
}

static nj_status convert_doubles(nj_ctx *cx, nj_loader *loader, unsigned column, strip s)
{
    nj_key *keys = loader->columns[column].keys;
    for (size_t row = 0; row < s.row_count; row++) {
        nj_slice cell = strip_cell(&s, row);
        bool negative = cell.length && *cell.text == '-';
        double size = 0;
        if (read_short_decimal(cell.text + negative, cell.length - negative, &size))
            keys[row] = nj_key_of_float(size * (1 - 2 * negative));
        else
            NJ_TRY(nj_loader_parse(cx, loader, column, row, cell));
    }
    return NJ_OK;
}

static nj_status convert(nj_ctx *cx, nj_loader *loader, unsigned column, strip s)
{
    const nj_loaded_column *target = &loader->columns[column];
    nj_kind kind = target->type->kind;
    if ((kind == NJ_NUMBER || kind == NJ_UNSIGNED) && !target->type->is_adt)
        return convert_integers(cx, loader, column, s);
    if (kind == NJ_FLOAT && nj_values_word_bits(loader->parser.values) == 64)
        return convert_doubles(cx, loader, column, s);
    if (kind != NJ_SYMBOL)
        for (size_t row = 0; row < s.row_count; row++)
            NJ_TRY(nj_loader_parse(cx, loader, column, row, strip_cell(&s, row)));
    else if (target->texts)
        for (size_t row = 0; row < s.row_count; row++) target->texts[row] = strip_cell(&s, row);
    return NJ_OK;
}

/* Among the symbols of the first rows of the batch, which come from `text`. In ASCII only a space can be one. */
static bool has_hidden_difference(const nj_loader *loader, size_t row_count, nj_slice text)
{
    bool is_ascii = nj_is_ascii(text);
    for (unsigned column = 0; column < loader->input->file->directive->arity; column++) {
        const nj_slice *symbols = loader->columns[column].texts;
        for (size_t row = 0; symbols && row < row_count; row++)
            if ((!is_ascii || nj_has_outer_space(symbols[row])) && nj_hidden_difference(symbols[row])) return true;
    }
    return false;
}

nj_status nj_read_regular_batch(nj_ctx *cx, nj_line_reader *reader, const char **at, const char *end)
{
    const nj_file *file = reader->splitter.file;
    nj_slice text = {*at, (size_t)(end - *at)};
    size_t stride = reader->layout->field_count, wanted = NJ_MIN(reader->loader.capacity * stride, text.length);
    NJ_TRY(NJ_RESERVE(cx, reader->starts, wanted + BLOCK_BYTES + 1));
    strip lines = {.text = text.text, .starts = reader->starts.items, .stride = stride};
    lines.row_count = find_lines(text, file->delimiter, stride, wanted, reader->starts.items);
    if (!lines.row_count) return NJ_OK;
    size_t length = lines.starts[lines.row_count * stride];
    for (unsigned field = 0; field < file->field_count; field++) {
        int column = file->column_of_field[field];
        if (column == NJ_UNUSED_FIELD) continue;
        strip s = lines;
        s.starts += field;
        s.skipped = field ? file->delimiter.length - 1 : 0;
        s.has_returns = field + 1 == stride && memchr(text.text, '\r', length);
        nj_status rc = convert(cx, &reader->loader, (unsigned)column, s);
        if (rc != NJ_OK) return rc == NJ_INVALID ? NJ_OK : rc;
    }
    if (reader->layout->doubts_symbols &&
        has_hidden_difference(&reader->loader, lines.row_count, (nj_slice){text.text, length}))
        return NJ_OK;
    reader->loader.count = lines.row_count;
    reader->line_count += lines.row_count;
    *at += length;
    return NJ_OK;
}
