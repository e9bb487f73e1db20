/* What a spread evaluation takes in and hands back. */
#include "exec/spread/state.h"

/* Between strata. */
static nj_status move_by_key(nj_spread *s, int64_t id)
{
    nj_holding *holding = s->d.holdings.items[id];
    nj_placement placement;
    nj_status rc = nj_holding_choose_key(&s->d, holding, &placement);
    holding->cuts = NULL;
    nj_arena_reset(&s->d.passing);
    if (rc == NJ_OK) rc = nj_spread_move(s, id, &placement);
    return rc == NJ_OK ? nj_holdings_count(&s->d, &holding, 1) : rc;
}

nj_status nj_spread_even_out(nj_spread *s, int64_t id)
{
    nj_holding *holding = s->d.holdings.items[id];
    NJ_TRY(nj_holdings_count(&s->d, &holding, 1));
    bool may_move = !holding->relation->changes && !nj_holding_is_small(holding);
    return may_move && holding->is_lopsided ? move_by_key(s, id) : NJ_OK;
}

nj_status nj_spread_settle(nj_spread *s, int64_t id, uint64_t *row_count)
{
    nj_holding *holding = s->d.holdings.items[id];
    if (holding->placement.kind == NJ_LOOSE || holding->placement.kind == NJ_EVERYWHERE) NJ_TRY(move_by_key(s, id));
    if (!holding->relation->indexes.count) NJ_TRY(nj_relation_order(s->cx, holding->relation, NULL, 0));
    if (!holding->is_counted) NJ_TRY(nj_holdings_count(&s->d, &holding, 1));
    *row_count = holding->rows;
    return NJ_OK;
}

nj_status nj_spread_unite_profiles(nj_spread *s)
{
    nj_rule_profile *profile = s->engine->evaluation->profile;
    size_t count = s->engine->program->origins.count;
    const nj_team *team = s->d.team;
    nj_text all = {0};
    nj_status rc = nj_team_gather(s->cx, s->d.team, profile, count * sizeof *profile, &all, NULL);
    for (size_t i = 0; i < count && rc == NJ_OK; i++) {
        nj_rule_profile united = {0};
        double seconds = 0;
        for (unsigned rank = 0; rank < team->size; rank++) {
            const nj_rule_profile *own = (const nj_rule_profile *)team->incoming[rank].text + i;
            seconds += own->seconds;
            united.seconds = NJ_MAX(united.seconds, own->seconds);
            united.rounds = NJ_MAX(united.rounds, own->rounds);
            united.peak_bytes = NJ_MAX(united.peak_bytes, own->peak_bytes);
            united.rows += own->rows;
            united.sent.bytes += own->sent.bytes;
            united.sent.messages += own->sent.messages;
        }
        united.imbalance = seconds > 0 ? united.seconds * team->size / seconds : 1;
        profile[i] = united;
    }
    nj_free(s->cx, all.items);
    return rc;
}
