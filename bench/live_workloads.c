#include "live_workloads.h"

enum { CLUSTER_NODES = 8, CLUSTER_EDGES = 8 };

/* A number below `bound` that looks random, and is another for each `stream`. */
static int64_t scattered(int64_t index, unsigned stream, int64_t bound)
{
    uint64_t bits = ((uint64_t)index * 4 + stream + 1) * UINT64_C(0x9E3779B97F4A7C15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
    return (int64_t)((bits ^ bits >> 31) % (uint64_t)bound);
}

static fact item_and_key(int64_t index, int64_t size)
{
    return (fact){scattered(index, 0, INT32_MAX), scattered(index, 1, size / FACTS_PER_KEY)};
}

static fact key_and_region(int64_t index, int64_t size)
{
    (void)size;
    return (fact){index, scattered(index, 2, 25)};
}

static fact item_and_one_of_ten(int64_t index, int64_t size)
{
    (void)size;
    return (fact){scattered(index, 0, INT32_MAX), scattered(index, 1, 10)};
}

/* Nearly all the nodes are in one strongly connected component. */
static fact random_edge(int64_t index, int64_t size)
{
    return (fact){scattered(index, 0, size / 5), scattered(index, 1, size / 5)};
}

static fact clustered_edge(int64_t index, int64_t size)
{
    const int64_t first = scattered(index, 2, size / CLUSTER_EDGES) * CLUSTER_NODES;
    return (fact){first + scattered(index, 0, CLUSTER_NODES), first + scattered(index, 1, CLUSTER_NODES)};
}

static fact ring_edge(int64_t index, int64_t size)
{
    return (fact){index, (index + 1) % size};
}

static int64_t square_root(int64_t size)
{
    int64_t root = 1;
    while ((root + 1) * (root + 1) <= size) root++;
    return root;
}

/* Of a ring whose closure has `size` rows. */
static fact short_ring_edge(int64_t index, int64_t size)
{
    return ring_edge(index, square_root(size));
}

#define REACH ".decl result(a: number) result(x) :- x = range(0, 3). result(y) :- result(x), e(x, y)."
#define CLOSURE ".decl result(a: number, b: number) result(x, y) :- e(x, y). result(x, z) :- result(x, y), e(y, z)."
#define TOTALS                                                                                          \
    ".decl key(k: number) key(k) :- e(_, k). .decl result(k: number, n: number, s: number, m: number) " \
    "result(k, n, s, m) :- key(k), n = count : e(_, k), s = sum x : e(x, k), m = min x : e(x, k)."

const workload workloads[] = {
    {"join", ".decl result(item: number, region: number) result(x, r) :- e(x, k), f(k, r).", item_and_key,
     .fixed = key_and_region},
    {"triangles", ".decl result(a: number, b: number, c: number) result(x, y, z) :- e(x, y), e(y, z), e(x, z).",
     .changing = clustered_edge},
    {"reach", REACH, .changing = random_edge},
    {"closure", CLOSURE, .changing = clustered_edge},
    {"negation", ".decl result(a: number, b: number) result(x, y) :- e(x, y), !e(y, x), !e(_, x).",
     .changing = clustered_edge},
    {"aggregates", TOTALS, .changing = item_and_key},
    {"ten-groups", TOTALS, .changing = item_and_one_of_ten},
    {"symbols", ".decl result(path: symbol) result(cat(r, \"/\", x)) :- e(x, k), f(k, r).", item_and_key,
     key_and_region, .has_symbols = true},
    {"cycle-reach", REACH, ring_edge, .is_cycle = true},
    {"cycle-closure", CLOSURE, short_ring_edge, .fact_count = square_root, .is_cycle = true},
    {0}};
