/* Finds a count of what two sets share, and marks it for the counting accumulator; see NJ_GROUP in algebra.h. */
#include "plan/join_order.h"
#include "plan/planner.h"
#include "plan/rules/binding.h"
#include "plan/rules/rules.h"

typedef struct overlap {
    nj_rewriter *w;
    const nj_node *sets[2], *element;
    nj_nodes sides[2]; /* the literals that say what each set holds */
    nj_nodes hoisted;  /* comparisons of the two sets */
    bool is_known_to_share;
} overlap;

static bool is_count(const nj_node *literal)
{
    return literal->op == NJ_GROUP && literal->arg == NJ_COUNT_OF &&
           literal->children[NJ_AT_RESULT]->kind == NJ_NUMBER && literal->children[NJ_AT_OUTER]->count == 2 &&
           literal->children[NJ_AT_INNER]->count == 1 && !nj_counts_shared(literal);
}

static bool has_count(const nj_node *const *bound)
{
    return nj_body_has(bound[0], is_count);
}

/* The least count that the literal allows, or 0. `*allows_more` is whether it allows all that are greater. */
static nj_key least_allowed(const nj_node *literal, const nj_node *count, bool *allows_more)
{
    if (literal->op != NJ_COMPARE) return 0;
    bool is_mirrored = literal->children[1] == count;
    const nj_node *limit = literal->children[!is_mirrored];
    if (count->op != NJ_VAR || literal->children[is_mirrored] != count || limit->op != NJ_CONST ||
        limit->arg == INT64_MAX)
        return 0;
    *allows_more = literal->arg != NJ_EQ;
    if (literal->arg == NJ_EQ || literal->arg == (is_mirrored ? NJ_LE : NJ_GE)) return limit->arg;
    if (literal->arg == NJ_NE) return limit->arg == 0;
    return literal->arg == (is_mirrored ? NJ_LT : NJ_GT) ? limit->arg + 1 : 0;
}

/* `around` is the AND that the node is a literal of, or NULL. */
static nj_key least_read(const nj_node *node, const nj_node *around, int64_t relation)
{
    bool reads = node->op == NJ_ATOM && node->arg == relation;
    nj_key least = reads ? 1 : INT64_MAX;
    for (uint32_t i = 0; reads && around && i < around->count; i++)
        least = NJ_MAX(least, least_allowed(around->children[i], node->children[node->count - 1], &(bool){false}));
    for (uint32_t i = node->op == NJ_RULE; i < node->count; i++) {
        nj_key below = least_read(node->children[i], node->op == NJ_AND ? node : NULL, relation);
        least = NJ_MIN(least, below);
    }
    return least;
}

nj_key nj_least_count_read(const nj_program *program, int64_t relation)
{
    nj_key least = INT64_MAX;
    for (size_t i = 0; i < program->strata.count && !program->is_live; i++) {
        nj_key read = least_read(program->strata.items[i], NULL, relation);
        least = NJ_MIN(least, read);
    }
    return least == INT64_MAX ? 1 : least;
}

/* Such a test keeps a good share of all pairs, so nothing is lost by making it last. */
static bool orders_the_sets(const overlap *o, const nj_node *literal)
{
    if (literal->op != NJ_COMPARE || literal->arg == NJ_EQ) return false;
    bool is_mirrored = literal->children[0] == o->sets[1];
    return literal->children[is_mirrored] == o->sets[0] && literal->children[!is_mirrored] == o->sets[1];
}

static bool shows(const overlap *o, const nj_node *literal, const nj_node *var)
{
    nj_nodes vars = nj_vars_of(o->w, literal);
    return nj_has(&vars, var);
}

static bool divide_body(overlap *o, const nj_node *body, const nj_node *domain)
{
    for (uint32_t i = 0; i < body->count; i++) {
        const nj_node *literal = body->children[i];
        if (literal == domain) continue;
        bool has_first = shows(o, literal, o->sets[0]), has_second = shows(o, literal, o->sets[1]);
        if (has_first && has_second && !orders_the_sets(o, literal)) return false;
        if (has_first && has_second) nj_add(o->w, &o->hoisted, literal);
        if (!has_second) nj_add(o->w, &o->sides[0], literal);
        if (!has_first) nj_add(o->w, &o->sides[1], literal);
    }
    for (unsigned side = 0; side < 2; side++) {
        nj_nodes wanted = {0};
        bool has_membership = false;
        nj_add(o->w, &wanted, o->sets[side]);
        nj_add(o->w, &wanted, o->element);
        for (size_t i = 0; i < o->sides[side].count; i++) {
            const nj_node *literal = o->sides[side].items[i];
            nj_nodes vars = nj_vars_of(o->w, literal);
            has_membership |= nj_is_stored(literal) && nj_has_all(&vars, &wanted);
        }
        if (!has_membership) return false;
    }
    return true;
}

/* Drops from a domain the literals of `var` if they only say that the sets share something, as the body does. */
static void drop_sharing(overlap *o, const nj_node *var, nj_nodes *literals)
{
    nj_rewriter *w = o->w;
    nj_node_map renaming = {0};
    nj_nodes others = {0}, renamed = {0};
    nj_put(w, &renaming, var, o->element);
    for (size_t i = 0; i < literals->count; i++) {
        const nj_node *literal = literals->items[i];
        if (!shows(o, literal, var)) {
            nj_add(w, &others, literal);
            continue;
        }
        literal = nj_replace(w, literal, &renaming);
        if (!nj_has(&o->sides[0], literal) && !nj_has(&o->sides[1], literal)) return;
        nj_add(w, &renamed, literal);
    }
    *literals = others;
    o->is_known_to_share |= nj_has_all(&renamed, &o->sides[0]) && nj_has_all(&renamed, &o->sides[1]);
}

