/* The rows of a virtual table go no further than here. Each view's counts of them are asserted rows, so that they are
 * rolled back and saved as any others are, and never have to be computed again. */
#include "api/sql/sql.h"

#include "exec/totals.h"

typedef struct feeding {
    nj_sums totals;
    nj_sql_rows found;
    bool subtracts;
} feeding;

static nj_status add_up(nj_ctx *cx, void *argument, nj_key *const *columns, size_t row_count)
{
    feeding *f = argument;
    return nj_totals_add(cx, &f->totals, (const nj_key *const *)columns, NULL, row_count, f->subtracts);
}

static nj_status feed(nj_db *db, nj_sql_entry *view, const nj_sql_feed *how, const nj_sql_change *change, feeding *f)
{
    nj_table *counts = nj_live_find(db->live, view->program.relations.items[how->rule->children[0]->arg]->name);
    unsigned fields[NJ_MAX_ARITY];
    nj_key row[NJ_MAX_ARITY];
    for (unsigned i = 0; i < how->group_count; i++) fields[i] = i;
    NJ_TRY(nj_sql_run_directly(&view->program, how->rule, &change->added, add_up, f));
    f->subtracts = true;
    NJ_TRY(nj_sql_run_directly(&view->program, how->rule, &change->removed, add_up, f));
    for (size_t at = 0; at < f->totals.entries.count; at += nj_sums_stride(&f->totals)) {
        const nj_key *entry = f->totals.entries.items + at;
        f->found.count = 0;
        NJ_TRY(nj_sql_select(db, counts, fields, entry, how->group_count, &f->found));
        const nj_key *old = f->found.count ? nj_sql_row(&f->found, 0) : NULL;
        NJ_TRY(nj_totals_row(&db->cx, &f->totals, entry, old, row));
        bool is_impossible = row[how->group_count] < 0;
        for (unsigned i = how->group_count; !row[how->group_count] && i < counts->arity; i++)
            is_impossible |= row[i] != 0;
        if (is_impossible)
            return nj_fail(&db->cx, NJ_INVALID, "virtual-table", "a row that is deleted from \"%s\" was never inserted",
                           how->table);
        if (old) NJ_TRY(nj_live_stage_row(db->live, counts, NJ_DELETE, old));
        if (row[how->group_count]) NJ_TRY(nj_live_stage_row(db->live, counts, NJ_INSERT, row));
    }
    return NJ_OK;
}

static nj_status mark_as_used(nj_db *db, const nj_sql_change *change)
{
    nj_table *table = nj_live_find(db->live, change->table->relation.name);
    nj_key blanks[NJ_MAX_ARITY] = {0};
    if (nj_table_count(table) || !change->added.count) return NJ_OK;
    for (unsigned i = 0; i < table->arity; i++)
        if (table->kinds[i] == NJ_SYMBOL) NJ_TRY(nj_symbol_intern(&db->cx, db->values, "", 0, &blanks[i]));
    return nj_live_stage_row(db->live, table, NJ_INSERT, blanks);
}

nj_status nj_sql_feed_views(nj_db *db, const nj_sql_change *change)
{
    NJ_TRY(nj_db_apply(db));
    nj_db_will_stage(db);
    for (size_t i = 0; i < db->sql->entries.count; i++) {
        nj_sql_entry *view = db->sql->entries.items[i];
        for (size_t j = 0; j < view->feeds.count; j++) {
            const nj_sql_feed *how = &view->feeds.items[j];
            if (how->table != change->table->relation.name) continue;
            feeding f = {.totals = nj_totals_of(how->group_count, how->rule->children[0]->count)};
            nj_status rc = NJ_OK;
            for (size_t k = 0; k < view->program.functors.count && rc == NJ_OK; k++)
                rc = nj_functor_bind(&db->cx, &view->libraries, db->values, view->program.functors.items[k]);
            if (rc == NJ_OK) rc = feed(db, view, how, change, &f);
            nj_sums_clear(&db->cx, &f.totals);
            NJ_VEC_CLEAR(&db->cx, f.found.keys);
            NJ_TRY(rc);
        }
    }
    return mark_as_used(db, change);
}
