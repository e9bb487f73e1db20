/* The statements of Soufflé's dialect. */
#include "datalog/parser.h"

static const char reserved_words[] =
    "_ as autoinc band bnot bor brie bshl bshr bshru btree btree_delete bxor cat contains count debug_delta eqrel "
    "false "
    "inline input land lnot lor lxor magic match max mean min nil no_inline no_magic ord output overridable printsize "
    "range recursive_iteration_cnt stateful strlen substr sum to_float to_number to_string to_unsigned true ";

static const struct {
    const char *word;
    nj_qualifier bit;
} qualifiers[] = {
    {"input", NJ_IS_INPUT},   {"output", NJ_IS_OUTPUT},        {"printsize", NJ_IS_COUNTED},
    {"inline", NJ_IS_INLINE}, {"no_inline", NJ_IS_NOT_INLINE}, {"overridable", NJ_IS_OVERRIDABLE},
    {"magic", NJ_IS_MAGIC},   {"no_magic", NJ_IS_NOT_MAGIC},   {"eqrel", NJ_IS_EQREL},
    {"btree", NJ_IS_TREE},    {"btree_delete", NJ_IS_TREE},    {"brie", NJ_IS_TREE},
};

static nj_status parse_statements(nj_parser *p);

static nj_status parse_name(nj_parser *p)
{
    nj_syntax name = {.form = NJ_SYN_NAME};
    NJ_TRY(nj_take_name(p, "a name", &name));
    return nj_push(p, name);
}

static nj_status reduce_list(nj_parser *p, size_t base)
{
    return nj_reduce(p, base, (nj_syntax){.form = NJ_SYN_LIST});
}

static nj_status parse_field(nj_parser *p)
{
    nj_syntax field = {.form = NJ_SYN_FIELD};
    NJ_TRY(nj_take_name(p, "a name and its type", &field));
    NJ_TRY(nj_expect(p, ":"));
    NJ_TRY(nj_parse_type_name(p));
    if ((field.arg = nj_at(p, "<"))) {
        NJ_TRY(nj_advance(p));
        NJ_TRY(nj_expect(p, ">"));
    }
    return nj_reduce(p, p->stack.count - 1, field);
}

static nj_status parse_branch(nj_parser *p)
{
    size_t base = p->stack.count;
    nj_syntax branch = {.form = NJ_SYN_NAME};
    NJ_TRY(nj_take_name(p, "a branch's name", &branch));
    NJ_TRY(nj_parse_enclosed(p, "{}", parse_field));
    if (p->stack.count - base == NJ_MAX_ARITY)
        return nj_fail_at(p->cx, branch.span, "too-wide", "a branch has at most %d fields", NJ_MAX_ARITY - 1);
    return nj_reduce(p, base, branch);
}

static nj_status finish_old_type(nj_parser *p, nj_syntax type, const char *base)
{
    nj_fail_at(p->cx, type.span, "deprecated", "this way of declaring a type is deprecated");
    nj_hint(p->cx, "Write \".type %s <: %s\".", type.name->text, base);
    if (!p->loader->is_legacy) nj_loader_warn(p->loader);
    nj_name *name = nj_name_intern(&p->loader->names, NULL, base, strlen(base));
    if (!name) return NJ_NOMEM;
    NJ_TRY(nj_push(p, (nj_syntax){.form = NJ_SYN_NAME, .span = type.span, .name = name}));
    return nj_reduce(p, p->stack.count - 1, type);
}

static nj_status parse_type(nj_parser *p)
{
    size_t base = p->stack.count;
    const char *old_base = nj_at(p, ".number_type") ? "number" : nj_at(p, ".symbol_type") ? "symbol" : NULL;
    nj_syntax type = {.form = NJ_SYN_SUBTYPE};
    NJ_TRY(nj_advance(p));
    NJ_TRY(nj_take_name(p, "a type's name", &type));
    bool is_subtype = nj_at(p, "<:");
    if (old_base || !(is_subtype || nj_at(p, "="))) return finish_old_type(p, type, old_base ? old_base : "symbol");
    NJ_TRY(nj_advance(p));
    if (is_subtype) {
        NJ_TRY(nj_parse_type_name(p));
    } else if (nj_at(p, "[")) {
        type.form = NJ_SYN_RECORD_TYPE;
        NJ_TRY(nj_parse_enclosed(p, "[]", parse_field));
    } else {
        type.form = nj_reader_peek(&p->reader) == '{' ? NJ_SYN_ADT : NJ_SYN_UNION;
        NJ_TRY(nj_parse_separated(p, "|", type.form == NJ_SYN_ADT ? parse_branch : nj_parse_type_name));
    }
    return nj_reduce(p, base, type);
}

