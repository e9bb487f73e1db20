/* An aggregate takes two steps. Each rank aggregates the bindings that it finds, into rows (group, partial, rank), and
 * those are aggregated where the group belongs. Where the order of folding would show, as in a sum of floats, the first
 * step only counts each value. */
#include "exec/spread/state.h"

#include "plan/rules/formula.h"

typedef struct grouping {
    nj_spread *s;
    nj_rewriter *w; /* for its lists */
    const nj_node *rule, *group;
    nj_nodes vars; /* of the first step's groups */
    const nj_node *partial;
    bool counts_values;
} grouping;

static nj_status new_job(grouping *g, nj_job_kind kind, const nj_node *group, const nj_nodes *terms,
                         const nj_nodes *literals, nj_job **out)
{
    NJ_TRY(g->w->out_of_memory || !group ? NJ_NOMEM : nj_job_new(g->s, kind, g->rule, group, terms, out));
    const nj_node *vars = group->children[NJ_AT_OUTER];
    const nj_node *head =
        nj_node_new(NJ_ALGEBRA(g->w), NJ_ATOM, NJ_NUMBER, (*out)->head->arg, vars->children, vars->count);
    return nj_job_flatten(g->s, *out, g->rule, head, literals);
}

static nj_status first_step(grouping *g, nj_job **out)
{
    const nj_node *const *old = g->group->children, *value = old[NJ_AT_VALUE];
    nj_algebra *algebra = NJ_ALGEBRA(g->w);
    nj_nodes inner = {0}, literals = nj_children(g->w, old[NJ_AT_BODY]);
    g->vars = nj_children(g->w, old[NJ_AT_OUTER]);
    if (g->counts_values && value->op == NJ_VAR && !nj_has(&g->vars, value)) nj_add(g->w, &g->vars, value);
    for (uint32_t i = 0; i < old[NJ_AT_INNER]->count; i++)
        if (!nj_has(&g->vars, old[NJ_AT_INNER]->children[i])) nj_add(g->w, &inner, old[NJ_AT_INNER]->children[i]);
    g->partial = nj_var(algebra, g->counts_values ? NJ_NUMBER : old[NJ_AT_RESULT]->kind, "<partial>");
    const nj_node *group = NJ_NODE(algebra, NJ_GROUP, g->counts_values ? NJ_COUNT_OF : g->group->arg, g->partial,
                                   g->counts_values ? nj_const(algebra, NJ_NUMBER, 1) : value,
                                   nj_node_of(algebra, NJ_LIST, 0, &g->vars), nj_node_of(algebra, NJ_LIST, 0, &inner),
                                   old[NJ_AT_BODY], nj_node_of(algebra, NJ_LIST, 0, &(nj_nodes){0}));
    nj_nodes terms = {0};
    nj_add_all(g->w, &terms, &g->vars);
    nj_add(g->w, &terms, g->partial);
    nj_add(g->w, &terms, nj_const(algebra, NJ_NUMBER, g->s->d.team->rank));
    return new_job(g, NJ_PARTIAL_GROUP_JOB, group, &terms, &literals, out);
}

static nj_status second_step(grouping *g, const nj_job *first, const nj_nodes *terms, nj_job **out)
{
    const nj_node *const *old = g->group->children;
    nj_algebra *algebra = NJ_ALGEBRA(g->w);
    nj_nodes columns = {0}, inner = {0}, literals = {0};
    nj_add_all(g->w, &columns, &g->vars);
    nj_add(g->w, &columns, g->partial);
    nj_add(g->w, &columns, nj_var(algebra, NJ_NUMBER, "<rank>"));
    if (g->w->out_of_memory) return NJ_NOMEM;
    for (size_t i = old[NJ_AT_OUTER]->count; i < columns.count; i++) nj_add(g->w, &inner, columns.items[i]);
    nj_add(g->w, &literals, nj_node_like(algebra, first->head, columns.items, columns.count));
    if (g->counts_values) {
        const nj_node *repeat = nj_var(algebra, NJ_NUMBER, "<repeat>");
        nj_add(g->w, &inner, repeat);
        nj_add(g->w, &literals,
               NJ_NODE(algebra, NJ_LOGIC, NJ_LOGIC_RANGE, nj_const(algebra, NJ_NUMBER, 0), repeat, g->partial));
    }
    const nj_node *group =
        NJ_NODE(algebra, NJ_GROUP, g->group->arg == NJ_COUNT_OF ? NJ_SUM_OF : g->group->arg, old[NJ_AT_RESULT],
                g->counts_values ? old[NJ_AT_VALUE] : g->partial, old[NJ_AT_OUTER],
                nj_node_of(algebra, NJ_LIST, 0, &inner), nj_node_of(algebra, NJ_AND, 0, &literals), old[NJ_AT_DOMAIN]);
    if (old[NJ_AT_DOMAIN]->op == NJ_PROJECT) nj_add(g->w, &literals, old[NJ_AT_DOMAIN]);
    return new_job(g, NJ_WHOLE_GROUP_JOB, group, terms, &literals, out);
}

nj_status nj_group_job_new(nj_spread *s, const nj_node *rule, const nj_node *group, nj_job **out)
{
    nj_rewriter w = {.program = s->engine->program, .scratch = &s->d.passing};
    grouping g = {.s = s, .w = &w, .rule = rule, .group = group};
    nj_nodes terms = {0}, literals = nj_children(&w, group->children[NJ_AT_BODY]);
    NJ_TRY(nj_stored_terms(&s->d.passing, NJ_ALGEBRA(&w), group, &terms));
    if (nj_counts_shared(group)) return new_job(&g, NJ_WHOLE_GROUP_JOB, group, &terms, &literals, out);
    g.counts_values = nj_folding_order_shows(group);
    nj_job *first = NULL;
    NJ_TRY(first_step(&g, &first));
    return second_step(&g, first, &terms, out);
}

/* The PROJECT, of an atom that has its rows. */
static const nj_node *project_of(nj_algebra *algebra, const nj_node *project, const nj_node *atom)
{
    return nj_node_like(algebra, project, (const nj_node *[]){project->children[0], NJ_NODE(algebra, NJ_AND, 0, atom)},
                        2);
}

const nj_node *nj_local_subquery(nj_spread *s, const nj_job *job, const nj_node *literals)
{
    nj_algebra *algebra = nj_spread_algebra(s);
    const nj_node *node = job->node, *children[NJ_AT_DOMAIN + 1], *last = NULL;
    memcpy(children, node->children, node->count * sizeof(const nj_node *));
    if (literals->count) last = literals->children[literals->count - 1];
    if (node->op == NJ_NUMBERING) {
        children[1] = project_of(algebra, children[1], last);
    } else if (nj_counts_shared(node)) {
        const nj_node *const *sides = children[NJ_AT_BODY]->children;
        children[NJ_AT_BODY] = NJ_NODE(algebra, NJ_AND, 0, project_of(algebra, sides[0], literals->children[0]),
                                       project_of(algebra, sides[1], last));
    } else {
        bool has_domain = children[NJ_AT_DOMAIN]->op == NJ_PROJECT;
        if (has_domain) children[NJ_AT_DOMAIN] = project_of(algebra, children[NJ_AT_DOMAIN], last);
        children[NJ_AT_BODY] = nj_node_like(algebra, literals, literals->children, literals->count - has_domain);
    }
    return nj_node_like(algebra, node, children, node->count);
}
