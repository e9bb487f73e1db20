#include "plan/rules/graph.h"

#include <stdlib.h>

/* The state of one relation in Tarjan's algorithm, which runs without recursion as chains can be long. */
typedef struct visit {
    uint32_t number, lowest; /* from 1 */
    uint32_t next_read, parent;
    bool is_root, is_fragile;
} visit;

typedef struct search {
    nj_graph *graph;
    visit *visits;
    uint32_t *open, *members;
    uint32_t open_count, visit_count;
} search;

bool nj_is_result(const nj_decl *decl)
{
    return decl->outputs.count || decl->prints_size;
}

static int compare_ids(const void *a, const void *b)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) - (*(const uint32_t *)a < *(const uint32_t *)b);
}

static nj_status add_reads(nj_rewriter *w, nj_graph *graph, nj_ids *reads, const nj_node *node, bool whole)
{
    if (node->op == NJ_ATOM) {
        graph->relations[node->arg].is_read_whole |= whole;
        return NJ_ARENA_PUSH(w->scratch, *reads, (uint32_t)node->arg);
    }
    if (node->op <= NJ_LOGIC) return NJ_OK;
    whole |= node->op == NJ_NOT || node->op == NJ_AGGREGATE;
    for (uint32_t i = 0; i < node->count; i++) NJ_TRY(add_reads(w, graph, reads, node->children[i], whole));
    return NJ_OK;
}

static nj_status add_rule(nj_rewriter *w, search *s, const nj_node *rule)
{
    int64_t head = rule->children[0]->arg;
    nj_vertex *vertex = &s->graph->relations[head];
    s->visits[head].is_fragile |= (rule->traits & NJ_REMOVES) != 0;
    if (nj_holds(w->program, rule, NJ_HOLDS_TIMING)) {
        s->visits[head].is_fragile = true;
        s->visits[head].is_root |= nj_holds(w->program, rule, NJ_HOLDS_PRINT);
        s->graph->has_numbering |= nj_holds(w->program, rule, NJ_HOLDS_ORD | NJ_HOLDS_AUTOINC);
    }
    NJ_TRY(NJ_ARENA_PUSH(w->scratch, vertex->rules, rule));
    return add_reads(w, s->graph, &vertex->reads, nj_body(rule), false);
}

static nj_status add_decl(nj_rewriter *w, search *s, size_t id)
{
    const nj_decl *decl = w->program->relations.items[id];
    nj_ids *reads = &s->graph->relations[id].reads;
    s->visits[id].is_root |= nj_is_result(decl);
    s->visits[id].is_fragile |= decl->choice_domains.count || decl->lattice_columns.count || decl->has_size_limit ||
                                decl->is_partition || decl->is_eqrel || decl->keeps_rounds;
    if (decl->size_from_partition) NJ_TRY(NJ_ARENA_PUSH(w->scratch, *reads, (uint32_t)decl->size_from_partition - 1));
    if (reads->count > 1) qsort(reads->items, reads->count, sizeof *reads->items, compare_ids);
    return NJ_OK;
}

static void enter(search *s, uint32_t id, uint32_t parent)
{
    s->visits[id].number = s->visits[id].lowest = ++s->visit_count;
    s->visits[id].parent = parent;
    s->open[s->open_count++] = id;
}

static void close_component(search *s, uint32_t first)
{
    nj_component *component = &s->graph->components[s->graph->component_count++];
    uint32_t id = 0;
    do {
        id = s->members[component->member_count++] = s->open[--s->open_count];
        s->graph->relations[id].component = component;
        component->is_fragile |= s->visits[id].is_fragile;
    } while (id != first);

    const nj_ids *reads = &s->graph->relations[first].reads;
    for (size_t i = 0; i < reads->count; i++)
        component->is_recursive |= s->graph->relations[reads->items[i]].component == component;
    qsort(s->members, component->member_count, sizeof *s->members, compare_ids);
    component->members = s->members;
    s->members += component->member_count;
}

static void search_from(search *s, uint32_t root)
{
    enter(s, root, UINT32_MAX);
    for (uint32_t id = root; id != UINT32_MAX;) {
        visit *at = &s->visits[id];
        const nj_ids *reads = &s->graph->relations[id].reads;
        if (at->next_read == reads->count) {
            if (at->lowest == at->number) close_component(s, id);
            id = at->parent;
            continue;
        }
        uint32_t read = reads->items[at->next_read];
        if (!s->visits[read].number) {
            enter(s, read, id);
            id = read;
            continue;
        }
        if (!s->graph->relations[read].component) at->lowest = NJ_MIN(at->lowest, s->visits[read].lowest);
        at->next_read++;
    }
}

nj_status nj_graph_build(nj_rewriter *w, const nj_node *rules, nj_graph *graph)
{
    size_t count = w->program->relations.count;
    *graph = (nj_graph){.relation_count = count, .has_numbering = w->program->uses_ord};
    search s = {.graph = graph};
    graph->relations = NJ_NEW_ARRAY(w->scratch, nj_vertex, count);
    graph->components = NJ_NEW_ARRAY(w->scratch, nj_component, count);
    s.visits = NJ_NEW_ARRAY(w->scratch, visit, count);
    s.open = NJ_NEW_ARRAY(w->scratch, uint32_t, count);
    s.members = NJ_NEW_ARRAY(w->scratch, uint32_t, count);
    if (!graph->relations || !graph->components || !s.visits || !s.open || !s.members) return NJ_NOMEM;

    for (uint32_t i = 0; i < rules->count; i++) NJ_TRY(add_rule(w, &s, rules->children[i]));
    for (size_t id = 0; id < count; id++) NJ_TRY(add_decl(w, &s, id));
    for (uint32_t id = 0; id < count; id++)
        if (s.visits[id].is_root && !s.visits[id].number) search_from(&s, id);
    return NJ_OK;
}

const nj_component *nj_component_of(const nj_graph *graph, const nj_node *atom_or_rule)
{
    size_t id = (size_t)(atom_or_rule->op == NJ_RULE ? atom_or_rule->children[0] : atom_or_rule)->arg;
    return id < graph->relation_count ? graph->relations[id].component : NULL;
}

bool nj_reads_component(const nj_graph *graph, const nj_node *node, const nj_component *component)
{
    if (node->op <= NJ_LOGIC) return node->op == NJ_ATOM && component && nj_component_of(graph, node) == component;
    for (uint32_t i = 0; i < node->count; i++)
        if (nj_reads_component(graph, node->children[i], component)) return true;
    return false;
}
