#include "value/interner.h"

enum { FEWEST_SLOT_BITS = 6, FEWEST_PAGES = 8, MOST_PAGES = INT32_MAX / NJ_PAGE_IDS };

void nj_interner_init(nj_interner *interner, unsigned first_id)
{
    interner->first_id = first_id;
    pthread_rwlock_init(&interner->table_lock, NULL);
    pthread_mutex_init(&interner->list_lock, NULL);
}

void nj_interner_clear(nj_ctx *cx, nj_interner *interner)
{
    nj_page_list *list = atomic_load(&interner->list);
    for (size_t i = 0, count = atomic_load(&interner->page_count); i < count; i++) nj_free(cx, list->pages[i]);
    while (list) {
        nj_page_list *older = list->older;
        nj_free(cx, list);
        list = older;
    }
    nj_free(cx, interner->slots);
    pthread_rwlock_destroy(&interner->table_lock);
    pthread_mutex_destroy(&interner->list_lock);
}

static size_t usable_slots(size_t slot_count)
{
    return slot_count / 4 * 3;
}

static nj_status grow_table(nj_ctx *cx, nj_interner *interner, size_t total)
{
    if (total <= usable_slots(interner->slot_count)) return NJ_OK;
    unsigned bits = FEWEST_SLOT_BITS;
    while (usable_slots((size_t)1 << bits) < total) bits++;
    size_t slot_count = (size_t)1 << bits;
    nj_slot *slots = nj_alloc_zeroed(cx, slot_count, sizeof *slots);
    if (!slots) return NJ_NOMEM;
    for (size_t i = 0; i < interner->slot_count; i++) {
        uint64_t slot = atomic_load_explicit(&interner->slots[i], memory_order_relaxed);
        if (!slot) continue;
        size_t at = (size_t)(slot >> (64 - bits));
        while (atomic_load_explicit(&slots[at], memory_order_relaxed)) at = (at + 1) & (slot_count - 1);
        atomic_store_explicit(&slots[at], slot, memory_order_relaxed);
    }
    nj_free(cx, interner->slots);
    interner->slots = slots;
    interner->slot_count = slot_count;
    interner->home_shift = 32 - bits;
    return NJ_OK;
}

nj_status nj_interner_enter(nj_ctx *cx, nj_interner *interner, size_t room)
{
    size_t total = room ? atomic_fetch_add(&interner->claimed, room) + room : 0;
    pthread_rwlock_rdlock(&interner->table_lock);
    if (total <= usable_slots(interner->slot_count)) return NJ_OK;
    pthread_rwlock_unlock(&interner->table_lock);

    pthread_rwlock_wrlock(&interner->table_lock);
    nj_status rc = grow_table(cx, interner, total);
    pthread_rwlock_unlock(&interner->table_lock);
    if (rc == NJ_OK)
        pthread_rwlock_rdlock(&interner->table_lock);
    else
        atomic_fetch_sub(&interner->claimed, room);
    return rc;
}

void nj_interner_leave(nj_interner *interner, size_t unused)
{
    pthread_rwlock_unlock(&interner->table_lock);
    if (unused) atomic_fetch_sub(&interner->claimed, unused);
}

static nj_status list_page(nj_ctx *cx, nj_interner *interner, nj_page *page)
{
    size_t count = atomic_load(&interner->page_count);
    nj_page_list *list = atomic_load(&interner->list);
    if (count == MOST_PAGES) return nj_fail(cx, NJ_NOMEM, "too-many-values", "more than 2^31 symbols or records");
    if (!list || count == list->capacity) {
        size_t capacity = NJ_MAX(FEWEST_PAGES, 2 * count);
        nj_page_list *longer = nj_alloc(cx, 1, sizeof *longer + capacity * sizeof(nj_page *));
        if (!longer) return NJ_NOMEM;
        *longer = (nj_page_list){list, capacity};
        if (list) memcpy(longer->pages, list->pages, count * sizeof(nj_page *));
        list = longer;
        atomic_store(&interner->list, list);
    }
    page->first_id = (uint32_t)(count * NJ_PAGE_IDS);
    atomic_init(&page->used, count ? 0 : interner->first_id);
    list->pages[count] = page;
    atomic_store(&interner->page_count, count + 1);
    return NJ_OK;
}

nj_status nj_interner_add_page(nj_ctx *cx, nj_interner *interner, unsigned width, nj_page **out)
{
    nj_page *page = nj_alloc(cx, 1, sizeof *page + (size_t)NJ_PAGE_IDS * width * sizeof(nj_key));
    if (!page) return NJ_NOMEM;
    page->width = width;
    pthread_mutex_lock(&interner->list_lock);
    nj_status rc = list_page(cx, interner, page);
    pthread_mutex_unlock(&interner->list_lock);
    if (rc == NJ_OK)
        *out = page;
    else
        nj_free(cx, page);
    return rc;
}
