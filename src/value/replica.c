#include "value/replica.h"

#include "value/tables.h"

/* Followed by each record's fields; or by each symbol's length and then their texts. */
typedef struct page_head {
    uint32_t kind, width, first_id, count;
    uint64_t bytes; /* that follow, a multiple of 8 */
} page_head;

static const nj_kind kinds[] = {NJ_SYMBOL, NJ_RECORD};

void nj_values_freeze(nj_values *values, nj_values *wishes)
{
    values->wishes = wishes;
}

nj_value_mark nj_values_close_pages(nj_values *values)
{
    for (size_t i = 0; i < NJ_MAX_WORKERS; i++) {
        nj_value_worker *worker = values->workers[i];
        if (!worker) continue;
        worker->symbols.page = NULL;
        worker->record_pages.count = 0;
    }
    return (nj_value_mark){{values->symbols.page_count, values->records.page_count}};
}

static nj_status write_symbols(nj_ctx *cx, const nj_values *values, const page_head *head, nj_text *out)
{
    nj_slice texts[NJ_PAGE_IDS];
    uint32_t lengths[NJ_PAGE_IDS];
    for (uint32_t i = 0; i < head->count; i++) {
        texts[i].text = nj_symbol_text(values, head->first_id + i, &texts[i].length);
        lengths[i] = (uint32_t)texts[i].length;
    }
    NJ_TRY(nj_text_append(cx, out, (const char *)lengths, head->count * sizeof *lengths));
    for (uint32_t i = 0; i < head->count; i++) NJ_TRY(nj_text_append(cx, out, texts[i].text, texts[i].length));
    return nj_text_append(cx, out, "\0\0\0\0\0\0\0", -out->count % 8);
}

static nj_status write_page(nj_ctx *cx, const nj_values *values, nj_kind kind, size_t number, nj_text *out)
{
    const nj_interner *interner = nj_interner_of(values, kind);
    const nj_page *page = nj_interner_page(interner, number * NJ_PAGE_IDS);
    uint32_t first_id = NJ_MAX(page->first_id, interner->first_id);
    page_head head = {kind, page->width, first_id, page->first_id + page->used - first_id, 0};
    size_t start = out->count;
    NJ_TRY(nj_text_append(cx, out, (const char *)&head, sizeof head));
    NJ_TRY(kind == NJ_SYMBOL ? write_symbols(cx, values, &head, out)
                             : nj_text_append(cx, out, (const char *)nj_page_words(page, first_id),
                                              (size_t)head.count * head.width * sizeof(nj_key)));
    head.bytes = out->count - start - sizeof head;
    memcpy(out->items + start, &head, sizeof head);
    return NJ_OK;
}

nj_status nj_values_write_pages(nj_ctx *cx, const nj_values *values, nj_value_mark *mark, size_t bytes, nj_text *out,
                                bool *has_more)
{
    for (size_t k = 0; k < NJ_COUNT(kinds); k++)
        for (; mark->pages[k] < nj_interner_of(values, kinds[k])->page_count; mark->pages[k]++) {
            if ((*has_more = out->count >= bytes)) return NJ_OK;
            NJ_TRY(write_page(cx, values, kinds[k], mark->pages[k], out));
        }
    *has_more = false;
    return NJ_OK;
}

static nj_status read_symbols(nj_ctx *cx, nj_values *values, const page_head *head, nj_cluster *cluster, nj_key *out)
{
    nj_slice texts[NJ_PAGE_IDS];
    const uint32_t *lengths = (const uint32_t *)(head + 1);
    const char *text = (const char *)(lengths + head->count);
    for (uint32_t i = 0; i < head->count; text += lengths[i++]) texts[i] = (nj_slice){text, lengths[i]};
    return nj_symbols_intern(cx, values, cluster, texts, head->count, out);
}

/* As columns of one row. */
static void point_at_fields(const page_head *head, uint32_t record, const nj_key **columns)
{
    for (uint32_t field = 0; field < head->width; field++)
        columns[field] = (const nj_key *)(head + 1) + (size_t)record * head->width + field;
}

static const page_head *next_page(const page_head *head)
{
    return (const page_head *)((const char *)(head + 1) + head->bytes);
}

