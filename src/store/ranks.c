#include "store/ranks.h"

#include "base/pool.h"
#include "store/difference.h"

enum { CACHED_SLOTS = 1 << 12 };
static const uint32_t UNIFORM = (uint32_t)NJ_HIGHEST_RANK + 1;

static nj_key *slot_at(const nj_ranks *ranks, uint64_t at, unsigned depth)
{
    return ranks->slots + (at & (ranks->slot_count - 1)) * (depth + 1);
}

static nj_key *slot_of(const nj_ranks *ranks, const nj_key *row, unsigned depth)
{
    for (uint64_t at = nj_hash_row(row, depth);; at++) {
        nj_key *slot = slot_at(ranks, at, depth);
        if (!slot[0] || nj_rows_equal(slot + 1, row, depth)) return slot;
    }
}

static void read_row(const nj_key *const *columns, unsigned depth, size_t at, nj_key *row)
{
    for (unsigned level = 0; level < depth; level++) row[level] = columns[level][at];
}

static void prefetch_slot(const nj_ranks *ranks, const nj_key *row, unsigned depth)
{
    if (ranks->slot_count > CACHED_SLOTS) __builtin_prefetch(slot_at(ranks, nj_hash_row(row, depth), depth));
}

static nj_status reserve(nj_ctx *cx, nj_ranks *ranks, unsigned depth, uint64_t more)
{
    size_t old_count = ranks->slot_count, slot_bytes = (depth + 1) * sizeof(nj_key);
    uint64_t slot_count = NJ_MAX(old_count, 16);
    while (slot_count < 2 * (ranks->recent_count + more)) slot_count *= slot_count < (size_t)1 << 20 ? 4 : 2;
    if (slot_count == old_count) return NJ_OK;
    nj_key *old = ranks->slots, *slots = nj_alloc_zeroed(cx, slot_count, slot_bytes);
    if (!slots) return NJ_NOMEM;
    ranks->slots = slots;
    ranks->slot_count = slot_count;
    for (size_t i = 0; i < old_count; i++) {
        const nj_key *slot = old + i * (depth + 1);
        if (slot[0]) memcpy(slot_of(ranks, slot + 1, depth), slot, slot_bytes);
    }
    nj_free(cx, old);
    return NJ_OK;
}

typedef struct ranking {
    nj_ranks *ranks;
    unsigned depth;
    nj_rank rank;
} ranking;

static nj_status rank_row(nj_ctx *cx, void *argument, const nj_key *row)
{
    (void)cx;
    const ranking *r = argument;
    nj_key *slot = slot_of(r->ranks, row, r->depth);
    r->ranks->recent_count += !slot[0];
    slot[0] = r->rank;
    memcpy(slot + 1, row, r->depth * sizeof *row);
    return NJ_OK;
}

static nj_status rank_batch(nj_ctx *cx, void *argument, nj_key *const *columns, size_t row_count)
{
    const ranking *r = argument;
    nj_key row[NJ_MAX_ARITY];
    for (size_t i = 0; i < row_count; i++) {
        read_row((const nj_key *const *)columns, r->depth, i, row);
        prefetch_slot(r->ranks, row, r->depth);
    }
    for (size_t i = 0; i < row_count; i++) {
        read_row((const nj_key *const *)columns, r->depth, i, row);
        NJ_TRY(rank_row(cx, argument, row));
    }
    return NJ_OK;
}

nj_status nj_ranks_set(nj_ctx *cx, nj_ranks *ranks, const nj_pile *rows, nj_rank rank, bool can_wait)
{
    ranking r = {ranks, rows->depth, rank};
    ranks->highest = NJ_MAX(ranks->highest, rank);
    NJ_TRY(reserve(cx, ranks, rows->depth, can_wait ? rows->tail.row_count : rows->row_count));
    for (const nj_run *run = rows->runs.items; run < rows->runs.items + rows->runs.count; run++) {
        for (size_t i = 0; !can_wait && i < run->chunks.count; i++)
            NJ_TRY(nj_chunk_scan(cx, run->chunks.items[i], rank_batch, &r));
        if (!can_wait) continue;
        NJ_TRY(NJ_PUSH(cx, ranks->history, (nj_ranked_run){.rank = rank}));
        NJ_TRY(nj_run_share(cx, &ranks->history.items[ranks->history.count - 1].run, run));
    }
    return nj_pile_each(cx, &(nj_pile){.depth = rows->depth, .tail = rows->tail}, rank_row, &r);
}

