/* Chunks never change, so a row is struck from a run by noting its key in the scar of its leaf. A node that loses its
 * last child is noted in its parent's scar in turn. Readers subtract scars, and healing rewrites the scarred chunks. */
#ifndef NJ_STORE_SCARS_H
#define NJ_STORE_SCARS_H

#include "base/arena.h"
#include "kernel/kernels.h"

enum { NJ_PAGE_SCARS = 16 };

/* By parent: NULL unless a row below it has been struck, and then its dead children, which may be none. They are an
 * array, of the children's own form if those are one. */
typedef nj_set *nj_scar_page[NJ_PAGE_SCARS];

typedef struct nj_scars {
    uint64_t row_count; /* struck */
    uint32_t longest;
    nj_arena arena;
    nj_scar_page ***pages[]; /* by chunk, level of the children, and page; NULL for a chunk or page without scars */
} nj_scars;

/* `scars` may be NULL. */
static inline const nj_set *nj_scar_of(const nj_scars *scars, uint32_t chunk, unsigned level, uint32_t parent)
{
    nj_scar_page *page = scars && scars->pages[chunk] ? scars->pages[chunk][level][parent / NJ_PAGE_SCARS] : NULL;
    return page ? (*page)[parent % NJ_PAGE_SCARS] : NULL;
}

/* The same, but NULL too if no child is dead. */
static inline const nj_set *nj_dead_children(const nj_scars *scars, uint32_t chunk, unsigned level, uint32_t parent)
{
    const nj_set *dead = nj_scar_of(scars, chunk, level, parent);
    return dead && dead->count ? dead : NULL;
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
