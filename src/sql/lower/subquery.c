/* Subqueries in expressions. Each becomes a relation over the outer variables that it mentions. */
#include "sql/lower/lowering.h"

bool nj_sql_has_subquery(const nj_sql_expr *expr)
{
    for (size_t i = 0; i < expr->operands.count; i++)
        if (nj_sql_has_subquery(expr->operands.items[i])) return true;
    return expr->query != NULL;
}

static nj_sql_bag where(nj_sql_lowering *l, const nj_sql_bag *bag, const nj_sql_term *truth)
{
    nj_sql_bag kept = {.literals = nj_sql_with_literal(l, &bag->literals, NULL)};
    nj_sql_require(l, &kept.literals, truth);
    return kept;
}

static nj_sql_bag enter(nj_sql_lowering *l, nj_sql_frame *frame, const nj_sql_scope *scope, const nj_sql_expr *expr)
{
    nj_sql_bag *guarded = scope->guard && scope->bag ? nj_sql_allocate(l, 1, sizeof *guarded) : NULL;
    if (guarded) *guarded = where(l, scope->bag, scope->guard);
    *frame = (nj_sql_frame){.parent = l->frame, .outer = guarded ? guarded : scope->bag};
    l->frame = frame;
    if (!scope->bag || scope->is_fixed) nj_sql_fail(l, expr->span, "unsupported", "a subquery is not supported here");
    nj_sql_bag bag = nj_sql_lower_bag(l, scope, expr->query, NULL);
    l->span = expr->span;
    const nj_sql_expr *row = expr->form == NJ_SQL_ANY ? expr->operands.items[0] : expr;
    if (expr->form == NJ_SQL_EXISTS)
        bag.columns.count = 0;
    else if (row->form == NJ_SQL_ROW && bag.columns.count != row->operands.count)
        nj_sql_fail(l, expr->span, "column-count", "this subquery must have %zu columns, not %zu", row->operands.count,
                    bag.columns.count);
    else if (row->form != NJ_SQL_ROW && bag.columns.count != 1)
        nj_sql_fail(l, expr->span, "column-count", "this subquery must have one column, not %zu", bag.columns.count);
    return bag;
}

/* An atom that holds where the bag has a row. */
static const nj_node *has_rows(nj_sql_lowering *l, const nj_sql_bag *bag)
{
    nj_nodes parameters = nj_sql_parameters(l, &(nj_sql_bag){.literals = bag->literals});
    return nj_sql_define(l, "exists", &parameters, parameters.count, &bag->literals);
}

/* Whether only equalities of columns tie the literals to the outer query, so that each row is in one group. */
static bool has_disjoint_groups(const nj_sql_lowering *l, const nj_nodes *literals)
{
    for (size_t i = 0; i < literals->count; i++) {
        const nj_node *literal = literals->items[i];
        if (nj_sql_reads_any(literal, &l->frame->parameters) &&
            (literal->op != NJ_COMPARE || literal->arg != NJ_EQ || literal->children[0]->op == NJ_CALL ||
             literal->children[1]->op == NJ_CALL))
            return false;
    }
    return !l->recursion_depth;
}

/* Some item is beyond a bound if the extreme one is. The bag's rows must have a value in it. */
static void keep_extreme(nj_sql_lowering *l, nj_sql_bag *bag, nj_sql_type type, const nj_node *item, bool is_greatest)
{
    nj_sql_sorted_term key = {nj_sql_input(l, type, item, NULL), is_greatest, false};
    nj_sql_add_window(l, bag, (nj_operator){NJ_SLICE, .to = 1}, &(nj_nodes){0}, &(nj_sql_sorted_terms){&key, 1, 1},
                      NULL);
}

/* The literal as an inequality, although one of texts is a call; NULL if it is none. */
static const nj_node *as_inequality(nj_sql_lowering *l, const nj_node *literal)
{
    if (nj_sql_is_inequality(literal)) return literal;
    for (size_t i = 0; i < l->text_orders.count && literal->op == NJ_COMPARE && literal->children[1] == l->one; i++) {
        const nj_sql_term *truth = l->text_orders.items[i];
        if (literal->arg == NJ_EQ && literal->children[0] == nj_sql_value_of(l, truth))
            return nj_sql_comparison(l, (nj_comparison)(truth->is.op - NJ_SQL_EQ),
                                     nj_sql_value_of(l, truth->operands[0]), nj_sql_value_of(l, truth->operands[1]));
    }
    return NULL;
}

