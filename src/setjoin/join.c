#include "setjoin/join.h"

#include "setjoin/output.h"
#include "setjoin/recovery.h"
#include "setjoin/size.h"

#define UNREACHABLE_THRESHOLD (UINT64_C(1) << 32)

static nj_status check_options(nj_ctx *cx, const nj_setjoin_options *options)
{
    const char *fault = NULL;
    if ((unsigned)options->predicate > NJ_SETS_SHARE_AT_LEAST) fault = "there is no such predicate";
    if ((unsigned)options->protocol > NJ_PROTOCOL_SKETCH) fault = "there is no such protocol";
    if (!(options->epsilon >= 0 && options->epsilon < 1)) fault = "an estimate's error must be between 0 and 1";
    if (options->witnesses && options->predicate == NJ_SETS_DISJOINT) fault = "disjoint sets have no witnesses";
    if (options->witnesses && options->epsilon > 0) fault = "an estimate is of pairs, and has no witnesses";
    if (options->sketch_cells > NJ_WIDEST_SKETCH) fault = "a sketch cannot have that many cells";
    return fault ? nj_fail(cx, NJ_INVALID, "bad-option", "%s", fault) : NJ_OK;
}

static nj_status settle_terms(nj_ctx *cx, const nj_setjoin_options *options, nj_terms *terms)
{
    NJ_TRY(check_options(cx, options));
    uint64_t least = options->predicate == NJ_SETS_SHARE_AT_LEAST ? options->threshold : 1;
    bool takes_all = !least && !options->witnesses; /* all but the pairs that reach a threshold that none can */
    *terms = (nj_terms){.seed = options->seed,
                        .least = takes_all ? UNREACHABLE_THRESHOLD : NJ_MIN(NJ_MAX(least, 1), UNREACHABLE_THRESHOLD),
                        .complement = takes_all || options->predicate == NJ_SETS_DISJOINT,
                        .equality = options->predicate == NJ_SETS_EQUAL,
                        .witnesses = options->witnesses,
                        .counts_only = !nj_output_is_wanted(&options->output),
                        .kept = options->epsilon > 0 ? nj_summary_size(options->epsilon) : 0,
                        .protocol = options->protocol,
                        .sketch_cells = options->sketch_cells};
    return nj_settle_seed(cx, &terms->seed);
}

static void write_terms(nj_bit_writer *out, const nj_terms *terms)
{
    nj_put_bits(out, terms->seed, 64);
    const uint64_t numbers[] = {terms->least - 1,   terms->complement, terms->equality, terms->witnesses,
                                terms->counts_only, terms->kept,       terms->protocol, terms->sketch_cells};
    for (size_t i = 0; i < NJ_COUNT(numbers); i++) nj_put_natural(out, numbers[i]);
}

static void read_terms(nj_bit_reader *in, nj_terms *terms)
{
    terms->seed = nj_get_bits(in, 64);
    terms->least = nj_get_natural(in, UNREACHABLE_THRESHOLD - 1) + 1;
    terms->complement = nj_get_natural(in, 1);
    terms->equality = nj_get_natural(in, terms->least == 1);
    terms->witnesses = nj_get_natural(in, 1);
    terms->counts_only = nj_get_natural(in, 1);
    terms->kept = (uint32_t)nj_get_natural(in, NJ_MOST_IDS);
    terms->protocol = (nj_protocol)nj_get_natural(in, NJ_PROTOCOL_SKETCH);
    terms->sketch_cells = (uint32_t)nj_get_natural(in, NJ_WIDEST_SKETCH);
    nj_expect(in, !terms->kept || terms->kept > 2);
}

static nj_status make_side(nj_desk *desk, const nj_terms *terms, const nj_family *family, nj_side *out)
{
    NJ_TRY(nj_side_of_family(desk, family, terms->seed, out));
    return terms->equality ? nj_side_fingerprint(desk, terms->seed, out) : NJ_OK;
}