/* A leaf of the frozen run, and its ranks. */
typedef struct ranked_leaf {
    nj_set keys;
    const nj_rank_sheet *sheet;
    uint32_t word;
} ranked_leaf;

static ranked_leaf find_leaf(const nj_ranks *ranks, const nj_key *prefix, unsigned length)
{
    nj_place place = {0, 0};
    if (!ranks->frozen.row_count || (length && !nj_run_locate(&ranks->frozen, prefix, length, &place)))
        return (ranked_leaf){.word = UNIFORM};
    const nj_rank_sheet *sheet = ranks->sheets.items[place.chunk];
    return (ranked_leaf){nj_chunk_children(ranks->frozen.chunks.items[place.chunk], length, place.node), sheet,
                         sheet->words[place.node]};
}

static uint32_t count_words(const nj_set *leaf)
{
    return nj_set_form(leaf) == NJ_BITMAP ? (uint32_t)nj_set_words(leaf) : 0;
}

/* Of a key in a leaf; `counts` are those of a record. */
static inline uint32_t position_of(const nj_set *leaf, const uint32_t *counts, nj_key key)
{
    if (leaf->shape <= NJ_WIDE) return NJ_MIN(nj_array_rank(leaf, key), leaf->count - 1);
    uint64_t bit = nj_distance(leaf->base, key);
    if (bit / 64 >= nj_set_words(leaf)) return 0;
    uint64_t below = ((const nj_word *)leaf->data)[bit / 64] & ((UINT64_C(1) << bit % 64) - 1);
    return NJ_MIN(counts[bit / 64] + nj_count_ones(below), leaf->count - 1);
}

/* A key that the leaf lacks gets a neighbour's rank. */
static inline nj_rank rank_in_leaf(const ranked_leaf *leaf, nj_key key)
{
    if (leaf->word >= UNIFORM) return leaf->word - UNIFORM;
    const uint32_t *record = leaf->sheet->words + leaf->word, *offsets = record + count_words(&leaf->keys);
    uint32_t at = position_of(&leaf->keys, record, key), width = leaf->sheet->width;
    return leaf->sheet->base + (width == 1   ? ((const uint8_t *)offsets)[at]
                                : width == 2 ? ((const uint16_t *)offsets)[at]
                                             : offsets[at]);
}

nj_rank nj_rank_of(const nj_ranks *ranks, const nj_key *row, unsigned depth)
{
    nj_rank rank = ranks->recent_count ? (nj_rank)*slot_of(ranks, row, depth) : 0;
    if (rank) return rank;
    ranked_leaf leaf = find_leaf(ranks, row, depth - 1);
    return rank_in_leaf(&leaf, row[depth - 1]);
}

/* A row's rank only ever rises, and a new row's is above every frozen one. So what the sheets say is a lower bound. */
void nj_ranks_of(const nj_ranks *ranks, const nj_key *const *columns, unsigned depth, size_t row_count, nj_rank enough,
                 nj_rank *out)
{
    nj_key row[NJ_MAX_ARITY];
    ranked_leaf leaf = {0};

    for (size_t i = 0; i < row_count; i++) {
        bool is_same = i > 0;
        for (unsigned level = 0; level + 1 < depth; level++) {
            is_same = is_same && row[level] == columns[level][i];
            row[level] = columns[level][i];
        }
        row[depth - 1] = columns[depth - 1][i];
        if (!is_same) leaf = find_leaf(ranks, row, depth - 1);
        if ((out[i] = rank_in_leaf(&leaf, row[depth - 1])) < enough) prefetch_slot(ranks, row, depth);
    }
    for (size_t i = 0; ranks->recent_count && i < row_count; i++) {
        if (out[i] >= enough) continue;
        read_row(columns, depth, i, row);
        nj_rank recent = (nj_rank)*slot_of(ranks, row, depth);
        out[i] = recent ? recent : out[i];
    }
}

