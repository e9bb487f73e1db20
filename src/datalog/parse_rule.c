/* Terms, formulas and rules. */
#include "datalog/parser.h"
#include "plan/logic.h"

static nj_status parse_operand(nj_parser *p);
static nj_status parse_atom(nj_parser *p);

static int find_token(const nj_parser *p, const char *const *texts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (nj_at(p, texts[i])) return (int)i;
    return -1;
}

static int find_builtin(const nj_parser *p, nj_notation notation)
{
    return nj_builtin_find(notation, p->token.text, p->token.length);
}

static nj_status reduce_builtin(nj_parser *p, size_t base, int index, nj_span start)
{
    const nj_builtin *builtin = &nj_builtins[index];
    size_t count = p->stack.count - base;
    nj_span span = nj_span_from(p, start);
    p->loader->program->uses_ord |= builtin->form == NJ_SYN_ORD;
    if (count >= builtin->min_count && count <= builtin->max_count)
        return nj_reduce(p, base, (nj_syntax){.form = builtin->form, .arg = index, .span = span});
    if (builtin->min_count == builtin->max_count)
        return nj_fail_at(p->cx, span, "arity-mismatch", "\"%s\" takes %u argument%s, not %zu", builtin->spelling,
                          builtin->min_count, builtin->min_count == 1 ? "" : "s", count);
    return nj_fail_at(p->cx, span, "arity-mismatch", "\"%s\" takes %u to %u arguments, not %zu", builtin->spelling,
                      builtin->min_count, builtin->max_count, count);
}

/* Goes on from the operand on the stack, over the operators that bind at least as tightly as `precedence`. */
static nj_status parse_operators(nj_parser *p, int precedence)
{
    for (int index = 0; (index = find_builtin(p, NJ_INFIX)) >= 0 && nj_builtins[index].precedence >= precedence;) {
        const nj_builtin *builtin = &nj_builtins[index];
        size_t base = p->stack.count - 1;
        NJ_TRY(nj_advance(p));
        p->depth++; /* a chain of "^" nests to the right, and the operand checks the depth */
        NJ_TRY(nj_nested(p, parse_operand));
        NJ_TRY(parse_operators(p, builtin->precedence + (builtin->function != NJ_FN_POWER)));
        p->depth--;
        NJ_TRY(reduce_builtin(p, base, index, p->stack.items[base]->span));
    }
    return NJ_OK;
}

nj_status nj_parse_term(nj_parser *p)
{
    NJ_TRY(nj_nested(p, parse_operand));
    return parse_operators(p, 0);
}

nj_status nj_parse_number(nj_parser *p)
{
    const char *text = nj_arena_text(&p->loader->arena, p->token.text, p->token.length);
    if (!text) return NJ_NOMEM;
    if (!nj_number_kinds(text)) {
        nj_fail_at(p->cx, p->token.span, "syntax", "\"%s\" is not a number", text);
        return nj_hint(p->cx, "Numbers are written like 12, 12u, 0xC, 0b1100 or 12.5.");
    }
    NJ_TRY(nj_push(p, (nj_syntax){.form = NJ_SYN_NUMBER, .span = p->token.span, .text = text}));
    return nj_advance(p);
}

static nj_status parse_string(nj_parser *p)
{
    nj_syntax string = {.form = NJ_SYN_STRING, .span = p->token.span};
    NJ_TRY(nj_unquote(p->loader, &p->token, &string.name));
    if (!string.name->is_symbol) NJ_TRY(NJ_ARENA_PUSH(&p->loader->arena, p->loader->symbols, string.name));
    string.name->is_symbol = true;
    NJ_TRY(nj_push(p, string));
    return nj_advance(p);
}

nj_status nj_parse_type_name(nj_parser *p)
{
    nj_syntax type = {.form = NJ_SYN_NAME};
    NJ_TRY(nj_take_qualified_name(p, "a type", &type));
    return nj_push(p, type);
}

static nj_status parse_prefix(nj_parser *p, int index)
{
    nj_span start = p->token.span;
    NJ_TRY(nj_advance(p));
    NJ_TRY(nj_nested(p, parse_operand));
    NJ_TRY(parse_operators(p, nj_builtins[index].precedence));
    nj_syntax *operand = nj_top(p);
    if (nj_builtins[index].function != NJ_FN_NEGATE || operand->form != NJ_SYN_NUMBER || operand->arg)
        return reduce_builtin(p, p->stack.count - 1, index, start);
    operand->arg = true; /* the least number has no positive twin */
    operand->span = nj_span_from(p, start);
    return NJ_OK;
}

