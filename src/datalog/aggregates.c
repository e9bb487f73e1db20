/* The scopes of aggregates, as Soufflé has them. A name in an aggregate that the region around it also uses is
 *   - the same variable, if the region binds it without this aggregate, unless the aggregated value names it too;
 *   - a variable of its own, if the region binds it only with this aggregate's result;
 *   - a witness, if only the body of this min or max could bind it. The body is then repeated in the region, where
 *     it binds the witness and its value equals the result. */
#include "datalog/resolver.h"
#include "plan/logic.h"

enum { VALUE, BODY }; /* the children of an aggregate's syntax */

typedef NJ_VEC(nj_name *) name_list;

/* What one aggregate does with the names around it. */
typedef struct sharing {
    nj_region *region;
    const nj_syntax *aggregate;
    const uint64_t *bound_without, *bound_with; /* its result */
    name_list hidden, witnesses;
} sharing;

/* Whether the name stands where a formula could bind it. */
static bool may_bind(const nj_syntax *syntax, const nj_name *name)
{
    switch (syntax->form) {
    case NJ_SYN_VARIABLE: return syntax->name == name;
    case NJ_SYN_COMPARE:
        if (syntax->arg != NJ_EQ) return false;
        break;
    case NJ_SYN_RECORD:
    case NJ_SYN_BRANCH:
    case NJ_SYN_CAST:
    case NJ_SYN_ATOM:
    case NJ_SYN_LOGIC:
    case NJ_SYN_AND: break;
    default: return false;
    }
    for (uint32_t i = 0; i < syntax->count; i++)
        if (may_bind(syntax->children[i], name)) return true;
    return false;
}

/* The outermost min or max, at or below `syntax`, that could bind the name. */
static const nj_syntax *find_witnessed(const nj_syntax *syntax, const nj_name *name)
{
    if (syntax->form == NJ_SYN_AGGREGATE && may_bind(syntax->children[BODY], name))
        return syntax->arg == NJ_MIN_OF || syntax->arg == NJ_MAX_OF ? syntax : NULL;
    const nj_syntax *found = NULL;
    for (uint32_t i = 0; !found && i < syntax->count; i++) found = find_witnessed(syntax->children[i], name);
    return found;
}

static bool has_name(const name_list *list, const nj_name *name)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i] == name) return true;
    return false;
}

/* The witness of a nested min or max is found by computing that one in the region as well. */
static nj_status hoist(nj_region *region, const nj_syntax *nested)
{
    for (size_t i = 0; i < region->aggregates.count; i++)
        if (region->aggregates.items[i]->syntax == nested) return NJ_OK;
    return nj_resolve_term(region, nested, &(nj_item *){NULL});
}

static nj_status classify(sharing *s, const nj_syntax *syntax)
{
    for (uint32_t i = 0; i < syntax->count; i++) NJ_TRY(classify(s, syntax->children[i]));
    nj_name *name = syntax->name;
    nj_variable *variable = syntax->form == NJ_SYN_VARIABLE ? name->meanings[NJ_AS_VARIABLE] : NULL;
    if (!variable || has_name(&s->hidden, name) || has_name(&s->witnesses, name)) return NJ_OK;
    nj_arena *arena = s->region->rule->arena;
    const nj_item term = {.form = NJ_SYN_VARIABLE, .variable = variable};
    if (nj_is_ground(&term, s->bound_without)) {
        bool is_own = nj_mentions(s->aggregate->children[VALUE], name) && may_bind(s->aggregate->children[BODY], name);
        return is_own ? NJ_ARENA_PUSH(arena, s->hidden, name) : NJ_OK;
    }
    if (s->region->is_outermost && nj_depends_on_branch(s->region->rule, name)) return NJ_INVALID;
    if (nj_is_ground(&term, s->bound_with)) return NJ_ARENA_PUSH(arena, s->hidden, name);
    const nj_syntax *witnessed = find_witnessed(s->aggregate, name);
    if (witnessed == s->aggregate) return NJ_ARENA_PUSH(arena, s->witnesses, name);
    if (!witnessed) return NJ_OK;
    NJ_TRY(hoist(s->region, witnessed));
    return NJ_ARENA_PUSH(arena, s->hidden, name);
}

static nj_status hide(nj_rule *rule, const name_list *names)
{
    for (size_t i = 0; i < names->count; i++) NJ_TRY(nj_shadow(rule, names->items[i], NULL));
    return NJ_OK;
}

typedef struct census {
    unsigned atom_count;
    bool is_complex;
    name_list names; /* in positive atoms */
} census;

static nj_status take_census(nj_arena *arena, census *c, const nj_syntax *syntax, bool is_negated, bool is_in_atom)
{
    c->atom_count += syntax->form == NJ_SYN_ATOM && !is_negated;
    c->is_complex |= syntax->form == NJ_SYN_AGGREGATE || syntax->form == NJ_SYN_RANGE || c->atom_count > 1;
    if (syntax->form == NJ_SYN_VARIABLE && is_in_atom && !c->is_complex) {
        c->is_complex = has_name(&c->names, syntax->name);
        return NJ_ARENA_PUSH(arena, c->names, syntax->name);
    }
    for (uint32_t i = 0; i < syntax->count; i++)
        NJ_TRY(take_census(arena, c, syntax->children[i], is_negated != (syntax->form == NJ_SYN_NOT),
                           is_in_atom || (syntax->form == NJ_SYN_ATOM && !is_negated)));
    return NJ_OK;
}

/* Adds to `list` each variable below `item` whose index is from `first` up to `end`, once. The values of a range
 * are not told apart unless they are given a name. */
