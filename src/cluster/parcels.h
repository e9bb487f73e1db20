/* Sends runs between ranks. Their chunks have no pointers, and travel as they are: sorted, without duplicates, with
 * shared prefixes and dense sets as bitmaps. They go in waves and are freed as they go, so little is held twice. */
#ifndef NJ_CLUSTER_PARCELS_H
#define NJ_CLUSTER_PARCELS_H

#include "cluster/team.h"
#include "store/run.h"

/* Ranks plan their joins apart, so each run says which column each of its layers holds. */
typedef struct nj_parcel {
    nj_run run;
    uint8_t *columns; /* set on arrival, unless it is empty */
} nj_parcel;

/* Rows of one relation, from each rank to each. */
typedef struct nj_consignment {
    unsigned depth;
    const unsigned *columns; /* of the outgoing runs */
    nj_run *outgoing;        /* by rank; left empty, but for this rank's own */
    nj_parcel *incoming;     /* by rank */
    nj_traffic *traffic;     /* NULL, or what to add the cost to */
} nj_consignment;

/* A zeroed consignment is safe to clear. */
NJ_MUST_USE nj_status nj_consignment_init(nj_ctx *cx, const nj_team *team, unsigned depth, nj_consignment *out);
void nj_consignment_clear(nj_ctx *cx, const nj_team *team, nj_consignment *consignment);

/* A collective. */
NJ_MUST_USE nj_status nj_consign(nj_ctx *cx, nj_team *team, nj_consignment *consignments, size_t count);

#endif
