/* Solves a recursion that passes a column through as a compiler solves dataflow: each key has one growing set, and keys
 * are visited in reverse postorder of their graph until nothing changes. The values are cut into blocks that are solved
 * apart, by any worker, and each block becomes one run of the relation. */
#include "base/pool.h"
#include "exec/engine.h"
#include "exec/flow_graph.h"

#include <assert.h>
#include <stdlib.h>

enum {
    BLOCK_ALIGNMENT = 512,
    VALUES_PER_BLOCK = 1 << 13, /* more blocks hold less at a time, but each walks the graph again */
    MOST_BLOCKS_PER_WORKER = 8,
    GARBAGE_BYTES = 4 << 20
};

typedef struct mask {
    nj_set set;
    bool keep;
} mask;

/* Takes some columns of an atom from a batch of a FLOW's PROJECT. */
typedef struct picker {
    unsigned count;
    int from[NJ_MAX_ARITY]; /* -1 for a constant */
    nj_key constants[NJ_MAX_ARITY];
    const nj_run *run; /* for a mask */
} picker;

typedef struct seed {
    uint32_t vertex;
    nj_set set;
} seed;

typedef struct worklist {
    nj_engine *engine;
    nj_relation *relation;
    unsigned key_length;
    const nj_node *flow;
    NJ_VEC(picker) pickers; /* the source, the head and the masks */
    nj_rows key_rows;
    nj_run keys;                /* each with a zero after it */
    NJ_VEC(uint32_t) first_key; /* by chunk */
    NJ_VEC(mask) masks;
    nj_flow_graph graph;
    NJ_VEC(seed) seeds;
    NJ_VEC(nj_key) block_starts;
    nj_run *runs;
} worklist;

static nj_status add_picker(worklist *w, const nj_node *atom, const unsigned *columns, unsigned count,
                            const nj_run *run)
{
    const nj_node *vars = w->flow->children[3]->children[0];
    picker p = {.count = count, .run = run};
    for (unsigned i = 0; i < count; i++) {
        p.from[i] = -1;
        p.constants[i] = atom->children[columns[i]]->arg;
        for (uint32_t j = 0; j < vars->count; j++)
            if (vars->children[j] == atom->children[columns[i]]) p.from[i] = (int)j;
    }
    return NJ_PUSH(w->engine->cx, w->pickers, p);
}

static nj_status add_mask_picker(worklist *w, const nj_node *atom, const nj_node *passed)
{
    static const nj_run no_rows = {0};
    unsigned columns[NJ_MAX_ARITY], count = 0, leaf = 0;
    for (unsigned column = 0; column < atom->count; column++)
        if (atom->children[column] == passed)
            leaf = column;
        else if (atom->children[column]->op != NJ_ANY)
            columns[count++] = column;
    columns[count] = leaf;
    nj_engine *engine = w->engine;
    nj_index *index = NULL;
    NJ_TRY(nj_relation_index(engine->cx, engine->relations[atom->arg], columns, count + 1, NJ_ALL_ROWS, &index));
    NJ_TRY(nj_pile_compact(engine->cx, &index->old));
    NJ_TRY(nj_index_show(engine->cx, index, NJ_ALL_ROWS, true, &engine->view));
    return add_picker(w, atom, columns, count, engine->view.count ? engine->view.items[0] : &no_rows);
}

static nj_status scan_flows(worklist *w, const nj_node *stratum, nj_batch_reader *read)
{
    const nj_index *primary = nj_relation_primary(w->relation);
    assert(primary);
    const unsigned *columns = primary->columns;
    for (uint32_t i = 1; i < stratum->count; i++) {
        const nj_node *flow = w->flow = stratum->children[i], *masks = flow->op == NJ_FLOW ? flow->children[2] : NULL;
        nj_part *edges = NULL;
        if (!masks) continue;
        NJ_TRY(nj_part_compute(w->engine, flow->children[3], &edges));
        w->pickers.count = 0;
        NJ_TRY(add_picker(w, flow->children[1], columns, w->key_length, NULL));
        NJ_TRY(add_picker(w, flow->children[0], columns, w->key_length, NULL));
        for (uint32_t j = 0; j < masks->count; j++) {
            const nj_node *literal = masks->children[j];
            NJ_TRY(add_mask_picker(w, nj_core_of(literal), flow->children[0]->children[flow->arg]));
        }
        NJ_TRY(nj_relation_scan(w->engine->cx, &edges->relation, read, w));
    }
    return NJ_OK;
}

