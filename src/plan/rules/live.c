/* Prepares a program to be kept current: whatever an update would otherwise work out again is given a relation. */
#include "plan/rules/binding.h"
#include "plan/rules/graph.h"
#include "plan/rules/hidden.h"
#include "plan/rules/rules.h"
#include "plan/upkeep.h"

static nj_status separate_assertions(nj_rewriter *w, const nj_node *const *bound, const nj_node **out)
{
    size_t count = w->program->relations.count;
    bool *has_rules = NJ_NEW_ARRAY(w->scratch, bool, count);
    if (!has_rules) return NJ_NOMEM;
    nj_nodes rules = nj_children(w, bound[0]);
    for (size_t i = 0; i < rules.count; i++) has_rules[rules.items[i]->children[0]->arg] = true;
    for (size_t id = 0; id < count; id++) {
        nj_decl *decl = w->program->relations.items[id];
        if (decl->is_hidden || decl->is_inline || decl->is_imported) continue;
        decl->is_kept = decl->is_asserted = true;
        if (!has_rules[id] && !decl->is_derived && !decl->is_eqrel && !decl->choice_domains.count &&
            !decl->lattice_columns.count)
            continue;
        decl->is_derived = true;
        int64_t twin = nj_hidden_twin(w, (int64_t)id, "asserted");
        nj_move_given_rows_to(w, (int64_t)id, twin);
        nj_add(w, &rules, nj_copy_rule(w, nj_origin_of_decl(w, decl, "asserted"), (int64_t)id, twin));
    }
    *out = nj_with_children(w, bound[0], &rules);
    return NJ_OK;
}

const nj_rewrite nj_separate_assertions = {.name = "separate-assertions",
                                           .reason = "a row that is deleted may still be derived",
                                           .pattern = "(List)",
                                           .apply = separate_assertions};

/* By component: whether it is computed afresh by every update, and so is left as it is. */
static bool *find_volatile(nj_rewriter *w, const nj_graph *graph, const nj_node *rules)
{
    bool *is_volatile = NJ_NEW_ARRAY(w->scratch, bool, graph->component_count + 1);
    for (uint32_t i = 0; is_volatile && i < rules->count; i++)
        is_volatile[nj_component_of(graph, rules->children[i]) - graph->components] |=
            nj_is_volatile(w->program, rules->children[i]);
    return is_volatile;
}

typedef struct keeper {
    const nj_graph *graph;
    const nj_node *rule;
    nj_node_map stand_ins; /* for each part */
    nj_nodes rules;
} keeper;

/* Whether it is an extreme of the values on one side of a bound that its group gives. Those are a range of a leaf,
 * which is never listed: stored for each group, they could be quadratic. */
static bool seeks_bound(const nj_node *group)
{
    const nj_node *body = nj_body(group), *outer = group->children[NJ_AT_OUTER];
    for (uint32_t i = 0; (group->arg == NJ_MIN_OF || group->arg == NJ_MAX_OF) && i < body->count; i++) {
        const nj_node *literal = body->children[i];
        bool bounds = literal->op == NJ_LOGIC ? literal->arg != NJ_LOGIC_RECORD
                                              : literal->op == NJ_COMPARE && literal->arg != NJ_EQ;
        for (uint32_t v = 0; bounds && v < outer->count; v++)
            if (nj_node_contains(literal, outer->children[v]) &&
                nj_node_contains(literal, group->children[NJ_AT_VALUE]))
                return true;
    }
    return false;
}

/* Whether a part of a closed rule can be a relation: a recursion may give it its groups, but not its rows. */
static bool can_be_kept(const keeper *k, const nj_node *node)
{
    if (node->op <= NJ_LOGIC) return true;
    if (node->op == NJ_NUMBERING || (node->op == NJ_GROUP && (node->arg == NJ_FOLD || seeks_bound(node)))) return false;
    const nj_node *whole = node->op == NJ_GROUP ? nj_body(node) : node->op == NJ_NOT ? node : NULL;
    if (whole && nj_reads_component(k->graph, whole, nj_component_of(k->graph, k->rule))) return false;
    for (uint32_t i = 0; i < node->count; i++)
        if (!can_be_kept(k, node->children[i])) return false;
    return true;
}

