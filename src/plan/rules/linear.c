/* Makes closures linear: a rule that closes a relation under a path need only extend the rows that other rules gave. */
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

/* A rule that closes its head's relation, and the atom of its body that may be confined to the other rules' rows. */
typedef struct closure {
    const nj_node *rule;
    uint32_t step;
} closure;

static bool is_atom_of(const nj_node *literal, const nj_node *head)
{
    return literal->op == NJ_ATOM && literal->arg == head->arg;
}

/* Whether it is `x != z` for the two ends of the path, which every simple path passes. */
static bool parts_ends(const nj_node *literal, const nj_node *head, const nj_node *first, const nj_node *second)
{
    if (literal->op != NJ_COMPARE || literal->arg != NJ_NE) return false;
    const nj_node *left = literal->children[0], *right = literal->children[1];
    return left->op == NJ_VAR && right->op == NJ_VAR && nj_node_contains(head, left) && nj_node_contains(head, right) &&
           nj_node_contains(first, left) != nj_node_contains(first, right) &&
           nj_node_contains(second, left) != nj_node_contains(second, right);
}

static closure as_composition(nj_rewriter *w, const nj_node *rule)
{
    const nj_node *head = rule->children[0], *body = nj_body(rule);
    if (body->count < 2 || body->count > 3) return (closure){0};
    const nj_node *first = body->children[0], *second = body->children[1];
    if (!is_atom_of(first, head) || !is_atom_of(second, head) || !composes(w, head, first, second) ||
        (body->count == 3 && !parts_ends(body->children[2], head, first, second)))
        return (closure){0};
    /* The atom that holds the head's earlier column stays, however the variables are named. */
    uint32_t column = 0;
    while (first->children[column] == second->children[column]) column++;
    return (closure){rule, first->children[column] == head->children[column]};
}

static bool is_transitive(nj_rewriter *w, const nj_graph *graph, const nj_node *atom)
{
    if (atom->op != NJ_ATOM || atom->count != 2 || !nj_component_of(graph, atom) ||
        nj_component_of(graph, atom)->is_fragile)
        return false;
    const nj_nodes *rules = &graph->relations[atom->arg].rules;
    for (size_t i = 0; i < rules->count; i++)
        if (nj_body(rules->items[i])->count == 2 && as_composition(w, rules->items[i]).rule) return true;
    return false;
}

/* Whether the atoms are q(a, ys), q(b, ys) and p(a, b) or p(b, a). */
static bool inherits(nj_rewriter *w, const nj_node *head, const nj_node *source, const nj_node *path)
{
    uint32_t changed = 0, change_count = 0;
    for (uint32_t i = 0; i < head->count; i++)
        if (source->children[i] != head->children[i]) {
            changed = i;
            change_count++;
        }
    if (change_count != 1 || nj_vars_of(w, head).count != head->count || nj_vars_of(w, source).count != head->count)
        return false;
    return nj_node_contains(path, head->children[changed]) && nj_node_contains(path, source->children[changed]);
}

static closure as_inheritance(nj_rewriter *w, const nj_graph *graph, const nj_node *rule)
{
    const nj_node *head = rule->children[0], *body = nj_body(rule);
    for (uint32_t step = 0; body->count == 2 && step < 2; step++) {
        const nj_node *source = body->children[step], *path = body->children[!step];
        if (is_atom_of(source, head) && !is_atom_of(path, head) && is_transitive(w, graph, path) &&
            inherits(w, head, source, path))
            return (closure){rule, step};
    }
    return (closure){0};
}

static closure find_closure(nj_rewriter *w, const nj_graph *graph, const nj_vertex *relation)
{
    closure found = {0};
    if (!relation->component || relation->component->is_fragile) return found;
    for (size_t i = 0; i < relation->rules.count && !found.rule; i++)
        found = as_composition(w, relation->rules.items[i]);
    for (size_t i = 0; i < relation->rules.count && !found.rule; i++)
        found = as_inheritance(w, graph, relation->rules.items[i]);
    return found;
}

static void add_linear_rules(nj_rewriter *w, const nj_nodes *old_rules, closure found, nj_nodes *rules)
{
    const nj_node *head = found.rule->children[0], *body = nj_body(found.rule);
    int64_t relation = head->arg;
    int64_t base =
        nj_has_given_rows(nj_decl_of(w, head)) ? nj_move_given_rows(w, relation) : nj_hidden_twin(w, relation, "base");
    w->program->relations.items[base]->closure = (int)relation + 1;
    w->program->relations.items[base]->is_magic = nj_decl_of(w, head)->is_magic;
    for (size_t i = 0; i < old_rules->count; i++) {
        const nj_node *rule = old_rules->items[i];
        if (rule != found.rule) nj_add(w, rules, nj_with_child(w, rule, 0, nj_atom_in(w, rule->children[0], base)));
    }
    nj_add(w, rules, nj_copy_rule(w, found.rule->arg, relation, base));
    const nj_node *step = nj_atom_in(w, body->children[found.step], base);
    nj_add(w, rules, nj_with_child(w, found.rule, 1, nj_with_child(w, body, found.step, step)));
}

static nj_status linearize_closure(nj_rewriter *w, const nj_node *const *bound, const nj_node **out)
{
    nj_graph graph;
    NJ_TRY(nj_graph_build(w, bound[0], &graph));
    if (graph.has_numbering) return NJ_OK;
    nj_nodes rules = {0};
    bool *is_done = NJ_NEW_ARRAY(w->scratch, bool, graph.relation_count);
    if (!is_done) return NJ_NOMEM;
    for (size_t id = 0; id < graph.relation_count; id++) {
        closure found = find_closure(w, &graph, &graph.relations[id]);
        if (found.rule) add_linear_rules(w, &graph.relations[id].rules, found, &rules);
        is_done[id] = found.rule != NULL;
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
