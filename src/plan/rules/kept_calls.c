/* In a live program, stores the results of calls and the fields of records, so that an update can look them up. */
#include "plan/rules/binding.h"
#include "plan/rules/graph.h"
#include "plan/rules/hidden.h"
#include "plan/rules/rules.h"

static bool is_sum_of_terms(const nj_node *term)
{
    if (term->op != NJ_CALL) return true;
    bool is_sum = nj_is_integer_sum(term);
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
    const bool *is_volatile = nj_find_volatile(w, &graph, list);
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
