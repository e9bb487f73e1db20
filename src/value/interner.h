/* Gives small ids to contents, for any number of workers at once. Symbols and records have one interner each.
 *
 * An id is a place in a page, which holds a few words per id and is filled by one worker. Pages never move, so reading
 * one is wait-free. A hash table maps contents to ids: a worker writes the words first and then publishes the id by a
 * compare-and-swap on an empty slot. The table is locked once per batch, shared, and exclusively only to grow. */
#ifndef NJ_VALUE_INTERNER_H
#define NJ_VALUE_INTERNER_H

#include "base/key.h"
#include "base/memory.h"

#include <pthread.h>

enum { NJ_PAGE_IDS = 512 }; /* one cache line of a bitmap */

typedef struct nj_page {
    unsigned width; /* words per id */
    uint32_t first_id;
    atomic_uint used;
    nj_key words[];
} nj_page;

typedef struct nj_page_list {
    struct nj_page_list *older; /* a reader may still be looking at it */
    size_t capacity;
    nj_page *pages[];
} nj_page_list;

/* 0 if empty, else a 32-bit hash above 1 + the id. A hash's top bits are its home, so growing reads no contents. */
typedef _Atomic uint64_t nj_slot;

typedef struct nj_interner {
    _Atomic(nj_page_list *) list;
    atomic_size_t page_count;
    nj_slot *slots;
    size_t slot_count;
    unsigned home_shift;
    unsigned first_id;
    char apart[64]; /* what follows is written by every batch */
    pthread_rwlock_t table_lock;
    pthread_mutex_t list_lock;
    atomic_size_t claimed; /* slots that are full or promised to a batch */
    char apart_from_next[64];
} nj_interner;

/* `interner` is zeroed. Ids below `first_id` are never handed out. */
void nj_interner_init(nj_interner *interner, unsigned first_id);
void nj_interner_clear(nj_ctx *cx, nj_interner *interner);

/* Bracket a batch of probes that adds at most `room` ids, of which `unused` turned out not to be needed. */
NJ_MUST_USE nj_status nj_interner_enter(nj_ctx *cx, nj_interner *interner, size_t room);
void nj_interner_leave(nj_interner *interner, size_t unused);

NJ_MUST_USE nj_status nj_interner_add_page(nj_ctx *cx, nj_interner *interner, unsigned width, nj_page **out);

/* Every id is below this. */
static inline size_t nj_interner_limit(const nj_interner *interner)
{
    return atomic_load_explicit(&interner->page_count, memory_order_acquire) * NJ_PAGE_IDS;
}

static inline const nj_page *nj_interner_page(const nj_interner *interner, uint64_t id)
{
    return atomic_load_explicit(&interner->list, memory_order_acquire)->pages[id / NJ_PAGE_IDS];
}

static inline const nj_key *nj_page_words(const nj_page *page, uint64_t id)
{
    return page->words + id % NJ_PAGE_IDS * page->width;
}

/* The page of `key`, or NULL if that is not an id. */
static inline const nj_page *nj_interner_checked_page(const nj_interner *interner, nj_key key)
{
    if (key < interner->first_id || (uint64_t)key >= nj_interner_limit(interner)) return NULL;
    const nj_page *page = nj_interner_page(interner, (uint64_t)key);
    return key % NJ_PAGE_IDS < atomic_load_explicit(&page->used, memory_order_relaxed) ? page : NULL;
}

static inline size_t nj_interner_home(const nj_interner *interner, uint32_t hash)
{
    return hash >> interner->home_shift;
}

/* The words of the first id with this hash, or NULL: what a probe will want to find in the cache. */
static inline const nj_key *nj_interner_guess(const nj_interner *interner, uint32_t hash)
{
    for (size_t at = nj_interner_home(interner, hash);; at = (at + 1) & (interner->slot_count - 1)) {
        uint64_t slot = atomic_load_explicit(&interner->slots[at], memory_order_acquire);
        if (!slot) return NULL;
        uint32_t id = (uint32_t)slot - 1;
        if (slot >> 32 == hash) return nj_page_words(nj_interner_page(interner, id), id);
    }
}

/* A batch of contents, numbered by row. The functions are constants, so that they are inlined with the probe. */
typedef struct nj_probe {
    const void *contents;
    unsigned width;
    nj_page **page; /* where new ids come from; NULL to add none */
    size_t added;
} nj_probe;

typedef bool nj_probe_equals(const nj_probe *probe, size_t row, const nj_key *words);
typedef nj_status nj_probe_store(nj_ctx *cx, const nj_probe *probe, size_t row, nj_key *words);

/* Finds or adds one content. `*out` is left alone if it is absent and `probe` adds none. */
static inline __attribute__((always_inline)) nj_status nj_interner_probe(nj_ctx *cx, nj_interner *interner,
                                                                         nj_probe *probe, nj_probe_equals *equals,
                                                                         nj_probe_store *store, size_t row,
                                                                         uint32_t hash, nj_key *out)
{
    nj_page *own = NULL; /* once the content is stored */
    unsigned place = 0;
    for (size_t at = nj_interner_home(interner, hash);; at = (at + 1) & (interner->slot_count - 1)) {
        uint64_t slot = atomic_load_explicit(&interner->slots[at], memory_order_acquire);
        if (!slot) {
            if (!probe->page) return NJ_OK;
            if (!own) {
                if (!*probe->page || atomic_load_explicit(&(*probe->page)->used, memory_order_relaxed) == NJ_PAGE_IDS)
                    NJ_TRY(nj_interner_add_page(cx, interner, probe->width, probe->page));
                own = *probe->page;
                place = atomic_load_explicit(&own->used, memory_order_relaxed);
                NJ_TRY(store(cx, probe, row, own->words + (size_t)place * probe->width));
                atomic_store_explicit(&own->used, place + 1, memory_order_relaxed);
            }
            uint32_t id = own->first_id + place;
            if (atomic_compare_exchange_strong(&interner->slots[at], &slot, (uint64_t)hash << 32 | (id + 1))) {
                probe->added++;
                *out = id;
                return NJ_OK;
            }
        }
        if (slot >> 32 != hash) continue;
        uint32_t id = (uint32_t)slot - 1;
        const nj_page *page = nj_interner_page(interner, id);
        if (page->width != probe->width || !equals(probe, row, nj_page_words(page, id))) continue;
        if (own) atomic_store_explicit(&own->used, place, memory_order_relaxed); /* another worker was first */
        *out = id;
        return NJ_OK;
    }
}

#endif