static nj_status mirror_page(nj_ctx *cx, nj_values *values, const page_head *head)
{
    nj_key keys[NJ_PAGE_IDS];
    nj_page *page = NULL;
    NJ_TRY(nj_interner_add_page(cx, nj_interner_of(values, head->kind), head->width, &page));
    if (head->kind == NJ_SYMBOL) return read_symbols(cx, values, head, &(nj_cluster){page}, keys);
    const nj_key **columns = nj_alloc(cx, head->width + 1, sizeof *columns);
    nj_status rc = columns ? NJ_OK : NJ_NOMEM;
    for (uint32_t i = 0; i < head->count && rc == NJ_OK; i++) {
        point_at_fields(head, i, columns);
        rc = nj_records_intern_into(cx, values, page, columns, 1, keys);
    }
    nj_free(cx, columns);
    return rc;
}

nj_status nj_values_mirror(nj_ctx *cx, nj_values *values, nj_slice pages)
{
    for (const page_head *head = (const page_head *)pages.text; (const char *)head < pages.text + pages.length;
         head = next_page(head))
        NJ_TRY(mirror_page(cx, values, head));
    return NJ_OK;
}

static bool may_be_wish(nj_key key)
{
    return key >= NJ_WISHED && key < NJ_WISHED / 2;
}

static nj_status grant_records(nj_ctx *cx, nj_values *values, const page_head *head, bool grants_all, uint64_t *count)
{
    nj_key *fields = nj_alloc(cx, (size_t)head->width * NJ_PAGE_IDS + 1, sizeof *fields), keys[NJ_PAGE_IDS];
    const nj_key **columns = nj_alloc(cx, head->width + 1, sizeof *columns), *row = (const nj_key *)(head + 1);
    size_t kept = 0;
    nj_status rc = fields && columns ? NJ_OK : NJ_NOMEM;
    for (uint32_t i = 0; i < head->count && rc == NJ_OK; i++, row += head->width) {
        bool waits = false;
        for (size_t field = 0; field < head->width; field++) {
            columns[field] = fields + field * NJ_PAGE_IDS;
            waits |= may_be_wish(fields[field * NJ_PAGE_IDS + kept] = row[field]);
        }
        kept += grants_all || !waits;
    }
    if (rc == NJ_OK && kept) rc = nj_records_intern(cx, values, head->width, columns, kept, keys);
    *count += kept;
    nj_free(cx, fields);
    nj_free(cx, columns);
    return rc;
}

nj_status nj_values_grant(nj_ctx *cx, nj_values *values, nj_slice pages, bool grants_all, nj_granted *symbols,
                          uint64_t *count)
{
    nj_key keys[NJ_PAGE_IDS];
    for (const page_head *head = (const page_head *)pages.text; (const char *)head < pages.text + pages.length;
         head = next_page(head)) {
        if (head->kind == NJ_RECORD) {
            NJ_TRY(grant_records(cx, values, head, grants_all, count));
            continue;
        }
        if (symbols) NJ_TRY(NJ_RESERVE(cx, *symbols, (size_t)head->first_id + NJ_PAGE_IDS));
        NJ_TRY(read_symbols(cx, values, head, NULL, symbols ? symbols->items + head->first_id : keys));
        *count += head->count;
    }
    return NJ_OK;
}

/* For each table: the first key and the number of entries, and then those. */
nj_status nj_ord_write_news(nj_ctx *cx, nj_values *values, nj_text *out)
{
    for (unsigned table = 0; table < NJ_ORD_TABLES; table++) {
        const nj_ordinals *ordinals = &values->ordinals[table];
        uint32_t first = (uint32_t)values->settled_ordinals[table],
                 extent[] = {first, (uint32_t)ordinals->count - first};
        NJ_TRY(nj_text_append(cx, out, (const char *)extent, sizeof extent));
        if (extent[1]) NJ_TRY(nj_text_append(cx, out, (const char *)(ordinals->items + first), 4 * (size_t)extent[1]));
        values->settled_ordinals[table] = ordinals->count;
    }
    return NJ_OK;
}

nj_status nj_ord_mirror(nj_ctx *cx, nj_values *values, nj_slice news)
{
    const uint32_t *at = (const uint32_t *)news.text;
    for (unsigned table = 0; table < NJ_ORD_TABLES; table++, at += 2 + at[1])
        for (uint32_t i = 0; i < at[1]; i++)
            if (at[2 + i]) NJ_TRY(nj_ord_restore(cx, values, table, at[0] + i, at[2 + i]));
    return NJ_OK;
}
