/* From a checked rule to the algebra. As the algebra's constructors do, functions here give NULL if memory runs out. */
#include "datalog/rule.h"

typedef struct lowering {
    nj_rule *rule;
    nj_program *program;
    nj_algebra *algebra;
    int64_t autoinc_count;
    nj_nodes inversions; /* equalities that the literal being lowered needs beside it */
} lowering;

static const nj_node *lower_term(lowering *l, nj_item *term);
static const nj_node *lower_formula(lowering *l, nj_item *formula, bool is_negated, unsigned uses);

static const nj_node *number(lowering *l, nj_key key)
{
    return nj_const(l->algebra, NJ_NUMBER, key);
}

/* A node over the item's terms, after `first` if that is not NULL. */
static const nj_node *lower_over(lowering *l, nj_item *item, nj_op op, nj_kind kind, int64_t arg, const nj_node *first)
{
    size_t start = first != NULL;
    const nj_node **children = NJ_NEW_ARRAY(l->rule->arena, const nj_node *, item->count + 1);
    if (!children) return NULL;
    children[0] = first;
    for (uint32_t i = 0; i < item->count; i++) children[start + i] = lower_term(l, item->children[i]);
    return nj_node_new(l->algebra, op, kind, arg, children, start + item->count);
}

static const nj_node *reinterpret(lowering *l, const nj_node *term, nj_kind kind)
{
    if (!term || term->kind == kind) return term;
    return term->op == NJ_ANY ? nj_any(l->algebra, kind) : NJ_TERM(l->algebra, NJ_CALL, kind, NJ_FN_REINTERPRET, term);
}

/* A cast between kinds that has to bind its argument is a new variable, with an equality in each direction. */
static const nj_node *lower_cast(lowering *l, nj_item *cast)
{
    const nj_node *argument = lower_term(l, cast->children[0]), *forward = reinterpret(l, argument, nj_kind_of(cast));
    if (!forward || forward == argument || forward->op == NJ_ANY || !cast->is_inverted) return forward;
    const nj_node *value = nj_fresh_var(l->algebra, forward->kind, "as");
    const nj_node *both =
        NJ_NODE(l->algebra, NJ_AND, 0, NJ_NODE(l->algebra, NJ_COMPARE, NJ_EQ, value, forward),
                NJ_NODE(l->algebra, NJ_COMPARE, NJ_EQ, argument, reinterpret(l, value, argument->kind)));
    return both && !NJ_ARENA_PUSH(l->rule->arena, l->inversions, both) ? value : NULL;
}

static const nj_node *lower_ord(lowering *l, nj_item *argument)
{
    nj_program *program = l->program;
    nj_kind kind = nj_kind_of(argument);
    if (nj_kind_is_numeric(kind)) return reinterpret(l, lower_term(l, argument), NJ_NUMBER);
    const nj_type *type = kind == NJ_SYMBOL ? nj_primitive_type(kind) : nj_class_of(argument)->type->stored;
    size_t index = 0;
    while (index < program->types.count && program->types.items[index] != type) index++;
    if (index == program->types.count && NJ_ARENA_PUSH(&program->arena, program->types, type)) return NULL;
    return NJ_TERM(l->algebra, NJ_ORD, NJ_NUMBER, (int64_t)index, lower_term(l, argument));
}

static const nj_node *lower_call(lowering *l, nj_item *call, nj_kind kind)
{
    nj_function function = (nj_function)nj_builtins[call->arg].function;
    if (function == NJ_FN_ADD && kind == NJ_SYMBOL) function = NJ_FN_CAT;
    return lower_over(l, call, NJ_CALL, kind, function, NULL);
}

