#include "store/run.h"

#include "base/pool.h"

enum {
    SEARCHED_ROOTS = 8,        /* so few need no directory */
    EXACT_SLOTS_PER_ROOT = 64, /* an exact directory may cost 16 bytes a key, a coarse one 4 */
    COARSE_SLOTS_PER_ROOT = 16,
    SHARED_ROOTS = 1 << 14 /* so many are worth calling in other workers */
};

nj_status nj_run_append(nj_ctx *cx, nj_run *run, nj_chunk *chunk)
{
    if (NJ_PUSH(cx, run->chunks, chunk)) {
        nj_chunk_release(cx, chunk);
        return NJ_NOMEM;
    }
    run->row_count += chunk->row_count;
    run->root_count += chunk->depth > 1 ? chunk->layers[0].count : chunk->row_count;
    run->bytes += chunk->bytes;
    nj_free(cx, run->directory);
    run->directory = NULL;
    return NJ_OK;
}

nj_status nj_run_share(nj_ctx *cx, nj_run *run, const nj_run *next)
{
    for (size_t i = 0; i < next->chunks.count; i++)
        NJ_TRY(nj_run_append(cx, run, nj_chunk_retain(next->chunks.items[i])));
    return NJ_OK;
}

nj_status nj_run_extend(nj_ctx *cx, nj_run *run, nj_run *pieces, size_t piece_count)
{
    for (size_t i = 0; i < piece_count; i++) {
        NJ_TRY(nj_run_share(cx, run, &pieces[i]));
        nj_run_clear(cx, &pieces[i]);
    }
    return NJ_OK;
}

void nj_runs_free(nj_ctx *cx, nj_run *runs, size_t count)
{
    for (size_t i = 0; runs && i < count; i++) nj_run_clear(cx, &runs[i]);
    nj_free(cx, runs);
}

void nj_run_clear(nj_ctx *cx, nj_run *run)
{
    for (size_t i = 0; i < run->chunks.count; i++) nj_chunk_release(cx, run->chunks.items[i]);
    nj_free(cx, run->chunks.items);
    nj_free(cx, run->directory);
    nj_scars_free(cx, run->scars);
    *run = (nj_run){0};
}

static uint64_t slot_of(const nj_run *run, nj_key key)
{
    return nj_distance(run->first, key) >> run->shift;
}

/* How many of a chunk's first keys share a signpost with an earlier chunk. */
static uint32_t count_posted_before(const nj_run *run, size_t chunk)
{
    const nj_set keys = nj_chunk_keys(run->chunks.items[chunk], 0);
    uint32_t count = 0;
    while (chunk && count < keys.count &&
           slot_of(run, nj_array_at(&keys, count)) / 64 == slot_of(run, run->chunks.items[chunk - 1]->last) / 64)
        count++;
    return count;
}

/* Fills the signposts that begin in the chunk. Backwards, so that each is left pointing at its first key. */
static nj_status post_chunk(nj_ctx *cx, void *argument, size_t chunk)
{
    (void)cx;
    const nj_run run = *(const nj_run *)argument;
    const nj_set keys = nj_chunk_keys(run.chunks.items[chunk], 0);
    uint64_t current = UINT64_MAX, occupied = 0;
    for (uint32_t node = keys.count, first = count_posted_before(&run, chunk); node-- > first;) {
        uint64_t slot = slot_of(&run, nj_array_at(&keys, node));
        occupied = (occupied & -(uint64_t)(slot / 64 == current)) | UINT64_C(1) << slot % 64;
        current = slot / 64;
        run.directory[current] = (nj_signpost){occupied, (uint32_t)chunk, node};
    }
    return NJ_OK;
}

