/* Loops over sorted arrays, included once per width with KEY, BLOCK and SIZED defined. */

/* How many keys are below `bound`, given that the first `from` are. */
static inline size_t SIZED(seek)(const KEY *keys, size_t count, size_t from, KEY bound)
{
    size_t stride = BLOCK;
    while (from + stride <= count && keys[from + stride - 1] < bound) {
        from += stride;
        stride *= 2;
    }
    while (stride > BLOCK) {
        stride /= 2;
        from += from + stride <= count && keys[from + stride - 1] < bound ? stride : 0;
    }
    return from + SIZED(count_below)(keys + from, min_size(BLOCK, count - from), bound);
}

static size_t SIZED(filter_by_array)(const KEY *keys, size_t count, const KEY *others, size_t other_count, bool keep,
                                     KEY *out)
{
    size_t kept = 0, i = 0, block = 0;
    for (KEY last = others[other_count - 1]; i < count && keys[i] <= last; i++) {
        KEY key = keys[i];
        /* The block moves only now and then, so that neighbouring keys do not wait for each other. */
        if (block + BLOCK < other_count && others[block + BLOCK - 1] < key)
            block = SIZED(seek)(others, other_count, block + BLOCK, key);
        size_t at = block + SIZED(count_below)(others + block, min_size(BLOCK, other_count - block), key);
        out[kept] = key;
        kept += (others[at] == key) == keep;
    }
    if (keep) return kept;
    while (i < count) out[kept++] = keys[i++];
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
