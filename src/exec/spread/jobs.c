/* Takes a rule apart into jobs: one for the rule, and one for each part of it, with a hidden relation. */
#include "exec/spread/state.h"

const nj_node *nj_with_core(const nj_spread *s, const nj_node *literal, const nj_node *core)
{
    return literal->op == NJ_NOT ? NJ_NODE(nj_spread_algebra(s), NJ_NOT, 0, core) : core;
}

const nj_node *nj_job_rule(const nj_spread *s, const nj_job *job, const nj_node *head, const nj_node *body)
{
    const nj_node shape = {NJ_RULE, .traits = job->node->op == NJ_RULE ? job->node->traits : 0, .arg = job->origin};
    return nj_node_like(nj_spread_algebra(s), &shape, (const nj_node *[]){head, body}, 2);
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
    return (job->head = nj_node_like(nj_spread_algebra(s), &shape, terms->items, terms->count)) ? NJ_OK : NJ_NOMEM;
}

nj_status nj_job_flatten(nj_spread *s, nj_job *job, const nj_node *rule, const nj_node *head, const nj_nodes *literals)
{
    nj_nodes flat = {0};
    for (size_t i = 0; i < literals->count; i++) {
        const nj_node *literal = literals->items[i], *core = literal ? nj_core_of(literal) : NULL;
        if (core && core->op != NJ_ATOM && nj_is_stored(core)) {
            nj_job *part = NULL;
            NJ_TRY(nj_job_of(s, rule, core, &part));
            literal = nj_with_core(s, literal, part->head);
        }
        NJ_TRY(NJ_ARENA_PUSH(&s->d.passing, flat, literal));
    }
    job->flat = nj_job_rule(s, job, head, nj_node_of(nj_spread_algebra(s), NJ_AND, 0, &flat));
    return job->flat ? NJ_OK : NJ_NOMEM;
}

static nj_status make_job(nj_spread *s, const nj_node *rule, const nj_node *node, nj_job **out)
{
    if (node->op == NJ_GROUP) return nj_group_job_new(s, rule, node, out);
    nj_nodes terms = {0}, literals = nj_children_in_place(node->children[1]);
    if (node->op == NJ_RULE) {
        NJ_TRY(list_job(s, NJ_JOIN_JOB, rule, node, out));
        return nj_job_flatten(s, *out, rule, (*out)->head, &literals);
    }
    bool numbers = node->op == NJ_NUMBERING;
    if (numbers) literals = (nj_nodes){(const nj_node **)&node->children[1], 1, 1};
    NJ_TRY(nj_stored_terms(&s->d.passing, nj_spread_algebra(s), node, &terms));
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