/* With the value, and for a fold its start, on the stack from `base`. */
static nj_status finish_aggregate(nj_parser *p, size_t base, nj_syntax aggregate)
{
    if (++p->aggregate_depth > NJ_MAX_AGGREGATE_NESTING)
        return nj_fail_at(p->cx, aggregate.span, "too-deep", "aggregates are nested more than %d deep",
                          NJ_MAX_AGGREGATE_NESTING);
    if (nj_at(p, "{")) {
        NJ_TRY(nj_advance(p));
        NJ_TRY(nj_parse_body(p));
        NJ_TRY(nj_at(p, "}") ? nj_advance(p) : nj_expected(p, "\",\" or \"}\""));
    } else {
        NJ_TRY(nj_at(p, ":") ? nj_parse_logic(p, nj_parse_term) : parse_atom(p));
    }
    p->aggregate_depth--;
    nj_syntax *body = nj_top(p);
    p->stack.items[p->stack.count - 1] = p->stack.items[base + 1];
    p->stack.items[base + 1] = body;
    return nj_reduce(p, base, aggregate);
}

static nj_status parse_parenthesised(nj_parser *p)
{
    NJ_TRY(nj_advance(p));
    NJ_TRY(nj_parse_term(p));
    return nj_expect(p, ")");
}

/* Or the functor `min(a, b)`, which only a comma tells from the aggregate `min (a) : ...`. */
static nj_status parse_aggregate(nj_parser *p, nj_aggregator aggregator)
{
    size_t base = p->stack.count;
    nj_syntax aggregate = {.form = NJ_SYN_AGGREGATE, .arg = (int)aggregator, .span = p->token.span};
    int functor = find_builtin(p, NJ_APPLIED);
    NJ_TRY(nj_advance(p));
    if (aggregator == NJ_COUNT_OF) {
        NJ_TRY(nj_push(p, (nj_syntax){.form = NJ_SYN_NUMBER, .span = aggregate.span, .text = "1"}));
    } else if (functor >= 0 && nj_at(p, "(")) {
        NJ_TRY(nj_parse_enclosed(p, "()", nj_parse_term));
        if (p->stack.count != base + 1) return reduce_builtin(p, base, functor, aggregate.span);
        NJ_TRY(parse_operators(p, 0));
    } else {
        NJ_TRY(nj_parse_term(p));
    }
    NJ_TRY(nj_expect(p, ":"));
    return finish_aggregate(p, base, aggregate);
}

/* `@name(...)`, or the aggregate `@@name value : start, body`. */
static nj_status parse_functor(nj_parser *p)
{
    size_t base = p->stack.count;
    NJ_TRY(nj_advance(p));
    bool is_fold = nj_at(p, "@");
    if (is_fold) NJ_TRY(nj_advance(p));
    nj_syntax shape = {.form = is_fold ? NJ_SYN_AGGREGATE : NJ_SYN_FUNCTOR, .arg = is_fold ? NJ_FOLD : 0};
    NJ_TRY(nj_take_name(p, "a functor's name", &shape));
    if (!is_fold) {
        NJ_TRY(nj_parse_enclosed(p, "()", nj_parse_term));
        return nj_reduce(p, base, shape);
    }
    NJ_TRY(nj_parse_term(p));
    NJ_TRY(nj_expect(p, ":"));
    NJ_TRY(nj_parse_term(p));
    NJ_TRY(nj_expect(p, ","));
    return finish_aggregate(p, base, shape);
}

/* Whether the word here is followed by arguments, or by a point that does not end the rule. */
static bool continues_name(const nj_parser *p)
{
    const char *after = p->token.text + p->token.length;
    return nj_reader_peek(&p->reader) == '(' || (*after == '.' && (unsigned char)after[1] > ' ' && after[1] != '/');
}

