/* In a live program, gives relations to aggregates and projections, which an update would otherwise work out again. */
#include "plan/rules/binding.h"
#include "plan/rules/graph.h"
#include "plan/rules/hidden.h"
#include "plan/rules/rules.h"

typedef struct keeper {
    const nj_graph *graph;
    const nj_node *rule;
    nj_node_map stand_ins; /* for each part */
    nj_nodes rules;
} keeper;

/* Whether it is an extreme of the values on one side of a bound that its group gives. Those are a range of a leaf,
 * which is never listed: stored for each group, they could be quadratic. */
static bool seeks_bound(const nj_node *group)
{
    const nj_node *body = nj_body(group), *outer = group->children[NJ_AT_OUTER];
    for (uint32_t i = 0; (group->arg == NJ_MIN_OF || group->arg == NJ_MAX_OF) && i < body->count; i++) {
        const nj_node *literal = body->children[i];
        bool bounds = literal->op == NJ_LOGIC ? literal->arg != NJ_LOGIC_RECORD
                                              : literal->op == NJ_COMPARE && literal->arg != NJ_EQ;
        for (uint32_t v = 0; bounds && v < outer->count; v++)
            if (nj_node_contains(literal, outer->children[v]) &&
                nj_node_contains(literal, group->children[NJ_AT_VALUE]))
                return true;
    }
    return false;
}

/* Whether a part of a closed rule can be a relation: a recursion may give it its groups, but not its rows. */
static bool can_be_kept(const keeper *k, const nj_node *node)
{
    if (node->op <= NJ_LOGIC) return true;
    if (node->op == NJ_NUMBERING || (node->op == NJ_GROUP && (node->arg == NJ_FOLD || seeks_bound(node)))) return false;
    const nj_node *whole = node->op == NJ_GROUP ? nj_body(node) : node->op == NJ_NOT ? node : NULL;
    if (whole && nj_reads_component(k->graph, whole, nj_component_of(k->graph, k->rule))) return false;
    for (uint32_t i = 0; i < node->count; i++)
        if (!can_be_kept(k, node->children[i])) return false;
    return true;
}

static const nj_node *keep_part(nj_rewriter *w, const nj_node *node, void *user);

static const nj_node *define(nj_rewriter *w, keeper *k, const char *purpose, const nj_nodes *terms, const nj_node *body,
                             uint32_t traits)
{
    const nj_node *atom = nj_hidden_atom(w, k->rule, purpose, terms);
    nj_add(w, &k->rules, nj_node_with_traits(NJ_ALGEBRA(w), NJ_MAKE(w, NJ_RULE, k->rule->arg, atom, body), traits));
    return atom;
}

/* Whether each binding of the body comes and goes with one row of each atom, and can be worked out again. */
static bool has_countable_bindings(const nj_rewriter *w, const nj_node *body)
{
    for (uint32_t i = 0; i < body->count; i++) {
        const nj_node *literal = body->children[i];
        if (literal->op == NJ_ATOM
                ? nj_holds(w->program, literal, NJ_HOLDS_ANY)
                : literal->op > NJ_LOGIC && (literal->op != NJ_NOT || literal->children[0]->op != NJ_LOGIC))
            return false;
    }
    return !nj_holds(w->program, body, NJ_HOLDS_FUNCTOR);
}

/* The GROUP over atoms alone, with that domain. An extreme is over one atom, which has just its group and value. */
static const nj_node *make_accumulable(nj_rewriter *w, keeper *k, const nj_node *group, const nj_node *domain)
{
    const nj_node *body = nj_edit(w, nj_body(group), keep_part, k);
    nj_nodes columns = nj_children(w, group->children[NJ_AT_OUTER]);
    if (group->arg == NJ_MIN_OF || group->arg == NJ_MAX_OF) {
        const nj_node *value = nj_fresh(w, group->children[NJ_AT_VALUE]->kind, "value");
        nj_add(w, &columns, group->children[NJ_AT_VALUE]);
        const nj_node *values = define(w, k, "values", &columns, body, 0);
        body = NJ_MAKE(w, NJ_AND, 0, nj_with_child(w, values, (uint32_t)columns.count - 1, value));
        group =
            nj_with_child(w, nj_with_child(w, group, NJ_AT_VALUE, value), NJ_AT_INNER, NJ_MAKE(w, NJ_LIST, 0, value));
    } else if (!w->out_of_memory && !has_countable_bindings(w, body)) {
        nj_add_vars(w, &columns, group->children[NJ_AT_INNER]);
        body = NJ_MAKE(w, NJ_AND, 0, define(w, k, "bindings", &columns, body, 0));
    }
    return nj_with_child(w, nj_with_child(w, group, NJ_AT_BODY, body), NJ_AT_DOMAIN, domain);
}

