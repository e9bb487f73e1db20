/* The bulk of an image is read and checked by every worker, and one then puts the tables together. */
#include "state/image.h"

#include "base/pool.h"
#include "state/row_codec.h"
#include "state/value_frames.h"
#include "value/restore.h"

enum { TASK_BYTES = 4 << 20 }; /* a whole number of huge pages */

typedef struct piece {
    nj_frame frame;
    void *block; /* a chunk or a sheet, until a table takes it */
} piece;

typedef struct loader {
    const nj_disk *disk;
    nj_image *image;
    bool uses_cache, uses_rest;
    NJ_VEC(piece) pieces;
    NJ_VEC(size_t) task_starts; /* among the pieces; and then their end */
    nj_text buffers[NJ_MAX_WORKERS];

    nj_table *table; /* the last that was met; NULL if it is passed over */
    nj_index *index;
    nj_row_batch batch;
} loader;

static nj_status list_frames(nj_ctx *cx, loader *l)
{
    for (uint64_t at = NJ_HEADER_BYTES; at < l->disk->header.image_end;) {
        nj_frame frame;
        NJ_TRY(nj_frame_find(cx, l->disk, at, l->disk->header.image_end, &frame));
        if (!frame.kind) return nj_disk_damaged(cx, l->disk, "a part is missing at byte %llu", (unsigned long long)at);
        NJ_TRY(NJ_PUSH(cx, l->pieces, (piece){frame, NULL}));
        at = nj_frame_end(&frame);
    }
    return NJ_OK;
}

typedef nj_status frame_reader(nj_ctx *cx, loader *l, piece *p, nj_decoder *in);

static nj_status decode(nj_ctx *cx, loader *l, piece *p, frame_reader *read)
{
    nj_text *buffer = &l->buffers[cx->worker];
    NJ_TRY(nj_frame_load(cx, l->disk, &p->frame, buffer));
    nj_decoder in = nj_decoder_of(buffer->items, buffer->count);
    return nj_frame_verdict(cx, l->disk, &p->frame, &in, read(cx, l, p, &in));
}

static nj_status pass_over(nj_decoder *in)
{
    in->at = in->end;
    return NJ_OK;
}

static nj_status read_contents(nj_ctx *cx, loader *l, piece *p, nj_decoder *in)
{
    if (p->frame.kind != NJ_FRAME_CONTENTS) return NJ_INVALID;
    l->uses_cache =
        nj_get_word(in) == nj_cache_layout() && l->disk->header.word_bits == nj_values_word_bits(l->image->values);
    l->uses_rest = l->uses_cache || l->image->purpose == NJ_FOR_DATABASE;
    return l->uses_rest ? nj_get_value_counts(cx, in, l->disk->size, l->image->values) : pass_over(in);
}

/* ---- On every worker ---- */

static nj_status read_values(nj_ctx *cx, loader *l, piece *p, nj_decoder *in)
{
    if (l->uses_rest && p->frame.kind == NJ_FRAME_SYMBOLS) return nj_get_symbols(cx, in, l->image->values);
    if (l->uses_rest && p->frame.kind == NJ_FRAME_RECORDS) return nj_get_records(cx, in, l->image->values);
    return pass_over(in);
}

static size_t block_bytes(const nj_frame *frame)
{
    return NJ_CHUNK_SKIPPED_BYTES + frame->length + NJ_SLACK_BYTES;
}

static bool is_block(const loader *l, const nj_frame *frame)
{
    return l->uses_cache && (frame->kind == NJ_FRAME_CHUNK || frame->kind == NJ_FRAME_SHEET);
}

static nj_status read_block(nj_ctx *cx, const loader *l, piece *p, nj_bulk *bulk)
{
    size_t skipped_bytes = p->frame.kind == NJ_FRAME_CHUNK ? NJ_CHUNK_SKIPPED_BYTES : 0;
    char *block = p->block = nj_bulk_alloc(cx, bulk, block_bytes(&p->frame));
    if (!block) return NJ_NOMEM;
    memset(block + skipped_bytes + p->frame.length, 0, NJ_SLACK_BYTES);
    return nj_frame_read(cx, l->disk, &p->frame, block + skipped_bytes);
}

