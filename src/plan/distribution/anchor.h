/* What the parts of `insert-exchanges` share. */
#ifndef NJ_PLAN_DISTRIBUTION_ANCHOR_H
#define NJ_PLAN_DISTRIBUTION_ANCHOR_H

#include "plan/distribution/distribution.h"

/* A stored literal of the rule. */
typedef struct nj_site {
    const nj_node *atom;
    uint32_t at; /* among the literals */
    bool negated;
    nj_holding *holding;
    nj_hubs *hubs;        /* NULL, or how its rows under the anchor's hubs are placed */
    const nj_node *local; /* NULL, or what stands for the atom on one rank */
} nj_site;

typedef struct nj_anchoring {
    nj_rewriter *w;
    nj_exchange_request *request;
    const nj_node *rule;
    NJ_VEC(nj_site) sites;
    /* With a variable, the join is divided by its values; with only a driver, by where that atom's rows lie. */
    const nj_node *var;
    const nj_cuts *cuts;
    nj_site *driver; /* a positive atom of which each rank reads only a share */
} nj_anchoring;

/* Sets the anchor that moves the fewest bytes, if there is any. */
NJ_MUST_USE nj_status nj_choose_anchor(nj_anchoring *a);

/* Whether the atom's rows lie as the anchor needs them. */
bool nj_site_is_in_place(const nj_anchoring *a, const nj_site *site);

/* Whether an atom without the anchor is to be copied whole, not fetched. */
bool nj_site_is_copied(const nj_anchoring *a, const nj_site *site);

/* If the anchor has hubs, gives each atom that has it its `hubs`, and makes the driver the one that spreads the most.
 */
NJ_MUST_USE nj_status nj_find_hubs(nj_anchoring *a);

#endif
