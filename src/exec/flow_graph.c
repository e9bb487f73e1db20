#include "exec/flow_graph.h"

#include "base/graph.h"

#include <string.h>

static void list_successors(nj_flow_graph *g, bool masked_too)
{
    uint32_t *first = g->first_out;
    memset(first, 0, ((size_t)g->vertex_count + 1) * sizeof *first);
    for (size_t i = 0; i < g->edges.count; i++)
        first[g->edges.items[i].from] += masked_too || !g->edges.items[i].mask_count;
    for (uint32_t v = 0; v < g->vertex_count; v++) first[v + 1] += first[v];
    for (size_t i = g->edges.count; i-- > 0;)
        if (masked_too || !g->edges.items[i].mask_count)
            g->successors[--first[g->edges.items[i].from]] = g->edges.items[i].to;
}

/* An edge from a vertex to itself adds nothing, and is dropped. */
static void renumber(nj_flow_graph *g, const uint32_t *number)
{
    size_t kept = 0;
    for (size_t i = 0; i < g->edges.count; i++) {
        nj_edge edge = g->edges.items[i];
        g->edges.items[kept] = (nj_edge){number[edge.from], number[edge.to], edge.first_mask, edge.mask_count};
        kept += number[edge.from] != number[edge.to];
    }
    g->edges.count = kept;
    for (uint32_t key = 0; key < g->key_count; key++) g->vertex_of[key] = number[g->vertex_of[key]];
}

static void number_in_order(nj_flow_graph *g, const nj_component_search *s)
{
    uint32_t *end = s->low, *place = s->open, *number = s->path;
    memset(end, 0, s->component_count * sizeof *end);
    for (uint32_t v = 0; v < g->vertex_count; v++) end[s->component[v]]++;
    for (uint32_t c = s->component_count, total = 0; c-- > 0;) place[c] = end[c] = total += end[c];
    for (uint32_t i = 0; i < g->vertex_count; i++) {
        uint32_t v = s->finished[i];
        number[v] = --place[s->component[v]];
        g->component_end[number[v]] = end[s->component[v]];
    }
    renumber(g, number);
}

static nj_status sort_by_target(nj_ctx *cx, nj_flow_graph *g)
{
    nj_edge *sorted = nj_alloc(cx, g->edges.count, sizeof *sorted);
    if (!sorted) return NJ_NOMEM;
    for (size_t i = 0; i < g->edges.count; i++) g->first_in[g->edges.items[i].to]++;
    for (uint32_t v = 0; v < g->vertex_count; v++) g->first_in[v + 1] += g->first_in[v];
    for (size_t i = 0; i < g->edges.count; i++) sorted[--g->first_in[g->edges.items[i].to]] = g->edges.items[i];
    nj_free(cx, g->edges.items);
    g->edges.items = sorted;
    g->edges.capacity = g->edges.count;
    return NJ_OK;
}

nj_status nj_flow_graph_arrange(nj_ctx *cx, nj_flow_graph *g)
{
    size_t n = (size_t)g->key_count + 1;
    uint32_t *scratch = nj_alloc(cx, NJ_SEARCH_ARRAYS * n, sizeof *scratch);
    g->vertex_of = nj_alloc_zeroed(cx, 4 * n + g->edges.count, sizeof *g->vertex_of);
    if (!scratch || !g->vertex_of) {
        nj_free(cx, scratch);
        return NJ_NOMEM;
    }
    g->component_end = g->vertex_of + n;
    g->first_in = g->component_end + n;
    g->first_out = g->first_in + n;
    g->successors = g->first_out + n;
    nj_component_search s;
    bool has_masks = false;
    for (size_t i = 0; i < g->edges.count; i++) has_masks |= g->edges.items[i].mask_count > 0;
    for (uint32_t key = 0; key < g->key_count; key++) g->vertex_of[key] = key;
    g->vertex_count = g->key_count;

    list_successors(g, false);
    nj_search_components(g->first_out, g->successors, g->vertex_count, NULL, scratch, &s);
    for (uint32_t v = 0; v < g->vertex_count; v++) s.component[v] = s.component_count - 1 - s.component[v];
    renumber(g, s.component);
    g->vertex_count = s.component_count;
    for (uint32_t v = 0; v < g->vertex_count; v++) g->component_end[v] = v + 1;
    if (has_masks) {
        list_successors(g, true);
        nj_search_components(g->first_out, g->successors, g->vertex_count, NULL, scratch, &s);
        number_in_order(g, &s);
    }
    nj_free(cx, scratch);
    list_successors(g, true);
    return sort_by_target(cx, g);
}

void nj_flow_graph_clear(nj_ctx *cx, nj_flow_graph *graph)
{
    nj_free(cx, graph->edges.items);
    nj_free(cx, graph->vertex_of);
    *graph = (nj_flow_graph){0};
}
