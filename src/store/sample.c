#include "store/sample.h"

/* Among c * sqrt(n) of n rows, values that occur d times collide about c * c * d / 2 times. */
enum { ROWS_PER_ROOT = 4, WHOLE_ROWS = 128, COUNT_BITS = 24, SKIPPED_LEAVES = 16 };
enum { TELLING_COLUMNS = 16 }; /* a wide relation has too many longer prefixes to count them all */

/* How many rows to pass over. */
static uint64_t next_gap(nj_sample *sample)
{
    if (sample->population <= WHOLE_ROWS) return 0;
    double rate = NJ_MAX(WHOLE_ROWS, ROWS_PER_ROOT * sqrt((double)sample->population)) / (double)sample->population;
    double uniform = (double)((nj_mix(++sample->random) >> 11) + 1) * 0x1p-53;
    return (uint64_t)(log(uniform) / log1p(-rate));
}

void nj_sample_start(nj_sample *sample, unsigned arity, uint64_t population)
{
    sample->population = population;
    sample->arity = arity;
    sample->keys.count = sample->tallies.count = sample->random = 0;
    sample->next_row = next_gap(sample);
}

static nj_status draw(nj_ctx *cx, nj_sample *sample, nj_key **row)
{
    NJ_TRY(NJ_RESERVE(cx, sample->keys, sample->keys.count + sample->arity));
    *row = sample->keys.items + sample->keys.count;
    sample->keys.count += sample->arity;
    sample->next_row += 1 + next_gap(sample);
    return NJ_OK;
}

nj_status nj_sample_offer_rows(nj_ctx *cx, nj_sample *sample, const nj_rows *rows)
{
    for (size_t i = 0; i < rows->blocks.count; i++) {
        const nj_block *block = rows->blocks.items[i];
        for (uint64_t at = 0; (at = sample->next_row) < block->count;) {
            nj_key *row = NULL;
            NJ_TRY(draw(cx, sample, &row));
            for (unsigned column = 0; column < sample->arity; column++)
                row[column] = nj_array_at(&block->columns[column], at);
        }
        sample->next_row -= block->count;
    }
    return NJ_OK;
}

/* Ranks must rise from call to call: a bitmap's words before the key are cut off, and their keys added to `*passed`. */
static nj_key key_of_rank(nj_set *set, uint64_t *passed, uint64_t row)
{
    if (set->shape <= NJ_WIDE) return nj_array_at(set, row - *passed);
    const nj_word *word = set->data;
    for (; row - *passed >= nj_count_ones(*word); set->base += 64) *passed += nj_count_ones(*word++);
    set->data = word;
    uint64_t bits = *word;
    for (uint64_t rank = row - *passed; rank; rank--) bits &= bits - 1;
    return set->base + __builtin_ctzll(bits);
}

/* Passes over blocks of leaves that end before row `row`, while they are narrow arrays, whose cells are their rows. */
static uint32_t skip_leaves(const nj_chunk *chunk, uint32_t leaf, uint64_t *passed, uint64_t row)
{
    const uint32_t *starts = nj_chunk_starts(chunk, chunk->depth - 1);
    for (; leaf + SKIPPED_LEAVES < nj_chunk_leaf_count(chunk); leaf += SKIPPED_LEAVES) {
        uint32_t forms = 0, cells = (starts[leaf + SKIPPED_LEAVES] & NJ_CELL_MASK) - starts[leaf];
        for (const uint32_t *start = starts + leaf; start < starts + leaf + SKIPPED_LEAVES; start++) forms |= *start;
        if (forms > NJ_CELL_MASK || *passed + cells > row) break;
        *passed += cells;
    }
    return leaf;
}

static nj_status offer_chunk(nj_ctx *cx, nj_sample *sample, const nj_chunk *chunk, const unsigned *columns)
{
    unsigned last = chunk->depth - 1;
    nj_leaf_walk walk;
    nj_leaf_walk_init(&walk, chunk);
    uint64_t passed = 0;
    for (uint32_t leaf = 0; sample->next_row < chunk->row_count; leaf++) {
        if (!chunk->layers[last].starts_at)
            passed = leaf = (uint32_t)sample->next_row;
        else if (chunk->layers[last].holds_leaves && leaf % SKIPPED_LEAVES == 0)
            leaf = skip_leaves(chunk, leaf, &passed, sample->next_row);
        nj_set set = nj_chunk_children(chunk, last, leaf);
        uint64_t end = passed + set.count;
        while (sample->next_row < end) {
            nj_leaf_walk_to(&walk, leaf);
            walk.prefix[last] = key_of_rank(&set, &passed, sample->next_row);
            nj_key *row = NULL;
            NJ_TRY(draw(cx, sample, &row));
            for (unsigned level = 0; level <= last; level++) row[columns[level]] = walk.prefix[level];
        }
        passed = end;
    }
    sample->next_row -= chunk->row_count;
    return NJ_OK;
}

