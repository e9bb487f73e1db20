/* Every protocol and predicate, and closure, against brute force; then against faults of memory and of the peer. */
#include "parties.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

static model left, right;

static unsigned rounds(unsigned usual)
{
    const char *factor = getenv("NJ_TEST_ROUNDS");
    return usual * (factor ? (unsigned)strtoul(factor, NULL, 10) : 1);
}

static bool is_wanted(const nj_setjoin_options *options, unsigned i, unsigned j)
{
    uint64_t shared = 0;
    for (unsigned e = 0; e < left.element_count; e++) shared += left.holds[i][e] && right.holds[j][e];
    switch (options->predicate) {
    case NJ_SETS_INTERSECT: return shared;
    case NJ_SETS_DISJOINT: return !shared;
    case NJ_SETS_EQUAL: return !memcmp(left.holds[i], right.holds[j], MOST_ELEMENTS);
    default: return shared >= options->threshold;
    }
}

static uint64_t brute_force(const nj_setjoin_options *options, transcript *out)
{
    uint64_t count = 0;
    for (unsigned i = 0; i < left.set_count; i++)
        for (unsigned j = 0; left.present[i] && j < right.set_count; j++) {
            if (!right.present[j] || !is_wanted(options, i, j)) continue;
            for (unsigned e = 0; e < (options->witnesses ? left.element_count : 1); e++) {
                if (options->witnesses && !(left.holds[i][e] && right.holds[j][e])) continue;
                transcribe_row(out, name_of(i), name_of(j), options->witnesses ? name_of(e) : NULL);
                count++;
            }
        }
    return count;
}

static nj_setjoin_options draw_question(fixture *f, unsigned round)
{
    nj_setjoin_options options = {.predicate = round % 4, .seed = 1 + round};
    options.threshold = random_below(f, 1 + random_below(f, 24));
    options.witnesses = options.predicate != NJ_SETS_DISJOINT && !random_below(f, 3);
    return options;
}

/* The list protocols, then the sketch: without a bound, with one that may be far too low, and starved. */
enum { WAY_COUNT = NJ_PROTOCOL_SKETCH + 4 };

static void choose_way(fixture *f, unsigned way, nj_setjoin_options *options)
{
    options->protocol = NJ_MIN(way, NJ_PROTOCOL_SKETCH);
    options->max_pairs = way > NJ_PROTOCOL_SKETCH && way % 2 == 0 ? UINT64_C(1) << random_below(f, 24) : 0;
    options->max_set_size = random_below(f, 2) * random_below(f, 50);
    options->sketch_cells = way > NJ_PROTOCOL_SKETCH + 1 ? 3 : 0;
}

static nj_db *open_database(fixture *f, unsigned round)
{
    unsigned table_count = 0;
    while (nj_kernel_table(table_count)) table_count++;
    nj_options options = {.thread_count = round % 5 ? 1 : 3,
                          .tiny_pieces = round % 7 == 0,
                          .kernels = nj_kernel_table(round / 4 % NJ_MAX(table_count, 1)),
                          .memory_limit_bytes = 1 << 28,
                          .allocator = fixture_allocate,
                          .allocator_user = f};
    nj_db *db = NULL;
    assert_ok(nj_open(&options, &db));
    return db;
}

static meeting convene(fixture *f, unsigned round, unsigned most_sets)
{
    meeting m = {.asker = open_database(f, round), .server = open_database(f, round)};
    nj_family *families[2] = {NULL};
    draw_models(f, most_sets, &left, &right);
    assert_ok(family_of(m.asker, &left, &families[0]));
    assert_ok(family_of(m.server, &right, &families[1]));
    m.left = families[0];
    m.right = families[1];
    return m;
}

static void adjourn(meeting *m)
{
    nj_family_free((nj_family *)m->left);
    nj_family_free((nj_family *)m->right);
    nj_close(m->asker);
    nj_close(m->server);
}

static bool take_row(void *user, const char *left_name, const char *right_name, const char *witness)
{
    transcribe_row(user, left_name, right_name, witness);
    return true;
}

static nj_status run(meeting *m, bool is_local, const nj_setjoin_options *options, nj_join_report *report)
{
    if (!is_local) return meet(m, options, report);
    return m->closure ? nj_closure(m->asker, m->left, m->right, &options->output, report)
                      : nj_setjoin(m->asker, m->left, m->right, options, report);
}

