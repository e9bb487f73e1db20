/* Turns conditions into literals. A comparison becomes the algebra's own, which the planner can join and seek by. */
#include "sql/lower/lowering.h"

static void require_key(nj_sql_lowering *l, nj_nodes *literals, const nj_sql_term *term, const nj_node *key)
{
    const nj_node *value = nj_sql_value_of(l, term);
    if (value->op == NJ_VAR) nj_sql_include(l, &l->flags, value);
    if (value != key) nj_sql_include(l, literals, nj_sql_comparison(l, NJ_EQ, value, key));
}

void nj_sql_require_value(nj_sql_lowering *l, nj_nodes *literals, const nj_sql_term *term)
{
    if (!term->is_nullable) return;
    for (uint32_t i = 0; nj_sql_is_strict(term->is.op) && i < term->is.count; i++)
        nj_sql_require_value(l, literals, term->operands[i]);
    if (!nj_sql_is_strict(term->is.op)) require_key(l, literals, nj_sql_test_null(l, term), l->zero);
}

/* The sides of a join are variables, so that keyed.c can store the computed ones. */
static void compare_values(nj_sql_lowering *l, nj_nodes *literals, nj_sql_op op, const nj_sql_term *a,
                           const nj_sql_term *b)
{
    const nj_node *sides[] = {nj_sql_value_of(l, a), nj_sql_value_of(l, b)};
    const bool may_join = op == NJ_SQL_EQ && sides[0]->op != NJ_CONST && sides[1]->op != NJ_CONST;
    for (size_t i = 0; i < 2 && may_join; i++)
        if (sides[i]->op == NJ_CALL) sides[i] = nj_sql_name_value(l, literals, sides[i]);
    NJ_SQL_PUSH(l, *literals, nj_sql_comparison(l, (nj_comparison)(op - NJ_SQL_EQ), sides[0], sides[1]));
}

static void require_comparison(nj_sql_lowering *l, nj_nodes *literals, nj_sql_op op, const nj_sql_term *a,
                               const nj_sql_term *b)
{
    nj_sql_require_value(l, literals, a);
    nj_sql_require_value(l, literals, b);
    compare_values(l, literals, op, a, b);
}

static bool has_conjunct(const nj_sql_term *truth, const nj_sql_term *conjunct)
{
    for (uint32_t i = 0; truth->is.op == NJ_SQL_AND && i < truth->is.count; i++)
        if (has_conjunct(truth->operands[i], conjunct)) return true;
    return nj_sql_same_term(truth, conjunct);
}

/* What every branch of an OR requires, such as a join's equality, is required beside it. */
static void require_shared(nj_sql_lowering *l, nj_nodes *literals, const nj_sql_term *either,
                           const nj_sql_term *candidate)
{
    for (uint32_t i = 0; candidate->is.op == NJ_SQL_AND && i < candidate->is.count; i++)
        require_shared(l, literals, either, candidate->operands[i]);
    uint32_t branch = 1;
    while (branch < either->is.count && has_conjunct(either->operands[branch], candidate)) branch++;
    if (branch == either->is.count && !candidate->may_fail) nj_sql_require(l, literals, candidate);
}

/* A truth that says only that some subjects are one of the rows that the constants make. */
typedef struct listing {
    nj_sql_terms subjects;
    nj_nodes constants;
    size_t row_count;
} listing;

static bool list_value(nj_sql_lowering *l, const nj_sql_term *subject, const nj_sql_term *value, listing *list)
{
    if (!list->row_count) NJ_SQL_PUSH(l, list->subjects, subject);
    if (l->status || !list->subjects.count || value->is.op != NJ_SQL_CONSTANT) return false;
    const nj_sql_term *expected = list->subjects.items[list->constants.count % list->subjects.count];
    NJ_SQL_PUSH(l, list->constants, nj_sql_value_of(l, value));
    return nj_sql_same_term(expected, subject);
}

static bool list_row(nj_sql_lowering *l, const nj_sql_term *truth, listing *list)
{
    if (truth->is.op == NJ_SQL_EQ) return list_value(l, truth->operands[0], truth->operands[1], list);
    if (truth->is.op != NJ_SQL_AND || truth->may_fail) return false;
    for (uint32_t i = 0; i < truth->is.count; i++)
        if (!list_row(l, truth->operands[i], list)) return false;
    return true;
}

static bool end_row(listing *list)
{
    return list->constants.count == ++list->row_count * list->subjects.count;
}

static bool list_rows(nj_sql_lowering *l, const nj_sql_term *truth, listing *list)
{
    const nj_sql_op op = truth->is.op;
    if (op != NJ_SQL_OR && op != NJ_SQL_IN) return list_row(l, truth, list) && end_row(list);
    for (uint32_t i = op == NJ_SQL_IN; i < truth->is.count; i++)
        if (op == NJ_SQL_OR ? !list_rows(l, truth->operands[i], list)
                            : !list_value(l, truth->operands[0], truth->operands[i], list) || !end_row(list))
            return false;
    return true;
}

/* A list becomes a relation if it is long, or if a query could find its rows by it. Returns whether it has. A row with
 * a NULL may be known to differ from all of a list's, so those are not negated. */
