#include "store/relation.h"

#include "base/pool.h"
#include "store/difference.h"
#include "store/transpose.h"

enum { UNREAD_ROWS_FORGIVEN = 1024, UNMEASURED_SHARE = 16, SHARED_REMOVAL_ROWS = 128, UNSORTED_STRIKES = 512 };

nj_status nj_relation_add_index(nj_ctx *cx, nj_relation *relation, const unsigned *columns, unsigned depth,
                                nj_index **out)
{
    NJ_TRY(NJ_RESERVE(cx, relation->indexes, relation->indexes.count + 1));
    nj_index *index = nj_alloc_zeroed(cx, 1, sizeof *index + depth * sizeof *columns);
    if (!index) return NJ_NOMEM;
    index->depth = index->old.depth = index->delta.depth = depth;
    index->old.is_lasting = relation->changes && !relation->is_growing;
    memcpy(index->columns, columns, depth * sizeof *columns);
    *out = relation->indexes.items[relation->indexes.count++] = index;
    return NJ_OK;
}

static void drop_old(nj_ctx *cx, nj_index *index)
{
    nj_pile_empty(cx, &index->old);
    index->has_old = false;
}

/* Writes the columns to `order`, and then those that they lack. */
static void complete_order(const nj_relation *relation, const unsigned *columns, unsigned count, unsigned *order)
{
    bool placed[NJ_MAX_ARITY] = {0};
    for (unsigned i = 0; i < count; i++) placed[order[i] = columns[i]] = true;
    for (unsigned column = 0; column < relation->arity; column++)
        if (!placed[column]) order[count++] = column;
}

nj_status nj_relation_order(nj_ctx *cx, nj_relation *relation, const unsigned *columns, unsigned count)
{
    unsigned order[NJ_MAX_ARITY];
    complete_order(relation, columns, count, order);
    nj_index *primary = NULL;
    NJ_TRY(nj_relation_add_index(cx, relation, order, relation->arity, &primary));
    primary->has_old = primary->has_delta = true;
    relation->fresh.depth = relation->arity;
    return nj_pile_add_rows(cx, relation->is_growing ? &relation->fresh : &primary->old, &relation->unsorted, order);
}

void nj_map_layers(const unsigned *from, unsigned from_depth, const unsigned *to, unsigned to_depth, unsigned *layers)
{
    unsigned layer_of[NJ_MAX_ARITY];
    for (unsigned level = 0; level < from_depth; level++) layer_of[from[level]] = level;
    for (unsigned level = 0; level < to_depth; level++) layers[level] = layer_of[to[level]];
}

/* Gives the layer of the primary that each of the index's comes from. */
static void map_layers(const nj_relation *relation, const nj_index *index, unsigned *layers)
{
    nj_map_layers(nj_relation_primary(relation)->columns, relation->arity, index->columns, index->depth, layers);
}

static nj_status copy_from_primary(nj_ctx *cx, const nj_relation *relation, nj_pile *from, const nj_index *index,
                                   nj_pile *to)
{
    unsigned layers[NJ_MAX_ARITY];
    map_layers(relation, index, layers);
    if (from->runs.count) NJ_TRY(nj_pile_heal(cx, from));
    return from->row_count ? nj_pile_reorder(cx, from, layers, to) : NJ_OK;
}

static nj_status require_delta(nj_ctx *cx, const nj_relation *relation, nj_index *index)
{
    if (index->has_delta) return NJ_OK;
    nj_pile *delta = &nj_relation_primary(relation)->delta;
    index->has_delta = delta->row_count; /* an empty delta may be filled with no word to its copies */
    return copy_from_primary(cx, relation, delta, index, &index->delta);
}

static bool begins_with(const nj_index *index, const unsigned *columns, unsigned count)
{
    unsigned level = 0;
    while (level < count && level < index->depth && index->columns[level] == columns[level]) level++;
    return level == count;
}

