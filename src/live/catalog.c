/* The database's tables, by name. */
#include "live/strata.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { FEWEST_BUCKETS = 64 };

static nj_table **bucket_of(const nj_live *live, const char *name)
{
    return &live->buckets.items[XXH3_64bits(name, strlen(name)) & (live->buckets.count - 1)];
}

static nj_table *first_like(const nj_live *live, const char *name)
{
    return live->buckets.count ? *bucket_of(live, name) : NULL;
}

static void link_table(nj_live *live, nj_table *table)
{
    nj_table **bucket = bucket_of(live, table->name);
    table->next_of_hash = *bucket;
    *bucket = table;
}

static nj_status grow_buckets(nj_live *live)
{
    const size_t count = NJ_MAX(2 * live->buckets.count, FEWEST_BUCKETS);
    NJ_TRY(NJ_RESERVE(live->cx, live->buckets, count));
    memset(live->buckets.items, 0, (live->buckets.count = count) * sizeof *live->buckets.items);
    for (size_t i = 0; i < live->tables.count; i++) link_table(live, live->tables.items[i]);
    return NJ_OK;
}

nj_table *nj_live_find(const nj_live *live, const char *name)
{
    nj_table *table = first_like(live, name);
    while (table && (!table->owner || strcmp(table->name, name) != 0)) table = table->next_of_hash;
    return table;
}

bool nj_catalog_has(const nj_live *live, const char *name)
{
    for (const nj_table *table = first_like(live, name); table; table = table->next_of_hash)
        if ((table->owner || table->is_restored) && !strcmp(table->name, name)) return true;
    return false;
}

const nj_tables *nj_live_tables(const nj_live *live)
{
    return &live->tables;
}

static nj_status add_table(nj_live *live, const char *name, const nj_kind *kinds, unsigned arity, nj_table **out)
{
    nj_tables *lists[] = {&live->tables, &live->staged, &live->touched, &live->changed};
    for (size_t i = 0; i < NJ_COUNT(lists); i++) NJ_TRY(NJ_RESERVE(live->cx, *lists[i], live->tables.count + 1));
    if (live->tables.count == live->buckets.count) NJ_TRY(grow_buckets(live));
    if (!(*out = nj_table_new(live->cx, name, kinds, arity))) return NJ_NOMEM;
    link_table(live, live->tables.items[live->tables.count++] = *out);
    live->is_redefined = true;
    return NJ_OK;
}

nj_status nj_live_restore(nj_live *live, const char *name, const nj_kind *kinds, unsigned arity, nj_table **out)
{
    NJ_TRY(add_table(live, name, kinds, arity, out));
    (*out)->is_restored = true;
    return NJ_OK;
}

nj_status nj_catalog_provide(nj_live *live, const char *name, const nj_kind *kinds, unsigned arity, nj_table **out)
{
    for (*out = first_like(live, name); *out; *out = (*out)->next_of_hash) {
        const nj_table *table = *out;
        if ((table->owner ? table->owner->is_outgoing : table->is_restored) && !strcmp(table->name, name) &&
            table->arity == arity && !memcmp(table->kinds, kinds, arity * sizeof *kinds))
            break;
    }
    if (!*out) NJ_TRY(add_table(live, name, kinds, arity, out));
    return nj_table_order(live->cx, *out);
}

static void drop_unowned(nj_tables *list)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i]->owner) list->items[kept++] = list->items[i];
    list->count = kept;
}

void nj_catalog_sweep(nj_live *live)
{
    drop_unowned(&live->staged);
    drop_unowned(&live->changed);
    size_t kept = 0;
    for (size_t i = 0; i < live->tables.count; i++) {
        nj_table *table = live->tables.items[i];
        table->is_restored = false;
        table->split_off = NULL;
        if (table->owner) {
            live->tables.items[kept++] = table;
            continue;
        }
        nj_table **link = bucket_of(live, table->name);
        while (*link != table) link = &(*link)->next_of_hash;
        *link = table->next_of_hash;
        nj_table_free(live->cx, table);
    }
    live->tables.count = kept;
}
