/* Gives small ids to contents, for any number of workers at once. Symbols and records have one interner each.
 *
 * An id is a place in a page, which holds a few words per id and is filled by one worker. Pages never move, so reading
 * one is wait-free. A hash table maps contents to ids: a worker writes the words first and then publishes the id by a
 * compare-and-swap on an empty slot. The table is locked once per batch, shared, and exclusively only to grow.
 *
 * Where ids are reclaimed, a sweep leaves holes in pages and vacates the empty ones. Both are filled before any page is
 * added, lowest first, so ids stay dense. */
#ifndef NJ_VALUE_INTERNER_H
#define NJ_VALUE_INTERNER_H

#include "base/key.h"
#include "base/memory.h"

#include <pthread.h>

enum { NJ_PAGE_IDS = 512, NJ_PAGE_WORDS = NJ_PAGE_IDS / 64 }; /* one cache line of a bitmap */

typedef struct nj_page {
    unsigned width; /* words per id */
    uint32_t first_id;
    atomic_uint used;
    atomic_uint hole_count; /* 0 unless `used` is NJ_PAGE_IDS */
    nj_key words[];
} nj_page;

/* Follows the words, only where ids are reclaimed. */
typedef struct nj_page_notes {
    _Atomic uint64_t holes[NJ_PAGE_WORDS];
    _Atomic uint8_t links[]; /* of records: an nj_links for each */
} nj_page_notes;

typedef struct nj_page_list {
    struct nj_page_list *older; /* a reader may still be looking at it */
    size_t capacity;
    _Atomic(nj_page *) pages[];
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
    bool reclaims, has_links;
    char apart[64]; /* what follows is written by every batch */
    pthread_rwlock_t table_lock;
    pthread_mutex_t list_lock;
    atomic_size_t claimed; /* slots that are full or promised to a batch */
    size_t swept_pages;
    NJ_VEC(size_t) next_to_fill; /* by width: how far the swept pages have been searched for room */
    char apart_from_next[64];
} nj_interner;

/* `interner` is zeroed. Ids below `first_id` are never handed out. */
void nj_interner_init(nj_interner *interner, unsigned first_id);
void nj_interner_clear(nj_ctx *cx, nj_interner *interner);

/* Bracket a batch of probes that adds at most `room` ids, of which `unused` turned out not to be needed. */
NJ_MUST_USE nj_status nj_interner_enter(nj_ctx *cx, nj_interner *interner, size_t room);
void nj_interner_leave(nj_interner *interner, size_t unused);

NJ_MUST_USE nj_status nj_interner_add_page(nj_ctx *cx, nj_interner *interner, unsigned width, nj_page **out);

/* Frees every id whose bit in `kept` is clear. No page that add_page gave earlier may be filled afterwards. Others may
 * be reading kept ids. On failure nothing is freed. */
NJ_MUST_USE nj_status nj_interner_sweep(nj_ctx *cx, nj_interner *interner, const uint64_t *kept);

/* To restore an empty interner: `expect` makes vacant pages and room in the table. `open_page` then gives one of them,
 * which hands out exactly the ids in the bitmap `present`, in order, and `close_page` makes holes of the rest. */
NJ_MUST_USE nj_status nj_interner_expect(nj_ctx *cx, nj_interner *interner, size_t page_count, size_t id_count);
NJ_MUST_USE nj_status nj_interner_open_page(nj_ctx *cx, nj_interner *interner, size_t number, unsigned width,
                                            const uint64_t *present, nj_page **out);
void nj_interner_close_page(const nj_interner *interner, nj_page *page, const uint64_t *present);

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

static inline nj_page_notes *nj_notes_of(const nj_page *page)
{
    return (nj_page_notes *)(page->words + (size_t)NJ_PAGE_IDS * page->width);
}

/* The page of `key`, or NULL if that is not an id. */
static inline const nj_page *nj_interner_checked_page(const nj_interner *interner, nj_key key)
{
    if (key < interner->first_id || (uint64_t)key >= nj_interner_limit(interner)) return NULL;
    const nj_page *page = nj_interner_page(interner, (uint64_t)key);
    unsigned place = (unsigned)key % NJ_PAGE_IDS;
    if (atomic_load_explicit(&page->hole_count, memory_order_relaxed))
        return nj_notes_of(page)->holes[place / 64] >> place % 64 & 1 ? NULL : page;
    return place < atomic_load_explicit(&page->used, memory_order_relaxed) ? page : NULL;
}

/* NJ_PAGE_IDS if the page is full. */
static inline unsigned nj_page_next_place(const nj_page *page)
{
    if (!atomic_load_explicit(&page->hole_count, memory_order_relaxed))
        return atomic_load_explicit(&page->used, memory_order_relaxed);
    const _Atomic uint64_t *holes = nj_notes_of(page)->holes;
    unsigned word = 0;
    while (!holes[word]) word++;
    return 64 * word + (unsigned)__builtin_ctzll(holes[word]);
}

/* Takes the next place, or with `step` -1 gives back the one just taken. Only the page's worker writes. */
static inline void nj_page_step(nj_page *page, unsigned place, bool is_hole, int step)
{
    atomic_uint *count = is_hole ? &page->hole_count : &page->used;
    if (is_hole) {
        _Atomic uint64_t *word = &nj_notes_of(page)->holes[place / 64];
        atomic_store_explicit(word, *word ^ UINT64_C(1) << place % 64, memory_order_relaxed);
    }
    unsigned before = atomic_load_explicit(count, memory_order_relaxed);
    atomic_store_explicit(count, before + (unsigned)(is_hole ? -step : step), memory_order_relaxed);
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
    bool is_hole = false;
    for (size_t at = nj_interner_home(interner, hash);; at = (at + 1) & (interner->slot_count - 1)) {
        uint64_t slot = atomic_load_explicit(&interner->slots[at], memory_order_acquire);
        if (!slot) {
            if (!probe->page) return NJ_OK;
            if (!own) {
                if (!*probe->page || nj_page_next_place(*probe->page) == NJ_PAGE_IDS)
                    NJ_TRY(nj_interner_add_page(cx, interner, probe->width, probe->page));
                own = *probe->page;
                place = nj_page_next_place(own);
                is_hole = atomic_load_explicit(&own->hole_count, memory_order_relaxed);
                NJ_TRY(store(cx, probe, row, own->words + (size_t)place * probe->width));
                nj_page_step(own, place, is_hole, 1);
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
        if (own) nj_page_step(own, place, is_hole, -1); /* another worker was first */
        *out = id;
        return NJ_OK;
    }
}

#endif
