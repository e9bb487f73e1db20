#include "io/causes.h"

#include "io/source.h"
#include "value/numeral.h"

#include <math.h>
#include <strings.h>

#define DIGITS "0123456789"

static size_t count_of(nj_slice text, const char *bytes)
{
    size_t count = 0;
    for (size_t i = 0; i < text.length; i++) count += text.text[i] && strchr(bytes, text.text[i]);
    return count;
}

static bool consists_of(nj_slice text, const char *bytes)
{
    return text.length && count_of(text, bytes) == text.length;
}

static bool is_numeral(nj_kind kind, unsigned word_bits, nj_slice text)
{
    text = nj_slice_trim(text);
    return nj_numeral_parse(kind, word_bits, text.text, text.length, &(nj_key){0}) == NJ_NUMERAL_OK;
}

bool nj_is_ascii(nj_slice text)
{
    unsigned char bits = 0;
    for (size_t i = 0; i < text.length; i++) bits |= (unsigned char)text.text[i];
    return bits < 0x80;
}

/* Hints at a separator, other than the delimiter, that would cut the text into at least `field_count` fields. */
static bool hint_at_separator(nj_ctx *cx, const nj_file *file, nj_slice text, size_t field_count, bool spaces_count)
{
    static const struct {
        const char *byte, *written, *name;
    } separators[] = {{"\t", "\\t", "tabs"},
                      {";", ";", "semicolons"},
                      {"|", "|", "bars"},
                      {",", ",", "commas"},
                      {" ", " ", "spaces"}};
    for (size_t i = 0; file->format == NJ_FORMAT_TEXT && i < NJ_COUNT(separators) - !spaces_count; i++) {
        size_t found = count_of(text, separators[i].byte) + 1;
        bool fits = *separators[i].byte == ' ' ? found == field_count : found >= field_count;
        if (!fits || strcmp(separators[i].byte, file->delimiter.text) == 0) continue;
        nj_hint(cx, "The columns seem to be separated by %s. If so, add delimiter=\"%s\" to the .input.",
                separators[i].name, separators[i].written);
        return true;
    }
    return false;
}

static bool spells(nj_slice text, const char *name)
{
    text = nj_slice_trim(text);
    name += *name == '?';
    return text.length == strlen(name) && strncasecmp(text.text, name, text.length) == 0;
}

static bool stands_for_nothing(nj_slice text)
{
    static const char *const marks[] = {"NA", "N/A", "#N/A", "null", "none", "\\N", "-", "nan"};
    for (size_t i = 0; i < NJ_COUNT(marks); i++)
        if (spells(text, marks[i])) return true;
    return false;
}

/* Such as #DIV/0! and #NAME?. */
static bool is_spreadsheet_error(nj_slice text)
{
    return text.length > 2 && *text.text == '#' && strchr("!?", text.text[text.length - 1]) && !count_of(text, " ");
}

bool nj_has_comma_among_digits(nj_slice text)
{
    return consists_of(text, DIGITS "+-.,eE") && count_of(text, ",") && count_of(text, DIGITS);
}

bool nj_hint_at_notation(nj_ctx *cx, nj_slice text)
{
    if (count_of(text, DIGITS) && consists_of(text, DIGITS ".()-") &&
        (*text.text == '(' || text.text[text.length - 1] == '-'))
        nj_hint(cx, "Write a negative number with a minus in front, as in -12.");
    else if (consists_of(text, DIGITS "+-.,'_ ") && count_of(text, DIGITS) &&
             count_of(text, "'_ ") + count_of(text, ".") / 2)
        nj_hint(cx, "Write one number without thousands separators, as in 1234.5.");
    else if (!nj_is_ascii(text) && !count_of(text, "\t;|,"))
        nj_hint(cx, "It has a character outside ASCII, such as a no-break space, a long minus or a wide digit.");
    else
        return false;
    return true;
}

