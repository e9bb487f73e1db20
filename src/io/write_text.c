/* Formats rows as delimited text. Where a group of rows has any byte that might confuse the reader, each is split as
 * the reader would split it, and refused unless the same fields come back. */
#include "io/source.h"
#include "io/split.h"
#include "io/writer.h"
#include "value/numeral.h"

#define RULE "===============\n"
#define NUMERAL_BYTES "0123456789+-.einfa"

enum { GROUP_VALUES = 512 }; /* the texts that are fetched together, so that their cache misses overlap */

typedef int8_t byte_vector __attribute__((vector_size(16)));

typedef struct formatting {
    const nj_file *file;
    const nj_piece *piece;
    unsigned word_bits;
    size_t marks_per_row;         /* what count_marks finds in a row whose values have none */
    nj_slice texts[GROUP_VALUES]; /* of a group of rows, row after row */
    nj_text records;              /* holds some of those */
    nj_splitter splitter;
} formatting;

static bool is_numeral(const nj_type *type)
{
    return nj_kind_is_numeric(type->kind) && !type->is_adt;
}

static bool has_only_integers(const nj_directive *directive)
{
    for (unsigned i = 0; i < directive->arity; i++)
        if (directive->columns[i].type->kind != NJ_NUMBER || directive->columns[i].type->is_adt) return false;
    return true;
}

static nj_status format_integers(nj_ctx *cx, const nj_file *file, nj_piece piece, nj_text *out)
{
    unsigned arity = file->directive->arity;
    char delimiter = *file->delimiter.text;
    NJ_TRY(NJ_RESERVE(cx, *out, out->count + piece.row_count * arity * NJ_NUMERAL_BYTES));
    char *at = out->items + out->count;
    for (size_t row = 0; row < piece.row_count; row++) {
        for (unsigned column = 0; column < arity; column++) {
            at = nj_format_signed(nj_piece_key(&piece, column, row), at);
            *at++ = delimiter;
        }
        at[-1] = '\n';
    }
    out->count = (size_t)(at - out->items);
    return NJ_OK;
}

/* Sets the texts of all but the numerals, and adds up their lengths. */
static nj_status fetch_texts(nj_ctx *cx, formatting *f, size_t first_row, size_t row_count, size_t *bytes)
{
    const nj_directive *directive = f->file->directive;
    const nj_values *values = f->file->io->values;
    f->records.count = 0;
    for (unsigned column = 0; column < directive->arity; column++) {
        const nj_type *type = directive->columns[column].type;
        const nj_key *keys = f->piece->keys + column * f->piece->stride + first_row;
        if (type->kind == NJ_SYMBOL) nj_symbols_text(values, keys, row_count, f->texts + column, directive->arity);
        for (size_t row = 0; !is_numeral(type) && row < row_count; row++) {
            nj_slice *text = &f->texts[row * directive->arity + column];
            if (type->kind != NJ_SYMBOL) {
                size_t start = f->records.count;
                NJ_TRY((f->file->rfc4180 ? nj_value_format_quoted : nj_value_format)(cx, values, type, keys[row],
                                                                                     &f->records));
                text->length = f->records.count++ - start;
            }
            *bytes += text->length;
        }
    }
    const char *next = f->records.items; /* only now has it stopped moving */
    for (unsigned column = 0; column < directive->arity; column++) {
        const nj_type *type = directive->columns[column].type;
        for (size_t row = 0; !is_numeral(type) && type->kind != NJ_SYMBOL && row < row_count; row++) {
            f->texts[row * directive->arity + column].text = next;
            next += f->texts[row * directive->arity + column].length + 1;
        }
    }
    return NJ_OK;
}

static char *put(char *at, nj_slice text)
{
    return (char *)memcpy(at, text.text, text.length) + text.length;
}

static char *put_quoted(char *at, nj_slice text)
{
    *at++ = '"';
    for (const char *quote; (quote = memchr(text.text, '"', text.length)); *at++ = '"') {
        size_t length = (size_t)(quote + 1 - text.text);
        at = put(at, (nj_slice){text.text, length});
        text = (nj_slice){quote + 1, text.length - length};
    }
    at = put(at, text);
    *at++ = '"';
    return at;
}

