/* The paper's protocol. The asker sends a recovery sketch of each element's list. The server sums them over each of its
 * sets, which gives that set's column of the product if the column is light, and sends the sets that are not.
 *
 * With a bound on the pairs the asker chooses the sketches' width. Without one it first sends support sketches, from
 * which the server chooses. Every recovered column is verified, and one that fails is tried again or sent. */
#include "setjoin/heavy.h"
#include "setjoin/recovery.h"
#include "setjoin/support.h"

enum {
    SUPPORT_DRAW = 1, /* of the seed; attempts use the ones after it */
    MOST_ATTEMPTS = 2,
    BITS_PER_SLOT = 64 /* about what a unit of a sketch's width costs */
};
static const double SAFETY = 1.5; /* a guessed length may be this much too low */

static nj_status new_tables(nj_party *party, uint32_t width, unsigned attempt, uint32_t key_limit, nj_recovery **out)
{
    const nj_terms *terms = &party->terms;
    return nj_recoveries_new(&party->wire.office, terms->sketch_cells ? terms->sketch_cells : nj_recovery_cells(width),
                             key_limit, nj_draw(terms->seed, SUPPORT_DRAW + 1 + attempt), out);
}

/* ---- The asker ---- */

static nj_status send_sketches(nj_asker *asker, const nj_set *elements, uint32_t width, unsigned attempt)
{
    nj_wire *wire = &asker->party.wire;
    nj_recovery *table = NULL;
    NJ_TRY(new_tables(&asker->party, width, attempt, asker->lists.key_limit, &table));
    for (uint32_t i = 0; i < elements->count; i++) {
        nj_sketch sketch = {0};
        NJ_TRY(nj_sketch_vector(wire->desk, table, &asker->lists.rows[nj_array_at(elements, i)], NULL, &sketch));
        NJ_TRY(nj_write_sketch(wire, &sketch, table->cell_count));
    }
    return nj_wire_send(wire, NJ_STEP);
}

/* Sketches cost n·t slots, and at most k/t sets are heavy. Their sum is least at this t, which is O(√k), and for sets
 * of at most s elements makes it O(√(skn)). */
static uint32_t width_for_bound(const nj_asker *asker, uint64_t max_pairs, uint64_t max_set_size)
{
    uint32_t element_count = NJ_MAX(asker->lists.row_count, 1);
    double set_bits = max_set_size && max_set_size < element_count / 2
                          ? nj_subset_price((uint32_t)max_set_size, element_count)
                          : element_count;
    double width = ceil(sqrt((double)max_pairs * set_bits / ((double)BITS_PER_SLOT * element_count)));
    return (uint32_t)fmin(width, NJ_MIN(NJ_MAX(asker->lists.key_limit, 1), NJ_WIDEST_SKETCH));
}

/* A set that touches a list longer than the width is heavy, so such a list needs no sketch. */
static nj_status open_with_bound(nj_asker *asker, uint32_t width)
{
    nj_wire *wire = &asker->party.wire;
    nj_set sketched = {0}, all = nj_all_ids(asker->lists.row_count);
    NJ_TRY(nj_sparse_rows_with(wire->desk, &asker->lists, (uint64_t)width + 1, &sketched));
    NJ_TRY(nj_set_filter(wire->desk, &all, &sketched, false, &sketched));
    NJ_TRY(nj_set_keep_listed(wire->desk, &sketched, &sketched));
    NJ_TRY(nj_write_subset(wire, &sketched, all.count));
    return send_sketches(asker, &sketched, width, 0);
}

nj_status nj_ask_by_sketch(nj_asker *asker, uint64_t max_pairs, uint64_t max_set_size)
{
    nj_wire *wire = &asker->party.wire;
    wire->report.protocol = NJ_PROTOCOL_SKETCH;
    NJ_TRY(nj_asker_introduce(asker));
    uint32_t width = max_pairs ? width_for_bound(asker, max_pairs, max_set_size) : 0;
    nj_put_natural(&wire->out, width);
    if (width) {
        NJ_TRY(open_with_bound(asker, width));
    } else {
        NJ_TRY(nj_write_support_sketches(wire, &asker->lists, nj_draw(asker->party.terms.seed, SUPPORT_DRAW)));
        NJ_TRY(nj_wire_send(wire, NJ_STEP));
    }
    for (unsigned attempt = 0;; attempt++) {
        nj_set asked = {0};
        NJ_TRY(nj_asker_receive_any(asker));
        if (wire->kind == NJ_RESULT) return NJ_OK;
        NJ_TRY(nj_asker_take_and_hear(asker, &asked));
        if (!asked.count) return NJ_OK;
        width = (uint32_t)nj_get_natural(&wire->in, NJ_WIDEST_SKETCH);
        nj_expect(&wire->in, attempt < MOST_ATTEMPTS);
        NJ_TRY(nj_wire_check(wire));
        NJ_TRY(send_sketches(asker, &asked, width, attempt));
    }
}

