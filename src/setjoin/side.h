/* A family as a join sees it: elements are numbers or 128-bit keyed hashes, which another party can match. */
#ifndef NJ_SETJOIN_SIDE_H
#define NJ_SETJOIN_SIDE_H

#include "setjoin/codec.h"
#include "setjoin/family.h"

typedef struct nj_digest {
    uint64_t low, high;
} nj_digest;

/* Numbers in increasing order, and then distinct digests in any. */
typedef struct nj_dictionary {
    uint32_t count, number_count;
    const nj_key *numbers;
    const nj_digest *digests;
} nj_dictionary;

/* Every element is in some set. */
typedef struct nj_side {
    nj_dictionary elements;
    nj_sparse sets;
} nj_side;

/* The `index`th random word of a seed. */
static inline uint64_t nj_draw(uint64_t seed, uint64_t index)
{
    return nj_mix(nj_mix(seed) + (index + 1) * UINT64_C(0xD6E8FEB86659FD93));
}

/* A word's share of the range from 0 up to `limit`. */
static inline uint32_t nj_scale(uint32_t word, uint32_t limit)
{
    return (uint32_t)((uint64_t)word * limit >> 32);
}

/* Replaces 0 by a random seed. */
NJ_MUST_USE nj_status nj_settle_seed(nj_ctx *cx, uint64_t *seed);

NJ_MUST_USE nj_status nj_side_of_family(nj_desk *desk, const nj_family *family, uint64_t seed, nj_side *out);

/* Makes each set's fingerprint its only element, so that sets intersect if and only if they were equal. */
NJ_MUST_USE nj_status nj_side_fingerprint(nj_desk *desk, uint64_t seed, nj_side *side);

/* Empties the sets that are not among `kept`. `*remaining` is an array of the old ids of the elements that stay. */
NJ_MUST_USE nj_status nj_side_restrict(nj_desk *desk, nj_side *side, const nj_set *kept, nj_set *remaining);

/* For each of `sought`, its id in `dictionary` or NJ_NO_ID. */
NJ_MUST_USE nj_status nj_dictionary_match(nj_desk *desk, const nj_dictionary *sought, const nj_dictionary *dictionary,
                                          uint32_t **out);

/* For each of `elements`, the sets of `side` that hold it. */
NJ_MUST_USE nj_status nj_side_lists(nj_desk *desk, const nj_side *side, const nj_dictionary *elements, nj_sparse *out);

NJ_MUST_USE nj_status nj_write_dictionary(nj_wire *wire, const nj_dictionary *dictionary);
NJ_MUST_USE nj_status nj_read_dictionary(nj_wire *wire, nj_dictionary *out);
double nj_dictionary_price(const nj_dictionary *dictionary);

#endif
