/* Runs a job: first its parts, then its errands, and then the join of what this rank has. */
#include "exec/spread/state.h"

#include "cluster/dictionary.h"
#include "plan/rules/formula.h"

typedef struct pass {
    nj_spread *s;
    nj_job *job;
    nj_pile *dead;
    bool is_done;
} pass;

static nj_status run_pass(nj_ctx *cx, void *user)
{
    (void)cx;
    const pass *p = user;
    if (p->is_done) return NJ_OK;
    return nj_rule_run(p->s->engine, p->job->local, &p->job->join, p->s->relations.items[p->job->head->arg], p->dead);
}

/* A pass that has wished for values is void. Each grants one more level of those that nest. */
static nj_status run_until_granted(pass *p, nj_pile *results)
{
    nj_spread *s = p->s;
    nj_relation *relation = s->relations.items[p->job->head->arg];
    bool has_order = relation->indexes.count;
    for (nj_wishing wishing = {.wished_anywhere = true}; wishing.wished_anywhere;) {
        NJ_TRY(nj_work_and_wish(s->cx, s->d.team, s->engine->program->values, run_pass, p, &wishing));
        if ((p->is_done = !wishing.wished_here)) continue;
        nj_pile_empty(s->cx, results);
        if (!has_order) nj_relation_clear(s->cx, relation);
        nj_parts_expire_if(s->engine, nj_makes_values);
    }
    return NJ_OK;
}

nj_status nj_job_run_here(nj_spread *s, nj_job *job, nj_pile *dead)
{
    pass p = {s, job, dead, s->d.team->rank && nj_placements_equal(&job->result, &nj_on_first_rank)};
    if (!job->makes_values) return run_pass(s->cx, &p);
    if (job->flat && nj_job_prints(job))
        return nj_work_on_first_rank(s->cx, s->d.team, s->engine->program->values, run_pass, &p);
    nj_relation *relation = s->relations.items[job->head->arg];
    nj_pile *results = dead ? dead : &relation->fresh, earlier = {.depth = relation->arity};
    nj_pile_swap(results, &earlier);
    nj_status rc = run_until_granted(&p, results);
    nj_pile_swap(results, &earlier);
    results->depth = relation->arity;
    if (rc == NJ_OK) rc = nj_pile_absorb(s->cx, results, &earlier);
    nj_pile_clear(s->cx, &earlier);
    return rc;
}

static nj_status fetch(nj_spread *s, const nj_job *job, nj_relation *relation)
{
    const nj_node *atom = job->node->children[0];
    const nj_holding *source = nj_holding_of(&s->d, atom), *keys = nj_holding_of(&s->d, job->keys->head);
    const nj_fetch request = {keys->relation,       nj_age_read_by(job->keys->head), source->relation,
                              nj_age_read_by(atom), (unsigned)job->node->arg,        source->placement};
    return nj_fetch_rows(s->cx, s->d.team, &request,
                         &(nj_shipment){.target = relation, .destination = job->changes ? NJ_INTO_DELTA : NJ_INTO_OLD});
}

static nj_status refresh(nj_spread *s, nj_job *job)
{
    if (job->run && (!job->changes || job->run == s->run)) return NJ_OK;
    nj_spread_relation *r = nj_spread_relation_of(s, job->head->arg);
    nj_holding *holding = &r->holding;
    job->run = s->run;
    if (job->changes) NJ_TRY(NJ_ARENA_PUSH(&s->d.passing, s->expiring, job));
    if (job->kind == NJ_FETCH_JOB) return fetch(s, job, holding->relation);
    bool has_rows = true;
    if (job->flat) NJ_TRY(nj_job_prepare(s, job, &has_rows));
    if (has_rows) NJ_TRY(nj_job_run_here(s, job, NULL));
    if (holding->relation->indexes.count)
        NJ_TRY((job->changes ? nj_relation_advance : nj_relation_finish)(s->cx, holding->relation));
    if (!job->flat) return NJ_OK;
    nj_placement placement = job->result;
    if (job->kind == NJ_PARTIAL_GROUP_JOB && placement.kind == NJ_LOOSE) placement.kind = NJ_SCATTERED; /* by its tag */
    r->move_count += !nj_placements_equal(&holding->placement, &placement);
    holding->placement = placement;
    return nj_holdings_count(&s->d, &holding, 1);
}

static bool is_empty(const nj_spread *s, const nj_node *literal)
{
    if (literal->op != NJ_ATOM) return false;
    const nj_holding *holding = nj_holding_of(&s->d, literal);
    nj_age age = nj_age_read_by(literal);
    return age == NJ_DELTA_ROWS ? !holding->delta_rows
                                : holding->rows == (age == NJ_OLD_ROWS ? holding->delta_rows : 0);
}

/* As on one machine, no part is computed once an input is seen to be empty: `ord` shows which were. */
static nj_status refresh_parts(nj_spread *s, const nj_job *job, bool *has_rows)
{
    const nj_node *body = nj_body(job->flat);
    bool needs_rows = job->kind != NJ_WHOLE_GROUP_JOB;
    for (int is_part = 0; is_part < 2; is_part++)
        for (uint32_t i = 0; i < body->count && *has_rows; i++) {
            const nj_node *core = nj_core_of(body->children[i]);
            nj_job *part = core->op == NJ_ATOM ? nj_spread_relation_of(s, core->arg)->maker : NULL;
            if (is_part != (part != NULL)) continue;
            if (part) NJ_TRY(refresh(s, part));
            *has_rows = !needs_rows || !is_empty(s, body->children[i]);
        }
    return NJ_OK;
}

nj_status nj_job_prepare(nj_spread *s, nj_job *job, bool *has_rows)
{
    if (s->pace != NJ_INDEPENDENT || !job->changes) NJ_TRY(refresh_parts(s, job, has_rows));
    if (!*has_rows) return NJ_OK;
    NJ_TRY(nj_job_plan(s, job));
    for (size_t i = 0; i < job->errands.count; i++) {
        const nj_errand *errand = &job->errands.items[i];
        NJ_TRY(errand->job ? refresh(s, errand->job) : nj_copy_fill(s, errand->use.copy));
    }
    return NJ_OK;
}

void nj_jobs_expire(nj_spread *s)
{
    while (s->expiring.count) {
        const nj_spread_relation *r = nj_spread_relation_of(s, s->expiring.items[--s->expiring.count]->head->arg);
        nj_relation_clear(s->cx, r->holding.relation);
        for (size_t i = 0; i < r->copies.count; i++)
            nj_relation_clear(s->cx, s->relations.items[r->copies.items[i]->id]);
    }
}

nj_status nj_spread_gather(nj_spread *s, const nj_node *rule, const nj_node *project, nj_relation **out)
{
    nj_job *job = NULL;
    s->run++;
    NJ_TRY(nj_job_of(s, rule, project, &job));
    NJ_TRY(refresh(s, job));
    *out = s->relations.items[job->head->arg];
    if (job->changes && (*out)->indexes.count) NJ_TRY(nj_relation_advance(s->cx, *out));
    return nj_spread_move(s, job->head->arg, &nj_everywhere);
}
