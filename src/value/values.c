#include "value/replica.h"
#include "value/tables.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    GROUP_ROWS = 128,       /* probes whose cache misses overlap */
    CACHED_SLOTS = 1 << 14, /* a table this small is not worth prefetching from */
    CACHE_LINE_BYTES = 64
};

nj_status nj_values_new(nj_ctx *cx, unsigned word_bits, nj_values **out)
{
    nj_values *values = nj_alloc_zeroed(cx, 1, sizeof *values);
    if (!values) return NJ_NOMEM;
    values->word_bits = word_bits;
    nj_interner_init(&values->symbols, 0);
    nj_interner_init(&values->records, NJ_NIL + 1);
    nj_texts_init(&values->texts);
    pthread_mutex_init(&values->holder_lock, NULL);
    *out = values;
    return NJ_OK;
}

void nj_values_free(nj_ctx *cx, nj_values *values)
{
    if (!values) return;
    for (size_t i = 0; i < NJ_MAX_WORKERS; i++) {
        nj_value_worker *worker = values->workers[i];
        if (!worker) continue;
        NJ_VEC_CLEAR(cx, worker->record_pages);
        nj_free(cx, worker);
    }
    nj_interner_clear(cx, &values->symbols);
    nj_interner_clear(cx, &values->records);
    nj_texts_clear(cx, &values->texts);
    while (values->holders) nj_holder_leave(values->holders);
    pthread_mutex_destroy(&values->holder_lock);
    for (unsigned table = 0; table < NJ_ORD_TABLES; table++) NJ_VEC_CLEAR(cx, values->ordinals[table]);
    NJ_VEC_CLEAR(cx, values->numbered_records);
    nj_free(cx, values);
}

unsigned nj_values_word_bits(const nj_values *values)
{
    return values->word_bits;
}

static const nj_type *const primitive_types[] = {
    &(const nj_type){.kind = NJ_NUMBER, .name = "number"}, &(const nj_type){.kind = NJ_UNSIGNED, .name = "unsigned"},
    &(const nj_type){.kind = NJ_FLOAT, .name = "float"}, &(const nj_type){.kind = NJ_SYMBOL, .name = "symbol"}};

const nj_type *nj_primitive_type(nj_kind kind)
{
    return primitive_types[kind];
}

size_t nj_values_id_limit(const nj_values *values, nj_kind kind)
{
    return NJ_MAX(nj_interner_limit(nj_interner_of(values, kind)), NJ_NIL + 1);
}

static nj_value_worker *own_worker(nj_ctx *cx, nj_values *values)
{
    nj_value_worker **worker = &values->workers[cx->worker];
    if (!*worker) *worker = nj_alloc_zeroed(cx, 1, sizeof **worker);
    return *worker;
}

static void prefetch_slots(const nj_interner *interner, const uint32_t *hashes, size_t count)
{
    for (size_t i = 0; i < count; i++) __builtin_prefetch(&interner->slots[nj_interner_home(interner, hashes[i])]);
}

/* Symbols */

typedef struct symbol_batch {
    const nj_slice *texts;
    nj_texts *store;
    nj_text_room *room;
} symbol_batch;

static const char *text_address(const nj_key *words)
{
    const char *text = NULL;
    memcpy(&text, words, sizeof text);
    return text;
}

static nj_slice stored_text(const nj_key *words)
{
    const char *text = text_address(words);
    uint32_t length = 0;
    memcpy(&length, text - sizeof length, sizeof length);
    return (nj_slice){text, length};
}

static bool same_text(nj_slice a, nj_slice b)
{
    return a.length == b.length && (!a.length || memcmp(a.text, b.text, a.length) == 0);
}

static inline bool symbol_equals(const nj_probe *probe, size_t row, const nj_key *words)
{
    const symbol_batch *batch = probe->contents;
    return same_text(batch->texts[row], stored_text(words));
}

static inline nj_status store_symbol(nj_ctx *cx, const nj_probe *probe, size_t row, nj_key *words)
{
    const symbol_batch *batch = probe->contents;
    nj_text_room *room = batch->room;
    nj_slice source = batch->texts[row];
    if (source.length > INT32_MAX) return nj_fail(cx, NJ_INVALID, "symbol-too-long", "a symbol is longer than 2 GiB");
    uint32_t length = (uint32_t)source.length;
    size_t bytes = sizeof length + length + 1;
    if (bytes > room->bytes) NJ_TRY(nj_texts_find_room(cx, batch->store, room, bytes));
    char *text = room->next + sizeof length;
    memcpy(room->next, &length, sizeof length);
    if (length) memcpy(text, source.text, length);
    text[length] = '\0';
    room->next += bytes;
    room->bytes -= bytes;
    memcpy(words, &text, sizeof text);
    return NJ_OK;
}

