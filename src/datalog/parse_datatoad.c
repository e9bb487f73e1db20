/* datatoad's dialect. Its relations are declared here, as their first atoms suggest, with unsigned columns. */
#include "datalog/parser.h"

#include <stdio.h>

static nj_status parse_term(nj_parser *p)
{
    if (p->token.kind == NJ_TOKEN_NUMBER) {
        NJ_TRY(nj_parse_number(p));
        nj_syntax *number = nj_top(p);
        if (nj_number_kinds(number->text) != NJ_MAY_NUMERIC)
            return nj_fail_at(p->cx, number->span, "syntax",
                              "a value in a .dt file is a decimal or hexadecimal integer");
        return (number->text = nj_arena_format(&p->loader->arena, "%su", number->text)) ? NJ_OK : NJ_NOMEM;
    }
    nj_syntax term = {.form = nj_at(p, "_") ? NJ_SYN_WILDCARD : NJ_SYN_VARIABLE};
    NJ_TRY(nj_take_name(p, "a variable or a number", &term));
    if (*term.name->text == '-' && nj_number_kinds(term.name->text + 1))
        return nj_fail_at(p->cx, term.span, "out-of-range", "values in a .dt file cannot be negative");
    return nj_push(p, term);
}

static nj_status parse_atom(nj_parser *p)
{
    size_t base = p->stack.count;
    nj_syntax atom = {.form = NJ_SYN_ATOM};
    NJ_TRY(nj_take_name(p, "a relation's name", &atom));
    NJ_TRY(nj_parse_enclosed(p, "()", parse_term));
    return nj_reduce(p, base, atom);
}

static nj_status parse_literal(nj_parser *p)
{
    nj_syntax negation = {.form = NJ_SYN_NOT, .span = p->token.span};
    bool is_negated = nj_at(p, "!");
    if (is_negated) NJ_TRY(nj_advance(p));
    NJ_TRY(nj_at(p, ":") ? nj_parse_logic(p, parse_term) : parse_atom(p));
    return is_negated ? nj_reduce(p, p->stack.count - 1, negation) : NJ_OK;
}

static nj_status parse_rule(nj_parser *p)
{
    size_t base = p->stack.count;
    nj_span start = p->token.span;
    p->echo.count = 0;
    NJ_TRY(nj_parse_separated(p, ",", parse_atom));
    size_t body = p->stack.count;
    if (!nj_at(p, ".")) NJ_TRY(nj_expect(p, ":-"));
    if (!nj_at(p, ".")) NJ_TRY(nj_parse_separated(p, ",", parse_literal));
    NJ_TRY(nj_at(p, ".") ? nj_advance(p) : nj_expected(p, "\",\" or \".\""));
    NJ_TRY(nj_reduce(p, body, (nj_syntax){.form = NJ_SYN_AND, .span = start}));
    return nj_reduce_rule(p, base, NJ_SYN_RULE, start);
}

static nj_status push_named(nj_parser *p, size_t base, nj_construct form, const char *text, nj_span span)
{
    nj_name *name = nj_name_intern(&p->loader->names, NULL, text, strlen(text));
    return name ? nj_reduce(p, base, (nj_syntax){.form = form, .span = span, .name = name}) : NJ_NOMEM;
}

/* Pushes a RELATION for each relation that is first met below `node`, and marks its name until all are declared. */
static nj_status declare_new(nj_parser *p, const nj_syntax *node)
{
    for (uint32_t i = 0; i < node->count; i++) NJ_TRY(declare_new(p, node->children[i]));
    if (node->form != NJ_SYN_ATOM || node->name->meanings[NJ_AS_RELATION]) return NJ_OK;
    node->name->meanings[NJ_AS_RELATION] = node->name;
    size_t base = p->stack.count;
    for (uint32_t i = 0; i < node->count; i++) {
        char column[16];
        snprintf(column, sizeof column, "%u", i + 1);
        NJ_TRY(push_named(p, base + i, NJ_SYN_NAME, "unsigned", node->span));
        NJ_TRY(push_named(p, base + i, NJ_SYN_FIELD, column, node->span));
    }
    NJ_TRY(nj_reduce(p, base, (nj_syntax){.form = NJ_SYN_LIST}));
    return nj_reduce(p, base, (nj_syntax){.form = NJ_SYN_RELATION, .span = node->span, .name = node->name});
}

static nj_status parse_statements(nj_parser *p)
{
    bool lists = false, has_warned = false;
    while (p->token.kind != NJ_TOKEN_END) {
        NJ_TRY(nj_check_interrupt(p->cx));
        nj_span start = p->token.span;
        if (!nj_at(p, ".")) {
            if (lists && !has_warned) {
                nj_fail_at(p->cx, start, "early-list", "the .list above shows final sizes, which count this rule too");
                nj_loader_warn(p->loader);
            }
            has_warned = lists;
            NJ_TRY(parse_rule(p));
            NJ_TRY(declare_new(p, nj_top(p)));
            continue;
        }
        NJ_TRY(nj_advance(p));
        if (nj_at(p, "quit")) break;
        if (p->token.kind != NJ_TOKEN_WORD) return nj_expected(p, "a directive");
        if (!nj_at(p, "list")) {
            start.length += p->token.span.length;
            nj_fail_at(p->cx, start, "unknown-directive", "the directive \".%.*s\" is not supported in a .dt file",
                       (int)p->token.length, p->token.text);
            return nj_hint(p->cx, "A .dt file holds rules, .list and .quit.");
        }
        lists = true;
        NJ_TRY(nj_advance(p));
    }
    for (size_t i = 0; i < p->stack.count; i++) {
        nj_syntax *statement = p->stack.items[i];
        if (statement->form != NJ_SYN_RELATION) continue;
        statement->name->meanings[NJ_AS_RELATION] = NULL;
        statement->arg = lists ? NJ_IS_COUNTED : 0;
    }
    return nj_reduce(p, 0, (nj_syntax){.form = NJ_SYN_LIST});
}

nj_status nj_parse_datatoad(nj_loader *loader, const nj_syntax **out)
{
    return nj_parser_run(loader, true, parse_statements, out);
}
