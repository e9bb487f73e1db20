#include "state/roots.h"

enum {
    LEAST_FRESH_BYTES = 256 << 10,
    KEPT_BYTES_PER_FRESH = 2,
    TABLE_BYTES_PER_FRESH = 8, /* marking reads them far faster than values are made */
    LEAST_CALLS = 2048,
    URGENT_FRESH_BYTES = 8 << 20 /* so much more does not wait for those calls */
};

static void add_set(const nj_id_set *ids, const nj_set *set)
{
    if (nj_set_form(set) != NJ_BITMAP) {
        for (size_t i = 0; i < set->count; i++) nj_id_set_add(ids, nj_array_at(set, i));
        return;
    }
    for (size_t i = 0; i < nj_set_words(set); i++) {
        uint64_t first = (uint64_t)set->base + 64 * i;
        if (first < ids->limit) ids->bits[first / 64] |= ((const nj_word *)set->data)[i];
    }
}

static void mark_set(nj_census *census, nj_kind kind, const nj_set *set)
{
    if (kind != NJ_UNSIGNED && kind != NJ_FLOAT) {
        if (nj_may_be_id(census, kind, NJ_SYMBOL)) add_set(&census->symbols, set);
        if (nj_may_be_id(census, kind, NJ_RECORD)) add_set(&census->records, set);
    } else if (nj_set_form(set) != NJ_BITMAP) {
        for (size_t i = 0; i < set->count; i++) nj_mark_key(census, kind, nj_array_at(set, i));
    } else {
        for (size_t bit = 0; bit < 64 * nj_set_words(set); bit++)
            if (nj_set_contains(set, nj_key_after(set->base, bit)))
                nj_mark_key(census, kind, nj_key_after(set->base, bit));
    }
}

static void mark_layer(nj_census *census, nj_kind kind, const nj_chunk *chunk, unsigned level)
{
    bool holds_leaves = chunk->layers[level].holds_leaves;
    for (uint32_t i = 0; i < (holds_leaves ? nj_chunk_leaf_count(chunk) : 1); i++) {
        nj_set keys = holds_leaves ? nj_chunk_children(chunk, level, i) : nj_chunk_keys(chunk, level);
        mark_set(census, kind, &keys);
    }
}

static void mark_pile(nj_census *census, nj_kind kind, const nj_pile *pile, unsigned level)
{
    const nj_run *run = NULL;
    for (size_t i = 0; (run = nj_pile_run(pile, i)); i++)
        for (size_t chunk = 0; chunk < run->chunks.count; chunk++)
            mark_layer(census, kind, run->chunks.items[chunk], level);
}

static void mark_unsorted(nj_census *census, nj_kind kind, const nj_rows *rows, unsigned column)
{
    for (size_t i = 0; i < rows->blocks.count; i++) {
        nj_set keys = rows->blocks.items[i]->columns[column];
        keys.count = rows->blocks.items[i]->count;
        mark_set(census, kind, &keys);
    }
}

static void mark_table(nj_census *census, const nj_table *table, bool with_changes)
{
    const nj_index *primary = nj_relation_primary(&table->rows);
    for (unsigned level = 0; level < table->arity; level++) {
        unsigned column = primary ? primary->columns[level] : level;
        nj_kind kind = table->kinds[column];
        if (nj_kind_is_numeric(kind) && !census->distrusts_kinds) continue;
        mark_unsorted(census, kind, &table->rows.unsorted, column);
        if (primary) mark_pile(census, kind, &primary->old, level);
        if (with_changes) mark_pile(census, kind, &table->gained, level);
        if (with_changes) mark_pile(census, kind, &table->lost, level);
    }
}

void nj_mark_tables(nj_census *census, const nj_tables *tables, bool with_changes)
{
    for (size_t i = 0; i < tables->count; i++)
        if (with_changes || tables->items[i]->owner) mark_table(census, tables->items[i], with_changes);
}

static size_t bytes_to_mark(const nj_table *table)
{
    const nj_index *primary = nj_relation_primary(&table->rows);
    bool holds_ids = false;
    for (unsigned column = 0; column < table->arity; column++) holds_ids |= !nj_kind_is_numeric(table->kinds[column]);
    size_t bytes = sizeof *table;
    for (size_t i = 0; holds_ids && primary && i < primary->old.runs.count; i++)
        bytes += primary->old.runs.items[i].bytes;
    return bytes;
}

static bool is_due(const nj_reclaim_pace *pace, const nj_values *values)
{
    size_t allowance = LEAST_FRESH_BYTES + nj_values_kept_bytes(values) / KEPT_BYTES_PER_FRESH +
                       pace->table_bytes / TABLE_BYTES_PER_FRESH;
    return nj_values_fresh_bytes(values) > allowance + (pace->calls < LEAST_CALLS ? URGENT_FRESH_BYTES : 0);
}

bool nj_reclaiming_is_due(nj_reclaim_pace *pace, const nj_ctx *cx, const nj_values *values, const nj_tables *tables)
{
    if (cx->host->tiny_pieces) return nj_values_fresh_bytes(values) > nj_values_kept_bytes(values) / 64;
    pace->calls++;
    if (!is_due(pace, values)) return false;
    pace->table_bytes = 0;
    for (size_t i = 0; i < tables->count; i++) pace->table_bytes += bytes_to_mark(tables->items[i]);
    if (!is_due(pace, values)) return false;
    pace->calls = 0;
    return true;
}
