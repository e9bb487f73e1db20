#include "plan/projection.h"

#include "store/union_size.h"

enum {
    KEPT_RANKS = 16,
    RANK_BITS = 31,
    WANTED_COLUMNS = 256,
    LEAST_COLUMNS = 16, /* in a sample that is not the whole */
    WANTED_ROWS = 1 << 13,
    MOST_ROWS = 1 << 14,
    /* Rows this small are in bitmaps, and so many of them take longer to list than to join. */
    DENSE_ROW_BYTES = 2,
    MOST_LISTED_BITS = 1 << 17
};
static const double SCANNED_ROW_NS = 4, SETUP_NS = 20000;

/* A literal's columns: those that it shares with the other, in one order, and those that the result keeps. */
typedef struct role {
    nj_estimate estimate;
    nj_numbers shared, kept;
    double kept_values;
} role;

/* A value of the shared variables. */
typedef struct element {
    uint64_t hash;
    uint32_t row_count, rank_count;
    int32_t ranks[KEPT_RANKS + 1]; /* the least, in order */
} element;

typedef struct sampling sampling;
typedef nj_status row_taker(nj_ctx *cx, sampling *s, nj_key *const *columns, size_t row);

struct sampling {
    const role *role;
    const unsigned *columns; /* of the layers being read; NULL for declared order */
    row_taker *take;
    uint64_t most_kept; /* the greatest hash of a sampled column */
    NJ_VEC(nj_key) column_hashes, element_hashes;
    bool is_too_large;
    uint32_t *slots; /* 0, or 1 + a place in `elements` */
    size_t slot_mask;
    NJ_VEC(element) elements;
    NJ_VEC(nj_set) terms;
    nj_sorter sorter;
    nj_accumulator accumulator;
};

/* The piles that a literal reads, or NULL. */
static void find_piles(const nj_relation *relation, const nj_node *core, const nj_pile *piles[2])
{
    const nj_index *primary = nj_relation_primary(relation);
    piles[0] = primary && nj_age_read_by(core) != NJ_DELTA_ROWS ? &primary->old : NULL;
    piles[1] = primary && nj_age_read_by(core) != NJ_OLD_ROWS ? &primary->delta : NULL;
}

double nj_projection_cost(const nj_planning *planning, const nj_conjunct *const pair[2])
{
    double cost = SETUP_NS;
    for (unsigned side = 0; side < 2; side++) {
        const nj_relation *relation = planning->relation_of(planning->user, pair[side]->core);
        const nj_pile *piles[2];
        uint64_t rows = nj_relation_count(relation, nj_age_read_by(pair[side]->core)), bytes = 0;
        find_piles(relation, pair[side]->core, piles);
        for (size_t i = 0; i < NJ_COUNT(piles); i++)
            for (size_t at = 0; piles[i] && at < piles[i]->runs.count; at++) bytes += piles[i]->runs.items[at].bytes;
        if (rows > MOST_LISTED_BITS && bytes && bytes < rows * DENSE_ROW_BYTES) return INFINITY;
        cost += SCANNED_ROW_NS * (double)rows;
    }
    return cost;
}

static uint64_t hash_of(nj_key *const *columns, const nj_numbers *chosen, size_t row)
{
    uint64_t hash = 1;
    for (size_t i = 0; i < chosen->count; i++)
        hash = nj_mix(hash * UINT64_C(0xD6E8FEB86659FD93) + (uint64_t)columns[chosen->items[i]][row]);
    return hash;
}

static nj_status take_batch(nj_ctx *cx, void *user, nj_key *const *layers, size_t row_count)
{
    sampling *s = user;
    const nj_estimate *estimate = &s->role->estimate;
    const nj_nodes *terms = &estimate->conjunct->terms;
    nj_key *columns[NJ_MAX_ARITY];
    for (unsigned level = 0; level < terms->count; level++)
        columns[s->columns ? s->columns[level] : level] = layers[level];
    for (size_t row = 0; row < row_count; row++) {
        bool matches = true;
        for (unsigned i = 0; i < estimate->constant_count; i++)
            matches &= columns[estimate->constants[i]][row] == terms->items[estimate->constants[i]]->arg;
        if (matches) NJ_TRY(s->take(cx, s, columns, row));
    }
    return nj_check_interrupt(cx);
}

