/* generate_series, of integers or timestamps. */
#include "plan/logic.h"
#include "sql/lower/lowering.h"
#include "value/sql/calendar.h"

static const nj_sql_term *integer(nj_sql_lowering *l, nj_key key)
{
    return nj_sql_constant(l, NJ_SQL_TYPE(INTEGER), key);
}

/* The bag's new id goes from `first` up to `end`, and does not reach it. */
static const nj_sql_term *count_up(nj_sql_lowering *l, nj_sql_bag *bag, const nj_sql_term *first,
                                   const nj_sql_term *end)
{
    const nj_node *number = nj_sql_variable(l, NJ_NUMBER, "n");
    first = nj_sql_pin(l, &bag->literals, first);
    end = nj_sql_pin(l, &bag->literals, end);
    nj_sql_require_value(l, &bag->literals, first);
    nj_sql_require_value(l, &bag->literals, end);
    NJ_SQL_PUSH(l, bag->literals,
                nj_sql_node(l, NJ_NODE(l->algebra, NJ_LOGIC, NJ_LOGIC_RANGE, nj_sql_value_of(l, first), number,
                                       nj_sql_value_of(l, end))));
    NJ_SQL_PUSH(l, bag->ids, number);
    return nj_sql_input(l, NJ_SQL_TYPE(INTEGER), number, NULL);
}

static const nj_sql_term *step_evenly(nj_sql_lowering *l, nj_sql_bag *bag, const nj_sql_term *first,
                                      const nj_sql_term *last, nj_key step)
{
    const nj_sql_term *end = nj_sql_binary(l, NJ_SQL_ADD, last, integer(l, step));
    if (step == 1) return count_up(l, bag, first, end);
    const nj_sql_term *count =
        nj_sql_binary(l, NJ_SQL_DIVIDE, nj_sql_binary(l, NJ_SQL_SUBTRACT, end, first), integer(l, step));
    const nj_sql_term *number = count_up(l, bag, integer(l, 0), count);
    return nj_sql_binary(l, NJ_SQL_ADD, first, nj_sql_binary(l, NJ_SQL_MULTIPLY, number, integer(l, step)));
}

/* A day that a short month has cut stays cut, so each is found from the one before. */
static const nj_sql_term *step_by_months(nj_sql_lowering *l, nj_sql_bag *bag, const nj_sql_term *first,
                                         const nj_sql_term *last, nj_key step)
{
    nj_nodes moments = {0};
    if (first->is.op != NJ_SQL_CONSTANT || last->is.op != NJ_SQL_CONSTANT)
        nj_sql_fail(l, l->span, "unsupported", "a series of months needs constant ends");
    for (nj_key at = first->is.arg; !l->status && (step > 0 ? at <= last->is.arg : at >= last->is.arg);) {
        NJ_SQL_PUSH(l, moments, nj_sql_value_of(l, integer(l, at)));
        if (nj_timestamp_add(at, step, &at)) break;
    }
    const nj_node *moment = nj_sql_variable(l, NJ_NUMBER, "n");
    NJ_SQL_PUSH(l, bag->literals, nj_sql_list(l, &(nj_nodes){&moment, 1, 1}, &moments));
    NJ_SQL_PUSH(l, bag->ids, moment);
    return nj_sql_input(l, NJ_SQL_TYPE(INTEGER), moment, NULL);
}

nj_sql_bag nj_sql_lower_series(nj_sql_lowering *l, const nj_sql_scope *outer, const nj_sql_from *call)
{
    nj_sql_bag bag = {0};
    if (!nj_sql_check_arguments(l, call->name.text, call->arguments.count, 2, 3)) return bag;
    const nj_sql_scope scope = nj_sql_scope_of(l, outer, &bag);
    const nj_sql_term *first = nj_sql_bind(l, &scope, call->arguments.items[0]);
    const nj_sql_term *last = nj_sql_bind(l, &scope, call->arguments.items[1]);
    const bool is_time =
        call->arguments.count == 3 && !nj_sql_is_numeric(first->type) && !nj_sql_is_numeric(last->type);
    const nj_sql_type type = is_time ? NJ_SQL_TYPE(TIMESTAMP) : NJ_SQL_TYPE(INTEGER);
    const nj_sql_term *stride =
        call->arguments.count == 3 ? nj_sql_bind(l, &scope, call->arguments.items[2]) : integer(l, 1);
    l->span = call->name.span;
    first = nj_sql_retype(l, nj_sql_coerce(l, first, type, NJ_SQL_IMPLICIT), NJ_SQL_TYPE(INTEGER));
    last = nj_sql_retype(l, nj_sql_coerce(l, last, type, NJ_SQL_IMPLICIT), NJ_SQL_TYPE(INTEGER));
    stride = nj_sql_coerce(l, stride, is_time ? NJ_SQL_TYPE(INTERVAL) : type, NJ_SQL_IMPLICIT);
    const nj_key step = stride->is.arg;
    if (stride->is.op != NJ_SQL_CONSTANT || !step)
        nj_sql_fail(l, l->span, "bad-argument", "the step of a series must be a constant other than zero");
    const nj_sql_term *value = is_time && nj_interval_months(step)
                                   ? step_by_months(l, &bag, first, last, step)
                                   : step_evenly(l, &bag, first, last, is_time ? nj_interval_microseconds(step) : step);
    NJ_SQL_PUSH(l, bag.columns,
                (nj_sql_column){.name = call->alias.text ? call->alias.text : call->name.text,
                                .term = nj_sql_retype(l, value, type)});
    return bag;
}
