/* Chooses between keeping a stratum up and computing it afresh, and does the second. Upkeep is given a share of the
 * time that computing took, so that no update costs much more than starting again. */
#include "live/strata.h"

#include "exec/spread/spread.h"
#include "store/difference.h"

enum {
    REHEARSED_ROWS = 2048, /* smaller tables can be indexed when the need comes */
    FEW_CHANGES = 64,      /* are always worth trying to follow */
    ROWS_PER_CHANGE = 4,   /* with fewer, it is not */
    TESTED_RESTARTS = 4    /* under `tiny_pieces`, one try in this many has a deadline, and no other */
};
/* Once upkeep has run out of time, changes of nearly that size go straight to computing, until it is worth a new try.
 */
static const double HOPELESS_SHARE = 0.75, HOPE_GROWTH = 1.05;
static const double UPKEEP_SHARE = 0.7, LEAST_UPKEEP_NS = 3e5, CHANGE_NS = 200, NEW_ROW_NS = 30;
/* An index is built beforehand if this many changed rows would repay it; one that is left for later stalls the commit
 * that builds it. Recursion multiplies the rows that a commit changes. */
static const double REHEARSED_HORIZON = 1e4, RECURSIVE_HORIZON = 1e5;

nj_status nj_compute_rules(nj_stratum *stratum, nj_engine *engine)
{
    return stratum->node->count > 1 ? nj_run_stratum(engine, stratum->node) : NJ_OK;
}

static nj_status compute_in_team(nj_stratum *stratum, nj_engine *engine)
{
    const nj_node *ids = stratum->node->children[0];
    nj_status rc = nj_spread_new(engine);
    if (rc == NJ_OK) rc = nj_compute_rules(stratum, engine);
    for (uint32_t i = 0; i < ids->count && rc == NJ_OK; i++)
        rc = nj_spread_settle(engine->spread, ids->children[i]->arg, &(uint64_t){0});
    nj_spread_free(engine);
    uint64_t next_number = engine->evaluation->io.team->rank ? 0 : (uint64_t)engine->next_number;
    if (rc == NJ_OK) rc = nj_team_sum(engine->cx, engine->evaluation->io.team, &next_number, 1);
    engine->next_number = (nj_key)next_number;
    return rc;
}

static nj_status compute_volatile(nj_stratum *stratum, nj_engine *engine)
{
    engine->next_number = stratum->numbered_before ? stratum->numbered_before->next_number : 0;
    NJ_TRY((engine->evaluation->io.team ? compute_in_team : nj_compute_rules)(stratum, engine));
    if (stratum->numbered_after && stratum->next_number != engine->next_number)
        nj_stratum_invalidate(stratum->numbered_after);
    stratum->next_number = engine->next_number;
    return NJ_OK;
}

const nj_keeper nj_volatile_keeper = {.compute = compute_volatile};

static uint64_t count_rows(const nj_tables *tables)
{
    uint64_t count = 0;
    for (size_t i = 0; i < tables->count; i++) count += nj_table_count(tables->items[i]);
    return count;
}

static uint64_t rows_involved(const nj_stratum *stratum)
{
    return count_rows(&stratum->tables) + count_rows(&stratum->inputs);
}

/* What a table held, and in what order. */
typedef struct past {
    nj_pile rows, added, removed;
    unsigned *columns;
} past;

static nj_status set_aside(nj_ctx *cx, nj_table *table, past *p)
{
    nj_index *primary = nj_relation_primary(&table->rows);
    p->rows.depth = p->added.depth = p->removed.depth = primary->depth;
    p->added.is_lasting = p->removed.is_lasting = true;
    if (!(p->columns = nj_alloc(cx, primary->depth, sizeof *p->columns))) return NJ_NOMEM;
    memcpy(p->columns, primary->columns, primary->depth * sizeof *p->columns);
    NJ_TRY(nj_pile_absorb(cx, &p->rows, &primary->old));
    NJ_TRY(nj_pile_absorb(cx, &p->rows, &primary->delta));
    nj_pile_swap(&p->added, nj_relation_delta(&table->changes.added));
    nj_pile_swap(&p->removed, nj_relation_delta(&table->changes.removed));
    nj_table_forget_changes(cx, table);
    nj_relation_clear(cx, &table->rows);
    nj_ranks_clear(cx, &table->ranks);
    return NJ_OK;
}

