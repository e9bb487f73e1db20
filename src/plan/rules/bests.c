#include "plan/rules/bests.h"

#include "plan/rules/rules.h"

/* What a rule of removal says. The rows of a group agree where its two atoms do. */
typedef struct contest {
    const nj_node *loser, *winner;
    uint32_t column; /* that decides */
    bool keeps_least;
} contest;

static bool has_distinct_vars(const nj_node *atom)
{
    for (uint32_t i = 0; i < atom->count; i++)
        if (atom->children[i]->op != NJ_VAR || nj_count_uses(atom, atom->children[i]) > 1) return false;
    return true;
}

/* Whether the rule does nothing but compare two rows in that column. */
static bool is_decided_by(const nj_node *removal, contest *c)
{
    const nj_node *body = nj_body(removal), *worse = c->loser->children[c->column];
    const nj_node *better = c->winner->children[c->column];
    unsigned outcomes = ~0U; /* of comparing `better` with `worse` */
    for (uint32_t i = 0; i < body->count; i++) {
        const nj_node *literal = body->children[i];
        if (literal == c->loser || literal == c->winner) continue;
        if (literal->op != NJ_COMPARE) return false;
        unsigned mask = nj_comparison_mask((nj_comparison)literal->arg);
        if (literal->children[0] == better && literal->children[1] == worse)
            outcomes &= mask;
        else if (literal->children[0] == worse && literal->children[1] == better)
            outcomes &= (mask & 2) | (mask & 1) << 2 | mask >> 2;
        else
            return false;
    }
    c->keeps_least = outcomes == nj_comparison_mask(NJ_LT);
    return c->keeps_least || outcomes == nj_comparison_mask(NJ_GT);
}

static bool read_contest(const nj_node *removal, contest *c)
{
    const nj_node *body = nj_body(removal);
    *c = (contest){.loser = removal->children[0]};
    for (uint32_t i = 0; i < body->count; i++)
        if (body->children[i]->op == NJ_ATOM && body->children[i] != c->loser) c->winner = body->children[i];
    if (!c->winner || c->winner->arg != c->loser->arg || !has_distinct_vars(c->loser) || !has_distinct_vars(c->winner))
        return false;
    for (uint32_t i = 0; i < c->loser->count; i++)
        if (c->winner->children[i] != c->loser->children[i] && nj_node_contains(c->loser, c->winner->children[i]))
            return false;
    for (; c->column < c->loser->count; c->column++)
        if (is_decided_by(removal, c)) return true;
    return false;
}

/* False unless the relation has just one rule of removal in the stratum, which is a contest. */
static bool find_contest(const nj_node *stratum, int64_t relation, contest *c)
{
    const nj_node *removal = NULL;
    for (uint32_t i = 1; i < stratum->count; i++) {
        const nj_node *rule = stratum->children[i];
        if (!(rule->traits & NJ_REMOVES) || rule->children[0]->arg != relation) continue;
        if (removal) return false;
        removal = rule;
    }
    return removal && read_contest(removal, c);
}

/* Whether the term is the variable, or a sum that adds it once. */
static bool rises_with(const nj_node *term, const nj_node *var)
{
    if (!nj_is_integer_sum(term)) return term == var;
    return nj_count_uses(term, var) == 1 &&
           (rises_with(term->children[0], var) || (term->arg == NJ_FN_ADD && rises_with(term->children[1], var)));
}

/* Whether the head's deciding column gets the term's value. */
static bool is_offered(const nj_node *rule, const contest *head, const nj_node *term)
{
    const nj_node *body = nj_body(rule), *offer = rule->children[0]->children[head->column];
    for (uint32_t i = 0; i < body->count; i++)
        for (int side = 0; nj_is_equality(body->children[i]) && side < 2; side++)
            if (body->children[i]->children[side] == offer && body->children[i]->children[!side] == term) return true;
    return term == offer;
}

/* Whether the literal is a limit that a better value of the variable meets too. A limit on a sum must not hide that
 * it has wrapped: only stored values are watched, and the least unsigned ones are next to the wrap. */
static bool admits_better(const nj_node *rule, const contest *head, const nj_node *source, const nj_node *literal,
                          const nj_node *var)
{
    if (literal->op != NJ_COMPARE || literal->arg < NJ_LT) return false;
    const nj_node *term = literal->children[(literal->arg >= NJ_GT) == head->keeps_least];
    if (!rises_with(term, var) || nj_count_uses(literal, var) != 1) return false;
    return (term == var && source->op == NJ_ATOM) || (is_offered(rule, head, term) && term->kind != NJ_UNSIGNED);
}

