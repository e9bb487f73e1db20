/* Removes the rules, relations and columns that no result depends on. */
#include "plan/rules/graph.h"
#include "plan/rules/hidden.h"
#include "plan/rules/rules.h"

static nj_status remove_dead_rules(nj_rewriter *w, const nj_node *const *bound, const nj_node **out)
{
    nj_graph graph;
    NJ_TRY(nj_graph_build(w, bound[0], &graph));
    nj_nodes live = {0};
    for (uint32_t i = 0; i < bound[0]->count; i++)
        if (nj_component_of(&graph, bound[0]->children[i])) nj_add(w, &live, bound[0]->children[i]);
    *out = nj_with_children(w, bound[0], &live);
    return NJ_OK;
}

const nj_rewrite nj_remove_dead_rules = {.name = "remove-dead-rules",
                                         .reason = "nothing that is written, counted or shown depends on them",
                                         .pattern = "(List)",
                                         .apply = remove_dead_rules};

typedef struct occupancy {
    bool may_have_rows;
    nj_nodes waiting; /* rules that cannot fire until it may */
} occupancy;

/* The first literal that cannot hold as far as is known, or NULL. */
static const nj_node *obstacle(const occupancy *relations, const nj_node *rule)
{
    const nj_node *body = nj_body(rule);
    for (uint32_t i = 0; i < body->count; i++) {
        const nj_node *literal = body->children[i];
        bool holds = true;
        if (literal->op == NJ_ATOM ? !relations[literal->arg].may_have_rows
                                   : nj_comparison_is_decided(literal, &holds) && !holds)
            return literal;
    }
    return NULL;
}

static const nj_node *drop_empty_negations(nj_rewriter *w, const occupancy *relations, const nj_node *rule)
{
    const nj_node *body = nj_body(rule);
    for (uint32_t i = 0; i < body->count; i++) {
        const nj_node *negated = body->children[i]->op == NJ_NOT ? body->children[i]->children[0] : NULL;
        if (!negated || negated->op != NJ_ATOM || relations[negated->arg].may_have_rows) continue;
        nj_nodes literals = nj_children(w, nj_body(rule)), rest = nj_without(w, &literals, body->children[i]);
        rule = nj_with_body(w, rule, &rest);
    }
    return rule;
}

static nj_status remove_impossible_rules(nj_rewriter *w, const nj_node *const *bound, const nj_node **out)
{
    const nj_program *program = w->program;
    occupancy *relations = NJ_NEW_ARRAY(w->scratch, occupancy, program->relations.count);
    if (!relations) return NJ_NOMEM;
    for (size_t id = 0; id < program->relations.count; id++)
        relations[id].may_have_rows = nj_has_given_rows(program->relations.items[id]);

    /* The last chance to see every rule, and before an optional one could bind what the user did not. */
    for (uint32_t i = 0; i < bound[0]->count; i++) NJ_TRY(nj_check_bindings(w, bound[0]->children[i]));

    for (nj_nodes work = nj_children(w, bound[0]); work.count;) {
        const nj_node *rule = work.items[--work.count], *in_the_way = obstacle(relations, rule);
        occupancy *head = &relations[rule->children[0]->arg];
        if (in_the_way && in_the_way->op == NJ_ATOM) nj_add(w, &relations[in_the_way->arg].waiting, rule);
        if (in_the_way || head->may_have_rows) continue;
        head->may_have_rows = true;
        nj_add_all(w, &work, &head->waiting);
    }
    nj_nodes kept = {0};
    for (uint32_t i = 0; i < bound[0]->count; i++)
        if (!obstacle(relations, bound[0]->children[i]))
            nj_add(w, &kept, drop_empty_negations(w, relations, bound[0]->children[i]));
    *out = nj_with_children(w, bound[0], &kept);
    return NJ_OK;
}

const nj_rewrite nj_remove_impossible_rules = {.name = "remove-impossible-rules",
                                               .reason =
                                                   "they need a row of a relation that never has one, or a falsehood",
                                               .pattern = "(List)",
                                               .apply = remove_impossible_rules};

static bool has_distinct_variables(nj_rewriter *w, const nj_node *atom)
{
    return nj_vars_of(w, atom).count == atom->count;
}

static bool is_pure_copy(nj_rewriter *w, const nj_graph *graph, uint32_t relation)
{
    if (w->program->relations.items[relation]->made_by) return false;
    const nj_vertex *vertex = &graph->relations[relation];
    const nj_decl *decl = w->program->relations.items[relation];
    if (vertex->rules.count != 1 || vertex->component->is_fragile || nj_is_result(decl) || nj_has_given_rows(decl))
        return false;
    const nj_node *head = vertex->rules.items[0]->children[0], *body = nj_body(vertex->rules.items[0]);
    if (body->count != 1 || body->children[0]->op != NJ_ATOM || body->children[0]->count != head->count) return false;
    return has_distinct_variables(w, head) && has_distinct_variables(w, body->children[0]);
}

/* `copies` has, for each relation, NULL or the rule that makes it a copy. */
static const nj_node *read_original(nj_rewriter *w, const nj_node *node, void *copies)
{
    if (node->op > NJ_LOGIC) return NULL;
    const nj_node *copy = node->op == NJ_ATOM ? ((const nj_node **)copies)[node->arg] : NULL;
    if (!copy) return node;
    nj_node_map terms = {0};
    for (uint32_t i = 0; i < node->count; i++) nj_put(w, &terms, copy->children[0]->children[i], node->children[i]);
    return nj_replace(w, nj_body(copy)->children[0], &terms);
}

