/* Ids say nothing of order, so the distinct symbols and records of an output are sorted once by content. Rows are then
 * sorted as integers, with ranks in place of ids. */
#include "io/sorted.h"

#include "base/pool.h"
#include "value/walk.h"

/* The values of one type that occur in the output. */
typedef struct ranking {
    const nj_type *type;
    size_t word_count;
    _Atomic uint64_t *present; /* a bit per id */
    uint32_t *before;          /* per word: the bits set in earlier ones */
    uint32_t *ranks;           /* per bit that is set */
    nj_key *keys;              /* by rank */
} ranking;

typedef struct resorting {
    const nj_file *file;
    const nj_run *run;
    const unsigned *columns;
    const nj_values *values;
    unsigned arity, ranking_count;
    unsigned layer_of[NJ_MAX_ARITY];              /* by column */
    ranking *rankings, *ranking_of[NJ_MAX_ARITY]; /* by column; NULL for numbers */
    nj_rows *rows;                                /* by worker */
    nj_batch_reader *step;                        /* what workers are doing with each batch */
    nj_batch_reader *read;
    void *user;
} resorting;

static nj_status scan_run(nj_ctx *cx, const nj_run *run, nj_batch_reader *read, void *user)
{
    for (size_t i = 0; i < run->chunks.count; i++) NJ_TRY(nj_chunk_scan(cx, run->chunks.items[i], read, user));
    return NJ_OK;
}

static nj_status scan_chunk(nj_ctx *cx, void *job, size_t index)
{
    const resorting *r = job;
    return nj_chunk_scan(cx, r->run->chunks.items[index], r->step, job);
}

static nj_status for_each_batch(nj_ctx *cx, resorting *r, nj_batch_reader *step)
{
    r->step = step;
    return nj_parallel_for(cx, r->run->chunks.count, scan_chunk, r);
}

static nj_status mark_present(nj_ctx *cx, void *user, nj_key *const *layers, size_t row_count)
{
    const resorting *r = user;
    for (unsigned column = 0; column < r->arity; column++) {
        const ranking *ranked = r->ranking_of[column];
        for (size_t row = 0; ranked && row < row_count; row++) {
            uint64_t id = (uint64_t)layers[r->layer_of[column]][row], bit = UINT64_C(1) << id % 64;
            if (id / 64 >= ranked->word_count) return nj_fail_not_a_value(cx, ranked->type, (nj_key)id);
            if (!(atomic_load_explicit(&ranked->present[id / 64], memory_order_relaxed) & bit))
                atomic_fetch_or_explicit(&ranked->present[id / 64], bit, memory_order_relaxed);
        }
    }
    return NJ_OK;
}

static uint32_t *rank_of(const ranking *ranked, nj_key key)
{
    uint64_t id = (uint64_t)key, word = atomic_load_explicit(&ranked->present[id / 64], memory_order_relaxed);
    return &ranked->ranks[ranked->before[id / 64] + nj_count_ones(word & ((UINT64_C(1) << id % 64) - 1))];
}

static nj_status rank_values(nj_ctx *cx, const nj_values *values, ranking *ranked)
{
    uint32_t count = 0;
    for (size_t i = 0; i < ranked->word_count; i++) {
        ranked->before[i] = count;
        count += nj_count_ones(atomic_load_explicit(&ranked->present[i], memory_order_relaxed));
    }
    ranked->keys = nj_alloc(cx, count, sizeof(nj_key) + sizeof(uint32_t));
    if (!ranked->keys) return NJ_NOMEM;
    ranked->ranks = (uint32_t *)(ranked->keys + count);
    nj_key *next = ranked->keys;
    for (size_t i = 0; i < ranked->word_count; i++)
        for (uint64_t word = atomic_load_explicit(&ranked->present[i], memory_order_relaxed); word; word &= word - 1)
            *next++ = (nj_key)i * 64 + __builtin_ctzll(word);
    for (uint32_t i = 0; ranked->type->kind == NJ_SYMBOL && i < count; i++)
        if (!nj_symbol_exists(values, ranked->keys[i])) return nj_fail_not_a_value(cx, ranked->type, ranked->keys[i]);
    NJ_TRY(nj_values_sort(cx, values, ranked->type, ranked->keys, count));
    for (uint32_t rank = 0; rank < count; rank++) *rank_of(ranked, ranked->keys[rank]) = rank;
    return NJ_OK;
}

static nj_status add_ranked_rows(nj_ctx *cx, void *user, nj_key *const *layers, size_t row_count)
{
    const resorting *r = user;
    const nj_key *columns[NJ_MAX_ARITY];
    for (unsigned column = 0; column < r->arity; column++) {
        nj_key *keys = layers[r->layer_of[column]];
        const ranking *ranked = r->ranking_of[column];
        for (size_t row = 0; ranked && row < row_count; row++) keys[row] = *rank_of(ranked, keys[row]);
        columns[column] = keys;
    }
    return nj_rows_append(cx, &r->rows[cx->worker], columns, row_count);
}

