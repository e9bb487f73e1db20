/* Functions OVER a window, and LIMIT below the top of a query. */
#include "sql/lower/lowering.h"

void nj_sql_set_operator(nj_sql_lowering *l, const nj_node *head, const nj_operator *how)
{
    const nj_operator *copy = l->status ? NULL : nj_arena_copy(&l->program->arena, how, sizeof *how);
    if (copy)
        l->program->relations.items[head->arg]->made_by = copy;
    else
        nj_sql_check(l, NJ_NOMEM);
}

static nj_sql_cell place(nj_sql_lowering *l, nj_sql_bag *bag, nj_nodes *terms, const nj_sql_term *term)
{
    term = nj_sql_pin(l, &bag->literals, term);
    const int tag_field = term->is_nullable ? nj_sql_include(l, terms, nj_sql_tag_of(l, term)) : NJ_NO_FIELD;
    return (nj_sql_cell){term->type, nj_sql_include(l, terms, nj_sql_value_of(l, term)), tag_field};
}

static const nj_sql_term *sort_word(nj_sql_lowering *l, const nj_sql_term *term, int number)
{
    return nj_sql_apply(l, NJ_SQL_SORT_WORD, NJ_SQL_TYPE(INTEGER), number, &term, 1);
}

/* The same order, but more of it is that of the keys, so that an index finds the first rows: a text's first bytes come
 * before it as numbers. A tag does not come first, since a first column should have many values. */
static nj_sql_sorted_terms order_by_keys(nj_sql_lowering *l, const nj_sql_sorted_terms *order, bool is_first)
{
    enum { TEXT_WORDS = 2 };
    nj_sql_sorted_terms finer = {0};
    int words = 0;
    for (size_t i = 0; i < order->count; i++) {
        const nj_sql_sorted_term key = order->items[i];
        if (is_first && !i && key.term->is_nullable) {
            const nj_sql_term *end =
                nj_sql_constant(l, NJ_SQL_TYPE(INTEGER), key.nulls_first == key.descends ? INT64_MAX : INT64_MIN);
            NJ_SQL_PUSH(l, finer,
                        (nj_sql_sorted_term){nj_sql_binary(l, NJ_SQL_COALESCE, sort_word(l, key.term, 0), end),
                                             key.descends, false});
        }
        for (; key.term->type.base == NJ_TYPE_TEXT && words < TEXT_WORDS; words++)
            NJ_SQL_PUSH(l, finer, (nj_sql_sorted_term){sort_word(l, key.term, words), key.descends, key.nulls_first});
        NJ_SQL_PUSH(l, finer, key);
    }
    return finer;
}

/* Whether the literal is a window that keeps every row, and whose result the rule does not read. */
static bool is_idle_window(const nj_sql_lowering *l, const nj_sql_rule *rule, const nj_node *literal)
{
    const nj_operator *how = literal->op == NJ_ATOM ? l->program->relations.items[literal->arg]->made_by : NULL;
    return how && how->operation >= NJ_ROW_NUMBER && how->operation <= NJ_FRAME_LAST &&
           nj_sql_count_uses(rule, literal->children[literal->count - 2]) < 2 &&
           nj_sql_count_uses(rule, literal->children[literal->count - 1]) < 2;
}

/* The rows that an operator reads. Those of one query's windows do not wait for each other. */
static const nj_node *define_rows(nj_sql_lowering *l, const nj_nodes *terms, const nj_nodes *literals)
{
    const nj_sql_rule whole = {.head = nj_sql_new_relation(l, "ordered", terms, terms->count), .literals = *literals};
    nj_sql_rule rule = {.head = whole.head};
    for (size_t i = 0; i < literals->count && !l->status; i++)
        if (!is_idle_window(l, &whole, literals->items[i])) NJ_SQL_PUSH(l, rule.literals, literals->items[i]);
    nj_sql_add_rule(l, rule);
    return rule.head;
}

/* The first row on one side of an outer value has the extreme key, which a query can seek instead of sorting them all.
 */
static void seek_first_key(nj_sql_lowering *l, nj_sql_bag *bag, const nj_nodes *groups, nj_sql_sorted_term first)
{
    const nj_node *key = first.term->value;
    bool is_bounded = false;
    for (size_t i = 0; i < bag->literals.count; i++) {
        const nj_node *literal = bag->literals.items[i];
        is_bounded |= nj_sql_is_inequality(literal) && (literal->children[0] == key || literal->children[1] == key) &&
                      nj_sql_reads_any(literal, &l->frame->parameters);
    }
    if (!is_bounded || nj_nodes_find(groups, key) >= 0 || nj_sql_joins_by_choice(l, &bag->literals)) return;
    const nj_node *present = nj_sql_define(l, "groups", groups, groups->count, &bag->literals);
    nj_nodes terms = nj_sql_with_literal(l, groups, nj_sql_variable(l, key->kind, "v"));
    const nj_node *head = nj_sql_new_relation(l, "aggregate", &terms, terms.count);
    nj_sql_add_rule(l, (nj_sql_rule){head, bag->literals, present, key, first.descends ? NJ_MAX_OF : NJ_MIN_OF});
    terms = nj_sql_with_literal(l, groups, key);
    NJ_SQL_PUSH(l, bag->literals, nj_sql_atom(l, head->arg, &terms));
}