/* For a bag that is only asked whether it has a row, with one inequality between a column and the outer query's. A
 * query seeks such a row unless they are texts, but in a view each change would reach every outer row on one side. */
static void compare_with_extreme(nj_sql_lowering *l, nj_sql_bag *bag)
{
    const nj_nodes *parameters = &l->frame->parameters;
    nj_sql_bag inner = {.ids = bag->ids};
    nj_nodes outer = {0};
    const nj_node *bound = NULL;
    for (size_t i = 0; i < bag->literals.count; i++) {
        const nj_node *literal = bag->literals.items[i];
        const bool is_tie = literal->op == NJ_COMPARE && nj_sql_reads_any(literal, parameters);
        const bool is_outer =
            is_tie && (nj_sql_reads_only(literal, parameters) || (!bound && (bound = as_inequality(l, literal))));
        nj_nodes *part = is_outer ? &outer : &inner.literals;
        NJ_SQL_PUSH(l, *part, literal);
    }
    if (!bound || l->status || !has_disjoint_groups(l, &inner.literals)) return;
    const bool is_right = nj_sql_reads_only(bound->children[0], parameters);
    const nj_node *item = bound->children[is_right];
    if (item->op != NJ_VAR || !nj_sql_reads_only(bound->children[!is_right], parameters) ||
        (!l->context->view && item->kind != NJ_SYMBOL))
        return;
    keep_extreme(l, &inner, nj_sql_type_of_kind(item->kind), item,
                 is_right == (bound->arg == NJ_LT || bound->arg == NJ_LE));
    nj_sql_add_all(l, &inner.literals, &outer);
    bag->literals = inner.literals;
}

/* Whether the atom holds, for each of the scope's rows. */
static const nj_sql_term *truth_of(nj_sql_lowering *l, const nj_sql_scope *scope, const nj_node *atom)
{
    const nj_sql_term *missing = NULL;
    if (l->status) return &l->null;
    NJ_SQL_PUSH(l, scope->bag->literals, nj_sql_make_total(l, atom, atom->count, &scope->bag->literals, &missing));
    return nj_sql_not(l, missing);
}

static const nj_node *lower_exists(nj_sql_lowering *l, const nj_sql_scope *scope, const nj_sql_expr *expr)
{
    nj_sql_frame frame;
    nj_sql_bag bag = enter(l, &frame, scope, expr);
    if (!nj_sql_calls_once(l)) compare_with_extreme(l, &bag);
    const nj_node *atom = has_rows(l, &bag);
    l->frame = frame.parent;
    return atom;
}

/* ANY is true where `matches` holds and `subject` has a value. Elsewhere it is NULL if `has_null` holds, or if
 * `has_rows` does and `subject` is NULL. Those two may be NULL, where they cannot matter. */
typedef struct membership {
    const nj_sql_term *subject;
    const nj_node *matches, *has_null, *has_rows;
} membership;

static const nj_sql_term *pin_subject(nj_sql_lowering *l, const nj_sql_scope *scope, const nj_sql_term *subject)
{
    return nj_sql_pin(l, &scope->bag->literals, nj_sql_guarded(l, scope, subject));
}

/* Adds rules for the rows that no pair of values tells apart from the outer one. Each of the first pairs is equal or
 * has a NULL on one side, and a rule for each such case can join by the equal ones. */
static void add_undecided(nj_sql_lowering *l, nj_sql_rule rule, const nj_sql_term *const *pairs, size_t pair_count,
                          size_t rule_count)
{
    enum { MOST_RULES = 27, CASES = 3 };
    if (!pair_count || l->status) {
        nj_sql_add_rule(l, rule);
        return;
    }
    const nj_sql_term *cases[CASES] = {nj_sql_binary(l, NJ_SQL_EQ, pairs[0], pairs[1])};
    size_t count = 1;
    for (size_t side = 0; side < 2; side++)
        if (pairs[side]->is_nullable) cases[count++] = nj_sql_test_null(l, pairs[side]);
    if (rule_count * count > MOST_RULES) {
        cases[0] = nj_sql_operator(l, NJ_SQL_OR, cases, count);
        count = 1;
    }
    for (size_t i = 0; i < count; i++) {
        const nj_sql_rule narrower = {
            .head = rule.head, .literals = where(l, &(nj_sql_bag){.literals = rule.literals}, cases[i]).literals};
        add_undecided(l, narrower, pairs + 2, pair_count - 1, rule_count * count);
    }
}

