/* Makes a transitive closure linear, so that it extends paths by an edge and not by a path. */
#include "plan/rules/graph.h"
#include "plan/rules/hidden.h"
#include "plan/rules/rules.h"

/* Whether the atoms are r(x, z), r(x, y) and r(y, z), in some two columns; all three agree on the other columns. */
static bool composes(nj_rewriter *w, const nj_node *head, const nj_node *first, const nj_node *second)
{
    nj_nodes vars = nj_vars_of(w, head);
    const nj_node *leaves = NULL, *enters = NULL;
    if (vars.count != head->count) return false;
    for (uint32_t i = 0; i < head->count; i++) {
        bool first_agrees = first->children[i] == head->children[i],
             second_agrees = second->children[i] == head->children[i];
        if (first_agrees && second_agrees) continue;
        if (first_agrees && !enters)
            enters = second->children[i];
        else if (second_agrees && !leaves)
            leaves = first->children[i];
        else
            return false;
    }
    return leaves && leaves == enters && leaves->op == NJ_VAR && !nj_has(&vars, leaves);
}

/* The relation's only recursive rule, if that composes the relation with itself. */
static const nj_node *find_composition(nj_rewriter *w, const nj_graph *graph, const nj_component *component)
{
    if (!component->is_recursive || component->is_fragile || component->member_count > 1) return NULL;
    const nj_nodes *rules = &graph->relations[component->members[0]].rules;
    const nj_node *found = NULL;
    for (size_t i = 0; i < rules->count; i++) {
        if (!nj_reads_component(graph, nj_body(rules->items[i]), component)) continue;
        if (found) return NULL;
        found = rules->items[i];
    }
    if (!found || nj_body(found)->count != 2) return NULL;
    const nj_node *head = found->children[0], *first = nj_body(found)->children[0],
                  *second = nj_body(found)->children[1];
    if (first->op != NJ_ATOM || second->op != NJ_ATOM || first->arg != head->arg || second->arg != head->arg)
        return NULL;
    return composes(w, head, first, second) ? found : NULL;
}

static void add_linear_rules(nj_rewriter *w, const nj_nodes *old_rules, const nj_node *composition, nj_nodes *rules)
{
    const nj_node *head = composition->children[0], *body = nj_body(composition);
    int64_t relation = head->arg;
    int64_t base =
        nj_has_given_rows(nj_decl_of(w, head)) ? nj_move_given_rows(w, relation) : nj_hidden_twin(w, relation, "base");
    for (size_t i = 0; i < old_rules->count; i++) {
        const nj_node *rule = old_rules->items[i];
        if (rule != composition) nj_add(w, rules, nj_with_child(w, rule, 0, nj_atom_in(w, rule->children[0], base)));
    }
    nj_add(w, rules, nj_copy_rule(w, composition->arg, relation, base));

    /* The atom that holds the head's earlier column stays, however the variables are named. */
    uint32_t column = 0;
    while (body->children[0]->children[column] == body->children[1]->children[column]) column++;
    uint32_t step = body->children[0]->children[column] == head->children[column];
    nj_add(w, rules,
           nj_with_child(w, composition, 1, nj_with_child(w, body, step, nj_atom_in(w, body->children[step], base))));
}

static nj_status linearize_closure(nj_rewriter *w, const nj_node *const *bound, const nj_node **out)
{
    nj_graph graph;
    NJ_TRY(nj_graph_build(w, bound[0], &graph));
    if (graph.has_numbering) return NJ_OK;
    nj_nodes rules = {0};
    bool *is_done = NJ_NEW_ARRAY(w->scratch, bool, graph.relation_count);
    if (!is_done) return NJ_NOMEM;
    for (const nj_component *at = graph.components; at < graph.components + graph.component_count; at++) {
        const nj_node *composition = find_composition(w, &graph, at);
        if (composition) add_linear_rules(w, &graph.relations[at->members[0]].rules, composition, &rules);
        is_done[at->members[0]] = composition != NULL;
    }
    for (uint32_t i = 0; i < bound[0]->count; i++)
        if (!is_done[bound[0]->children[i]->children[0]->arg]) nj_add(w, &rules, bound[0]->children[i]);
    *out = nj_with_children(w, bound[0], &rules);
    return NJ_OK;
}

const nj_rewrite nj_linearize_closure = {.name = "linearize-closure",
                                         .reason = "every path is a shorter path and an edge",
                                         .pattern = "(List)",
                                         .apply = linearize_closure,
                                         .optional = true};
