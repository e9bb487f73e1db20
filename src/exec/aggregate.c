/* Computes a GROUP. Each worker folds the join's rows into a small table of partial results, and spills those as rows
 * (group, partial, tag), which the tag keeps distinct. Sorted, they are folded again. Aggregates whose result would
 * depend on the order of folding spill every value, and so see each group in order of value. */
#include "base/pool.h"
#include "exec/content_order.h"
#include "exec/engine.h"
#include "plan/rules/formula.h"
#include "store/builder.h"
#include "value/apply.h"
#include "value/exact_sum.h"

enum { TABLE_SLOTS = 1 << 12, SPILL_ROWS = 256, NO_VALUE_TAG = -1 };

typedef struct folder {
    nj_key *table; /* slots of a used flag, the group and the partial */
    nj_key *spill; /* columns of SPILL_ROWS */
    size_t spill_count;
    nj_key next_tag;
    nj_rows rows;
    /* For the second fold. */
    nj_builder builder;
    NJ_VEC(nj_key) values;
    nj_exact_sum sum;
    nj_key *group; /* and after it the result */
    bool is_open, has_value;
    char apart[64];
} folder;

typedef struct grouping {
    nj_sink sink;
    nj_engine *engine;
    const nj_node *node;
    nj_aggregator aggregator;
    nj_kind kind;
    bool keeps_values;
    unsigned group_count; /* at least 1: a constant stands in for no variables */
    size_t slot_count;
    folder *folders;
    nj_run spilled, *results;
} grouping;

static bool is_extreme(const grouping *g)
{
    return g->aggregator == NJ_MIN_OF || g->aggregator == NJ_MAX_OF;
}

static nj_key combine(const grouping *g, nj_key a, nj_key b)
{
    if (g->aggregator == NJ_MIN_OF) return NJ_MIN(a, b);
    if (g->aggregator == NJ_MAX_OF) return NJ_MAX(a, b);
    return (nj_key)((uint64_t)a + (uint64_t)b);
}

static nj_status flush_spill(nj_ctx *cx, folder *f)
{
    const nj_key *columns[NJ_MAX_ARITY];
    for (unsigned i = 0; i < f->rows.arity; i++) columns[i] = f->spill + (size_t)i * SPILL_ROWS;
    size_t count = f->spill_count;
    f->spill_count = 0;
    return nj_rows_append(cx, &f->rows, columns, count);
}

/* `row` is a group and a partial. */
static nj_status spill(nj_ctx *cx, const grouping *g, folder *f, const nj_key *row, bool has_value)
{
    for (size_t i = 0; i <= g->group_count; i++) f->spill[i * SPILL_ROWS + f->spill_count] = row[i];
    nj_key tag = has_value ? f->next_tag++ * nj_worker_count(cx) + cx->worker : NO_VALUE_TAG;
    f->spill[(size_t)(g->group_count + 1) * SPILL_ROWS + f->spill_count] = tag;
    return ++f->spill_count == SPILL_ROWS ? flush_spill(cx, f) : NJ_OK;
}

static nj_status ready_folder(nj_ctx *cx, const grouping *g, folder *f)
{
    if (f->spill) return NJ_OK;
    f->rows.arity = g->group_count + 2;
    f->table = nj_alloc_zeroed(cx, g->slot_count * (g->group_count + 2), sizeof(nj_key));
    f->spill = nj_alloc(cx, (size_t)SPILL_ROWS * f->rows.arity, sizeof(nj_key));
    return f->table && f->spill ? NJ_OK : NJ_NOMEM;
}

static nj_status fold_into_table(nj_ctx *cx, const grouping *g, folder *f, const nj_key *row)
{
    uint64_t hash = 0;
    for (unsigned i = 0; i < g->group_count; i++) hash = hash * UINT64_C(0x9E3779B97F4A7C15) + (uint64_t)row[i];
    nj_key *slot = f->table + ((hash ^ hash >> 32) & (g->slot_count - 1)) * (g->group_count + 2);
    unsigned same = 0;
    while (slot[0] && same < g->group_count && slot[1 + same] == row[same]) same++;
    if (same == g->group_count) {
        slot[1 + same] = combine(g, slot[1 + same], row[same]);
        return NJ_OK;
    }
    if (slot[0]) NJ_TRY(spill(cx, g, f, slot + 1, true));
    slot[0] = true;
    memcpy(slot + 1, row, (g->group_count + 1) * sizeof *row);
    return NJ_OK;
}

