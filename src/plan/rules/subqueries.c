/* Turns aggregates, negated formulas, `ord` and `autoinc` into relations that read no outer variable.
 *
 * Each gets its outer variables from a domain: a copy of the literals around it that do not depend on it. This runs
 * after the deltas are expanded, so the copies read the same versions as the originals. */
#include "plan/rules/binding.h"
#include "plan/rules/rules.h"

/* Subqueries of one rank share a domain, which holds those before them: nesting each in the next would double the
 * rule every time. What may fail comes late, so that it is guarded by all that can guard it. */
typedef enum rank { DEFINES, FILTERS, MAY_FAIL, NUMBERS_ALL } rank;

typedef struct closing {
    const nj_node *rule;
    bool is_upkeep; /* it is run for a few rows at a time, and nothing is kept between runs */
} closing;

static nj_status close_scope(nj_rewriter *w, closing c, const nj_node *domain, const nj_node **scope);

static rank rank_of(const nj_rewriter *w, const nj_node *subquery)
{
    if (subquery->op == NJ_COMPARE) return subquery->children[1]->op == NJ_AUTOINC ? NUMBERS_ALL : DEFINES;
    if (nj_holds(w->program, subquery, NJ_HOLDS_PARTIAL)) return MAY_FAIL;
    return subquery->op == NJ_NOT ? FILTERS : DEFINES;
}

/* Keeps what can be solved, if that binds `wanted`. Unless they `may_list` values, logic relations stay only as tests.
 */
static bool keep_solvable(nj_rewriter *w, const nj_nodes *candidates, const nj_nodes *wanted, bool may_list,
                          nj_nodes *kept)
{
    nj_solver solver = {.w = w};
    nj_nodes tests = {0};
    for (size_t i = 0; i < candidates->count; i++) {
        const nj_node *literal = candidates->items[i];
        bool is_test = !may_list && literal->op == NJ_LOGIC && nj_holds(w->program, literal, NJ_HOLDS_GENERATOR);
        nj_add(w, is_test ? &tests : &solver.pending, literal);
    }
    nj_solver_run(&solver);
    if (!nj_has_all(&solver.known, wanted)) return false;
    for (size_t i = 0; i < tests.count; i++) {
        nj_nodes vars = nj_vars_of(w, tests.items[i]);
        if (nj_has_all(&solver.known, &vars)) nj_add(w, &solver.solved, tests.items[i]);
    }
    *kept = solver.solved;
    return true;
}

/* A subquery may be the guard of a call that may fail, so its domain does without that call if it can.
 * A logic relation should not then list all the values that the call's result might have had. */
static void drop_partial_literals(nj_rewriter *w, nj_nodes *literals, const nj_nodes *wanted)
{
    const nj_nodes all = *literals;
    for (size_t i = all.count; i--;) {
        if (!nj_has(literals, all.items[i]) || !nj_holds(w->program, all.items[i], NJ_HOLDS_PARTIAL)) continue;
        nj_nodes rest = nj_without(w, literals, all.items[i]);
        if (!keep_solvable(w, &rest, wanted, false, literals)) keep_solvable(w, &rest, wanted, true, literals);
    }
}

static const nj_node *make_domain(nj_rewriter *w, const nj_nodes *solved, nj_nodes vars, bool guards)
{
    nj_nodes literals = {0};
    for (size_t i = 0; i < solved->count; i++)
        if (!nj_is_logic(solved->items[i], NJ_LOGIC_PRINT)) nj_add(w, &literals, solved->items[i]);
    if (!guards) drop_partial_literals(w, &literals, &vars);
    if (!guards) nj_drop_unused_definitions(w, &literals, &vars);
    nj_sort_distinct(w->program, &vars);
    const nj_node *domain = NJ_MAKE(w, NJ_PROJECT, 0, nj_make(w, NJ_LIST, 0, &vars), nj_and(w, &literals));
    domain = nj_node_with_traits(NJ_ALGEBRA(w), domain, NJ_SILENT);
    w->out_of_memory |= !domain;
    return domain;
}

