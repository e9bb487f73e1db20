#include "datalog/parser.h"

#include <stdio.h>

nj_status nj_parser_run(nj_loader *loader, bool is_datatoad, nj_parse *statements, const nj_syntax **out)
{
    nj_parser p = {.cx = loader->cx, .loader = loader};
    nj_status rc = nj_reader_open(&p.reader, loader, is_datatoad);
    if (rc == NJ_OK) rc = nj_reader_next(&p.reader, &p.token);
    if (rc == NJ_OK) rc = statements(&p);
    if (rc == NJ_OK) *out = nj_top(&p);
    NJ_VEC_CLEAR(p.cx, p.stack);
    NJ_VEC_CLEAR(p.cx, p.echo);
    return rc;
}

nj_status nj_advance(nj_parser *p)
{
    if (p->echo.count && p->token.follows_space) NJ_TRY(nj_text_append(p->cx, &p->echo, " ", 1));
    NJ_TRY(nj_text_append(p->cx, &p->echo, p->token.text, p->token.length));
    p->previous = p->token.span;
    return nj_reader_next(&p->reader, &p->token);
}

nj_status nj_expected(nj_parser *p, const char *what)
{
    const nj_token *token = &p->token;
    if (token->kind == NJ_TOKEN_END) {
        nj_span after = p->previous;
        after.column += after.length;
        return nj_fail_at(p->cx, after, "syntax", "expected %s, but the program ends here", what);
    }
    if ((unsigned char)*token->text < ' ') {
        nj_fail_at(p->cx, token->span, "syntax", "expected %s, but found the control character 0x%02X", what,
                   (unsigned)*token->text);
        return nj_hint(p->cx, "Remove it. Text that is copied from a terminal may hold colour codes.");
    }
    const char *quote = token->kind == NJ_TOKEN_STRING ? "" : "\"";
    nj_fail_at(p->cx, token->span, "syntax", "expected %s, but found %s%.*s%s", what, quote,
               (int)NJ_MIN(token->length, 80), token->text, quote);
    if (*token->text & 0x80)
        return nj_hint(p->cx, "Outside strings and comments a program is ASCII, with plain quotes and spaces.");
    if (*token->text == '\'') return nj_hint(p->cx, "Strings are written in double quotes.");
    if (token->starts_line && p->previous.line && strstr(what, "\".\""))
        return nj_hint(p->cx, "Is a \".\" or \",\" missing at the end of line %u?", p->previous.line);
    return NJ_INVALID;
}

nj_status nj_expect(nj_parser *p, const char *text)
{
    if (nj_at(p, text)) return nj_advance(p);
    char quoted[32];
    snprintf(quoted, sizeof quoted, "\"%s\"", text);
    return nj_expected(p, quoted);
}

static nj_status too_deep(nj_parser *p, nj_span span)
{
    nj_fail_at(p->cx, span, "too-deep", "this is nested more than %d deep", NJ_MAX_NESTING);
    return nj_hint(p->cx, "Give some of its parts variables or rules of their own.");
}

nj_status nj_nested(nj_parser *p, nj_parse *parse)
{
    if (p->depth >= NJ_MAX_NESTING) return too_deep(p, p->token.span);
    p->depth++;
    NJ_TRY(parse(p));
    p->depth--;
    return NJ_OK;
}

nj_status nj_reduce(nj_parser *p, size_t base, nj_syntax shape)
{
    size_t count = p->stack.count - base;
    nj_syntax *node = nj_arena_alloc(&p->loader->arena, sizeof *node + count * sizeof(nj_syntax *));
    if (!node) return NJ_NOMEM;
    *node = shape;
    node->count = (uint32_t)count;
    node->height = 0;
    for (size_t i = 0; i < count; i++) {
        node->children[i] = p->stack.items[base + i];
        node->height = NJ_MAX(node->height, node->children[i]->height + 1);
    }
    if (node->form < NJ_SYN_LIST && node->height > NJ_MAX_NESTING) return too_deep(p, node->span);
    p->stack.count = base;
    return NJ_PUSH(p->cx, p->stack, node);
}

nj_status nj_push(nj_parser *p, nj_syntax shape)
{
    return nj_reduce(p, p->stack.count, shape);
}

nj_status nj_reduce_rule(nj_parser *p, size_t base, nj_construct form, nj_span start)
{
    nj_syntax rule = {.form = form, .arg = p->reader.is_datatoad ? NJ_IS_DATATOAD : 0, .span = nj_span_from(p, start)};
    rule.text = nj_arena_text(&p->loader->arena, p->echo.items, p->echo.count);
    return rule.text ? nj_reduce(p, base, rule) : NJ_NOMEM;
}

nj_span nj_span_from(const nj_parser *p, nj_span start)
{
    if (p->previous.line_text == start.line_text && p->previous.column >= start.column)
        start.length = p->previous.column + p->previous.length - start.column;
    return start;
}

nj_status nj_parse_separated(nj_parser *p, const char *separator, nj_parse *item)
{
    NJ_TRY(item(p));
    while (nj_at(p, separator)) {
        NJ_TRY(nj_advance(p));
        NJ_TRY(item(p));
    }
    return NJ_OK;
}

