/* Matrix Market files: coordinate or array; integer, pattern, or real with whole values; general or (skew-)symmetric.
 */
#include "setjoin/input.h"
#include "setjoin/matrix.h"
#include "setjoin/output.h"
#include "value/numeral.h"

#include <inttypes.h>
#include <strings.h>

#define BANNER "%%MatrixMarket"

enum { MOST_WORDS = 6 };
typedef enum field { INTEGER, REAL, PATTERN } field;
typedef enum symmetry { GENERAL, SYMMETRIC, SKEW_SYMMETRIC } symmetry;

typedef struct reading {
    nj_matrix *matrix;
    nj_entry_list entries;
    bool has_banner, has_size, is_array;
    field field;
    symmetry symmetry;
    int side;                 /* of the diagonal, on which a symmetric file's entries lie; 0 until that is known */
    __int128 promised, taken; /* entries */
    nj_matrix_entry next;     /* of an array */
    /* The line at hand. */
    nj_line line;
    nj_slice words[MOST_WORDS];
    unsigned word_count;
} reading;

static void split_words(reading *r)
{
    const char *at = r->line.text.text, *end = at + r->line.text.length;
    for (r->word_count = 0; r->word_count < MOST_WORDS;) {
        while (at < end && (*at == ' ' || *at == '\t')) at++;
        const char *start = at;
        while (at < end && *at != ' ' && *at != '\t') at++;
        if (at == start) return;
        r->words[r->word_count++] = (nj_slice){start, (size_t)(at - start)};
    }
}

static nj_status refuse(nj_ctx *cx, const reading *r, nj_slice part, const char *fault)
{
    nj_fail(cx, NJ_INVALID, "bad-matrix", "%s %s", nj_show(part).text, fault);
    return nj_locate_in_line(cx, &r->line, part);
}

/* The place of the word among `choices`, which end with NULL, or -1. */
static int choose(nj_slice word, const char *const *choices)
{
    for (int i = 0; choices[i]; i++)
        if (word.length == strlen(choices[i]) && !strncasecmp(word.text, choices[i], word.length)) return i;
    return -1;
}

#define CHOOSE(word, ...) choose((word), (const char *[]){__VA_ARGS__, NULL})

static nj_status read_banner(nj_ctx *cx, reading *r)
{
    if (r->word_count != 5 || CHOOSE(r->words[0], BANNER) < 0 || CHOOSE(r->words[1], "matrix") < 0) {
        refuse(cx, r, r->line.text, "is not the first line of a Matrix Market file");
        return nj_hint(cx, "It should be like: %s matrix coordinate integer general", BANNER);
    }
    int format = CHOOSE(r->words[2], "coordinate", "array"), kind = CHOOSE(r->words[3], "integer", "real", "pattern");
    int shape = CHOOSE(r->words[4], "general", "symmetric", "skew-symmetric");
    if (format < 0) return refuse(cx, r, r->words[2], "is not coordinate or array");
    if (kind < 0 || (format && kind == PATTERN))
        return refuse(cx, r, r->words[3], format ? "is not integer or real" : "is not integer, real or pattern");
    if (shape < 0) return refuse(cx, r, r->words[4], "is not general, symmetric or skew-symmetric");
    r->has_banner = true;
    r->is_array = format;
    r->field = (field)kind;
    r->symmetry = (symmetry)shape;
    return NJ_OK;
}

static bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

/* The exponent that ends a decimal, if it is all that is left. */
static bool read_exponent(const char *at, const char *end, int64_t *out)
{
    if (at == end) return true;
    if (!*at || !strchr("eEdD", *at++)) return false;
    bool is_negative = at < end && *at == '-';
    at += at < end && (*at == '-' || *at == '+');
    const char *digits = at;
    for (; at < end && is_digit(*at); at++) *out = NJ_MIN(10 * *out + (*at - '0'), INT32_MAX);
    *out = is_negative ? -*out : *out;
    return at == end && at > digits;
}