nj_status nj_relation_index(nj_ctx *cx, nj_relation *relation, const unsigned *columns, unsigned count, nj_age age,
                            nj_index **out)
{
    if (!relation->indexes.count) NJ_TRY(nj_relation_order(cx, relation, columns, count));
    /* An index without all the columns cannot lose a row, and would be made again in every round. */
    unsigned depth = (relation->loses_rows || relation->changes) && age != NJ_DELTA_ROWS ? relation->arity : count;
    nj_index *index = NULL;
    for (size_t i = 0; i < relation->indexes.count && !(index && nj_index_is_ready(index, age)); i++) {
        nj_index *candidate = relation->indexes.items[i];
        if (begins_with(candidate, columns, count) && (nj_index_is_ready(candidate, age) || candidate->depth == depth))
            index = candidate;
    }
    if (!index) {
        unsigned order[NJ_MAX_ARITY];
        complete_order(relation, columns, count, order);
        NJ_TRY(nj_relation_add_index(cx, relation, order, depth, &index));
    }
    *out = index;
    if (age != NJ_OLD_ROWS) NJ_TRY(require_delta(cx, relation, index));
    if (age == NJ_DELTA_ROWS) return NJ_OK;
    index->unread_rows = 0;
    if (!index->has_old)
        NJ_TRY(copy_from_primary(cx, relation, &nj_relation_primary(relation)->old, index, &index->old));
    index->has_old = true;
    return relation->is_growing || relation->changes ? NJ_OK : nj_pile_compact(cx, &index->old);
}

nj_status nj_index_show(nj_ctx *cx, nj_index *index, nj_age age, bool probed, nj_view *view)
{
    view->count = 0;
    if (age != NJ_DELTA_ROWS && index->old.row_count) NJ_TRY(nj_pile_show(cx, &index->old, probed, view));
    if (age != NJ_OLD_ROWS && index->delta.row_count) NJ_TRY(nj_pile_show(cx, &index->delta, probed, view));
    return NJ_OK;
}

static void drop_if_unread(nj_ctx *cx, const nj_relation *relation, nj_index *index, uint64_t row_count)
{
    uint64_t forgiven = nj_relation_primary(relation)->old.row_count / 2 + nj_piece_size(cx, UNREAD_ROWS_FORGIVEN, 0);
    if (index->has_old && index->unread_rows > forgiven) drop_old(cx, index);
    index->unread_rows += row_count;
}

void nj_relation_give_up_secondaries(nj_relation *relation)
{
    for (size_t i = 1; i < relation->indexes.count; i++) relation->indexes.items[i]->unread_rows = INT64_MAX;
}

void nj_relation_touch_delta(nj_ctx *cx, nj_relation *relation)
{
    for (size_t i = 1; i < relation->indexes.count; i++) {
        nj_pile_empty(cx, &relation->indexes.items[i]->delta);
        relation->indexes.items[i]->has_delta = false;
    }
    relation->delta_sample.population = 0;
}

void nj_relation_empty_delta(nj_ctx *cx, nj_relation *relation)
{
    if (!relation->indexes.count) return;
    nj_pile_empty(cx, nj_relation_delta(relation));
    nj_relation_touch_delta(cx, relation);
}

nj_status nj_relation_advance(nj_ctx *cx, nj_relation *relation)
{
    nj_index *primary = nj_relation_primary(relation);
    for (size_t i = 1; i < relation->indexes.count; i++) {
        nj_index *index = relation->indexes.items[i];
        drop_if_unread(cx, relation, index, primary->delta.row_count);
        if (!index->has_old) continue;
        NJ_TRY(require_delta(cx, relation, index));
        NJ_TRY(nj_pile_absorb(cx, &index->old, &index->delta));
    }
    nj_relation_touch_delta(cx, relation);
    NJ_TRY(nj_pile_absorb(cx, &primary->old, &primary->delta));
    if (relation->fresh.runs.count) NJ_TRY(nj_pile_compact(cx, &relation->fresh));
    nj_pile_swap(&primary->delta, &relation->fresh);
    return NJ_OK;
}