static nj_status parse_lattice_operator(nj_parser *p)
{
    if (!nj_at(p, "Bottom") && !nj_at(p, "Top") && !nj_at(p, "Lub") && !nj_at(p, "Glb") && !nj_at(p, "Leq"))
        return nj_expected(p, "Bottom, Top, Lub, Glb or Leq");
    nj_syntax name = {.form = NJ_SYN_NAME};
    NJ_TRY(nj_take_name(p, "an operator", &name));
    NJ_TRY(nj_expect(p, "->"));
    NJ_TRY(nj_parse_term(p));
    return nj_reduce(p, p->stack.count - 1, name);
}

static nj_status parse_lattice(nj_parser *p)
{
    size_t base = p->stack.count;
    nj_syntax lattice = {.form = NJ_SYN_LATTICE};
    NJ_TRY(nj_advance(p));
    NJ_TRY(nj_take_name(p, "a type's name", &lattice));
    NJ_TRY(nj_expect(p, "<"));
    NJ_TRY(nj_expect(p, ">"));
    NJ_TRY(nj_parse_enclosed(p, "{}", parse_lattice_operator));
    return nj_reduce(p, base, lattice);
}

/* A type, with or without a name before it. */
static nj_status parse_functor_parameter(nj_parser *p)
{
    NJ_TRY(nj_parse_type_name(p));
    if (!nj_at(p, ":")) return NJ_OK;
    p->stack.count--;
    NJ_TRY(nj_advance(p));
    return nj_parse_type_name(p);
}

static nj_status parse_functor(nj_parser *p)
{
    size_t base = p->stack.count;
    nj_syntax functor = {.form = NJ_SYN_FUNCTOR_DECL};
    NJ_TRY(nj_advance(p));
    NJ_TRY(nj_take_name(p, "a functor's name", &functor));
    NJ_TRY(nj_parse_enclosed(p, "()", parse_functor_parameter));
    NJ_TRY(nj_expect(p, ":"));
    NJ_TRY(nj_parse_type_name(p));
    if ((functor.arg = nj_at(p, "stateful"))) NJ_TRY(nj_advance(p));
    return nj_reduce(p, base, functor);
}

static nj_status parse_qualifiers(nj_parser *p, int *bits)
{
    const int storage = NJ_IS_EQREL | NJ_IS_TREE;
    for (;;) {
        size_t i = 0;
        while (i < NJ_COUNT(qualifiers) && !nj_at(p, qualifiers[i].word)) i++;
        if (i == NJ_COUNT(qualifiers)) return nj_parse_view(p, bits);
        int bit = qualifiers[i].bit;
        if (*bits & (bit & storage ? storage : bit))
            return nj_fail_at(p->cx, p->token.span, "bad-qualifier",
                              "\"%s\" repeats or contradicts an earlier qualifier", qualifiers[i].word);
        if (bit <= NJ_IS_COUNTED && !p->loader->is_legacy) {
            nj_fail_at(p->cx, p->token.span, "deprecated", "the qualifier \"%s\" is deprecated", qualifiers[i].word);
            nj_hint(p->cx, "Write a .%s directive.", qualifiers[i].word);
            nj_loader_warn(p->loader);
        }
        *bits |= bit;
        NJ_TRY(nj_advance(p));
    }
}

static nj_status parse_choice_domain(nj_parser *p)
{
    size_t base = p->stack.count;
    NJ_TRY(nj_at(p, "(") ? nj_parse_enclosed(p, "()", parse_name) : parse_name(p));
    return reduce_list(p, base);
}

static nj_status finish_delta_log(nj_parser *p)
{
    nj_syntax log = *nj_top(p);
    log.form = NJ_SYN_DELTA_LOG;
    p->stack.count--;
    NJ_TRY(nj_advance(p));
    NJ_TRY(nj_expect(p, "debug_delta"));
    NJ_TRY(nj_expect(p, "("));
    NJ_TRY(parse_name(p));
    NJ_TRY(nj_expect(p, ")"));
    NJ_TRY(parse_qualifiers(p, &log.arg));
    return nj_reduce(p, p->stack.count - 1, log);
}

/* Whether the "(" here is followed by "_" itself, rather than by a name that begins so. */
static bool is_outline(const nj_parser *p)
{
    nj_scanner ahead = nj_scanner_start(&nj_souffle_lexicon, NULL, p->token.text + p->token.length);
    nj_token token = nj_scan(&ahead);
    return nj_token_is(&token, "_");
}

