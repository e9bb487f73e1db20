/* The step of Generic Join that binds a variable. For each row it counts what every source offers, has the smallest
 * propose, and has the others validate: that is, it intersects sets, smallest first. Comparisons and logic relations
 * take part as the limits of an interval, and negations as sets to subtract. */
#include "exec/pipeline.h"

#include <assert.h>

enum {
    SET_COLUMNS = sizeof(nj_set) / sizeof(nj_key),
    INTERVAL_PIECE = 1 << 22,
    ENDLESS_BITS = 48, /* an interval this long, or of every word, would never be listed */
    BITMAP_WEIGHT = 4, /* an array is cheap to test against a bitmap, and not the other way round */
    GUIDE_WEIGHT = 4,  /* a root's directory validates faster than its keys intersect */

    INTERSECTION_WORK = 5,
    LONG_ARRAY = 32,
    MOST_MARKED_WORDS = 1 << 17,
    MARKS_PER_SEARCH = 8, /* keys marked or words cleared in the time of one search */
    FIRST_WITNESSES = 8,  /* of a larger set, that are tried before the rest */
    FLAT_MEAN = 4,        /* sets up to this size are cheaper to list and check value by value */
    SET_BYTES_PER_BATCH = 256 << 10
};

typedef struct binder {
    nj_runner *runner;
    const nj_step *step;
    const nj_kernels *kernels;
    nj_set_buffer *buffer;
    uint32_t *parents;
    nj_key *values;
    nj_set *sets;            /* for each source a batch of them, and then the sink's */
    const nj_set **dead;     /* likewise, the dead keys of the sources that have scars */
    const nj_key *questions; /* NULL unless it seeks a witness */
    size_t batch_rows, count;
    size_t proposer; /* of a flat batch */
    size_t emitted_set_bytes;
    bool in_place, is_split, has_dead, seeks_end;
    bool is_flat; /* the values in the batch come from one source, and have yet to be validated */
} binder;

size_t nj_bind_scratch_columns(const nj_step *step)
{
    /* The first takes cursors that nothing needs. */
    return 1 + SET_COLUMNS * (step->bind.sources.count + 1) + step->bind.sources.count;
}

static const nj_key *cursors_of(const binder *b, size_t source)
{
    return nj_step_input(b->runner, b->step, 2 * (size_t)b->step->limited + source);
}

static inline const nj_set *validator_of(const binder *b, const nj_set *set)
{
    return b->buffer->bitmap.count && set->data == b->buffer->repeated.data && set->count == b->buffer->repeated.count
               ? &b->buffer->bitmap
               : set;
}

/* In a pass of its own, so that the cache misses of a whole batch overlap. Returns their total size. */
static uint64_t look_up_sets(const binder *b, size_t source, size_t row_count)
{
    uint64_t offered = 0;
    const nj_source from = b->step->bind.sources.items[source];
    const nj_key *cursors = cursors_of(b, source);
    nj_set *restrict sets = b->sets + source * b->batch_rows;
    for (size_t row = 0; row < row_count; row++) {
        sets[row] = nj_chunk_children(nj_cursor_chunk(from.access, cursors[row]), from.level, (uint32_t)cursors[row]);
        __builtin_prefetch(sets[row].data);
        offered += sets[row].count;
    }
    return offered;
}

static void look_up_dead(binder *b, size_t source, size_t row_count)
{
    const nj_source from = b->step->bind.sources.items[source];
    const nj_key *cursors = cursors_of(b, source);
    const nj_set **dead = b->dead + source * b->batch_rows;
    for (size_t row = 0; row < row_count; row++)
        b->has_dead |= (dead[row] = nj_cursor_dead_children(from.access, cursors[row], from.level)) != NULL;
}

static const nj_set *dead_of(const binder *b, size_t source, size_t row)
{
    return b->step->bind.sources.items[source].access->has_scars ? b->dead[source * b->batch_rows + row] : NULL;
}

/* ---- The flat path: listed values are validated one by one ---- */