/* It has no one subject: `has_null` holds where some row may equal this one. */
static membership lower_row_in(nj_sql_lowering *l, const nj_sql_scope *scope, const nj_sql_expr *expr, bool minds_nulls)
{
    nj_sql_frame frame;
    const nj_sql_exprs *row = &expr->operands.items[0]->operands;
    nj_sql_terms tests = {0}, pairs = {0};
    if (expr->op != NJ_SQL_EQ)
        nj_sql_fail(l, expr->span, "unsupported", "a row can be compared with a subquery only by IN");
    for (size_t i = 0; i < row->count && scope->bag; i++)
        NJ_SQL_PUSH(l, tests, pin_subject(l, scope, nj_sql_bind(l, scope, row->items[i])));
    nj_sql_bag bag = enter(l, &frame, scope, expr);
    for (size_t i = 0; i < tests.count && !l->status; i++) {
        if (tests.items[i]->value) nj_sql_correlate(l, frame.parent, tests.items[i]->value);
        if (tests.items[i]->tag) nj_sql_correlate(l, frame.parent, tests.items[i]->tag);
        const nj_sql_term *item = nj_sql_pin(l, &bag.literals, bag.columns.items[i].term);
        NJ_SQL_PUSH(l, pairs, tests.items[i]);
        NJ_SQL_PUSH(l, pairs, item);
        tests.items[i] = nj_sql_binary(l, NJ_SQL_EQ, tests.items[i], item);
    }
    const nj_sql_term *is_equal = nj_sql_operator(l, NJ_SQL_AND, tests.items, tests.count);
    const nj_sql_bag equal = where(l, &bag, is_equal);
    membership m = {NULL, has_rows(l, &equal), NULL, NULL};
    if (minds_nulls && is_equal->is_nullable) {
        for (size_t i = 0; i < pairs.count; i++) NJ_SQL_PUSH(l, bag.columns, (nj_sql_column){.term = pairs.items[i]});
        const nj_nodes parameters = nj_sql_parameters(l, &bag);
        m.has_null = nj_sql_new_relation(l, "undecided", &parameters, parameters.count);
        add_undecided(l, (nj_sql_rule){.head = m.has_null, .literals = bag.literals}, pairs.items, pairs.count / 2, 1);
    }
    l->frame = frame.parent;
    return m;
}

static membership lower_any(nj_sql_lowering *l, const nj_sql_scope *scope, const nj_sql_expr *expr, bool minds_nulls)
{
    if (expr->operands.items[0]->form == NJ_SQL_ROW) return lower_row_in(l, scope, expr, minds_nulls);
    nj_sql_frame frame;
    const nj_sql_term *sides[2] = {nj_sql_bind(l, scope, expr->operands.items[0]), &l->null};
    nj_sql_bag bag = enter(l, &frame, scope, expr);
    membership m = {&l->null, l->zero, NULL, NULL};
    if (!l->status) {
        sides[1] = bag.columns.items[0].term;
        nj_sql_unify(l, sides, 2, 1);
        m.subject = pin_subject(l, scope, sides[0]);
        frame.outer = scope->bag; /* which has the subject */
        const nj_sql_term *item = nj_sql_pin(l, &bag.literals, sides[1]);
        nj_sql_bag nulls = where(l, &bag, nj_sql_test_null(l, item));
        if (minds_nulls && item->is_nullable) m.has_null = has_rows(l, &nulls);
        if (minds_nulls && m.subject->is_nullable) m.has_rows = has_rows(l, &bag);
        const nj_node *value = nj_sql_value_of(l, m.subject);
        if (expr->op == NJ_SQL_EQ) {
            nj_nodes terms = nj_sql_parameters(l, &bag);
            nj_sql_require_value(l, &bag.literals, item);
            NJ_SQL_PUSH(l, terms, nj_sql_value_of(l, item));
            const int64_t items = nj_sql_define(l, "items", &terms, terms.count, &bag.literals)->arg;
            if (!l->status) terms.items[terms.count - 1] = value;
            m.matches = nj_sql_atom(l, items, &terms);
        } else {
            nj_sql_require_value(l, &bag.literals, item);
            if (expr->op != NJ_SQL_NE && item->value && has_disjoint_groups(l, &bag.literals))
                keep_extreme(l, &bag, item->type, item->value, expr->op <= NJ_SQL_LE);
            nj_sql_correlate(l, frame.parent, value);
            nj_sql_bag matching =
                where(l, &bag, nj_sql_binary(l, expr->op, nj_sql_input(l, item->type, value, NULL), item));
            m.matches = has_rows(l, &matching);
        }
    }
    l->frame = frame.parent;
    return m;
}

