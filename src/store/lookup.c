#include "store/lookup.h"

typedef struct descent {
    const nj_run *run;
    uint32_t chunk;
    nj_row_reader *read;
    void *user;
    nj_key row[NJ_MAX_ARITY];
} descent;

static nj_status descend(nj_ctx *cx, descent *d, unsigned level, uint32_t parent)
{
    const nj_chunk *chunk = d->run->chunks.items[d->chunk];
    const nj_set children = nj_chunk_children(chunk, level, parent);
    const nj_set *dead = nj_dead_children(d->run->scars, d->chunk, level, parent);
    uint64_t at = 0;
    for (uint32_t i = 0; i < children.count; i++) {
        cx->host->kernels->read(&children, &at, &d->row[level], 1);
        if (nj_is_dead(dead, d->row[level])) continue;
        NJ_TRY(level + 1 == chunk->depth ? d->read(cx, d->user, d->row)
                                         : descend(cx, d, level + 1, nj_chunk_start(chunk, level, parent) + i));
    }
    return NJ_OK;
}

nj_status nj_pile_each_under(nj_ctx *cx, const nj_pile *pile, const nj_key *prefix, unsigned length,
                             nj_row_reader *read, void *user)
{
    if (length == pile->depth) return nj_pile_has(pile, prefix) ? read(cx, user, prefix) : NJ_OK;
    descent d;
    d.read = read;
    d.user = user;
    memcpy(d.row, prefix, length * sizeof *prefix);
    for (size_t i = 0; (d.run = nj_pile_run(pile, i)); i++) {
        nj_place place = {0, 0};
        if (!d.run->row_count || !nj_run_locate(d.run, prefix, length, &place)) continue;
        d.chunk = place.chunk;
        NJ_TRY(descend(cx, &d, length, place.node));
    }
    return NJ_OK;
}

uint64_t nj_pile_count_under(const nj_pile *pile, const nj_key *prefix, unsigned length)
{
    uint64_t count = 0;
    const nj_run *run = NULL;
    for (size_t i = 0; (run = nj_pile_run(pile, i)); i++) {
        const nj_set *dead = nj_run_dead_children(run, prefix, length);
        if (run->row_count) count += nj_run_children(run, prefix, length).count - (dead ? dead->count : 0);
    }
    return count;
}

/* Counting from one end of an array. */
static nj_key key_from_end(const nj_set *array, bool greatest, uint32_t rank)
{
    return nj_array_at(array, greatest ? array->count - 1 - rank : rank);
}

/* The key of a bitmap that has `rank` others between it and one end. */
static nj_key bit_from_end(const nj_set *bitmap, bool greatest, uint32_t rank)
{
    const nj_word *words = bitmap->data;
    size_t at = greatest ? nj_set_words(bitmap) - 1 : 0;
    for (; rank >= nj_count_ones(words[at]); at = greatest ? at - 1 : at + 1) rank -= nj_count_ones(words[at]);
    uint64_t bits = words[at];
    for (rank = greatest ? nj_count_ones(bits) - 1 - rank : rank; rank; rank--) bits &= bits - 1;
    return nj_key_after(bitmap->base, 64 * at + (unsigned)__builtin_ctzll(bits));
}

/* The dead are a subset, so they agree with the set from one end up to its first living key. */
static nj_key living_extreme(const nj_set *set, const nj_set *dead, bool greatest)
{
    nj_key (*key_at)(const nj_set *, bool, uint32_t) = nj_set_form(set) == NJ_BITMAP ? bit_from_end : key_from_end;
    uint32_t low = 0;
    for (uint32_t high = dead ? dead->count : 0; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (key_at(set, greatest, middle) == key_from_end(dead, greatest, middle))
            low = middle + 1;
        else
            high = middle;
    }
    return key_at(set, greatest, low);
}

bool nj_pile_extreme_under(const nj_pile *pile, const nj_key *prefix, unsigned length, bool greatest, nj_key *out)
{
    bool found = false;
    const nj_run *run = NULL;
    for (size_t i = 0; (run = nj_pile_run(pile, i)); i++) {
        if (!run->row_count) continue;
        const nj_set set = nj_run_children(run, prefix, length), *dead = nj_run_dead_children(run, prefix, length);
        if (!set.count || (dead && dead->count == set.count)) continue;
        nj_key key = living_extreme(&set, dead, greatest);
        if (!found || (key > *out) == greatest) *out = key;
        found = true;
    }
    return found;
}
