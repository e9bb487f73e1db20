/* Takes staged changes through the strata, and ends transactions.
 *
 * Only asserted rows have to survive a failure. A rollback stages the reverse of what was done to them; whatever a
 * failure left unfinished is no longer current, and is computed afresh. */
#include "live/strata.h"
#include "live/team.h"

#include "base/pool.h"
#include "store/difference.h"

nj_status nj_live_new(nj_ctx *cx, const nj_evaluation *settings, nj_live **out)
{
    NJ_TRY(nj_adopt_settings(cx, settings));
    if (!(*out = nj_alloc_zeroed(cx, 1, sizeof **out))) return NJ_NOMEM;
    (*out)->cx = cx;
    (*out)->settings = *settings;
    return NJ_OK;
}

void nj_live_reset_runners(nj_live *live)
{
    for (size_t i = 0; i < live->runners.count; i++) nj_runner_clear(live->cx, &live->runners.items[i]);
}

void nj_live_free(nj_live *live)
{
    if (!live) return;
    nj_ctx *cx = live->cx;
    for (size_t i = 0; i < live->modules.count; i++) nj_module_free(cx, live->modules.items[i]);
    for (size_t i = 0; i < live->replaced.count; i++) nj_module_free(cx, live->replaced.items[i]);
    for (size_t i = 0; i < live->tables.count; i++) nj_table_free(cx, live->tables.items[i]);
    nj_live_reset_runners(live);
    void *arrays[] = {live->tables.items,  live->buckets.items, live->staged.items,   live->touched.items,
                      live->changed.items, live->modules.items, live->replaced.items, live->schedule.items,
                      live->waiting.items, live->runners.items};
    for (size_t i = 0; i < NJ_COUNT(arrays); i++) nj_free(cx, arrays[i]);
    nj_free(cx, live);
}

const nj_tables *nj_live_changed(const nj_live *live)
{
    return &live->changed;
}

nj_live_counts nj_live_count(const nj_live *live)
{
    return live->counts;
}

static void wake_readers(nj_live *live, const nj_table *table)
{
    for (size_t i = 0; i < table->readers.count; i++) nj_schedule_wake(live, table->readers.items[i]);
}

/* For a derived table that has its changes for this update. */
static nj_status publish(nj_live *live, nj_table *table)
{
    bool has_changed = nj_table_change_count(table);
    NJ_TRY(nj_live_count_elsewhere(live, table, nj_relation_count(&table->rows, NJ_ALL_ROWS), &has_changed));
    if (!has_changed) return NJ_OK;
    wake_readers(live, table);
    if (!table->asserted || live->is_undoing) return NJ_OK;
    nj_list_table(&live->changed, table, &table->is_changed);
    NJ_TRY(nj_pile_net(live->cx, nj_relation_delta(&table->changes.added), &table->gained, &table->lost));
    return nj_pile_net(live->cx, nj_relation_delta(&table->changes.removed), &table->lost, &table->gained);
}

static nj_status update_table(nj_live *live, nj_table *table)
{
    nj_list_table(&live->touched, table, &table->is_touched);
    bool has_changed = false;
    nj_status rc = nj_apply_staged(live, table, &has_changed);
    if (rc == NJ_OK && has_changed) wake_readers(live, table);
    rc = nj_team_agree(live->cx, live->settings.io.team, rc);
    table->is_damaged |= rc != NJ_OK;
    return rc;
}

static nj_status update_stratum(nj_live *live, nj_stratum *stratum)
{
    const nj_tables *tables = &stratum->tables;
    for (size_t i = 0; i < tables->count; i++)
        nj_list_table(&live->touched, tables->items[i], &tables->items[i]->is_touched);
    atomic_store_explicit(&live->settings.position->stratum, stratum->turn, memory_order_relaxed);
    live->cx->is_alone = stratum->runs_alone;
    nj_status rc = nj_stratum_update(live, stratum);
    live->cx->is_alone = false;
    for (size_t i = 0; i < tables->count && rc == NJ_OK; i++) rc = publish(live, tables->items[i]);
    if ((rc = nj_team_agree(live->cx, live->settings.io.team, rc)) == NJ_OK) return NJ_OK;
    nj_module_forget_plans(live->cx, stratum->module);
    nj_live_reset_runners(live);
    nj_stratum_invalidate(stratum);
    for (size_t i = 0; i < tables->count; i++) {
        nj_relation_clear(live->cx, &tables->items[i]->rows);
        nj_ranks_clear(live->cx, &tables->items[i]->ranks);
        tables->items[i]->rows.is_growing = false;
        tables->items[i]->is_damaged = true;
    }
    return rc;
}

