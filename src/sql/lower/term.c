/* Typed expressions, and their compilation to calls of the algebra. */
#include "sql/lower/lowering.h"

typedef struct compilation {
    NJ_VEC(nj_sql_instruction) code;
    nj_nodes arguments; /* the first stands for the code */
    bool has_many_rows;
} compilation;

nj_sql_term *nj_sql_copy_term(nj_sql_lowering *l, const nj_sql_term *term)
{
    nj_sql_term *copy = nj_sql_allocate(l, 1, sizeof *copy);
    if (copy) *copy = *term;
    return copy ? copy : &l->null;
}

const nj_sql_term *nj_sql_constant(nj_sql_lowering *l, nj_sql_type type, nj_key key)
{
    return nj_sql_copy_term(l, &(nj_sql_term){.is = {.op = NJ_SQL_CONSTANT, .type = type, .arg = key}, .type = type});
}

const nj_sql_term *nj_sql_null(nj_sql_lowering *l, nj_sql_type type)
{
    return nj_sql_copy_term(l,
                            &(nj_sql_term){.is = {.op = NJ_SQL_NULL, .type = type}, .type = type, .is_nullable = true});
}

const nj_sql_term *nj_sql_text(nj_sql_lowering *l, nj_slice text, bool is_untyped)
{
    nj_sql_term term = {
        .is = {.op = NJ_SQL_CONSTANT, .type = NJ_SQL_TYPE(TEXT)}, .type = NJ_SQL_TYPE(TEXT), .is_untyped = is_untyped};
    if (!l->status) l->status = nj_symbol_intern(l->cx, l->program->values, text.text, text.length, &term.is.arg);
    return nj_sql_copy_term(l, &term);
}

const nj_sql_term *nj_sql_input(nj_sql_lowering *l, nj_sql_type type, const nj_node *value, const nj_node *tag)
{
    return nj_sql_copy_term(l, &(nj_sql_term){.is = {.op = NJ_SQL_INPUT, .type = type},
                                              .type = type,
                                              .value = value,
                                              .tag = tag,
                                              .is_nullable = tag != NULL});
}

/* Only a short list is searched for the same argument. */
static uint32_t add_argument(nj_sql_lowering *l, compilation *c, const nj_node *node)
{
    enum { MOST_SEARCHED = 64 };
    const int known =
        nj_nodes_find(&(nj_nodes){c->arguments.items, NJ_MIN(c->arguments.count, MOST_SEARCHED), 0}, node);
    if (known >= 0) return (uint32_t)known;
    NJ_SQL_PUSH(l, c->arguments, node);
    return (uint32_t)c->arguments.count - 1;
}

static void compile(nj_sql_lowering *l, const nj_sql_term *term, compilation *c);

/* Returns whether the term is an IN of many constants, which are then searched as one sorted list. */
static bool compile_search(nj_sql_lowering *l, const nj_sql_term *in, compilation *c)
{
    if (in->is.op != NJ_SQL_IN || in->is.count <= NJ_SQL_MOST_COMPARED + 1 || !c->has_many_rows) return false;
    nj_key *items = nj_sql_allocate(l, in->is.count, sizeof *items), list = 0;
    size_t count = 0;
    for (uint32_t i = 1; items && i < in->is.count; i++) {
        const nj_sql_instruction *item = &in->operands[i]->is;
        if (item->op == NJ_SQL_CONSTANT) items[count++] = item->arg;
        if (item->op != NJ_SQL_CONSTANT && item->op != NJ_SQL_NULL) return false;
    }
    if (!items || !nj_sql_check(l, nj_sql_make_list(l->cx, l->program->values, in->is.from, items, count, &list)))
        return false;
    const nj_sql_term *operands[] = {in->operands[0], nj_sql_constant(l, NJ_SQL_TYPE(TEXT), list)};
    const nj_sql_term *search = nj_sql_apply(l, NJ_SQL_SEARCH, in->type, (int64_t)count, operands, 2);
    const bool has_null = count + 1 < in->is.count;
    compile(l, has_null ? NJ_SQL_APPLY(l, NJ_SQL_OR, in->type, search, nj_sql_null(l, in->type)) : search, c);
    return true;
}

/* A text is passed as an argument, where the engine can see that the symbol is in use. */
static void compile(nj_sql_lowering *l, const nj_sql_term *term, compilation *c)
{
    if (compile_search(l, term, c)) return;
    nj_sql_instruction instruction = term->is;
    for (uint32_t i = 0; i < term->is.count; i++) compile(l, term->operands[i], c);
    if (instruction.op == NJ_SQL_INPUT || (instruction.op == NJ_SQL_CONSTANT && term->type.base == NJ_TYPE_TEXT)) {
        instruction.op = NJ_SQL_INPUT;
        instruction.arg = add_argument(l, c, nj_sql_value_of(l, term));
        instruction.count = term->tag ? add_argument(l, c, term->tag) : 0;
    }
    NJ_SQL_PUSH(l, c->code, instruction);
}

