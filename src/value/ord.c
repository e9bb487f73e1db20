/* Ordinals are counted as in Soufflé: symbols from 0, and records from 1 for each number of fields, where a value of an
 * algebraic data type counts as a pair. */
#include "value/tables.h"
#include "value/walk.h"

static nj_ordinals *table_of(nj_values *values, const nj_type *type)
{
    if (type->kind == NJ_SYMBOL) return &values->symbol_ordinals;
    return type->is_adt ? &values->adt_ordinals : &values->record_ordinals;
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

static nj_status number(nj_ctx *cx, nj_values *values, const nj_type *type, nj_key key)
{
    nj_ordinals *table = table_of(values, type);
    while (table->count <= (size_t)key) NJ_TRY(NJ_PUSH(cx, *table, 0));
    if (type->kind == NJ_SYMBOL) {
        table->items[key] = ++values->numbered_symbols;
        return NJ_OK;
    }
    unsigned field_count = type->is_adt ? 2 : type->branches[0].field_count;
    while (values->numbered_records.count <= field_count) NJ_TRY(NJ_PUSH(cx, values->numbered_records, 1));
    table->items[key] = ++values->numbered_records.items[field_count];
    return NJ_OK;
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
