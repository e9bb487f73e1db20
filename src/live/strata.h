/* What the parts of this folder share: modules, their strata, and the database that holds them.
 *
 * A stratum is current if its tables have its fingerprint, and is otherwise computed afresh by the next update. That
 * one rule covers new rules, saved state, and recovery from a failure. */
#ifndef NJ_LIVE_STRATA_H
#define NJ_LIVE_STRATA_H

#include "exec/engine.h"
#include "live/live.h"

enum { NJ_LONG_BODY_ATOMS = 32 }; /* upkeep has two plans for each atom, too many to make before they are needed */

typedef struct nj_stratum nj_stratum;

/* How a kind of stratum is kept. */
typedef struct nj_keeper {
    /* Fills the stratum's tables, which are empty and have no order yet. */
    nj_status (*compute)(nj_stratum *stratum, nj_engine *engine);
    /* The rest are NULL if that is the only way. The first sets `upkeep`, in the engine's arena, and the second
     * builds the indexes that small changes will need. */
    nj_status (*open)(nj_stratum *stratum, nj_engine *engine);
    nj_status (*rehearse)(nj_stratum *stratum, nj_engine *engine);
    /* Follows the changes of its inputs, noting its own. Where the deadline stops it, those are complete so far. */
    nj_status (*maintain)(nj_stratum *stratum, nj_engine *engine);
    void (*close)(nj_stratum *stratum, nj_ctx *cx);
} nj_keeper;

extern const nj_keeper nj_volatile_keeper, nj_rule_keeper, nj_sum_keeper, nj_extreme_keeper, nj_summing_keeper,
    nj_window_keeper;

struct nj_stratum {
    struct nj_module *module;
    size_t index; /* in the program */
    const nj_node *node;
    const nj_keeper *keeper;
    nj_tables tables; /* the node's relations in order, and then any that only the keeper knows */
    nj_tables inputs;
    uint64_t fingerprint;
    bool is_ranked, is_rehearsed;
    bool runs_alone;
    bool calls_user; /* so it never starts again, which would repeat the calls for rows that it has */

    void *upkeep;
    size_t turn;           /* in the database's schedule */
    uint64_t row_count;    /* of its tables and inputs, when their `cost` was measured */
    double hopeless_count; /* 0, or the changes from which upkeep is expected to run out of time */
    double unpaid_ns;      /* what planning the upkeep of long bodies would cost, less what computing afresh has cost */
    /* With autoinc: the strata before and after it that have it too, and the number that it stopped at. */
    nj_stratum *numbered_before, *numbered_after;
    nj_key next_number;
};

typedef struct nj_module {
    const char *name;
    nj_definition definition;
    nj_evaluation evaluation;
    nj_arena arena;
    nj_table **tables;       /* by relation id; NULL where no stratum has the relation */
    nj_relation **relations; /* likewise */
    nj_tables owned, imported;
    NJ_VEC(nj_stratum) strata;
    nj_engine computer, maintainer;
    bool is_new;      /* in this transaction */
    bool is_outgoing; /* the definition that is being made replaces it */
} nj_module;

struct nj_live {
    nj_ctx *cx;
    nj_evaluation settings;
    nj_tables tables;
    nj_tables buckets;                  /* of those by name; a power of two, and no fewer */
    nj_tables staged, touched, changed; /* each has room for every table */
    NJ_VEC(nj_module *) modules;
    NJ_VEC(nj_module *) replaced; /* by this transaction; `modules` has room for them too */
    NJ_VEC(nj_stratum *) schedule;
    NJ_VEC(uint64_t) waiting; /* a bit for each of those */
    NJ_VEC(nj_runner) runners;
    nj_live_counts counts;
    uint64_t listing; /* counts the walks that list a stratum's inputs */
    bool needs_schedule;
    bool has_new_strata; /* that were added to the schedule since the last update */
    bool is_redefined;   /* in this transaction */
    bool is_undoing;     /* what is staged is the reverse of a transaction that was rolled back */
};

static inline void nj_list_table(nj_tables *list, nj_table *table, bool *is_listed)
{
    if (!*is_listed) list->items[list->count++] = table;
    *is_listed = true;
}

/* ---- catalog.c ---- */

/* The table of that name and kinds that an outgoing module has or that was restored, or else a new one. */
NJ_MUST_USE nj_status nj_catalog_provide(nj_live *live, const char *name, const nj_kind *kinds, unsigned arity,
                                         nj_table **out);