/* ---- The server ---- */

typedef struct decoding {
    nj_server *server;
    nj_recovery *tables;
    nj_sketch *sketches; /* by element; one without cells was not sent */
    nj_sparse *pending;  /* the sets that are still to be decoded */
} decoding;

/* Recovers from the table the keys whose counts reach `least`. */
static nj_status recover(nj_desk *desk, nj_recovery *table, uint64_t least, nj_set *out, bool *is_recovered)
{
    if (!(*is_recovered = nj_recover(table))) return NJ_OK;
    NJ_TRY(NJ_RESERVE(desk->cx, desk->made, (size_t)table->found_count + NJ_SLACK_IDS));
    size_t count = 0;
    for (const nj_recovered *entry = table->found; entry < table->found + table->found_count; entry++)
        if (entry->value > 0 && (uint64_t)entry->value >= least) desk->made.items[count++] = entry->key;
    nj_set keys = nj_id_array(desk->made.items, count);
    return nj_set_keep(desk, &keys, out);
}

/* Taking an element out of a set and decoding again comes to decoding that element's own sketch, which gives all the
 * pairs that it witnesses. */
static nj_status decode_element(nj_desk *desk, void *job, uint32_t element)
{
    const decoding *d = job;
    nj_recovery *table = &d->tables[desk->cx->worker];
    if (!d->sketches[element].count || d->server->theirs.rows[element].count) return NJ_OK;
    nj_recovery_add(table, &d->sketches[element], 1);
    return recover(desk, table, 1, &d->server->theirs.rows[element], &(bool){false});
}

static nj_status decode_set(nj_desk *desk, void *job, uint32_t set)
{
    const decoding *d = job;
    nj_server *server = d->server;
    nj_set *members = &d->pending->rows[set];
    const uint32_t *elements = nj_set_list(desk->cx, members, &desk->listed);
    if (!elements) return NJ_NOMEM;
    bool sums = server->decoded.rows, is_done = members->count;
    for (uint32_t i = 0; i < members->count && is_done; i++)
        is_done = sums ? d->sketches[elements[i]].count : server->theirs.rows[elements[i]].count;
    if (is_done && sums) {
        nj_recovery *table = &d->tables[desk->cx->worker];
        for (uint32_t i = 0; i < members->count; i++) nj_recovery_add(table, &d->sketches[elements[i]], 1);
        NJ_TRY(recover(desk, table, server->party.terms.least, &server->decoded.rows[set], &is_done));
    }
    if (!is_done) return NJ_OK;
    server->owed.rows[set] = *members;
    *members = (nj_set){0};
    return NJ_OK;
}

/* Reads sketches, and moves the sets that they decode from `pending` to those that are owed. */
static nj_status decode(nj_server *server, const nj_set *elements, uint32_t width, unsigned attempt, nj_sparse *pending)
{
    nj_wire *wire = &server->party.wire;
    decoding d = {server, NULL, NJ_NEW_ARRAY(&wire->desk->arena, nj_sketch, pending->key_limit), pending};
    if (!d.sketches) return NJ_NOMEM;
    NJ_TRY(new_tables(&server->party, width, attempt, server->party.peer_set_count, &d.tables));
    for (uint32_t i = 0; i < elements->count; i++)
        NJ_TRY(nj_read_sketch(wire, d.tables->cell_count, &d.sketches[nj_array_at(elements, i)]));
    if (!server->decoded.rows) NJ_TRY(nj_for_rows(&wire->office, pending->key_limit, decode_element, &d));
    return nj_for_rows(&wire->office, pending->row_count, decode_set, &d);
}

static nj_status give_the_rest(nj_server *server, const nj_sparse *pending)
{
    NJ_TRY(nj_server_give_and_ask(server, pending, &(nj_set){0}));
    return nj_wire_send(&server->party.wire, NJ_STEP);
}

