#include "state/log.h"

#include "state/row_codec.h"
#include "value/walk.h"

enum { FEWEST_SLOTS = 16 };

/* One record may be a value of several types, whose fields then mean different things. */
typedef struct entry_slot {
    const nj_type *type; /* NULL in an empty slot */
    nj_key key;
    size_t place;
} entry_slot;

typedef struct commit_writer {
    nj_encoder *out;
    const nj_values *values;
    entry_slot *slots;
    size_t slot_count, entry_count;

    const nj_table *table; /* visible, so that it has the name and the types */
    const unsigned *order;
    nj_item item;
} commit_writer;

static const nj_type *plain_type(const nj_type *type)
{
    return type->kind == NJ_SYMBOL ? nj_primitive_type(NJ_SYMBOL) : type;
}

static size_t home_of(const commit_writer *w, nj_key key)
{
    return nj_mix((uint64_t)key) & (w->slot_count - 1);
}

static entry_slot *slot_of(const commit_writer *w, const nj_type *type, nj_key key)
{
    size_t at = home_of(w, key);
    while (w->slots[at].type && (w->slots[at].type != type || w->slots[at].key != key))
        at = (at + 1) & (w->slot_count - 1);
    return &w->slots[at];
}

static nj_status make_room(commit_writer *w)
{
    if (2 * w->entry_count < w->slot_count) return NJ_OK;
    entry_slot *old = w->slots;
    size_t old_count = w->slot_count, count = NJ_MAX(2 * old_count, FEWEST_SLOTS);
    entry_slot *slots = nj_alloc_zeroed(w->out->cx, count, sizeof *slots);
    if (!slots) return NJ_NOMEM;
    w->slots = slots;
    w->slot_count = count;
    for (size_t i = 0; i < old_count; i++)
        if (old[i].type) *slot_of(w, old[i].type, old[i].key) = old[i];
    nj_free(w->out->cx, old);
    return NJ_OK;
}

static bool needs_entry(const nj_type *type, nj_key key)
{
    return type->kind == NJ_SYMBOL || (type->kind == NJ_RECORD && key != NJ_NIL);
}

/* Counted from 1, which leaves 0 for nil and for a value that has no entry yet. */
static size_t place_of(const commit_writer *w, const nj_type *type, nj_key key)
{
    return slot_of(w, plain_type(type), key)->place;
}

static void put_record(const commit_writer *w, const nj_walk_step *step)
{
    nj_put_number(w->out, NJ_ITEM_RECORD);
    nj_put_number(w->out, step->type->is_adt + step->branch->field_count);
    if (step->type->is_adt) {
        nj_put_number(w->out, NJ_NUMBER);
        nj_put_number(w->out, nj_zigzag(step->branch - step->type->branches));
    }
    for (unsigned i = 0; i < step->branch->field_count; i++) {
        const nj_type *type = step->branch->fields[i].type;
        nj_key key = step->fields[i];
        nj_put_number(w->out, type->kind);
        nj_put_number(w->out, nj_zigzag(nj_kind_is_numeric(type->kind) ? key : (nj_key)place_of(w, type, key)));
    }
}

static nj_status add_entry(nj_ctx *cx, void *user, nj_walk_step *step)
{
    (void)cx;
    commit_writer *w = user;
    step->skip = !needs_entry(step->type, step->key) || place_of(w, step->type, step->key);
    if (step->skip || step->visit == NJ_VISIT_OPEN) return NJ_OK;
    if (step->type->kind == NJ_SYMBOL) {
        size_t length = 0;
        const char *text = nj_symbol_text(w->values, step->key, &length);
        nj_put_number(w->out, NJ_ITEM_SYMBOL);
        nj_put_string(w->out, text, length);
    } else {
        put_record(w, step);
    }
    const nj_type *type = plain_type(step->type);
    *slot_of(w, type, step->key) = (entry_slot){type, step->key, ++w->entry_count};
    uint32_t ordinal = nj_ord_entry(w->values, nj_ord_table_of(type), step->key);
    if (ordinal) {
        nj_put_number(w->out, NJ_ITEM_ORDINAL);
        nj_put_number(w->out, nj_ord_table_of(type));
        nj_put_number(w->out, ordinal);
    }
    return make_room(w);
}

