/* The parties take turns to send short hashes of their surviving fingerprints, at about four bits each, and the
 * receiver drops those that miss. That goes on while it drops a quarter, so the bits sum to O(m). */
#include "setjoin/party.h"

enum { SLOTS_PER_SURVIVOR = 4, LEAST_DROPPED_SHARE = 4 };

typedef struct sieve {
    nj_party *party;
    uint32_t *survivors, count; /* fingerprints */
    uint32_t peer_count;
    unsigned turn;
} sieve;

static uint32_t slot_of(const sieve *s, uint32_t fingerprint, uint32_t slot_count)
{
    const nj_digest *digest = &s->party->side.elements.digests[fingerprint];
    return nj_scale((uint32_t)nj_draw(digest->low ^ nj_draw(digest->high, s->turn), s->turn), slot_count);
}

static nj_status send_survivors(sieve *s)
{
    nj_wire *wire = &s->party->wire;
    uint32_t slot_count = (uint32_t)NJ_MIN((uint64_t)SLOTS_PER_SURVIVOR * NJ_MAX(s->count, s->peer_count), NJ_MOST_IDS);
    uint32_t *slots = nj_ids_new(wire->desk, s->count);
    size_t used = s->count;
    if (!slots) return NJ_NOMEM;
    for (uint32_t i = 0; i < s->count; i++) slots[i] = slot_of(s, s->survivors[i], slot_count);
    NJ_TRY(nj_ids_sort(wire->desk, slots, &used));
    nj_set occupied = nj_id_array(slots, used);
    nj_put_natural(&wire->out, slot_count);
    NJ_TRY(nj_write_subset(wire, &occupied, slot_count));
    s->turn++;
    return nj_wire_send(wire, NJ_STEP);
}

/* Reads the peer's turn, and says whether to take another. */
static nj_status drop_misses(sieve *s, bool *goes_on)
{
    nj_wire *wire = &s->party->wire;
    uint32_t slot_count = (uint32_t)nj_get_natural(&wire->in, NJ_MOST_IDS), before = s->count;
    nj_set occupied = {0};
    NJ_TRY(nj_read_subset(wire, slot_count, 0, &occupied));
    NJ_TRY(nj_set_keep(wire->desk, &occupied, &occupied));
    s->count = 0;
    for (uint32_t i = 0; i < before; i++)
        if (nj_set_contains(&occupied, slot_of(s, s->survivors[i], slot_count)))
            s->survivors[s->count++] = s->survivors[i];
    s->peer_count = occupied.count;
    s->turn++;
    *goes_on = s->count && (uint64_t)LEAST_DROPPED_SHARE * (before - s->count) >= before;
    nj_put_bits(&wire->out, *goes_on, 1);
    return NJ_OK;
}

static nj_status begin(nj_party *party, sieve *out)
{
    *out = (sieve){party, nj_ids_new(party->wire.desk, party->side.elements.count), party->side.elements.count, 0, 0};
    if (!out->survivors) return NJ_NOMEM;
    for (uint32_t i = 0; i < out->count; i++) out->survivors[i] = i;
    return NJ_OK;
}

static nj_status end(const sieve *s)
{
    nj_desk *desk = s->party->wire.desk;
    nj_side *side = &s->party->side;
    nj_set survivors = nj_id_array(s->survivors, s->count);
    uint32_t *sets = nj_ids_new(desk, side->sets.row_count), count = 0;
    if (!sets) return NJ_NOMEM;
    NJ_TRY(nj_set_keep(desk, &survivors, &survivors));
    for (uint32_t set = 0; set < side->sets.row_count; set++)
        if (nj_set_contains(&survivors, nj_set_first(&side->sets.rows[set]))) sets[count++] = set;
    nj_set kept = nj_id_array(sets, count);
    return nj_side_restrict(desk, side, &kept, &survivors);
}

nj_status nj_ask_to_sieve(nj_asker *asker)
{
    sieve s = {0};
    NJ_TRY(begin(&asker->party, &s));
    for (bool goes_on = true; goes_on;) {
        NJ_TRY(send_survivors(&s));
        NJ_TRY(nj_asker_receive(asker, NJ_STEP));
        if (!nj_get_bits(&asker->party.wire.in, 1)) break;
        NJ_TRY(drop_misses(&s, &goes_on));
    }
    return end(&s);
}

nj_status nj_serve_sieve(nj_server *server)
{
    nj_wire *wire = &server->party.wire;
    sieve s = {0};
    NJ_TRY(begin(&server->party, &s));
    for (bool goes_on = true; goes_on; goes_on = goes_on && nj_get_bits(&wire->in, 1)) {
        NJ_TRY(drop_misses(&s, &goes_on));
        NJ_TRY(goes_on ? send_survivors(&s) : nj_wire_send(wire, NJ_STEP));
        NJ_TRY(nj_wire_receive(wire, NJ_STEP));
    }
    return end(&s);
}