static nj_status serve_with_bound(nj_server *server, uint32_t width)
{
    nj_wire *wire = &server->party.wire;
    nj_set sketched = {0};
    nj_sparse pending = {0};
    NJ_TRY(nj_read_subset(wire, server->lists.row_count, server->lists.row_count, &sketched));
    NJ_TRY(nj_sparse_mask(wire->desk, &server->sets, &(nj_set){0}, false, &pending));
    NJ_TRY(decode(server, &sketched, width, 0, &pending));
    return give_the_rest(server, &pending);
}

static double price_of_sketches(const nj_server *server, const uint32_t *lengths, uint32_t width, const void *user)
{
    (void)user;
    double bits = width > NJ_WIDEST_SKETCH ? INFINITY : 0;
    for (uint32_t element = 0; element < server->lists.row_count && isfinite(bits); element++)
        if (lengths[element])
            bits += nj_sketch_price(lengths[element], nj_recovery_cells(width), server->party.peer_set_count);
    return bits;
}

/* Sets `*asked` to the elements of the pending sets if sketching those again is cheaper than sending the sets. */
static nj_status weigh_retry(nj_server *server, const nj_sparse *pending, const uint32_t *lengths, uint32_t width,
                             nj_set *asked)
{
    nj_desk *desk = server->party.wire.desk;
    uint32_t *sizes = NULL, *wanted = NULL;
    NJ_TRY(nj_sparse_lengths(desk, pending, &sizes, &wanted));
    double set_bits = nj_matrix_price(sizes, pending->row_count, wanted, pending->key_limit);
    for (uint32_t i = 0; i < pending->key_limit; i++) wanted[i] = wanted[i] ? NJ_MAX(lengths[i], 1) : 0;
    return price_of_sketches(server, wanted, width, NULL) < set_bits ? nj_sparse_used_keys(desk, pending, asked)
                                                                     : NJ_OK;
}

static nj_status serve_without_bound(nj_server *server)
{
    nj_wire *wire = &server->party.wire;
    const nj_sparse *sets = &server->sets;
    uint32_t *lengths = NULL, *weights = NULL;
    NJ_TRY(nj_read_support_sketches(wire, sets, &lengths, &weights));
    for (uint32_t set = 0; set < sets->row_count; set++)
        weights[set] = (uint32_t)ceil(SAFETY * NJ_MAX(weights[set], 1));
    nj_division division = {0};
    nj_sparse heavy = {0};
    nj_set asked = {0};
    NJ_TRY(nj_choose_cap(server, &(nj_weights){weights, lengths, price_of_sketches, NULL}, &division));
    NJ_TRY(nj_divide_sets(server, weights, division.cap, &heavy, &asked));
    if (!asked.count) return give_the_rest(server, &heavy);
    nj_sparse pending = server->owed;
    NJ_TRY(nj_sparse_new(wire->desk, sets->row_count, sets->key_limit, &server->owed));
    for (uint32_t attempt = 0, width = division.cap; asked.count; attempt++, width *= 2) {
        NJ_TRY(nj_server_give_and_ask(server, &heavy, &asked));
        nj_put_natural(&wire->out, width);
        NJ_TRY(nj_wire_send(wire, NJ_STEP));
        NJ_TRY(nj_wire_receive(wire, NJ_STEP));
        NJ_TRY(decode(server, &asked, width, attempt, &pending));
        if (!nj_sparse_entry_count(&pending)) return NJ_OK;
        NJ_TRY(nj_sparse_new(wire->desk, sets->row_count, sets->key_limit, &heavy));
        asked = (nj_set){0};
        if (attempt + 1 < MOST_ATTEMPTS) NJ_TRY(weigh_retry(server, &pending, lengths, 2 * width, &asked));
    }
    return give_the_rest(server, &pending);
}

nj_status nj_serve_by_sketch(nj_server *server)
{
    nj_party *party = &server->party;
    NJ_TRY(nj_server_meet(server));
    if (!nj_terms_need_elements(&party->terms))
        NJ_TRY(nj_sparse_new(party->wire.desk, server->sets.row_count, party->peer_set_count, &server->decoded));
    uint32_t width = (uint32_t)nj_get_natural(&party->wire.in, NJ_WIDEST_SKETCH);
    return width ? serve_with_bound(server, width) : serve_without_bound(server);
}
