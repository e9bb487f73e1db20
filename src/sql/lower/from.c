/* Tables and their joins. Every column of a bag that is made here is pinned. */
#include "sql/lower/lowering.h"

nj_sql_scope nj_sql_scope_of(nj_sql_lowering *l, const nj_sql_scope *outer, nj_sql_bag *bag)
{
    return (nj_sql_scope){.parent = outer, .commons = outer ? outer->commons : NULL, .bag = bag, .frame = l->frame};
}

void nj_sql_rename(nj_sql_lowering *l, nj_sql_bag *bag, const nj_sql_names *names)
{
    if (names->count > bag->columns.count)
        nj_sql_fail(l, names->items[bag->columns.count].span, "column-count", "there are %zu names for %zu columns",
                    names->count, bag->columns.count);
    for (size_t i = 0; i < NJ_MIN(names->count, bag->columns.count); i++)
        bag->columns.items[i].name = names->items[i].text;
}

nj_sql_bag nj_sql_multiply(nj_sql_lowering *l, const nj_sql_bag *left, const nj_sql_bag *right)
{
    nj_sql_bag product = {0};
    for (int side = 0; side < 2; side++) {
        const nj_sql_bag *factor = side ? right : left;
        nj_sql_add_all(l, &product.literals, &factor->literals);
        nj_sql_add_all(l, &product.ids, &factor->ids);
        for (size_t i = 0; i < factor->columns.count; i++) NJ_SQL_PUSH(l, product.columns, factor->columns.items[i]);
    }
    return product;
}

/* Positions of the columns that USING or NATURAL equate: one on the left and then one on the right. */
typedef NJ_VEC(size_t) pairs;

static pairs find_pairs(nj_sql_lowering *l, const nj_sql_from *join, const nj_sql_bag *left, const nj_sql_bag *right)
{
    pairs found = {0};
    nj_sql_names names = join->columns;
    for (size_t i = 0; join->is_natural && i < left->columns.count; i++) {
        nj_sql_name name = {left->columns.items[i].name, join->name.span};
        if (!left->columns.items[i].is_merged && nj_sql_look_up(l, right, name, false)) NJ_SQL_PUSH(l, names, name);
    }
    for (size_t i = 0; i < names.count; i++) {
        const nj_sql_column *a = nj_sql_look_up(l, left, names.items[i], true),
                            *b = nj_sql_look_up(l, right, names.items[i], true);
        if (!a || !b) {
            nj_sql_fail(l, names.items[i].span, "unknown-column", "the join's %s side has no column \"%s\"",
                        a ? "right" : "left", names.items[i].text);
            break;
        }
        NJ_SQL_PUSH(l, found, (size_t)(a - left->columns.items));
        NJ_SQL_PUSH(l, found, left->columns.count + (size_t)(b - right->columns.items));
    }
    return found;
}

/* Puts one column for each pair before the others. */
static void merge_pairs(nj_sql_lowering *l, nj_sql_bag *bag, const pairs *equated, nj_sql_join kind)
{
    if (!equated->count || l->status) return;
    nj_sql_bag merged = {0};
    for (size_t i = 0; i < equated->count; i += 2) {
        nj_sql_column *a = &bag->columns.items[equated->items[i]], *b = &bag->columns.items[equated->items[i + 1]];
        const nj_sql_term *term = kind == NJ_SQL_RIGHT_JOIN ? b->term : a->term;
        if (kind == NJ_SQL_FULL_JOIN)
            term = nj_sql_pin(l, &bag->literals, nj_sql_binary(l, NJ_SQL_COALESCE, a->term, b->term));
        NJ_SQL_PUSH(l, merged.columns, (nj_sql_column){.name = a->name, .term = term});
        a->is_merged = b->is_merged = true;
    }
    *bag = nj_sql_multiply(l, &merged, bag);
}

const nj_sql_term *nj_sql_or_null(nj_sql_lowering *l, nj_nodes *literals, const nj_sql_term *term,
                                  const nj_sql_term *missing, const nj_nodes *unblanked)
{
    if (!term->value || nj_nodes_find(unblanked, term->value) >= 0)
        return nj_sql_pin(l, literals, nj_sql_null_if(l, missing, term));
    if (term->tag) missing = nj_sql_pin(l, literals, nj_sql_binary(l, NJ_SQL_OR, missing, nj_sql_test_null(l, term)));
    return nj_sql_input(l, term->type, term->value, missing->value);
}

