/* After r rounds a node's row holds what paths of up to 2^r edges reach. A longer path passes through a node that the
 * last round added, so only those are joined, and each pair of the closure is joined once.
 *
 * Between two parties each row has one owner. A party asks for the other's rows when its own first reach them, and
 * from then on is sent what they gain: a semi-join for each round. */
#include "setjoin/closure.h"

#include "setjoin/codec.h"
#include "setjoin/output.h"

enum { MOST_ROUNDS = 33 };

typedef struct graph {
    nj_name_list nodes;
    nj_sparse edges;
} graph;

typedef struct squaring {
    nj_wire wire;
    nj_office rounds[2]; /* rows that are still growing live in one for a round; the others in the wire's */
    nj_name_list nodes;
    nj_sparse reach, gained; /* the second only for its own rows */
    nj_sparse next_reach;
    nj_set own, unrequested;           /* rows: its own, and the peer's that it has not asked for */
    nj_set requested, newly_requested; /* by the peer */
    bool is_growing;                   /* at either party */
} squaring;

/* Gives the rows and keys of `edges` these ids. */
static nj_status renumber(nj_desk *desk, const uint32_t *row_ids, const uint32_t *key_ids, uint32_t count,
                          nj_sparse *edges)
{
    NJ_TRY(nj_sparse_relabel_keys(desk, edges, key_ids, count, edges));
    return nj_sparse_place(desk, edges, row_ids, count, edges);
}

static nj_status graph_of(nj_desk *desk, const nj_family *family, graph *out)
{
    uint32_t *sources = NULL, *targets = NULL;
    NJ_TRY(nj_names_merge(desk, &family->sets, &family->elements, &out->nodes, &sources, &targets));
    out->edges = family->members;
    return renumber(desk, sources, targets, out->nodes.count, &out->edges);
}

/* `*their_ids` says where the added nodes went. */
static nj_status add_nodes(nj_desk *desk, graph *g, const nj_name_list *nodes, uint32_t **their_ids)
{
    uint32_t *ids = NULL;
    NJ_TRY(nj_names_merge(desk, &g->nodes, nodes, &g->nodes, &ids, their_ids));
    return renumber(desk, ids, ids, g->nodes.count, &g->edges);
}

static nj_status start(squaring *s, const graph *g)
{
    nj_desk *desk = s->wire.desk;
    s->nodes = g->nodes;
    s->reach = g->edges;
    for (size_t i = 0; i < NJ_COUNT(s->rounds); i++) NJ_TRY(nj_office_open(desk->cx, &s->rounds[i]));
    NJ_TRY(nj_sparse_rows_with(desk, &g->edges, 1, &s->own));
    NJ_TRY(nj_sparse_mask(desk, &g->edges, &s->own, true, &s->gained));
    return nj_sparse_new(desk, g->nodes.count, g->nodes.count, &s->next_reach);
}

static nj_status square_row(nj_desk *desk, void *job, uint32_t row)
{
    const squaring *s = job;
    nj_set *gained = &s->gained.rows[row], *next = &s->next_reach.rows[row];
    *next = s->reach.rows[row];
    if (!gained->count) return NJ_OK;
    NJ_TRY(nj_product_terms(desk, gained, &s->reach));
    *gained = (nj_set){0};
    if (desk->sets.count)
        NJ_TRY(nj_accumulate(desk->cx, &desk->accumulator, desk->sets.items, desk->sets.count, next, 1, gained));
    if (!gained->count) return nj_set_keep(nj_office_desk(&s->wire.office, desk->cx), next, next);
    NJ_TRY(nj_set_keep(desk, gained, gained));
    NJ_TRY(nj_set_unite(desk, *next, *gained, next));
    return nj_set_keep(desk, next, next);
}

static nj_status square(squaring *s)
{
    nj_office *office = &s->rounds[s->wire.report.rounds++ % NJ_COUNT(s->rounds)];
    nj_office_close(s->wire.cx, office);
    NJ_TRY(nj_office_open(s->wire.cx, office));
    NJ_TRY(nj_for_rows(office, s->reach.row_count, square_row, s));
    nj_sparse old = s->reach;
    s->reach = s->next_reach;
    s->next_reach = old;
    return NJ_OK;
}

/* `count` is that of the rows that it does not hold. */
static nj_status deliver(squaring *s, const nj_sparse *rows, uint64_t count, const nj_pair_output *output)
{
    nj_join_report *report = &s->wire.report;
    report->low = report->high = report->count = count + nj_sparse_entry_count(rows);
    if (!nj_output_is_wanted(output)) return NJ_OK;
    nj_sparse none = {0};
    NJ_TRY(nj_sparse_new(s->wire.desk, s->nodes.count, s->nodes.count, &none));
    nj_listing listing = {{&none, &none, 1, rows, false}, &s->nodes, &s->nodes, NULL, NULL};
    return nj_list_pairs(&s->wire.office, &listing, output, &report->count);
}

