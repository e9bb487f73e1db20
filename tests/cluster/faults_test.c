/* Refuses each allocation of one rank in turn, or interrupts it there, for a job of each kind that a team treats apart.
 * Every rank must give what it gives without a fault, or fail in the same call with the same error; none may be left
 * waiting, no output may be half written, and nothing may stay allocated. The ranks are threads.
 *
 * To save time it takes a sample in tiny pieces and under ASan, unless it is run with --all, which also gives each
 * object of an arena a block. */
#include "api/database.h"
#include "sockets.h"
#include "support/fixture.h"

#include <dirent.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 60, LARGEST_TEAM = 3 };

#ifdef __SANITIZE_ADDRESS__
enum { SLOWNESS = 5 };
#else
enum { SLOWNESS = 1 };
#endif

static bool takes_all;

typedef struct rank rank;

typedef struct job {
    nj_status (*work)(rank *r);
    const char *program;
    const char *code; /* of the error that is its right answer, or "" */
} job;

typedef struct trial {
    const job *job;
    unsigned rank_count, victim;
    bool tiny_pieces, interrupts;
    size_t nth; /* of the victim's allocations, or 0 */
} trial;

struct rank {
    const trial *trial;
    endpoint *endpoint;
    fixture fixture;
    nj_db *db;
    size_t unfaulted_count; /* the allocations before those that count */
    nj_status status;
    nj_diagnostic error;
    char code[64];
    unsigned call_count;
    uint64_t seen;  /* a digest of what it has printed and read */
    uint64_t heard; /* of the commits that its subscriber has been told of */
    unsigned heard_in_call;
    bool left_with_all;
};

#define CALL(r, call) ((r)->call_count++, (call))

static void *allocate(void *user, void *block, size_t old_bytes, size_t new_bytes)
{
    rank *r = user;
    const trial *t = r->trial;
    if (new_bytes && r->unfaulted_count && r->endpoint->transport.rank == t->victim &&
        r->fixture.allocation_count + 1 == r->unfaulted_count + t->nth) {
        if (t->interrupts)
            nj_interrupt(r->db);
        else
            fixture_refuse(&r->fixture, 1);
    }
    return fixture_allocate(&r->fixture, block, old_bytes, new_bytes);
}

static uint64_t digest_of_text(uint64_t digest, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++) digest = nj_mix(digest + (unsigned char)text[i] + 1);
    return digest;
}

static uint64_t digest_of_rows(nj_cursor *cursor)
{
    uint64_t digest = 0;
    for (const nj_datum *row = NULL; (row = nj_next_row(cursor));)
        digest += nj_mix(1 + (uint64_t)(row[0].integer * 1000 + row[1].integer));
    return digest;
}

static void see(void *user, const char *text, size_t length)
{
    rank *r = user;
    r->seen = digest_of_text(r->seen, text, length);
}

static void follow(void *user, nj_cursor *added, nj_cursor *removed)
{
    rank *r = user;
    r->heard += digest_of_rows(added) - digest_of_rows(removed);
    r->heard_in_call = r->call_count;
}

static nj_status load(rank *r)
{
    const char *program = r->trial->job->program;
    return CALL(r, nj_load_text(r->db, "faults.dl", program, strlen(program), NULL));
}

static nj_status load_and_run(rank *r)
{
    r->unfaulted_count = r->fixture.allocation_count;
    NJ_TRY(load(r));
    return CALL(r, nj_run_batch(r->db, ".", "out"));
}

static nj_status run_batch(rank *r)
{
    NJ_TRY(load(r));
    r->unfaulted_count = r->fixture.allocation_count;
    return CALL(r, nj_run_batch(r->db, ".", "out"));
}

/* The others learn of it in the middle of reading. */
static nj_status lack_folder(rank *r)
{
    NJ_TRY(load(r));
    r->unfaulted_count = r->fixture.allocation_count;
    return CALL(r, nj_run_batch(r->db, ".", r->endpoint->transport.rank == 1 ? "e.facts/out" : "out"));
}

#define ROW(a, b) (nj_datum[]){nj_integer(a), nj_integer(b)}, 2

static nj_status define(rank *r)
{
    r->unfaulted_count = r->fixture.allocation_count;
    NJ_TRY(CALL(r, nj_add_rules(r->db, r->trial->job->program, NULL, NULL)));
    NJ_TRY(CALL(r, nj_change_from_file(r->db, "named", NJ_INSERT_ROWS, "name.facts", NULL)));
    return CALL(r, nj_write_outputs(r->db, "out"));
}

static nj_status commit(rank *r)
{
    NJ_TRY(CALL(r, nj_add_rules(r->db, r->trial->job->program, NULL, NULL)));
    NJ_TRY(CALL(r, nj_subscribe(r->db, "r", follow, r, NULL)));
    r->unfaulted_count = r->fixture.allocation_count;
    NJ_TRY(CALL(r, nj_begin(r->db)));
    NJ_TRY(CALL(r, nj_delete(r->db, "e", ROW(1, 2))));
    NJ_TRY(CALL(r, nj_insert(r->db, "e", ROW(6, 7))));
    return CALL(r, nj_commit(r->db));
}

