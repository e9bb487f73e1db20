/* Gives its values to a variable that :range literals bound on both sides, though none of them can be solved yet. */
#include "plan/rules/binding.h"
#include "plan/rules/rules.h"

enum { LOW, MIDDLE, HIGH };

static bool is_range(const nj_node *literal)
{
    return nj_is_logic(literal, NJ_LOGIC_RANGE);
}

static bool has_range(const nj_node *const *bound)
{
    return nj_body_has(bound[0], is_range);
}

static const nj_node *integer(nj_rewriter *w, nj_kind kind, nj_key value)
{
    return nj_const(NJ_ALGEBRA(w), kind, kind == NJ_UNSIGNED ? nj_key_of_unsigned((uint64_t)value) : value);
}

/* The position of a known term that comes after `var` in the literal, or before it; -1 if there is none. */
static int known_beside(const nj_node *literal, const nj_node *var, const nj_nodes *known, bool after)
{
    if (!is_range(literal)) return -1;
    bool is_past_var = false;
    for (int i = LOW; i <= HIGH; i++) {
        int at = after ? i : HIGH - i;
        const nj_node *term = literal->children[at];
        if (is_past_var && (term->op == NJ_CONST || nj_has(known, term))) return at;
        is_past_var |= term == var;
    }
    return -1;
}

/* Adds the :range that follows from the literals, if they bound `var` on both sides. */
static bool add_range(nj_rewriter *w, const nj_node *var, const nj_nodes *known, nj_nodes *literals)
{
    const nj_node *low = NULL, *high = NULL;
    bool includes_high = false;
    for (size_t i = 0; i < literals->count; i++) {
        const nj_node *literal = literals->items[i];
        int below = known_beside(literal, var, known, false), above = known_beside(literal, var, known, true);
        if (below >= 0) low = literal->children[below];
        if (above < 0) continue;
        high = literal->children[above];
        includes_high = above == MIDDLE;
    }
    if (!high || (!low && var->kind != NJ_UNSIGNED)) return false;
    if (!low) low = integer(w, var->kind, 0);
    if (includes_high) { /* it is below another term, so the sum does not overflow */
        const nj_node *end = nj_fresh(w, var->kind, "t");
        nj_add(w, literals, NJ_MAKE(w, NJ_LOGIC, NJ_LOGIC_PLUS, high, integer(w, var->kind, 1), end));
        high = end;
    }
    nj_add(w, literals, NJ_MAKE(w, NJ_LOGIC, NJ_LOGIC_RANGE, low, var, high));
    return true;
}

/* For a variable that `binders` leave unknown. Returns the scope itself if there is none to add. */
static const nj_node *with_range(nj_rewriter *w, const nj_node *scope, const nj_node *binders)
{
    const nj_node *body = nj_body(scope);
    nj_nodes known = nj_outer_vars(w, scope), vars = nj_vars_of(w, body), literals = nj_conjuncts(w, body);
    if (nj_solve(w, binders, &known) && binders == body) return scope;
    for (size_t i = 0; i < vars.count; i++)
        if (!nj_has(&known, vars.items[i]) && add_range(w, vars.items[i], &known, &literals))
            return nj_with_body(w, scope, &literals);
    return scope;
}

/* Zero has no end of factors, so they are better bound by a range. */
static bool is_product_of_zero(const nj_node *literal)
{
    if (!nj_is_logic(literal, NJ_LOGIC_TIMES)) return false;
    const nj_node *product = literal->children[2];
    return product->op == NJ_CONST && product->arg == (product->kind == NJ_UNSIGNED ? nj_key_of_unsigned(0) : 0);
}

static nj_status combine_bounds(nj_rewriter *w, const nj_node *const *bound, const nj_node **out)
{
    const nj_node *body = nj_body(bound[0]);
    nj_nodes literals = nj_conjuncts(w, body), finite = {0};
    for (size_t i = 0; i < literals.count; i++)
        if (!is_product_of_zero(literals.items[i])) nj_add(w, &finite, literals.items[i]);
    if (finite.count < literals.count) *out = with_range(w, bound[0], nj_make(w, NJ_AND, 0, &finite));
    if (*out == bound[0]) *out = with_range(w, bound[0], body);
    return NJ_OK;
}

const nj_rewrite nj_combine_bounds = {.name = "combine-bounds",
                                      .reason = "a variable with a lower bound and an upper one lies in a range",
                                      .pattern = "(Rule|Aggregate|Project)",
                                      .apply = combine_bounds,
                                      .when = has_range};
