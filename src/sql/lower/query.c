/* SELECT, and the clauses that may follow any query. */
#include "sql/lower/lowering.h"

#include <stdlib.h>

static const char *name_of(const nj_sql_expr *expr)
{
    if (expr->form == NJ_SQL_COLUMN || expr->form == NJ_SQL_FUNCTION || expr->form == NJ_SQL_EXISTS) return expr->text;
    if (expr->form == NJ_SQL_SUBQUERY && expr->query->items.count == 1) {
        const nj_sql_item *item = expr->query->items.items;
        return item->name.text ? item->name.text : name_of(item->value);
    }
    if (expr->form == NJ_SQL_OPERATOR && expr->op == NJ_SQL_CAST) return name_of(expr->operands.items[0]);
    if (expr->form == NJ_SQL_OPERATOR && (expr->op == NJ_SQL_CASE || expr->op == NJ_SQL_SWITCH)) return "case";
    return "?column?";
}

enum { MOST_COLUMNS = 2000 }; /* most of which must go unread: see finish.c */

/* An item of SELECT, or one of the columns that a star stands for. */
typedef struct output {
    const char *name;
    const nj_sql_expr *expr;
    const nj_sql_column *column;
} output;

typedef NJ_VEC(output) outputs;

static bool has_table(const nj_sql_bag *bag, const char *name)
{
    for (size_t i = 0; i < bag->columns.count; i++)
        if (bag->columns.items[i].table && !strcmp(bag->columns.items[i].table, name)) return true;
    return false;
}

static outputs list_outputs(nj_sql_lowering *l, const nj_sql_query *query, const nj_sql_bag *source)
{
    outputs list = {0};
    for (const nj_sql_item *item = query->items.items; item < query->items.items + query->items.count; item++) {
        const size_t before = list.count;
        const char *table = item->value->qualifier;
        nj_sql_name_order *compare = table && !has_table(source, table) ? strcasecmp : strcmp;
        if (item->value->form != NJ_SQL_STAR)
            NJ_SQL_PUSH(l, list, (output){item->name.text ? item->name.text : name_of(item->value), item->value, NULL});
        for (size_t i = 0; item->value->form == NJ_SQL_STAR && i < source->columns.count; i++) {
            const nj_sql_column *column = &source->columns.items[i];
            if (table ? column->table && !compare(column->table, table) : !column->is_merged)
                NJ_SQL_PUSH(l, list, (output){column->name, item->value, column});
        }
        if (list.count == before && table)
            nj_sql_fail(l, item->value->span, "unknown-table", "FROM has no table \"%s\"", table);
        if (list.count == before)
            nj_sql_fail(l, item->value->span, "syntax", "there are no columns for * to stand for");
    }
    return list;
}

static const nj_sql_term *bind_output(nj_sql_lowering *l, const nj_sql_scope *scope, const output *item)
{
    return item->column ? nj_sql_check_grouped(l, nj_sql_bind_column(l, scope, item->column, item->expr))
                        : nj_sql_bind(l, scope, item->expr);
}

/* The position from 0 that a number such as the 2 of ORDER BY 2 names, or -1 for any other expression. */
static long position_named(nj_sql_lowering *l, const nj_sql_expr *expr, size_t count)
{
    if (expr->form != NJ_SQL_NUMERAL) return -1;
    char *end = NULL;
    long position = strtol(expr->text, &end, 10);
    if (!*end && !expr->number && position >= 1 && (size_t)position <= count) return position - 1;
    nj_sql_fail(l, expr->span, "unknown-column", "this must be the position of a column, from 1 to %zu", count);
    return -1;
}

static bool is_bare_name(const nj_sql_expr *expr, const char *name)
{
    return expr->form == NJ_SQL_COLUMN && !expr->qualifier && (!name || !strcmp(expr->text, name));
}

/* A name is the source's column if there is one, and otherwise the result's. */
static const nj_sql_term *bind_group_key(nj_sql_lowering *l, const nj_sql_scope *scope, const nj_sql_expr *expr,
                                         const outputs *items)
{
    long position = position_named(l, expr, items->count);
    if (is_bare_name(expr, NULL) && !nj_sql_look_up(l, scope->bag, (nj_sql_name){expr->text, expr->span}, false))
        for (size_t i = items->count; i--;)
            if (is_bare_name(expr, items->items[i].name)) position = (long)i;
    return position < 0 || !items->items ? nj_sql_bind(l, scope, expr) : bind_output(l, scope, &items->items[position]);
}

/* Here it is the other way round. */
static nj_sql_sorted_terms bind_order(nj_sql_lowering *l, const nj_sql_scope *scope, const nj_sql_orderings *keys,
                                      const nj_sql_bag *result)
{
    nj_sql_sorted_terms order = {0};
    for (const nj_sql_ordering *item = keys->items; item && item < keys->items + keys->count; item++) {
        long position = position_named(l, item->key, result->columns.count);
        const nj_sql_term *term = position < 0 || !result->columns.items ? NULL : result->columns.items[position].term;
        for (size_t i = 0; i < result->columns.count; i++) {
            if (!is_bare_name(item->key, result->columns.items[i].name)) continue;
            if (term && !nj_sql_same_term(term, result->columns.items[i].term))
                nj_sql_fail(l, item->key->span, "ambiguous-column", "more than one column is named \"%s\"",
                            item->key->text);
            term = result->columns.items[i].term;
        }
        NJ_SQL_PUSH(
            l, order,
            (nj_sql_sorted_term){term ? term : nj_sql_bind(l, scope, item->key), item->descends, item->nulls_first});
    }
    return order;
}