static nj_slice compile_all(nj_sql_lowering *l, const nj_sql_term *term, compilation *c)
{
    NJ_SQL_PUSH(l, c->arguments, NULL);
    compile(l, term, c);
    return (nj_slice){(const char *)c->code.items, c->code.count * sizeof *c->code.items};
}

static nj_sql_outcome run(nj_sql_lowering *l, const nj_sql_term *term, nj_key *key, nj_text *cause)
{
    compilation c = {0};
    nj_slice code = compile_all(l, term, &c);
    const nj_key **arguments = nj_sql_allocate(l, c.arguments.count, sizeof *arguments);
    uint8_t outcome = NJ_SQL_IS_NULL;
    if (!arguments) return outcome;
    for (size_t i = 1; i < c.arguments.count; i++) arguments[i] = &c.arguments.items[i]->arg;
    return nj_sql_check(l, nj_sql_compute(l->cx, l->program->values, code, arguments, 1, key, &outcome, cause))
               ? outcome
               : NJ_SQL_IS_NULL;
}

bool nj_sql_evaluate(nj_sql_lowering *l, const nj_sql_term *term, nj_key *out)
{
    *out = term->is.arg;
    if (term->is.op == NJ_SQL_CONSTANT) return true;
    nj_text cause = {0};
    nj_sql_outcome outcome = run(l, term, out, &cause);
    if (outcome > NJ_SQL_IS_NULL) nj_sql_fail(l, l->span, "undefined-result", "%s", cause.items);
    NJ_VEC_CLEAR(l->cx, cause);
    return outcome == NJ_SQL_HAS_VALUE;
}

bool nj_sql_is_fixed(const nj_sql_term *term)
{
    for (uint32_t i = 0; i < term->is.count; i++)
        if (!nj_sql_is_fixed(term->operands[i])) return false;
    return term->is.op != NJ_SQL_INPUT;
}

static bool can_be_null(const nj_sql_term *term)
{
    const nj_sql_op op = term->is.op;
    const uint32_t count = term->is.count;
    if (op == NJ_SQL_TEST_NULL || op == NJ_SQL_SAME || op == NJ_SQL_NULLIF) return op == NJ_SQL_NULLIF;
    bool needs_all = op == NJ_SQL_COALESCE || op == NJ_SQL_GREATEST || op == NJ_SQL_LEAST;
    for (uint32_t i = 0; i < count; i++) {
        bool only_chooses =
            i + 1 < count && ((op == NJ_SQL_CASE && i % 2 == 0) || (op == NJ_SQL_SWITCH && (!i || i % 2)));
        if (!only_chooses && term->operands[i]->is_nullable != needs_all) return !needs_all;
    }
    return needs_all;
}

const nj_sql_term *nj_sql_apply(nj_sql_lowering *l, nj_sql_op op, nj_sql_type type, int64_t arg,
                                const nj_sql_term *const *operands, size_t count)
{
    const nj_sql_term **kept = nj_sql_allocate(l, count, sizeof *kept);
    if (!kept) return &l->null;
    nj_sql_term term = {.is = {op, (uint32_t)count, type, operands[0]->type, arg}, .type = type, .operands = kept};
    term.may_fail = nj_sql_may_fail(&term.is);
    bool is_constant = true, is_null = false;
    for (size_t i = 0; i < count; i++) {
        const nj_sql_term *operand = kept[i] = operands[i];
        term.may_fail |= operand->may_fail;
        if (!term.ungrouped) term.ungrouped = operand->ungrouped;
        is_constant = is_constant && nj_sql_is_fixed(operand);
        is_null |= operand->is.op == NJ_SQL_NULL && nj_sql_is_strict(op);
    }
    term.is_nullable = can_be_null(&term);
    nj_key key = 0;
    /* An error is left for a row to reach. */
    nj_sql_outcome outcome = is_null ? NJ_SQL_IS_NULL : is_constant ? run(l, &term, &key, NULL) : NJ_SQL_BAD_ARGUMENT;
    if (outcome > NJ_SQL_IS_NULL) return nj_sql_copy_term(l, &term);
    return outcome ? nj_sql_null(l, type) : nj_sql_constant(l, type, key);
}