/* One worker's draft of a sheet, whose records have a whole word for each rank. */
typedef struct draft {
    NJ_VEC(uint32_t) words;
    nj_leaf_walk walk;
} draft;

typedef struct freezing {
    const nj_ranks *ranks;
    nj_ranks frozen;
    draft *drafts;
} freezing;

static nj_status lay_out(nj_ctx *cx, const nj_chunk *chunk, draft *d)
{
    size_t leaf_count = nj_chunk_leaf_count(chunk);
    NJ_TRY(NJ_RESERVE(cx, d->words, leaf_count + chunk->row_count + chunk->bytes / 8));
    uint32_t *words = d->words.items, *next = words + leaf_count;
    for (uint32_t leaf = 0; leaf < leaf_count; leaf++) {
        nj_set keys = nj_chunk_children(chunk, chunk->depth - 1, leaf);
        words[leaf] = (uint32_t)(next - words);
        for (uint32_t i = 0, count = 0; i < count_words(&keys);
             count += nj_count_ones(((const nj_word *)keys.data)[i++]))
            *next++ = count;
        memset(next, 0, keys.count * sizeof *next);
        next += keys.count;
    }
    d->words.count = (size_t)(next - words);
    return d->words.count < UNIFORM ? NJ_OK : nj_fail(cx, NJ_NOMEM, "limit", "over 2^31 rows share a first column");
}

static void enter_leaf(const nj_ctx *cx, const nj_set *ranked, nj_rank rank, const nj_set *keys, uint32_t *record)
{
    uint32_t *ranks = record + count_words(keys);
    nj_key batch[64];
    for (uint64_t at = 0, left = ranked->count, position = 0; left;) {
        size_t count = cx->host->kernels->read(ranked, &at, batch, NJ_MIN(left, NJ_COUNT(batch)));
        for (size_t i = 0; i < count; i++) {
            position = keys->shape <= NJ_WIDE ? nj_array_gallop(keys, position, batch[i])
                                              : position_of(keys, record, batch[i]);
            ranks[position++] = rank;
        }
        left -= count;
    }
}

/* Enters the rows below a node of `ranked`, all of which `chunk` has below `parent`, unless its range ends. */
static void enter_nodes(const nj_ctx *cx, const nj_chunk *ranked, nj_rank rank, unsigned level, uint32_t ranked_parent,
                        const nj_chunk *chunk, uint32_t parent, uint32_t *words)
{
    nj_set theirs = nj_chunk_children(ranked, level, ranked_parent), ours = nj_chunk_children(chunk, level, parent);
    if (level + 1 == chunk->depth) {
        enter_leaf(cx, &theirs, rank, &ours, words + words[parent]);
        return;
    }
    uint32_t their_first = nj_chunk_start(ranked, level, ranked_parent),
             our_first = nj_chunk_start(chunk, level, parent);
    for (uint32_t i = level ? 0 : nj_array_rank(&theirs, chunk->first), at = 0; i < theirs.count; i++, at++) {
        if ((at = nj_array_gallop(&ours, at, nj_array_at(&theirs, i))) == ours.count) return;
        enter_nodes(cx, ranked, rank, level + 1, their_first + i, chunk, our_first + at, words);
    }
}

