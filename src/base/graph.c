/* Tarjan's algorithm, without recursion as chains can be long. */
#include "base/graph.h"

typedef struct visit {
    uint32_t number, lowest; /* from 1 */
    uint32_t next_edge, parent;
} visit;

typedef struct search {
    const nj_ids *successors;
    visit *visits;
    uint32_t *open, *components;
    uint32_t open_count, visit_count, component_count;
} search;

static uint32_t enter(search *s, uint32_t id, uint32_t parent)
{
    s->visit_count++;
    s->visits[id] = (visit){.number = s->visit_count, .lowest = s->visit_count, .parent = parent};
    return s->open[s->open_count++] = id;
}

static void search_from(search *s, uint32_t root)
{
    for (uint32_t id = enter(s, root, UINT32_MAX); id != UINT32_MAX;) {
        visit *at = &s->visits[id];
        if (at->next_edge == s->successors[id].count) {
            s->component_count += at->lowest == at->number;
            while (at->lowest == at->number && !s->components[id])
                s->components[s->open[--s->open_count]] = s->component_count;
            id = at->parent;
            continue;
        }
        uint32_t next = s->successors[id].items[at->next_edge];
        if (!s->visits[next].number) {
            id = enter(s, next, id);
            continue;
        }
        if (!s->components[next]) at->lowest = NJ_MIN(at->lowest, s->visits[next].lowest);
        at->next_edge++;
    }
}

nj_status nj_strong_components(nj_arena *arena, const nj_ids *successors, size_t vertex_count, const bool *is_root,
                               uint32_t **out)
{
    search s = {.successors = successors};
    s.visits = NJ_NEW_ARRAY(arena, visit, vertex_count);
    s.open = NJ_NEW_ARRAY(arena, uint32_t, vertex_count);
    s.components = *out = NJ_NEW_ARRAY(arena, uint32_t, vertex_count);
    if (!s.visits || !s.open || !s.components) return NJ_NOMEM;
    for (uint32_t id = 0; id < vertex_count; id++)
        if ((!is_root || is_root[id]) && !s.visits[id].number) search_from(&s, id);
    return NJ_OK;
}
