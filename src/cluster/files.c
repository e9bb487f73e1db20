#include "cluster/files.h"

#include "cluster/dictionary.h"
#include "cluster/shipping.h"
#include "cluster/survey.h"

enum { SLAB_ROWS = 1 << 22 };

typedef struct reading {
    nj_io io;
    const nj_directive *directive;
    const unsigned *kept;
    unsigned kept_count;
    nj_rows rows;
} reading;

static nj_status read_share(nj_ctx *cx, void *user)
{
    reading *r = user;
    nj_status rc = nj_io_read(cx, &r->io, r->directive, r->kept, r->kept_count, &r->rows);
    if (rc != NJ_INVALID || !r->io.share) return rc;
    /* Only a reader of the whole file knows which mistake is the first, and on which line. */
    r->io.share = r->io.share_count = 0;
    nj_rows none = {.arity = 1};
    rc = nj_io_read(cx, &r->io, r->directive, NULL, 0, &none);
    nj_rows_clear(cx, &none);
    return rc == NJ_OK ? nj_fail_at(cx, r->directive->span, "changed-file", "the file changed while it was read") : rc;
}

/* A column that has a wished key is narrow only from the base 0, where every id fits. */
static void replace_wishes(nj_set *column, uint32_t count, const nj_granted *symbols)
{
    for (uint32_t row = 0; row < count; row++) {
        nj_key key = nj_array_at(column, row);
        if (key >= 0) continue;
        key = symbols->items[key - NJ_WISHED];
        if (column->shape == NJ_NARROW)
            ((nj_narrow *)column->data)[row] = (int32_t)key;
        else
            ((nj_wide *)column->data)[row] = key;
    }
}

static nj_status read_side_by_side(nj_ctx *cx, nj_team *team, reading *r)
{
    nj_granted symbols = {0};
    nj_wishing wishing = {.symbols = &symbols};
    r->io.share = team->rank;
    r->io.share_count = team->size;
    nj_status rc = nj_work_and_wish(cx, team, r->io.values, read_share, r, &wishing);
    if (rc == NJ_OK && nj_values_id_limit(r->io.values, NJ_SYMBOL) > -(NJ_WISHED / 2))
        rc = nj_fail(cx, NJ_NOMEM, "limit", "a cluster holds at most 2^30 symbols");
    for (size_t i = 0; rc == NJ_OK && symbols.items && i < r->rows.blocks.count; i++)
        for (unsigned column = 0; column < r->kept_count; column++)
            if (r->directive->columns[r->kept[column]].type->kind == NJ_SYMBOL)
                replace_wishes(&r->rows.blocks.items[i]->columns[column], r->rows.blocks.items[i]->count, &symbols);
    nj_free(cx, symbols.items);
    return rc;
}

nj_status nj_team_read(nj_ctx *cx, const nj_io *io, const nj_directive *directive, const unsigned *kept,
                       unsigned kept_count, nj_rows *rows)
{
    if (!io->team) return nj_io_read(cx, io, directive, kept, kept_count, rows);
    reading r = {*io, directive, kept, kept_count, {.arity = rows->arity}};
    /* Records nest, and `ord` follows the order of the file. */
    bool needs_one_reader = nj_ord_is_tracked(io->values);
    for (unsigned i = 0; i < kept_count; i++) needs_one_reader |= directive->columns[kept[i]].type->kind == NJ_RECORD;
    nj_status rc = needs_one_reader ? nj_work_on_first_rank(cx, io->team, io->values, read_share, &r)
                                    : read_side_by_side(cx, io->team, &r);
    if (rc == NJ_OK) rc = nj_rows_take(cx, rows, &r.rows);
    nj_rows_clear(cx, &r.rows);
    return nj_team_agree(cx, io->team, rc);
}

typedef struct writing {
    nj_team *team;
    nj_arena arena;
    const nj_index *primary;
    nj_run *slabs;
    size_t count, sent_count;
    nj_pile leaving;
    nj_relation arrived;
} writing;