static const nj_node *keep_part(nj_rewriter *w, const nj_node *node, void *user);

static const nj_node *define(nj_rewriter *w, keeper *k, const char *purpose, const nj_nodes *terms, const nj_node *body,
                             uint32_t traits)
{
    const nj_node *atom = nj_hidden_atom(w, k->rule, purpose, terms);
    nj_add(w, &k->rules, nj_node_with_traits(NJ_ALGEBRA(w), NJ_MAKE(w, NJ_RULE, k->rule->arg, atom, body), traits));
    return atom;
}

/* Whether each binding of the body comes and goes with one row of each atom, and can be worked out again. */
static bool has_countable_bindings(const nj_rewriter *w, const nj_node *body)
{
    for (uint32_t i = 0; i < body->count; i++) {
        const nj_node *literal = body->children[i];
        if (literal->op == NJ_ATOM
                ? nj_holds(w->program, literal, NJ_HOLDS_ANY)
                : literal->op > NJ_LOGIC && (literal->op != NJ_NOT || literal->children[0]->op != NJ_LOGIC))
            return false;
    }
    return !nj_holds(w->program, body, NJ_HOLDS_FUNCTOR);
}

/* The GROUP over atoms alone, with that domain. An extreme is over one atom, which has just its group and value. */
static const nj_node *make_accumulable(nj_rewriter *w, keeper *k, const nj_node *group, const nj_node *domain)
{
    const nj_node *body = nj_edit(w, nj_body(group), keep_part, k);
    nj_nodes columns = nj_children(w, group->children[NJ_AT_OUTER]);
    if (group->arg == NJ_MIN_OF || group->arg == NJ_MAX_OF) {
        const nj_node *value = nj_fresh(w, group->children[NJ_AT_VALUE]->kind, "value");
        nj_add(w, &columns, group->children[NJ_AT_VALUE]);
        const nj_node *values = define(w, k, "values", &columns, body, 0);
        body = NJ_MAKE(w, NJ_AND, 0, nj_with_child(w, values, (uint32_t)columns.count - 1, value));
        group =
            nj_with_child(w, nj_with_child(w, group, NJ_AT_VALUE, value), NJ_AT_INNER, NJ_MAKE(w, NJ_LIST, 0, value));
    } else if (!w->out_of_memory && !has_countable_bindings(w, body)) {
        nj_add_vars(w, &columns, group->children[NJ_AT_INNER]);
        body = NJ_MAKE(w, NJ_AND, 0, define(w, k, "bindings", &columns, body, 0));
    }
    return nj_with_child(w, nj_with_child(w, group, NJ_AT_BODY, body), NJ_AT_DOMAIN, domain);
}

static const nj_node *keep_group(nj_rewriter *w, keeper *k, const nj_node *group)
{
    const nj_node *result = group->children[NJ_AT_RESULT];
    nj_nodes columns = nj_children(w, group->children[NJ_AT_OUTER]);
    nj_add(w, &columns, result);
    const nj_node *domain = group->children[NJ_AT_DOMAIN];
    /* Empty groups get their rows with the others, unless it is the rule's own recursion that asks for them. */
    bool lacks_empty_groups = nj_reads_component(k->graph, domain, nj_component_of(k->graph, k->rule));
    if (lacks_empty_groups)
        domain = nj_make(w, NJ_LIST, 0, &(nj_nodes){0});
    else if (domain->op == NJ_PROJECT)
        domain = nj_with_child(w, domain, 1, NJ_MAKE(w, NJ_AND, 0, keep_part(w, domain, k)));
    const nj_node *atom =
        define(w, k, "group", &columns, NJ_MAKE(w, NJ_AND, 0, make_accumulable(w, k, group, domain)), 0);
    if (w->out_of_memory) return NULL;
    nj_decl_of(w, atom)->is_accumulated = true;
    if (!lacks_empty_groups) return atom;
    const nj_node *zero =
        nj_const(NJ_ALGEBRA(w), result->kind, result->kind == NJ_UNSIGNED ? nj_key_of_unsigned(0) : 0);
    const nj_node *any_row = nj_with_child(w, atom, atom->count - 1, nj_any(NJ_ALGEBRA(w), result->kind));
    return NJ_MAKE(w, NJ_OR, 0, atom,
                   NJ_MAKE(w, NJ_AND, 0, NJ_MAKE(w, NJ_NOT, 0, any_row), NJ_MAKE(w, NJ_COMPARE, NJ_EQ, result, zero)));
}