/* Reads a decimal such as -1.20e1 exactly, which a double could not do above 2^53. */
static nj_status read_integer(nj_ctx *cx, const reading *r, nj_slice word, int64_t *out)
{
    const char *end = word.text + word.length, *digits = word.text + (*word.text == '-' || *word.text == '+');
    const char *at = digits;
    while (at < end && is_digit(*at)) at++;
    int64_t whole_digits = at - digits, exponent = 0;
    bool has_point = at < end && *at == '.';
    for (at += has_point; at < end && is_digit(*at);) at++;
    if (at - digits == has_point || !read_exponent(at, end, &exponent)) return refuse(cx, r, word, "is not a number");
    const __int128 most = (__int128)INT64_MAX + (*word.text == '-');
    __int128 value = 0;
    for (whole_digits += exponent; digits < at && value <= most; digits++) {
        if (*digits == '.') continue;
        if (whole_digits-- > 0)
            value = 10 * value + (*digits - '0');
        else if (*digits != '0')
            return refuse(cx, r, word, "is not a whole number; only integer matrices are multiplied");
    }
    for (; whole_digits > 0 && value && value <= most; whole_digits--) value *= 10;
    if (value > most) return refuse(cx, r, word, "does not fit 64 bits");
    *out = (int64_t)(*word.text == '-' ? -value : value);
    return NJ_OK;
}

static nj_status read_numbers(nj_ctx *cx, const reading *r, unsigned count, const char *fault, int64_t *out)
{
    if (r->word_count != count) return refuse(cx, r, r->line.text, fault);
    for (unsigned i = 0; i < count; i++) NJ_TRY(read_integer(cx, r, r->words[i], &out[i]));
    return NJ_OK;
}

/* Where an array's column begins. */
static int64_t first_row(const reading *r, int64_t column)
{
    return r->symmetry == GENERAL ? 0 : column + (r->symmetry == SKEW_SYMMETRIC);
}

static nj_status read_size(nj_ctx *cx, reading *r)
{
    int64_t size[3] = {0};
    NJ_TRY(read_numbers(cx, r, r->is_array ? 2 : 3,
                        r->is_array ? "should be: rows columns" : "should be: rows columns entries", size));
    if (size[0] < 0 || size[1] < 0 || size[2] < 0) return refuse(cx, r, r->line.text, "has a negative size");
    if (r->symmetry != GENERAL && size[0] != size[1])
        return refuse(cx, r, r->line.text, "is not square, as a symmetric matrix must be");
    r->has_size = true;
    r->matrix->shape = (nj_matrix_shape){size[0], size[1], 0};
    __int128 cells = (__int128)size[0] * size[1];
    r->promised = !r->is_array             ? size[2]
                  : r->symmetry == GENERAL ? cells
                                           : (cells + (r->symmetry == SYMMETRIC ? size[0] : -size[0])) / 2;
    r->next.row = first_row(r, 0);
    return NJ_OK;
}

static nj_status read_entry(nj_ctx *cx, reading *r, nj_matrix_entry *out)
{
    const nj_matrix_shape shape = r->matrix->shape;
    if (r->is_array) {
        *out = r->next;
        if (++r->next.row == shape.rows) r->next.row = first_row(r, ++r->next.column);
        return read_numbers(cx, r, 1, "should be one value", &out->value);
    }
    int64_t numbers[3] = {0, 0, 1};
    NJ_TRY(read_numbers(cx, r, r->field == PATTERN ? 2 : 3,
                        r->field == PATTERN ? "should be: row column" : "should be: row column value", numbers));
    for (unsigned i = 0; i < 2; i++)
        if (numbers[i] < 1 || numbers[i] > (i ? shape.columns : shape.rows))
            return refuse(cx, r, r->words[i], "lies outside the matrix, whose rows and columns count from 1");
    *out = (nj_matrix_entry){numbers[0] - 1, numbers[1] - 1, numbers[2]};
    return NJ_OK;
}

static nj_status add_entry(nj_ctx *cx, reading *r)
{
    nj_matrix_entry entry = {0};
    if (r->taken++ == r->promised) return refuse(cx, r, r->line.text, "is one entry more than the size line gives");
    NJ_TRY(read_entry(cx, r, &entry));
    if (!entry.value) return NJ_OK;
    NJ_TRY(nj_entry_list_add(cx, &r->entries, entry));
    int side = (entry.row > entry.column) - (entry.row < entry.column);
    if (r->symmetry == GENERAL || (!side && r->symmetry == SYMMETRIC)) return NJ_OK;
    if (!side) return refuse(cx, r, r->line.text, "is on the diagonal of a skew-symmetric matrix");
    if (side == -r->side) return refuse(cx, r, r->line.text, "is in the other triangle; a symmetric file lists one");
    r->side = side;
    if (r->symmetry == SKEW_SYMMETRIC && __builtin_sub_overflow(0, entry.value, &entry.value))
        return refuse(cx, r, r->line.text, "has a mirror image that does not fit 64 bits");
    return nj_entry_list_add(cx, &r->entries, (nj_matrix_entry){entry.column, entry.row, entry.value});
}