static nj_status next_slab(nj_ctx *cx, void *user, const nj_run **run, const unsigned **columns)
{
    writing *w = user;
    nj_relation_clear(cx, &w->arrived);
    NJ_TRY(nj_pile_take_run(cx, &w->leaving, &w->slabs[w->sent_count++]));
    NJ_TRY(nj_ship(cx, w->team,
                   &(nj_shipment){&w->leaving, w->primary->columns, .consumes = true, .placement = nj_on_first_rank,
                                  .target = &w->arrived},
                   1));
    *run = nj_pile_run(&nj_relation_primary(&w->arrived)->old, 0);
    *columns = nj_relation_primary(&w->arrived)->columns;
    return NJ_OK;
}

static nj_status cut_slabs(nj_ctx *cx, writing *w, const nj_io *io, const nj_directive *directive,
                           nj_relation *relation, uint64_t row_count)
{
    nj_placement by_value = nj_on_first_rank;
    size_t wanted = (size_t)(row_count / nj_piece_size(cx, SLAB_ROWS, 5)) + 1;
    if (wanted > 1) {
        const nj_type *type = directive->columns[0].type;
        nj_survey survey;
        NJ_TRY(nj_survey_take(w->team, &w->arena, relation, wanted, &survey));
        NJ_TRY(nj_survey_cut(&w->arena, &survey, 0, wanted, nj_kind_is_numeric(type->kind) ? NULL : type, io->values,
                             &by_value.cuts));
    }
    w->count = by_value.cuts->keys.count + 1;
    if (!(w->slabs = nj_alloc_zeroed(cx, w->count, sizeof *w->slabs))) return NJ_NOMEM;
    return nj_run_split(cx, nj_pile_run(&w->primary->old, 0), w->primary->columns, &by_value, (unsigned)w->count,
                        NJ_ALL_PARTS, w->slabs);
}

static nj_status write_slabs(nj_ctx *cx, writing *w, const nj_io *io, const nj_directive *directive,
                             nj_relation *relation)
{
    w->primary = nj_relation_primary(relation);
    uint64_t row_count = w->primary->old.row_count;
    NJ_TRY(nj_team_sum(cx, w->team, &row_count, 1));
    NJ_TRY(cut_slabs(cx, w, io, directive, relation, row_count));
    if (!w->team->rank) NJ_TRY(nj_io_write_slabs(cx, io, directive, &(nj_slabs){row_count, w->count, next_slab, w}));
    while (w->sent_count < w->count) NJ_TRY(next_slab(cx, w, &(const nj_run *){NULL}, &(const unsigned *){NULL}));
    return NJ_OK;
}

nj_status nj_team_write(nj_ctx *cx, const nj_io *io, const nj_directive *directive, const nj_run *run,
                        const unsigned *columns)
{
    if (!io->team) return nj_io_write(cx, io, directive, run, columns);
    unsigned arity = NJ_MAX(directive->arity, 1);
    nj_relation own = {.arity = arity, .unsorted.arity = arity};
    writing w = {.team = io->team, .arena.cx = cx, .leaving.depth = arity, .arrived = own};
    nj_run shared = {0};
    nj_status rc = nj_relation_order(cx, &own, columns, arity);
    if (rc == NJ_OK) rc = nj_run_share(cx, &shared, run);
    if (rc == NJ_OK) rc = nj_pile_take_run(cx, &nj_relation_primary(&own)->old, &shared);
    if (rc == NJ_OK) rc = write_slabs(cx, &w, io, directive, &own);
    nj_run_clear(cx, &shared);
    nj_relation_clear(cx, &own);
    nj_runs_free(cx, w.slabs, w.count);
    nj_pile_clear(cx, &w.leaving);
    nj_relation_clear(cx, &w.arrived);
    nj_arena_clear(&w.arena);
    return nj_team_agree(cx, io->team, rc); /* a later stratum may read the file */
}
