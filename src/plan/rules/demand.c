/* Magic sets: computes a `magic` relation only for the arguments that it is asked about.
 *
 * Each pattern of bound columns gets a version of the relation, and a relation of the values asked for. Only atoms
 * pass values on, never arithmetic, so what is asked for is finite. */
#include "plan/rules/binding.h"
#include "plan/rules/graph.h"
#include "plan/rules/hidden.h"
#include "plan/rules/rules.h"

enum { MAX_VERSIONS = 8 }; /* of one relation, which could otherwise have one per subset of its columns */

typedef struct version {
    int64_t original, relation, asked;
    const char *pattern; /* 'b' for each bound column and 'f' for each free one */
} version;

typedef struct demand_state {
    /* Needed in full, and with its rules as they are: it is fragile, is negated or aggregated, or one such reads it.
     * So no new edge lies below a negation, and the program stays stratified. */
    bool is_frozen;
    bool is_wanted_whole;
    int64_t given; /* 0, or where its given rows went */
    version *versions[MAX_VERSIONS];
} demand_state;

typedef struct demand {
    nj_graph graph;
    demand_state *relations;
    NJ_VEC(const version *) wanted_versions;
    nj_ids wanted_wholes;
    nj_nodes rules;
} demand;

static void freeze(demand *d)
{
    for (size_t c = d->graph.component_count; c--;) {
        const nj_component *component = &d->graph.components[c];
        bool is_frozen = component->is_fragile;
        for (uint32_t m = 0; m < component->member_count; m++)
            is_frozen |= d->relations[component->members[m]].is_frozen ||
                         d->graph.relations[component->members[m]].is_read_whole;
        for (uint32_t m = 0; is_frozen && m < component->member_count; m++) {
            const nj_ids *reads = &d->graph.relations[component->members[m]].reads;
            d->relations[component->members[m]].is_frozen = true;
            for (size_t i = 0; i < reads->count; i++) d->relations[reads->items[i]].is_frozen = true;
        }
    }
}

static bool takes_demand(const nj_rewriter *w, const demand *d, const nj_node *atom)
{
    const nj_decl *decl = nj_decl_of(w, atom);
    return decl->is_magic && !nj_is_result(decl) && !d->relations[atom->arg].is_frozen &&
           d->graph.relations[atom->arg].rules.count;
}

static bool is_bound(const nj_node *term, const nj_nodes *known)
{
    return term->op == NJ_CONST || nj_has(known, term);
}

static nj_nodes bound_terms(nj_rewriter *w, const nj_node *atom, const char *pattern)
{
    nj_nodes terms = {0};
    for (uint32_t i = 0; i < atom->count; i++)
        if (pattern[i] == 'b') nj_add(w, &terms, atom->children[i]);
    return terms;
}

/* NULL if the atom has to read the whole relation. */
static const version *find_version(nj_rewriter *w, demand *d, const nj_node *atom, const nj_nodes *known)
{
    char pattern[NJ_MAX_ARITY + 1] = {0};
    for (uint32_t i = 0; i < atom->count; i++) pattern[i] = is_bound(atom->children[i], known) ? 'b' : 'f';
    if (!strchr(pattern, 'b')) return NULL;
    version **slot = d->relations[atom->arg].versions, **end = slot + MAX_VERSIONS;
    while (slot < end && *slot && strcmp((*slot)->pattern, pattern) != 0) slot++;
    if (slot == end || *slot) return slot == end ? NULL : *slot;

    version *v = NJ_NEW(w->scratch, version);
    const char *kept_pattern = nj_arena_text(w->scratch, pattern, atom->count);
    nj_nodes columns = bound_terms(w, atom, pattern);
    const nj_node *asked = nj_hidden_atom(w, d->graph.relations[atom->arg].rules.items[0], "asked", &columns);
    w->out_of_memory |= !v || !kept_pattern || !asked || NJ_ARENA_PUSH(w->scratch, d->wanted_versions, v);
    if (w->out_of_memory) return NULL;
    *v = (version){atom->arg, nj_hidden_twin(w, atom->arg, pattern), asked->arg, kept_pattern};
    return *slot = v;
}

static void want_whole(nj_rewriter *w, demand *d, size_t relation)
{
    if (relation >= d->graph.relation_count || d->relations[relation].is_wanted_whole) return;
    d->relations[relation].is_wanted_whole = true;
    w->out_of_memory |= NJ_ARENA_PUSH(w->scratch, d->wanted_wholes, (uint32_t)relation) != NJ_OK;
}

/* The atom to visit next: one that something is known of, and by preference one that takes no demand. -1 if none. */
static int next_atom(const nj_rewriter *w, const demand *d, const nj_nodes *pending, const nj_nodes *known)
{
    int best = -1, best_score = -1;
    for (size_t i = 0; i < pending->count; i++) {
        const nj_node *atom = pending->items[i];
        if (atom->op != NJ_ATOM) continue;
        int bound_count = 0;
        for (uint32_t t = 0; t < atom->count; t++) bound_count += is_bound(atom->children[t], known);
        int score = (2 * (bound_count > 0) + !takes_demand(w, d, atom)) * (NJ_MAX_ARITY + 1) + bound_count;
        if (score > best_score) best = (int)i;
        best_score = NJ_MAX(score, best_score);
    }
    return best;
}

