/* Removes the rows of a stratum that have lost their support.
 *
 * A row that may have lost a derivation is doubted. Doubted rows are checked in waves, in order of rank: one stays if
 * rows of lower rank, which are settled by then, still give it. The others go, and cast doubt on what followed from
 * them.
 *
 * A row may go although it has a derivation of higher rank, and would then take all its consequences with it. So as the
 * waves rise, removed rows that settled ones give are put back, just below the wave, which ends their cascade. */
#include "live/upkeep.h"
#include "store/difference.h"

enum { LEAST_MEAN_SET = 128, LEAST_PATIENCE = 4, ROWS_PER_PATIENCE = 2048 };

static const double DOUBT_SECONDS = 50e-9,
                    SUSPECT_SECONDS = 5e-9; /* the least that a row takes to check, and to rank */

typedef struct retraction {
    nj_ctx *cx;
    nj_engine *engine;
    nj_rule_upkeep *upkeep;
    nj_table *const *tables;
    size_t table_count;
    bool is_ranked;
    nj_rank rank;           /* of the wave */
    uint64_t checked_count; /* of the rows in all waves so far */
} retraction;

static nj_pile *doubted_of(const retraction *r, size_t table)
{
    return nj_relation_delta(&r->tables[table]->changes.doubted);
}

static uint64_t doubted_count(const retraction *r)
{
    uint64_t count = 0;
    for (size_t i = 0; i < r->table_count; i++) count += doubted_of(r, i)->row_count;
    return count;
}

static nj_status cast_doubt(const retraction *r, nj_duty duty)
{
    nj_rule_upkeep *u = r->upkeep;
    for (nj_upkeep_rule *rule = u->rules[duty].items; rule < u->rules[duty].items + u->rules[duty].count; rule++)
        if (nj_is_due(rule))
            NJ_TRY(nj_rule_run(r->engine, rule->node, &rule->join, &u->members[rule->head].suspects, NULL));
    return NJ_OK;
}

/* Has the new suspects wait for their wave. Without ranks that is the next. */
static nj_status queue_suspects(const retraction *r)
{
    for (size_t i = 0; i < r->table_count; i++) {
        nj_relation *suspects = &r->upkeep->members[i].suspects;
        if (!suspects->fresh.row_count) continue;
        NJ_TRY(nj_relation_advance(r->cx, suspects));
        nj_pile *rows = nj_relation_delta(suspects);
        if (rows->runs.count)
            NJ_TRY(nj_check_time(r->cx, r->engine->evaluation, SUSPECT_SECONDS * (double)rows->row_count));
        NJ_TRY(r->is_ranked ? nj_doubts_add(r->cx, &r->upkeep->doubts, r->tables[i], rows, r->rank)
                            : nj_pile_share(r->cx, doubted_of(r, i), rows));
    }
    return NJ_OK;
}

/* Takes from the doubted rows those that the duty's rules give. With `holds` they are held, and otherwise forgotten. */
static nj_status sift(const retraction *r, nj_duty duty, bool holds)
{
    nj_rule_upkeep *u = r->upkeep;
    for (nj_upkeep_rule *rule = u->rules[duty].items; rule < u->rules[duty].items + u->rules[duty].count; rule++) {
        if (!nj_is_due(rule)) continue;
        nj_table *table = r->tables[rule->head];
        nj_upkeep_member *m = &u->members[rule->head];
        nj_pile *doubted = doubted_of(r, rule->head);
        bool by_sets = rule->by_sets &&
                       doubted->row_count >= nj_piece_size(r->cx, LEAST_MEAN_SET, 2) * nj_pile_leaf_count(doubted);
        NJ_TRY(nj_rule_run(r->engine, by_sets ? rule->by_sets : rule->node, by_sets ? &rule->set_join : &rule->join,
                           &table->rows, &m->found));
        if (!m->found.row_count) continue;
        if (m->found.runs.count) NJ_TRY(nj_pile_compact(r->cx, &m->found));
        if (m->found.row_count == doubted->row_count) nj_pile_empty(r->cx, doubted);
        NJ_TRY(nj_pile_remove(r->cx, doubted, &m->found));
        nj_relation_touch_delta(r->cx, &table->changes.doubted);
        if (holds) NJ_TRY(nj_pile_absorb(r->cx, &m->held, &m->found));
        nj_pile_empty(r->cx, &m->found);
    }
    return NJ_OK;
}

static nj_status drop_absent(const retraction *r)
{
    for (size_t i = 0; i < r->table_count; i++) {
        nj_upkeep_member *m = &r->upkeep->members[i];
        if (!m->suspects_absent || !doubted_of(r, i)->row_count) continue;
        NJ_TRY(nj_pile_common(r->cx, doubted_of(r, i), nj_table_pile(r->tables[i]), &m->found));
        nj_swap_doubted(r->cx, r->tables[i], &m->found);
        nj_pile_empty(r->cx, &m->found);
    }
    return NJ_OK;
}

/* Leaves doubted only the rows that have no support. Ranks are looked at last: most rows that go have no
 * derivation at all, which shows on whole sets, and those need not be tried again. */
static nj_status check_doubted(const retraction *r)
{
    nj_upkeep_member *members = r->upkeep->members;
    NJ_TRY(drop_absent(r));
    NJ_TRY(sift(r, NJ_GROUND, false));
    NJ_TRY(sift(r, NJ_DERIVE, true));
    for (size_t i = 0; i < r->table_count; i++) nj_swap_doubted(r->cx, r->tables[i], &members[i].held);
    NJ_TRY(sift(r, NJ_SUPPORT, false));
    for (size_t i = 0; i < r->table_count; i++) {
        if (doubted_of(r, i)->row_count) NJ_TRY(nj_pile_share(r->cx, &members[i].restorable, doubted_of(r, i)));
        if (!members[i].held.row_count) continue;
        NJ_TRY(nj_pile_absorb(r->cx, doubted_of(r, i), &members[i].held));
        nj_relation_touch_delta(r->cx, &r->tables[i]->changes.doubted);
    }
    return NJ_OK;
}

