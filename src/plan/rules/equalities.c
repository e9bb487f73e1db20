/* Uses equalities: to do without variables, to match records field by field, and to seek in either direction. */
#include "plan/rules/binding.h"
#include "plan/rules/rules.h"

static bool equates_simple_terms(const nj_node *literal)
{
    return nj_is_equality(literal) && nj_is_simple(literal->children[0]) && nj_is_simple(literal->children[1]);
}

static bool has_simple_equality(const nj_node *const *bound)
{
    return nj_body_has(bound[0], equates_simple_terms);
}

static const nj_node *representative(const nj_node_map *replacements, const nj_node *term)
{
    for (const nj_node *next = NULL; (next = nj_map_get(replacements, term));) term = next;
    return term;
}

static const nj_node *to_representative(nj_rewriter *w, const nj_node *node, void *replacements)
{
    (void)w;
    return node->op == NJ_VAR ? representative(replacements, node) : NULL;
}

static nj_status substitute_equalities(nj_rewriter *w, const nj_node *const *bound, const nj_node **out)
{
    nj_nodes outer = nj_outer_vars(w, bound[0]), literals = nj_conjuncts(w, nj_body(bound[0])), kept = {0};
    nj_node_map replacements = {0};
    for (size_t i = 0; i < literals.count; i++) {
        const nj_node *literal = literals.items[i];
        if (equates_simple_terms(literal)) {
            const nj_node *a = representative(&replacements, literal->children[0]);
            const nj_node *b = representative(&replacements, literal->children[1]);
            bool a_may_go = a->op == NJ_VAR && !nj_has(&outer, a), b_may_go = b->op == NJ_VAR && !nj_has(&outer, b);
            if (a == b) continue;
            if (a_may_go || b_may_go) {
                bool a_goes = a_may_go && (!b_may_go || nj_node_order(w->program, a, b) > 0);
                nj_put(w, &replacements, a_goes ? a : b, a_goes ? b : a);
                continue;
            }
        }
        nj_add(w, &kept, literal);
    }
    *out = nj_edit(w, nj_with_body(w, bound[0], &kept), to_representative, &replacements);
    return NJ_OK;
}

const nj_rewrite nj_substitute_equalities = {.name = "substitute-equalities",
                                             .reason = "a variable that equals another, or a constant, is that one",
                                             .pattern = "(Rule|Aggregate|Project)",
                                             .apply = substitute_equalities,
                                             .when = has_simple_equality};

static bool is_record(const nj_node *literal)
{
    return nj_is_logic(literal, NJ_LOGIC_RECORD);
}

static bool has_record(const nj_node *const *bound)
{
    return nj_body_has(bound[0], is_record);
}

/* One pattern that says what two for the same record do, with the equalities that it adds to `literals`. */
static const nj_node *unify(nj_rewriter *w, const nj_node *a, const nj_node *b, nj_nodes *literals)
{
    for (uint32_t i = 1; i < a->count; i++) {
        if (a->children[i]->op == NJ_ANY)
            a = nj_with_child(w, a, i, b->children[i]);
        else if (b->children[i]->op != NJ_ANY && b->children[i] != a->children[i])
            nj_add(w, literals, NJ_MAKE(w, NJ_COMPARE, NJ_EQ, a->children[i], b->children[i]));
    }
    return a;
}

static nj_status unify_records(nj_rewriter *w, const nj_node *const *bound, const nj_node **out)
{
    nj_nodes literals = nj_conjuncts(w, nj_body(bound[0])), kept = {0};
    for (size_t i = 0; i < literals.count; i++) {
        const nj_node *literal = literals.items[i], *record = is_record(literal) ? literal->children[0] : NULL;
        if (record && record->op == NJ_VAR && nj_count_uses(bound[0], record) == 1) continue;
        size_t same = record ? 0 : kept.count;
        while (same < kept.count && !(is_record(kept.items[same]) && kept.items[same]->children[0] == record &&
                                      nj_have_like_fields(kept.items[same], literal)))
            same++;
        if (same == kept.count) {
            nj_add(w, &kept, literal);
        } else {
            const nj_node *unified = unify(w, kept.items[same], literal, &kept);
            kept.items[same] = unified;
        }
    }
    *out = nj_with_body(w, bound[0], &kept);
    return NJ_OK;
}

