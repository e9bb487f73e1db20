#include "value/tables.h"

enum { SYMBOL_BYTES = 24, RECORD_BYTES = 40 }; /* a slot in a table that is half full, and the words of a typical one */

void nj_values_allow_reclaiming(nj_values *values)
{
    values->symbols.reclaims = values->records.reclaims = values->records.has_links = true;
}

static size_t all_bytes(const nj_values *values)
{
    size_t unfilled = values->workers[0] ? values->workers[0]->room.bytes : 0;
    return values->symbols.claimed * SYMBOL_BYTES + values->records.claimed * RECORD_BYTES + values->texts.given_bytes -
           unfilled;
}

size_t nj_values_kept_bytes(const nj_values *values)
{
    return values->kept_bytes;
}

size_t nj_values_fresh_bytes(const nj_values *values)
{
    return all_bytes(values) - values->kept_bytes;
}

void nj_values_end_restoring(nj_values *values)
{
    values->kept_bytes = all_bytes(values);
}

void nj_holder_join(nj_holder *holder, nj_values *values)
{
    if (!values || !values->symbols.reclaims) return;
    pthread_mutex_lock(&values->holder_lock);
    holder->values = values;
    holder->link = &values->holders;
    holder->next = values->holders;
    if (holder->next) holder->next->link = &holder->next;
    values->holders = holder;
    pthread_mutex_unlock(&values->holder_lock);
}

void nj_holder_leave(nj_holder *holder)
{
    nj_values *values = holder->values;
    if (!values) return;
    pthread_mutex_lock(&values->holder_lock);
    *holder->link = holder->next;
    if (holder->next) holder->next->link = holder->link;
    holder->values = NULL;
    pthread_mutex_unlock(&values->holder_lock);
}

static nj_status make_set(nj_ctx *cx, const nj_interner *interner, nj_id_set *set)
{
    set->limit = nj_interner_limit(interner);
    set->bits = nj_alloc_zeroed(cx, set->limit / 64, sizeof *set->bits);
    return set->bits ? NJ_OK : NJ_NOMEM;
}

static void ask_holders(nj_ctx *cx, nj_census *census)
{
    for (nj_holder *holder = census->values->holders; holder; holder = holder->next) holder->mark(cx, holder, census);
}

nj_status nj_census_begin(nj_ctx *cx, nj_values *values, nj_census *census)
{
    *census = (nj_census){.values = values};
    NJ_TRY(make_set(cx, &values->symbols, &census->symbols));
    NJ_TRY(make_set(cx, &values->records, &census->records));
    pthread_mutex_lock(&values->holder_lock);
    ask_holders(cx, census);
    if (census->distrusts_kinds) ask_holders(cx, census); /* for those that came before the one that said so */
    pthread_mutex_unlock(&values->holder_lock);
    return NJ_OK;
}

void nj_census_clear(nj_ctx *cx, nj_census *census)
{
    nj_free(cx, census->symbols.bits);
    nj_free(cx, census->records.bits);
    *census = (nj_census){0};
}

/* The id that a cast made this key from, if it was an unsigned number or a float. */
static nj_key id_behind(const nj_census *census, nj_kind kind, nj_key key)
{
    if (kind == NJ_UNSIGNED) return (nj_key)nj_unsigned_of_key(key);
    if (kind != NJ_FLOAT || census->values->word_bits == 64) return key;
    float narrow = (float)nj_float_of_key(key);
    uint32_t bits = 0;
    memcpy(&bits, &narrow, sizeof bits);
    return bits;
}

void nj_mark_key(nj_census *census, nj_kind kind, nj_key key)
{
    key = id_behind(census, kind, key);
    if (nj_may_be_id(census, kind, NJ_SYMBOL)) nj_id_set_add(&census->symbols, key);
    if (nj_may_be_id(census, kind, NJ_RECORD)) nj_id_set_add(&census->records, key);
}

static void drop_absent(const nj_interner *interner, const nj_id_set *set)
{
    for (uint64_t first = 0; first < set->limit; first += 64) {
        const nj_page *page = nj_interner_page(interner, first);
        unsigned place = first % NJ_PAGE_IDS, used = page->used;
        uint64_t *word = &set->bits[first / 64];
        if (page->hole_count) *word &= ~nj_notes_of(page)->holes[place / 64];
        if (used < place + 64) *word &= used > place ? (UINT64_C(1) << (used - place)) - 1 : 0;
    }
    if (set->limit) set->bits[0] &= UINT64_MAX << interner->first_id;
}

typedef NJ_VEC(uint32_t) id_stack;

static nj_status reach_record(nj_ctx *cx, nj_census *census, nj_key key, id_stack *stack)
{
    if (nj_id_set_has(&census->records, key) || !nj_interner_checked_page(&census->values->records, key)) return NJ_OK;
    nj_id_set_add(&census->records, key);
    return NJ_PUSH(cx, *stack, (uint32_t)key);
}