static nj_status remove_copies(nj_rewriter *w, const nj_node *const *bound, const nj_node **out)
{
    nj_graph graph;
    NJ_TRY(nj_graph_build(w, bound[0], &graph));
    const nj_node **copies = NJ_NEW_ARRAY(w->scratch, const nj_node *, graph.relation_count);
    if (!copies) return NJ_NOMEM;
    if (graph.has_numbering) return NJ_OK;

    /* Each chain of copies is followed to its end, and then resolved from there. It has an end, since a cycle of them
     * would be empty, and impossible rules are gone. */
    for (uint32_t first = 0; first < graph.relation_count; first++) {
        nj_nodes chain = {0};
        for (uint32_t id = first; graph.relations[id].component && !copies[id] && is_pure_copy(w, &graph, id);) {
            nj_add(w, &chain, copies[id] = graph.relations[id].rules.items[0]);
            id = (uint32_t)nj_body(copies[id])->children[0]->arg;
        }
        while (chain.count) {
            const nj_node *rule = chain.items[--chain.count];
            copies[rule->children[0]->arg] =
                nj_with_child(w, rule, 1, nj_edit(w, nj_body(rule), read_original, copies));
        }
    }
    nj_nodes kept = {0};
    for (uint32_t i = 0; i < bound[0]->count; i++) {
        const nj_node *rule = bound[0]->children[i];
        if (!copies[rule->children[0]->arg])
            nj_add(w, &kept, nj_with_child(w, rule, 1, nj_edit(w, nj_body(rule), read_original, copies)));
    }
    *out = nj_with_children(w, bound[0], &kept);
    return NJ_OK;
}

const nj_rewrite nj_remove_copies = {.name = "remove-copies",
                                     .reason = "a relation that only copies another is that one",
                                     .pattern = "(List)",
                                     .apply = remove_copies,
                                     .optional = true};

/* `unread` has, for each relation, NULL if it keeps all its columns, or a flag for each. */
static const nj_node *note_read_columns(nj_rewriter *w, const nj_node *node, void *unread)
{
    (void)w;
    if (node->op > NJ_LOGIC) return NULL;
    bool *flags = node->op == NJ_ATOM ? ((bool **)unread)[node->arg] : NULL;
    for (uint32_t i = 0; flags && i < node->count; i++) flags[i] &= node->children[i]->op == NJ_ANY;
    return node;
}

static const nj_node *drop_unread_terms(nj_rewriter *w, const nj_node *node, void *unread)
{
    if (node->op > NJ_LOGIC) return NULL;
    const bool *flags = node->op == NJ_ATOM ? ((bool **)unread)[node->arg] : NULL;
    nj_nodes terms = {0};
    for (uint32_t i = 0; flags && i < node->count; i++)
        if (!flags[i]) nj_add(w, &terms, node->children[i]);
    return flags ? nj_with_children(w, node, &terms) : node;
}

static nj_status drop_unread_columns(nj_arena *arena, nj_decl *decl, const bool *unread)
{
    nj_field *columns = NJ_NEW_ARRAY(arena, nj_field, decl->arity);
    unsigned *kept = NJ_NEW_ARRAY(arena, unsigned, decl->arity), count = 0;
    if (!columns || !kept) return NJ_NOMEM;
    for (unsigned i = 0; i < decl->arity; i++) {
        if (unread[i]) continue;
        columns[count] = decl->columns[i];
        kept[count++] = i;
    }
    decl->columns = columns;
    decl->kept = kept;
    decl->arity = count;
    decl->facts.arity = NJ_MAX(count, 1);
    return NJ_OK;
}

static bool is_plain_input(const nj_decl *decl)
{
    return decl->inputs.count && !decl->facts.count && !decl->kept && !nj_is_result(decl) &&
           !decl->choice_domains.count && !decl->lattice_columns.count;
}

static nj_status prune_input_columns(nj_rewriter *w, const nj_node *const *bound, const nj_node **out)
{
    nj_program *program = w->program;
    if (program->uses_ord) return NJ_OK;
    bool **unread = NJ_NEW_ARRAY(w->scratch, bool *, program->relations.count), prunes = false;
    if (!unread) return NJ_NOMEM;
    for (uint32_t i = 0; i < bound[0]->count; i++) {
        const nj_node *stratum = bound[0]->children[i];
        int64_t id = stratum->children[0]->children[0]->arg;
        const nj_decl *decl = program->relations.items[id];
        if (stratum->count > 1 || !is_plain_input(decl)) continue;
        if (!(unread[id] = NJ_NEW_ARRAY(w->scratch, bool, decl->arity))) return NJ_NOMEM;
        memset(unread[id], true, decl->arity);
    }
    nj_edit(w, bound[0], note_read_columns, unread);
    for (size_t id = 0; id < program->relations.count; id++) {
        if (!unread[id] || !memchr(unread[id], true, program->relations.items[id]->arity)) continue;
        NJ_TRY(drop_unread_columns(&program->arena, program->relations.items[id], unread[id]));
        prunes = true;
    }
    if (prunes) *out = nj_edit(w, bound[0], drop_unread_terms, unread);
    return NJ_OK;
}

const nj_rewrite nj_prune_input_columns = {.name = "prune-input-columns",
                                           .reason = "a column that no rule reads need not be stored",
                                           .pattern = "(List (Stratum))",
                                           .apply = prune_input_columns,
                                           .optional = true};