static void pick(const picker *p, nj_key *const *columns, size_t row, nj_key *out)
{
    for (unsigned i = 0; i < p->count; i++) out[i] = p->from[i] < 0 ? p->constants[i] : columns[p->from[i]][row];
}

static nj_status list_keys(nj_ctx *cx, void *argument, nj_key *const *columns, size_t row_count)
{
    static const nj_key zeros[NJ_BATCH_ROWS] = {0};
    worklist *w = argument;
    for (const picker *p = w->pickers.items; p < w->pickers.items + 2; p++) {
        const nj_key *picked[NJ_MAX_ARITY];
        bool has_constants = false;
        for (unsigned i = 0; i < p->count; i++) has_constants |= p->from[i] < 0;
        picked[p->count] = zeros;
        for (size_t row = 0; row < (has_constants ? row_count : 1); row++) {
            for (unsigned i = 0; i < p->count; i++)
                picked[i] = p->from[i] < 0 ? &p->constants[i] : columns[p->from[i]] + row;
            NJ_TRY(nj_rows_append(cx, &w->key_rows, picked, has_constants ? 1 : row_count));
        }
    }
    return NJ_OK;
}

static bool find_key(const worklist *w, const nj_key *key, uint32_t *number)
{
    nj_place place = {0, 0};
    if (!nj_run_locate(&w->keys, key, w->key_length, &place)) return false;
    *number = w->first_key.items[place.chunk] + place.node;
    return true;
}

static nj_status list_edges(nj_ctx *cx, void *argument, nj_key *const *columns, size_t row_count)
{
    worklist *w = argument;
    nj_key key[NJ_MAX_ARITY];
    for (size_t row = 0; row < row_count; row++) {
        nj_edge edge = {.first_mask = (uint32_t)w->masks.count};
        bool is_open = true;
        for (size_t i = 2; i < w->pickers.count && is_open; i++) {
            pick(&w->pickers.items[i], columns, row, key);
            mask m = {nj_run_children(w->pickers.items[i].run, key, w->pickers.items[i].count),
                      w->flow->children[2]->children[i - 2]->op != NJ_NOT};
            if (m.set.count) NJ_TRY(NJ_PUSH(cx, w->masks, m));
            is_open = m.set.count || !m.keep;
        }
        edge.mask_count = (uint32_t)w->masks.count - edge.first_mask;
        pick(&w->pickers.items[0], columns, row, key);
        find_key(w, key, &edge.from);
        pick(&w->pickers.items[1], columns, row, key);
        find_key(w, key, &edge.to);
        if (is_open) NJ_TRY(NJ_PUSH(cx, w->graph.edges, edge));
    }
    return NJ_OK;
}

static nj_status build_graph(worklist *w, const nj_node *stratum)
{
    nj_ctx *cx = w->engine->cx;
    NJ_TRY(scan_flows(w, stratum, list_keys));
    if (w->key_rows.count > UINT32_MAX / NJ_MAX(w->pickers.count, 1))
        return nj_fail(cx, NJ_NOMEM, "limit",
                       "the graph of a recursion has too many edges; disable the rewrite use-worklist");
    NJ_TRY(nj_run_from_rows(cx, &w->key_rows, NULL, w->key_length + 1, &w->keys));
    NJ_TRY(nj_run_build_directory(cx, &w->keys));
    for (size_t i = 0; i < w->keys.chunks.count; i++) {
        NJ_TRY(NJ_PUSH(cx, w->first_key, w->graph.key_count));
        w->graph.key_count += nj_chunk_leaf_count(w->keys.chunks.items[i]);
    }
    NJ_TRY(scan_flows(w, stratum, list_edges));
    return nj_flow_graph_arrange(cx, &w->graph);
}

