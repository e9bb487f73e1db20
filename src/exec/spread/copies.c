/* Copies of relations under other placements. */
#include "exec/spread/state.h"

nj_status nj_spread_move(nj_spread *s, int64_t id, const nj_placement *placement)
{
    nj_spread_relation *r = nj_spread_relation_of(s, id);
    nj_relation *relation = r->holding.relation;
    nj_relation moved = {.arity = relation->arity, .unsorted.arity = relation->arity, .changes = relation->changes};
    nj_shipment shipment;
    NJ_TRY(nj_shipment_of(s->cx, relation, NJ_OLD_ROWS, placement->column, &shipment));
    nj_relation_drop_secondaries(s->cx, relation);
    shipment.consumes = true;
    shipment.is_everywhere = r->holding.placement.kind == NJ_EVERYWHERE;
    shipment.placement = *placement;
    shipment.target = &moved;
    nj_status rc = nj_ship(s->cx, s->d.team, &shipment, 1);
    nj_relation_clear(s->cx, relation);

    *relation = moved;
    r->holding.placement = *placement;
    return rc;
}

/* A relation moves, and is not copied, if that loses nothing. */
static bool should_move(const nj_holding *holding, const nj_placement *placement)
{
    if (holding->changes || holding->is_pinned || holding->placement.kind == NJ_EVERYWHERE) return false;
    if (placement->kind == NJ_EVERYWHERE) return nj_holding_is_small(holding);
    return holding->placement.kind < NJ_BY_KEY && !placement->hubs && placement->cuts != nj_on_first_rank.cuts &&
           !nj_holding_is_small(holding);
}

static nj_status add_copy(nj_spread *s, int64_t source, const nj_placement *placement, int64_t origin, nj_copy **out)
{
    nj_spread_relation *r = nj_spread_relation_of(s, source);
    const nj_decl *decl = s->engine->program->relations.items[source];
    nj_copy *copy = *out = NJ_NEW(&s->d.passing, nj_copy);
    if (!copy) return NJ_NOMEM;
    *copy = (nj_copy){.source = source, .origin = origin, .placement = *placement};
    copy->dead.depth = r->holding.relation->arity;
    NJ_TRY(nj_spread_declare(s, source, placement->kind == NJ_EVERYWHERE ? "whole" : "share", decl->columns,
                             decl->arity, r->holding.changes, &copy->id));
    return NJ_ARENA_PUSH(&s->d.passing, r->copies, copy);
}

nj_status nj_copy_take(nj_spread *s, int64_t source, const nj_placement *placement, int64_t origin, nj_copy_use *use)
{
    nj_spread_relation *r = nj_spread_relation_of(s, source);
    use->copy = NULL;
    if (should_move(&r->holding, placement)) NJ_TRY(nj_spread_move(s, source, placement));
    if (nj_placements_equal(&r->holding.placement, placement)) {
        r->holding.is_pinned = true;
        return NJ_OK;
    }
    for (size_t i = 0; i < r->copies.count; i++)
        if (nj_placements_equal(&r->copies.items[i]->placement, placement)) use->copy = r->copies.items[i];
    if (!use->copy) NJ_TRY(add_copy(s, source, placement, origin, &use->copy));
    use->copy->reader_count++;
    use->copy->old_reader_count += use->reads_old;
    return NJ_OK;
}

void nj_copy_release(nj_spread *s, nj_copy_use use)
{
    nj_copy *copy = use.copy;
    copy->reader_count--;
    copy->old_reader_count -= use.reads_old;
    if (copy->reader_count && (copy->old_reader_count || !copy->has_old)) return;
    nj_relation_clear(s->cx, s->relations.items[copy->id]);
    copy->is_filled = false;
}

nj_status nj_copy_fill(nj_spread *s, nj_copy *copy)
{
    const nj_spread_relation *source = nj_spread_relation_of(s, copy->source);
    const nj_holding *holding = &source->holding;
    nj_relation *relation = s->relations.items[copy->id];
    bool is_stale = source->maker && copy->run != source->maker->run;
    if (copy->is_filled && !is_stale && (copy->has_old || !copy->old_reader_count)) return NJ_OK;
    nj_relation_clear(s->cx, relation);
    copy->is_filled = true;
    copy->has_old = copy->old_reader_count > 0;
    copy->run = source->maker ? source->maker->run : 0;
    if (holding->changes && !source->maker) /* so that its deltas need no sorting */
        NJ_TRY(nj_relation_order(s->cx, relation, nj_relation_primary(holding->relation)->columns, relation->arity));
    nj_shipment shipments[2];
    size_t count = 0;
    for (nj_age age = NJ_OLD_ROWS; age <= NJ_DELTA_ROWS; age++) {
        if (age == NJ_OLD_ROWS ? !copy->has_old : !holding->changes) continue;
        nj_shipment *shipment = &shipments[count++];
        NJ_TRY(nj_shipment_of(s->cx, holding->relation, age, copy->placement.column, shipment));
        shipment->is_everywhere = holding->placement.kind == NJ_EVERYWHERE;
        shipment->placement = copy->placement;
        shipment->target = relation;
        shipment->destination = age == NJ_OLD_ROWS ? NJ_INTO_OLD : NJ_INTO_DELTA;
    }
    return nj_ship(s->cx, s->d.team, shipments, count);
}