static nj_status reorder(nj_ctx *cx, nj_pile *pile, const unsigned *from, const unsigned *to)
{
    unsigned layers[NJ_MAX_ARITY];
    nj_map_layers(from, pile->depth, to, pile->depth, layers);
    nj_pile reordered = {.depth = pile->depth, .is_lasting = pile->is_lasting};
    nj_status rc = nj_pile_heal(cx, pile);
    if (rc == NJ_OK) rc = nj_pile_reorder(cx, pile, layers, &reordered);
    nj_pile_swap(pile, &reordered);
    nj_pile_clear(cx, &reordered);
    return rc;
}

/* Gives the table the changes that it had, and those from its past rows to its present ones. */
static nj_status note_difference(nj_ctx *cx, nj_stratum *stratum, nj_table *table, past *p)
{
    const nj_index *primary = nj_relation_primary(&table->rows);
    if (memcmp(p->columns, primary->columns, primary->depth * sizeof *p->columns) != 0) {
        nj_pile *piles[] = {&p->rows, &p->added, &p->removed, &table->gained, &table->lost};
        for (size_t i = 0; i < NJ_COUNT(piles); i++) NJ_TRY(reorder(cx, piles[i], p->columns, primary->columns));
        nj_stratum_close(cx, stratum);
    }
    nj_pile_swap(&p->added, nj_relation_delta(&table->changes.added));
    nj_pile_swap(&p->removed, nj_relation_delta(&table->changes.removed));
    if (!table->asserted && !table->readers.count) return NJ_OK;
    NJ_TRY(nj_pile_share(cx, &p->added, nj_table_pile(table)));
    NJ_TRY(nj_pile_remove(cx, &p->added, &p->rows));
    NJ_TRY(nj_pile_remove(cx, &p->rows, nj_table_pile(table)));
    NJ_TRY(nj_relation_note(cx, &table->rows, &p->added, true));
    return nj_relation_note(cx, &table->rows, &p->rows, false);
}

static nj_status replace_rows(nj_live *live, nj_stratum *stratum, past *pasts)
{
    nj_ctx *cx = live->cx;
    const nj_tables *tables = &stratum->tables;
    for (size_t i = 0; i < tables->count; i++) NJ_TRY(set_aside(cx, tables->items[i], &pasts[i]));
    double start = nj_seconds_now();
    NJ_TRY(stratum->keeper->compute(stratum, &stratum->module->computer));
    for (size_t i = 0; i < tables->count; i++) {
        nj_table *table = tables->items[i];
        NJ_TRY(nj_table_order(cx, table));
        if (stratum->is_ranked) NJ_TRY(nj_ranks_freeze(cx, &table->ranks, &table->rows));
        NJ_TRY(note_difference(cx, stratum, table, &pasts[i]));
        table->fingerprint = stratum->fingerprint;
    }
    for (size_t i = 0; i < tables->count; i++) tables->items[i]->cost = 1e9 * (nj_seconds_now() - start);
    stratum->row_count = rows_involved(stratum);
    stratum->is_rehearsed = false;
    stratum->unpaid_ns -= tables->items[0]->cost;
    if (stratum->numbered_after && !nj_stratum_is_current(stratum->numbered_after))
        nj_schedule_wake(live, stratum->numbered_after);
    return NJ_OK;
}

static nj_status compute(nj_live *live, nj_stratum *stratum)
{
    past *pasts = nj_alloc_zeroed(live->cx, stratum->tables.count, sizeof *pasts);
    if (!pasts) return NJ_NOMEM;
    nj_status rc = replace_rows(live, stratum, pasts);
    for (past *p = pasts; p < pasts + stratum->tables.count; p++) {
        nj_pile_clear(live->cx, &p->rows);
        nj_pile_clear(live->cx, &p->added);
        nj_pile_clear(live->cx, &p->removed);
        nj_free(live->cx, p->columns);
    }
    nj_free(live->cx, pasts);
    return rc;
}

