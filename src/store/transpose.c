#include "store/transpose.h"

#include "base/pool.h"

enum {

    STRIP_WORDS = 8, /* a task takes the keys of this many words from every leaf */
    MOST_STRIP_BYTES = 16 << 20,
    LEAST_MEAN_LEAF = 16
};

/* Keys of one column, from a multiple of 64. */
typedef struct axis {
    nj_key origin;
    uint64_t word_count;
} axis;

typedef struct transposition {
    const nj_pile *from;
    axis roots, leaves;
    nj_run *runs; /* by strip */
} transposition;

static axis axis_between(nj_key low, nj_key high)
{
    return (axis){low & ~INT64_C(63), nj_distance(low & ~INT64_C(63), high) / 64 + 1};
}

static void measure(transposition *t)
{
    nj_key root_low = INT64_MAX, root_high = INT64_MIN, low = INT64_MAX, high = INT64_MIN;
    const nj_run *run = NULL;
    for (size_t i = 0; (run = nj_pile_run(t->from, i)); i++)
        for (size_t j = 0; run->row_count && j < run->chunks.count; j++) {
            const nj_chunk *chunk = run->chunks.items[j];
            root_low = NJ_MIN(root_low, chunk->first);
            root_high = NJ_MAX(root_high, chunk->last);
            for (uint32_t leaf = 0; leaf < nj_chunk_leaf_count(chunk); leaf++) {
                nj_set set = nj_chunk_children(chunk, 1, leaf);
                low = NJ_MIN(low, nj_set_first(&set));
                high = NJ_MAX(high, nj_set_last(&set));
            }
        }
    t->roots = axis_between(root_low, root_high);
    t->leaves = axis_between(low, high);
}

double nj_transposition_share(const nj_pile *pile)
{
    const uint64_t bytes = nj_pile_run_bytes(pile);
    /* Only bitmaps take less than a cell a row. */
    if (pile->depth != 2 || !bytes || bytes >= 4 * pile->row_count ||
        pile->row_count < LEAST_MEAN_LEAF * nj_pile_leaf_count(pile))
        return 1;
    transposition t = {.from = pile};
    measure(&t);
    if (t.roots.word_count > MOST_STRIP_BYTES / (8 * 64 * STRIP_WORDS)) return 1;
    double bits = 64 * (double)t.roots.word_count * 64 * (double)t.leaves.word_count;
    return bits / NJ_BITS_PER_SORTED_ROW / (double)pile->row_count;
}

/* The strip is squares: those of one word of leaf keys lie together, in order of root. */
static void fill_strip(const nj_kernels *kernels, const transposition *t, nj_key low, const nj_chunk *chunk,
                       uint64_t *strip)
{
    nj_set roots = nj_chunk_keys(chunk, 0);
    nj_key high = low + (nj_key)NJ_MIN(64 * STRIP_WORDS - 1, nj_distance(low, INT64_MAX));
    for (uint32_t leaf = 0; leaf < roots.count; leaf++) {
        uint64_t words[STRIP_WORDS] = {0}, buffer[STRIP_WORDS + NJ_SLACK_BYTES / 8];
        nj_set set = nj_chunk_children(chunk, 1, leaf);
        set = kernels->clip(&set, low, high, buffer);
        if (!set.count) continue;
        kernels->mark(&(nj_marks){words, STRIP_WORDS, low}, &set, 1);
        uint64_t *out = strip + nj_distance(t->roots.origin, nj_array_at(&roots, leaf));
        for (size_t i = 0; i < STRIP_WORDS; i++) out[i * 64 * t->roots.word_count] |= words[i];
    }
}

static nj_status write_strip(nj_ctx *cx, const transposition *t, nj_key low, uint64_t *strip, nj_builder *builder)
{
    const nj_kernels *kernels = cx->host->kernels;
    size_t square_count = t->roots.word_count;
    nj_marks marks = {strip + (size_t)STRIP_WORDS * 64 * square_count, square_count, t->roots.origin};
    for (size_t word = 0; word < STRIP_WORDS; word++, strip += 64 * square_count) {
        for (size_t i = 0; i < square_count; i++) kernels->transpose(strip + 64 * i);
        for (size_t bit = 0; bit < 64; bit++) {
            for (size_t i = 0; i < square_count; i++) marks.words[i] = strip[64 * i + bit];
            nj_set leaf = kernels->marked_set(&marks);
            if (leaf.count) NJ_TRY(nj_builder_add(cx, builder, &(nj_key){nj_key_after(low, 64 * word + bit)}, &leaf));
        }
    }
    return nj_builder_cut(cx, builder);
}

static nj_status transpose_strip(nj_ctx *cx, void *argument, size_t index)
{
    const transposition *t = argument;
    nj_key low = nj_key_after(t->leaves.origin, index * 64 * STRIP_WORDS);
    uint64_t *strip =
        nj_alloc_zeroed(cx, (64 * STRIP_WORDS + 1) * t->roots.word_count + NJ_SLACK_BYTES / 8, sizeof *strip);
    if (!strip) return NJ_NOMEM;
    const nj_run *run = NULL;
    for (size_t i = 0; (run = nj_pile_run(t->from, i)); i++)
        for (size_t j = 0; run->row_count && j < run->chunks.count; j++)
            fill_strip(cx->host->kernels, t, low, run->chunks.items[j], strip);
    nj_builder builder = {0};
    nj_status rc = nj_builder_start(cx, &builder, 2, &t->runs[index]);
    if (rc == NJ_OK) rc = write_strip(cx, t, low, strip, &builder);
    nj_builder_clear(cx, &builder);
    nj_free(cx, strip);
    return rc;
}

nj_status nj_pile_transpose(nj_ctx *cx, const nj_pile *from, nj_pile *to)
{
    transposition t = {.from = from};
    measure(&t);
    size_t strip_count = (t.leaves.word_count + STRIP_WORDS - 1) / STRIP_WORDS;
    if (!(t.runs = nj_alloc_zeroed(cx, strip_count, sizeof *t.runs))) return NJ_NOMEM;
    nj_status rc = nj_parallel_for(cx, strip_count, transpose_strip, &t);
    if (rc == NJ_OK) rc = nj_run_extend(cx, t.runs, t.runs + 1, strip_count - 1);
    if (rc == NJ_OK) rc = nj_pile_take_run(cx, to, t.runs);
    nj_runs_free(cx, t.runs, strip_count);
    return rc;
}
