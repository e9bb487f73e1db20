/* GROUP BY and aggregates. Counts and exact sums are all taken in one pass, as the columns of one relation; a NULL's
 * blank key adds nothing to a sum, and its tag counts it. Each other aggregate is a relation that is joined to that. */
#include "sql/lower/lowering.h"

#include "value/sql/calendar.h"

typedef enum function { COUNT, SUM, AVG, MIN, MAX, STRING_AGG, BOOL_AND, BOOL_OR, NOT_AN_AGGREGATE } function;

typedef struct grouping {
    nj_sql_lowering *l;
    nj_sql_bag rows;
    nj_nodes keys;
    nj_nodes addends;
    bool counts;
    const nj_node *totals;      /* the keys, and if it `counts` the number of rows and the addends' sums */
    const nj_sql_term *missing; /* the truth that the relation which was joined last has no row for the group */
    nj_nodes literals;          /* of the groups */
} grouping;

static function function_of(const nj_sql_expr *call)
{
    static const char *const names[] = {"count", "sum", "avg", "min", "max", "string_agg", "bool_and", "bool_or"};
    if (!strcmp(call->text, "every")) return BOOL_AND;
    size_t f = 0;
    while (f < NJ_COUNT(names) && strcmp(names[f], call->text) != 0) f++;
    return (function)f;
}

bool nj_sql_is_aggregate(const nj_sql_expr *expr)
{
    return expr->form == NJ_SQL_FUNCTION && function_of(expr) != NOT_AN_AGGREGATE;
}

void nj_sql_find_aggregates(nj_sql_lowering *l, nj_sql_scope *scope, const nj_sql_expr *expr)
{
    if (!expr) return;
    const nj_sql_over *over = expr->over;
    if (!over && nj_sql_is_aggregate(expr)) {
        NJ_SQL_PUSH(l, scope->aggregates, (nj_sql_result_of){.call = expr, .term = &l->null});
        return;
    }
    for (size_t i = 0; i < expr->operands.count; i++) nj_sql_find_aggregates(l, scope, expr->operands.items[i]);
    if (over) nj_sql_find_window_aggregates(l, scope, over);
}

void nj_sql_find_window_aggregates(nj_sql_lowering *l, nj_sql_scope *scope, const nj_sql_over *over)
{
    for (size_t i = 0; i < over->partition.count; i++) nj_sql_find_aggregates(l, scope, over->partition.items[i]);
    for (size_t i = 0; i < over->order.count; i++) nj_sql_find_aggregates(l, scope, over->order.items[i].key);
}

/* The keys of intervals add up only if none has months. One that has fails here, as it cannot take a microsecond too.
 */
static const nj_sql_term *without_months(nj_sql_lowering *l, const nj_sql_term *interval)
{
    nj_key microsecond = 0;
    nj_interval_make(0, 1, &microsecond);
    const nj_sql_term *least = nj_sql_constant(l, interval->type, microsecond);
    return nj_sql_binary(l, NJ_SQL_SUBTRACT, nj_sql_binary(l, NJ_SQL_ADD, interval, least), least);
}

const nj_sql_term *nj_sql_bind_aggregated(nj_sql_lowering *l, const nj_sql_scope *scope, const nj_sql_expr *call)
{
    const function f = function_of(call);
    l->span = call->span;
    const unsigned count = f == STRING_AGG ? 2 : 1;
    if (!nj_sql_check_arguments(l, call->text, call->operands.count, count, count)) return &l->null;
    const nj_sql_expr *operand = call->operands.items[0];
    bool counts_rows = f == COUNT && operand->form == NJ_SQL_STAR && !operand->qualifier;
    const nj_sql_term *term =
        counts_rows ? nj_sql_constant(l, NJ_SQL_TYPE(INTEGER), 1) : nj_sql_bind(l, scope, operand);
    l->span = call->span;
    nj_sql_type type = term->type;
    type.limit = 0;
    if (f >= BOOL_AND) type = NJ_SQL_TYPE(BOOLEAN);
    if (f == STRING_AGG) type = NJ_SQL_TYPE(TEXT);
    if (type.base == NJ_TYPE_NULL) type = NJ_SQL_TYPE(INTEGER);
    if ((f == SUM || f == AVG) && type.base == NJ_TYPE_INTERVAL)
        term = without_months(l, term);
    else if ((f == SUM || f == AVG) && !nj_sql_is_numeric(type))
        nj_sql_fail(l, call->span, "type-mismatch", "%s takes a number, not %s", call->text,
                    nj_sql_name_type(type).text);
    term = nj_sql_coerce(l, term, type, NJ_SQL_IMPLICIT);
    if (!call->filter) return term;
    return nj_sql_operator(l, NJ_SQL_CASE, (const nj_sql_term *[]){nj_sql_bind(l, scope, call->filter), term, &l->null},
                           3);
}

