#include "proof/search.h"

/* A derivation that waits for premises of its goal's rank. */
typedef struct nj_candidate {
    size_t goal, waiting_count;
    uint32_t highest; /* of the premises that have a height */
} nj_candidate;

typedef struct nj_attempt {
    size_t goal;
    nj_rule_sort sort; /* of the rules to try */
} nj_attempt;

typedef struct nj_waiter {
    size_t candidate, earlier; /* likewise 0, or 1 + an index */
} nj_waiter;

static const nj_chapter *chapter_of(const nj_search *search, uint32_t relation)
{
    return &search->solver->book->chapters[relation];
}

static nj_rank rank_of(const nj_search *search, uint32_t relation, const nj_key *row)
{
    const nj_chapter *chapter = chapter_of(search, relation);
    return !chapter->rows || search->ignores_ranks[chapter->recursion] ? 0 : nj_table_rank(chapter->rows, row);
}

nj_status nj_goal_of(nj_search *search, uint32_t relation, const nj_key *row, size_t *out)
{
    nj_ctx *cx = search->solver->cx;
    NJ_TRY(nj_row_id(cx, &search->rows, relation, row, chapter_of(search, relation)->decl->arity, out));
    return *out < search->goals.count ? NJ_OK
                                      : NJ_PUSH(cx, search->goals, (nj_goal){.rank = rank_of(search, relation, row)});
}

uint32_t nj_goal_row(const nj_search *search, size_t goal, nj_key *row)
{
    const nj_key *held = nj_row_of_id(&search->rows, goal);
    row[0] = 0;
    memcpy(row, held + 1, chapter_of(search, (uint32_t)*held)->decl->arity * sizeof *row);
    return (uint32_t)*held;
}

nj_status nj_goal_is_asserted(nj_search *search, size_t goal, bool *out)
{
    const nj_key *held = nj_row_of_id(&search->rows, goal);
    const nj_chapter *chapter = chapter_of(search, (uint32_t)*held);
    *out = chapter->asserted != NULL;
    if (!chapter->asserted || chapter->asserted == chapter->rows) return NJ_OK;
    return nj_table_holds(search->solver, chapter->asserted, held + 1, out);
}

/* The rows that an inline relation has are asserted, and so need no standing. */
static bool is_in_recursion(const nj_derivations *d, uint32_t relation)
{
    const nj_chapter *chapter = chapter_of(d->search, relation);
    return chapter->recursion == d->recursion && chapter->rows;
}

static nj_status admits(nj_inquiry *inquiry, uint32_t relation, const nj_key *row, bool *out)
{
    const nj_derivations *d = (const nj_derivations *)inquiry;
    if (!is_in_recursion(d, relation)) return NJ_OK;
    const nj_rank rank = rank_of(d->search, relation, row);
    *out = rank < d->rank || (rank == d->rank && d->height > 1);
    if (!*out || rank < d->rank || d->height == UINT32_MAX) return NJ_OK;
    size_t premise = 0;
    NJ_TRY(nj_goal_of(d->search, relation, row, &premise));
    const uint32_t height = d->search->goals.items[premise].height;
    *out = height && height < d->height;
    return NJ_OK;
}

nj_status nj_visit_derivations(nj_derivations *d, size_t goal, nj_rule_sort first, nj_rule_sort last)
{
    nj_key row[NJ_MAX_ARITY];
    const nj_chapter *chapter = chapter_of(d->search, nj_goal_row(d->search, goal, row));
    d->inquiry.admits = admits;
    d->recursion = chapter->recursion;
    d->rank = d->search->goals.items[goal].rank;
    for (size_t i = 0; i < chapter->rules.count && !d->inquiry.is_over; i++) {
        d->rule = &chapter->rules.items[i];
        if (d->rule->sort >= first && d->rule->sort <= last)
            NJ_TRY(nj_solve_rule(d->search->solver, d->rule, row, &d->inquiry));
    }
    return NJ_OK;
}

/* Gives the goal its height, and then all that waited only for it, lowest first. */
static nj_status reach(nj_search *search, size_t goal, uint32_t height)
{
    nj_ctx *cx = search->solver->cx;
    nj_goal *goals = search->goals.items;
    goals[goal].height = height;
    search->reached.count = 0;
    NJ_TRY(NJ_PUSH(cx, search->reached, goal));
    for (size_t i = 0; i < search->reached.count; i++) {
        const nj_goal *premise = &goals[search->reached.items[i]];
        for (size_t at = premise->last_waiter; at; at = search->waiters.items[at - 1].earlier) {
            nj_candidate *candidate = &search->candidates.items[search->waiters.items[at - 1].candidate];
            candidate->highest = NJ_MAX(candidate->highest, premise->height);
            if (--candidate->waiting_count || goals[candidate->goal].height) continue;
            goals[candidate->goal].height = candidate->highest + 1;
            NJ_TRY(NJ_PUSH(cx, search->reached, candidate->goal));
        }
    }
    return NJ_OK;
}

