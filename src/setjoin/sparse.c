#include "setjoin/sparse.h"

#include "base/pool.h"

enum { TABLED_KEYS_PER_ENTRY = 8 }; /* sparser keys are found by search */

nj_status nj_office_open(nj_ctx *cx, nj_office *office)
{
    if (!(office->desks = nj_alloc_zeroed(cx, nj_worker_count(cx), sizeof *office->desks))) return NJ_NOMEM;
    office->desk_count = nj_worker_count(cx);
    nj_office_desk(office, cx);
    return NJ_OK;
}

nj_desk *nj_office_desk(const nj_office *office, nj_ctx *cx)
{
    nj_desk *desk = &office->desks[cx->worker];
    desk->cx = desk->arena.cx = cx;
    return desk;
}

void nj_office_tidy(nj_ctx *cx, nj_office *office)
{
    for (unsigned i = 0; i < office->desk_count; i++) {
        nj_desk *desk = &office->desks[i];
        desk->cx = desk->arena.cx = cx;
        nj_accumulator_clear(cx, &desk->accumulator);
        nj_accumulator_clear(cx, &desk->second);
        nj_counter_clear(cx, &desk->counter);
        nj_sorter_clear(cx, &desk->sorter);
        NJ_VEC_CLEAR(cx, desk->sets);
        NJ_VEC_CLEAR(cx, desk->listed);
        NJ_VEC_CLEAR(cx, desk->inner);
        NJ_VEC_CLEAR(cx, desk->made);
        NJ_VEC_CLEAR(cx, desk->buffer);
        NJ_VEC_CLEAR(cx, desk->spare);
    }
}

void nj_office_close(nj_ctx *cx, nj_office *office)
{
    nj_office_tidy(cx, office);
    for (unsigned i = 0; i < office->desk_count; i++) nj_arena_clear(&office->desks[i].arena);
    nj_free(cx, office->desks);
    *office = (nj_office){0};
}

uint32_t *nj_ids_new(nj_desk *desk, size_t count)
{
    return nj_arena_alloc(&desk->arena, (count + NJ_SLACK_IDS) * sizeof(uint32_t));
}

const uint32_t *nj_set_list(nj_ctx *cx, const nj_set *set, nj_ids *scratch)
{
    static const uint32_t none[NJ_SLACK_IDS];
    if (!set->count) return none;
    if (set->shape == NJ_NARROW) return set->data;
    if (NJ_RESERVE(cx, *scratch, (size_t)set->count + NJ_SLACK_IDS)) return NULL;
    cx->host->kernels->write_narrow(set, 0, (nj_narrow *)scratch->items);
    return scratch->items;
}

nj_status nj_set_keep_listed(nj_desk *desk, const nj_set *set, nj_set *out)
{
    uint32_t *ids = nj_ids_new(desk, set->count);
    if (!ids) return NJ_NOMEM;
    if (set->count && set->shape == NJ_NARROW) /* the kernel copies slack too, which may be this very block */
        memcpy(ids, set->data, set->count * sizeof *ids);
    else if (set->count)
        desk->cx->host->kernels->write_narrow(set, 0, (nj_narrow *)ids);
    nj_arena_give_back(&desk->arena, NJ_SLACK_BYTES);
    *out = nj_id_array(ids, set->count);
    return NJ_OK;
}

static size_t bitmap_words(const nj_set *set)
{
    return (size_t)(nj_set_last(set) / 64 - nj_set_first(set) / 64 + 1);
}

static bool suits_bitmap(const nj_set *set)
{
    return set->count > NJ_SHORT_SET && bitmap_words(set) <= set->count;
}

nj_status nj_set_keep(nj_desk *desk, const nj_set *set, nj_set *out)
{
    if (!suits_bitmap(set)) return nj_set_keep_listed(desk, set, out);
    size_t word_count = bitmap_words(set);
    nj_marks marks = {nj_arena_alloc(&desk->arena, 8 * word_count + NJ_SLACK_BYTES), word_count,
                      nj_set_first(set) & ~INT64_C(63)};
    if (!marks.words) return NJ_NOMEM;
    nj_arena_give_back(&desk->arena, NJ_SLACK_BYTES);
    if (nj_set_form(set) == NJ_BITMAP) {
        memcpy(marks.words, set->data, 8 * word_count);
    } else {
        memset(marks.words, 0, 8 * word_count);
        desk->cx->host->kernels->mark(&marks, set, 1);
    }
    *out = (nj_set){marks.words, marks.origin, set->count, (uint32_t)word_count << 2 | NJ_BITMAP};
    return NJ_OK;
}

nj_status nj_set_filter(nj_desk *desk, const nj_set *set, const nj_set *other, bool keep, nj_set *out)
{
    NJ_TRY(NJ_RESERVE(desk->cx, desk->buffer, nj_set_bytes(set) / 8 + 1));
    *out = desk->cx->host->kernels->filter(set, other, keep, desk->buffer.items);
    return NJ_OK;
}

