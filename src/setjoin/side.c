#include "setjoin/side.h"

#include <errno.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { DIGEST_BITS = 128 };

nj_status nj_settle_seed(nj_ctx *cx, uint64_t *seed)
{
    if (*seed || getentropy(seed, sizeof *seed) == 0) return NJ_OK;
    return nj_fail(cx, NJ_IO, "no-entropy", "cannot get a random seed: %s", strerror(errno));
}

static nj_digest digest_of(const void *bytes, size_t length, uint64_t seed)
{
    XXH128_hash_t hash = XXH3_128bits_withSeed(bytes, length, seed);
    return (nj_digest){hash.low64, hash.high64};
}

nj_status nj_side_of_family(nj_desk *desk, const nj_family *family, uint64_t seed, nj_side *out)
{
    const nj_name_list *names = &family->elements;
    nj_digest *digests = NJ_NEW_ARRAY(&desk->arena, nj_digest, names->count - names->number_count);
    if (!digests) return NJ_NOMEM;
    for (uint32_t i = 0; i < names->count - names->number_count; i++)
        digests[i] = digest_of(names->texts[i].text, names->texts[i].length, seed);
    *out = (nj_side){{names->count, names->number_count, names->numbers, digests}, family->members};
    return NJ_OK;
}

/* Places in `digests`, by hash. */
typedef struct digest_table {
    const nj_digest *digests;
    uint32_t *slots;
    size_t mask;
} digest_table;

static nj_status table_new(nj_desk *desk, const nj_digest *digests, size_t most, digest_table *out)
{
    size_t slot_count = (size_t)2 << nj_bit_width(most);
    *out = (digest_table){digests, nj_ids_new(desk, slot_count), slot_count - 1};
    if (!out->slots) return NJ_NOMEM;
    memset(out->slots, 0xFF, slot_count * sizeof *out->slots);
    return NJ_OK;
}

/* It holds NJ_NO_ID if the digest is new. */
static uint32_t *slot_of(const digest_table *table, nj_digest digest)
{
    for (size_t at = digest.low;; at++) {
        uint32_t *slot = &table->slots[at & table->mask];
        if (*slot == NJ_NO_ID || !memcmp(&table->digests[*slot], &digest, sizeof digest)) return slot;
    }
}

/* A fingerprint is a sum of digests, so it could be kept up as elements come and go. */
nj_status nj_side_fingerprint(nj_desk *desk, uint64_t seed, nj_side *side)
{
    const nj_dictionary *elements = &side->elements;
    const nj_sparse sets = side->sets;
    nj_digest *terms = NJ_NEW_ARRAY(&desk->arena, nj_digest, elements->count);
    nj_digest *prints = NJ_NEW_ARRAY(&desk->arena, nj_digest, sets.row_count);
    uint32_t *classes = nj_ids_new(desk, sets.row_count), count = 0;
    if (!terms || !prints || !classes) return NJ_NOMEM;
    for (uint32_t i = 0; i < elements->count; i++)
        terms[i] = i < elements->number_count ? digest_of(&elements->numbers[i], sizeof(nj_key), nj_draw(seed, 0))
                                              : elements->digests[i - elements->number_count];
    digest_table table = {0};
    NJ_TRY(table_new(desk, prints, sets.row_count, &table));
    NJ_TRY(nj_sparse_new(desk, sets.row_count, 0, &side->sets));
    for (uint32_t row = 0; row < sets.row_count; row++) {
        const uint32_t *members = nj_set_list(desk->cx, &sets.rows[row], &desk->listed);
        if (!members) return NJ_NOMEM;
        nj_digest sum = {0, 0};
        for (uint32_t i = 0; i < sets.rows[row].count; i++)
            sum.high += terms[members[i]].high + __builtin_add_overflow(sum.low, terms[members[i]].low, &sum.low);
        uint32_t *slot = slot_of(&table, sum);
        if (*slot == NJ_NO_ID) prints[ *slot = count++] = sum;
        classes[row] = *slot;
        side->sets.rows[row] = nj_id_array(&classes[row], 1);
    }
    side->sets.key_limit = count;
    side->elements = (nj_dictionary){.count = count, .digests = prints};
    return NJ_OK;
}

