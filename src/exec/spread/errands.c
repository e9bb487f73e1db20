/* Plans a job, and turns its EXCHANGEs into errands. It is planned again when a relation that it reads has grown
 * fourfold. */
#include "exec/spread/state.h"

#include "plan/rules/formula.h"

static const nj_node *atom_in(const nj_spread *s, const nj_node *atom, int64_t id, uint32_t traits)
{
    return nj_node_like(nj_spread_algebra(s), &(nj_node){NJ_ATOM, .traits = traits, .arg = id}, atom->children,
                        atom->count);
}

static nj_status set_local_rule(const nj_spread *s, nj_job *job, const nj_node *literals)
{
    const nj_node *local = nj_job_rule(s, job, job->head, literals);
    if (!local) return NJ_NOMEM;
    if (local != job->local) job->join = NULL;
    job->local = local;
    job->makes_values = nj_makes_values(local);
    return NJ_OK;
}

static nj_status localize_all(nj_spread *s, nj_job *job, const nj_node *literals, const nj_node **out);

static nj_status add_local_job(nj_spread *s, nj_job *job, const nj_node *project, nj_job **out)
{
    const nj_node *literals = NULL;
    nj_nodes terms = {0};
    NJ_TRY(localize_all(s, job, project->children[1], &literals));
    NJ_TRY(nj_stored_terms(&s->d.passing, nj_spread_algebra(s), project, &terms));
    NJ_TRY(nj_job_new(s, NJ_LOCAL_JOB, job->flat, project, &terms, out));
    NJ_TRY(set_local_rule(s, *out, literals));
    return NJ_ARENA_PUSH(&s->d.passing, job->errands, (nj_errand){.job = *out});
}

static nj_status add_fetch(nj_spread *s, nj_job *job, const nj_node *exchange, const nj_node **out)
{
    nj_job *fetch = NULL, *keys = NULL;
    nj_nodes terms = nj_children_in_place(exchange->children[0]);
    NJ_TRY(add_local_job(s, job, exchange->children[1], &keys));
    NJ_TRY(nj_job_new(s, NJ_FETCH_JOB, job->flat, exchange, &terms, &fetch));
    fetch->keys = keys;
    *out = fetch->head;
    return NJ_ARENA_PUSH(&s->d.passing, job->errands, (nj_errand){.job = fetch});
}

static nj_status add_exchange(nj_spread *s, nj_job *job, const nj_node *exchange, const nj_node **out)
{
    if (exchange->count > 1) return add_fetch(s, job, exchange, out);
    const nj_node *atom = exchange->children[0];
    if (atom->op == NJ_PROJECT) {
        nj_job *rows = NULL;
        NJ_TRY(add_local_job(s, job, atom, &rows));
        atom = rows->head;
    }
    nj_placement placement = s->d.placements.items[exchange->arg];
    nj_copy_use use = {.reads_old = !(atom->traits & NJ_DELTA)};
    NJ_TRY(nj_copy_take(s, atom->arg, &placement, job->origin, &use));
    *out = use.copy ? atom_in(s, atom, use.copy->id, atom->traits) : atom;
    return use.copy ? NJ_ARENA_PUSH(&s->d.passing, job->errands, (nj_errand){.use = use}) : NJ_OK;
}

static nj_status localize_all(nj_spread *s, nj_job *job, const nj_node *literals, const nj_node **out)
{
    nj_nodes local = {0};
    for (uint32_t i = 0; i < literals->count; i++) {
        const nj_node *literal = literals->children[i], *core = nj_core_of(literal);
        if (core->op == NJ_EXCHANGE) {
            const nj_node *atom = nj_map_get(&job->exchanged, core);
            if (!atom) NJ_TRY(add_exchange(s, job, core, &atom));
            NJ_TRY(nj_map_put(&s->d.passing, &job->exchanged, core, atom));
            literal = nj_with_core(s, literal, atom);
        }
        NJ_TRY(NJ_ARENA_PUSH(&s->d.passing, local, literal));
    }
    return (*out = nj_node_of(nj_spread_algebra(s), NJ_AND, 0, &local)) ? NJ_OK : NJ_NOMEM;
}

