/* Chooses the column by which each relation of a recursion is placed, before it has rows: the one that lets the most
 * rules find their atoms, and leave their heads, where they are. */
#include "plan/distribution/distribution.h"

#include "plan/rules/formula.h"
#include "plan/rules/rules.h"

enum { SWEEPS = 3, TRIES = 4, NO_COLUMN = -1 };
/* What a rule moves, in sizes of a growing relation. */
static const double DELTA_MOVED = 1, OLD_MOVED = 2, HEAD_MOVED = 2, LACKING_FACTOR = 2, FINISHED_FETCHED = 3;
static const double UNARY_SHARE = 0.1, BASE_SHARE = 0.3;

typedef struct member {
    const nj_decl *decl;
    nj_holding *holding;
    struct member *leader;       /* itself, or the closure whose column it must have */
    struct member *parent;       /* towards the one that stands for all with the same cuts */
    nj_nodes rules, definitions; /* the recursive ones that name it, and all that have it as their head */
    unsigned *order;             /* of its layers */
    bool *is_banned, *is_traced; /* by column */
    int column, best_column;
    /* In the one that stands for its class. */
    nj_histogram keys;
    bool is_open, holds_leaves; /* its keys are yet to be computed; they are the leaves of some relation */
} member;

typedef struct housing {
    nj_distribution *d;
    const nj_node *stratum;
    const unsigned *member_numbers;
    member *members;
    size_t count;
} housing;

static member *member_of(const housing *h, const nj_node *literal)
{
    return nj_is_defined_in(h->stratum->children[0], literal) ? &h->members[h->member_numbers[literal->arg]] : NULL;
}

static const nj_node *key_of(const member *m, const nj_node *atom)
{
    int column = m->leader->column;
    return column != NO_COLUMN && atom->count && atom->children[column]->op == NJ_VAR ? atom->children[column] : NULL;
}

static double weight_of(const member *m)
{
    return m->decl->arity < 2 ? UNARY_SHARE : m->decl->closure ? BASE_SHARE : 1;
}

static double cost_with_anchor(const housing *h, const nj_node *rule, const nj_node *var)
{
    const nj_node *head = rule->children[0], *body = nj_body(rule);
    double cost = key_of(member_of(h, head), head) == var ? 0 : HEAD_MOVED * weight_of(member_of(h, head));
    for (uint32_t i = 0; i < body->count; i++) {
        const nj_node *atom = nj_core_of(body->children[i]);
        if (atom->op != NJ_ATOM) continue;
        const member *m = member_of(h, atom);
        bool lacks = nj_column_with(atom, var) < 0;
        if (m && key_of(m, atom) != var)
            cost += weight_of(m) * (atom->traits & NJ_DELTA ? DELTA_MOVED : OLD_MOVED) * (lacks ? LACKING_FACTOR : 1);
        if (!m && lacks && !nj_holding_is_affordable(h->d, nj_holding_of(h->d, atom))) cost += FINISHED_FETCHED;
    }
    return cost;
}

/* The best anchor is the key of the head or of some atom. With none of those, it is NULL. */
static double rule_cost(const housing *h, const nj_node *rule, const nj_node **anchor)
{
    const nj_node *body = nj_body(rule);
    double least = cost_with_anchor(h, rule, rule);
    *anchor = NULL;
    for (uint32_t i = 0; i <= body->count; i++) {
        const nj_node *atom = i ? body->children[i - 1] : rule->children[0];
        const nj_node *var = member_of(h, atom) ? key_of(member_of(h, atom), atom) : NULL;
        double cost = var ? cost_with_anchor(h, rule, var) : INFINITY;
        if (cost < least) *anchor = var;
        least = NJ_MIN(least, cost);
    }
    return least;
}

static double cost_of(const housing *h, const nj_nodes *rules)
{
    double cost = 0;
    for (size_t i = 0; i < rules->count; i++) cost += rule_cost(h, rules->items[i], &(const nj_node *){NULL});
    return cost;
}

/* Rows that compete for a choice must meet. */
static bool may_be_key(const member *m, unsigned column)
{
    for (size_t i = 0; i < m->decl->choice_domains.count; i++) {
        const nj_column_set *domain = &m->decl->choice_domains.items[i];
        unsigned at = 0;
        while (at < domain->count && domain->columns[at] != column) at++;
        if (at == domain->count) return false;
    }
    return true;
}

/* The first column that will do, from the leaf up or from the root down. */
static int first_choice(const member *m, bool from_leaf)
{
    unsigned arity = m->holding->relation->arity;
    int fallback = NO_COLUMN;
    for (unsigned i = 0; i < arity; i++) {
        unsigned column = m->order[from_leaf ? arity - 1 - i : i];
        if (may_be_key(m, column) && !m->is_banned[column]) return (int)column;
        if (may_be_key(m, column) && fallback == NO_COLUMN) fallback = (int)column;
    }
    return fallback;
}

