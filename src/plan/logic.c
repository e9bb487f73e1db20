#include "plan/logic.h"

#include "plan/extensions.h"

const nj_user_relation *nj_logic_added(const nj_ctx *cx, int64_t logic)
{
    return logic < NJ_LOGIC_FIRST_ADDED ? NULL : cx->host->extensions->relations.items[logic - NJ_LOGIC_FIRST_ADDED];
}

int nj_logic_mode(const nj_user_relation *added, const bool *known, unsigned target)
{
    for (size_t mode = 0; mode < added->modes.count; mode++) {
        const char *marks = added->modes.items[mode];
        unsigned term = 0;
        while (term < added->arity && (marks[term] != '+' || known[term])) term++;
        if (term == added->arity && marks[target] == '?') return (int)mode;
    }
    return -1;
}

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

nj_offer nj_logic_offer(const nj_ctx *cx, nj_logic logic, nj_kind kind, const bool *known, unsigned term_count,
                        unsigned target)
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
    case NJ_LOGIC_PRINT:
    case NJ_LOGIC_RANKS_LOWER: return NJ_OFFER_NOTHING;
    default: return nj_logic_mode(nj_logic_added(cx, logic), known, target) < 0 ? NJ_OFFER_NOTHING : NJ_OFFER_LIST;
    }
}

bool nj_logic_solve(const nj_ctx *cx, nj_logic logic, nj_kind kind, bool *known, unsigned term_count)
{
    for (bool learned = true; learned;) {
        learned = false;
        for (unsigned i = 0; i < term_count; i++)
            if (!known[i]) learned |= known[i] = nj_logic_offer(cx, logic, kind, known, term_count, i) >= NJ_OFFER_LIST;
    }
    return all_known(known, 0, term_count);
}

const char *nj_logic_name(const nj_ctx *cx, nj_logic logic)
{
    static const char *const names[] = {":range", ":plus", ":times", ":print", "range", "record", "ranks_lower"};
    return logic < NJ_LOGIC_FIRST_ADDED ? names[logic] : nj_logic_added(cx, logic)->name;
}

int nj_logic_named(const nj_ctx *cx, const char *name, size_t length)
{
    size_t end = NJ_LOGIC_FIRST_ADDED + (cx->host->extensions ? cx->host->extensions->relations.count : 0);
    for (size_t logic = 0; logic < end; logic++) {
        const char *written = nj_logic_name(cx, (nj_logic)logic);
        if (*written == ':' && !strncmp(written + 1, name, length) && !written[1 + length]) return (int)logic;
    }
    return -1;
}
