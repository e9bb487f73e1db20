/* Rules that delete: subsumption, and the use of it that lets `min` and `max` be recursive. */
#include "plan/rules/binding.h"
#include "plan/rules/graph.h"
#include "plan/rules/hidden.h"
#include "plan/rules/rules.h"
#include "plan/upkeep.h"

enum { MOST_UNFOLDED_RULES = 32 };

/* The atom with a variable or a constant in each column, so that a head can name the same row. */
static const nj_node *name_columns(nj_rewriter *w, const nj_node *atom, nj_nodes *literals)
{
    for (uint32_t i = 0; i < atom->count; i++) {
        const nj_node *term = atom->children[i];
        if (nj_is_simple(term)) continue;
        const nj_node *name = nj_fresh(w, term->kind, "t");
        if (term->op != NJ_ANY) nj_add(w, literals, NJ_MAKE(w, NJ_COMPARE, NJ_EQ, name, term));
        atom = nj_with_child(w, atom, i, name);
    }
    nj_add(w, literals, atom);
    return atom;
}

static bool are_told_apart(const nj_nodes *literals, const nj_node *a, const nj_node *b)
{
    for (size_t i = 0; i < literals->count; i++) {
        const nj_node *test = literals->items[i];
        if (test->op != NJ_COMPARE || (test->arg != NJ_NE && test->arg != NJ_LT && test->arg != NJ_GT)) continue;
        if ((test->children[0] == a && test->children[1] == b) || (test->children[0] == b && test->children[1] == a))
            return true;
    }
    return a->op == NJ_CONST && b->op == NJ_CONST;
}

static nj_status lower_subsumption(nj_rewriter *w, const nj_node *const *bound, const nj_node **out)
{
    nj_nodes literals = nj_conjuncts(w, bound[3]), differences = {0};
    const nj_node *loser = name_columns(w, bound[1], &literals), *winner = name_columns(w, bound[2], &literals);
    bool always_differ = false;
    for (uint32_t i = 0; i < loser->count; i++) {
        const nj_node *a = loser->children[i], *b = winner->children[i];
        if (a == b) continue;
        always_differ |= are_told_apart(&literals, a, b);
        nj_add(w, &differences, NJ_MAKE(w, NJ_COMPARE, NJ_NE, a, b));
    }
    if (!always_differ) nj_add(w, &literals, nj_make(w, NJ_OR, 0, &differences));
    *out =
        nj_node_with_traits(NJ_ALGEBRA(w), NJ_MAKE(w, NJ_RULE, bound[0]->arg, loser, nj_and(w, &literals)), NJ_REMOVES);
    return NJ_OK;
}

const nj_rewrite nj_lower_subsumption = {.name = "lower-subsumption",
                                         .reason = "a row is deleted when a different row dominates it",
                                         .pattern = "(Subsume _ _ _)",
                                         .apply = lower_subsumption};

/* For one recursion. Its drafts are copies of its relations that also hold what followed from passing extremes. */
typedef struct tracker {
    const nj_graph *graph;
    const nj_component *component;
    int64_t *drafts; /* by relation id */
    nj_nodes *rules;
} tracker;

static bool is_recursive_extreme(const tracker *t, const nj_node *literal)
{
    return literal->op == NJ_AGGREGATE && (literal->arg == NJ_MIN_OF || literal->arg == NJ_MAX_OF) &&
           nj_reads_component(t->graph, literal, t->component);
}

static bool has_recursive_extreme(const tracker *t)
{
    for (uint32_t m = 0; t->component->is_recursive && m < t->component->member_count; m++) {
        const nj_nodes *rules = &t->graph->relations[t->component->members[m]].rules;
        for (size_t r = 0; r < rules->count; r++)
            for (uint32_t i = 0; i < nj_body(rules->items[r])->count; i++)
                if (is_recursive_extreme(t, nj_body(rules->items[r])->children[i])) return true;
    }
    return false;
}

static const nj_node *to_draft(nj_rewriter *w, const nj_node *node, void *user)
{
    const tracker *t = user;
    if (node->op != NJ_ATOM) return NULL;
    return nj_component_of(t->graph, node) == t->component ? nj_atom_in(w, node, t->drafts[node->arg]) : node;
}

/* The literals of the rule that give the aggregate its groups. */
static nj_nodes context_of(nj_rewriter *w, const nj_node *rule, const nj_node *aggregate)
{
    nj_nodes group = nj_outer_vars(w, aggregate), known = {0};
    nj_nodes all = nj_conjuncts(w, nj_body(rule)), others = nj_without(w, &all, aggregate);
    nj_nodes literals = nj_context(w, &others, &group, &known);
    nj_drop_unused_definitions(w, &literals, &group);
    return literals;
}

