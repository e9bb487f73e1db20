/* Replaces each use of an `inline` relation with the bodies of its rules. This carries meaning: such a rule may leave
 * its head's variables for the caller to bind. */
#include "plan/rules/graph.h"
#include "plan/rules/hidden.h"
#include "plan/rules/rules.h"

enum { MAX_INLINE_DEPTH = 200, MAX_EXPANSIONS_PER_RULE = 100000 };

typedef struct inliner {
    nj_graph graph;
    const nj_node *rule; /* the one being expanded */
    unsigned depth;
    size_t expansions;
    nj_status status;
} inliner;

static bool is_inlined(const nj_rewriter *w, const inliner *in, const nj_node *atom)
{
    const nj_decl *decl = nj_decl_of(w, atom);
    const nj_component *component = nj_component_of(&in->graph, atom);
    if (!decl->is_inline || !component || nj_is_result(decl)) return false;
    if (decl->is_eqrel || decl->choice_domains.count || decl->lattice_columns.count || decl->has_size_limit)
        return false;
    const nj_nodes *rules = &in->graph.relations[atom->arg].rules;
    for (size_t i = 0; component->is_fragile && i < rules->count; i++)
        if (rules->items[i]->traits & NJ_REMOVES) return false;
    return true;
}

static const nj_node *rename_apart(nj_rewriter *w, const nj_node *node, void *names)
{
    if (node->op != NJ_VAR) return NULL;
    if (!nj_map_get(names, node)) nj_put(w, names, node, nj_fresh(w, node->kind, nj_var_name(NJ_ALGEBRA(w), node)));
    return nj_map_get(names, node);
}

static const nj_node *expand(nj_rewriter *w, const nj_node *node, void *user);

/* Whether the terms differ in a constant or a branch, and so can never be equal. */
static bool clash(const nj_node *a, const nj_node *b)
{
    if (a->op != NJ_PACK || b->op != NJ_PACK) return a->op == NJ_CONST && b->op == NJ_CONST && a != b;
    if (!nj_have_like_fields(a, b)) return true;
    for (uint32_t i = 0; i < a->count; i++)
        if (clash(a->children[i], b->children[i])) return true;
    return false;
}

/* Adds the formula that holds when `rule` derives `atom`, unless their terms clash. */
static void add_instance(nj_rewriter *w, inliner *in, const nj_node *atom, const nj_node *rule, nj_nodes *instances)
{
    const nj_node *head = rule->children[0];
    nj_node_map names = {0};
    for (uint32_t i = 0; i < atom->count; i++) {
        const nj_node *parameter = head->children[i], *argument = atom->children[i];
        if (clash(parameter, argument)) return;
        if (parameter->op == NJ_VAR && nj_is_simple(argument) && !nj_map_get(&names, parameter))
            nj_put(w, &names, parameter, argument);
    }
    nj_nodes literals = {0};
    for (uint32_t i = 0; i < atom->count; i++) {
        const nj_node *parameter = nj_edit(w, head->children[i], rename_apart, &names), *argument = atom->children[i];
        if (argument->op != NJ_ANY && parameter != argument)
            nj_add(w, &literals, NJ_MAKE(w, NJ_COMPARE, NJ_EQ, argument, parameter));
    }
    in->expansions++;
    nj_add(w, &literals, nj_edit(w, nj_edit(w, nj_body(rule), rename_apart, &names), expand, in));
    nj_add(w, instances, nj_and(w, &literals));
}

static const nj_node *expand(nj_rewriter *w, const nj_node *node, void *user)
{
    inliner *in = user;
    bool is_negated = node->op == NJ_NOT;
    const nj_node *atom = is_negated ? node->children[0] : node;
    if (atom->op > NJ_LOGIC) return NULL;
    if (in->status || atom->op != NJ_ATOM || !is_inlined(w, in, atom)) return node;
    if (in->depth == MAX_INLINE_DEPTH || in->expansions > MAX_EXPANSIONS_PER_RULE) {
        nj_ctx *cx = w->program->arena.cx;
        nj_fail_at(cx, w->program->origins.items[in->rule->arg].span, "inline-too-large",
                   "inlining \"%s\" makes this rule too large", nj_decl_of(w, atom)->name);
        in->status = nj_hint(cx, "Remove \"inline\" from one of the relations that it uses.");
        return node;
    }

    nj_nodes instances = {0};
    if (nj_has_given_rows(nj_decl_of(w, atom))) nj_add(w, &instances, atom);
    const nj_nodes *rules = &in->graph.relations[atom->arg].rules;
    in->depth++;
    for (size_t i = 0; i < rules->count; i++) add_instance(w, in, atom, rules->items[i], &instances);
    in->depth--;

    if (is_negated) {
        nj_nodes outer = nj_vars_of(w, atom), negations = {0};
        const nj_node *shown = nj_make(w, NJ_LIST, 0, &outer);
        for (size_t i = 0; i < instances.count; i++)
            nj_add(w, &negations, NJ_MAKE(w, NJ_NOT, 0, NJ_MAKE(w, NJ_PROJECT, 0, shown, instances.items[i])));
        instances = negations;
    }
    const nj_node *expansion = nj_make(w, is_negated || instances.count == 1 ? NJ_AND : NJ_OR, 0, &instances);
    w->out_of_memory |= !expansion;
    return expansion;
}

static nj_status inline_relations(nj_rewriter *w, const nj_node *const *bound, const nj_node **out)
{
    bool has_inline = false;
    for (size_t i = 0; i < w->program->relations.count; i++) has_inline |= w->program->relations.items[i]->is_inline;
    if (!has_inline) return NJ_OK;

    inliner in = {0};
    NJ_TRY(nj_graph_build(w, bound[0], &in.graph));
    nj_nodes rules = {0};
    for (uint32_t i = 0; i < bound[0]->count; i++) {
        in.rule = bound[0]->children[i];
        in.expansions = 0;
        if (is_inlined(w, &in, in.rule->children[0])) continue;
        nj_add(w, &rules, nj_with_child(w, in.rule, 1, nj_edit(w, nj_body(in.rule), expand, &in)));
    }
    /* What is left of such a relation is its given rows. */
    for (size_t i = 0; i < w->program->relations.count; i++) w->program->relations.items[i]->is_inline = false;
    *out = nj_with_children(w, bound[0], &rules);
    return in.status;
}

const nj_rewrite nj_inline_relations = {.name = "inline-relations",
                                        .reason = "an inline relation stands for the bodies of its rules",
                                        .pattern = "(List)",
                                        .apply = inline_relations};