static inline void prefetch_text(const nj_key *words)
{
    const char *start = text_address(words) - sizeof(uint32_t);
    __builtin_prefetch(start);
    __builtin_prefetch(start + CACHE_LINE_BYTES);
}

/* A hit reads a slot, a page and the text, each found through the one before. */
static void prefetch_symbols(const nj_interner *interner, const uint32_t *hashes, size_t count)
{
    const nj_key *guesses[GROUP_ROWS];
    size_t guess_count = 0;
    prefetch_slots(interner, hashes, count);
    for (size_t i = 0; i < count; i++) {
        const nj_key *words = nj_interner_guess(interner, hashes[i]);
        if (!words) continue;
        __builtin_prefetch(words);
        guesses[guess_count++] = words;
    }
    for (size_t i = 0; i < guess_count; i++) prefetch_text(guesses[i]);
}

/* Without a cluster it adds none, and gives NJ_WISHED for those that are missing. */
static nj_status intern_symbol_group(nj_ctx *cx, nj_interner *interner, nj_cluster *cluster, symbol_batch batch,
                                     size_t count, nj_key *out)
{
    /* Files are often grouped by a column, so only a text that differs from the one above is looked up. */
    uint32_t hashes[GROUP_ROWS];
    size_t rows[GROUP_ROWS + 1], run_count = 0;
    for (size_t row = 0; row < count; row++) {
        if (row && same_text(batch.texts[row], batch.texts[row - 1])) continue;
        hashes[run_count] = (uint32_t)(XXH3_64bits(batch.texts[row].text, batch.texts[row].length) >> 32);
        rows[run_count++] = row;
    }
    rows[run_count] = count;

    NJ_TRY(nj_interner_enter(cx, interner, run_count));
    if (run_count > 1 && interner->slot_count > CACHED_SLOTS) prefetch_symbols(interner, hashes, run_count);
    nj_probe probe = {.contents = &batch, .width = 1, .page = cluster ? &cluster->page : NULL};
    nj_status rc = NJ_OK;
    for (size_t run = 0; run < run_count && rc == NJ_OK; run++) {
        nj_key id = NJ_WISHED;
        rc = nj_interner_probe(cx, interner, &probe, symbol_equals, store_symbol, rows[run], hashes[run], &id);
        for (size_t row = rows[run]; row < rows[run + 1]; row++) out[row] = id;
    }
    nj_interner_leave(interner, run_count - probe.added);
    return rc;
}

static nj_status wish_for_symbols(nj_ctx *cx, nj_values *values, nj_cluster *cluster, const nj_slice *texts,
                                  size_t count, nj_key *out)
{
    nj_slice missing[GROUP_ROWS];
    nj_key ids[GROUP_ROWS];
    size_t missing_count = 0;
    NJ_TRY(intern_symbol_group(cx, &values->symbols, NULL, (symbol_batch){.texts = texts}, count, out));
    for (size_t row = 0; row < count; row++)
        if (out[row] == NJ_WISHED) missing[missing_count++] = texts[row];
    NJ_TRY(nj_symbols_intern(cx, values->wishes, cluster, missing, missing_count, ids));
    for (size_t row = count; missing_count && row-- > 0;)
        if (out[row] == NJ_WISHED) out[row] += ids[--missing_count];
    return NJ_OK;
}

nj_status nj_symbols_intern(nj_ctx *cx, nj_values *values, nj_cluster *cluster, const nj_slice *texts, size_t count,
                            nj_key *out)
{
    nj_value_worker *worker = own_worker(cx, values);
    if (!worker) return NJ_NOMEM;
    for (size_t at = 0; at < count; at += GROUP_ROWS) {
        size_t rows = NJ_MIN(count - at, GROUP_ROWS);
        NJ_TRY(values->wishes
                   ? wish_for_symbols(cx, values, cluster, texts + at, rows, out + at)
                   : intern_symbol_group(cx, &values->symbols, cluster ? cluster : &worker->symbols,
                                         (symbol_batch){texts + at, &values->texts, &worker->room}, rows, out + at));
    }
    return NJ_OK;
}