/* Adds rules that fail if the finished relations do not offer `best`, which then followed from a passing extreme. */
static void check_settled(nj_rewriter *w, tracker *t, const nj_node *rule, const nj_node *aggregate, nj_node_map *bests)
{
    const nj_node *best = nj_map_get(bests, aggregate);
    const nj_node *extreme = nj_var(NJ_ALGEBRA(w), best->children[best->count - 1]->kind, "<value>");
    nj_nodes shown = nj_outer_vars(w, aggregate), offer = nj_conjuncts(w, nj_body(aggregate));
    nj_add(w, &shown, extreme);
    nj_add(w, &offer, NJ_MAKE(w, NJ_COMPARE, NJ_EQ, aggregate->children[NJ_AT_VALUE], extreme));
    const nj_node *offered = NJ_MAKE(w, NJ_PROJECT, 0, nj_make(w, NJ_LIST, 0, &shown), nj_and(w, &offer));
    nj_nodes literals = context_of(w, rule, aggregate);
    nj_add(w, &literals, nj_with_child(w, best, best->count - 1, extreme));
    nj_add(w, &literals, NJ_MAKE(w, NJ_NOT, 0, offered));
    const nj_node *stale = nj_hidden_atom(w, rule, "stale", &shown);
    nj_add(w, t->rules, nj_replace(w, NJ_MAKE(w, NJ_RULE, rule->arg, stale, nj_and(w, &literals)), bests));

    const nj_node *fails = NJ_MAKE(w, NJ_COMPARE, NJ_NE, nj_make(w, NJ_CALL, NJ_FN_UNSETTLED, &shown),
                                   nj_const(NJ_ALGEBRA(w), NJ_NUMBER, 0));
    nj_add(w, t->rules,
           NJ_MAKE(w, NJ_RULE, rule->arg, nj_hidden_atom(w, rule, "alarm", &(nj_nodes){0}),
                   NJ_MAKE(w, NJ_AND, 0, stale, fails)));
}

static const nj_node *with_bests(nj_rewriter *w, tracker *t, const nj_node *rule);

/* Adds the rules of `best`, an atom of the aggregate's group and result. `bests` maps aggregates to such atoms. */
static void define_best(nj_rewriter *w, tracker *t, const nj_node *rule, const nj_node *aggregate, nj_node_map *bests)
{
    const nj_node *best = nj_map_get(bests, aggregate);
    if (!best) return;
    const nj_node *body = nj_body(aggregate);
    nj_nodes group = nj_outer_vars(w, aggregate), literals = {0};
    if (!nj_stands_alone(w, body, &group)) literals = context_of(w, rule, aggregate);
    nj_add(w, &literals, body);
    uint32_t last = best->count - 1;
    const nj_node *offer = nj_with_child(w, best, last, aggregate->children[NJ_AT_VALUE]);
    const nj_node *offers = NJ_MAKE(w, NJ_RULE, rule->arg, offer, nj_and(w, &literals));
    nj_add(w, t->rules, nj_edit(w, with_bests(w, t, nj_replace(w, offers, bests)), to_draft, t));

    nj_kind kind = best->children[last]->kind;
    const nj_node *worse = nj_fresh(w, kind, "worse"), *better = nj_fresh(w, kind, "better");
    const nj_node *loser = nj_with_child(w, best, last, worse), *winner = nj_with_child(w, best, last, better);
    const nj_node *beats = NJ_MAKE(w, NJ_COMPARE, aggregate->arg == NJ_MIN_OF ? NJ_LT : NJ_GT, better, worse);
    const nj_node *removal = NJ_MAKE(w, NJ_RULE, rule->arg, loser, NJ_MAKE(w, NJ_AND, 0, loser, winner, beats));
    nj_add(w, t->rules, nj_node_with_traits(NJ_ALGEBRA(w), removal, NJ_REMOVES));
    check_settled(w, t, rule, aggregate, bests);
}

/* The rule with an atom of a new `best` relation for each recursive extreme. */
static const nj_node *with_bests(nj_rewriter *w, tracker *t, const nj_node *rule)
{
    if (!rule) return NULL;
    const nj_node *body = nj_body(rule);
    nj_node_map bests = {0};
    for (uint32_t i = 0; i < body->count; i++) {
        if (!is_recursive_extreme(t, body->children[i])) continue;
        nj_nodes columns = nj_outer_vars(w, body->children[i]);
        nj_add(w, &columns, body->children[i]->children[NJ_AT_RESULT]);
        nj_put(w, &bests, body->children[i], nj_hidden_atom(w, rule, "best", &columns));
    }
    for (uint32_t i = 0; i < body->count; i++) define_best(w, t, rule, body->children[i], &bests);
    return nj_replace(w, rule, &bests);
}

/* Whether an atom says only that an extreme in the same body has a value, as in `a(g, _), m = min v : a(g, v)`. */
static bool is_implied(const tracker *t, const nj_node *body, const nj_node *atom)
{
    for (uint32_t i = 0; atom->op == NJ_ATOM && i < body->count; i++) {
        const nj_node *inside = is_recursive_extreme(t, body->children[i]) ? nj_body(body->children[i]) : NULL;
        for (uint32_t j = 0; inside && j < inside->count; j++) {
            const nj_node *other = inside->children[j];
            bool covers = other->op == NJ_ATOM && other->arg == atom->arg;
            for (uint32_t c = 0; covers && c < atom->count; c++)
                covers = atom->children[c]->op == NJ_ANY || atom->children[c] == other->children[c];
            if (covers) return true;
        }
    }
    return false;
}

