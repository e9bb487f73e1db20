/* A relation with an operator has one rule, outside any recursion. That rule's bindings are not its rows, but what the
 * operator makes them from. Neither kind keeps any state but the rows, so both are saved and rolled back as rows are.
 */
#ifndef NJ_PLAN_OPERATOR_H
#define NJ_PLAN_OPERATOR_H

#include "value/sql/order.h"

typedef enum nj_operation {
    /* A row for each group. Its later columns are the sums of the head's terms over the group's bindings, and the first
     * of those terms is 1. The body has no wildcard, negated atom or functor. */
    NJ_SUMS,

    /* The rest put each group in order. The body is one atom, with the head's columns but the last two; those are the
     * function's result and whether that is NULL. */
    NJ_SLICE, /* keeps the rows from place `from`, counted from 0, and before `to` */
    NJ_ROW_NUMBER,
    NJ_RANK,
    NJ_DENSE_RANK,
    NJ_FRAME_COUNT, /* a row's frame runs from `from` places after it to `to` places after it */
    NJ_FRAME_SUM,
    NJ_FRAME_MIN,
    NJ_FRAME_MAX,
    NJ_FRAME_FIRST,
    NJ_FRAME_LAST,
    NJ_JOINED_TEXTS /* keeps the first row, with the texts of all of them */
} nj_operation;

typedef struct nj_operator {
    nj_operation operation;
    unsigned group_count; /* of the first columns */
    nj_sql_order order;
    nj_sql_cell argument;
    int64_t from, to;
    bool takes_peers; /* a frame reaches to the rows that tie with its ends */
} nj_operator;

#endif