/* Whether a table of that name is owned or was restored. */
bool nj_catalog_has(const nj_live *live, const char *name);

/* Frees the tables that no module owns. */
void nj_catalog_sweep(nj_live *live);

/* ---- module.c ---- */

/* Both end a transaction's definitions: the first keeps them, and the second brings back what they replaced. */
void nj_modules_commit(nj_live *live);
void nj_modules_restore(nj_live *live);

/* Finds the table of an imported relation, which is then read as plain rows. */
NJ_MUST_USE nj_status nj_live_import(const nj_live *live, nj_decl *decl, nj_table **out);

static inline nj_evaluation nj_live_evaluation(const nj_live *live, const nj_definition *definition)
{
    nj_evaluation evaluation = live->settings;
    evaluation.rewriter = definition->rewriter;
    evaluation.libraries = definition->libraries;
    evaluation.profile = NULL;
    return evaluation;
}

/* Drops the upkeep of each stratum, and all that the maintainer has planned. */
void nj_module_forget_plans(nj_ctx *cx, nj_module *module);
void nj_module_free(nj_ctx *cx, nj_module *module);

static inline void nj_stratum_close(nj_ctx *cx, nj_stratum *stratum)
{
    if (stratum->upkeep) stratum->keeper->close(stratum, cx);
    stratum->upkeep = NULL;
    stratum->is_rehearsed = false;
}

/* ---- fingerprint.c ---- */

/* Never 0. It is the same for strata that give the same rows from the same tables, whatever else is in the program. */
NJ_MUST_USE nj_status nj_stratum_fingerprint(nj_ctx *cx, const nj_stratum *stratum, uint64_t *out);

/* ---- schedule.c ---- */

/* Orders the strata of all modules, lists each table's readers, and has those strata wait that are not current. */
NJ_MUST_USE nj_status nj_schedule_build(nj_live *live);

/* Where the outgoing modules come last in the schedule and nothing else reads them, puts `module`, which may be NULL,
 * in their place. Otherwise, or without the memory, it sets `needs_schedule`. */
void nj_schedule_amend(nj_live *live, nj_module *const *outgoing, size_t outgoing_count, nj_module *module);

static inline void nj_schedule_wake(nj_live *live, const nj_stratum *stratum)
{
    live->waiting.items[stratum->turn / 64] |= UINT64_C(1) << stratum->turn % 64;
}

/* The first stratum from turn `from` on that waits, which then no longer does; or NULL. */
nj_stratum *nj_schedule_next(nj_live *live, size_t from);

bool nj_stratum_is_current(const nj_stratum *stratum);
void nj_stratum_invalidate(const nj_stratum *stratum);

/* ---- staging.c ---- */

/* For a table that holds asserted rows. */
NJ_MUST_USE nj_status nj_stage_asserted(nj_live *live, nj_table *table, nj_edit_kind kind, nj_rows *rows);

/* Edits the table as was staged, which it leaves as it is. After a failure, `gained` and `lost` cover what was done.
 * `*has_changed` says whether it has on any rank. */
NJ_MUST_USE nj_status nj_apply_staged(nj_live *live, nj_table *table, bool *has_changed);
void nj_unstage(nj_live *live);

/* ---- update.c ---- */

/* Brings a stratum's tables up to date with its inputs, by upkeep or afresh. */
NJ_MUST_USE nj_status nj_stratum_update(nj_live *live, nj_stratum *stratum);

/* A keeper's `compute` that runs the stratum as a batch does. */
NJ_MUST_USE nj_status nj_compute_rules(nj_stratum *stratum, nj_engine *engine);

/* Plans a rule's join for a change of one row, and builds the indexes that it reads. */
NJ_MUST_USE nj_status nj_rehearse(nj_engine *engine, nj_join *join);

/* Clears what an unfinished run has left in them. */
void nj_live_reset_runners(nj_live *live);

/* ---- aggregate.c ---- */

/* The AND whose bindings are those of `body` that come, or go, with the changes of its atom at `changed`. A binding is
 * counted at the first of its atoms whose row has changed. */
NJ_MUST_USE nj_status nj_signed_body(nj_engine *engine, const nj_node *body, uint32_t changed, bool subtracts,
                                     const nj_node **out);

/* ---- transaction.c ---- */

/* Carries out a rollback that is pending, so that more can be staged. */
NJ_MUST_USE nj_status nj_live_recover(nj_live *live);

#endif