/* `*element_names` follows the elements that remain. */
static nj_status drop_small_sets(nj_party *party, nj_name_list *element_names)
{
    nj_desk *desk = party->wire.desk;
    nj_set large = {0}, remaining = {0};
    *element_names = party->family->elements;
    if (party->terms.least == 1) return NJ_OK;
    NJ_TRY(nj_sparse_rows_with(desk, &party->side.sets, party->terms.least, &large));
    NJ_TRY(nj_side_restrict(desk, &party->side, &large, &remaining));
    return nj_names_pick(desk, element_names, &remaining, element_names);
}

/* Turns a report of the pairs that share enough elements into one of the others, if those are wanted. */
static void settle_count(nj_party *party)
{
    nj_join_report *report = &party->wire.report;
    if (!party->terms.complement) return;
    uint64_t all = (uint64_t)party->family->sets.count * party->peer_set_count, low = all - NJ_MIN(report->high, all);
    report->count = all - NJ_MIN(report->count, all);
    report->high = all - NJ_MIN(report->low, all);
    report->low = low;
}

/* Lists or counts the result, once the left party knows all that it needs of the right sets. */
static nj_status deliver(nj_party *party, const nj_sparse *right_lists, const nj_gathered *gathered,
                         const nj_name_list *element_names, const nj_pair_output *output)
{
    const nj_terms *terms = &party->terms;
    nj_join_report *report = &party->wire.report;
    nj_listing listing = {
        {&party->side.sets, right_lists, terms->least, gathered->pairs.rows ? &gathered->pairs : NULL, false},
        &party->family->sets,
        &gathered->names,
        terms->witnesses ? element_names : NULL,
        nj_party_weighing(party).sizes};
    listing.product.complement = terms->complement && !terms->counts_only;
    NJ_TRY(terms->counts_only
               ? nj_product_count(&party->wire.office, &listing.product, nj_party_weighing(party), &report->count)
               : nj_list_pairs(&party->wire.office, &listing, output, &report->count));
    report->low = report->high = report->count += gathered->count;
    if (terms->counts_only) settle_count(party);
    return NJ_OK;
}

static nj_status join_locally(nj_party *party, const nj_family *right, const nj_setjoin_options *options)
{
    nj_wire *wire = &party->wire;
    nj_side right_side = {0};
    NJ_TRY(settle_terms(wire->cx, options, &party->terms));
    NJ_TRY(make_side(wire->desk, &party->terms, party->family, &party->side));
    NJ_TRY(make_side(wire->desk, &party->terms, right, &right_side));
    party->peer_set_count = right->sets.count;
    if (party->terms.kept) {
        nj_summary summary = {0};
        NJ_TRY(nj_summarize(wire->desk, &party->terms, &party->side, &summary));
        NJ_TRY(nj_estimate_pairs(&wire->office, &party->terms, &summary, &right_side, &wire->report));
        settle_count(party);
        return NJ_OK;
    }
    nj_sparse lists = {0};
    NJ_TRY(nj_side_lists(wire->desk, &right_side, &party->side.elements, &lists));
    return deliver(party, &lists, &(nj_gathered){.names = right->sets}, &party->family->elements, &options->output);
}

nj_status nj_join_locally(nj_ctx *cx, const nj_family *left, const nj_family *right, const nj_setjoin_options *options,
                          nj_join_report *report)
{
    nj_party party = {.family = left};
    nj_status rc = nj_wire_open(cx, NULL, &party.wire);
    return nj_wire_close(&party.wire, rc == NJ_OK ? join_locally(&party, right, options) : rc, report);
}

static nj_status ask_for_estimate(nj_asker *asker)
{
    nj_party *party = &asker->party;
    nj_wire *wire = &party->wire;
    nj_summary summary = {0};
    NJ_TRY(nj_summarize(wire->desk, &party->terms, &party->side, &summary));
    NJ_TRY(nj_write_summary(wire, &summary));
    NJ_TRY(nj_wire_send(wire, NJ_STEP));
    NJ_TRY(nj_asker_receive(asker, NJ_RESULT));
    wire->report.high = nj_get_natural(&wire->in, UINT64_MAX);
    wire->report.count = nj_get_natural(&wire->in, wire->report.high);
    wire->report.low = nj_get_natural(&wire->in, wire->report.count);
    NJ_TRY(nj_wire_finish(wire));
    settle_count(party);
    return NJ_OK;
}