static nj_status scan_unsorted(nj_ctx *cx, sampling *s, const nj_rows *rows, nj_arena *scratch)
{
    enum { BATCH_ROWS = 256 };
    nj_key *columns[NJ_MAX_ARITY] = {NULL}, *keys = NJ_NEW_ARRAY(scratch, nj_key, (size_t)rows->arity * BATCH_ROWS);
    if (!keys) return NJ_NOMEM;
    for (size_t i = 0; i < rows->blocks.count; i++)
        for (size_t first = 0, end = rows->blocks.items[i]->count; first < end; first += BATCH_ROWS) {
            size_t count = NJ_MIN(end - first, BATCH_ROWS);
            for (unsigned column = 0; column < rows->arity; column++) {
                nj_set slice = nj_array_slice(&rows->blocks.items[i]->columns[column], first, first + count);
                cx->host->kernels->read(&slice, &(uint64_t){0}, columns[column] = keys + (size_t)column * BATCH_ROWS,
                                        count);
            }
            NJ_TRY(take_batch(cx, s, columns, count));
        }
    return NJ_OK;
}

static nj_status scan(nj_arena *scratch, sampling *s, const role *r, row_taker *take)
{
    const nj_index *primary = nj_relation_primary(r->estimate.relation);
    nj_age age = nj_age_read_by(r->estimate.conjunct->core);
    s->role = r;
    s->take = take;
    s->columns = primary ? primary->columns : NULL;
    if (!primary)
        return age == NJ_DELTA_ROWS ? NJ_OK : scan_unsorted(scratch->cx, s, &r->estimate.relation->unsorted, scratch);
    const nj_pile *piles[2];
    find_piles(r->estimate.relation, r->estimate.conjunct->core, piles);
    for (size_t i = 0; i < NJ_COUNT(piles); i++)
        for (size_t at = 0; piles[i] && nj_pile_run(piles[i], at); at++) {
            const nj_run *run = nj_pile_run(piles[i], at);
            for (size_t chunk = 0; run->row_count && chunk < run->chunks.count; chunk++)
                NJ_TRY(nj_chunk_scan(scratch->cx, run->chunks.items[chunk], take_batch, s));
        }
    return NJ_OK;
}

static nj_status sample_row(nj_ctx *cx, sampling *s, nj_key *const *columns, size_t row)
{
    uint64_t kept = hash_of(columns, &s->role->kept, row);
    if (kept > s->most_kept || (s->is_too_large |= s->column_hashes.count == MOST_ROWS)) return NJ_OK;
    NJ_TRY(NJ_PUSH(cx, s->column_hashes, (nj_key)kept));
    return NJ_PUSH(cx, s->element_hashes, (nj_key)hash_of(columns, &s->role->shared, row));
}

static uint32_t *slot_of(const sampling *s, uint64_t hash)
{
    for (size_t at = hash;; at++) {
        uint32_t *slot = &s->slots[at & s->slot_mask];
        if (!*slot || s->elements.items[*slot - 1].hash == hash) return slot;
    }
}

static nj_status rank_row(nj_ctx *cx, sampling *s, nj_key *const *columns, size_t row)
{
    (void)cx;
    uint32_t place = *slot_of(s, hash_of(columns, &s->role->shared, row));
    if (!place) return NJ_OK;
    element *e = &s->elements.items[place - 1];
    int32_t rank = (int32_t)(hash_of(columns, &s->role->kept, row) >> (64 - RANK_BITS));
    uint32_t at = e->rank_count;
    e->row_count++;
    while (at && e->ranks[at - 1] > rank) at--;
    if (at == KEPT_RANKS || (at && e->ranks[at - 1] == rank)) return NJ_OK;
    memmove(e->ranks + at + 1, e->ranks + at, (e->rank_count - at) * sizeof rank);
    e->ranks[at] = rank;
    e->rank_count += e->rank_count < KEPT_RANKS;
    return NJ_OK;
}

static nj_status index_elements(nj_arena *scratch, sampling *s)
{
    size_t count = s->element_hashes.count;
    s->slot_mask = ((size_t)4 << nj_bit_width(count)) - 1;
    if (!(s->slots = NJ_NEW_ARRAY(scratch, uint32_t, s->slot_mask + 1))) return NJ_NOMEM;
    NJ_TRY(NJ_RESERVE(scratch->cx, s->elements, count + 1)); /* the last is the slack that kernels read */
    for (size_t i = 0; i < count; i++) {
        uint32_t *slot = slot_of(s, (uint64_t)s->element_hashes.items[i]);
        if (*slot) continue;
        s->elements.items[s->elements.count++] = (element){.hash = (uint64_t)s->element_hashes.items[i]};
        *slot = (uint32_t)s->elements.count;
    }
    return NJ_OK;
}