/* What is read where it lies may not move. */
static void pin(nj_spread *s, const nj_node *node)
{
    if (node->op == NJ_ATOM) nj_holding_of(&s->d, node)->is_pinned = true;
    for (uint32_t i = 0; i < node->count; i++)
        if (node->op != NJ_EXCHANGE || node->children[i]->op != NJ_ATOM) pin(s, node->children[i]);
}

static const nj_holding *home_of(const nj_spread *s, const nj_job *job)
{
    return job->node->op == NJ_RULE && s->pace != NJ_NO_ROUNDS ? nj_holding_of(&s->d, job->head) : NULL;
}

/* It only rises. */
static uint64_t signature_of(const nj_spread *s, const nj_job *job)
{
    const nj_node *body = nj_body(job->flat);
    uint64_t signature = 1;
    for (uint32_t i = !home_of(s, job); i <= body->count; i++) {
        const nj_node *atom = i ? nj_core_of(body->children[i - 1]) : job->head;
        const nj_spread_relation *r = atom->op == NJ_ATOM ? nj_spread_relation_of(s, atom->arg) : NULL;
        if (!r || !r->holding.changes) continue;
        signature += r->move_count;
        for (uint64_t bytes = NJ_SMALL_BYTES; bytes < r->holding.bytes; bytes *= 4) signature++;
    }
    return signature;
}

bool nj_job_prints(const nj_job *job)
{
    for (uint32_t i = 0; i < nj_body(job->flat)->count; i++)
        if (nj_is_logic(nj_body(job->flat)->children[i], NJ_LOGIC_PRINT)) return true;
    return false;
}

static nj_join_need need_of(const nj_spread *s, const nj_job *job)
{
    if (nj_job_prints(job)) return NJ_NEEDS_FIRST_RANK;
    switch (job->kind) {
    case NJ_PARTIAL_GROUP_JOB: return NJ_NEEDS_EACH_ONCE;
    case NJ_WHOLE_GROUP_JOB: return NJ_NEEDS_WHOLE_GROUPS;
    case NJ_NUMBERING_JOB: return NJ_NEEDS_EVERY_RANK; /* each keeps the same ordinals */
    default: return s->pace == NJ_INDEPENDENT && job->changes ? NJ_NEEDS_HOME : NJ_NEEDS_ROWS;
    }
}

static void release_errands(nj_spread *s, const nj_job *former)
{
    for (const nj_errand *e = former->errands.items; e < former->errands.items + former->errands.count; e++) {
        if (e->job)
            nj_relation_clear(s->cx, s->relations.items[e->job->head->arg]);
        else
            nj_copy_release(s, e->use);
    }
}

nj_status nj_job_plan(nj_spread *s, nj_job *job)
{
    uint64_t signature = signature_of(s, job);
    if (signature == job->signature) return NJ_OK;
    job->signature = signature;
    nj_exchange_request request = {&s->d, need_of(s, job), home_of(s, job), job->changes, {0}};
    const nj_node *planned = job->flat, *literals = NULL;
    NJ_TRY(nj_distribute(&request, &planned));
    job->result = request.result;
    if (planned == job->planned) return NJ_OK;
    const nj_job former = *job;
    job->planned = planned;
    job->errands.count = job->errands.capacity = 0;
    job->exchanged = (nj_node_map){0};
    pin(s, nj_body(planned));
    NJ_TRY(localize_all(s, job, nj_body(planned), &literals));
    if (former.errands.count) release_errands(s, &former);
    if (job->kind != NJ_JOIN_JOB)
        literals = NJ_NODE(nj_spread_algebra(s), NJ_AND, 0, nj_local_subquery(s, job, literals));
    return set_local_rule(s, job, literals);
}