static nj_status hint_at_range(nj_ctx *cx, const nj_file *file, nj_kind kind, nj_slice text)
{
    if (kind == NJ_UNSIGNED && *text.text == '-')
        return nj_hint(cx, "Declare the column as number for negative values.");
    if (nj_values_word_bits(file->io->values) == 32 && is_numeral(kind, 64, text))
        return nj_hint(cx, "It would fit without --word-size 32.");
    if (kind == NJ_NUMBER && is_numeral(NJ_UNSIGNED, 64, text)) return nj_hint(cx, "It would fit an unsigned column.");
    return nj_hint(cx, "Declare the column as %s to keep such values.",
                   kind == NJ_FLOAT ? "symbol" : "float or symbol");
}

nj_status nj_hint_at_value(nj_ctx *cx, const nj_file *file, const nj_type *type, nj_slice text)
{
    text = nj_slice_trim(text);
    if (!text.length) return nj_hint(cx, "The value is missing, or there is one delimiter too many.");
    if (*text.text == '"' && file->format == NJ_FORMAT_TEXT && !file->rfc4180)
        return nj_hint(cx, "To read values in quotes, add rfc4180=true to the .input.");
    if (type->is_adt) return nj_hint(cx, "A value of type %s is written $Branch or $Branch(a, b).", type->name);
    if (type->kind == NJ_RECORD)
        return nj_hint(cx, "A value of type %s is nil, or %u fields in square brackets, as in [a, b].", type->name,
                       type->branches[0].field_count);
    if (strcmp(cx->error.code, "out-of-range") == 0) return hint_at_range(cx, file, type->kind, text);
    if (stands_for_nothing(text) || is_spreadsheet_error(text))
        return nj_hint(cx,
                       "This seems to mark a missing value, which a fact cannot have. Remove the row or give a value.");
    if (is_numeral(NJ_FLOAT, 64, text))
        return nj_hint(cx, "This column holds integers. Declare it as float for a fraction or an exponent%s.",
                       text.length > 4 && text.text[text.length - 4] == '.' ? ", or remove a thousands point" : "");
    if (nj_has_comma_among_digits(text))
        return nj_hint(cx, "This looks like a decimal comma or a thousands separator. Write numbers as in 1234.5%s.",
                       file->format == NJ_FORMAT_TEXT ? "; if commas separate columns, add delimiter=\",\"" : "");
    if (nj_hint_at_notation(cx, text)) return NJ_INVALID;
    if (hint_at_separator(cx, file, text, 2, false)) return NJ_INVALID;
    if (count_of(text, DIGITS))
        return nj_hint(cx,
                       "Write the number alone, as in -12, without a unit or mark; or declare the column as symbol.");
    return nj_hint(cx, "Correct the value, or declare the column as symbol if it holds text.");
}

static bool hint_at_comment(nj_ctx *cx, nj_slice row)
{
    bool is_comment = row.length && (*row.text == '#' || *row.text == '%' || strncmp(row.text, "//", 2) == 0);
    if (is_comment) nj_hint(cx, "This looks like a comment, which a fact file cannot have. Remove the line.");
    return is_comment;
}

static bool begins_with_quote(nj_slice text)
{
    return text.length && *text.text == '"';
}

static bool hint_at_quotes(nj_ctx *cx, const nj_splitter *row)
{
    for (size_t i = 0; !row->file->rfc4180 && i < row->cells.count; i++) {
        nj_slice text = row->cells.items[i].text;
        if (!begins_with_quote(text) || count_of(text, "\"") % 2 == 0) continue;
        nj_hint(cx, "A value in quotes seems to hold the delimiter or a line break. Add rfc4180=true to the .input.");
        return true;
    }
    return false;
}

bool nj_has_totals_label(const nj_file *file, nj_slice row)
{
    static const char *const labels[] = {"total",  "totals", "grand total", "subtotal", "sum",   "summe", "gesamt",
                                         "totale", "totaal", "somme",       "suma",     "Итого", "合计",  "合計"};
    const char *at = row.text, *end = at + row.length;
    while (at < end && (*at == ' ' || *at == '"' || *at == *file->delimiter.text)) at++;
    for (size_t i = 0; i < NJ_COUNT(labels); i++) {
        size_t length = strlen(labels[i]);
        if ((size_t)(end - at) > length && strncasecmp(at, labels[i], length) == 0 &&
            (at[length] == *file->delimiter.text || strchr(" :\"", at[length])))
            return true;
    }
    return false;
}