static nj_status finish(squaring *s, nj_status rc, nj_join_report *report)
{
    for (size_t i = 0; i < NJ_COUNT(s->rounds); i++) nj_office_close(s->wire.cx, &s->rounds[i]);
    return nj_wire_close(&s->wire, rc, report);
}

static nj_status close_locally(squaring *s, const nj_family *edges, const nj_family *more_edges,
                               const nj_pair_output *output)
{
    nj_desk *desk = s->wire.desk;
    graph g = {0}, more = {0};
    NJ_TRY(graph_of(desk, edges, &g));
    if (more_edges) {
        uint32_t *ids = NULL;
        NJ_TRY(graph_of(desk, more_edges, &more));
        NJ_TRY(add_nodes(desk, &g, &more.nodes, &ids));
        NJ_TRY(renumber(desk, ids, ids, g.nodes.count, &more.edges));
        NJ_TRY(nj_sparse_unite(desk, &g.edges, &more.edges, &g.edges));
    }
    NJ_TRY(start(s, &g));
    while (nj_sparse_entry_count(&s->gained)) NJ_TRY(square(s));
    return deliver(s, &s->reach, 0, output);
}

nj_status nj_close_locally(nj_ctx *cx, const nj_family *edges, const nj_family *more_edges,
                           const nj_pair_output *output, nj_join_report *report)
{
    squaring s = {0};
    nj_status rc = nj_wire_open(cx, NULL, &s.wire);
    return finish(&s, rc == NJ_OK ? close_locally(&s, edges, more_edges, output) : rc, report);
}

/* ---- Between two parties ---- */

/* Narrows `*set` in the arena. */
static nj_status narrow(nj_desk *desk, nj_set *set, const nj_set *other, bool keep)
{
    NJ_TRY(nj_set_filter(desk, set, other, keep, set));
    return nj_set_keep_listed(desk, set, set);
}

static nj_status write_requests(squaring *s)
{
    nj_set reached = {0};
    NJ_TRY(nj_sparse_used_keys(s->wire.desk, &s->gained, &reached));
    nj_put_bits(&s->wire.out, reached.count != 0, 1);
    s->is_growing |= reached.count != 0;
    NJ_TRY(narrow(s->wire.desk, &reached, &s->unrequested, true));
    NJ_TRY(narrow(s->wire.desk, &s->unrequested, &reached, false));
    return nj_write_subset(&s->wire, &reached, s->nodes.count);
}

static nj_status read_requests(squaring *s)
{
    nj_wire *wire = &s->wire;
    s->is_growing |= nj_get_bits(&wire->in, 1);
    nj_expect(&wire->in, wire->report.rounds <= MOST_ROUNDS);
    return nj_read_subset(wire, s->nodes.count, s->nodes.count, &s->newly_requested);
}

static nj_status write_rows(squaring *s)
{
    nj_desk *desk = s->wire.desk;
    nj_sparse whole = {0}, news = {0};
    NJ_TRY(nj_sparse_mask(desk, &s->reach, &s->newly_requested, true, &whole));
    NJ_TRY(nj_sparse_mask(desk, &s->gained, &s->requested, true, &news));
    NJ_TRY(nj_sparse_unite(desk, &whole, &news, &news));
    NJ_TRY(nj_set_unite(desk, s->requested, s->newly_requested, &s->requested));
    NJ_TRY(nj_set_keep(desk, &s->requested, &s->requested));
    return nj_write_matrix(&s->wire, &news, false);
}

/* Adds to the rows that are not its own. */
static nj_status read_rows(squaring *s)
{
    nj_desk *desk = s->wire.desk;
    nj_sparse news = {0};
    NJ_TRY(nj_read_matrix(&s->wire, s->nodes.count, s->nodes.count, &news));
    NJ_TRY(nj_sparse_mask(desk, &news, &s->own, false, &news));
    return nj_sparse_unite(desk, &s->reach, &news, &s->reach);
}

/* A node with edges at both parties is the asker's, and the server sends its share of them. */
static nj_status open_as_asker(squaring *s, const nj_family *edges, bool counts_only)
{
    nj_wire *wire = &s->wire;
    graph g = {0};
    nj_set sources = {0};
    NJ_TRY(graph_of(wire->desk, edges, &g));
    NJ_TRY(nj_sparse_rows_with(wire->desk, &g.edges, 1, &sources));
    nj_put_bits(&wire->out, NJ_ERRAND_CLOSURE, 1);
    nj_put_bits(&wire->out, counts_only, 1);
    NJ_TRY(nj_write_names(wire, &g.nodes));
    NJ_TRY(nj_write_subset(wire, &sources, g.nodes.count));
    NJ_TRY(nj_wire_send(wire, NJ_STEP));

    nj_name_list theirs = {0};
    nj_sparse shared = {0};
    NJ_TRY(nj_wire_receive(wire, NJ_STEP));
    NJ_TRY(nj_read_names(wire, &theirs));
    NJ_TRY(add_nodes(wire->desk, &g, &theirs, &(uint32_t *){NULL}));
    NJ_TRY(nj_read_subset(wire, g.nodes.count, g.nodes.count, &s->unrequested));
    NJ_TRY(nj_read_matrix(wire, g.nodes.count, g.nodes.count, &shared));
    NJ_TRY(nj_sparse_unite(wire->desk, &g.edges, &shared, &g.edges));
    return start(s, &g);
}