static nj_status take_line(nj_ctx *cx, void *user, const nj_line *line)
{
    reading *r = user;
    r->line = *line;
    split_words(r);
    if (!r->word_count || (r->has_banner && *r->words[0].text == '%')) return NJ_OK;
    return !r->has_banner ? read_banner(cx, r) : !r->has_size ? read_size(cx, r) : add_entry(cx, r);
}

nj_status nj_matrix_from_file(nj_ctx *cx, const char *path, nj_matrix *matrix)
{
    reading r = {.matrix = matrix};
    nj_status rc = nj_for_lines(cx, path, take_line, &r);
    nj_span end = {.file = r.line.file ? r.line.file : path, .line = (uint32_t)r.line.number};
    if (rc == NJ_OK && !r.has_size) rc = nj_fail_at(cx, end, "bad-matrix", "the file ends before the matrix's size");
    if (rc == NJ_OK && r.taken < r.promised)
        rc = nj_fail_at(cx, end, "bad-matrix", "the file ends after %" PRIu64 " of its %.0f entries", (uint64_t)r.taken,
                        (double)r.promised);
    rc = nj_matrix_take_entries(cx, rc, &r.entries, matrix);
    if (r.field == PATTERN && r.symmetry != SKEW_SYMMETRIC) matrix->values = NULL; /* a repeat adds nothing */
    matrix->is_boolean = r.field == PATTERN && !matrix->values;
    return rc;
}

typedef struct writing {
    const nj_matrix *matrix;
    nj_printer printer;
} writing;

static uint64_t line_count(void *job, nj_desk *desk, uint32_t row)
{
    (void)desk;
    return ((const writing *)job)->matrix->pattern.rows[row].count;
}

static nj_status format_row(void *job, nj_desk *desk, uint32_t row, nj_text *out)
{
    const nj_matrix *matrix = ((const writing *)job)->matrix;
    const uint32_t *columns = nj_set_list(desk->cx, &matrix->pattern.rows[row], &desk->listed);
    if (!columns) return NJ_NOMEM;
    for (uint32_t i = 0; i < matrix->pattern.rows[row].count; i++) {
        NJ_TRY(NJ_RESERVE(desk->cx, *out, out->count + (size_t)3 * NJ_NUMERAL_BYTES));
        char *at = nj_format_digits((uint64_t)matrix->rows.numbers[row] + 1, out->items + out->count);
        *at++ = ' ';
        at = nj_format_digits((uint64_t)matrix->columns.numbers[columns[i]] + 1, at);
        *at = ' ';
        if (!matrix->is_boolean) at = nj_format_signed(matrix->values ? matrix->values[row][i] : 1, at + 1);
        *at++ = '\n';
        out->count = (size_t)(at - out->items);
    }
    return NJ_OK;
}

static nj_status deliver(void *job, nj_ctx *cx, nj_text *text)
{
    (void)cx;
    const nj_printer *printer = &((const writing *)job)->printer;
    if (printer->print) printer->print(printer->user, text->items, text->count);
    return NJ_OK;
}

nj_status nj_matrix_write(nj_ctx *cx, const nj_matrix *matrix, nj_printer printer)
{
    writing w = {matrix, printer};
    nj_office office = {0};
    nj_text top = {0};
    nj_status rc = nj_text_format(cx, &top, "%s matrix coordinate %s general\n%" PRId64 " %" PRId64 " %" PRIu64 "\n",
                                  BANNER, matrix->is_boolean ? "pattern" : "integer", matrix->shape.rows,
                                  matrix->shape.columns, matrix->shape.entries);
    if (rc == NJ_OK) rc = nj_office_open(cx, &office);
    if (rc == NJ_OK) rc = deliver(&w, cx, &top);
    if (rc == NJ_OK)
        rc = nj_write_rows(&office, matrix->rows.count, &(nj_row_text){line_count, format_row, deliver, &w});
    nj_office_close(cx, &office);
    NJ_VEC_CLEAR(cx, top);
    return rc;
}