nj_status nj_symbol_intern(nj_ctx *cx, nj_values *values, const char *text, size_t length, nj_key *out)
{
    return nj_symbols_intern(cx, values, NULL, &(nj_slice){text, length}, 1, out);
}

bool nj_symbol_exists(const nj_values *values, nj_key key)
{
    return nj_interner_checked_page(&values->symbols, key) != NULL;
}

const char *nj_symbol_text(const nj_values *values, nj_key symbol, size_t *length)
{
    const nj_page *page = nj_interner_checked_page(&values->symbols, symbol);
    nj_slice stored = page ? stored_text(nj_page_words(page, (uint64_t)symbol)) : (nj_slice){"", 0};
    if (length) *length = stored.length;
    return stored.text;
}

void nj_symbol_texts(const nj_values *values, const nj_key *symbols, size_t count, nj_string *out)
{
    for (size_t i = 0; i < count; i++) {
        const nj_page *page = nj_interner_checked_page(&values->symbols, symbols[i]);
        __builtin_prefetch(out[i].bytes = page ? (const char *)nj_page_words(page, (uint64_t)symbols[i]) : NULL);
    }
    for (size_t i = 0; i < count; i++)
        if (out[i].bytes) __builtin_prefetch(text_address((const nj_key *)out[i].bytes) - sizeof(uint32_t));
    for (size_t i = 0; i < count; i++) {
        const nj_slice stored = out[i].bytes ? stored_text((const nj_key *)out[i].bytes) : (nj_slice){"", 0};
        out[i] = (nj_string){stored.text, stored.length};
    }
}

static const nj_key *symbol_words(const nj_values *values, nj_key symbol)
{
    return &nj_interner_page(&values->symbols, (uint64_t)symbol)->words[(uint64_t)symbol % NJ_PAGE_IDS];
}

void nj_symbols_text(const nj_values *values, const nj_key *symbols, size_t count, nj_slice *out, size_t out_stride)
{
    for (size_t i = 0; i < count; i++) __builtin_prefetch(symbol_words(values, symbols[i]));
    for (size_t i = 0; i < count; i++) prefetch_text(symbol_words(values, symbols[i]));
    for (size_t i = 0; i < count; i++) out[i * out_stride] = stored_text(symbol_words(values, symbols[i]));
}

/* Records */

static inline bool record_equals(const nj_probe *probe, size_t row, const nj_key *words)
{
    const nj_key *const *columns = probe->contents;
    for (unsigned field = 0; field < probe->width; field++)
        if (columns[field][row] != words[field]) return false;
    return true;
}

static inline nj_status store_record(nj_ctx *cx, const nj_probe *probe, size_t row, nj_key *words)
{
    (void)cx;
    const nj_key *const *columns = probe->contents;
    for (unsigned field = 0; field < probe->width; field++) words[field] = columns[field][row];
    return NJ_OK;
}

static void hash_records(const nj_probe *probe, size_t first_row, size_t count, uint32_t *hashes)
{
    const nj_key *const *columns = probe->contents;
    for (size_t i = 0; i < count; i++) {
        uint64_t hash = probe->width;
        for (unsigned field = 0; field < probe->width; field++) {
            hash = (hash ^ (uint64_t)columns[field][first_row + i]) * XXH_PRIME64_1;
            hash ^= hash >> 32;
        }
        hashes[i] = (uint32_t)(hash * XXH_PRIME64_2 >> 32);
    }
}

static nj_status probe_records(nj_ctx *cx, nj_interner *interner, nj_probe probe, size_t row_count, nj_key *out)
{
    nj_status rc = NJ_OK;
    for (size_t at = 0; at < row_count && rc == NJ_OK; at += GROUP_ROWS) {
        uint32_t hashes[GROUP_ROWS];
        size_t count = NJ_MIN(row_count - at, GROUP_ROWS), room = probe.page ? count : 0;
        hash_records(&probe, at, count, hashes);
        NJ_TRY(nj_interner_enter(cx, interner, room));
        if (count > 1 && interner->slot_count > CACHED_SLOTS) {
            prefetch_slots(interner, hashes, count);
            for (size_t i = 0; i < count; i++) __builtin_prefetch(nj_interner_guess(interner, hashes[i]));
        }
        probe.added = 0;
        for (size_t i = 0; i < count && rc == NJ_OK; i++)
            rc = nj_interner_probe(cx, interner, &probe, record_equals, store_record, at + i, hashes[i], &out[at + i]);
        nj_interner_leave(interner, room - probe.added);
    }
    return rc;
}