nj_status nj_sample_offer_pile(nj_ctx *cx, nj_sample *sample, const nj_pile *pile, const unsigned *columns)
{
    const nj_run *run = NULL;
    for (size_t i = 0; (run = nj_pile_run(pile, i)); i++)
        for (size_t j = 0; j < run->chunks.count; j++) NJ_TRY(offer_chunk(cx, sample, run->chunks.items[j], columns));
    return NJ_OK;
}

static nj_status count_values(nj_ctx *cx, const nj_sample *sample, const unsigned *columns, unsigned count,
                              nj_tally *tally)
{
    size_t mask = ((size_t)2 << nj_bit_width(sample->keys.count / sample->arity)) - 1;
    uint64_t *slots = nj_alloc_zeroed(cx, mask + 1, sizeof *slots); /* a hash above a count */
    if (!slots) return NJ_NOMEM;
    for (size_t row = 0; row < sample->keys.count; row += sample->arity) {
        uint64_t hash = 0;
        for (unsigned i = 0; i < count; i++)
            hash = hash * UINT64_C(0x9E3779B97F4A7C15) + (uint64_t)sample->keys.items[row + columns[i]];
        hash = nj_mix(hash + 1);
        size_t at = hash >> 32 & mask;
        while (slots[at] && slots[at] >> COUNT_BITS != hash >> COUNT_BITS) at = (at + 1) & mask;
        uint64_t seen = slots[at] & ((UINT64_C(1) << COUNT_BITS) - 1);
        tally->distinct += seen == 0;
        tally->seen_once += (uint32_t)(seen == 0) - (uint32_t)(seen == 1);
        tally->collisions += seen;
        slots[at] = hash >> COUNT_BITS << COUNT_BITS | (seen + 1);
    }
    nj_free(cx, slots);
    return NJ_OK;
}

nj_status nj_sample_degree(nj_ctx *cx, nj_sample *sample, const unsigned *columns, unsigned count, nj_degree *out)
{
    *out = (nj_degree){1, 1};
    if (count == sample->arity || !sample->keys.count) return NJ_OK;
    count = NJ_MIN(count, TELLING_COLUMNS);
    nj_tally tally = {0};
    for (unsigned i = 0; i < count; i++) tally.columns_hash += nj_mix(columns[i] + 1);
    size_t at = 0;
    for (size_t end = sample->tallies.count, middle = 0; (middle = (at + end) / 2) < end;) {
        if (sample->tallies.items[middle].columns_hash < tally.columns_hash)
            at = middle + 1;
        else
            end = middle;
    }
    if (at == sample->tallies.count || sample->tallies.items[at].columns_hash != tally.columns_hash) {
        NJ_TRY(count_values(cx, sample, columns, count, &tally));
        NJ_TRY(NJ_PUSH(cx, sample->tallies, tally));
        nj_tally *place = sample->tallies.items + at;
        memmove(place + 1, place, (sample->tallies.count - 1 - at) * sizeof *place);
        *place = tally;
    }
    tally = sample->tallies.items[at];
    /* Haas and Stokes's first-order jackknife. */
    double drawn = (double)sample->keys.count / sample->arity, rate = drawn / (double)sample->population;
    out->mean = NJ_MAX(1, (drawn - tally.seen_once * (1 - rate)) / (rate * tally.distinct));
    out->crowded = NJ_MAX(out->mean, 1 + 2 * (double)tally.collisions / drawn / rate);
    return NJ_OK;
}

double nj_sample_matching(const nj_sample *sample, const unsigned *columns, const nj_key *keys, unsigned count)
{
    double matches = 0.25, drawn = 0.25;
    for (size_t row = 0; row < sample->keys.count; row += sample->arity) {
        unsigned i = 0;
        while (i < count && sample->keys.items[row + columns[i]] == keys[i]) i++;
        matches += i == count;
        drawn++;
    }
    return matches / drawn;
}

void nj_sample_clear(nj_ctx *cx, nj_sample *sample)
{
    nj_free(cx, sample->keys.items);
    nj_free(cx, sample->tallies.items);
    *sample = (nj_sample){0};
}