/* Both listed and counted. */
static nj_join_report check(meeting *m, bool is_local, nj_setjoin_options options, const transcript *expected,
                            uint64_t count)
{
    nj_join_report report = {0};
    for (unsigned lists = 0; lists < 2; lists++) {
        transcript got = {0};
        if (lists) options.output = (nj_pair_output){options.seed % 3 ? NULL : take_row, &got, {transcribe, &got}};
        if (run(m, is_local, &options, &report) != NJ_OK) fail_msg("%s", nj_last_error(m->asker)->message);
        if (report.count != count || (lists && count && strcmp(got.text, expected->text) != 0))
            fail_msg("seed %d, protocol %d, local %d, listed %u", (int)options.seed, options.protocol, is_local, lists);
        transcript_clear(&got);
        if (is_local) continue;
        assert_ok(m->served);
        assert_int_equal(report.bytes_sent + report.bytes_received + report.bytes_result, m->asker_end.bytes);
    }
    return report;
}

static void joins_equal_brute_force(void **state)
{
    fixture *f = *state;
    for (unsigned round = 0; round < rounds(160); round++) {
        meeting m = convene(f, round, round % 9 ? 40 : MOST_SETS);
        nj_setjoin_options options = draw_question(f, round);
        transcript expected = {0};
        uint64_t count = brute_force(&options, &expected);
        check(&m, true, options, &expected, count);
        for (unsigned way = 0; way < WAY_COUNT; way++) {
            choose_way(f, way, &options);
            nj_join_report report = check(&m, false, options, &expected, count);
            if (options.max_pairs) assert_int_equal(report.messages, 2);
        }
        transcript_clear(&expected);

        /* An estimate that may keep all the sets is exact. */
        options = (nj_setjoin_options){.predicate = options.predicate, .threshold = options.threshold, .epsilon = 0.1};
        count = brute_force(&options, &expected);
        for (unsigned is_local = 0; is_local < 2; is_local++) {
            nj_join_report report = {0};
            assert_ok(run(&m, is_local, &options, &report));
            assert_true(report.low == count && report.count == count && report.high == count);
            assert_int_equal(report.messages, !is_local);
        }
        transcript_clear(&expected);
        adjourn(&m);
    }
}

/* Returns the length of the longest shortest path. */
static unsigned search_all(transcript *out, uint64_t *count)
{
    unsigned longest = 0;
    for (unsigned from = 0; from < MOST_SETS; from++) {
        unsigned distances[MOST_SETS] = {0}, queue[MOST_SETS + 1] = {from};
        for (unsigned head = 0, tail = 1; head < tail; head++)
            for (unsigned to = 0, at = queue[head]; to < left.element_count; to++)
                if ((left.holds[at][to] || right.holds[at][to]) && !distances[to])
                    distances[queue[tail++] = to] = head ? distances[at] + 1 : 1;
        for (unsigned to = 0; to < MOST_SETS; to++) {
            if (distances[to]) transcribe_row(out, name_of(from), name_of(to), NULL);
            *count += distances[to] != 0;
            longest = NJ_MAX(longest, distances[to]);
        }
    }
    return longest;
}

/* One long path, whose edges are dealt out at random. */
static void lay_path(fixture *f, meeting *m)
{
    unsigned length = 2 + (unsigned)random_below(f, MOST_ELEMENTS - 1);
    left = right = (model){.set_count = length, .element_count = length};
    for (unsigned node = 1; node < length; node++) {
        model *owner = random_below(f, 2) ? &left : &right;
        owner->present[node] = owner->holds[node][node - 1] = true;
    }
    nj_family_free((nj_family *)m->left);
    nj_family_free((nj_family *)m->right);
    assert_ok(family_of(m->asker, &left, (nj_family **)&m->left));
    assert_ok(family_of(m->server, &right, (nj_family **)&m->right));
}

static void closure_equals_search_in_logarithmic_rounds(void **state)
{
    fixture *f = *state;
    for (unsigned round = 0; round < rounds(60); round++) {
        meeting m = convene(f, round, 120);
        m.closure = true;
        if (round % 3 == 0) lay_path(f, &m);
        transcript expected = {0};
        uint64_t count = 0;
        unsigned longest = search_all(&expected, &count), squarings = longest != 0;
        for (unsigned reached = 1; reached < longest; reached *= 2) squarings++;
        for (unsigned is_local = 0; is_local < 2; is_local++)
            assert_int_equal(check(&m, is_local, (nj_setjoin_options){.seed = round}, &expected, count).rounds,
                             squarings);
        transcript_clear(&expected);
        adjourn(&m);
    }
}

/* Flips a bit of a body and mends the checksum, so that the damage reaches the decoder. */
__attribute__((nonnull)) static void forge(link_end *end, char *frame, size_t length)
{
    enum { HEADER = 7, CHECKSUM = 4 };
    size_t body = length - HEADER - CHECKSUM;
    if (body && random_below(end->random, 2)) {
        size_t at = HEADER + random_below(end->random, 1 + random_below(end->random, body));
        frame[at] = (char)(frame[at] ^ 1 << random_below(end->random, 8));
    }
    end->checksum = XXH32(frame, length - CHECKSUM, end->checksum);
    memcpy(frame + length - CHECKSUM, &end->checksum, CHECKSUM);
}

