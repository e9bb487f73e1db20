/* Keeps a stratum of rules current. Rows that have lost their support go first. Those that have a derivation left then
 * return with fresh ranks, beside the new rows, and the fixpoint goes on. */
#include "live/upkeep.h"

#include <assert.h>

enum { UNFROZEN_RANKS = 1024, ROWS_PER_UNFROZEN_RANK = 2 };

static nj_status list_rules(nj_engine *engine, nj_rule_upkeep *u, nj_duty duty, const nj_node *rules)
{
    for (uint32_t i = 0; i < rules->count; i++) {
        const nj_node *rule = rules->children[i];
        nj_upkeep_rule listed = {.node = rule,
                                 .change = nj_engine_relation_of(engine, nj_delta_atom(rule)),
                                 .head = engine->member_numbers[rule->children[0]->arg]};

        if (duty == NJ_SUPPORT && rule->children[0]->count > 1 &&
            !(listed.by_sets = nj_node_with_traits(&engine->program->algebra, rule, rule->traits | NJ_LEAF_LAST)))
            return NJ_NOMEM;
        NJ_TRY(NJ_ARENA_PUSH(&engine->arena, u->rules[duty], listed));
        if (duty == NJ_EXTEND) NJ_TRY(NJ_ARENA_PUSH(&engine->arena, u->deriving, rule));
    }
    return NJ_OK;
}

/* A closure's base lacks some of the rows that its rules give. */
static bool gives_only_present_rows(const nj_stratum *stratum, const nj_node *rule)
{
    const nj_node *body = rule->children[1];
    for (uint32_t i = 0; i < body->count; i++)
        if (body->children[i]->op != NJ_ATOM || stratum->module->tables[body->children[i]->arg]->writer != stratum)
            return false;
    return !stratum->module->tables[rule->children[0]->arg]->decl->closure;
}

static nj_status open_upkeep(nj_stratum *stratum, nj_engine *engine)
{
    nj_rule_upkeep *u = NJ_NEW(&engine->arena, nj_rule_upkeep);
    if (!u || !(u->members = NJ_NEW_ARRAY(&engine->arena, nj_upkeep_member, stratum->tables.count))) return NJ_NOMEM;
    stratum->upkeep = u;
    for (size_t i = 0; i < stratum->tables.count; i++) {
        NJ_TRY(nj_table_order_like(engine->cx, stratum->tables.items[i], &u->members[i].suspects));
        nj_upkeep_member *m = &u->members[i];
        m->found = m->held = m->restorable = (nj_pile){.depth = u->members[i].suspects.arity, .is_lasting = true};
    }
    NJ_TRY(nj_rounds_open(engine, stratum->node, &u->rounds));
    if (stratum->node->count == 1) return NJ_OK;
    const nj_node *duties = NULL;
    NJ_TRY(nj_plan_upkeep(engine->evaluation->rewriter, stratum->index, &duties));
    for (nj_duty duty = 0; duty < NJ_DUTY_COUNT; duty++) NJ_TRY(list_rules(engine, u, duty, duties->children[duty]));
    for (uint32_t i = 1; i < stratum->node->count; i++) {
        const nj_node *rule = stratum->node->children[i];
        if (!(rule->traits & NJ_RECURSIVE)) continue;
        NJ_TRY(NJ_ARENA_PUSH(&engine->arena, u->deriving, rule));
        u->members[engine->member_numbers[rule->children[0]->arg]].spreads_widely |=
            !gives_only_present_rows(stratum, rule);
    }
    return NJ_OK;
}

static void close_upkeep(nj_stratum *stratum, nj_ctx *cx)
{
    nj_rule_upkeep *u = stratum->upkeep;
    for (size_t i = 0; i < stratum->tables.count; i++) {
        nj_relation_clear(cx, &u->members[i].suspects);
        nj_pile_clear(cx, &u->members[i].found);
        nj_pile_clear(cx, &u->members[i].held);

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
    nj_rule_upkeep *u = stratum->upkeep;
    engine->doubted_rank = NJ_HIGHEST_RANK;
    for (uint32_t i = 1; i < stratum->node->count; i++)
        if (stratum->node->children[i]->traits & NJ_RECURSIVE)
            NJ_TRY(rehearse_rule(engine, stratum->node->children[i], &nj_rounds_joins(u->rounds)[i - 1]));
    for (nj_duty duty = 0; duty < NJ_DUTY_COUNT; duty++)
        for (size_t i = 0; i < u->rules[duty].count; i++)
            NJ_TRY(rehearse_rule(engine, u->rules[duty].items[i].node, &u->rules[duty].items[i].join));
    return NJ_OK;
}

static nj_status feed(nj_rule_upkeep *u, nj_duty duty)
{
    for (nj_upkeep_rule *rule = u->rules[duty].items; rule < u->rules[duty].items + u->rules[duty].count; rule++)
        if (nj_is_due(rule)) NJ_TRY(nj_rounds_feed(u->rounds, rule->node, &rule->join));
    return NJ_OK;
}

static nj_status add_derived(nj_stratum *stratum, nj_engine *engine)
{
    nj_rule_upkeep *u = stratum->upkeep;
    engine->next_rank = 1;
    for (size_t i = 0; i < stratum->tables.count; i++)
        engine->next_rank = NJ_MAX(engine->next_rank, stratum->tables.items[i]->ranks.highest + 1);
    for (size_t i = 0; i < stratum->tables.count; i++)
        nj_swap_doubted(engine->cx, stratum->tables.items[i], &u->members[i].restorable);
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
    nj_rule_upkeep *u = stratum->upkeep;
    nj_status rc = nj_retract(stratum, engine);
    if (rc == NJ_OK) rc = add_derived(stratum, engine);
    for (nj_upkeep_member *m = u->members; m < u->members + stratum->tables.count; m++) {
        assert(nj_relation_primary(&m->suspects));
        nj_pile *piles[] = {&nj_relation_primary(&m->suspects)->old,
                            nj_relation_delta(&m->suspects),
                            &m->suspects.fresh,
                            &m->found,
                            &m->held,
                            &m->restorable};
        for (size_t i = 0; i < NJ_COUNT(piles); i++)
            if (piles[i]->row_count) nj_pile_empty(engine->cx, piles[i]);
    }
    if (rc == NJ_OK) return NJ_OK;
    nj_doubts_clear(engine->cx, &u->doubts);
    nj_rounds_abandon(u->rounds);
    return rc;
}

const nj_keeper nj_rule_keeper = {nj_compute_rules, open_upkeep, rehearse, maintain, close_upkeep};
