/* Times each kind of call of the C library, and prints the rows of a Markdown table. Short calls show their median on
 * the wall clock, and long ones their processor time. */
#include <natterjack.h>

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { CHAINS = 250000, CHAIN_EDGES = 4, SAMPLES = 20000, COLUMN_ROWS = 10000000, FACTS = 100000, RULES = 1000 };

static nj_db *db;
static nj_query *lookup, *join;

static void check(nj_status rc)
{
    if (rc == NJ_OK) return;
    fprintf(stderr, "calls_bench: %s\n", nj_last_error(db)->message);
    exit(1);
}

static void *allocate(size_t bytes)
{
    void *block = malloc(bytes);
    if (!block) abort();
    return block;
}

static double seconds(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static int by_value(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* `call` gets the first node of a chain, a different one each time. */
static void time_short(const char *title, void (*call)(int64_t node))
{
    static double samples[SAMPLES];
    for (int64_t i = 0; i < SAMPLES; i++) {
        const double start = seconds(CLOCK_MONOTONIC);
        call(i * 7919 % CHAINS * (CHAIN_EDGES + 1));
        samples[i] = seconds(CLOCK_MONOTONIC) - start;
    }
    qsort(samples, SAMPLES, sizeof *samples, by_value);
    printf("| %s | %.1f µs |\n", title, 1e6 * samples[SAMPLES / 2]);
}

static void time_long(const char *title, void (*call)(void))
{
    const double start = seconds(CLOCK_PROCESS_CPUTIME_ID);
    call();
    printf("| %s | %.2f s |\n", title, seconds(CLOCK_PROCESS_CPUTIME_ID) - start);
}

static void start_with(const char *rules)
{
    nj_close(db);
    check(nj_open(NULL, &db));
    check(nj_add_rules(db, rules, NULL, NULL));
}

static void read_all(nj_status rc, nj_cursor **cursor)
{
    check(rc);
    while (nj_next_row(*cursor)) continue;
    nj_close_cursor(*cursor);
}

static void insert_edge(int64_t node)
{
    check(nj_insert(db, "edge", (nj_datum[]){nj_integer(node + CHAIN_EDGES), nj_integer(-node - 1)}, 2));
}

static void delete_edge(int64_t node)
{
    check(nj_delete(db, "edge", (nj_datum[]){nj_integer(node + CHAIN_EDGES), nj_integer(-node - 1)}, 2));
}

static void select_by_key(int64_t node)
{
    nj_cursor *rows = NULL;
    read_all(nj_select(db, "path", (nj_datum[]){nj_integer(node), {0}}, 2, &rows), &rows);
}

static void run_lookup(int64_t node)
{
    nj_cursor *rows = NULL;
    read_all(nj_run_query(lookup, (nj_datum[]){nj_integer(node)}, 1, &rows), &rows);
}

static void ask_lookup(int64_t node)
{
    nj_cursor *rows = NULL;
    read_all(nj_ask(db, NJ_SOUFFLE, "path(?, y)", (nj_datum[]){nj_integer(node)}, 1, &rows), &rows);
}

static void run_join(int64_t node)
{
    nj_cursor *rows = NULL;
    read_all(nj_run_query(join, (nj_datum[]){nj_integer(node)}, 1, &rows), &rows);
}

static int64_t *from, *to;

static void insert_columns(size_t row_count)
{
    const nj_vector columns[] = {{.type = NJ_TYPE_INTEGER, .values = from}, {.type = NJ_TYPE_INTEGER, .values = to}};
    check(nj_change_columns(db, "edge", NJ_INSERT_ROWS, columns, 2, row_count));
}

static void insert_all_columns(void)
{
    insert_columns(COLUMN_ROWS);
}

static void read_columns(void)
{
    nj_cursor *rows = NULL;
    const nj_vector *columns = NULL;
    check(nj_select(db, "edge", NULL, 0, &rows));
    while (nj_next_batch(rows, &columns)) continue;
    nj_close_cursor(rows);
}

static void add_facts_singly(void)
{
    char fact[64];
    for (int i = 0; i < FACTS; i++) {
        snprintf(fact, sizeof fact, "r0(%d, %d).", i, i + 1);
        check(nj_add_rules(db, fact, NULL, NULL));
    }
}

static void add_rules(int per_text)
{
    enum { RULE_BYTES = 64 };
    char *text = allocate((size_t)per_text * RULE_BYTES), *end = text;
    for (int i = 1; i <= RULES; i++) {
        end += snprintf(end, RULE_BYTES, "r%d(x, z) :- r%d(x, y), edge(y, z).\n", i, i - 1);
        if (i % per_text) continue;
        check(nj_add_rules(db, text, NULL, NULL));
        end = text;
    }
    free(text);
}

static void add_rules_together(void)
{
    add_rules(RULES);
}

static void add_rules_singly(void)
{
    add_rules(1);
}

int main(void)
{
    from = allocate(COLUMN_ROWS * sizeof *from);
    to = allocate(COLUMN_ROWS * sizeof *to);
    for (int64_t i = 0; i < COLUMN_ROWS; i++) to[i] = (from[i] = i + i / CHAIN_EDGES) + 1;

    start_with("path(x, y) :- edge(x, y). path(x, z) :- path(x, y), edge(y, z).");
    insert_columns((size_t)CHAINS * CHAIN_EDGES);
    check(nj_prepare(db, NJ_SOUFFLE, "path(?, y)", &lookup));
    check(nj_prepare(db, NJ_SOUFFLE, "path(?, y), edge(y, z)", &join));
    time_short("`nj_insert` of an edge, which adds 5 paths, with its commit", insert_edge);
    time_short("`nj_delete` of that edge", delete_edge);
    time_short("`nj_select` of the 4 paths from a node", select_by_key);
    time_short("The same as the prepared query `path(?, y)`", run_lookup);
    time_short("The same through `nj_ask`", ask_lookup);
    time_short("The prepared query `path(?, y), edge(y, z)`", run_join);
    nj_close_query(lookup);
    nj_close_query(join);

    start_with(".decl edge(_, _)");
    time_long("10 million rows of two integers in, by columns", insert_all_columns);
    time_long("The same out, by batches", read_columns);
    start_with("copy(x, y) :- r0(x, y).");
    time_long("100,000 facts as text, one to a commit", add_facts_singly);
    start_with("r0(1, 2). edge(2, 2).");
    time_long("1,000 rules in one text", add_rules_together);
    start_with("r0(1, 2). edge(2, 2).");
    time_long("1,000 rules, one to a call", add_rules_singly);
    nj_close(db);
    free(from);
    free(to);
    return 0;
}