/* Keeps the value at `at`, with the cursors of the first `cursor_count` sources that continue, as number `kept`. */
static inline void keep_value(const binder *b, size_t at, size_t kept, size_t cursor_count)
{
    b->values[kept] = b->values[at];
    b->parents[kept] = b->parents[at];
    for (size_t i = 1; i <= cursor_count; i++) {
        nj_key *cursors = nj_step_output(b->runner, b->step, i);
        cursors[kept] = cursors[at];
    }
}

static size_t validate_limits(const binder *b, size_t count)
{
    const nj_key *lows = nj_step_input(b->runner, b->step, 0), *highs = nj_step_input(b->runner, b->step, 1);
    size_t kept = 0;
    for (size_t at = 0; at < count; at++) {
        bool holds = (lows[b->parents[at]] <= b->values[at]) & (b->values[at] <= highs[b->parents[at]]);
        keep_value(b, at, kept, 0);
        kept += holds;
    }
    return kept;
}

static size_t validate_living(const binder *b, size_t count)
{
    size_t kept = 0;
    for (size_t at = 0; at < count; at++) {
        bool holds = true;
        for (size_t i = 0; i < b->step->bind.sources.count && holds; i++)
            holds = !nj_is_dead(dead_of(b, i, b->parents[at]), b->values[at]);
        keep_value(b, at, kept, 0);
        kept += holds;
    }
    return kept;
}

static size_t validate_negations(const binder *b, size_t count)
{
    const nj_step *step = b->step;
    size_t input = 2 * (size_t)step->limited + step->bind.sources.count;
    nj_key row[NJ_MAX_ARITY];
    for (size_t i = 0; i < step->bind.exclusions.count + step->bind.unequal_count; i++) {
        const nj_source *exclusion = i < step->bind.exclusions.count ? &step->bind.exclusions.items[i] : NULL;
        const nj_key *unequal = exclusion ? NULL : nj_step_input(b->runner, step, input);
        size_t kept = 0;
        for (size_t at = 0; at < count; at++) {
            bool holds = unequal && unequal[b->parents[at]] != b->values[at];
            if (exclusion) {
                for (unsigned level = 0; level < exclusion->level; level++)
                    row[level] = nj_step_input(b->runner, step, input + level)[b->parents[at]];
                row[exclusion->level] = b->values[at];
                holds = !nj_view_has_prefix(&exclusion->access->view, row, exclusion->level + 1);
            }
            keep_value(b, at, kept, 0);
            kept += holds;
        }
        count = kept;
        input += exclusion ? exclusion->level : 1;
    }
    return count;
}

static size_t validate_sources(const binder *b, size_t count)
{
    const nj_sources *sources = &b->step->bind.sources;
    for (size_t i = 0, cursor_count = 0; i < sources->count; i++) {
        const nj_source source = sources->items[i];
        if (i == b->proposer && !source.continues) continue;
        const nj_key *from = cursors_of(b, i);
        const nj_set *sets = b->sets + i * b->batch_rows;
        nj_key *cursors = nj_step_output(b->runner, b->step, cursor_count += source.continues);
        size_t kept = 0;
        for (size_t at = 0; at < count; at++) {
            uint32_t row = b->parents[at], node = (uint32_t)from[row];
            const nj_set *validator = validator_of(b, &sets[row]);
            bool holds = (source.continues && validator == &sets[row]) || nj_set_contains(validator, b->values[at]);
            if (holds && source.continues)
                holds = nj_chunk_descend(nj_cursor_chunk(source.access, from[row]), source.level, &node, b->values[at]);
            keep_value(b, at, kept, cursor_count - source.continues);
            if (source.continues) cursors[kept] = nj_cursor_at(from[row], node);
            kept += holds;
        }
        count = kept;
    }
    return count;
}

