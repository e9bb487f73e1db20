#include "plan/logic.h"

static bool all_known(const bool *known, unsigned first, unsigned end)
{
    while (first < end && known[first]) first++;
    return first == end;
}

/* Unsigned numbers are bounded below, which makes more directions finite. */
static nj_offer range_offer(nj_kind kind, const bool *known, unsigned target)
{
    bool above = (target > 0 && known[0]) || (target > 1 && known[1]);
    bool below = (target < 2 && known[2]) || (target < 1 && known[1]);
    if (below) return above || kind == NJ_UNSIGNED ? NJ_OFFER_INTERVAL : NJ_OFFER_UPPER;
    return above ? NJ_OFFER_LOWER : NJ_OFFER_NOTHING;
}

nj_offer nj_logic_offer(nj_logic logic, nj_kind kind, const bool *known, unsigned term_count, unsigned target)
{
    bool others_known = all_known(known, 0, target) && all_known(known, target + 1, term_count);
    switch (logic) {
    case NJ_LOGIC_RANGE: return range_offer(kind, known, target);
    case NJ_LOGIC_PLUS:
        if (others_known) return NJ_OFFER_ONE;
        return kind == NJ_UNSIGNED && target < 2 && known[2] ? NJ_OFFER_INTERVAL : NJ_OFFER_NOTHING;
    case NJ_LOGIC_TIMES: /* zero times anything is zero, so a factor is an interval: one value, or all */
        if (others_known) return target == 2 ? NJ_OFFER_ONE : NJ_OFFER_INTERVAL;
        return target < 2 && known[2] ? NJ_OFFER_LIST : NJ_OFFER_NOTHING;
    case NJ_LOGIC_STEPS:
        if (target > 0 || !others_known) return NJ_OFFER_NOTHING;
        return term_count == 3 && kind != NJ_FLOAT ? NJ_OFFER_INTERVAL : NJ_OFFER_LIST;
    case NJ_LOGIC_RECORD: return (target ? known[0] : others_known) ? NJ_OFFER_ONE : NJ_OFFER_NOTHING;
    case NJ_LOGIC_PRINT: break;
    }
    return NJ_OFFER_NOTHING;
}

const char *nj_logic_name(nj_logic logic)
{
    static const char *const names[] = {":range", ":plus", ":times", ":print", "range", "record"};
    return names[logic];
}
