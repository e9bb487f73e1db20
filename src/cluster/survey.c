#include "cluster/survey.h"

#include <stdlib.h>

enum { SURVEY_ROWS = 4096, ROWS_PER_RANGE = 16 };

static nj_status offer(nj_ctx *cx, nj_relation *relation, size_t most, nj_text *out)
{
    nj_sample *sample = NULL;
    NJ_TRY(nj_relation_sample(cx, relation, NJ_ALL_ROWS, &sample));
    size_t drawn = sample->keys.count / relation->arity, count = NJ_MIN(drawn, most);
    for (size_t i = 0; i < count; i++) {
        nj_key weight = (nj_key)NJ_MAX(nj_relation_count(relation, NJ_ALL_ROWS) / count, 1);
        const nj_key *row = sample->keys.items + i * drawn / count * relation->arity;
        NJ_TRY(nj_text_append(cx, out, (const char *)&weight, sizeof weight));
        NJ_TRY(nj_text_append(cx, out, (const char *)row, relation->arity * sizeof *row));
    }
    return NJ_OK;
}

nj_status nj_survey_take(nj_team *team, nj_arena *arena, nj_relation *relation, size_t range_count, nj_survey *out)
{
    nj_ctx *cx = arena->cx;
    nj_text own = {0}, all = {0};
    nj_status rc = offer(cx, relation, NJ_MAX(SURVEY_ROWS, ROWS_PER_RANGE * range_count) / team->size + 1, &own);
    if (rc == NJ_OK) rc = nj_team_gather(cx, team, own.items, own.count, &all, NULL);
    size_t bytes = 0;
    for (unsigned rank = 0; rc == NJ_OK && rank < team->size; rank++) bytes += team->incoming[rank].length;
    *out = (nj_survey){relation->arity, bytes / sizeof(nj_key) / (relation->arity + 1), NULL};
    if (bytes && !(out->rows = nj_arena_copy(arena, all.items, bytes))) rc = NJ_NOMEM;
    nj_free(cx, own.items);
    nj_free(cx, all.items);
    return rc;
}

static int by_key(const void *left, const void *right)
{
    const nj_weighed *a = left, *b = right;
    return (a->key > b->key) - (a->key < b->key);
}

nj_status nj_histogram_add(nj_arena *arena, nj_histogram *histogram, const nj_survey *survey, unsigned column)
{
    if (!survey->count) return NJ_OK;
    for (size_t i = 0; i < survey->count; i++) {
        const nj_key *row = survey->rows + i * (survey->arity + 1);
        NJ_TRY(NJ_ARENA_PUSH(arena, *histogram, (nj_weighed){row[1 + column], (uint64_t)row[0]}));
    }
    nj_weighed *items = histogram->items;
    qsort(items, histogram->count, sizeof *items, by_key);
    size_t last = 0;
    for (size_t i = 1; i < histogram->count; i++) {
        if (items[i].key == items[last].key)
            items[last].rows += items[i].rows;
        else
            items[++last] = items[i];
    }
    histogram->count = last + 1;
    return NJ_OK;
}

uint64_t nj_histogram_rows(const nj_histogram *histogram)
{
    uint64_t rows = 0;
    for (size_t i = 0; i < histogram->count; i++) rows += histogram->items[i].rows;
    return rows;
}

double nj_histogram_top_share(const nj_histogram *histogram)
{
    uint64_t most = 0;
    for (size_t i = 0; i < histogram->count; i++) most = NJ_MAX(most, histogram->items[i].rows);
    return most ? (double)most / (double)nj_histogram_rows(histogram) : 1;
}

nj_status nj_histogram_cut(nj_arena *arena, const nj_histogram *histogram, size_t range_count, nj_cuts **out)
{
    nj_key *keys = NJ_NEW_ARRAY(arena, nj_key, NJ_MIN(range_count, histogram->count) + 1);
    if (!keys || !(*out = NJ_NEW(arena, nj_cuts))) return NJ_NOMEM;
    uint64_t left = nj_histogram_rows(histogram), taken = 0;
    size_t count = 0;
    for (size_t i = 0; i < histogram->count; taken += histogram->items[i++].rows) {
        if (!taken || count + 1 >= range_count || taken + histogram->items[i].rows / 2 < left / (range_count - count))
            continue;
        keys[count++] = histogram->items[i].key;
        left -= taken;
        taken = 0;
    }
    (*out)->keys = nj_wide_set(keys, count);
    return NJ_OK;
}

static nj_status sort_by_content(nj_arena *arena, const nj_values *values, const nj_type *type, nj_histogram *histogram)
{
    nj_key *keys = NJ_NEW_ARRAY(arena, nj_key, histogram->count);
    nj_weighed *sorted = NJ_NEW_ARRAY(arena, nj_weighed, histogram->count);
    if (!keys || !sorted) return NJ_NOMEM;
    for (size_t i = 0; i < histogram->count; i++) keys[i] = histogram->items[i].key;
    NJ_TRY(nj_values_sort(arena->cx, values, type, keys, histogram->count));
    for (size_t i = 0; i < histogram->count; i++)
        sorted[i] = *(const nj_weighed *)bsearch(&(nj_weighed){.key = keys[i]}, histogram->items, histogram->count,
                                                 sizeof *sorted, by_key);
    histogram->items = sorted;
    return NJ_OK;
}

nj_status nj_survey_cut(nj_arena *arena, const nj_survey *survey, unsigned column, size_t range_count,
                        const nj_type *type, const nj_values *values, const nj_cuts **out)
{
    nj_histogram histogram = {0};
    nj_cuts *cuts = NULL;
    NJ_TRY(nj_histogram_add(arena, &histogram, survey, column));
    if (type && histogram.count) NJ_TRY(sort_by_content(arena, values, type, &histogram));
    NJ_TRY(nj_histogram_cut(arena, &histogram, range_count, &cuts));
    cuts->type = type;
    cuts->values = values;
    *out = cuts;
    return NJ_OK;
}
