/* The few operations that have wide instructions; the plain loop beside each is its definition. */
#ifdef __AVX2__
#include <immintrin.h>
#elif defined(__wasm_simd128__)
#include <wasm_simd128.h>
#endif

enum { BLOCK_NARROW = 16, BLOCK_WIDE = 8 }; /* keys in NJ_SLACK_BYTES */

enum { SEARCH_LANES = 4, SEARCHED_RATIO = 24 };

static inline size_t min_size(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Of the first `count` keys, at most a block, how many are below `bound`. */
static inline size_t count_below_narrow(const nj_narrow *keys, size_t count, int32_t bound)
{
#if defined(__AVX512F__)
    unsigned below = _mm512_cmplt_epi32_mask(_mm512_loadu_si512(keys), _mm512_set1_epi32(bound));
    return (size_t)__builtin_popcount(_bzhi_u32(below, (unsigned)count));
#elif defined(__AVX2__)
    unsigned below = 0;
    for (unsigned half = 0; half < 2; half++) {
        __m256i less = _mm256_cmpgt_epi32(_mm256_set1_epi32(bound), _mm256_loadu_si256((const __m256i *)keys + half));
        below |= (unsigned)_mm256_movemask_ps(_mm256_castsi256_ps(less)) << 8 * half;
    }
    return (size_t)__builtin_popcount(_bzhi_u32(below, (unsigned)count));
#elif defined(__wasm_simd128__)
    unsigned below = 0;
    for (unsigned i = 0; i < BLOCK_NARROW; i += 4)
        below |= wasm_i32x4_bitmask(wasm_i32x4_lt(wasm_v128_load(keys + i), wasm_i32x4_splat(bound))) << i;
    return (size_t)__builtin_popcount(below & ((1U << count) - 1));
#else
    unsigned below = 0;
    for (size_t i = 0; i < count; i++) below += keys[i] < bound;
    return below;
#endif
}

static inline size_t count_below_wide(const nj_wide *keys, size_t count, nj_key bound)
{
#ifdef __AVX512F__
    unsigned below = _mm512_cmplt_epi64_mask(_mm512_loadu_si512(keys), _mm512_set1_epi64(bound));
    return (size_t)__builtin_popcount(_bzhi_u32(below, (unsigned)count));
#else
    size_t below = 0;
    for (size_t i = 0; i < count; i++) below += keys[i] < bound;
    return below;
#endif
}

/* The next three take half a block. `holds` looks at the first `count` keys only. */
static inline bool holds_narrow(const nj_narrow *keys, size_t count, int32_t key)
{
#ifdef __AVX2__
    __m256i equal = _mm256_cmpeq_epi32(_mm256_set1_epi32(key), _mm256_loadu_si256((const __m256i *)keys));
    return _bzhi_u32((unsigned)_mm256_movemask_ps(_mm256_castsi256_ps(equal)), (unsigned)count);
#elif defined(__wasm_simd128__)
    unsigned equal = 0;
    for (unsigned i = 0; i < BLOCK_NARROW / 2; i += 4)
        equal |= wasm_i32x4_bitmask(wasm_i32x4_eq(wasm_v128_load(keys + i), wasm_i32x4_splat(key))) << i;
    return equal & ((1U << count) - 1);
#else
    bool found = false;
    for (size_t i = 0; i < count; i++) found |= keys[i] == key;
    return found;
#endif
}

/* A bit for each of `keys` that is among `others`. */
static inline unsigned matches_narrow(const nj_narrow *keys, const nj_narrow *others)
{
#ifdef __AVX2__
    __m256i ours = _mm256_loadu_si256((const __m256i *)keys), equal = _mm256_setzero_si256();
    for (size_t i = 0; i < BLOCK_NARROW / 2; i++)
        equal = _mm256_or_si256(equal, _mm256_cmpeq_epi32(ours, _mm256_set1_epi32(others[i])));
    return (unsigned)_mm256_movemask_ps(_mm256_castsi256_ps(equal));
#elif defined(__wasm_simd128__)
    v128_t low = wasm_i32x4_splat(0), high = low;
    for (size_t i = 0; i < BLOCK_NARROW / 2; i++) {
        low |= wasm_i32x4_eq(wasm_v128_load(keys), wasm_i32x4_splat(others[i]));
        high |= wasm_i32x4_eq(wasm_v128_load(keys + 4), wasm_i32x4_splat(others[i]));
    }
    return wasm_i32x4_bitmask(low) | wasm_i32x4_bitmask(high) << 4;
#else
    unsigned found = 0;
    for (size_t i = 0; i < BLOCK_NARROW / 2; i++)
        found |= (unsigned)holds_narrow(others, BLOCK_NARROW / 2, keys[i]) << i;
    return found;
#endif
}

/* Writes the keys whose bits are set, and perhaps anything after them, and returns their number. */
static inline size_t compress_narrow(const nj_narrow *keys, unsigned bits, nj_narrow *out)
{
#ifdef __AVX2__
    uint64_t places = _pext_u64(UINT64_C(0x0706050403020100), _pdep_u64(bits, UINT64_C(0x0101010101010101)) * 0xFF);
    __m256i order = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128((long long)places));
    _mm256_storeu_si256((__m256i *)out, _mm256_permutevar8x32_epi32(_mm256_loadu_si256((const __m256i *)keys), order));
    return (size_t)__builtin_popcount(bits);
#else
    size_t count = 0;
    for (; bits; bits &= bits - 1) out[count++] = keys[__builtin_ctz(bits)];
    return count;
#endif
}

