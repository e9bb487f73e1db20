/* Moves negation inwards, until it stands before an atom, a logic relation or a PROJECT. Front ends put no aggregate
 * under a negation.
 *
 * Until decorrelation `!project(vs) : { F }` says that no values of F's other variables satisfy F; F need not bind vs.
 */
#include "plan/rules/formula.h"
#include "plan/rules/rules.h"

static nj_status cancel_negations(nj_rewriter *w, const nj_node *const *bound, const nj_node **out)
{
    (void)w;
    *out = bound[2]->op == NJ_PROJECT ? nj_body(bound[2]) : bound[2];
    return NJ_OK;
}

const nj_rewrite nj_cancel_negations = {.name = "cancel-negations",
                                        .reason = "two negations cancel",
                                        .pattern = "(Not (Not _))",
                                        .apply = cancel_negations};

static nj_status negate_comparison(nj_rewriter *w, const nj_node *const *bound, const nj_node **out)
{
    static const nj_comparison opposite[] = {
        [NJ_EQ] = NJ_NE, [NJ_NE] = NJ_EQ, [NJ_LT] = NJ_GE, [NJ_LE] = NJ_GT, [NJ_GT] = NJ_LE, [NJ_GE] = NJ_LT};
    *out = NJ_MAKE(w, NJ_COMPARE, opposite[bound[1]->arg], bound[2], bound[3]);
    return NJ_OK;
}

const nj_rewrite nj_negate_comparison = {.name = "negate-comparison",
                                         .reason = "keys are totally ordered, so each comparison has an opposite",
                                         .pattern = "(Not (Compare _ _))",
                                         .apply = negate_comparison};

/* De Morgan's law would part a call that may fail from its guard. */
static bool needs_guards(nj_rewriter *w, const nj_node *formula)
{
    return nj_conjuncts(w, formula).count > 1 && nj_holds(w->program, formula, NJ_HOLDS_PARTIAL);
}

static nj_status push_negation(nj_rewriter *w, const nj_node *const *bound, const nj_node **out)
{
    const nj_node *formula = bound[1];
    if (needs_guards(w, formula)) {
        nj_nodes vars = nj_vars_of(w, formula);
        *out = NJ_MAKE(w, NJ_NOT, 0, NJ_MAKE(w, NJ_PROJECT, 0, nj_make(w, NJ_LIST, 0, &vars), formula));
        return NJ_OK;
    }
    nj_nodes parts = formula->op == NJ_AND ? nj_conjuncts(w, formula) : nj_children(w, formula), negated = {0};
    for (size_t i = 0; i < parts.count; i++) nj_add(w, &negated, NJ_MAKE(w, NJ_NOT, 0, parts.items[i]));
    *out = nj_make(w, formula->op == NJ_AND && parts.count != 1 ? NJ_OR : NJ_AND, 0, &negated);
    return NJ_OK;
}

const nj_rewrite nj_push_negation = {
    .name = "push-negation", .reason = "De Morgan's laws", .pattern = "(Not (And|Or))", .apply = push_negation};

/* The atom with wildcards for the variables that are not `outer`, or NULL if one of those is repeated or in a term. */
static const nj_node *blank_locals(nj_rewriter *w, const nj_node *atom, const nj_nodes *outer)
{
    nj_nodes terms = nj_children(w, atom);
    for (size_t i = 0; i < terms.count; i++) {
        const nj_node *term = terms.items[i];
        nj_nodes vars = nj_vars_of(w, term);
        if (nj_has_all(outer, &vars)) continue;
        if (term->op != NJ_VAR) return NULL;
        for (size_t other = i + 1; other < terms.count; other++)
            if (nj_node_contains(terms.items[other], term)) return NULL;
        terms.items[i] = nj_any(NJ_ALGEBRA(w), term->kind);
        w->out_of_memory |= !terms.items[i];
    }
    return nj_with_children(w, atom, &terms);
}

static nj_status open_negation(nj_rewriter *w, const nj_node *const *bound, const nj_node **out)
{
    const nj_node *body = nj_body(bound[1]);
    nj_nodes outer = nj_outer_vars(w, bound[1]), vars = nj_vars_of(w, body), literals = nj_conjuncts(w, body);
    if (literals.count == 1 && literals.items[0]->op == NJ_ATOM) {
        const nj_node *atom = blank_locals(w, literals.items[0], &outer);
        if (atom) *out = NJ_MAKE(w, NJ_NOT, 0, atom);
        return NJ_OK;
    }
    if (!nj_has_all(&outer, &vars) || nj_holds(w->program, body, NJ_HOLDS_AGGREGATE | NJ_HOLDS_PRINT)) return NJ_OK;
    if (!needs_guards(w, body)) *out = NJ_MAKE(w, NJ_NOT, 0, body);
    return NJ_OK;
}

const nj_rewrite nj_open_negation = {.name = "open-negation",
                                     .reason = "a negated formula without variables of its own is a plain test",
                                     .pattern = "(Not (Project))",
                                     .apply = open_negation};