static void read_and_close(rank *r, nj_cursor *cursor)
{
    r->seen += digest_of_rows(cursor);
    nj_close_cursor(cursor);
}

static nj_status query(rank *r)
{
    NJ_TRY(CALL(r, nj_add_rules(r->db, r->trial->job->program, NULL, NULL)));
    r->unfaulted_count = r->fixture.allocation_count;
    nj_cursor *cursor = NULL;
    NJ_TRY(CALL(r, nj_ask(r->db, NJ_SOUFFLE, "r(x, y), e(y, _)", NULL, 0, &cursor)));
    read_and_close(r, cursor);
    NJ_TRY(CALL(r, nj_select(r->db, "r", NULL, 0, &cursor)));
    read_and_close(r, cursor);
    NJ_TRY(CALL(r, nj_parse_row(r->db, NJ_SOUFFLE, "e(1, 2)", &cursor)));
    read_and_close(r, cursor);
    NJ_TRY(CALL(r, nj_list_relations(r->db, &cursor)));
    nj_close_cursor(cursor);
    return NJ_OK;
}

#define GRAPH ".decl e, r(a: number, b: number) .input e .output r "

static const job jobs[] = {
    {load_and_run, GRAPH "r(x, y) :- e(x, y). r(x, z) :- r(x, y), e(y, z).", ""},
    {run_batch, GRAPH ".printsize r r(1, 2). r(w, z) :- r(x, y), e(x, w), e(y, z), !e(w, z).", ""},
    {run_batch, GRAPH "r(w, z) :- e(w, x), e(x, y), e(y, z), e(w, y).", ""},
    {run_batch, GRAPH "r(x, n + to_number(m)) :- e(x, _), n = count : e(_, x), m = mean to_float(y) : e(x, y).", ""},
    {run_batch, GRAPH "r(1, 0). r(y, d + 1) :- r(x, d), e(x, y). r(x, c) <= r(x, d) :- d < c.", ""},
    {run_batch, GRAPH ".decl s(a: number, b: number) eqrel s(x, y) :- e(x, y), x > 4. r(x, y) :- s(x, y), x < y.", ""},
    {run_batch, GRAPH "r(x, 9 / (y - 5)) :- e(x, y).", "undefined-result"},
    {run_batch,
     ".type P = [n: number, s: symbol] .decl name(n: number, s: symbol) .decl r(s: symbol, p: P) "
     ".input name .output r r(s, [n, cat(s, \"!\")]) :- name(n, s).",
     ""},
    {run_batch,
     ".decl name(n: number, s: symbol) .decl r(s: symbol, n: number) .input name .output r "
     "r(s, ord(cat(s, s))) :- name(_, s).",
     ""},
    {lack_folder, GRAPH "r(x, y) :- e(x, y).", "output-directory"},
    {define, GRAPH "r(y, x) :- e(x, y), x > 3.", ""},
    {commit, GRAPH "r(x, y) :- e(x, y), x > 0. r(x, z) :- r(x, y), e(y, z), z > 4.", ""},
    {query, GRAPH "r(y, x) :- e(x, y), x > 3.", ""},
};

static void *run_rank(void *argument)
{
    rank *r = argument;
    nj_team *team = nj_open_team(&r->endpoint->transport);
    const nj_options options = {.thread_count = 1,
                                .allocator = allocate,
                                .allocator_user = r,
                                .team = team,
                                .output = {see, r},
                                .explain = {see, r},
                                .profile = true,
                                .tiny_pieces = r->trial->tiny_pieces};
    if (!team || nj_open(&options, &r->db) != NJ_OK) abort();
    r->db->host.exact_arenas = takes_all;
    r->status = r->trial->job->work(r);
    r->error = *nj_last_error(r->db);
    snprintf(r->code, sizeof r->code, "%s", r->error.code);
    nj_close(r->db);
    r->left_with_all = nj_close_team(team);
    close_endpoint(r->endpoint);
    return NULL;
}

/* Removes the files that were written, and gives a digest of their names and contents; 0 if there are none. */
static uint64_t take_outputs(void)
{
    uint64_t digest = 0;
    DIR *folder = opendir("out");
    if (!folder) abort();
    for (const struct dirent *entry = NULL; (entry = readdir(folder));) {
        char path[300], text[4096];
        if (entry->d_type == DT_DIR) continue;
        snprintf(path, sizeof path, "out/%s", entry->d_name);
        FILE *file = fopen(path, "r");
        if (!file) abort();
        digest += digest_of_text(digest_of_text(0, path, strlen(path)), text, fread(text, 1, sizeof text, file));
        fclose(file);
        assert_int_equal(unlink(path), 0);
    }
    closedir(folder);
    return digest;
}

typedef struct outcome {
    rank ranks[LARGEST_TEAM];
    uint64_t outputs;
} outcome;

