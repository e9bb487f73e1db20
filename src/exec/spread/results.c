/* What a spread evaluation hands back. */
#include "exec/spread/state.h"

static nj_status settle(nj_spread *s, int64_t id)
{
    nj_holding *holding = s->d.holdings.items[id];
    bool has_repeats = holding->placement.kind == NJ_LOOSE || holding->placement.kind == NJ_EVERYWHERE;
    if (has_repeats) {
        nj_placement placement;
        NJ_TRY(nj_holding_choose_key(&s->d, holding, &placement));
        NJ_TRY(nj_spread_move(s, id, &placement));
    }
    if (!holding->relation->indexes.count) NJ_TRY(nj_relation_order(s->cx, holding->relation, NULL, 0));
    return has_repeats || !holding->is_counted ? nj_holdings_count(&s->d, &holding, 1) : NJ_OK;
}

nj_status nj_spread_settle(nj_spread *s, int64_t id, uint64_t *row_count)
{
    nj_status rc = settle(s, id);
    s->d.holdings.items[id]->cuts = NULL;
    nj_arena_reset(&s->d.passing);
    *row_count = s->d.holdings.items[id]->rows;
    return rc;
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
