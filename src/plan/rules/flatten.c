/* Names the terms that are computed, so that atoms and logic relations hold only variables, constants and wildcards,
 * records are logic relations, and `ord` and `autoinc` stand alone on the right of an equality. */
#include "plan/rules/formula.h"
#include "plan/rules/rules.h"

/* One conjunction in the making. */
typedef struct flattener {
    nj_rewriter *w;
    nj_nodes literals;
    nj_node_map names; /* of the records and ordinals in it, so that atoms which share one join on it */
} flattener;

static const nj_node *name_term(flattener *f, const nj_node *term);
static void flatten_formula(flattener *f, const nj_node *formula);

static const nj_node *name_unless_wildcard(flattener *f, const nj_node *term)
{
    return term->op == NJ_ANY ? term : name_term(f, term);
}

typedef const nj_node *term_editor(flattener *f, const nj_node *term);

static const nj_node *edit_terms(flattener *f, const nj_node *node, term_editor *edit)
{
    nj_nodes terms = {0};
    for (uint32_t i = 0; i < node->count; i++) {
        const nj_node *term = edit(f, node->children[i]);
        if (term != node->children[i] && !terms.count) terms = nj_children(f->w, node);
        if (terms.count) terms.items[i] = term;
    }
    return terms.count ? nj_with_children(f->w, node, &terms) : node;
}

static const nj_node *flatten_expression(flattener *f, const nj_node *term)
{
    if (term->op == NJ_CALL) return edit_terms(f, term, flatten_expression);
    return term->op == NJ_ROUND ? term : name_term(f, term);
}

/* `record = [fields...]`, whose fields are flat. */
static const nj_node *record_literal(nj_rewriter *w, const nj_node *record, const nj_node *pack)
{
    nj_nodes terms = {0}, fields = nj_children(w, pack);
    nj_add(w, &terms, record);
    nj_add_all(w, &terms, &fields);
    return nj_make(w, NJ_LOGIC, NJ_LOGIC_RECORD, &terms);
}

static const nj_node *name_term(flattener *f, const nj_node *term)
{
    nj_rewriter *w = f->w;
    if (nj_is_simple(term)) return term;
    const nj_node *name = nj_map_get(&f->names, term);
    if (name) return name;
    name = nj_fresh(w, term->kind, term->op == NJ_PACK ? "r" : "t");
    if (term->op == NJ_PACK) {
        nj_add(w, &f->literals, record_literal(w, name, edit_terms(f, term, name_unless_wildcard)));
    } else if (term->op != NJ_ANY) {
        const nj_node *value = edit_terms(f, term, term->op == NJ_ORD ? name_term : flatten_expression);
        nj_add(w, &f->literals, NJ_MAKE(w, NJ_COMPARE, NJ_EQ, name, value));
    }
    if (!nj_holds(w->program, term, NJ_HOLDS_ANY | NJ_HOLDS_FUNCTOR)) nj_put(w, &f->names, term, name);
    return name;
}

static bool takes_wildcards(const nj_node *literal)
{
    return literal->op == NJ_ATOM || nj_is_logic(literal, NJ_LOGIC_RECORD) || nj_is_logic(literal, NJ_LOGIC_PRINT);
}

/* Computes outside a negation the parts of a pattern that hold no wildcard. */
static const nj_node *name_closed_parts(flattener *f, const nj_node *term)
{
    if (!nj_holds(f->w->program, term, NJ_HOLDS_ANY)) return name_term(f, term);
    return edit_terms(f, term, name_closed_parts);
}

/* Negates an atom or a logic relation. A wildcard that has to be named must stay inside the negation. */
static void flatten_negation(flattener *f, const nj_node *literal)
{
    nj_rewriter *w = f->w;
    literal = edit_terms(f, literal, name_closed_parts);
    bool is_flat = true;
    for (uint32_t i = 0; i < literal->count; i++)
        is_flat &= nj_is_simple(literal->children[i]) || (literal->op == NJ_ATOM && literal->children[i]->op == NJ_ANY);
    if (!is_flat) {
        flattener inner = {.w = w};
        flatten_formula(&inner, literal);
        nj_nodes outer = nj_vars_of(w, literal);
        literal = NJ_MAKE(w, NJ_PROJECT, 0, nj_make(w, NJ_LIST, 0, &outer), nj_and(w, &inner.literals));
    }
    nj_add(w, &f->literals, NJ_MAKE(w, NJ_NOT, 0, literal));
}