nj_status nj_parse_enclosed(nj_parser *p, const char *brackets, nj_parse *item)
{
    const char open[] = {brackets[0], '\0'}, *close = brackets + 1;
    NJ_TRY(nj_expect(p, open));
    for (unsigned count = 0; !nj_at(p, close); count++) {
        if (count && !nj_at(p, ",")) {
            char what[16];
            snprintf(what, sizeof what, "\",\" or \"%c\"", *close);
            return nj_expected(p, what);
        }
        if (count) NJ_TRY(nj_advance(p));
        if (count == NJ_MAX_ARITY)
            return nj_fail_at(p->cx, p->token.span, "too-wide", "this list has more than %d items", NJ_MAX_ARITY);
        NJ_TRY(item(p));
    }
    return nj_advance(p);
}

static nj_status take_part(nj_parser *p, const char *what, const nj_name *prefix, nj_name **out)
{
    if (p->token.kind != NJ_TOKEN_WORD) return nj_expected(p, what);
    if (!(*out = nj_name_intern(&p->loader->names, prefix, p->token.text, p->token.length))) return NJ_NOMEM;
    if (!(*out)->is_reserved || p->reader.is_datatoad) return nj_advance(p);
    nj_expected(p, what);
    return nj_hint(p->cx, "\"%s\" is a reserved word.", (*out)->text);
}

nj_status nj_take_name(nj_parser *p, const char *what, nj_syntax *shape)
{
    shape->span = p->token.span;
    return take_part(p, what, NULL, &shape->name);
}

nj_status nj_take_qualified_name(nj_parser *p, const char *what, nj_syntax *shape)
{
    NJ_TRY(nj_take_name(p, what, shape));
    /* A point that starts a line is more likely a misspelt directive. */
    for (int parts = 1; nj_at(p, ".") && !(p->token.starts_line && shape->form == NJ_SYN_NAME); parts++) {
        if (parts > NJ_MAX_NESTING) return too_deep(p, shape->span);
        NJ_TRY(nj_advance(p));
        NJ_TRY(take_part(p, "the rest of a qualified name", shape->name, &shape->name));
    }
    shape->span = nj_span_from(p, shape->span);
    return NJ_OK;
}

nj_status nj_parse_view(nj_parser *p, int *qualifiers)
{
    if (!p->loader->module || !nj_at(p, "view") || p->token.starts_line || nj_reader_peek(&p->reader) == '(')
        return NJ_OK;
    *qualifiers |= NJ_IS_VIEW;
    return nj_advance(p);
}

static nj_status parse_placeholder(nj_parser *p)
{
    if (p->token.kind != NJ_TOKEN_WORD) return nj_expected(p, "\"_\"");
    NJ_TRY(nj_push(p, (nj_syntax){.form = NJ_SYN_WILDCARD, .span = p->token.span}));
    return nj_advance(p);
}

nj_status nj_parse_outline(nj_parser *p)
{
    nj_syntax outline = *p->stack.items[--p->stack.count];
    size_t base = p->stack.count;
    outline.form = NJ_SYN_OUTLINE;
    outline.arg = p->reader.is_datatoad ? NJ_IS_DATATOAD : 0;
    NJ_TRY(nj_parse_enclosed(p, "()", parse_placeholder));
    NJ_TRY(nj_parse_view(p, &outline.arg));
    if (nj_at(p, ".") && !p->token.starts_line && (unsigned char)p->token.text[1] <= ' ') NJ_TRY(nj_advance(p));
    return nj_reduce(p, base, outline);
}

nj_status nj_parse_parameter(nj_parser *p)
{
    char text[32];
    int length = snprintf(text, sizeof text, "parameter %zu", p->parameters.count + 1);
    nj_name *name = nj_name_intern(&p->loader->names, NULL, text, (size_t)length);
    if (!name) return NJ_NOMEM;
    if (p->parameters.count == NJ_MAX_ARITY)
        return nj_fail_at(p->cx, p->token.span, "too-wide", "a query has at most %d parameters", NJ_MAX_ARITY);
    NJ_TRY(nj_push(p, (nj_syntax){.form = NJ_SYN_VARIABLE, .span = p->token.span, .name = name}));
    NJ_TRY(NJ_ARENA_PUSH(&p->loader->arena, p->parameters, nj_top(p)));
    return nj_advance(p);
}

static nj_status parse_query(nj_parser *p)
{
    p->is_query = true;
    NJ_TRY((p->reader.is_datatoad ? nj_parse_datatoad_body : nj_parse_body)(p));
    if (nj_at(p, ".")) NJ_TRY(nj_advance(p));
    if (p->token.kind != NJ_TOKEN_END) return nj_expected(p, "\",\" or the end of the query");
    nj_syntax *body = p->stack.items[--p->stack.count];
    for (size_t i = 0; i < p->parameters.count; i++) NJ_TRY(NJ_PUSH(p->cx, p->stack, p->parameters.items[i]));
    NJ_TRY(NJ_PUSH(p->cx, p->stack, body));
    return nj_reduce(p, 0, (nj_syntax){.form = NJ_SYN_LIST});
}

nj_status nj_parse_query(nj_loader *loader, const nj_syntax **out)
{
    return nj_parser_run(loader, nj_is_datatoad(loader->source), parse_query, out);
}