/* Gives a delta one of its table's rows, or zeros. */
static nj_status add_typical_row(nj_ctx *cx, nj_relation *table_rows, nj_relation *relation)
{
    nj_sample *sample = NULL;
    NJ_TRY(nj_relation_sample(cx, table_rows, NJ_ALL_ROWS, &sample));
    const nj_index *primary = nj_relation_primary(relation);
    size_t middle = sample->keys.count / primary->depth / 2 * primary->depth;
    nj_key row[NJ_MAX_ARITY];
    for (unsigned level = 0; level < primary->depth; level++)
        row[level] = sample->keys.count ? sample->keys.items[middle + primary->columns[level]] : 0;
    nj_relation_touch_delta(cx, relation);
    return nj_pile_insert(cx, nj_relation_delta(relation), row);
}

nj_status nj_rehearse(nj_engine *engine, nj_join *join)
{
    uint64_t row_count = 0;
    for (size_t i = 0; i < join->inputs.count; i++)
        row_count += nj_relation_count(join->inputs.items[i].relation, NJ_ALL_ROWS);
    if (row_count < nj_piece_size(engine->cx, REHEARSED_ROWS, 20) || join->inputs.count > NJ_LONG_BODY_ATOMS)
        return NJ_OK;
    const nj_node *change = nj_delta_atom(join->node);
    nj_relation *changed = nj_engine_relation_of(engine, change);
    /* The change under way may be a whole load, which is no model for those to come. */
    nj_pile *delta = nj_relation_delta(changed), under_way = {.depth = delta->depth, .is_lasting = delta->is_lasting};
    nj_pile_swap(&under_way, delta);
    const nj_plan *plan = NULL;
    nj_status rc = add_typical_row(engine->cx, engine->relations[change->arg], changed);
    if (rc == NJ_OK) rc = nj_join_prepare(engine, join, &plan, &(bool){false});
    if (rc == NJ_OK && plan) rc = nj_pipeline_open(engine->cx, plan->pipeline);
    nj_parts_expire(engine);
    nj_pile_swap(&under_way, delta);
    nj_pile_clear(engine->cx, &under_way);
    nj_relation_touch_delta(engine->cx, changed);
    return rc;
}

static bool is_large(const nj_ctx *cx, const nj_stratum *stratum)
{
    return rows_involved(stratum) >= nj_piece_size(cx, REHEARSED_ROWS, 40);
}

static bool is_ready_to_keep(const nj_ctx *cx, const nj_stratum *stratum)
{
    return stratum->unpaid_ns <= 0 && is_large(cx, stratum);
}

static nj_status make_ready(nj_ctx *cx, nj_stratum *stratum)
{
    nj_engine *engine = &stratum->module->maintainer;
    if (!stratum->upkeep) NJ_TRY(stratum->keeper->open(stratum, engine));
    if (stratum->is_rehearsed || !is_large(cx, stratum)) return NJ_OK;
    stratum->is_rehearsed = true;
    double start = nj_seconds_now();
    double horizon = stratum->is_ranked ? RECURSIVE_HORIZON : REHEARSED_HORIZON;
    /* The search for plans grows with the horizon too, and must stay in proportion to the load. */
    engine->least_horizon = NJ_MIN(horizon, (double)rows_involved(stratum));
    nj_status rc = stratum->keeper->rehearse(stratum, engine);
    engine->least_horizon = 0;
    NJ_TRY(rc);
    for (size_t i = 0; i < stratum->tables.count; i++) {
        const nj_relation *rows = &stratum->tables.items[i]->rows;
        for (size_t j = 0; j < rows->indexes.count; j++) NJ_TRY(nj_pile_ready(cx, &rows->indexes.items[j]->old));
    }
    stratum->tables.items[0]->cost += 1e9 * (nj_seconds_now() - start); /* computing afresh drops the indexes */
    return NJ_OK;
}

static double change_count_of(const nj_stratum *stratum)
{
    uint64_t count = 0;
    for (size_t i = 0; i < stratum->inputs.count; i++) count += nj_table_change_count(stratum->inputs.items[i]);
    return (double)count;
}

