/* The protocols that send plain lists. An element in a and b sets yields a·b pairs, so the shorter of its two lists
 * has at most √k entries: these reach the sketch's bound without knowing k, and without chance. */
#include "setjoin/heavy.h"

enum { PROTOCOL_BITS = 3 };

/* A plan that leaves the server nothing to gather is taken even if it costs this much more. */
static const double GATHERING_ALLOWANCE = 1.03;

static nj_status price_of_side(nj_party *party, double *out)
{
    NJ_TRY(nj_sparse_price(party->wire.desk, &party->side.sets, out));
    *out += nj_dictionary_price(&party->side.elements);
    return NJ_OK;
}

static nj_status answer_with_lists(nj_asker *asker, const nj_set *elements)
{
    nj_wire *wire = &asker->party.wire;
    nj_sparse lists = {0};
    NJ_TRY(nj_sparse_mask(wire->desk, &asker->lists, elements, true, &lists));
    NJ_TRY(nj_write_matrix(wire, &lists, false));
    return nj_wire_send(wire, NJ_STEP);
}

static nj_status read_answer(nj_server *server)
{
    return nj_read_matrix(&server->party.wire, server->lists.row_count, server->party.peer_set_count, &server->theirs);
}

/* ---- Ship: the asker names a price, and the server sends its whole family if that costs no more ---- */

static nj_status offer_price(nj_asker *asker, double bits, bool *was_shipped)
{
    nj_party *party = &asker->party;
    nj_wire *wire = &party->wire;
    nj_put_natural(&wire->out, (uint64_t)bits);
    NJ_TRY(nj_wire_send(wire, NJ_STEP));
    NJ_TRY(nj_asker_receive(asker, NJ_STEP));
    if (!(*was_shipped = nj_get_bits(&wire->in, 1))) return NJ_OK;
    nj_dictionary elements = {0};
    uint32_t *their_ids = NULL;
    wire->report.protocol = NJ_PROTOCOL_SHIP;
    NJ_TRY(nj_read_dictionary(wire, &elements));
    NJ_TRY(nj_read_matrix(wire, elements.count, party->peer_set_count, &asker->theirs));
    NJ_TRY(nj_dictionary_match(wire->desk, &party->side.elements, &elements, &their_ids));
    return nj_sparse_pick(wire->desk, &asker->theirs, their_ids, party->side.elements.count, &asker->theirs);
}

/* Unless it ships, the server goes on to meet the asker in the next message. */
static nj_status weigh_price(nj_server *server, bool *was_shipped)
{
    nj_party *party = &server->party;
    nj_wire *wire = &party->wire;
    double bits = 0;
    NJ_TRY(price_of_side(party, &bits));
    *was_shipped = (uint64_t)bits <= nj_get_natural(&wire->in, UINT64_MAX);
    nj_put_bits(&wire->out, *was_shipped, 1);
    if (*was_shipped) {
        NJ_TRY(nj_write_dictionary(wire, &party->side.elements));
        NJ_TRY(nj_server_give(server, &party->side.sets));
    }
    NJ_TRY(nj_wire_send(wire, NJ_STEP));
    return *was_shipped ? NJ_OK : nj_wire_receive(wire, NJ_STEP);
}

static nj_status ask_ship(nj_asker *asker)
{
    double bits = 0;
    bool was_shipped = false;
    NJ_TRY(price_of_side(&asker->party, &bits));
    NJ_TRY(offer_price(asker, bits, &was_shipped));
    if (was_shipped) return NJ_OK;
    NJ_TRY(nj_asker_introduce(asker));
    nj_set all = nj_all_ids(asker->lists.row_count);
    return answer_with_lists(asker, &all);
}

static nj_status serve_ship(nj_server *server)
{
    bool was_shipped = false;
    NJ_TRY(weigh_price(server, &was_shipped));
    if (was_shipped) return NJ_OK;
    NJ_TRY(nj_server_meet(server));
    server->owed = server->sets;
    return read_answer(server);
}

/* ---- Semi: both drop the elements that the other lacks, and the smaller remainder is sent ---- */

static nj_status ask_semi(nj_asker *asker)
{
    nj_wire *wire = &asker->party.wire;
    nj_set shared = {0};
    nj_sparse remainder = {0};
    double bits = 0;
    NJ_TRY(nj_asker_introduce(asker));
    NJ_TRY(nj_wire_send(wire, NJ_STEP));
    NJ_TRY(nj_asker_receive(asker, NJ_STEP));
    NJ_TRY(nj_read_subset(wire, asker->lists.row_count, asker->lists.row_count, &shared));
    NJ_TRY(nj_sparse_mask(wire->desk, &asker->lists, &shared, true, &remainder));
    NJ_TRY(nj_sparse_price(wire->desk, &remainder, &bits));
    bool sends = (uint64_t)bits < nj_get_natural(&wire->in, UINT64_MAX);
    nj_put_bits(&wire->out, sends, 1);
    if (sends) return answer_with_lists(asker, &shared);
    NJ_TRY(nj_wire_send(wire, NJ_STEP));
    NJ_TRY(nj_asker_receive(asker, NJ_STEP));
    return nj_asker_take(asker);
}

