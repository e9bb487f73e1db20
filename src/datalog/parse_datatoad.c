/* datatoad's dialect. For a batch run its relations are declared here, as their first atoms suggest, with unsigned
 * columns. */
#include "datalog/parser.h"
#include "plan/logic.h"

#include <stdio.h>

static nj_status refuse_value(nj_parser *p, nj_span span, const char *code, const char *fault)
{
    nj_fail_at(p->cx, span, code, "%s", fault);
    return nj_hint(p->cx, "A .dl file has signed numbers, floats and symbols.");
}

static nj_status parse_term(nj_parser *p)
{
    if (p->token.kind == NJ_TOKEN_NUMBER) {
        NJ_TRY(nj_parse_number(p));
        const nj_syntax *number = nj_top(p);
        if (nj_number_kinds(number->text) != NJ_MAY_NUMERIC)
            return refuse_value(p, number->span, "syntax", "a value in a .dt file is a decimal or hexadecimal integer");
        return NJ_OK;
    }
    if (p->is_query && nj_at(p, "?")) return nj_parse_parameter(p);
    nj_syntax term = {.form = nj_at(p, "_") ? NJ_SYN_WILDCARD : NJ_SYN_VARIABLE};
    NJ_TRY(nj_take_name(p, "a variable or a number", &term));
    if (*term.name->text == '-' && nj_number_kinds(term.name->text + 1))
        return refuse_value(p, term.span, "out-of-range", "values in a .dt file cannot be negative");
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

static nj_status parse_comparison(nj_parser *p)
{
    size_t base = p->stack.count;
    NJ_TRY(parse_term(p));
    nj_syntax comparison = {.form = NJ_SYN_COMPARE, .arg = nj_at(p, "!") ? NJ_NE : NJ_EQ, .span = p->token.span};
    if (comparison.arg == NJ_NE) NJ_TRY(nj_advance(p));
    NJ_TRY(nj_expect(p, "="));
    NJ_TRY(parse_term(p));
    return nj_reduce(p, base, comparison);
}

static nj_status parse_literal(nj_parser *p)
{
    nj_syntax negation = {.form = NJ_SYN_NOT, .span = p->token.span};
    bool is_negated = nj_at(p, "!");
    if (!is_negated && p->token.kind != NJ_TOKEN_MARK && p->token.kind != NJ_TOKEN_END) {
        const char next = nj_reader_peek(&p->reader);
        if (next == '=' || next == '!') return parse_comparison(p);
    }
    if (is_negated) NJ_TRY(nj_advance(p));
    NJ_TRY(nj_at(p, ":") ? nj_parse_logic(p, parse_term) : parse_atom(p));
    return is_negated ? nj_reduce(p, p->stack.count - 1, negation) : NJ_OK;
}

nj_status nj_parse_datatoad_body(nj_parser *p)
{
    size_t base = p->stack.count;
    nj_span start = p->token.span;
    NJ_TRY(nj_parse_separated(p, ",", parse_literal));
    return nj_reduce(p, base, (nj_syntax){.form = NJ_SYN_AND, .span = start});
}

static nj_status parse_rule(nj_parser *p)
{
    size_t base = p->stack.count;
    nj_span start = p->token.span;
    p->echo.count = 0;
    NJ_TRY(nj_parse_separated(p, ",", parse_atom));
    if (!nj_at(p, ".")) NJ_TRY(nj_expect(p, ":-"));
    NJ_TRY(nj_at(p, ".") ? nj_push(p, (nj_syntax){.form = NJ_SYN_AND, .span = start}) : nj_parse_datatoad_body(p));
    NJ_TRY(nj_at(p, ".") ? nj_advance(p) : nj_expected(p, "\",\" or \".\""));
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

/* Pushes a copy of `node` over relations of its own, which does not :print. Their names differ only after a NUL. */
static nj_status push_version(nj_parser *p, const nj_syntax *node, size_t version)
{
    size_t base = p->stack.count;
    nj_syntax shape = *node;
    if (node->form == NJ_SYN_LOGIC && node->arg == NJ_LOGIC_PRINT)
        return nj_push(p, (nj_syntax){.form = NJ_SYN_AND, .span = node->span});
    for (uint32_t i = 0; i < node->count; i++) NJ_TRY(push_version(p, node->children[i], version));
    if (node->form == NJ_SYN_ATOM) {
        char *text = nj_arena_format(&p->loader->arena, "%s %zu", node->name->text, version);
        if (!text) return NJ_NOMEM;
        size_t length = strlen(text);
        text[node->name->length] = '\0';
        if (!(shape.name = nj_name_intern(&p->loader->names, NULL, text, length))) return NJ_NOMEM;
    }
    return nj_reduce(p, base, shape);
}

/* Pushes the RELATIONs of the rules that are on the stack from `first` up to `end`. */
static nj_status declare_all(nj_parser *p, size_t first, size_t end, bool are_counted)
{
    size_t base = p->stack.count;
    for (size_t i = first; i < end; i++) NJ_TRY(declare_new(p, p->stack.items[i]));
    for (size_t i = base; i < p->stack.count; i++) {
        p->stack.items[i]->name->meanings[NJ_AS_RELATION] = NULL;
        p->stack.items[i]->arg = are_counted ? NJ_IS_COUNTED : 0;
    }
    return NJ_OK;
}

typedef NJ_VEC(size_t) rule_counts;

/* Leaves the rules on the stack, and notes how many stand above each `.list`. */
static nj_status parse_script(nj_parser *p, rule_counts *lists)
{
    while (p->token.kind != NJ_TOKEN_END) {
        NJ_TRY(nj_check_interrupt(p->cx));
        nj_span start = p->token.span;
        if (!nj_at(p, ".")) {
            NJ_TRY(parse_rule(p));
            continue;
        }
        NJ_TRY(nj_advance(p));
        if (nj_at(p, "quit")) break;
        if (p->token.kind != NJ_TOKEN_WORD) return nj_expected(p, "a directive");
        if (p->loader->module && nj_at(p, "decl")) {
            nj_syntax name = {.form = NJ_SYN_NAME};
            NJ_TRY(nj_advance(p));
            NJ_TRY(nj_take_name(p, "a relation's name", &name));
            NJ_TRY(nj_push(p, name));
            NJ_TRY(nj_parse_outline(p));
            continue;
        }
        if (nj_at(p, "note")) {
            nj_reader_skip_line(&p->reader);
        } else if (nj_at(p, "list")) {
            NJ_TRY(NJ_ARENA_PUSH(&p->loader->arena, *lists, p->stack.count));
        } else {
            start.length += p->token.span.length;
            nj_fail_at(p->cx, start, "unknown-directive", "the directive \".%.*s\" is not supported in a .dt file",
                       (int)p->token.length, p->token.text);
            return nj_hint(p->cx, "A .dt file holds rules, .list, .note and .quit.");
        }
        NJ_TRY(nj_advance(p));
    }
    return NJ_OK;
}

/* A `.list` counts what follows from the rules above it, so all but a final one get a copy of those. */
static nj_status parse_statements(nj_parser *p)
{
    rule_counts lists = {0};
    NJ_TRY(parse_script(p, &lists));
    if (p->loader->module) return nj_reduce(p, 0, (nj_syntax){.form = NJ_SYN_LIST});
    size_t rule_count = p->stack.count;
    bool ends_with_list = lists.count && lists.items[lists.count - 1] == rule_count;
    for (size_t version = 0; version < lists.count - ends_with_list; version++) {
        NJ_TRY(nj_check_interrupt(p->cx));
        size_t first = p->stack.count;
        for (size_t i = 0; i < lists.items[version]; i++) NJ_TRY(push_version(p, p->stack.items[i], version));
        NJ_TRY(declare_all(p, first, p->stack.count, true));
    }
    NJ_TRY(declare_all(p, 0, rule_count, ends_with_list));
    return nj_reduce(p, 0, (nj_syntax){.form = NJ_SYN_LIST});
}

nj_status nj_parse_datatoad(nj_loader *loader, const nj_syntax **out)
{
    return nj_parser_run(loader, true, parse_statements, out);
}
