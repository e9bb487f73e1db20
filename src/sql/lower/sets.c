/* UNION, INTERSECT, EXCEPT and VALUES. */
#include "plan/logic.h"
#include "sql/lower/lowering.h"

/* Coerces the bags' columns to common types. Returns columns that all of them fit, and gathers their parameters. */
static nj_sql_bag align(nj_sql_lowering *l, nj_sql_bag *bags, size_t count, nj_nodes *parameters)
{
    nj_sql_bag model = {0};
    const nj_sql_term **terms = nj_sql_allocate(l, count, sizeof *terms);
    for (size_t b = 0; b < count; b++) {
        if (bags[b].columns.count != bags->columns.count)
            nj_sql_fail(l, l->span, "column-count", "one part has %zu columns and another has %zu", bags->columns.count,
                        bags[b].columns.count);
        nj_nodes own = nj_sql_parameters(l, &bags[b]);
        for (size_t i = 0; i < own.count; i++) nj_sql_include(l, parameters, own.items[i]);
    }
    for (size_t c = 0; c < bags->columns.count && !l->status; c++) {
        bool is_nullable = false;
        for (size_t b = 0; b < count; b++) terms[b] = bags[b].columns.items[c].term;
        nj_sql_type type = nj_sql_unify(l, terms, count, 1);
        for (size_t b = 0; b < count; b++) is_nullable |= (bags[b].columns.items[c].term = terms[b])->is_nullable;
        NJ_SQL_PUSH(l, model.columns,
                    (nj_sql_column){.name = bags->columns.items[c].name,
                                    .term = is_nullable ? nj_sql_null(l, type) : nj_sql_constant(l, type, 0)});
    }
    return model;
}

/* The bag's number, and its ids in the first free slots of their kinds. `slots` gains those that it lacks. */
static nj_nodes identify(nj_sql_lowering *l, const nj_sql_bag *bag, size_t number, nj_nodes *slots)
{
    nj_nodes identity = nj_sql_with_literal(l, slots, NULL);
    for (size_t i = 0; i < bag->ids.count; i++) {
        const nj_node *id = bag->ids.items[i], *blank = nj_sql_blank(l, id->kind);
        size_t slot = 1;
        while (slot < identity.count && identity.items[slot] != blank) slot++;
        if (slot < identity.count) {
            identity.items[slot] = id;
        } else {
            NJ_SQL_PUSH(l, *slots, blank);
            NJ_SQL_PUSH(l, identity, id);
        }
    }
    if (identity.count) identity.items[0] = nj_sql_node(l, nj_const(l->algebra, NJ_NUMBER, (nj_key)number));
    /* The number goes last, since a first column should have many values. */
    nj_nodes rotated = {0};
    for (size_t i = 1; i <= identity.count; i++) NJ_SQL_PUSH(l, rotated, identity.items[i % identity.count]);
    return rotated;
}

nj_sql_bag nj_sql_unite(nj_sql_lowering *l, nj_sql_bag *bags, size_t count, bool is_distinct)
{
    nj_nodes parameters = {0}, slots = nj_sql_with_literal(l, NULL, l->zero), identity = {0};
    nj_sql_bag model = align(l, bags, count, &parameters);
    for (size_t b = 0; b < count && !is_distinct; b++) identity = identify(l, &bags[b], b, &slots);
    nj_sql_stored stored = nj_sql_declare_like(l, &model, &parameters, is_distinct ? NULL : &identity);
    for (size_t b = 0; b < count; b++) {
        if (!is_distinct) identity = identify(l, &bags[b], b, &slots);
        nj_sql_add_rows(l, &stored, &bags[b], is_distinct ? NULL : &identity);
    }
    return nj_sql_scan(l, &stored);
}

static const nj_node *in_relation(nj_sql_lowering *l, const nj_node *atom, int64_t relation)
{
    return nj_sql_node(l, nj_node_new(l->algebra, NJ_ATOM, NJ_NUMBER, relation, atom->children, atom->count));
}

static nj_sql_bag subtract_or_intersect(nj_sql_lowering *l, nj_sql_bag bags[2], bool subtracts)
{
    nj_nodes parameters = {0};
    nj_sql_bag model = align(l, bags, 2, &parameters);
    nj_sql_stored stored[2];
    for (size_t b = 0; b < 2; b++) {
        stored[b] = nj_sql_declare_like(l, &model, &parameters, NULL);
        nj_sql_add_rows(l, &stored[b], &bags[b], NULL);
    }
    nj_sql_bag bag = nj_sql_scan(l, &stored[0]);
    if (l->status) return bag;
    const nj_node *other = in_relation(l, bag.literals.items[0], stored[1].id);
    NJ_SQL_PUSH(l, bag.literals, subtracts ? nj_sql_absence(l, other, other->count) : other);
    return bag;
}

