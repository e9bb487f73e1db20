#include "io/split.h"

void nj_splitter_clear(nj_ctx *cx, nj_splitter *splitter)
{
    nj_value_parser_clear(cx, &splitter->parser);
    NJ_VEC_CLEAR(cx, splitter->cells);
}

static bool is_at_delimiter(const nj_file *file, const char *at, const char *end)
{
    nj_slice delimiter = file->delimiter;
    return (size_t)(end - at) >= delimiter.length && memcmp(at, delimiter.text, delimiter.length) == 0;
}

static const char *find_delimiter(const nj_file *file, const char *at, const char *end)
{
    for (; (at = memchr(at, *file->delimiter.text, (size_t)(end - at))); at++)
        if (file->delimiter.length == 1 || is_at_delimiter(file, at, end)) return at;
    return end;
}

/* Before the carriage return, if there is one. */
static const char *find_line_end(const char *at, const char *end)
{
    const char *newline = memchr(at, '\n', (size_t)(end - 1 - at));
    if (!newline) newline = end - 1; /* the text ends with one */
    return newline > at && newline[-1] == '\r' ? newline - 1 : newline;
}

/* As in Soufflé, a delimiter with a comma does not count between square brackets. */
static bool brackets_protect(const nj_file *file)
{
    return !file->rfc4180 && strchr(file->delimiter.text, ',');
}

/* Any delimiter but a tab may also occur in a record, which then ends where its notation does. */
static bool notation_protects(const nj_file *file, const nj_type *type)
{
    return type->kind == NJ_RECORD && !file->rfc4180 && strcmp(file->delimiter.text, "\t") != 0;
}

/* NULL if a bracket stays open. */
static const char *find_delimiter_outside_brackets(const nj_file *file, const char *at, const char *end)
{
    size_t depth = 0;
    for (; at < end; at++) {
        if (!depth && *at == *file->delimiter.text && is_at_delimiter(file, at, end)) return at;
        depth += *at == '[';
        depth -= depth && *at == ']';
    }
    return depth ? NULL : end;
}

/* Leaves `*out` alone unless a whole value is followed by the delimiter or the end. */
static nj_status find_record_end(nj_ctx *cx, nj_splitter *splitter, const nj_type *type, nj_slice rest,
                                 const char **out)
{
    const char *end = rest.text + rest.length;
    splitter->parser.values = splitter->file->io->values;
    splitter->parser.only_check = true;
    nj_status rc = nj_value_parse_prefix(cx, &splitter->parser, type, &rest, &(nj_key){0});
    if (rc != NJ_OK) return rc == NJ_INVALID ? NJ_OK : rc;
    const char *delimiter = find_delimiter(splitter->file, rest.text, end);
    if (!nj_slice_trim((nj_slice){rest.text, (size_t)(delimiter - rest.text)}).length) *out = delimiter;
    return NJ_OK;
}

static const nj_type *type_of_field(const nj_file *file, size_t field)
{
    if (!file->column_of_field) return field < file->directive->arity ? file->directive->columns[field].type : NULL;
    int column = field < file->field_count ? file->column_of_field[field] : NJ_UNUSED_FIELD;
    return column == NJ_UNUSED_FIELD ? NULL : file->directive->columns[column].type;
}

/* From just after the opening quote; NULL if there is none. */
static const char *find_closing_quote(const char *at, const char *end, bool *has_pairs)
{
    for (; (at = memchr(at, '"', (size_t)(end - at))); at += 2) {
        if (at + 1 == end || at[1] != '"') return at;
        *has_pairs = true;
    }
    return NULL;
}

/* Moves `*at` past a cell in quotes, and `*line_end` to the end of the line on which that closes. */
static nj_cell take_quoted(nj_splitter *splitter, const char **at, const char **line_end, const char *end)
{
    nj_cell cell = {.text = {*at + 1, 0}};
    const char *quote = find_closing_quote(cell.text.text, end, &cell.has_pairs);
    cell.text.length = (size_t)((quote ? quote : *line_end) - cell.text.text);
    if (!quote) {
        splitter->quoting = NJ_QUOTE_UNCLOSED;
        *at = *line_end;
        return cell;
    }
    *at = quote + 1;
    if (quote > *line_end) {
        for (const char *inside = *line_end; inside < quote; inside++) splitter->line_count += *inside == '\n';
        *line_end = find_line_end(*at, end);
    }
    if (*at < *line_end && !is_at_delimiter(splitter->file, *at, *line_end)) {
        splitter->quoting = NJ_TEXT_AFTER_QUOTE;
        *at = *line_end;
    }
    return cell;
}

nj_status nj_split_row(nj_ctx *cx, nj_splitter *splitter, const char **row, const char *end)
{
    const nj_file *file = splitter->file;
    const char *at = *row, *line_end = find_line_end(at, end);
    bool minds_brackets = brackets_protect(file) && memchr(at, '[', (size_t)(line_end - at));
    splitter->cells.count = 0;
    splitter->line_count = 1;
    splitter->quoting = NJ_QUOTES_FINE;
    for (;; at += file->delimiter.length) {
        nj_cell cell = {0};
        if (file->rfc4180 && *at == '"') {
            cell = take_quoted(splitter, &at, &line_end, end);
        } else {
            const nj_type *type = type_of_field(file, splitter->cells.count);
            const char *cell_end = NULL;
            if (type && notation_protects(file, type))
                NJ_TRY(find_record_end(cx, splitter, type, (nj_slice){at, (size_t)(line_end - at)}, &cell_end));
            if (!cell_end && minds_brackets) {
                cell_end = find_delimiter_outside_brackets(file, at, line_end);
                minds_brackets = cell_end != NULL;
            }
            if (!cell_end) cell_end = find_delimiter(file, at, line_end);
            cell.text = (nj_slice){at, (size_t)(cell_end - at)};
            at = cell_end;
        }
        NJ_TRY(NJ_PUSH(cx, splitter->cells, cell));
        if (at == line_end) break;
    }
    splitter->row = (nj_slice){*row, (size_t)(line_end - *row)};
    *row = line_end + (*line_end == '\r') + 1;
    return NJ_OK;
}

bool nj_splits_plainly(const nj_file *file, nj_slice text)
{
    for (unsigned i = 0; i < file->directive->arity; i++)
        if (notation_protects(file, file->directive->columns[i].type)) return false;
    if (file->rfc4180) return !memchr(text.text, '"', text.length);
    return !brackets_protect(file) || !memchr(text.text, '[', text.length);
}

size_t nj_length_before_line_ends(nj_slice text)
{
    while (text.length && (text.text[text.length - 1] == '\n' || text.text[text.length - 1] == '\r')) text.length--;
    return text.length;
}

static const char *after_last_newline(const char *start, const char *end, const char *otherwise)
{
    while (end > start && end[-1] != '\n') end--;
    return end > start ? end : otherwise;
}

size_t nj_whole_rows_length(const nj_file *file, nj_slice text)
{
    const char *at = text.text, *end = at + nj_length_before_line_ends(text), *cut = at;
    size_t delimiter_length = file->delimiter.length;
    for (const char *quote; file->rfc4180 && (quote = memchr(at, '"', (size_t)(end - at)));) {
        cut = after_last_newline(at, quote, cut);
        bool opens = quote == cut ||
                     ((size_t)(quote - at) >= delimiter_length && is_at_delimiter(file, quote - delimiter_length, end));
        if (opens) quote = find_closing_quote(quote + 1, end, &(bool){false});
        at = quote ? quote + 1 : end;
    }
    return (size_t)(after_last_newline(at, end, cut) - text.text);
}
