/* read_csv: a file as a table, with names from its header and the narrowest types that lose nothing of its text. */
#include "io/causes.h"
#include "sql/csv/csv.h"
#include "sql/lower/lowering.h"

/* What a value looks like to a person. */
typedef enum look { NUMBER, DRESSED_NUMBER, LOCAL_DATE, WORDS, LOOK_COUNT } look;

typedef struct guess {
    unsigned ruled_out; /* a bit for each candidate */
    unsigned scale, whole_digits;
    bool has_value, has_null;
    bool has_fraction; /* a point that cannot be one between thousands */
    bool is_written;   /* it has a name, or a field that is not empty */
    /* Of the first values, to tell why it is text. */
    unsigned looks[LOOK_COUNT];
    uint64_t odd_line; /* 0, or that of the first which is no plain number */
    nj_shown odd_value;
} guess;

static const nj_data_type candidates[] = {NJ_TYPE_BOOLEAN, NJ_TYPE_INTEGER, NJ_TYPE_DECIMAL,
                                          NJ_TYPE_FLOAT,   NJ_TYPE_DATE,    NJ_TYPE_TIMESTAMP};

enum { ALL_CANDIDATES = (1 << NJ_COUNT(candidates)) - 1 };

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

/* Such as 31.01.2024, 1/31/2024 or 2024/01/31. */
static bool is_local_date(nj_slice text)
{
    size_t parts[3] = {0}, part = 0;
    for (size_t i = 0; i < text.length && (text.text[i] != ' ' || part < 2); i++) {
        if (text.text[i] >= '0' && text.text[i] <= '9')
            parts[part]++;
        else if (!strchr("/.-", text.text[i]) || ++part == NJ_COUNT(parts))
            return false;
    }
    return parts[1] - 1 < 2 && NJ_MIN(parts[0], parts[2]) - 1 < 2 && NJ_MAX(parts[0], parts[2]) == 4;
}

/* Such as 1,200 or $5. */
static bool is_dressed_number(nj_slice text)
{
    static const char *const marks[] = {",", "$", "%", "€", "£", "¥", "−", "\xC2\xA0", "\xE2\x80\xAF"};
    bool has_digit = false, has_mark = false;
    for (size_t at = 0, length = 0; at < text.length; at += NJ_MAX(length, 1)) {
        const char c = text.text[at];
        length = 0;
        for (size_t i = 0; i < NJ_COUNT(marks); i++)
            if (strlen(marks[i]) <= text.length - at && !memcmp(text.text + at, marks[i], strlen(marks[i])))
                length = strlen(marks[i]);
        has_mark |= length > 0;
        has_digit |= c >= '0' && c <= '9';
        if (!length && !strchr("0123456789.-() ", c)) return false;
    }
    return has_digit && has_mark;
}

static void note_look(guess *g, nj_slice text, uint64_t line)
{
    enum { MOST_LOOKS = 1000 };
    const bool is_sampled =
        g->looks[NUMBER] + g->looks[DRESSED_NUMBER] + g->looks[LOCAL_DATE] + g->looks[WORDS] < MOST_LOOKS;
    if (!is_sampled && (g->odd_line || g->ruled_out != ALL_CANDIDATES)) return;
    const look seen = !nj_sql_parse_value(NJ_SQL_TYPE(FLOAT), text, &(nj_key){0}) && !strchr("nNiI", *text.text)
                          ? NUMBER
                      : is_dressed_number(text) ? DRESSED_NUMBER
                      : is_local_date(text)     ? LOCAL_DATE
                                                : WORDS;
    g->looks[seen] += is_sampled;
    if (seen == NUMBER || g->odd_line || (seen == LOCAL_DATE && could_be(NJ_TYPE_DATE, text, 0))) return;
    g->odd_line = line;
    g->odd_value = nj_show(text);
}

/* One odd value makes a column text, which is then ordered and compared as a person would not expect. */
static void warn_of_text(const nj_csv_reader *reader, const guess *g, const char *name)
{
    const unsigned numbers = g->looks[NUMBER] + g->looks[DRESSED_NUMBER], dates = g->looks[LOCAL_DATE];
    const bool is_ambiguous = !g->odd_line && g->scale && !g->has_fraction && g->ruled_out != ALL_CANDIDATES;
    if (is_ambiguous) {
        nj_fail(reader->cx, NJ_INVALID, "possible-numbers",
                "column \"%s\" is read as text, since its points may be between thousands", name);
        nj_hint(reader->cx, "CAST it if they are decimal points. Otherwise take them out with replace first.");
        nj_csv_warn(reader, 1);
    } else if (g->odd_line && NJ_MAX(numbers, dates) > g->looks[WORDS]) {
        nj_fail(reader->cx, NJ_INVALID, numbers < dates ? "possible-dates" : "possible-numbers",
                "column \"%s\" is read as text, since %s is not a %s", name, g->odd_value.text,
                numbers < dates ? "date such as 2024-01-31" : "number such as -1234.5");
        nj_hint(reader->cx,
                "Correct the value, remove a line that is not data, or name a missing value in the option null.");
        nj_csv_warn(reader, g->odd_line);
    }
}

