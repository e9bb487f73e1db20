/* A join on `a.x = b.x OR a.y = b.y` has no equality to find rows by, but each branch has. So where nothing else joins
 * those tables, the rule becomes one for each branch. Their rows may overlap, which does no harm in a set. */
#include "sql/lower/lowering.h"

enum { MOST_RULES = 16 }; /* that one becomes */

/* A branch is computed without the others, which may have been its guards. Nobody guards a sum. */
static bool may_need_guard(const nj_sql_term *term)
{
    const nj_sql_op op = term->is.op;
    if (!term->may_fail) return false;
    for (uint32_t i = 0; i < term->is.count; i++)
        if (may_need_guard(term->operands[i])) return true;
    return nj_sql_may_fail(&term->is) && op != NJ_SQL_ADD && op != NJ_SQL_SUBTRACT && op != NJ_SQL_ADD_TIME;
}

static void add_branches(nj_sql_lowering *l, const nj_sql_term *truth, nj_sql_terms *branches)
{
    const nj_sql_op op = truth->is.op;
    if (op != NJ_SQL_OR && op != NJ_SQL_IN) {
        NJ_SQL_PUSH(l, *branches, truth);
        return;
    }
    for (uint32_t i = op == NJ_SQL_IN; i < truth->is.count && branches->count <= MOST_RULES; i++)
        add_branches(l,
                     op == NJ_SQL_OR ? truth->operands[i]
                                     : NJ_SQL_APPLY(l, NJ_SQL_EQ, truth->type, truth->operands[0], truth->operands[i]),
                     branches);
}

static void add_equalities(nj_sql_lowering *l, const nj_sql_term *truth, nj_sql_terms *equalities)
{
    const nj_sql_op op = truth->is.op;
    for (uint32_t i = 0; op == NJ_SQL_AND && i < truth->is.count; i++)
        add_equalities(l, truth->operands[i], equalities);
    if ((op == NJ_SQL_EQ || op == NJ_SQL_SAME) && !nj_sql_is_fixed(truth->operands[0]) &&
        !nj_sql_is_fixed(truth->operands[1]))
        NJ_SQL_PUSH(l, *equalities, truth);
}

void nj_sql_note_choice(nj_sql_lowering *l, const nj_sql_term *truth)
{
    nj_sql_choice choice = {0};
    if (may_need_guard(truth)) return;
    add_branches(l, truth, &choice.branches);
    for (size_t i = 0; i < choice.branches.count; i++) add_equalities(l, choice.branches.items[i], &choice.equalities);
    if (!choice.equalities.count) return;
    choice.literal = nj_sql_comparison(l, NJ_EQ, nj_sql_value_of(l, truth), l->one);
    NJ_SQL_PUSH(l, l->choices, choice);
}

static bool are_joined(nj_sql_lowering *l, const nj_nodes *literals, const nj_sql_term *const *sides)
{
    nj_nodes known = {0};
    nj_sql_include_inputs(l, &known, sides[0]);
    nj_sql_follow_joins(l, literals, NULL, &known);
    return l->status || nj_sql_reads_only(nj_sql_value_of(l, sides[1]), &known);
}

/* One of the literals that is worth splitting into at most `room` rules; its `literal` is NULL if none is. */
static nj_sql_choice find_choice(nj_sql_lowering *l, const nj_nodes *literals, size_t room)
{
    for (size_t c = 0; c < l->choices.count && !nj_sql_calls_once(l); c++) {
        const nj_sql_choice choice = l->choices.items[c];
        if (choice.branches.count > room || nj_nodes_find(literals, choice.literal) < 0) continue;
        for (size_t i = 0; i < choice.equalities.count; i++)
            if (!are_joined(l, literals, choice.equalities.items[i]->operands)) return choice;
    }
    return (nj_sql_choice){0};
}

bool nj_sql_joins_by_choice(nj_sql_lowering *l, const nj_nodes *literals)
{
    return find_choice(l, literals, MOST_RULES).literal;
}

static void split(nj_sql_lowering *l, const nj_nodes *literals, size_t room, nj_sql_bodies *out)
{
    const nj_sql_choice choice = find_choice(l, literals, room);
    if (!choice.literal) NJ_SQL_PUSH(l, *out, *literals);
    for (size_t b = 0; b < choice.branches.count; b++) {
        nj_nodes body = {0};
        for (size_t i = 0; i < literals->count; i++)
            if (literals->items[i] != choice.literal) NJ_SQL_PUSH(l, body, literals->items[i]);
        nj_sql_require(l, &body, choice.branches.items[b]);
        split(l, &body, room / NJ_MAX(choice.branches.count, 2), out);
    }
}

nj_sql_bodies nj_sql_split_choices(nj_sql_lowering *l, const nj_nodes *literals)
{
    nj_sql_bodies bodies = {0};
    split(l, literals, MOST_RULES, &bodies);
    return bodies;
}