static bool is_for_assembly(const loader *l, const nj_frame *frame)
{
    if (!l->uses_rest || frame->kind == NJ_FRAME_SYMBOLS || frame->kind == NJ_FRAME_RECORDS) return false;
    if (frame->kind == NJ_FRAME_ROWS) return !l->uses_cache;
    return frame->kind < NJ_FRAME_INDEX || l->uses_cache;
}

static nj_status read_pieces(nj_ctx *cx, void *job, size_t task)
{
    loader *l = job;
    piece *first = l->pieces.items + l->task_starts.items[task],
          *end = l->pieces.items + l->task_starts.items[task + 1];
    size_t total_bytes = 0;
    for (const piece *p = first; p < end; p++)
        total_bytes += is_block(l, &p->frame) ? nj_bulk_share(block_bytes(&p->frame)) : 0;
    nj_bulk bulk;
    nj_bulk_begin(cx, total_bytes, &bulk);
    nj_status rc = NJ_OK;
    for (piece *p = first; p < end && rc == NJ_OK; p++) {
        if (is_block(l, &p->frame))
            rc = read_block(cx, l, p, &bulk);
        else if (!is_for_assembly(l, &p->frame))
            rc = decode(cx, l, p, read_values);
    }
    nj_bulk_end(&bulk);
    return rc;
}

static nj_status divide_work(nj_ctx *cx, loader *l)
{
    size_t room_bytes = 0;
    for (size_t i = 1; i < l->pieces.count; i++) {
        size_t bytes = block_bytes(&l->pieces.items[i].frame);
        bytes = NJ_MAX(bytes, nj_bulk_share(bytes));
        if (bytes > room_bytes) {
            NJ_TRY(NJ_PUSH(cx, l->task_starts, i));
            room_bytes = nj_piece_size(cx, TASK_BYTES, 0);
        }
        room_bytes -= NJ_MIN(bytes, room_bytes);
    }
    return NJ_PUSH(cx, l->task_starts, l->pieces.count);
}

/* ---- Assembly. NJ_INVALID needs no message here: the frame's verdict gives one. ---- */

static nj_status read_table(nj_ctx *cx, loader *l, nj_decoder *in)
{
    nj_kind kinds[NJ_MAX_ARITY];
    nj_slice stored_name = nj_get_string(in);
    unsigned arity = (unsigned)nj_get_at_most(in, NJ_MAX_ARITY);
    for (unsigned column = 0; column < arity; column++) kinds[column] = (nj_kind)nj_get_at_most(in, NJ_RECORD);
    nj_table_role role = (nj_table_role)nj_get_at_most(in, NJ_TABLE_ASSERTED);
    uint64_t fingerprint = nj_get_word(in);
    double cost = nj_float_of_key((nj_key)nj_get_word(in));
    l->table = NULL;
    l->index = NULL;
    if (in->failed || (role == NJ_TABLE_DERIVED && !l->uses_cache)) return NJ_OK;

    nj_text name = {0};
    nj_status rc = nj_text_append(cx, &name, stored_name.text, stored_name.length);
    if (rc == NJ_OK) rc = nj_live_restore(l->image->live, name.items, kinds, arity, &l->table);
    NJ_VEC_CLEAR(cx, name);
    NJ_TRY(rc);
    l->table->fingerprint = fingerprint;
    l->table->cost = cost;
    return role == NJ_TABLE_ASSERTED ? NJ_PUSH(cx, l->image->asserted, l->table) : NJ_OK;
}

