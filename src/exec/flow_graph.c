#include "exec/flow_graph.h"

#include <string.h>

/* Tarjan's algorithm, without recursion. Each array has one entry per vertex. */
typedef struct search {
    uint32_t *low, *next_edge, *path,
        *open;           /* `low` is 0 until the vertex is reached, and UINT32_MAX once it is closed */
    uint32_t *component; /* in reverse topological order; until then, the order reached */
    uint32_t *finished;  /* the vertices in postorder */
    uint32_t component_count;
} search;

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

static void find_components(const nj_flow_graph *g, search *s)
{
    uint32_t reached = 0, open_count = 0, finished_count = 0;
    memset(s->low, 0, g->vertex_count * sizeof *s->low);
    s->component_count = 0;
    for (uint32_t root = 0, depth = 0; root < g->vertex_count; root++) {
        if (!s->low[root]) s->path[depth++] = root;
        while (depth) {
            uint32_t v = s->path[depth - 1];
            if (!s->low[v]) {
                s->low[v] = s->component[v] = ++reached;
                s->next_edge[v] = g->first_out[v];
                s->open[open_count++] = v;
            }
            uint32_t edge = s->next_edge[v], end = g->first_out[v + 1];
            for (; edge < end && s->low[g->successors[edge]]; edge++)
                s->low[v] = NJ_MIN(s->low[v], s->low[g->successors[edge]]);
            if ((s->next_edge[v] = edge) < end) {
                s->path[depth++] = g->successors[edge];
                continue;
            }
            depth--;
            s->finished[finished_count++] = v;
            if (s->low[v] != s->component[v]) continue;
            while (s->low[v] != UINT32_MAX) {
                s->component[s->open[--open_count]] = s->component_count;
                s->low[s->open[open_count]] = UINT32_MAX;
            }
            s->component_count++;
        }
    }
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

static void number_in_order(nj_flow_graph *g, const search *s)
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
    uint32_t *scratch = nj_alloc(cx, 6 * n, sizeof *scratch);
    g->vertex_of = nj_alloc_zeroed(cx, 4 * n + g->edges.count, sizeof *g->vertex_of);
    if (!scratch || !g->vertex_of) {
        nj_free(cx, scratch);
        return NJ_NOMEM;
    }
    g->component_end = g->vertex_of + n;
    g->first_in = g->component_end + n;
    g->first_out = g->first_in + n;
    g->successors = g->first_out + n;
    search s = {scratch, scratch + n, scratch + 2 * n, scratch + 3 * n, scratch + 4 * n, scratch + 5 * n, 0};
    bool has_masks = false;
    for (size_t i = 0; i < g->edges.count; i++) has_masks |= g->edges.items[i].mask_count > 0;
    for (uint32_t key = 0; key < g->key_count; key++) g->vertex_of[key] = key;
    g->vertex_count = g->key_count;

    list_successors(g, false);
    find_components(g, &s);
    for (uint32_t v = 0; v < g->vertex_count; v++) s.component[v] = s.component_count - 1 - s.component[v];
    renumber(g, s.component);
    g->vertex_count = s.component_count;
    for (uint32_t v = 0; v < g->vertex_count; v++) g->component_end[v] = v + 1;
    if (has_masks) {
        list_successors(g, true);
        find_components(g, &s);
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