static const nj_node *keep_part(nj_rewriter *w, const nj_node *node, void *user)
{
    keeper *k = user;
    if (node->op != NJ_GROUP && node->op != NJ_PROJECT) return node->op <= NJ_LOGIC ? node : NULL;
    const nj_node *stand_in = nj_map_get(&k->stand_ins, node);
    if (stand_in) return stand_in;
    nj_nodes columns = nj_children(w, node->children[0]);
    stand_in = node->op == NJ_GROUP
                   ? keep_group(w, k, node)
                   : define(w, k, "part", &columns, nj_edit(w, nj_body(node), keep_part, k), node->traits & NJ_SILENT);
    w->out_of_memory |= !stand_in;
    nj_put(w, &k->stand_ins, node, stand_in);
    return stand_in;
}

static nj_status keep_subqueries(nj_rewriter *w, const nj_node *const *bound, const nj_node **out)
{
    nj_graph graph;
    NJ_TRY(nj_graph_build(w, bound[0], &graph));
    const bool *is_volatile = find_volatile(w, &graph, bound[0]);
    if (!is_volatile) return NJ_NOMEM;
    keeper k = {.graph = &graph};
    for (uint32_t i = 0; i < bound[0]->count; i++) {
        const nj_node *closed = k.rule = bound[0]->children[i];
        if (!is_volatile[nj_component_of(&graph, k.rule) - graph.components] && nj_body_has(k.rule, nj_is_subquery))
            NJ_TRY(nj_close_rule(w, &closed));
        bool is_kept = !w->out_of_memory && closed != k.rule && can_be_kept(&k, closed);
        const nj_node *rule = is_kept ? nj_edit(w, closed, keep_part, &k) : k.rule;
        nj_add(w, &k.rules, rule);
    }
    *out = nj_with_children(w, bound[0], &k.rules);
    return NJ_OK;
}

const nj_rewrite nj_keep_subqueries = {.name = "keep-subqueries",
                                       .reason = "an aggregate that is a relation can follow each change to its rows",
                                       .pattern = "(List)",
                                       .apply = keep_subqueries};

static bool is_sum_of_terms(const nj_node *term)
{
    if (term->op != NJ_CALL) return true;
    bool is_sum = term->arg <= NJ_FN_SUBTRACT && term->kind != NJ_FLOAT;
    for (uint32_t i = 0; i < term->count; i++) is_sum &= is_sum_of_terms(term->children[i]);
    return is_sum;
}

/* Whether the literal gives its other variables by a lookup or a calculation, once some are known. */
static bool leads_on(nj_solver *solver, const nj_node *literal)
{
    nj_nodes vars = nj_vars_of(solver->w, literal);
    size_t known_count = 0;
    for (size_t i = 0; i < vars.count; i++) known_count += nj_has(&solver->known, vars.items[i]);
    if (known_count == vars.count) return false;
    if (literal->op == NJ_ATOM) return known_count > 0;
    return nj_solver_is_ready(solver, literal) ||
           (nj_is_equality(literal) && known_count + 1 == vars.count && is_sum_of_terms(literal->children[0]) &&
            is_sum_of_terms(literal->children[1]));
}