/* The rows of `kept`, each with its matches in `inner` or with NULLs. `first` is where the other side's columns are. */
static nj_sql_bag keep_all(nj_sql_lowering *l, const nj_sql_bag *inner, const nj_sql_bag *kept, const nj_sql_bag *other,
                           size_t first)
{
    nj_nodes keys = nj_sql_parameters(l, inner);
    nj_sql_add_all(l, &keys, &kept->ids);
    nj_nodes terms = nj_sql_with_literal(l, &keys, NULL);
    nj_sql_add_all(l, &terms, &other->ids);
    const size_t key_count = terms.count;
    for (size_t i = 0; i < other->columns.count; i++) nj_sql_include_inputs(l, &terms, other->columns.items[i].term);
    const nj_sql_term *missing = NULL;
    const nj_node *matches = nj_sql_define(l, "matches", &terms, key_count, &inner->literals);
    const nj_node *total = nj_sql_make_total(l, matches, keys.count, &kept->literals, &missing);
    if (!l->status) l->notes.items[matches->arg].is_outer_join = l->notes.items[total->arg].is_outer_join = true;
    nj_sql_bag bag = nj_sql_multiply(l, inner, &(nj_sql_bag){0});
    bag.literals = nj_sql_with_literal(l, &kept->literals, total);
    for (size_t i = first; i < first + other->columns.count && !l->status; i++) {
        nj_sql_column *column = &bag.columns.items[i];
        column->term = nj_sql_or_null(l, &bag.literals, column->term, missing, &keys);
        column->atom = NULL;
    }
    return bag;
}

static nj_sql_bag join_fully(nj_sql_lowering *l, const nj_sql_bag *inner, const nj_sql_bag *left,
                             const nj_sql_bag *right)
{
    nj_sql_bag parts[2] = {keep_all(l, inner, left, right, left->columns.count), nj_sql_multiply(l, left, right)};
    nj_nodes keys = nj_sql_parameters(l, inner);
    nj_sql_add_all(l, &keys, &right->ids);
    parts[1].ids = right->ids;
    parts[1].literals = nj_sql_with_literal(
        l, &right->literals,
        nj_sql_absence(l, nj_sql_define(l, "matched", &keys, keys.count, &inner->literals), keys.count));
    for (size_t i = 0; i < left->columns.count && !l->status; i++)
        parts[1].columns.items[i].term = nj_sql_null(l, left->columns.items[i].term->type);
    nj_sql_bag bag = nj_sql_unite(l, parts, 2, false);
    for (size_t i = 0; i < bag.columns.count && !l->status; i++) {
        bag.columns.items[i].table = inner->columns.items[i].table;
        bag.columns.items[i].is_merged = inner->columns.items[i].is_merged;
    }
    return bag;
}

/* A subquery of the left side's rows. What it shows of those gets variables of its own, which an outer join may blank.
 */
static nj_sql_bag lower_lateral(nj_sql_lowering *l, const nj_sql_scope *outer, const nj_sql_from *join,
                                nj_sql_bag *left)
{
    const nj_sql_scope scope = nj_sql_scope_of(l, outer, left);
    nj_sql_frame frame = {.parent = l->frame, .outer = left};
    l->frame = &frame;
    nj_sql_bag bag = nj_sql_lower_from(l, &scope, join->right);
    l->frame = frame.parent;
    if (frame.parameters.count && join->join > NJ_SQL_LEFT_JOIN)
        nj_sql_fail(l, join->name.span, "unsupported", "the right side of a RIGHT or FULL JOIN cannot read its left");
    const nj_nodes ids = bag.ids;
    bag.ids = (nj_nodes){0};
    for (size_t i = 0; i < ids.count; i++)
        if (nj_nodes_find(&frame.parameters, ids.items[i]) < 0) NJ_SQL_PUSH(l, bag.ids, ids.items[i]);
    for (size_t i = 0; i < bag.columns.count; i++) {
        nj_sql_term *term = nj_sql_copy_term(l, bag.columns.items[i].term);
        if (nj_nodes_find(&frame.parameters, term->value) >= 0)
            term->value = nj_sql_name_value(l, &bag.literals, term->value);
        if (nj_nodes_find(&frame.parameters, term->tag) >= 0)
            term->tag = nj_sql_name_value(l, &bag.literals, term->tag);
        bag.columns.items[i].term = term;
    }
    return bag;
}

