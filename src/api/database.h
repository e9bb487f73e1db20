/* What stands behind the public handle. */
#ifndef NJ_API_DATABASE_H
#define NJ_API_DATABASE_H

#include "api/cursor.h"
#include "api/datalog/sources.h"
#include "api/saved.h"
#include "api/subscriptions.h"
#include "api/turn.h"
#include "datalog/datalog.h"
#include "live/live.h"

/* A program and what lives exactly as long. Empty when zeroed. */
typedef struct nj_loaded {
    nj_values *values;
    nj_program program;
    nj_rewriter rewriter;
    nj_libraries libraries;
    nj_text snapshot;         /* if kept: the program's name, a NUL, and the front end's journal */
    nj_rule_profile *profile; /* from the run, if it was profiled */
    bool runnable, is_legacy;
} nj_loaded;

/* Lets saved state and SQL take part in every transaction. Any member may be NULL. All are called with the turn held.
 */
typedef struct nj_observer {
    /* A commit applies, calls every `check`, and then every `persist`, which sees nj_live_changed and after which
     * nothing can fail. A failure rolls back. `check` may stage more; it is applied before the next observer is called.
     */
    nj_status (*check)(nj_db *db, void *user);
    nj_status (*persist)(nj_db *db, void *user);
    void (*committed)(nj_db *db, void *user);   /* after nj_live_commit, before subscribers hear of it */
    void (*tidy)(nj_db *db, void *user);        /* after they have: the time to reclaim ids, or to fold a log */
    void (*rolled_back)(nj_db *db, void *user); /* after nj_live_rollback */
    void (*close)(nj_db *db, void *user);       /* before the tables are freed */
    void *user;
} nj_observer;

typedef enum nj_transaction_state {
    NJ_NO_TRANSACTION,
    NJ_IMPLICIT_TRANSACTION, /* of one call */
    NJ_OPEN_TRANSACTION,
    NJ_ABORTED_TRANSACTION /* rolled back already, but not yet ended by its user */
} nj_transaction_state;

struct nj_db {
    nj_host host; /* first, so that its address is the database's */
    nj_ctx cx;
    nj_options options; /* with `word_bits` filled in and strings copied to `arena` */
    nj_arena arena;
    bool opened, is_closed;
    atomic_size_t holder_count; /* its user, and each cursor and query */
    uint64_t next_report;       /* of progress, in milliseconds; 0 at the start of a call */
    nj_loaded loaded;
    nj_position position;
    nj_turn turn;

    /* The live database, made by the first call that needs it. */
    void (*close_live)(nj_db *db); /* so that a program with only batch runs links none of it */
    nj_values *values;
    nj_live *live;
    nj_sources sources;
    struct nj_sql_catalog *sql; /* NULL until SQL defines something */
    nj_saved saved;
    NJ_VEC(nj_observer) observers;
    nj_transaction_state transaction;
    nj_subscriptions subscriptions;
    bool is_rolling_back; /* the tables have yet to */
    bool is_implicit;     /* the call that is under way is a transaction of its own */
    bool has_staged;      /* in the call that is under way */
    nj_cursor *cursors;   /* those that are open, whose ids may not be reclaimed; guarded by `turn.mutex` */
};

/* ---- The frame of a public call ----
 *
 *     NJ_TRY(nj_db_begin_write(db));
 *     return nj_db_end_write(db, work(db));
 *
 * A `begin` takes the turn, and makes `values` and `live` if need be; if it fails there is nothing to end. An `end`
 * returns the call's status, and makes `cx.error` this thread's last error. Frames do not nest: inside one, call no
 * public function that takes the turn. */

NJ_MUST_USE nj_status nj_db_begin_read(nj_db *db); /* also applies what is staged */
nj_status nj_db_end_read(nj_db *db, nj_status rc);

/* Outside a transaction the end commits, or after a failure rolls back. Inside one a failure aborts it, but only if
 * nj_db_will_stage was called: so check the arguments first. */
NJ_MUST_USE nj_status nj_db_begin_write(nj_db *db);
nj_status nj_db_end_write(nj_db *db, nj_status rc);

static inline void nj_db_will_stage(nj_db *db)
{
    db->has_staged = true;
}

/* Use this in place of nj_live_apply: it also defines rules that are waiting, and a failure aborts the transaction. */
NJ_MUST_USE nj_status nj_db_apply(nj_db *db);