const nj_sql_term *nj_sql_average(nj_sql_lowering *l, const nj_sql_term *sum, const nj_sql_term *count)
{
    if (sum->type.base == NJ_TYPE_INTEGER)
        sum = nj_sql_retype(l, sum, (nj_sql_type){NJ_TYPE_INTEGER, .is_loose = true});
    return nj_sql_binary(l, NJ_SQL_DIVIDE, sum, count);
}

static bool reads_virtual_table(const nj_sql_lowering *l, const nj_sql_bag *bag)
{
    bool found = false;
    for (size_t i = 0; i < bag->literals.count && !l->status; i++)
        if (bag->literals.items[i]->op == NJ_ATOM) {
            if (found || !nj_sql_is_virtual(l, bag->literals.items[i])) return false;
            found = true;
        }
    return found;
}

/* A rule that adds rows up cannot call a user's function, nor be split into several. */
static bool needs_stored_rows(nj_sql_lowering *l, const nj_sql_bag *bag)
{
    return (l->program->functors.count && !reads_virtual_table(l, bag)) || nj_sql_joins_by_choice(l, &bag->literals);
}

const nj_node *nj_sql_sum_up(nj_sql_lowering *l, const nj_sql_bag *bag, const nj_nodes *keys, const nj_nodes *addends)
{
    nj_nodes head = nj_sql_with_literal(l, keys, l->one),
             terms = nj_sql_with_literal(l, keys, nj_sql_variable(l, NJ_NUMBER, "count"));
    for (size_t i = 0; addends && i < addends->count; i++) {
        NJ_SQL_PUSH(l, head, addends->items[i]);
        NJ_SQL_PUSH(l, terms, nj_sql_variable(l, NJ_NUMBER, "sum"));
    }
    nj_sql_rule rule = {.literals = bag->literals};
    bool needs_rows = needs_stored_rows(l, bag);
    for (size_t i = 0; i < bag->literals.count; i++) needs_rows |= bag->literals.items[i]->op == NJ_NOT;
    if (needs_rows) {
        nj_nodes variables = nj_sql_with_literal(l, &bag->ids, NULL);
        for (size_t i = 0; i < head.count; i++) nj_sql_include_variables(l, &variables, head.items[i]);
        rule.literals =
            nj_sql_with_literal(l, NULL, nj_sql_define(l, "bindings", &variables, variables.count, &bag->literals));
    }
    rule.head = nj_sql_new_relation(l, "sums", &head, head.count);
    nj_sql_set_operator(l, rule.head, &(nj_operator){NJ_SUMS, .group_count = (unsigned)keys->count});
    nj_sql_add_rule(l, rule);
    return nj_sql_atom(l, rule.head->arg, &terms);
}

static const nj_sql_term *sum_at(const grouping *g, const nj_node *atom, size_t position, nj_sql_type type)
{
    return g->l->status ? &g->l->null : nj_sql_input(g->l, type, atom->children[g->keys.count + position], NULL);
}

static const nj_sql_term *sum_of(const grouping *g, const nj_node *addend, nj_sql_type type)
{
    return sum_at(g, g->totals, 1 + (size_t)nj_nodes_find(&g->addends, addend), type);
}

/* Joins a relation of the keys and more to the groups, which may have no row in it unless `is_total`. */
static void join_groups(grouping *g, const nj_node *atom, bool is_total)
{
    nj_sql_lowering *l = g->l;
    nj_nodes groups = {g->literals.items, NJ_MIN(g->literals.count, 1), 0};
    NJ_SQL_PUSH(l, g->literals, is_total ? atom : nj_sql_make_total(l, atom, g->keys.count, &groups, &g->missing));
}

