/* Bit-sliced counters: adding a bitmap is a ripple-carry addition on hundreds of counters at once. */

typedef uint64_t word_block __attribute__((vector_size(32), aligned(4), may_alias));
enum { BLOCK_WORDS = sizeof(word_block) / 8, BRANCHLESS_PLANES = 3 };

static inline void tally_word(nj_word *word, size_t stride, unsigned plane_count, uint64_t carry)
{
    for (unsigned plane = 0; plane < plane_count; plane++, word += stride) {
        if (plane == BRANCHLESS_PLANES && !carry) return;
        uint64_t old = *word;
        *word = old ^ carry;
        carry &= old;
    }
    *word |= carry;
}

static inline void tally_words(nj_word *words, size_t stride, unsigned plane_count, const nj_word *bits, size_t count)
{
    size_t i = 0;
    for (; i + BLOCK_WORDS <= count; i += BLOCK_WORDS) {
        word_block carry = *(const word_block *)(bits + i);
        nj_word *at = words + i;
        for (unsigned plane = 0; plane < plane_count; plane++, at += stride) {
            word_block old = *(word_block *)at;
            *(word_block *)at = old ^ carry;
            carry &= old;
        }
        *(word_block *)at |= carry;
    }
    for (; i < count; i++) tally_word(words + i, stride, plane_count, bits[i]);
}

static inline __attribute__((always_inline)) void tally_sets(const nj_marks *marks, unsigned plane_count,
                                                             const nj_set *sets, size_t set_count)
{
    nj_word *words = marks->words;
    size_t stride = marks->word_count;
    for (size_t at = 0; at < set_count; at++) {
        const nj_set set = sets[at];
        uint64_t shift = nj_distance(marks->origin, set.base);
        if (nj_set_form(&set) == NJ_BITMAP) {
            tally_words(words + shift / 64, stride, plane_count, set.data, nj_set_words(&set));
            continue;
        }
        for (size_t i = 0; i < set.count; i++) {
            uint64_t bit = shift + (set.shape == NJ_NARROW ? (uint64_t)(nj_key)((const nj_narrow *)set.data)[i]
                                    : set.shape == NJ_WIDE ? ((const nj_word *)set.data)[i]
                                                           : i);
            tally_word(words + bit / 64, stride, plane_count, UINT64_C(1) << bit % 64);
        }
    }
}

static void tally(const nj_marks *marks, unsigned plane_count, const nj_set *sets, size_t set_count)
{
    switch (plane_count) { /* the usual small thresholds get unrolled loops */
    case 1: tally_sets(marks, 1, sets, set_count); break;
    case 2: tally_sets(marks, 2, sets, set_count); break;
    case 3: tally_sets(marks, 3, sets, set_count); break;
    default: tally_sets(marks, plane_count, sets, set_count); break;
    }
}
