/* Sorts each group of a relation, and slides a frame along it. */
#include "exec/operators.h"
#include "value/exact_sum.h"

#include <stdlib.h>

/* The rows from `first` up to `end` of a sorted group. Both only move on. */
typedef struct frame {
    nj_window *window;
    const nj_operator *how;
    const nj_key **rows;
    size_t first, end;
    size_t value_count, nonfinite_counts[3]; /* NaN, infinity and minus infinity */
    __extension__ __int128 sum;
    nj_exact_sum real;
    size_t best; /* the candidates from here on could yet be the extreme, and are in order */
} frame;

static nj_status count_in(frame *f, size_t index, int sign)
{
    const nj_sql_cell argument = f->how->argument;
    const nj_key *row = f->rows[index];
    if (nj_sql_is_null(argument, row)) return NJ_OK;
    f->value_count += (size_t)sign;
    if (f->how->operation != NJ_FRAME_SUM) return NJ_OK;
    f->sum = sign > 0 ? f->sum + row[argument.field] : f->sum - row[argument.field];
    if (argument.type.base != NJ_TYPE_FLOAT) return NJ_OK;
    double value = nj_float_of_key(row[argument.field]);
    if (isfinite(value)) return nj_exact_sum_add(f->window->engine->cx, &f->real, sign * value);
    f->nonfinite_counts[isnan(value) ? 0 : value > 0 ? 1 : 2] += (size_t)sign;
    return NJ_OK;
}

static nj_status offer_candidate(frame *f, size_t index)
{
    nj_window *w = f->window;
    nj_sql_sort_key key = {f->how->argument, f->how->operation == NJ_FRAME_MAX, false};
    const nj_sql_comparator by_value = {w->engine->program->values, &(nj_sql_order){&key, 1, 1}, NULL, 0};
    while (w->candidates.count > f->best &&
           nj_sql_compare_rows(&by_value, f->rows[index], f->rows[w->candidates.items[w->candidates.count - 1]]) <= 0)
        w->candidates.count--;
    return NJ_PUSH(w->engine->cx, w->candidates, index);
}

static nj_status slide(frame *f, size_t first, size_t end)
{
    const bool finds_extreme = f->how->operation == NJ_FRAME_MIN || f->how->operation == NJ_FRAME_MAX;
    for (; f->end < NJ_MAX(end, first); f->end++) {
        NJ_TRY(count_in(f, f->end, 1));
        if (finds_extreme) NJ_TRY(offer_candidate(f, f->end));
    }
    for (; f->first < first; f->first++) NJ_TRY(count_in(f, f->first, -1));
    while (f->best < f->window->candidates.count && f->window->candidates.items[f->best] < first) f->best++;
    return NJ_OK;
}

/* Sets the value and the tag, which start as those of NULL. */
static nj_status read_frame(const frame *f, nj_key result[2])
{
    const nj_operation operation = f->how->operation;
    const nj_sql_cell argument = f->how->argument;
    if (operation != NJ_FRAME_COUNT && !f->value_count) return NJ_OK;
    result[1] = false;
    if (operation == NJ_FRAME_COUNT) {
        result[0] = (nj_key)f->value_count;
    } else if (operation != NJ_FRAME_SUM) {
        size_t index = operation == NJ_FRAME_FIRST  ? f->first
                       : operation == NJ_FRAME_LAST ? f->end - 1
                                                    : f->window->candidates.items[f->best];
        result[0] = f->rows[index][argument.field];
        result[1] = nj_sql_is_null(argument, f->rows[index]);
    } else if (argument.type.base == NJ_TYPE_FLOAT) {
        const size_t *counts = f->nonfinite_counts;
        result[0] = nj_key_of_float(nj_exact_sum_rounded(&f->real) + (counts[0] ? NAN : 0) +
                                    (counts[1] ? INFINITY : 0) - (counts[2] ? INFINITY : 0));
    } else if (__builtin_add_overflow(f->sum, 0, &result[0])) {
        return nj_fail(f->window->engine->cx, NJ_INVALID, "undefined-result",
                       "a sum is out of range: its digits must fit in 64 bits");
    }
    return NJ_OK;
}

static size_t move_within(size_t index, int64_t distance, size_t count)
{
    if (distance < 0) return index - NJ_MIN(index, (uint64_t)-distance);
    return index + NJ_MIN(count - index, (uint64_t)distance);
}

static nj_status join_texts(const frame *f, size_t count, nj_key *out)
{
    const nj_engine *engine = f->window->engine;
    nj_text text = {0};
    nj_status rc = NJ_OK;
    for (size_t i = 0, length = 0; i < count && rc == NJ_OK; i++) {
        const char *part = nj_symbol_text(engine->program->values, f->rows[i][f->how->argument.field], &length);
        rc = nj_text_append(engine->cx, &text, part, length);
    }
    if (rc == NJ_OK)
        rc = nj_symbol_intern(engine->cx, engine->program->values, text.count ? text.items : "", text.count, out);
    NJ_VEC_CLEAR(engine->cx, text);
    return rc;
}