/* The rows in which the argument is not NULL, or with `is_distinct` one for each of its values in each group. */
static nj_sql_bag rows_with(const grouping *g, const nj_sql_term *argument, bool is_distinct)
{
    nj_sql_lowering *l = g->l;
    nj_sql_bag bag = {.literals = nj_sql_with_literal(l, &g->rows.literals, NULL), .ids = g->rows.ids};
    nj_sql_require_value(l, &bag.literals, argument);
    if (!is_distinct) return bag;
    bag.ids = nj_sql_with_literal(l, &g->keys, NULL);
    nj_sql_include_variables(l, &bag.ids, nj_sql_value_of(l, argument));
    bag.literals = nj_sql_with_literal(l, NULL, nj_sql_define(l, "distinct", &bag.ids, bag.ids.count, &bag.literals));
    return bag;
}

/* One of the algebra's own aggregates: an extreme of numbers, or an exact sum of doubles. */
static const nj_sql_term *fold(grouping *g, nj_aggregator aggregator, const nj_sql_bag *rows,
                               const nj_sql_term *argument, bool is_total)
{
    nj_sql_lowering *l = g->l;
    const nj_node *result = nj_sql_variable(l, nj_sql_kind(argument->type), "v");
    nj_nodes terms = nj_sql_with_literal(l, &g->keys, result);
    const nj_node *atom = nj_sql_new_relation(l, "aggregate", &terms, terms.count);
    nj_sql_add_rule(l, (nj_sql_rule){atom, rows->literals, g->totals, nj_sql_value_of(l, argument), aggregator});
    join_groups(g, atom, is_total);
    return nj_sql_input(l, argument->type, result, NULL);
}

/* Doubles that are not kept are summed as integers, for each exponent. Replaces the rows with those sums. */
static const nj_sql_term *sum_by_exponent(const grouping *g, nj_sql_bag *rows, const nj_sql_term *argument)
{
    nj_sql_lowering *l = g->l;
    nj_nodes keys = nj_sql_with_literal(l, &g->keys, NULL), halves = {0};
    for (int part = 0; part < 3; part++) {
        const nj_sql_term *term = nj_sql_apply(l, NJ_SQL_SPLIT_DOUBLE, NJ_SQL_TYPE(INTEGER), part, &argument, 1);
        nj_nodes *list = part ? &halves : &keys;
        NJ_SQL_PUSH(l, *list, nj_sql_name_value(l, &rows->literals, nj_sql_value_of(l, term)));
    }
    const nj_node *atom = nj_sql_sum_up(l, rows, &keys, &halves);
    const nj_sql_type integer = NJ_SQL_TYPE(INTEGER);
    rows->literals = nj_sql_with_literal(l, NULL, atom);
    return nj_sql_pin(l, &rows->literals,
                      NJ_SQL_APPLY(l, NJ_SQL_JOIN_DOUBLE, argument->type, sum_at(g, atom, 0, integer),
                                   sum_at(g, atom, 2, integer), sum_at(g, atom, 3, integer)));
}

/* From a bag that has one row for each group with any text. */
static const nj_sql_term *text_of_group(grouping *g, nj_sql_bag *bag, const nj_sql_term *text, bool is_total)
{
    nj_sql_lowering *l = g->l;
    const nj_node *result = nj_sql_name_value(l, &bag->literals, nj_sql_value_of(l, text));
    nj_nodes terms = nj_sql_with_literal(l, &g->keys, result);
    join_groups(g, nj_sql_define(l, "first", &terms, terms.count, &bag->literals), is_total);
    return nj_sql_input(l, text->type, result, NULL);
}

/* Texts are not ordered as their keys are. */
static const nj_sql_term *first_text(grouping *g, const nj_sql_term *argument, bool descends, bool is_total)
{
    nj_sql_lowering *l = g->l;
    nj_sql_bag texts = rows_with(g, argument, true);
    nj_sql_sorted_term key = {nj_sql_input(l, argument->type, nj_sql_value_of(l, argument), NULL), descends, false};
    nj_sql_add_window(l, &texts, (nj_operator){NJ_SLICE, .to = 1}, &g->keys, &(nj_sql_sorted_terms){&key, 1, 1}, NULL);
    return text_of_group(g, &texts, argument, is_total);
}