/* Lists the first rows by vertex. Those whose key is on no edge are already complete, and go to `apart`. */
static nj_status list_seeds(worklist *w, const nj_run *first_rows, nj_builder *apart)
{
    nj_ctx *cx = w->engine->cx;
    for (size_t i = 0; i < first_rows->chunks.count; i++) {
        nj_leaf_walk walk;
        nj_leaf_walk_init(&walk, first_rows->chunks.items[i]);
        for (uint32_t leaf = 0, key = 0; leaf < nj_chunk_leaf_count(walk.chunk); leaf++) {
            nj_set set = nj_leaf_walk_to(&walk, leaf);
            NJ_TRY(find_key(w, walk.prefix, &key) ? NJ_PUSH(cx, w->seeds, (seed){w->graph.vertex_of[key], set})
                                                  : nj_builder_add(cx, apart, walk.prefix, &set));
        }
    }
    return nj_builder_cut(cx, apart);
}

static int by_key(const void *a, const void *b)
{
    return (*(const nj_key *)a > *(const nj_key *)b) - (*(const nj_key *)a < *(const nj_key *)b);
}

static nj_status cut_blocks(worklist *w)
{
    nj_ctx *cx = w->engine->cx;
    nj_sample *sample = NULL;
    unsigned column = nj_relation_primary(w->relation)->columns[w->key_length];
    nj_degree degree;
    NJ_TRY(nj_relation_sample(cx, w->relation, NJ_DELTA_ROWS, &sample));
    NJ_TRY(nj_sample_degree(cx, sample, &column, 1, &degree));
    size_t worker_count = nj_worker_count(cx), count = sample->keys.count / sample->arity;
    size_t each = (size_t)((double)sample->population / degree.mean) / (VALUES_PER_BLOCK * worker_count);
    size_t block_count = nj_piece_size(cx, worker_count * NJ_MIN(each + 1, MOST_BLOCKS_PER_WORKER), 3), kept = 1;
    NJ_TRY(NJ_RESERVE(cx, w->block_starts, count + block_count));
    nj_key *starts = w->block_starts.items, *values = starts + block_count;
    for (size_t i = 0; i < count; i++) values[i] = sample->keys.items[i * sample->arity + column];
    qsort(values, count, sizeof *values, by_key);
    starts[0] = INT64_MIN;
    for (size_t i = 1; count && i < block_count; i++) {
        starts[kept] = values[i * count / block_count] & -(nj_key)nj_piece_size(cx, BLOCK_ALIGNMENT, 1);
        kept += starts[kept] > starts[kept - 1] && starts[kept] > values[0];
    }
    w->block_starts.count = kept;
    return NJ_OK;
}

typedef struct vertex_state {
    nj_set set;
    uint64_t changed_at, visited_at;
} vertex_state;

typedef struct solver {
    nj_ctx *cx;
    const worklist *w;
    vertex_state *vertices;
    uint64_t *waiting, clock; /* a bit per vertex */
    nj_arena sets, temporary;
    size_t stored_bytes, live_bytes;
    NJ_VEC(nj_set) inputs;
    nj_accumulator accumulator;
    nj_builder builder;
} solver;

static nj_status store(solver *s, nj_set *set)
{
    nj_packing packing = nj_leaf_packing(s->cx, set, nj_narrow_base(nj_set_first(set)));
    if (packing.cell_count > NJ_CELL_MASK)
        return nj_fail(s->cx, NJ_NOMEM, "limit", "the rows that share a key exceed 4 GB");
    nj_narrow *cells = nj_arena_alloc(&s->sets, 4 * packing.cell_count + NJ_SLACK_BYTES);
    if (!cells) return NJ_NOMEM;
    nj_arena_give_back(&s->sets, NJ_SLACK_BYTES); /* the next set may have the slack */
    nj_leaf_pack(s->cx, set, &packing, cells);
    *set = nj_leaf_in_cells(cells, packing.base, packing.form << NJ_FORM_SHIFT, (uint32_t)packing.cell_count);
    s->stored_bytes += 4 * packing.cell_count;
    return NJ_OK;
}

/* On a cycle sets are replaced as they grow. Once the old ones outweigh the rest, the rest move to fresh memory. */
static nj_status collect_garbage(solver *s)
{
    nj_arena old = s->sets;
    nj_status rc = NJ_OK;
    s->sets = (nj_arena){.cx = s->cx};
    s->stored_bytes = 0;
    for (uint32_t v = 0; v < s->w->graph.vertex_count && rc == NJ_OK; v++)
        if (s->vertices[v].set.count) rc = store(s, &s->vertices[v].set);
    nj_arena_clear(&old);
    s->live_bytes = s->stored_bytes;
    return rc;
}