/* Whether the scope's body has to be joined with a domain, to be computed at all, safely, or in proportion. */
static bool needs_domain(nj_rewriter *w, const nj_node *scope, const nj_nodes *solved)
{
    const nj_node *body = nj_body(scope);
    nj_nodes outer = nj_outer_vars(w, scope);
    if (solved->count && nj_holds(w->program, scope, NJ_HOLDS_PARTIAL)) return true;
    size_t atom_count = 0;
    for (uint32_t i = 0; i < body->count; i++) atom_count += body->children[i]->op == NJ_ATOM;
    return outer.count && (atom_count != 1 || !nj_stands_alone(w, body, &outer));
}

/* A variable to hold the result, which may have become a constant or one of the subquery's own inputs. */
static const nj_node *result_variable(nj_rewriter *w, const nj_node *result, bool must_be_fresh, nj_nodes *literals)
{
    if (result->op == NJ_VAR && !must_be_fresh) return result;
    const nj_node *var = nj_fresh(w, result->kind, "t");
    nj_add(w, literals, NJ_MAKE(w, NJ_COMPARE, NJ_EQ, var, result));
    return var;
}

/* Whether the literal leaves at most one value for each of its variables that is not known. */
static bool is_function_of(nj_solver *solver, const nj_node *literal)
{
    nj_nodes inputs = {0};
    if (literal->op == NJ_GROUP || literal->op == NJ_NUMBERING)
        nj_add_vars(solver->w, &inputs, literal->children[literal->op == NJ_GROUP ? NJ_AT_OUTER : 1]);
    else if (literal->op == NJ_ATOM && nj_decl_of(solver->w, literal)->is_partition)
        nj_add_vars(solver->w, &inputs, literal->children[0]);
    else
        return (literal->op == NJ_COMPARE || nj_is_logic(literal, NJ_LOGIC_RECORD)) &&
               nj_solver_is_ready(solver, literal);
    return nj_has_all(&solver->known, &inputs) && literal->children[0]->op != NJ_ANY;
}

/* A GROUP takes every binding of its body. Variables that rewrites brought in join the inner ones if they cannot
 * multiply the bindings, or if that does not matter; otherwise they are projected away. */
static const nj_node *list_inner_variables(nj_rewriter *w, const nj_node *aggregate)
{
    const nj_node *body = nj_body(aggregate);
    nj_solver solver = {.w = w, .known = nj_outer_vars(w, aggregate)};
    size_t outer_count = solver.known.count;
    nj_add_vars(w, &solver.known, aggregate->children[NJ_AT_INNER]);
    for (size_t before = SIZE_MAX; solver.known.count != before;) {
        before = solver.known.count;
        for (uint32_t i = 0; i < body->count; i++)
            if (aggregate->arg == NJ_MIN_OF || aggregate->arg == NJ_MAX_OF ||
                is_function_of(&solver, body->children[i]))
                nj_add_vars(w, &solver.known, body->children[i]);
    }
    nj_add_vars(w, &solver.known, aggregate->children[NJ_AT_VALUE]);
    nj_nodes all = nj_vars_of(w, body), inner = {0};
    if (!nj_has_all(&solver.known, &all)) {
        const nj_node *bindings = NJ_MAKE(w, NJ_PROJECT, 0, nj_make(w, NJ_LIST, 0, &solver.known), body);
        aggregate = nj_with_child(w, aggregate, NJ_AT_BODY, NJ_MAKE(w, NJ_AND, 0, bindings));
    }
    for (size_t i = outer_count; i < solver.known.count; i++) nj_add(w, &inner, solver.known.items[i]);
    return nj_with_child(w, aggregate, NJ_AT_INNER, nj_make(w, NJ_LIST, 0, &inner));
}