static nj_status remove_doubted(const retraction *r)
{
    for (size_t i = 0; i < r->table_count; i++) {
        if (!doubted_of(r, i)->row_count) continue;
        NJ_TRY(nj_table_edit(r->cx, r->tables[i], &(nj_pile){0}, doubted_of(r, i)));
        nj_relation_empty_delta(r->cx, &r->tables[i]->changes.doubted);
    }
    return NJ_OK;
}

/* Puts back the doubted rows, all of them removed, that settled rows give. Those are left doubted, and the others
 * restorable. */
static nj_status put_back(const retraction *r)
{
    NJ_TRY(sift(r, NJ_SUPPORT, true));
    for (size_t i = 0; i < r->table_count; i++) {
        nj_upkeep_member *m = &r->upkeep->members[i];
        NJ_TRY(nj_pile_absorb(r->cx, &m->restorable, doubted_of(r, i)));
        nj_relation_touch_delta(r->cx, &r->tables[i]->changes.doubted);
        if (!m->held.row_count) continue;
        NJ_TRY(nj_ranks_set(r->cx, &r->tables[i]->ranks, &m->held, r->rank - 1, false));
        NJ_TRY(nj_table_edit(r->cx, r->tables[i], &m->held, &(nj_pile){0}));
        nj_swap_doubted(r->cx, r->tables[i], &m->held);
    }
    return NJ_OK;
}

/* Replaces the doubted rows by the removed ones that follow from them. */
static nj_status follow_doubted(const retraction *r)
{
    nj_rule_upkeep *u = r->upkeep;
    for (nj_upkeep_rule *rule = u->rules[NJ_SPREAD].items; rule < u->rules[NJ_SPREAD].items + u->rules[NJ_SPREAD].count;
         rule++)
        if (nj_is_due(rule))
            NJ_TRY(nj_rule_run(r->engine, rule->node, &rule->join, &r->tables[rule->head]->rows, NULL));
    for (size_t i = 0; i < r->table_count; i++) {
        nj_table *table = r->tables[i];
        nj_relation_empty_delta(r->cx, &table->changes.doubted);
        if (!table->rows.fresh.row_count) continue;
        NJ_TRY(nj_pile_compact(r->cx, &table->rows.fresh));
        NJ_TRY(nj_pile_common(r->cx, &table->rows.fresh, nj_relation_delta(&table->changes.removed), doubted_of(r, i)));
        NJ_TRY(nj_pile_remove(r->cx, &u->members[i].restorable, doubted_of(r, i)));
        nj_pile_empty(r->cx, &table->rows.fresh);
    }
    return NJ_OK;
}

/* To be called between waves. Trying a table's restorable rows is dear, and pays only if they are about to take many
 * others with them; so it waits until several times as many have been checked, or are about to be.
 * Many of them are most likely a dead cycle, and wait longer. */
static nj_status catch_up(const retraction *r)
{
    for (size_t i = 0; i < r->table_count; i++) {
        nj_upkeep_member *m = &r->upkeep->members[i];
        uint64_t patience =
            NJ_MAX(nj_piece_size(r->cx, LEAST_PATIENCE, 1), m->restorable.row_count / ROWS_PER_PATIENCE);
        if ((r->checked_count - m->checked_before) / patience < m->restorable.row_count) continue;
        m->checked_before = r->checked_count;
        nj_swap_doubted(r->cx, r->tables[i], &m->restorable);
    }
    while (doubted_count(r)) {
        NJ_TRY(put_back(r));
        NJ_TRY(follow_doubted(r));
    }
    return NJ_OK;
}

static nj_status start_wave(retraction *r)
{
    nj_doubts *doubts = &r->upkeep->doubts;
    uint64_t count = nj_doubts_lowest_count(doubts);
    bool has_risen = nj_doubts_lowest_rank(doubts) > r->rank;
    NJ_TRY(nj_check_time(r->cx, r->engine->evaluation, DOUBT_SECONDS * (double)count));
    r->engine->doubted_rank = r->rank = nj_doubts_lowest_rank(doubts);
    r->checked_count += count;
    if (has_risen) NJ_TRY(catch_up(r));
    return nj_doubts_take(r->cx, doubts);
}

nj_status nj_retract(nj_stratum *stratum, nj_engine *engine)
{
    retraction r = {engine->cx,         engine,   stratum->upkeep, stratum->tables.items, stratum->tables.count,
                    stratum->is_ranked, .rank = 1};
    NJ_TRY(cast_doubt(&r, NJ_SUSPECT));
    for (nj_upkeep_member *m = r.upkeep->members; m < r.upkeep->members + r.table_count; m++) {
        m->checked_before = 0;
        m->suspects_absent = m->spreads_widely || m->suspects.fresh.row_count;
    }
    for (;;) {
        NJ_TRY(queue_suspects(&r));
        if (r.upkeep->doubts.count) NJ_TRY(start_wave(&r));
        if (!doubted_count(&r)) return NJ_OK;
        NJ_TRY(check_doubted(&r));
        NJ_TRY(cast_doubt(&r, NJ_SPREAD));
        NJ_TRY(remove_doubted(&r));
    }
}