nj_status nj_set_unite(nj_desk *desk, nj_set a, nj_set b, nj_set *out)
{
    *out = a.count ? a : b;
    return a.count && b.count ? nj_accumulate(desk->cx, &desk->second, (nj_set[]){a, b}, 2, NULL, 0, out) : NJ_OK;
}

nj_status nj_ids_sort(nj_desk *desk, uint32_t *ids, size_t *count)
{
    size_t ordered = 1;
    while (ordered < *count && ids[ordered - 1] < ids[ordered]) ordered++;
    if (ordered >= *count) return NJ_OK;
    NJ_TRY(NJ_RESERVE(desk->cx, desk->spare, *count + NJ_SLACK_IDS));
    nj_key *keys = (nj_key *)desk->spare.items;
    for (size_t i = 0; i < *count; i++) keys[i] = ids[i];
    NJ_TRY(nj_sort_rows(desk->cx, &desk->sorter, &keys, 1, *count));
    *count = nj_drop_repeats(desk->cx, &desk->sorter, &keys, 1, *count);
    for (size_t i = 0; i < *count; i++) ids[i] = (uint32_t)keys[i];
    return NJ_OK;
}

nj_status nj_sparse_new(nj_desk *desk, uint32_t row_count, uint32_t key_limit, nj_sparse *out)
{
    *out = (nj_sparse){row_count, key_limit, NJ_NEW_ARRAY(&desk->arena, nj_set, row_count)};
    return out->rows ? NJ_OK : NJ_NOMEM;
}

/* Gives each row room for its count, in one array, and empties it again. */
static nj_status lay_out(nj_desk *desk, const nj_sparse *matrix)
{
    uint32_t *next = nj_ids_new(desk, nj_sparse_entry_count(matrix));
    if (!next) return NJ_NOMEM;
    for (uint32_t row = 0; row < matrix->row_count; row++) {
        size_t count = matrix->rows[row].count;
        matrix->rows[row] = nj_id_array(next, 0);
        next += count;
    }
    return NJ_OK;
}

static void append(nj_set *row, uint32_t key)
{
    ((uint32_t *)row->data)[row->count++] = key;
}

static nj_status choose_forms(nj_desk *desk, const nj_sparse *matrix)
{
    for (nj_set *row = matrix->rows; row < matrix->rows + matrix->row_count; row++)
        if (suits_bitmap(row)) NJ_TRY(nj_set_keep(desk, row, row));
    return NJ_OK;
}

nj_status nj_sparse_of_entries(nj_desk *desk, const uint32_t *rows, const uint32_t *keys, size_t count,
                               uint32_t row_count, uint32_t key_limit, nj_sparse *out)
{
    NJ_TRY(nj_sparse_new(desk, row_count, key_limit, out));
    for (size_t i = 0; i < count; i++) out->rows[rows[i]].count++;
    NJ_TRY(lay_out(desk, out));
    for (size_t i = 0; i < count; i++)
        if (keys[i] != NJ_NO_ID) append(&out->rows[rows[i]], keys[i]);
    for (nj_set *row = out->rows; row < out->rows + row_count; row++) {
        size_t length = row->count;
        NJ_TRY(nj_ids_sort(desk, (uint32_t *)row->data, &length));
        row->count = (uint32_t)length;
    }
    return choose_forms(desk, out);
}

uint64_t nj_sparse_entry_count(const nj_sparse *matrix)
{
    uint64_t count = 0;
    for (uint32_t row = 0; row < matrix->row_count; row++) count += matrix->rows[row].count;
    return count;
}

nj_status nj_sparse_transpose(nj_desk *desk, const nj_sparse *matrix, nj_sparse *out)
{
    const nj_sparse from = *matrix;
    NJ_TRY(nj_sparse_new(desk, from.key_limit, from.row_count, out));
    for (unsigned pass = 0; pass < 2; pass++) {
        for (uint32_t row = 0; row < from.row_count; row++) {
            const uint32_t *keys = nj_set_list(desk->cx, &from.rows[row], &desk->listed), count = from.rows[row].count;
            if (!keys) return NJ_NOMEM;
            for (uint32_t i = 0; !pass && i < count; i++) out->rows[keys[i]].count++;
            for (uint32_t i = 0; pass && i < count; i++) append(&out->rows[keys[i]], row);
        }
        if (!pass) NJ_TRY(lay_out(desk, out));
    }
    return choose_forms(desk, out);
}

nj_status nj_sparse_pick(nj_desk *desk, const nj_sparse *matrix, const uint32_t *sources, uint32_t count,
                         nj_sparse *out)
{
    const nj_sparse from = *matrix;
    NJ_TRY(nj_sparse_new(desk, count, from.key_limit, out));
    for (uint32_t i = 0; i < count; i++)
        if (sources[i] != NJ_NO_ID) out->rows[i] = from.rows[sources[i]];
    return NJ_OK;
}

nj_status nj_sparse_place(nj_desk *desk, const nj_sparse *matrix, const uint32_t *targets, uint32_t row_count,
                          nj_sparse *out)
{
    const nj_sparse from = *matrix;
    NJ_TRY(nj_sparse_new(desk, row_count, from.key_limit, out));
    for (uint32_t i = 0; i < from.row_count; i++)
        if (targets[i] != NJ_NO_ID) out->rows[targets[i]] = from.rows[i];
    return NJ_OK;
}

