#include "plan/rules/formula.h"

void nj_add(nj_rewriter *w, nj_nodes *nodes, const nj_node *node)
{
    if (!node || NJ_ARENA_PUSH(w->scratch, *nodes, node)) w->out_of_memory = true;
}

void nj_add_new(nj_rewriter *w, nj_nodes *nodes, const nj_node *node)
{
    if (!nj_has(nodes, node)) nj_add(w, nodes, node);
}

void nj_add_all(nj_rewriter *w, nj_nodes *nodes, const nj_nodes *more)
{
    for (size_t i = 0; i < more->count; i++) nj_add(w, nodes, more->items[i]);
}

void nj_add_vars(nj_rewriter *w, nj_nodes *vars, const nj_node *node)
{
    if (!node || nj_free_vars(w->scratch, node, vars)) w->out_of_memory = true;
}

void nj_put(nj_rewriter *w, nj_node_map *map, const nj_node *key, const nj_node *value)
{
    if (nj_map_put(w->scratch, map, key, value)) w->out_of_memory = true;
}

bool nj_has_all(const nj_nodes *nodes, const nj_nodes *wanted)
{
    for (size_t i = 0; i < wanted->count; i++)
        if (!nj_has(nodes, wanted->items[i])) return false;
    return true;
}

nj_nodes nj_children(nj_rewriter *w, const nj_node *node)
{
    const nj_node **items = node ? nj_arena_copy(w->scratch, node->children, node->count * sizeof(nj_node *)) : NULL;
    if (items) return (nj_nodes){items, node->count, node->count};
    w->out_of_memory = true;
    return (nj_nodes){0};
}

static void add_conjuncts(nj_rewriter *w, nj_nodes *conjuncts, const nj_node *formula)
{
    if (!formula || formula->op != NJ_AND)
        nj_add(w, conjuncts, formula);
    else
        for (uint32_t i = 0; i < formula->count; i++) add_conjuncts(w, conjuncts, formula->children[i]);
}

nj_nodes nj_conjuncts(nj_rewriter *w, const nj_node *formula)
{
    nj_nodes conjuncts = {0};
    add_conjuncts(w, &conjuncts, formula);
    return conjuncts;
}

nj_nodes nj_vars_of(nj_rewriter *w, const nj_node *node)
{
    nj_nodes vars = {0};
    nj_add_vars(w, &vars, node);
    return vars;
}

nj_nodes nj_without(nj_rewriter *w, const nj_nodes *nodes, const nj_node *left_out)
{
    nj_nodes rest = {0};
    for (size_t i = 0; i < nodes->count; i++)
        if (nodes->items[i] != left_out) nj_add(w, &rest, nodes->items[i]);
    return rest;
}

const nj_node *nj_make(nj_rewriter *w, nj_op op, int64_t arg, const nj_nodes *children)
{
    return w->out_of_memory ? NULL : nj_node_of(NJ_ALGEBRA(w), op, arg, children);
}

const nj_node *nj_and(nj_rewriter *w, const nj_nodes *formulas)
{
    nj_nodes conjuncts = {0};
    for (size_t i = 0; i < formulas->count; i++) add_conjuncts(w, &conjuncts, formulas->items[i]);
    return nj_make(w, NJ_AND, 0, &conjuncts);
}

const nj_node *nj_false(nj_rewriter *w)
{
    return NJ_MAKE(w, NJ_COMPARE, NJ_EQ, nj_const(NJ_ALGEBRA(w), NJ_NUMBER, 0), nj_const(NJ_ALGEBRA(w), NJ_NUMBER, 1));
}

const nj_node *nj_fresh(nj_rewriter *w, nj_kind kind, const char *stem)
{
    return nj_fresh_var(NJ_ALGEBRA(w), kind, stem);
}

bool nj_have_like_fields(const nj_node *a, const nj_node *b)
{
    for (uint32_t i = 0; a->count == b->count && i < a->count; i++)
        if (a->children[i]->kind != b->children[i]->kind) return false;
    return a->count == b->count;
}