static nj_status take(nj_sink *sink, nj_runner *runner, const nj_key *const *columns, const nj_set *sets,
                      size_t row_count)
{
    const grouping *g = (const grouping *)sink;
    nj_ctx *cx = runner->cx;
    folder *f = &g->folders[cx->worker];
    NJ_TRY(ready_folder(cx, g, f));
    nj_key row[NJ_MAX_ARITY], extremes[NJ_BATCH_ROWS];
    bool sets_hold_values = sets && is_extreme(g);
    const nj_key *values = sets_hold_values ? extremes : columns[g->group_count];
    for (size_t i = 0; sets_hold_values && i < row_count; i++)
        extremes[i] = g->aggregator == NJ_MIN_OF ? nj_set_first(&sets[i]) : nj_set_last(&sets[i]);
    bool adds = g->aggregator <= NJ_SUM_OF;
    uint64_t flip = adds && g->kind == NJ_UNSIGNED ? (uint64_t)nj_key_of_unsigned(0) : 0;
    for (size_t start = 0, end = 1; start < row_count; start = end++) {
        for (unsigned i = 0; i < g->group_count; i++) row[i] = columns[i][start];
        row[g->group_count] = values[start];
        if (g->keeps_values) {
            for (uint32_t copies = sets ? sets[start].count : 1; copies; copies--) NJ_TRY(spill(cx, g, f, row, true));
            continue;
        }
        while (end < row_count && nj_rows_diverge(columns, g->group_count, start, end) == g->group_count) end++;
        nj_key partial = adds ? 0 : values[start];
        for (size_t i = start; i < end; i++)
            partial = combine(g, partial, (nj_key)(((uint64_t)values[i] ^ flip) * (adds && sets ? sets[i].count : 1)));
        row[g->group_count] = partial;
        NJ_TRY(fold_into_table(cx, g, f, row));
    }
    nj_runner_forget_sets(runner);
    return NJ_OK;
}

static nj_status finish(nj_sink *sink, nj_runner *runner)
{
    const grouping *g = (const grouping *)sink;
    folder *f = &g->folders[runner->cx->worker];
    for (size_t i = 0; f->spill && i < g->slot_count; i++) {
        nj_key *slot = f->table + i * (g->group_count + 2);
        if (slot[0]) NJ_TRY(spill(runner->cx, g, f, slot + 1, true));
        slot[0] = false;
    }
    return NJ_OK;
}

/* The domain's columns are the group's, perhaps in another order. */
static nj_status spill_domain(nj_ctx *cx, void *argument, nj_key *const *columns, size_t row_count)
{
    const grouping *g = argument;
    const nj_node *group = g->node->children[NJ_AT_OUTER], *domain = g->node->children[NJ_AT_DOMAIN]->children[0];
    nj_key row[NJ_MAX_ARITY] = {0};
    for (size_t r = 0; r < row_count; r++) {
        for (uint32_t i = 0; i < group->count; i++)
            for (uint32_t j = 0; j < domain->count; j++)
                if (domain->children[j] == group->children[i]) row[i] = columns[j][r];
        NJ_TRY(spill(cx, g, g->folders, row, false));
    }
    return NJ_OK;
}

static nj_status exact_sum(nj_ctx *cx, folder *f, nj_kind kind, double *out)
{
    nj_exact_sum_reset(&f->sum);
    for (size_t i = 0; i < f->values.count; i++)
        NJ_TRY(nj_exact_sum_add(cx, &f->sum, nj_real_of_key(kind, f->values.items[i])));
    *out = nj_exact_sum_rounded(&f->sum);
    return NJ_OK;
}

static nj_status apply_functor(nj_ctx *cx, const grouping *g, folder *f, nj_key *out)
{
    const nj_node *start = g->node->children[6], *group = g->node->children[NJ_AT_OUTER],
                  *value = g->node->children[NJ_AT_VALUE];
    const nj_program *program = g->engine->program;
    *out = start->arg;
    for (uint32_t i = 0; i < group->count; i++)
        if (group->children[i] == start) *out = f->group[i];
    const nj_functor *functor = program->functors.items[g->node->children[7]->arg - NJ_FN_FIRST_FUNCTOR];
    nj_call call = {(nj_function)g->node->children[7]->arg, functor, g->kind, g->kind, 2, NULL};
    const nj_type *type = value->kind == NJ_RECORD ? functor->parameters[1] : nj_primitive_type(value->kind);
    NJ_TRY(nj_sort_by_content(cx, program->values, &type, 1, f->values.items, f->values.count));
    for (size_t i = 0; i < f->values.count; i++) {
        nj_key so_far = *out;
        NJ_TRY(nj_call_apply(cx, program->values, &call, (const nj_key *[]){&so_far, &f->values.items[i]}, 1, out,
                             &(bool){false}));
    }
    return NJ_OK;
}

