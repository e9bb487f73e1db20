#include "value/interner.h"

enum { FEWEST_SLOT_BITS = 6, FEWEST_PAGES = 8, MOST_PAGES = INT32_MAX / NJ_PAGE_IDS };

/* Stands in for every page that holds nothing. Never written. */
static const nj_page vacant_page;

static void free_page(nj_ctx *cx, nj_page *page)
{
    if (page != &vacant_page) nj_free(cx, page);
}

void nj_interner_init(nj_interner *interner, unsigned first_id)
{
    interner->first_id = first_id;
    pthread_rwlock_init(&interner->table_lock, NULL);
    pthread_mutex_init(&interner->list_lock, NULL);
}

void nj_interner_clear(nj_ctx *cx, nj_interner *interner)
{
    nj_page_list *list = atomic_load(&interner->list);
    for (size_t i = 0, count = atomic_load(&interner->page_count); i < count; i++) free_page(cx, list->pages[i]);
    while (list) {
        nj_page_list *older = list->older;
        nj_free(cx, list);
        list = older;
    }
    nj_free(cx, interner->slots);
    NJ_VEC_CLEAR(cx, interner->next_to_fill);
    pthread_rwlock_destroy(&interner->table_lock);
    pthread_mutex_destroy(&interner->list_lock);
}

static size_t usable_slots(size_t slot_count)
{
    return slot_count / 4 * 3;
}