/* Has everything but the proposer validate a flat batch, and puts what is left in the form that the step hands on. */
static void validate(binder *b)
{
    size_t count = b->step->limited ? validate_limits(b, b->count) : b->count;
    if (b->has_dead) count = validate_living(b, count);
    count = validate_sources(b, validate_negations(b, count));
    if (b->step->bind.mode == NJ_BIND_SET) {
        nj_set *out = b->sets + b->step->bind.sources.count * b->batch_rows;
        for (size_t at = 0; at < count; at++) out[at] = (nj_set){NULL, b->values[at], 1, NJ_INTERVAL};
    } else if (b->step->bind.mode == NJ_BIND_ANY && count) {
        size_t kept = 1;
        for (size_t at = 1; at < count; at++) {
            b->parents[kept] = b->parents[at];
            kept += b->parents[kept] != b->parents[kept - 1];
        }
        count = kept;
    }
    b->in_place &= count == b->count;
    b->count = count;
}

static nj_status emit(binder *b)
{
    if (b->is_flat) validate(b);
    size_t count = b->count;
    bool in_place = b->in_place;
    b->count = 0;
    b->in_place = true;
    b->runner->sets = b->sets + b->step->bind.sources.count * b->batch_rows;
    nj_status rc = nj_emit(b->runner, b->step, count, in_place);
    b->emitted_set_bytes = b->runner->set_bytes;
    return rc;
}

/* ---- Intersection of sets ---- */

static nj_status buffer_for(const binder *b, size_t bytes, void **out)
{
    NJ_TRY(NJ_RESERVE(b->runner->cx, b->buffer->result, bytes / 8 + 1));
    for (size_t i = 0; i < b->step->bind.exclusions.count; i++)
        if (b->step->bind.exclusions.items[i].access->has_scars)
            NJ_TRY(NJ_RESERVE(b->runner->cx, b->buffer->spare, bytes / 8 + 1));
    *out = b->buffer->result.items;
    return NJ_OK;
}

static uint64_t weight_of(const nj_set *set)
{
    return (uint64_t)set->count * (nj_set_form(set) == NJ_BITMAP ? BITMAP_WEIGHT : 1);
}

/* The set that proposes, and which source it is, if any. */
static nj_set smallest_offer(const binder *b, size_t row, nj_key low, nj_key high, size_t *proposer)
{
    const nj_step *step = b->step;
    nj_set best = {NULL, low, (uint32_t)nj_distance(low, high) + 1, NJ_INTERVAL};
    uint64_t least = UINT64_MAX;
    for (size_t i = 0; i < step->bind.sources.count; i++) {
        nj_set set = b->sets[i * b->batch_rows + row];
        if (step->limited && set.shape <= NJ_WIDE) set = b->kernels->clip(&set, low, high, NULL);
        uint64_t weight = NJ_MIN(weight_of(&set), nj_distance(low, high) | 1);
        if (weight >= least) continue;
        least = weight;
        best = set;
        *proposer = i;
    }
    for (size_t i = 0; i < step->bind.guides.count; i++) {
        const nj_view *view = &step->bind.guides.items[i].access->view;
        if (view->count != 1 || view->items[0]->chunks.count != 1 || GUIDE_WEIGHT * view->items[0]->root_count >= least)
            continue;
        best = nj_run_children(view->items[0], NULL, 0);
        least = best.count;
        *proposer = SIZE_MAX;
    }
    return best;
}

static nj_set subtract_exclusions(const binder *b, size_t row, nj_set set, void *buffer)
{
    const nj_step *step = b->step;
    size_t input = 2 * (size_t)step->limited + step->bind.sources.count;
    nj_key prefix[NJ_MAX_ARITY];
    for (size_t i = 0; i < step->bind.exclusions.count && set.count; i++) {
        const nj_source *exclusion = &step->bind.exclusions.items[i];
        for (unsigned level = 0; level < exclusion->level; level++)
            prefix[level] = nj_step_input(b->runner, step, input++)[row];
        for (size_t run = 0; run < exclusion->access->view.count; run++) {
            const nj_run *from = exclusion->access->view.items[run];
            nj_set excluded = nj_run_children(from, prefix, exclusion->level);
            if (!excluded.count) continue;
            const nj_set *dead = from->scars ? nj_run_dead_children(from, prefix, exclusion->level) : NULL;
            set = dead ? nj_subtract_living(b->kernels, &set, &excluded, dead, buffer, b->buffer->spare.items)
                       : b->kernels->filter(&set, &excluded, false, buffer);
        }
    }
    if (step->bind.mode == NJ_BIND_ANY && set.count > step->bind.unequal_count) return set; /* one key must be left */
    for (size_t i = 0; i < step->bind.unequal_count && set.count; i++) {
        nj_set one = {NULL, nj_step_input(b->runner, step, input + i)[row], 1, NJ_INTERVAL};
        if (nj_set_contains(&set, one.base)) set = b->kernels->filter(&set, &one, false, buffer);
    }
    return set;
}

