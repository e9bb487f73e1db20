/* Tarjan's algorithm, without recursion as chains can be long. */
#include "base/graph.h"

#include <string.h>

/* A vertex's `low` is 0 until it is reached, and UINT32_MAX once it is closed. Until then its `component` holds the
 * order in which it was reached. */
void nj_search_components(const uint32_t *first, const uint32_t *successors, uint32_t vertex_count, const bool *is_root,
                          uint32_t *scratch, nj_component_search *out)
{
    size_t n = vertex_count;
    nj_component_search s = {
        scratch, scratch + n, scratch + 2 * n, scratch + 3 * n, scratch + 4 * n, scratch + 5 * n, 0, 0};
    uint32_t reached = 0, open_count = 0;
    memset(s.low, 0, n * sizeof *s.low);
    for (uint32_t root = 0, depth = 0; root < vertex_count; root++) {
        if (!s.low[root] && (!is_root || is_root[root])) s.path[depth++] = root;
        while (depth) {
            uint32_t v = s.path[depth - 1];
            if (!s.low[v]) {
                s.low[v] = s.component[v] = ++reached;
                s.next_edge[v] = first[v];
                s.open[open_count++] = v;
            }
            uint32_t edge = s.next_edge[v], end = first[v + 1];
            for (; edge < end && s.low[successors[edge]]; edge++) s.low[v] = NJ_MIN(s.low[v], s.low[successors[edge]]);
            if ((s.next_edge[v] = edge) < end) {
                s.path[depth++] = successors[edge];
                continue;
            }
            depth--;
            s.finished[s.finished_count++] = v;
            if (s.low[v] != s.component[v]) continue;
            while (s.low[v] != UINT32_MAX) {
                s.component[s.open[--open_count]] = s.component_count;
                s.low[s.open[open_count]] = UINT32_MAX;
            }
            s.component_count++;
        }
    }
    *out = s;
}

nj_status nj_strong_components(nj_arena *arena, const nj_ids *successors, size_t vertex_count, const bool *is_root,
                               uint32_t **out)
{
    uint32_t *first = NJ_NEW_ARRAY(arena, uint32_t, vertex_count + 1);
    if (!first) return NJ_NOMEM;
    for (size_t v = 0; v < vertex_count; v++) first[v + 1] = first[v] + (uint32_t)successors[v].count;
    uint32_t *packed = NJ_NEW_ARRAY(arena, uint32_t, first[vertex_count]);
    uint32_t *scratch = NJ_NEW_ARRAY(arena, uint32_t, NJ_SEARCH_ARRAYS * vertex_count);
    uint32_t *components = *out = NJ_NEW_ARRAY(arena, uint32_t, vertex_count);
    if (!packed || !scratch || !components) return NJ_NOMEM;
    for (size_t v = 0; v < vertex_count; v++)
        for (size_t i = 0; i < successors[v].count; i++) packed[first[v] + i] = successors[v].items[i];
    nj_component_search s;
    nj_search_components(first, packed, (uint32_t)vertex_count, is_root, scratch, &s);
    for (uint32_t i = 0; i < s.finished_count; i++) components[s.finished[i]] = s.component[s.finished[i]] + 1;
    return NJ_OK;
}