/* Counts each side's copies of a row, and numbers those that remain. */
static nj_sql_bag subtract_or_intersect_all(nj_sql_lowering *l, nj_sql_bag bags[2], bool subtracts)
{
    nj_nodes parameters = {0};
    nj_sql_bag model = align(l, bags, 2, &parameters), bag = {0};
    for (size_t c = 0; c < model.columns.count; c++) {
        nj_sql_column column = model.columns.items[c];
        const nj_node *value = nj_sql_variable(l, nj_sql_kind(column.term->type), column.name);
        column.term = nj_sql_input(l, column.term->type, value,
                                   column.term->is_nullable ? nj_sql_variable(l, NJ_NUMBER, "null") : NULL);
        NJ_SQL_PUSH(l, bag.columns, column);
        nj_sql_include_inputs(l, &bag.ids, column.term);
    }
    nj_nodes keys = nj_sql_with_literal(l, &parameters, NULL);
    nj_sql_add_all(l, &keys, &bag.ids);
    const nj_sql_term *counts[2] = {&l->null, &l->null}, *missing = NULL;
    for (size_t b = 0; b < 2 && !l->status; b++) {
        for (size_t c = 0; c < bag.columns.count; c++)
            nj_sql_require(l, &bags[b].literals,
                           NJ_SQL_APPLY(l, NJ_SQL_SAME, NJ_SQL_TYPE(BOOLEAN), bag.columns.items[c].term,
                                        bags[b].columns.items[c].term));
        const nj_node *atom = nj_sql_sum_up(l, &bags[b], &keys, NULL);
        if (!l->status) counts[b] = nj_sql_input(l, NJ_SQL_TYPE(INTEGER), atom->children[keys.count], NULL);
        NJ_SQL_PUSH(l, bag.literals,
                    b && subtracts ? nj_sql_make_total(l, atom, keys.count, &bag.literals, &missing) : atom);
    }
    const nj_sql_term *copies =
        nj_sql_pin(l, &bag.literals, nj_sql_operator(l, subtracts ? NJ_SQL_SUBTRACT : NJ_SQL_LEAST, counts, 2));
    const nj_node *copy = nj_sql_variable(l, NJ_NUMBER, "copy");
    NJ_SQL_PUSH(
        l, bag.literals,
        nj_sql_node(l, NJ_NODE(l->algebra, NJ_LOGIC, NJ_LOGIC_RANGE, l->zero, copy, nj_sql_value_of(l, copies))));
    NJ_SQL_PUSH(l, bag.ids, copy);
    return bag;
}

static void lower_row(nj_sql_lowering *l, const nj_sql_scope *outer, const nj_sql_exprs *row, nj_sql_bag *bag)
{
    nj_sql_bag nothing = {0};
    nj_sql_scope scope = nj_sql_scope_of(l, outer, &nothing);
    for (size_t i = 0; i < row->count && !l->status; i++) {
        const char *name = nj_arena_format(l->arena, "column%zu", i + 1);
        if (!name) nj_sql_check(l, NJ_NOMEM);
        NJ_SQL_PUSH(l, bag->columns, (nj_sql_column){.name = name, .term = nj_sql_bind(l, &scope, row->items[i])});
    }
    bag->literals = nothing.literals;
}

nj_sql_bag nj_sql_lower_set(nj_sql_lowering *l, const nj_sql_scope *outer, const nj_sql_query *query)
{
    const size_t count = query->rows.count + query->parts.count;
    nj_sql_bag *bags = nj_sql_allocate(l, count, sizeof *bags);
    if (!bags) return (nj_sql_bag){0};
    for (size_t i = 0; i < query->rows.count; i++) lower_row(l, outer, &query->rows.items[i], &bags[i]);
    for (size_t i = 0; i < query->parts.count; i++) bags[i] = nj_sql_lower_bag(l, outer, query->parts.items[i], NULL);
    l->span = query->span;
    if (count == 1) return *bags;
    if (query->form <= NJ_SQL_UNION) return nj_sql_unite(l, bags, count, query->is_distinct);
    return (query->is_distinct ? subtract_or_intersect : subtract_or_intersect_all)(l, bags,
                                                                                    query->form == NJ_SQL_EXCEPT);
}
