#include "datalog/resolver.h"
#include "plan/logic.h"

struct nj_shadow {
    nj_name *name;
    void *meaning;
};

nj_item *nj_item_new(nj_rule *rule, nj_construct form, int arg, const nj_syntax *syntax, nj_item *const *children,
                     size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!children[i]) return NULL;
    nj_item shape = {.form = form, .arg = arg, .syntax = syntax, .class.kinds = NJ_MAY_ANY, .count = (uint32_t)count};
    shape.children = nj_arena_copy(rule->arena, children, count * sizeof(nj_item *));
    return shape.children ? nj_arena_copy(rule->arena, &shape, sizeof shape) : NULL;
}

static nj_item *mention(nj_rule *rule, const nj_syntax *syntax, nj_variable *variable)
{
    nj_item *item = variable ? nj_item_new(rule, NJ_SYN_VARIABLE, 0, syntax, NULL, 0) : NULL;
    if (item) item->variable = variable;
    return item;
}

nj_item *nj_variable_new(nj_rule *rule, const nj_syntax *syntax, const char *name)
{
    nj_variable variable = {.name = name, .index = rule->variable_count++, .class.kinds = NJ_MAY_ANY};
    variable.is_written = syntax->form == NJ_SYN_VARIABLE || syntax->form == NJ_SYN_WILDCARD;
    return mention(rule, syntax, nj_arena_copy(rule->arena, &variable, sizeof variable));
}

nj_status nj_region_add(nj_region *region, nj_item *literal)
{
    return literal ? NJ_ARENA_PUSH(region->rule->arena, region->literals, literal) : NJ_NOMEM;
}

nj_item *nj_region_body(const nj_region *region, const nj_syntax *syntax)
{
    return nj_item_new(region->rule, NJ_SYN_AND, 0, syntax, region->literals.items, region->literals.count);
}

nj_status nj_shadow(nj_rule *rule, nj_name *name, nj_variable *variable)
{
    NJ_TRY(NJ_ARENA_PUSH(rule->arena, rule->shadows, (struct nj_shadow){name, name->meanings[NJ_AS_VARIABLE]}));
    name->meanings[NJ_AS_VARIABLE] = variable;
    return NJ_OK;
}

void nj_unshadow(nj_rule *rule, size_t count)
{
    while (rule->shadows.count > count) {
        struct nj_shadow shadow = rule->shadows.items[--rule->shadows.count];
        shadow.name->meanings[NJ_AS_VARIABLE] = shadow.meaning;
    }
}

static nj_status resolve_variable(nj_region *region, const nj_syntax *syntax, nj_item **out)
{
    nj_rule *rule = region->rule;
    nj_variable *known = syntax->name->meanings[NJ_AS_VARIABLE];
    if (!(*out = known ? mention(rule, syntax, known) : nj_variable_new(rule, syntax, syntax->name->text)))
        return NJ_NOMEM;
    if (known) return NJ_OK;
    (*out)->variable->keeps_name = region->is_outermost;
    return nj_shadow(rule, syntax->name, (*out)->variable);
}

/* An item of the same form, over the first `count` children. */
static nj_status resolve_parts(nj_region *region, const nj_syntax *syntax, uint32_t count, nj_item **out)
{
    nj_item *item = *out = nj_item_new(region->rule, syntax->form, syntax->arg, syntax, NULL, 0);
    if (!item || !(item->children = NJ_NEW_ARRAY(region->rule->arena, nj_item *, count))) return NJ_NOMEM;
    item->count = count;
    for (uint32_t i = 0; i < count; i++) NJ_TRY(nj_resolve_term(region, syntax->children[i], &item->children[i]));
    return NJ_OK;
}

static void *look_up(nj_region *region, nj_namespace space, const nj_syntax *syntax)
{
    return nj_look_up(region->rule->loader, region->rule->scope, space, syntax);
}

static nj_status check_arity(nj_ctx *cx, const nj_syntax *use, const char *what, unsigned arity, unsigned given,
                             nj_span declared)
{
    if (arity == given) return NJ_OK;
    nj_fail_at(cx, use->span, "arity-mismatch", "%s \"%s\" takes %u argument%s, not %u", what, use->name->text, arity,
               arity == 1 ? "" : "s", given);
    if (declared.file) nj_hint(cx, "See %s:%u.", declared.file, declared.line);
    return NJ_INVALID;
}

