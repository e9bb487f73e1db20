#include "live/table.h"

#include <assert.h>

nj_table *nj_table_new(nj_ctx *cx, const char *name, const nj_kind *kinds, unsigned arity)
{
    size_t name_bytes = strlen(name) + 1;
    nj_table *table = nj_alloc(cx, 1, sizeof *table + arity * sizeof *kinds + name_bytes);
    if (!table) return NULL;
    const nj_pile no_rows = {.depth = NJ_MAX(arity, 1), .is_lasting = true};
    *table = (nj_table){.arity = arity,
                        .kinds = (nj_kind *)(table + 1),
                        .rows = {.arity = no_rows.depth, .unsorted.arity = no_rows.depth, .changes = &table->changes},
                        .gained = no_rows,
                        .lost = no_rows,
                        .inserts = no_rows,
                        .deletes = no_rows};
    for (unsigned i = 0; i < arity; i++) table->kinds[i] = kinds[i];
    table->name = memcpy(table->kinds + arity, name, name_bytes);
    return table;
}

void nj_table_free(nj_ctx *cx, nj_table *table)
{
    nj_relation *relations[] = {&table->rows, &table->changes.added, &table->changes.removed, &table->changes.doubted};
    nj_pile *piles[] = {&table->gained, &table->lost, &table->inserts, &table->deletes};
    for (size_t i = 0; i < NJ_COUNT(relations); i++) nj_relation_clear(cx, relations[i]);
    for (size_t i = 0; i < NJ_COUNT(piles); i++) nj_pile_clear(cx, piles[i]);
    nj_ranks_clear(cx, &table->ranks);
    nj_free(cx, table->readers.items);
    nj_free(cx, table);
}

nj_status nj_table_order_like(nj_ctx *cx, const nj_table *table, nj_relation *relation)
{
    const nj_index *model = nj_relation_primary(&table->rows), *own = nj_relation_primary(relation);
    if (own && !memcmp(own->columns, model->columns, model->depth * sizeof *own->columns)) return NJ_OK;
    nj_relation_clear(cx, relation);
    relation->arity = relation->unsorted.arity = model->depth;
    return nj_relation_order(cx, relation, model->columns, model->depth);
}

nj_status nj_table_order(nj_ctx *cx, nj_table *table)
{
    if (!table->rows.indexes.count) NJ_TRY(nj_relation_order(cx, &table->rows, NULL, 0));
    nj_relation *changes[] = {&table->changes.added, &table->changes.removed, &table->changes.doubted};
    for (size_t i = 0; i < NJ_COUNT(changes); i++) {
        NJ_TRY(nj_table_order_like(cx, table, changes[i]));
        nj_relation_delta(changes[i])->is_lasting = true;
    }
    return NJ_OK;
}

nj_status nj_table_edit(nj_ctx *cx, nj_table *table, nj_pile *added, nj_pile *removed)
{
    NJ_TRY(nj_relation_remove(cx, &table->rows, removed));
    NJ_TRY(nj_relation_note(cx, &table->rows, removed, false));
    NJ_TRY(nj_relation_add(cx, &table->rows, added));
    return nj_relation_note(cx, &table->rows, added, true);
}

void nj_table_forget_changes(nj_ctx *cx, nj_table *table)
{
    nj_relation_empty_delta(cx, &table->changes.added);
    nj_relation_empty_delta(cx, &table->changes.removed);
    nj_relation_empty_delta(cx, &table->changes.doubted);
}

nj_status nj_snapshot_take(nj_ctx *cx, nj_pile *rows, const unsigned *columns, nj_snapshot *out)
{
    out->run = (nj_run){0};
    memcpy(out->columns, columns, rows->depth * sizeof *columns);
    nj_status rc = nj_pile_compact(cx, rows);
    if (rc == NJ_OK && rows->runs.count) out->run = rows->runs.items[--rows->runs.count];
    nj_pile_clear(cx, rows);
    return rc;
}

nj_status nj_table_snapshot(nj_ctx *cx, const nj_table *table, const nj_pile *rows, nj_snapshot *out)
{
    assert(nj_relation_primary(&table->rows));
    nj_pile copy = {.depth = rows->depth};

    out->run = (nj_run){0};
    nj_status rc = nj_pile_share(cx, &copy, rows);
    if (rc == NJ_OK) rc = nj_snapshot_take(cx, &copy, nj_relation_primary(&table->rows)->columns, out);
    nj_pile_clear(cx, &copy);
    return rc;
}

nj_rank nj_table_rank(const nj_table *table, const nj_key *row)
{
    const nj_index *primary = nj_relation_primary(&table->rows);
    nj_key layers[NJ_MAX_ARITY];
    for (unsigned level = 0; level < primary->depth; level++) layers[level] = row[primary->columns[level]];
    return table->changes.ranks ? nj_rank_of(&table->ranks, layers, primary->depth) : 0;
}