/* Asks the earlier ranks for those that the history did not give. */
static void enter_rest(const nj_ctx *cx, const nj_ranks *ranks, const nj_chunk *chunk, draft *d)
{
    nj_leaf_walk_init(&d->walk, chunk);
    for (uint32_t leaf = 0; leaf < nj_chunk_leaf_count(chunk); leaf++) {
        nj_set keys = nj_chunk_children(chunk, chunk->depth - 1, leaf);
        uint32_t *entered = d->words.items + d->words.items[leaf] + count_words(&keys), missing = 0;
        for (uint32_t i = 0; i < keys.count; i++) missing += !entered[i];
        if (missing) nj_leaf_walk_to(&d->walk, leaf);
        for (uint64_t at = 0; missing; entered++) {
            cx->host->kernels->read(&keys, &at, &d->walk.prefix[chunk->depth - 1], 1);
            missing -= !*entered;
            if (!*entered) *entered = nj_rank_of(ranks, d->walk.prefix, chunk->depth);
        }
    }
}

static nj_rank_sheet *new_sheet(nj_ctx *cx, size_t word_count, nj_rank base, uint32_t width)
{
    nj_rank_sheet *sheet = nj_alloc_zeroed(cx, 1, sizeof *sheet + 4 * word_count);
    if (sheet) *sheet = (nj_rank_sheet){sizeof *sheet + 4 * word_count, base, width};
    return sheet;
}

static nj_rank_sheet *pack(nj_ctx *cx, const nj_chunk *chunk, uint32_t *words, nj_rank highest)
{
    uint32_t leaf_count = nj_chunk_leaf_count(chunk), width = highest <= UINT8_MAX ? 1 : highest <= UINT16_MAX ? 2 : 4;
    size_t word_count = leaf_count;
    for (uint32_t leaf = 0; leaf < leaf_count; leaf++) {
        nj_set keys = nj_chunk_children(chunk, chunk->depth - 1, leaf);
        const uint32_t *ranks = words + words[leaf] + count_words(&keys);
        if (!memcmp(ranks, ranks + 1, (keys.count - 1) * sizeof *ranks))
            words[leaf] = UNIFORM + *ranks;
        else
            word_count += count_words(&keys) + ((size_t)keys.count * width + 3) / 4;
    }
    nj_rank_sheet *sheet = new_sheet(cx, word_count, 0, width);
    for (uint32_t leaf = 0, next = leaf_count; sheet && leaf < leaf_count; leaf++) {
        if ((sheet->words[leaf] = words[leaf]) >= UNIFORM) continue;
        nj_set keys = nj_chunk_children(chunk, chunk->depth - 1, leaf);
        const uint32_t *ranks = words + words[leaf] + count_words(&keys);
        memcpy(sheet->words + (sheet->words[leaf] = next), words + words[leaf], count_words(&keys) * sizeof *words);
        uint32_t *offsets = sheet->words + (next += count_words(&keys));
        for (uint32_t i = 0; width == 1 && i < keys.count; i++) ((uint8_t *)offsets)[i] = (uint8_t)ranks[i];
        for (uint32_t i = 0; width == 2 && i < keys.count; i++) ((uint16_t *)offsets)[i] = (uint16_t)ranks[i];
        if (width == 4) memcpy(offsets, ranks, keys.count * sizeof *ranks);
        next += (uint32_t)(((size_t)keys.count * width + 3) / 4);
    }
    return sheet;
}

static nj_rank_sheet *sheet_by_key(nj_ctx *cx, const nj_run *by_key, const nj_chunk *chunk, draft *d)
{
    nj_rank_sheet *sheet = new_sheet(cx, nj_chunk_leaf_count(chunk), 0, 1);
    nj_leaf_walk_init(&d->walk, chunk);
    for (uint32_t leaf = 0; sheet && leaf < nj_chunk_leaf_count(chunk); leaf++) {
        nj_leaf_walk_to(&d->walk, leaf);
        nj_set rank = nj_run_children(by_key, d->walk.prefix, chunk->depth - 1);
        sheet->words[leaf] = UNIFORM + (rank.count ? (uint32_t)nj_set_first(&rank) : 1);
    }
    return sheet;
}

