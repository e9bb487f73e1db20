/* A rule that makes all the values with one key equivalent need not pair each with each. */
#include "plan/rules/graph.h"
#include "plan/rules/hidden.h"
#include "plan/rules/rules.h"

/* A body whose atoms come in two halves, of which one is the other with some variables renamed. */
typedef struct mirror {
    nj_nodes left, right; /* the renamed variables, in pairs */
    nj_nodes keys;        /* those that the halves share */
    nj_nodes half, rest;  /* the left atoms, and the literals that are in neither half so far */
    bool parts_ends;      /* the two values that are made equivalent must differ */
} mirror;

static bool mentions_any(const nj_node *literal, const nj_nodes *vars)
{
    for (size_t i = 0; i < vars->count; i++)
        if (nj_node_contains(literal, vars->items[i])) return true;
    return false;
}

static bool is_placed(const mirror *m, const nj_node *var)
{
    return nj_has(&m->left, var) || nj_has(&m->right, var) || nj_has(&m->keys, var);
}

static bool reflects_term(nj_rewriter *w, mirror *m, const nj_node *term, const nj_node *image)
{
    if (term->op != NJ_VAR || nj_has(&m->keys, term)) return term == image;
    const int at = nj_nodes_find(&m->left, term);
    if (at >= 0) return (size_t)at < m->right.count && m->right.items[at] == image;
    if (image->op != NJ_VAR || is_placed(m, term) || is_placed(m, image)) return false;
    nj_add(w, term == image ? &m->keys : &m->left, term);
    if (term != image) nj_add(w, &m->right, image);
    return true;
}

/* Takes the first image that fits, and so may miss a mirror that is there. */
static bool reflects_atom(nj_rewriter *w, mirror *m, const nj_node *atom)
{
    for (size_t i = 0; atom->op == NJ_ATOM && i < m->rest.count; i++) {
        const nj_node *image = m->rest.items[i];
        if (image == atom || image->op != NJ_ATOM || image->arg != atom->arg) continue;
        const size_t pair_count = m->right.count, key_count = m->keys.count;
        uint32_t column = 0;
        while (column < atom->count && reflects_term(w, m, atom->children[column], image->children[column])) column++;
        if (column < atom->count) {
            m->left.count = m->right.count = pair_count;
            m->keys.count = key_count;
            continue;
        }
        nj_add(w, &m->half, atom);
        m->rest = nj_without(w, &m->rest, atom);
        m->rest = nj_without(w, &m->rest, image);
        return true;
    }
    return false;
}

/* As the head is symmetric, `a < b` says no more than `a != b`. */
static bool parts(const nj_node *literal, const nj_node *a, const nj_node *b)
{
    if (literal->op != NJ_COMPARE || (literal->arg != NJ_NE && literal->arg != NJ_LT && literal->arg != NJ_GT))
        return false;
    return literal->children[0] == a ? literal->children[1] == b
                                     : literal->children[0] == b && literal->children[1] == a;
}

static bool find_mirror(nj_rewriter *w, const nj_node *rule, mirror *m)
{
    const nj_node *a = rule->children[0]->children[0], *b = rule->children[0]->children[1];
    const nj_node *body = nj_body(rule);
    *m = (mirror){0};
    for (uint32_t i = 0; i < body->count; i++) {
        if (parts(body->children[i], a, b))
            m->parts_ends = true;
        else
            nj_add(w, &m->rest, body->children[i]);
    }
    if (a == b || a->op != NJ_VAR || !reflects_term(w, m, a, b)) return false;
    for (size_t i = 0; i < m->rest.count && !w->out_of_memory;) {
        const nj_node *literal = m->rest.items[i++];
        if (!mentions_any(literal, &m->left)) continue;
        if (!reflects_atom(w, m, literal)) return false;
        i = 0;
    }
    for (size_t i = 0; i < m->rest.count; i++)
        if (mentions_any(m->rest.items[i], &m->right)) return false;
    return m->keys.count && m->keys.count < NJ_MAX_ARITY && !w->out_of_memory;
}

