/* A sparse Boolean matrix, as a set of keys for each row. Rows and keys are dense ids, and every set is a narrow array
 * or a bitmap that the kernels can read. Matrices do not change once built, live in an arena and may share rows. */
#ifndef NJ_SETJOIN_SPARSE_H
#define NJ_SETJOIN_SPARSE_H

#include "base/graph.h"
#include "store/accumulator.h"
#include "store/counter.h"

enum { NJ_MOST_IDS = INT32_MAX - 64, NJ_SLACK_IDS = NJ_SLACK_BYTES / sizeof(uint32_t) };
#define NJ_NO_ID UINT32_MAX

typedef struct nj_sparse {
    uint32_t row_count;
    uint32_t key_limit; /* may be another party's claim, so nothing is allocated by it unless that is said */
    nj_set *rows;
} nj_sparse;

/* One worker's scratch. */
typedef struct nj_desk {
    nj_ctx *cx;
    nj_arena arena;
    nj_accumulator accumulator, second;
    nj_counter counter;
    nj_sorter sorter;
    NJ_VEC(nj_set) sets;
    nj_ids listed, inner, made;
    NJ_VEC(uint64_t) buffer, spare;
    char apart[64];
} nj_desk;

/* The memory of one operation: a desk for each worker, the caller's first. Empty when zeroed. */
typedef struct nj_office {
    nj_desk *desks;
    unsigned desk_count;
} nj_office;

NJ_MUST_USE nj_status nj_office_open(nj_ctx *cx, nj_office *office);
nj_desk *nj_office_desk(const nj_office *office, nj_ctx *cx);

/* The first frees only the scratch, and keeps what was built in the arenas. */
void nj_office_tidy(nj_ctx *cx, nj_office *office);
void nj_office_close(nj_ctx *cx, nj_office *office);

static inline nj_set nj_id_array(const uint32_t *ids, size_t count)
{
    return (nj_set){ids, 0, (uint32_t)count, NJ_NARROW};
}

static inline nj_set nj_all_ids(uint32_t count)
{
    return (nj_set){NULL, 0, count, count ? NJ_INTERVAL : NJ_NARROW};
}

/* An array of ids with slack, in the arena. */
NJ_MUST_USE uint32_t *nj_ids_new(nj_desk *desk, size_t count);

/* The keys of a set of ids as an array, which is in `scratch` or is the set's own. NULL if memory ran out. */
NJ_MUST_USE const uint32_t *nj_set_list(nj_ctx *cx, const nj_set *set, nj_ids *scratch);

/* Copies a set of ids to the arena: as a bitmap if that is faster to unite, or as an array whatever its density. */
NJ_MUST_USE nj_status nj_set_keep(nj_desk *desk, const nj_set *set, nj_set *out);
NJ_MUST_USE nj_status nj_set_keep_listed(nj_desk *desk, const nj_set *set, nj_set *out);

/* The keys of `set` that `other` has, or that it lacks; valid until the desk's buffer is next used. */
NJ_MUST_USE nj_status nj_set_filter(nj_desk *desk, const nj_set *set, const nj_set *other, bool keep, nj_set *out);

/* Valid until the desk's second accumulator is next used. */
NJ_MUST_USE nj_status nj_set_unite(nj_desk *desk, nj_set a, nj_set b, nj_set *out);

/* Sorts ids and drops repeats. */
NJ_MUST_USE nj_status nj_ids_sort(nj_desk *desk, uint32_t *ids, size_t *count);

/* With empty rows. */
NJ_MUST_USE nj_status nj_sparse_new(nj_desk *desk, uint32_t row_count, uint32_t key_limit, nj_sparse *out);

/* From entries in any order, perhaps repeated. A key that is NJ_NO_ID is skipped. */
NJ_MUST_USE nj_status nj_sparse_of_entries(nj_desk *desk, const uint32_t *rows, const uint32_t *keys, size_t count,
                                           uint32_t row_count, uint32_t key_limit, nj_sparse *out);

uint64_t nj_sparse_entry_count(const nj_sparse *matrix);

/* In all that follow, `out` may be the input. */

/* Allocates by `key_limit`. */
NJ_MUST_USE nj_status nj_sparse_transpose(nj_desk *desk, const nj_sparse *matrix, nj_sparse *out);

/* Row `i` of the result is row `sources[i]`, or empty for NJ_NO_ID. */
NJ_MUST_USE nj_status nj_sparse_pick(nj_desk *desk, const nj_sparse *matrix, const uint32_t *sources, uint32_t count,
                                     nj_sparse *out);

/* Row `i` becomes row `targets[i]` of `row_count`, or is dropped for NJ_NO_ID. */
NJ_MUST_USE nj_status nj_sparse_place(nj_desk *desk, const nj_sparse *matrix, const uint32_t *targets,
                                      uint32_t row_count, nj_sparse *out);

/* Empties the rows that are not among `rows`, or with `keep` false those that are. */
NJ_MUST_USE nj_status nj_sparse_mask(nj_desk *desk, const nj_sparse *matrix, const nj_set *rows, bool keep,
                                     nj_sparse *out);

/* Of two matrices with the same rows. */
NJ_MUST_USE nj_status nj_sparse_unite(nj_desk *desk, const nj_sparse *a, const nj_sparse *b, nj_sparse *out);

/* These two give an array in the arena: the rows that have at least `least` keys, and the keys that some row has. */
NJ_MUST_USE nj_status nj_sparse_rows_with(nj_desk *desk, const nj_sparse *matrix, uint64_t least, nj_set *out);
NJ_MUST_USE nj_status nj_sparse_used_keys(nj_desk *desk, const nj_sparse *matrix, nj_set *out);

/* Replaces each key by its place in the array `keys`, which holds them all. */
NJ_MUST_USE nj_status nj_sparse_compact_keys(nj_desk *desk, const nj_sparse *matrix, const nj_set *keys,
                                             nj_sparse *out);

/* Replaces each key `k` by `labels[k]`, below `key_limit`. Labels increase. */
NJ_MUST_USE nj_status nj_sparse_relabel_keys(nj_desk *desk, const nj_sparse *matrix, const uint32_t *labels,
                                             uint32_t key_limit, nj_sparse *out);

#endif
