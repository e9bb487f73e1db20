/* JSON, through Jansson: an array of rows, each a list or an object. Rows are parsed one at a time from a window on the
 * file, so memory does not grow with it. What JSON has no form for is a string in the notation of fact files: values of
 * algebraic data types, infinities, NaN, and integers beyond 63 bits. */
#include "io/loader.h"
#include "io/source.h"
#include "io/writer.h"
#include "value/numeral.h"
#include "value/walk.h"

#ifdef NJ_WITH_JSON

#include <jansson.h>
#include <stdio.h>

enum {
    WINDOW_BYTES = 64 * 1024,
    LONGEST_ESCAPE_BYTES = 16,
    MOST_DEPTH = JSON_PARSER_MAX_DEPTH - 2 /* of records; the parser counts the row and the innermost value too */
};

/* Reading */

typedef struct json_reader {
    const nj_file *file;
    nj_source source;
    nj_loader loader;
    nj_text window;
    size_t at;
    uint64_t line; /* of `at` */
} json_reader;

static nj_status locate(nj_ctx *cx, const json_reader *r, uint64_t line)
{
    if (cx->error.status != NJ_INVALID) return cx->error.status;
    nj_locate(cx, (nj_span){.file = nj_file_label(r->file)});
    cx->error.line = line;
    return NJ_INVALID;
}

static nj_status fail_syntax(nj_ctx *cx, const json_reader *r, uint64_t line, const char *problem)
{
    nj_fail(cx, NJ_INVALID, "bad-json", "the JSON for relation %s is malformed: %s", r->file->directive->relation,
            problem);
    nj_hint(cx, "%s",
            strstr(problem, "too big")
                ? "Write an integer of more than 63 bits in quotes."
                : "The file is one array of rows, as in [[1, \"a\"]] or [{\"x\": 1, \"y\": \"a\"}].");
    return locate(cx, r, line);
}

static nj_status widen(nj_ctx *cx, json_reader *r)
{
    r->window.count -= r->at;
    if (r->at) memmove(r->window.items, r->window.items + r->at, r->window.count);
    r->at = 0;
    size_t least = cx->host->tiny_pieces ? 1 : WINDOW_BYTES;
    return nj_source_fill(cx, &r->source, &r->window, NJ_MAX(least, 2 * r->window.count));
}

static void advance(json_reader *r, size_t bytes)
{
    while (bytes--) r->line += r->window.items[r->at++] == '\n';
}

/* The next byte that is not a space, or EOF. */
static nj_status peek(nj_ctx *cx, json_reader *r, int *out)
{
    for (;; advance(r, 1)) {
        while (r->at == r->window.count && !r->source.ended) NJ_TRY(widen(cx, r));
        *out = r->at < r->window.count ? (unsigned char)r->window.items[r->at] : EOF;
        if (*out != ' ' && *out != '\t' && *out != '\r' && *out != '\n') return NJ_OK;
    }
}

static nj_status parse_row(nj_ctx *cx, json_reader *r, json_t **out)
{
    for (;;) {
        json_error_t error;
        size_t available = r->window.count - r->at;
        *out = json_loadb(r->window.items + r->at, available,
                          JSON_DISABLE_EOF_CHECK | JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &error);
        bool may_be_cut = !r->source.ended && (size_t)error.position + LONGEST_ESCAPE_BYTES > available;
        if (!may_be_cut) {
            if (*out) advance(r, (size_t)error.position);
            return *out ? NJ_OK : fail_syntax(cx, r, r->line + (uint64_t)NJ_MAX(error.line, 1) - 1, error.text);
        }
        json_decref(*out);
        *out = NULL;
        NJ_TRY(widen(cx, r));
    }
}

/* For messages; the text lasts as long as the batch. */
static nj_slice dump(json_reader *r, const json_t *value)
{
    size_t flags = JSON_ENCODE_ANY | JSON_REAL_PRECISION(15), length = json_dumpb(value, NULL, 0, flags);
    char *text = nj_arena_alloc(&r->loader.copies, length);
    return text ? (nj_slice){text, json_dumpb(value, text, length, flags)} : (nj_slice){"", 0};
}

static nj_slice string_of(const json_t *value)
{
    return (nj_slice){json_string_value(value), json_string_length(value)};
}

/* The value for one field, from a list or an object of exactly those fields. Mistakes are as in nj_value_parse. */
static nj_status pick(nj_ctx *cx, const json_t *from, const nj_field *fields, unsigned count, unsigned field,
                      const json_t **out)
{
    bool is_list = json_is_array(from);
    if (!is_list && !json_is_object(from)) return nj_fail(cx, NJ_INVALID, "bad-value", "is not a list or an object");
    size_t size = is_list ? json_array_size(from) : json_object_size(from);
    *out = is_list ? json_array_get(from, field) : json_object_get(from, fields[field].name);
    if (!*out) return nj_fail(cx, NJ_INVALID, "ragged-row", "has no value for \"%s\"", fields[field].name);
    return size == count ? NJ_OK : nj_fail(cx, NJ_INVALID, "ragged-row", "has %zu values, not %u", size, count);
}

