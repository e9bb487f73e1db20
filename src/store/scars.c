#include "base/pool.h"
#include "store/builder.h"

nj_set nj_subtract_living(const nj_kernels *kernels, const nj_set *set, const nj_set *known, const nj_set *dead,
                          void *buffer, void *spare)
{
    nj_set met = kernels->filter(set, known, true, spare);
    met = kernels->filter(&met, dead, false, spare);
    return kernels->filter(set, &met, false, buffer);
}

void nj_scars_free(nj_ctx *cx, nj_scars *scars)
{
    if (!scars) return;
    scars->arena.cx = cx;
    nj_arena_clear(&scars->arena);

    nj_free(cx, scars);
}

static nj_status open_chunk(nj_ctx *cx, nj_run *run, uint32_t index)
{
    if (!run->scars && !(run->scars = nj_alloc_zeroed(cx, 1, sizeof *run->scars + run->chunks.count * sizeof(void *))))
        return NJ_NOMEM;
    nj_scars *scars = run->scars;
    scars->arena.cx = cx;
    if (scars->pages[index]) return NJ_OK;
    const nj_chunk *chunk = run->chunks.items[index];
    nj_scar_page ***levels = NJ_NEW_ARRAY(&scars->arena, nj_scar_page **, chunk->depth);
    for (unsigned level = 0; levels && level < chunk->depth; level++) {
        size_t parent_count = level ? chunk->layers[level - 1].count : 1;
        if (!(levels[level] = NJ_NEW_ARRAY(&scars->arena, nj_scar_page *, parent_count / NJ_PAGE_SCARS + 1)))
            return NJ_NOMEM;
    }
    scars->pages[index] = levels;
    return levels ? NJ_OK : NJ_NOMEM;
}

/* NULL on failure. */
static nj_set *open_scar(nj_scars *scars, uint32_t chunk, unsigned level, uint32_t parent)
{
    nj_scar_page **page = &scars->pages[chunk][level][parent / NJ_PAGE_SCARS];
    if (!*page && !(*page = NJ_NEW(&scars->arena, nj_scar_page))) return NULL;
    nj_set **scar = &(**page)[parent % NJ_PAGE_SCARS];
    if (!*scar && (*scar = nj_arena_alloc(&scars->arena, sizeof **scar))) **scar = (nj_set){0};
    return *scar;
}

static nj_set array_for_bitmap(const nj_set *bitmap)
{
    nj_key base = nj_narrow_base(bitmap->base);
    bool is_narrow = nj_fits_narrow(base, bitmap->base, nj_set_last(bitmap));
    return (nj_set){bitmap->data, is_narrow ? base : 0, 0, is_narrow ? NJ_NARROW : NJ_WIDE};
}

/* A scar has room for a power of two keys. */
static nj_status add_key(nj_scars *scars, nj_set *dead, const nj_set *children, nj_key key)
{
    if (children->count == 1) {
        *dead = *children;
        return NJ_OK;
    }
    if (!dead->count) *dead = children->shape <= NJ_WIDE ? nj_array_slice(children, 0, 0) : array_for_bitmap(children);
    size_t count = dead->count, rank = nj_array_rank(dead, key), key_bytes = (size_t)4 << dead->shape;
    if (!(count & (count - 1))) {
        void *keys = nj_arena_alloc(&scars->arena, 2 * NJ_MAX(count, 1) * key_bytes + NJ_SLACK_BYTES);
        if (!keys) return NJ_NOMEM;
        nj_arena_give_back(&scars->arena, NJ_SLACK_BYTES);
        dead->data = memcpy(keys, dead->data, count * key_bytes);
    }
    char *at = (char *)dead->data + rank * key_bytes;
    if (rank < count) memmove(at + key_bytes, at, (count - rank) * key_bytes);
    if (dead->shape == NJ_WIDE)
        *(nj_wide *)at = key;
    else
        *(nj_narrow *)at = (int32_t)(key - dead->base);
    dead->count++;
    scars->longest = NJ_MAX(scars->longest, dead->count);
    return NJ_OK;
}