static const nj_node *lower_term(lowering *l, nj_item *term)
{
    nj_algebra *algebra = l->algebra;
    nj_kind kind = nj_kind_of(term);
    switch (term->form) {
    case NJ_SYN_VARIABLE: {
        nj_variable *variable = term->variable;
        if (!variable->lowered)
            variable->lowered = (variable->keeps_name ? nj_var : nj_fresh_var)(algebra, kind, variable->name);
        return variable->lowered;
    }
    case NJ_SYN_WILDCARD: return nj_any(algebra, kind);
    case NJ_SYN_NUMBER: return nj_const(algebra, kind, term->key);
    case NJ_SYN_STRING: return nj_const(algebra, kind, term->syntax->name->symbol);
    case NJ_SYN_NIL: return nj_const(algebra, kind, NJ_NIL);
    case NJ_SYN_RECORD: return lower_over(l, term, NJ_PACK, kind, 0, NULL);
    case NJ_SYN_BRANCH: {
        const nj_node *tag = number(l, term->branch->number);
        return tag && kind == NJ_RECORD ? lower_over(l, term, NJ_PACK, kind, 0, tag) : tag;
    }
    case NJ_SYN_CAST: return lower_cast(l, term);
    case NJ_SYN_FUNCTOR: return lower_over(l, term, NJ_CALL, kind, term->functor->function, NULL);
    case NJ_SYN_ORD: return lower_ord(l, term->children[0]);
    case NJ_SYN_AUTOINC: /* one item may stand in several places */
        if (!term->key) term->key = ++l->autoinc_count;
        return nj_node_new(algebra, NJ_AUTOINC, kind, term->key - 1, NULL, 0);
    case NJ_SYN_ROUND: /* Soufflé counts from 1 */
        return NJ_TERM(algebra, NJ_CALL, kind, NJ_FN_ADD, nj_node_new(algebra, NJ_ROUND, kind, 0, NULL, 0),
                       nj_const(algebra, kind, nj_key_of_unsigned(1)));
    case NJ_SYN_LIST: return lower_over(l, term, NJ_LIST, NJ_NUMBER, 0, NULL);
    default: return lower_call(l, term, kind);
    }
}

static const nj_node *lower_comparison(lowering *l, nj_item *comparison, bool is_negated)
{
    const nj_node *left = lower_term(l, comparison->children[0]), *right = lower_term(l, comparison->children[1]);
    if (!left) return NULL;
    /* An invalid pattern gives -1, for which neither match nor its negation holds. */
    if (left->op == NJ_CALL && left->arg == NJ_FN_MATCH && !is_negated)
        return NJ_NODE(l->algebra, NJ_COMPARE, NJ_EQ, left, number(l, 1));
    if (left->kind != NJ_SYMBOL || comparison->arg <= NJ_NE)
        return NJ_NODE(l->algebra, NJ_COMPARE, comparison->arg, left, right);
    return NJ_NODE(l->algebra, NJ_COMPARE, comparison->arg,
                   NJ_NODE(l->algebra, NJ_CALL, NJ_FN_COMPARE_TEXT, left, right), number(l, 0));
}

static const nj_item *find(const nj_item *item, nj_construct form)
{
    const nj_item *found = item->form == form ? item : NULL;
    for (uint32_t i = 0; !found && i < item->count; i++) found = find(item->children[i], form);
    return found;
}

static const nj_node *lower_atom(lowering *l, nj_item *atom)
{
    return lower_over(l, atom, NJ_ATOM, NJ_NUMBER, nj_relation_id(atom->relation), NULL);
}

static const nj_node *lower_read(lowering *l, nj_item *atom, unsigned uses)
{
    nj_loader *loader = l->rule->loader;
    nj_dependency dependency = {nj_relation_id(l->rule->head->relation), nj_relation_id(atom->relation),
                                uses | (unsigned)atom->arg, &atom->syntax->span};
    return NJ_PUSH(loader->cx, loader->dependencies, dependency) ? NULL : lower_atom(l, atom);
}

static const nj_node *lower_aggregate(lowering *l, nj_item *aggregate, unsigned uses)
{
    if (aggregate->arg != NJ_MIN_OF && aggregate->arg != NJ_MAX_OF) uses |= NJ_USE_IN_AGGREGATE;
    const nj_node *parts[NJ_AGG_START + 2];
    nj_nodes outer_inversions = l->inversions;
    l->inversions = (nj_nodes){0};
    parts[NJ_AGG_BODY] = lower_formula(l, aggregate->children[NJ_AGG_BODY], false, uses);
    l->inversions = outer_inversions;
    size_t count = 0;
    for (; count < aggregate->count; count++)
        if (count != NJ_AGG_BODY) parts[count] = lower_term(l, aggregate->children[count]);
    if (aggregate->arg == NJ_FOLD) parts[count++] = number(l, aggregate->functor->function);
    return nj_node_new(l->algebra, NJ_AGGREGATE, NJ_NUMBER, aggregate->arg, parts, count);
}