/* `$Branch(...)`, or the old spelling of autoinc(). */
static nj_status parse_dollar(nj_parser *p)
{
    size_t base = p->stack.count;
    nj_span start = p->token.span;
    NJ_TRY(nj_advance(p));
    if (p->token.kind != NJ_TOKEN_WORD || find_builtin(p, NJ_INFIX) >= 0) {
        nj_fail_at(p->cx, start, "deprecated", "\"$\" is deprecated");
        nj_hint(p->cx, "Write autoinc().");
        if (!p->loader->is_legacy) nj_loader_warn(p->loader);
        return reduce_builtin(p, base, nj_builtin_find(NJ_APPLIED, "autoinc", strlen("autoinc")), start);
    }
    nj_syntax branch = {.form = NJ_SYN_BRANCH};
    bool is_bare = !continues_name(p); /* the older spelling of a branch without fields */
    NJ_TRY((is_bare ? nj_take_name : nj_take_qualified_name)(p, "a branch's name", &branch));
    if (!is_bare) NJ_TRY(nj_parse_enclosed(p, "()", nj_parse_term));
    return nj_reduce(p, base, branch);
}

static nj_status parse_cast(nj_parser *p)
{
    size_t base = p->stack.count;
    nj_span start = p->token.span;
    NJ_TRY(nj_advance(p));
    NJ_TRY(nj_expect(p, "("));
    NJ_TRY(nj_parse_term(p));
    NJ_TRY(nj_expect(p, ","));
    NJ_TRY(nj_parse_type_name(p));
    NJ_TRY(nj_expect(p, ")"));
    return nj_reduce(p, base, (nj_syntax){.form = NJ_SYN_CAST, .span = nj_span_from(p, start)});
}

static nj_status parse_applied(nj_parser *p, int index)
{
    size_t base = p->stack.count;
    nj_span start = p->token.span;
    NJ_TRY(nj_advance(p));
    if (!nj_at(p, "(")) {
        nj_expected(p, "\"(\"");
        return nj_hint(p->cx, "\"%s\" is a reserved word.", nj_builtins[index].spelling);
    }
    NJ_TRY(nj_parse_enclosed(p, "()", nj_parse_term));
    return reduce_builtin(p, base, index, start);
}

static nj_status parse_variable(nj_parser *p)
{
    nj_syntax variable = {.form = NJ_SYN_VARIABLE};
    NJ_TRY(nj_take_name(p, "a term", &variable));
    if (!nj_at(p, "(")) return nj_push(p, variable);
    nj_suggestion suggestion = {.word = variable.name->text};
    nj_suggestion_offer_builtins(&suggestion);
    nj_fail_at(p->cx, variable.span, "unknown-function", "there is no function \"%s\"", variable.name->text);
    return nj_suggest(p->cx, &suggestion, "A declared functor is called with \"@\", and a branch with \"$\".");
}

static nj_status parse_operand(nj_parser *p)
{
    size_t base = p->stack.count;
    nj_span start = p->token.span;
    int index = 0;
    if (p->token.kind == NJ_TOKEN_NUMBER) return nj_parse_number(p);
    if (p->token.kind == NJ_TOKEN_STRING) return parse_string(p);
    if (nj_at(p, "(")) return parse_parenthesised(p);
    if (p->is_query && nj_at(p, "?")) return nj_parse_parameter(p);
    if (nj_at(p, "@")) return parse_functor(p);
    if (nj_at(p, "$")) return parse_dollar(p);
    if (nj_at(p, "as")) return parse_cast(p);
    if (nj_at(p, "[")) {
        NJ_TRY(nj_parse_enclosed(p, "[]", nj_parse_term));
        return nj_reduce(p, base, (nj_syntax){.form = NJ_SYN_RECORD, .span = nj_span_from(p, start)});
    }
    if (nj_at(p, "_") || nj_at(p, "nil")) {
        NJ_TRY(nj_push(p, (nj_syntax){.form = nj_at(p, "_") ? NJ_SYN_WILDCARD : NJ_SYN_NIL, .span = start}));
        return nj_advance(p);
    }
    if ((index = find_token(p, nj_aggregator_names, NJ_FOLD)) >= 0) return parse_aggregate(p, (nj_aggregator)index);
    if ((index = find_builtin(p, NJ_PREFIX)) >= 0) return parse_prefix(p, index);
    if ((index = find_builtin(p, NJ_APPLIED)) >= 0) return parse_applied(p, index);
    return parse_variable(p);
}

static nj_status parse_atom(nj_parser *p)
{
    size_t base = p->stack.count;
    nj_syntax atom = {.form = NJ_SYN_ATOM};
    NJ_TRY(nj_take_qualified_name(p, "a relation's name", &atom));
    NJ_TRY(nj_parse_enclosed(p, "()", nj_parse_term));
    return nj_reduce(p, base, atom);
}

