#include "plan/algebra.h"

#include "value/numeral.h"

const char *const nj_comparison_marks[] = {"=", "!=", "<", "<=", ">", ">="};
const char *const nj_aggregator_names[] = {"count", "sum", "min", "max", "mean", "fold"};

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    return hash ^ (hash >> 32);
}

void nj_algebra_clear(nj_algebra *algebra)
{
    nj_free(algebra->arena->cx, algebra->slots);
    nj_free(algebra->arena->cx, algebra->name_slots);
    *algebra = (nj_algebra){.arena = algebra->arena};
}

static nj_status grow_slots(nj_algebra *algebra)
{
    uint32_t slot_count = NJ_MAX(256, 2 * algebra->slot_count);
    const nj_node **slots = nj_alloc_zeroed(algebra->arena->cx, slot_count, sizeof(const nj_node *));
    if (!slots) return NJ_NOMEM;
    for (uint32_t i = 0; i < algebra->slot_count; i++) {
        const nj_node *node = algebra->slots[i];
        if (!node) continue;
        uint32_t at = node->hash & (slot_count - 1);
        while (slots[at]) at = (at + 1) & (slot_count - 1);
        slots[at] = node;
    }
    nj_free(algebra->arena->cx, algebra->slots);
    algebra->slots = slots;
    algebra->slot_count = slot_count;
    return NJ_OK;
}

static bool same_shape(const nj_node *a, const nj_node *b)
{
    return a->op == b->op && a->kind == b->kind && a->traits == b->traits && a->done == b->done && a->arg == b->arg;
}

const nj_node *nj_node_like(nj_algebra *algebra, const nj_node *shape, const nj_node *const *children, size_t count)
{
    uint64_t hash = mix(shape->op | (uint64_t)shape->kind << 24 | (uint64_t)shape->traits << 32, shape->done);
    hash = mix(hash, (uint64_t)shape->arg);
    for (size_t i = 0; i < count; i++) {
        if (!children[i]) return NULL;
        hash = mix(hash, children[i]->id);
    }
    if (2 * algebra->node_count >= algebra->slot_count && grow_slots(algebra)) return NULL;
    size_t children_bytes = count * sizeof(const nj_node *);
    uint32_t mask = algebra->slot_count - 1, at = (uint32_t)hash & mask;
    for (const nj_node *old = NULL; (old = algebra->slots[at]); at = (at + 1) & mask)
        if (old->hash == (uint32_t)hash && same_shape(old, shape) && old->count == count &&
            (!count || !memcmp(old->children, children, children_bytes)))
            return old;

    nj_node *node = nj_arena_alloc(algebra->arena, sizeof *node + children_bytes);
    if (!node) return NULL;
    *node = *shape;
    node->id = algebra->node_count++;
    node->hash = (uint32_t)hash;
    node->count = (uint32_t)count;
    if (count) memcpy(node->children, children, children_bytes);
    return algebra->slots[at] = node;
}

const nj_node *nj_node_new(nj_algebra *algebra, nj_op op, nj_kind kind, int64_t arg, const nj_node *const *children,
                           size_t count)
{
    return nj_node_like(algebra, &(nj_node){.op = op, .kind = kind, .arg = arg}, children, count);
}

const nj_node *nj_node_with_traits(nj_algebra *algebra, const nj_node *node, uint32_t traits)
{
    if (!node) return NULL;
    nj_node shape = *node;
    shape.traits = traits;
    return nj_node_like(algebra, &shape, node->children, node->count);
}

const nj_node *nj_node_of(nj_algebra *algebra, nj_op op, int64_t arg, const nj_nodes *children)
{
    return nj_node_new(algebra, op, NJ_NUMBER, arg, children->items, children->count);
}

const nj_node *nj_const(nj_algebra *algebra, nj_kind kind, nj_key key)
{
    return nj_node_new(algebra, NJ_CONST, kind, key, NULL, 0);
}

const nj_node *nj_any(nj_algebra *algebra, nj_kind kind)
{
    return nj_node_new(algebra, NJ_ANY, kind, 0, NULL, 0);
}