static nj_status read_rows(nj_ctx *cx, loader *l, nj_decoder *in)
{
    nj_rows *rows = &l->table->rows.unsorted;
    while (nj_decoder_has_more(in)) {
        NJ_TRY(nj_get_rows(cx, in, rows->arity, &l->batch));
        if (l->batch.row_count)
            NJ_TRY(nj_rows_append(cx, rows, (const nj_key *const *)l->batch.columns, l->batch.row_count));
    }
    return NJ_OK;
}

static nj_status read_index(nj_ctx *cx, loader *l, nj_decoder *in)
{
    nj_relation *relation = &l->table->rows;
    unsigned columns[NJ_MAX_ARITY], depth = (unsigned)nj_get_at_most(in, relation->arity);
    bool is_listed[NJ_MAX_ARITY] = {0};
    for (unsigned level = 0; level < depth; level++) {
        columns[level] = (unsigned)nj_get_at_most(in, relation->arity - 1);
        if (is_listed[columns[level]]) return NJ_INVALID;
        is_listed[columns[level]] = true;
    }
    if (depth != relation->arity) return NJ_INVALID;
    NJ_TRY(relation->indexes.count ? nj_relation_add_index(cx, relation, columns, depth, &l->index)
                                   : nj_relation_order(cx, relation, columns, depth));
    l->index = relation->indexes.items[relation->indexes.count - 1];
    l->index->has_old = true;
    return NJ_OK;
}

static bool is_sound(const nj_chunk *chunk, uint64_t bytes, unsigned depth)
{
    if (bytes < sizeof *chunk + depth * sizeof(nj_layer) || chunk->depth != depth || chunk->bytes != bytes)
        return false;
    for (unsigned level = 0; level < depth; level++) {
        const nj_layer *layer = &chunk->layers[level];
        uint64_t parent_count = level ? layer[-1].count : 1;
        if (layer->form > NJ_WIDE || layer->keys_at > bytes || layer->starts_at > bytes ||
            (uint64_t)layer->count << (2 + layer->form) > bytes - layer->keys_at ||
            (layer->starts_at && sizeof(uint32_t) * (parent_count + 1) > bytes - layer->starts_at))
            return false;
    }
    return chunk->row_count;
}

static nj_status take_chunk(nj_ctx *cx, loader *l, piece *p)
{
    nj_chunk *chunk = p->block;
    if (!l->index || !is_sound(chunk, NJ_CHUNK_SKIPPED_BYTES + p->frame.length, l->index->depth)) return NJ_INVALID;
    nj_pile *pile = &l->index->old;
    if (!pile->runs.count) NJ_TRY(NJ_PUSH(cx, pile->runs, (nj_run){0}));
    p->block = NULL;
    atomic_init(&chunk->reference_count, 1);
    NJ_TRY(nj_run_append(cx, pile->runs.items, chunk));
    pile->row_count = pile->runs.items->row_count;
    return NJ_OK;
}

static nj_status read_ranks(nj_ctx *cx, loader *l, nj_decoder *in)
{
    nj_ranks *ranks = &l->table->ranks;
    if (!l->index || ranks->highest) return NJ_INVALID;
    ranks->highest = (nj_rank)nj_get_at_most(in, UINT32_MAX);
    NJ_TRY(nj_run_share(cx, &ranks->frozen, nj_pile_run(&l->index->old, 0)));
    return nj_run_build_directory(cx, &ranks->frozen);
}

static nj_status take_sheet(nj_ctx *cx, loader *l, piece *p)
{
    nj_rank_sheet *sheet = p->block;
    if (!l->table || l->table->ranks.sheets.count == l->table->ranks.frozen.chunks.count ||
        p->frame.length < sizeof *sheet || sheet->bytes != p->frame.length)
        return NJ_INVALID;
    NJ_TRY(NJ_PUSH(cx, l->table->ranks.sheets, sheet));
    p->block = NULL;
    return NJ_OK;
}