const nj_sql_term *nj_sql_add_window(nj_sql_lowering *l, nj_sql_bag *bag, nj_operator how, const nj_nodes *groups,
                                     const nj_sql_sorted_terms *order, const nj_sql_term *argument)
{
    nj_sql_bag used = {0};
    for (size_t i = 0; i < order->count; i++)
        NJ_SQL_PUSH(l, used.columns, (nj_sql_column){.term = order->items[i].term});
    if (argument) NJ_SQL_PUSH(l, used.columns, (nj_sql_column){.term = argument});
    used.literals = bag->literals;
    nj_nodes terms = nj_sql_parameters(l, &used);
    for (size_t i = 0; i < groups->count; i++) nj_sql_include(l, &terms, groups->items[i]);
    how.group_count = (unsigned)terms.count;
    if (how.operation == NJ_SLICE && how.to == 1 && order->count && l->frame && !l->context->view &&
        !l->program->functors.count)
        seek_first_key(l, bag, &terms, order->items[0]);
    const bool is_indexed = how.operation == NJ_SLICE && l->context->view;
    const nj_sql_sorted_terms keys = is_indexed ? order_by_keys(l, order, !terms.count) : *order;
    for (size_t i = 0; i < bag->ids.count && !is_indexed; i++) nj_sql_include(l, &terms, bag->ids.items[i]);
    for (size_t i = 0; i < keys.count; i++) {
        const nj_sql_sorted_term *key = &keys.items[i];
        NJ_SQL_PUSH(l, how.order, (nj_sql_sort_key){place(l, bag, &terms, key->term), key->descends, key->nulls_first});
    }
    for (size_t i = 0; i < bag->ids.count && is_indexed; i++) nj_sql_include(l, &terms, bag->ids.items[i]);
    if (argument) how.argument = place(l, bag, &terms, argument);
    if (!terms.count) NJ_SQL_PUSH(l, terms, l->zero);

    const nj_sql_type type = how.operation > NJ_FRAME_COUNT && argument ? argument->type : NJ_SQL_TYPE(INTEGER);
    const nj_node *rows = define_rows(l, &terms, &bag->literals);
    const nj_node *value = nj_sql_variable(l, nj_sql_kind(type), "v"), *tag = nj_sql_variable(l, NJ_NUMBER, "null");
    nj_nodes head = nj_sql_with_literal(l, &terms, nj_sql_blank(l, value->kind));
    NJ_SQL_PUSH(l, head, l->zero);
    nj_sql_rule rule = {.head = nj_sql_new_relation(l, "window", &head, head.count),
                        .literals = nj_sql_with_literal(l, NULL, rows)};
    if (!l->status) l->program->relations.items[rows->arg]->is_kept = true; /* the operator reads it as it is */
    nj_sql_set_operator(l, rule.head, &how);
    NJ_SQL_PUSH(l, l->rules, rule);
    /* The ids are enough to join by, and each further variable would make planning slower. */
    for (size_t i = how.group_count; i < terms.count && how.operation != NJ_SLICE; i++)
        if (nj_nodes_find(&bag->ids, terms.items[i]) < 0)
            terms.items[i] = nj_sql_variable(l, terms.items[i]->kind, "v");
    NJ_SQL_PUSH(l, terms, value);
    NJ_SQL_PUSH(l, terms, tag);
    NJ_SQL_PUSH(l, bag->literals, nj_sql_atom(l, rule.head->arg, &terms));
    return nj_sql_input(l, type, value, how.operation > NJ_FRAME_COUNT ? tag : NULL);
}

typedef struct window {
    nj_sql_lowering *l;
    nj_sql_scope scope;
    nj_operator how;
    nj_nodes groups;
    nj_sql_sorted_terms order;
} window;

static const nj_sql_term *compute(window *w, nj_operation operation, const nj_sql_term *argument)
{
    w->how.operation = operation;
    return nj_sql_add_window(w->l, w->scope.bag, w->how, &w->groups, &w->order, argument);
}