static nj_status resolve_functor(nj_region *region, nj_item *item, unsigned given)
{
    if (!(item->functor = look_up(region, NJ_AS_FUNCTOR, item->syntax))) return NJ_INVALID;
    const nj_functor *declared = item->functor->declared;
    return check_arity(region->rule->cx, item->syntax, "functor", declared->parameter_count, given, declared->span);
}

static nj_status resolve_range(nj_region *region, const nj_syntax *syntax, nj_item **out)
{
    nj_item *terms[4] = { *out = nj_variable_new(region->rule, syntax, "range")};
    for (uint32_t i = 0; i < syntax->count; i++) NJ_TRY(nj_resolve_term(region, syntax->children[i], &terms[i + 1]));
    return nj_region_add(region,
                         nj_item_new(region->rule, NJ_SYN_LOGIC, NJ_LOGIC_STEPS, syntax, terms, syntax->count + 1));
}

static nj_status open_aggregate(nj_region *region, const nj_syntax *syntax, nj_item **out)
{
    nj_item *result = *out = nj_variable_new(region->rule, syntax, nj_aggregator_names[syntax->arg]);
    nj_item *aggregate =
        NJ_ITEM(region->rule, NJ_SYN_AGGREGATE, syntax->arg, syntax, result, result, result, result, result, result);
    if (!aggregate) return NJ_NOMEM;
    if (syntax->arg == NJ_FOLD) {
        NJ_TRY(resolve_functor(region, aggregate, 2));
        NJ_TRY(nj_resolve_term(region, syntax->children[2], &aggregate->children[NJ_AGG_START]));
    } else {
        aggregate->count = NJ_AGG_START;
    }
    return NJ_ARENA_PUSH(region->rule->arena, region->aggregates, aggregate);
}

nj_status nj_resolve_term(nj_region *region, const nj_syntax *syntax, nj_item **out)
{
    if (syntax->form == NJ_SYN_VARIABLE) return resolve_variable(region, syntax, out);
    if (syntax->form == NJ_SYN_RANGE) return resolve_range(region, syntax, out);
    if (syntax->form == NJ_SYN_AGGREGATE) return open_aggregate(region, syntax, out);
    NJ_TRY(resolve_parts(region, syntax, syntax->form == NJ_SYN_CAST ? 1 : syntax->count, out));
    nj_item *item = *out;
    switch (syntax->form) {
    case NJ_SYN_CAST: return (item->type = look_up(region, NJ_AS_TYPE, syntax->children[1])) ? NJ_OK : NJ_INVALID;
    case NJ_SYN_FUNCTOR: return resolve_functor(region, item, item->count);
    case NJ_SYN_BRANCH:
        if (!(item->branch = look_up(region, NJ_AS_BRANCH, syntax))) return NJ_INVALID;
        return check_arity(region->rule->cx, syntax, "branch", item->branch->syntax->count, item->count,
                           item->branch->syntax->span);
    default: return NJ_OK;
    }
}

static nj_status name_wildcards(nj_rule *rule, nj_item *parent)
{
    for (uint32_t i = 0; i < parent->count; i++) {
        nj_item **child = &parent->children[i];
        if ((*child)->form != NJ_SYN_WILDCARD)
            NJ_TRY(name_wildcards(rule, *child));
        else if (!(*child = nj_variable_new(rule, (*child)->syntax, "_")))
            return NJ_NOMEM;
    }
    return NJ_OK;
}

/* Puts the terms in their columns' fields. Only a wildcard matches NULL. */
static nj_status spread_over_fields(nj_rule *rule, const nj_relation_info *relation, nj_item *atom)
{
    const unsigned arity = relation->decl->arity;
    nj_item **fields = NJ_NEW_ARRAY(rule->arena, nj_item *, arity + 1);
    nj_syntax *any = NJ_NEW(rule->arena, nj_syntax), *zero = NJ_NEW(rule->arena, nj_syntax);
    if (!fields || !any || !zero) return NJ_NOMEM;
    *any = (nj_syntax){NJ_SYN_WILDCARD, .span = atom->syntax->span};
    *zero = (nj_syntax){NJ_SYN_NUMBER, .span = atom->syntax->span, .text = "0"};
    for (uint32_t i = 0; i < atom->count; i++) {
        const nj_foreign_column column = relation->foreign_columns[i];
        fields[column.field] = atom->children[i];
        if (column.tag_field < 0 || atom->children[i]->form == NJ_SYN_WILDCARD) continue;
        if (!(fields[column.tag_field] = nj_item_new(rule, NJ_SYN_NUMBER, 0, zero, NULL, 0))) return NJ_NOMEM;
    }
    for (unsigned i = 0; i < arity; i++)
        if (!fields[i] && !(fields[i] = nj_item_new(rule, NJ_SYN_WILDCARD, 0, any, NULL, 0))) return NJ_NOMEM;
    atom->children = fields;
    atom->count = arity;
    return NJ_OK;
}

