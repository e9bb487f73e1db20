/* read_csv: a file as a table, with names from its header and the narrowest types that lose nothing of its text. */
#include "sql/csv.h"
#include "sql/lowering.h"

#include <sys/stat.h>

typedef struct guess {
    unsigned ruled_out; /* a bit for each candidate */
    unsigned scale, whole_digits;
    bool has_value, has_null;
    bool has_fraction; /* a point that cannot be one between thousands */
} guess;

static const nj_data_type candidates[] = {NJ_TYPE_BOOLEAN, NJ_TYPE_INTEGER, NJ_TYPE_DECIMAL,
                                          NJ_TYPE_FLOAT,   NJ_TYPE_DATE,    NJ_TYPE_TIMESTAMP};

static bool could_be(nj_data_type base, nj_slice text, unsigned scale)
{
    const char *digits = text.text + (*text.text == '-');
    const size_t length = text.length - (size_t)(digits - text.text);
    const nj_sql_type type = {.base = base,
                              .scale = base == NJ_TYPE_DECIMAL ? (uint8_t)NJ_MIN(scale, NJ_SQL_DIGITS) : 0};
    /* A code such as 007 or +4412 is text, and so is a whole number that only a double could come near. */
    bool is_code = !length || !strchr("0123456789.", *digits) || (length > 1 && *digits == '0' && digits[1] != '.');
    bool has_exponent = memchr(digits, 'e', length) || memchr(digits, 'E', length);
    if (nj_sql_is_numeric(type) && is_code) return false;
    if (base == NJ_TYPE_BOOLEAN && text.length < strlen("true")) return false;
    if (base == NJ_TYPE_DECIMAL && has_exponent) return false;
    if (base == NJ_TYPE_FLOAT && !has_exponent && !scale && length > NJ_SQL_DIGITS) return false;
    if (base == NJ_TYPE_DATE && text.length > strlen("YYYY-MM-DD")) return false;
    return !nj_sql_parse_value(type, text, &(nj_key){0});
}

static void note_value(guess *g, nj_slice text)
{
    text = nj_slice_trim(text);
    const char *point = memchr(text.text, '.', text.length);
    const unsigned scale = point ? (unsigned)(text.text + text.length - point - 1) : 0;
    const char *digits = text.text + (*text.text == '-');
    g->has_value = true;
    g->has_fraction |= point && (scale != 3 || point == digits || point > digits + 3 || *digits == '0');
    g->scale = NJ_MAX(g->scale, scale);
    g->whole_digits = NJ_MAX(g->whole_digits, (unsigned)text.length - scale - (point != NULL));
    for (size_t i = 0; i < NJ_COUNT(candidates); i++)
        if (!(g->ruled_out >> i & 1) && !could_be(candidates[i], text, scale)) g->ruled_out |= 1U << i;
}

/* Spreadsheets that put semicolons between fields write 1.300 for 1300. */
static nj_sql_type type_guessed(const guess *g, const nj_csv_format *format)
{
    if (g->scale && !g->has_fraction && !strcmp(format->delimiter, ";")) return NJ_SQL_TYPE(TEXT);
    for (size_t i = 0; g->has_value && i < NJ_COUNT(candidates); i++) {
        if (g->ruled_out >> i & 1 || (candidates[i] == NJ_TYPE_DECIMAL && g->whole_digits + g->scale > NJ_SQL_DIGITS))
            continue;
        return (nj_sql_type){.base = candidates[i], .scale = candidates[i] == NJ_TYPE_DECIMAL ? (uint8_t)g->scale : 0};
    }
    return NJ_SQL_TYPE(TEXT);
}