bool nj_sql_same_term(const nj_sql_term *a, const nj_sql_term *b)
{
    if (a->value != b->value || a->tag != b->tag || memcmp(&a->is, &b->is, sizeof a->is) != 0 ||
        memcmp(&a->type, &b->type, sizeof a->type) != 0)
        return false;
    for (uint32_t i = 0; i < a->is.count; i++)
        if (!nj_sql_same_term(a->operands[i], b->operands[i])) return false;
    return true;
}

static void add_nullable_leaves(nj_sql_lowering *l, const nj_sql_term *term, nj_sql_terms *tests)
{
    if (!term->is_nullable) return;
    if (nj_sql_is_strict(term->is.op)) {
        for (uint32_t i = 0; i < term->is.count; i++) add_nullable_leaves(l, term->operands[i], tests);
        return;
    }
    const nj_sql_term *test = term->tag ? nj_sql_input(l, NJ_SQL_TYPE(BOOLEAN), term->tag, NULL)
                                        : NJ_SQL_APPLY(l, NJ_SQL_TEST_NULL, NJ_SQL_TYPE(BOOLEAN), term);
    for (size_t i = 0; i < tests->count; i++)
        if (nj_sql_same_term(tests->items[i], test)) return;
    NJ_SQL_PUSH(l, *tests, test);
}

const nj_sql_term *nj_sql_test_null(nj_sql_lowering *l, const nj_sql_term *term)
{
    nj_sql_terms tests = {0};
    add_nullable_leaves(l, term, &tests);
    if (!tests.count) return nj_sql_constant(l, NJ_SQL_TYPE(BOOLEAN), false);
    return tests.count == 1 ? tests.items[0]
                            : nj_sql_apply(l, NJ_SQL_OR, NJ_SQL_TYPE(BOOLEAN), 0, tests.items, tests.count);
}

const nj_sql_term *nj_sql_null_if(nj_sql_lowering *l, const nj_sql_term *condition, const nj_sql_term *term)
{
    return NJ_SQL_APPLY(l, NJ_SQL_CASE, term->type, condition, nj_sql_null(l, term->type), term);
}

const nj_node *nj_sql_value_of(nj_sql_lowering *l, const nj_sql_term *term)
{
    const nj_kind kind = nj_sql_kind(term->type);
    if (term->is.op == NJ_SQL_INPUT) return term->value;
    if (term->is.op == NJ_SQL_NULL) return nj_sql_blank(l, kind);
    if (term->is.op == NJ_SQL_CONSTANT) return nj_sql_node(l, nj_const(l->algebra, kind, term->is.arg));
    compilation c = {.has_many_rows = true};
    nj_slice code = compile_all(l, term, &c);
    nj_key symbol = 0;
    if (l->status || !nj_sql_check(l, nj_symbol_intern(l->cx, l->program->values, code.text, code.length, &symbol)))
        return l->zero;
    c.arguments.items[0] = nj_const(l->algebra, NJ_SYMBOL, symbol);
    return nj_sql_node(l, nj_node_new(l->algebra, NJ_CALL, kind, term->may_fail ? NJ_FN_PARTIAL_SQL : NJ_FN_SQL,
                                      c.arguments.items, c.arguments.count));
}

const nj_node *nj_sql_tag_of(nj_sql_lowering *l, const nj_sql_term *term)
{
    return term->tag ? term->tag : term->is_nullable ? nj_sql_value_of(l, nj_sql_test_null(l, term)) : l->zero;
}

const nj_node *nj_sql_name_value(nj_sql_lowering *l, nj_nodes *literals, const nj_node *value)
{
    for (size_t i = 0; value->op == NJ_CALL && i < literals->count; i++) {
        const nj_node *literal = literals->items[i];
        if (literal->op == NJ_COMPARE && literal->arg == NJ_EQ && literal->children[1] == value &&
            literal->children[0]->op == NJ_VAR)
            return literal->children[0];
    }
    const nj_node *variable = nj_sql_variable(l, value->kind, "v");
    NJ_SQL_PUSH(l, *literals, nj_sql_comparison(l, NJ_EQ, variable, value));
    return variable;
}

const nj_sql_term *nj_sql_pin(nj_sql_lowering *l, nj_nodes *literals, const nj_sql_term *term)
{
    if (term->is.op <= NJ_SQL_NULL) return term;
    const nj_node *tag = term->is_nullable ? nj_sql_tag_of(l, term) : NULL;
    if (tag && tag->op != NJ_VAR) tag = nj_sql_name_value(l, literals, tag);
    return nj_sql_input(l, term->type, nj_sql_name_value(l, literals, nj_sql_value_of(l, term)), tag);
}