static nj_status put_batch(nj_ctx *cx, void *user, nj_key *const *layers, size_t row_count)
{
    commit_writer *w = user;
    const nj_table *table = w->table;
    for (unsigned level = 0; level < table->arity; level++) {
        const nj_type *type = table->decl->columns[w->order[level]].type;
        for (nj_key *key = layers[level]; !nj_kind_is_numeric(type->kind) && key < layers[level] + row_count; key++) {
            NJ_TRY(nj_value_walk(cx, w->values, type, *key, add_entry, w));
            *key = (nj_key)place_of(w, type, *key);
        }
    }
    nj_put_number(w->out, w->item);
    nj_put_string(w->out, table->name, strlen(table->name));
    nj_put_number(w->out, table->arity);
    nj_put_rows(w->out, layers, w->order, NJ_MAX(table->arity, 1), row_count);
    return w->out->status;
}

static nj_status put_changes(commit_writer *w, const nj_table *asserted, nj_item item, const nj_pile *rows)
{
    if (!rows->row_count) return NJ_OK;
    nj_ctx *cx = w->out->cx;
    nj_snapshot snapshot = {0};
    nj_status rc = nj_table_snapshot(cx, asserted, rows, &snapshot);
    w->order = snapshot.columns;
    w->item = item;
    for (size_t i = 0; i < snapshot.run.chunks.count && rc == NJ_OK; i++)
        rc = nj_chunk_scan(cx, snapshot.run.chunks.items[i], put_batch, w);
    w->order = NULL;
    nj_run_clear(cx, &snapshot.run);
    return rc;
}

static bool has_entry(const commit_writer *w, nj_numbered value)
{
    for (size_t at = home_of(w, value.key); w->slots[at].type; at = (at + 1) & (w->slot_count - 1))
        if (w->slots[at].key == value.key && nj_ord_table_of(w->slots[at].type) == value.table) return true;
    return false;
}

static nj_status put_news(commit_writer *w, const nj_ord_news *news, bool *is_whole)
{
    *is_whole = !news->overflowed;
    for (size_t i = 0; i < news->list.count && *is_whole; i++) {
        nj_numbered value = news->list.items[i];
        if (!nj_ord_entry(w->values, value.table, value.key)) continue;
        if (value.table == NJ_ORD_SYMBOLS)
            NJ_TRY(nj_value_walk(w->out->cx, w->values, nj_primitive_type(NJ_SYMBOL), value.key, add_entry, w));
        *is_whole = has_entry(w, value);
    }
    return w->out->status;
}

/* The visible table whose asserted rows these are, or NULL. */
static const nj_table *owner_of(const nj_live *live, const nj_table *table)
{
    if (table->asserted || table->fingerprint) return table->asserted == table ? table : NULL;
    const nj_tables *all = nj_live_tables(live);
    for (size_t i = 0; i < all->count; i++)
        if (all->items[i]->asserted == table) return all->items[i];
    return NULL;
}

static nj_status put_commit(commit_writer *w, const nj_live *live, const nj_ord_news *news, bool *is_whole)
{
    const nj_tables *changed = nj_live_changed(live);
    NJ_TRY(make_room(w));
    for (size_t i = 0; i < changed->count; i++) {
        const nj_table *asserted = changed->items[i];
        if (!(w->table = owner_of(live, asserted))) continue;
        NJ_TRY(put_changes(w, asserted, NJ_ITEM_DELETES, &asserted->lost));
        NJ_TRY(put_changes(w, asserted, NJ_ITEM_INSERTS, &asserted->gained));
    }
    return put_news(w, news, is_whole);
}

nj_status nj_commit_encode(nj_encoder *out, const nj_values *values, const nj_live *live, const nj_ord_news *news,
                           bool *is_whole)
{
    commit_writer w = {.out = out, .values = values};
    nj_status rc = put_commit(&w, live, news, is_whole);
    nj_free(out->cx, w.slots);
    return rc;
}

uint64_t nj_commit_key_count(const nj_live *live)
{
    const nj_tables *changed = nj_live_changed(live);
    uint64_t count = 0;
    for (size_t i = 0; i < changed->count; i++) {
        const nj_table *table = changed->items[i];
        if (owner_of(live, table)) count += (table->gained.row_count + table->lost.row_count) * NJ_MAX(table->arity, 1);
    }
    return count;
}
