#include "plan/rules/neighbours.h"

#include "plan/rules/binding.h"
#include "plan/rules/rules.h"

/* The terms of `low < high` or `low <= high`. */
typedef struct ordering {
    const nj_node *low, *high;
    bool is_strict;
} ordering;

/* Whether the literal keeps the extreme's values on the far side of a term of its outer variables. */
static bool is_bound_of(nj_rewriter *w, const nj_node *extreme, const nj_node *literal, ordering *out)
{
    if (literal->op != NJ_COMPARE || literal->arg < NJ_LT || nj_holds(w->program, literal, NJ_HOLDS_PARTIAL))
        return false;
    bool descends = literal->arg >= NJ_GT, is_min = extreme->arg == NJ_MIN_OF;
    *out = (ordering){literal->children[descends], literal->children[!descends],
                      literal->arg == NJ_LT || literal->arg == NJ_GT};
    nj_nodes outer = nj_outer_vars(w, extreme), limit_vars = nj_vars_of(w, is_min ? out->low : out->high);
    return (is_min ? out->high : out->low) == extreme->children[NJ_AT_VALUE] && limit_vars.count &&
           nj_has_all(&outer, &limit_vars);
}

/* The bindings of `vars` for which `subquery` holds beside `context`, as a relation: a subquery in the rule itself
 * would share a domain with the extreme, and not narrow it. */
static const nj_node *closed_project(nj_rewriter *w, const nj_nodes *vars, const nj_nodes *context,
                                     const nj_node *subquery)
{
    nj_nodes literals = {0};
    nj_add_all(w, &literals, context);
    nj_add(w, &literals, subquery);
    const nj_node *project = NJ_MAKE(w, NJ_PROJECT, 0, nj_make(w, NJ_LIST, 0, vars), nj_and(w, &literals));
    project = nj_node_with_traits(NJ_ALGEBRA(w), project, NJ_SILENT);
    w->out_of_memory |= !project || nj_close_rule(w, &project) != NJ_OK; /* `context` binds all that it needs */
    return project;
}

/* Adds a touch for the changed values that have a neighbour on the bound's side, and one for those that have none.
 * `values` is the extreme's body without its bound. */
static void add_narrow_touches(nj_rewriter *w, const nj_node *extreme, const nj_node *values, ordering bound,
                               const nj_node *touch, const nj_node *changed, nj_nodes *touches)
{
    const nj_node *value = extreme->children[NJ_AT_VALUE];
    nj_nodes outer = nj_outer_vars(w, extreme), vars = nj_vars_of(w, values), given = {0}, known = {0};
    nj_node_map names = {0};
    for (size_t i = 0; i < vars.count; i++) {
        if (nj_has(&outer, vars.items[i]))
            nj_add(w, &given, vars.items[i]);
        else
            nj_put(w, &names, vars.items[i], nj_fresh(w, vars.items[i]->kind, "t"));
    }
    nj_add(w, &given, changed);
    nj_nodes literals = nj_conjuncts(w, touch), context = nj_context(w, &literals, &given, &known);
    if (!nj_map_get(&names, value) || !nj_stands_alone(w, values, &vars) || !nj_has_all(&known, &given)) return;

    bool is_min = extreme->arg == NJ_MIN_OF;
    const nj_node *other = nj_replace(w, value, &names), *neighbour = nj_fresh(w, value->kind, "neighbour");
    nj_nodes nearer = nj_conjuncts(w, nj_replace(w, values, &names));
    nj_add(w, &nearer, NJ_MAKE(w, NJ_COMPARE, NJ_LT, is_min ? other : changed, is_min ? changed : other));
    const nj_node *body = nj_and(w, &nearer), *group = nj_make(w, NJ_LIST, 0, &given);
    const nj_node *none = NJ_MAKE(w, NJ_NOT, 0, NJ_MAKE(w, NJ_PROJECT, 0, group, body));
    nj_add(w, touches, NJ_MAKE(w, NJ_AND, 0, touch, closed_project(w, &given, &context, none)));

    const nj_node *nearest = NJ_TERM(NJ_ALGEBRA(w), NJ_AGGREGATE, extreme->kind, is_min ? NJ_MAX_OF : NJ_MIN_OF,
                                     neighbour, other, group, NJ_MAKE(w, NJ_LIST, 0, other), body);
    const nj_node *is_outside = NJ_MAKE(w, NJ_COMPARE, bound.is_strict ? NJ_LE : NJ_LT, is_min ? neighbour : bound.high,
                                        is_min ? bound.low : neighbour);
    nj_add(w, &given, neighbour);
    nj_add(w, touches, NJ_MAKE(w, NJ_AND, 0, touch, closed_project(w, &given, &context, nearest), is_outside));
}

nj_nodes nj_touch_neighbours(nj_rewriter *w, const nj_node *subquery, const nj_node *touch, const nj_node *changed)
{
    nj_nodes touches = {0}, literals = {0};
    if (subquery->op == NJ_AGGREGATE && (subquery->arg == NJ_MIN_OF || subquery->arg == NJ_MAX_OF) &&
        !nj_body_has(subquery, nj_is_subquery) && !nj_holds(w->program, subquery, NJ_HOLDS_TIMING))
        literals = nj_conjuncts(w, nj_body(subquery));
    for (size_t i = 0; i < literals.count && !touches.count && !w->out_of_memory; i++) {
        ordering bound;
        if (!is_bound_of(w, subquery, literals.items[i], &bound)) continue;
        nj_nodes others = nj_without(w, &literals, literals.items[i]);
        const nj_node *values = nj_and(w, &others);
        if (values) add_narrow_touches(w, subquery, values, bound, touch, changed, &touches);
    }
    return touches;
}
