/* Finds the values of an anchor that have too many rows for one rank, and for each, the atom with the longest list. */
#include "plan/distribution/anchor.h"

enum { LEAST_HUB_ROWS = 64 };
static const double HUB_SHARE = 0.25; /* of an even share of an atom's rows */
static const double CLEAR_LEAD = 1.5; /* lists that are closer count as equal, so that one atom spreads both */

typedef struct hub {
    nj_key key;
    double rows;
    nj_site *longest;
} hub;

typedef NJ_VEC(hub) hubs; /* in order of key */

/* A column by which the rows under one value of the anchor differ, or -1. */
static int spreading_column(const nj_anchoring *a, const nj_site *site)
{
    for (uint32_t i = 0; i < site->atom->count; i++)
        if (site->atom->children[i]->op == NJ_VAR && site->atom->children[i] != a->var) return (int)i;
    return -1;
}

static nj_status note_hub(nj_arena *arena, hubs *found, hub next)
{
    size_t at = 0;
    while (at < found->count && found->items[at].key < next.key) at++;
    if (at == found->count || found->items[at].key != next.key) {
        NJ_TRY(NJ_ARENA_PUSH(arena, *found, next));
        memmove(found->items + at + 1, found->items + at, (found->count - 1 - at) * sizeof next);
        found->items[at] = next;
    }
    if (next.rows > CLEAR_LEAD * found->items[at].rows) found->items[at] = next;
    return NJ_OK;
}

static nj_status find_in(const nj_anchoring *a, nj_site *site, hubs *found)
{
    nj_distribution *d = a->request->distribution;
    int column = nj_column_with(site->atom, a->var);
    double least = (double)nj_piece_size(d->passing.cx, LEAST_HUB_ROWS, 2), rows = (double)site->holding->rows;
    if (site->negated || column < 0 || rows < least || spreading_column(a, site) < 0) return NJ_OK;
    nj_histogram histogram = {0};
    NJ_TRY(nj_holding_weigh(d, site->holding, (unsigned)column, &histogram));
    double scale = rows / (double)nj_histogram_rows(&histogram);
    for (size_t i = 0; i < histogram.count; i++) {
        hub next = {histogram.items[i].key, scale * (double)histogram.items[i].rows, site};
        if (next.rows >= NJ_MAX(least, HUB_SHARE * rows / d->team->size)) NJ_TRY(note_hub(&d->passing, found, next));
    }
    return NJ_OK;
}

/* `*rows` gets how many it spreads. */
static nj_status place_hubs(const nj_anchoring *a, nj_site *site, const hubs *found, double *rows)
{
    nj_distribution *d = a->request->distribution;
    nj_key *copied = NJ_NEW_ARRAY(&d->passing, nj_key, 2 * found->count), *spread = copied + found->count;
    if (!copied || !(site->hubs = NJ_NEW(&d->passing, nj_hubs))) return NJ_NOMEM;
    size_t copied_count = 0, spread_count = 0;
    for (const hub *h = found->items; h < found->items + found->count; h++) {
        *(h->longest == site ? &spread[spread_count++] : &copied[copied_count++]) = h->key;
        *rows += h->longest == site ? h->rows : 0;
    }
    site->hubs->copied = nj_wide_set(copied, copied_count);
    site->hubs->spread = nj_wide_set(spread, spread_count);
    if (!spread_count) return NJ_OK;
    site->hubs->column = (unsigned)spreading_column(a, site);
    return nj_holding_cuts(d, site->holding, site->hubs->column, &site->hubs->cuts);
}

nj_status nj_find_hubs(nj_anchoring *a)
{
    hubs found = {0};
    for (size_t i = 0; i < a->sites.count; i++) NJ_TRY(find_in(a, &a->sites.items[i], &found));
    double most = 0;
    for (nj_site *site = a->sites.items; found.count && site < a->sites.items + a->sites.count; site++) {
        double rows = 0;
        if (nj_column_with(site->atom, a->var) >= 0) NJ_TRY(place_hubs(a, site, &found, &rows));
        if (rows > most) a->driver = site;
        most = NJ_MAX(most, rows);
    }
    return NJ_OK;
}