static bool require_listed(nj_sql_lowering *l, nj_nodes *literals, const nj_sql_term *truth)
{
    const bool is_negated = truth->is.op == NJ_SQL_NOT;
    listing list = {0};
    if (!list_rows(l, is_negated ? truth->operands[0] : truth, &list) || !list.subjects.count) return false;
    const bool is_wide = list.subjects.count > 1;
    const bool may_look_up = !is_wide && !is_negated && !l->context->view && list.subjects.items[0]->value;
    if (list.row_count <= NJ_SQL_MOST_COMPARED && !may_look_up) return false;
    for (size_t i = 0; i < list.subjects.count; i++)
        if (is_wide && is_negated && list.subjects.items[i]->is_nullable) return false;
    for (size_t i = 0; i < literals->count; i++)
        if (l->status || nj_sql_is_virtual(l, literals->items[i])) return false;
    nj_nodes variables = {0};
    for (size_t i = 0; i < list.subjects.count; i++) {
        const nj_sql_term *subject = nj_sql_pin(l, literals, list.subjects.items[i]);
        nj_sql_require_value(l, literals, subject);
        NJ_SQL_PUSH(l, variables, nj_sql_value_of(l, subject));
    }
    const nj_node *atom = nj_sql_list(l, &variables, &list.constants);
    NJ_SQL_PUSH(l, *literals, is_negated ? nj_sql_absence(l, atom, atom->count) : atom);
    return true;
}

static void require_whole(nj_sql_lowering *l, nj_nodes *literals, const nj_sql_term *truth)
{
    const nj_sql_op op = truth->is.op;
    const nj_sql_term *first = truth->is.count ? truth->operands[0] : truth;
    if (op == NJ_SQL_NOT && first->is.op == NJ_SQL_OR && first->is.count <= NJ_SQL_MOST_COMPARED) {
        for (uint32_t i = 0; i < first->is.count; i++) nj_sql_require(l, literals, nj_sql_not(l, first->operands[i]));
        return;
    }
    if (op == NJ_SQL_OR) require_shared(l, literals, truth, first);
    if (op == NJ_SQL_OR || op == NJ_SQL_IN) nj_sql_note_choice(l, truth);
    if (op >= NJ_SQL_LT && op <= NJ_SQL_GE && l->frame) {
        nj_sql_require_value(l, literals, truth);
        NJ_SQL_PUSH(l, l->text_orders, truth);
    }
    require_key(l, literals, truth, l->one);
}

void nj_sql_require(nj_sql_lowering *l, nj_nodes *literals, const nj_sql_term *truth)
{
    const nj_sql_op op = truth->is.op;
    const nj_sql_term *const *operands = truth->operands;
    const bool keys_are_ordered = truth->is.from.base != NJ_TYPE_TEXT;
    if (op == NJ_SQL_AND) {
        for (uint32_t i = 0; i < truth->is.count; i++) nj_sql_require(l, literals, operands[i]);
    } else if (op == NJ_SQL_EQ || op == NJ_SQL_NE || (op >= NJ_SQL_LT && op <= NJ_SQL_GE && keys_are_ordered)) {
        require_comparison(l, literals, op, operands[0], operands[1]);
    } else if (op == NJ_SQL_BETWEEN && keys_are_ordered) {
        require_comparison(l, literals, NJ_SQL_GE, operands[0], operands[1]);
        require_comparison(l, literals, NJ_SQL_LE, operands[0], operands[2]);
    } else if (op == NJ_SQL_TEST_NULL) {
        require_key(l, literals, nj_sql_test_null(l, operands[0]), l->one);
    } else if (op == NJ_SQL_NOT && operands[0]->is.op == NJ_SQL_TEST_NULL) {
        nj_sql_require_value(l, literals, operands[0]->operands[0]);
    } else if (op == NJ_SQL_SAME && truth->is.from.base == NJ_TYPE_BOOLEAN && operands[1]->is.op == NJ_SQL_CONSTANT &&
               operands[1]->is.arg) {
        nj_sql_require(l, literals, operands[0]);
    } else if (op == NJ_SQL_SAME) {
        compare_values(l, literals, NJ_SQL_EQ, operands[0], operands[1]);
        NJ_SQL_PUSH(l, *literals,
                    nj_sql_comparison(l, NJ_EQ, nj_sql_tag_of(l, operands[0]), nj_sql_tag_of(l, operands[1])));
    } else if (!require_listed(l, literals, truth)) {
        require_whole(l, literals, truth);
    }
}

static void filter_by(nj_sql_lowering *l, const nj_sql_scope *scope, const nj_sql_expr *condition, bool by_subqueries)
{
    if (condition->form == NJ_SQL_OPERATOR && condition->op == NJ_SQL_AND) {
        for (size_t i = 0; i < condition->operands.count; i++)
            filter_by(l, scope, condition->operands.items[i], by_subqueries);
        return;
    }
    if (nj_sql_has_subquery(condition) != by_subqueries) return;
    const nj_sql_expr *positive = condition;
    bool is_negated = false;
    for (; positive->form == NJ_SQL_OPERATOR && positive->op == NJ_SQL_NOT; is_negated = !is_negated)
        positive = positive->operands.items[0];
    if (positive->form == NJ_SQL_EXISTS || positive->form == NJ_SQL_ANY) {
        nj_sql_filter_by_subquery(l, scope, positive, is_negated);
        return;
    }
    const nj_sql_term *truth = nj_sql_bind(l, scope, condition);
    l->span = condition->span;
    nj_sql_require(l, &scope->bag->literals, nj_sql_coerce(l, truth, NJ_SQL_TYPE(BOOLEAN), NJ_SQL_IMPLICIT));
}

void nj_sql_filter(nj_sql_lowering *l, const nj_sql_scope *scope, const nj_sql_expr *condition)
{
    if (!condition) return;
    scope->bag->has_one_row = false;
    /* Subqueries come last, so that fewer outer rows reach them. */
    filter_by(l, scope, condition, false);
    filter_by(l, scope, condition, true);
}
