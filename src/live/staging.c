/* Changes to asserted rows, from the time they are asked for until the table has them. */
#include "live/strata.h"
#include "live/team.h"

#include "store/difference.h"
#include "store/lookup.h"

static nj_status open_table(nj_live *live, nj_table **table)
{
    if ((*table)->asserted) *table = (*table)->asserted;
    if (!(*table)->decl || !(*table)->decl->is_asserted)
        return nj_fail(live->cx, NJ_INVALID, "misuse", "the rows of \"%s\" are only derived", (*table)->name);
    return nj_live_recover(live);
}

nj_status nj_live_stage_row(nj_live *live, nj_table *table, nj_edit_kind kind, const nj_key *row)
{
    NJ_TRY(open_table(live, &table));
    nj_pile *same = kind == NJ_INSERT ? &table->inserts : &table->deletes;
    nj_pile *opposite = kind == NJ_INSERT ? &table->deletes : &table->inserts;
    nj_list_table(&live->staged, table, &table->is_staged);

    if (!nj_live_owns_row(live, row)) return NJ_OK;
    NJ_TRY(nj_pile_strike(live->cx, opposite, row));
    NJ_TRY(nj_pile_ready(live->cx, same));
    return nj_pile_has(same, row) ? NJ_OK : nj_pile_insert(live->cx, same, row);
}

/* Stages the pile if `rc`, the status of filling it, is NJ_OK, and clears it. */
static nj_status stage_pile(nj_live *live, nj_table *table, nj_edit_kind kind, nj_pile *more, nj_status rc)
{
    nj_ctx *cx = live->cx;
    nj_pile *same = kind == NJ_INSERT ? &table->inserts : &table->deletes;
    nj_pile *opposite = kind == NJ_INSERT ? &table->deletes : &table->inserts;
    nj_list_table(&live->staged, table, &table->is_staged);
    if (rc == NJ_OK) rc = nj_live_send_home(live, more);
    if (rc == NJ_OK && more->runs.count) rc = nj_pile_compact(cx, more);
    if (rc == NJ_OK) rc = nj_pile_remove(cx, opposite, more);
    if (rc == NJ_OK) rc = nj_pile_remove(cx, more, same);
    if (rc == NJ_OK) rc = nj_pile_absorb(cx, same, more);
    nj_pile_clear(cx, more);
    return rc;
}

nj_status nj_stage_asserted(nj_live *live, nj_table *table, nj_edit_kind kind, nj_rows *rows)
{
    nj_pile more = {.depth = table->inserts.depth};
    return stage_pile(live, table, kind, &more, nj_pile_add_rows(live->cx, &more, rows, NULL));
}

nj_status nj_live_stage_run(nj_live *live, nj_table *table, nj_run *run)
{
    nj_pile more = {.depth = table->inserts.depth};
    nj_status rc = open_table(live, &table);
    if (rc == NJ_OK) rc = stage_pile(live, table, NJ_INSERT, &more, nj_pile_take_run(live->cx, &more, run));
    nj_run_clear(live->cx, run);
    return rc;
}

nj_status nj_live_stage_rows(nj_live *live, nj_table *table, nj_edit_kind kind, nj_rows *rows)
{
    nj_status rc = open_table(live, &table);
    if (rc == NJ_OK) rc = nj_stage_asserted(live, table, kind, rows);
    nj_rows_clear(live->cx, rows);
    return rc;
}

nj_status nj_live_stage_clear(nj_live *live, nj_table *table)
{
    NJ_TRY(open_table(live, &table));
    nj_list_table(&live->staged, table, &table->is_staged);
    nj_pile_empty(live->cx, &table->inserts);
    nj_pile_empty(live->cx, &table->deletes);
    table->is_cleared = true;
    return NJ_OK;
}

/* Fills the table's changes with what is staged and makes a difference. */
static nj_status find_changes(nj_ctx *cx, nj_table *table, nj_pile *added, nj_pile *removed)
{
    nj_pile *present = nj_table_pile(table);
    NJ_TRY(nj_pile_share(cx, added, &table->inserts));

    NJ_TRY(nj_pile_remove(cx, added, present));
    if (!table->is_cleared) return nj_pile_common(cx, &table->deletes, present, removed);
    NJ_TRY(nj_pile_share(cx, removed, present));
    return nj_pile_remove(cx, removed, &table->inserts);
}

/* Rows join `gained` and `lost` before the table changes, and leave them after it has. */
static nj_status edit(nj_live *live, nj_table *table, nj_pile *regained, nj_pile *lost_again, bool *has_changed)
{
    nj_ctx *cx = live->cx;
    nj_pile *added = nj_relation_delta(&table->changes.added), *removed = nj_relation_delta(&table->changes.removed);
    NJ_TRY(find_changes(cx, table, added, removed));
    *has_changed = nj_table_change_count(table);
    NJ_TRY(nj_live_count_elsewhere(live, table, nj_table_pile(table)->row_count + added->row_count - removed->row_count,
                                   has_changed));
    if (!live->is_undoing && *has_changed) {
        nj_list_table(&live->changed, table, &table->is_changed);
        NJ_TRY(nj_pile_divide(cx, added, &table->gained, &table->lost, regained));
        NJ_TRY(nj_pile_divide(cx, removed, &table->lost, &table->gained, lost_again));
    }
    NJ_TRY(nj_relation_remove(cx, &table->rows, removed));
    NJ_TRY(nj_relation_add(cx, &table->rows, added));

    NJ_TRY(nj_pile_remove(cx, &table->lost, regained));
    return nj_pile_remove(cx, &table->gained, lost_again);
}

nj_status nj_apply_staged(nj_live *live, nj_table *table, bool *has_changed)
{
    nj_pile regained = {.depth = table->rows.arity}, lost_again = regained;
    nj_status rc = edit(live, table, &regained, &lost_again, has_changed);
    nj_pile_clear(live->cx, &regained);
    nj_pile_clear(live->cx, &lost_again);
    return rc;
}

void nj_unstage(nj_live *live)
{
    while (live->staged.count) {
        nj_table *table = live->staged.items[--live->staged.count];
        nj_pile_empty(live->cx, &table->inserts);
        nj_pile_empty(live->cx, &table->deletes);
        table->is_staged = table->is_cleared = false;
    }
}
