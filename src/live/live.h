/* Named tables whose rows are kept current as facts come and go, and the modules of rules that define them.
 *
 * Changes are staged, then applied, and at last committed or rolled back; a transaction may apply many times. Reads see
 * what has been applied. One thread at a time, on the context that it was made with. Rows are keys in declared order,
 * and a table without columns has the single key 0. */
#ifndef NJ_LIVE_LIVE_H
#define NJ_LIVE_LIVE_H

#include "live/table.h"

typedef struct nj_live nj_live;

/* Copies `settings`, but for its rewriter and libraries, which each module brings. */
NJ_MUST_USE nj_status nj_live_new(nj_ctx *cx, const nj_evaluation *settings, nj_live **out);
void nj_live_free(nj_live *live);

/* ---- Modules ---- */

/* A program from a front end, not yet planned. Each of its relations that is not hidden or inline is the table of that
 * name: another module's if it `is_imported`, and otherwise its own. */
typedef struct nj_definition {
    nj_rewriter *rewriter;
    nj_libraries *libraries;
    nj_rule_profile **profile;   /* NULL, or where a module puts its profile, by origin, in the program's arena */
    uint64_t functor_version;    /* strata that call a functor are computed again if this has changed */
    unsigned layer;              /* among the modules of its name, each of which may import from those below it */
    unsigned earlier_runs;       /* of queries like this one, over which an index of a table is paid for */
    void (*release)(void *user); /* NULL, or called once when it is no longer needed, after a failure too */
    void *user;
} nj_definition;

/* Stages a module in place of those of that name from its layer up, or with NULL drops them all. Its tables exist at
 * once, and those that it still declares keep their asserted rows. Its `facts` are staged as inserts; its `inputs` are
 * not read. Applying computes only the strata whose rules are new. A failure stages nothing. */
NJ_MUST_USE nj_status nj_live_define(nj_live *live, const char *module, const nj_definition *definition);

/* NULL if no module declares it. A table lasts until the commit that drops it, or the rollback of its definition. */
nj_table *nj_live_find(const nj_live *live, const char *name);

/* All of them in order of creation, hidden ones too. */
const nj_tables *nj_live_tables(const nj_live *live);

/* Adds a table that no module has yet, to be filled from saved state. The next nj_live_define adopts it if the
 * fingerprints agree, and the next commit drops it otherwise. */
NJ_MUST_USE nj_status nj_live_restore(nj_live *live, const char *name, const nj_kind *kinds, unsigned arity,
                                      nj_table **out);

/* ---- Changes ---- */

typedef enum nj_edit_kind { NJ_INSERT, NJ_DELETE } nj_edit_kind;

/* Stages a change to the asserted rows; of several to one row the last wins. The second takes the rows. */
NJ_MUST_USE nj_status nj_live_stage_row(nj_live *live, nj_table *table, nj_edit_kind kind, const nj_key *row);
NJ_MUST_USE nj_status nj_live_stage_rows(nj_live *live, nj_table *table, nj_edit_kind kind, nj_rows *rows);

/* Stages the insertion of rows that are sorted already. Takes them. */
NJ_MUST_USE nj_status nj_live_stage_run(nj_live *live, nj_table *table, nj_run *run);

/* Stages the deletion of every asserted row. Inserting them all again then costs no more than comparing them. */
NJ_MUST_USE nj_status nj_live_stage_clear(nj_live *live, nj_table *table);

/* Brings every table up to date; costs nothing if they are. Call it before any read. A failure rolls the whole
 * transaction back. */
NJ_MUST_USE nj_status nj_live_apply(nj_live *live);

/* The tables that applying has touched in this transaction, if they are visible or hold asserted rows. Their `gained`
 * and `lost` rows are its net changes. */
const nj_tables *nj_live_changed(const nj_live *live);

/* Both end the transaction, and cannot fail. Everything staged must have been applied before a commit. A rollback is
 * carried out by the next apply. */
void nj_live_commit(nj_live *live);
void nj_live_rollback(nj_live *live);

/* ---- Reads ---- */

/* The rows that have `keys[i]` in column `columns[i]`, for each `i` below `count`. */
NJ_MUST_USE nj_status nj_live_select(nj_live *live, nj_table *table, const unsigned *columns, const nj_key *keys,
                                     unsigned count, nj_snapshot *out);

/* Plans a program that is not kept, runs it once over the tables that it imports, and gives the rows of its relation
 * `result`. It does not release the definition. */
NJ_MUST_USE nj_status nj_live_query(nj_live *live, const nj_definition *definition, unsigned result, nj_snapshot *out);

/* How strata have been brought up to date since the database was made. */
typedef struct nj_live_counts {
    uint64_t maintained;
    uint64_t computed;  /* new, or with choice, subsumption, a lattice, autoinc, a size limit or the round number */
    uint64_t restarted; /* computed again because maintaining had come to cost a share of that */
} nj_live_counts;

nj_live_counts nj_live_count(const nj_live *live);

#endif