/* Whether a variable that `source` binds goes through sums to the head's deciding column, and nowhere else but to
 * limits. */
static bool is_handed_on(const nj_node *rule, const contest *head, const nj_node *source, const nj_node *var)
{
    const nj_node *body = nj_body(rule), *sum = NULL;
    if (var->op != NJ_VAR || nj_count_uses(source, var) != 1) return false;
    for (uint32_t i = 0; i < body->count; i++) {
        const nj_node *literal = body->children[i];
        if (literal == source || !nj_node_contains(literal, var) || admits_better(rule, head, source, literal, var))
            continue;
        if (sum || !nj_is_equality(literal) || nj_count_uses(literal, var) != 1) return false;
        sum = literal;
    }
    if (nj_node_contains(rule->children[0], var))
        return !sum && nj_count_uses(rule->children[0], var) == 1 && rule->children[0]->children[head->column] == var;
    /* A batch may pass through a lesser value, whose sum wraps below zero and wins. */
    if (var->kind == NJ_UNSIGNED && !head->keeps_least) return false;
    bool is_second = sum && nj_node_contains(sum->children[1], var);
    return sum && sum->children[is_second] != var && rises_with(sum->children[is_second], var) &&
           is_handed_on(rule, head, sum, sum->children[!is_second]);
}

/* Whether a row that beats the premise would take its place, and give a row that beats the head. */
static bool improves_with(const nj_node *rule, const contest *head, const nj_node *premise, const contest *c)
{
    for (uint32_t i = 0; i < premise->count; i++) {
        const nj_node *term = premise->children[i];
        bool is_free = i != c->column && c->loser->children[i] != c->winner->children[i];
        if (is_free && term->op != NJ_ANY && (term->op != NJ_VAR || nj_count_uses(rule, term) > 1)) return false;
    }
    return c->keeps_least == head->keeps_least && is_handed_on(rule, head, premise, premise->children[c->column]);
}

bool nj_keeps_bests(const nj_node *stratum)
{
    contest head, c;
    for (uint32_t i = 1; i < stratum->count; i++) {
        const nj_node *rule = stratum->children[i], *body = nj_body(rule);
        if (!find_contest(stratum, rule->children[0]->arg, &head)) return false;
        for (uint32_t j = 0; !(rule->traits & NJ_REMOVES) && j < body->count; j++) {
            const nj_node *premise = body->children[j];
            if (nj_is_defined_in(stratum->children[0], premise) &&
                !(find_contest(stratum, premise->arg, &c) && improves_with(rule, &head, premise, &c)))
                return false;
        }
    }
    return stratum->count > 1;
}

static bool adds_to_premise(const nj_node *stratum, const nj_node *rule)
{
    const nj_node *body = nj_body(rule);
    contest c;
    for (uint32_t i = 0; !(rule->traits & NJ_REMOVES) && i < body->count; i++) {
        const nj_node *premise = body->children[i];
        if (nj_is_defined_in(stratum->children[0], premise) && find_contest(stratum, premise->arg, &c) &&
            !nj_node_contains(rule->children[0], premise->children[c.column]))
            return true;
    }
    return false;
}

void nj_mark_summed_columns(nj_program *program, const nj_node *stratum)
{
    if (!nj_keeps_bests(stratum)) return;
    bool adds = false;
    for (uint32_t i = 1; i < stratum->count; i++) adds |= adds_to_premise(stratum, stratum->children[i]);
    for (uint32_t i = 0; adds && i < stratum->children[0]->count; i++) {
        const int64_t relation = stratum->children[0]->children[i]->arg;
        contest c;
        if (find_contest(stratum, relation, &c)) program->relations.items[relation]->summed_column = 1 + c.column;
    }
}

const nj_node *nj_group_of_best(nj_rewriter *w, const nj_node *stratum, const nj_node *atom)
{
    contest c;
    if (!find_contest(stratum, atom->arg, &c)) return atom;
    for (uint32_t i = 0; i < atom->count; i++)
        if (c.loser->children[i] != c.winner->children[i])
            atom = nj_with_child(w, atom, i, nj_any(NJ_ALGEBRA(w), atom->children[i]->kind));
    return atom;
}
