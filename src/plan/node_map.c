#include "plan/node_map.h"

typedef struct nj_map_slot {
    const nj_node *key, *value;
} nj_map_slot;

static nj_map_slot *find_slot(const nj_node_map *map, const nj_node *key)
{
    for (size_t at = key->hash;; at++) {
        nj_map_slot *slot = &map->slots[at & (map->slot_count - 1)];
        if (!slot->key || slot->key == key) return slot;
    }
}

const nj_node *nj_map_get(const nj_node_map *map, const nj_node *key)
{
    return map->count ? find_slot(map, key)->value : NULL;
}

static nj_status grow(nj_arena *arena, nj_node_map *map)
{
    nj_node_map grown = {.slot_count = NJ_MAX(16, 4 * map->slot_count), .count = map->count};
    grown.slots = NJ_NEW_ARRAY(arena, nj_map_slot, grown.slot_count);
    if (!grown.slots) return NJ_NOMEM;
    for (size_t i = 0; i < map->slot_count; i++)
        if (map->slots[i].key) *find_slot(&grown, map->slots[i].key) = map->slots[i];
    *map = grown;
    return NJ_OK;
}

nj_status nj_map_put(nj_arena *arena, nj_node_map *map, const nj_node *key, const nj_node *value)
{
    if (!key || !value) return NJ_NOMEM;
    if (4 * map->count >= 3 * map->slot_count) NJ_TRY(grow(arena, map));
    nj_map_slot *slot = find_slot(map, key);
    map->count += !slot->key;
    *slot = (nj_map_slot){key, value};
    return NJ_OK;
}