static nj_status open_as_server(squaring *s, const nj_family *edges)
{
    nj_wire *wire = &s->wire;
    graph g = {0};
    nj_name_list theirs = {0};
    uint32_t *their_ids = NULL;
    NJ_TRY(graph_of(wire->desk, edges, &g));
    NJ_TRY(nj_read_names(wire, &theirs));
    NJ_TRY(nj_read_subset(wire, theirs.count, theirs.count, &s->unrequested));
    NJ_TRY(nj_write_names(wire, &g.nodes));
    NJ_TRY(add_nodes(wire->desk, &g, &theirs, &their_ids));
    uint32_t *sources = (uint32_t *)s->unrequested.data;
    for (uint32_t i = 0; i < s->unrequested.count; i++) sources[i] = their_ids[sources[i]];

    nj_sparse shared = {0};
    NJ_TRY(nj_sparse_mask(wire->desk, &g.edges, &s->unrequested, true, &shared));
    NJ_TRY(nj_sparse_mask(wire->desk, &g.edges, &s->unrequested, false, &g.edges));
    NJ_TRY(start(s, &g));
    NJ_TRY(nj_write_subset(wire, &s->own, g.nodes.count));
    NJ_TRY(nj_write_matrix(wire, &shared, false));
    return nj_wire_send(wire, NJ_STEP);
}

static nj_status ask(squaring *s, const nj_family *edges, const nj_pair_output *output)
{
    nj_wire *wire = &s->wire;
    NJ_TRY(open_as_asker(s, edges, !nj_output_is_wanted(output)));
    for (;; s->is_growing = false) {
        NJ_TRY(write_requests(s));
        NJ_TRY(nj_wire_send(wire, NJ_STEP));
        NJ_TRY(nj_wire_receive(wire, NJ_STEP));
        NJ_TRY(read_requests(s));
        if (!s->is_growing) break;
        NJ_TRY(read_rows(s));
        NJ_TRY(write_rows(s));
        NJ_TRY(nj_wire_send(wire, NJ_STEP));
        NJ_TRY(square(s));
    }
    uint64_t their_count = 0;
    NJ_TRY(nj_wire_receive(wire, NJ_RESULT));
    if (nj_output_is_wanted(output)) {
        NJ_TRY(read_rows(s));
    } else {
        their_count = nj_get_natural(&wire->in, UINT64_MAX);
        NJ_TRY(nj_sparse_mask(wire->desk, &s->reach, &s->own, true, &s->reach));
    }
    NJ_TRY(nj_wire_finish(wire));
    return deliver(s, &s->reach, their_count, output);
}

static nj_status serve(squaring *s, const nj_family *edges)
{
    nj_wire *wire = &s->wire;
    NJ_TRY(nj_wire_accept(wire, NJ_ERRAND_CLOSURE));
    bool counts_only = nj_get_bits(&wire->in, 1);
    NJ_TRY(open_as_server(s, edges));
    for (;; s->is_growing = false) {
        NJ_TRY(nj_wire_receive(wire, NJ_STEP));
        NJ_TRY(read_requests(s));
        NJ_TRY(write_requests(s));
        if (s->is_growing) NJ_TRY(write_rows(s));
        NJ_TRY(nj_wire_send(wire, NJ_STEP));
        if (!s->is_growing) break;
        NJ_TRY(nj_wire_receive(wire, NJ_STEP));
        NJ_TRY(read_rows(s));
        NJ_TRY(square(s));
    }
    NJ_TRY(nj_sparse_mask(wire->desk, &s->reach, &s->own, true, &s->reach));
    if (counts_only) {
        nj_put_natural(&wire->out, nj_sparse_entry_count(&s->reach));
    } else { /* the asker already has all of the rows that it asked for */
        NJ_TRY(nj_sparse_mask(wire->desk, &s->reach, &s->requested, false, &s->reach));
        NJ_TRY(nj_write_matrix(wire, &s->reach, false));
    }
    NJ_TRY(nj_wire_send(wire, NJ_RESULT));
    return nj_wire_finish(wire);
}

nj_status nj_close_by_asking(nj_ctx *cx, const nj_family *edges, const nj_channel *channel,
                             const nj_pair_output *output, nj_join_report *report)
{
    squaring s = {0};
    nj_status rc = nj_wire_open(cx, channel, &s.wire);
    return finish(&s, rc == NJ_OK ? ask(&s, edges, output) : rc, report);
}

nj_status nj_close_by_serving(nj_ctx *cx, const nj_family *edges, const nj_channel *channel)
{
    squaring s = {0};
    nj_status rc = nj_wire_open(cx, channel, &s.wire);
    return finish(&s, nj_wire_refuse(&s.wire, rc == NJ_OK ? serve(&s, edges) : rc), NULL);
}
