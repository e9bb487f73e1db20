#include "value/notation.h"
#include "value/numeral.h"

#include <stdio.h>

enum { SHOWN_BYTES = 24 };

/* A record or branch whose closing bracket is still to come. */
typedef struct nj_open_value {
    const nj_type *type;
    const nj_branch *branch;
    unsigned fields_read;
} nj_open_value;

typedef struct cursor {
    const char *at, *end;
} cursor;

void nj_value_parser_clear(nj_ctx *cx, nj_value_parser *parser)
{
    NJ_VEC_CLEAR(cx, parser->open);
    NJ_VEC_CLEAR(cx, parser->fields);
    NJ_VEC_CLEAR(cx, parser->columns);
    NJ_VEC_CLEAR(cx, parser->unescaped);
}

static bool is_space(char byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

static void skip_spaces(cursor *c)
{
    while (c->at < c->end && is_space(*c->at)) c->at++;
}

nj_slice nj_slice_trim(nj_slice text)
{
    cursor c = {text.text, text.text + text.length};
    skip_spaces(&c);
    while (c.at < c.end && is_space(c.end[-1])) c.end--;
    return (nj_slice){c.at, (size_t)(c.end - c.at)};
}

static bool take(cursor *c, const char *word)
{
    skip_spaces(c);
    size_t length = strlen(word);
    if ((size_t)(c->end - c->at) < length || memcmp(c->at, word, length) != 0) return false;
    c->at += length;
    return true;
}

static const char *closer_of(const nj_type *type)
{
    return type->is_adt ? ")" : "]";
}

static bool is_name_byte(char byte)
{
    char lower = (char)(byte | ' ');
    return (lower >= 'a' && lower <= 'z') || (byte >= '0' && byte <= '9') || byte == '_' || byte == '?' || byte == '.';
}

static nj_slice take_name(cursor *c)
{
    const char *start = c->at;
    while (c->at < c->end && is_name_byte(*c->at)) c->at++;
    return (nj_slice){start, (size_t)(c->at - start)};
}

static nj_slice take_bare(cursor *c, char closer)
{
    const char *start = c->at;
    while (c->at < c->end && *c->at != ',' && *c->at != closer) c->at++;
    return (nj_slice){start, (size_t)(c->at - start)};
}

/* From just after the opening quote, to just after the closing one. */
static bool take_quoted(cursor *c)
{
    while (c->at < c->end && *c->at != '"') c->at += *c->at == '\\' && c->end - c->at > 1 ? 2 : 1;
    return take(c, "\"");
}

static nj_status fail_expecting(nj_ctx *cx, cursor c, const char *expected)
{
    if (c.at == c.end) return nj_fail(cx, NJ_INVALID, "bad-value", "ends where %s should be", expected);
    return nj_fail(cx, NJ_INVALID, "bad-value", "has \"%.*s\" where %s should be",
                   (int)NJ_MIN(c.end - c.at, SHOWN_BYTES), c.at, expected);
}

static nj_status parse_numeral(nj_ctx *cx, const nj_value_parser *parser, nj_kind kind, nj_slice text, nj_key *out)
{
    static const char *const nouns[] = {"a number", "an unsigned number", "a float"};
    unsigned word_bits = nj_values_word_bits(parser->values);
    text = nj_slice_trim(text);
    nj_numeral result = nj_numeral_parse(kind, word_bits, text.text, text.length, out);
    if (result == NJ_NUMERAL_OK) return NJ_OK;
    char subject[SHOWN_BYTES + 32] = "";
    if (parser->open.count)
        snprintf(subject, sizeof subject, "has \"%.*s\", which ", (int)NJ_MIN(text.length, SHOWN_BYTES), text.text);
    if (result == NJ_NUMERAL_MALFORMED)
        return nj_fail(cx, NJ_INVALID, "bad-value", "%sis not %s", subject, nouns[kind]);
    return nj_fail(cx, NJ_INVALID, "out-of-range", "%sis out of range for %s of %u bits", subject, nouns[kind],
                   word_bits);
}

static nj_status parse_symbol(nj_ctx *cx, const nj_value_parser *parser, nj_slice text, nj_key *out)
{
    *out = 0;
    return parser->only_check ? NJ_OK : nj_symbol_intern(cx, parser->values, text.text, text.length, out);
}

static nj_status parse_primitive_field(nj_ctx *cx, nj_value_parser *parser, nj_kind kind, cursor *c, nj_key *out)
{
    char closer = *closer_of(parser->open.items[parser->open.count - 1].type);
    if (kind != NJ_SYMBOL) return parse_numeral(cx, parser, kind, take_bare(c, closer), out);
    if (!take(c, "\"")) return parse_symbol(cx, parser, take_bare(c, closer), out);
    const char *start = c->at;
    if (!take_quoted(c)) return fail_expecting(cx, *c, "a closing quote");
    NJ_TRY(NJ_RESERVE(cx, parser->unescaped, (size_t)(c->at - start)));
    size_t length = 0;
    for (const char *at = start; at < c->at - 1; at++) {
        at += *at == '\\';
        parser->unescaped.items[length++] = *at;
    }
    return parse_symbol(cx, parser, (nj_slice){parser->unescaped.items, length}, out);
}

/* A branch declared in a component answers to its qualified name and to the last parts of it. */
static const nj_branch *find_branch(const nj_type *type, nj_slice name)
{
    const nj_branch *found = NULL;
    for (const nj_branch *branch = type->branches; branch < type->branches + type->branch_count; branch++) {
        size_t length = strlen(branch->name);
        if (length < name.length || memcmp(branch->name + length - name.length, name.text, name.length) != 0) continue;
        if (length == name.length) return branch;
        if (branch->name[length - name.length - 1] == '.') found = branch;
    }
    return found;
}

nj_status nj_value_parser_pack(nj_ctx *cx, nj_value_parser *parser, const nj_type *type, const nj_branch *branch)
{
    unsigned field_count = type->is_adt + branch->field_count;
    nj_key record = NJ_NIL;
    parser->fields.count -= field_count;
    NJ_TRY(NJ_RESERVE(cx, parser->columns, field_count));
    for (unsigned i = 0; i < field_count; i++)
        parser->columns.items[i] = &parser->fields.items[parser->fields.count + i];
    if (!parser->only_check)
        NJ_TRY(nj_records_intern_linked(cx, parser->values, field_count, nj_links_of(type, branch),
                                        parser->columns.items, 1, &record));
    return NJ_PUSH(cx, parser->fields, record);
}

static nj_status begin_branch(nj_ctx *cx, nj_value_parser *parser, const nj_type *type, cursor *c)
{
    if (!take(c, "$")) return fail_expecting(cx, *c, "\"$\" and the name of a branch");
    nj_slice name = take_name(c);
    const nj_branch *branch = find_branch(type, name);
    if (!branch)
        return nj_fail(cx, NJ_INVALID, "bad-value", "names \"%.*s\", which is not a branch of %s",
                       (int)NJ_MIN(name.length, 4 * (size_t)SHOWN_BYTES), name.text, type->name);
    NJ_TRY(NJ_PUSH(cx, parser->fields, branch - type->branches));
    if (take(c, "(")) return NJ_PUSH(cx, parser->open, (nj_open_value){type, branch, 0});
    c->at = name.text + name.length;
    if (branch->field_count) return fail_expecting(cx, *c, "\"(\"");
    return type->kind == NJ_RECORD ? nj_value_parser_pack(cx, parser, type, branch) : NJ_OK;
}

/* Either pushes a whole value on `fields` or opens one. */
static nj_status begin_value(nj_ctx *cx, nj_value_parser *parser, const nj_type *type, cursor *c)
{
    if (type->is_adt) return begin_branch(cx, parser, type, c);
    nj_key key = NJ_NIL;
    if (type->kind != NJ_RECORD)
        NJ_TRY(parse_primitive_field(cx, parser, type->kind, c, &key));
    else if (take(c, "["))
        return NJ_PUSH(cx, parser->open, (nj_open_value){type, type->branches, 0});
    else if (!take(c, "nil"))
        return fail_expecting(cx, *c, "\"[\" or \"nil\"");
    return NJ_PUSH(cx, parser->fields, key);
}

nj_status nj_value_parse_prefix(nj_ctx *cx, nj_value_parser *parser, const nj_type *type, nj_slice *text, nj_key *out)
{
    cursor c = {text->text, text->text + text->length};
    parser->open.count = 0;
    NJ_TRY(begin_value(cx, parser, type, &c));
    while (parser->open.count) {
        nj_open_value *open = &parser->open.items[parser->open.count - 1];
        if (open->fields_read < open->branch->field_count) {
            if (open->fields_read && !take(&c, ",")) return fail_expecting(cx, c, "\",\" and another field");
            NJ_TRY(begin_value(cx, parser, open->branch->fields[open->fields_read++].type, &c));
            continue;
        }
        if (!take(&c, closer_of(open->type))) return fail_expecting(cx, c, open->type->is_adt ? "\")\"" : "\"]\"");
        parser->open.count--;
        if (open->type->kind == NJ_RECORD) NJ_TRY(nj_value_parser_pack(cx, parser, open->type, open->branch));
    }
    *out = parser->fields.items[--parser->fields.count];
    *text = (nj_slice){c.at, (size_t)(c.end - c.at)};
    return NJ_OK;
}

nj_status nj_value_parse(nj_ctx *cx, nj_value_parser *parser, const nj_type *type, nj_slice text, nj_key *out)
{
    parser->open.count = 0;
    if (type->kind == NJ_SYMBOL) return parse_symbol(cx, parser, text, out);
    if (type->kind != NJ_RECORD && !type->is_adt) return parse_numeral(cx, parser, type->kind, text, out);
    NJ_TRY(nj_value_parse_prefix(cx, parser, type, &text, out));
    text = nj_slice_trim(text);
    return text.length ? fail_expecting(cx, (cursor){text.text, text.text + text.length}, "its end") : NJ_OK;
}
