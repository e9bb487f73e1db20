#include "setjoin/party.h"

nj_status nj_asker_receive_any(nj_asker *asker)
{
    nj_wire *wire = &asker->party.wire;
    NJ_TRY(nj_wire_receive_any(wire));
    if (!asker->has_heard) asker->party.peer_set_count = (uint32_t)nj_get_natural(&wire->in, NJ_MOST_IDS);
    asker->has_heard = true;
    return nj_wire_check(wire);
}

nj_status nj_asker_receive(nj_asker *asker, nj_message_kind kind)
{
    nj_wire *wire = &asker->party.wire;
    NJ_TRY(nj_asker_receive_any(asker));
    nj_expect(&wire->in, wire->kind == kind);
    return nj_wire_check(wire);
}

nj_status nj_asker_introduce(nj_asker *asker)
{
    NJ_TRY(nj_sparse_transpose(asker->party.wire.desk, &asker->party.side.sets, &asker->lists));
    return nj_write_dictionary(&asker->party.wire, &asker->party.side.elements);
}

nj_status nj_server_meet(nj_server *server)
{
    nj_party *party = &server->party;
    nj_desk *desk = party->wire.desk;
    nj_dictionary elements = {0};
    NJ_TRY(nj_read_dictionary(&party->wire, &elements));
    NJ_TRY(nj_side_lists(desk, &party->side, &elements, &server->lists));
    NJ_TRY(nj_sparse_transpose(desk, &server->lists, &server->sets));
    if (party->terms.least > 1) {
        nj_set large = {0};
        NJ_TRY(nj_sparse_rows_with(desk, &server->sets, party->terms.least, &large));
        NJ_TRY(nj_sparse_mask(desk, &server->sets, &large, true, &server->sets));
        NJ_TRY(nj_sparse_transpose(desk, &server->sets, &server->lists));
    }
    NJ_TRY(nj_sparse_new(desk, server->sets.row_count, elements.count, &server->owed));
    return nj_sparse_new(desk, elements.count, party->peer_set_count, &server->theirs);
}

nj_status nj_server_give(nj_server *server, const nj_sparse *sets)
{
    nj_wire *wire = &server->party.wire;
    nj_set given = {0};
    NJ_TRY(nj_sparse_rows_with(wire->desk, sets, 1, &given));
    NJ_TRY(nj_set_unite(wire->desk, server->named, given, &given));
    NJ_TRY(nj_set_keep_listed(wire->desk, &given, &server->named));
    return nj_write_matrix(wire, sets, true);
}

nj_status nj_asker_take(nj_asker *asker)
{
    nj_party *party = &asker->party;
    nj_sparse given = {0};
    NJ_TRY(nj_read_matrix(&party->wire, party->side.elements.count, party->peer_set_count, &given));
    if (asker->theirs.rows) return nj_sparse_unite(party->wire.desk, &asker->theirs, &given, &asker->theirs);
    asker->theirs = given;
    return NJ_OK;
}

nj_status nj_server_give_and_ask(nj_server *server, const nj_sparse *sets, const nj_set *elements)
{
    NJ_TRY(nj_server_give(server, sets));
    return nj_write_subset(&server->party.wire, elements, server->lists.row_count);
}

nj_status nj_asker_take_and_hear(nj_asker *asker, nj_set *elements)
{
    NJ_TRY(nj_asker_take(asker));
    return nj_read_subset(&asker->party.wire, asker->lists.row_count, asker->lists.row_count, elements);
}