/* In lower case, as names without quotes are. */
static nj_status name_column(nj_sql_lowering *l, nj_csv_reader *reader, size_t field, const char **out)
{
    nj_slice text = {"", 0};
    if (reader->format->header != NJ_HEADER_ABSENT) NJ_TRY(nj_csv_text(reader, field, &text));
    text = nj_slice_trim(text);
    if (reader->format->header == NJ_HEADER_UNSTATED && text.length && could_be(NJ_TYPE_FLOAT, text, 1)) {
        nj_fail(l->cx, NJ_INVALID, "bad-header", "the first line has a number, so it may not be a header");
        nj_hint(l->cx, "Give the option header = true, or header = false.");
        return nj_csv_locate(reader);
    }
    char *name = text.length ? nj_arena_text(l->arena, text.text, text.length)
                             : nj_arena_format(l->arena, "column%zu", field + 1);
    if (name) nj_sql_fold_case(name);
    return (*out = name) ? NJ_OK : NJ_NOMEM;
}

static nj_status refuse_title(nj_csv_reader *reader)
{
    const size_t width = reader->splitter.cells.count;
    for (size_t i = 1; i < width; i++)
        if (reader->splitter.cells.items[i].text.length) return NJ_OK;
    if (width < 2 || reader->format->header != NJ_HEADER_UNSTATED) return NJ_OK;
    nj_fail(reader->cx, NJ_INVALID, "bad-header",
            "the first line fills only its first field, so it looks like a title");
    nj_hint(reader->cx, "Take it out, or give the option header = true.");
    return nj_csv_locate(reader);
}

static nj_status find_layout(nj_sql_lowering *l, nj_csv_reader *reader, nj_sql_layout *layout)
{
    NJ_TRY(nj_csv_next(reader, 0));
    if (!reader->has_row)
        return nj_fail_at(l->cx, l->span, "bad-header", "\"%s\" is empty, so it has no columns", reader->format->path);
    const size_t width = reader->splitter.cells.count;
    if (width >= NJ_MAX_ARITY - 2)
        return nj_fail_at(l->cx, l->span, "limit", "\"%s\" has more than %d columns", reader->format->path,
                          NJ_MAX_ARITY - 3);
    NJ_TRY(refuse_title(reader));
    guess *guesses = nj_sql_allocate(l, width, sizeof *guesses);
    for (size_t i = 0; i < width; i++) {
        nj_sql_stored_column column = {0};
        NJ_TRY(name_column(l, reader, i, &column.name));
        NJ_SQL_PUSH(l, layout->columns, column);
    }
    NJ_TRY(l->status);
    if (reader->format->header != NJ_HEADER_ABSENT) NJ_TRY(nj_csv_next(reader, width));
    while (reader->has_row) {
        for (size_t i = 0; i < width; i++) {
            if (nj_csv_is_null(reader, i, false))
                guesses[i].has_null = true;
            else
                note_value(&guesses[i], reader->splitter.cells.items[i].text);
        }
        NJ_TRY(nj_csv_next(reader, width));
    }
    layout->key_count = 1;
    NJ_SQL_PUSH(l, layout->fields, (nj_field){"", nj_primitive_type(NJ_NUMBER)});
    for (size_t i = 0; i < width; i++) {
        nj_sql_stored_column *column = &layout->columns.items[i];
        const int field = (int)layout->fields.count;
        column->cell = (nj_sql_cell){type_guessed(&guesses[i], reader->format), field,
                                     guesses[i].has_null ? field + 1 : NJ_NO_FIELD};
        NJ_SQL_PUSH(l, layout->fields, (nj_field){column->name, nj_primitive_type(nj_sql_kind(column->cell.type))});
        if (guesses[i].has_null) NJ_SQL_PUSH(l, layout->fields, (nj_field){"", nj_primitive_type(NJ_NUMBER)});
    }
    if (layout->fields.count > NJ_MAX_ARITY - 2)
        nj_sql_fail(l, l->span, "limit", "\"%s\" has too many columns with missing values", reader->format->path);
    return l->status;
}

static nj_status load(nj_csv_reader *reader, const nj_sql_layout *layout, nj_rows *rows)
{
    const size_t width = layout->columns.count;
    nj_key row[NJ_MAX_ARITY];
    if (reader->format->header != NJ_HEADER_ABSENT) NJ_TRY(nj_csv_next(reader, 0));
    for (row[0] = 0;; row[0]++) {
        NJ_TRY(nj_csv_next(reader, width));
        if (!reader->has_row) return NJ_OK;
        for (size_t i = 0; i < width; i++) NJ_TRY(nj_csv_read_field(reader, i, &layout->columns.items[i], row));
        NJ_TRY(nj_rows_add(reader->cx, rows, row));
    }
}

