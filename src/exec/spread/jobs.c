/* Runs a rule across the ranks: first its parts, each into a hidden relation, then its exchanges, and then the join of
 * what this rank has. A job is planned again when a relation that it reads has grown fourfold. */
#include "exec/spread/state.h"

#include "cluster/dictionary.h"
#include "plan/rules/formula.h"

static nj_algebra *algebra_of(const nj_spread *s)
{
    return &s->engine->program->algebra;
}

static const nj_node *core_of(const nj_node *literal)
{
    return literal->op == NJ_NOT ? literal->children[0] : literal;
}

/* The same literal about other rows. */
static const nj_node *with_core(const nj_spread *s, const nj_node *literal, const nj_node *core)
{
    return literal->op == NJ_NOT ? NJ_NODE(algebra_of(s), NJ_NOT, 0, core) : core;
}

static const nj_node *atom_in(const nj_spread *s, const nj_node *atom, int64_t id, uint32_t traits)
{
    return nj_node_like(algebra_of(s), &(nj_node){NJ_ATOM, .traits = traits, .arg = id}, atom->children, atom->count);
}

static const nj_node *rule_like(const nj_spread *s, const nj_job *job, const nj_node *head, const nj_node *body)
{
    const nj_node shape = {NJ_RULE, .traits = job->node->op == NJ_RULE ? job->node->traits : 0, .arg = job->origin};
    return nj_node_like(algebra_of(s), &shape, (const nj_node *[]){head, body}, 2);
}

static nj_status list_job(nj_spread *s, nj_job_kind kind, const nj_node *rule, const nj_node *node, nj_job **out)
{
    if (!node || !(*out = NJ_NEW(&s->d.passing, nj_job))) return NJ_NOMEM;
    **out = (nj_job){kind, node, rule->children[0], rule->arg, .changes = rule->traits & NJ_RECURSIVE};
    return NJ_ARENA_PUSH(&s->d.passing, s->jobs, *out);
}

nj_status nj_job_new(nj_spread *s, nj_job_kind kind, const nj_node *rule, const nj_node *node, const nj_nodes *terms,
                     nj_job **out)
{
    NJ_TRY(list_job(s, kind, rule, node, out));
    if (terms->count > NJ_MAX_ARITY)
        return nj_fail(s->cx, NJ_INVALID, "limit", "a step of this rule needs more than %d columns", NJ_MAX_ARITY);
    nj_job *job = *out;
    nj_field *columns = NJ_NEW_ARRAY(&s->d.passing, nj_field, terms->count + 1);
    if (!columns) return NJ_NOMEM;
    for (size_t i = 0; i < terms->count; i++)
        columns[i] =
            (nj_field){"_", nj_primitive_type(terms->items[i]->kind == NJ_RECORD ? NJ_NUMBER : terms->items[i]->kind)};
    int64_t id = 0;
    job->changes = nj_changes_by_round(&s->engine->planning, node);
    bool fetches = kind == NJ_FETCH_JOB;
    NJ_TRY(nj_spread_declare(s, fetches ? node->children[0]->arg : rule->children[0]->arg, fetches ? "fetched" : "part",
                             columns, (unsigned)terms->count, job->changes, &id));
    nj_spread_relation_of(s, id)->maker = job;
    const nj_node shape = {NJ_ATOM, .traits = job->changes ? NJ_DELTA : 0, .arg = id};
    return (job->head = nj_node_like(algebra_of(s), &shape, terms->items, terms->count)) ? NJ_OK : NJ_NOMEM;
}

nj_status nj_job_flatten(nj_spread *s, nj_job *job, const nj_node *rule, const nj_node *head, const nj_nodes *literals)
{
    nj_nodes flat = {0};
    for (size_t i = 0; i < literals->count; i++) {
        const nj_node *literal = literals->items[i], *core = literal ? core_of(literal) : NULL;
        if (core && core->op != NJ_ATOM && nj_is_stored(core)) {
            nj_job *part = NULL;
            NJ_TRY(nj_job_of(s, rule, core, &part));
            literal = with_core(s, literal, part->head);
        }
        NJ_TRY(NJ_ARENA_PUSH(&s->d.passing, flat, literal));
    }
    job->flat = rule_like(s, job, head, nj_node_of(algebra_of(s), NJ_AND, 0, &flat));
    return job->flat ? NJ_OK : NJ_NOMEM;
}

static nj_nodes children_of(const nj_node *node)
{
    return (nj_nodes){(const nj_node **)node->children, node->count, node->count};
}

static nj_status make_job(nj_spread *s, const nj_node *rule, const nj_node *node, nj_job **out)
{
    if (node->op == NJ_GROUP) return nj_group_job_new(s, rule, node, out);
    nj_nodes terms = {0}, literals = children_of(node->children[1]);
    if (node->op == NJ_RULE) {
        NJ_TRY(list_job(s, NJ_JOIN_JOB, rule, node, out));
        return nj_job_flatten(s, *out, rule, (*out)->head, &literals);
    }
    bool numbers = node->op == NJ_NUMBERING;
    if (numbers) literals = (nj_nodes){(const nj_node **)&node->children[1], 1, 1};
    NJ_TRY(nj_stored_terms(&s->d.passing, algebra_of(s), node, &terms));
    NJ_TRY(nj_job_new(s, numbers ? NJ_NUMBERING_JOB : NJ_JOIN_JOB, rule, node, &terms, out));
    return nj_job_flatten(s, *out, rule, (*out)->head, &literals);
}