static const nj_sql_term *truth_of_any(nj_sql_lowering *l, const nj_sql_scope *scope, const membership *m)
{
    const nj_sql_term *no = nj_sql_constant(l, NJ_SQL_TYPE(BOOLEAN), false), *truth = truth_of(l, scope, m->matches);
    if (m->has_null) truth = nj_sql_binary(l, NJ_SQL_OR, truth, nj_sql_null_if(l, truth_of(l, scope, m->has_null), no));
    if (!m->has_rows) return truth;
    const nj_sql_term *unknown = nj_sql_null_if(l, truth_of(l, scope, m->has_rows), no);
    return NJ_SQL_APPLY(l, NJ_SQL_CASE, no->type, nj_sql_test_null(l, m->subject), unknown, truth);
}

void nj_sql_filter_by_subquery(nj_sql_lowering *l, const nj_sql_scope *scope, const nj_sql_expr *expr, bool is_negated)
{
    nj_nodes *literals = &scope->bag->literals;
    membership m = {0};
    if (expr->form == NJ_SQL_EXISTS)
        m.matches = lower_exists(l, scope, expr);
    else
        m = lower_any(l, scope, expr, is_negated);
    if (m.has_rows) {
        nj_sql_require(l, literals, nj_sql_not(l, truth_of_any(l, scope, &m)));
        return;
    }
    if (m.subject) nj_sql_require_value(l, literals, m.subject);
    if (m.has_null) NJ_SQL_PUSH(l, *literals, nj_sql_absence(l, m.has_null, m.has_null->count));
    NJ_SQL_PUSH(l, *literals, is_negated ? nj_sql_absence(l, m.matches, m.matches->count) : m.matches);
}

/* A relation of the parameters, and the value of one row and the number of rows; `*value` and `*count` are set. */
static const nj_node *lower_one_row(nj_sql_lowering *l, nj_sql_bag *bag, nj_nodes *parameters,
                                    const nj_sql_term **value, const nj_sql_term **count)
{
    *value = nj_sql_pin(l, &bag->literals, bag->columns.items[0].term);
    *parameters = nj_sql_parameters(l, bag);
    nj_nodes terms = nj_sql_with_literal(l, parameters, NULL);
    nj_sql_include_inputs(l, &terms, *value);
    if (!bag->ids.count) return nj_sql_define(l, "value", &terms, parameters->count, &bag->literals);
    const nj_node *counted = nj_sql_sum_up(l, bag, parameters, NULL);
    nj_sql_add_window(l, bag, (nj_operator){NJ_SLICE, .to = 1}, parameters, &(nj_sql_sorted_terms){0}, NULL);
    if (l->status) return counted;
    *count = nj_sql_input(l, NJ_SQL_TYPE(INTEGER), counted->children[parameters->count], NULL);
    NJ_SQL_PUSH(l, terms, (*count)->value);
    NJ_SQL_PUSH(l, bag->literals, counted);
    return nj_sql_define(l, "value", &terms, parameters->count, &bag->literals);
}

static const nj_sql_term *lower_scalar(nj_sql_lowering *l, const nj_sql_scope *scope, const nj_sql_expr *expr)
{
    nj_sql_frame frame;
    nj_nodes parameters = {0};
    nj_sql_bag bag = enter(l, &frame, scope, expr);
    const nj_sql_term *value = l->status ? &l->null : bag.columns.items[0].term, *count = NULL, *missing = NULL;
    const nj_node *atom = l->status || (bag.has_one_row && !(scope->guard && frame.parameters.count))
                              ? NULL
                              : lower_one_row(l, &bag, &parameters, &value, &count);
    l->frame = frame.parent;
    if (l->status) return &l->null;
    nj_nodes *literals = &scope->bag->literals;
    if (!atom) {
        nj_sql_add_all(l, literals, &bag.literals);
        return value;
    }
    NJ_SQL_PUSH(l, *literals, nj_sql_make_total(l, atom, parameters.count, literals, &missing));
    value = nj_sql_or_null(l, literals, value, missing, &parameters);
    return count ? NJ_SQL_APPLY(l, NJ_SQL_ONLY, value->type, value, count) : value;
}

const nj_sql_term *nj_sql_bind_subquery(nj_sql_lowering *l, const nj_sql_scope *scope, const nj_sql_expr *expr)
{
    if (expr->form == NJ_SQL_SUBQUERY) return lower_scalar(l, scope, expr);
    if (expr->form == NJ_SQL_EXISTS) return truth_of(l, scope, lower_exists(l, scope, expr));
    membership m = lower_any(l, scope, expr, true);
    return truth_of_any(l, scope, &m);
}
