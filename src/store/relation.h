/* A relation is one set of rows under any number of indexes. In each round of a recursion its rows are old, in the
 * delta (new in the last round) or fresh (being derived, and not yet visible).
 *
 * The first index is the primary: rules write in its order, and it holds every column. The others are made from it when
 * a plan asks, kept up by reordering deltas, and dropped when that has cost more than making them again. */
#ifndef NJ_STORE_RELATION_H
#define NJ_STORE_RELATION_H

#include "store/sample.h"

typedef enum nj_age { NJ_ALL_ROWS, NJ_OLD_ROWS, NJ_DELTA_ROWS } nj_age;

typedef struct nj_index {
    nj_pile old, delta; /* without all the columns, they may overlap */
    bool has_old, has_delta;
    uint64_t unread_rows; /* added since it was last read */
    unsigned depth;
    unsigned columns[];
} nj_index;

/* Empty once `arity` (at least 1) is set here and in `unsorted`, and the rest is zero. */
typedef struct nj_relation {
    unsigned arity;
    bool is_growing;  /* otherwise each index is read as a single run */
    bool loses_rows;  /* as it grows */
    nj_rows unsorted; /* the rows, until the first plan that reads them chooses the primary */
    NJ_VEC(nj_index *) indexes;
    nj_pile fresh;
    struct nj_relation *superset; /* NULL, or one in the same order, whose rows are not to be added here */
    nj_sample sample, delta_sample;
    double transposition_share; /* of the old rows, */
    uint64_t measured_rows;     /* when there were this many */
    struct nj_changes *changes; /* NULL unless it is live */
} nj_relation;

/* Beside a live relation, in its primary's order. Each holds its rows as its delta. */
typedef struct nj_changes {
    nj_relation added, removed; /* by the update that is under way */
    nj_relation doubted;        /* rows that have lost a derivation */
    struct nj_ranks *ranks;     /* NULL if all its rows rank alike */
} nj_changes;

static inline nj_index *nj_relation_primary(const nj_relation *relation)
{
    return relation->indexes.count ? relation->indexes.items[0] : NULL;
}

static inline nj_pile *nj_relation_delta(const nj_relation *relation)
{
    return &relation->indexes.items[0]->delta;
}

static inline uint64_t nj_relation_count(const nj_relation *relation, nj_age age)
{
    const nj_index *primary = nj_relation_primary(relation);
    if (!primary) return age == NJ_DELTA_ROWS ? 0 : relation->unsorted.count;
    return (age == NJ_DELTA_ROWS ? 0 : primary->old.row_count) + (age == NJ_OLD_ROWS ? 0 : primary->delta.row_count);
}

/* Whether reading rows of that age through the index costs nothing extra. */
static inline bool nj_index_is_ready(const nj_index *index, nj_age age)
{
    return index->has_old || (age == NJ_DELTA_ROWS && index->has_delta);
}

/* Makes the primary, which begins with these columns, from the unsorted rows. They become old, or fresh if it is
 * growing. */
NJ_MUST_USE nj_status nj_relation_order(nj_ctx *cx, nj_relation *relation, const unsigned *columns, unsigned count);

/* Adds an empty index, for the caller to fill. */
NJ_MUST_USE nj_status nj_relation_add_index(nj_ctx *cx, nj_relation *relation, const unsigned *columns, unsigned depth,
                                            nj_index **out);

/* An index that begins with these columns, and holds rows of that age. It lasts until the relation next changes. */
NJ_MUST_USE nj_status nj_relation_index(nj_ctx *cx, nj_relation *relation, const unsigned *columns, unsigned count,
                                        nj_age age, nj_index **out);

/* Replaces the view's runs with those of an index that holds rows of that age; see nj_pile_show. */
NJ_MUST_USE nj_status nj_index_show(nj_ctx *cx, nj_index *index, nj_age age, bool probed, nj_view *view);

/* Ends a round: the delta becomes old, and the fresh rows, which must be in neither, become the delta. */
NJ_MUST_USE nj_status nj_relation_advance(nj_ctx *cx, nj_relation *relation);

/* Each secondary index goes when rows are next added, unless it is read first. */
void nj_relation_give_up_secondaries(nj_relation *relation);

void nj_relation_drop_secondaries(nj_ctx *cx, nj_relation *relation);

/* Makes every row old, and stops growing. */
NJ_MUST_USE nj_status nj_relation_finish(nj_ctx *cx, nj_relation *relation);

/* Adds rows that it lacks, in the primary's order, to its old ones. */
NJ_MUST_USE nj_status nj_relation_add(nj_ctx *cx, nj_relation *relation, nj_pile *rows);

/* To be called when the primary's delta has been edited: the other indexes drop theirs. */
void nj_relation_touch_delta(nj_ctx *cx, nj_relation *relation);

/* Drops the delta, if there is one, without making it old. */
void nj_relation_empty_delta(nj_ctx *cx, nj_relation *relation);

/* Deletes the rows of `dead`, which is in the primary's order. */
NJ_MUST_USE nj_status nj_relation_remove(nj_ctx *cx, nj_relation *relation, nj_pile *dead);

/* Counts rows, in the primary's order, into the net changes of a live relation that has gained or lost them. */
NJ_MUST_USE nj_status nj_relation_note(nj_ctx *cx, nj_relation *relation, nj_pile *rows, bool are_added);

/* Shows `read` all the rows of a finished relation, a column at a time in declared order. */
NJ_MUST_USE nj_status nj_relation_scan(nj_ctx *cx, nj_relation *relation, nj_batch_reader *read, void *user);

/* A sample of rows of that age, drawn again if the rows have changed much. */
NJ_MUST_USE nj_status nj_relation_sample(nj_ctx *cx, nj_relation *relation, nj_age age, nj_sample **out);

/* As nj_transposition_share, measured again if the rows have changed much. It must have a primary. */
double nj_relation_transposition_share(nj_relation *relation, nj_age age);

/* Removes every row and index. The relation may be filled again. */
void nj_relation_clear(nj_ctx *cx, nj_relation *relation);

/* The `layers` for nj_pile_reorder, between piles whose layers hold these columns. `from` has every column. */
void nj_map_layers(const unsigned *from, unsigned from_depth, const unsigned *to, unsigned to_depth, unsigned *layers);

/* Adds the rows of `from` to `to`, whose layer `i` takes their layer `layers[i]`. */
NJ_MUST_USE nj_status nj_pile_reorder(nj_ctx *cx, const nj_pile *from, const unsigned *layers, nj_pile *to);

#endif