static nj_status read_part(nj_ctx *cx, loader *l, piece *p, nj_decoder *in)
{
    switch (p->frame.kind) {
    case NJ_FRAME_NOTES:
        pass_over(in);
        return nj_text_append(cx, &l->image->notes, l->buffers[cx->worker].items, p->frame.length);
    case NJ_FRAME_ORDINALS: return nj_get_ordinals(cx, in, l->image->values);
    case NJ_FRAME_TABLE: return read_table(cx, l, in);
    case NJ_FRAME_ROWS: return l->table ? read_rows(cx, l, in) : NJ_INVALID;
    case NJ_FRAME_INDEX: return l->table ? read_index(cx, l, in) : NJ_INVALID;
    case NJ_FRAME_RANKS: return read_ranks(cx, l, in);
    default: return NJ_INVALID;
    }
}

static nj_status assemble(nj_ctx *cx, loader *l, piece *p)
{
    if (!is_for_assembly(l, &p->frame)) return NJ_OK;
    if (!p->block) return decode(cx, l, p, read_part);
    nj_status rc = p->frame.kind == NJ_FRAME_CHUNK ? take_chunk(cx, l, p) : take_sheet(cx, l, p);
    return nj_frame_verdict(cx, l->disk, &p->frame, &(nj_decoder){0}, rc);
}

static nj_status load(nj_ctx *cx, loader *l)
{
    NJ_TRY(list_frames(cx, l));
    NJ_TRY(decode(cx, l, l->pieces.items, read_contents));
    NJ_TRY(divide_work(cx, l));
    NJ_TRY(nj_parallel_for(cx, l->task_starts.count - 1, read_pieces, l));
    nj_values_end_restoring(l->image->values);
    for (size_t i = 1; i < l->pieces.count; i++) NJ_TRY(assemble(cx, l, &l->pieces.items[i]));

    const nj_tables *tables = nj_live_tables(l->image->live);
    for (size_t i = 0; i < tables->count; i++) {
        nj_relation *rows = &tables->items[i]->rows;
        if (rows->unsorted.count) NJ_TRY(nj_relation_order(cx, rows, NULL, 0));
    }
    return NJ_OK;
}

nj_status nj_image_load(nj_ctx *cx, const nj_disk *disk, nj_image *image)
{
    loader *l = nj_alloc_zeroed(cx, 1, sizeof *l);
    if (!l) return NJ_NOMEM;
    l->disk = disk;
    l->image = image;
    nj_status rc = load(cx, l);
    for (size_t i = 0; i < l->pieces.count; i++) nj_free(cx, l->pieces.items[i].block);
    for (size_t i = 0; i < NJ_MAX_WORKERS; i++) NJ_VEC_CLEAR(cx, l->buffers[i]);
    NJ_VEC_CLEAR(cx, l->pieces);
    NJ_VEC_CLEAR(cx, l->task_starts);
    NJ_VEC_CLEAR(cx, l->batch.keys);
    nj_free(cx, l);
    return rc;
}

static nj_status refuse_loss(nj_ctx *cx, const nj_disk *disk, const nj_table *table)
{
    nj_fail(
        cx, NJ_INVALID, "state-version",
        "\"%s\" keeps the rows of \"%.*s\" in another form than its rules now need, and they cannot be computed again",
        disk->name.items, (int)strcspn(table->name, "#"), table->name);
    return nj_hint(cx, "Open it with the version and options that wrote it, and copy those rows to a file.");
}

nj_status nj_image_adopt(nj_ctx *cx, const nj_disk *disk, const nj_image *image)
{
    for (size_t i = 0; i < image->asserted.count; i++) {
        const nj_table *table = image->asserted.items[i];
        if (!table->owner && nj_table_count(table)) return refuse_loss(cx, disk, table);
    }
    return NJ_OK;
}

void nj_image_clear(nj_ctx *cx, nj_image *image)
{
    NJ_VEC_CLEAR(cx, image->notes);
    NJ_VEC_CLEAR(cx, image->asserted);
}