/* Of computing afresh, which is taken to have followed the number of rows since it was measured. */
static double cost_of(nj_stratum *stratum)
{
    uint64_t row_count = rows_involved(stratum);
    if (!stratum->row_count) stratum->row_count = NJ_MAX(row_count, 1);
    double cost = stratum->tables.items[0]->cost, then = (double)stratum->row_count, now = (double)row_count;
    return now > then ? cost + NEW_ROW_NS * (now - then) : cost * now / then;
}

static bool is_worth_maintaining(const nj_ctx *cx, nj_stratum *stratum)
{
    double change_count = change_count_of(stratum);
    for (size_t i = 0; i < stratum->tables.count; i++)
        if (stratum->tables.items[i]->ranks.highest > NJ_HIGHEST_RANK / 2) return false;
    if (cx->host->tiny_pieces || stratum->calls_user) return true;
    if (stratum->unpaid_ns > 0) return false;
    if (change_count <= FEW_CHANGES) return true;
    if (change_count * ROWS_PER_CHANGE > (double)count_rows(&stratum->inputs) ||
        change_count * CHANGE_NS > cost_of(stratum))
        return false;
    if (!stratum->hopeless_count || change_count < stratum->hopeless_count) return true;
    stratum->hopeless_count *= HOPE_GROWTH;
    return false;
}

/* After some hundreds of looks at the time, or more often a few, so that tests stop upkeep at every stage. */
static double tested_deadline(const nj_live *live)
{
    uint64_t bits = nj_mix(live->counts.maintained + live->counts.restarted + 1);
    live->settings.position->time_checks = 0;
    return bits % TESTED_RESTARTS ? 0 : -1 - (double)((bits >> 8 & 511) >> (bits >> 32 & 7));
}

/* As for nj_evaluation. */
static double deadline_of(const nj_live *live, nj_stratum *stratum)
{

    if (stratum->calls_user) return 0;
    if (live->cx->host->tiny_pieces) return tested_deadline(live);
    double cost = cost_of(stratum);
    return nj_seconds_now() + 1e-9 * NJ_MAX(UPKEEP_SHARE * cost, LEAST_UPKEEP_NS);
}

/* Clears `*is_done` if the time runs out. */
static nj_status try_upkeep(nj_live *live, nj_stratum *stratum, bool *is_done)
{
    nj_module *module = stratum->module;
    NJ_TRY(make_ready(live->cx, stratum));
    module->evaluation.deadline = deadline_of(live, stratum);
    module->maintainer.planning.experience.round = ++module->maintainer.planning.round;
    nj_status rc = stratum->keeper->maintain(stratum, &module->maintainer);
    module->evaluation.deadline = 0;
    *is_done = rc != NJ_INTERRUPTED || strcmp(live->cx->error.code, "deadline") != 0;
    if (*is_done) return rc;
    if (change_count_of(stratum) > FEW_CHANGES) stratum->hopeless_count = HOPELESS_SHARE * change_count_of(stratum);
    nj_parts_expire(&module->maintainer);
    nj_live_reset_runners(live);
    return NJ_OK;
}

nj_status nj_stratum_update(nj_live *live, nj_stratum *stratum)
{
    nj_module *module = stratum->module;
    module->computer.runners = module->maintainer.runners = live->runners.items;
    if (!stratum->keeper->maintain || !nj_stratum_is_current(stratum)) {
        live->counts.computed++;
        nj_stratum_close(live->cx, stratum);
        NJ_TRY(compute(live, stratum));
        return stratum->keeper->maintain && is_ready_to_keep(live->cx, stratum) ? make_ready(live->cx, stratum) : NJ_OK;
    }
    bool is_done = false;
    if (is_worth_maintaining(live->cx, stratum)) NJ_TRY(try_upkeep(live, stratum, &is_done));
    ++*(is_done ? &live->counts.maintained : &live->counts.restarted);
    if (is_done) return NJ_OK;
    bool was_empty = !count_rows(&stratum->tables);
    NJ_TRY(compute(live, stratum));
    return was_empty && is_ready_to_keep(live->cx, stratum) ? make_ready(live->cx, stratum) : NJ_OK;
}