/* Unites `inputs` into the vertex's set. With `are_stored`, a lone input is shared rather than copied. */
static nj_status grow(solver *s, uint32_t v, bool are_stored)
{
    vertex_state *state = &s->vertices[v];
    const nj_flow_graph *graph = &s->w->graph;
    nj_set set = state->set;
    if (set.count) NJ_TRY(NJ_PUSH(s->cx, s->inputs, set));
    NJ_TRY(nj_accumulate(s->cx, &s->accumulator, s->inputs.items, s->inputs.count, NULL, 0, &set));
    if (set.count == state->set.count) return NJ_OK;
    size_t same = 0;
    while (same < s->inputs.count && s->inputs.items[same].count < set.count) same++;
    if (are_stored && same < s->inputs.count)
        set = s->inputs.items[same];
    else
        NJ_TRY(store(s, &set));
    s->live_bytes += nj_set_bytes(&set) - (state->set.count ? nj_set_bytes(&state->set) : 0);
    state->set = set;
    state->changed_at = ++s->clock;
    for (uint32_t i = graph->first_out[v]; i < graph->first_out[v + 1]; i++)
        s->waiting[graph->successors[i] / 64] |= UINT64_C(1) << graph->successors[i] % 64;
    return s->stored_bytes > 3 * s->live_bytes + nj_piece_size(s->cx, GARBAGE_BYTES, 0) ? collect_garbage(s) : NJ_OK;
}

static nj_status visit(solver *s, uint32_t v)
{
    const nj_flow_graph *graph = &s->w->graph;
    bool are_stored = true;
    s->waiting[v / 64] &= ~(UINT64_C(1) << v % 64);
    s->inputs.count = 0;
    for (const nj_edge *edge = graph->edges.items + graph->first_in[v];
         edge < graph->edges.items + graph->first_in[v + 1]; edge++) {
        const vertex_state *from = &s->vertices[edge->from];
        if (from->changed_at <= s->vertices[v].visited_at) continue;
        nj_set set = from->set;
        void *buffer = edge->mask_count ? nj_arena_alloc(&s->temporary, nj_set_bytes(&set)) : NULL;
        if (edge->mask_count && !buffer) return NJ_NOMEM;
        for (uint32_t i = edge->first_mask; i < edge->first_mask + edge->mask_count; i++)
            set = s->cx->host->kernels->filter(&set, &s->w->masks.items[i].set, s->w->masks.items[i].keep, buffer);
        if (!set.count) continue;
        are_stored &= set.count == from->set.count;
        NJ_TRY(NJ_PUSH(s->cx, s->inputs, set.count == from->set.count ? from->set : set));
    }
    s->vertices[v].visited_at = s->clock;
    if (s->inputs.count) NJ_TRY(grow(s, v, are_stored));
    nj_arena_reset(&s->temporary);
    return NJ_OK;
}

static bool is_waiting(const solver *s, uint32_t v)
{
    return s->waiting[v / 64] >> v % 64 & 1;
}

/* Sweeps each component until it is quiet, forwards and backwards in turn, as sets may have to travel either way. */
static nj_status solve(solver *s)
{
    const nj_flow_graph *graph = &s->w->graph;
    for (uint32_t start = 0, end = 0; start < graph->vertex_count; start = end) {
        end = graph->component_end[start];
        for (bool busy = true, forwards = true; busy; forwards = !forwards) {
            busy = false;
            for (uint32_t i = start; i < end; i++) {
                uint32_t v = forwards ? i : end - 1 - (i - start);
                if (!s->waiting[v / 64]) i += forwards ? 63 - v % 64 : v % 64;
                if (!is_waiting(s, v)) continue;
                NJ_TRY(visit(s, v));
                busy = end - start > 1;
            }
            NJ_TRY(nj_check_interrupt(s->cx));
        }
    }
    return NJ_OK;
}

