/* How a run or an update is going, and what each rule has cost. */
#include "api/datalog/rulebook.h"

nj_progress nj_get_progress(const nj_db *db)
{
    const size_t stratum = db->position.stratum, stratum_count = db->position.stratum_count;
    return (nj_progress){.stratum = NJ_MIN(stratum + 1, stratum_count),
                         .stratum_count = stratum_count,
                         .round = db->position.round,
                         .fact_count = db->position.fact_count,
                         .memory_bytes = db->host.live_bytes};
}

static bool get_rule_cost(const nj_db *db, size_t index, nj_rule_cost *out)
{
    const nj_loaded *loaded = &db->loaded;
    const nj_rulebook *module = loaded->profile ? NULL : db->sources.module;
    while (module && index < module->first_rule) module = module->below;
    if (module) index -= module->first_rule;
    const nj_program *program = module ? &module->program : &loaded->program;
    const nj_rule_profile *profile = module ? module->profile : loaded->profile;
    if (!profile || index >= (module ? module->rule_count : program->origins.count)) return false;
    const nj_origin *origin = &program->origins.items[index];
    const nj_rule_profile *cost = &profile[index];
    *out = (nj_rule_cost){.text = origin->text,
                          .file = origin->span.file ? origin->span.file : "",
                          .line = origin->span.line,
                          .seconds = cost->seconds,
                          .rounds = cost->rounds,
                          .rows = cost->rows,
                          .peak_bytes = cost->peak_bytes,
                          .sent_bytes = cost->sent.bytes,
                          .sent_messages = cost->sent.messages,
                          .imbalance = cost->imbalance};
    return true;
}

bool nj_get_rule_cost(const nj_db *db, size_t index, nj_rule_cost *out)
{
    nj_turn *turn = (nj_turn *)&db->turn;
    if (nj_turn_take(turn) != NJ_OK) return false;
    bool exists = get_rule_cost(db, index, out);
    nj_turn_give(turn);
    return exists;
}