/* LAG and LEAD are the first value of a frame of one row. */
static const nj_sql_term *bind_neighbour(window *w, const nj_sql_expr *call, bool looks_back)
{
    nj_sql_lowering *l = w->l;
    nj_key distance = 1;
    nj_sql_expr *const *operands = call->operands.items;
    if (call->operands.count > 1 && !nj_sql_bind_constant(l, operands[1], NJ_SQL_TYPE(INTEGER), &distance))
        return &l->null;
    distance = NJ_MAX(NJ_MIN(distance, INT64_MAX / 2), -INT64_MAX / 2);
    w->how = (nj_operator){.from = looks_back ? -distance : distance, .to = looks_back ? -distance : distance};
    const nj_sql_term *value = compute(w, NJ_FRAME_FIRST, nj_sql_bind(l, &w->scope, operands[0]));
    if (call->operands.count < 3) return value;
    const nj_sql_term *exists = compute(w, NJ_FRAME_FIRST, nj_sql_constant(l, NJ_SQL_TYPE(BOOLEAN), true));
    return nj_sql_operator(l, NJ_SQL_CASE,
                           (const nj_sql_term *[]){exists, value, nj_sql_bind(l, &w->scope, operands[2])}, 3);
}

/* Of the partition's rows: all, or those up to the last that ties with this one. */
static const nj_sql_term *count_rows(window *w, bool counts_all)
{
    w->how = (nj_operator){.from = -INT64_MAX, .to = counts_all ? INT64_MAX : 0, .takes_peers = true};
    return compute(w, NJ_FRAME_COUNT, nj_sql_constant(w->l, NJ_SQL_TYPE(INTEGER), 1));
}

/* The first tiles have a row more than the others. A row's tile is counted by both sizes, and the greater is right. */
static const nj_sql_term *bind_tile(window *w, const nj_sql_expr *call)
{
    nj_sql_lowering *l = w->l;
    const nj_sql_type integer = NJ_SQL_TYPE(INTEGER);
    nj_key tile_count = 0;
    if (!nj_sql_bind_constant(l, call->operands.items[0], integer, &tile_count) || tile_count < 1)
        nj_sql_fail(l, call->span, "bad-argument", "ntile takes a number greater than zero");
    const nj_sql_term *one = nj_sql_constant(l, integer, 1), *tiles = nj_sql_constant(l, integer, tile_count);
    const nj_sql_term *place = nj_sql_binary(l, NJ_SQL_SUBTRACT, compute(w, NJ_ROW_NUMBER, NULL), one);
    const nj_sql_term *count = count_rows(w, true), *size = nj_sql_binary(l, NJ_SQL_DIVIDE, count, tiles);
    const nj_sql_term *rest =
        nj_sql_binary(l, NJ_SQL_SUBTRACT, place, nj_sql_binary(l, NJ_SQL_REMAINDER, count, tiles));
    const nj_sql_term *large = nj_sql_binary(l, NJ_SQL_DIVIDE, place, nj_sql_binary(l, NJ_SQL_ADD, size, one));
    const nj_sql_term *small = nj_sql_binary(l, NJ_SQL_DIVIDE, rest, nj_sql_binary(l, NJ_SQL_GREATEST, size, one));
    return nj_sql_binary(l, NJ_SQL_ADD, nj_sql_binary(l, NJ_SQL_GREATEST, large, small), one);
}

static const nj_sql_term *bind_share(window *w, bool is_cumulative)
{
    nj_sql_lowering *l = w->l;
    const nj_sql_term *one = nj_sql_constant(l, NJ_SQL_TYPE(INTEGER), 1), *all = count_rows(w, true);
    const nj_sql_term *part =
        is_cumulative ? count_rows(w, false) : nj_sql_binary(l, NJ_SQL_SUBTRACT, compute(w, NJ_RANK, NULL), one);
    if (!is_cumulative) all = nj_sql_binary(l, NJ_SQL_GREATEST, nj_sql_binary(l, NJ_SQL_SUBTRACT, all, one), one);
    return nj_sql_binary(l, NJ_SQL_DIVIDE, nj_sql_cast_term(l, part, NJ_SQL_TYPE(FLOAT)), all);
}

