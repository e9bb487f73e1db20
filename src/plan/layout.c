#include "plan/layout.h"

/* A join on the leaf is an intersection of sets: still good, if less so than handing a set on. */
static const double MASKED_VOTE = 0.75, INTERSECTED_VOTE = 0.25;

void nj_layout_vote(const nj_planning *planning, const nj_node *rule, const nj_node *delta, nj_column_votes *votes)
{
    const nj_node *head = rule->children[0], *body = rule->children[1];
    for (uint32_t column = 0; column < delta->count; column++) {
        const nj_node *term = delta->children[column];
        if (term->op == NJ_ANY) continue;
        double as_leaf = term->op == NJ_VAR && nj_node_contains(head, term);
        bool joined = term->op == NJ_CONST;
        for (uint32_t i = 0; i < body->count && term->op == NJ_VAR; i++) {
            const nj_node *literal = body->children[i];
            if (literal == delta || !nj_node_contains(literal, term)) continue;
            bool is_source = nj_is_stored(literal),
                 is_filter = literal->op == NJ_NOT || (literal->op == NJ_COMPARE && literal->arg != NJ_EQ);
            joined |= is_source;
            as_leaf *= is_filter                                ? 1
                       : !is_source                             ? 0
                       : nj_changes_by_round(planning, literal) ? INTERSECTED_VOTE
                                                                : MASKED_VOTE;
        }
        votes[column].as_leaf += as_leaf;
        votes[column].as_key += joined;
    }
}

void nj_layout_choose(const nj_column_votes *votes, unsigned arity, unsigned *columns)
{
    unsigned leaf = 0, count = 0;
    for (unsigned column = 1; column < arity; column++) {
        const nj_column_votes *ours = &votes[column], *best = &votes[leaf];
        if (ours->as_leaf > best->as_leaf || (ours->as_leaf == best->as_leaf && ours->as_key <= best->as_key))
            leaf = column;
    }
    for (unsigned column = 0; column < arity; column++) {
        if (column == leaf) continue;
        unsigned at = count++;
        for (; at && votes[columns[at - 1]].as_key < votes[column].as_key; at--) columns[at] = columns[at - 1];
        columns[at] = column;
    }
    columns[count] = leaf;
}
