/* A semi-join across ranks: keys go to the ranks that may have rows for them, and the rows come back. */
#include "cluster/shipping.h"

#include "store/builder.h"

typedef struct fetching {
    nj_consignment questions, answers;
    nj_view view;
    nj_builder builder;
    nj_run run;
    nj_pile found;
    NJ_VEC(char) buffer;
    /* The roots that were found last are copied together. */
    const nj_run *searched;
    nj_place first;
    uint32_t count;
} fetching;

static nj_status copy_roots(nj_ctx *cx, fetching *f)
{
    uint32_t count = f->count;
    f->count = 0;
    if (!count) return NJ_OK;
    return nj_builder_copy(cx, &f->builder, f->searched->chunks.items[f->first.chunk], 0, f->first.node,
                           f->first.node + count);
}

static nj_status find_roots(nj_ctx *cx, void *argument, nj_key *const *columns, size_t row_count)
{
    fetching *f = argument;
    for (size_t row = 0; row < row_count; row++) {
        nj_place place;
        if (!nj_run_find(f->searched, columns[0][row], &place)) continue;
        if (place.chunk != f->first.chunk || place.node != f->first.node + f->count) NJ_TRY(copy_roots(cx, f));
        if (!f->count++) f->first = place;
    }
    return NJ_OK;
}

static nj_status search(nj_ctx *cx, fetching *f, const nj_chunk *keys)
{
    if (f->found.depth > 1) {
        NJ_TRY(nj_chunk_scan(cx, keys, find_roots, f));
        return copy_roots(cx, f);
    }
    nj_set wanted = nj_chunk_children(keys, 0, 0), held = nj_run_children(f->searched, NULL, 0);
    NJ_TRY(NJ_RESERVE(cx, f->buffer, nj_set_bytes(&wanted)));
    nj_set both = cx->host->kernels->filter(&wanted, &held, true, f->buffer.items);
    return both.count ? nj_builder_leaf(cx, &f->builder, &both) : NJ_OK;
}

static nj_status answer(nj_ctx *cx, fetching *f, const nj_run *keys, nj_run *out)
{
    for (size_t i = 0; keys->row_count && i < f->view.count; i++) {
        f->searched = f->view.items[i];
        NJ_TRY(nj_builder_start(cx, &f->builder, f->found.depth, &f->run));
        NJ_TRY(search(cx, f, keys->chunks.items[0]));
        NJ_TRY(nj_builder_cut(cx, &f->builder));
        NJ_TRY(nj_pile_take_run(cx, &f->found, &f->run));
    }
    if (!f->found.row_count) return NJ_OK;
    NJ_TRY(nj_pile_compact(cx, &f->found));
    NJ_TRY(nj_run_share(cx, out, f->found.runs.items));
    nj_pile_empty(cx, &f->found);
    return NJ_OK;
}

/* One that has every column, with the key first. */
static nj_status find_index(nj_ctx *cx, const nj_fetch *fetch, nj_index **out)
{
    const nj_relation *source = fetch->source;
    const nj_index *model = nj_relation_primary(source);
    for (size_t i = source->indexes.count; i-- > 0;) {
        const nj_index *index = source->indexes.items[i];
        if (index->depth == source->arity && index->columns[0] == fetch->column) model = index;
    }
    unsigned columns[NJ_MAX_ARITY] = {fetch->column}, count = 1;
    for (unsigned layer = 0; layer < source->arity; layer++) {
        unsigned column = model ? model->columns[layer] : layer;
        if (column != fetch->column) columns[count++] = column;
    }
    return nj_relation_index(cx, fetch->source, columns, count, fetch->age, out);
}

static nj_status fetch_rows(nj_ctx *cx, nj_team *team, fetching *f, const nj_fetch *fetch, const nj_shipment *delivery)
{
    const nj_placement *placement = &fetch->placement;
    nj_shipment asking;
    NJ_TRY(nj_shipment_of(cx, fetch->keys, fetch->key_age, 0, &asking));
    asking.traffic = delivery->traffic;
    asking.placement = placement->kind == NJ_BY_KEY && placement->column == fetch->column && !placement->hubs
                           ? (nj_placement){NJ_BY_KEY, 0, placement->cuts, NULL}
                           : nj_everywhere;
    NJ_TRY(nj_dispatch(cx, team, &asking, 1, &f->questions));
    NJ_TRY(nj_consign(cx, team, &f->questions, 1));

    nj_index *index = NULL;
    NJ_TRY(find_index(cx, fetch, &index));
    NJ_TRY(nj_pile_heal(cx, &index->old));
    NJ_TRY(nj_index_show(cx, index, fetch->age, true, &f->view));
    NJ_TRY(nj_consignment_init(cx, team, index->depth, &f->answers));
    f->found.depth = index->depth;
    f->answers.columns = index->columns;
    f->answers.traffic = delivery->traffic;
    for (unsigned rank = 0; rank < team->size; rank++)
        NJ_TRY(answer(cx, f, rank == team->rank ? &f->questions.outgoing[rank] : &f->questions.incoming[rank].run,
                      &f->answers.outgoing[rank]));
    NJ_TRY(nj_consign(cx, team, &f->answers, 1));
    return nj_receive(cx, team, delivery, &f->answers);
}

nj_status nj_fetch_rows(nj_ctx *cx, nj_team *team, const nj_fetch *fetch, const nj_shipment *delivery)
{
    fetching f = {0};
    nj_status rc = fetch_rows(cx, team, &f, fetch, delivery);
    nj_consignment_clear(cx, team, &f.questions);
    nj_consignment_clear(cx, team, &f.answers);
    nj_builder_clear(cx, &f.builder);
    nj_run_clear(cx, &f.run);
    nj_pile_clear(cx, &f.found);
    nj_free(cx, f.view.items);
    nj_free(cx, f.buffer.items);
    return rc;
}
