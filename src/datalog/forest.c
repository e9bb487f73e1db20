#include "datalog/forest.h"

#include "plan/extensions.h"
#include "plan/logic.h"
#include "value/notation.h"

static nj_ctx *context_of(const nj_forest *forest)
{
    return forest->program->arena.cx;
}

static void note(nj_forest *forest, nj_status status)
{
    if (forest->status == NJ_OK) forest->status = status;
}

/* ---- Reading ---- */

/* A label is kept as the name of a variable, so that each is stored once. */
static nj_status intern_label(nj_forest *forest, const char *label, int64_t *id)
{
    const nj_node *var = nj_var(&forest->program->algebra, NJ_NUMBER, label);
    if (var) *id = var->arg;
    return var ? NJ_OK : NJ_NOMEM;
}

static const char *spelt_label(nj_forest *forest, const nj_node *node)
{
    const nj_program *program = forest->program;
    nj_ctx *cx = context_of(forest);
    nj_text text = {0};
    int64_t id = 0;
    nj_status rc = node->op == NJ_CALL
                       ? nj_text_format(cx, &text, "@%s", nj_program_call(program, node).functor->name)
                       : nj_value_format(cx, program->values, nj_primitive_type(node->kind), node->arg, &text);
    if (rc == NJ_OK) rc = intern_label(forest, text.items, &id);
    NJ_VEC_CLEAR(cx, text);
    note(forest, rc);
    return rc == NJ_OK ? program->algebra.names.items[id] : "";
}

static const char *label_of(nj_forest *forest, const nj_node *node)
{
    const nj_program *program = forest->program;
    switch (node->op) {
    case NJ_CONST:
        if (node->kind == NJ_SYMBOL) return nj_symbol_text(program->values, node->arg, NULL);
        return node->kind == NJ_RECORD ? "nil" : spelt_label(forest, node);
    case NJ_CALL:
        return node->arg < NJ_FN_FIRST_FUNCTOR ? nj_function_name((nj_function)node->arg, node->kind)
                                               : spelt_label(forest, node);
    case NJ_ATOM: return program->relations.items[node->arg]->name;
    case NJ_COMPARE: return nj_comparison_marks[node->arg];
    case NJ_LOGIC: return nj_logic_name(context_of(forest), (nj_logic)node->arg);
    case NJ_AGGREGATE: return nj_aggregator_names[node->arg];
    case NJ_RULE:
    case NJ_SUBSUME: return program->origins.items[node->arg].text;
    default: return node->op == NJ_VAR || node->op >= NJ_FIRST_USER_OP ? program->algebra.names.items[node->arg] : "";
    }
}

nj_node_parts nj_read_node(nj_forest *forest, const nj_node *node)
{
    const char *kind = nj_op_name(node->op);
    if (!kind) kind = nj_extensions_vocabulary(context_of(forest)).ops[node->op - NJ_FIRST_USER_OP];
    return (nj_node_parts){.kind = kind,
                           .label = label_of(forest, node),
                           .type = node->op < NJ_ATOM ? nj_type_held_by(node->kind) : NJ_TYPE_ANY,
                           .traits = node->traits,
                           .children = node->children,
                           .child_count = node->count};
}

/* ---- Making ---- */

static nj_status read_constant(nj_forest *forest, const char *label, nj_node *shape)
{
    nj_ctx *cx = context_of(forest);
    nj_value_parser parser = {.values = forest->program->values};
    if (shape->kind == NJ_RECORD) return strcmp(label, "nil") != 0 ? NJ_INVALID : NJ_OK;
    nj_status rc =
        nj_value_parse(cx, &parser, nj_primitive_type(shape->kind), (nj_slice){label, strlen(label)}, &shape->arg);
    nj_value_parser_clear(cx, &parser);
    return rc;
}

static int64_t function_named(const nj_program *program, const char *label, nj_kind kind, size_t argument_count)
{
    for (size_t i = 0; *label == '@' && i < program->functors.count; i++)
        if (!strcmp(program->functors.items[i]->name, label + 1)) return (int64_t)(NJ_FN_FIRST_FUNCTOR + i);
    for (nj_function function = argument_count == 1 ? NJ_FN_NEGATE : NJ_FN_ADD; function < NJ_FN_UNSETTLED; function++)
        if (!strcmp(nj_function_name(function, kind), label)) return function;
    return -1;
}

static int64_t relation_named(const nj_program *program, const char *label)
{
    int64_t id = (int64_t)program->relations.count;
    while (id-- > 0 && strcmp(program->relations.items[id]->name, label) != 0) continue;
    return id;
}

