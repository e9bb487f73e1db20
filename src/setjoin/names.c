#include "setjoin/names.h"

enum { MOST_DIGITS = 18, TABLED_SPAN_PER_KEY = 4 };

bool nj_name_is_number(nj_slice text, nj_key *out)
{
    size_t start = text.length && *text.text == '-', digit_count = text.length - start;
    if (!digit_count || digit_count > MOST_DIGITS || (text.text[start] == '0' && text.length > 1)) return false;
    nj_key value = 0;
    for (size_t i = start; i < text.length; i++) {
        unsigned digit = (unsigned)(text.text[i] - '0');
        if (digit > 9) return false;
        value = 10 * value + digit;
    }
    *out = start ? -value : value;
    return true;
}

bool nj_name_is_sound(nj_slice text)
{
    for (const char *at = text.text; at < text.text + text.length; at++)
        if (!*at || *at == '\t' || *at == '\n' || *at == '\r') return false;
    return text.length > 0;
}

int nj_compare_texts(nj_slice a, nj_slice b)
{
    int order = memcmp(a.text, b.text, NJ_MIN(a.length, b.length));
    return order ? order : (a.length > b.length) - (a.length < b.length);
}

/* Both leave the distinct keys at the front of `keys`. */
static nj_status number_by_table(nj_ctx *cx, nj_key *keys, size_t count, nj_key low, size_t span, uint32_t *ids,
                                 size_t *distinct)
{
    uint32_t *table = nj_alloc_zeroed(cx, span, sizeof *table);
    if (!table) return NJ_NOMEM;
    for (size_t i = 0; i < count; i++) table[ids[i] = (uint32_t)(keys[i] - low)] = 1;
    for (size_t slot = 0; slot < span; slot++) {
        if (!table[slot]) continue;
        table[slot] = (uint32_t)*distinct;
        keys[(*distinct)++] = low + (nj_key)slot;
    }
    for (size_t i = 0; i < count; i++) ids[i] = table[ids[i]];
    nj_free(cx, table);
    return NJ_OK;
}

static nj_status number_by_sorting(nj_desk *desk, nj_key *keys, size_t count, uint32_t *ids, size_t *distinct)
{
    NJ_TRY(nj_sort_rows(desk->cx, &desk->sorter, &keys, 1, count));
    for (size_t i = 0; i < count; i++) {
        if (!*distinct || keys[*distinct - 1] != keys[i]) keys[(*distinct)++] = keys[i];
        ids[nj_sorted_row(&desk->sorter, i)] = (uint32_t)*distinct - 1;
    }
    return NJ_OK;
}

nj_status nj_names_of_keys(nj_desk *desk, nj_key *keys, size_t count, uint32_t *ids, nj_name_list *out)
{
    nj_key low = 0, high = 0;
    size_t distinct = 0;
    if (count > NJ_MOST_IDS) return nj_fail(desk->cx, NJ_INVALID, "limit", "there are more than %d rows", NJ_MOST_IDS);
    if (count) desk->cx->host->kernels->bounds(keys, count, &low, &high);
    if (nj_distance(low, high) <= NJ_MIN(TABLED_SPAN_PER_KEY * count, NJ_MOST_IDS))
        NJ_TRY(number_by_table(desk->cx, keys, count, low, nj_distance(low, high) + 1, ids, &distinct));
    else
        NJ_TRY(number_by_sorting(desk, keys, count, ids, &distinct));
    *out = (nj_name_list){(uint32_t)distinct, (uint32_t)distinct,
                          nj_arena_copy(&desk->arena, keys, distinct * sizeof *keys), NULL};
    return out->numbers ? NJ_OK : NJ_NOMEM;
}

/* A name past the end follows all others. */
static int compare_names(const nj_name_list *a, uint32_t i, const nj_name_list *b, uint32_t j)
{
    if (i == a->count || j == b->count) return (i == a->count) - (j == b->count);
    bool a_is_text = i >= a->number_count, b_is_text = j >= b->number_count;
    if (a_is_text != b_is_text) return a_is_text - b_is_text;
    if (a_is_text) return nj_compare_texts(a->texts[i - a->number_count], b->texts[j - b->number_count]);
    return (a->numbers[i] > b->numbers[j]) - (a->numbers[i] < b->numbers[j]);
}

static nj_status reserve_names(nj_desk *desk, size_t number_count, size_t text_count, nj_name_list *out)
{
    if (number_count + text_count > NJ_MOST_IDS) {
        nj_fail(desk->cx, NJ_INVALID, "limit", "there are more than %d names", NJ_MOST_IDS);
        return NJ_INVALID;
    }
    *out = (nj_name_list){.numbers = nj_arena_alloc(&desk->arena, number_count * sizeof(nj_key)),
                          .texts = nj_arena_alloc(&desk->arena, text_count * sizeof(nj_slice))};
    return out->numbers && out->texts ? NJ_OK : NJ_NOMEM;
}

static void append_name(nj_name_list *to, const nj_name_list *from, uint32_t id)
{
    if (id < from->number_count)
        ((nj_key *)to->numbers)[to->number_count++] = from->numbers[id];
    else
        ((nj_slice *)to->texts)[to->count - to->number_count] = from->texts[id - from->number_count];
    to->count++;
}

nj_status nj_names_merge(nj_desk *desk, const nj_name_list *a, const nj_name_list *b, nj_name_list *out,
                         uint32_t **ids_of_a, uint32_t **ids_of_b)
{
    nj_name_list merged = {0};
    size_t number_count = (size_t)a->number_count + b->number_count;
    NJ_TRY(reserve_names(desk, number_count, (size_t)a->count + b->count - number_count, &merged));
    if (!(*ids_of_a = nj_ids_new(desk, a->count)) || !(*ids_of_b = nj_ids_new(desk, b->count))) return NJ_NOMEM;
    for (uint32_t i = 0, j = 0; i < a->count || j < b->count;) {
        int order = compare_names(a, i, b, j);
        append_name(&merged, order <= 0 ? a : b, order <= 0 ? i : j);
        if (order <= 0) (*ids_of_a)[i++] = merged.count - 1;
        if (order >= 0) (*ids_of_b)[j++] = merged.count - 1;
    }
    *out = merged;
    return NJ_OK;
}

void nj_match_numbers(const nj_key *sought, uint32_t sought_count, const nj_key *keys, uint32_t key_count,
                      uint32_t *found)
{
    for (uint32_t i = 0, at = 0; i < sought_count; i++) {
        while (at < key_count && keys[at] < sought[i]) at++;
        found[i] = at < key_count && keys[at] == sought[i] ? at : NJ_NO_ID;
    }
}

nj_status nj_names_pick(nj_desk *desk, const nj_name_list *names, const nj_set *ids, nj_name_list *out)
{
    nj_name_list picked = {0};
    uint32_t number_count = nj_array_rank(ids, names->number_count);
    NJ_TRY(reserve_names(desk, number_count, ids->count - number_count, &picked));
    for (uint32_t i = 0; i < ids->count; i++) append_name(&picked, names, (uint32_t)nj_array_at(ids, i));
    *out = picked;
    return NJ_OK;
}
