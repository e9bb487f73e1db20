#include "api/datalog/rulebook.h"
#include "live/team.h"
#include "store/difference.h"

#include <inttypes.h>

typedef struct nj_subscription {
    uint64_t id;
    char *relation;
    nj_subscriber *subscriber;
    void *user;
} nj_subscription;

typedef struct nj_delivery {
    uint64_t id;
    nj_cursor *added, *removed;
} nj_delivery;

static nj_subscription *find(const nj_subscriptions *all, uint64_t id)
{
    size_t low = 0, high = all->list.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (all->list.items[middle].id == id) return &all->list.items[middle];
        if (all->list.items[middle].id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

static nj_status open_changes(nj_db *db, const nj_table *table, const nj_shape *shape, const nj_pile *added,
                              const nj_pile *removed, nj_delivery *out)
{
    nj_snapshot gained, lost;
    gained.run = lost.run = (nj_run){0};
    nj_status rc = nj_table_snapshot(&db->cx, table, added, &gained);
    if (rc == NJ_OK) rc = nj_table_snapshot(&db->cx, table, removed, &lost);
    if (rc == NJ_OK) rc = nj_live_gather_change(db->live, added->depth, &gained, &lost);
    if (rc == NJ_OK) rc = nj_cursor_from_snapshot(db, shape, &gained, &out->added);
    if (rc == NJ_OK) rc = nj_cursor_from_snapshot(db, shape, &lost, &out->removed);
    nj_run_clear(&db->cx, &gained.run);
    nj_run_clear(&db->cx, &lost.run);
    return rc;
}

static nj_status prepare(nj_db *db, uint64_t id, const nj_table *table, const nj_shape *shape, const nj_pile *added,
                         const nj_pile *removed)
{
    nj_subscriptions *all = &db->subscriptions;
    if (!added->row_count && !removed->row_count && !db->options.team) return NJ_OK;
    NJ_TRY(NJ_PUSH(&db->cx, all->deliveries, (nj_delivery){.id = id}));
    nj_delivery *delivery = &all->deliveries.items[all->deliveries.count - 1];
    NJ_TRY(open_changes(db, table, shape, added, removed, delivery));
    return shape->repeat_field || (shape->codec && shape->codec->compare)
               ? nj_cursors_cancel(delivery->added, delivery->removed)
               : NJ_OK;
}

/* A relation that is dropped loses the rows that it had when the transaction began. */
static nj_status prepare_drop(nj_db *db, uint64_t id, nj_table *table)
{
    const nj_rulebook_relation *relation = nj_rulebook_find(db->sources.committed_module, table->name);
    if (!relation || !nj_relation_primary(&table->rows)) return NJ_OK;
    const nj_pile none = {.depth = table->rows.arity};
    nj_pile former = none;
    nj_status rc = nj_pile_share(&db->cx, &former, nj_table_pile(table));
    if (rc == NJ_OK) rc = nj_pile_remove(&db->cx, &former, &table->gained);
    if (rc == NJ_OK) rc = nj_pile_share(&db->cx, &former, &table->lost);
    if (rc == NJ_OK) rc = prepare(db, id, table, &relation->shape, &none, &former);
    nj_pile_clear(&db->cx, &former);
    return rc;
}

static nj_status prepare_subscription(nj_db *db, const nj_subscription *subscription, const nj_tables *dropped)
{
    for (size_t i = 0; i < dropped->count; i++)
        if (!strcmp(dropped->items[i]->name, subscription->relation))
            NJ_TRY(prepare_drop(db, subscription->id, dropped->items[i]));
    const nj_table *table = nj_live_find(db->live, subscription->relation);
    if (!table || !table->is_changed || !table->decl || !table->user) return NJ_OK;
    return prepare(db, subscription->id, table, nj_table_shape(table), &table->gained, &table->lost);
}

nj_status nj_subscriptions_prepare(nj_db *db)
{
    if (!db->subscriptions.list.count) return NJ_OK;
    const nj_tables *tables = nj_live_tables(db->live);
    nj_tables dropped = {0};
    nj_status rc = NJ_OK;
    for (size_t i = 0; rc == NJ_OK && db->sources.committed_module && i < tables->count; i++)
        if (!tables->items[i]->decl) rc = NJ_PUSH(&db->cx, dropped, tables->items[i]);
    for (size_t i = 0; rc == NJ_OK && i < db->subscriptions.list.count; i++)
        rc = prepare_subscription(db, &db->subscriptions.list.items[i], &dropped);
    NJ_VEC_CLEAR(&db->cx, dropped);
    return rc;
}

void nj_subscriptions_discard(nj_db *db)
{
    nj_subscriptions *all = &db->subscriptions;
    for (size_t i = 0; i < all->deliveries.count; i++) {
        nj_close_cursor(all->deliveries.items[i].added);
        nj_close_cursor(all->deliveries.items[i].removed);
    }
    all->deliveries.count = 0;
}

void nj_subscriptions_deliver(nj_db *db)
{
    nj_subscriptions *all = &db->subscriptions;
    all->is_delivering = true;
    db->turn.is_in_library = false;
    for (size_t i = 0; i < all->deliveries.count; i++) {
        const nj_delivery *delivery = &all->deliveries.items[i];
        const nj_subscription *subscription = find(all, delivery->id); /* an earlier subscriber may have ended it */
        if (subscription && (nj_cursor_size(delivery->added) || nj_cursor_size(delivery->removed)))
            subscription->subscriber(subscription->user, delivery->added, delivery->removed);
    }
    db->turn.is_in_library = true;
    all->is_delivering = false;
    nj_subscriptions_discard(db);
}

void nj_subscriptions_clear(nj_db *db)
{
    nj_subscriptions *all = &db->subscriptions;
    for (size_t i = 0; i < all->list.count; i++) nj_free(&db->cx, all->list.items[i].relation);
    NJ_VEC_CLEAR(&db->cx, all->list);
    NJ_VEC_CLEAR(&db->cx, all->deliveries);
}

static nj_status subscribe(nj_db *db, const char *relation, nj_subscriber *subscriber, void *user, uint64_t *id)
{
    nj_subscriptions *all = &db->subscriptions;
    nj_table *table = NULL;
    if (!subscriber) return nj_fail(&db->cx, NJ_INVALID, "misuse", "a subscription needs a function to call");
    NJ_TRY(nj_db_find(db, relation, &table));
    NJ_TRY(NJ_RESERVE(&db->cx, all->list, all->list.count + 1));
    size_t bytes = strlen(table->name) + 1;
    char *name = nj_alloc(&db->cx, bytes, 1);
    if (!name) return NJ_NOMEM;
    memcpy(name, table->name, bytes);
    all->list.items[all->list.count++] = (nj_subscription){++all->last_id, name, subscriber, user};
    if (id) *id = all->last_id;
    return NJ_OK;
}

nj_status nj_subscribe(nj_db *db, const char *relation, nj_subscriber *subscriber, void *user, uint64_t *id)
{
    NJ_TRY(nj_db_begin_read(db));
    return nj_db_end_read(db, subscribe(db, relation, subscriber, user, id));
}

static nj_status unsubscribe(nj_db *db, uint64_t id)
{
    nj_subscriptions *all = &db->subscriptions;
    nj_subscription *found = find(all, id);
    if (!found) return nj_fail(&db->cx, NJ_INVALID, "misuse", "there is no subscription %" PRIu64, id);
    nj_free(&db->cx, found->relation);
    memmove(found, found + 1, (size_t)(all->list.items + --all->list.count - found) * sizeof *found);
    return NJ_OK;
}

nj_status nj_unsubscribe(nj_db *db, uint64_t id)
{
    NJ_TRY(nj_db_take_turn(db));
    return nj_db_leave(db, unsubscribe(db, id));
}
