/* Gives formulas that mean the same one spelling. */
#include "plan/rules/formula.h"
#include "plan/rules/rules.h"

static void add_rules(nj_rewriter *w, const nj_node *node, nj_nodes *rules, nj_node_map *seen)
{
    if (node->op == NJ_LIST) {
        for (uint32_t i = 0; i < node->count; i++) add_rules(w, node->children[i], rules, seen);
    } else if (!nj_map_get(seen, node)) {
        nj_put(w, seen, node, node);
        nj_add(w, rules, node);
    }
}

static nj_status splice_rules(nj_rewriter *w, const nj_node *const *bound, const nj_node **out)
{
    nj_nodes rules = {0};
    add_rules(w, bound[0], &rules, &(nj_node_map){0});
    *out = nj_with_children(w, bound[0], &rules);
    return NJ_OK;
}

static bool holds_list(const nj_node *const *bound)
{
    for (uint32_t i = 0; i < bound[0]->count; i++)
        if (bound[0]->children[i]->op == NJ_LIST) return true;
    return false;
}

const nj_rewrite nj_splice_rules = {.name = "splice-rules",
                                    .reason = "the rules that one rule became are rules of the program",
                                    .pattern = "(List)",
                                    .apply = splice_rules,
                                    .when = holds_list};

static nj_status sort_literals(nj_rewriter *w, const nj_node *const *bound, const nj_node **out)
{
    nj_nodes literals = nj_conjuncts(w, bound[0]);
    nj_sort_distinct(w->program, &literals);
    *out = nj_with_children(w, bound[0], &literals);
    return NJ_OK;
}

const nj_rewrite nj_sort_literals = {.name = "sort-literals",
                                     .reason = "a join is a set of literals, whatever order they were written in",
                                     .pattern = "(And)",
                                     .apply = sort_literals};

/* Maps each variable that the scope shows once to itself, and each that it shows more often to the scope. */
static void count_uses(nj_rewriter *w, const nj_node *scope, const nj_node *node, nj_node_map *uses)
{
    if (node->op == NJ_VAR) nj_put(w, uses, node, nj_map_get(uses, node) ? scope : node);
    uint32_t shown = node->count;
    if (node != scope && node->op == NJ_PROJECT) shown = 1;
    for (uint32_t i = 0; i < shown; i++)
        if (node == scope || node->op != NJ_GROUP || i == NJ_AT_RESULT || i == NJ_AT_OUTER)
            count_uses(w, scope, node->children[i], uses);
}

static nj_status introduce_wildcards(nj_rewriter *w, const nj_node *const *bound, const nj_node **out)
{
    if (bound[0]->op == NJ_RULE && nj_decl_of(w, bound[0]->children[0])->made_by) return NJ_OK;
    nj_node_map uses = {0};
    count_uses(w, bound[0], bound[0], &uses);
    nj_nodes literals = nj_conjuncts(w, nj_body(bound[0]));
    for (size_t i = 0; i < literals.count; i++) {
        const nj_node *literal = literals.items[i];
        bool is_record = nj_is_logic(literal, NJ_LOGIC_RECORD);
        for (uint32_t t = is_record; (is_record || literal->op == NJ_ATOM) && t < literal->count; t++) {
            const nj_node *term = literal->children[t];
            if (nj_map_get(&uses, term) == term)
                literals.items[i] = nj_with_child(w, literals.items[i], t, nj_any(NJ_ALGEBRA(w), term->kind));
        }
    }
    *out = nj_with_body(w, bound[0], &literals);
    return NJ_OK;
}

const nj_rewrite nj_introduce_wildcards = {.name = "introduce-wildcards",
                                           .reason = "a variable that is used once needs no value",
                                           .pattern = "(Rule|Project|Group)",
                                           .apply = introduce_wildcards};
