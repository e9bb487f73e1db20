#include "cluster/shipping.h"

#include <assert.h>

nj_status nj_shipment_of(nj_ctx *cx, nj_relation *relation, nj_age age, unsigned first_column, nj_shipment *out)
{
    if (!relation->indexes.count) NJ_TRY(nj_relation_order(cx, relation, &first_column, 1));
    nj_index *primary = nj_relation_primary(relation);
    *out = (nj_shipment){.rows = age == NJ_DELTA_ROWS ? &primary->delta : &primary->old, .columns = primary->columns};
    return NJ_OK;
}

nj_status nj_dispatch(nj_ctx *cx, const nj_team *team, const nj_shipment *shipment, unsigned depth, nj_consignment *out)
{
    NJ_TRY(nj_consignment_init(cx, team, depth, out));
    out->columns = shipment->columns;
    out->traffic = shipment->traffic;
    if (!shipment->rows->row_count) return NJ_OK;
    NJ_TRY(nj_pile_compact(cx, shipment->rows));
    const nj_run *run = shipment->rows->runs.items;
    if (shipment->placement.kind == NJ_BY_KEY)
        NJ_TRY(nj_run_split(cx, run, shipment->columns, &shipment->placement, team->size,
                            shipment->is_everywhere ? (int)team->rank : NJ_ALL_PARTS, out->outgoing));
    for (unsigned rank = 0; shipment->placement.kind == NJ_EVERYWHERE && rank < team->size; rank++)
        if (rank == team->rank || !shipment->is_everywhere) NJ_TRY(nj_run_share(cx, &out->outgoing[rank], run));
    if (shipment->consumes) nj_pile_empty(cx, shipment->rows);
    return NJ_OK;
}

static nj_run *run_from(const nj_team *team, nj_consignment *c, unsigned rank, unsigned *columns)
{
    nj_run *run = rank == team->rank ? &c->outgoing[rank] : &c->incoming[rank].run;
    for (unsigned layer = 0; run->row_count && layer < c->depth; layer++)
        columns[layer] = rank == team->rank ? c->columns[layer] : c->incoming[rank].columns[layer];
    return run;
}

static nj_status adopt_order(nj_ctx *cx, const nj_team *team, nj_consignment *c, nj_relation *target)
{
    unsigned columns[NJ_MAX_ARITY], largest = 0;
    for (unsigned rank = 1; rank < team->size; rank++)
        if (run_from(team, c, rank, columns)->bytes > run_from(team, c, largest, columns)->bytes) largest = rank;
    return nj_relation_order(cx, target, columns, run_from(team, c, largest, columns)->row_count ? c->depth : 0);
}

static nj_status take_in_order(nj_ctx *cx, nj_run *run, const unsigned *columns, const nj_index *order, nj_pile *into)
{
    if (!run->row_count || !memcmp(columns, order->columns, order->depth * sizeof *columns))
        return nj_pile_take_run(cx, into, run);
    unsigned layers[NJ_MAX_ARITY];
    nj_map_layers(columns, order->depth, order->columns, order->depth, layers);
    nj_pile arrived = {.depth = order->depth}, reordered = arrived;
    nj_status rc = nj_pile_take_run(cx, &arrived, run);
    if (rc == NJ_OK) rc = nj_pile_reorder(cx, &arrived, layers, &reordered);
    if (rc == NJ_OK) rc = nj_pile_absorb(cx, into, &reordered);
    nj_pile_clear(cx, &arrived);
    nj_pile_clear(cx, &reordered);
    return rc;
}

static nj_status subtract_pile(nj_ctx *cx, nj_pile *rows, const nj_pile *known)
{
    for (size_t i = 0; rows->row_count && nj_pile_run(known, i); i++)
        if (nj_pile_run(known, i)->row_count) NJ_TRY(nj_pile_subtract(cx, rows, nj_pile_run(known, i)));
    return NJ_OK;
}

static nj_status unite_arrivals(nj_ctx *cx, const nj_team *team, const nj_shipment *shipment, nj_consignment *c,
                                nj_pile *arrived)
{
    const nj_index *order = nj_relation_primary(shipment->target);
    unsigned columns[NJ_MAX_ARITY];
    assert(order->depth == c->depth);
    for (unsigned rank = 0; rank < team->size; rank++)
        if (rank != team->rank) NJ_TRY(take_in_order(cx, run_from(team, c, rank, columns), columns, order, arrived));
    if (shipment->known && arrived->row_count) {
        NJ_TRY(nj_pile_compact(cx, arrived));
        NJ_TRY(subtract_pile(cx, arrived, &shipment->known->delta));
        NJ_TRY(subtract_pile(cx, arrived, &shipment->known->old));
    }
    NJ_TRY(take_in_order(cx, run_from(team, c, team->rank, columns), columns, order, arrived));
    return arrived->row_count ? nj_pile_compact(cx, arrived) : NJ_OK;
}

nj_status nj_receive(nj_ctx *cx, const nj_team *team, const nj_shipment *shipment, nj_consignment *consignment)
{
    nj_relation *target = shipment->target;
    if (!target->indexes.count) NJ_TRY(adopt_order(cx, team, consignment, target));
    nj_index *primary = nj_relation_primary(target);
    nj_pile *piles[] = {&primary->old, &primary->delta, &target->fresh, shipment->pile};
    nj_pile arrived = {.depth = primary->depth};
    nj_status rc = unite_arrivals(cx, team, shipment, consignment, &arrived);
    if (rc == NJ_OK) rc = nj_pile_absorb(cx, piles[shipment->destination], &arrived);
    nj_pile_clear(cx, &arrived);
    return rc;
}

nj_status nj_ship(nj_ctx *cx, nj_team *team, const nj_shipment *shipments, size_t count)
{
    if (!count) return NJ_OK;
    nj_consignment *consignments = nj_alloc_zeroed(cx, count, sizeof *consignments);
    if (!consignments) return NJ_NOMEM;
    nj_status rc = NJ_OK;
    bool sends = false;
    for (size_t i = 0; i < count && rc == NJ_OK; i++) {
        rc = nj_dispatch(cx, team, &shipments[i], shipments[i].target->arity, &consignments[i]);
        sends |= !shipments[i].is_everywhere;
    }
    if (rc == NJ_OK && sends) rc = nj_consign(cx, team, consignments, count);
    for (size_t i = 0; i < count; i++) {
        if (rc == NJ_OK) rc = nj_receive(cx, team, &shipments[i], &consignments[i]);
        nj_consignment_clear(cx, team, &consignments[i]);
    }
    nj_free(cx, consignments);
    return rc;
}