nj_status nj_side_restrict(nj_desk *desk, nj_side *side, const nj_set *kept, nj_set *remaining)
{
    NJ_TRY(nj_sparse_mask(desk, &side->sets, kept, true, &side->sets));
    NJ_TRY(nj_sparse_used_keys(desk, &side->sets, remaining));
    NJ_TRY(nj_sparse_compact_keys(desk, &side->sets, remaining, &side->sets));
    const nj_dictionary old = side->elements;
    const uint32_t *ids = remaining->data, number_count = nj_array_rank(remaining, old.number_count);
    nj_key *numbers = NJ_NEW_ARRAY(&desk->arena, nj_key, number_count);
    nj_digest *digests = NJ_NEW_ARRAY(&desk->arena, nj_digest, remaining->count - number_count);
    if (!numbers || !digests) return NJ_NOMEM;
    for (uint32_t i = 0; i < number_count; i++) numbers[i] = old.numbers[ids[i]];
    for (uint32_t i = number_count; i < remaining->count; i++)
        digests[i - number_count] = old.digests[ids[i] - old.number_count];
    side->elements = (nj_dictionary){remaining->count, number_count, numbers, digests};
    return NJ_OK;
}

nj_status nj_dictionary_match(nj_desk *desk, const nj_dictionary *sought, const nj_dictionary *dictionary,
                              uint32_t **out)
{
    uint32_t *found = *out = nj_ids_new(desk, sought->count),
             digest_count = dictionary->count - dictionary->number_count;
    if (!found) return NJ_NOMEM;
    nj_match_numbers(sought->numbers, sought->number_count, dictionary->numbers, dictionary->number_count, found);
    digest_table table = {0};
    NJ_TRY(table_new(desk, dictionary->digests, digest_count, &table));
    for (uint32_t i = 0; i < digest_count; i++) *slot_of(&table, dictionary->digests[i]) = i;
    for (uint32_t i = sought->number_count; i < sought->count; i++) {
        uint32_t place = *slot_of(&table, sought->digests[i - sought->number_count]);
        found[i] = place == NJ_NO_ID ? NJ_NO_ID : dictionary->number_count + place;
    }
    return NJ_OK;
}

nj_status nj_side_lists(nj_desk *desk, const nj_side *side, const nj_dictionary *elements, nj_sparse *out)
{
    uint32_t *own_ids = NULL;
    NJ_TRY(nj_dictionary_match(desk, elements, &side->elements, &own_ids));
    NJ_TRY(nj_sparse_transpose(desk, &side->sets, out));
    return nj_sparse_pick(desk, out, own_ids, elements->count, out);
}

nj_status nj_write_dictionary(nj_wire *wire, const nj_dictionary *dictionary)
{
    NJ_TRY(nj_write_name_numbers(wire, dictionary->numbers, dictionary->number_count));
    nj_put_natural(&wire->out, dictionary->count - dictionary->number_count);
    for (uint32_t i = 0; i < dictionary->count - dictionary->number_count; i++) {
        nj_put_bits(&wire->out, dictionary->digests[i].low, 64);
        nj_put_bits(&wire->out, dictionary->digests[i].high, 64);
    }
    return NJ_OK;
}

nj_status nj_read_dictionary(nj_wire *wire, nj_dictionary *out)
{
    nj_bit_reader *in = &wire->in;
    NJ_TRY(nj_read_name_numbers(wire, &out->numbers, &out->number_count));
    uint32_t count =
        (uint32_t)nj_get_natural(in, NJ_MIN(nj_bits_left(in) / DIGEST_BITS, NJ_MOST_IDS - out->number_count));
    nj_digest *digests = NJ_NEW_ARRAY(&wire->desk->arena, nj_digest, count);
    if (!(out->digests = digests)) return NJ_NOMEM;
    out->count = out->number_count + count;
    for (uint32_t i = 0; i < count; i++) {
        digests[i].low = nj_get_bits(in, 64);
        digests[i].high = nj_get_bits(in, 64);
    }
    return nj_wire_check(wire);
}

double nj_dictionary_price(const nj_dictionary *dictionary)
{
    double bits = (double)DIGEST_BITS * (dictionary->count - dictionary->number_count);
    for (uint32_t i = 1; i < dictionary->number_count; i++)
        bits += 1 + nj_bit_width(nj_distance(dictionary->numbers[i - 1], dictionary->numbers[i]) - 1);
    return bits;
}