static void run(const trial *t, outcome *out)
{
    endpoint endpoints[LARGEST_TEAM];
    pthread_t threads[LARGEST_TEAM];
    const unsigned count = t->rank_count;
    connect_endpoints(endpoints, count);
    for (unsigned i = 0; i < LARGEST_TEAM; i++) out->ranks[i] = (rank){.trial = t, .endpoint = &endpoints[i]};
    alarm(PATIENCE_SECONDS);
    for (unsigned i = 1; i < count; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, run_rank, &out->ranks[i]), 0);
    run_rank(out->ranks);
    for (unsigned i = 1; i < count; i++) pthread_join(threads[i], NULL);
    alarm(0);
    out->outputs = take_outputs();
}

/* What is wrong with how a rank has ended, or NULL. */
static const char *find_fault(const trial *t, const outcome *sound, const outcome *faulty, unsigned index)
{
    const rank *r = &faulty->ranks[index], *first = faulty->ranks, *model = &sound->ranks[index];
    if (r->fixture.allocator_bytes) return "it leaks";
    if (r->status != first->status || r->call_count != first->call_count || strcmp(r->code, first->code) != 0 ||
        strcmp(r->error.message, first->error.message) != 0)
        return "it does not end as rank 0 does";
    if (r->status == (t->interrupts ? NJ_INTERRUPTED : NJ_NOMEM)) {
        if (r->heard_in_call == r->call_count) return "a subscriber has heard of a commit that failed";
        return faulty->outputs && faulty->outputs != sound->outputs ? "an output is not whole" : NULL;
    }
    if (r->status != model->status || strcmp(r->error.message, model->error.message) != 0) return "its error is wrong";
    if (r->seen != model->seen || r->heard != model->heard || faulty->outputs != sound->outputs)
        return "its answer is wrong";
    return r->left_with_all ? NULL : "its team has broken up";
}

static void sweep(trial t, size_t sampling_stride)
{
    const size_t stride = takes_all ? 1 : sampling_stride * SLOWNESS;
    for (size_t i = 0; i < NJ_COUNT(jobs); i++) {
        outcome sound, faulty;
        t.job = &jobs[i];
        t.nth = 0;
        run(&t, &sound);
        assert_string_equal(sound.ranks->code, t.job->code);
        assert_true(sound.outputs || sound.ranks->seen || *t.job->code);
        const rank *victim = &sound.ranks[t.victim];
        const size_t count = victim->fixture.allocation_count - victim->unfaulted_count;
        for (t.nth = 1 + i % stride; t.nth <= count; t.nth += stride) {
            run(&t, &faulty);
            for (unsigned index = 0; index < t.rank_count; index++) {
                const char *fault = find_fault(&t, &sound, &faulty, index);
                if (fault)
                    fail_msg("in job %zu, with a fault at allocation %zu, rank %u says \"%s\", and %s", i, t.nth, index,
                             faulty.ranks[index].error.message, fault);
            }
        }
    }
}

static void any_allocation_of_the_first_rank_may_fail(void **state)
{
    (void)state;
    sweep((trial){.rank_count = 2, .victim = 0}, 1);
    sweep((trial){.rank_count = 2, .victim = 0, .tiny_pieces = true}, 11);
}

static void any_allocation_of_another_rank_may_fail(void **state)
{
    (void)state;
    sweep((trial){.rank_count = 2, .victim = 1}, 1);
    sweep((trial){.rank_count = 3, .victim = 1, .tiny_pieces = true}, 11);
}

static void a_rank_may_be_interrupted_anywhere(void **state)
{
    (void)state;
    sweep((trial){.rank_count = 2, .victim = 1, .tiny_pieces = true, .interrupts = true}, 23);
}

static void write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    if (!file || fputs(text, file) < 0 || fclose(file) != 0) abort();
}

int main(int argc, char **argv)
{
    takes_all = argc > 1 && !strcmp(argv[1], "--all");
    cpu_set_t one = {0}; /* the ranks mostly take turns, which is several times faster on one core */
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);

    char folder[] = "/tmp/natterjack-XXXXXX";
    if (!mkdtemp(folder) || chdir(folder) != 0 || mkdir("out", 0700) != 0) abort();
    write_file("e.facts", "0\t1\n0\t2\n0\t3\n0\t4\n0\t5\n1\t2\n2\t3\n3\t1\n3\t4\n4\t5\n5\t6\n6\t4\n");
    write_file("name.facts", "1\tone\n2\ttwo\n3\tthree\n4\tfour\n5\tfive\n6\tsix\n7\tone\n");

    const struct CMUnitTest tests[] = {cmocka_unit_test(any_allocation_of_the_first_rank_may_fail),
                                       cmocka_unit_test(any_allocation_of_another_rank_may_fail),
                                       cmocka_unit_test(a_rank_may_be_interrupted_anywhere)};
    const int failure_count = cmocka_run_group_tests(tests, NULL, NULL);
    const char *const made[] = {"e.facts", "name.facts", "out", folder};
    for (size_t i = 0; i < NJ_COUNT(made); i++) remove(made[i]);
    return failure_count;
}
