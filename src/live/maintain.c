/* Keeps a stratum of rules current, by the duties of plan/upkeep.h.
 *
 * A row that may have lost a derivation is doubted. Doubted rows are checked in order of rank: one stays if rows of
 * lower rank, which are settled by then, still give it. The others go, and cast doubt on what followed from them. Those
 * that have any derivation left then return with fresh ranks, beside the new rows, and the fixpoint goes on. */
#include "live/doubts.h"
#include "live/strata.h"
#include "plan/upkeep.h"
#include "store/difference.h"

enum { UNFROZEN_RANKS = 1024, ROWS_PER_UNFROZEN_RANK = 4 };
static const double DOUBT_SECONDS = 50e-9; /* the least that checking a row takes */

typedef struct upkeep_rule {
    const nj_node *node;
    nj_join *join;
    const nj_relation *change; /* that it reads */
    size_t head;               /* in the stratum's tables */
} upkeep_rule;

typedef struct member {
    nj_relation suspects; /* all that have been doubted in this update, or are waiting to be */
    nj_pile found, derivable;
    nj_pile restorable; /* removed rows that had a derivation left */
} member;

typedef struct upkeep {
    NJ_VEC(upkeep_rule) rules[NJ_DUTY_COUNT];
    nj_nodes deriving; /* the rules that may meet a binding for the first time */
    member *members;
    nj_rounds *rounds;
    nj_doubts doubts;
} upkeep;

static nj_status list_rules(nj_engine *engine, upkeep *u, nj_duty duty, const nj_node *rules)
{
    for (uint32_t i = 0; i < rules->count; i++) {
        const nj_node *rule = rules->children[i];
        const upkeep_rule listed = {rule, NULL, nj_engine_relation_of(engine, nj_delta_atom(rule)),
                                    engine->member_numbers[rule->children[0]->arg]};
        NJ_TRY(NJ_ARENA_PUSH(&engine->arena, u->rules[duty], listed));
        if (duty == NJ_EXTEND) NJ_TRY(NJ_ARENA_PUSH(&engine->arena, u->deriving, rule));
    }
    return NJ_OK;
}

static nj_status open_upkeep(nj_stratum *stratum, nj_engine *engine)
{
    upkeep *u = NJ_NEW(&engine->arena, upkeep);
    if (!u || !(u->members = NJ_NEW_ARRAY(&engine->arena, member, stratum->tables.count))) return NJ_NOMEM;
    stratum->upkeep = u;
    for (size_t i = 0; i < stratum->tables.count; i++) {
        NJ_TRY(nj_table_order_like(engine->cx, stratum->tables.items[i], &u->members[i].suspects));
        member *m = &u->members[i];
 m->found = m->derivable = m->restorable = (nj_pile){.depth = u->members[i].suspects.arity, .is_lasting = true};
    }
    NJ_TRY(nj_rounds_open(engine, stratum->node, &u->rounds));
    if (stratum->node->count == 1) return NJ_OK;
    const nj_node *duties = NULL;
    NJ_TRY(nj_plan_upkeep(engine->evaluation->rewriter, stratum->index, &duties));
    for (nj_duty duty = 0; duty < NJ_DUTY_COUNT; duty++) NJ_TRY(list_rules(engine, u, duty, duties->children[duty]));
    for (uint32_t i = 1; i < stratum->node->count; i++)
        if (stratum->node->children[i]->traits & NJ_RECURSIVE)
            NJ_TRY(NJ_ARENA_PUSH(&engine->arena, u->deriving, stratum->node->children[i]));
    return NJ_OK;
}

static void close_upkeep(nj_stratum *stratum, nj_ctx *cx)
{
    upkeep *u = stratum->upkeep;
    for (size_t i = 0; i < stratum->tables.count; i++) {
        nj_relation_clear(cx, &u->members[i].suspects);
        nj_pile_clear(cx, &u->members[i].found);
nj_pile_clear(cx, &u->members[i].derivable);
nj_pile_clear(cx, &u->members[i].restorable);
    }
    nj_rounds_close(u->rounds);
    nj_doubts_clear(cx, &u->doubts);
}

static nj_status rehearse_rule(nj_engine *engine, const nj_node *rule, nj_join **join)
{
    if (!*join) NJ_TRY(nj_join_of_rule(engine, rule, join));
    return nj_rehearse(engine, *join);
}

