/* Brings the server's part of the result to the asker: as a count, as pairs, or as the sets that make those pairs,
 * which is often far shorter. Then come the names of the right sets that the asker has learnt of. */
#include "setjoin/party.h"

typedef enum result_form { NOTHING, COUNT, PAIRS, SETS } result_form;
enum { FORM_BITS = 2 };

static nj_product owed_product(const nj_server *server)
{
    return (nj_product){&server->owed, &server->theirs, server->party.terms.least,
                        server->decoded.rows ? &server->decoded : NULL, false};
}

/* Leaves `pairs` without rows if the owed sets are the better thing to send. */
static nj_status find_short_pairs(nj_server *server, nj_sparse *pairs)
{
    nj_wire *wire = &server->party.wire;
    const nj_terms *terms = &server->party.terms;
    bool has_partial_counts = wire->report.protocol == NJ_PROTOCOL_SPLIT && terms->least > 1;
    if (nj_terms_need_elements(terms) || has_partial_counts) return NJ_OK;
    double set_bits = 0, pair_bits = 0;
    nj_product product = owed_product(server);
    NJ_TRY(nj_sparse_price(wire->desk, &server->owed, &set_bits));
    NJ_TRY(nj_product_keep(&wire->office, &product, (uint64_t)set_bits, pairs)); /* a pair takes at least a bit */
    if (!pairs->rows) return NJ_OK;
    nj_set left_sets = {0};
    nj_sparse compact = {0};
    NJ_TRY(nj_sparse_used_keys(wire->desk, pairs, &left_sets));
    NJ_TRY(nj_sparse_compact_keys(wire->desk, pairs, &left_sets, &compact));
    NJ_TRY(nj_sparse_price(wire->desk, &compact, &pair_bits));
    if (pair_bits + nj_subset_price(left_sets.count, pairs->key_limit) > set_bits) pairs->rows = NULL;
    return NJ_OK;
}

static nj_status write_share(nj_server *server)
{
    nj_party *party = &server->party;
    nj_wire *wire = &party->wire;
    if (!nj_sparse_entry_count(&server->owed)) {
        nj_put_bits(&wire->out, NOTHING, FORM_BITS);
        return NJ_OK;
    }
    bool may_count_twice = wire->report.protocol == NJ_PROTOCOL_SPLIT && !party->terms.equality &&
                           !(party->terms.witnesses && party->terms.least == 1);
    if (party->terms.counts_only && !may_count_twice) {
        uint64_t count = 0;
        nj_product product = owed_product(server);
        NJ_TRY(nj_product_count(&wire->office, &product, nj_party_weighing(party), &count));
        nj_put_bits(&wire->out, COUNT, FORM_BITS);
        nj_put_natural(&wire->out, count);
        return NJ_OK;
    }
    nj_sparse pairs = {0};
    NJ_TRY(find_short_pairs(server, &pairs));
    nj_put_bits(&wire->out, pairs.rows ? PAIRS : SETS, FORM_BITS);
    return nj_server_give(server, pairs.rows ? &pairs : &server->owed);
}

nj_status nj_send_result(nj_server *server)
{
    nj_party *party = &server->party;
    nj_wire *wire = &party->wire;
    const nj_name_list *names = &party->family->sets;
    NJ_TRY(write_share(server));
    if (!party->terms.counts_only) {
        nj_set all = nj_all_ids(names->count);
        nj_name_list wanted = {0};
        if (party->terms.complement) NJ_TRY(nj_set_keep_listed(wire->desk, &all, &server->named));
        NJ_TRY(nj_names_pick(wire->desk, names, &server->named, &wanted));
        NJ_TRY(nj_write_names(wire, &wanted));
        NJ_TRY(nj_write_subset(wire, &server->named, names->count));
    }
    return nj_wire_send(wire, NJ_RESULT);
}

static nj_status renumber(nj_wire *wire, const nj_set *named, nj_sparse *matrix)
{
    nj_set unnamed = {0};
    NJ_TRY(nj_sparse_used_keys(wire->desk, matrix, &unnamed));
    NJ_TRY(nj_set_filter(wire->desk, &unnamed, named, false, &unnamed));
    nj_expect(&wire->in, !unnamed.count);
    NJ_TRY(nj_wire_check(wire));
    return nj_sparse_compact_keys(wire->desk, matrix, named, matrix);
}

nj_status nj_receive_result(nj_asker *asker, nj_gathered *out)
{
    nj_party *party = &asker->party;
    nj_wire *wire = &party->wire;
    if (wire->kind != NJ_RESULT) NJ_TRY(nj_asker_receive(asker, NJ_RESULT));
    uint32_t left_count = party->side.sets.row_count, right_count = party->peer_set_count;
    if (!asker->theirs.rows) NJ_TRY(nj_sparse_new(wire->desk, party->side.elements.count, right_count, &asker->theirs));
    result_form form = (result_form)nj_get_bits(&wire->in, FORM_BITS);
    nj_expect(&wire->in,
              (form != COUNT || party->terms.counts_only) && (form != PAIRS || !nj_terms_need_elements(&party->terms)));
    if (form == COUNT) out->count = nj_get_natural(&wire->in, UINT64_MAX);
    if (form == PAIRS) NJ_TRY(nj_read_matrix(wire, left_count, right_count, &out->pairs));
    if (form == SETS) NJ_TRY(nj_asker_take(asker));
    if (party->terms.counts_only) return nj_wire_check(wire);

    nj_set named = {0};
    NJ_TRY(nj_read_names(wire, &out->names));
    NJ_TRY(nj_read_subset(wire, right_count, out->names.count, &named));
    nj_expect(&wire->in, named.count == out->names.count && (!party->terms.complement || named.count == right_count));
    NJ_TRY(renumber(wire, &named, &asker->theirs));
    return out->pairs.rows ? renumber(wire, &named, &out->pairs) : NJ_OK;
}
