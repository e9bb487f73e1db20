/* Moves rows to the ranks where they are wanted. Both functions are collectives. */
#ifndef NJ_CLUSTER_SHIPPING_H
#define NJ_CLUSTER_SHIPPING_H

#include "cluster/parcels.h"
#include "cluster/placement.h"
#include "store/relation.h"

typedef struct nj_shipment {
    nj_pile *rows;
    const unsigned *columns; /* that their layers hold; may be NULL if there are no rows */
    bool consumes;           /* it empties `rows` */
    bool is_everywhere;      /* every rank has these rows, and just picks its own */
    nj_placement placement;  /* by key or everywhere */

    /* The rows arrive in the order of this relation's primary. If it has none, it gets the order that most came in. */
    nj_relation *target;
    enum { NJ_INTO_OLD, NJ_INTO_DELTA, NJ_INTO_FRESH, NJ_INTO_PILE } destination;
    nj_pile *pile;
    const nj_index *known; /* NULL, or rows to leave out of those that other ranks send */
    nj_traffic *traffic;
} nj_shipment;

NJ_MUST_USE nj_status nj_ship(nj_ctx *cx, nj_team *team, const nj_shipment *shipments, size_t count);

/* A shipment of a relation's old rows or its delta. One that is still unsorted is sorted with `first_column` first. */
NJ_MUST_USE nj_status nj_shipment_of(nj_ctx *cx, nj_relation *relation, nj_age age, unsigned first_column,
                                     nj_shipment *out);

/* Gives the shipment's target what has come, and what this rank has for itself. */
NJ_MUST_USE nj_status nj_receive(nj_ctx *cx, const nj_team *team, const nj_shipment *shipment,
                                 nj_consignment *consignment);

typedef struct nj_fetch {
    nj_relation *keys; /* of one column */
    nj_age key_age;    /* old or delta */
    nj_relation *source;
    nj_age age;
    unsigned column;
    nj_placement placement; /* that the source has; not everywhere */
} nj_fetch;

/* Brings the source's rows that have one of this rank's keys in the column to the target of `delivery`. */
NJ_MUST_USE nj_status nj_fetch_rows(nj_ctx *cx, nj_team *team, const nj_fetch *fetch, const nj_shipment *delivery);

/* Fills a consignment from a shipment. */
NJ_MUST_USE nj_status nj_dispatch(nj_ctx *cx, const nj_team *team, const nj_shipment *shipment, unsigned depth,
                                  nj_consignment *out);

#endif