/* The literals that a chain of variables ties to `set`, whose variables end up in `vars`. */
static nj_nodes tied_to(const overlap *o, const nj_nodes *literals, const nj_node *set, nj_nodes *vars)
{
    nj_nodes tied = {0};
    nj_add(o->w, vars, set);
    for (size_t at = 0; at < vars->count; at++)
        for (size_t i = 0; i < literals->count; i++)
            if (!nj_has(&tied, literals->items[i]) && shows(o, literals->items[i], vars->items[at])) {
                nj_add(o->w, &tied, literals->items[i]);
                nj_add_vars(o->w, vars, literals->items[i]);
            }
    return tied;
}

/* Gives each side the part of the domain that restricts its sets. False if the domain picks out pairs, as a graph's
 * edges do: counting only those may then be far cheaper. */
static bool divide_domain(overlap *o, const nj_node *domain)
{
    nj_rewriter *w = o->w;
    nj_nodes literals = {0}, all = nj_conjuncts(w, nj_body(domain)), vars = nj_vars_of(w, nj_body(domain));
    for (size_t i = 0; i < all.count; i++)
        if (!orders_the_sets(o, all.items[i])) nj_add(w, &literals, all.items[i]);
    for (size_t i = 0; i < vars.count; i++)
        if (vars.items[i] != o->sets[0] && vars.items[i] != o->sets[1]) drop_sharing(o, vars.items[i], &literals);
    for (unsigned side = 0; side < 2; side++) {
        nj_nodes tied_vars = {0}, tied = tied_to(o, &literals, o->sets[side], &tied_vars);
        if (nj_has(&tied_vars, o->sets[!side]) || nj_has(&tied_vars, o->element)) return false;
        nj_add_all(w, &o->sides[side], &tied);
    }
    return true;
}

static const nj_node *side_of(const overlap *o, unsigned side)
{
    nj_rewriter *w = o->w;
    const nj_node *columns =
        side ? NJ_MAKE(w, NJ_LIST, 0, o->element, o->sets[1]) : NJ_MAKE(w, NJ_LIST, 0, o->sets[0], o->element);
    return NJ_MAKE(w, NJ_PROJECT, NJ_SAME_ORDER, columns, nj_and(w, &o->sides[side]));
}

/* Replaces the count at `literals->items[at]`, and returns whether it did. */
static bool mark_count(nj_rewriter *w, const nj_node *scope, nj_nodes *literals, size_t at)
{
    const nj_node *group = literals->items[at], *const *sets = group->children[NJ_AT_OUTER]->children;
    const nj_node *count = group->children[NJ_AT_RESULT], *domain = group->children[NJ_AT_DOMAIN];
    overlap o = {.w = w, .sets = {sets[0], sets[1]}, .element = group->children[NJ_AT_INNER]->children[0]};
    if (nj_holds(w->program, group, NJ_HOLDS_PARTIAL | NJ_HOLDS_TIMING | NJ_HOLDS_GENERATOR)) return false;
    if (!divide_body(&o, nj_body(group), domain) || (domain->op == NJ_PROJECT && !divide_domain(&o, domain)))
        return false;
    nj_key least = 0;
    bool allows_more = false;
    for (size_t i = 0; i < literals->count; i++)
        least = NJ_MAX(least, least_allowed(literals->items[i], count, &allows_more));
    if (!least && domain->op == NJ_PROJECT && (!o.is_known_to_share || o.hoisted.count)) return false;

    const nj_node *threshold = nj_const(NJ_ALGEBRA(w), NJ_NUMBER, NJ_MAX(least, 1));
    bool may_stop = least && allows_more && nj_count_uses(scope, count) == 2;
    group = nj_with_child(w, group, NJ_AT_BODY, NJ_MAKE(w, NJ_AND, 0, side_of(&o, 0), side_of(&o, 1)));
    literals->items[at] =
        nj_with_child(w, group, NJ_AT_DOMAIN,
                      may_stop ? NJ_MAKE(w, NJ_LIST, 0, threshold, threshold) : NJ_MAKE(w, NJ_LIST, 0, threshold));
    nj_add_all(w, literals, &o.hoisted);
    return true;
}

static nj_status count_shared(nj_rewriter *w, const nj_node *const *bound, const nj_node **out)
{
    if (w->program->is_live) return NJ_OK; /* there a count is kept up by its changes */
    nj_nodes literals = nj_conjuncts(w, nj_body(bound[0]));
    bool has_changed = false;
    for (size_t i = 0; i < literals.count; i++)
        if (is_count(literals.items[i])) has_changed |= mark_count(w, bound[0], &literals, i);
    if (has_changed) *out = nj_with_body(w, bound[0], &literals);
    return NJ_OK;
}

const nj_rewrite nj_count_shared = {.name = "count-shared",
                                    .reason = "the pairs of sets that share enough elements are a matrix product",
                                    .pattern = "(Rule|Project|Group)",
                                    .apply = count_shared,
                                    .optional = true,
                                    .when = has_count};