static const nj_sql_term *joined_texts(grouping *g, const nj_sql_result_of *item, bool is_total)
{
    nj_sql_lowering *l = g->l;
    nj_key key = 0;
    nj_sql_bag texts = rows_with(g, item->term, item->call->is_distinct);
    const nj_sql_term *text = nj_sql_input(l, NJ_SQL_TYPE(TEXT), nj_sql_value_of(l, item->term), NULL);
    const nj_sql_term *separator = nj_sql_bind_constant(l, item->call->operands.items[1], text->type, &key)
                                       ? nj_sql_constant(l, text->type, key)
                                       : nj_sql_text(l, (nj_slice){"", 0}, false);
    const nj_sql_sorted_terms by_text = {
        &(nj_sql_sorted_term){text, item->order.count && item->order.items->descends, false}, 1, 1};
    const nj_sql_term *joined = nj_sql_add_window(l, &texts, (nj_operator){.operation = NJ_JOINED_TEXTS}, &g->keys,
                                                  item->call->is_distinct ? &by_text : &item->order,
                                                  nj_sql_binary(l, NJ_SQL_CONCAT, separator, text));
    return text_of_group(g, &texts, nj_sql_drop_separator(l, joined, separator), is_total);
}

static bool is_summed(const nj_sql_expr *call, const nj_sql_term *argument)
{
    return (function_of(call) == SUM || function_of(call) == AVG) && argument->type.base != NJ_TYPE_FLOAT;
}

static const nj_sql_term *aggregate(grouping *g, const nj_sql_result_of *item, bool has_rows)
{
    nj_sql_lowering *l = g->l;
    const nj_sql_expr *call = item->call;
    const nj_sql_term *argument = item->term;
    const function f = function_of(call);
    const bool is_distinct = call->is_distinct && f <= AVG, has_values = has_rows && !argument->is_nullable;
    const nj_node *value = nj_sql_value_of(l, argument);
    const nj_sql_term *count = g->counts ? sum_at(g, g->totals, 0, NJ_SQL_TYPE(INTEGER)) : NULL, *result = NULL;
    nj_sql_bag rows = rows_with(g, argument, is_distinct);
    if (is_distinct) {
        const nj_node *atom =
            nj_sql_sum_up(l, &rows, &g->keys, is_summed(call, argument) ? &(nj_nodes){&value, 1, 1} : NULL);
        join_groups(g, atom, has_values);
        count = sum_at(g, atom, 0, NJ_SQL_TYPE(INTEGER));
        if (is_summed(call, argument)) result = sum_at(g, atom, 1, argument->type);
    } else if (count) {
        if (argument->is_nullable)
            count =
                nj_sql_binary(l, NJ_SQL_SUBTRACT, count, sum_of(g, nj_sql_tag_of(l, argument), NJ_SQL_TYPE(INTEGER)));
        if (is_summed(call, argument)) result = sum_of(g, value, argument->type);
    }
    if (f == COUNT) return count;
    if (!result && f <= AVG && reads_virtual_table(l, &rows)) argument = sum_by_exponent(g, &rows, argument);
    if (argument->type.base == NJ_TYPE_TEXT)
        result = f == STRING_AGG ? joined_texts(g, item, has_values) : first_text(g, argument, f == MAX, has_values);
    if (!result)
        result = fold(g,
                      f <= AVG                    ? NJ_SUM_OF
                      : f == MIN || f == BOOL_AND ? NJ_MIN_OF
                                                  : NJ_MAX_OF,
                      &rows, argument, has_values);
    if (!has_values)
        result = nj_sql_null_if(
            l, count ? nj_sql_binary(l, NJ_SQL_EQ, count, nj_sql_constant(l, NJ_SQL_TYPE(INTEGER), 0)) : g->missing,
            result);
    return f == AVG ? nj_sql_average(l, result, count) : result;
}

/* SQL gives an aggregate of outer columns alone to the outer query. */
static void check_own_columns(nj_sql_lowering *l, const nj_sql_expr *call, const nj_sql_term *argument)
{
    nj_nodes inputs = {0};
    nj_sql_include_inputs(l, &inputs, argument);
    for (size_t i = 0; i < inputs.count; i++)
        if (!l->frame || nj_nodes_find(&l->frame->parameters, inputs.items[i]) < 0) return;
    if (inputs.count)
        nj_sql_fail(l, call->span, "unsupported", "an aggregate of only an outer query's columns is not supported");
}

