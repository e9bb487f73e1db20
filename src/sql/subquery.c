/* Subqueries in expressions. Each becomes a relation over the outer variables that it mentions. */
#include "sql/lowering.h"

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
    if (scope->guard && subject->may_fail)
        subject = NJ_SQL_APPLY(l, NJ_SQL_CASE, subject->type, scope->guard, subject, nj_sql_null(l, subject->type));
    return nj_sql_pin(l, &scope->bag->literals, subject);
}

/* It has no one subject: `has_null` holds where some row may or may not equal this one. */
static membership lower_row_in(nj_sql_lowering *l, const nj_sql_scope *scope, const nj_sql_expr *expr, bool minds_nulls)
{
    nj_sql_frame frame;
    const nj_sql_exprs *row = &expr->operands.items[0]->operands;
    nj_sql_terms tests = {0};
    if (expr->op != NJ_SQL_EQ)
        nj_sql_fail(l, expr->span, "unsupported", "a row can be compared with a subquery only by IN");
    for (size_t i = 0; i < row->count && scope->bag; i++)
        NJ_SQL_PUSH(l, tests, pin_subject(l, scope, nj_sql_bind(l, scope, row->items[i])));
    nj_sql_bag bag = enter(l, &frame, scope, expr);
    for (size_t i = 0; i < tests.count && !l->status; i++) {
        if (tests.items[i]->value) nj_sql_correlate(l, frame.parent, tests.items[i]->value);
        if (tests.items[i]->tag) nj_sql_correlate(l, frame.parent, tests.items[i]->tag);
        tests.items[i] = nj_sql_binary(l, NJ_SQL_EQ, tests.items[i], bag.columns.items[i].term);
    }
    const nj_sql_term *is_equal = nj_sql_operator(l, NJ_SQL_AND, tests.items, tests.count);
    const nj_sql_bag equal = where(l, &bag, is_equal), unknown = where(l, &bag, nj_sql_test_null(l, is_equal));
    const membership m = {NULL, has_rows(l, &equal),
                          minds_nulls && is_equal->is_nullable ? has_rows(l, &unknown) : NULL, NULL};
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