/* The slot that holds the name's id plus one, or the empty slot where it belongs. */
static uint32_t *name_slot(const nj_algebra *algebra, const char *name)
{
    uint64_t hash = 0;
    for (const char *at = name; *at; at++) hash = mix(hash, (unsigned char)*at);
    for (;; hash++) {
        uint32_t *slot = &algebra->name_slots[hash & (algebra->name_slot_count - 1)];
        if (!*slot || !strcmp(algebra->names.items[*slot - 1], name)) return slot;
    }
}

static nj_status grow_name_slots(nj_algebra *algebra)
{
    uint32_t slot_count = NJ_MAX(64, 2 * algebra->name_slot_count);
    uint32_t *slots = nj_alloc_zeroed(algebra->arena->cx, slot_count, sizeof *slots);
    if (!slots) return NJ_NOMEM;
    nj_free(algebra->arena->cx, algebra->name_slots);
    algebra->name_slots = slots;
    algebra->name_slot_count = slot_count;
    for (uint32_t id = 0; id < algebra->names.count; id++) *name_slot(algebra, algebra->names.items[id]) = id + 1;
    return NJ_OK;
}

const nj_node *nj_var(nj_algebra *algebra, nj_kind kind, const char *name)
{
    if (2 * algebra->names.count >= algebra->name_slot_count && grow_name_slots(algebra)) return NULL;
    uint32_t *slot = name_slot(algebra, name);
    if (!*slot) {
        const char *copy = nj_arena_text(algebra->arena, name, strlen(name));
        if (!copy || NJ_ARENA_PUSH(algebra->arena, algebra->names, copy)) return NULL;
        *slot = (uint32_t)algebra->names.count;
    }
    return nj_node_new(algebra, NJ_VAR, kind, *slot - 1, NULL, 0);
}

const nj_node *nj_fresh_var(nj_algebra *algebra, nj_kind kind, const char *stem)
{
    char name[41 + NJ_NUMERAL_BYTES];
    const size_t stem_length = NJ_MIN(strcspn(stem, "#"), 40);
    memcpy(name, stem, stem_length);
    name[stem_length] = '#';
    *nj_format_signed(++algebra->fresh_count, name + stem_length + 1) = '\0';
    return nj_var(algebra, kind, name);
}

const char *nj_var_name(const nj_algebra *algebra, const nj_node *var)
{
    return algebra->names.items[var->arg];
}

int nj_nodes_find(const nj_nodes *nodes, const nj_node *node)
{
    for (size_t i = 0; i < nodes->count; i++)
        if (nodes->items[i] == node) return (int)i;
    return -1;
}

bool nj_node_contains(const nj_node *node, const nj_node *part)
{
    if (node == part) return true;
    for (uint32_t i = 0; i < node->count; i++)
        if (nj_node_contains(node->children[i], part)) return true;
    return false;
}

size_t nj_count_uses(const nj_node *node, const nj_node *part)
{
    size_t uses = node == part;
    for (uint32_t i = 0; i < node->count; i++) uses += nj_count_uses(node->children[i], part);
    return uses;
}

nj_status nj_free_vars(nj_arena *arena, const nj_node *node, nj_nodes *vars)
{
    switch (node->op) {
    case NJ_VAR: return nj_nodes_find(vars, node) < 0 ? NJ_ARENA_PUSH(arena, *vars, node) : NJ_OK;
    case NJ_PROJECT: return nj_free_vars(arena, node->children[0], vars);
    case NJ_AGGREGATE:
    case NJ_GROUP:
        NJ_TRY(nj_free_vars(arena, node->children[NJ_AT_OUTER], vars));
        return nj_free_vars(arena, node->children[0], vars);
    case NJ_NUMBERING:
        NJ_TRY(nj_free_vars(arena, node->children[1], vars));
        return nj_free_vars(arena, node->children[0], vars);
    default:
        for (uint32_t i = 0; i < node->count; i++) NJ_TRY(nj_free_vars(arena, node->children[i], vars));
        return NJ_OK;
    }
}