static nj_status update_all(nj_live *live)
{
    if (live->needs_schedule) NJ_TRY(nj_schedule_build(live));
    while (live->runners.count < nj_worker_count(live->cx)) NJ_TRY(NJ_PUSH(live->cx, live->runners, (nj_runner){0}));
    atomic_store_explicit(&live->settings.position->stratum_count, live->schedule.count, memory_order_relaxed);
    for (size_t i = 0; i < live->staged.count; i++) NJ_TRY(update_table(live, live->staged.items[i]));
    for (nj_stratum *stratum = nj_schedule_next(live, 0); stratum; stratum = nj_schedule_next(live, stratum->turn))
        NJ_TRY(update_stratum(live, stratum));
    atomic_store_explicit(&live->settings.position->rule, NULL, memory_order_relaxed);
    nj_unstage(live);
    live->is_undoing = live->has_new_strata = false;
    return NJ_OK;
}

static nj_status update(nj_live *live)
{
    nj_status rc = update_all(live);
    for (const nj_stratum *stratum = NULL; rc != NJ_OK && (stratum = nj_schedule_next(live, 0));)
        nj_stratum_invalidate(stratum);
    live->needs_schedule |= rc != NJ_OK;
    while (live->touched.count) {
        nj_table *table = live->touched.items[--live->touched.count];
        nj_table_forget_changes(live->cx, table);
        table->is_touched = false;
    }
    return rc;
}

/* Rows that fitted the memory limit as they grew may not fit it while they are computed afresh. Nothing can be read,
 * deleted or saved until they are back, so the limit gives way to that. */
nj_status nj_live_recover(nj_live *live)
{
    if (!live->is_undoing) return NJ_OK;
    nj_status rc = update(live);
    size_t *limit_bytes = &live->cx->host->limit_bytes, kept_limit_bytes = *limit_bytes;
    if (rc != NJ_NOMEM || !kept_limit_bytes) return rc;
    *limit_bytes = 0;
    rc = update(live);
    *limit_bytes = kept_limit_bytes;
    return rc;
}

nj_status nj_live_apply(nj_live *live)
{
    NJ_TRY(nj_live_recover(live));
    if (!live->staged.count && !live->needs_schedule && !live->has_new_strata) return NJ_OK;
    nj_status rc = update(live);
    if (rc != NJ_OK) nj_live_rollback(live);
    return rc;
}

static void end_transaction(nj_live *live)
{
    while (live->changed.count) {
        nj_table *table = live->changed.items[--live->changed.count];
        nj_pile_empty(live->cx, &table->gained);
        nj_pile_empty(live->cx, &table->lost);
        table->is_changed = false;
    }
    live->is_redefined = false;
}

void nj_live_commit(nj_live *live)
{
    if (live->is_redefined) nj_modules_commit(live);
    end_transaction(live);
}

void nj_live_rollback(nj_live *live)
{
    if (!live->is_undoing) nj_unstage(live);
    for (size_t i = 0; i < live->changed.count; i++) {
        nj_table *table = live->changed.items[i];
        if (table->asserted && table->asserted != table) continue; /* its twin is listed too */
        nj_pile_swap(&table->inserts, &table->lost);
        nj_pile_swap(&table->deletes, &table->gained);
        nj_list_table(&live->staged, table, &table->is_staged);
    }
    if (live->is_redefined) nj_modules_restore(live);
    end_transaction(live);
    live->is_undoing = live->staged.count || live->needs_schedule;
}