static const nj_node *keep_group(nj_rewriter *w, keeper *k, const nj_node *group)
{
    const nj_node *result = group->children[NJ_AT_RESULT];
    nj_nodes columns = nj_children(w, group->children[NJ_AT_OUTER]);
    nj_add(w, &columns, result);
    const nj_node *domain = group->children[NJ_AT_DOMAIN];
    /* Empty groups get their rows with the others, unless it is the rule's own recursion that asks for them. */
    bool lacks_empty_groups = nj_reads_component(k->graph, domain, nj_component_of(k->graph, k->rule));
    if (lacks_empty_groups)
        domain = nj_make(w, NJ_LIST, 0, &(nj_nodes){0});
    else if (domain->op == NJ_PROJECT)
        domain = nj_with_child(w, domain, 1, NJ_MAKE(w, NJ_AND, 0, keep_part(w, domain, k)));
    const nj_node *atom =
        define(w, k, "group", &columns, NJ_MAKE(w, NJ_AND, 0, make_accumulable(w, k, group, domain)), 0);
    if (w->out_of_memory) return NULL;
    nj_decl_of(w, atom)->is_accumulated = true;
    if (!lacks_empty_groups) return atom;
    const nj_node *zero =
        nj_const(NJ_ALGEBRA(w), result->kind, result->kind == NJ_UNSIGNED ? nj_key_of_unsigned(0) : 0);
    const nj_node *any_row = nj_with_child(w, atom, atom->count - 1, nj_any(NJ_ALGEBRA(w), result->kind));
    return NJ_MAKE(w, NJ_OR, 0, atom,
                   NJ_MAKE(w, NJ_AND, 0, NJ_MAKE(w, NJ_NOT, 0, any_row), NJ_MAKE(w, NJ_COMPARE, NJ_EQ, result, zero)));
}

static const nj_node *keep_part(nj_rewriter *w, const nj_node *node, void *user)
{
    keeper *k = user;
    if (node->op != NJ_GROUP && node->op != NJ_PROJECT) return node->op <= NJ_LOGIC ? node : NULL;
    const nj_node *stand_in = nj_map_get(&k->stand_ins, node);
    if (stand_in) return stand_in;
    nj_nodes columns = nj_children(w, node->children[0]);
    stand_in = node->op == NJ_GROUP
                   ? keep_group(w, k, node)
                   : define(w, k, "part", &columns, nj_edit(w, nj_body(node), keep_part, k), node->traits & NJ_SILENT);
    w->out_of_memory |= !stand_in;
    nj_put(w, &k->stand_ins, node, stand_in);
    return stand_in;
}

static nj_status keep_subqueries(nj_rewriter *w, const nj_node *const *bound, const nj_node **out)
{
    nj_graph graph;
    NJ_TRY(nj_graph_build(w, bound[0], &graph));
    const bool *is_volatile = nj_find_volatile(w, &graph, bound[0]);
    if (!is_volatile) return NJ_NOMEM;
    keeper k = {.graph = &graph};
    for (uint32_t i = 0; i < bound[0]->count; i++) {
        const nj_node *closed = k.rule = bound[0]->children[i];
        if (!is_volatile[nj_component_of(&graph, k.rule) - graph.components] && nj_body_has(k.rule, nj_is_subquery))
            NJ_TRY(nj_close_rule(w, &closed));
        bool is_kept = !w->out_of_memory && closed != k.rule && can_be_kept(&k, closed);
        const nj_node *rule = is_kept ? nj_edit(w, closed, keep_part, &k) : k.rule;
        nj_add(w, &k.rules, rule);
    }
    *out = nj_with_children(w, bound[0], &k.rules);
    return NJ_OK;
}

const nj_rewrite nj_keep_subqueries = {.name = "keep-subqueries",
                                       .reason = "an aggregate that is a relation can follow each change to its rows",
                                       .pattern = "(List)",
                                       .apply = keep_subqueries};
