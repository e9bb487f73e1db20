/* Checks subtypes and unions. The state holds, for each variable, the set of atoms that its values may lie in (see
 * nj_datatype). Constants and the results of intrinsic functors fit any type of their kind, so a variable that no
 * declaration has narrowed, which bit 0 shows, does too. */
#include "datalog/rule.h"

static const nj_datatype *declared_type(const nj_item *term)
{
    if (term->form == NJ_SYN_CAST) return term->type;
    return term->form == NJ_SYN_FUNCTOR ? term->functor->types[term->count] : NULL;
}

/* NULL if the term fits any type. */
static const uint64_t *set_of(const nj_flow *flow, const nj_item *term, const uint64_t *state)
{
    const nj_datatype *type = declared_type(term);
    if (term->form != NJ_SYN_VARIABLE) return type ? type->set : NULL;
    const uint64_t *set = state + term->variable->index * flow->rule->loader->set_words;
    return *set & 1 ? NULL : set;
}

static const char *name_of(const nj_loader *loader, const uint64_t *set)
{
    const nj_datatype *best = NULL;
    for (size_t i = 0; i < loader->types.count; i++) {
        const nj_datatype *type = loader->types.items[i];
        bool holds_it = type->set, is_tighter = true;
        for (size_t word = 0; holds_it && word < loader->set_words; word++) {
            holds_it = !(set[word] & ~type->set[word]);
            is_tighter &= !best || !(type->set[word] & ~best->set[word]);
        }
        if (holds_it && is_tighter && (!best || memcmp(type->set, best->set, loader->set_words * sizeof *set) != 0))
            best = type;
    }
    return best ? best->name : "?";
}

static nj_status narrow(nj_flow *flow, const nj_item *term, const uint64_t *wanted, uint64_t *state)
{
    nj_rule *rule = flow->rule;
    size_t words = rule->loader->set_words;
    const uint64_t *set = set_of(flow, term, state);
    if (!wanted) return NJ_OK;
    bool overlaps = !set;
    for (size_t word = 0; !overlaps && word < words; word++) overlaps = set[word] & wanted[word];
    if (!overlaps) {
        const char *other = name_of(rule->loader, wanted);
        nj_fail_on(rule, term, "type-mismatch", "cannot be both of type \"%s\" and of type \"%s\"",
                   name_of(rule->loader, set), other);
        return nj_hint(rule->cx, "The two have no value in common. If that is meant, write as(..., %s).", other);
    }
    if (term->form == NJ_SYN_VARIABLE) nj_flow_narrow(flow, state + term->variable->index * words, wanted, words);
    return NJ_OK;
}

static nj_status narrow_together(nj_flow *flow, const nj_item *a, const nj_item *b, uint64_t *state)
{
    NJ_TRY(narrow(flow, b, set_of(flow, a, state), state));
    return narrow(flow, a, set_of(flow, b, state), state);
}

/* Fields and arguments are narrowed wherever they stand, but columns only in a positive atom of the body. */
static nj_status visit(nj_flow *flow, nj_item *item, bool is_negated, uint64_t *state)
{
    nj_datatype *const *types = NULL;
    if (item->form == NJ_SYN_ATOM && !is_negated) types = item->relation->columns;
    if (item->form == NJ_SYN_BRANCH) types = item->branch->fields;
    if (item->form == NJ_SYN_FUNCTOR) types = item->functor->types;
    if (item->form == NJ_SYN_RECORD && nj_class_of(item)->type) types = nj_class_of(item)->type->parts;
    for (uint32_t i = 0; i < item->count; i++) {
        if (types) NJ_TRY(narrow(flow, item->children[i], types[i]->set, state));
        NJ_TRY(visit(flow, item->children[i], is_negated != (item->form == NJ_SYN_NOT), state));
    }
    if (item->form == NJ_SYN_COMPARE) return narrow_together(flow, item->children[0], item->children[1], state);
    if (item->form != NJ_SYN_AGGREGATE) return NJ_OK;
    const nj_item *result = item->children[NJ_AGG_RESULT];
    if (item->arg == NJ_FOLD) return narrow(flow, result, item->functor->types[2]->set, state);
    return narrow_together(flow, result, item->children[NJ_AGG_VALUE], state);
}

nj_status nj_rule_check_subtypes(nj_rule *rule)
{
    const nj_loader *loader = rule->loader;
    if (!loader->set_words) return NJ_OK;
    nj_flow flow = {.rule = rule, .state_words = rule->variable_count * loader->set_words, .visit = visit};
    uint64_t *state = NJ_NEW_ARRAY(rule->arena, uint64_t, flow.state_words);
    if (!state) return NJ_NOMEM;
    memset(state, 0xFF, flow.state_words * sizeof *state);
    NJ_TRY(visit(&flow, rule->head, true, state));
    NJ_TRY(nj_flow_run(&flow, rule->body, state));

    const nj_relation_info *relation = rule->head->relation;
    for (uint32_t i = 0; !loader->is_legacy && i < rule->head->count; i++) {
        const nj_item *term = rule->head->children[i];
        const nj_datatype *type = relation->columns[i];
        const uint64_t *set = set_of(&flow, term, state);
        for (size_t word = 0; set && type->set && word < loader->set_words; word++) {
            if (!(set[word] & ~type->set[word])) continue;
            nj_fail_on(rule, term, "type-mismatch", "is of type \"%s\", but \"%s\" of \"%s\" is of type \"%s\"",
                       name_of(loader, set), relation->decl->columns[i].name, relation->decl->name, type->name);
            return nj_hint(rule->cx, "If its values do belong there, write as(..., %s).", type->name);
        }
    }
    return NJ_OK;
}