static nj_status resolve_atom(nj_region *region, const nj_syntax *syntax, nj_item **out)
{
    nj_relation_info *relation = look_up(region, NJ_AS_RELATION, syntax);
    if (!relation) return NJ_INVALID;
    NJ_TRY(nj_overlay_import(region->rule->loader, relation));
    const unsigned arity = relation->foreign_columns ? relation->foreign_count : relation->decl->arity;
    NJ_TRY(check_arity(region->rule->cx, syntax, "relation", arity, syntax->count,
                       relation->foreign_columns ? (nj_span){0} : relation->decl->span));
    NJ_TRY(resolve_parts(region, syntax, syntax->count, out));
    if (relation->foreign_columns) NJ_TRY(spread_over_fields(region->rule, relation, *out));
    (*out)->relation = relation;
    region->rule->mentions_implied |= relation->possible_kinds != NULL;
    return NJ_OK;
}

/* Two records are compared field by field, so that each may bind variables of the other and neither needs a type. */
static nj_item *compare(nj_rule *rule, const nj_syntax *syntax, nj_item *left, nj_item *right)
{
    bool is_equality = syntax->arg == NJ_EQ;
    if (is_equality && (left->form == NJ_SYN_WILDCARD || right->form == NJ_SYN_WILDCARD)) {
        nj_construct other = (left->form == NJ_SYN_WILDCARD ? right : left)->syntax->form;
        bool is_field = left->syntax != syntax->children[0];
        if (is_field || other == NJ_SYN_RECORD || other == NJ_SYN_AGGREGATE)
            return nj_item_new(rule, NJ_SYN_AND, 0, syntax, NULL, 0);
    }
    if (syntax->arg > NJ_NE || left->form != NJ_SYN_RECORD || right->form != NJ_SYN_RECORD ||
        left->count != right->count)
        return NJ_ITEM(rule, NJ_SYN_COMPARE, syntax->arg, syntax, left, right);
    nj_item *fields = nj_item_new(rule, is_equality ? NJ_SYN_AND : NJ_SYN_OR, 0, syntax, left->children, left->count);
    for (uint32_t i = 0; fields && i < left->count; i++)
        if (!(fields->children[i] = compare(rule, syntax, left->children[i], right->children[i]))) return NULL;
    return fields;
}

static nj_status resolve_logic(nj_region *region, const nj_syntax *syntax, bool is_negated, nj_item **out)
{
    nj_rule *rule = region->rule;
    NJ_TRY(resolve_parts(region, syntax, syntax->count, out));
    if (syntax->arg == NJ_LOGIC_PRINT) return name_wildcards(rule, *out);
    if (syntax->arg >= NJ_LOGIC_FIRST_ADDED) return is_negated ? NJ_OK : name_wildcards(rule, *out);
    if (is_negated) return nj_fill_wildcards(rule, *out);
    /* An aggregate counts each value of a wildcard. */
    NJ_TRY(region->is_outermost ? nj_fill_wildcards(rule, *out) : name_wildcards(rule, *out));
    return (*out = nj_with_consequence(rule, *out)) ? NJ_OK : NJ_NOMEM;
}

static nj_status resolve_formula(nj_region *region, const nj_syntax *syntax, bool is_negated, nj_item **out)
{
    nj_rule *rule = region->rule;
    switch ((syntax = nj_chosen(rule, syntax))->form) {
    case NJ_SYN_ATOM:
        NJ_TRY(resolve_atom(region, syntax, out));
        /* An aggregate counts each of a table's equal rows. */
        return (region->counts_wildcards || (!region->is_outermost && (*out)->relation->foreign_columns)) && !is_negated
                   ? name_wildcards(rule, *out)
                   : NJ_OK;
    case NJ_SYN_LOGIC: return resolve_logic(region, syntax, is_negated, out);
    case NJ_SYN_COMPARE:
        NJ_TRY(resolve_parts(region, syntax, 2, out));
        return (*out = compare(rule, syntax, (*out)->children[0], (*out)->children[1])) ? NJ_OK : NJ_NOMEM;
    default: break;
    }
    if (!region->is_outermost && syntax->count > 1 && nj_is_disjunction(syntax->form, is_negated)) {
        nj_fail_at(rule->cx, syntax->span, "bad-aggregate", "the body of an aggregate cannot hold a disjunction");
        nj_hint(rule->cx, "Define a relation with these alternatives, and aggregate over that.");
        return NJ_INVALID;
    }
    nj_item *item = *out = nj_item_new(rule, syntax->form, 0, syntax, NULL, 0);
    if (!item || !(item->children = NJ_NEW_ARRAY(rule->arena, nj_item *, syntax->count))) return NJ_NOMEM;
    item->count = syntax->count;
    for (uint32_t i = 0; i < syntax->count; i++)
        NJ_TRY(resolve_formula(region, syntax->children[i], is_negated != (syntax->form == NJ_SYN_NOT),
                               &item->children[i]));
    return NJ_OK;
}