static void add_links(const nj_interner *interner, nj_key record, nj_links links)
{
    _Atomic nj_links *known = &nj_notes_of(nj_interner_page(interner, (uint64_t)record))->links[record % NJ_PAGE_IDS];
    if (links & ~atomic_load_explicit(known, memory_order_relaxed)) *known |= links;
}

nj_links nj_links_of(const nj_type *type, const nj_branch *branch)
{
    nj_links links = 0;
    for (unsigned i = 0; i < branch->field_count; i++) links |= nj_link(type->is_adt + i, branch->fields[i].type->kind);
    return links;
}

nj_status nj_records_intern(nj_ctx *cx, nj_values *values, unsigned field_count, const nj_key *const *columns,
                            size_t row_count, nj_key *out)
{
    return nj_records_intern_linked(cx, values, field_count, UINT8_MAX, columns, row_count, out);
}

static nj_status wish_for_records(nj_ctx *cx, nj_values *values, unsigned field_count, const nj_key *const *columns,
                                  size_t row_count, nj_key *out)
{
    nj_records_find(values, field_count, columns, row_count, out);
    const nj_key **rest = nj_alloc(cx, field_count + 1, sizeof *rest);
    nj_status rc = rest ? NJ_OK : NJ_NOMEM;
    for (size_t from = 0, to = 0; from < row_count && rc == NJ_OK; from = ++to) {
        while (to < row_count && out[to] == NJ_NIL) to++;
        if (to == from) continue;
        for (unsigned field = 0; field < field_count; field++) rest[field] = columns[field] + from;
        rc = nj_records_intern(cx, values->wishes, field_count, rest, to - from, out + from);
        for (size_t row = from; row < to; row++) out[row] += NJ_WISHED;
    }
    nj_free(cx, rest);
    return rc;
}

nj_status nj_records_intern_linked(nj_ctx *cx, nj_values *values, unsigned field_count, nj_links links,
                                   const nj_key *const *columns, size_t row_count, nj_key *out)
{
    if (values->wishes) return wish_for_records(cx, values, field_count, columns, row_count, out);
    nj_value_worker *worker = own_worker(cx, values);
    if (!worker) return NJ_NOMEM;
    while (worker->record_pages.count <= field_count) NJ_TRY(NJ_PUSH(cx, worker->record_pages, NULL));
    nj_probe probe = {.contents = columns, .width = field_count, .page = &worker->record_pages.items[field_count]};
    NJ_TRY(probe_records(cx, &values->records, probe, row_count, out));
    if (!values->records.reclaims || !links) return NJ_OK;
    for (size_t row = 0; row < row_count; row++) add_links(&values->records, out[row], links);
    return NJ_OK;
}

nj_status nj_records_intern_into(nj_ctx *cx, nj_values *values, nj_page *page, const nj_key *const *columns,
                                 size_t row_count, nj_key *out)
{
    nj_probe probe = {.contents = columns, .width = page->width, .page = &page};
    return probe_records(cx, &values->records, probe, row_count, out);
}

void nj_records_find(const nj_values *values, unsigned field_count, const nj_key *const *columns, size_t row_count,
                     nj_key *out)
{
    for (size_t row = 0; row < row_count; row++) out[row] = NJ_NIL;
    if (!nj_interner_limit(&values->records)) return;
    /* A probe that adds nothing changes only the lock, and cannot fail. */
    probe_records(NULL, (nj_interner *)&values->records, (nj_probe){.contents = columns, .width = field_count},
                  row_count, out);
}

const nj_key *nj_record_fields(const nj_values *values, nj_key record, unsigned field_count)
{
    const nj_page *page = nj_interner_checked_page(&values->records, record);
    return page && page->width == field_count ? nj_page_words(page, (uint64_t)record) : NULL;
}

const nj_branch *nj_value_unpack(const nj_values *values, const nj_type *type, nj_key key, const nj_key **fields)
{
    *fields = NULL;
    if (type->kind != NJ_RECORD)
        return type->is_adt && (uint64_t)key < type->branch_count ? &type->branches[key] : NULL;
    const nj_page *page = nj_interner_checked_page(&values->records, key);
    if (!page || page->width < type->is_adt) return NULL;
    const nj_key *words = nj_page_words(page, (uint64_t)key);
    uint64_t branch = type->is_adt ? (uint64_t)words[0] : 0;
    if (branch >= type->branch_count || page->width != type->is_adt + type->branches[branch].field_count) return NULL;
    *fields = words + type->is_adt;
    return &type->branches[branch];
}