/* Starts from `proposed` unless that is NULL. `*is_computed` says that the set is in the step's buffer. */
static nj_status intersect(const binder *b, size_t row, nj_key low, nj_key high, const nj_set *proposed, nj_set *out,
                           bool *is_computed)
{
    const nj_step *step = b->step;
    size_t proposer = SIZE_MAX;
    nj_set set = proposed ? *proposed : smallest_offer(b, row, low, high, &proposer);
    void *buffer = NULL;
    size_t bytes = nj_set_bytes(&set);
    NJ_TRY(buffer_for(b, bytes, &buffer));
    if (step->limited) set = b->kernels->clip(&set, low, high, buffer);
    for (size_t i = 0; i < step->bind.sources.count && set.count; i++)
        if (i != proposer)
            set = b->kernels->filter(&set, validator_of(b, &b->sets[i * b->batch_rows + row]), true, buffer);
    for (size_t i = 0; b->has_dead && i < step->bind.sources.count; i++)
        if (dead_of(b, i, row)) set = b->kernels->filter(&set, dead_of(b, i, row), false, buffer);
    if (step->bind.asked && set.count && (uintptr_t)set.data - (uintptr_t)buffer >= bytes) { /* its rest will shrink */
        assert(set.data);
        set.data = memcpy(buffer, set.data, nj_set_bytes(&set) - NJ_SLACK_BYTES);
    }

    *out = subtract_exclusions(b, row, set, buffer);
    *is_computed = (uintptr_t)out->data - (uintptr_t)buffer < bytes;
    return NJ_OK;
}

/* Gives one end of the intersection, and some of its keys beside that. The window that it is sought in doubles, so
 * that a range which reaches far, as in `min y : { a(y), y > x }`, costs no more than the way to its first key. */
static nj_status intersect_end(const binder *b, size_t row, nj_key low, nj_key high, nj_set *out, bool *is_computed)
{
    const bool descends = b->step->bind.mode == NJ_BIND_SET && b->runner->pipeline->wanted == NJ_GREATEST_KEY;
    for (uint64_t width = nj_piece_size(b->runner->cx, NJ_FIRST_WINDOW, 1);; width *= 2) {
        nj_set offer = smallest_offer(b, row, low, high, &(size_t){0});
        if (offer.shape <= NJ_WIDE) offer = b->kernels->clip(&offer, low, high, NULL);
        if (offer.count <= width) break;
        nj_key first = NJ_MAX(low, nj_set_first(&offer)), last = NJ_MIN(high, nj_set_last(&offer)), edge = 0;
        if (offer.shape <= NJ_WIDE)
            edge = nj_array_at(&offer, descends ? offer.count - width : width - 1);
        else if (first < last && nj_distance(first, last) > 64 * width)
            edge = descends ? last - (nj_key)(64 * width) : first + (nj_key)(64 * width);
        else
            break;
        NJ_TRY(intersect(b, row, descends ? edge : low, descends ? high : edge, NULL, out, is_computed));
        if (out->count) return NJ_OK;
        if (descends)
            high = edge - 1;
        else
            low = edge + 1;
    }
    return intersect(b, row, low, high, NULL, out, is_computed);
}

/* ---- Binding a row from its set ---- */

