/* Keeps the ranks' rounds in step. */
#include "exec/spread/state.h"

#include "exec/admission.h"
#include "plan/rules/formula.h"

static nj_spread_relation *member_at(const nj_spread *s, size_t member)
{
    return s->touched.items[member];
}

static bool has_parts(const nj_node *body)
{
    for (uint32_t i = 0; i < body->count; i++) {
        const nj_node *core = nj_core_of(body->children[i]);
        if (core->op != NJ_ATOM && nj_is_stored(core)) return true;
    }
    return false;
}

/* Whether the rounds need the other ranks for more than their rows. */
static bool needs_step(const nj_spread *s)
{
    const nj_program *program = s->engine->program;
    const nj_node *ids = s->stratum->children[0];
    for (uint32_t i = 0; i < ids->count; i++)
        if (program->relations.items[ids->children[i]->arg]->has_size_limit) return true;
    for (uint32_t i = 1; i < s->stratum->count; i++) {
        const nj_node *rule = s->stratum->children[i];
        if (rule->traits & NJ_RECURSIVE &&
            (has_parts(nj_body(rule)) || nj_makes_values(rule) || nj_holds(program, rule, NJ_HOLDS_PRINT)))
            return true;
    }
    return false;
}

static void charge(const nj_spread *s, int64_t origin, nj_traffic before)
{
    nj_traffic *traffic = nj_traffic_of(s, origin);
    if (!traffic) return;
    traffic->bytes += s->d.team->sent.bytes - before.bytes;
    traffic->messages += s->d.team->sent.messages - before.messages;
}

static nj_status localize_recursion(nj_spread *s, const nj_node **stratum)
{
    const nj_node **rules = nj_arena_copy(&s->d.passing, s->stratum->children, s->stratum->count * sizeof *rules);
    if (!rules) return NJ_NOMEM;
    for (uint32_t i = 1; i < s->stratum->count; i++) {
        nj_job *job = NULL;
        nj_traffic before = s->d.team->sent;
        if (!(rules[i]->traits & NJ_RECURSIVE)) continue;
        NJ_TRY(nj_job_of(s, rules[i], rules[i], &job));
        NJ_TRY(nj_job_prepare(s, job, &(bool){true}));
        charge(s, job->origin, before);
        rules[i] = job->local;
    }
    *stratum = nj_node_like(nj_spread_algebra(s), s->stratum, rules, s->stratum->count);
    return *stratum ? NJ_OK : NJ_NOMEM;
}

nj_status nj_spread_begin(nj_spread *s, const nj_node **stratum, nj_column_votes *const *votes, nj_pace *pace)
{
    const nj_node *ids = (*stratum)->children[0];
    NJ_TRY(nj_spread_enter(s, *stratum));
    bool has_rounds = (*stratum)->traits & NJ_RECURSIVE, is_independent = false;
    for (uint32_t i = 0; i < ids->count; i++) {
        nj_spread_relation *r = member_at(s, i);
        has_rounds |= nj_needs_admission(s->engine->program->relations.items[r->id]);
        r->is_misplaced = r->has_rows_placed = r->holding.rows > 0;
        r->holding.placement = (nj_placement){.kind = r->holding.rows ? NJ_LOOSE : NJ_SCATTERED};
        r->holding.changes = true;
    }
    if (has_rounds) {
        NJ_TRY(nj_choose_homes(&s->d, *stratum, s->engine->member_numbers, votes, &is_independent));
        s->pace = is_independent && !needs_step(s) ? NJ_INDEPENDENT : NJ_IN_STEP;
    }
    *pace = s->pace;
    return s->pace == NJ_INDEPENDENT ? localize_recursion(s, stratum) : NJ_OK;
}

