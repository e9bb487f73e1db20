/* What a term in a lattice column of a body atom means. A row holds the value v, which stands for all those below it:
 *   - a term t that is bound elsewhere matches if Glb(v, t) = t;
 *   - a variable that only such columns bind is the Glb of their values, which must not be Bottom if there are several;
 *   - a negated atom holds if there is no row, or if Glb(v, t) is Bottom. */
#include "datalog/resolver.h"

static nj_status lack(nj_rule *rule, const nj_datatype *type, const nj_item *term, const char *part)
{
    nj_fail_at(rule->cx, term->syntax->span, "bad-lattice", "this needs a %s in the lattice of \"%s\"", part,
               type->name);
    return NJ_INVALID;
}

static nj_status meet(nj_rule *rule, const nj_datatype *type, nj_item *a, nj_item *b, nj_item **out)
{
    if (!type->lattice->greatest_lower_bound) return lack(rule, type, a, "Glb");
    if (!(*out = NJ_ITEM(rule, NJ_SYN_FUNCTOR, 0, a->syntax, a, b))) return NJ_NOMEM;
    (*out)->functor = type->lattice->greatest_lower_bound;
    return NJ_OK;
}

static nj_status compare_with_bottom(nj_region *region, const nj_datatype *type, nj_comparison comparison,
                                     nj_item *term, nj_item **out)
{
    nj_rule *rule = region->rule;
    if (!type->lattice->bottom) return lack(rule, type, term, "Bottom");
    const nj_scope *scope = rule->scope;
    nj_item *bottom = NULL;
    rule->scope = type->lattice->scope;
    NJ_TRY(nj_resolve_term(region, type->lattice->bottom, &bottom));
    rule->scope = scope;
    return (*out = NJ_ITEM(rule, NJ_SYN_COMPARE, comparison, term->syntax, term, bottom)) ? NJ_OK : NJ_NOMEM;
}

/* The atom with `value` in one column and wildcards in the other lattice columns. */
static nj_item *blank_out(nj_rule *rule, const nj_item *atom, unsigned column, nj_item *value)
{
    nj_item *copy = nj_item_new(rule, NJ_SYN_ATOM, 0, atom->syntax, atom->children, atom->count);
    if (!copy) return NULL;
    copy->relation = atom->relation;
    for (unsigned i = atom->relation->decl->lattice_columns.items[0].column; i < atom->count; i++) {
        copy->children[i] = i == column ? value : nj_item_new(rule, NJ_SYN_WILDCARD, 0, atom->syntax, NULL, 0);
        if (!copy->children[i]) return NULL;
    }
    return copy;
}

nj_status nj_add_lattice_atom(nj_region *region, nj_item *atom, bool is_negated)
{
    nj_rule *rule = region->rule;
    nj_region cases = {.rule = rule};
    if (is_negated)
        NJ_TRY(nj_region_add(&cases,
                             NJ_ITEM(rule, NJ_SYN_NOT, 0, atom->syntax, blank_out(rule, atom, atom->count, NULL))));
    for (unsigned i = atom->relation->decl->lattice_columns.items[0].column; i < atom->count; i++) {
        nj_lattice_use use = {.term = atom->children[i], .type = atom->relation->columns[i]};
        if (use.term->form == NJ_SYN_WILDCARD) continue;
        if (!(use.value = nj_variable_new(rule, atom->syntax, "lattice"))) return NJ_NOMEM;
        if (!is_negated) {
            atom->children[i] = use.value;
            NJ_TRY(NJ_ARENA_PUSH(rule->arena, region->lattice_uses, use));
            continue;
        }
        nj_item *test = NULL, *row = blank_out(rule, atom, i, use.value);
        if (!row) return NJ_NOMEM;
        row->arg = NJ_USE_NEGATED;
        NJ_TRY(meet(rule, use.type, use.value, use.term, &test));
        NJ_TRY(compare_with_bottom(region, use.type, NJ_EQ, test, &test));
        NJ_TRY(nj_region_add(&cases, NJ_ITEM(rule, NJ_SYN_AND, 0, atom->syntax, row, test)));
    }
    if (!is_negated) return nj_region_add(region, atom);
    return nj_region_add(region,
                         nj_item_new(rule, NJ_SYN_OR, 0, atom->syntax, cases.literals.items, cases.literals.count));
}

nj_status nj_settle_lattices(nj_region *region)
{
    nj_rule *rule = region->rule;
    uint64_t *state = NULL;
    if (region->lattice_uses.count) NJ_TRY(nj_region_ground(region, NULL, &state));
    for (size_t i = 0; i < region->lattice_uses.count; i++) {
        nj_lattice_use use = region->lattice_uses.items[i];
        if (!use.term) continue;
        nj_item *value = use.value, *test = NULL;
        bool is_bound = nj_is_ground(use.term, state);
        if (!is_bound && use.term->syntax->form == NJ_SYN_VARIABLE &&
            nj_depends_on_branch(rule, use.term->syntax->name))
            return NJ_INVALID;
        if (is_bound) NJ_TRY(meet(rule, use.type, value, use.term, &value));
        for (size_t j = i + 1; !is_bound && use.term->form == NJ_SYN_VARIABLE && j < region->lattice_uses.count; j++) {
            nj_lattice_use *other = &region->lattice_uses.items[j];
            if (!other->term || other->term->form != NJ_SYN_VARIABLE || other->term->variable != use.term->variable)
                continue;
            other->term = NULL;
            NJ_TRY(meet(rule, use.type, other->value, value, &value));
        }
        NJ_TRY(nj_region_add(region, NJ_ITEM(rule, NJ_SYN_COMPARE, NJ_EQ, use.term->syntax, use.term, value)));
        if (is_bound || value == use.value) continue;
        NJ_TRY(compare_with_bottom(region, use.type, NJ_NE, use.term, &test));
        NJ_TRY(nj_region_add(region, test));
    }
    return NJ_OK;
}
