/* Chooses the order in which a join binds its variables, and the column order in which it reads each stored literal.
 *
 * The input is PROJECT(LIST of output terms, AND), whose `arg` is an nj_output_form. The result is
 * ORDERED(LIST of the output column that each layer holds, LIST of variables, AND), in which each stored literal has
 * become ACCESS(literal, LIST of columns). Numbers in lists are CONSTs. The executor needs nothing else: a literal
 * takes part in binding a variable whenever that is its next column. */
#ifndef NJ_PLAN_JOIN_ORDER_H
#define NJ_PLAN_JOIN_ORDER_H

#include "plan/estimate.h"

enum { NJ_LONG_BODY_VARS = 24 }; /* past here, searches are greedy */

/* Where one key of a range will do, it is sought first among this many keys of an array, or words of a bitmap. */
enum { NJ_FIRST_WINDOW = 32 };

typedef enum nj_output_form {
    NJ_ANY_ORDER,
    NJ_SAME_LEAF, /* the last output stays last */
    NJ_SAME_ORDER,
    NJ_EVERY_BINDING /* for an aggregate: the same order, once for each binding of all the variables */
} nj_output_form;

/* Searches harder the more the join is likely to cost. The forecast lives in the planning's scratch. */
NJ_MUST_USE nj_status nj_order_join(const nj_planning *planning, const nj_node *join, nj_forecast *forecast);

#endif
