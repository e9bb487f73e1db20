/* Lets a variable be sought between two bounds that are written on a sum of it. */
#include "plan/rules/formula.h"
#include "plan/rules/rules.h"

typedef struct interval {
    const nj_node *low, *high;
} interval;

static bool is_inequality(const nj_node *literal)
{
    return literal->op == NJ_COMPARE && literal->arg >= NJ_LT;
}

static bool compares_sum(const nj_node *literal)
{
    return literal->op == NJ_COMPARE &&
           (nj_is_integer_sum(literal->children[0]) || nj_is_integer_sum(literal->children[1]));
}

static bool may_bound_sum(const nj_node *const *bound)
{
    return nj_body_has(bound[0], compares_sum) && nj_body_has(bound[0], is_inequality);
}

/* Of an inequality: the side that is the greater. */
static int upper_side(const nj_node *inequality)
{
    return inequality->arg == NJ_LT || inequality->arg == NJ_LE;
}

/* The term if it is a sum, or the sum that an equality gives it; else NULL. */
static const nj_node *sum_behind(const nj_node *body, const nj_node *term)
{
    if (nj_is_integer_sum(term)) return term;
    for (uint32_t i = 0; term->op == NJ_VAR && i < body->count; i++) {
        const nj_node *literal = body->children[i];
        for (int side = 0; nj_is_equality(literal) && side < 2; side++)
            if (literal->children[side] == term && nj_is_integer_sum(literal->children[!side]))
                return literal->children[!side];
    }
    return NULL;
}

static bool has_all_in(const nj_node *atom, const nj_nodes *vars)
{
    size_t held = 0;
    while (held < vars->count && nj_node_contains(atom, vars->items[held])) held++;
    return held == vars->count;
}

/* Whether one atom holds the variable and all the others. */
static bool is_stored_with(const nj_node *body, const nj_node *var, const nj_nodes *others)
{
    for (uint32_t i = 0; i < body->count; i++) {
        const nj_node *atom = body->children[i];
        if (atom->op == NJ_ATOM && nj_node_contains(atom, var) && has_all_in(atom, others)) return true;
    }
    return false;
}

static const nj_node *call(nj_rewriter *w, nj_function function, nj_kind kind, const nj_node *left,
                           const nj_node *right)
{
    return NJ_TERM(NJ_ALGEBRA(w), NJ_CALL, kind, function, left, right);
}

/* The least or the greatest value of the kind. */
static const nj_node *extreme(nj_rewriter *w, nj_kind kind, bool is_greatest)
{
    const uint64_t ones = UINT64_MAX >> (64 - nj_values_word_bits(w->program->values));
    const nj_key greatest = (nj_key)(ones >> 1), number = is_greatest ? greatest : -greatest - 1;
    return nj_const(NJ_ALGEBRA(w), kind, kind == NJ_UNSIGNED ? nj_key_of_unsigned(is_greatest ? ones : 0) : number);
}

/* The ends of `values` may have wrapped so that they are out of order. They then give way to those of the kind. */
static void add_bounds(nj_rewriter *w, const nj_node *var, interval values, nj_nodes *literals)
{
    const nj_kind kind = var->kind;
    const nj_node *excess = call(w, NJ_FN_BIT_XOR, kind, values.low, call(w, NJ_FN_MIN, kind, values.low, values.high));
    const nj_node *is_ordered = NJ_TERM(NJ_ALGEBRA(w), NJ_CALL, kind, NJ_FN_LOGICAL_NOT, excess);
    for (int is_high = 0; is_high < 2; is_high++) {
        const nj_node *end = extreme(w, kind, is_high);
        const nj_node *offset = call(w, NJ_FN_SUBTRACT, kind, is_high ? values.high : values.low, end);
        const nj_node *limit = call(w, NJ_FN_ADD, kind, end, call(w, NJ_FN_MULTIPLY, kind, is_ordered, offset));
        nj_add_new(w, literals, NJ_MAKE(w, NJ_COMPARE, is_high ? NJ_LE : NJ_GE, var, limit));
    }
}

