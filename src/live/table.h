/* A table is a relation that outlives programs: its rows, their ranks, and how they have changed. */
#ifndef NJ_LIVE_TABLE_H
#define NJ_LIVE_TABLE_H

#include "exec/evaluate.h"
#include "live/ranks.h"

typedef struct nj_table nj_table;
typedef NJ_VEC(nj_table *) nj_tables;

struct nj_table {
    char *name;          /* a hidden table's has a '#' */
    const nj_decl *decl; /* in the module that owns it; NULL while none does */
    unsigned arity;      /* as declared, so perhaps 0 */
    nj_kind *kinds;
    nj_table *asserted; /* NULL for a hidden table; itself if it has no rules; or else the table "NAME#asserted" */
    void *user;         /* for the caller */

    /* What saved state needs. Between applies every row is old, and piles have scars until nj_pile_compact. */
    nj_relation rows;
    nj_ranks ranks;
    uint64_t fingerprint; /* of the stratum that derived the rows; 0 if they are asserted */
    double cost;          /* of computing that stratum afresh, in nanoseconds as the planner counts them */

    nj_pile gained, lost; /* in this transaction, in the primary's order */
};

static inline uint64_t nj_table_count(const nj_table *table)
{
    return nj_relation_count(&table->rows, NJ_ALL_ROWS);
}

/* Rows that no later change affects. Layer `i` of the run holds column `columns[i]`. Cleared by nj_run_clear. */
typedef struct nj_snapshot {
    nj_run run;
    unsigned columns[NJ_MAX_ARITY];
} nj_snapshot;

/* Of the table's `gained` or `lost` rows. */
NJ_MUST_USE nj_status nj_table_snapshot(nj_ctx *cx, const nj_table *table, const nj_pile *rows, nj_snapshot *out);

/* A row of a recursive table has a derivation with no cycle, whose premises in its own stratum rank no higher; most
 * often they all rank lower. Other rows rank 0. The row must be there. */
nj_rank nj_table_rank(const nj_table *table, const nj_key *row);

#endif