static inline bool holds_wide(const nj_wide *keys, size_t count, nj_key key)
{
    bool found = false;
    for (size_t i = 0; i < count; i++) found |= keys[i] == key;
    return found;
}

static inline unsigned matches_wide(const nj_wide *keys, const nj_wide *others)
{
    unsigned found = 0;
    for (size_t i = 0; i < BLOCK_WIDE / 2; i++) found |= (unsigned)holds_wide(others, BLOCK_WIDE / 2, keys[i]) << i;
    return found;
}

static inline size_t compress_wide(const nj_wide *keys, unsigned bits, nj_wide *out)
{
    size_t count = 0;
    for (; bits; bits &= bits - 1) out[count++] = keys[__builtin_ctz(bits)];
    return count;
}

/* Writes `first` plus the position of each set bit, and returns the end. */
static inline nj_narrow *write_bits(uint64_t word, uint32_t first, nj_narrow *out)
{
#ifdef __AVX512VBMI2__
    const __m512i positions =
        _mm512_set_epi64(0x3F3E3D3C3B3A3938, 0x3736353433323130, 0x2F2E2D2C2B2A2928, 0x2726252423222120,
                         0x1F1E1D1C1B1A1918, 0x1716151413121110, 0x0F0E0D0C0B0A0908, 0x0706050403020100);
    __m512i packed = _mm512_mask_compress_epi8(positions, word, positions);
    nj_narrow *end = out + __builtin_popcountll(word);
    do {
        __m512i sixteen = _mm512_cvtepu8_epi32(_mm512_castsi512_si128(packed));
        _mm512_storeu_si512(out, _mm512_add_epi32(sixteen, _mm512_set1_epi32((int)first)));
        packed = _mm512_alignr_epi32(packed, packed, 4);
    } while ((out += 16) < end);
    return end;
#else
    nj_narrow *end = out + __builtin_popcountll(word);
    do /* four at a time, which is all of most words */
        for (size_t i = 0; i < 4; i++, word &= word - 1)
            out[i] = (int32_t)(first + (unsigned)__builtin_ctzll(word | UINT64_C(1) << 63));
    while ((out += 4) < end);
    return end;
#endif
}

/* A bit for each of the first `count` words, at most 64, that is not zero. */
static inline uint64_t nonzero_words(const nj_word *words, size_t count)
{
    uint64_t nonzero = 0;
#ifdef __AVX512F__
    uint64_t wanted = _bzhi_u64(~UINT64_C(0), (unsigned)count);
    for (size_t i = 0; i < count; i += 8) {
        __m512i eight = _mm512_maskz_loadu_epi64((__mmask8)(wanted >> i), words + i);
        nonzero |= (uint64_t)_mm512_test_epi64_mask(eight, eight) << i;
    }
#else
    size_t i = 0;
#ifdef __AVX2__
    for (; i + 4 <= count; i += 4) {
        __m256i zero = _mm256_cmpeq_epi64(_mm256_loadu_si256((const __m256i *)(words + i)), _mm256_setzero_si256());
        nonzero |= (uint64_t)(_mm256_movemask_pd(_mm256_castsi256_pd(zero)) ^ 15) << i;
    }
#endif
    for (; i < count; i++) nonzero |= (uint64_t)(words[i] != 0) << i;
#endif
    return nonzero;
}

static inline void or_words(nj_word *restrict into, const nj_word *restrict from, size_t count)
{
#ifdef __AVX512F__
    for (; count > 8; count -= 8, into += 8, from += 8)
        _mm512_storeu_si512(into, _mm512_or_si512(_mm512_loadu_si512(into), _mm512_loadu_si512(from)));
    __mmask8 rest = (__mmask8)_bzhi_u32(0xFF, (unsigned)count);
    __m512i both = _mm512_or_si512(_mm512_maskz_loadu_epi64(rest, into), _mm512_maskz_loadu_epi64(rest, from));
    _mm512_mask_storeu_epi64(into, rest, both);
#else
    for (size_t i = 0; i < count; i++) into[i] |= from[i];
#endif
}

static inline size_t count_bits(const nj_word *words, size_t count)
{
    size_t bits = 0;
    for (size_t i = 0; i < count; i++) bits += (size_t)__builtin_popcountll(words[i]);
    return bits;
}