static nj_status run_group(frame *f, size_t count, nj_row_reader *read, void *user)
{
    const nj_engine *engine = f->window->engine;
    const nj_operator *how = f->how;
    const nj_node *head = f->window->rule->children[0];
    const unsigned width = head->count - 2;
    const nj_sql_comparator whole = {engine->program->values, &how->order,
                                     engine->program->relations.items[head->arg]->columns, width};
    const nj_sql_comparator peers = {whole.values, whole.order, NULL, 0};
    const bool slices = how->operation == NJ_SLICE;
    const size_t wanted = slices ? move_within(0, how->to, count) : count;
    nj_sql_sort_rows(&whole, f->rows, count, wanted);
    nj_key row[NJ_MAX_ARITY], rank = 0, *result = row + width;
    if (how->operation == NJ_JOINED_TEXTS) {
        memcpy(row, f->rows[0], width * sizeof *row);
        result[1] = false;
        NJ_TRY(join_texts(f, count, result));
        return read(engine->cx, user, row);
    }
    for (size_t at = slices ? move_within(0, how->from, count) : 0, first_peer = 0, end_peer = 0; at < wanted; at++) {
        if (!slices && at == end_peer) {
            first_peer = end_peer++;
            while (end_peer < count && !nj_sql_compare_rows(&peers, f->rows[at], f->rows[end_peer])) end_peer++;
            rank++;
        }
        memcpy(row, f->rows[at], width * sizeof *row);
        result[0] = how->operation == NJ_ROW_NUMBER   ? (nj_key)at + 1
                    : how->operation == NJ_RANK       ? (nj_key)first_peer + 1
                    : how->operation == NJ_DENSE_RANK ? rank
                                                      : head->children[width]->arg;
        result[1] = how->operation >= NJ_FRAME_COUNT;
        if (result[1]) {
            NJ_TRY(slide(f, move_within(how->takes_peers ? first_peer : at, how->from, count),
                         move_within(how->takes_peers ? end_peer : at + 1, how->to, count)));
            NJ_TRY(read_frame(f, result));
        }
        NJ_TRY(read(engine->cx, user, row));
    }
    return nj_check_interrupt(engine->cx);
}

static int compare_groups(const void *a, const void *b, void *bytes)
{
    return memcmp(*(const nj_key *const *)a, *(const nj_key *const *)b, *(size_t *)bytes);
}

nj_status nj_window_run(nj_window *w, nj_row_reader *read, void *user)
{
    nj_ctx *cx = w->engine->cx;
    const nj_operator *how = nj_operator_of(w->engine, w->rule);
    const size_t width = w->rule->children[0]->count - 2, count = w->keys.count / width;
    size_t group_bytes = how->group_count * sizeof(nj_key);
    NJ_TRY(NJ_RESERVE(cx, w->rows, count));
    const nj_key **rows = w->rows.items;
    for (size_t i = 0; i < count; i++) rows[i] = w->keys.items + i * width;
    if (group_bytes && count) qsort_r(rows, count, sizeof *rows, compare_groups, &group_bytes);
    w->keys.count = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && !compare_groups(&rows[first], &rows[end], &group_bytes)) end++;
        frame f = {.window = w, .how = how, .rows = rows + first};
        w->candidates.count = 0;
        nj_status rc = run_group(&f, end - first, read, user);
        nj_free(cx, f.real.partials.items);
        NJ_TRY(rc);
    }
    return NJ_OK;
}

nj_status nj_window_take(nj_ctx *cx, void *window, const nj_key *row)
{
    nj_window *w = window;
    const size_t width = w->rule->children[0]->count - 2;
    NJ_TRY(NJ_RESERVE(cx, w->keys, w->keys.count + width));
    memcpy(w->keys.items + w->keys.count, row, width * sizeof *row);
    w->keys.count += width;
    return NJ_OK;
}

nj_status nj_window_input(nj_ctx *cx, nj_relation *relation, nj_age age, nj_pile **out)
{
    unsigned columns[NJ_MAX_ARITY];
    nj_index *index = NULL;
    for (unsigned i = 0; i < relation->arity; i++) columns[i] = i;
    NJ_TRY(nj_relation_index(cx, relation, columns, relation->arity, age, &index));
    *out = age == NJ_DELTA_ROWS ? &index->delta : &index->old;
    return age == NJ_DELTA_ROWS ? NJ_OK : nj_pile_ready(cx, *out);
}

void nj_window_clear(nj_ctx *cx, nj_window *w)
{
    NJ_VEC_CLEAR(cx, w->keys);
    NJ_VEC_CLEAR(cx, w->rows);
    NJ_VEC_CLEAR(cx, w->candidates);
}

static nj_status add_row(nj_ctx *cx, void *rows, const nj_key *row)
{
    return nj_rows_add(cx, rows, row);
}

nj_status nj_compute_window(nj_engine *engine, const nj_node *rule)
{
    nj_ctx *cx = engine->cx;
    nj_relation *relation = engine->relations[rule->children[0]->arg];
    nj_window w = {.engine = engine, .rule = rule};
    nj_pile *input = NULL;
    engine->evaluation->position->rule = &engine->program->origins.items[rule->arg];
    nj_status rc = nj_window_input(cx, engine->relations[rule->children[1]->children[0]->arg], NJ_ALL_ROWS, &input);
    if (rc == NJ_OK) rc = nj_pile_each(cx, input, nj_window_take, &w);
    if (rc == NJ_OK) rc = nj_window_run(&w, add_row, &relation->unsorted);
    nj_window_clear(cx, &w);
    return rc == NJ_OK ? nj_relation_order(cx, relation, NULL, 0) : rc;
}