/* Inside a write frame: leaves its transaction open when it ends. */
NJ_MUST_USE nj_status nj_db_begin_transaction(nj_db *db);

NJ_MUST_USE nj_status nj_db_observe(nj_db *db, const nj_observer *observer);

/* The visible table of that name, or an error that suggests another. */
NJ_MUST_USE nj_status nj_db_find(nj_db *db, const char *name, nj_table **out);

/* Takes the rows, which are in the table's stored form. Calls nj_db_will_stage. */
NJ_MUST_USE nj_status nj_db_stage(nj_db *db, nj_table *table, nj_change change, nj_rows *rows);

/* nj_change_columns, or with `old_columns` nj_update_columns, inside a write frame. */
NJ_MUST_USE nj_status nj_db_change_columns(nj_db *db, const char *name, nj_change change, const nj_vector *old_columns,
                                           const nj_vector *columns, unsigned column_count, size_t row_count);

/* Texts that `nulls` marks are taken as empty. It and `cluster` may be NULL. */
NJ_MUST_USE nj_status nj_intern_texts(nj_ctx *cx, nj_values *values, nj_cluster *cluster, const nj_string *texts,
                                      const bool *nulls, size_t count, nj_key *keys);

/* Writes the `.output`s and the `.printsize` of `decl` from the table of its name. */
NJ_MUST_USE nj_status nj_write_relation(nj_ctx *cx, nj_live *live, const nj_io *io, const nj_decl *decl);

/* A prepared query is a struct that begins with this. nj_prepare sets `db`; both functions are called with the turn
 * held. */
struct nj_query {
    nj_db *db;
    bool writes;      /* so that it runs in a write frame */
    bool counts_rows; /* each run sets the next */
    uint64_t changed_row_count;
    nj_status (*run)(nj_query *query, const nj_datum *parameters, unsigned parameter_count, nj_cursor **out);
    void (*free)(nj_query *query);
    nj_status (*control)(nj_db *db); /* NULL, or a public function that is called in place of `run` */
};

/* ---- For batch runs too ---- */

/* Start and end a call that needs no live database. The first is the next two in one; if it or the second fails there
 * is nothing to leave. `nj_db_leave` returns the call's status. */
NJ_MUST_USE nj_status nj_db_enter(nj_db *db);
NJ_MUST_USE nj_status nj_db_take_turn(nj_db *db);
NJ_MUST_USE nj_status nj_db_check_ready(nj_db *db);
nj_status nj_db_leave(nj_db *db, nj_status rc);

/* Gives the failure just recorded the place of the rule that was running, before that rule's program is freed. */
void nj_db_locate_failure(nj_db *db);

/* Any thread may call these. What is left after nj_close goes with the last holder. */
void nj_db_hold(nj_db *db);
void nj_db_release(nj_db *db);

/* Both as the options say. The second has no program, files, libraries or profile. */
nj_rewriter nj_db_rewriter(const nj_db *db, nj_program *program);
nj_evaluation nj_db_evaluation(nj_db *db);

/* Fails in a team, naming the feature. */
NJ_MUST_USE nj_status nj_db_check_alone(nj_db *db, const char *feature);

void nj_apply_load_options(nj_datalog_source *source, const nj_load_options *options);

/* A source's warnings are held back until it is known whether a pragma turns them off. */
typedef struct nj_held_warnings {
    nj_ctx cx;
    NJ_VEC(nj_diagnostic) list;
    nj_status status;
} nj_held_warnings;

/* The second takes the status of the load, and returns that of the whole. `program` may be NULL. */
void nj_warnings_hold(nj_db *db, nj_held_warnings *held, nj_datalog_source *source);
NJ_MUST_USE nj_status nj_warnings_release(nj_db *db, nj_held_warnings *held, nj_program *program, nj_status rc);

/* Sizes the pool as the options say or, if they leave it open, to the cores but no more than `wanted` (0 for any). */
NJ_MUST_USE nj_status nj_db_use_threads(nj_db *db, unsigned long wanted);

void nj_db_unload(nj_db *db);

/* The value of a program's last `.pragma` of that name, or `otherwise`. The second is for the loaded program. */
const char *nj_pragma(const nj_program *program, const char *name, const char *otherwise);
const char *nj_db_pragma(const nj_db *db, const char *name, const char *otherwise);

#endif