nj_status nj_relation_add(nj_ctx *cx, nj_relation *relation, nj_pile *rows)
{
    if (!rows->row_count) return NJ_OK;
    for (size_t i = 0; i < relation->indexes.count; i++) {
        nj_index *index = relation->indexes.items[i];
        if (i) drop_if_unread(cx, relation, index, rows->row_count);
        if (!index->has_old) continue;
        NJ_TRY(i ? copy_from_primary(cx, relation, rows, index, &index->old) : nj_pile_share(cx, &index->old, rows));
        NJ_TRY(nj_pile_settle(cx, &index->old));
    }
    return NJ_OK;
}

static void drop_indexes(nj_ctx *cx, nj_relation *relation, size_t kept)
{
    while (relation->indexes.count > kept) {
        nj_index *index = relation->indexes.items[--relation->indexes.count];
        nj_pile_clear(cx, &index->old);
        nj_pile_clear(cx, &index->delta);
        nj_free(cx, index);
    }
}

void nj_relation_drop_secondaries(nj_ctx *cx, nj_relation *relation)
{
    drop_indexes(cx, relation, 1);
}

nj_status nj_relation_finish(nj_ctx *cx, nj_relation *relation)
{
    relation->is_growing = relation->loses_rows = false;
    for (size_t i = 0; i < relation->indexes.count; i++)
        relation->indexes.items[i]->old.is_lasting = relation->changes != NULL;
    nj_index *primary = nj_relation_primary(relation);
    while (primary && primary->delta.row_count + relation->fresh.row_count) NJ_TRY(nj_relation_advance(cx, relation));
    return NJ_OK;
}

typedef struct striking {
    nj_index *index;
    unsigned layers[NJ_MAX_ARITY];
} striking;

static nj_status strike_reordered(nj_ctx *cx, void *argument, const nj_key *row)
{
    striking *s = argument;
    nj_key reordered[NJ_MAX_ARITY];
    for (unsigned level = 0; level < s->index->depth; level++) reordered[level] = row[s->layers[level]];
    return nj_pile_strike(cx, &s->index->old, reordered);
}

/* The delta of a secondary index serves as scratch. */
static nj_status remove_from_secondary(nj_ctx *cx, nj_relation *relation, nj_index *index, nj_pile *dead)
{
    if (index->depth < relation->arity) drop_old(cx, index); /* other rows may share what is left of a dead one */
    if (!index->has_old) return NJ_OK;
    if (index->old.is_lasting && dead->row_count < nj_piece_size(cx, UNSORTED_STRIKES, 4)) {
        striking s;
        s.index = index;
        map_layers(relation, index, s.layers);
        NJ_TRY(nj_pile_ready(cx, &index->old));
        return nj_pile_each(cx, dead, strike_reordered, &s);
    }
    NJ_TRY(copy_from_primary(cx, relation, dead, index, &index->delta));
    NJ_TRY(nj_pile_remove(cx, &index->old, &index->delta));
    nj_pile_empty(cx, &index->delta);
    return NJ_OK;
}

typedef struct removal {
    nj_relation *relation;
    nj_pile *dead;
} removal;

static nj_status remove_from_index(nj_ctx *cx, void *argument, size_t number)
{
    const removal *job = argument;
    nj_index *index = job->relation->indexes.items[number];
    return number ? remove_from_secondary(cx, job->relation, index, job->dead)
                  : nj_pile_remove(cx, &index->old, job->dead);
}

nj_status nj_relation_remove(nj_ctx *cx, nj_relation *relation, nj_pile *dead)
{
    if (!dead->row_count) return NJ_OK;
    relation->loses_rows = true;
    if (dead->runs.count) NJ_TRY(nj_pile_compact(cx, dead));

    NJ_TRY(nj_pile_remove(cx, &nj_relation_primary(relation)->delta, dead));
    nj_relation_touch_delta(cx, relation);
    removal job = {relation, dead};
    if (relation->changes && dead->row_count >= nj_piece_size(cx, SHARED_REMOVAL_ROWS, 8) && dead->runs.count)
        return nj_parallel_for(cx, relation->indexes.count, remove_from_index, &job);
    for (size_t i = 0; i < relation->indexes.count; i++) NJ_TRY(remove_from_index(cx, &job, i));
    return NJ_OK;
}