/* Adds up the sampled columns, and returns their number in `*column_count`. */
static nj_status sum_columns(nj_ctx *cx, sampling *s, nj_projection *sums, size_t *column_count)
{
    const nj_key *columns = s->column_hashes.items;
    size_t count = s->column_hashes.count;
    NJ_TRY(nj_sort_rows(cx, &s->sorter, (nj_key *[]){s->column_hashes.items, s->element_hashes.items}, 2, count));
    for (size_t start = 0, end = 0; start < count; start = end, ++*column_count) {
        for (s->terms.count = 0; end < count && columns[end] == columns[start]; end++) {
            const element *e = &s->elements.items[*slot_of(s, (uint64_t)s->element_hashes.items[end]) - 1];
            sums->bindings += e->row_count;
            if (e->rank_count) NJ_TRY(NJ_PUSH(cx, s->terms, (nj_set){e->ranks, 0, e->rank_count, NJ_NARROW}));
        }
        nj_set ranks = {0};
        if (s->terms.count) NJ_TRY(nj_accumulate(cx, &s->accumulator, s->terms.items, s->terms.count, NULL, 0, &ranks));
        sums->rows += nj_union_size(&ranks, KEPT_RANKS, ldexp(1, RANK_BITS));
    }
    return NJ_OK;
}

static nj_status measure(nj_arena *scratch, sampling *s, const role *sampled, const role *ranked, nj_projection *out)
{
    double rate = fmin(WANTED_COLUMNS / sampled->kept_values, WANTED_ROWS / fmax(sampled->estimate.rows, 1));
    s->most_kept = rate >= 1 ? UINT64_MAX : (uint64_t)ldexp(rate, 64);
    if (rate < 1 && rate * sampled->kept_values < LEAST_COLUMNS) return NJ_OK;
    NJ_TRY(scan(scratch, s, sampled, sample_row));
    if (s->is_too_large || !s->column_hashes.count) return NJ_OK;
    nj_projection sums = {0};
    size_t column_count = 0;
    NJ_TRY(index_elements(scratch, s));
    NJ_TRY(scan(scratch, s, ranked, rank_row));
    NJ_TRY(sum_columns(scratch->cx, s, &sums, &column_count));
    if (rate >= 1 || column_count >= LEAST_COLUMNS)
        *out = (nj_projection){sums.rows / fmin(rate, 1), sums.bindings / fmin(rate, 1)};
    return NJ_OK;
}

static nj_status assign_roles(const nj_planning *planning, const nj_conjunct *const pair[2], const bool *is_kept,
                              role *roles)
{
    for (unsigned i = 0; i < pair[0]->terms.count; i++)
        for (unsigned j = 0; pair[0]->term_vars[i] != NJ_NOT_A_VAR && j < pair[1]->terms.count; j++) {
            if (pair[0]->term_vars[i] != pair[1]->term_vars[j]) continue;
            NJ_TRY(NJ_ARENA_PUSH(planning->scratch, roles[0].shared, i));
            NJ_TRY(NJ_ARENA_PUSH(planning->scratch, roles[1].shared, j));
        }
    for (unsigned side = 0; side < 2; side++) {
        role *r = &roles[side];
        nj_distinct values = {1, 1};
        for (unsigned i = 0; i < pair[side]->terms.count; i++)
            if (pair[side]->term_vars[i] != NJ_NOT_A_VAR && is_kept[pair[side]->term_vars[i]])
                NJ_TRY(NJ_ARENA_PUSH(planning->scratch, r->kept, i));
        NJ_TRY(nj_estimate_init(planning, pair[side], &r->estimate));
        if (r->kept.count)
            NJ_TRY(nj_estimate_distinct(planning->scratch->cx, &r->estimate, r->kept.items, (unsigned)r->kept.count,
                                        &values));
        r->kept_values = values.all;
    }
    return NJ_OK;
}

nj_status nj_estimate_projection(const nj_planning *planning, const nj_conjunct *const pair[2], const bool *is_kept,
                                 nj_projection *out)
{
    nj_ctx *cx = planning->scratch->cx;
    role roles[2] = {0};
    *out = (nj_projection){0};
    NJ_TRY(assign_roles(planning, pair, is_kept, roles));
    *planning->own_cost += nj_projection_cost(planning, pair);
    bool sampled = roles[1].estimate.rows / roles[1].kept_values < roles[0].estimate.rows / roles[0].kept_values;
    sampling s = {0};
    nj_status rc = measure(planning->scratch, &s, &roles[sampled], &roles[!sampled], out);
    NJ_VEC_CLEAR(cx, s.column_hashes);
    NJ_VEC_CLEAR(cx, s.element_hashes);
    NJ_VEC_CLEAR(cx, s.elements);
    NJ_VEC_CLEAR(cx, s.terms);
    nj_sorter_clear(cx, &s.sorter);
    nj_accumulator_clear(cx, &s.accumulator);
    return rc;
}
