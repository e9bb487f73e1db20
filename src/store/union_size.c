#include "store/union_size.h"

/* The key that has `below` keys before it. */
static nj_key key_at(const nj_set *set, uint32_t below)
{
    if (set->shape <= NJ_WIDE) return nj_array_at(set, below);
    if (set->shape == NJ_INTERVAL) return set->base + below;
    const nj_word *word = set->data;
    for (uint32_t ones = 0; (ones = (uint32_t)__builtin_popcountll(*word)) <= below; word++) below -= ones;
    uint64_t bits = *word;
    for (; below; below--) bits &= bits - 1;
    return set->base + 64 * (word - (const nj_word *)set->data) + __builtin_ctzll(bits);
}

double nj_union_size(const nj_set *ranks, uint32_t kept, double rank_count)
{
    return ranks->count < kept ? ranks->count : (kept - 1) * rank_count / (double)key_at(ranks, kept - 1);
}
