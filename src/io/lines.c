#include "io/lines.h"

#include "io/causes.h"
#include "value/numeral.h"

#include <inttypes.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { BLOCK_BYTES = 64 };

void nj_line_reader_clear(nj_ctx *cx, nj_line_reader *reader)
{
    nj_loader_clear(cx, &reader->loader);
    nj_splitter_clear(cx, &reader->splitter);
    NJ_VEC_CLEAR(cx, reader->starts);
    NJ_VEC_CLEAR(cx, reader->unescaped);
}

/* The fast path */

static inline uint64_t load_word(const char *at)
{
    uint64_t word = 0;
    memcpy(&word, at, sizeof word);
    return word;
}

#ifdef __SSE2__
static inline uint64_t find_separators(const char *block, char delimiter)
{
    uint64_t found = 0;
    for (int at = 0; at < BLOCK_BYTES; at += 16) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)(block + at));
        __m128i hits =
            _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(delimiter)), _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\n')));
        found |= (uint64_t)_mm_movemask_epi8(hits) << at;
    }
    return found;
}
#else
static inline uint64_t zero_bytes(uint64_t word)
{
    return ~(((word & NJ_EACH_BYTE(0x7F)) + NJ_EACH_BYTE(0x7F)) | word) & NJ_EACH_BYTE(0x80);
}

static inline uint64_t find_separators(const char *block, char delimiter)
{
    uint64_t found = 0;
    for (int at = 0; at < BLOCK_BYTES; at += 8) {
        uint64_t word = load_word(block + at);
        uint64_t hits =
            zero_bytes(word ^ NJ_EACH_BYTE((unsigned char)delimiter)) | zero_bytes(word ^ NJ_EACH_BYTE('\n'));
        found |= (hits * UINT64_C(0x0002040810204081) >> 56) << at;
    }
    return found;
}
#endif

/* Sets where each field starts, and where the next would. Returns how many are whole, which may exceed `wanted`. */
static size_t find_starts(nj_slice text, char delimiter, size_t wanted, uint32_t *starts)
{
    size_t count = 0;
    starts[0] = 0;
    for (uint32_t at = 0; at < text.length && count < wanted; at += BLOCK_BYTES)
        for (uint64_t found = find_separators(text.text + at, delimiter); found; found &= found - 1)
            starts[++count] = at + 1 + (uint32_t)__builtin_ctzll(found);
    return count;
}

/* One field of each row of a batch. */
typedef struct strip {
    const char *text;
    const uint32_t *starts;
    size_t stride, row_count;
    bool has_returns; /* some line ends with CR LF */
} strip;

static inline nj_slice strip_cell(const strip *s, size_t row)
{
    const uint32_t *start = s->starts + row * s->stride;
    nj_slice cell = {s->text + start[0], start[1] - start[0] - 1};
    if (s->has_returns) cell.length -= cell.length && cell.text[cell.length - 1] == '\r';
    return cell;
}

/* Whether each line has exactly `stride` fields. */
static bool is_regular(strip *s)
{
    const uint32_t *ends = s->starts + 1;
    unsigned irregular = 0, returns = 0;
    for (size_t field = 0; field + 1 < s->stride; field++)
        for (size_t row = 0; row < s->row_count; row++) irregular |= s->text[ends[row * s->stride + field] - 1] == '\n';
    for (size_t row = 0; row < s->row_count; row++) {
        uint32_t end = ends[(row + 1) * s->stride - 1];
        irregular |= s->text[end - 1] != '\n';
        returns |= s->text[end - 1 - (end > 1)] == '\r';
    }
    s->has_returns = returns;
    return !irregular;
}

/* Of one to eight bytes. */
static inline bool read_digits(const char *text, size_t length, uint64_t *out)
{
    uint64_t digits = (load_word(text) ^ NJ_EACH_BYTE('0')) << (64 - 8 * length);
    *out = nj_gather_digits(digits);
    return !(((digits + NJ_EACH_BYTE(0x76)) | digits) & NJ_EACH_BYTE(0x80));
}

/* Takes up to 18 digits and a minus. */
static inline bool read_integer(nj_slice cell, int64_t *out)
{
    bool negative = *cell.text == '-';
    const char *at = cell.text + negative;
    size_t length = cell.length - negative, leading = (length - 1) % 8 + 1;
    uint64_t value = 0, more = 0;
    if (length - 1 >= 18 || !read_digits(at, leading, &value)) return false;
    for (size_t done = leading; done < length; done += 8) {
        if (!read_digits(at + done, 8, &more)) return false;
        value = value * 100000000 + more;
    }
    *out = negative ? -(int64_t)value : (int64_t)value;
    return true;
}