static nj_status freeze_chunk(nj_ctx *cx, void *argument, size_t index)
{
    const freezing *f = argument;
    const nj_ranks *ranks = f->ranks;
    const nj_chunk *chunk = f->frozen.frozen.chunks.items[index];
    nj_rank_sheet **sheet = &f->frozen.sheets.items[index];
    draft *d = &f->drafts[cx->worker];
    if (ranks->by_key.row_count) return (*sheet = sheet_by_key(cx, &ranks->by_key, chunk, d)) ? NJ_OK : NJ_NOMEM;
    NJ_TRY(lay_out(cx, chunk, d));
    for (const nj_ranked_run *past = ranks->history.items; past < ranks->history.items + ranks->history.count; past++)
        for (size_t i = nj_run_chunk_reaching(&past->run, 0, chunk->first);
             i < past->run.chunks.count && past->run.chunks.items[i]->first <= chunk->last; i++)
            enter_nodes(cx, past->run.chunks.items[i], past->rank, 0, 0, chunk, 0, d->words.items);
    enter_rest(cx, ranks, chunk, d);
    return (*sheet = pack(cx, chunk, d->words.items, ranks->highest)) ? NJ_OK : NJ_NOMEM;
}

static nj_status freeze(nj_ctx *cx, freezing *f, nj_pile *rows)
{
    nj_ranks *frozen = &f->frozen;
    NJ_TRY(nj_pile_compact(cx, rows));
    if (!rows->row_count) return NJ_OK;
    NJ_TRY(nj_run_share(cx, &frozen->frozen, rows->runs.items));
    NJ_TRY(nj_run_build_directory(cx, &frozen->frozen));
    while (frozen->sheets.count < frozen->frozen.chunks.count) NJ_TRY(NJ_PUSH(cx, frozen->sheets, NULL));
    if (!(f->drafts = nj_alloc_zeroed(cx, nj_worker_count(cx), sizeof *f->drafts))) return NJ_NOMEM;
    return nj_parallel_for(cx, frozen->sheets.count, freeze_chunk, f);
}

nj_status nj_ranks_forget_absent(nj_ctx *cx, nj_ranks *ranks, nj_pile *rows)
{
    nj_status rc = nj_pile_compact(cx, rows);
    for (size_t i = 0; rc == NJ_OK && i < ranks->history.count; i++) {
        nj_run *run = &ranks->history.items[i].run;
        nj_pile ranked = {.depth = rows->depth}, present = ranked;
        rc = nj_pile_take_run(cx, &ranked, run);
        if (rc == NJ_OK) rc = nj_pile_common(cx, &ranked, rows, &present);
        if (rc == NJ_OK) rc = nj_pile_compact(cx, &present);
        if (rc == NJ_OK && present.row_count) rc = nj_run_share(cx, run, present.runs.items);
        nj_pile_clear(cx, &ranked);
        nj_pile_clear(cx, &present);
    }
    return rc;
}

nj_status nj_ranks_freeze(nj_ctx *cx, nj_ranks *ranks, nj_relation *relation)
{
    freezing f = {.ranks = ranks, .frozen.highest = ranks->highest};
    nj_status rc = nj_run_build_directory(cx, &ranks->by_key);
    if (rc == NJ_OK) rc = freeze(cx, &f, &nj_relation_primary(relation)->old);
    for (unsigned i = 0; f.drafts && i < nj_worker_count(cx); i++) nj_free(cx, f.drafts[i].words.items);
    nj_free(cx, f.drafts);
    nj_ranks_clear(cx, rc == NJ_OK ? ranks : &f.frozen);
    if (rc == NJ_OK) *ranks = f.frozen;
    return rc;
}

void nj_ranks_clear(nj_ctx *cx, nj_ranks *ranks)
{
    for (size_t i = 0; i < ranks->sheets.count; i++) nj_free(cx, ranks->sheets.items[i]);
    for (size_t i = 0; i < ranks->history.count; i++) nj_run_clear(cx, &ranks->history.items[i].run);
    nj_free(cx, ranks->sheets.items);
    nj_free(cx, ranks->history.items);
    nj_free(cx, ranks->slots);
    nj_run_clear(cx, &ranks->frozen);
    nj_run_clear(cx, &ranks->by_key);
    *ranks = (nj_ranks){0};
}
