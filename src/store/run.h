/* A run is a sorted set of rows, cut by its first column into chunks, so that threads build and merge it piece by piece
 * and untouched pieces are shared. A run of one column is a single leaf, in a single chunk. */
#ifndef NJ_STORE_RUN_H
#define NJ_STORE_RUN_H

#include "store/chunk.h"
#include "store/rows.h"
#include "store/scars.h"

/* Covers 64 slots of the first column's range: which hold a key, and where the first such key is. */
typedef struct nj_signpost {
    uint64_t occupied;
    uint32_t chunk, node;
} nj_signpost;

/* Empty when zeroed. */
typedef struct nj_run {
    NJ_VEC(nj_chunk *) chunks;
    uint64_t row_count, root_count, bytes;
    /* Optional. A key's slot is its distance from the first key, shifted; with no shift the directory is exact. */
    nj_signpost *directory;
    nj_key first;
    uint64_t span;
    unsigned shift;
    /* NULL unless rows have been struck, which `row_count` leaves out. Only functions that say so heed scars. */
    nj_scars *scars;
} nj_run;

typedef struct nj_place {
    uint32_t chunk, node;
} nj_place;

/* Takes over one reference to a chunk whose keys follow the run's, even on failure. */
NJ_MUST_USE nj_status nj_run_append(nj_ctx *cx, nj_run *run, nj_chunk *chunk);

/* Appends the chunks of `next`, whose keys follow the run's. Both runs then hold them. */
NJ_MUST_USE nj_status nj_run_share(nj_ctx *cx, nj_run *run, const nj_run *next);

/* The same for each piece in turn, which it leaves empty. */
NJ_MUST_USE nj_status nj_run_extend(nj_ctx *cx, nj_run *run, nj_run *pieces, size_t piece_count);

/* Clears an allocated array of runs, and frees it. `runs` may be NULL. */
void nj_runs_free(nj_ctx *cx, nj_run *runs, size_t count);

void nj_run_clear(nj_ctx *cx, nj_run *run);

/* Makes lookups fast. No other thread may be using the run. */
NJ_MUST_USE nj_status nj_run_build_directory(nj_ctx *cx, nj_run *run);

/* The first chunk from `from` on whose last key is at least `key`, or the number of chunks. */
uint32_t nj_run_chunk_reaching(const nj_run *run, uint32_t from, nj_key key);

bool nj_run_search(const nj_run *run, nj_key key, nj_place from, nj_place *place);

/* Lists the positions of those keys that may be in the first column, without a branch on any, and returns how many. */
size_t nj_run_sieve(const nj_run *run, const nj_key *keys, size_t count, uint32_t *positions);

static inline unsigned nj_count_ones(uint64_t word)
{
    word -= word >> 1 & UINT64_C(0x5555555555555555);
    word = (word & UINT64_C(0x3333333333333333)) + (word >> 2 & UINT64_C(0x3333333333333333));
    return (unsigned)(((word + (word >> 4)) & UINT64_C(0x0F0F0F0F0F0F0F0F)) * UINT64_C(0x0101010101010101) >> 56);
}

/* Finds a key of the first column. */
static inline bool nj_run_find(const nj_run *run, nj_key key, nj_place *place)
{
    if (!run->directory) return nj_run_search(run, key, (nj_place){0, 0}, place);
    uint64_t slot = nj_distance(run->first, key);
    if (slot > run->span) return false;
    slot >>= run->shift;
    const nj_signpost *post = &run->directory[slot / 64];
    if (!(post->occupied >> slot % 64 & 1)) return false;
    nj_place at = {post->chunk, post->node + nj_count_ones(post->occupied & ((UINT64_C(1) << slot % 64) - 1))};
    while (at.node >= run->chunks.items[at.chunk]->layers[0].count)
        at.node -= run->chunks.items[at.chunk++]->layers[0].count;
    *place = at;
    return !run->shift || nj_run_search(run, key, at, place);
}

/* Finds the node at the end of a prefix of `length` columns, at least one and not all. */
static inline bool nj_run_locate(const nj_run *run, const nj_key *prefix, unsigned length, nj_place *place)
{
    if (!nj_run_find(run, prefix[0], place)) return false;
    const nj_chunk *chunk = run->chunks.items[place->chunk];
    for (unsigned level = 1; level < length; level++)
        if (!nj_chunk_descend(chunk, level, &place->node, prefix[level])) return false;
    return true;
}

/* The keys that follow a prefix of `length` columns, which for length 0 must lie in one chunk. Empty if there are none.
 */
static inline nj_set nj_run_children(const nj_run *run, const nj_key *prefix, unsigned length)
{
    nj_place place = {0, 0};
    if (length ? !nj_run_locate(run, prefix, length, &place) : !run->row_count) return (nj_set){0};
    return nj_chunk_children(run->chunks.items[place.chunk], length, place.node);
}

/* The dead among those, or NULL. */
const nj_set *nj_run_dead_children(const nj_run *run, const nj_key *prefix, unsigned length);

/* Whether every row that begins with a prefix which the run has, of at least one column, has been struck. */
bool nj_run_is_struck(const nj_run *run, const nj_key *prefix, unsigned length);

/* Whether some row that has not been struck begins with these `length` columns, at least one. */
static inline bool nj_run_has_prefix(const nj_run *run, const nj_key *prefix, unsigned length)
{
    nj_set children = length > 1 ? nj_run_children(run, prefix, length - 1) : (nj_set){0};
    bool has =
        length > 1 ? nj_set_contains(&children, prefix[length - 1]) : nj_run_find(run, prefix[0], &(nj_place){0, 0});
    return has && !(run->scars && nj_run_is_struck(run, prefix, length));
}

/* Sorts `rows` into the empty `out` on every worker and leaves `rows` empty. Layer `i` of the run holds column
 * `columns[i]`, or with NULL column `i`, for `i` below `layer_count`. */
NJ_MUST_USE nj_status nj_run_from_rows(nj_ctx *cx, nj_rows *rows, const unsigned *columns, unsigned layer_count,
                                       nj_run *out);

/* Unites runs of one depth into the empty `out` on every worker. Empties them as it goes, even on failure. */
NJ_MUST_USE nj_status nj_run_unite(nj_ctx *cx, nj_run *runs, size_t run_count, nj_run *out);

/* Removes the rows of `dead`, rewriting only the chunks that its keys reach. On failure the run is unchanged. */
NJ_MUST_USE nj_status nj_run_subtract(nj_ctx *cx, nj_run *run, const nj_run *dead);

/* Removes a row, if it is there, by a scar. After a failure the run must be healed before a join reads it. */
NJ_MUST_USE nj_status nj_run_strike(nj_ctx *cx, nj_run *run, const nj_key *row);

/* Rewrites the chunks that have scars. On failure the run is unchanged. */
NJ_MUST_USE nj_status nj_run_heal(nj_ctx *cx, nj_run *run);

/* As nj_run_share, with healed copies of the chunks that have scars. */
NJ_MUST_USE nj_status nj_run_share_living(nj_ctx *cx, nj_run *out, const nj_run *run);

#endif