/* An aggregate that has a rule of its own would find the rows again, so they are stored first. */
static void share_rows(grouping *g, const nj_sql_scope *scope)
{
    nj_sql_lowering *l = g->l;
    nj_nodes variables = nj_sql_with_literal(l, &g->rows.ids, NULL);
    bool has_own_rule = false;
    for (size_t i = 0; i < g->keys.count; i++) nj_sql_include_variables(l, &variables, g->keys.items[i]);
    for (size_t i = 0; i < scope->aggregates.count; i++) {
        const nj_sql_result_of *item = &scope->aggregates.items[i];
        nj_sql_include_inputs(l, &variables, item->term);
        for (size_t k = 0; k < item->order.count; k++) nj_sql_include_inputs(l, &variables, item->order.items[k].term);
        has_own_rule |=
            item->call->is_distinct || !(function_of(item->call) == COUNT || is_summed(item->call, item->term));
    }
    if (has_own_rule)
        g->rows.literals =
            nj_sql_with_literal(l, NULL, nj_sql_define(l, "bindings", &variables, variables.count, &g->rows.literals));
}

void nj_sql_group(nj_sql_lowering *l, nj_sql_scope *scope)
{
    nj_sql_bag *bag = scope->bag;
    grouping g = {.l = l};
    nj_sql_bag used = {0};
    nj_nodes ids = {0};
    for (size_t i = 0; i < scope->keys.count; i++) {
        const nj_sql_term *key = nj_sql_pin(l, &bag->literals, scope->keys.items[i]);
        NJ_SQL_PUSH(l, scope->pinned_keys, key);
        nj_sql_include_inputs(l, &ids, key);
    }
    for (size_t i = 0; i < scope->aggregates.count; i++) {
        nj_sql_result_of *item = &scope->aggregates.items[i];
        const nj_sql_term *argument = nj_sql_bind_aggregated(l, scope, item->call);
        check_own_columns(l, item->call, argument);
        item->order = nj_sql_bind_order(l, scope, &item->call->order);
        for (size_t k = 0; k < item->order.count; k++) {
            const nj_sql_term *key = item->order.items[k].term;
            NJ_SQL_PUSH(l, used.columns, (nj_sql_column){.term = key});
            if (item->call->is_distinct && !nj_sql_same_term(key, nj_sql_bind(l, scope, item->call->operands.items[0])))
                nj_sql_fail(l, item->call->span, "bad-argument",
                            "with DISTINCT, an aggregate can be ordered only by its argument");
        }
        item->term = argument = nj_sql_pin(l, &bag->literals, argument);
        NJ_SQL_PUSH(l, used.columns, (nj_sql_column){.term = argument});
        /* An extreme alone may be found by a seek, where counting would visit every row. */
        g.counts |= scope->keys.count || function_of(item->call) <= AVG;
        if (item->call->is_distinct && function_of(item->call) <= AVG) continue;
        if (argument->is_nullable) nj_sql_include(l, &g.addends, nj_sql_tag_of(l, argument));
        if (is_summed(item->call, argument)) nj_sql_include(l, &g.addends, nj_sql_value_of(l, argument));
    }
    used.literals = bag->literals;
    g.rows = *bag;
    g.keys = nj_sql_parameters(l, &used);
    for (size_t i = 0; i < ids.count; i++) nj_sql_include(l, &g.keys, ids.items[i]);
    if (needs_stored_rows(l, bag)) share_rows(&g, scope);
    g.totals = g.counts ? nj_sql_sum_up(l, &g.rows, &g.keys, &g.addends)
                        : nj_sql_define(l, "groups", &g.keys, g.keys.count, &g.rows.literals);
    join_groups(&g, g.totals, scope->keys.count);
    for (size_t i = 0; i < scope->aggregates.count; i++) {
        nj_sql_result_of *item = &scope->aggregates.items[i];
        item->term = aggregate(&g, item, scope->keys.count);
    }
    bag->literals = g.literals;
    bag->ids = ids;
    bag->has_one_row = !scope->keys.count;
    scope->is_grouped = true;
}