static nj_sql_bag remove_duplicates(nj_sql_lowering *l, const nj_sql_query *query, const nj_sql_bag *bag,
                                    nj_sql_sorted_terms *order)
{
    nj_sql_stored stored = nj_sql_store(l, bag, true);
    nj_sql_bag distinct = nj_sql_scan(l, &stored);
    distinct.has_one_row = false;
    for (size_t i = 0; i < order->count && !l->status; i++) {
        size_t c = 0;
        while (c < bag->columns.count && !nj_sql_same_term(bag->columns.items[c].term, order->items[i].term)) c++;
        if (c < bag->columns.count)
            order->items[i].term = distinct.columns.items[c].term;
        else
            nj_sql_fail(l, query->order.items[i].key->span, "unknown-column",
                        "with DISTINCT, rows can be ordered only by what is selected");
    }
    return distinct;
}

static void keep_first_rows(nj_sql_lowering *l, nj_sql_bag *bag, const nj_sql_sorted_terms *keys,
                            const nj_sql_sorted_terms *order)
{
    nj_nodes groups = {0};
    for (size_t i = 0; i < keys->count; i++)
        nj_sql_include_inputs(l, &groups, nj_sql_pin(l, &bag->literals, keys->items[i].term));
    nj_sql_add_window(l, bag, (nj_operator){NJ_SLICE, .to = 1}, &groups, order, NULL);
}

static nj_sql_bag lower_select(nj_sql_lowering *l, const nj_sql_scope *outer, const nj_sql_query *query,
                               nj_sql_sorted_terms *order)
{
    nj_sql_bag source = query->from ? nj_sql_lower_from(l, outer, query->from) : (nj_sql_bag){.has_one_row = true},
               bag = {0};
    nj_sql_scope scope = nj_sql_scope_of(l, outer, &source);
    nj_sql_filter(l, &scope, query->where);
    outputs items = list_outputs(l, query, &source);
    if (items.count > MOST_COLUMNS)
        nj_sql_fail(l, query->span, "limit", "this selects more than %d columns", MOST_COLUMNS);
    for (size_t i = 0; i < query->items.count; i++) nj_sql_find_aggregates(l, &scope, query->items.items[i].value);
    for (size_t i = 0; i < query->order.count; i++) nj_sql_find_aggregates(l, &scope, query->order.items[i].key);
    for (size_t i = 0; i < query->windows.count; i++) nj_sql_find_window_aggregates(l, &scope, query->windows.items[i]);
    nj_sql_find_aggregates(l, &scope, query->having);
    for (size_t i = 0; i < query->groups.count; i++)
        NJ_SQL_PUSH(l, scope.keys, bind_group_key(l, &scope, query->groups.items[i], &items));
    if (scope.keys.count || scope.aggregates.count || query->having) nj_sql_group(l, &scope);
    nj_sql_filter(l, &scope, query->having);

    scope.allows_windows = true;
    scope.windows = &query->windows;
    for (size_t i = 0; i < items.count; i++)
        NJ_SQL_PUSH(l, bag.columns,
                    (nj_sql_column){.name = items.items[i].name, .term = bind_output(l, &scope, &items.items[i])});
    *order = bind_order(l, &scope, &query->order, &bag);
    const nj_sql_sorted_terms distinct_keys = bind_order(l, &scope, &query->distinct_keys, &bag);
    bag.literals = source.literals;
    bag.ids = source.ids;
    bag.has_one_row = source.has_one_row;
    if (distinct_keys.count) keep_first_rows(l, &bag, &distinct_keys, order);
    return query->is_distinct && bag.ids.count ? remove_duplicates(l, query, &bag, order) : bag;
}

static nj_sql_ending bind_limits(nj_sql_lowering *l, const nj_sql_query *query)
{
    nj_key offset = 0, limit = 0;
    if (!nj_sql_bind_constant(l, query->offset, NJ_SQL_TYPE(INTEGER), &offset)) offset = 0;
    if (!nj_sql_bind_constant(l, query->limit, NJ_SQL_TYPE(INTEGER), &limit)) limit = INT64_MAX;
    if (offset < 0 || limit < 0) {
        nj_sql_fail(l, l->span, "out-of-range", "%s cannot be negative", offset < 0 ? "OFFSET" : "LIMIT");
        offset = limit = 0;
    }
    return (nj_sql_ending){.from = offset, .to = offset + NJ_MIN(limit, INT64_MAX - offset)};
}

nj_sql_bag nj_sql_lower_bag(nj_sql_lowering *l, const nj_sql_scope *outer, const nj_sql_query *query,
                            nj_sql_ending *ending)
{
    enum { WEIGHT = 5 };
    nj_sql_bag bag = {0};
    if (!nj_sql_descend_into(l, query->span, WEIGHT) || !nj_sql_check(l, nj_check_interrupt(l->cx))) return bag;
    outer = nj_sql_enter_with(l, outer, query);
    nj_sql_ending own = bind_limits(l, query);
    if (query->form == NJ_SQL_SELECT) {
        bag = lower_select(l, outer, query, &own.order);
    } else {
        bag = nj_sql_lower_set(l, outer, query);
        nj_sql_scope scope = nj_sql_scope_of(l, outer, &bag);
        for (size_t i = 0; query->order.count && i < bag.columns.count; i++)
            bag.columns.items[i].term = nj_sql_pin(l, &bag.literals, bag.columns.items[i].term);
        own.order = bind_order(l, &scope, &query->order, &bag);
    }
    if (ending) {
        *ending = own;
    } else if (own.from || own.to < INT64_MAX) {
        nj_sql_add_window(l, &bag, (nj_operator){NJ_SLICE, .from = own.from, .to = own.to}, &(nj_nodes){0}, &own.order,
                          NULL);
        bag.has_one_row = false;
    }
    l->depth -= WEIGHT;
    return bag;
}
