/* A table is a relation that outlives programs: its rows, their ranks, and how they have changed. */
#ifndef NJ_LIVE_TABLE_H
#define NJ_LIVE_TABLE_H

#include "exec/evaluate.h"
#include "store/ranks.h"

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

    nj_pile gained, lost;    /* in this transaction, in the primary's order */
    uint64_t rows_elsewhere; /* on the other ranks of a team */

    /* The rest is this folder's own. */
    nj_changes changes;
    nj_pile inserts, deletes; /* staged, and disjoint; asserted rows are stored in declared order */
    struct nj_module *owner;
    struct nj_stratum *writer;
    NJ_VEC(struct nj_stratum *) readers;
    nj_table *next_of_hash;
    uint64_t listing;                       /* the last of the database's that met it */
    bool is_cleared;                        /* every row that is not in `inserts` is to go */
    bool is_staged, is_touched, is_changed; /* it is in the database's list of such tables */
    bool is_restored;
    bool is_damaged;     /* by a failure, which its readers have not seen the end of */
    nj_table *split_off; /* the twin that has taken over its asserted rows in this transaction */
};

static inline uint64_t nj_table_count(const nj_table *table)
{
    return nj_relation_count(&table->rows, NJ_ALL_ROWS) + table->rows_elsewhere;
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

/* ---- For this folder ---- */

NJ_MUST_USE nj_table *nj_table_new(nj_ctx *cx, const char *name, const nj_kind *kinds, unsigned arity);
void nj_table_free(nj_ctx *cx, nj_table *table);

static inline nj_pile *nj_table_pile(const nj_table *table)
{
    return &nj_relation_primary(&table->rows)->old;
}

static inline uint64_t nj_table_change_count(const nj_table *table)
{
    return nj_relation_count(&table->changes.added, NJ_DELTA_ROWS) +
           nj_relation_count(&table->changes.removed, NJ_DELTA_ROWS);
}

/* Gives the table a primary if it has none, and its changes the same order. Any that had another lose their rows. */
NJ_MUST_USE nj_status nj_table_order(nj_ctx *cx, nj_table *table);

/* The same for one relation, which is to be ordered as the table is. */
NJ_MUST_USE nj_status nj_table_order_like(nj_ctx *cx, const nj_table *table, nj_relation *relation);

/* Adds and removes rows that it lacks and has, and notes them in its changes. */
NJ_MUST_USE nj_status nj_table_edit(nj_ctx *cx, nj_table *table, nj_pile *added, nj_pile *removed);

void nj_table_forget_changes(nj_ctx *cx, nj_table *table);

/* Leaves `rows` empty. */
NJ_MUST_USE nj_status nj_snapshot_take(nj_ctx *cx, nj_pile *rows, const unsigned *columns, nj_snapshot *out);

#endif