static nj_status refuse(nj_ctx *cx, const formatting *f, unsigned column, size_t row, const char *reason)
{
    if (nj_file_cannot_hold(cx, f->file, column, nj_piece_key(f->piece, column, row), reason) != NJ_INVALID)
        return cx->error.status;
    if (is_numeral(f->file->directive->columns[column].type)) return nj_hint(cx, "Choose another delimiter.");
    return nj_hint(cx, strstr(reason, "NUL") ? "Write it with IO=jsonfile or IO=sqlite."
                                             : "Add rfc4180=true to the .output, which puts such values in quotes.");
}

/* `fields` are as they were written, the last followed by the newline. */
static nj_status check_row(nj_ctx *cx, formatting *f, size_t row, const nj_slice *fields)
{
    const nj_file *file = f->file;
    unsigned arity = file->directive->arity;
    const char *at = fields[0].text, *end = fields[arity - 1].text + fields[arity - 1].length + 1;
    for (unsigned column = 0; column < arity; column++) {
        nj_slice field = fields[column];
        if (memchr(field.text, '\0', field.length)) return refuse(cx, f, column, row, "it has a NUL byte");
        bool ends_line = column + 1 == arity && field.length && field.text[field.length - 1] == '\r';
        if (!file->rfc4180 && (ends_line || memchr(field.text, '\n', field.length)))
            return refuse(cx, f, column, row, "it has a line break");
    }
    nj_slice line = {at, (size_t)(end - at)};
    if (row == 0 && f->piece->is_first && !file->headers &&
        (nj_is_gzip(line) || nj_foreign_encoding(line) || strncmp(at, NJ_BYTE_ORDER_MARK, NJ_MIN(line.length, 3)) == 0))
        return refuse(cx, f, 0, row, "at the start of a file it would be taken for the mark of an encoding");
    NJ_TRY(nj_split_row(cx, &f->splitter, &at, end));
    for (unsigned column = 0; column < arity; column++) {
        size_t quotes = file->rfc4180 && *fields[column].text == '"' ? 2 : 0;
        size_t length = f->splitter.cells.items[column].text.length + quotes;
        if (length == fields[column].length) continue;
        return refuse(cx, f, column, row,
                      length < fields[column].length ? "it has the delimiter in it" : "it leaves a bracket open");
    }
    return NJ_OK;
}

/* Counts the bytes that can end a field or a line, keep one from ending, or not be read at all. */
static size_t count_marks(const nj_file *file, nj_slice text)
{
    const char *delimiter = file->delimiter.text;
    const int8_t marks[] = {'\0', '\n', '\r', (int8_t)*delimiter, strchr(delimiter, ',') ? '[' : '\0'};
    size_t count = 0, at = 0;
    while (at + sizeof(byte_vector) <= text.length) {
        byte_vector counts = {0}, bytes;
        for (int i = 0; i < INT8_MAX && at + sizeof bytes <= text.length; i++, at += sizeof bytes) {
            memcpy(&bytes, text.text + at, sizeof bytes);
            counts -= (bytes == marks[0]) | (bytes == marks[1]) | (bytes == marks[2]) | (bytes == marks[3]) |
                      (bytes == marks[4]);
        }
        for (size_t lane = 0; lane < sizeof counts; lane++) count += (size_t)counts[lane];
    }
    for (; at < text.length; at++) count += memchr(marks, text.text[at], sizeof marks) != NULL;
    return count;
}

static bool occurs_in_numerals(const nj_file *file)
{
    return strchr(NUMERAL_BYTES, *file->delimiter.text) != NULL;
}

static bool may_be_misread(const formatting *f, nj_slice rows, size_t row_count)
{
    if (f->file->rfc4180 && !occurs_in_numerals(f->file)) return memchr(rows.text, '\0', rows.length) != NULL;
    return count_marks(f->file, rows) != row_count * f->marks_per_row;
}