static nj_status close_group(nj_ctx *cx, const grouping *g, folder *f)
{
    nj_key *result = &f->group[g->group_count];
    unsigned word_bits = nj_values_word_bits(g->engine->program->values);
    bool needs_value = g->aggregator >= NJ_MIN_OF && g->aggregator <= NJ_MEAN_OF;
    if (!f->is_open || (needs_value && !f->has_value)) return NJ_OK;
    if (g->aggregator == NJ_FOLD) {
        NJ_TRY(apply_functor(cx, g, f, result));
    } else if (g->keeps_values) {
        double sum = 0;
        NJ_TRY(exact_sum(cx, f, g->node->children[NJ_AT_VALUE]->kind, &sum));
        *result = nj_key_of_real(g->aggregator == NJ_MEAN_OF ? sum / (double)f->values.count : sum, word_bits);
    } else if (!needs_value) {
        *result = nj_key_of_word(nj_word_format_of(g->kind, word_bits), (uint64_t)*result);
    }
    nj_key leaf[1 + NJ_SLACK_BYTES / sizeof(nj_key)] = {*result};
    return nj_builder_add(cx, &f->builder, f->group, &(nj_set){leaf, 0, 1, NJ_WIDE});
}

static nj_status fold_sorted(nj_ctx *cx, void *argument, nj_key *const *columns, size_t row_count)
{
    const grouping *g = argument;
    folder *f = &g->folders[cx->worker];
    nj_key *result = &f->group[g->group_count];
    for (size_t row = 0; row < row_count; row++) {
        unsigned same = 0;
        while (f->is_open && same < g->group_count && f->group[same] == columns[same][row]) same++;
        if (same < g->group_count) {
            NJ_TRY(close_group(cx, g, f));
            for (; same < g->group_count; same++) f->group[same] = columns[same][row];
            f->is_open = true;
            f->has_value = false;
            f->values.count = 0;
            *result = 0;
        }
        nj_key value = columns[g->group_count][row];
        if (columns[g->group_count + 1][row] == NO_VALUE_TAG) continue;
        if (g->keeps_values) NJ_TRY(NJ_PUSH(cx, f->values, value));
        *result = f->has_value ? combine(g, *result, value) : value;
        f->has_value = true;
    }
    return NJ_OK;
}

static nj_status fold_chunk(nj_ctx *cx, void *argument, size_t index)
{
    grouping *g = argument;
    folder *f = &g->folders[cx->worker];
    nj_key group[NJ_MAX_ARITY];
    f->group = group;
    f->is_open = false;
    nj_status rc = nj_builder_start(cx, &f->builder, g->node->children[NJ_AT_OUTER]->count + 1, &g->results[index]);
    if (rc == NJ_OK) rc = nj_chunk_scan(cx, g->spilled.chunks.items[index], fold_sorted, g);
    if (rc == NJ_OK) rc = close_group(cx, g, f);
    f->group = NULL;
    return rc == NJ_OK ? nj_builder_cut(cx, &f->builder) : rc;
}

static nj_status make_join(const grouping *g, nj_part *part)
{
    nj_engine *engine = g->engine;
    const nj_node *group = g->node->children[NJ_AT_OUTER], *zero = nj_const(&engine->program->algebra, NJ_NUMBER, 0);
    nj_nodes outputs = {0};
    for (uint32_t i = 0; i < g->group_count; i++)
        NJ_TRY(NJ_ARENA_PUSH(&engine->arena, outputs, group->count ? group->children[i] : zero));
    NJ_TRY(NJ_ARENA_PUSH(&engine->arena, outputs, g->node->children[NJ_AT_VALUE]));
    /* Repeats do not change an extreme, and that of a set is at its end. */
    return nj_join_new(engine, &outputs, g->node->children[NJ_AT_BODY],
                       is_extreme(g) ? NJ_SAME_ORDER : NJ_EVERY_BINDING, &part->join);
}