static nj_status plant_seeds(solver *s, nj_key low, nj_key high)
{
    const seed *seeds = s->w->seeds.items;
    for (size_t i = 0; i < s->w->seeds.count; i++) {
        bool is_bitmap = nj_set_form(&seeds[i].set) == NJ_BITMAP;
        void *buffer = is_bitmap ? nj_arena_alloc(&s->temporary, nj_set_bytes(&seeds[i].set)) : NULL;
        if (is_bitmap && !buffer) return NJ_NOMEM;
        nj_set set = s->cx->host->kernels->clip(&seeds[i].set, low, high, buffer);
        if (set.count) NJ_TRY(NJ_PUSH(s->cx, s->inputs, set));
        if (!s->inputs.count || (i + 1 < s->w->seeds.count && seeds[i + 1].vertex == seeds[i].vertex)) continue;
        NJ_TRY(grow(s, seeds[i].vertex, false));
        s->inputs.count = 0;
        nj_arena_reset(&s->temporary);
    }
    return NJ_OK;
}

static nj_status write_block(solver *s, nj_run *run)
{
    const worklist *w = s->w;
    NJ_TRY(nj_builder_start(s->cx, &s->builder, w->key_length + 1, run));
    for (size_t i = 0; i < w->keys.chunks.count; i++) {
        nj_leaf_walk walk;
        nj_leaf_walk_init(&walk, w->keys.chunks.items[i]);
        for (uint32_t leaf = 0; leaf < nj_chunk_leaf_count(walk.chunk); leaf++) {
            const nj_set *set = &s->vertices[w->graph.vertex_of[w->first_key.items[i] + leaf]].set;
            if (!set->count) continue;
            nj_leaf_walk_to(&walk, leaf);
            NJ_TRY(nj_builder_add(s->cx, &s->builder, walk.prefix, set));
        }
    }
    return nj_builder_cut(s->cx, &s->builder);
}

static nj_status solve_block(nj_ctx *cx, void *argument, size_t block)
{
    const worklist *w = argument;
    solver s = {.cx = cx, .w = w, .sets.cx = cx, .temporary.cx = cx};
    nj_key high = block + 1 < w->block_starts.count ? w->block_starts.items[block + 1] - 1 : INT64_MAX;
    s.vertices = nj_alloc_zeroed(cx, w->graph.vertex_count, sizeof *s.vertices);
    s.waiting = nj_alloc_zeroed(cx, w->graph.vertex_count / 64 + 1, sizeof *s.waiting);
    nj_status rc = s.vertices && s.waiting ? plant_seeds(&s, w->block_starts.items[block], high) : NJ_NOMEM;
    if (rc == NJ_OK) rc = solve(&s);
    if (rc == NJ_OK) rc = write_block(&s, &w->runs[block]);
    nj_free(cx, s.vertices);
    nj_free(cx, s.waiting);
    nj_free(cx, s.inputs.items);
    nj_arena_clear(&s.sets);
    nj_arena_clear(&s.temporary);
    nj_accumulator_clear(cx, &s.accumulator);
    nj_builder_clear(cx, &s.builder);
    return rc;
}

static nj_status sort_seeds(nj_ctx *cx, worklist *w)
{
    uint32_t *ends = nj_alloc_zeroed(cx, (size_t)w->graph.vertex_count + 1, sizeof *ends);
    seed *sorted = nj_alloc(cx, w->seeds.count, sizeof *sorted);
    bool has_memory = ends && sorted;
    if (has_memory) {
        for (size_t i = 0; i < w->seeds.count; i++) ends[w->seeds.items[i].vertex]++;
        for (uint32_t v = 0; v < w->graph.vertex_count; v++) ends[v + 1] += ends[v];
        for (size_t i = 0; i < w->seeds.count; i++) sorted[--ends[w->seeds.items[i].vertex]] = w->seeds.items[i];
        seed *unsorted = w->seeds.items;
        w->seeds.items = sorted;
        w->seeds.capacity = w->seeds.count;
        sorted = unsorted;
    }
    nj_free(cx, ends);
    nj_free(cx, sorted);
    return has_memory ? NJ_OK : NJ_NOMEM;
}