/* `=` or `!=` where the right side is a record or a wildcard. */
static void flatten_match(flattener *f, nj_comparison test, const nj_node *left, const nj_node *pattern)
{
    nj_rewriter *w = f->w;
    if (pattern->op == NJ_ANY || (left->op == NJ_PACK && !nj_have_like_fields(left, pattern))) {
        if ((pattern->op == NJ_ANY) != (test == NJ_EQ)) nj_add(w, &f->literals, nj_false(w));
        return;
    }
    const nj_node *formula = NULL;
    if (left->op == NJ_PACK) {
        nj_nodes fields = {0};
        for (uint32_t i = 0; i < left->count; i++)
            nj_add(w, &fields, NJ_MAKE(w, NJ_COMPARE, test, left->children[i], pattern->children[i]));
        formula = nj_make(w, test == NJ_EQ ? NJ_AND : NJ_OR, 0, &fields);
    } else {
        formula = record_literal(w, left, pattern);
        if (test == NJ_NE) formula = NJ_MAKE(w, NJ_NOT, 0, formula);
    }
    flatten_formula(f, formula);
}

static void flatten_comparison(flattener *f, const nj_node *comparison)
{
    nj_rewriter *w = f->w;
    const nj_node *left = comparison->children[0], *right = comparison->children[1];
    nj_comparison test = (nj_comparison)comparison->arg;
    bool is_match = test == NJ_EQ || test == NJ_NE;
    if (is_match && (left->op == NJ_ANY || (left->op == NJ_PACK && right->op != NJ_ANY)))
        flatten_match(f, test, right, left);
    else if (is_match && (right->op == NJ_ANY || right->op == NJ_PACK))
        flatten_match(f, test, left, right);
    else if (test == NJ_EQ && nj_is_simple(left) && (right->op == NJ_ORD || right->op == NJ_AUTOINC))
        nj_add(w, &f->literals, nj_with_child(w, comparison, 1, edit_terms(f, right, name_term)));
    else
        nj_add(w, &f->literals, edit_terms(f, comparison, flatten_expression));
}

/* The start of a fold is computed outside it, and then tells its groups apart like any other outer variable. */
static const nj_node *name_fold_start(flattener *f, const nj_node *fold)
{
    nj_rewriter *w = f->w;
    const nj_node *start = name_term(f, fold->children[fold->count - 2]);
    nj_nodes outer = nj_outer_vars(w, fold);
    nj_add_vars(w, &outer, start);
    return nj_with_child(w, nj_with_child(w, fold, fold->count - 2, start), NJ_AT_OUTER,
                         nj_make(w, NJ_LIST, 0, &outer));
}

static const nj_node *flatten_branch(flattener *f, const nj_node *branch)
{
    flattener inner = {.w = f->w};
    flatten_formula(&inner, branch);
    return nj_and(f->w, &inner.literals);
}

static void flatten_formula(flattener *f, const nj_node *formula)
{
    f->w->out_of_memory |= !formula;
    if (f->w->out_of_memory) return;
    switch (formula->op) {
    case NJ_AND:
        for (uint32_t i = 0; i < formula->count; i++) flatten_formula(f, formula->children[i]);
        return;
    case NJ_COMPARE: flatten_comparison(f, formula); return;
    case NJ_NOT:
        if (formula->children[0]->op == NJ_PROJECT) break;
        flatten_negation(f, formula->children[0]);
        return;
    case NJ_OR: formula = edit_terms(f, formula, flatten_branch); break;
    case NJ_AGGREGATE: formula = formula->arg == NJ_FOLD ? name_fold_start(f, formula) : formula; break;
    default: formula = edit_terms(f, formula, takes_wildcards(formula) ? name_unless_wildcard : name_term);
    }
    nj_add(f->w, &f->literals, formula);
}

static nj_status flatten_terms(nj_rewriter *w, const nj_node *const *bound, const nj_node **out)
{
    const nj_node *scope = bound[0];
    flattener f = {.w = w};
    flatten_formula(&f, nj_body(scope));
    if (scope->op == NJ_RULE) scope = nj_with_child(w, scope, 0, edit_terms(&f, scope->children[0], name_term));
    if (scope->op == NJ_AGGREGATE)
        scope = nj_with_child(w, scope, NJ_AT_VALUE, name_term(&f, scope->children[NJ_AT_VALUE]));
    *out = nj_with_body(w, scope, &f.literals);
    return NJ_OK;
}

const nj_rewrite nj_flatten_terms = {.name = "flatten-terms",
                                     .reason = "a computed term is a variable and a literal that defines it",
                                     .pattern = "(Rule|Aggregate|Project)",
                                     .apply = flatten_terms};
