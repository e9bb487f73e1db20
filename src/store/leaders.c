/* Each run gives its own first rows, so nothing has to be merged. */
#include "store/leaders.h"

typedef struct descent {
    nj_leaders *wanted;
    nj_row_reader *read;
    void *user;
    const nj_run *run;
    uint32_t chunk;
    uint64_t shown_count;
    bool has_stopped;
    nj_key row[NJ_MAX_ARITY];
} descent;

/* A set's places are those of an array's keys, or of a bitmap's bits. */
static int64_t place_count(const nj_set *set)
{
    return nj_set_form(set) == NJ_BITMAP ? 64 * (int64_t)nj_set_words(set) : set->count;
}

static int64_t places_below(const nj_set *set, nj_key key)
{
    if (nj_set_form(set) != NJ_BITMAP) return nj_array_rank(set, key);
    return key <= set->base ? 0 : (int64_t)NJ_MIN(nj_distance(set->base, key), (uint64_t)place_count(set));
}

static bool read_place(const nj_set *set, int64_t place, nj_key *out)
{
    const bool is_bitmap = nj_set_form(set) == NJ_BITMAP;
    *out = is_bitmap ? nj_key_after(set->base, (uint64_t)place) : nj_array_at(set, (size_t)place);
    return !is_bitmap || ((const nj_word *)set->data)[place / 64] >> place % 64 & 1;
}

static nj_status descend(nj_ctx *cx, descent *d, unsigned level, uint32_t parent)
{
    const nj_leaders *wanted = d->wanted;
    const nj_chunk *chunk = d->run->chunks.items[d->chunk];
    const nj_set children = nj_chunk_children(chunk, level, parent);
    const nj_set *dead = nj_dead_children(d->run->scars, d->chunk, level, parent);
    const unsigned rank = level - wanted->prefix_length;
    const nj_direction direction = rank < wanted->order_length ? wanted->directions[rank] : NJ_UNKNOWN_DIRECTION;
    const bool is_ordered = direction != NJ_UNKNOWN_DIRECTION, descends = direction == NJ_DESCENDING;
    const uint64_t earlier_count = d->shown_count;
    uint64_t apart_count = 0;
    const int64_t first = rank ? 0 : places_below(&children, wanted->least);
    const int64_t end =
        rank || wanted->greatest == INT64_MAX ? place_count(&children) : places_below(&children, wanted->greatest + 1);
    for (int64_t i = first; i < end && !d->has_stopped; i++) {
        const int64_t place = descends ? end - 1 - (i - first) : i;
        if (!read_place(&children, place, &d->row[level]) || nj_is_dead(dead, d->row[level])) continue;
        if ((d->has_stopped = is_ordered && d->shown_count >= wanted->count)) break;
        const bool is_last = level + 1 == chunk->depth;
        d->shown_count += is_last;
        NJ_TRY(is_last ? d->read(cx, d->user, d->row)
                       : descend(cx, d, level + 1, nj_chunk_start(chunk, level, parent) + (uint32_t)place));
        if (is_ordered) continue;
        apart_count += d->shown_count - earlier_count;
        d->shown_count = earlier_count;
        d->has_stopped = false;
    }
    d->shown_count += apart_count;
    return NJ_OK;
}

static nj_status read_run(nj_ctx *cx, descent *d)
{
    const nj_leaders *wanted = d->wanted;
    const uint32_t chunk_count = (uint32_t)d->run->chunks.count;
    nj_place place = {0, 0};
    if (wanted->prefix_length) {
        if (!nj_run_locate(d->run, wanted->prefix, wanted->prefix_length, &place)) return NJ_OK;
        d->chunk = place.chunk;
        return descend(cx, d, wanted->prefix_length, place.node);
    }
    for (uint32_t i = 0; i < chunk_count && !d->has_stopped; i++) {
        d->chunk = wanted->directions[0] == NJ_DESCENDING ? chunk_count - 1 - i : i;
        NJ_TRY(descend(cx, d, 0, 0));
    }
    return NJ_OK;
}

nj_status nj_pile_each_leader(nj_ctx *cx, const nj_pile *pile, nj_leaders *leaders, nj_row_reader *read, void *user)
{
    descent d = {leaders, read, user, .run = NULL};
    const bool descends = leaders->directions[0] == NJ_DESCENDING;
    nj_key least = leaders->least, greatest = leaders->greatest;
    for (unsigned i = 0; i < leaders->prefix_length; i++) d.row[i] = leaders->prefix[i];
    for (size_t i = 0; (d.run = nj_pile_run(pile, i)); i++) {
        d.shown_count = 0;
        d.has_stopped = false;
        if (d.run->row_count) NJ_TRY(read_run(cx, &d));
        const nj_key unfinished = d.row[leaders->prefix_length];
        if (d.has_stopped && descends) least = NJ_MAX(least, NJ_MIN(unfinished, INT64_MAX - 1) + 1);
        if (d.has_stopped && !descends) greatest = NJ_MIN(greatest, NJ_MAX(unfinished, INT64_MIN + 1) - 1);
    }
    leaders->least = least;
    leaders->greatest = greatest;
    return NJ_OK;
}