nj_status nj_relation_note(nj_ctx *cx, nj_relation *relation, nj_pile *rows, bool are_added)
{
    nj_relation *same = are_added ? &relation->changes->added : &relation->changes->removed;
    nj_relation *opposite = are_added ? &relation->changes->removed : &relation->changes->added;
    if (!rows->row_count) return NJ_OK;
    nj_relation_touch_delta(cx, same);
    nj_relation_touch_delta(cx, opposite);
    return nj_pile_net(cx, rows, nj_relation_delta(same), nj_relation_delta(opposite));
}

nj_status nj_relation_sample(nj_ctx *cx, nj_relation *relation, nj_age age, nj_sample **out)
{
    bool of_delta = age == NJ_DELTA_ROWS;
    nj_sample *sample = *out = of_delta ? &relation->delta_sample : &relation->sample;
    uint64_t count = nj_relation_count(relation, of_delta ? NJ_DELTA_ROWS : NJ_ALL_ROWS);
    if (sample->population && count < 2 * sample->population && sample->population < 2 * count) return NJ_OK;
    nj_sample_start(sample, relation->arity, count);
    const nj_index *primary = nj_relation_primary(relation);
    if (!primary) return nj_sample_offer_rows(cx, sample, &relation->unsorted);
    if (!of_delta) NJ_TRY(nj_sample_offer_pile(cx, sample, &primary->old, primary->columns));
    return nj_sample_offer_pile(cx, sample, &primary->delta, primary->columns);
}

double nj_relation_transposition_share(nj_relation *relation, nj_age age)
{
    const nj_index *primary = nj_relation_primary(relation);
    uint64_t count = primary->old.row_count, measured = relation->measured_rows;
    if (age == NJ_DELTA_ROWS) return nj_transposition_share(&primary->delta);
    if (measured && NJ_MAX(count, measured) - NJ_MIN(count, measured) <= measured / UNMEASURED_SHARE)
        return relation->transposition_share;
    relation->measured_rows = count;
    return relation->transposition_share = nj_transposition_share(&primary->old);
}

void nj_relation_clear(nj_ctx *cx, nj_relation *relation)
{
    relation->measured_rows = 0;
    drop_indexes(cx, relation, 0);
    NJ_VEC_CLEAR(cx, relation->indexes);
    nj_rows_clear(cx, &relation->unsorted);
    nj_pile_clear(cx, &relation->fresh);
    nj_sample_clear(cx, &relation->sample);
    nj_sample_clear(cx, &relation->delta_sample);
}

typedef struct scanning {
    const nj_index *index;
    nj_batch_reader *read;
    void *user;
} scanning;

static nj_status read_in_declared_order(nj_ctx *cx, void *argument, nj_key *const *layers, size_t row_count)
{
    const scanning *scan = argument;
    nj_key *columns[NJ_MAX_ARITY];
    for (unsigned level = 0; level < scan->index->depth; level++) columns[scan->index->columns[level]] = layers[level];
    return scan->read(cx, scan->user, columns, row_count);
}

nj_status nj_relation_scan(nj_ctx *cx, nj_relation *relation, nj_batch_reader *read, void *user)
{
    if (!relation->indexes.count) NJ_TRY(nj_relation_order(cx, relation, NULL, 0));
    nj_index *primary = nj_relation_primary(relation);
    NJ_TRY(nj_pile_compact(cx, &primary->old));
    const nj_run *run = nj_pile_run(&primary->old, 0);
    for (size_t i = 0; i < run->chunks.count; i++)
        NJ_TRY(nj_chunk_scan(cx, run->chunks.items[i], read_in_declared_order, &(scanning){primary, read, user}));
    return NJ_OK;
}