/* Leaves one RELATION for each name. */
static nj_status parse_relations(nj_parser *p)
{
    size_t names = p->stack.count;
    NJ_TRY(nj_advance(p));
    NJ_TRY(nj_parse_separated(p, ",", parse_name));
    size_t parts = p->stack.count;
    if (parts == names + 1 && nj_at(p, "=")) return finish_delta_log(p);
    if (parts == names + 1 && p->loader->module && !p->depth && is_outline(p)) return nj_parse_outline(p);
    int bits = 0;
    NJ_TRY(nj_parse_enclosed(p, "()", parse_field));
    NJ_TRY(reduce_list(p, parts));
    NJ_TRY(parse_qualifiers(p, &bits));
    if (nj_at(p, "choice") && nj_reader_peek(&p->reader) == '-') {
        NJ_TRY(nj_advance(p));
        NJ_TRY(nj_advance(p));
        NJ_TRY(nj_expect(p, "domain"));
        NJ_TRY(nj_parse_separated(p, ",", parse_choice_domain));
    }
    if ((bits & NJ_IS_VIEW) && ((bits & NJ_IS_EQREL) || p->stack.count > parts + 1))
        return nj_fail_at(p->cx, p->previous, "bad-qualifier", "a view can be no eqrel and have no choice-domain");
    size_t end = p->stack.count;
    for (size_t i = names; i < parts; i++) {
        for (size_t part = parts; part < end; part++) {
            nj_syntax *shared = p->stack.items[part];
            NJ_TRY(NJ_PUSH(p->cx, p->stack, shared));
        }
        const nj_syntax *name = p->stack.items[i];
        NJ_TRY(nj_reduce(p, end,
                         (nj_syntax){.form = NJ_SYN_RELATION, .arg = bits, .span = name->span, .name = name->name}));
        p->stack.items[i] = p->stack.items[--p->stack.count];
    }
    p->stack.count = parts;
    return NJ_OK;
}

/* Takes a string, a word or a number for its text. */
static nj_status take_text(nj_parser *p, const char *what, nj_name **out)
{
    if (p->token.kind == NJ_TOKEN_STRING)
        NJ_TRY(nj_unquote(p->loader, &p->token, out));
    else if (p->token.kind != NJ_TOKEN_WORD && p->token.kind != NJ_TOKEN_NUMBER)
        return nj_expected(p, what);
    else if (!(*out = nj_name_intern(&p->loader->names, NULL, p->token.text, p->token.length)))
        return NJ_NOMEM;
    return nj_advance(p);
}

static nj_status parse_parameter(nj_parser *p)
{
    nj_syntax key = {.form = NJ_SYN_NAME}, value = key;
    NJ_TRY(nj_take_name(p, "a parameter's name", &key));
    NJ_TRY(nj_expect(p, "="));
    value.span = p->token.span;
    NJ_TRY(take_text(p, "the parameter's value", &value.name));
    NJ_TRY(nj_push(p, value));
    return nj_reduce(p, p->stack.count - 1, key);
}

static nj_status parse_relation_name(nj_parser *p)
{
    nj_syntax name = {.form = NJ_SYN_NAME};
    NJ_TRY(nj_take_qualified_name(p, "a relation's name", &name));
    return nj_push(p, name);
}

static nj_status parse_directive(nj_parser *p, nj_qualifier which)
{
    size_t base = p->stack.count;
    nj_syntax directive = {.form = NJ_SYN_DIRECTIVE, .arg = (int)which, .span = p->token.span};
    NJ_TRY(nj_advance(p));
    NJ_TRY(nj_parse_separated(p, ",", parse_relation_name));
    NJ_TRY(reduce_list(p, base));
    if (nj_at(p, "(")) NJ_TRY(nj_parse_enclosed(p, "()", parse_parameter));
    NJ_TRY(reduce_list(p, base + 1));
    return nj_reduce(p, base, directive);
}

/* Leaves nothing on the stack. */
static nj_status parse_pragma(nj_parser *p)
{
    nj_program *program = p->loader->program;
    nj_name *key = NULL, *value = NULL;
    NJ_TRY(nj_advance(p));
    if (p->token.kind != NJ_TOKEN_STRING) return nj_expected(p, "an option's name in double quotes");
    NJ_TRY(take_text(p, "", &key));
    if (p->token.kind == NJ_TOKEN_STRING) NJ_TRY(take_text(p, "", &value));
    p->loader->is_legacy |= !strcmp(key->text, "legacy");
    nj_parameter pragma = {nj_arena_text(&program->arena, key->text, key->length),
                           value ? nj_arena_text(&program->arena, value->text, value->length) : ""};
    return pragma.name && pragma.value ? NJ_ARENA_PUSH(&program->arena, program->pragmas, pragma) : NJ_NOMEM;
}

static nj_status parse_component_name(nj_parser *p)
{
    size_t base = p->stack.count;
    nj_syntax name = {.form = NJ_SYN_NAME};
    NJ_TRY(nj_take_name(p, "a component's name", &name));
    if (nj_at(p, "<")) NJ_TRY(nj_parse_enclosed(p, "<>", nj_parse_type_name));
    return nj_reduce(p, base, name);
}