/* Makes a table with room for `total` ids, and moves to it those in the bitmap `kept`, or with NULL all. */
static nj_status rebuild_table(nj_ctx *cx, nj_interner *interner, size_t total, const uint64_t *kept)
{
    unsigned bits = FEWEST_SLOT_BITS;
    while (usable_slots((size_t)1 << bits) < total) bits++;
    size_t slot_count = (size_t)1 << bits;
    nj_slot *slots = nj_alloc_zeroed(cx, slot_count, sizeof *slots);
    if (!slots) return NJ_NOMEM;
    for (size_t i = 0; i < interner->slot_count; i++) {
        uint64_t slot = atomic_load_explicit(&interner->slots[i], memory_order_relaxed);
        uint32_t id = (uint32_t)slot - 1;
        if (!slot || (kept && !(kept[id / 64] >> id % 64 & 1))) continue;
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

static nj_status grow_table(nj_ctx *cx, nj_interner *interner, size_t total)
{
    return total <= usable_slots(interner->slot_count) ? NJ_OK : rebuild_table(cx, interner, total, NULL);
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
        nj_page_list *longer = nj_alloc(cx, 1, sizeof *longer + capacity * sizeof *longer->pages);
        if (!longer) return NJ_NOMEM;
        *longer = (nj_page_list){list, capacity};
        if (list) memcpy(longer->pages, list->pages, count * sizeof *list->pages);
        list = longer;
        atomic_store(&interner->list, list);
    }
    list->pages[count] = page;
    atomic_store(&interner->page_count, count + 1);
    return NJ_OK;
}

static nj_page *new_page(nj_ctx *cx, const nj_interner *interner, size_t number, unsigned width)
{
    size_t notes_bytes = interner->reclaims ? sizeof(nj_page_notes) + (size_t)interner->has_links * NJ_PAGE_IDS : 0;
    nj_page *page = nj_alloc(cx, 1, sizeof *page + (size_t)NJ_PAGE_IDS * width * sizeof(nj_key) + notes_bytes);
    if (!page) return NULL;
    *page = (nj_page){width, (uint32_t)(number * NJ_PAGE_IDS), number ? 0 : interner->first_id, 0};
    memset(nj_notes_of(page), 0, notes_bytes);
    return page;
}

static nj_status find_room(nj_ctx *cx, nj_interner *interner, unsigned width, nj_page **out)
{
    nj_page_list *list = atomic_load(&interner->list);
    if (interner->swept_pages) {
        while (interner->next_to_fill.count <= width) NJ_TRY(NJ_PUSH(cx, interner->next_to_fill, 0));
        for (size_t *next = &interner->next_to_fill.items[width]; *next < interner->swept_pages;) {
            size_t number = (*next)++;
            nj_page *page = list->pages[number];
            if (page == &vacant_page) {
                if (!(page = new_page(cx, interner, number, width))) return NJ_NOMEM;
                list->pages[number] = page;
            } else if (page->width != width || !page->hole_count) {
                continue;
            }
            *out = page;
            return NJ_OK;
        }
    }
    nj_page *page = new_page(cx, interner, atomic_load(&interner->page_count), width);
    nj_status rc = page ? list_page(cx, interner, page) : NJ_NOMEM;
    if (rc == NJ_OK)
        *out = page;
    else
        nj_free(cx, page);
    return rc;
}

nj_status nj_interner_add_page(nj_ctx *cx, nj_interner *interner, unsigned width, nj_page **out)
{
    pthread_mutex_lock(&interner->list_lock);
    nj_status rc = find_room(cx, interner, width, out);
    pthread_mutex_unlock(&interner->list_lock);
    return rc;
}

/* Makes holes of the places whose bits, once xored with `flip`, are set. */
static void set_holes(const nj_interner *interner, nj_page *page, const uint64_t *bits, uint64_t flip)
{
    uint64_t holes[NJ_PAGE_WORDS];
    unsigned count = 0;
    for (unsigned word = 0; word < NJ_PAGE_WORDS; word++) holes[word] = bits[word] ^ flip;
    if (!page->first_id) holes[0] &= UINT64_MAX << interner->first_id;
    for (unsigned word = 0; word < NJ_PAGE_WORDS; word++) {
        atomic_store_explicit(&nj_notes_of(page)->holes[word], holes[word], memory_order_relaxed);
        count += (unsigned)__builtin_popcountll(holes[word]);
    }
    page->used = NJ_PAGE_IDS;
    page->hole_count = count;
}

static void sweep_page(nj_ctx *cx, nj_interner *interner, size_t number, const uint64_t *kept)
{
    _Atomic(nj_page *) *entry = &atomic_load(&interner->list)->pages[number];
    nj_page *page = *entry;
    uint64_t any = 0;
    for (unsigned word = 0; word < NJ_PAGE_WORDS; word++) any |= kept[word];
    if (!any) {
        *entry = (nj_page *)&vacant_page;
        free_page(cx, page);
        return;
    }
    set_holes(interner, page, kept, UINT64_MAX);
    for (unsigned place = 0; interner->has_links && place < NJ_PAGE_IDS; place++)
        if (!(kept[place / 64] >> place % 64 & 1))
            atomic_store_explicit(&nj_notes_of(page)->links[place], 0, memory_order_relaxed);
    interner->swept_pages = number + 1;
}

nj_status nj_interner_sweep(nj_ctx *cx, nj_interner *interner, const uint64_t *kept)
{
    size_t page_count = atomic_load(&interner->page_count), kept_count = 0;
    if (!page_count) return NJ_OK;
    for (size_t word = 0; word < page_count * NJ_PAGE_WORDS; word++)
        kept_count += (size_t)__builtin_popcountll(kept[word]);
    pthread_rwlock_wrlock(&interner->table_lock);
    nj_status rc = rebuild_table(cx, interner, NJ_MIN(usable_slots(interner->slot_count), 2 * kept_count), kept);
    pthread_rwlock_unlock(&interner->table_lock);
    NJ_TRY(rc);
    interner->claimed = kept_count;
    interner->swept_pages = interner->next_to_fill.count = 0;
    for (size_t number = 0; number < page_count; number++)
        sweep_page(cx, interner, number, kept + number * NJ_PAGE_WORDS);
    interner->page_count = interner->swept_pages;
    return NJ_OK;
}

nj_status nj_interner_expect(nj_ctx *cx, nj_interner *interner, size_t page_count, size_t id_count)
{
    NJ_TRY(grow_table(cx, interner, NJ_MAX(id_count, 1)));
    while (interner->page_count < page_count) NJ_TRY(list_page(cx, interner, (nj_page *)&vacant_page));
    interner->swept_pages = page_count;
    interner->next_to_fill.count = 0;
    return NJ_OK;
}

nj_status nj_interner_open_page(nj_ctx *cx, nj_interner *interner, size_t number, unsigned width,
                                const uint64_t *present, nj_page **out)
{
    nj_page *page = new_page(cx, interner, number, width), *vacant = (nj_page *)&vacant_page;
    if (!page) return NJ_NOMEM;
    set_holes(interner, page, present, 0);
    *out = page;
    if (number < interner->page_count && (number || !(present[0] & ~(UINT64_MAX << interner->first_id))) &&
        atomic_compare_exchange_strong(&atomic_load(&interner->list)->pages[number], &vacant, page))
        return NJ_OK;
    nj_free(cx, page);
    return nj_fail(cx, NJ_INVALID, "bad-value", "a page of values is out of place");
}

void nj_interner_close_page(const nj_interner *interner, nj_page *page, const uint64_t *present)
{
    uint64_t filled[NJ_PAGE_WORDS];
    for (unsigned word = 0; word < NJ_PAGE_WORDS; word++)
        filled[word] = present[word] & ~nj_notes_of(page)->holes[word];
    set_holes(interner, page, filled, UINT64_MAX);
}