const nj_node *nj_with_children(nj_rewriter *w, const nj_node *node, const nj_nodes *children)
{
    const nj_node *edited =
        node && !w->out_of_memory ? nj_node_like(NJ_ALGEBRA(w), node, children->items, children->count) : NULL;
    w->out_of_memory |= !edited;
    return edited ? edited : node;
}

const nj_node *nj_with_child(nj_rewriter *w, const nj_node *node, uint32_t at, const nj_node *child)
{
    if (node && node->children[at] == child) return node;
    nj_nodes children = nj_children(w, node);
    if (at < children.count) children.items[at] = child;
    return nj_with_children(w, node, &children);
}

static uint32_t body_position(const nj_node *scope)
{
    return scope->op == NJ_AGGREGATE || scope->op == NJ_GROUP ? NJ_AT_BODY : 1;
}

const nj_node *nj_body(const nj_node *scope)
{
    return scope->children[body_position(scope)];
}

bool nj_body_has(const nj_node *scope, bool (*test)(const nj_node *))
{
    const nj_node *body = nj_body(scope);
    for (uint32_t i = 0; body->op == NJ_AND && i < body->count; i++)
        if (test(body->children[i])) return true;
    return false;
}

const nj_node *nj_with_body(nj_rewriter *w, const nj_node *scope, const nj_nodes *literals)
{
    return scope ? nj_with_child(w, scope, body_position(scope), nj_and(w, literals)) : NULL;
}

nj_nodes nj_outer_vars(nj_rewriter *w, const nj_node *scope)
{
    if (scope->op == NJ_RULE) return (nj_nodes){0};
    return nj_children(w, scope->children[scope->op == NJ_PROJECT ? 0 : NJ_AT_OUTER]);
}

const nj_node *nj_scope_in(const nj_node *literal)
{
    if (literal->op == NJ_NOT && literal->children[0]->op == NJ_PROJECT) return literal->children[0];
    return literal->op == NJ_AGGREGATE ? literal : NULL;
}

/* Keeps of the list at `at` the variables that `seen` lacks, and adds them to it. */
static const nj_node *tidy_variables(nj_rewriter *w, const nj_node *scope, uint32_t at, nj_nodes *seen)
{
    size_t start = seen->count;
    nj_add_vars(w, seen, scope->children[at]);
    nj_nodes added = {0};
    for (size_t i = start; i < seen->count; i++) nj_add(w, &added, seen->items[i]);
    return nj_with_child(w, scope, at, nj_make(w, NJ_LIST, 0, &added));
}

const nj_node *nj_edit(nj_rewriter *w, const nj_node *node, nj_editor *edit, void *user)
{
    if (w->out_of_memory || !node) return node;
    const nj_node *replacement = edit(w, node, user);
    if (replacement) return replacement;

    nj_nodes children = {0};
    for (uint32_t i = 0; i < node->count; i++) {
        const nj_node *child = nj_edit(w, node->children[i], edit, user);
        if (child != node->children[i] && !children.count) children = nj_children(w, node);
        if (children.count) children.items[i] = child;
    }
    if (!children.count) return node;
    node = nj_with_children(w, node, &children);
    nj_nodes seen = {0};
    if (node->op == NJ_PROJECT) return tidy_variables(w, node, 0, &seen);
    if (node->op != NJ_AGGREGATE) return node;
    node = tidy_variables(w, node, NJ_AT_OUTER, &seen);
    return tidy_variables(w, node, NJ_AT_INNER, &seen);
}

static const nj_node *look_up(nj_rewriter *w, const nj_node *node, void *replacements)
{
    (void)w;
    return nj_map_get(replacements, node);
}

const nj_node *nj_replace(nj_rewriter *w, const nj_node *node, nj_node_map *replacements)
{
    return replacements->count ? nj_edit(w, node, look_up, replacements) : node;
}

