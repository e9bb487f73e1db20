#include "plan/estimate.h"

#include "store/transpose.h"

static const double SORT_NS = 12, SORT_COLUMN_NS = 8, SORT_CALL_NS = 2500, INSERT_NS = 100;
static const double UNUSED_KEYS_FACTOR = 4; /* a bit matrix also spans the keys that do not occur */
static const double ROWS_PER_LEAF_MOVED = 4, ROWS_PER_KEY_MOVED = 0.01; /* what moving a leaf costs, in sorted rows */
/* By row: an index that saves less than a scan does not earn its place, however often. Estimates are not that good. */
static const double LEAST_SAVED_NS = 5;
static const double GROWING_RUNS = 3;
static const double UPKEEP_FACTOR = 2; /* a delta is sorted, and then merged several times */
static const double FIRST_ORDER_SHARE =
    0.2; /* unsorted rows are sorted anyway, but later readers expect declared order */

bool nj_changes_by_round(const nj_planning *planning, const nj_node *node)
{
    if (planning->maintains) return true;
    if (node->op == NJ_ATOM) return planning->relation_of(planning->user, node)->is_growing;
    for (uint32_t i = 0; i < node->count; i++)
        if (nj_changes_by_round(planning, node->children[i])) return true;
    return node->op == NJ_ROUND;
}

uint64_t nj_atom_rows(const nj_planning *planning, const nj_node *literals)
{
    uint64_t rows = 0;
    for (uint32_t i = 0; i < literals->count; i++)
        if (literals->children[i]->op == NJ_ATOM)
            rows += nj_relation_count(planning->relation_of(planning->user, literals->children[i]), NJ_ALL_ROWS);
    return rows;
}

/* `share` is of the work of sorting every row. */
static double build_cost(const nj_planning *planning, const nj_estimate *estimate, double rows, double share)
{
    const nj_node *core = estimate->conjunct->core;
    double row_ns = share * (SORT_NS + SORT_COLUMN_NS * (double)estimate->conjunct->terms.count),
           cost = NJ_MIN(SORT_CALL_NS + rows * row_ns, INSERT_NS * (rows + 1));
    if (core->op == NJ_ATOM ? nj_age_read_by(core) == NJ_DELTA_ROWS : nj_changes_by_round(planning, core)) return cost;
    cost /= planning->horizon;
    if (!estimate->relation) return cost;
    if (estimate->relation->changes)
        cost = NJ_MAX(cost / (1 + planning->earlier_runs), NJ_MIN(cost, LEAST_SAVED_NS * rows));
    if (!estimate->relation->indexes.count) return FIRST_ORDER_SHARE * cost;
    return cost + UPKEEP_FACTOR * row_ns * (double)nj_relation_count(estimate->relation, NJ_DELTA_ROWS);
}

static void price_indexes(const nj_planning *planning, nj_estimate *estimate, double rows)
{
    const nj_index *primary = estimate->relation ? nj_relation_primary(estimate->relation) : NULL;
    estimate->log_rows = log(NJ_MAX(rows, 1));
    estimate->build_cost = estimate->regroup_cost = build_cost(planning, estimate, rows, 1);
    estimate->leaf_column = primary ? (int)primary->columns[primary->depth - 1] : -1;
    estimate->run_count = 1;
    if (estimate->forecast && estimate->conjunct->terms.count == 2) {
        double bits = estimate->forecast->distinct[0] * estimate->forecast->distinct[1];
        estimate->build_cost = estimate->regroup_cost =
            build_cost(planning, estimate, rows, NJ_MIN(1, UNUSED_KEYS_FACTOR * bits / NJ_BITS_PER_SORTED_ROW / rows));
    }
    if (!primary) return;
    nj_age age = nj_age_read_by(estimate->conjunct->core);
    double transposition = nj_relation_transposition_share(estimate->relation, age);
    if (transposition < 1) estimate->build_cost = build_cost(planning, estimate, rows, transposition);
    if (age != NJ_DELTA_ROWS && estimate->relation->is_growing && planning->round) estimate->run_count = GROWING_RUNS;
    double leaves =
        (double)((age == NJ_DELTA_ROWS ? 0 : nj_pile_leaf_count(&primary->old)) + nj_pile_leaf_count(&primary->delta));
    double share = ROWS_PER_LEAF_MOVED * leaves / NJ_MAX(rows, 1) + ROWS_PER_KEY_MOVED;
    estimate->regroup_cost = build_cost(planning, estimate, rows, NJ_MIN(share, 1));
}