/* Whether anything but a partition shows the round in which a row of the component arrives. */
static bool minds_rounds(const nj_rewriter *w, const nj_graph *graph, const nj_component *component)
{
    for (uint32_t i = 0; i < component->member_count; i++) {
        const nj_decl *decl = w->program->relations.items[component->members[i]];
        if (decl->choice_domains.count || decl->lattice_columns.count || decl->has_size_limit || decl->keeps_rounds)
            return true;
        const nj_nodes *rules = &graph->relations[component->members[i]].rules;
        for (size_t j = 0; j < rules->count; j++)
            if (rules->items[j]->traits & NJ_REMOVES ||
                nj_holds(w->program, rules->items[j], NJ_HOLDS_TIMING | NJ_HOLDS_CHECK))
                return true;
    }
    return false;
}

static nj_status add_star(nj_rewriter *w, const nj_node *rule, mirror *m, nj_nodes *rules)
{
    const nj_node *head = rule->children[0];
    const unsigned key_count = (unsigned)m->keys.count;
    nj_add(w, &m->keys, head->children[0]);
    const nj_node *centre = nj_hidden_atom(w, rule, "centre", &m->keys);
    unsigned *columns = NJ_NEW_ARRAY(&w->program->arena, unsigned, key_count);
    if (!centre || !columns || w->out_of_memory) return NJ_NOMEM;
    for (unsigned i = 0; i < key_count; i++) columns[i] = i;
    NJ_TRY(
        NJ_ARENA_PUSH(&w->program->arena, nj_decl_of(w, centre)->choice_domains, (nj_column_set){columns, key_count}));
    nj_add_all(w, &m->half, &m->rest);
    nj_add(w, rules, nj_with_child(w, nj_with_body(w, rule, &m->half), 0, centre));
    nj_add(w, &m->half, nj_with_child(w, centre, key_count, head->children[1]));
    if (m->parts_ends) nj_add(w, &m->half, NJ_MAKE(w, NJ_COMPARE, NJ_NE, head->children[0], head->children[1]));
    nj_add(w, rules, nj_with_body(w, rule, &m->half));
    return NJ_OK;
}

static nj_status unite_by_key(nj_rewriter *w, const nj_node *const *bound, const nj_node **out)
{
    bool has_partition = false;
    for (size_t id = 0; id < w->program->relations.count; id++)
        has_partition |= w->program->relations.items[id]->is_partition;
    if (!has_partition || w->program->is_live) return NJ_OK;
    nj_graph graph;
    NJ_TRY(nj_graph_build(w, bound[0], &graph));
    if (graph.has_numbering) return NJ_OK;
    bool *is_kept = NJ_NEW_ARRAY(w->scratch, bool, graph.component_count + 1);
    if (!is_kept) return NJ_NOMEM;
    for (size_t i = 0; i < graph.component_count; i++) is_kept[i] = minds_rounds(w, &graph, &graph.components[i]);
    nj_nodes rules = {0};
    for (uint32_t i = 0; i < bound[0]->count; i++) {
        const nj_node *rule = bound[0]->children[i];
        const nj_component *component = nj_component_of(&graph, rule);
        mirror m;
        if (nj_decl_of(w, rule->children[0])->is_partition && component && !is_kept[component - graph.components] &&
            !nj_holds(w->program, rule, NJ_HOLDS_PARTIAL | NJ_HOLDS_AGGREGATE) && find_mirror(w, rule, &m))
            NJ_TRY(add_star(w, rule, &m, &rules));
        else
            nj_add(w, &rules, rule);
    }
    *out = nj_with_children(w, bound[0], &rules);
    return NJ_OK;
}

const nj_rewrite nj_unite_by_key = {.name = "unite-by-key",
                                    .reason = "values that are all equivalent are each equivalent to one of them",
                                    .pattern = "(List)",
                                    .apply = unite_by_key,
                                    .optional = true};
