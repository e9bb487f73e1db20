/* Chunks never change, so a row is struck from a run by noting its key in the scar of its leaf. A node that loses its
 * last child is noted in its parent's scar in turn. Readers subtract scars, and healing rewrites the scarred chunks. */
#ifndef NJ_STORE_SCARS_H
#define NJ_STORE_SCARS_H

#include "base/arena.h"
#include "kernel/kernels.h"

typedef struct nj_scar {
    uint64_t place;
    nj_set dead; /* an array, like the children if they are one; empty in a free slot */
} nj_scar;

typedef struct nj_scars {
    nj_scar *slots;
    size_t slot_count, count;
    uint64_t row_count; /* struck */
    uint32_t longest;
    nj_arena arena;
    bool is_scarred[]; /* by chunk */
} nj_scars;

static inline uint64_t nj_scar_place(uint32_t chunk, unsigned level, uint32_t parent)
{
    return (uint64_t)chunk << 40 | (uint64_t)level << 32 | parent;
}

static inline nj_scar *nj_scar_slot(const nj_scars *scars, uint64_t place)
{
    for (uint64_t at = place * UINT64_C(0x9E3779B97F4A7C15) >> 32;; at++) {
        nj_scar *slot = &scars->slots[at & (scars->slot_count - 1)];
        if (!slot->dead.count || slot->place == place) return slot;
    }
}

/* The dead among a node's children, which lie in `level`; NULL if there are none. `scars` may be NULL. */
static inline const nj_set *nj_dead_children(const nj_scars *scars, uint32_t chunk, unsigned level, uint32_t parent)
{
    if (!scars || !scars->is_scarred[chunk]) return NULL;
    const nj_scar *slot = nj_scar_slot(scars, nj_scar_place(chunk, level, parent));
    return slot->dead.count ? &slot->dead : NULL;
}

static inline bool nj_is_dead(const nj_set *dead, nj_key key)
{
    return dead && nj_set_contains(dead, key);
}

/* `set` less the keys of `known` that are not `dead`, at a cost that follows `set`. Each buffer is as for the kernel
 * `filter`, but `spare` is never the set's own data. */
nj_set nj_subtract_living(const nj_kernels *kernels, const nj_set *set, const nj_set *known, const nj_set *dead,
                          void *buffer, void *spare);

void nj_scars_free(nj_ctx *cx, nj_scars *scars);

#endif