static unsigned features_of(const nj_program *program, const nj_node *node)
{
    switch (node->op) {
    case NJ_CALL: {
        nj_call call = nj_program_call(program, node);
        if (call.function == NJ_FN_UNSETTLED) return NJ_HOLDS_CHECK | NJ_HOLDS_PARTIAL;
        if (call.functor) return NJ_HOLDS_FUNCTOR | NJ_HOLDS_PARTIAL;
        return nj_call_is_partial(&call) ? NJ_HOLDS_PARTIAL : 0;
    }
    case NJ_OR: return NJ_HOLDS_OR;
    case NJ_ANY: return NJ_HOLDS_ANY;
    case NJ_AGGREGATE: return NJ_HOLDS_AGGREGATE | (node->arg == NJ_FOLD ? NJ_HOLDS_FUNCTOR | NJ_HOLDS_PARTIAL : 0);
    case NJ_LOGIC:
        if (node->arg >= NJ_LOGIC_FIRST_ADDED) return NJ_HOLDS_GENERATOR | NJ_HOLDS_ADDED_LOGIC;
        return node->arg == NJ_LOGIC_PRINT ? NJ_HOLDS_PRINT : node->arg == NJ_LOGIC_RECORD ? 0 : NJ_HOLDS_GENERATOR;
    case NJ_ROUND: return NJ_HOLDS_ROUND;
    case NJ_ORD: return NJ_HOLDS_ORD;
    case NJ_AUTOINC: return NJ_HOLDS_AUTOINC;
    default: return 0;
    }
}

bool nj_holds(const nj_program *program, const nj_node *node, unsigned features)
{
    if (features_of(program, node) & features) return true;
    for (uint32_t i = 0; i < node->count; i++)
        if (node->children[i]->op > NJ_CONST && nj_holds(program, node->children[i], features)) return true;
    return false;
}

#define ORDER_OF(a, b) (((a) > (b)) - ((a) < (b)))

/* Users' names come before generated ones, which go by stem and then by number. */
static int name_order(const char *a, const char *b)
{
    size_t a_stem = strcspn(a, "#"), b_stem = strcspn(b, "#");
    int order = ORDER_OF(a[a_stem], b[b_stem]);
    if (!order) order = memcmp(a, b, NJ_MIN(a_stem, b_stem));
    if (!order) order = ORDER_OF(a_stem, b_stem);
    if (!order) order = ORDER_OF(strlen(a), strlen(b));
    return order ? order : strcmp(a, b);
}

static int label_order(const nj_program *program, const nj_node *a, const nj_node *b)
{
    int order = a->op != b->op ? ORDER_OF(a->op, b->op) : ORDER_OF(a->kind, b->kind);
    if (a->op == NJ_VAR && b->op == NJ_VAR && a->arg != b->arg)
        return name_order(nj_var_name(&program->algebra, a), nj_var_name(&program->algebra, b));
    if (order || a->arg == b->arg) return order;
    if (a->op == NJ_ATOM)
        order = strcmp(program->relations.items[a->arg]->name, program->relations.items[b->arg]->name);
    if (a->op == NJ_CONST && a->kind == NJ_SYMBOL)
        order = nj_value_compare(program->values, nj_primitive_type(NJ_SYMBOL), a->arg, b->arg);
    return order ? order : ORDER_OF(a->arg, b->arg);
}

int nj_node_order(const nj_program *program, const nj_node *a, const nj_node *b)
{
    if (a == b) return 0;
    int order = label_order(program, a, b);
    for (uint32_t i = 0; !order && i < NJ_MIN(a->count, b->count); i++)
        order = nj_node_order(program, a->children[i], b->children[i]);
    if (!order) order = ORDER_OF(a->count, b->count);
    return order ? order : ORDER_OF(a->traits, b->traits);
}

void nj_sort_distinct(const nj_program *program, nj_nodes *nodes)
{
    size_t sorted = 0;
    for (size_t i = 0; i < nodes->count; i++) {
        const nj_node *node = nodes->items[i];
        size_t low = 0, high = sorted;
        while (low < high) {
            size_t middle = high == sorted ? high - 1 : low + (high - low) / 2; /* most lists are sorted already */
            if (nj_node_order(program, nodes->items[middle], node) < 0)
                low = middle + 1;
            else
                high = middle;
        }
        if (low < sorted && nodes->items[low] == node) continue;
        memmove(nodes->items + low + 1, nodes->items + low, (sorted++ - low) * sizeof(nj_node *));
        nodes->items[low] = node;
    }
    nodes->count = sorted;
}