/* `asked :- visited, filters`, with the comparisons in `pending` that cannot fail and need nothing more. */
static void add_question(nj_rewriter *w, demand *d, const nj_node *rule, const nj_node *asked, const nj_solver *state)
{
    nj_nodes literals = {0};
    nj_add_all(w, &literals, &state->solved);
    for (size_t i = 0; i < state->pending.count; i++) {
        const nj_node *literal = state->pending.items[i];
        if (literal->op != NJ_COMPARE || nj_holds(w->program, literal, NJ_HOLDS_PARTIAL)) continue;
        nj_nodes vars = nj_vars_of(w, literal);
        if (nj_has_all(&state->known, &vars)) nj_add(w, &literals, literal);
    }
    if (!nj_has(&literals, asked)) nj_add(w, &d->rules, NJ_MAKE(w, NJ_RULE, rule->arg, asked, nj_and(w, &literals)));
}

/* Adds the rule, for a version of its head or for the whole, with the questions that it asks. */
static void pass_demand(nj_rewriter *w, demand *d, const nj_node *rule, const version *wanted)
{
    nj_solver state = {.w = w, .pending = nj_conjuncts(w, nj_body(rule))};
    if (wanted) {
        nj_nodes terms = bound_terms(w, rule->children[0], wanted->pattern);
        const nj_node *asked = nj_make(w, NJ_ATOM, wanted->asked, &terms);
        nj_add(w, &state.solved, asked);
        nj_add_vars(w, &state.known, asked);
        rule = nj_with_child(w, rule, 0, nj_atom_in(w, rule->children[0], wanted->relation));
    }
    for (int at = 0; (at = next_atom(w, d, &state.pending, &state.known)) >= 0;) {
        const nj_node *atom = state.pending.items[at];
        state.pending = nj_without(w, &state.pending, atom);
        const version *v = takes_demand(w, d, atom) ? find_version(w, d, atom, &state.known) : NULL;
        if (v) {
            nj_nodes terms = bound_terms(w, atom, v->pattern);
            add_question(w, d, rule, nj_make(w, NJ_ATOM, v->asked, &terms), &state);
            atom = nj_atom_in(w, atom, v->relation);
        } else {
            want_whole(w, d, (size_t)atom->arg);
        }
        nj_add(w, &state.solved, atom);
        nj_add_vars(w, &state.known, atom);
    }
    nj_add_all(w, &state.solved, &state.pending);
    nj_sort_distinct(w->program, &state.solved);
    nj_add(w, &d->rules, nj_with_body(w, rule, &state.solved));
}

static void write_whole(nj_rewriter *w, demand *d, uint32_t relation)
{
    const nj_nodes *rules = &d->graph.relations[relation].rules;
    if (d->relations[relation].is_frozen)
        nj_add_all(w, &d->rules, rules);
    else
        for (size_t i = 0; i < rules->count; i++) pass_demand(w, d, rules->items[i], NULL);
}

static void write_version(nj_rewriter *w, demand *d, const version *v)
{
    const nj_nodes *rules = &d->graph.relations[v->original].rules;
    demand_state *state = &d->relations[v->original];
    int64_t origin = rules->items[0]->arg;
    if (nj_has_given_rows(w->program->relations.items[v->original])) {
        state->given = nj_move_given_rows(w, v->original);
        nj_add(w, &d->rules, nj_copy_rule(w, origin, v->original, state->given));
    }
    const nj_node *copy = state->given ? nj_copy_rule(w, origin, v->original, state->given) : NULL;
    w->out_of_memory |= state->given && !copy;
    if (copy) pass_demand(w, d, copy, v);
    for (size_t i = 0; i < rules->count; i++) pass_demand(w, d, rules->items[i], v);
}

static nj_status push_demand(nj_rewriter *w, const nj_node *const *bound, const nj_node **out)
{
    bool has_magic = false;
    for (size_t i = 0; i < w->program->relations.count; i++) has_magic |= w->program->relations.items[i]->is_magic;
    if (!has_magic) return NJ_OK;

    demand d = {0};
    NJ_TRY(nj_graph_build(w, bound[0], &d.graph));
    if (d.graph.has_numbering) return NJ_OK;
    if (!(d.relations = NJ_NEW_ARRAY(w->scratch, demand_state, d.graph.relation_count))) return NJ_NOMEM;
    freeze(&d);
    for (size_t id = 0; id < d.graph.relation_count; id++)
        if (d.relations[id].is_frozen || nj_is_result(w->program->relations.items[id])) want_whole(w, &d, id);

    /* Only rules that are wanted are written, since the questions of the others would be asked too. */
    for (size_t wholes = 0, versions = 0; !w->out_of_memory;) {
        if (wholes < d.wanted_wholes.count)
            write_whole(w, &d, d.wanted_wholes.items[wholes++]);
        else if (versions < d.wanted_versions.count)
            write_version(w, &d, d.wanted_versions.items[versions++]);
        else
            break;
    }
    if (!d.wanted_versions.count) return NJ_OK;
    *out = nj_with_children(w, bound[0], &d.rules);
    return NJ_OK;
}

const nj_rewrite nj_push_demand = {.name = "push-demand",
                                   .reason = "a magic relation is needed only for the arguments that it is asked about",
                                   .pattern = "(List)",
                                   .apply = push_demand,
                                   .optional = true};
