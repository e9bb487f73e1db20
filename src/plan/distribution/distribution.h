/* Plans joins across the ranks of a team. All decisions follow from what every rank knows, so all make the same ones.
 *
 * A join has an anchor: one variable, each of whose values belongs to one rank. That rank finds all the bindings with
 * the value, so it needs the rows that have it, and of an atom without the variable, all rows that it might meet. The
 * rewrite `insert-exchanges` wraps each atom whose placement does not give that:
 *
 *   EXCHANGE(ATOM)           its rows, under the placement that `arg` indexes
 *   EXCHANGE(PROJECT)        likewise, of a delta that has been cut down before it is sent
 *   EXCHANGE(ATOM, PROJECT)  its rows that have, in column `arg`, a key that the PROJECT finds on this rank
 *
 * No join is taken apart, so each rank's share is still worst-case optimal, and nothing larger than a relation moves.
 */
#ifndef NJ_PLAN_DISTRIBUTION_DISTRIBUTION_H
#define NJ_PLAN_DISTRIBUTION_DISTRIBUTION_H

#include "cluster/survey.h"
#include "plan/layout.h"
#include "plan/rewrite.h"

enum { NJ_SMALL_BYTES = 256 << 10 }; /* up to here, every rank may as well have a copy */

/* What every rank knows of a relation. */
typedef struct nj_holding {
    nj_relation *relation; /* this rank's rows */
    nj_placement placement;
    uint64_t rows, delta_rows;
    uint64_t bytes; /* while it changes, the most so far */
    bool is_counted;
    bool is_lopsided; /* a few ranks hold most of it */
    bool changes;     /* from round to round */
    bool is_pinned;   /* a plan relies on its placement */
    /* For one stratum. */
    nj_survey survey;
    const nj_cuts **cuts; /* by column; NULL until it is surveyed */
} nj_holding;

typedef struct nj_distribution {
    nj_team *team;
    nj_rewriter *rewriter;
    nj_arena lasting, passing;       /* the second for one stratum */
    NJ_VEC(nj_holding *) holdings;   /* by id */
    NJ_VEC(nj_placement) placements; /* that EXCHANGEs name */
} nj_distribution;

static inline nj_holding *nj_holding_of(const nj_distribution *d, const nj_node *atom)
{
    return d->holdings.items[atom->arg];
}

static inline bool nj_holding_is_small(const nj_holding *holding)
{
    return holding->bytes <= NJ_SMALL_BYTES;
}

/* ---- holding.c; those that return a status are collectives ---- */

/* Brings the sizes of some holdings up to date. */
NJ_MUST_USE nj_status nj_holdings_count(nj_distribution *d, nj_holding *const *holdings, size_t count);

/* Whether every rank may keep a copy for the length of a recursion. */
bool nj_holding_is_affordable(const nj_distribution *d, const nj_holding *holding);

/* Adds a column's values to a histogram in the passing arena. */
NJ_MUST_USE nj_status nj_holding_weigh(nj_distribution *d, nj_holding *holding, unsigned column,
                                       nj_histogram *histogram);

/* How many ranges to cut keys into where neighbours need not stay together. */
size_t nj_fine_range_count(const nj_distribution *d);

/* Cuts that deal out a column's rows evenly; NULL, to hash, if they change. */
NJ_MUST_USE nj_status nj_holding_cuts(nj_distribution *d, nj_holding *holding, unsigned column, const nj_cuts **out);

/* A placement by key for a relation that has none, on a column that is cheap to cut and has no hub. */
NJ_MUST_USE nj_status nj_holding_choose_key(nj_distribution *d, nj_holding *holding, nj_placement *out);

NJ_MUST_USE nj_status nj_placement_number(nj_distribution *d, const nj_placement *placement, int64_t *out);

/* ---- homes.c ---- */

/* Gives each relation of a stratum the placement in which it will grow. `*is_independent` if no rank will need
 * another's rows, as a variable passes through every recursive rule. `votes` is as for nj_layout_vote. A collective. */
NJ_MUST_USE nj_status nj_choose_homes(nj_distribution *d, const nj_node *stratum, const unsigned *member_numbers,
                                      nj_column_votes *const *votes, bool *is_independent);

/* ---- exchanges.c ---- */

typedef enum nj_join_need {
    NJ_NEEDS_ROWS,         /* any rank may find a binding */
    NJ_NEEDS_EACH_ONCE,    /* only one may */
    NJ_NEEDS_WHOLE_GROUPS, /* one rank must find all those of a row of the head, and have only their rows */
    NJ_NEEDS_HOME,         /* the anchor is the key of the head's placement */
    NJ_NEEDS_FIRST_RANK,
    NJ_NEEDS_EVERY_RANK
} nj_join_need;

typedef struct nj_exchange_request {
    nj_distribution *distribution;
    nj_join_need need;
    const nj_holding *home; /* NULL, or the head's, whose placement is chosen */
    bool recurs;            /* the rule is run in every round */
    nj_placement result;    /* of the rows that it gives; on the first rank, no other may run it */
} nj_exchange_request;

extern const nj_rewrite nj_insert_exchanges;

/* Rewrites a RULE whose stored literals are all atoms, and keeps their order. A collective. */
NJ_MUST_USE nj_status nj_distribute(nj_exchange_request *request, const nj_node **rule);

/* The first column that holds the term, or -1. */
static inline int nj_column_with(const nj_node *atom, const nj_node *term)
{
    for (uint32_t i = 0; i < atom->count; i++)
        if (atom->children[i] == term) return (int)i;
    return -1;
}

/* The variable by which an atom's rows are placed, or NULL. */
static inline const nj_node *nj_key_variable(const nj_node *atom, const nj_placement *placement)
{
    bool has_key = placement->kind == NJ_BY_KEY && !placement->hubs && placement->column < atom->count;
    return has_key && atom->children[placement->column]->op == NJ_VAR ? atom->children[placement->column] : NULL;
}

#endif