static const nj_node *lower_junction(lowering *l, nj_item *formula, uint32_t first, bool is_negated, unsigned uses)
{
    nj_op op = formula->form == NJ_SYN_AND ? NJ_AND : formula->form == NJ_SYN_OR ? NJ_OR : NJ_NOT;
    const nj_node **parts = NJ_NEW_ARRAY(l->rule->arena, const nj_node *, formula->count);
    if (!parts) return NULL;
    for (uint32_t i = first; i < formula->count; i++)
        parts[i] = lower_formula(l, formula->children[i], is_negated != (op == NJ_NOT), uses);
    return nj_node_new(l->algebra, op, NJ_NUMBER, 0, parts + first, formula->count - first);
}

/* The formula together with the inversions that its terms need, which hold whether or not it is negated. */
static const nj_node *with_inversions(lowering *l, const nj_node *formula, bool is_negated)
{
    if (!l->inversions.count) return formula;
    const nj_node *needed = nj_node_of(l->algebra, NJ_AND, 0, &l->inversions);
    l->inversions.count = 0;
    if (is_negated) return NJ_NODE(l->algebra, NJ_OR, 0, formula, NJ_NODE(l->algebra, NJ_NOT, 0, needed));
    return NJ_NODE(l->algebra, NJ_AND, 0, formula, needed);
}

static const nj_node *lower_formula(lowering *l, nj_item *formula, bool is_negated, unsigned uses)
{
    const nj_node *literal = NULL;
    switch (formula->form) {
    case NJ_SYN_ATOM: literal = lower_read(l, formula, is_negated ? uses | NJ_USE_NEGATED : uses); break;
    case NJ_SYN_COMPARE: literal = lower_comparison(l, formula, is_negated); break;
    case NJ_SYN_LOGIC: literal = lower_over(l, formula, NJ_LOGIC, NJ_NUMBER, formula->arg, NULL); break;
    case NJ_SYN_AGGREGATE: literal = lower_aggregate(l, formula, uses); break;
    default: return lower_junction(l, formula, 0, is_negated, uses);
    }
    return with_inversions(l, literal, is_negated);
}

static bool has_local_variable(const nj_item *item)
{
    if (item->form == NJ_SYN_VARIABLE) return item->variable->keeps_name && !item->variable->lowered;
    for (uint32_t i = 0; i < item->count; i++)
        if (has_local_variable(item->children[i])) return true;
    return false;
}

static nj_status check_autoinc(const nj_rule *rule, const nj_item *autoinc)
{
    if (rule->head->relation->decl->is_inline)
        return nj_fail_at(rule->cx, autoinc->syntax->span, "bad-inline",
                          "autoinc cannot be used in a rule that is inlined");
    if (rule->body->count) return NJ_OK;
    return nj_fail_at(rule->cx, autoinc->syntax->span, "misplaced-autoinc",
                      "a fact holds only constants, so not autoinc");
}

nj_status nj_rule_lower(nj_rule *rule, int64_t origin)
{
    nj_program *program = rule->loader->program;
    lowering l = {.rule = rule, .program = program, .algebra = &program->algebra};
    const nj_item *autoinc = find(rule->head, NJ_SYN_AUTOINC);
    if (!autoinc) autoinc = find(rule->body, NJ_SYN_AUTOINC);
    if (autoinc) NJ_TRY(check_autoinc(rule, autoinc));

    bool is_subsumption = rule->syntax->form == NJ_SYN_SUBSUMPTION;
    const nj_node *head = lower_atom(&l, rule->head);
    const nj_node *dominating = is_subsumption ? lower_atom(&l, rule->body->children[1]) : NULL;
    nj_nodes head_inversions = l.inversions;
    l.inversions = (nj_nodes){0};
    rule->loader->relations.items[nj_relation_id(rule->head->relation)]->has_local_variables |=
        has_local_variable(rule->body);
    const nj_node *body =
        lower_junction(&l, rule->body, is_subsumption ? 2 : 0, false, autoinc ? NJ_USE_WITH_AUTOINC : 0);
    l.inversions = head_inversions;
    body = with_inversions(&l, body, false);
    const nj_node *node = is_subsumption ? NJ_NODE(l.algebra, NJ_SUBSUME, origin, head, dominating, body)
                                         : NJ_NODE(l.algebra, NJ_RULE, origin, head, body);
    return node ? NJ_ARENA_PUSH(&program->arena, program->rules, node) : NJ_NOMEM;
}