static void note_value(guess *g, nj_slice text)
{
    const char *point = memchr(text.text, '.', text.length);
    const unsigned scale = point ? (unsigned)(text.text + text.length - point - 1) : 0;
    const char *digits = text.text + (*text.text == '-');
    g->has_value = true;
    g->has_fraction |= point && (scale != 3 || point == digits || point > digits + 3 || *digits == '0');
    g->scale = NJ_MAX(g->scale, scale);
    g->whole_digits = NJ_MAX(g->whole_digits, (unsigned)text.length - scale - (point != NULL));
    /* A short text that is of one type is of the wider ones too. */
    bool is_number = false, is_date = false;
    for (size_t i = 0; i < NJ_COUNT(candidates); i++) {
        const bool is_numeric = nj_sql_is_numeric((nj_sql_type){.base = candidates[i]});
        if (g->ruled_out >> i & 1 || (is_numeric ? is_number : is_date)) continue;
        const bool fits = could_be(candidates[i], text, scale);
        g->ruled_out |= (unsigned)!fits << i;
        is_number |= fits && is_numeric && text.length <= NJ_SQL_DIGITS;
        is_date |= fits && candidates[i] == NJ_TYPE_DATE;
    }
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

static nj_status study_rows(nj_csv_reader *reader, guess *guesses, size_t width)
{
    if (reader->has_row) nj_csv_check_spacing(reader);
    while (reader->has_row) {
        for (size_t i = 0; i < width; i++) {
            const nj_slice text = reader->splitter.cells.items[i].text;
            guesses[i].is_written |= text.length > 0;
            if (nj_csv_is_null(reader, i, false)) {
                guesses[i].has_null = true;
                continue;
            }
            note_value(&guesses[i], nj_slice_trim(text));
            note_look(&guesses[i], nj_slice_trim(text), reader->line);
        }
        NJ_TRY(nj_csv_next(reader, width));
    }
    return NJ_OK;
}

static nj_status lay_out(nj_sql_lowering *l, const nj_csv_reader *reader, const guess *guesses, nj_sql_layout *layout)
{
    layout->key_count = 1;
    NJ_SQL_PUSH(l, layout->fields, (nj_field){"", nj_primitive_type(NJ_NUMBER)});
    for (size_t i = 0; i < layout->columns.count; i++) {
        nj_sql_stored_column *column = &layout->columns.items[i];
        const int field = (int)layout->fields.count;
        column->cell = (nj_sql_cell){type_guessed(&guesses[i], reader->format), field,
                                     guesses[i].has_null ? field + 1 : NJ_NO_FIELD};
        if (column->cell.type.base == NJ_TYPE_TEXT) warn_of_text(reader, &guesses[i], column->name);
        NJ_SQL_PUSH(l, layout->fields, (nj_field){column->name, nj_primitive_type(nj_sql_kind(column->cell.type))});
        if (guesses[i].has_null) NJ_SQL_PUSH(l, layout->fields, (nj_field){"", nj_primitive_type(NJ_NUMBER)});
    }
    if (layout->fields.count > NJ_MAX_ARITY - 2)
        nj_sql_fail(l, l->span, "limit", "\"%s\" has too many columns with missing values", reader->format->path);
    return l->status;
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
    if (!guesses) return l->status;
    for (size_t i = 0; i < width; i++) {
        nj_sql_stored_column column = {0};
        NJ_TRY(name_column(l, reader, i, &column.name));
        NJ_SQL_PUSH(l, layout->columns, column);
        guesses[i].is_written = reader->splitter.cells.items[i].text.length;
    }
    NJ_TRY(l->status);
    if (reader->format->header != NJ_HEADER_ABSENT) NJ_TRY(nj_csv_next(reader, width));
    NJ_TRY(study_rows(reader, guesses, width));
    /* A delimiter at the end of each line makes no column. */
    while (layout->columns.count > 1 && !guesses[layout->columns.count - 1].is_written &&
           reader->format->header != NJ_HEADER_ABSENT)
        layout->columns.count--;
    return lay_out(l, reader, guesses, layout);
}

/* `ahead` is room for the rows that are read at once. */
static nj_status load(nj_csv_reader *reader, const nj_sql_layout *layout, nj_sql_rows *ahead, nj_rows *rows)
{
    const size_t width = layout->columns.count;
    reader->is_quiet = true;
    nj_key row[NJ_MAX_ARITY];
    if (reader->format->header != NJ_HEADER_ABSENT) NJ_TRY(nj_csv_next(reader, 0));
    for (row[0] = 0;; row[0]++) {
        NJ_TRY(nj_csv_next(reader, width));
        if (!reader->has_row) return NJ_OK;
        for (size_t i = 0; i < width; i++) NJ_TRY(nj_csv_read_field(reader, i, &layout->columns.items[i], row));
        NJ_TRY(nj_rows_add(reader->cx, rows, row));
        ahead->count = 0;
        NJ_TRY(nj_csv_read_ahead(reader, &(nj_csv_shape){layout, .model = row}, ahead));
        for (size_t i = 0; i < ahead->count; i++) *nj_sql_row(ahead, i) = ++row[0];
        if (ahead->count) NJ_TRY(nj_rows_append_packed(reader->cx, rows, ahead->keys.items, ahead->count));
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
    if (!l->status && nj_file_is_stream(&(nj_file){.path = path}) &&
        nj_sql_fail(l, l->span, "unsupported", "read_csv reads a file twice, so it cannot read a pipe or a folder"))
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
    nj_sql_rows ahead = {.arity = (unsigned)stored.layout.fields.count};
    if (nj_sql_check(l, nj_csv_open(l->cx, l->context->io, &format, &reader)))
        l->status = load(&reader, &stored.layout, &ahead, &l->program->relations.items[stored.id]->facts);
    NJ_VEC_CLEAR(l->cx, ahead.keys);
    nj_csv_close(&reader);
    return nj_sql_scan(l, &stored);
}
