/* Chooses a join's anchor by the bytes that it would move. */
#include "plan/distribution/anchor.h"

#include "plan/rules/formula.h"

static const double GROWTH = 16;    /* what is yet to come of a growing relation, over what it has */
static const double KEPT_TWICE = 2; /* a copy of it also takes memory */
static const double REPEATS = 2;    /* rows that are fetched, or derived away from home, travel more than once */
static const double REWORKED = 1.5; /* every rank that gets a whole delta also goes through all of it */
static const double JOINED_SIZE = 1.5, SELECTED_SIZE = 0.25; /* of a result, over its largest input */

static double bytes_of(const nj_holding *holding)
{
    return (double)(holding->bytes + 1) * (holding->changes ? GROWTH : 1);
}

bool nj_site_is_in_place(const nj_anchoring *a, const nj_site *site)
{
    const nj_placement *placement = &site->holding->placement;
    if (!a->var) return site == a->driver;
    return !site->hubs && nj_key_variable(site->atom, placement) == a->var && placement->cuts == a->cuts;
}

bool nj_site_is_copied(const nj_anchoring *a, const nj_site *site)
{
    return site->holding->placement.kind == NJ_EVERYWHERE || nj_holding_is_small(site->holding) ||
           (a->request->recurs && nj_holding_is_affordable(a->request->distribution, site->holding));
}

static double site_cost(const nj_anchoring *a, const nj_site *site)
{
    const nj_holding *holding = site->holding;
    double ranks = a->request->distribution->team->size, bytes = bytes_of(holding);
    bool is_delta = site->atom->traits & NJ_DELTA;
    if (holding->placement.kind == NJ_EVERYWHERE || nj_site_is_in_place(a, site)) return 0;
    if (a->var && nj_column_with(site->atom, a->var) >= 0)
        return bytes * (1 - 1 / ranks) * (holding->changes && !is_delta ? KEPT_TWICE : 1);
    if (a->request->recurs && !holding->changes && nj_site_is_copied(a, site)) return bytes; /* once for all rounds */
    if (is_delta) return bytes * (ranks - 1) * (1 + REWORKED);
    return bytes * (ranks - 1) * (nj_holding_is_small(holding) ? 1 : REPEATS * KEPT_TWICE);
}

static double head_cost(const nj_anchoring *a)
{
    const nj_node *head = a->rule->children[0];
    const nj_holding *home = a->request->home;
    double largest = 1;
    size_t joined_count = 0;
    for (const nj_site *site = a->sites.items; site < a->sites.items + a->sites.count; site++) {
        largest = NJ_MAX(largest, bytes_of(site->holding));
        joined_count += !site->negated;
    }
    double size = largest * (joined_count > 1 ? JOINED_SIZE : SELECTED_SIZE);
    if (!home) return a->var && nj_column_with(head, a->var) >= 0 ? 0 : size;
    if (a->var && nj_key_variable(head, &home->placement) == a->var && home->placement.cuts == a->cuts) return 0;
    return REPEATS * (a->request->recurs ? bytes_of(home) : size);
}

typedef struct search {
    nj_anchoring best;
    double cost;
} search;

static nj_site *driver_for(const nj_anchoring *a, const nj_node *var)
{
    nj_site *best = NULL;
    for (nj_site *site = a->sites.items; site < a->sites.items + a->sites.count; site++) {
        if (site->negated || nj_column_with(site->atom, var) < 0) continue;
        if (site->atom->traits & NJ_DELTA) return site;
        if (!best || site->holding->bytes > best->holding->bytes) best = site;
    }
    return best;
}

static void consider(search *s, const nj_node *var, const nj_cuts *cuts, nj_site *driver)
{
    nj_anchoring a = s->best;
    a.var = var;
    a.cuts = cuts;
    a.driver = var ? driver_for(&a, var) : driver;
    if (!a.driver) return;
    if (a.request->need == NJ_NEEDS_WHOLE_GROUPS && (!var || nj_column_with(a.rule->children[0], var) < 0)) return;
    double cost = head_cost(&a);
    for (size_t i = 0; i < a.sites.count; i++) cost += site_cost(&a, &a.sites.items[i]);
    if (cost < s->cost) *s = (search){a, cost};
}

/* Cuts that leave ranks idle are not worth keeping to. */
static void consider_placement(search *s, const nj_node *atom, const nj_placement *placement)
{
    const nj_node *var = nj_key_variable(atom, placement);
    if (var && (!placement->cuts || placement->cuts->keys.count + 1 >= s->best.request->distribution->team->size))
        consider(s, var, placement->cuts, NULL);
}

static bool may_stay_where_it_lies(const nj_anchoring *a, const nj_site *site)
{
    const nj_placement *placement = &site->holding->placement;
    if (site->negated || placement->kind == NJ_EVERYWHERE) return false;
    if (!site->holding->changes && (nj_holding_is_small(site->holding) || site->holding->is_lopsided)) return false;
    return a->request->need == NJ_NEEDS_ROWS ||
           (placement->kind != NJ_LOOSE && !nj_holds(a->w->program, site->atom, NJ_HOLDS_ANY));
}

nj_status nj_choose_anchor(nj_anchoring *a)
{
    static const nj_cuts new_cuts;
    const nj_node *head = a->rule->children[0];
    const nj_holding *home = a->request->home;
    search s = {*a, INFINITY};
    if (home) consider(&s, nj_key_variable(head, &home->placement), home->placement.cuts, NULL);
    if (a->request->need != NJ_NEEDS_HOME) {
        for (nj_site *site = a->sites.items; site < a->sites.items + a->sites.count; site++)
            consider_placement(&s, site->atom, &site->holding->placement);
        nj_nodes vars = nj_vars_of(a->w, a->rule);
        for (size_t i = 0; i < vars.count; i++) consider(&s, vars.items[i], &new_cuts, NULL);
        for (nj_site *site = a->sites.items; site < a->sites.items + a->sites.count; site++)
            if (may_stay_where_it_lies(a, site)) consider(&s, NULL, NULL, site);
    }
    *a = s.best;
    if (a->cuts != &new_cuts) return NJ_OK;
    return nj_holding_cuts(a->request->distribution, a->driver->holding,
                           (unsigned)nj_column_with(a->driver->atom, a->var), &a->cuts);
}
