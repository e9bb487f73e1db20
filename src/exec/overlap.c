/* Computes a GROUP that counts shared elements: for each set of one side, the counting accumulator adds up the other
 * side's sets under each of its elements. Pairs below the threshold never reach memory. */
#include "exec/overlap.h"

#include "base/pool.h"
#include "store/counter.h"

enum { TASKS_PER_WORKER = 16 };

typedef struct tallier {
    nj_counter counter;
    nj_builder builder;
    NJ_VEC(nj_key) keys;
    NJ_VEC(nj_set) terms;
    NJ_VEC(uint32_t) breaks;
    char apart[64];
} tallier;

typedef struct stretch {
    const nj_chunk *chunk;
    uint32_t first, end; /* nodes of its first layer */
} stretch;

typedef struct overlap {
    const nj_run *holders; /* of each element */
    nj_key least;
    bool stops_counting;
    NJ_VEC(stretch) stretches;
    nj_run *results; /* by stretch */
    tallier *talliers;
} overlap;

/* The rows are (set, partner, count). */
static nj_status add_counts(nj_ctx *cx, tallier *t, nj_key set, size_t count)
{
    NJ_TRY(NJ_RESERVE(cx, t->keys, count + NJ_COLUMN_SLACK));
    NJ_TRY(NJ_RESERVE(cx, t->breaks, count + NJ_COLUMN_SLACK));
    nj_fill_keys(t->keys.items, count, set);
    for (size_t i = 0; i < count; i++) t->breaks.items[i] = i > 0;
    return nj_builder_add_rows(cx, &t->builder,
                               (nj_key *[]){t->keys.items, t->counter.keys.items, t->counter.counts.items},
                               t->breaks.items, count);
}

static nj_status count_set(nj_ctx *cx, const overlap *o, tallier *t, nj_key set, const nj_set *elements)
{
    if (elements->count < o->least) return NJ_OK;
    NJ_TRY(NJ_RESERVE(cx, t->keys, elements->count));
    NJ_TRY(NJ_RESERVE(cx, t->terms, elements->count));
    size_t count = cx->host->kernels->read(elements, &(uint64_t){0}, t->keys.items, elements->count), term_count = 0;
    for (size_t i = 0; i < count; i++) {
        t->terms.items[term_count] = nj_run_children(o->holders, &t->keys.items[i], 1);
        term_count += t->terms.items[term_count].count != 0;
    }
    nj_set partners = {0};
    NJ_TRY(
        nj_count_sets(cx, &t->counter, t->terms.items, term_count, (uint64_t)o->least, !o->stops_counting, &partners));
    if (!partners.count) return NJ_OK;
    if (o->stops_counting) return nj_builder_add(cx, &t->builder, (nj_key[]){set, o->least}, &partners);
    return add_counts(cx, t, set, partners.count);
}

static nj_status count_stretch(nj_ctx *cx, void *argument, size_t index)
{
    const overlap *o = argument;
    const stretch *s = &o->stretches.items[index];
    tallier *t = &o->talliers[cx->worker];
    nj_set sets = nj_chunk_keys(s->chunk, 0);
    NJ_TRY(nj_builder_start(cx, &t->builder, 3, &o->results[index]));
    for (uint32_t node = s->first; node < s->end; node++) {
        nj_set elements = nj_chunk_children(s->chunk, 1, node);
        NJ_TRY(nj_check_interrupt(cx));
        NJ_TRY(count_set(cx, o, t, nj_array_at(&sets, node), &elements));
    }
    return nj_builder_cut(cx, &t->builder);
}

static nj_status count_all(nj_ctx *cx, overlap *o, const nj_run *members, nj_run *out)
{
    uint64_t step = members->root_count / ((uint64_t)TASKS_PER_WORKER * nj_worker_count(cx)) + 1;
    for (size_t i = 0; i < members->chunks.count; i++)
        for (uint64_t first = 0, end = members->chunks.items[i]->layers[0].count; first < end; first += step)
            NJ_TRY(NJ_PUSH(cx, o->stretches,
                           (stretch){members->chunks.items[i], (uint32_t)first, (uint32_t)NJ_MIN(first + step, end)}));
    if (!(o->results = nj_alloc_zeroed(cx, o->stretches.count, sizeof *o->results))) return NJ_NOMEM;
    NJ_TRY(nj_parallel_for(cx, o->stretches.count, count_stretch, o));
    return nj_run_extend(cx, out, o->results, o->stretches.count);
}

nj_status nj_count_overlaps(nj_ctx *cx, const nj_run *members, nj_run *holders, nj_key least, bool stops_counting,
                            nj_run *out)
{
    overlap o = {.holders = holders, .least = least, .stops_counting = stops_counting};
    NJ_TRY(nj_run_build_directory(cx, holders));
    if (!(o.talliers = nj_alloc_zeroed(cx, nj_worker_count(cx), sizeof *o.talliers))) return NJ_NOMEM;
    nj_status rc = count_all(cx, &o, members, out);
    for (tallier *t = o.talliers; t < o.talliers + nj_worker_count(cx); t++) {
        nj_counter_clear(cx, &t->counter);
        nj_builder_clear(cx, &t->builder);
        NJ_VEC_CLEAR(cx, t->keys);
        NJ_VEC_CLEAR(cx, t->terms);
        NJ_VEC_CLEAR(cx, t->breaks);
    }
    nj_runs_free(cx, o.results, o.stretches.count);
    NJ_VEC_CLEAR(cx, o.stretches);
    nj_free(cx, o.talliers);
    return rc;
}

nj_status nj_compute_in_order(nj_engine *engine, const nj_node *project, nj_run **out)
{
    nj_part *part = NULL;
    nj_index *index = NULL;
    unsigned columns[NJ_MAX_ARITY];
    *out = NULL;
    NJ_TRY(nj_part_compute(engine, project, &part));
    if (!nj_relation_count(&part->relation, NJ_ALL_ROWS)) return NJ_OK;
    for (unsigned i = 0; i < part->relation.arity; i++) columns[i] = i;
    NJ_TRY(nj_relation_index(engine->cx, &part->relation, columns, part->relation.arity, NJ_ALL_ROWS, &index));
    NJ_TRY(nj_pile_compact(engine->cx, &index->old));
    *out = index->old.runs.items;
    return NJ_OK;
}

nj_status nj_compute_overlap(nj_engine *engine, nj_part *part)
{
    nj_ctx *cx = engine->cx;
    const nj_node *sides[2], *limits = part->node->children[5];
    nj_run *members = NULL, *holders = NULL, pairs = {0};
    nj_shared_sides(part->node, sides);
    NJ_TRY(nj_compute_in_order(engine, sides[0], &members));
    if (members) NJ_TRY(nj_compute_in_order(engine, sides[1], &holders));
    if (!holders) return NJ_OK;
    bool stops = limits->count == 2;
    nj_status rc = nj_count_overlaps(cx, members, holders, limits->children[0]->arg, stops, &pairs);
    if (rc == NJ_OK && pairs.row_count)
        rc = nj_relation_order(cx, &part->relation, (unsigned[]){0, 1 + stops, 2 - stops}, 3);
    if (rc == NJ_OK && pairs.row_count) rc = nj_pile_take_run(cx, &nj_relation_primary(&part->relation)->old, &pairs);
    nj_run_clear(cx, &pairs);
    return rc;
}