static int64_t comparison_named(const char *label)
{
    int64_t comparison = NJ_COUNT(nj_comparison_marks);
    while (comparison-- > 0 && strcmp(nj_comparison_marks[comparison], label) != 0) continue;
    return comparison;
}

/* NJ_INVALID, with no failure recorded, if the label means nothing. */
static nj_status read_label(nj_forest *forest, const char *label, size_t child_count, nj_node *shape)
{
    if (shape->op == NJ_VAR || shape->op >= NJ_FIRST_USER_OP) return intern_label(forest, label, &shape->arg);
    switch (shape->op) {
    case NJ_CONST: return read_constant(forest, label, shape);
    case NJ_CALL: shape->arg = function_named(forest->program, label, shape->kind, child_count); break;
    case NJ_ATOM: shape->arg = relation_named(forest->program, label); break;
    case NJ_COMPARE: shape->arg = comparison_named(label); break;
    case NJ_LOGIC:
        shape->arg = *label == ':'             ? nj_logic_named(context_of(forest), label + 1, strlen(label + 1))
                     : !strcmp(label, "range") ? NJ_LOGIC_STEPS
                                               : -1;
        break;
    default: shape->arg = *label ? -1 : 0;
    }
    return shape->arg < 0 ? NJ_INVALID : NJ_OK;
}

static bool may_be_made(int op)
{
    return (op >= 0 && op <= NJ_PACK) || (op >= NJ_ATOM && op <= NJ_OR) || op == NJ_LIST || op >= NJ_FIRST_USER_OP;
}

static nj_status read_shape(nj_forest *forest, const nj_node_parts *parts, nj_node *shape)
{
    nj_ctx *cx = context_of(forest);
    const nj_vocabulary vocabulary = nj_extensions_vocabulary(cx);
    const char *kind = parts->kind ? parts->kind : "", *label = parts->label ? parts->label : "";
    int op = nj_op_named(&vocabulary, kind, strlen(kind));
    if (!may_be_made(op))
        return nj_fail(cx, NJ_INVALID, "bad-node",
                       op < 0 ? "there is no kind of node named \"%s\"" : "a node of kind \"%s\" can only be copied",
                       kind);
    shape->op = (nj_op)op;
    if (shape->op < NJ_ATOM) {
        if (parts->type < NJ_TYPE_INTEGER || parts->type > NJ_TYPE_RECORD)
            return nj_fail(cx, NJ_INVALID, "bad-node", "a node of kind \"%s\" needs one of Datalog's types", kind);
        shape->kind = nj_kind_holding(parts->type);
    }
    nj_status rc = read_label(forest, label, parts->child_count, shape);
    if (rc != NJ_INVALID) return rc;
    return nj_fail(cx, NJ_INVALID, "bad-node", "no node of kind \"%s\" can have the label \"%s\" here", kind, label);
}

static uint32_t added_traits(const nj_ctx *cx)
{
    const char *const *names = nj_extensions_vocabulary(cx).traits;
    uint32_t traits = 0;
    for (unsigned i = 0; names && names[i]; i++) traits |= (uint32_t)NJ_FIRST_USER_TRAIT << i;
    return traits;
}

static nj_status build(nj_forest *forest, const nj_node *shape, const nj_node *const *children, size_t count,
                       const nj_node **out)
{
    nj_ctx *cx = context_of(forest);
    if (shape->traits & ~added_traits(cx))
        return nj_fail(cx, NJ_INVALID, "bad-node", "a node cannot have a trait that was not added");
    const nj_node *node = nj_node_like(&forest->program->algebra, shape, children, count);
    if (!node) return NJ_NOMEM;
    const char *fault = nj_node_fault(forest->program, node);
    if (fault) return nj_fail(cx, NJ_INVALID, "bad-node", "cannot make %s", fault);
    *out = node;
    return NJ_OK;
}

/* A NULL is most often the result of a failure, which then stays the one that is reported. */
static bool are_all_there(nj_forest *forest, const nj_node *const *nodes, size_t count)
{
    size_t there = 0;
    while (there < count && nodes[there]) there++;
    if (there < count && forest->status == NJ_OK)
        note(forest, nj_fail(context_of(forest), NJ_INVALID, "bad-node", "a node is NULL"));
    return there == count;
}

const nj_node *nj_copy_node(nj_forest *forest, const nj_node *node, uint32_t traits, const nj_node *const *children,
                            size_t child_count)
{
    if (!are_all_there(forest, &node, 1) || !are_all_there(forest, children, child_count)) return NULL;
    nj_node shape = *node;
    const nj_node *copy = NULL;
    shape.traits = traits;
    note(forest, build(forest, &shape, children, child_count, &copy));
    return copy;
}

