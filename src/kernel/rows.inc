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

/* Counts each item's digit, and with `out`, puts the item at its digit's count. Where digits repeat, a processor makes
 * each counter's load wait for all earlier stores; so a group of items loads first and stores together. */
static inline __attribute__((always_inline)) void count_digits(const uint64_t *items, size_t count, unsigned shift,
                                                               size_t mask, uint32_t *counters, uint64_t *out)
{
    size_t i = 0;
    for (; i + 4 <= count; i += 4) {
        uint64_t a = items[i], b = items[i + 1], c = items[i + 2], d = items[i + 3];
        size_t digit_a = a >> shift & mask, digit_b = b >> shift & mask, digit_c = c >> shift & mask,
               digit_d = d >> shift & mask;
        uint32_t at_a = counters[digit_a], at_b = counters[digit_b] + (digit_b == digit_a);
        uint32_t at_c = counters[digit_c] + (digit_c == digit_a) + (digit_c == digit_b);
        uint32_t at_d = counters[digit_d] + (digit_d == digit_a) + (digit_d == digit_b) + (digit_d == digit_c);
        counters[digit_a] = at_a + 1;
        counters[digit_b] = at_b + 1;
        counters[digit_c] = at_c + 1;
        counters[digit_d] = at_d + 1;
        if (!out) continue;
        out[at_a] = a;
        out[at_b] = b;
        out[at_c] = c;
        out[at_d] = d;
    }
    for (; i < count; i++) {
        uint32_t at = counters[items[i] >> shift & mask]++;
        if (out) out[at] = items[i];
    }
}

static uint64_t *sort_radix(uint64_t *items, uint64_t *spare, size_t count, unsigned shift, unsigned bit_count)
{
    unsigned widest = nj_radix_digit_bits(count), pass_count = (bit_count + widest - 1) / widest;
    uint32_t starts[1 << NJ_WIDEST_DIGIT];
    for (unsigned pass = 0; pass < pass_count; pass++) {
        unsigned digit_bits = (bit_count + pass) / pass_count;
        size_t mask = ((size_t)1 << digit_bits) - 1;
        memset(starts, 0, (mask + 1) * sizeof *starts);
        count_digits(items, count, shift, mask, starts, NULL);
        for (uint32_t digit = 0, start = 0; digit <= mask; digit++) {
            start += starts[digit];
            starts[digit] = start - starts[digit];
        }
        count_digits(items, count, shift, mask, starts, spare);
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