static bool hint_at_totals(nj_ctx *cx, const nj_splitter *row)
{
    bool is_labelled = nj_has_totals_label(row->file, row->row);
    if (is_labelled) nj_hint(cx, "This looks like a row of totals. If so, remove it.");
    return is_labelled;
}

static bool has_column(const nj_file *file, nj_kind kind)
{
    for (unsigned i = 0; i < file->directive->arity; i++)
        if (file->directive->columns[i].type->kind == kind) return true;
    return false;
}

nj_status nj_hint_at_row_width(nj_ctx *cx, const nj_splitter *row, size_t expected_count, bool is_first)
{
    const nj_file *file = row->file;
    if (hint_at_comment(cx, row->row)) return NJ_INVALID;
    if (hint_at_quotes(cx, row) || (!is_first && hint_at_totals(cx, row))) return NJ_INVALID;
    if (row->cells.count > expected_count) {
        if (strchr(file->delimiter.text, ',') && has_column(file, NJ_FLOAT))
            return nj_hint(cx, "A decimal comma, or a value that holds a comma, may have split a column.");
        return nj_hint(cx, "A value may hold the delimiter. Extra columns are ignored only if every row has them.");
    }
    if (hint_at_separator(cx, file, row->row, expected_count, is_first && count_of(row->row, DIGITS)))
        return NJ_INVALID;
    if (is_first && (row->cells.count > 1 || file->headers))
        return nj_hint(cx, "The file seems to have fewer columns than the declaration, or a title above its rows.");
    if (is_first)
        return nj_hint(cx, "If this line is a title, remove it or skip it with headers=true. Otherwise the file has "
                           "another delimiter, or fewer columns than the declaration.");
    if (row->cells.count >= file->field_count)
        return nj_hint(cx, "Extra columns are ignored only if every row has them. A value in the first row may hold "
                           "the delimiter.");
    return nj_hint(cx, "A value is missing, or a line break has cut a row in two.");
}

static const nj_field *column_at(const nj_splitter *row, size_t field)
{
    const nj_file *file = row->file;
    int column = field < NJ_MIN(file->field_count, row->cells.count) ? file->column_of_field[field] : NJ_UNUSED_FIELD;
    return column == NJ_UNUSED_FIELD ? NULL : &file->directive->columns[column];
}

typedef struct row_traits {
    unsigned numeric_columns, numerals, words; /* the last two among the first */
    unsigned own_names, names;                 /* cells that name their own column, and any column */
} row_traits;

static row_traits study(const nj_splitter *row)
{
    const nj_directive *directive = row->file->directive;
    row_traits traits = {0};
    for (size_t field = 0; field < row->file->field_count; field++) {
        const nj_field *column = column_at(row, field);
        if (!column) continue;
        nj_slice text = nj_slice_trim(row->cells.items[field].text);
        bool is_name = false;
        for (unsigned i = 0; i < directive->arity; i++) is_name |= spells(text, directive->columns[i].name);
        traits.names += is_name;
        traits.own_names += spells(text, column->name);
        if (!nj_kind_is_numeric(column->type->kind) || column->type->is_adt) continue;
        traits.numeric_columns++;
        traits.numerals += is_numeral(NJ_FLOAT, 64, text);
        traits.words += 2 * count_of(text, DIGITS "+-.,\"") <= text.length;
    }
    return traits;
}

nj_status nj_hint_at_stray_row(nj_ctx *cx, const nj_splitter *row, bool is_first)
{
    nj_slice first = row->cells.items[0].text;
    if (stands_for_nothing(first) || is_spreadsheet_error(first)) return NJ_INVALID;
    if (hint_at_comment(cx, row->row) || hint_at_quotes(cx, row)) return NJ_INVALID;
    if (!is_first && hint_at_totals(cx, row)) return NJ_INVALID;
    row_traits traits = study(row);
    bool has_only_words = traits.numeric_columns && traits.words == traits.numeric_columns;
    if (traits.own_names < row->file->directive->arity && !(is_first && has_only_words)) return NJ_INVALID;
    if (is_first && !row->file->headers)
        return nj_hint(cx, "This looks like a header or a title. To skip one line, add headers=true to the .input.");
    return nj_hint(cx, "This looks like a header, but headers=true skips only the first line. Remove %s.",
                   is_first ? "the title above it, or this line" : "this one");
}