static nj_status serve_semi(nj_server *server)
{
    nj_wire *wire = &server->party.wire;
    nj_set shared = {0};
    double bits = 0;
    NJ_TRY(nj_server_meet(server));
    NJ_TRY(nj_sparse_rows_with(wire->desk, &server->lists, 1, &shared));
    NJ_TRY(nj_sparse_price(wire->desk, &server->lists, &bits));
    NJ_TRY(nj_write_subset(wire, &shared, server->lists.row_count));
    nj_put_natural(&wire->out, (uint64_t)bits);
    NJ_TRY(nj_wire_send(wire, NJ_STEP));
    NJ_TRY(nj_wire_receive(wire, NJ_STEP));
    if (nj_get_bits(&wire->in, 1)) {
        server->owed = server->sets;
        return read_answer(server);
    }
    NJ_TRY(nj_server_give(server, &server->sets));
    return nj_wire_send(wire, NJ_STEP);
}

/* ---- Split, cap and auto: the asker sends the length of each list, and the server plans the rest ---- */

static nj_status ask_with_lengths(nj_asker *asker, nj_protocol protocol)
{
    nj_party *party = &asker->party;
    nj_wire *wire = &party->wire;
    uint32_t *sizes = NULL, *lengths = NULL, count = party->side.elements.count;
    uint64_t *wide_lengths = NJ_NEW_ARRAY(&wire->desk->arena, uint64_t, count);
    if (!wide_lengths) return NJ_NOMEM;
    NJ_TRY(nj_sparse_lengths(wire->desk, &party->side.sets, &sizes, &lengths));
    double opening_bits = nj_dictionary_price(&party->side.elements);
    for (uint32_t i = 0; i < count; i++) opening_bits += nj_bit_width(wide_lengths[i] = lengths[i]);

    bool was_shipped = false; /* the right family may be smaller than even these lengths */
    if (protocol == NJ_PROTOCOL_AUTO) NJ_TRY(offer_price(asker, opening_bits, &was_shipped));
    if (was_shipped) return NJ_OK;
    NJ_TRY(nj_asker_introduce(asker));
    nj_write_numbers(wire, wide_lengths, count);
    nj_put_natural(&wire->out, (uint64_t)nj_matrix_price(lengths, count, sizes, party->side.sets.row_count));
    NJ_TRY(nj_wire_send(wire, NJ_STEP));

    nj_set asked = {0};
    NJ_TRY(nj_asker_receive(asker, NJ_STEP));
    wire->report.protocol = (nj_protocol)nj_get_bits(&wire->in, PROTOCOL_BITS);
    nj_expect(&wire->in, wire->report.protocol >= NJ_PROTOCOL_SEMI && wire->report.protocol <= NJ_PROTOCOL_CAP);
    NJ_TRY(nj_asker_take_and_hear(asker, &asked));
    return asked.count ? answer_with_lists(asker, &asked) : NJ_OK;
}

typedef struct planning {
    const uint32_t *lengths; /* of the asker's lists */
    double all_lists_bits;
    nj_sparse given; /* by set */
    nj_set asked;
} planning;

static double price_of_lists(const nj_server *server, const uint32_t *lengths, uint32_t cap, const void *user)
{
    (void)cap;
    return fmin(nj_matrix_price(lengths, server->lists.row_count, NULL, server->party.peer_set_count),
                ((const planning *)user)->all_lists_bits);
}

/* Each element's shorter list travels. A pair may then be found by both parties, each with a part of its count. */
static nj_status plan_split(const nj_server *server, planning *plan, nj_sparse *owed, double *bits)
{
    nj_desk *desk = server->party.wire.desk;
    const nj_sparse *lists = &server->lists;
    uint32_t *asked = nj_ids_new(desk, lists->row_count), count = 0;
    uint32_t *lengths = NJ_NEW_ARRAY(&desk->arena, uint32_t, lists->row_count);
    if (!asked || !lengths) return NJ_NOMEM;
    for (uint32_t element = 0; element < lists->row_count; element++) {
        if (lists->rows[element].count < NJ_MAX(plan->lengths[element], 1)) continue;
        lengths[element] = plan->lengths[element];
        asked[count++] = element;
    }
    plan->asked = nj_id_array(asked, count);
    NJ_TRY(nj_sparse_mask(desk, lists, &plan->asked, true, owed));
    NJ_TRY(nj_sparse_transpose(desk, owed, owed));
    NJ_TRY(nj_sparse_mask(desk, lists, &plan->asked, false, &plan->given));
    NJ_TRY(nj_sparse_transpose(desk, &plan->given, &plan->given));
    NJ_TRY(nj_sparse_price(desk, &plan->given, bits));
    *bits += nj_subset_price(count, lists->row_count) + price_of_lists(server, lengths, 0, plan);
    return NJ_OK;
}

