/* Times each kind of call of the C library, and prints the rows of a Markdown table. Short calls show their median on
 * the wall clock, and long ones their processor time. */
#include "timing.h"

enum { CHAINS = 250000, CHAIN_EDGES = 4, SAMPLES = 20000, COLUMN_ROWS = 10000000, FACTS = 100000, RULES = 1000 };

static nj_db *db;
static nj_query *lookup, *join;

static void *allocate(size_t bytes)
{
    void *block = malloc(bytes);
    require(block, "out of memory");
    return block;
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
    const nj_status rc = nj_open(NULL, &db);
    check(db, rc);
    check(db, nj_add_rules(db, rules, NULL, NULL));
}

static void read_all(nj_status rc, nj_cursor **cursor)
{
    check(db, rc);
    while (nj_next_row(*cursor)) continue;
    nj_close_cursor(*cursor);
}

static void insert_edge(int64_t node)
{
    check(db, nj_insert(db, "edge", (nj_datum[]){nj_integer(node + CHAIN_EDGES), nj_integer(-node - 1)}, 2));
}

static void delete_edge(int64_t node)
{
    check(db, nj_delete(db, "edge", (nj_datum[]){nj_integer(node + CHAIN_EDGES), nj_integer(-node - 1)}, 2));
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
    check(db, nj_change_columns(db, "edge", NJ_INSERT_ROWS, columns, 2, row_count));
}

static void insert_all_columns(void)
{
    insert_columns(COLUMN_ROWS);
}

static void read_columns(void)
{
    nj_cursor *rows = NULL;
    const nj_vector *columns = NULL;
    check(db, nj_select(db, "edge", NULL, 0, &rows));
    while (nj_next_batch(rows, &columns)) continue;
    nj_close_cursor(rows);
}

static void add_facts_singly(void)
{
    char fact[64];
    for (int i = 0; i < FACTS; i++) {
        snprintf(fact, sizeof fact, "r0(%d, %d).", i, i + 1);
        check(db, nj_add_rules(db, fact, NULL, NULL));
    }
}

static void add_rules(int per_text)
{
    enum { RULE_BYTES = 64 };
    char *text = allocate((size_t)per_text * RULE_BYTES), *end = text;
    for (int i = 1; i <= RULES; i++) {
        end += snprintf(end, RULE_BYTES, "r%d(x, z) :- r%d(x, y), edge(y, z).\n", i, i - 1);
        if (i % per_text) continue;
        check(db, nj_add_rules(db, text, NULL, NULL));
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
    check(db, nj_prepare(db, NJ_SOUFFLE, "path(?, y)", &lookup));
    check(db, nj_prepare(db, NJ_SOUFFLE, "path(?, y), edge(y, z)", &join));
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