static nj_status convert_scalar(nj_ctx *cx, nj_value_parser *parser, const nj_type *type, const json_t *value,
                                nj_key *out)
{
    if (json_is_string(value)) return nj_value_parse(cx, parser, type, string_of(value), out);
    if (!json_is_number(value) || type->kind == NJ_SYMBOL || type->is_adt)
        return nj_fail(cx, NJ_INVALID, "bad-value", "does not fit the type %s", type->name);
    /* Through text, so that one place knows the ranges. A real stays one even if it is whole: it may be rounded. */
    char numeral[NJ_NUMERAL_BYTES];
    if (json_is_real(value) && type->kind != NJ_FLOAT) return nj_fail(cx, NJ_INVALID, "bad-value", "is not an integer");
    char *end = json_is_real(value) ? nj_numeral_format(NJ_FLOAT, 64, nj_key_of_float(json_real_value(value)), numeral)
                                    : nj_format_signed(json_integer_value(value), numeral);
    return nj_value_parse(cx, parser, type, (nj_slice){numeral, (size_t)(end - numeral)}, out);
}

/* Pushes the value on the parser's fields. Jansson has limited the depth. */
static nj_status convert(nj_ctx *cx, nj_value_parser *parser, const nj_type *type, const json_t *value)
{
    nj_key key = NJ_NIL;
    if (type->kind != NJ_RECORD || type->is_adt || json_is_string(value)) {
        NJ_TRY(convert_scalar(cx, parser, type, value, &key));
    } else if (!json_is_null(value)) {
        const nj_branch *record = type->branches;
        for (unsigned field = 0; field < record->field_count; field++) {
            const json_t *inner = NULL;
            NJ_TRY(pick(cx, value, record->fields, record->field_count, field, &inner));
            NJ_TRY(convert(cx, parser, record->fields[field].type, inner));
        }
        return nj_value_parser_pack(cx, parser, type, record);
    }
    return NJ_PUSH(cx, parser->fields, key);
}

static nj_status load_value(nj_ctx *cx, json_reader *r, unsigned column, const json_t *value)
{
    nj_loader *loader = &r->loader;
    nj_loaded_column *target = &loader->columns[column];
    if (json_is_string(value)) {
        if (nj_loader_parse_copy(cx, loader, column, string_of(value)) == NJ_OK) return NJ_OK;
        return nj_loader_explain(cx, loader, column, column, string_of(value));
    }
    loader->parser.only_check = !target->is_interned;
    if (convert(cx, &loader->parser, target->type, value) == NJ_OK) {
        target->keys[loader->count] = loader->parser.fields.items[--loader->parser.fields.count];
        return NJ_OK;
    }
    if (nj_loader_explain(cx, loader, column, column, dump(r, value)) != NJ_INVALID) return cx->error.status;
    if (target->type->kind == NJ_SYMBOL) return nj_hint(cx, "A symbol is a JSON string, in quotes.");
    if (target->type->kind != NJ_RECORD || target->type->is_adt) return NJ_INVALID;
    return nj_hint(cx, "A record is null, or a list or an object of its fields.");
}

static nj_status load_row(nj_ctx *cx, json_reader *r, const json_t *row)
{
    const nj_directive *directive = r->file->directive;
    for (unsigned column = 0; column < directive->arity; column++) {
        const json_t *value = NULL;
        if (pick(cx, row, directive->columns, directive->arity, column, &value) != NJ_OK) {
            nj_fail(cx, NJ_INVALID, cx->error.code, "the row %s of %s %s", nj_show(dump(r, row)).text,
                    directive->relation, cx->error.message);
            return nj_hint(cx, "A row is a list of its values, or an object with the columns' names as keys.");
        }
        NJ_TRY(load_value(cx, r, column, value));
    }
    return nj_loader_end_row(cx, &r->loader);
}

static nj_status read_rows(nj_ctx *cx, json_reader *r)
{
    int next = EOF;
    if (r->source.descriptor < 0) return NJ_OK; /* absent, and allowed to be */
    NJ_TRY(peek(cx, r, &next));
    if (next != '[') return fail_syntax(cx, r, r->line, "it does not begin with \"[\"");
    advance(r, 1);
    NJ_TRY(peek(cx, r, &next));
    for (bool more = next != ']'; more;) {
        json_t *row = NULL;
        uint64_t line = r->line;
        NJ_TRY(parse_row(cx, r, &row));
        nj_status rc = load_row(cx, r, row);
        json_decref(row);
        if (rc != NJ_OK) return locate(cx, r, line);
        NJ_TRY(peek(cx, r, &next));
        more = next == ',';
        if (!more && next != ']') return fail_syntax(cx, r, r->line, "a row is not followed by \",\" or \"]\"");
        if (more) advance(r, 1);
        NJ_TRY(peek(cx, r, &next));
    }
    advance(r, 1);
    NJ_TRY(peek(cx, r, &next));
    if (next != EOF) return fail_syntax(cx, r, r->line, "there is more after the closing \"]\"");
    return nj_loader_finish(cx, &r->loader);
}