static void note_placement(const nj_spread *s, nj_spread_relation *head, const nj_job *job)
{
    nj_placement *placement = &head->holding.placement;
    bool is_alike = job->result.kind == NJ_BY_KEY && nj_placements_equal(placement, &job->result);
    if (s->pace == NJ_NO_ROUNDS) {
        *placement = is_alike || !head->has_rows_placed ? job->result : (nj_placement){.kind = NJ_LOOSE};
        head->has_rows_placed = true;
    } else if (!is_alike) {
        head->is_misplaced |= !(job->node->traits & NJ_REMOVES);
        head->origin = job->origin;
    }
}

static nj_status run_rule(nj_spread *s, const nj_node *rule, nj_join **join, nj_pile *dead, bool *has_news)
{
    nj_spread_relation *head = nj_spread_relation_of(s, rule->children[0]->arg);
    nj_job *job = NULL;
    s->run++;
    *has_news = true;
    NJ_TRY(nj_job_of(s, rule, rule, &job));
    NJ_TRY(nj_job_prepare(s, job, has_news));
    if (!*has_news) return NJ_OK;
    NJ_TRY(nj_job_run_here(s, job, dead));
    *join = job->join;
    if (dead) head->dead = dead;
    note_placement(s, head, job);
    return NJ_OK;
}

/* Rules run in the order in which their relations first got rows, and `ord` shows that order. */
static nj_status count_news(nj_spread *s, const nj_node *rule, bool *has_news)
{
    unsigned member = s->engine->member_numbers[rule->children[0]->arg];
    NJ_TRY(nj_spread_deliver(s, &(nj_numbers){&member, 1, 1}));
    uint64_t rows = member_at(s, member)->holding.relation->fresh.row_count;
    NJ_TRY(nj_team_sum(s->cx, s->d.team, &rows, 1));
    *has_news = rows > 0;
    return NJ_OK;
}

nj_status nj_spread_run_rule(nj_spread *s, const nj_node *rule, nj_join **join, nj_pile *dead, bool *has_news)
{
    const nj_evaluation *evaluation = s->engine->evaluation;
    const nj_relation *relation = s->relations.items[rule->children[0]->arg];
    nj_rule_profile *profile = evaluation->profile ? &evaluation->profile[rule->arg] : &(nj_rule_profile){0};
    uint64_t rounds = profile->rounds, rows = profile->rows - relation->fresh.row_count;
    nj_traffic before = s->d.team->sent;
    evaluation->position->rule = &s->engine->program->origins.items[rule->arg];
    NJ_TRY(run_rule(s, rule, join, dead, has_news));
    nj_jobs_expire(s);
    charge(s, rule->arg, before);
    profile->rounds = rounds + 1; /* its parts have been counted as runs of their own */
    profile->rows = rows + relation->fresh.row_count;
    bool is_exact = s->engine->program->uses_ord && s->pace != NJ_NO_ROUNDS && !dead;
    return *has_news && is_exact ? count_news(s, rule, has_news) : NJ_OK;
}

static nj_status ship_all(nj_spread *s)
{
    size_t count = s->shipments.count;
    s->shipments.count = 0;
    return nj_ship(s->cx, s->d.team, s->shipments.items, count);
}

/* A shipment that takes rows to their home, into the pile that they leave. */
static nj_shipment homeward(const nj_spread *s, const nj_spread_relation *r, nj_pile *rows)
{
    return (nj_shipment){rows,
                         nj_relation_primary(r->holding.relation)->columns,
                         .consumes = true,
                         .placement = r->holding.placement,
                         .target = r->holding.relation,
                         .destination = NJ_INTO_PILE,
                         .pile = rows,
                         .traffic = nj_traffic_of(s, r->origin)};
}

nj_status nj_spread_deliver(nj_spread *s, const nj_numbers *active)
{
    for (size_t i = 0; i < active->count; i++) {
        nj_spread_relation *r = member_at(s, active->items[i]);
        nj_relation *relation = r->holding.relation;
        if (!r->is_misplaced) continue;
        r->is_misplaced = false;
        nj_shipment shipment = homeward(s, r, &relation->fresh);
        shipment.known = nj_relation_primary(relation->superset ? relation->superset : relation);
        NJ_TRY(NJ_PUSH(s->cx, s->shipments, shipment));
    }
    return ship_all(s);
}