static bool has_lattice_atom(nj_region *region, const nj_syntax *formula)
{
    if (nj_is_lattice_atom(region->rule, formula)) return true;
    for (uint32_t i = 0; formula->form >= NJ_SYN_NOT && i < formula->count; i++)
        if (has_lattice_atom(region, formula->children[i])) return true;
    return false;
}

nj_status nj_resolve_literals(nj_region *region, const nj_syntax *formula, bool is_negated)
{
    nj_rule *rule = region->rule;
    formula = nj_chosen(rule, formula);
    /* Negations stay as written, unless they hide an atom whose meaning depends on them. */
    bool is_opened = formula->form == NJ_SYN_NOT ? rule->loader->has_lattices && has_lattice_atom(region, formula)
                                                 : nj_is_disjunction(formula->form, !is_negated);
    if (is_opened) {
        for (uint32_t i = 0; i < formula->count; i++)
            NJ_TRY(nj_resolve_literals(region, formula->children[i], is_negated != (formula->form == NJ_SYN_NOT)));
        return NJ_OK;
    }
    nj_item *literal = NULL;
    NJ_TRY(resolve_formula(region, formula, is_negated, &literal));
    if (literal->form == NJ_SYN_ATOM && literal->relation->decl->lattice_columns.count)
        return nj_add_lattice_atom(region, literal, is_negated);
    return nj_region_add(region, is_negated ? NJ_ITEM(rule, NJ_SYN_NOT, 0, formula, literal) : literal);
}

static nj_status resolve_subsumption(nj_region *region)
{
    nj_rule *rule = region->rule;
    const nj_decl *decl = rule->head->relation->decl;
    nj_item *dominating = NULL;
    NJ_TRY(resolve_atom(region, rule->syntax->children[1], &dominating));
    if (dominating->relation != rule->head->relation)
        return nj_fail_at(rule->cx, dominating->syntax->span, "bad-subsumption",
                          "a row of \"%s\" can only be subsumed by another row of \"%s\"", decl->name, decl->name);
    const char *fault = !decl->arity                  ? "has no columns"
                        : decl->is_eqrel              ? "is an eqrel"
                        : decl->is_inline             ? "is inline"
                        : decl->lattice_columns.count ? "has a lattice column"
                                                      : NULL;
    if (fault)
        return nj_fail_at(rule->cx, rule->head->syntax->span, "bad-subsumption",
                          "\"%s\" %s, so its rows cannot be subsumed", decl->name, fault);
    NJ_TRY(name_wildcards(rule, rule->head));
    NJ_TRY(name_wildcards(rule, dominating));
    nj_items generators = region->literals;
    region->literals = (nj_items){0};
    NJ_TRY(nj_region_add(region, rule->head));
    NJ_TRY(nj_region_add(region, dominating));
    for (size_t i = 0; i < generators.count; i++) NJ_TRY(nj_region_add(region, generators.items[i]));
    return NJ_OK;
}

static nj_status resolve_rule(nj_region *region, const nj_syntax *head)
{
    nj_rule *rule = region->rule;
    const nj_syntax *body = rule->syntax->children[rule->syntax->count - 1];
    NJ_TRY(resolve_atom(region, head, &rule->head));
    if (rule->syntax->form == NJ_SYN_SUBSUMPTION) NJ_TRY(resolve_subsumption(region));
    NJ_TRY(nj_resolve_literals(region, body, false));
    NJ_TRY(nj_region_finish(region));
    return (rule->body = nj_region_body(region, body)) ? NJ_OK : NJ_NOMEM;
}

nj_status nj_rule_resolve(nj_rule *rule, const nj_syntax *head)
{
    nj_status rc = resolve_rule(&(nj_region){.rule = rule, .is_outermost = true}, head);
    nj_unshadow(rule, 0);
    return rc;
}