static const nj_node *make_group(nj_rewriter *w, const nj_node *aggregate, const nj_node *domain, nj_nodes *literals)
{
    aggregate = list_inner_variables(w, aggregate);
    nj_nodes group = nj_outer_vars(w, aggregate), children = {0};
    nj_sort_distinct(w->program, &group);
    const nj_node *result = aggregate->children[NJ_AT_RESULT];
    bool has_empty_value = aggregate->arg == NJ_COUNT_OF || aggregate->arg == NJ_SUM_OF || aggregate->arg == NJ_FOLD;
    nj_add(w, &children, result_variable(w, result, nj_has(&group, result), literals));
    for (uint32_t i = NJ_AT_VALUE; i < aggregate->count; i++) {
        nj_add(w, &children, i == NJ_AT_OUTER ? nj_make(w, NJ_LIST, 0, &group) : aggregate->children[i]);
        if (i == NJ_AT_BODY)
            nj_add(w, &children, has_empty_value && group.count ? domain : nj_make(w, NJ_LIST, 0, &(nj_nodes){0}));
    }
    return w->out_of_memory
               ? NULL
               : nj_node_new(NJ_ALGEBRA(w), NJ_GROUP, aggregate->kind, aggregate->arg, children.items, children.count);
}

/* Each row of an atom that has a variable gets a number of its own, so that atom's wildcards count too. */
static void name_wildcards(nj_solver *solver)
{
    nj_rewriter *w = solver->w;
    for (size_t i = 0; i < solver->solved.count; i++) {
        const nj_node **atom = &solver->solved.items[i];
        if ((*atom)->op != NJ_ATOM || !nj_vars_of(w, *atom).count) continue;
        for (uint32_t t = 0; t < (*atom)->count; t++)
            if ((*atom)->children[t]->op == NJ_ANY)
                *atom = nj_with_child(w, *atom, t, nj_fresh(w, (*atom)->children[t]->kind, "t"));
        nj_add_vars(w, &solver->known, *atom);
    }
}

static const nj_node *make_numbering(const nj_solver *solver, const nj_node *equality, nj_nodes *literals)
{
    nj_rewriter *w = solver->w;
    const nj_node *result = equality->children[0], *source = equality->children[1];
    nj_nodes vars = {0};
    if (source->op == NJ_AUTOINC) { /* a fresh name keeps it from being shared with another rule's */
        nj_add_all(w, &vars, &solver->known);
        return NJ_MAKE(w, NJ_NUMBERING, -1, result_variable(w, result, true, literals),
                       make_domain(w, &solver->solved, vars, true));
    }
    nj_nodes solved = {0};
    nj_add_all(w, &solved, &solver->solved);
    nj_add(w, &vars, result_variable(w, source->children[0], false, &solved));
    return NJ_MAKE(w, NJ_NUMBERING, source->arg, result_variable(w, result, false, literals),
                   make_domain(w, &solved, vars, false));
}

/* Adds to `literals` what stands for the subquery. */
static nj_status close_subquery(const nj_solver *solver, closing c, const nj_node *subquery, nj_nodes *literals)
{
    nj_rewriter *w = solver->w;
    const nj_node *scope = nj_scope_in(subquery);
    if (!scope) {
        nj_add(w, literals, make_numbering(solver, subquery, literals));
        return NJ_OK;
    }
    const nj_node *domain = make_domain(w, &solver->solved, nj_outer_vars(w, scope), rank_of(w, subquery) == MAY_FAIL);
    bool is_confined = needs_domain(w, scope, &solver->solved) || (c.is_upkeep && nj_outer_vars(w, scope).count);
    NJ_TRY(close_scope(w, c, is_confined ? domain : NULL, &scope));
    nj_add(w, literals, subquery->op == NJ_NOT ? NJ_MAKE(w, NJ_NOT, 0, scope) : make_group(w, scope, domain, literals));
    return NJ_OK;
}