/* Any field is taken for a symbol. That keeps a few that are dead, but they lead no further. */
static nj_status trace(nj_ctx *cx, nj_census *census, uint64_t record, id_stack *stack)
{
    const nj_page *page = nj_interner_page(&census->values->records, record);
    const nj_key *fields = nj_page_words(page, record);
    nj_links links = census->distrusts_kinds ? UINT8_MAX : nj_notes_of(page)->links[record % NJ_PAGE_IDS];
    for (unsigned field = 0; field < page->width; field++) {
        for (nj_kind kind = NJ_NUMBER; kind <= (census->distrusts_kinds ? NJ_FLOAT : NJ_NUMBER); kind++) {
            nj_key id = id_behind(census, kind, fields[field]);
            nj_id_set_add(&census->symbols, id);
            if (links & nj_link(field, NJ_RECORD)) NJ_TRY(reach_record(cx, census, id, stack));
        }
    }
    return NJ_OK;
}

static void mark_numbered(nj_census *census)
{
    for (nj_ord_table table = 0; table < NJ_ORD_TABLES; table++) {
        const nj_ordinals *ordinals = &census->values->ordinals[table];
        for (size_t id = 0; id < ordinals->count; id++)
            if (ordinals->items[id])
                nj_id_set_add(table == NJ_ORD_SYMBOLS ? &census->symbols : &census->records, (nj_key)id);
    }
}

nj_status nj_census_finish(nj_ctx *cx, nj_census *census)
{
    id_stack stack = {0};
    nj_status rc = NJ_OK;
    if (census->keeps_numbered) mark_numbered(census);
    drop_absent(&census->values->records, &census->records);
    for (uint64_t first = 0; first < census->records.limit; first += 64) {
        for (uint64_t word = census->records.bits[first / 64]; word && rc == NJ_OK; word &= word - 1) {
            rc = trace(cx, census, first + (unsigned)__builtin_ctzll(word), &stack);
            while (stack.count && rc == NJ_OK) rc = trace(cx, census, stack.items[--stack.count], &stack);
        }
    }
    drop_absent(&census->values->symbols, &census->symbols);
    NJ_VEC_CLEAR(cx, stack);
    return rc;
}

static nj_status sweep_kind(nj_ctx *cx, nj_values *values, nj_kind kind, const nj_id_set *kept)
{
    NJ_TRY(nj_interner_sweep(cx, nj_interner_of(values, kind), kept->bits));
    for (nj_ord_table table = 0; table < NJ_ORD_TABLES; table++) {
        nj_ordinals *ordinals = &values->ordinals[table];
        for (size_t id = 0; nj_ord_kind(table) == kind && id < ordinals->count; id++)
            if (!nj_id_set_has(kept, (nj_key)id)) ordinals->items[id] = 0;
    }
    for (size_t i = 0; i < NJ_MAX_WORKERS; i++) {
        nj_value_worker *worker = values->workers[i];
        if (worker && kind == NJ_SYMBOL) worker->symbols = (nj_cluster){0};
        if (worker && kind == NJ_RECORD) worker->record_pages.count = 0;
    }
    return NJ_OK;
}

static nj_status sweep_texts(nj_ctx *cx, nj_values *values, const nj_id_set *kept)
{
    nj_text_sweep sweep;
    NJ_TRY(nj_text_sweep_begin(cx, &values->texts, &sweep));
    for (uint64_t first = 0; first < kept->limit; first += 64) {
        nj_key ids[64];
        nj_slice texts[64];
        size_t count = 0;
        for (uint64_t word = kept->bits[first / 64]; word; word &= word - 1)
            ids[count++] = (nj_key)first + __builtin_ctzll(word);
        nj_symbols_text(values, ids, count, texts, 1);
        for (size_t i = 0; i < count; i++)
            nj_text_sweep_keep(&sweep, texts[i].text - sizeof(uint32_t), sizeof(uint32_t) + texts[i].length + 1);
    }
    nj_text_sweep_end(cx, &sweep);
    for (size_t i = 0; i < NJ_MAX_WORKERS; i++)
        if (values->workers[i]) values->workers[i]->room = (nj_text_room){0};
    return NJ_OK;
}

/* Records go first, so that a failure leaves none whose symbols are gone. */
nj_status nj_values_sweep(nj_ctx *cx, const nj_census *census)
{
    nj_values *values = census->values;
    nj_status rc = sweep_kind(cx, values, NJ_RECORD, &census->records);
    if (rc == NJ_OK) rc = sweep_kind(cx, values, NJ_SYMBOL, &census->symbols);
    if (rc == NJ_OK) rc = sweep_texts(cx, values, &census->symbols);
    values->kept_bytes = all_bytes(values);
    return rc;
}