static nj_status collect(nj_rule *rule, nj_item *item, unsigned first, unsigned end, nj_items *list)
{
    for (uint32_t i = 0; i < item->count; i++) NJ_TRY(collect(rule, item->children[i], first, end, list));
    if (item->form != NJ_SYN_VARIABLE || item->syntax->form == NJ_SYN_RANGE) return NJ_OK;
    if (item->variable->index < first || item->variable->index >= end) return NJ_OK;
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i]->variable == item->variable) return NJ_OK;
    return NJ_ARENA_PUSH(rule->arena, *list, item);
}

static nj_status list_variables(nj_rule *rule, nj_item *aggregate, int slot, unsigned first, unsigned end)
{
    nj_items list = {0};
    NJ_TRY(collect(rule, aggregate->children[NJ_AGG_BODY], first, end, &list));
    NJ_TRY(collect(rule, aggregate->children[NJ_AGG_VALUE], first, end, &list));
    aggregate->children[slot] = nj_item_new(rule, NJ_SYN_LIST, 0, aggregate->syntax, list.items, list.count);
    return aggregate->children[slot] ? NJ_OK : NJ_NOMEM;
}

/* Resolves the aggregate's body and value in `inner`. Its own variables end at `*end`. */
static nj_status resolve_inside(nj_region *inner, const nj_syntax *aggregate, nj_item **value, unsigned *end)
{
    inner->first_variable = inner->rule->variable_count;
    NJ_TRY(nj_resolve_literals(inner, aggregate->children[BODY], false));
    NJ_TRY(nj_resolve_term(inner, aggregate->children[VALUE], value));
    *end = inner->rule->variable_count;
    return nj_region_finish(inner);
}

/* Soufflé aggregates over the rows of a lone atom, but otherwise over the distinct values of the named variables. */
static nj_status close_aggregate(const sharing *s, nj_item *aggregate)
{
    nj_rule *rule = s->region->rule;
    census c = {0};
    for (int part = VALUE; part <= BODY; part++)
        NJ_TRY(take_census(rule->arena, &c, s->aggregate->children[part], false, false));
    bool is_extreme = aggregate->arg == NJ_MIN_OF || aggregate->arg == NJ_MAX_OF;
    nj_region inner = {.rule = rule, .counts_wildcards = !c.is_complex && !is_extreme};
    size_t shadow_count = rule->shadows.count;
    unsigned end = 0;
    NJ_TRY(hide(rule, &s->hidden));
    NJ_TRY(hide(rule, &s->witnesses));
    NJ_TRY(resolve_inside(&inner, s->aggregate, &aggregate->children[NJ_AGG_VALUE], &end));
    nj_unshadow(rule, shadow_count);
    if (!(aggregate->children[NJ_AGG_BODY] = nj_region_body(&inner, s->aggregate))) return NJ_NOMEM;
    NJ_TRY(list_variables(rule, aggregate, NJ_AGG_OUTER, 0, inner.first_variable));
    return list_variables(rule, aggregate, NJ_AGG_INNER, inner.first_variable, end);
}

static nj_status bind_witnesses(const sharing *s, nj_item *result, nj_region *to)
{
    nj_rule *rule = s->region->rule;
    nj_region copy = {.rule = rule};
    size_t shadow_count = rule->shadows.count;
    nj_item *value = NULL;
    NJ_TRY(hide(rule, &s->hidden));
    NJ_TRY(resolve_inside(&copy, s->aggregate, &value, &(unsigned){0}));
    nj_unshadow(rule, shadow_count);
    for (size_t i = 0; i < copy.literals.count; i++) NJ_TRY(nj_region_add(to, copy.literals.items[i]));
    return nj_region_add(to, NJ_ITEM(rule, NJ_SYN_COMPARE, NJ_EQ, s->aggregate, value, result));
}

nj_status nj_region_ground(nj_region *region, const nj_item *excluded, uint64_t **state)
{
    nj_items results = {0};
    for (size_t i = 0; i < region->aggregates.count; i++) {
        const nj_item *aggregate = region->aggregates.items[i];
        if (aggregate != excluded)
            NJ_TRY(NJ_ARENA_PUSH(region->rule->arena, results, aggregate->children[NJ_AGG_RESULT]));
    }
    nj_item *body = nj_region_body(region, region->rule->syntax);
    return body ? nj_ground(region->rule, body, region->first_variable, &results, state) : NJ_NOMEM;
}

nj_status nj_region_finish(nj_region *region)
{
    NJ_TRY(nj_settle_lattices(region));
    nj_region added = {.rule =
                           region->rule}; /* kept apart, so that one aggregate's scope does not depend on another's */
    uint64_t *bound_with = NULL, *bound_without = NULL;
    if (region->aggregates.count) NJ_TRY(nj_region_ground(region, NULL, &bound_with));
    for (size_t i = 0; i < region->aggregates.count; i++) {
        nj_item *aggregate = region->aggregates.items[i];
        NJ_TRY(nj_check_interrupt(region->rule->cx));
        NJ_TRY(nj_region_ground(region, aggregate, &bound_without));
        sharing s = {
            .region = region, .aggregate = aggregate->syntax, .bound_without = bound_without, .bound_with = bound_with};
        for (int part = VALUE; part <= BODY; part++) NJ_TRY(classify(&s, s.aggregate->children[part]));
        NJ_TRY(close_aggregate(&s, aggregate));
        NJ_TRY(nj_region_add(&added, aggregate));
        if (s.witnesses.count) NJ_TRY(bind_witnesses(&s, aggregate->children[NJ_AGG_RESULT], &added));
    }
    for (size_t i = 0; i < added.literals.count; i++) NJ_TRY(nj_region_add(region, added.literals.items[i]));
    return NJ_OK;
}
