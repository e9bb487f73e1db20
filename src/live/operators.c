/* Keeps the relations of plan/operator.h current. Sums take the signed bindings of a change, and a window works out
 * the groups that have changed again. */
#include "exec/operators.h"
#include "live/strata.h"
#include "store/difference.h"
#include "store/leaders.h"
#include "store/lookup.h"

typedef struct collection {
    nj_pile pile;
    nj_rows more;
} collection;

typedef struct upkeep {
    const nj_node *rule;
    const nj_operator *how;
    nj_table *table;
    collection before, after; /* the rows of the groups that have changed */
    nj_pile same;
    nj_summer summer;
    NJ_VEC(nj_join *) joins; /* one that adds and one that subtracts, in turn */
    nj_nodes deriving;       /* rules that stand for those that add */
    nj_window window;
    nj_sums groups; /* each has 1 added for a row that has gone from its window */
    nj_key row[NJ_MAX_ARITY];
    size_t row_count;
    nj_direction
        directions[NJ_MAX_ARITY]; /* for the columns after the group's, as far as they are in the window's order */
    unsigned order_length;
} upkeep;

static nj_status collect(nj_ctx *cx, void *argument, const nj_key *row)
{
    collection *c = argument;
    return nj_pile_collect(cx, &c->pile, &c->more, row);
}

static nj_status each_in_group(nj_ctx *cx, const upkeep *u, const nj_pile *pile, const nj_key *group,
                               nj_row_reader *read, void *user)
{
    return u->how->group_count ? nj_pile_each_under(cx, pile, group, u->how->group_count, read, user)
                               : nj_pile_each(cx, pile, read, user);
}

static nj_status replace_rows(nj_ctx *cx, upkeep *u)
{
    nj_pile *before = &u->before.pile, *after = &u->after.pile;
    NJ_TRY(nj_pile_add_rows(cx, before, &u->before.more, NULL));
    NJ_TRY(nj_pile_add_rows(cx, after, &u->after.more, NULL));
    NJ_TRY(nj_pile_common(cx, before, after, &u->same));
    NJ_TRY(nj_pile_remove(cx, before, &u->same));
    NJ_TRY(nj_pile_remove(cx, after, &u->same));
    NJ_TRY(nj_table_edit(cx, u->table, after, before));
    nj_pile *piles[] = {before, after, &u->same};
    for (size_t i = 0; i < NJ_COUNT(piles); i++) nj_pile_empty(cx, piles[i]);
    return NJ_OK;
}

static nj_status start(upkeep *u, nj_engine *engine)
{
    nj_ctx *cx = engine->cx;
    atomic_store_explicit(&engine->evaluation->position->rule, &engine->program->origins.items[u->rule->arg],
                          memory_order_relaxed);
    nj_sums_empty(cx, &u->summer.totals); /* which a deadline may have left as they were */
    for (size_t i = 0; i < u->summer.others.count; i++) nj_sums_empty(cx, &u->summer.others.items[i]);
    return nj_pile_ready(cx, nj_table_pile(u->table));
}

static nj_status open_upkeep(nj_stratum *stratum, nj_engine *engine)
{
    upkeep *u = stratum->upkeep = NJ_NEW(&engine->arena, upkeep);
    if (!u) return NJ_NOMEM;
    u->rule = stratum->node->children[1];
    u->how = nj_operator_of(engine, u->rule);
    u->table = stratum->tables.items[0];
    u->before.pile.depth = u->after.pile.depth = u->same.depth = u->table->arity;
    u->window = (nj_window){.engine = engine, .rule = u->rule};
    u->groups.width = u->how->group_count;
    u->summer.totals = nj_totals_of(u->how->group_count, u->table->arity);
    const nj_node *body = u->rule->children[1], *literals = NULL;
    for (uint32_t i = 0; u->how->operation == NJ_SUMS && i < 2 * body->count; i++) {
        nj_join *join = NULL;
        if (body->children[i / 2]->op != NJ_ATOM) continue;
        NJ_TRY(nj_signed_body(engine, body, i / 2, i % 2, &literals));
        NJ_TRY(nj_summer_join(engine, u->rule, literals, &join));
        NJ_TRY(NJ_ARENA_PUSH(&engine->arena, u->joins, join));
        const nj_node *rule = NJ_NODE(&engine->program->algebra, NJ_RULE, u->rule->arg, u->rule->children[0], literals);
        if (i % 2 == 0) NJ_TRY(rule ? NJ_ARENA_PUSH(&engine->arena, u->deriving, rule) : NJ_NOMEM);
    }
    return NJ_OK;
}