static void improve(const housing *h, member *m)
{
    int best = m->column;
    double least = cost_of(h, &m->rules);
    for (unsigned layer = 0; layer < m->decl->arity; layer++) {
        if (!may_be_key(m, m->order[layer]) || m->is_banned[m->order[layer]]) continue;
        m->column = (int)m->order[layer];
        double cost = cost_of(h, &m->rules);
        if (cost < least) best = m->column;
        least = NJ_MIN(least, cost);
    }
    m->column = best;
}

/* A first column is the cheapest to cut, so it wins a tie. Returns the cost. */
static double choose_columns(const housing *h)
{
    double least = INFINITY;
    member *end = h->members + h->count;
    for (int from_leaf = 0; from_leaf < 2; from_leaf++) {
        for (member *m = h->members; m < end; m++) m->column = first_choice(m, from_leaf);
        for (size_t i = 0; i < SWEEPS * h->count; i++)
            if (h->members[i % h->count].leader == &h->members[i % h->count]) improve(h, &h->members[i % h->count]);
        double cost = 0;
        for (uint32_t i = 1; i < h->stratum->count; i++)
            if (h->stratum->children[i]->traits & NJ_RECURSIVE)
                cost += rule_cost(h, h->stratum->children[i], &(const nj_node *){NULL});
        for (member *m = h->members; m < end && cost < least; m++) m->best_column = m->leader->column;
        least = NJ_MIN(least, cost);
    }
    for (member *m = h->members; m < end; m++) m->column = m->best_column;
    return least;
}

static member *class_of(member *m)
{
    while (m->parent != m) m = m->parent = m->parent->parent;
    return m;
}

/* Relations that meet on a rule's anchor must be cut alike. */
static void unite_classes(const housing *h)
{
    for (member *m = h->members; m < h->members + h->count; m++) m->parent = m;
    for (member *m = h->members; m < h->members + h->count; m++) class_of(m)->parent = class_of(m->leader);
    for (uint32_t i = 1; i < h->stratum->count; i++) {
        const nj_node *rule = h->stratum->children[i], *body = nj_body(rule), *anchor = NULL;
        member *first = NULL;
        if (rule->traits & NJ_RECURSIVE) rule_cost(h, rule, &anchor);
        for (uint32_t j = 0; anchor && j <= body->count; j++) {
            const nj_node *atom = j ? body->children[j - 1] : rule->children[0];
            member *m = member_of(h, atom);
            if (!m || key_of(m, atom) != anchor) continue;
            if (first) class_of(m)->parent = class_of(first);
            first = m;
        }
    }
}

/* The growing atom that has the variable, or else the smallest, or NULL. */
static const nj_node *source_of(const housing *h, const nj_node *body, const nj_node *var)
{
    const nj_node *best = NULL;
    for (uint32_t i = 0; i < body->count; i++) {
        const nj_node *atom = body->children[i];
        if (atom->op != NJ_ATOM || nj_column_with(atom, var) < 0) continue;
        if (member_of(h, atom)) return atom;
        if (!best || nj_holding_of(h->d, atom)->rows < nj_holding_of(h->d, best)->rows) best = atom;
    }
    return best;
}

typedef struct origin {
    nj_holding *holding;
    member *member; /* NULL if the relation is finished */
    unsigned column;
} origin;

typedef NJ_VEC(origin) origins;

static nj_status add_origin(const housing *h, origins *list, origin next)
{
    for (size_t i = 0; !next.member && i < list->count; i++)
        if (list->items[i].holding == next.holding && list->items[i].column == next.column) return NJ_OK;
    if (next.member && next.member->is_traced[next.column]) return NJ_OK;
    if (next.member) next.member->is_traced[next.column] = true;
    return NJ_ARENA_PUSH(&h->d->passing, *list, next);
}

/* Weighs the values that can reach the keys of a class. */
static nj_status trace(const housing *h, member *class)
{
    origins list = {0};
    class->keys.count = class->is_open = class->holds_leaves = 0;
    for (member *m = h->members; m < h->members + h->count; m++) {
        if (class_of(m) != class || m->column == NO_COLUMN) continue;
        class->holds_leaves |= m->decl->arity > 1 && m->order[m->decl->arity - 1] == (unsigned)m->column;
        NJ_TRY(add_origin(h, &list, (origin){m->holding, m, (unsigned)m->column}));
    }
    for (size_t i = 0; i < list.count; i++) {
        origin at = list.items[i];
        if (at.holding->rows) NJ_TRY(nj_holding_weigh(h->d, at.holding, at.column, &class->keys));
        for (size_t r = 0; at.member && at.member->decl->arity && r < at.member->definitions.count; r++) {
            const nj_node *rule = at.member->definitions.items[r], *term = rule->children[0]->children[at.column];
            const nj_node *atom = term->op == NJ_VAR ? source_of(h, nj_body(rule), term) : NULL;
            class->is_open |= term->op == NJ_VAR && !atom;
            if (atom)
                NJ_TRY(add_origin(
                    h, &list,
                    (origin){nj_holding_of(h->d, atom), member_of(h, atom), (unsigned)nj_column_with(atom, term)}));
        }
    }
    for (size_t i = 0; i < list.count; i++)
        if (list.items[i].member) list.items[i].member->is_traced[list.items[i].column] = false;
    return NJ_OK;
}