/* There is room at `at`. Returns the end, and leaves the fields as they were written. */
static char *format_row(const formatting *f, size_t row, nj_slice *fields, char *at)
{
    const nj_slice delimiter = f->file->delimiter;
    const nj_field *columns = f->file->directive->columns;
    const bool quotes = f->file->rfc4180;
    for (unsigned column = 0, arity = f->file->directive->arity; column < arity; column++) {
        const nj_type *type = columns[column].type;
        if (column && delimiter.length == 1)
            *at++ = *delimiter.text;
        else if (column)
            at = put(at, delimiter);
        char *start = at;
        if (is_numeral(type))
            at = nj_numeral_format(type->kind, f->word_bits, nj_piece_key(f->piece, column, row), at);
        else
            at = quotes ? put_quoted(at, fields[column]) : put(at, fields[column]);
        fields[column] = (nj_slice){start, (size_t)(at - start)};
    }
    *at++ = '\n';
    return at;
}

static nj_status format_group(nj_ctx *cx, formatting *f, size_t first, size_t count, nj_text *out)
{
    size_t arity = f->file->directive->arity, text_bytes = 0;
    NJ_TRY(fetch_texts(cx, f, first, count, &text_bytes));
    size_t other_bytes = count * arity * (NJ_NUMERAL_BYTES + f->file->delimiter.length);
    NJ_TRY(NJ_RESERVE(cx, *out, out->count + (text_bytes << f->file->rfc4180) + other_bytes));
    char *start = out->items + out->count, *at = start;
    for (size_t row = 0; row < count; row++) at = format_row(f, first + row, &f->texts[row * arity], at);
    out->count = (size_t)(at - out->items);

    bool is_risky = may_be_misread(f, (nj_slice){start, (size_t)(at - start)}, count);
    size_t checked = is_risky ? count : first == 0 && f->piece->is_first;
    for (size_t row = 0; row < checked; row++) NJ_TRY(check_row(cx, f, first + row, &f->texts[row * arity]));
    return NJ_OK;
}

static nj_status format_piece(nj_ctx *cx, const nj_file *file, const nj_piece *piece, nj_text *out)
{
    if (file->delimiter.length == 1 && !occurs_in_numerals(file) && has_only_integers(file->directive))
        return format_integers(cx, file, *piece, out);
    size_t arity = file->directive->arity, group_rows = GROUP_VALUES / arity;
    formatting f = {.file = file,
                    .piece = piece,
                    .word_bits = nj_values_word_bits(file->io->values),
                    .marks_per_row = (arity - 1) * count_marks(file, file->delimiter) + 1,
                    .splitter = {.file = file}};
    nj_status rc = NJ_OK;
    for (size_t first = 0; first < piece->row_count && rc == NJ_OK; first += group_rows)
        rc = format_group(cx, &f, first, NJ_MIN(group_rows, piece->row_count - first), out);
    NJ_VEC_CLEAR(cx, f.records);
    nj_splitter_clear(cx, &f.splitter);
    return rc;
}

static nj_status format_opening(nj_ctx *cx, const nj_file *file, nj_text *out)
{
    NJ_TRY(file->path ? nj_text_append(cx, out, "", 0) : nj_text_format(cx, out, "---------------\n%s\n", file->name));
    for (unsigned i = 0; file->headers && !file->header && i < file->directive->arity; i++)
        NJ_TRY(nj_text_format(cx, out, "%s%s", i ? file->delimiter.text : "", file->directive->columns[i].name));
    if (file->headers) NJ_TRY(nj_text_format(cx, out, "%s\n", file->header ? file->header : ""));
    return file->path ? NJ_OK : nj_text_format(cx, out, RULE);
}

nj_status nj_write_text(nj_ctx *cx, const nj_output *output)
{
    nj_text opening = {0};
    nj_status rc = format_opening(cx, output->file, &opening);
    nj_text_form form = {opening.items, output->file->path ? "" : RULE, "()\n", format_piece};
    if (rc == NJ_OK) rc = nj_write_pieces(cx, output, &form);
    NJ_VEC_CLEAR(cx, opening);
    return rc;
}