static nj_status rehearse(nj_stratum *stratum, nj_engine *engine)
{
    upkeep *u = stratum->upkeep;
    engine->doubted_rank = NJ_HIGHEST_RANK;
    for (uint32_t i = 1; i < stratum->node->count; i++)
        if (stratum->node->children[i]->traits & NJ_RECURSIVE)
            NJ_TRY(rehearse_rule(engine, stratum->node->children[i], &nj_rounds_joins(u->rounds)[i - 1]));
    for (nj_duty duty = 0; duty < NJ_DUTY_COUNT; duty++)
        for (size_t i = 0; i < u->rules[duty].count; i++)
            NJ_TRY(rehearse_rule(engine, u->rules[duty].items[i].node, &u->rules[duty].items[i].join));
    return NJ_OK;
}

static bool is_due(const upkeep_rule *rule)
{
    return nj_relation_count(rule->change, NJ_DELTA_ROWS) > 0;
}

static nj_status cast_doubt(nj_engine *engine, upkeep *u, nj_duty duty)
{
    for (upkeep_rule *rule = u->rules[duty].items; rule < u->rules[duty].items + u->rules[duty].count; rule++)
        if (is_due(rule)) NJ_TRY(nj_rule_run(engine, rule->node, &rule->join, &u->members[rule->head].suspects, NULL));
    return NJ_OK;
}

/* Takes the next rows to check, from the new suspects and those that wait. `*rank` is that of the last, or becomes 0.
 */
static nj_status choose_doubted(nj_stratum *stratum, nj_engine *engine, nj_rank *rank)
{
    nj_ctx *cx = engine->cx;
    upkeep *u = stratum->upkeep;
    uint64_t unranked_count = 0;
    for (size_t i = 0; i < stratum->tables.count; i++) {
        nj_table *table = stratum->tables.items[i];
        nj_relation *suspects = &u->members[i].suspects;
        if (!suspects->fresh.row_count) continue;
        NJ_TRY(nj_relation_advance(cx, suspects));
        nj_pile *rows = nj_relation_delta(suspects);
        NJ_TRY(nj_check_time(cx, engine->evaluation, DOUBT_SECONDS / 8 * (double)rows->row_count));
        NJ_TRY(stratum->is_ranked ? nj_doubts_add(cx, &u->doubts, table, rows, *rank)
                                  : nj_pile_share(cx, nj_relation_delta(&table->changes.doubted), rows));
        unranked_count += stratum->is_ranked ? 0 : rows->row_count;
    }
    *rank = unranked_count > 0;
    if (!u->doubts.count) return NJ_OK;
    NJ_TRY(nj_check_time(cx, engine->evaluation, DOUBT_SECONDS * (double)u->doubts.row_count));
    return nj_doubts_take(cx, &u->doubts, rank);
}

/* Takes from the doubted rows those that the duty's rules give. */
static nj_status sift(nj_stratum *stratum, nj_engine *engine, nj_duty duty)
{
    nj_ctx *cx = engine->cx;
    upkeep *u = stratum->upkeep;
    for (upkeep_rule *rule = u->rules[duty].items; rule < u->rules[duty].items + u->rules[duty].count; rule++) {
        if (!is_due(rule)) continue;
        nj_table *table = stratum->tables.items[rule->head];
        member *m = &u->members[rule->head];
        nj_pile *doubted = nj_relation_delta(&table->changes.doubted);
        NJ_TRY(nj_rule_run(engine, rule->node, &rule->join, &table->rows, &m->found));
        if (!m->found.row_count) continue;
        if (m->found.runs.count) NJ_TRY(nj_pile_compact(cx, &m->found));
        if (m->found.row_count == doubted->row_count) nj_pile_empty(cx, doubted);
        NJ_TRY(nj_pile_remove(cx, doubted, &m->found));
        nj_relation_touch_delta(cx, &table->changes.doubted);
        if (duty == NJ_DERIVE) NJ_TRY(nj_pile_absorb(cx, &m->derivable, &m->found));
        nj_pile_empty(cx, &m->found);
    }
    return NJ_OK;
}

static void swap_doubted(nj_ctx *cx, nj_table *table, nj_pile *rows)
{
    nj_pile_swap(nj_relation_delta(&table->changes.doubted), rows);
    nj_relation_touch_delta(cx, &table->changes.doubted);
}

/* Leaves doubted only the rows that are there and have no support. Ranks are looked at last: most rows that go have no
 * derivation at all, which shows on whole sets, and they need not be tried again. */