static nj_status serve_estimate(nj_party *party)
{
    nj_wire *wire = &party->wire;
    nj_summary summary = {0};
    NJ_TRY(nj_read_summary(wire, &summary));
    NJ_TRY(nj_estimate_pairs(&wire->office, &party->terms, &summary, &party->side, &wire->report));
    nj_put_natural(&wire->out, wire->report.high);
    nj_put_natural(&wire->out, wire->report.count);
    nj_put_natural(&wire->out, wire->report.low);
    return nj_wire_send(wire, NJ_RESULT);
}

/* Equal sets are best found by sieving, and then shipping the fingerprints that are left. */
static bool sieves(const nj_terms *terms)
{
    return terms->equality && terms->protocol == NJ_PROTOCOL_AUTO;
}

static nj_status ask(nj_asker *asker, const nj_setjoin_options *options)
{
    nj_party *party = &asker->party;
    nj_wire *wire = &party->wire;
    const nj_terms *terms = &party->terms;
    NJ_TRY(settle_terms(wire->cx, options, &party->terms));
    NJ_TRY(make_side(wire->desk, terms, party->family, &party->side));
    nj_put_bits(&wire->out, NJ_ERRAND_JOIN, 1);
    write_terms(&wire->out, terms);
    nj_put_natural(&wire->out, party->family->sets.count);
    if (terms->kept) return ask_for_estimate(asker);

    nj_name_list element_names = {0};
    nj_gathered gathered = {0};
    NJ_TRY(drop_small_sets(party, &element_names));
    if (sieves(terms)) NJ_TRY(nj_ask_to_sieve(asker));
    NJ_TRY(terms->protocol == NJ_PROTOCOL_SKETCH
               ? nj_ask_by_sketch(asker, options->max_pairs, options->max_set_size)
               : nj_ask_by_lists(asker, sieves(terms) ? NJ_PROTOCOL_SHIP : terms->protocol));
    NJ_TRY(nj_receive_result(asker, &gathered));
    NJ_TRY(nj_wire_finish(wire));
    return deliver(party, &asker->theirs, &gathered, &element_names, &options->output);
}

static nj_status serve(nj_server *server)
{
    nj_party *party = &server->party;
    nj_wire *wire = &party->wire;
    const nj_terms *terms = &party->terms;
    NJ_TRY(nj_wire_accept(wire, NJ_ERRAND_JOIN));
    read_terms(&wire->in, &party->terms);
    party->peer_set_count = (uint32_t)nj_get_natural(&wire->in, NJ_MOST_IDS);
    NJ_TRY(nj_wire_check(wire));
    NJ_TRY(make_side(wire->desk, terms, party->family, &party->side));
    nj_put_natural(&wire->out, party->family->sets.count);
    if (terms->kept) return serve_estimate(party);

    NJ_TRY(drop_small_sets(party, &(nj_name_list){0}));
    if (sieves(terms)) NJ_TRY(nj_serve_sieve(server));
    NJ_TRY(terms->protocol == NJ_PROTOCOL_SKETCH
               ? nj_serve_by_sketch(server)
               : nj_serve_by_lists(server, sieves(terms) ? NJ_PROTOCOL_SHIP : terms->protocol));
    return nj_send_result(server);
}

nj_status nj_join_by_asking(nj_ctx *cx, const nj_family *left, const nj_channel *channel,
                            const nj_setjoin_options *options, nj_join_report *report)
{
    nj_asker asker = {.party = {.family = left}};
    nj_wire *wire = &asker.party.wire;
    nj_status rc = nj_wire_open(cx, channel, wire);
    return nj_wire_close(wire, rc == NJ_OK ? ask(&asker, options) : rc, report);
}

nj_status nj_join_by_serving(nj_ctx *cx, const nj_family *right, const nj_channel *channel)
{
    nj_server server = {.party = {.family = right}};
    nj_wire *wire = &server.party.wire;
    nj_status rc = nj_wire_open(cx, channel, wire);
    if (rc == NJ_OK) rc = serve(&server);
    if (rc == NJ_OK) rc = nj_wire_finish(wire);
    return nj_wire_close(wire, nj_wire_refuse(wire, rc), NULL);
}