/* Gives cursors to the `count` values at the end of the batch, which are those of `set` from position `from` on. */
static void place_cursors(const binder *b, size_t row, size_t count, const nj_set *set, uint32_t from)
{
    const nj_sources *sources = &b->step->bind.sources;
    for (size_t i = 0, output = 1; i < sources->count; i++) {
        if (!sources->items[i].continues) continue;
        nj_key cursor = cursors_of(b, i)[row], *restrict out = nj_step_output(b->runner, b->step, output++) + b->count;
        const nj_chunk *chunk = nj_cursor_chunk(sources->items[i].access, cursor);
        nj_key first = nj_cursor_at(cursor, nj_chunk_start(chunk, sources->items[i].level, (uint32_t)cursor));
        const nj_set *children = &b->sets[i * b->batch_rows + row];
        uintptr_t slice_start = ((uintptr_t)set->data - (uintptr_t)children->data) >> (2 + children->shape);
        if (slice_start < children->count) {
            for (size_t j = 0; j < count; j++) out[j] = first + (nj_key)(slice_start + from + j);
            continue;
        }
        uint32_t rank = nj_array_rank(children, b->values[b->count]);
        out[0] = first + rank;
        for (size_t j = 1; j < count; j++)
            out[j] = first + (rank = nj_array_gallop(children, rank + 1, b->values[b->count + j]));
    }
}

static void skip_values(const binder *b, const nj_set *set, uint64_t *at, uint64_t count)
{
    if (nj_set_form(set) != NJ_BITMAP) {
        *at += count;
        return;
    }
    nj_key skipped[64];
    while (count) count -= b->kernels->read(set, at, skipped, NJ_MIN(count, NJ_COUNT(skipped)));
}

static bool is_answered(const binder *b, uint32_t row)
{
    return b->questions && nj_questions(b->runner)[b->questions[row]].state == NJ_ANSWERED;
}

static nj_status propose(binder *b, uint32_t row, const nj_set *set)
{
    nj_runner *runner = b->runner;
    for (uint64_t at = 0, left = set->count; left && !is_answered(b, row);) {
        uint64_t count = NJ_MIN(left, b->batch_rows - b->count), trial = FIRST_WITNESSES + 2 * (set->count - left);
        bool is_trial = b->questions && !b->step->bind.asked && left > 2 * trial;
        if (is_trial) count = NJ_MIN(count, trial);
        if (b->is_split && runner->position >= runner->claim_end) {
            NJ_TRY(emit(b));
            NJ_TRY(nj_claim_morsel(runner));
            continue;
        }
        if (b->is_split && runner->position < runner->claim_start) {
            count = NJ_MIN(left, runner->claim_start - runner->position);
            if ((left -= count)) skip_values(b, set, &at, count);
            runner->position += count;
            continue;
        }
        if (b->is_split) runner->position += count = NJ_MIN(count, runner->claim_end - runner->position);
        uint32_t from = (uint32_t)at;
        b->kernels->read(set, &at, b->values + b->count, count);
        for (size_t i = 0; i < count; i++) b->parents[b->count + i] = row;
        if (!b->is_flat) place_cursors(b, row, count, set, from);
        b->in_place &= count == 1 && b->count == row;
        left -= count;
        if ((b->count += count) == b->batch_rows || is_trial) NJ_TRY(emit(b));
    }
    return NJ_OK;
}

static nj_status keep_set(const binder *b, nj_set *set)
{
    nj_runner *runner = b->runner;
    size_t bytes = nj_set_bytes(set);
    void *copy = nj_arena_alloc(&runner->set_arenas[runner->set_arena], bytes);
    if (!copy) return NJ_NOMEM;
    set->data = memcpy(copy, set->data, bytes - NJ_SLACK_BYTES);
    runner->set_bytes += bytes;
    return NJ_OK;
}

static nj_status offer(binder *b, uint32_t row, nj_set set, bool is_computed)
{
    if (!set.count) return NJ_OK;
    if (b->step->bind.mode == NJ_BIND_EACH) return propose(b, row, &set);
    if (b->step->bind.mode == NJ_BIND_SET) {
        if (is_computed) NJ_TRY(keep_set(b, &set));
        b->sets[b->step->bind.sources.count * b->batch_rows + b->count] = set;
    }
    b->in_place &= b->count == row;
    b->parents[b->count++] = row;
    if (b->questions && b->step[1].run == nj_step_sink) nj_questions(b->runner)[b->questions[row]].state = NJ_ANSWERED;
    bool full = b->count == b->batch_rows || b->runner->set_bytes - b->emitted_set_bytes > SET_BYTES_PER_BATCH;
    return full ? emit(b) : NJ_OK;
}