static nj_status spill_all(grouping *g, nj_part *part)
{
    nj_engine *engine = g->engine;
    nj_ctx *cx = engine->cx;
    const nj_plan *plan = NULL;
    bool is_long = false;
    if (!part->join) NJ_TRY(make_join(g, part));
    NJ_TRY(nj_join_prepare(engine, part->join, &plan, &is_long));
    g->slot_count = nj_piece_size(cx, is_long ? TABLE_SLOTS : 16, 2);
    NJ_TRY(ready_folder(cx, g, g->folders));
    if (plan) {
        if (is_extreme(g)) plan->pipeline->wanted = g->aggregator == NJ_MIN_OF ? NJ_LEAST_KEY : NJ_GREATEST_KEY;
        NJ_TRY(nj_pipeline_open(cx, plan->pipeline));
        NJ_TRY(nj_pipeline_run(cx, plan->pipeline, engine->runners, &g->sink, is_long));
    }
    nj_part *domain = NULL;
    if (g->node->children[NJ_AT_DOMAIN]->op == NJ_PROJECT) {
        NJ_TRY(nj_part_compute(engine, g->node->children[NJ_AT_DOMAIN], &domain));
        NJ_TRY(nj_relation_scan(cx, &domain->relation, spill_domain, g));
    } else if (!g->node->children[NJ_AT_OUTER]->count) {
        NJ_TRY(spill(cx, g, g->folders, (nj_key[NJ_MAX_ARITY]){0}, false));
    }
    for (unsigned i = 0; i < nj_worker_count(cx); i++) {
        if (g->folders[i].spill) NJ_TRY(flush_spill(cx, &g->folders[i]));
        if (i) NJ_TRY(nj_rows_take(cx, &g->folders->rows, &g->folders[i].rows));
    }
    return NJ_OK;
}

static nj_status fold_all(grouping *g, nj_relation *relation)
{
    nj_ctx *cx = g->engine->cx;
    NJ_TRY(nj_run_from_rows(cx, &g->folders->rows, NULL, g->group_count + 2, &g->spilled));
    if (!g->spilled.row_count) return NJ_OK;
    if (!(g->results = nj_alloc_zeroed(cx, g->spilled.chunks.count, sizeof *g->results))) return NJ_NOMEM;
    NJ_TRY(nj_parallel_for(cx, g->spilled.chunks.count, fold_chunk, g));
    NJ_TRY(nj_run_extend(cx, g->results, g->results + 1, g->spilled.chunks.count - 1));
    NJ_TRY(nj_relation_order(cx, relation, NULL, 0));
    return nj_pile_take_run(cx, &nj_relation_primary(relation)->old, g->results);
}

bool nj_folding_order_shows(const nj_node *group)
{
    return group->arg >= NJ_MEAN_OF || (group->arg <= NJ_SUM_OF && group->children[NJ_AT_RESULT]->kind == NJ_FLOAT);
}

nj_status nj_compute_group(nj_engine *engine, nj_part *part)
{
    nj_ctx *cx = engine->cx;
    const nj_node *node = part->node;
    grouping g = {{take, NULL, finish},
                  engine,
                  node,
                  (nj_aggregator)node->arg,
                  node->children[NJ_AT_RESULT]->kind,
                  .group_count = NJ_MAX(node->children[NJ_AT_OUTER]->count, 1)};
    g.keeps_values = nj_folding_order_shows(node);
    if (g.group_count + 2 > NJ_MAX_ARITY)
        return nj_fail(cx, NJ_INVALID, "limit", "an aggregate is grouped by more than %d variables", NJ_MAX_ARITY - 2);
    if (!(g.folders = nj_alloc_zeroed(cx, nj_worker_count(cx), sizeof *g.folders))) return NJ_NOMEM;
    nj_status rc = spill_all(&g, part);
    if (rc == NJ_OK) rc = fold_all(&g, &part->relation);
    nj_runs_free(cx, g.results, g.spilled.chunks.count);
    for (folder *f = g.folders; f < g.folders + nj_worker_count(cx); f++) {
        nj_free(cx, f->table);
        nj_free(cx, f->spill);
        nj_free(cx, f->values.items);
        nj_free(cx, f->sum.partials.items);
        nj_rows_clear(cx, &f->rows);
        nj_builder_clear(cx, &f->builder);
    }
    nj_run_clear(cx, &g.spilled);
    nj_free(cx, g.folders);
    return rc;
}
