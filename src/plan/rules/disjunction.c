/* Removes OR: by a rule per branch or, where that would multiply or cannot be done, by a hidden relation. */
#include "plan/rules/binding.h"
#include "plan/rules/graph.h"
#include "plan/rules/hidden.h"
#include "plan/rules/rules.h"

/* Past this many copies of a body, naming a disjunction is cheaper than repeating the join around it. */
enum { MAX_COPIES = 16 };

/* Past this many, even one that may fail is named, though another disjunction might have guarded it. */
enum { MAX_GUARDED_COPIES = 256 };

static const nj_node *unwrap(const nj_node *formula)
{
    while (formula->op == NJ_AND && formula->count == 1) formula = formula->children[0];
    return formula;
}

static nj_status merge_disjunctions(nj_rewriter *w, const nj_node *const *bound, const nj_node **out)
{
    nj_nodes branches = {0};
    for (uint32_t i = 0; i < bound[0]->count; i++) {
        const nj_node *branch = bound[0]->children[i];
        nj_nodes nested = unwrap(branch)->op == NJ_OR ? nj_children(w, unwrap(branch)) : (nj_nodes){&branch, 1, 1};
        nj_add_all(w, &branches, &nested);
    }
    *out = branches.count == 1 ? branches.items[0] : nj_with_children(w, bound[0], &branches);
    return NJ_OK;
}

const nj_rewrite nj_merge_disjunctions = {.name = "merge-disjunctions",
                                          .reason = "disjunction is associative",
                                          .pattern = "(Or)",
                                          .apply = merge_disjunctions};

/* The number of conjunctions in the disjunctive normal form, or more than MAX_GUARDED_COPIES. */
static size_t count_copies(const nj_node *formula)
{
    if (formula->op != NJ_AND && formula->op != NJ_OR) return 1;
    size_t copies = formula->op == NJ_AND;
    for (uint32_t i = 0; i < formula->count; i++) {
        size_t part = count_copies(formula->children[i]);
        copies = NJ_MIN(formula->op == NJ_AND ? copies * part : copies + part, MAX_GUARDED_COPIES + 1);
    }
    return copies;
}

/* The OR among the conjuncts that has the fewest branches, or NULL; `count` is raised by the number of ORs. */
static const nj_node *narrowest_disjunction(const nj_node *formula, size_t *count)
{
    *count += formula->op == NJ_OR;
    if (formula->op != NJ_AND) return formula->op == NJ_OR ? formula : NULL;
    const nj_node *narrowest = NULL;
    for (uint32_t i = 0; i < formula->count; i++) {
        const nj_node *found = narrowest_disjunction(formula->children[i], count);
        if (found && (!narrowest || found->count < narrowest->count)) narrowest = found;
    }
    return narrowest;
}

static bool has_disjunction(const nj_node *scope)
{
    return narrowest_disjunction(nj_body(scope), &(size_t){0}) != NULL;
}

static bool multiplies(const nj_node *scope)
{
    size_t count = 0;
    narrowest_disjunction(nj_body(scope), &count);
    return count > 1 && count_copies(nj_body(scope)) > MAX_COPIES;
}

/* A copy of the scope for each branch of one of its ORs. */
static nj_nodes split(nj_rewriter *w, const nj_node *scope)
{
    const nj_node *disjunction = narrowest_disjunction(nj_body(scope), &(size_t){0});
    nj_nodes literals = nj_conjuncts(w, nj_body(scope)), copies = {0};
    int at = nj_nodes_find(&literals, disjunction);
    for (uint32_t i = 0; at >= 0 && i < disjunction->count; i++) {
        literals.items[at] = disjunction->children[i];
        nj_add(w, &copies, nj_with_body(w, scope, &literals));
    }
    return copies;
}

static bool rule_has_disjunction(const nj_node *const *bound)
{
    return has_disjunction(bound[0]);
}

static nj_status split_disjunction(nj_rewriter *w, const nj_node *const *bound, const nj_node **out)
{
    nj_nodes rules = split(w, bound[0]);
    *out = nj_make(w, NJ_LIST, 0, &rules);
    return NJ_OK;
}

const nj_rewrite nj_split_disjunction = {.name = "split-disjunction",
                                         .reason = "a rule with a disjunction is a rule for each branch",
                                         .pattern = "(Rule)",
                                         .apply = split_disjunction,
                                         .when = rule_has_disjunction};

static bool negation_splits(const nj_node *const *bound)
{
    return has_disjunction(bound[1]) && !multiplies(bound[1]);
}

static nj_status split_negation(nj_rewriter *w, const nj_node *const *bound, const nj_node **out)
{
    nj_nodes projections = split(w, bound[1]), negations = {0};
    for (size_t i = 0; i < projections.count; i++) nj_add(w, &negations, NJ_MAKE(w, NJ_NOT, 0, projections.items[i]));
    *out = nj_and(w, &negations);
    return NJ_OK;
}