/* Ranks each key by the longest path of components that leads to it. */
static nj_status rank_keys(worklist *w, nj_ranks *ranks, nj_builder *builder, nj_rank *by_vertex)
{
    nj_ctx *cx = w->engine->cx;
    const nj_flow_graph *graph = &w->graph;
    nj_ranks_clear(cx, ranks);
    ranks->highest = 1;
    for (uint32_t start = 0, end = 0; start < graph->vertex_count; start = end) {
        nj_rank rank = 1;
        end = graph->component_end[start];
        for (uint32_t i = graph->first_in[start]; i < graph->first_in[end]; i++)
            rank = NJ_MAX(rank, by_vertex[graph->edges.items[i].from] + 1);
        for (uint32_t v = start; v < end; v++) by_vertex[v] = rank;
        ranks->highest = NJ_MAX(ranks->highest, rank);
    }
    NJ_TRY(nj_builder_start(cx, builder, w->key_length + 1, &ranks->by_key));
    for (size_t i = 0; i < w->keys.chunks.count; i++) {
        nj_leaf_walk walk;
        nj_leaf_walk_init(&walk, w->keys.chunks.items[i]);
        for (uint32_t leaf = 0; leaf < nj_chunk_leaf_count(walk.chunk); leaf++) {
            nj_set rank = {NULL, by_vertex[graph->vertex_of[w->first_key.items[i] + leaf]], 1, NJ_INTERVAL};
            nj_leaf_walk_to(&walk, leaf);
            NJ_TRY(nj_builder_add(cx, builder, walk.prefix, &rank));
        }
    }
    return nj_builder_cut(cx, builder);
}

static nj_status run(worklist *w, const nj_node *stratum, nj_builder *apart)
{
    nj_ctx *cx = w->engine->cx;
    nj_index *primary = nj_relation_primary(w->relation);
    nj_relation_drop_secondaries(cx, w->relation);
    NJ_TRY(nj_pile_absorb(cx, &primary->delta, &primary->old));
    NJ_TRY(nj_pile_compact(cx, &primary->delta));
    NJ_TRY(build_graph(w, stratum));
    NJ_TRY(cut_blocks(w));
    size_t block_count = w->block_starts.count;
    if (!(w->runs = nj_alloc_zeroed(cx, block_count + 1, sizeof *w->runs))) return NJ_NOMEM;
    NJ_TRY(nj_builder_start(cx, apart, primary->depth, &w->runs[block_count]));
    NJ_TRY(list_seeds(w, primary->delta.runs.items, apart));
    NJ_TRY(sort_seeds(cx, w));
    NJ_TRY(nj_parallel_for(cx, block_count, solve_block, w));
    nj_pile_empty(cx, &primary->delta);
    for (size_t i = 0; i <= block_count; i++) NJ_TRY(nj_pile_take_run(cx, &primary->old, &w->runs[i]));
    if (!w->relation->changes || !w->relation->changes->ranks || !w->graph.vertex_count) return NJ_OK;
    nj_rank *by_vertex = nj_alloc_zeroed(cx, w->graph.vertex_count, sizeof *by_vertex);
    nj_status rc = by_vertex ? rank_keys(w, w->relation->changes->ranks, apart, by_vertex) : NJ_NOMEM;
    nj_free(cx, by_vertex);
    return rc;
}

nj_status nj_run_worklist(nj_engine *engine, const nj_node *stratum, nj_relation *relation)
{
    if (!nj_relation_count(relation, NJ_DELTA_ROWS)) return NJ_OK;
    nj_ctx *cx = engine->cx;
    worklist w = {
        .engine = engine, .relation = relation, .key_length = relation->arity - 1, .key_rows.arity = relation->arity};
    nj_builder apart = {0};
    nj_status rc = run(&w, stratum, &apart);
    nj_builder_clear(cx, &apart);
    nj_rows_clear(cx, &w.key_rows);
    nj_run_clear(cx, &w.keys);
    nj_flow_graph_clear(cx, &w.graph);
    nj_runs_free(cx, w.runs, w.block_starts.count + 1);
    nj_free(cx, w.pickers.items);
    nj_free(cx, w.first_key.items);
    nj_free(cx, w.masks.items);
    nj_free(cx, w.seeds.items);
    nj_free(cx, w.block_starts.items);
    return rc;
}