/* Bans the keys that have too few values to give each rank some, and says whether there were new ones. */
static nj_status trace_classes(const housing *h, bool *has_banned)
{
    unite_classes(h);
    *has_banned = false;
    for (member *m = h->members; m < h->members + h->count; m++)
        if (class_of(m) == m) NJ_TRY(trace(h, m));
    for (member *m = h->members; m < h->members + h->count; m++) {
        const member *class = class_of(m);
        if (m->column == NO_COLUMN || class->is_open || class->keys.count >= h->d->team->size) continue;
        *has_banned |= !m->is_banned[m->column] && m->decl->arity > 1;
        m->is_banned[m->column] = true;
    }
    return NJ_OK;
}

static nj_status list_members(housing *h, nj_column_votes *const *votes)
{
    nj_arena *arena = &h->d->passing;
    const nj_node *ids = h->stratum->children[0];
    if (!(h->members = NJ_NEW_ARRAY(arena, member, h->count = ids->count))) return NJ_NOMEM;
    for (size_t i = 0; i < h->count; i++) {
        member *m = &h->members[i];
        m->decl = h->d->rewriter->program->relations.items[ids->children[i]->arg];
        m->holding = nj_holding_of(h->d, ids->children[i]);
        unsigned arity = m->holding->relation->arity;
        m->leader = m;
        for (size_t j = 0; m->decl->closure && j < h->count; j++)
            if (ids->children[j]->arg + 1 == m->decl->closure) m->leader = &h->members[j];
        m->order = NJ_NEW_ARRAY(arena, unsigned, arity);
        m->is_banned = NJ_NEW_ARRAY(arena, bool, arity);
        m->is_traced = NJ_NEW_ARRAY(arena, bool, arity);
        if (!m->order || !m->is_banned || !m->is_traced) return NJ_NOMEM;
        nj_layout_choose(votes[i], arity, m->order);
    }
    for (member *m = h->members; m < h->members + h->count; m++)
        while (m->leader != m->leader->leader) m->leader = m->leader->leader;
    return NJ_OK;
}

static nj_status list_rules(const housing *h)
{
    nj_arena *arena = &h->d->passing;
    for (uint32_t i = 1; i < h->stratum->count; i++) {
        const nj_node *rule = h->stratum->children[i], *body = nj_body(rule);
        NJ_TRY(NJ_ARENA_PUSH(arena, member_of(h, rule->children[0])->definitions, rule));
        for (uint32_t j = 0; rule->traits & NJ_RECURSIVE && j <= body->count; j++) {
            const member *m = member_of(h, j ? body->children[j - 1] : rule->children[0]);
            nj_nodes *rules = m ? &m->leader->rules : NULL;
            if (rules && (!rules->count || rules->items[rules->count - 1] != rule))
                NJ_TRY(NJ_ARENA_PUSH(arena, *rules, rule));
        }
    }
    return NJ_OK;
}

nj_status nj_choose_homes(nj_distribution *d, const nj_node *stratum, const unsigned *member_numbers,
                          nj_column_votes *const *votes, bool *is_independent)
{
    housing h = {.d = d, .stratum = stratum, .member_numbers = member_numbers};
    NJ_TRY(list_members(&h, votes));
    NJ_TRY(list_rules(&h));
    bool has_banned = true;
    for (int tried = 0; tried < TRIES && has_banned; tried++) {
        *is_independent = choose_columns(&h) == 0;
        NJ_TRY(trace_classes(&h, &has_banned));
    }
    /* Leaves are cut once for each rank, so that their bitmaps shrink. */
    for (member *m = h.members; m < h.members + h.count; m++) {
        nj_cuts *cuts = NULL;
        if (class_of(m) != m) continue;
        if (!m->is_open && m->keys.count >= d->team->size)
            NJ_TRY(nj_histogram_cut(&d->lasting, &m->keys, m->holds_leaves ? d->team->size : nj_fine_range_count(d),
                                    &cuts));
        m->holding->placement.cuts = cuts;
    }
    for (member *m = h.members; m < h.members + h.count; m++)
        m->holding->placement = m->column == NO_COLUMN ? nj_everywhere
                                                       : (nj_placement){NJ_BY_KEY, (unsigned)m->column,
                                                                        class_of(m)->holding->placement.cuts, NULL};
    return NJ_OK;
}