static const nj_sql_term *bind_function(window *w, const nj_sql_expr *call)
{
    static const struct {
        const char *name;
        nj_operation operation;
    } functions[] = {{"row_number", NJ_ROW_NUMBER}, {"rank", NJ_RANK},         {"dense_rank", NJ_DENSE_RANK},
                     {"count", NJ_FRAME_COUNT},     {"sum", NJ_FRAME_SUM},     {"avg", NJ_FRAME_SUM},
                     {"min", NJ_FRAME_MIN},         {"max", NJ_FRAME_MAX},     {"bool_and", NJ_FRAME_MIN},
                     {"every", NJ_FRAME_MIN},       {"bool_or", NJ_FRAME_MAX}, {"first_value", NJ_FRAME_FIRST},
                     {"last_value", NJ_FRAME_LAST}};
    nj_sql_lowering *l = w->l;
    const char *name = call->text;
    if (!strcmp(name, "lag") || !strcmp(name, "lead"))
        return nj_sql_check_arguments(l, name, call->operands.count, 1, 3) ? bind_neighbour(w, call, name[1] == 'a')
                                                                           : &l->null;
    if (!strcmp(name, "ntile"))
        return nj_sql_check_arguments(l, name, call->operands.count, 1, 1) ? bind_tile(w, call) : &l->null;
    if (!strcmp(name, "percent_rank") || !strcmp(name, "cume_dist"))
        return nj_sql_check_arguments(l, name, call->operands.count, 0, 0) ? bind_share(w, *name == 'c') : &l->null;
    for (size_t i = 0; i < NJ_COUNT(functions); i++) {
        const nj_operation operation = functions[i].operation;
        const unsigned count = operation >= NJ_FRAME_COUNT;
        if (strcmp(name, functions[i].name) != 0 ||
            !nj_sql_check_arguments(l, name, call->operands.count, count, count))
            continue;
        if (!count) return compute(w, operation, NULL);
        if (operation >= NJ_FRAME_FIRST)
            return compute(w, operation, nj_sql_bind(l, &w->scope, call->operands.items[0]));
        const nj_sql_term *argument = nj_sql_bind_aggregated(l, &w->scope, call),
                          *result = compute(w, operation, argument);
        return strcmp(name, "avg") != 0 ? result : nj_sql_average(l, result, compute(w, NJ_FRAME_COUNT, argument));
    }
    nj_sql_fail(l, call->span, "unknown-function", "there is no window function \"%s\"", name);
    return &l->null;
}

nj_sql_sorted_terms nj_sql_bind_order(nj_sql_lowering *l, const nj_sql_scope *scope, const nj_sql_orderings *order)
{
    nj_sql_sorted_terms terms = {0};
    for (size_t i = 0; i < order->count; i++) {
        const nj_sql_ordering *item = &order->items[i];
        NJ_SQL_PUSH(l, terms,
                    (nj_sql_sorted_term){nj_sql_bind(l, scope, item->key), item->descends, item->nulls_first});
    }
    return terms;
}

/* The window with what it takes from the named ones. Each of those may add to an earlier one. */
static nj_sql_over complete(nj_sql_lowering *l, const nj_sql_windows *named, nj_sql_over over)
{
    for (size_t i = named ? named->count : 0; i-- && over.base.text;) {
        nj_sql_over base = *named->items[i];
        if (strcmp(base.name.text, over.base.text) != 0) continue;
        if (over.partition.count || (over.order.count && base.order.count) || (over.has_frame && base.has_frame))
            nj_sql_fail(l, over.base.span, "bad-argument", "a window cannot change the clauses of \"%s\"",
                        over.base.text);
        if (over.order.count) base.order = over.order;
        over.base = base.base;
        over.partition = base.partition;
        over.order = base.order;
        if (!over.has_frame) over = base;
    }
    if (over.base.text) nj_sql_fail(l, over.base.span, "unknown-window", "there is no window \"%s\"", over.base.text);
    return over;
}

const nj_sql_term *nj_sql_bind_window(nj_sql_lowering *l, const nj_sql_scope *scope, const nj_sql_expr *call)
{
    if (!scope->allows_windows)
        nj_sql_fail(l, call->span, "misplaced-window",
                    "a window function belongs in SELECT or ORDER BY, and not inside another");
    if (call->is_distinct || call->order.count)
        nj_sql_fail(l, call->span, "unsupported",
                    "DISTINCT or ORDER BY in a window function's brackets is not supported");
    if (call->filter && !nj_sql_is_aggregate(call))
        nj_sql_fail(l, call->span, "bad-argument", "only an aggregate takes FILTER");
    const nj_sql_over whole = complete(l, scope->windows, *call->over), *over = &whole;
    if (l->status) return &l->null;
    window w = {l, *scope, .how = {.from = -over->preceding, .to = over->following, .takes_peers = !over->counts_rows}};
    w.scope.allows_windows = false;
    w.scope.guard = NULL; /* it reads the rows that take other branches too */
    for (size_t i = 0; i < over->partition.count; i++)
        nj_sql_include_inputs(l, &w.groups,
                              nj_sql_pin(l, &scope->bag->literals, nj_sql_bind(l, &w.scope, over->partition.items[i])));
    w.order = nj_sql_bind_order(l, &w.scope, &over->order);
    l->span = call->span;
    return bind_function(&w, call);
}
