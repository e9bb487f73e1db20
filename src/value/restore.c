#include "value/tables.h"

unsigned nj_record_field_count(const nj_values *values, nj_key record)
{
    return nj_interner_page(&values->records, (uint64_t)record)->width;
}

nj_links nj_record_links(const nj_values *values, nj_key record)
{
    return nj_notes_of(nj_interner_page(&values->records, (uint64_t)record))->links[record % NJ_PAGE_IDS];
}

bool nj_values_are_empty(const nj_values *values)
{
    return !nj_interner_limit(&values->symbols) && !nj_interner_limit(&values->records);
}

nj_status nj_values_expect(nj_ctx *cx, nj_values *values, nj_kind kind, size_t page_count, size_t id_count)
{
    return nj_interner_expect(cx, nj_interner_of(values, kind), page_count, id_count);
}

size_t nj_page_ids_list(const nj_page_ids *ids, nj_key *out)
{
    size_t count = 0;
    for (size_t word = 0; word < NJ_PAGE_WORDS; word++)
        for (uint64_t bits = ids->present[word]; bits; bits &= bits - 1)
            out[count++] = (nj_key)(ids->number * NJ_PAGE_IDS + 64 * word) + __builtin_ctzll(bits);
    return count;
}

/* A value that came twice took no place the second time. */
static nj_status close_page(nj_ctx *cx, const nj_interner *interner, nj_page *page, const nj_page_ids *ids,
                            nj_status rc)
{
    if (rc == NJ_OK && page->hole_count) rc = nj_fail(cx, NJ_INVALID, "bad-value", "a value has two ids");
    nj_interner_close_page(interner, page, ids->present);
    return rc;
}

nj_status nj_symbols_restore(nj_ctx *cx, nj_values *values, const nj_page_ids *ids, const nj_slice *texts)
{
    nj_cluster cluster = {0};
    nj_key keys[NJ_PAGE_IDS];
    NJ_TRY(nj_interner_open_page(cx, &values->symbols, ids->number, 1, ids->present, &cluster.page));
    nj_status rc = nj_symbols_intern(cx, values, &cluster, texts, nj_page_ids_count(ids), keys);
    return close_page(cx, &values->symbols, cluster.page, ids, rc);
}

nj_status nj_records_restore(nj_ctx *cx, nj_values *values, const nj_page_ids *ids, unsigned field_count,
                             const nj_key *const *columns, const nj_links *links)
{
    nj_page *page = NULL;
    nj_key keys[NJ_PAGE_IDS];
    size_t count = nj_page_ids_count(ids);
    NJ_TRY(nj_interner_open_page(cx, &values->records, ids->number, field_count, ids->present, &page));
    nj_status rc = nj_records_intern_into(cx, values, page, columns, count, keys);
    for (size_t i = 0; i < count && rc == NJ_OK; i++)
        atomic_store_explicit(&nj_notes_of(page)->links[keys[i] % NJ_PAGE_IDS], links[i], memory_order_relaxed);
    return close_page(cx, &values->records, page, ids, rc);
}