static bool doubt(nj_ctx *cx, const nj_splitter *row, const char *code, const char *what, const char *hint)
{
    nj_fail(cx, NJ_INVALID, code, "the row %s of %s %s", nj_show(row->row).text, row->file->directive->relation, what);
    nj_hint(cx, "%s", hint);
    return true;
}

static bool may_have_decimal_comma(const nj_splitter *row)
{
    if (!strchr(row->file->delimiter.text, ',') || row->cells.count <= row->file->field_count) return false;
    for (size_t field = 0; field < row->file->field_count; field++) {
        const nj_field *column = column_at(row, field);
        if (column && column->type->kind == NJ_FLOAT && consists_of(row->cells.items[field].text, DIGITS "+-") &&
            consists_of(row->cells.items[field + 1].text, DIGITS))
            return true;
    }
    return false;
}

bool nj_doubt_first_row(nj_ctx *cx, const nj_splitter *row)
{
    const nj_file *file = row->file;
    size_t longest_name = 0; /* single letters are too often data */
    for (unsigned i = 0; i < file->directive->arity; i++)
        longest_name = NJ_MAX(longest_name, strlen(file->directive->columns[i].name));
    if (longest_name > 1 && study(row).own_names == file->directive->arity)
        return doubt(cx, row, "possible-header", "looks like a header, but is read as a fact",
                     "To skip the first line, add headers=true to the .input.");
    if (may_have_decimal_comma(row))
        return doubt(cx, row, "possible-decimal-comma", "has extra columns, which may come from a decimal comma",
                     "Write floats with a point, as in 1.5.");
    size_t quoted = 0; /* between tabs, a quote here and there is usually meant */
    for (size_t i = 0; !file->rfc4180 && i < row->cells.count; i++)
        quoted += begins_with_quote(row->cells.items[i].text);
    if (*file->delimiter.text == '\t' ? quoted > 1 && quoted == row->cells.count : quoted > 0)
        return doubt(cx, row, "possible-quoting", "has quotes, which are read as part of its values",
                     "To read values in quotes, add rfc4180=true to the .input.");
    return false;
}

void nj_doubt_blank_row(nj_ctx *cx, const nj_splitter *row)
{
    doubt(cx, row, "possible-blank-row", "is blank, but is read as a fact of empty symbols",
          "If it only sets off a title or a group of rows, remove it, and any title too.");
}

bool nj_doubt_header(nj_ctx *cx, const nj_splitter *row)
{
    row_traits traits = study(row);
    if (traits.numeric_columns && traits.numerals == traits.numeric_columns)
        return doubt(cx, row, "possible-fact", "looks like a fact, but is skipped as the header",
                     "If the file has no header, remove headers=true from the .input.");
    if (traits.names == row->file->directive->arity && traits.own_names < traits.names)
        return doubt(cx, row, "header-order", "names the columns in another order, but they are read by position",
                     "To choose the positions, add columns=\"...\" to the .input.");
    return false;
}

const char *nj_hidden_difference(nj_slice text)
{
    static const struct {
        const char *bytes, *name;
    } characters[] = {{"\xC2\xA0", "a no-break space"},
                      {"\xE2\x80\xAF", "a narrow no-break space"},
                      {"\xE2\x80\x8B", "a zero-width space"},
                      {NJ_BYTE_ORDER_MARK, "a byte-order mark"}};
    if (nj_has_outer_space(text) && nj_slice_trim(text).length)
        return *text.text == ' ' ? "a space at its start" : "a space at its end";
    if (nj_is_ascii(text)) return NULL;
    if (!nj_is_utf8(text.text, text.length)) return "bytes that are not UTF-8, as from Windows-1252";
    for (size_t i = 0; i < NJ_COUNT(characters); i++)
        if (memmem(text.text, text.length, characters[i].bytes, strlen(characters[i].bytes))) return characters[i].name;
    for (size_t i = 1; i < text.length; i++) /* U+0300 to U+033F, after ASCII */
        if (text.text[i] == '\xCC' && !(text.text[i - 1] & 0x80))
            return "an accent apart from its letter, as from macOS";
    return NULL;
}