static nj_job *known_job(const nj_spread *s, const nj_node *node)
{
    return node->id < s->job_by_node.count ? s->job_by_node.items[node->id] : NULL;
}

static nj_status remember(nj_spread *s, const nj_node *node, nj_job *job)
{
    while (s->job_by_node.count <= node->id) NJ_TRY(NJ_PUSH(s->cx, s->job_by_node, NULL));
    s->job_by_node.items[node->id] = job;
    job->key = node;
    return NJ_OK;
}

nj_status nj_job_of(nj_spread *s, const nj_node *rule, const nj_node *node, nj_job **out)
{
    if ((*out = known_job(s, node))) return NJ_OK;
    NJ_TRY(make_job(s, rule, node, out));
    return remember(s, node, *out);
}

/* ---- From EXCHANGEs to errands ---- */

static nj_status localize_all(nj_spread *s, nj_job *job, const nj_node *literals, const nj_node **out);

static nj_status add_local_job(nj_spread *s, nj_job *job, const nj_node *project, nj_job **out)
{
    const nj_node *literals = NULL;
    nj_nodes terms = {0};
    NJ_TRY(localize_all(s, job, project->children[1], &literals));
    NJ_TRY(nj_stored_terms(&s->d.passing, algebra_of(s), project, &terms));
    NJ_TRY(nj_job_new(s, NJ_LOCAL_JOB, job->flat, project, &terms, out));
    if (!((*out)->local = rule_like(s, *out, (*out)->head, literals))) return NJ_NOMEM;
    return NJ_ARENA_PUSH(&s->d.passing, job->errands, (nj_errand){.job = *out});
}

static nj_status add_fetch(nj_spread *s, nj_job *job, const nj_node *exchange, const nj_node **out)
{
    nj_job *fetch = NULL, *keys = NULL;
    nj_nodes terms = children_of(exchange->children[0]);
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
        const nj_node *literal = literals->children[i], *core = core_of(literal);
        if (core->op == NJ_EXCHANGE) {
            const nj_node *atom = nj_map_get(&job->exchanged, core);
            if (!atom) NJ_TRY(add_exchange(s, job, core, &atom));
            NJ_TRY(nj_map_put(&s->d.passing, &job->exchanged, core, atom));
            literal = with_core(s, literal, atom);
        }
        NJ_TRY(NJ_ARENA_PUSH(&s->d.passing, local, literal));
    }
    return (*out = nj_node_of(algebra_of(s), NJ_AND, 0, &local)) ? NJ_OK : NJ_NOMEM;
}

/* What is read where it lies may not move. */
static void pin(nj_spread *s, const nj_node *node)
{
    if (node->op == NJ_ATOM) nj_holding_of(&s->d, node)->is_pinned = true;
    for (uint32_t i = 0; i < node->count; i++)
        if (node->op != NJ_EXCHANGE || node->children[i]->op != NJ_ATOM) pin(s, node->children[i]);
}

/* ---- Planning ---- */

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
        const nj_node *atom = i ? core_of(body->children[i - 1]) : job->head;
        const nj_spread_relation *r = atom->op == NJ_ATOM ? nj_spread_relation_of(s, atom->arg) : NULL;
        if (!r || !r->holding.changes) continue;
        signature += r->move_count;
        for (uint64_t bytes = NJ_SMALL_BYTES; bytes < r->holding.bytes; bytes *= 4) signature++;
    }
    return signature;
}

static bool prints(const nj_job *job)
{
    for (uint32_t i = 0; i < nj_body(job->flat)->count; i++)
        if (nj_is_logic(nj_body(job->flat)->children[i], NJ_LOGIC_PRINT)) return true;
    return false;
}

static nj_join_need need_of(const nj_spread *s, const nj_job *job)
{
    if (prints(job)) return NJ_NEEDS_FIRST_RANK;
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

static nj_status plan(nj_spread *s, nj_job *job)
{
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
    if (job->kind != NJ_JOIN_JOB) literals = NJ_NODE(algebra_of(s), NJ_AND, 0, nj_local_subquery(s, job, literals));
    if (!(job->local = rule_like(s, job, job->head, literals))) return NJ_NOMEM;
    if (job->local != former.local) job->join = NULL;
    return NJ_OK;
}

/* ---- Running ---- */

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
    if (!nj_makes_values(job->local)) return run_pass(s->cx, &p);
    if (job->flat && prints(job))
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
            const nj_node *core = core_of(body->children[i]);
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
    uint64_t signature = signature_of(s, job);
    if (signature != job->signature) NJ_TRY(plan(s, job));
    job->signature = signature;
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
