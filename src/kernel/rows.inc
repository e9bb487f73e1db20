/* Loops over rows that are held as columns. */

static void bounds(const nj_key *keys, size_t count, nj_key *low, nj_key *high)
{
    nj_key least = INT64_MAX, most = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        least = keys[i] < least ? keys[i] : least;
        most = keys[i] > most ? keys[i] : most;
    }
    *low = least;
    *high = most;
}

static bool find_breaks(const nj_key *const *columns, unsigned column_count, size_t count, uint32_t *restrict breaks)
{
    /* The low bit says that the row is below the one before, until the last loop. */
    for (size_t i = 0; i < count; i++) breaks[i] = 2 * column_count;
    for (uint32_t column = column_count; column-- > 0;) {
        const nj_key *keys = columns[column];
        for (size_t i = 1; i < count; i++) {
            uint32_t same = -(uint32_t)(keys[i] == keys[i - 1]);
            breaks[i] = (breaks[i] & same) | ((2 * column + (keys[i] < keys[i - 1])) & ~same);
        }
    }
    uint32_t descents = 0;
    for (size_t i = 1; i < count; i++) {
        descents |= breaks[i];
        breaks[i] /= 2;
    }
    if (count) breaks[0] = 0;
    return !(descents & 1);
}

static void pack_field(uint64_t *restrict items, const nj_key *keys, size_t count, nj_key low, unsigned dropped,
                       unsigned shift)
{
    for (size_t i = 0; i < count; i++) items[i] |= nj_distance(low, keys[i]) >> dropped << shift;
}

static uint64_t *sort_radix(uint64_t *items, uint64_t *spare, size_t count, unsigned shift, unsigned bit_count)
{
    unsigned widest = nj_radix_digit_bits(count), pass_count = (bit_count + widest - 1) / widest;
    /* Each half has its own counters, so that a stretch of equal digits does not wait on one of them. */
    uint32_t fronts[1 << NJ_WIDEST_DIGIT], backs[1 << NJ_WIDEST_DIGIT];
    size_t half = count / 2;
    for (unsigned pass = 0; pass < pass_count; pass++) {
        unsigned digit_bits = (bit_count + pass) / pass_count;
        size_t mask = ((size_t)1 << digit_bits) - 1;
        memset(fronts, 0, (mask + 1) * sizeof *fronts);
        memset(backs, 0, (mask + 1) * sizeof *backs);
        for (size_t i = 0; i < half; i++) {
            fronts[items[i] >> shift & mask]++;
            backs[items[half + i] >> shift & mask]++;
        }
        if (count % 2) backs[items[count - 1] >> shift & mask]++;
        for (uint32_t digit = 0, start = 0; digit <= mask; digit++) {
            uint32_t front_count = fronts[digit], back_count = backs[digit];
            fronts[digit] = start;
            backs[digit] = start + front_count;
            start += front_count + back_count;
        }
        for (size_t i = 0; i < half; i++) {
            uint64_t front = items[i], back = items[half + i];
            spare[fronts[front >> shift & mask]++] = front;
            spare[backs[back >> shift & mask]++] = back;
        }
        if (count % 2) spare[backs[items[count - 1] >> shift & mask]] = items[count - 1];
        uint64_t *sorted = spare;
        spare = items;
        items = sorted;
        shift += digit_bits;
    }
    return items;
}

static void unpack_field(const uint64_t *items, size_t count, nj_key low, unsigned shift, unsigned width,
                         nj_key *restrict keys)
{
    uint64_t mask = ~UINT64_C(0) >> (64 - width);
    for (size_t i = 0; i < count; i++) keys[i] = nj_key_after(low, items[i] >> shift & mask);
}