static nj_status meet(nj_search *search, size_t goal)
{
    nj_goal *g = &search->goals.items[goal];
    if (g->search == search->count) return NJ_OK;
    g->search = search->count;
    g->last_waiter = 0;
    g->has_derivation = false;
    return NJ_PUSH(search->solver->cx, search->met, goal);
}

typedef struct expansion {
    nj_derivations derivations;
    size_t goal;
} expansion;

/* Lists the solution's premises that have the goal's rank. */
static nj_status list_peers(nj_rule_solver *s, const nj_derivations *d)
{
    nj_search *search = d->search;
    search->premises.count = 0;
    for (size_t i = d->inquiry.first_literal; i < s->agenda.count; i++) {
        const nj_literal *literal = &s->agenda.items[i];
        if (!nj_is_stored_premise(literal)) continue;
        const uint32_t relation = (uint32_t)literal->phrase.node->arg;
        if (!is_in_recursion(d, relation) || rank_of(search, relation, literal->row) < d->rank) continue;
        size_t premise = 0;
        NJ_TRY(nj_goal_of(search, relation, literal->row, &premise));
        NJ_TRY(NJ_PUSH(s->cx, search->premises, premise));
    }
    return NJ_OK;
}

static nj_status add_candidate(nj_rule_solver *s, nj_inquiry *inquiry)
{
    expansion *e = (expansion *)inquiry;
    nj_search *search = e->derivations.search;
    nj_candidate candidate = {.goal = e->goal};
    search->goals.items[e->goal].has_derivation = true;
    NJ_TRY(list_peers(s, &e->derivations));
    for (size_t i = 0; i < search->premises.count; i++) {
        nj_goal *premise = &search->goals.items[search->premises.items[i]];
        candidate.highest = NJ_MAX(candidate.highest, premise->height);
        if (premise->height) continue;
        candidate.waiting_count++;
        NJ_TRY(meet(search, search->premises.items[i]));
        NJ_TRY(NJ_PUSH(s->cx, search->waiters, (nj_waiter){search->candidates.count, premise->last_waiter}));
        premise->last_waiter = search->waiters.count;
    }
    if (candidate.waiting_count) return NJ_PUSH(s->cx, search->candidates, candidate);
    inquiry->is_over = true;
    return reach(search, e->goal, candidate.highest + 1);
}

/* Tries one sort of rule, and queues the next behind the premises that it met. Those often settle the goal, and the
 * later sorts, which branch most, are then never tried. */
static nj_status perform(nj_search *search, nj_attempt task)
{
    if (search->goals.items[task.goal].height) return NJ_OK;
    bool is_asserted = false;
    if (task.sort == NJ_BASE_RULE) NJ_TRY(nj_goal_is_asserted(search, task.goal, &is_asserted));
    if (is_asserted) return reach(search, task.goal, 1);
    expansion e = {{.inquiry = {.visit = add_candidate}, .search = search, .height = UINT32_MAX}, task.goal};
    NJ_TRY(nj_visit_derivations(&e.derivations, task.goal, task.sort, task.sort));
    if (task.sort == NJ_TRANSITIVE_RULE) return NJ_OK;
    return NJ_PUSH(search->solver->cx, search->queue, (nj_attempt){task.goal, task.sort + 1});
}

nj_status nj_search_for(nj_search *search, size_t goal)
{
    search->count++;
    search->met.count = search->queue.count = search->candidates.count = search->waiters.count = 0;
    NJ_TRY(meet(search, goal));
    for (size_t next_met = 0, next_task = 0; !search->goals.items[goal].height;) {
        if (next_met < search->met.count)
            NJ_TRY(perform(search, (nj_attempt){search->met.items[next_met++], NJ_BASE_RULE}));
        else if (next_task < search->queue.count)
            NJ_TRY(perform(search, search->queue.items[next_task++]));
        else
            break;
    }

    nj_goal *goals = search->goals.items;
    const uint32_t relation = (uint32_t)*nj_row_of_id(&search->rows, goal);
    if (!search->ignores_ranks[chapter_of(search, relation)->recursion]) return NJ_OK;
    for (size_t i = 0; i < search->met.count && !goals[goal].height; i++) {
        const nj_goal *met = &goals[search->met.items[i]];
        if (!met->height && !met->has_derivation) NJ_TRY(reach(search, search->met.items[i], 1));
    }
    goals[goal].height = NJ_MAX(goals[goal].height, 1);
    return NJ_OK;
}

void nj_search_clear(nj_search *search)
{
    nj_ctx *cx = search->solver->cx;
    nj_row_ids_clear(cx, &search->rows);
    NJ_VEC_CLEAR(cx, search->goals);
    NJ_VEC_CLEAR(cx, search->queue);
    NJ_VEC_CLEAR(cx, search->met);
    NJ_VEC_CLEAR(cx, search->reached);
    NJ_VEC_CLEAR(cx, search->premises);
    NJ_VEC_CLEAR(cx, search->candidates);
    NJ_VEC_CLEAR(cx, search->waiters);
}