static void close_upkeep(nj_stratum *stratum, nj_ctx *cx)
{
    upkeep *u = stratum->upkeep;
    nj_pile *piles[] = {&u->before.pile, &u->after.pile, &u->same};
    for (size_t i = 0; i < NJ_COUNT(piles); i++) nj_pile_clear(cx, piles[i]);
    nj_rows_clear(cx, &u->before.more);
    nj_rows_clear(cx, &u->after.more);
    nj_summer_clear(cx, &u->summer);
    nj_window_clear(cx, &u->window);
    nj_sums_clear(cx, &u->groups);
}

/* Takes a row of the table that is about to be replaced. */
static nj_status note_old_row(nj_ctx *cx, void *argument, const nj_key *row)
{
    upkeep *u = argument;
    memcpy(u->row, row, u->table->arity * sizeof *row);
    u->row_count++;
    return collect(cx, &u->before, row);
}

/* ---- Sums ---- */

static nj_status rehearse_sums(nj_stratum *stratum, nj_engine *engine)
{
    const upkeep *u = stratum->upkeep;
    for (size_t i = 0; i < u->joins.count; i++) NJ_TRY(nj_rehearse(engine, u->joins.items[i]));
    return NJ_OK;
}

static nj_status maintain_sums(nj_stratum *stratum, nj_engine *engine)
{
    nj_ctx *cx = engine->cx;
    upkeep *u = stratum->upkeep;
    nj_sums *totals = &u->summer.totals;
    NJ_TRY(start(u, engine));
    for (size_t i = 0; i < u->joins.count; i++) NJ_TRY(nj_summer_run(engine, &u->summer, u->joins.items[i], i % 2));
    NJ_TRY(nj_report_failed_calls(engine, u->deriving.items, u->deriving.count));
    if (!totals->entries.count) return NJ_OK;
    for (size_t at = 0; at < totals->entries.count; at += nj_sums_stride(totals)) {
        const nj_key *entry = totals->entries.items + at;
        u->row_count = 0;
        NJ_TRY(each_in_group(cx, u, nj_table_pile(u->table), entry, note_old_row, u));
        NJ_TRY(nj_totals_row(cx, totals, entry, u->row_count ? u->row : NULL, u->row));
        if (u->row[totals->width]) NJ_TRY(collect(cx, &u->after, u->row));
    }
    nj_sums_empty(cx, totals);
    return replace_rows(cx, u);
}

const nj_keeper nj_summing_keeper = {nj_compute_rules, open_upkeep, rehearse_sums, maintain_sums, close_upkeep};

/* ---- Windows ---- */

/* Returns whether the order is still known after this field. */
static bool extend_order(upkeep *u, int field, bool descends)
{
    const int next = (int)(u->how->group_count + u->order_length);
    if (field < next) return true;
    if (field > next) return false;
    u->directions[u->order_length++] = u->table->kinds[field] == NJ_SYMBOL ? NJ_UNKNOWN_DIRECTION
                                       : descends                          ? NJ_DESCENDING
                                                                           : NJ_ASCENDING;
    return true;
}

static void find_order(upkeep *u)
{
    u->order_length = 0;
    for (size_t i = 0; i < u->how->order.count; i++) {
        const nj_sql_sort_key *key = &u->how->order.items[i];
        if (!extend_order(u, key->cell.tag_field, key->nulls_first) || !extend_order(u, key->cell.field, key->descends))
            return;
    }
    for (int field = 0; field < (int)u->table->arity - 2 && extend_order(u, field, false);) field++;
}

