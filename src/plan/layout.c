#include "plan/layout.h"

/* Beside handing on the sets of one growing relation: taking them from fixed relations, which are smaller; and cutting
 * them down by another set. */
static const double FIXED_SOURCE = 0.4, MASKED = 0.75, INTERSECTED = 0.5;
static const double LATER_COLUMN_BIAS = 1e-3, LEAST_GAIN = 0.05, RIVAL_GAIN = 4;
enum { STEPS = 24, MOST_HOLDERS = 16 };

typedef struct ballot {
    const nj_planning *planning;
    const unsigned *member_numbers;
    nj_column_votes *const *votes;
} ballot;

static bool is_growing_atom(const ballot *b, const nj_node *literal)
{
    return literal->op == NJ_ATOM && nj_changes_by_round(b->planning, literal);
}

static nj_column_votes *votes_of(const ballot *b, const nj_node *atom)
{
    return b->votes[b->member_numbers[atom->arg]];
}

static void vote_for_leaf(const ballot *b, const nj_node *rule, uint32_t head_column, double weight)
{
    const nj_node *var = rule->children[0]->children[head_column], *body = rule->children[1];
    nj_column_votes *holders[MOST_HOLDERS] = {&votes_of(b, rule->children[0])[head_column]};
    unsigned holder_count = 1, fixed_count = 0;
    for (uint32_t i = 0; i < body->count; i++) {
        const nj_node *literal = body->children[i];
        if (literal->op == NJ_NOT || !nj_node_contains(literal, var)) continue;
        if (!nj_is_stored(literal) && (literal->op != NJ_COMPARE || literal->arg == NJ_EQ)) return;
        if (!is_growing_atom(b, literal) || b->planning->program->relations.items[literal->arg]->closure) {
            fixed_count += nj_is_stored(literal);
            continue;
        }
        for (uint32_t column = 0; column < literal->count && holder_count < MOST_HOLDERS; column++)
            if (literal->children[column] == var) holders[holder_count++] = &votes_of(b, literal)[column];
    }
    weight *= holder_count == 1 ? FIXED_SOURCE : holder_count > 2 ? INTERSECTED : fixed_count ? MASKED : 1;
    for (unsigned i = 0; i < holder_count; i++) {
        double gain = weight;
        for (unsigned j = 0; j < holder_count; j++) gain *= j == i ? 1 : holders[j]->as_leaf;
        holders[i]->gain += gain;
    }
}

static void vote_for_keys(const ballot *b, const nj_node *body, const nj_node *delta)
{
    for (uint32_t column = 0; column < delta->count; column++) {
        const nj_node *term = delta->children[column];
        bool joined = term->op == NJ_CONST;
        for (uint32_t i = 0; i < body->count && term->op == NJ_VAR; i++)
            joined |= body->children[i] != delta && nj_is_stored(body->children[i]) &&
                      nj_node_contains(body->children[i], term);
        votes_of(b, delta)[column].as_key += joined;
    }
}

/* Rows that may subsume each other should be neighbours, so a column in which they differ is the best leaf. */
static void vote_for_rivals(const ballot *b, const nj_node *head, const nj_node *body)
{
    for (uint32_t i = 0; i < body->count; i++) {
        const nj_node *atom = body->children[i];
        for (uint32_t column = 0; atom->op == NJ_ATOM && atom->arg == head->arg && column < head->count; column++)
            if (atom->children[column] != head->children[column]) votes_of(b, head)[column].gain += RIVAL_GAIN;
    }
}

static void vote(const ballot *b, const nj_node *rule, bool is_first_step)
{
    const nj_node *head = rule->children[0], *body = rule->children[1];
    unsigned variant_count = 0;
    if (body->count == 1 && body->children[0]->op == NJ_ATOM &&
        b->planning->program->relations.items[body->children[0]->arg]->closure)
        return;
    if (rule->traits & NJ_REMOVES) vote_for_rivals(b, head, body);
    for (uint32_t i = 0; i < body->count; i++) {
        if (!is_growing_atom(b, body->children[i])) continue;
        variant_count++;
        if (is_first_step && body->children[i]->traits & NJ_DELTA) vote_for_keys(b, body, body->children[i]);
    }
    for (uint32_t column = 0; variant_count && column < head->count; column++)
        if (head->children[column]->op == NJ_VAR) vote_for_leaf(b, rule, column, 1.0 / variant_count);
}

static void move_shares(nj_column_votes *votes, unsigned arity, bool is_start)
{
    double total = 0;
    for (unsigned column = 0; column < arity; column++) {
        nj_column_votes *v = &votes[column];
        total += v->as_leaf = is_start ? 1 + LATER_COLUMN_BIAS * column : v->as_leaf * (v->gain + LEAST_GAIN);
        v->gain = 0;
    }
    for (unsigned column = 0; column < arity; column++) votes[column].as_leaf /= total;
}

void nj_layout_vote(const nj_planning *planning, const nj_node *stratum, const unsigned *member_numbers,
                    nj_column_votes *const *votes)
{
    ballot b = {planning, member_numbers, votes};
    const nj_node *ids = stratum->children[0];
    for (unsigned step = 0; step <= STEPS; step++) {
        for (uint32_t i = 1; step && i < stratum->count; i++) vote(&b, stratum->children[i], step == 1);
        for (uint32_t i = 0; i < ids->count; i++)
            move_shares(votes[i], planning->program->relations.items[ids->children[i]->arg]->arity, !step);
    }
}

void nj_layout_choose(const nj_column_votes *votes, unsigned arity, unsigned *columns)
{
    unsigned leaf = 0, count = 0;
    for (unsigned column = 1; column < arity; column++)
        if (votes[column].as_leaf * (2 + votes[leaf].as_key) >= votes[leaf].as_leaf * (2 + votes[column].as_key))
            leaf = column;
    for (unsigned column = 0; column < arity; column++) {
        if (column == leaf) continue;
        unsigned at = count++;
        for (; at && votes[columns[at - 1]].as_key < votes[column].as_key; at--) columns[at] = columns[at - 1];
        columns[at] = column;
    }
    columns[count] = leaf;
}