static nj_status convert_integers(nj_ctx *cx, nj_loader *loader, unsigned column, strip s)
{
    nj_key *keys = loader->columns[column].keys;
    bool is_signed = loader->columns[column].type->kind == NJ_NUMBER;
    bool is_narrow = nj_values_word_bits(loader->parser.values) == 32;
    nj_key zero = is_signed ? 0 : nj_key_of_unsigned(0);
    int64_t least = !is_signed ? 0 : is_narrow ? INT32_MIN : INT64_MIN;
    int64_t most = !is_narrow ? INT64_MAX : is_signed ? INT32_MAX : UINT32_MAX;
    for (size_t row = 0; row < s.row_count; row++) {
        nj_slice cell = strip_cell(&s, row);
        uint64_t small = 0;
        int64_t value = 0;
        if (__builtin_expect(cell.length - 1 < 8 && read_digits(cell.text, cell.length, &small), true))
            keys[row] = zero ^ (nj_key)small;
        else if (read_integer(cell, &value) && value >= least && value <= most)
            keys[row] = zero ^ value;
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
    if (kind != NJ_SYMBOL)
        for (size_t row = 0; row < s.row_count; row++)
            NJ_TRY(nj_loader_parse(cx, loader, column, row, strip_cell(&s, row)));
    else if (target->texts)
        for (size_t row = 0; row < s.row_count; row++) target->texts[row] = strip_cell(&s, row);
    return NJ_OK;
}

/* Fills the empty batch and moves `*at` past it, or changes nothing. */
static nj_status read_regular_batch(nj_ctx *cx, nj_line_reader *reader, const char **at, const char *end)
{
    const nj_file *file = reader->splitter.file;
    nj_slice text = {*at, (size_t)(end - *at)};
    size_t stride = reader->layout->field_count, wanted = NJ_MIN(reader->loader.capacity * stride, text.length);
    NJ_TRY(NJ_RESERVE(cx, reader->starts, wanted + BLOCK_BYTES + 1));
    size_t found = find_starts(text, *file->delimiter.text, wanted, reader->starts.items);
    strip lines = {text.text, reader->starts.items, stride, NJ_MIN(found, wanted) / stride, false};
    if (!lines.row_count || !is_regular(&lines)) return NJ_OK;
    for (unsigned field = 0; field < file->field_count; field++) {
        if (file->column_of_field[field] == NJ_UNUSED_FIELD) continue;
        strip s = lines;
        s.starts += field;
        s.has_returns &= field + 1 == stride;
        nj_status rc = convert(cx, &reader->loader, (unsigned)file->column_of_field[field], s);
        if (rc != NJ_OK) return rc == NJ_INVALID ? NJ_OK : rc;
    }
    reader->loader.count = lines.row_count;
    reader->line_count += lines.row_count;
    *at += lines.starts[lines.row_count * stride];
    return NJ_OK;
}

/* Row by row */

/* Places the failure just recorded at some text of the row that was split last. */
static nj_status locate(nj_ctx *cx, const nj_line_reader *reader, nj_slice text)
{
    const char *line = reader->splitter.row.text;
    uint64_t number = reader->line_count + 1;
    for (const char *at = line; at < text.text; at++) {
        if (*at != '\n') continue;
        line = at + 1;
        number++;
    }
    nj_locate(cx, (nj_span){nj_file_label(reader->splitter.file), line, 0, (uint32_t)(text.text - line) + 1,
                            (uint32_t)text.length});
    cx->error.line = number;
    return cx->error.status;
}

static void warn(nj_ctx *cx, const nj_line_reader *reader)
{
    locate(cx, reader, reader->splitter.row);
    nj_file_warn(cx, reader->splitter.file);
}

static bool is_blank_from(const nj_splitter *row, size_t field)
{
    for (; field < row->cells.count; field++)
        if (nj_slice_trim(row->cells.items[field].text).length) return false;
    return true;
}

static bool holds_only_symbols(const nj_file *file)
{
    for (unsigned i = 0; i < file->directive->arity; i++)
        if (file->directive->columns[i].type->kind != NJ_SYMBOL) return false;
    return true;
}

bool nj_empty_line_is_row(const nj_file *file)
{
    return file->field_count == 1 && holds_only_symbols(file);
}

/* A blank line is skipped unless it can be a row, of blank symbols. */
static bool is_filler(const nj_line_reader *reader)
{
    const nj_splitter *row = &reader->splitter;
    const nj_layout *layout = reader->layout;
    if (!is_blank_from(row, 0)) return false;
    if (row->file->rfc4180 && memchr(row->row.text, '"', row->row.length)) return false;
    size_t needed = layout->has_surplus ? layout->field_count : row->file->field_count;
    return layout->awaits_header || row->cells.count < needed || !holds_only_symbols(row->file);
}

static nj_status fail_at_quote(nj_ctx *cx, const nj_line_reader *reader)
{
    const nj_splitter *row = &reader->splitter;
    nj_slice text = row->cells.items[row->cells.count - 1].text;
    nj_fail(cx, NJ_INVALID, "bad-quoting", "column %zu of %s: %s %s", row->cells.count, row->file->directive->relation,
            nj_show(text).text,
            row->quoting == NJ_QUOTE_UNCLOSED ? "has no closing quote" : "has no delimiter after its closing quote");
    nj_hint(cx, "A quote inside quotes is written twice, as in \"5\"\" disk\". The delimiter is %s.",
            nj_show(row->file->delimiter).text);
    return locate(cx, reader, (nj_slice){text.text - 1, text.length + 1});
}

static nj_status check_width(nj_ctx *cx, const nj_line_reader *reader)
{
    const nj_splitter *row = &reader->splitter;
    const nj_file *file = row->file;
    const nj_layout *layout = reader->layout;
    size_t count = row->cells.count;
    const char *plural = count == 1 ? "" : "s";
    nj_slice place = {row->row.text + row->row.length, 0};
    if (count < file->field_count) {
        size_t missing = count;
        while (file->column_of_field[missing] == NJ_UNUSED_FIELD) missing++;
        nj_fail(cx, NJ_INVALID, "ragged-row", "column %zu (%s) of %s is missing: the row %s has %zu column%s, not %u",
                missing + 1, file->directive->columns[file->column_of_field[missing]].name, file->directive->relation,
                nj_show(row->row).text, count, plural, file->field_count);
        nj_hint_at_row_width(cx, row, file->field_count, !layout->field_count);
        return locate(cx, reader, place);
    }
    if (!layout->field_count || count == layout->field_count) return NJ_OK;
    if (!layout->has_surplus && is_blank_from(row, file->field_count)) return NJ_OK; /* delimiters at the end */
    if (count > layout->field_count) place = row->cells.items[layout->field_count].text;
    nj_fail(cx, NJ_INVALID, "ragged-row", "the row %s of %s has %zu column%s, but line %" PRIu64 " has %zu",
            nj_show(row->row).text, file->directive->relation, count, plural, layout->first_line, layout->field_count);
    nj_hint_at_row_width(cx, row, layout->field_count, false);
    return locate(cx, reader, place);
}

static nj_status load_cell(nj_ctx *cx, nj_line_reader *reader, unsigned column, nj_cell cell)
{
    if (!cell.has_pairs) return nj_loader_parse(cx, &reader->loader, column, reader->loader.count, cell.text);
    NJ_TRY(NJ_RESERVE(cx, reader->unescaped, cell.text.length));
    size_t length = 0;
    for (size_t at = 0; at < cell.text.length; at += 1 + (cell.text.text[at] == '"'))
        reader->unescaped.items[length++] = cell.text.text[at];
    return nj_loader_parse_copy(cx, &reader->loader, column, (nj_slice){reader->unescaped.items, length});
}

static nj_status load_row(nj_ctx *cx, nj_line_reader *reader)
{
    const nj_splitter *row = &reader->splitter;
    const nj_file *file = row->file;
    nj_layout *layout = reader->layout;
    if (row->quoting != NJ_QUOTES_FINE) return fail_at_quote(cx, reader);
    if (is_filler(reader)) return NJ_OK;
    if (layout->awaits_header) {
        layout->awaits_header = false;
        if (nj_doubt_header(cx, row)) warn(cx, reader);
        return NJ_OK;
    }
    NJ_TRY(check_width(cx, reader));
    for (unsigned field = 0; field < file->field_count; field++) {
        int column = file->column_of_field[field];
        nj_cell cell = row->cells.items[field];
        if (column == NJ_UNUSED_FIELD || load_cell(cx, reader, (unsigned)column, cell) == NJ_OK) continue;
        if (nj_loader_explain(cx, &reader->loader, (unsigned)column, field, cell.text) != NJ_INVALID)
            return cx->error.status;
        nj_hint_at_stray_row(cx, row, !layout->field_count);
        return locate(cx, reader, cell.text);
    }
    reader->loader.count++;
    if (layout->field_count) return NJ_OK;
    *layout = (nj_layout){false, row->cells.count, !is_blank_from(row, file->field_count), reader->line_count + 1};
    if (nj_doubt_first_row(cx, row)) warn(cx, reader);
    return NJ_OK;
}

nj_status nj_read_lines(nj_ctx *cx, nj_line_reader *reader, nj_slice text)
{
    bool is_plain = text.length < INT32_MAX && nj_splits_plainly(reader->splitter.file, text);
    for (const char *at = text.text, *end = at + text.length; at < end;) {
        bool has_layout = reader->layout->field_count != 0;
        if (is_plain && has_layout) NJ_TRY(read_regular_batch(cx, reader, &at, end));
        size_t row_limit = reader->loader.count ? 0 : has_layout ? reader->loader.capacity : 1;
        while (at < end && reader->loader.count < row_limit) {
            NJ_TRY(nj_split_row(cx, &reader->splitter, &at, end));
            NJ_TRY(load_row(cx, reader));
            reader->line_count += reader->splitter.line_count;
        }
        NJ_TRY(nj_loader_flush(cx, &reader->loader));
    }
    return NJ_OK;
}