nj_status nj_estimate_init(const nj_planning *planning, const nj_conjunct *conjunct, nj_estimate *estimate)
{
    *estimate = (nj_estimate){.conjunct = conjunct};
    if (planning->forecast && planning->forecast->join == conjunct->core) {
        estimate->forecast = planning->forecast;
        estimate->rows = planning->forecast->rows;
        price_indexes(planning, estimate, estimate->rows);
        return NJ_OK;
    }
    estimate->relation = planning->relation_of(planning->user, conjunct->core);
    nj_age age = nj_age_read_by(conjunct->core);
    NJ_TRY(nj_relation_sample(planning->scratch->cx, estimate->relation, age, &estimate->sample));
    double rows = (double)nj_relation_count(estimate->relation, age);
    price_indexes(planning, estimate, rows);

    nj_key keys[NJ_MAX_ARITY];
    if (!(estimate->constants = NJ_NEW_ARRAY(planning->scratch, unsigned, conjunct->terms.count))) return NJ_NOMEM;
    for (unsigned column = 0; column < conjunct->terms.count; column++) {
        if (conjunct->terms.items[column]->op != NJ_CONST) continue;
        keys[estimate->constant_count] = conjunct->terms.items[column]->arg;
        estimate->constants[estimate->constant_count++] = column;
    }
    if (estimate->constant_count)
        rows *= nj_sample_matching(estimate->sample, estimate->constants, keys, estimate->constant_count);
    estimate->rows = NJ_MAX(rows, 1);
    return NJ_OK;
}

/* A sample misses rare values, but an index that begins with the column has counted them. */
static double counted_roots(const nj_estimate *estimate, unsigned column)
{
    uint64_t most = 0;
    for (size_t i = 0; i < estimate->relation->indexes.count; i++) {
        const nj_index *index = estimate->relation->indexes.items[i];
        const nj_pile *pile = nj_age_read_by(estimate->conjunct->core) == NJ_DELTA_ROWS ? &index->delta : &index->old;
        if (index->columns[0] == column) most = NJ_MAX(most, nj_pile_run(pile, 0)->root_count);
    }
    return (double)most;
}

nj_status nj_estimate_distinct(nj_ctx *cx, const nj_estimate *estimate, const unsigned *columns, unsigned count,
                               nj_distinct *out)
{
    unsigned all[NJ_MAX_ARITY], all_count = estimate->constant_count;
    double product = 1;
    for (unsigned i = 0; i < all_count; i++) all[i] = estimate->constants[i];
    for (unsigned i = 0; i < count; i++) {
        if (estimate->conjunct->term_vars[columns[i]] == NJ_NOT_A_VAR) continue;
        all[all_count++] = columns[i];
        if (estimate->forecast) product *= estimate->forecast->distinct[columns[i]];
    }
    out->all = out->popular = NJ_MIN(product, estimate->rows);
    if (estimate->forecast || all_count == estimate->constant_count) return NJ_OK;
    nj_degree degree;
    NJ_TRY(nj_sample_degree(cx, estimate->sample, all, all_count, &degree));
    *out = (nj_distinct){NJ_MAX(1, estimate->rows / degree.mean), NJ_MAX(1, estimate->rows / degree.crowded)};
    if (all_count == 1) out->all = NJ_MAX(out->all, counted_roots(estimate, all[0]));
    return NJ_OK;
}

const unsigned *nj_estimate_next_order(const nj_estimate *estimate, size_t *at, unsigned *depth)
{
#define EIGHT(n) (n), (n) + 1, (n) + 2, (n) + 3, (n) + 4, (n) + 5, (n) + 6, (n) + 7
    static const unsigned declared_order[] = {EIGHT(0), EIGHT(8), EIGHT(16), EIGHT(24)};
    const nj_relation *relation = estimate->relation;
    *depth = (unsigned)estimate->conjunct->terms.count;
    if (estimate->forecast) return (*at)++ ? NULL : estimate->forecast->layers;
    if (!relation->indexes.count) {
        *depth = NJ_MIN(*depth, NJ_COUNT(declared_order));
        return (*at)++ ? NULL : declared_order;
    }
    while (*at < relation->indexes.count) {
        const nj_index *index = relation->indexes.items[(*at)++];
        *depth = index->depth;
        if (nj_index_is_ready(index, nj_age_read_by(estimate->conjunct->core))) return index->columns;
    }
    return NULL;
}