const nj_rewrite nj_unify_records = {.name = "unify-records",
                                     .reason =
                                         "equal records have equal fields, and one that is not used always exists",
                                     .pattern = "(Rule|Aggregate|Project)",
                                     .apply = unify_records,
                                     .when = has_record};

static bool equates_sum(const nj_node *literal)
{
    return nj_is_equality(literal) &&
           (nj_is_integer_sum(literal->children[0]) || nj_is_integer_sum(literal->children[1]));
}

static bool has_sum(const nj_node *const *bound)
{
    return nj_body_has(bound[0], equates_sum);
}

typedef struct equation {
    const nj_node *literal;
    nj_nodes stored; /* the variables of atoms */
    nj_nodes *solved;
} equation;

/* Given that `term` equals `value`, solves for the variables that only sums and differences part from it. */
static void isolate(nj_rewriter *w, const equation *e, const nj_node *term, const nj_node *value)
{
    if (term->op == NJ_VAR && nj_has(&e->stored, term) && nj_count_uses(e->literal, term) == 1)
        nj_add_new(w, e->solved, NJ_MAKE(w, NJ_COMPARE, NJ_EQ, term, value));
    if (!nj_is_integer_sum(term)) return;
    nj_algebra *algebra = NJ_ALGEBRA(w);
    const nj_node *left = term->children[0], *right = term->children[term->count - 1];
    if (term->arg == NJ_FN_NEGATE) {
        isolate(w, e, left, NJ_TERM(algebra, NJ_CALL, term->kind, NJ_FN_NEGATE, value));
    } else if (term->arg == NJ_FN_ADD) {
        isolate(w, e, left, NJ_TERM(algebra, NJ_CALL, term->kind, NJ_FN_SUBTRACT, value, right));
        isolate(w, e, right, NJ_TERM(algebra, NJ_CALL, term->kind, NJ_FN_SUBTRACT, value, left));
    } else {
        isolate(w, e, left, NJ_TERM(algebra, NJ_CALL, term->kind, NJ_FN_ADD, value, right));
        isolate(w, e, right, NJ_TERM(algebra, NJ_CALL, term->kind, NJ_FN_SUBTRACT, left, value));
    }
}

static nj_status solve_equalities(nj_rewriter *w, const nj_node *const *bound, const nj_node **out)
{
    const nj_node *body = nj_body(bound[0]);
    nj_nodes literals = nj_children(w, body);
    equation e = {.solved = &literals};
    size_t atom_count = 0;
    for (uint32_t i = 0; i < body->count; i++) {
        nj_op op = body->children[i]->op;
        if (op != NJ_ATOM && op < NJ_PROJECT) continue;
        nj_add_vars(w, &e.stored, body->children[i]);
        atom_count++;
    }
    for (uint32_t i = 0; atom_count > 1 && i < body->count; i++) {
        e.literal = body->children[i];
        if (!equates_sum(e.literal) || nj_holds(w->program, e.literal, NJ_HOLDS_PARTIAL)) continue;
        for (int side = 0; side < 2; side++) {
            const nj_node *term = e.literal->children[side], *value = e.literal->children[!side];
            /* `t = x + 1` is of no use the other way round if no other literal can give t. */
            if (nj_is_integer_sum(term) && (value->op != NJ_VAR || nj_count_uses(body, value) > 1))
                isolate(w, &e, term, value);
        }
    }
    *out = nj_with_body(w, bound[0], &literals);
    return NJ_OK;
}

const nj_rewrite nj_solve_equalities = {.name = "solve-equalities",
                                        .reason = "an integer sum can be undone, so either side can seek the other",
                                        .pattern = "(Rule|Project|Group)",
                                        .apply = solve_equalities,
                                        .once = true,
                                        .optional = true,
                                        .when = has_sum};
