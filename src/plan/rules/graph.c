#include "plan/rules/graph.h"

#include "plan/upkeep.h"

#include <stdlib.h>

typedef struct search {
    nj_graph *graph;
    bool *is_root, *is_fragile; /* by relation */
} search;

bool nj_is_result(const nj_decl *decl)
{
    return decl->outputs.count || decl->prints_size || decl->is_kept;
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
    s->is_fragile[head] |= (rule->traits & NJ_REMOVES) != 0;
    if (nj_holds(w->program, rule, NJ_HOLDS_TIMING | NJ_HOLDS_CHECK)) {
        s->is_fragile[head] = true;
        s->is_root[head] |= nj_holds(w->program, rule, NJ_HOLDS_PRINT | NJ_HOLDS_CHECK);
        s->graph->has_numbering |= nj_holds(w->program, rule, NJ_HOLDS_ORD | NJ_HOLDS_AUTOINC);
    }
    NJ_TRY(NJ_ARENA_PUSH(w->scratch, vertex->rules, rule));
    return add_reads(w, s->graph, &vertex->reads, nj_body(rule), false);
}

static nj_status add_decl(nj_rewriter *w, search *s, size_t id)
{
    const nj_decl *decl = w->program->relations.items[id];
    nj_ids *reads = &s->graph->relations[id].reads;
    s->is_root[id] |= nj_is_result(decl);
    s->is_fragile[id] |= decl->choice_domains.count || decl->lattice_columns.count || decl->has_size_limit ||
                         decl->is_partition || decl->is_eqrel || decl->keeps_rounds;
    if (decl->size_from_partition) NJ_TRY(NJ_ARENA_PUSH(w->scratch, *reads, (uint32_t)decl->size_from_partition - 1));
    if (reads->count > 1) qsort(reads->items, reads->count, sizeof *reads->items, compare_ids);
    return NJ_OK;
}

static nj_status find_components(nj_rewriter *w, const search *s)
{
    nj_graph *graph = s->graph;
    size_t count = graph->relation_count;
    nj_ids *reads = NJ_NEW_ARRAY(w->scratch, nj_ids, count), *members = NJ_NEW_ARRAY(w->scratch, nj_ids, count);
    uint32_t *numbers = NULL;
    if (!reads || !members) return NJ_NOMEM;
    for (size_t id = 0; id < count; id++) reads[id] = graph->relations[id].reads;
    NJ_TRY(nj_strong_components(w->scratch, reads, count, s->is_root, &numbers));
    for (uint32_t id = 0; id < count; id++) {
        if (!numbers[id]) continue;
        nj_component *component = &graph->components[numbers[id] - 1];
        NJ_TRY(NJ_ARENA_PUSH(w->scratch, members[numbers[id] - 1], id));
        component->members = members[numbers[id] - 1].items;
        component->member_count++;
        component->is_fragile |= s->is_fragile[id];
        for (size_t i = 0; i < reads[id].count; i++)
            component->is_recursive |= numbers[reads[id].items[i]] == numbers[id];
        graph->relations[id].component = component;
        graph->component_count = NJ_MAX(graph->component_count, numbers[id]);
    }
    return NJ_OK;
}

nj_status nj_graph_build(nj_rewriter *w, const nj_node *rules, nj_graph *graph)
{
    size_t count = w->program->relations.count;
    *graph = (nj_graph){.relation_count = count, .has_numbering = w->program->uses_ord};
    search s = {.graph = graph};
    graph->relations = NJ_NEW_ARRAY(w->scratch, nj_vertex, count);
    graph->components = NJ_NEW_ARRAY(w->scratch, nj_component, count);
    s.is_root = NJ_NEW_ARRAY(w->scratch, bool, count);
    s.is_fragile = NJ_NEW_ARRAY(w->scratch, bool, count);
    if (!graph->relations || !graph->components || !s.is_root || !s.is_fragile) return NJ_NOMEM;

    for (uint32_t i = 0; i < rules->count; i++) NJ_TRY(add_rule(w, &s, rules->children[i]));
    for (size_t id = 0; id < count; id++) NJ_TRY(add_decl(w, &s, id));
    return find_components(w, &s);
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

bool *nj_find_volatile(nj_rewriter *w, const nj_graph *graph, const nj_node *rules)
{
    bool *is_volatile = NJ_NEW_ARRAY(w->scratch, bool, graph->component_count + 1);
    for (uint32_t i = 0; is_volatile && i < rules->count; i++)
        is_volatile[nj_component_of(graph, rules->children[i]) - graph->components] |=
            nj_is_volatile(w->program, rules->children[i]);
    return is_volatile;
}