static void damage(link_end *end, char *frame, size_t length)
{
    size_t at = random_below(end->random, length);
    frame[at] = (char)(frame[at] ^ 1 << random_below(end->random, 8));
}

/* A forged message may be a true one about other sets, so only a damaged one must fail. */
static void a_faulty_peer_gives_an_error_and_no_output(void **state)
{
    fixture *f = *state;
    for (unsigned round = 0; round < rounds(40); round++) {
        meeting m = convene(f, 1 + 35 * round, 30);
        nj_setjoin_options options = draw_question(f, round);
        m.closure = round % 7 == 6;
        options.epsilon = round % 5 == 4 && !options.witnesses ? 0.9 : 0;
        for (unsigned attempt = 0; attempt < 4 * WAY_COUNT; attempt++) {
            transcript got = {0};
            options.output.printer = (nj_printer){attempt % 5 ? transcribe : NULL, &got};
            choose_way(f, attempt / 4, &options);
            m.asker_end = m.server_end = (link_end){.random = f};
            link_end *faulty = attempt % 2 ? &m.asker_end : &m.server_end;
            faulty->tamper = attempt / 2 == round % (2 * WAY_COUNT) ? damage : forge;
            nj_status rc = meet(&m, &options, NULL);
            assert_true(rc == NJ_IO || (rc == NJ_OK && faulty->tamper == forge));
            assert_true(m.served == NJ_IO || m.served == NJ_OK);
            assert_true(rc == NJ_OK || !got.length);
            transcript_clear(&got);
        }
        adjourn(&m);
    }
}

static void any_allocation_may_fail(void **state)
{
    fixture *f = *state;
    for (unsigned way = 0; way < WAY_COUNT + 4; way++) {
        meeting m = convene(f, 1 + 35 * way, 40);
        nj_setjoin_options options = draw_question(f, way);
        choose_way(f, way % WAY_COUNT, &options);
        m.closure = way >= WAY_COUNT + 2;
        transcript expected = {0};
        uint64_t count = 0;
        if (m.closure)
            search_all(&expected, &count);
        else
            count = brute_force(&options, &expected);
        for (size_t refused = 1;; refused++) {
            transcript got = {0};
            nj_join_report report = {0};
            nj_family *copy = NULL;
            options.output.printer = (nj_printer){transcribe, &got};
            fixture_refuse(f, refused);
            nj_status rc = way ? NJ_OK : family_of(m.asker, &left, &copy);
            if (rc == NJ_OK) rc = run(&m, way >= WAY_COUNT && way % 2, &options, &report);
            nj_family_free(copy);
            transcript_clear(&got);
            assert_true(rc == NJ_OK ? report.count == count : rc == NJ_NOMEM || m.served == NJ_NOMEM);
            if (f->allocation_count < f->refused_allocation) break;
        }
        f->refused_allocation = 0;
        transcript_clear(&expected);
        adjourn(&m);
    }
}

static bool stop(void *user, const char *left_name, const char *right_name, const char *witness)
{
    take_row(user, left_name, right_name, witness);
    return false;
}

static void misuse_is_refused(void **state)
{
    nj_db *db = open_database(*state, 1);
    nj_family *family = NULL;
    assert_int_equal(nj_family_new(db, (nj_membership[]){{"a", "b"}, {"a", "b\tc"}}, 2, &family), NJ_INVALID);
    assert_string_equal(nj_last_error(db)->message, "row 2: the name \"b\\tc\" holds a tab, a line break or a NUL");
    assert_int_equal(nj_setjoin(db, family, family, NULL, NULL), NJ_INVALID);
    assert_ok(nj_family_new(db, (nj_membership[]){{"a", "1"}, {"b", "1"}}, 2, &family));
    const nj_setjoin_options bad[] = {
        {.predicate = NJ_SETS_DISJOINT, .witnesses = true}, {.epsilon = 1}, {.protocol = 9}};
    for (size_t i = 0; i < NJ_COUNT(bad); i++)
        assert_int_equal(nj_setjoin(db, family, family, &bad[i], NULL), NJ_INVALID);
    transcript got = {0};
    const nj_setjoin_options stopping = {.output = {.take = stop, .user = &got}};
    assert_int_equal(nj_setjoin(db, family, family, &stopping, NULL), NJ_INTERRUPTED);
    assert_string_equal(got.text, "a\ta\n");
    transcript_clear(&got);
    nj_family_free(family);
    nj_close(db);
}

int main(void)
{
    const struct CMUnitTest tests[] = {FIXTURE_TEST(joins_equal_brute_force),
                                       FIXTURE_TEST(closure_equals_search_in_logarithmic_rounds),
                                       FIXTURE_TEST(a_faulty_peer_gives_an_error_and_no_output),
                                       FIXTURE_TEST(any_allocation_may_fail), FIXTURE_TEST(misuse_is_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
