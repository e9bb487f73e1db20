#include "live/team.h"

#include "cluster/shipping.h"
#include "live/strata.h"

static const nj_placement by_first_column = {.kind = NJ_BY_KEY};

bool nj_live_owns_row(const nj_live *live, const nj_key *row)
{
    const nj_team *team = live->settings.io.team;
    return !team || nj_rank_by_hash(row[0], team->size) == team->rank;
}

/* What comes is in declared order, in `out` or else in `rows`. NULL `columns` are in that order too. */
static nj_status ship(nj_live *live, nj_pile *rows, const unsigned *columns, const nj_placement *placement,
                      nj_snapshot *out)
{
    nj_ctx *cx = live->cx;
    nj_relation declared = {.arity = rows->depth, .unsorted.arity = rows->depth};
    nj_status rc = nj_relation_order(cx, &declared, NULL, 0);
    if (rc == NJ_OK)
        rc = nj_ship(cx, live->settings.io.team,
                     &(nj_shipment){rows, columns ? columns : nj_relation_primary(&declared)->columns, .consumes = true,
                                    .placement = *placement, .target = &declared, .destination = NJ_INTO_PILE,
                                    .pile = rows},
                     1);
    if (rc == NJ_OK && out) rc = nj_snapshot_take(cx, rows, nj_relation_primary(&declared)->columns, out);
    nj_relation_clear(cx, &declared);
    return rc;
}

nj_status nj_live_send_home(nj_live *live, nj_pile *rows)
{
    return live->settings.io.team ? ship(live, rows, NULL, &by_first_column, NULL) : NJ_OK;
}

nj_status nj_live_count_elsewhere(nj_live *live, nj_table *table, uint64_t own_count, bool *has_changed)
{
    if (!live->settings.io.team) return NJ_OK;
    uint64_t counts[] = {own_count, *has_changed};
    NJ_TRY(nj_team_sum(live->cx, live->settings.io.team, counts, NJ_COUNT(counts)));
    table->rows_elsewhere = counts[0] - own_count;
    *has_changed = counts[1] > 0;
    return NJ_OK;
}

nj_status nj_live_gather(nj_live *live, unsigned arity, nj_snapshot *snapshot)
{
    if (!live->settings.io.team) return NJ_OK;
    nj_pile rows = {.depth = arity};
    nj_status rc = nj_pile_take_run(live->cx, &rows, &snapshot->run);
    if (rc == NJ_OK) rc = ship(live, &rows, snapshot->columns, &nj_everywhere, snapshot);
    if (rc != NJ_OK) nj_run_clear(live->cx, &snapshot->run);
    nj_pile_clear(live->cx, &rows);
    return rc;
}

nj_status nj_live_gather_change(nj_live *live, unsigned arity, nj_snapshot *added, nj_snapshot *removed)
{
    if (!live->settings.io.team) return NJ_OK;
    NJ_TRY(nj_live_gather(live, arity, added));
    NJ_TRY(nj_live_gather(live, arity, removed));
    if (!added->run.row_count || !removed->run.row_count) return NJ_OK;
    nj_run all_added = {0};
    nj_status rc = nj_run_share(live->cx, &all_added, &added->run);
    if (rc == NJ_OK) rc = nj_run_subtract(live->cx, &added->run, &removed->run);
    if (rc == NJ_OK) rc = nj_run_subtract(live->cx, &removed->run, &all_added);
    nj_run_clear(live->cx, &all_added);
    return rc;
}