/* The variables that a row of `start` leads to without a scan. */
static nj_nodes reached_from(nj_rewriter *w, const nj_node *start, const nj_node *body)
{
    nj_solver solver = {.w = w, .known = nj_vars_of(w, start)};
    for (size_t before = SIZE_MAX; solver.known.count != before;) {
        before = solver.known.count;
        for (uint32_t i = 0; i < body->count; i++)
            if (leads_on(&solver, body->children[i])) nj_add_vars(w, &solver.known, body->children[i]);
    }
    return solver.known;
}

/* Whether the way back from a row of the head to its premises ends at the result of a call. */
static bool loses_arguments(nj_rewriter *w, const nj_node *rule)
{
    const nj_node *body = nj_body(rule);
    nj_nodes reached = reached_from(w, rule->children[0], body);

    for (uint32_t i = 0; i < body->count; i++) {
        const nj_node *literal = body->children[i];
        if (!nj_is_equality(literal)) continue;
        nj_nodes vars = nj_vars_of(w, literal);
        if ((nj_has(&reached, literal->children[0]) || nj_has(&reached, literal->children[1])) &&
            !nj_has_all(&reached, &vars))
            return true;
    }
    return false;
}

static bool is_part(const nj_node *literal)
{
    return literal->op == NJ_GROUP || nj_is_subquery(literal);
}

static void remember(nj_rewriter *w, const nj_node *rule, nj_nodes *rules)
{
    if (!nj_body_has(rule, nj_calls_function) ||
        !(nj_holds(w->program, rule, NJ_HOLDS_FUNCTOR) || loses_arguments(w, rule))) {
        nj_add(w, rules, rule);
        return;
    }
    const nj_node *body = nj_body(rule);
    nj_nodes columns = nj_vars_of(w, rule->children[0]);

    for (uint32_t i = 0; i < body->count; i++)
        if (nj_calls_function(body->children[i])) nj_add_vars(w, &columns, body->children[i]);
    const nj_node *calls = columns.count <= NJ_MAX_ARITY ? nj_hidden_atom(w, rule, "calls", &columns) : NULL;
    nj_add(w, rules, calls ? nj_with_child(w, rule, 0, calls) : rule);
    if (!calls) return;
    nj_decl_of(w, calls)->remembers_calls = true;
    nj_add(w, rules, nj_with_child(w, rule, 1, NJ_MAKE(w, NJ_AND, 0, calls)));
}

/* Has `replace` add the rules that stand for each plain rule of a stratum that is kept up. */
static nj_status replace_plain_rules(nj_rewriter *w, const nj_node *list,
                                     void (*replace)(nj_rewriter *, const nj_node *, nj_nodes *), const nj_node **out)
{
    nj_graph graph;
    NJ_TRY(nj_graph_build(w, list, &graph));
    const bool *is_volatile = find_volatile(w, &graph, list);
    if (!is_volatile) return NJ_NOMEM;
    nj_nodes rules = {0};
    for (uint32_t i = 0; i < list->count; i++) {
        const nj_node *rule = list->children[i];
        const nj_decl *head = nj_decl_of(w, rule->children[0]);
        if (is_volatile[nj_component_of(&graph, rule) - graph.components] || nj_body_has(rule, is_part) ||
            head->made_by || head->keeps_rounds)
            nj_add(w, &rules, rule);
        else
            replace(w, rule, &rules);
    }
    *out = nj_with_children(w, list, &rules);
    return NJ_OK;
}

static nj_status remember_calls(nj_rewriter *w, const nj_node *const *bound, const nj_node **out)
{
    return replace_plain_rules(w, bound[0], remember, out);
}

const nj_rewrite nj_remember_calls = {.name = "remember-calls",
                                      .reason =
                                          "a row that keeps its calls' arguments and results needs no second call",
                                      .pattern = "(List)",
                                      .apply = remember_calls};

static bool calculates(const nj_node *literal)
{
    return nj_is_equality(literal) || nj_is_logic(literal, NJ_LOGIC_RECORD);
}

