/* A map from nodes to nodes, whose cost follows its own size and not the algebra's. */
#ifndef NJ_PLAN_NODE_MAP_H
#define NJ_PLAN_NODE_MAP_H

#include "plan/algebra.h"

/* Empty when zeroed. It lives in the arena that nj_map_put is given. */
typedef struct nj_node_map {
    struct nj_map_slot *slots;
    size_t slot_count, count;
} nj_node_map;

/* NULL if `key` is absent. */
const nj_node *nj_map_get(const nj_node_map *map, const nj_node *key);

/* A NULL key or value, as from a failed constructor, gives NJ_NOMEM. */
NJ_MUST_USE nj_status nj_map_put(nj_arena *arena, nj_node_map *map, const nj_node *key, const nj_node *value);

#endif
