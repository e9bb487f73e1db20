#include "plan/distribution/distribution.h"

enum {
    AFFORDABLE_BYTES = 256 << 20,

    RANGES_PER_RANK = 32,
    TINY_ROW_BYTES = NJ_SMALL_BYTES / 2 /* what a row counts as under `tiny_pieces` */
};

static const double LOPSIDED = 1.5; /* the share of the rank that holds a typical row, over an even one */

static uint64_t pile_bytes(const nj_pile *pile)
{
    return nj_pile_run_bytes(pile) + pile->tail.row_count * pile->depth * sizeof(nj_key);
}

static uint64_t own_bytes(const nj_ctx *cx, const nj_relation *relation)
{
    const nj_index *primary = nj_relation_primary(relation);
    if (cx->host->tiny_pieces) return nj_relation_count(relation, NJ_ALL_ROWS) * TINY_ROW_BYTES;
    return primary ? pile_bytes(&primary->old) + pile_bytes(&primary->delta)
                   : relation->unsorted.count * relation->arity * sizeof(nj_narrow);
}

nj_status nj_holdings_count(nj_distribution *d, nj_holding *const *holdings, size_t count)
{
    if (!count) return NJ_OK;
    nj_ctx *cx = d->passing.cx;
    enum { ROWS, DELTA_ROWS, BYTES, SQUARED_KILOBYTES, MEASURES };
    uint64_t(*sizes)[MEASURES] = nj_alloc_zeroed(cx, count, sizeof *sizes);
    if (!sizes) return NJ_NOMEM;
    for (size_t i = 0; i < count; i++) {
        const nj_relation *relation = holdings[i]->relation;
        if (d->team->rank && holdings[i]->placement.kind == NJ_EVERYWHERE) continue;
        sizes[i][ROWS] = nj_relation_count(relation, NJ_ALL_ROWS);
        sizes[i][DELTA_ROWS] = nj_relation_count(relation, NJ_DELTA_ROWS);
        sizes[i][BYTES] = own_bytes(cx, relation);
        sizes[i][SQUARED_KILOBYTES] = (sizes[i][BYTES] >> 10) * (sizes[i][BYTES] >> 10);
    }
    nj_status rc = nj_team_sum(cx, d->team, *sizes, MEASURES * count);
    for (size_t i = 0; i < count; i++) {
        nj_holding *holding = holdings[i];
        holding->rows = sizes[i][ROWS];
        holding->delta_rows = sizes[i][DELTA_ROWS];
        holding->bytes = NJ_MAX(sizes[i][BYTES], holding->changes ? holding->bytes : 0);
        holding->is_counted = true;
        double kilobytes = (double)(sizes[i][BYTES] >> 10);
        holding->is_lopsided = (double)sizes[i][SQUARED_KILOBYTES] * d->team->size > LOPSIDED * kilobytes * kilobytes;
    }
    nj_free(cx, sizes);
    return rc;
}

bool nj_holding_is_affordable(const nj_distribution *d, const nj_holding *holding)
{
    const nj_ctx *cx = d->passing.cx;
    return !holding->changes && holding->bytes <= nj_piece_size(cx, AFFORDABLE_BYTES, 16 * (size_t)TINY_ROW_BYTES);
}

size_t nj_fine_range_count(const nj_distribution *d)
{
    return nj_piece_size(d->passing.cx, RANGES_PER_RANK, 2) * d->team->size;
}

static nj_status survey(nj_distribution *d, nj_holding *holding)
{
    if (holding->cuts) return NJ_OK;
    NJ_TRY(nj_survey_take(d->team, &d->passing, holding->relation, nj_fine_range_count(d), &holding->survey));
    holding->cuts = NJ_NEW_ARRAY(&d->passing, const nj_cuts *, holding->relation->arity);
    return holding->cuts ? NJ_OK : NJ_NOMEM;
}

nj_status nj_holding_weigh(nj_distribution *d, nj_holding *holding, unsigned column, nj_histogram *histogram)
{
    NJ_TRY(survey(d, holding));
    return nj_histogram_add(&d->passing, histogram, &holding->survey, column);
}

nj_status nj_holding_cuts(nj_distribution *d, nj_holding *holding, unsigned column, const nj_cuts **out)
{
    *out = NULL;
    if (holding->changes) return NJ_OK;
    NJ_TRY(survey(d, holding));
    if (!holding->cuts[column]) {
        nj_histogram histogram = {0};
        nj_cuts *cuts = NULL;
        NJ_TRY(nj_holding_weigh(d, holding, column, &histogram));
        NJ_TRY(nj_histogram_cut(&d->lasting, &histogram, nj_fine_range_count(d), &cuts));
        holding->cuts[column] = cuts;
    }
    *out = holding->cuts[column];
    return NJ_OK;
}

nj_status nj_holding_choose_key(nj_distribution *d, nj_holding *holding, nj_placement *out)
{
    const nj_relation *relation = holding->relation;
    uint64_t rows_led[NJ_MAX_ARITY] = {0};
    if (relation->indexes.count)
        rows_led[nj_relation_primary(relation)->columns[0]] = nj_relation_count(relation, NJ_ALL_ROWS);
    NJ_TRY(nj_team_sum(d->passing.cx, d->team, rows_led, relation->arity));
    unsigned first = 0;
    for (unsigned column = 1; column < relation->arity; column++)
        if (rows_led[column] > rows_led[first]) first = column;
    *out = (nj_placement){NJ_BY_KEY, first, NULL, NULL};
    double least = 1, harmless = 0.25 / d->team->size;
    for (unsigned tried = 0; tried < relation->arity && least > harmless; tried++) {
        nj_histogram histogram = {0};
        NJ_TRY(nj_holding_weigh(d, holding, (first + tried) % relation->arity, &histogram));
        double share = nj_histogram_top_share(&histogram);
        if (share < least) out->column = (first + tried) % relation->arity;
        least = NJ_MIN(least, share);
    }
    return nj_holding_cuts(d, holding, out->column, &out->cuts);
}

nj_status nj_placement_number(nj_distribution *d, const nj_placement *placement, int64_t *out)
{
    size_t at = d->placements.count;
    while (at && !nj_placements_equal(&d->placements.items[at - 1], placement)) at--;
    *out = (int64_t)(at ? at - 1 : d->placements.count);
    return at ? NJ_OK : NJ_ARENA_PUSH(&d->passing, d->placements, *placement);
}