static bool has_any(const nj_nodes *nodes, const nj_nodes *wanted)
{
    for (size_t i = 0; i < wanted->count; i++)
        if (nj_has(nodes, wanted->items[i])) return true;
    return false;
}

/* The literals that lead from an atom to variables in `reached`, if it has none itself. They cannot fail, since they
 * will be evaluated for all its rows. */
static nj_nodes way_from(nj_rewriter *w, const nj_node *atom, const nj_node *body, const nj_nodes *reached)
{
    nj_solver solver = {.w = w, .known = nj_vars_of(w, atom)};
    nj_nodes wanted = nj_vars_of(w, atom);
    if (!wanted.count || has_any(reached, &wanted)) return (nj_nodes){0};
    for (size_t before = SIZE_MAX; solver.known.count != before;) {
        before = solver.known.count;
        for (uint32_t i = 0; i < body->count; i++) {
            const nj_node *literal = body->children[i];
            if (!calculates(literal) || nj_holds(w->program, literal, NJ_HOLDS_PARTIAL | NJ_HOLDS_FUNCTOR) ||
                !nj_solver_is_ready(&solver, literal) || !leads_on(&solver, literal))
                continue;
            nj_add(w, &solver.solved, literal);
            nj_add_vars(w, &solver.known, literal);
        }
    }
    if (!has_any(reached, &solver.known) || solver.known.count > NJ_MAX_ARITY) return (nj_nodes){0};
    nj_add_all(w, &wanted, reached);
    nj_drop_unused_definitions(w, &solver.solved, &wanted);
    return solver.solved;
}

/* Gives a relation to an atom and its way, and returns the rule that joins that instead. */
static const nj_node *join_by_keys(nj_rewriter *w, const nj_node *rule, const nj_node *atom, nj_nodes way,
                                   nj_nodes *rules)
{
    nj_nodes rest = nj_conjuncts(w, nj_body(rule)), columns = {0};
    nj_add(w, &way, atom);
    for (size_t i = 0; i < way.count; i++) {
        rest = nj_without(w, &rest, way.items[i]);
        nj_add_vars(w, &columns, way.items[i]);
    }
    const nj_node *keys = nj_hidden_atom(w, rule, "keys", &columns);
    nj_add(w, rules, NJ_MAKE(w, NJ_RULE, rule->arg, keys, nj_make(w, NJ_AND, 0, &way)));
    nj_add(w, &rest, keys);
    return nj_with_body(w, rule, &rest);
}

static void keep_keys(nj_rewriter *w, const nj_node *rule, nj_nodes *rules)
{
    enum { MOST_LITERALS = 48 }; /* the search is cubic */
    const nj_node *body = nj_body(rule);
    bool may_scan = nj_body_has(rule, calculates) && body->count <= MOST_LITERALS;
    for (uint32_t i = 0; may_scan && i < body->count; i++) {
        const nj_node *start = nj_core_of(body->children[i]);
        if (start->op != NJ_ATOM) continue;
        nj_nodes reached = reached_from(w, start, body);
        for (uint32_t j = 0; j < body->count; j++) {
            if (body->children[j]->op != NJ_ATOM) continue;
            nj_nodes way = way_from(w, body->children[j], body, &reached);
            if (!way.count) continue;
            rule = join_by_keys(w, rule, body->children[j], way, rules);
            if (!w->out_of_memory) keep_keys(w, rule, rules);
            return;
        }
    }
    nj_add(w, rules, rule);
}

static nj_status keep_join_keys(nj_rewriter *w, const nj_node *const *bound, const nj_node **out)
{
    return replace_plain_rules(w, bound[0], keep_keys, out);
}

const nj_rewrite nj_keep_join_keys = {.name = "keep-join-keys",
                                      .reason =
                                          "a field or a result that is stored can be looked up from the other side",
                                      .pattern = "(List)",
                                      .apply = keep_join_keys};