/* Binds the row if an added relation offers less than the sources, or without any than the interval. */
static nj_status bind_added(binder *b, uint32_t row, nj_key low, nj_key high, bool *is_bound)
{
    const nj_step *step = b->step;
    uint64_t rival = UINT64_MAX;
    if (step->bind.sources.count)
        rival = smallest_offer(b, row, low, high, &(size_t){0}).count;
    else if (step->node->kind != NJ_FLOAT && nj_distance(low, high) < INT32_MAX)
        rival = nj_distance(low, high) + 1;
    nj_set set;
    NJ_TRY(nj_propose_if_fewer(b->runner, step, row, rival, &set, is_bound));
    if (!*is_bound || !set.count) return NJ_OK;
    NJ_TRY(intersect(b, row, low, high, &set, &set, &(bool){false}));
    return offer(b, row, set, true);
}

static nj_status bind_row(binder *b, uint32_t row)
{
    const nj_step *step = b->step;
    nj_key low = step->limited ? nj_step_input(b->runner, step, 0)[row] : INT64_MIN;
    nj_key high = step->limited ? nj_step_input(b->runner, step, 1)[row] : INT64_MAX;
    const nj_pipeline *pipeline = b->runner->pipeline;
    bool is_bound = false;
    if (step->bind.added.count) NJ_TRY(bind_added(b, row, low, high, &is_bound));
    if (is_bound) return NJ_OK;
    if (!step->bind.sources.count && step->bind.mode != NJ_BIND_ANY &&
        (nj_distance(low, high) + 1 == 0 ||
         (nj_distance(low, high) + 1) >> NJ_MIN(nj_values_word_bits(pipeline->evaluation->io.values), ENDLESS_BITS)))
        return nj_fail_unbounded(b->runner->cx, pipeline, step->node);
    for (;; low += INTERVAL_PIECE) {
        bool is_last = step->bind.sources.count || nj_distance(low, high) < INTERVAL_PIECE, is_computed = false;
        nj_set set;
        nj_key end = is_last ? high : low + (INTERVAL_PIECE - 1);
        NJ_TRY(b->seeks_end ? intersect_end(b, row, low, end, &set, &is_computed)
                            : intersect(b, row, low, end, NULL, &set, &is_computed));
        NJ_TRY(offer(b, row, set, is_computed));
        if (is_last || (set.count && step->bind.mode == NJ_BIND_ANY)) return NJ_OK;
    }
}

/* Binds the rest of each question, and hands the rows on soon, so that the next rest is smaller. */
static nj_status bind_rests(binder *b, size_t row_count)
{
    assert(b->questions);
    nj_set *asked = b->sets + (b->step->bind.asked - 1) * b->batch_rows;
    for (uint32_t row = 0; row < row_count; row++) {
        nj_open_question *question = &nj_questions(b->runner)[b->questions[row]];
        if (question->state == NJ_ASKED) *question = (nj_open_question){asked[row], NJ_OPENED};
        if (question->state == NJ_ANSWERED) continue;
        asked[row] = question->rest;
        NJ_TRY(bind_row(b, row));
        if (b->count >= FIRST_WITNESSES) NJ_TRY(emit(b));
    }
    return emit(b);
}

/* ---- Walks down one source ---- */

