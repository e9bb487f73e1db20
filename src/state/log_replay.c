/* NJ_INVALID needs no message here: the frame's verdict gives one. */
#include "state/log.h"

#include "state/row_codec.h"

typedef struct entry {
    nj_kind kind;
    nj_key key;
} entry;

typedef struct replayer {
    nj_values *values;
    nj_live *live;
    nj_text bytes, name;
    NJ_VEC(entry) entries;
    NJ_VEC(nj_key) fields;
    NJ_VEC(const nj_key *) columns;
    nj_row_batch batch;
} replayer;

/* Turns a key as a commit has it into the database's. */
static bool translate(const replayer *r, nj_kind kind, nj_key *key)
{
    if (nj_kind_is_numeric(kind) || (kind == NJ_RECORD && *key == NJ_NIL)) return true;
    uint64_t at = (uint64_t)*key - 1;
    if (at >= r->entries.count || r->entries.items[at].kind != kind) return false;
    *key = r->entries.items[at].key;
    return true;
}

static nj_status read_symbol(nj_ctx *cx, replayer *r, nj_decoder *in)
{
    nj_slice text = nj_get_string(in);
    entry symbol = {NJ_SYMBOL, 0};
    NJ_TRY(nj_symbol_intern(cx, r->values, text.text, text.length, &symbol.key));
    return NJ_PUSH(cx, r->entries, symbol);
}

static nj_status read_record(nj_ctx *cx, replayer *r, nj_decoder *in)
{
    unsigned field_count = (unsigned)nj_get_count(in);
    nj_links links = 0;
    NJ_TRY(NJ_RESERVE(cx, r->fields, field_count));
    NJ_TRY(NJ_RESERVE(cx, r->columns, field_count));
    for (unsigned i = 0; i < field_count; i++) {
        nj_kind kind = (nj_kind)nj_get_at_most(in, NJ_RECORD);
        r->fields.items[i] = nj_unzigzag(nj_get_number(in));
        r->columns.items[i] = &r->fields.items[i];
        links |= nj_link(i, kind);
        if (!translate(r, kind, &r->fields.items[i])) return NJ_INVALID;
    }
    entry record = {NJ_RECORD, 0};
    NJ_TRY(nj_records_intern_linked(cx, r->values, field_count, links, r->columns.items, 1, &record.key));
    return NJ_PUSH(cx, r->entries, record);
}

static nj_status read_ordinal(nj_ctx *cx, const replayer *r, nj_decoder *in)
{
    nj_ord_table table = (nj_ord_table)nj_get_at_most(in, NJ_ORD_TABLES - 1);
    nj_key key = (nj_key)r->entries.count;
    if (!translate(r, nj_ord_kind(table), &key)) return NJ_INVALID;
    return nj_ord_restore(cx, r->values, table, key, (uint32_t)nj_get_at_most(in, UINT32_MAX));
}

static nj_status read_rows(nj_ctx *cx, replayer *r, nj_decoder *in, nj_edit_kind kind)
{
    nj_slice name = nj_get_string(in);
    r->name.count = 0;
    NJ_TRY(nj_text_append(cx, &r->name, name.text, name.length));
    nj_table *table = nj_live_find(r->live, r->name.items);
    if (!table || !table->asserted || nj_get_number(in) != table->arity) return NJ_INVALID;

    nj_rows rows = {.arity = NJ_MAX(table->arity, 1)};
    NJ_TRY(nj_get_rows(cx, in, rows.arity, &r->batch));
    if (!r->batch.row_count) return NJ_INVALID;
    for (unsigned column = 0; column < table->arity; column++)
        for (size_t row = 0; row < r->batch.row_count; row++)
            if (!translate(r, table->kinds[column], &r->batch.columns[column][row])) return NJ_INVALID;
    if (r->batch.row_count == 1) return nj_live_stage_row(r->live, table, kind, r->batch.keys.items);
    nj_status rc = nj_rows_append(cx, &rows, (const nj_key *const *)r->batch.columns, r->batch.row_count);
    if (rc == NJ_OK) rc = nj_live_stage_rows(r->live, table, kind, &rows);
    nj_rows_clear(cx, &rows);
    return rc;
}

static nj_status read_item(nj_ctx *cx, replayer *r, nj_decoder *in)
{
    switch (nj_get_number(in)) {
    case NJ_ITEM_SYMBOL: return read_symbol(cx, r, in);
    case NJ_ITEM_RECORD: return read_record(cx, r, in);
    case NJ_ITEM_ORDINAL: return read_ordinal(cx, r, in);
    case NJ_ITEM_INSERTS: return read_rows(cx, r, in, NJ_INSERT);
    case NJ_ITEM_DELETES: return read_rows(cx, r, in, NJ_DELETE);
    default: return NJ_INVALID;
    }
}

static nj_status replay_commit(nj_ctx *cx, const nj_disk *disk, const nj_frame *frame, replayer *r)
{
    nj_decoder in = nj_decoder_of(r->bytes.items, r->bytes.count);
    nj_status rc = frame->kind == NJ_FRAME_COMMIT ? NJ_OK : NJ_INVALID;
    r->entries.count = 0;
    while (rc == NJ_OK && nj_decoder_has_more(&in)) rc = read_item(cx, r, &in);
    NJ_TRY(nj_frame_verdict(cx, disk, frame, &in, rc));
    return nj_check_interrupt(cx);
}

static nj_status replay(nj_ctx *cx, nj_disk *disk, replayer *r)
{
    uint64_t at = disk->header.image_end, sealed_end = disk->header.sealed_end;
    while (at < disk->size) {
        nj_frame frame;
        nj_status rc = nj_frame_find(cx, disk, at, at < sealed_end ? sealed_end : disk->size, &frame);
        if (rc == NJ_OK) rc = nj_frame_load(cx, disk, &frame, &r->bytes);
        if (rc == NJ_INVALID && at >= sealed_end) break; /* torn by a crash, so its commit never returned */
        NJ_TRY(rc);
        NJ_TRY(replay_commit(cx, disk, &frame, r));
        at = nj_frame_end(&frame);
    }
    return nj_disk_adopt_log(cx, disk, at);
}

nj_status nj_log_replay(nj_ctx *cx, nj_disk *disk, nj_values *values, nj_live *live)
{
    replayer r = {.values = values, .live = live};
    nj_status rc = replay(cx, disk, &r);
    NJ_VEC_CLEAR(cx, r.bytes);
    NJ_VEC_CLEAR(cx, r.name);
    NJ_VEC_CLEAR(cx, r.entries);
    NJ_VEC_CLEAR(cx, r.fields);
    NJ_VEC_CLEAR(cx, r.columns);
    NJ_VEC_CLEAR(cx, r.batch.keys);
    return rc;
}