nj_status nj_run_build_directory(nj_ctx *cx, nj_run *run)
{
    if (run->directory || run->root_count <= SEARCHED_ROOTS || run->chunks.items[0]->depth == 1) return NJ_OK;
    run->first = run->chunks.items[0]->first;
    run->span = nj_distance(run->first, run->chunks.items[run->chunks.count - 1]->last);
    run->shift = 0;
    if (run->span / EXACT_SLOTS_PER_ROOT > run->root_count)
        run->shift = nj_bit_width(run->span / (COARSE_SLOTS_PER_ROOT * run->root_count));
    if (!(run->directory = nj_alloc_zeroed(cx, (run->span >> run->shift) / 64 + 1, sizeof *run->directory)))
        return NJ_NOMEM;
    nj_status rc = NJ_OK;
    if (run->root_count >= nj_piece_size(cx, SHARED_ROOTS, 20))
        rc = nj_parallel_for(cx, run->chunks.count, post_chunk, run);
    else
        for (size_t chunk = 0; chunk < run->chunks.count; chunk++) post_chunk(cx, run, chunk);
    for (size_t chunk = 1; chunk < run->chunks.count; chunk++) {
        const nj_set keys = nj_chunk_keys(run->chunks.items[chunk], 0);
        for (uint32_t node = count_posted_before(run, chunk); node-- > 0;) {
            uint64_t slot = slot_of(run, nj_array_at(&keys, node));
            run->directory[slot / 64].occupied |= UINT64_C(1) << slot % 64;
        }
    }
    if (rc == NJ_OK) return NJ_OK;
    nj_free(cx, run->directory);
    run->directory = NULL;
    return rc;
}

/* A bit for each of 1024 slots, by the top of a product, which spreads keys that step evenly. */
static uint64_t sieve_slot(nj_key key)
{
    return (uint64_t)key * UINT64_C(0x9E3779B97F4A7C15) >> 54;
}

size_t nj_run_sieve(const nj_run *run, const nj_key *keys, size_t count, uint32_t *positions)
{
    size_t kept = 0;
    if (run->directory) {
        for (uint32_t i = 0; i < count; i++) {
            uint64_t distance = nj_distance(run->first, keys[i]), is_inside = distance <= run->span;
            uint64_t slot = (distance >> run->shift) * is_inside;
            positions[kept] = i;
            kept += run->directory[slot / 64].occupied >> slot % 64 & is_inside;
        }
        return kept;
    }
    const bool is_small = run->chunks.count == 1 && run->chunks.items[0]->depth > 1 && run->root_count < count / 4;
    uint64_t sieve[16];
    memset(sieve, is_small ? 0 : 0xFF, sizeof sieve);
    const nj_set roots = is_small ? nj_chunk_keys(run->chunks.items[0], 0) : (nj_set){0};
    for (size_t i = 0; i < roots.count; i++)
        sieve[sieve_slot(nj_array_at(&roots, i)) / 64] |= UINT64_C(1) << sieve_slot(nj_array_at(&roots, i)) % 64;
    for (uint32_t i = 0; i < count; i++) {
        positions[kept] = i;
        kept += sieve[sieve_slot(keys[i]) / 64] >> sieve_slot(keys[i]) % 64 & 1;
    }
    return kept;
}

uint32_t nj_run_chunk_reaching(const nj_run *run, uint32_t from, nj_key key)
{
    for (uint32_t end = (uint32_t)run->chunks.count, probe = from; from < end; probe = from + (end - from) / 2) {
        if (run->chunks.items[probe]->last < key)
            from = probe + 1;
        else
            end = probe;
    }
    return from;
}

bool nj_run_search(const nj_run *run, nj_key key, nj_place from, nj_place *place)
{
    place->chunk = nj_run_chunk_reaching(run, from.chunk, key);
    if (place->chunk == run->chunks.count) return false;
    const nj_chunk *chunk = run->chunks.items[place->chunk];
    if (key < chunk->first) return false;
    place->node = 0;
    if (!run->directory || place->chunk != from.chunk) return nj_chunk_descend(chunk, 0, &place->node, key);
    nj_set keys = nj_chunk_keys(chunk, 0);
    place->node = nj_array_gallop(&keys, from.node, key);
    return nj_array_at(&keys, place->node) == key;
}

const nj_set *nj_run_dead_children(const nj_run *run, const nj_key *prefix, unsigned length)
{
    nj_place place = {0, 0};
    if (!run->scars || (length && !nj_run_locate(run, prefix, length, &place))) return NULL;
    return nj_dead_children(run->scars, place.chunk, length, place.node);
}

bool nj_run_is_struck(const nj_run *run, const nj_key *prefix, unsigned length)
{
    return nj_is_dead(length > 1 ? nj_run_dead_children(run, prefix, length - 1)
                                 : nj_dead_children(run->scars, nj_run_chunk_reaching(run, 0, prefix[0]), 0, 0),
                      prefix[length - 1]);
}