nj_status nj_run_strike(nj_ctx *cx, nj_run *run, const nj_key *row)
{
    nj_place place = {0, 0};
    if (!nj_run_find(run, row[0], &place)) return NJ_OK;
    const nj_chunk *chunk = run->chunks.items[place.chunk];
    uint32_t parents[NJ_MAX_ARITY];
    unsigned level = 0;
    for (parents[0] = 0; level + 1 < chunk->depth;) {
        parents[++level] = place.node;
        if (!nj_chunk_descend(chunk, level, &place.node, row[level])) return NJ_OK;
    }
    if (nj_is_dead(nj_dead_children(run->scars, place.chunk, level, parents[level]), row[level])) return NJ_OK;
    NJ_TRY(open_chunk(cx, run, place.chunk));
    nj_set *path[NJ_MAX_ARITY];
    for (unsigned above = 0; above <= level; above++)
        if (!(path[above] = open_scar(run->scars, place.chunk, above, parents[above]))) return NJ_NOMEM;
    for (;; level--) {
        nj_set children = nj_chunk_children(chunk, level, parents[level]);
        NJ_TRY(add_key(run->scars, path[level], &children, row[level]));
        run->scars->row_count += level + 1 == chunk->depth;
        run->row_count -= level + 1 == chunk->depth;
        if (!level || path[level]->count < children.count) return NJ_OK;
    }
}

typedef struct healer {
    nj_builder builder;
    NJ_VEC(uint64_t) buffer;
} healer;

typedef struct healing {
    const nj_run *run;
    healer *healers; /* by worker */
    nj_run *rests;   /* by chunk */
} healing;

static nj_status copy_living(nj_ctx *cx, const nj_run *run, healer *h, uint32_t index, unsigned level, uint32_t parent)
{
    const nj_chunk *chunk = run->chunks.items[index];
    const nj_set *dead = nj_dead_children(run->scars, index, level, parent);
    nj_set children = nj_chunk_children(chunk, level, parent);
    if (level + 1 == chunk->depth) {
        if (dead) NJ_TRY(NJ_RESERVE(cx, h->buffer, nj_set_bytes(&children) / 8 + 1));
        if (dead) children = cx->host->kernels->filter(&children, dead, false, h->buffer.items);
        return children.count ? nj_builder_leaf(cx, &h->builder, &children) : NJ_OK;
    }
    uint32_t first = nj_chunk_start(chunk, level, parent), end = first + children.count;
    for (uint32_t from = first, node = first; from < end; from = ++node) {
        const nj_set *scar = NULL;
        while (node < end && !(scar = nj_scar_of(run->scars, index, level + 1, node))) node++;
        if (node > from) NJ_TRY(nj_builder_copy(cx, &h->builder, chunk, level, from, node));
        if (!scar || scar->count == nj_chunk_children(chunk, level + 1, node).count) continue;
        NJ_TRY(nj_builder_open(cx, &h->builder, level, nj_array_at(&children, node - first)));
        NJ_TRY(copy_living(cx, run, h, index, level + 1, node));
        nj_builder_drop_if_childless(&h->builder, level);
    }
    return NJ_OK;
}

static nj_status heal_chunk(nj_ctx *cx, void *argument, size_t index)
{
    const healing *job = argument;
    nj_chunk *chunk = job->run->chunks.items[index];
    healer *h = &job->healers[cx->worker];
    if (!job->run->scars->pages[index]) return nj_run_append(cx, &job->rests[index], nj_chunk_retain(chunk));
    NJ_TRY(nj_builder_start(cx, &h->builder, chunk->depth, &job->rests[index]));
    NJ_TRY(copy_living(cx, job->run, h, (uint32_t)index, 0, 0));
    return nj_builder_cut(cx, &h->builder);
}

nj_status nj_run_share_living(nj_ctx *cx, nj_run *out, const nj_run *run)
{
    if (!run->scars) return nj_run_share(cx, out, run);
    healing job = {run, nj_alloc_zeroed(cx, nj_worker_count(cx), sizeof(healer)),
                   nj_alloc_zeroed(cx, run->chunks.count, sizeof(nj_run))};
    nj_status rc = job.healers && job.rests ? nj_parallel_for(cx, run->chunks.count, heal_chunk, &job) : NJ_NOMEM;
    if (rc == NJ_OK) rc = nj_run_extend(cx, out, job.rests, run->chunks.count);
    for (unsigned i = 0; job.healers && i < nj_worker_count(cx); i++) {
        nj_builder_clear(cx, &job.healers[i].builder);
        nj_free(cx, job.healers[i].buffer.items);
    }
    nj_free(cx, job.healers);
    nj_runs_free(cx, job.rests, run->chunks.count);
    return rc;
}

nj_status nj_run_heal(nj_ctx *cx, nj_run *run)
{
    if (!run->scars) return NJ_OK;
    nj_run healed = {0};
    nj_status rc = nj_run_share_living(cx, &healed, run);
    nj_run_clear(cx, rc == NJ_OK ? run : &healed);
    if (rc == NJ_OK) *run = healed;
    return rc;
}