const nj_rewrite nj_split_negation = {.name = "split-negation",
                                      .reason = "a disjunction fails when each of its branches does",
                                      .pattern = "(Not (Project))",
                                      .apply = split_negation,
                                      .when = negation_splits};

/* `atom :- context, formula.` */
static const nj_node *definition(nj_rewriter *w, const nj_node *rule, const nj_node *atom, const nj_nodes *context,
                                 const nj_node *formula)
{
    nj_nodes literals = {0}, wanted = nj_vars_of(w, atom);
    nj_add_vars(w, &wanted, formula);
    nj_add_all(w, &literals, context);
    nj_drop_unused_definitions(w, &literals, &wanted);
    nj_add(w, &literals, formula);
    return NJ_MAKE(w, NJ_RULE, rule->arg, atom, nj_and(w, &literals));
}

/* Whether the union of the branches is no larger than relations that are stored anyway. */
static bool is_union_of_atoms(nj_rewriter *w, const nj_node *disjunction)
{
    for (uint32_t i = 0; i < disjunction->count; i++) {
        nj_nodes literals = nj_conjuncts(w, disjunction->children[i]);
        size_t sources = 0;
        for (size_t l = 0; l < literals.count; l++)
            if (literals.items[l]->op != NJ_COMPARE && literals.items[l]->op != NJ_NOT) sources++;
        if (sources > 1) return false;
    }
    return true;
}

/* Leaves `*out` alone if the OR cannot be evaluated apart from the rule's other ORs and what is `unsafe`. */
static void name_one(nj_rewriter *w, const nj_node *rule, const nj_node *disjunction, unsigned unsafe,
                     const nj_node **out)
{
    if (nj_holds(w->program, disjunction, unsafe)) return;
    nj_nodes literals = nj_conjuncts(w, nj_body(rule)), others = nj_without(w, &literals, disjunction);
    nj_nodes vars = nj_vars_of(w, disjunction), outside = nj_vars_of(w, rule->children[0]), safe = {0}, shared = {0};
    for (size_t i = 0; i < others.count; i++) {
        nj_add_vars(w, &outside, others.items[i]);
        if (!nj_holds(w->program, others.items[i], unsafe)) nj_add(w, &safe, others.items[i]);
    }
    for (size_t i = 0; i < vars.count; i++)
        if (nj_has(&outside, vars.items[i])) nj_add(w, &shared, vars.items[i]);
    if (shared.count > NJ_MAX_ARITY) return;

    nj_nodes context = {0}, known = {0};
    if (!is_union_of_atoms(w, disjunction) || !nj_stands_alone(w, disjunction, &shared)) {
        context = nj_context(w, &safe, &shared, &known);
        if (!nj_binds(w, disjunction, &known, &shared)) return;
    }
    const nj_node *atom = nj_hidden_atom(w, rule, "or", &shared);
    nj_add(w, &others, atom);
    *out = NJ_MAKE(w, NJ_LIST, 0, definition(w, rule, atom, &context, disjunction), nj_with_body(w, rule, &others));
}

static bool rule_multiplies(const nj_node *const *bound)
{
    return multiplies(bound[0]);
}

static nj_status name_disjunction(nj_rewriter *w, const nj_node *const *bound, const nj_node **out)
{
    if (nj_decl_of(w, bound[0]->children[0])->keeps_rounds) return NJ_OK;
    nj_nodes literals = nj_conjuncts(w, nj_body(bound[0]));
    static const unsigned unsafe[] = {NJ_HOLDS_TIMING | NJ_HOLDS_PARTIAL, NJ_HOLDS_TIMING};
    for (int pass = 0; pass < 1 + (count_copies(nj_body(bound[0])) > MAX_GUARDED_COPIES); pass++)
        for (size_t i = 0; i < literals.count && *out == bound[0]; i++)
            if (literals.items[i]->op == NJ_OR) name_one(w, bound[0], literals.items[i], unsafe[pass], out);
    return NJ_OK;
}

const nj_rewrite nj_name_disjunction = {.name = "name-disjunction",
                                        .reason = "splitting many disjunctions would multiply the rule",
                                        .pattern = "(Rule -Removes)",
                                        .apply = name_disjunction,
                                        .when = rule_multiplies};

/* For one subquery of a rule, with all that is nested in it. */
typedef struct namer {
    const nj_node *rule;
    nj_nodes *rules;   /* gets the definitions */
    nj_nodes outer;    /* the subquery's outer variables */
    nj_nodes context;  /* literals that bind them */
    bool is_recursive; /* the context reads the rule's own recursion */
    bool is_gated;     /* the context has become one atom, which the rule must join */
} namer;

/* A hidden relation with a recursive context gets each group whole, but a round after the context has it. A gate with
 * the same context opens in that round, and holds back whatever reads the group. */