static nj_status check_doubted(nj_stratum *stratum, nj_engine *engine)
{
    nj_ctx *cx = engine->cx;
    upkeep *u = stratum->upkeep;
    NJ_TRY(sift(stratum, engine, NJ_GROUND));
    NJ_TRY(sift(stratum, engine, NJ_DERIVE));
    for (size_t i = 0; i < stratum->tables.count; i++) swap_doubted(cx, stratum->tables.items[i], &u->members[i].derivable);
    NJ_TRY(sift(stratum, engine, NJ_SUPPORT));
    for (size_t i = 0; i < stratum->tables.count; i++) {
        nj_table *table = stratum->tables.items[i];
        member *m = &u->members[i];
        nj_pile *doubted = nj_relation_delta(&table->changes.doubted);
        if (!doubted->row_count && !m->derivable.row_count) continue;
        NJ_TRY(nj_pile_share(cx, &m->restorable, doubted));
        NJ_TRY(nj_pile_absorb(cx, &m->derivable, doubted));
        NJ_TRY(nj_pile_common(cx, &m->derivable, nj_table_pile(table), doubted));
        nj_relation_touch_delta(cx, &table->changes.doubted);
        nj_pile_empty(cx, &m->derivable);
    }
    return NJ_OK;
}

static nj_status remove_doubted(nj_ctx *cx, const nj_stratum *stratum)
{
    for (size_t i = 0; i < stratum->tables.count; i++) {
        nj_table *table = stratum->tables.items[i];
        nj_pile *doubted = nj_relation_delta(&table->changes.doubted);
        if (!doubted->row_count) continue;
        NJ_TRY(nj_table_edit(cx, table, &(nj_pile){0}, doubted));
        nj_relation_empty_delta(cx, &table->changes.doubted);
    }
    return NJ_OK;
}

static nj_status remove_unsupported(nj_stratum *stratum, nj_engine *engine)
{
    nj_rank rank = 1;
    NJ_TRY(cast_doubt(engine, stratum->upkeep, NJ_SUSPECT));
    for (;;) {
        NJ_TRY(choose_doubted(stratum, engine, &rank));
        if (!rank) return NJ_OK;
        engine->doubted_rank = rank;
        NJ_TRY(check_doubted(stratum, engine));
        NJ_TRY(cast_doubt(engine, stratum->upkeep, NJ_SPREAD));
        NJ_TRY(remove_doubted(engine->cx, stratum));
    }
}

static nj_status feed(upkeep *u, nj_duty duty)
{
    for (upkeep_rule *rule = u->rules[duty].items; rule < u->rules[duty].items + u->rules[duty].count; rule++)
        if (is_due(rule)) NJ_TRY(nj_rounds_feed(u->rounds, rule->node, &rule->join));
    return NJ_OK;
}

static nj_status add_derived(nj_stratum *stratum, nj_engine *engine)
{
    upkeep *u = stratum->upkeep;
    engine->next_rank = 1;
    for (size_t i = 0; i < stratum->tables.count; i++)
        engine->next_rank = NJ_MAX(engine->next_rank, stratum->tables.items[i]->ranks.highest + 1);
    for (size_t i = 0; i < stratum->tables.count; i++) swap_doubted(engine->cx, stratum->tables.items[i], &u->members[i].restorable);
    NJ_TRY(feed(u, NJ_DERIVE));
    NJ_TRY(feed(u, NJ_RESTORE));
    NJ_TRY(feed(u, NJ_EXTEND));
    NJ_TRY(nj_rounds_resume(u->rounds));
    NJ_TRY(nj_report_failed_calls(engine, u->deriving.items, u->deriving.count));
    for (size_t i = 0; i < stratum->tables.count; i++) {
        nj_table *table = stratum->tables.items[i];
        if (table->ranks.recent_count >
            nj_piece_size(engine->cx, UNFROZEN_RANKS, 2) + nj_table_count(table) / ROWS_PER_UNFROZEN_RANK)
            NJ_TRY(nj_ranks_freeze(engine->cx, &table->ranks, &table->rows));
    }
    return NJ_OK;
}

static nj_status maintain(nj_stratum *stratum, nj_engine *engine)
{
    upkeep *u = stratum->upkeep;
    nj_status rc = remove_unsupported(stratum, engine);
    if (rc == NJ_OK) rc = add_derived(stratum, engine);
    for (member *m = u->members; m < u->members + stratum->tables.count; m++) {
        nj_pile *piles[] = {&nj_relation_primary(&m->suspects)->old, nj_relation_delta(&m->suspects), &m->suspects.fresh, &m->found, &m->derivable, &m->restorable};
        for (size_t i = 0; i < NJ_COUNT(piles); i++)
            if (piles[i]->row_count) nj_pile_empty(engine->cx, piles[i]);
    }
    if (rc == NJ_OK) return NJ_OK;
    nj_doubts_clear(engine->cx, &u->doubts);
    nj_rounds_abandon(u->rounds);
    return rc;
}

const nj_keeper nj_rule_keeper = {nj_compute_rules, open_upkeep, rehearse, maintain, close_upkeep};