/* Sends each copy of the active relations their deltas, or else their dead rows. */
static nj_status send_to_copies(nj_spread *s, const nj_numbers *active, bool are_dead)
{
    for (size_t i = 0; i < active->count; i++) {
        const nj_spread_relation *r = member_at(s, active->items[i]);
        nj_index *primary = nj_relation_primary(r->holding.relation);
        for (size_t j = 0; j < r->copies.count && (r->dead || !are_dead); j++) {
            nj_copy *copy = r->copies.items[j];
            if (!copy->is_filled) continue;
            NJ_TRY(NJ_PUSH(s->cx, s->shipments,
                           (nj_shipment){are_dead ? r->dead : &primary->delta, primary->columns,
                                         .is_everywhere = r->holding.placement.kind == NJ_EVERYWHERE,
                                         .placement = copy->placement, .target = s->relations.items[copy->id],
                                         .destination = are_dead ? NJ_INTO_PILE : NJ_INTO_FRESH, .pile = &copy->dead,
                                         .traffic = nj_traffic_of(s, copy->origin)}));
        }
    }
    NJ_TRY(ship_all(s));
    for (size_t i = 0; i < active->count; i++) {
        const nj_spread_relation *r = member_at(s, active->items[i]);
        for (size_t j = 0; j < r->copies.count; j++) {
            nj_copy *copy = r->copies.items[j];
            nj_relation *relation = s->relations.items[copy->id];
            if (!copy->is_filled) continue;
            if (!are_dead && !copy->has_old) nj_relation_empty_delta(s->cx, relation);
            NJ_TRY(are_dead ? nj_relation_remove(s->cx, relation, &copy->dead) : nj_relation_advance(s->cx, relation));
            nj_pile_empty(s->cx, &copy->dead);
        }
    }
    return NJ_OK;
}

nj_status nj_spread_publish(nj_spread *s, const nj_numbers *active)
{
    NJ_TRY(send_to_copies(s, active, false));
    return nj_spread_count(s, active);
}

nj_status nj_spread_deliver_dead(nj_spread *s, const nj_numbers *active)
{
    for (size_t i = 0; i < active->count; i++) {
        const nj_spread_relation *r = member_at(s, active->items[i]);
        if (r->dead) NJ_TRY(NJ_PUSH(s->cx, s->shipments, homeward(s, r, r->dead)));
    }
    NJ_TRY(ship_all(s));
    return send_to_copies(s, active, true);
}

nj_status nj_spread_count(nj_spread *s, const nj_numbers *active)
{
    nj_holding **holdings = nj_alloc(s->cx, active->count + 1, sizeof(nj_holding *));
    if (!holdings) return NJ_NOMEM;
    for (size_t i = 0; i < active->count; i++) holdings[i] = &member_at(s, active->items[i])->holding;
    nj_status rc = nj_holdings_count(&s->d, holdings, active->count);
    nj_free(s->cx, holdings);
    return rc;
}

uint64_t nj_spread_rows(const nj_spread *s, size_t member, nj_age age)
{
    return age == NJ_DELTA_ROWS ? member_at(s, member)->holding.delta_rows : member_at(s, member)->holding.rows;
}

nj_status nj_spread_finish(nj_spread *s)
{
    size_t count = s->stratum->children[0]->count;
    nj_holding **holdings = NJ_NEW_ARRAY(&s->d.passing, nj_holding *, count);
    if (!holdings) return NJ_NOMEM;
    nj_spread_forget(s);
    s->pace = NJ_NO_ROUNDS;
    for (size_t i = 0; i < count; i++) {
        holdings[i] = &member_at(s, i)->holding;
        holdings[i]->changes = false;
        holdings[i]->cuts = NULL;
    }
    return nj_holdings_count(&s->d, holdings, count);
}
