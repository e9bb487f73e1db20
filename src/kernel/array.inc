/* Loops over sorted arrays, included once per width with KEY, BLOCK and SIZED defined. */

/* Searches for several keys in step, so that no branch depends on them and their cache misses overlap. */
static size_t SIZED(filter_by_search)(const KEY *keys, size_t count, const KEY *others, size_t other_count, bool keep,
                                      KEY *out)
{
    size_t kept = 0, from = 0;
    for (size_t i = 0; i < count; i += SEARCH_LANES) {
        KEY lanes[SEARCH_LANES];
        size_t at[SEARCH_LANES], lane_count = min_size(SEARCH_LANES, count - i), left = other_count - from;
        for (size_t lane = 0; lane < SEARCH_LANES; lane++) {
            lanes[lane] = keys[i + min_size(lane, lane_count - 1)];
            at[lane] = from;
        }
        for (; left > BLOCK / 2; left -= left / 2) {
            /* The four places that the first lane may probe two steps on. The others tend to follow it. */
            for (size_t eighth = 1; left / 4 > BLOCK && eighth < 8; eighth += 2)
                __builtin_prefetch(others + at[0] + left / 8 * eighth);
            for (size_t lane = 0; lane < SEARCH_LANES; lane++)
                at[lane] += left / 2 & -(size_t)(others[at[lane] + left / 2 - 1] < lanes[lane]);
        }
        for (size_t lane = 0; lane < SEARCH_LANES; lane++) {
            out[kept] = lanes[lane];
            kept += (SIZED(holds)(others + at[lane], left, lanes[lane]) == keep) & (lane < lane_count);
        }
        from = at[SEARCH_LANES - 1];
    }
    return kept;
}

/* Arrays of similar size are compared half a block against half a block. `out` may be `keys`. */
static size_t SIZED(filter_by_array)(const KEY *keys, size_t count, const KEY *others, size_t other_count, bool keep,
                                     KEY *out)
{
    enum { STEP = BLOCK / 2 };
    size_t kept = 0, i = 0, j = 0;
    unsigned found = 0, flip = keep ? 0 : (1U << STEP) - 1;
    if (other_count > SEARCHED_RATIO * count || other_count < STEP)
        return SIZED(filter_by_search)(keys, count, others, other_count, keep, out);
    for (size_t last = other_count - STEP; i < count;) {
        size_t length = min_size(STEP, count - i);
        found |= SIZED(matches)(keys + i, others + j);
        if (j < last && others[j + STEP - 1] < keys[i + length - 1]) {
            j = min_size(j + STEP, last);
            continue;
        }
        kept += SIZED(compress)(keys + i, (found ^ flip) & ((1U << length) - 1), out + kept);
        found = 0;
        i += STEP;
    }
    return kept;
}

/* A key's bit is the key plus `shift`. */
static size_t SIZED(filter_by_bits)(const KEY *keys, size_t count, const nj_word *words, size_t word_count,
                                    uint64_t shift, bool keep, KEY *out)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        KEY key = keys[i];
        uint64_t bit = (uint64_t)(nj_key)key + shift, inside = bit / 64 < word_count;
        out[kept] = key;
        kept += (words[bit / 64 * inside] >> bit % 64 & inside) == keep;
    }
    return kept;
}

static size_t SIZED(merge)(const KEY *large, size_t large_count, const KEY *small, size_t small_count, KEY *out)
{
    size_t from = 0, written = 0;
    for (size_t i = 0; i < small_count; i++) {
        for (size_t below = BLOCK; below == BLOCK; from += below, written += below) {
            memcpy(out + written, large + from, NJ_SLACK_BYTES);
            below = SIZED(count_below)(large + from, min_size(BLOCK, large_count - from), small[i]);
        }
        out[written] = small[i];
        written += from == large_count || large[from] != small[i];
    }
    memcpy(out + written, large + from, (large_count - from) * sizeof(KEY));
    return written + large_count - from;
}

static inline void SIZED(mark)(nj_word *words, const KEY *keys, size_t count, uint64_t shift)
{
    /* Neighbours often share a word, so walking both halves at once halves the wait for its last store. */
    size_t half = (count + 1) / 2;
    for (size_t i = 0; i < half; i++) {
        uint64_t front = (uint64_t)(nj_key)keys[i] + shift, back = (uint64_t)(nj_key)keys[i + count - half] + shift;
        words[front / 64] |= UINT64_C(1) << front % 64;
        words[back / 64] |= UINT64_C(1) << back % 64;
    }
}

static void SIZED(unmark)(nj_word *words, const KEY *keys, size_t count, uint64_t shift)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t bit = (uint64_t)(nj_key)keys[i] + shift;
        words[bit / 64] &= ~(UINT64_C(1) << bit % 64);
    }
}

#undef KEY
#undef BLOCK
#undef SIZED