/* Lists all that the proposer offers. With one source and nothing to validate, that is all there is to binding. */
static nj_status walk_source(binder *b, size_t row_count)
{
    nj_source source = b->step->bind.sources.items[b->proposer];
    source.continues &= !b->is_flat;
    const nj_key *cursors = cursors_of(b, b->proposer);
    nj_key *restrict values = b->values, *restrict next = nj_step_output(b->runner, b->step, source.continues);
    uint32_t *restrict parents = b->parents;
    for (uint32_t row = 0; row < row_count; row++) {
        const nj_set *set = &b->sets[b->proposer * b->batch_rows + row];
        size_t count = b->count;
        if (!nj_set_is_short(set) || count + set->count >= b->batch_rows || b->is_split) {
            NJ_TRY(propose(b, row, set));
            continue;
        }
        if (source.continues) {
            const nj_narrow *keys = nj_chunk_keys(nj_cursor_chunk(source.access, cursors[row]), source.level).data;
            nj_key first = nj_cursor_at(cursors[row], (uint32_t)((const nj_narrow *)set->data - keys));
            for (size_t i = 0; i < NJ_SHORT_SET; i++) next[count + i] = first + (nj_key)i;
        }
        nj_short_set_read(set, values + count);
        for (size_t i = 0; i < NJ_SHORT_SET; i++) parents[count + i] = row;
        b->in_place &= set->count == 1 && count == row;
        b->count += set->count;
    }
    return emit(b);
}

/* Whether nearly every node above the source's layer has one child, as in the later columns of a wide row. */
static bool is_thin(const binder *b)
{
    const nj_source *source = b->step->bind.sources.items;
    const nj_layer *layer = &nj_cursor_chunk(source->access, *cursors_of(b, 0))->layers[source->level];
    return source->level && layer->count <= layer[-1].count + layer[-1].count / 8;
}

/* A plain walk that expects single children, and so makes no sets of them. */
static nj_status walk_thin(binder *b, size_t row_count)
{
    const nj_source source = *b->step->bind.sources.items;
    const nj_key *cursors = cursors_of(b, 0);
    nj_key *restrict values = b->values, *restrict next = nj_step_output(b->runner, b->step, 1);
    uint32_t *restrict parents = b->parents;
    for (uint32_t row = 0; row < row_count;) {
        const nj_key chunk_cursor = nj_cursor_at(cursors[row], 0);
        const nj_chunk *chunk = nj_cursor_chunk(source.access, chunk_cursor);
        const nj_set keys = nj_chunk_keys(chunk, source.level);
        const uint32_t *starts = chunk->layers[source.level].starts_at ? nj_chunk_starts(chunk, source.level) : NULL;
        size_t count = b->count, end = NJ_MIN(row_count, row + (b->batch_rows - count));
        b->in_place &= count == row;
        for (; row < end && nj_cursor_at(cursors[row], 0) == chunk_cursor; row++) {
            uint32_t node = (uint32_t)cursors[row];
            if (starts && (starts[node + 1] - starts[node] != 1 || starts[node] > NJ_CELL_MASK)) break;
            if (starts) node = starts[node];
            values[count] = nj_array_at(&keys, node);
            next[count] = chunk_cursor | node;
            parents[count++] = row;
        }
        if ((b->count = count) == b->batch_rows) NJ_TRY(emit(b));
        if (row == end || nj_cursor_at(cursors[row], 0) != chunk_cursor) continue;
        nj_set *set = &b->sets[row];
        *set = nj_chunk_children(chunk, source.level, (uint32_t)cursors[row]);
        NJ_TRY(propose(b, row++, set));
    }
    return emit(b);
}

/* ---- Choosing a way for the batch ---- */

/* `offered` keys are about to be sought in the sources that do not propose. */
static nj_status watch_for_repeats(const binder *b, size_t row_count, uint64_t offered)
{
    nj_set_buffer *buffer = b->buffer;
    for (size_t i = 0; i < b->step->bind.sources.count; i++) {
        const nj_set *set = &b->sets[i * b->batch_rows + row_count - 1];
        if (i == b->proposer || set->shape > NJ_WIDE || set->count < nj_piece_size(b->runner->cx, LONG_ARRAY, 2) ||
            set->data != set[-(ptrdiff_t)(row_count / 2)].data)
            continue;
        if (set->data != buffer->repeated.data) {
            buffer->repeated = *set;
            buffer->sought = buffer->bitmap.count = 0;
            b->runner->has_repeated = true;
        }
        nj_marks marks = {.origin = nj_set_first(set) & ~INT64_C(63)};
        marks.word_count = (size_t)NJ_MIN(nj_distance(marks.origin, nj_set_last(set)) / 64, MOST_MARKED_WORDS) + 1;
        buffer->sought += offered / 2;
        if (buffer->bitmap.count || marks.word_count > MOST_MARKED_WORDS ||
            MARKS_PER_SEARCH * buffer->sought < set->count + marks.word_count)
            return NJ_OK;
        NJ_TRY(NJ_RESERVE(b->runner->cx, buffer->marks, marks.word_count + NJ_SLACK_BYTES / 8));
        marks.words = memset(buffer->marks.items, 0, 8 * marks.word_count);
        b->kernels->mark(&marks, set, 1);
        buffer->bitmap = (nj_set){marks.words, marks.origin, set->count, (uint32_t)marks.word_count << 2 | NJ_BITMAP};
        return NJ_OK;
    }
    return NJ_OK;
}

