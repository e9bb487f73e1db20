#include "datalog/names.h"

enum { LONGEST_SUGGESTION = 96 };

void nj_name_table_clear(nj_name_table *names)
{
    nj_free(names->arena->cx, names->slots);
    *names = (nj_name_table){.arena = names->arena, .base = names->base};
}

/* FNV-1a, which can go on from a prefix's hash, so that a qualified name is found without being spelt out. */
static uint32_t hash_of(const nj_name *prefix, const char *text, size_t length)
{
    const uint32_t prime = 16777619;
    uint32_t hash = prefix ? (prefix->hash ^ '.') * prime : UINT32_C(2166136261);
    for (size_t i = 0; i < length; i++) hash = (hash ^ (unsigned char)text[i]) * prime;
    return hash;
}

static nj_name **slot_of(const nj_name_table *names, const nj_name *prefix, const char *text, size_t length,
                         uint32_t hash)
{
    size_t start = prefix ? prefix->length + 1 : 0;
    for (size_t at = hash ^ (hash >> 15);; at++) {
        nj_name **slot = &names->slots[at & (names->slot_count - 1)], *name = *slot;
        if (!name) return slot;
        if (name->hash != hash || name->length != start + length || memcmp(name->text + start, text, length) != 0)
            continue;
        if (!prefix || (!memcmp(name->text, prefix->text, prefix->length) && name->text[start - 1] == '.')) return slot;
    }
}

static nj_status grow(nj_name_table *names)
{
    nj_name_table grown = *names;
    grown.slot_count = NJ_MAX(256, 2 * names->slot_count);
    grown.slots = nj_alloc_zeroed(names->arena->cx, grown.slot_count, sizeof(nj_name *));
    if (!grown.slots) return NJ_NOMEM;
    for (size_t i = 0; i < names->slot_count; i++) {
        nj_name *name = names->slots[i];
        if (name) *slot_of(&grown, NULL, name->text, name->length, name->hash) = name;
    }
    nj_name_table_clear(names);
    *names = grown;
    return NJ_OK;
}

static nj_name *find(const nj_name_table *names, const nj_name *prefix, const char *text, size_t length, uint32_t hash)
{
    nj_name *name = names->base ? *slot_of(names->base, prefix, text, length, hash) : NULL;
    return name || !names->slots ? name : *slot_of(names, prefix, text, length, hash);
}

nj_name *nj_name_intern(nj_name_table *names, const nj_name *prefix, const char *text, size_t length)
{
    uint32_t hash = hash_of(prefix, text, length);
    nj_name *known = find(names, prefix, text, length, hash);
    if (known) return known;
    if (2 * names->count >= names->slot_count && grow(names)) return NULL;
    nj_name **slot = slot_of(names, prefix, text, length, hash);

    size_t start = prefix ? prefix->length + 1 : 0;
    nj_name *name = nj_arena_zeroed(names->arena, 1, sizeof *name + start + length + 1);
    if (!name) return NULL;
    name->length = start + length;
    name->hash = hash;
    if (prefix) {
        memcpy(name->text, prefix->text, prefix->length);
        name->text[prefix->length] = '.';
    }
    memcpy(name->text + start, text, length);
    names->count++;
    return *slot = name;
}

nj_name *nj_name_find(const nj_name_table *names, const nj_name *prefix, const char *text, size_t length)
{
    return find(names, prefix, text, length, hash_of(prefix, text, length));
}

/* Levenshtein's distance, ignoring case. */
static size_t edit_distance(const char *a, const char *b, size_t b_length)
{
    size_t row[LONGEST_SUGGESTION + 1];
    for (size_t j = 0; j <= b_length; j++) row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= b_length; j++) {
            size_t replaced = diagonal + ((*a | 0x20) != (b[j - 1] | 0x20));
            diagonal = row[j];
            row[j] = NJ_MIN(replaced, NJ_MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[b_length];
}

void nj_suggestion_offer(nj_suggestion *suggestion, const char *candidate)
{
    size_t length = strlen(suggestion->word);
    if (length > LONGEST_SUGGESTION || !strcmp(candidate, suggestion->word)) return;
    size_t distance = edit_distance(candidate, suggestion->word, length);
    const char *last_part = strrchr(candidate, '.');
    if (last_part) distance = NJ_MIN(distance, edit_distance(last_part + 1, suggestion->word, length));
    if (distance > NJ_MIN(length / 2, 2 + length / 12)) return;
    distance = 2 * distance + (strlen(candidate) != length); /* so that swapped letters beat missing ones */
    if (suggestion->best && (distance > suggestion->distance ||
                             (distance == suggestion->distance && strcmp(candidate, suggestion->best) > 0)))
        return;
    suggestion->best = candidate;
    suggestion->distance = distance;
}

void nj_suggestion_offer_names(nj_suggestion *suggestion, const nj_name_table *names, nj_namespace space)
{
    if (names->base) nj_suggestion_offer_names(suggestion, names->base, space);
    for (size_t i = 0; i < names->slot_count; i++)
        if (names->slots[i] && names->slots[i]->meanings[space]) nj_suggestion_offer(suggestion, names->slots[i]->text);
}

nj_status nj_suggest(nj_ctx *cx, const nj_suggestion *suggestion, const char *otherwise)
{
    return suggestion->best ? nj_hint(cx, "Did you mean \"%s\"?", suggestion->best) : nj_hint(cx, "%s", otherwise);
}