/* Takes enough of a group's rows to work its window out. */
static nj_status take_group(nj_ctx *cx, upkeep *u, const nj_pile *all, const nj_key *group)
{
    if (u->how->operation != NJ_SLICE || !u->order_length)
        return each_in_group(cx, u, all, group, nj_window_take, &u->window);
    nj_leaders leaders = {group,     u->how->group_count, u->directions,       u->order_length,
                          INT64_MIN, INT64_MAX,           (uint64_t)u->how->to};
    return nj_pile_each_leader(cx, all, &leaders, nj_window_take, &u->window);
}

static nj_status rehearse_window(nj_stratum *stratum, nj_engine *engine)
{
    return nj_window_input(engine->cx, &stratum->inputs.items[0]->rows, NJ_ALL_ROWS, &(nj_pile *){NULL});
}

static nj_status note_added(nj_ctx *cx, void *argument, const nj_key *row)
{
    return nj_sums_add(cx, &((upkeep *)argument)->groups, row, 0);
}

static nj_status count_row(nj_ctx *cx, void *count, const nj_key *row)
{
    (void)cx;
    (void)row;
    ++*(uint64_t *)count;
    return NJ_OK;
}

static nj_status note_removed(nj_ctx *cx, void *argument, const nj_key *row)
{
    upkeep *u = argument;
    uint64_t count = 0;
    NJ_TRY(nj_pile_each_under(cx, nj_table_pile(u->table), row, u->table->arity - 2, count_row, &count));
    return nj_sums_add(cx, &u->groups, row, count);
}

/* The first rows of a group that has lost none of them are among those and the new ones. */
static bool keeps_leaders(const upkeep *u, const nj_key *group)
{
    return u->how->operation == NJ_SLICE && !u->how->from && !group[u->how->group_count];
}

static nj_status take_if_leaders_kept(nj_ctx *cx, void *argument, const nj_key *row)
{
    upkeep *u = argument;
    nj_key *losses = NULL;
    NJ_TRY(nj_sums_find(cx, &u->groups, row, &losses));
    return keeps_leaders(u, losses - u->how->group_count) ? nj_window_take(cx, &u->window, row) : NJ_OK;
}

static nj_status maintain_window(nj_stratum *stratum, nj_engine *engine)
{
    nj_ctx *cx = engine->cx;
    upkeep *u = stratum->upkeep;
    nj_table *input = stratum->inputs.items[0];
    nj_pile *added = NULL, *removed = NULL, *all = NULL, *own = nj_table_pile(u->table);
    NJ_TRY(start(u, engine));
    NJ_TRY(nj_window_input(cx, &input->changes.removed, NJ_DELTA_ROWS, &removed));
    NJ_TRY(nj_pile_each(cx, removed, note_removed, u));
    NJ_TRY(nj_window_input(cx, &input->changes.added, NJ_DELTA_ROWS, &added));
    NJ_TRY(nj_pile_each(cx, added, note_added, u));
    NJ_TRY(nj_pile_each(cx, added, take_if_leaders_kept, u));
    NJ_TRY(nj_window_input(cx, &input->rows, NJ_ALL_ROWS, &all));
    find_order(u);
    for (size_t at = 0; at < u->groups.entries.count; at += nj_sums_stride(&u->groups)) {
        const nj_key *group = u->groups.entries.items + at;
        NJ_TRY(each_in_group(cx, u, own, group, collect, &u->before));
        NJ_TRY(keeps_leaders(u, group) ? each_in_group(cx, u, own, group, nj_window_take, &u->window)
                                       : take_group(cx, u, all, group));
    }
    nj_sums_empty(cx, &u->groups);
    NJ_TRY(nj_window_run(&u->window, collect, &u->after));
    return replace_rows(cx, u);
}

const nj_keeper nj_window_keeper = {nj_compute_rules, open_upkeep, rehearse_window, maintain_window, close_upkeep};
