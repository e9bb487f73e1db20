/* Ordinals are counted as in Soufflé: symbols from 0, and records from 1 for each number of fields, where a value of an
 * algebraic data type counts as a pair. */
#include "value/tables.h"
#include "value/walk.h"

enum { MOST_NEWS = 1 << 14 };

static nj_ordinals *table_of(nj_values *values, const nj_type *type)
{
    return &values->ordinals[nj_ord_table_of(type)];
}

static bool has_own_ordinal(const nj_type *type, nj_key key)
{
    return nj_kind_is_numeric(type->kind) || (type->kind == NJ_RECORD && key == NJ_NIL);
}

static bool is_numbered(nj_values *values, const nj_type *type, nj_key key)
{
    const nj_ordinals *table = table_of(values, type);
    return has_own_ordinal(type, key) || ((uint64_t)key < table->count && table->items[key]);
}

/* Makes room for the value's entry, and finds the highest entry so far among the values that are counted with it. */
static nj_status find_counter(nj_ctx *cx, nj_values *values, nj_ord_table table, nj_key key, uint32_t **out)
{
    while (values->ordinals[table].count <= (size_t)key) NJ_TRY(NJ_PUSH(cx, values->ordinals[table], 0));
    *out = &values->numbered_symbols;
    if (table == NJ_ORD_SYMBOLS) return NJ_OK;
    unsigned field_count = table == NJ_ORD_ADTS ? 2 : nj_interner_page(&values->records, (uint64_t)key)->width;
    while (values->numbered_records.count <= field_count) NJ_TRY(NJ_PUSH(cx, values->numbered_records, 1));
    *out = &values->numbered_records.items[field_count];
    return NJ_OK;
}

static nj_status number(nj_ctx *cx, nj_values *values, const nj_type *type, nj_key key)
{
    nj_ord_table table = nj_ord_table_of(type);
    nj_ord_news *news = values->news;
    uint32_t *counter = NULL;
    NJ_TRY(find_counter(cx, values, table, key, &counter));
    if (*counter == UINT32_MAX) return nj_fail(cx, NJ_NOMEM, "too-many-values", "ord has numbered 2^32 values");
    if (news) news->overflowed |= news->list.count == MOST_NEWS;
    if (news && !news->overflowed) NJ_TRY(NJ_PUSH(cx, news->list, (nj_numbered){table, key}));
    values->ordinals[table].items[key] = ++*counter;
    values->settled_ordinals[table] = NJ_MIN(values->settled_ordinals[table], (size_t)key);
    return NJ_OK;
}

uint32_t nj_ord_entry(const nj_values *values, nj_ord_table table, nj_key key)
{
    return (uint64_t)key < values->ordinals[table].count ? values->ordinals[table].items[key] : 0;
}

nj_status nj_ord_restore(nj_ctx *cx, nj_values *values, nj_ord_table table, nj_key key, uint32_t entry)
{
    if (!nj_interner_checked_page(nj_interner_of(values, nj_ord_kind(table)), key))
        return nj_fail(cx, NJ_INVALID, "bad-value", "an ordinal belongs to no value");
    uint32_t *counter = NULL;
    NJ_TRY(find_counter(cx, values, table, key, &counter));
    values->ordinals[table].items[key] = entry;
    *counter = NJ_MAX(*counter, entry);
    values->tracks_ord = true;
    return NJ_OK;
}

void nj_ord_report_to(nj_values *values, nj_ord_news *news)
{
    values->news = news;
}

static nj_status number_step(nj_ctx *cx, void *user, nj_walk_step *step)
{
    step->skip = is_numbered(user, step->type, step->key);
    return step->skip || step->visit == NJ_VISIT_OPEN ? NJ_OK : number(cx, user, step->type, step->key);
}

nj_status nj_ord_note(nj_ctx *cx, nj_values *values, const nj_type *type, nj_key key)
{
    return is_numbered(values, type, key) ? NJ_OK : nj_value_walk(cx, values, type, key, number_step, values);
}

nj_status nj_ord_track(nj_ctx *cx, nj_values *values)
{
    if (values->tracks_ord) return NJ_OK;
    /* One thread interned the program's text, so its ids are in the order read. */
    for (nj_key id = 0; id < (nj_key)nj_values_id_limit(values, NJ_SYMBOL); id++)
        if (nj_symbol_exists(values, id)) NJ_TRY(nj_ord_note(cx, values, nj_primitive_type(NJ_SYMBOL), id));
    values->tracks_ord = true;
    return NJ_OK;
}

bool nj_ord_is_tracked(const nj_values *values)
{
    return values->tracks_ord;
}

nj_status nj_ord_assign(nj_ctx *cx, nj_values *values, const nj_type *type, const nj_key *keys, size_t count,
                        nj_key *ordinals)
{
    NJ_VEC(nj_key) fresh = {0};
    nj_status rc = NJ_OK;
    for (size_t i = 0; i < count && rc == NJ_OK; i++) {
        if (is_numbered(values, type, keys[i])) continue;
        bool in_range = (uint64_t)keys[i] < nj_values_id_limit(values, type->kind);
        rc = in_range ? NJ_PUSH(cx, fresh, keys[i]) : nj_fail_not_a_value(cx, type, keys[i]);
    }
    if (rc == NJ_OK) rc = nj_values_sort(cx, values, type, fresh.items, fresh.count);
    for (size_t i = 0; i < fresh.count && rc == NJ_OK; i++) rc = nj_ord_note(cx, values, type, fresh.items[i]);
    for (size_t i = 0; i < count && rc == NJ_OK; i++)
        ordinals[i] = has_own_ordinal(type, keys[i]) ? keys[i] : (nj_key)table_of(values, type)->items[keys[i]] - 1;
    NJ_VEC_CLEAR(cx, fresh);
    return rc;
}