static const char *text_argument(nj_sql_lowering *l, const nj_sql_expr *expr)
{
    nj_key key = 0;
    if (!nj_sql_bind_constant(l, expr, NJ_SQL_TYPE(TEXT), &key))
        nj_sql_fail(l, expr->span, "bad-argument", "this cannot be NULL");
    return l->status ? "" : nj_symbol_text(l->program->values, key, NULL);
}

/* Of those that a spreadsheet may use, the one that the first line has most of. */
static nj_status choose_delimiter(nj_sql_lowering *l, nj_csv_format *format)
{
    static const char *const delimiters[] = {",", ";", "\t", "|"};
    nj_csv_format trial = *format;
    for (size_t i = 0, most = 1; i < NJ_COUNT(delimiters); i++) {
        nj_csv_reader reader;
        trial.delimiter = delimiters[i];
        nj_status rc = nj_csv_open(l->cx, l->context->io, &trial, &reader);
        if (rc == NJ_OK) rc = nj_csv_next(&reader, 0);
        if (rc == NJ_OK && reader.splitter.cells.count > most)
            most = reader.splitter.cells.count, format->delimiter = delimiters[i];
        nj_csv_close(&reader);
        if (rc != NJ_INVALID) NJ_TRY(rc);
    }
    return NJ_OK;
}

static void describe(nj_sql_lowering *l, const nj_sql_from *call, nj_csv_format *format)
{
    nj_sql_items options = {0};
    bool has_delimiter = false;
    for (size_t i = 1; i < call->arguments.count; i++) {
        const nj_sql_name name = call->argument_names.items[i];
        nj_sql_expr *value = nj_sql_allocate(l, 1, sizeof *value);
        if (!name.text)
            nj_sql_fail(l, call->arguments.items[i]->span, "bad-argument",
                        "an option needs its name, as in header = false");
        if (!value || !name.text) return;
        *value = (nj_sql_expr){.span = name.span, .text = text_argument(l, call->arguments.items[i])};
        NJ_SQL_PUSH(l, options, (nj_sql_item){value, name});
        has_delimiter |= !strncmp(name.text, "delim", strlen("delim"));
    }
    const char *path = text_argument(l, call->arguments.items[0]);
    l->span = call->name.span;
    if (!l->status) l->status = nj_csv_describe(l->cx, path, l->span, &options, format);
    struct stat status;
    if (!l->status && !stat(path, &status) && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode) &&
        nj_sql_fail(l, l->span, "unsupported", "read_csv reads a file twice, so it cannot read a pipe"))
        nj_hint(l->cx, "Create a table, and use COPY.");
    if (!l->status && !has_delimiter) l->status = choose_delimiter(l, format);
}

nj_sql_bag nj_sql_read_file(nj_sql_lowering *l, const nj_sql_from *call)
{
    nj_sql_stored stored = {0};
    nj_csv_format format = {0};
    nj_csv_reader reader;
    if ((l->context->view || !l->context->io) && nj_sql_fail(l, l->span, "unsupported", "a view cannot follow a file"))
        nj_hint(l->cx, "Load the file into a table, and keep that current with COPY's option SYNC.");
    describe(l, call, &format);
    if (l->status) return (nj_sql_bag){0};
    if (nj_sql_check(l, nj_csv_open(l->cx, l->context->io, &format, &reader)))
        l->status = find_layout(l, &reader, &stored.layout);
    nj_csv_close(&reader);
    stored.id = nj_sql_declare(l, "read_csv", stored.layout.fields.items, stored.layout.fields.count, 1);
    if (l->status) return (nj_sql_bag){0};
    if (nj_sql_check(l, nj_csv_open(l->cx, l->context->io, &format, &reader)))
        reader.has_warned = true,
        l->status = load(&reader, &stored.layout, &l->program->relations.items[stored.id]->facts);
    nj_csv_close(&reader);
    return nj_sql_scan(l, &stored);
}