static void check_table_names(nj_sql_lowering *l, const nj_sql_from *join, const nj_sql_bag *left,
                              const nj_sql_bag *right)
{
    const char *checked = NULL;
    for (size_t r = 0; r < right->columns.count; r++) {
        const char *name = right->columns.items[r].table;
        for (size_t i = 0; name && name != checked && i < left->columns.count; i++)
            if (left->columns.items[i].table && !strcmp(left->columns.items[i].table, name) &&
                nj_sql_fail(l, join->name.span, "duplicate-name", "FROM has two tables named \"%s\"", name))
                nj_hint(l->cx, "Name one with AS.");
        checked = name;
    }
}

static nj_sql_bag lower_join(nj_sql_lowering *l, const nj_sql_scope *outer, const nj_sql_from *join)
{
    nj_sql_bag left = nj_sql_lower_from(l, outer, join->left);
    nj_sql_bag right = join->right->is_lateral || join->right->is_call ? lower_lateral(l, outer, join, &left)
                                                                       : nj_sql_lower_from(l, outer, join->right);
    check_table_names(l, join, &left, &right);
    nj_sql_bag bag = nj_sql_multiply(l, &left, &right);
    nj_sql_scope scope = nj_sql_scope_of(l, outer, &bag);
    pairs equated = find_pairs(l, join, &left, &right);
    l->span = join->name.span;
    for (size_t i = 0; i < equated.count && !l->status; i += 2)
        nj_sql_require(l, &bag.literals,
                       nj_sql_binary(l, NJ_SQL_EQ, bag.columns.items[equated.items[i]].term,
                                     bag.columns.items[equated.items[i + 1]].term));
    nj_sql_filter(l, &scope, join->condition);
    if (join->join == NJ_SQL_LEFT_JOIN) bag = keep_all(l, &bag, &left, &right, left.columns.count);
    if (join->join == NJ_SQL_RIGHT_JOIN) bag = keep_all(l, &bag, &right, &left, 0);
    if (join->join == NJ_SQL_FULL_JOIN) bag = join_fully(l, &bag, &left, &right);
    merge_pairs(l, &bag, &equated, join->join);
    return bag;
}

static nj_sql_bag lower_source(nj_sql_lowering *l, const nj_sql_scope *outer, const nj_sql_from *from)
{
    l->span = from->name.span;
    if (from->left) return lower_join(l, outer, from);
    if (from->query) return nj_sql_lower_bag(l, outer, from->query, NULL);
    if (!from->is_call) return nj_sql_lower_name(l, outer, from->name);
    if (!strcmp(from->name.text, "generate_series")) return nj_sql_lower_series(l, outer, from);
    if (!strcmp(from->name.text, "read_csv")) return nj_sql_read_file(l, from);
    if (nj_sql_fail(l, l->span, "unknown-function", "there is no table function \"%s\"", from->name.text))
        nj_hint(l->cx, "There are read_csv and generate_series.");
    return (nj_sql_bag){0};
}

nj_sql_bag nj_sql_lower_from(nj_sql_lowering *l, const nj_sql_scope *outer, const nj_sql_from *from)
{
    if (!nj_sql_descend_into(l, from->name.span, 3)) return (nj_sql_bag){0};
    nj_sql_bag bag = lower_source(l, outer, from);
    l->depth -= 3;
    if (from->left && !from->alias.text) return bag;
    if (!from->left) nj_sql_rename(l, &bag, &from->columns);
    for (size_t i = 0; i < bag.columns.count; i++) {
        nj_sql_column *column = &bag.columns.items[i];
        column->table = column->is_merged ? NULL : from->alias.text ? from->alias.text : from->name.text;
        if (column->term->is_untyped) column->term = nj_sql_coerce(l, column->term, NJ_SQL_TYPE(TEXT), NJ_SQL_IMPLICIT);
        column->term = nj_sql_pin(l, &bag.literals, column->term);
    }
    return bag;
}