/* Takes from the pending literals the subqueries of one rank that are ready. */
static nj_nodes take_ready(nj_solver *solver, rank wanted)
{
    nj_nodes ready = {0};
    size_t kept = 0;
    for (size_t i = 0; i < solver->pending.count; i++) {
        const nj_node *literal = solver->pending.items[i];
        if (nj_is_subquery(literal) && rank_of(solver->w, literal) == wanted && nj_solver_is_ready(solver, literal))
            nj_add(solver->w, &ready, literal);
        else
            solver->pending.items[kept++] = literal;
    }
    solver->pending.count = kept;
    return ready;
}

/* Only inlining can bring this about, as the front end has checked the rules as written. */
static nj_status check_bound(nj_solver *solver, const nj_node *rule, const nj_node *scope)
{
    nj_rewriter *w = solver->w;
    nj_nodes needed = {0};
    for (size_t i = 0; i < solver->pending.count; i++) nj_add_vars(w, &needed, solver->pending.items[i]);
    nj_add_vars(w, &needed, scope->children[scope->op == NJ_AGGREGATE ? NJ_AT_VALUE : 0]);
    if (w->out_of_memory) return NJ_NOMEM;
    for (size_t i = 0; i < needed.count; i++) {
        if (nj_has(&solver->known, needed.items[i])) continue;
        const char *name = nj_var_name(NJ_ALGEBRA(w), needed.items[i]);
        nj_ctx *cx = w->program->arena.cx;
        nj_fail_at(cx, w->program->origins.items[rule->arg].span, "unbound-variable",
                   "nothing binds the variable \"%.*s\" once this rule's inline relations are expanded",
                   (int)strcspn(name, "#"), name);
        return nj_hint(cx, "Bind it in a positive atom, here or in the inline relation.");
    }
    return NJ_OK;
}

/* Closes the subqueries in the scope's body, which gains the literal `domain` unless that is NULL. */
static nj_status close_scope(nj_rewriter *w, closing c, const nj_node *domain, const nj_node **scope)
{
    nj_solver solver = {.w = w, .pending = nj_conjuncts(w, nj_body(*scope))};
    if (domain) nj_add(w, &solver.pending, domain);
    size_t closed_count = 0;
    for (nj_solver_run(&solver); solver.pending.count; nj_solver_run(&solver)) {
        nj_nodes ready = {0}, closed = {0};
        for (rank r = DEFINES; r < NUMBERS_ALL && !ready.count; r++) ready = take_ready(&solver, r);
        if (!ready.count && (ready = take_ready(&solver, NUMBERS_ALL)).count) name_wildcards(&solver);
        if (!ready.count) break;
        for (size_t i = 0; i < ready.count; i++) NJ_TRY(close_subquery(&solver, c, ready.items[i], &closed));
        for (size_t i = 0; i < closed.count; i++) nj_add_vars(w, &solver.known, closed.items[i]);
        nj_add_all(w, &solver.solved, &closed);
        closed_count += ready.count;
    }
    NJ_TRY(check_bound(&solver, c.rule, *scope));
    if (closed_count || domain) *scope = nj_with_body(w, *scope, &solver.solved);
    return NJ_OK;
}

nj_status nj_check_bindings(nj_rewriter *w, const nj_node *rule)
{
    nj_nodes head = nj_vars_of(w, rule->children[0]);
    if (nj_binds(w, nj_body(rule), &(nj_nodes){0}, &head)) return NJ_OK;
    return nj_close_rule(w, &rule);
}

nj_status nj_close_rule(nj_rewriter *w, const nj_node **rule)
{
    return close_scope(w, (closing){*rule, false}, NULL, rule);
}

/* Fires once, since a negated PROJECT looks the same after it is closed. */
static nj_status decorrelate(nj_rewriter *w, const nj_node *const *bound, const nj_node **out)
{
    return close_scope(w, (closing){bound[0], w->program->is_live}, NULL, out);
}

const nj_rewrite nj_decorrelate = {.name = "decorrelate",
                                   .reason = "a subquery is a relation over the outer values that reach it",
                                   .pattern = "(Rule)",
                                   .apply = decorrelate,
                                   .once = true};