static nj_status parse_component(nj_parser *p)
{
    size_t base = p->stack.count;
    nj_syntax component = {.form = NJ_SYN_COMPONENT};
    NJ_TRY(nj_advance(p));
    NJ_TRY(nj_take_name(p, "a component's name", &component));
    if (nj_at(p, "<")) NJ_TRY(nj_parse_enclosed(p, "<>", parse_name));
    NJ_TRY(reduce_list(p, base));
    while (nj_at(p, ":") || nj_at(p, ",")) {
        NJ_TRY(nj_advance(p));
        NJ_TRY(parse_component_name(p));
    }
    NJ_TRY(reduce_list(p, base + 1));
    NJ_TRY(nj_expect(p, "{"));
    NJ_TRY(nj_nested(p, parse_statements));
    NJ_TRY(nj_expect(p, "}"));
    return nj_reduce(p, base, component);
}

static nj_status parse_instance(nj_parser *p)
{
    nj_syntax instance = {.form = NJ_SYN_INSTANCE};
    NJ_TRY(nj_advance(p));
    NJ_TRY(nj_take_name(p, "an instance's name", &instance));
    NJ_TRY(nj_expect(p, "="));
    NJ_TRY(parse_component_name(p));
    return nj_reduce(p, p->stack.count - 1, instance);
}

static nj_status parse_override(nj_parser *p)
{
    if (!p->depth) return nj_fail_at(p->cx, p->token.span, "bad-override", ".override belongs inside a component");
    nj_syntax override = {.form = NJ_SYN_OVERRIDE};
    NJ_TRY(nj_advance(p));
    NJ_TRY(nj_take_name(p, "a relation's name", &override));
    return nj_push(p, override);
}

static nj_status refuse_directive(nj_parser *p)
{
    nj_span start = p->token.span;
    if (!nj_at(p, ".") || nj_reader_peek(&p->reader) != p->token.text[1])
        return nj_expected(p, "a rule or a directive");
    NJ_TRY(nj_advance(p));
    nj_suggestion suggestion = {.word =
                                    nj_arena_format(&p->loader->arena, ".%.*s", (int)p->token.length, p->token.text)};
    if (!suggestion.word) return NJ_NOMEM;
    start.length += p->token.span.length;
    nj_suggestion_offer_directives(&suggestion);
    nj_fail_at(p->cx, start, "unknown-directive", "there is no directive \"%s\"", suggestion.word);
    return nj_suggest(p->cx, &suggestion, "A directive is followed by a space. Those of datatoad need a .dt file.");
}

static nj_status parse_statement(nj_parser *p)
{
    if (p->token.kind == NJ_TOKEN_WORD) return nj_parse_clause(p);
    if (nj_at(p, ".decl")) return parse_relations(p);
    if (nj_at(p, ".input")) return parse_directive(p, NJ_IS_INPUT);
    if (nj_at(p, ".output")) return parse_directive(p, NJ_IS_OUTPUT);
    if (nj_at(p, ".printsize")) return parse_directive(p, NJ_IS_COUNTED);
    if (nj_at(p, ".limitsize")) return parse_directive(p, NJ_IS_LIMITED);
    if (nj_at(p, ".type") || nj_at(p, ".number_type") || nj_at(p, ".symbol_type")) return parse_type(p);
    if (nj_at(p, ".comp")) return parse_component(p);
    if (nj_at(p, ".init")) return parse_instance(p);
    if (nj_at(p, ".override")) return parse_override(p);
    if (nj_at(p, ".functor")) return parse_functor(p);
    if (nj_at(p, ".lattice")) return parse_lattice(p);
    if (nj_at(p, ".pragma")) return parse_pragma(p);
    return refuse_directive(p);
}

static nj_status parse_statements(nj_parser *p)
{
    size_t base = p->stack.count;
    while (p->token.kind != NJ_TOKEN_END && !(p->depth && nj_at(p, "}"))) {
        NJ_TRY(nj_check_interrupt(p->cx));
        p->echo.count = 0;
        NJ_TRY(parse_statement(p));
    }
    return reduce_list(p, base);
}

nj_status nj_reserve_words(nj_loader *loader)
{
    for (const char *word = reserved_words; *word; word = strchr(word, ' ') + 1) {
        nj_name *name = nj_name_intern(&loader->names, NULL, word, strcspn(word, " "));
        if (!name) return NJ_NOMEM;
        name->is_reserved = true;
    }
    return NJ_OK;
}

nj_status nj_parse_souffle(nj_loader *loader, const nj_syntax **out)
{
    if (!loader->module) NJ_TRY(nj_reserve_words(loader));
    return nj_parser_run(loader, false, parse_statements, out);
}