static nj_status read_unranked(nj_ctx *cx, void *user, nj_key *const *columns, size_t row_count)
{
    const resorting *r = user;
    for (unsigned column = 0; column < r->arity; column++) {
        const ranking *ranked = r->ranking_of[column];
        for (size_t row = 0; ranked && row < row_count; row++)
            columns[column][row] = ranked->keys[columns[column][row]];
    }
    return r->read(cx, r->user, columns, row_count);
}

static nj_status choose_ranking(nj_ctx *cx, resorting *r, unsigned column)
{
    const nj_type *type = r->file->directive->columns[column].type;
    if (nj_kind_is_numeric(type->kind)) return NJ_OK;
    if (type->kind == NJ_SYMBOL) type = nj_primitive_type(NJ_SYMBOL);
    ranking *ranked = r->rankings;
    while (ranked < r->rankings + r->ranking_count && ranked->type != type) ranked++;
    r->ranking_of[column] = ranked;
    if (ranked->type) return NJ_OK;
    r->ranking_count++;
    *ranked = (ranking){.type = type, .word_count = nj_values_id_limit(r->values, type->kind) / 64 + 1};
    ranked->present = nj_alloc_zeroed(cx, ranked->word_count, sizeof(uint64_t) + sizeof(uint32_t));
    if (!ranked->present) return NJ_NOMEM;
    ranked->before = (uint32_t *)(ranked->present + ranked->word_count);
    return NJ_OK;
}

static nj_status resort(nj_ctx *cx, resorting *r, nj_run *sorted)
{
    unsigned as_declared[NJ_MAX_ARITY];
    for (unsigned column = 0; column < r->arity; column++) {
        as_declared[column] = r->layer_of[r->columns[column]] = column;
        NJ_TRY(choose_ranking(cx, r, column));
    }
    if (r->ranking_count) NJ_TRY(for_each_batch(cx, r, mark_present));
    for (unsigned i = 0; i < r->ranking_count; i++) NJ_TRY(rank_values(cx, r->values, &r->rankings[i]));
    for (unsigned worker = 0; worker < nj_worker_count(cx); worker++) r->rows[worker].arity = r->arity;
    NJ_TRY(for_each_batch(cx, r, add_ranked_rows));
    for (unsigned worker = 1; worker < nj_worker_count(cx); worker++)
        NJ_TRY(nj_rows_take(cx, r->rows, &r->rows[worker]));
    return nj_run_from_rows(cx, r->rows, as_declared, r->arity, sorted);
}

nj_status nj_scan_run_sorted(nj_ctx *cx, const nj_file *file, const nj_run *run, const unsigned *columns,
                             nj_batch_reader *read, void *user)
{
    const nj_directive *directive = file->directive;
    if (!run->row_count) return NJ_OK;
    bool is_in_order = true;
    for (unsigned i = 0; i < directive->arity; i++)
        is_in_order &= columns[i] == i && nj_kind_is_numeric(directive->columns[i].type->kind);
    if (is_in_order) return scan_run(cx, run, read, user);

    resorting r = {.file = file,
                   .run = run,
                   .columns = columns,
                   .values = file->io->values,
                   .arity = directive->arity,
                   .read = read,
                   .user = user};
    nj_run sorted = {0};
    r.rankings = nj_alloc_zeroed(cx, r.arity, sizeof *r.rankings);
    r.rows = nj_alloc_zeroed(cx, nj_worker_count(cx), sizeof *r.rows);
    nj_status rc = r.rankings && r.rows ? resort(cx, &r, &sorted) : NJ_NOMEM;
    if (rc == NJ_OK) rc = scan_run(cx, &sorted, read_unranked, &r);
    nj_run_clear(cx, &sorted);
    for (unsigned worker = 0; r.rows && worker < nj_worker_count(cx); worker++) nj_rows_clear(cx, &r.rows[worker]);
    for (unsigned i = 0; i < r.ranking_count; i++) {
        nj_free(cx, r.rankings[i].present);
        nj_free(cx, r.rankings[i].keys);
    }
    nj_free(cx, r.rows);
    nj_free(cx, r.rankings);
    return rc;
}

nj_status nj_scan_sorted(nj_ctx *cx, const nj_output *output, nj_batch_reader *read, void *user)
{
    for (size_t i = 0; i < output->slabs->count; i++) {
        const nj_run *run = NULL;
        const unsigned *columns = NULL;
        NJ_TRY(output->slabs->next(cx, output->slabs->user, &run, &columns));
        NJ_TRY(nj_scan_run_sorted(cx, output->file, run, columns, read, user));
    }
    return NJ_OK;
}