static bool has_small_guide(const nj_step *step, uint64_t offered, size_t row_count)
{
    for (size_t i = 0; i < step->bind.guides.count; i++) {
        const nj_view *view = &step->bind.guides.items[i].access->view;
        if (view->count == 1 && GUIDE_WEIGHT * view->items[0]->root_count * row_count < offered) return true;
    }
    return false;
}

nj_status nj_step_bind(nj_runner *runner, const nj_step *step, size_t row_count)
{
    binder b = {.runner = runner,
                .step = step,
                .kernels = runner->cx->host->kernels,
                .buffer = &runner->set_buffers.items[step->number],
                .parents = nj_step_parents(runner, step),
                .values = nj_step_output(runner, step, 0),
                .sets = (nj_set *)nj_step_output(runner, step, step->outputs.count + 1),
                .batch_rows = runner->pipeline->batch_rows,
                .questions = step->bind.seeks_witness ? nj_step_input(runner, step, step->inputs.count - 1) : NULL,
                .emitted_set_bytes = runner->set_bytes,
                .in_place = true,
                .is_split = step == runner->pipeline->split};
    for (size_t i = 0; i < step->bind.sources.count; i++) {
        if (!step->bind.sources.items[i].access->has_scars) continue;
        b.dead = (const nj_set **)(b.sets + (step->bind.sources.count + 1) * b.batch_rows);
        look_up_dead(&b, i, row_count);
    }
    bool plain = step->bind.sources.count == 1 && !step->limited && !step->bind.exclusions.count &&
                 !step->bind.unequal_count && !step->bind.added.count && !b.has_dead && !step->bind.asked;
    if (plain && step->bind.mode == NJ_BIND_EACH && !b.is_split && !step->bind.guides.count && is_thin(&b))
        return walk_thin(&b, row_count);
    uint64_t least = UINT64_MAX;
    for (size_t i = 0; i < step->bind.sources.count; i++) {
        uint64_t offered = look_up_sets(&b, i, row_count);
        b.proposer = offered < least ? i : b.proposer;
        least = NJ_MIN(least, offered);
    }
    plain &= b.is_split ? !step->bind.guides.count : !has_small_guide(step, least, row_count);
    if (plain && b.is_split && runner->position >= runner->claim_start &&
        runner->position + least <= runner->claim_end) {
        runner->position += least;
        b.is_split = false;
    }
    if (plain && step->bind.mode == NJ_BIND_EACH) return walk_source(&b, row_count);
    if (plain) {
        runner->sets = b.sets;
        return nj_emit(runner, step, row_count, true);
    }
    runner->work += INTERSECTION_WORK * row_count;
    if (step->bind.asked) {
        b.buffer->bitmap.count = 0;
        return bind_rests(&b, row_count);
    }
    b.seeks_end = step->limited && nj_wants_one_key(runner->pipeline, step);
    NJ_TRY(watch_for_repeats(&b, row_count, least));
    b.is_flat = !b.is_split && least <= FLAT_MEAN * row_count;
    if (b.is_flat) return walk_source(&b, row_count);
    for (uint32_t row = 0; row < row_count; row++)
        if (!is_answered(&b, row)) NJ_TRY(bind_row(&b, row));
    return emit(&b);
}
