#include "state/value_frames.h"

#include "value/restore.h"

enum { MOST_PAGES = INT32_MAX / NJ_PAGE_IDS };

static const nj_id_set *ids_of(const nj_census *census, nj_kind kind)
{
    return kind == NJ_SYMBOL ? &census->symbols : &census->records;
}

void nj_put_value_counts(nj_encoder *out, const nj_census *census)
{
    nj_put_number(out, nj_ord_is_tracked(census->values));
    for (nj_kind kind = NJ_SYMBOL; kind <= NJ_RECORD; kind++) {
        const nj_id_set *ids = ids_of(census, kind);
        uint64_t count = 0, page_count = 0;
        for (uint64_t word = 0; word < ids->limit / 64; word++) {
            count += (uint64_t)__builtin_popcountll(ids->bits[word]);
            if (ids->bits[word]) page_count = word / NJ_PAGE_WORDS + 1;
        }
        nj_put_number(out, page_count);
        nj_put_number(out, count);
    }
}

nj_status nj_get_value_counts(nj_ctx *cx, nj_decoder *in, uint64_t file_bytes, nj_values *values)
{
    if (nj_get_at_most(in, 1)) NJ_TRY(nj_ord_track(cx, values));
    for (nj_kind kind = NJ_SYMBOL; kind <= NJ_RECORD; kind++) {
        size_t page_count = nj_get_at_most(in, MOST_PAGES);
        size_t count = nj_get_at_most(in, NJ_MIN(page_count * NJ_PAGE_IDS, file_bytes));
        NJ_TRY(nj_values_expect(cx, values, kind, page_count, count));
    }
    return NJ_OK;
}

static void put_symbols(nj_encoder *out, const nj_values *values, const nj_key *ids, size_t count)
{
    nj_slice texts[NJ_PAGE_IDS];
    nj_symbols_text(values, ids, count, texts, 1);
    for (size_t i = 0; i < count; i++) nj_put_string(out, texts[i].text, texts[i].length);
}

static void put_records(nj_encoder *out, const nj_values *values, const nj_key *ids, size_t count)
{
    unsigned field_count = nj_record_field_count(values, ids[0]);
    nj_put_number(out, field_count);
    for (size_t i = 0; i < count; i++) {
        const nj_key *fields = nj_record_fields(values, ids[i], field_count);
        nj_put_number(out, nj_record_links(values, ids[i]));
        for (unsigned field = 0; field < field_count; field++) nj_put_number(out, nj_zigzag(fields[field]));
    }
}

static nj_status write_pages(nj_image_writer *writer, const nj_census *census, nj_kind kind)
{
    const nj_id_set *marked = ids_of(census, kind);
    nj_frame_kind frame_kind = kind == NJ_SYMBOL ? NJ_FRAME_SYMBOLS : NJ_FRAME_RECORDS;
    for (nj_page_ids page = {0}; page.number < marked->limit / NJ_PAGE_IDS; page.number++) {
        nj_key ids[NJ_PAGE_IDS];
        memcpy(page.present, marked->bits + page.number * NJ_PAGE_WORDS, sizeof page.present);
        size_t count = nj_page_ids_list(&page, ids);
        if (!count) continue;
        nj_put_number(&writer->frame, page.number);
        for (unsigned word = 0; word < NJ_PAGE_WORDS; word++) nj_put_word(&writer->frame, page.present[word]);
        (kind == NJ_SYMBOL ? put_symbols : put_records)(&writer->frame, census->values, ids, count);
        NJ_TRY(nj_image_emit_if_full(writer, frame_kind));
    }
    return nj_image_emit(writer, frame_kind);
}

static nj_status write_ordinals(nj_image_writer *writer, const nj_census *census)
{
    for (nj_ord_table table = 0; nj_ord_is_tracked(census->values) && table < NJ_ORD_TABLES; table++) {
        for (nj_key id = 0; (uint64_t)id < ids_of(census, nj_ord_kind(table))->limit; id++) {
            uint32_t entry = nj_ord_entry(census->values, table, id);
            if (!entry) continue;
            nj_put_number(&writer->frame, table);
            nj_put_number(&writer->frame, (uint64_t)id);
            nj_put_number(&writer->frame, entry);
            NJ_TRY(nj_image_emit_if_full(writer, NJ_FRAME_ORDINALS));
        }
    }
    return nj_image_emit(writer, NJ_FRAME_ORDINALS);
}

nj_status nj_write_values(nj_image_writer *writer, const nj_census *census)
{
    NJ_TRY(write_pages(writer, census, NJ_SYMBOL));
    NJ_TRY(write_pages(writer, census, NJ_RECORD));
    return write_ordinals(writer, census);
}

static size_t get_page(nj_decoder *in, nj_page_ids *page)
{
    page->number = nj_get_at_most(in, MOST_PAGES);
    for (unsigned word = 0; word < NJ_PAGE_WORDS; word++) page->present[word] = nj_get_word(in);
    return nj_page_ids_count(page);
}

nj_status nj_get_symbols(nj_ctx *cx, nj_decoder *in, nj_values *values)
{
    while (nj_decoder_has_more(in)) {
        nj_page_ids page;
        nj_slice texts[NJ_PAGE_IDS];
        for (size_t i = 0, count = get_page(in, &page); i < count; i++) texts[i] = nj_get_string(in);
        if (!in->failed) NJ_TRY(nj_symbols_restore(cx, values, &page, texts));
    }
    return NJ_OK;
}

static nj_status get_record_page(nj_ctx *cx, nj_decoder *in, nj_values *values)
{
    nj_page_ids page;
    nj_links links[NJ_PAGE_IDS];
    size_t count = get_page(in, &page), field_count = nj_get_count(in);
    if (count * field_count > (size_t)(in->end - in->at)) nj_decoder_fail(in);
    if (in->failed) return NJ_OK;
    nj_key *keys = nj_alloc(cx, count * field_count, sizeof *keys);
    const nj_key **columns = nj_alloc(cx, field_count, sizeof *columns);
    nj_status rc = keys && columns ? NJ_OK : NJ_NOMEM;
    for (size_t field = 0; field < field_count && rc == NJ_OK; field++) columns[field] = keys + field * count;
    for (size_t i = 0; i < count && rc == NJ_OK; i++) {
        links[i] = (nj_links)nj_get_at_most(in, UINT8_MAX);
        for (size_t field = 0; field < field_count; field++) keys[field * count + i] = nj_unzigzag(nj_get_number(in));
    }
    if (rc == NJ_OK && !in->failed) rc = nj_records_restore(cx, values, &page, (unsigned)field_count, columns, links);
    nj_free(cx, keys);
    nj_free(cx, columns);
    return rc;
}

nj_status nj_get_records(nj_ctx *cx, nj_decoder *in, nj_values *values)
{
    while (nj_decoder_has_more(in)) NJ_TRY(get_record_page(cx, in, values));
    return NJ_OK;
}

nj_status nj_get_ordinals(nj_ctx *cx, nj_decoder *in, nj_values *values)
{
    while (nj_decoder_has_more(in)) {
        nj_ord_table table = (nj_ord_table)nj_get_at_most(in, NJ_ORD_TABLES - 1);
        nj_key id = (nj_key)nj_get_at_most(in, INT32_MAX);
        NJ_TRY(nj_ord_restore(cx, values, table, id, (uint32_t)nj_get_at_most(in, UINT32_MAX)));
    }
    return NJ_OK;
}