const nj_node *nj_make_node(nj_forest *forest, const nj_node_parts *parts)
{
    if (!are_all_there(forest, parts->children, parts->child_count)) return NULL;
    nj_node shape = {0};
    nj_status rc = read_shape(forest, parts, &shape);
    note(forest, rc);
    return rc == NJ_OK ? nj_copy_node(forest, &shape, parts->traits, parts->children, parts->child_count) : NULL;
}

/* ---- Rewriting ---- */

typedef struct adapted_rule {
    nj_rewrite rule; /* first, so that its address is this one's */
    const nj_user_rewrite *given;
} adapted_rule;

static nj_status apply_given(nj_rewriter *rewriter, const nj_node *const *bound, const nj_node **out)
{
    nj_forest *forest = rewriter->user;
    const nj_user_rewrite *given = ((const adapted_rule *)rewriter->running)->given;
    const nj_node *result = given->apply(given->user, forest, bound);
    if (result) *out = result;
    if (forest->status != NJ_INVALID) return forest->status;
    return nj_hint(context_of(forest), "This was in the rewrite %s.", given->name);
}

static nj_status check_rule(nj_ctx *cx, const nj_user_rewrite *rule)
{
    if (!rule->name || !rule->pattern || !rule->apply)
        return nj_fail(cx, NJ_INVALID, "bad-rewrite", "a rewrite rule needs a name, a pattern and an action");
    const nj_vocabulary vocabulary = nj_extensions_vocabulary(cx);
    return nj_rewrite_read_pattern(cx, &vocabulary, rule->name, rule->pattern, &(nj_pattern){0});
}

nj_status nj_check_passes(nj_ctx *cx, const nj_rewrite_pass *passes, size_t pass_count)
{
    for (size_t i = 0; i < pass_count; i++) {
        if ((unsigned)passes[i].order > NJ_ROOT_ONLY)
            return nj_fail(cx, NJ_INVALID, "bad-rewrite", "there is no match order %d", (int)passes[i].order);
        for (size_t j = 0; j < passes[i].rule_count; j++) NJ_TRY(check_rule(cx, &passes[i].rules[j]));
    }
    return NJ_OK;
}

static nj_status run_pass(nj_forest *forest, nj_arena *arena, const nj_rewrite_pass *pass, const nj_node **tree)
{
    adapted_rule *adapted = NJ_NEW_ARRAY(arena, adapted_rule, pass->rule_count);
    const nj_rewrite **rules = NJ_NEW_ARRAY(arena, const nj_rewrite *, pass->rule_count);
    if (!adapted || !rules) return NJ_NOMEM;
    for (size_t i = 0; i < pass->rule_count; i++) {
        const nj_user_rewrite *given = adapted[i].given = &pass->rules[i];
        adapted[i].rule = (nj_rewrite){.name = given->name,
                                       .reason = given->reason ? given->reason : "",
                                       .pattern = given->pattern,
                                       .apply = apply_given,
                                       .once = given->once};
        rules[i] = &adapted[i].rule;
    }
    const nj_instruction steps[] = {
        NJ_MATCH_ORDER(pass->order), NJ_MATCH_LIMIT(pass->limit), {NJ_DO_GROUP, pass->rule_count, rules, NULL}};
    nj_rewriter rewriter = {.program = forest->program,
                            .user = forest,
                            .trace = forest->trace,
                            .vocabulary = nj_extensions_vocabulary(arena->cx),
                            .verify = nj_node_fault};
    return nj_rewrite_program(&rewriter, steps, NJ_COUNT(steps), tree);
}

nj_status nj_rewrite_tree(nj_forest *forest, const nj_rewrite_pass *passes, size_t pass_count, const nj_node **tree)
{
    nj_ctx *cx = context_of(forest);
    if (forest->is_rewriting) return nj_fail(cx, NJ_INVALID, "in-callback", "a rewrite rule cannot run others");
    if (!are_all_there(forest, tree, 1)) return forest->status;
    NJ_TRY(nj_check_passes(cx, passes, pass_count));
    nj_arena arena = {.cx = cx};
    const nj_node *result = *tree;
    nj_status rc = forest->status = NJ_OK;
    forest->is_rewriting = true;
    for (size_t i = 0; i < pass_count && rc == NJ_OK; i++) rc = run_pass(forest, &arena, &passes[i], &result);
    forest->is_rewriting = false;
    nj_arena_clear(&arena);
    if (rc == NJ_OK) *tree = result;
    return rc;
}

const nj_diagnostic *nj_forest_error(const nj_forest *forest)
{
    return &context_of(forest)->error;
}