typedef struct column_sums {
    double sums[NJ_MAX_ARITY];
    uint64_t counts[NJ_MAX_ARITY]; /* of the numbers in them */
    uint64_t line_count;
} column_sums;

static bool read_number(const nj_splitter *row, size_t field, double *out)
{
    nj_slice text = nj_slice_trim(row->cells.items[field].text);
    nj_key key = 0;
    if (nj_numeral_parse(NJ_FLOAT, 64, text.text, text.length, &key) != NJ_NUMERAL_OK) return false;
    *out = nj_float_of_key(key);
    return true;
}

static nj_status sum_rows(nj_ctx *cx, nj_splitter *row, nj_slice text, uint64_t line_count, column_sums *above)
{
    for (const char *at = text.text, *end = at + text.length; at < end && above->line_count < line_count;) {
        NJ_TRY(nj_split_row(cx, row, &at, end));
        above->line_count += row->line_count;
        if (nj_has_totals_label(row->file, row->row)) continue; /* a group's */
        for (size_t field = 0; field < NJ_MIN(row->cells.count, NJ_MAX_ARITY); field++) {
            double value = 0;
            above->counts[field] += read_number(row, field, &value);
            above->sums[field] += value;
        }
    }
    return NJ_OK;
}

static nj_status sum_top_lines(nj_ctx *cx, nj_splitter *row, uint64_t line_count, column_sums *above)
{
    enum { BLOCK_BYTES = 64 * 1024 };
    nj_source source;
    nj_text text = {0};
    nj_status rc = nj_source_open(cx, row->file, &source);
    while (rc == NJ_OK && !source.ended && above->line_count < line_count) {
        rc = nj_source_fill(cx, &source, &text, 2 * text.count + BLOCK_BYTES);
        if (rc != NJ_OK) break;
        size_t length = nj_whole_rows_length(row->file, (nj_slice){text.items, text.count});
        rc = sum_rows(cx, row, (nj_slice){text.items, length}, line_count, above);
        memmove(text.items, text.items + length, text.count -= length);
    }
    nj_source_close(cx, &source);
    NJ_VEC_CLEAR(cx, text);
    return rc;
}

/* `above` is NULL if the sums are not known. Those of fractions may be off, as each was rounded to be shown. */
static bool holds_total(const nj_splitter *row, const column_sums *above)
{
    for (size_t field = 0; field < NJ_MIN(row->cells.count, NJ_MAX_ARITY); field++) {
        double value = 0;
        if (!read_number(row, field, &value)) continue;
        if (!above) return true;
        double slack = count_of(row->cells.items[field].text, ".") ? fabs(value) / 1000 : 0;
        if (value != 0 && above->counts[field] > 1 && fabs(above->sums[field] - value) <= slack) return true;
    }
    return false;
}

nj_status nj_warn_of_totals(nj_ctx *cx, const nj_file *file, nj_slice row, uint64_t line)
{
    if (line < 3 || !nj_has_totals_label(file, row)) return NJ_OK;
    nj_splitter splitter = {.file = file};
    nj_text last = {0};
    column_sums above = {0};
    nj_status rc = nj_file_is_stream(file) ? NJ_OK : sum_top_lines(cx, &splitter, line - 1, &above);
    if (rc == NJ_OK) rc = nj_text_append(cx, &last, row.text, row.length);
    if (rc == NJ_OK) rc = nj_text_append(cx, &last, "\n\0", 2);
    if (rc == NJ_OK) rc = nj_split_row(cx, &splitter, &(const char *){last.items}, last.items + row.length + 1);
    if (rc == NJ_OK && holds_total(&splitter, above.line_count + 1 == line ? &above : NULL)) {
        nj_fail(cx, NJ_INVALID, "possible-totals", "the last row%s looks like totals, but is read as data",
                nj_file_purpose(file).text);
        nj_hint(cx, "If it sums the rows above, remove it.");
        nj_locate(cx, (nj_span){nj_file_label(file), last.items, 0, 1, (uint32_t)splitter.row.length});
        cx->error.line = line;
        nj_file_warn(cx, file);
    }
    nj_splitter_clear(cx, &splitter);
    NJ_VEC_CLEAR(cx, last);
    return rc;
}