/* A set weighs as much as the longest list that it touches. */
static nj_status weigh_sets(const nj_server *server, const uint32_t *lengths, uint32_t **out)
{
    nj_desk *desk = server->party.wire.desk;
    const nj_sparse *sets = &server->sets;
    uint32_t *weights = *out = NJ_NEW_ARRAY(&desk->arena, uint32_t, sets->row_count);
    if (!weights) return NJ_NOMEM;
    for (uint32_t set = 0; set < sets->row_count; set++) {
        const uint32_t *elements = nj_set_list(desk->cx, &sets->rows[set], &desk->listed);
        if (!elements) return NJ_NOMEM;
        for (uint32_t i = 0; i < sets->rows[set].count; i++) weights[set] = NJ_MAX(weights[set], lengths[elements[i]]);
    }
    return NJ_OK;
}

static nj_status make_plan(nj_server *server, nj_protocol *protocol, planning *plan)
{
    const nj_terms *terms = &server->party.terms;
    /* After a split, pairs cannot be counted or held to a threshold until the asker has the server's part of them. */
    bool may_split = *protocol == NJ_PROTOCOL_AUTO && terms->least == 1 && !terms->counts_only;
    double split_bits = INFINITY;
    if (*protocol == NJ_PROTOCOL_SPLIT) return plan_split(server, plan, &server->owed, &split_bits);
    nj_sparse owed_after_split = {0};
    if (may_split) NJ_TRY(plan_split(server, plan, &owed_after_split, &split_bits));

    uint32_t *weights = NULL;
    nj_division division = {0};
    NJ_TRY(weigh_sets(server, plan->lengths, &weights));
    NJ_TRY(nj_choose_cap(server, &(nj_weights){weights, plan->lengths, price_of_lists, plan}, &division));
    if (*protocol == NJ_PROTOCOL_AUTO) {
        bool gives_all = division.all_heavy_bits <= GATHERING_ALLOWANCE * fmin(division.bits, split_bits);
        *protocol = gives_all ? NJ_PROTOCOL_SEMI : split_bits < division.bits ? NJ_PROTOCOL_SPLIT : NJ_PROTOCOL_CAP;
    }
    if (*protocol != NJ_PROTOCOL_SPLIT)
        return nj_divide_sets(server, weights, *protocol == NJ_PROTOCOL_SEMI ? 0 : division.cap, &plan->given,
                              &plan->asked);
    server->owed = owed_after_split;
    return NJ_OK;
}

static nj_status serve_with_lengths(nj_server *server, nj_protocol protocol)
{
    nj_wire *wire = &server->party.wire;
    bool was_shipped = false;
    if (protocol == NJ_PROTOCOL_AUTO) NJ_TRY(weigh_price(server, &was_shipped));
    if (was_shipped) return NJ_OK;
    NJ_TRY(nj_server_meet(server));
    uint64_t *wide_lengths = NULL;
    uint32_t count = server->lists.row_count, *lengths = nj_ids_new(wire->desk, count);
    if (!lengths) return NJ_NOMEM;
    NJ_TRY(nj_read_numbers(wire, count, server->party.peer_set_count, &wide_lengths));
    for (uint32_t i = 0; i < count; i++) lengths[i] = (uint32_t)wide_lengths[i];
    planning plan = {.lengths = lengths, .all_lists_bits = (double)nj_get_natural(&wire->in, UINT64_MAX)};
    NJ_TRY(make_plan(server, &protocol, &plan));

    nj_put_bits(&wire->out, wire->report.protocol = protocol, PROTOCOL_BITS);
    NJ_TRY(nj_server_give_and_ask(server, &plan.given, &plan.asked));
    NJ_TRY(nj_wire_send(wire, NJ_STEP));
    if (!plan.asked.count) return NJ_OK;
    NJ_TRY(nj_wire_receive(wire, NJ_STEP));
    return read_answer(server);
}

nj_status nj_ask_by_lists(nj_asker *asker, nj_protocol protocol)
{
    asker->party.wire.report.protocol = protocol;
    if (protocol == NJ_PROTOCOL_SHIP) return ask_ship(asker);
    return protocol == NJ_PROTOCOL_SEMI ? ask_semi(asker) : ask_with_lengths(asker, protocol);
}

nj_status nj_serve_by_lists(nj_server *server, nj_protocol protocol)
{
    if (protocol == NJ_PROTOCOL_SHIP) return serve_ship(server);
    return protocol == NJ_PROTOCOL_SEMI ? serve_semi(server) : serve_with_lengths(server, protocol);
}