nj_status nj_parse_logic(nj_parser *p, nj_parse *term)
{
    size_t base = p->stack.count;
    nj_syntax logic = {.form = NJ_SYN_LOGIC, .span = p->token.span};
    NJ_TRY(nj_advance(p));
    logic.arg = p->token.kind == NJ_TOKEN_WORD ? nj_logic_named(p->cx, p->token.text, p->token.length) : -1;
    const nj_user_relation *added = nj_logic_added(p->cx, logic.arg);
    if (nj_at(p, "noteq")) {
        logic.form = NJ_SYN_COMPARE;
        logic.arg = NJ_NE;
    } else if (logic.arg < 0) {
        nj_expected(p, "the name of a logic relation");
        return nj_hint(p->cx, "The built-in ones are :range, :plus, :times, :noteq and :print.");
    }
    NJ_TRY(nj_advance(p));
    logic.span = nj_span_from(p, logic.span);
    NJ_TRY(nj_parse_enclosed(p, "()", term));
    size_t count = p->stack.count - base;
    size_t arity = added ? added->arity : logic.form == NJ_SYN_COMPARE ? 2 : logic.arg == NJ_LOGIC_PRINT ? count : 3;
    if (count == arity) return nj_reduce(p, base, logic);
    return nj_fail_at(p->cx, logic.span, "arity-mismatch", "this logic relation takes %zu arguments, not %zu", arity,
                      count);
}

/* Whether the word here starts an atom, which is told by the token after it. */
static nj_status starts_atom(nj_parser *p, bool *out)
{
    if (p->token.kind != NJ_TOKEN_WORD) return NJ_OK;
    const nj_name *name = nj_name_intern(&p->loader->names, NULL, p->token.text, p->token.length);
    if (!name) return NJ_NOMEM;
    char next = nj_reader_peek(&p->reader);
    *out = !name->is_reserved && (next == '(' || next == '.');
    return NJ_OK;
}

/* With its left side on the stack. A term may stand alone only in parentheses, where it is then no formula at all. */
static nj_status finish_comparison(nj_parser *p)
{
    size_t base = p->stack.count - 1;
    int comparison = find_token(p, nj_comparison_marks, NJ_COUNT(nj_comparison_marks));
    if (comparison < 0) return nj_at(p, ")") ? NJ_OK : nj_expected(p, "a comparison");
    nj_syntax shape = {.form = NJ_SYN_COMPARE, .arg = comparison, .span = p->token.span};
    NJ_TRY(nj_advance(p));
    NJ_TRY(nj_parse_term(p));
    return nj_reduce(p, base, shape);
}

static nj_status require_formula(nj_parser *p)
{
    return nj_is_term(nj_top(p)->form) ? nj_expected(p, "a comparison") : NJ_OK;
}

static nj_status parse_disjunction(nj_parser *p);

static nj_status parse_literal(nj_parser *p)
{
    size_t base = p->stack.count;
    nj_span start = p->token.span;
    int predicate = find_builtin(p, NJ_PREDICATE);
    if (nj_at(p, ":")) return nj_parse_logic(p, nj_parse_term);
    if (nj_at(p, "!")) {
        NJ_TRY(nj_advance(p));
        NJ_TRY(nj_nested(p, parse_literal));
        NJ_TRY(require_formula(p));
        return nj_reduce(p, base, (nj_syntax){.form = NJ_SYN_NOT, .span = start});
    }
    if (nj_at(p, "true") || nj_at(p, "false")) {
        NJ_TRY(nj_push(p, (nj_syntax){.form = nj_at(p, "true") ? NJ_SYN_AND : NJ_SYN_OR, .span = start}));
        return nj_advance(p);
    }
    if (predicate >= 0) {
        NJ_TRY(parse_applied(p, predicate));
        NJ_TRY(nj_push(p, (nj_syntax){.form = NJ_SYN_NUMBER, .span = start, .text = "0"}));
        return nj_reduce(p, base, (nj_syntax){.form = NJ_SYN_COMPARE, .arg = NJ_NE, .span = start});
    }
    if (nj_at(p, "(")) {
        NJ_TRY(nj_advance(p));
        NJ_TRY(nj_nested(p, parse_disjunction));
        NJ_TRY(nj_at(p, ")") ? nj_advance(p) : nj_expected(p, "\",\", \";\" or \")\""));
        if (!nj_is_term(nj_top(p)->form)) return NJ_OK;
        NJ_TRY(parse_operators(p, 0));
        return finish_comparison(p);
    }
    bool is_atom = false;
    NJ_TRY(starts_atom(p, &is_atom));
    if (is_atom) return parse_atom(p);
    if (nj_at(p, ".")) return nj_expected(p, "an atom or a comparison");
    NJ_TRY(nj_parse_term(p));
    return finish_comparison(p);
}