nj_status nj_sparse_mask(nj_desk *desk, const nj_sparse *matrix, const nj_set *rows, bool keep, nj_sparse *out)
{
    const nj_sparse from = *matrix;
    const uint32_t *listed = nj_set_list(desk->cx, rows, &desk->listed);
    if (!listed) return NJ_NOMEM;
    NJ_TRY(nj_sparse_new(desk, from.row_count, from.key_limit, out));
    for (uint32_t row = 0, at = 0; row < from.row_count; row++) {
        bool is_listed = at < rows->count && listed[at] == row;
        if (is_listed == keep) out->rows[row] = from.rows[row];
        at += is_listed;
    }
    return NJ_OK;
}

nj_status nj_sparse_unite(nj_desk *desk, const nj_sparse *a, const nj_sparse *b, nj_sparse *out)
{
    const nj_sparse first = *a, second = *b;
    NJ_TRY(nj_sparse_new(desk, first.row_count, NJ_MAX(first.key_limit, second.key_limit), out));
    for (uint32_t i = 0; i < first.row_count; i++) {
        NJ_TRY(nj_set_unite(desk, first.rows[i], second.rows[i], &out->rows[i]));
        if (first.rows[i].count && second.rows[i].count) NJ_TRY(nj_set_keep(desk, &out->rows[i], &out->rows[i]));
    }
    return NJ_OK;
}

nj_status nj_sparse_rows_with(nj_desk *desk, const nj_sparse *matrix, uint64_t least, nj_set *out)
{
    uint32_t *rows = nj_ids_new(desk, matrix->row_count), count = 0;
    if (!rows) return NJ_NOMEM;
    for (uint32_t row = 0; row < matrix->row_count; row++)
        if (matrix->rows[row].count >= least) rows[count++] = row;
    *out = nj_id_array(rows, count);
    return NJ_OK;
}

nj_status nj_sparse_used_keys(nj_desk *desk, const nj_sparse *matrix, nj_set *out)
{
    nj_set used = {0};
    desk->sets.count = 0;
    for (uint32_t row = 0; row < matrix->row_count; row++)
        if (matrix->rows[row].count) NJ_TRY(NJ_PUSH(desk->cx, desk->sets, matrix->rows[row]));
    if (desk->sets.count)
        NJ_TRY(nj_accumulate(desk->cx, &desk->accumulator, desk->sets.items, desk->sets.count, NULL, 0, &used));
    return nj_set_keep_listed(desk, &used, out);
}

/* A key becomes its entry in `table` or, without one, its place in `keys`. */
static nj_status map_keys(nj_desk *desk, nj_sparse from, const uint32_t *table, const nj_set *keys, uint32_t key_limit,
                          nj_sparse *out)
{
    NJ_TRY(nj_sparse_new(desk, from.row_count, key_limit, out));
    for (uint32_t row = 0; row < from.row_count; row++) {
        const uint32_t *old = nj_set_list(desk->cx, &from.rows[row], &desk->listed), count = from.rows[row].count;
        if (!old) return NJ_NOMEM;
        if (!count) continue;
        NJ_TRY(NJ_RESERVE(desk->cx, desk->made, (size_t)count + NJ_SLACK_IDS));
        for (uint32_t i = 0; i < count; i++) desk->made.items[i] = table ? table[old[i]] : nj_array_rank(keys, old[i]);
        nj_set mapped = nj_id_array(desk->made.items, count);
        NJ_TRY(nj_set_keep(desk, &mapped, &out->rows[row]));
    }
    return NJ_OK;
}

nj_status nj_sparse_compact_keys(nj_desk *desk, const nj_sparse *matrix, const nj_set *keys, nj_sparse *out)
{
    size_t span = keys->count ? (size_t)nj_set_last(keys) + 1 : 0;
    if (span == keys->count) {
        *out = (nj_sparse){matrix->row_count, keys->count, matrix->rows};
        return NJ_OK;
    }
    uint32_t *places = NULL;
    if (span <= TABLED_KEYS_PER_ENTRY * nj_sparse_entry_count(matrix)) {
        if (!(places = nj_ids_new(desk, span))) return NJ_NOMEM;
        for (uint32_t i = 0; i < keys->count; i++) places[nj_array_at(keys, i)] = i;
    }
    return map_keys(desk, *matrix, places, keys, keys->count, out);
}

nj_status nj_sparse_relabel_keys(nj_desk *desk, const nj_sparse *matrix, const uint32_t *labels, uint32_t key_limit,
                                 nj_sparse *out)
{
    if (matrix->key_limit && labels[matrix->key_limit - 1] != matrix->key_limit - 1)
        return map_keys(desk, *matrix, labels, NULL, key_limit, out);
    *out = (nj_sparse){matrix->row_count, key_limit, matrix->rows};
    return NJ_OK;
}
