#include "state/image.h"

#include "state/roots.h"
#include "state/row_codec.h"
#include "state/value_frames.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t nj_cache_layout(void)
{
    const uint64_t machine[] = {sizeof(nj_chunk), sizeof(nj_layer), sizeof(nj_rank_sheet), sizeof(void *)};
    return XXH3_64bits_withSeed(machine, sizeof machine, XXH3_64bits(NJ_LAYOUT_DIGEST, sizeof NJ_LAYOUT_DIGEST));
}

static const nj_run *run_of(const nj_index *index)
{
    return nj_pile_run(&index->old, 0);
}

typedef struct row_writer {
    nj_image_writer *writer;
    const nj_index *primary;
} row_writer;

static nj_status write_batch(nj_ctx *cx, void *user, nj_key *const *columns, size_t row_count)
{
    (void)cx;
    const row_writer *w = user;
    nj_put_rows(&w->writer->frame, columns, w->primary->columns, w->primary->depth, row_count);
    return nj_image_emit_if_full(w->writer, NJ_FRAME_ROWS);
}

static nj_status write_rows(nj_ctx *cx, nj_image_writer *writer, const nj_index *primary)
{
    const nj_run *run = run_of(primary);
    for (size_t i = 0; run->row_count && i < run->chunks.count; i++)
        NJ_TRY(nj_chunk_scan(cx, run->chunks.items[i], write_batch, &(row_writer){writer, primary}));
    return nj_image_emit(writer, NJ_FRAME_ROWS);
}

static nj_status write_index(nj_image_writer *writer, const nj_index *index)
{
    const nj_run *run = run_of(index);
    nj_put_number(&writer->frame, index->depth);
    for (unsigned level = 0; level < index->depth; level++) nj_put_number(&writer->frame, index->columns[level]);
    NJ_TRY(nj_image_emit(writer, NJ_FRAME_INDEX));
    for (size_t i = 0; run->row_count && i < run->chunks.count; i++) {
        const nj_chunk *chunk = run->chunks.items[i];
        NJ_TRY(nj_image_add(writer, NJ_FRAME_CHUNK, (const char *)chunk + NJ_CHUNK_SKIPPED_BYTES,
                            chunk->bytes - NJ_CHUNK_SKIPPED_BYTES));
    }
    return NJ_OK;
}

static nj_status write_ranks(nj_image_writer *writer, const nj_ranks *ranks)
{
    nj_put_number(&writer->frame, ranks->highest);
    NJ_TRY(nj_image_emit(writer, NJ_FRAME_RANKS));
    for (size_t i = 0; i < ranks->sheets.count; i++)
        NJ_TRY(nj_image_add(writer, NJ_FRAME_SHEET, ranks->sheets.items[i], ranks->sheets.items[i]->bytes));
    return NJ_OK;
}

static nj_table_role role_of(const nj_table *table)
{
    return table->fingerprint ? NJ_TABLE_DERIVED : NJ_TABLE_ASSERTED;
}

static nj_status write_table(nj_ctx *cx, nj_image_writer *writer, const nj_table *table)
{
    nj_encoder *out = &writer->frame;
    nj_put_string(out, table->name, strlen(table->name));
    nj_put_number(out, table->arity);
    for (unsigned column = 0; column < table->arity; column++) nj_put_number(out, table->kinds[column]);
    nj_put_number(out, role_of(table));
    nj_put_word(out, table->fingerprint);
    nj_put_word(out, (uint64_t)nj_key_of_float(table->cost));
    NJ_TRY(nj_image_emit(writer, NJ_FRAME_TABLE));

    const nj_index *primary = nj_relation_primary(&table->rows);
    if (role_of(table) != NJ_TABLE_DERIVED && writer->header.purpose == NJ_FOR_DATABASE)
        NJ_TRY(write_rows(cx, writer, primary));
    NJ_TRY(write_index(writer, primary));
    if (table->ranks.highest) NJ_TRY(write_ranks(writer, &table->ranks));
    for (size_t i = 1; i < table->rows.indexes.count; i++)
        if (table->rows.indexes.items[i]->has_old) NJ_TRY(write_index(writer, table->rows.indexes.items[i]));
    return NJ_OK;
}

static bool is_frozen(const nj_ranks *ranks, const nj_run *rows)
{
    size_t count = rows->chunks.count;
    return !ranks->recent_count && !ranks->history.count && !ranks->by_key.row_count && rows->row_count &&
           ranks->frozen.chunks.count == count &&
           !memcmp(ranks->frozen.chunks.items, rows->chunks.items, count * sizeof(nj_chunk *));
}

static nj_status compact(nj_ctx *cx, nj_table *table)
{
    nj_relation *rows = &table->rows;
    for (size_t i = 0; i < rows->indexes.count; i++) NJ_TRY(nj_pile_compact(cx, &rows->indexes.items[i]->old));
    return table->ranks.highest && !is_frozen(&table->ranks, run_of(nj_relation_primary(rows)))
               ? nj_ranks_freeze(cx, &table->ranks, rows)
               : NJ_OK;
}

static nj_status write_image(nj_ctx *cx, nj_image_writer *writer, const nj_image *image, nj_census *census)
{
    const nj_tables *tables = nj_live_tables(image->live);
    for (size_t i = 0; i < tables->count; i++)
        if (tables->items[i]->owner) NJ_TRY(compact(cx, tables->items[i]));
    NJ_TRY(nj_census_begin(cx, image->values, census));
    nj_mark_tables(census, tables, false);
    census->keeps_numbered = true; /* one that is used again before it is reclaimed has its old ordinal */
    NJ_TRY(nj_census_finish(cx, census));

    nj_put_word(&writer->frame, nj_cache_layout());
    nj_put_value_counts(&writer->frame, census);
    NJ_TRY(nj_image_emit(writer, NJ_FRAME_CONTENTS));
    NJ_TRY(nj_image_add(writer, NJ_FRAME_NOTES, image->notes.items, image->notes.count));
    NJ_TRY(nj_write_values(writer, census));
    for (size_t i = 0; i < tables->count; i++)
        if (tables->items[i]->owner) NJ_TRY(write_table(cx, writer, tables->items[i]));
    return NJ_OK;
}

nj_status nj_image_save(nj_ctx *cx, nj_disk *disk, const nj_image *image)
{
    nj_image_writer writer;
    nj_census census = {0};
    nj_status rc = nj_image_begin(cx, disk, image->purpose, nj_values_word_bits(image->values), &writer);
    if (rc == NJ_OK) rc = write_image(cx, &writer, image, &census);
    nj_census_clear(cx, &census);
    return nj_image_end(&writer, rc);
}