nj_status nj_read_json(nj_ctx *cx, const nj_input *input)
{
    json_reader r = {.file = input->file, .line = 1};
    nj_status rc = nj_source_open(cx, input->file, &r.source);
    if (rc == NJ_OK) rc = nj_loader_init(cx, &r.loader, input, NJ_BATCH_ROWS);
    if (rc == NJ_OK) rc = read_rows(cx, &r);
    nj_source_close(cx, &r.source);
    nj_loader_clear(cx, &r.loader);
    NJ_VEC_CLEAR(cx, r.window);
    return rc;
}

/* Writing */

typedef struct json_writer {
    const nj_file *file;
    unsigned column;
    nj_key key; /* of that column */
    nj_text *out, notation;
} json_writer;

static nj_status put(nj_ctx *cx, const json_writer *w, const char *text)
{
    return nj_text_append(cx, w->out, text, strlen(text));
}

static nj_status put_string(nj_ctx *cx, const json_writer *w, nj_slice text)
{
    enum { MOST_BYTES_PER_BYTE = 6 }; /* as in \u0001 */
    size_t room = MOST_BYTES_PER_BYTE * text.length + 2;
    NJ_TRY(NJ_RESERVE(cx, *w->out, w->out->count + room));
    json_t *string = json_stringn(text.text, text.length);
    if (!string) return nj_file_cannot_hold(cx, w->file, w->column, w->key, "it is not UTF-8, as JSON must be");
    size_t length = json_dumpb(string, w->out->items + w->out->count, room, JSON_ENCODE_ANY);
    json_decref(string);
    w->out->count += length;
    return length ? NJ_OK : nj_fail(cx, NJ_NOMEM, "out-of-memory", "out of memory");
}

static nj_status put_label(nj_ctx *cx, const json_writer *w, const nj_field *fields, unsigned field)
{
    if (field) NJ_TRY(put(cx, w, ", "));
    if (!w->file->json_objects) return NJ_OK;
    NJ_TRY(put_string(cx, w, (nj_slice){fields[field].name, strlen(fields[field].name)}));
    return put(cx, w, ": ");
}

static bool is_json_number(const nj_type *type, nj_key key)
{
    if (type->kind == NJ_FLOAT) return isfinite(nj_float_of_key(key));
    return type->kind == NJ_UNSIGNED ? nj_unsigned_of_key(key) <= INT64_MAX : type->kind == NJ_NUMBER && !type->is_adt;
}

static nj_status put_step(nj_ctx *cx, void *user, nj_walk_step *step)
{
    json_writer *w = user;
    if (step->visit == NJ_VISIT_CLOSE) return put(cx, w, w->file->json_objects ? "}" : "]");
    if (step->depth > MOST_DEPTH)
        return nj_file_cannot_hold(cx, w->file, w->column, w->key, "it is nested too deeply for JSON to be read back");
    if (step->parent) NJ_TRY(put_label(cx, w, step->parent->branch->fields, step->field));
    if (step->type->kind == NJ_RECORD && !step->type->is_adt)
        return put(cx, w, step->visit == NJ_VISIT_LEAF ? "null" : w->file->json_objects ? "{" : "[");
    step->skip = true;
    if (is_json_number(step->type, step->key))
        return nj_value_format(cx, w->file->io->values, step->type, step->key, w->out);
    w->notation.count = 0;
    NJ_TRY(nj_value_format(cx, w->file->io->values, step->type, step->key, &w->notation));
    return put_string(cx, w, (nj_slice){w->notation.items, w->notation.count});
}

static nj_status put_row(nj_ctx *cx, json_writer *w, const nj_piece *piece, size_t row)
{
    const nj_directive *directive = w->file->directive;
    if (row || !piece->is_first) NJ_TRY(put(cx, w, ",\n"));
    NJ_TRY(put(cx, w, w->file->json_objects ? "{" : "["));
    for (w->column = 0; w->column < directive->arity; w->column++) {
        w->key = nj_piece_key(piece, w->column, row);
        NJ_TRY(put_label(cx, w, directive->columns, w->column));
        NJ_TRY(nj_value_walk(cx, w->file->io->values, directive->columns[w->column].type, w->key, put_step, w));
    }
    return put(cx, w, w->file->json_objects ? "}" : "]");
}

static nj_status format_piece(nj_ctx *cx, const nj_file *file, const nj_piece *piece, nj_text *out)
{
    json_writer w = {.file = file, .out = out};
    nj_status rc = NJ_OK;
    for (size_t row = 0; row < piece->row_count && rc == NJ_OK; row++) rc = put_row(cx, &w, piece, row);
    NJ_VEC_CLEAR(cx, w.notation);
    return rc;
}

nj_status nj_write_json(nj_ctx *cx, const nj_output *output)
{
    return nj_write_pieces(cx, output, &(nj_text_form){"[", "]\n", "null\n", format_piece});
}

#else

nj_status nj_read_json(nj_ctx *cx, const nj_input *input)
{
    return nj_file_unsupported(cx, input->file, "JSON", "NJ_WITH_JSON");
}

nj_status nj_write_json(nj_ctx *cx, const nj_output *output)
{
    return nj_file_unsupported(cx, output->file, "JSON", "NJ_WITH_JSON");
}

#endif