/* Whether the relation's draft can be inlined in at most `*steps` rules, and so is on no cycle but through a `best`. */
static bool can_unfold(const nj_rewriter *w, const tracker *t, int64_t relation, unsigned *steps)
{
    const nj_nodes *rules = &t->graph->relations[relation].rules;
    if (w->program->relations.items[relation]->is_partition) return false;
    for (size_t r = 0; r < rules->count; r++) {
        const nj_node *body = nj_body(rules->items[r]);
        if (!*steps || nj_is_volatile(w->program, rules->items[r]) ||
            nj_holds(w->program, body, NJ_HOLDS_TIMING | NJ_HOLDS_OR | NJ_HOLDS_FUNCTOR))
            return false;
        --*steps;
        for (uint32_t i = 0; i < body->count; i++) {
            const nj_node *literal = body->children[i];
            if (nj_scope_in(literal) && nj_body_has(nj_scope_in(literal), nj_is_subquery)) return false;
            if (literal->op == NJ_ATOM && nj_component_of(t->graph, literal) == t->component &&
                !is_implied(t, body, literal) && !can_unfold(w, t, literal->arg, steps))
                return false;
        }
    }
    return true;
}

/* Without drafts the rounds are fewer, and no row outlives the extreme that it followed from, which upkeep needs. */
static void inline_drafts(nj_rewriter *w, const tracker *t)
{
    unsigned steps = MOST_UNFOLDED_RULES;
    for (uint32_t m = 0; m < t->component->member_count; m++)
        if (!can_unfold(w, t, t->component->members[m], &steps)) return;
    for (uint32_t m = 0; m < t->component->member_count && !w->out_of_memory; m++)
        w->program->relations.items[t->drafts[t->component->members[m]]]->is_inline = true;
}

static void track_rule(nj_rewriter *w, tracker *t, const nj_node *rule)
{
    const nj_node *tracked = with_bests(w, t, rule), *body = nj_body(rule);
    nj_add(w, t->rules, tracked);
    if (w->out_of_memory) return;
    nj_nodes literals = {0};
    bool is_inline = w->program->relations.items[t->drafts[rule->children[0]->arg]]->is_inline;
    for (uint32_t i = 0; i < body->count; i++)
        if (!is_inline || !is_implied(t, body, body->children[i])) nj_add(w, &literals, nj_body(tracked)->children[i]);
    nj_add(w, t->rules, nj_edit(w, nj_with_body(w, tracked, &literals), to_draft, t));
}

static void add_draft(nj_rewriter *w, tracker *t, uint32_t relation)
{
    int64_t draft = t->drafts[relation] = nj_hidden_twin(w, relation, "draft");
    nj_decl *decl = w->program->relations.items[relation], *twin = w->program->relations.items[draft];
    twin->is_partition = decl->is_partition;
    twin->choice_domains = decl->choice_domains;
    twin->lattice_columns = decl->lattice_columns;
    twin->has_size_limit = decl->has_size_limit;
    twin->size_limit = decl->size_limit;
    if (!nj_has_given_rows(decl)) return;
    int64_t given = nj_move_given_rows(w, relation), origin = t->graph->relations[relation].rules.items[0]->arg;
    nj_add(w, t->rules, nj_copy_rule(w, origin, relation, given));
    nj_add(w, t->rules, nj_copy_rule(w, origin, draft, given));
}

static nj_status track_extremes(nj_rewriter *w, const nj_node *const *bound, const nj_node **out)
{
    if (!nj_holds(w->program, bound[0], NJ_HOLDS_AGGREGATE)) return NJ_OK;
    nj_graph graph;
    NJ_TRY(nj_graph_build(w, bound[0], &graph));
    nj_nodes rules = {0};
    tracker t = {.graph = &graph, .drafts = NJ_NEW_ARRAY(w->scratch, int64_t, graph.relation_count), .rules = &rules};
    if (!t.drafts) return NJ_NOMEM;
    for (t.component = graph.components; t.component < graph.components + graph.component_count; t.component++) {
        if (!has_recursive_extreme(&t)) continue;
        for (uint32_t m = 0; m < t.component->member_count; m++) add_draft(w, &t, t.component->members[m]);
        inline_drafts(w, &t);
    }
    for (uint32_t i = 0; i < bound[0]->count; i++) {
        const nj_node *rule = bound[0]->children[i];
        t.component = nj_component_of(&graph, rule);
        if (t.drafts[rule->children[0]->arg])
            track_rule(w, &t, rule);
        else
            nj_add(w, &rules, rule);
    }
    *out = nj_with_children(w, bound[0], &rules);
    return NJ_OK;
}

const nj_rewrite nj_track_extremes = {.name = "track-extremes",
                                      .reason = "a recursive min or max is the value that no later one beats",
                                      .pattern = "(List)",
                                      .apply = track_extremes};
