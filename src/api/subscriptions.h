/* What a commit owes its subscribers is gathered while it can still fail, and delivered once it cannot. */
#ifndef NJ_API_SUBSCRIPTIONS_H
#define NJ_API_SUBSCRIPTIONS_H

#include "base/memory.h"

typedef struct nj_subscriptions {
    NJ_VEC(struct nj_subscription) list;
    NJ_VEC(struct nj_delivery) deliveries;
    uint64_t last_id;
    bool is_delivering;
} nj_subscriptions;

/* What the first gathers, even if it fails, is to be delivered or discarded. */
NJ_MUST_USE nj_status nj_subscriptions_prepare(nj_db *db);
void nj_subscriptions_deliver(nj_db *db);
void nj_subscriptions_discard(nj_db *db);

void nj_subscriptions_clear(nj_db *db);

#endif