static nj_status parse_junction(nj_parser *p, nj_construct form, const char *separator, nj_parse *item)
{
    size_t base = p->stack.count;
    nj_span start = p->token.span;
    NJ_TRY(nj_parse_separated(p, separator, item));
    if (p->stack.count == base + 1) return NJ_OK;
    NJ_TRY(require_formula(p));
    return nj_reduce(p, base, (nj_syntax){.form = form, .span = start});
}

static nj_status parse_conjunction(nj_parser *p)
{
    return parse_junction(p, NJ_SYN_AND, ",", parse_literal);
}

static nj_status parse_disjunction(nj_parser *p)
{
    return parse_junction(p, NJ_SYN_OR, ";", parse_conjunction);
}

nj_status nj_parse_body(nj_parser *p)
{
    NJ_TRY(parse_disjunction(p));
    return require_formula(p);
}

static nj_status parse_count(nj_parser *p)
{
    return p->token.kind == NJ_TOKEN_NUMBER ? nj_parse_number(p) : nj_expected(p, "a number");
}

/* One `version: (order)` of a `.plan`. It may count the atoms of inlined rules, so it is checked against itself. */
static nj_status parse_order(nj_parser *p)
{
    size_t base = p->stack.count;
    NJ_TRY(parse_count(p));
    NJ_TRY(nj_expect(p, ":"));
    NJ_TRY(nj_parse_enclosed(p, "()", parse_count));
    nj_key count = (nj_key)(p->stack.count - base - 1), value = 0;
    bool is_taken[NJ_MAX_ARITY + 1] = {true};
    for (size_t i = base + 1; i < p->stack.count; i++) {
        const nj_syntax *atom = p->stack.items[i];
        if (!nj_number_key(atom, NJ_NUMBER, 64, &value) || value < 0 || value > count || is_taken[value])
            return nj_fail_at(p->cx, atom->span, "bad-plan", "this order must hold each of 1 to %d once", (int)count);
        is_taken[value] = true;
    }
    const nj_syntax *version = p->stack.items[base];
    if (!nj_number_key(version, NJ_NUMBER, 64, &value) || value >= NJ_MAX(count, 1))
        return nj_fail_at(p->cx, version->span, "bad-plan", "a rule of %d atoms has no version %s", (int)count,
                          version->text);
    p->stack.count = base;
    return NJ_OK;
}

nj_status nj_parse_clause(nj_parser *p)
{
    size_t base = p->stack.count;
    nj_span start = p->token.span;
    nj_construct form = NJ_SYN_RULE;
    NJ_TRY(nj_parse_separated(p, ",", parse_atom));
    bool has_one_head = p->stack.count == base + 1;
    if (has_one_head && nj_at(p, ".")) {
        NJ_TRY(nj_advance(p));
        NJ_TRY(nj_push(p, (nj_syntax){.form = NJ_SYN_AND, .span = start}));
        return nj_reduce_rule(p, base, form, start);
    }
    if (has_one_head && nj_at(p, "<=")) {
        form = NJ_SYN_SUBSUMPTION;
        NJ_TRY(nj_advance(p));
        NJ_TRY(parse_atom(p));
    }
    if (!nj_at(p, ":-")) return nj_expected(p, p->stack.count == base + 1 ? "\".\" or \":-\"" : "\":-\"");
    NJ_TRY(nj_advance(p));
    NJ_TRY(nj_parse_body(p));
    NJ_TRY(nj_at(p, ".") ? nj_advance(p) : nj_expected(p, "\",\", \";\" or \".\""));
    NJ_TRY(nj_reduce_rule(p, base, form, start));
    if (!nj_at(p, ".plan")) return NJ_OK;
    NJ_TRY(nj_advance(p));
    return nj_parse_separated(p, ",", parse_order);
}
