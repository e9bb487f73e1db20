/* Puts the rules in strata, and makes the recursive ones semi-naive. */
#include "plan/rules/graph.h"
#include "plan/rules/rules.h"

typedef struct schedule {
    nj_graph graph;
    bool *is_placed; /* by component */
    nj_nodes strata;
} schedule;

static void place(nj_rewriter *w, schedule *s, const nj_component *component)
{
    bool *is_placed = &s->is_placed[component - s->graph.components];
    if (*is_placed) return;
    *is_placed = true;
    nj_nodes ids = {0}, children = {0};
    for (uint32_t m = 0; m < component->member_count; m++)
        nj_add(w, &ids, nj_const(NJ_ALGEBRA(w), NJ_NUMBER, component->members[m]));
    nj_add(w, &children, nj_make(w, NJ_LIST, 0, &ids));
    for (uint32_t m = 0; m < component->member_count; m++)
        nj_add_all(w, &children, &s->graph.relations[component->members[m]].rules);
    nj_add(w, &s->strata, nj_make(w, NJ_STRATUM, 0, &children));
}

/* Whether the component reads nothing, so that it can wait for its first reader. */
static bool is_source(const schedule *s, const nj_component *component)
{
    const nj_vertex *vertex = &s->graph.relations[component->members[0]];
    return !vertex->rules.count && !vertex->reads.count;
}

static nj_status stratify(nj_rewriter *w, const nj_node *const *bound, const nj_node **out)
{
    if (bound[0]->count && bound[0]->children[0]->op == NJ_STRATUM) return NJ_OK;
    schedule s = {0};
    NJ_TRY(nj_graph_build(w, bound[0], &s.graph));
    if (!(s.is_placed = NJ_NEW_ARRAY(w->scratch, bool, s.graph.component_count))) return NJ_NOMEM;
    const nj_vertex *relations = s.graph.relations;

    /* `ord` numbers what is read before what is computed, and files in the order of their declarations. */
    for (size_t id = 0; w->program->uses_ord && id < s.graph.relation_count; id++)
        if (relations[id].component && is_source(&s, relations[id].component)) place(w, &s, relations[id].component);

    for (const nj_component *at = s.graph.components; at < s.graph.components + s.graph.component_count; at++) {
        if (is_source(&s, at) && !nj_is_result(w->program->relations.items[at->members[0]])) continue;
        for (uint32_t m = 0; m < at->member_count; m++) {
            const nj_ids *reads = &relations[at->members[m]].reads;
            for (size_t i = 0; i < reads->count; i++)
                if (relations[reads->items[i]].component != at) place(w, &s, relations[reads->items[i]].component);
        }
        place(w, &s, at);
    }
    *out = nj_with_children(w, bound[0], &s.strata);
    return NJ_OK;
}

const nj_rewrite nj_stratify = {.name = "stratify",
                                .reason =
                                    "relations that depend on each other are computed together, after what they read",
                                .pattern = "(List)",
                                .apply = stratify};

bool nj_is_defined_in(const nj_node *ids, const nj_node *literal)
{
    if (literal->op != NJ_ATOM) return false;
    uint32_t low = 0;
    for (uint32_t high = ids->count; high - low > 1;) {
        uint32_t middle = low + (high - low) / 2;
        *(ids->children[middle]->arg > literal->arg ? &high : &low) = middle;
    }
    return ids->children[low]->arg == literal->arg;
}

/* Adds a rule for each atom of the stratum, and returns whether there was one. */
static bool add_delta_rules(nj_rewriter *w, const nj_node *ids, const nj_node *rule, nj_nodes *rules)
{
    nj_algebra *algebra = NJ_ALGEBRA(w);
    const nj_node *body = nj_body(rule);
    bool is_recursive = false;
    for (uint32_t delta = 0; delta < body->count; delta++) {
        if (!nj_is_defined_in(ids, body->children[delta])) continue;
        nj_nodes literals = nj_children(w, body);
        for (size_t i = delta; i < literals.count; i++)
            if (nj_is_defined_in(ids, literals.items[i]))
                literals.items[i] = nj_node_with_traits(algebra, literals.items[i], i == delta ? NJ_DELTA : NJ_OLD);
        nj_add(w, rules, nj_node_with_traits(algebra, nj_with_body(w, rule, &literals), rule->traits | NJ_RECURSIVE));
        is_recursive = true;
    }
    return is_recursive;
}

static nj_status expand_deltas(nj_rewriter *w, const nj_node *const *bound, const nj_node **out)
{
    nj_nodes children = {0}, recursive = {0};
    nj_add(w, &children, bound[1]);
    for (uint32_t i = 1; i < bound[0]->count; i++)
        if (!add_delta_rules(w, bound[1], bound[0]->children[i], &recursive))
            nj_add(w, &children, bound[0]->children[i]);
    if (!recursive.count) return NJ_OK;
    nj_add_all(w, &children, &recursive);
    *out = nj_node_with_traits(NJ_ALGEBRA(w), nj_with_children(w, bound[0], &children), NJ_RECURSIVE);
    return NJ_OK;
}

const nj_rewrite nj_expand_deltas = {.name = "expand-deltas",
                                     .reason = "a new row follows only from a row that was new in the last round",
                                     .pattern = "(Stratum -Recursive _ (Rule))",
                                     .apply = expand_deltas};