/* Given that `term` lies in `values`, bounds the variable that only sums and differences part from it. */
static bool isolate(nj_rewriter *w, const nj_node *var, const nj_node *term, interval values, nj_nodes *literals)
{
    const nj_kind kind = var->kind;
    while (nj_is_integer_sum(term)) {
        const bool is_left = nj_node_contains(term->children[0], var);
        const nj_node *low = values.low, *high = values.high;
        if (term->arg == NJ_FN_NEGATE) {
            values = (interval){NJ_TERM(NJ_ALGEBRA(w), NJ_CALL, kind, NJ_FN_NEGATE, high),
                                NJ_TERM(NJ_ALGEBRA(w), NJ_CALL, kind, NJ_FN_NEGATE, low)};
        } else if (term->arg == NJ_FN_SUBTRACT && !is_left) {
            values = (interval){call(w, NJ_FN_SUBTRACT, kind, term->children[0], high),
                                call(w, NJ_FN_SUBTRACT, kind, term->children[0], low)};
        } else {
            const nj_function undo = term->arg == NJ_FN_ADD ? NJ_FN_SUBTRACT : NJ_FN_ADD;
            values = (interval){call(w, undo, kind, low, term->children[is_left]),
                                call(w, undo, kind, high, term->children[is_left])};
        }
        term = term->children[!is_left];
    }
    if (term == var) add_bounds(w, var, values, literals);
    return term == var;
}

static void bound_addends(nj_rewriter *w, const nj_node *body, const nj_node *sum, interval values, nj_nodes *literals)
{
    const nj_node *is_filled = NJ_MAKE(w, NJ_COMPARE, NJ_LE, values.low, values.high);
    const unsigned unsafe = NJ_HOLDS_PARTIAL | NJ_HOLDS_TIMING;
    if (!is_filled || nj_holds(w->program, is_filled, unsafe) || nj_holds(w->program, sum, unsafe)) return;
    if (values.low->op == NJ_CONST || values.high->op == NJ_CONST) return; /* it is no join between two atoms */
    const nj_nodes vars = nj_vars_of(w, sum), bound_vars = nj_vars_of(w, is_filled);
    /* The new bounds would most often be only more checks on a value that is computed. */
    for (size_t i = 0; i < vars.count; i++)
        if (!is_stored_with(body, vars.items[i], &(nj_nodes){0})) return;
    for (size_t i = 0; i < vars.count; i++) {
        const nj_node *var = vars.items[i];
        if (nj_count_uses(sum, var) != 1 || nj_has(&bound_vars, var) || is_stored_with(body, var, &bound_vars))
            continue;
        /* An empty interval would be taken for one that has wrapped. */
        if (isolate(w, var, sum, values, literals)) nj_add_new(w, literals, is_filled);
    }
}

static nj_status solve_bounds(nj_rewriter *w, const nj_node *const *bound, const nj_node **out)
{
    const nj_node *body = nj_body(bound[0]);
    nj_nodes literals = nj_children(w, body), done = {0};
    for (uint32_t i = 0; i < body->count; i++) {
        const nj_node *lower = body->children[i];
        const nj_node *term = is_inequality(lower) ? lower->children[upper_side(lower)] : NULL;
        const nj_node *sum = term ? sum_behind(body, term) : NULL;
        for (uint32_t j = 0; sum && j < body->count && !nj_has(&done, sum); j++) {
            const nj_node *upper = body->children[j];
            if (!is_inequality(upper) || upper->children[!upper_side(upper)] != term) continue;
            const size_t count = literals.count;
            bound_addends(w, body, sum,
                          (interval){lower->children[!upper_side(lower)], upper->children[upper_side(upper)]},
                          &literals);
            if (literals.count > count) nj_add(w, &done, sum);
        }
    }
    *out = nj_with_body(w, bound[0], &literals);
    return NJ_OK;
}

const nj_rewrite nj_solve_bounds = {.name = "solve-bounds",
                                    .reason =
                                        "a variable can be sought between the bounds of its sum, once they are undone",
                                    .pattern = "(Rule|Project|Group)",
                                    .apply = solve_bounds,
                                    .once = true,
                                    .optional = true,
                                    .when = may_bound_sum};