static void add_gate(nj_rewriter *w, namer *n, const nj_node *hidden)
{
    const nj_node *gate = nj_hidden_atom(w, n->rule, "ready", &n->outer);
    nj_add(w, n->rules, definition(w, n->rule, gate, &n->context, nj_and(w, &(nj_nodes){0})));
    n->context = (nj_nodes){0};
    nj_add(w, &n->context, gate);
    n->is_gated = true;
    if (w->out_of_memory) return;
    nj_decl *decl = nj_decl_of(w, hidden);
    decl->keeps_rounds = nj_decl_of(w, gate)->keeps_rounds = true;
    decl->gate = (int)gate->arg + 1;
    decl->is_gated_alike = hidden->count >= gate->count &&
                           !memcmp(hidden->children, gate->children, gate->count * sizeof(const nj_node *));
}

/* Inner scopes first. `around` holds the literals of the scopes between the rule's and this one. */
static const nj_node *name_bodies(nj_rewriter *w, namer *n, const nj_node *literal, const nj_nodes *around)
{
    const nj_node *scope = nj_scope_in(literal);
    if (!scope || !nj_holds(w->program, scope, NJ_HOLDS_OR)) return literal;
    nj_nodes literals = nj_conjuncts(w, nj_body(scope));
    for (size_t i = 0; i < literals.count; i++) {
        nj_nodes nearer = nj_without(w, &literals, literals.items[i]);
        nj_add_all(w, &nearer, around);
        literals.items[i] = name_bodies(w, n, literals.items[i], &nearer);
    }
    scope = nj_with_body(w, scope, &literals);

    if (has_disjunction(scope)) {
        const nj_node *body = nj_body(scope);
        nj_nodes outer = nj_outer_vars(w, scope), columns = nj_outer_vars(w, scope), context = {0}, known = {0};
        if (scope->op == NJ_AGGREGATE) {
            nj_add_vars(w, &columns, scope->children[NJ_AT_INNER]);
            nj_add_vars(w, &columns, scope->children[NJ_AT_VALUE]);
        }
        if (n->is_gated || !nj_stands_alone(w, body, &columns)) {
            nj_add_all(w, &context, &n->context);
            nj_add_all(w, &context, around);
            context = nj_context(w, &context, &outer, &known);
        }
        const nj_node *atom = nj_hidden_atom(w, n->rule, "or", &columns);
        nj_add(w, n->rules, definition(w, n->rule, atom, &context, body));
        if (context.count && n->is_recursive) add_gate(w, n, atom);
        scope = nj_with_child(w, scope, scope->op == NJ_AGGREGATE ? NJ_AT_BODY : 1, NJ_MAKE(w, NJ_AND, 0, atom));
    }
    return literal->op == NJ_NOT ? nj_with_child(w, literal, 0, scope) : scope;
}

static void name_in_rule(nj_rewriter *w, const nj_graph *graph, const nj_node *rule, nj_nodes *rules)
{
    nj_nodes literals = nj_conjuncts(w, nj_body(rule));
    for (size_t i = 0, count = literals.count; i < count; i++) {
        const nj_node *literal = literals.items[i];
        if (!nj_scope_in(literal) || !nj_holds(w->program, literal, NJ_HOLDS_OR)) continue;
        namer n = {.rule = rule, .rules = rules, .outer = nj_outer_vars(w, nj_scope_in(literal))};
        nj_nodes others = nj_without(w, &literals, literal), known = {0};
        n.context = nj_context(w, &others, &n.outer, &known);
        bool must_wait = false; /* for a subquery that this one depends on */
        for (size_t c = 0; c < n.context.count; c++) {
            n.is_recursive |= nj_reads_component(graph, n.context.items[c], nj_component_of(graph, rule));
            must_wait |= nj_holds(w->program, n.context.items[c], NJ_HOLDS_OR);
        }
        if (must_wait && nj_has_all(&known, &n.outer)) continue;
        literals.items[i] = name_bodies(w, &n, literal, &(nj_nodes){0});
        if (n.is_gated) nj_add_all(w, &literals, &n.context);
    }
    nj_add(w, rules, nj_with_body(w, rule, &literals));
}

static nj_status name_subqueries(nj_rewriter *w, const nj_node *const *bound, const nj_node **out)
{
    if (!nj_holds(w->program, bound[0], NJ_HOLDS_OR)) return NJ_OK;
    nj_graph graph;
    NJ_TRY(nj_graph_build(w, bound[0], &graph));
    nj_nodes rules = {0};
    for (uint32_t i = 0; i < bound[0]->count; i++) name_in_rule(w, &graph, bound[0]->children[i], &rules);
    *out = nj_with_children(w, bound[0], &rules);
    return NJ_OK;
}

const nj_rewrite nj_name_subqueries = {.name = "name-subqueries",
                                       .reason = "a subquery with a disjunction reads a relation that has its rows",
                                       .pattern = "(List)",
                                       .apply = name_subqueries};
