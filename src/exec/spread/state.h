/* What the files of this folder share. */
#ifndef NJ_EXEC_SPREAD_STATE_H
#define NJ_EXEC_SPREAD_STATE_H

#include "cluster/shipping.h"
#include "exec/spread/spread.h"
#include "plan/distribution/distribution.h"
#include "plan/node_map.h"

typedef struct nj_job nj_job;
typedef NJ_VEC(nj_job *) nj_jobs;

/* A relation's rows under another placement. That of a growing relation is kept up round by round. */
typedef struct nj_copy {
    int64_t source, id, origin;
    nj_placement placement;
    unsigned reader_count, old_reader_count;
    bool is_filled, has_old;
    uint64_t run; /* in which it was filled, if its source is computed for each */
    nj_pile dead;
} nj_copy;

typedef struct nj_copy_use {
    nj_copy *copy;
    bool reads_old;
} nj_copy_use;

/* One of the things that a rank does before it can run a rule, in order. */
typedef struct nj_errand {
    nj_copy_use use; /* if it has a copy; otherwise the job is run */
    nj_job *job;
} nj_errand;

typedef enum nj_job_kind {
    NJ_JOIN_JOB,  /* a rule, or a PROJECT: one that is to be distributed */
    NJ_LOCAL_JOB, /* a PROJECT that each rank computes from what it has */
    NJ_FETCH_JOB,
    NJ_PARTIAL_GROUP_JOB, /* aggregates the bindings that this rank finds */
    NJ_WHOLE_GROUP_JOB,
    NJ_NUMBERING_JOB
} nj_job_kind;

/* Computes a rule of the program, or a part of one into a hidden relation. */
struct nj_job {
    nj_job_kind kind;
    const nj_node *node;
    const nj_node *head; /* an ATOM; that of a relation which is computed for each run reads the delta */
    int64_t origin;
    bool changes;
    uint64_t run; /* the last */

    const nj_node *key; /* NULL, or the node by which it is found again */
    nj_job *keys;       /* of a fetch */

    const nj_node *flat;    /* a RULE with an atom for each part */
    uint64_t signature;     /* of the sizes and placements that it was planned for */
    const nj_node *planned; /* that rule with its EXCHANGEs */
    nj_node_map exchanged;  /* the atom for each of those */
    NJ_VEC(nj_errand) errands;
    const nj_node *local; /* the RULE for this rank */
    bool makes_values;    /* as that rule does */
    nj_join *join;
    nj_placement result;
};

typedef struct nj_spread_relation {
    nj_holding holding;
    /* For one stratum. */
    bool is_touched;
    int64_t id; /* if so */
    NJ_VEC(nj_copy *) copies;
    nj_job *maker;
    unsigned move_count;  /* how often its placement has changed */
    bool is_misplaced;    /* some of its fresh rows belong elsewhere */
    bool has_rows_placed; /* without a home: it has rows under its placement, which more must match */
    int64_t origin;       /* of the last rule that misplaced some */
    nj_pile *dead;
} nj_spread_relation;

struct nj_spread {
    nj_engine *engine;
    nj_ctx *cx;
    nj_distribution d;
    nj_relation *const *own_relations; /* the engine's, without the hidden ones */
    size_t own_count;
    NJ_VEC(nj_relation *) relations;
    /* For one stratum. */
    const nj_node *stratum;
    nj_pace pace;
    NJ_VEC(nj_spread_relation *) touched; /* its relations in order, and then those that it reads */
    NJ_VEC(nj_job *) job_by_node;
    nj_jobs jobs, expiring;
    uint64_t run; /* counts the runs of the program's rules */
    NJ_VEC(nj_shipment) shipments;
};

static inline nj_spread_relation *nj_spread_relation_of(const nj_spread *s, int64_t id)
{
    return (nj_spread_relation *)s->d.holdings.items[id];
}

static inline nj_algebra *nj_spread_algebra(const nj_spread *s)
{
    return &s->engine->program->algebra;
}

/* A list that may only be read. */
static inline nj_nodes nj_children_in_place(const nj_node *node)
{
    return (nj_nodes){(const nj_node **)node->children, node->count, node->count};
}

static inline nj_traffic *nj_traffic_of(const nj_spread *s, int64_t origin)
{
    nj_rule_profile *profile = s->engine->evaluation->profile;
    return profile && origin >= 0 ? &profile[origin].sent : NULL;
}

/* ---- spread.c ---- */

/* Makes the stratum the present one, and counts what it reads. */
NJ_MUST_USE nj_status nj_spread_enter(nj_spread *s, const nj_node *stratum);

/* Adds a hidden relation for this stratum, named after another. */
NJ_MUST_USE nj_status nj_spread_declare(nj_spread *s, int64_t served, const char *purpose, const nj_field *columns,
                                        unsigned arity, bool changes, int64_t *id);

/* Empties the hidden relations, and forgets the jobs and copies. */
void nj_spread_forget(nj_spread *s);

/* Whether running it may intern a value. */
bool nj_makes_values(const nj_node *node);

/* ---- copies.c ---- */

/* `use->copy` is NULL if the relation itself has been moved there instead. */
NJ_MUST_USE nj_status nj_copy_take(nj_spread *s, int64_t source, const nj_placement *placement, int64_t origin,
                                   nj_copy_use *use);
void nj_copy_release(nj_spread *s, nj_copy_use use);
NJ_MUST_USE nj_status nj_copy_fill(nj_spread *s, nj_copy *copy);

/* Gives a finished relation another placement. */
NJ_MUST_USE nj_status nj_spread_move(nj_spread *s, int64_t id, const nj_placement *placement);

/* ---- jobs.c ---- */

/* The job of a RULE or of a part of one, which is made if need be. */
NJ_MUST_USE nj_status nj_job_of(nj_spread *s, const nj_node *rule, const nj_node *node, nj_job **out);

/* Makes a job, whose relation has a column for each term. */
NJ_MUST_USE nj_status nj_job_new(nj_spread *s, nj_job_kind kind, const nj_node *rule, const nj_node *node,
                                 const nj_nodes *terms, nj_job **out);

/* Sets the job's `flat` to a rule with these literals and an atom in place of each part. */
NJ_MUST_USE nj_status nj_job_flatten(nj_spread *s, nj_job *job, const nj_node *rule, const nj_node *head,
                                     const nj_nodes *literals);

/* A RULE with the job's origin and traits. */
const nj_node *nj_job_rule(const nj_spread *s, const nj_job *job, const nj_node *head, const nj_node *body);

/* The same literal about other rows. */
const nj_node *nj_with_core(const nj_spread *s, const nj_node *literal, const nj_node *core);

/* ---- errands.c ---- */

/* Sets the job's errands and its local rule, unless those that it has still suit. */
NJ_MUST_USE nj_status nj_job_plan(nj_spread *s, nj_job *job);

bool nj_job_prints(const nj_job *job);

/* ---- running.c ---- */

/* Plans the job if need be, and runs its errands. Clears `*has_rows` if it is plainly empty. */
NJ_MUST_USE nj_status nj_job_prepare(nj_spread *s, nj_job *job, bool *has_rows);

/* Adds this rank's rows to the head's fresh ones, or to `dead`. */
NJ_MUST_USE nj_status nj_job_run_here(nj_spread *s, nj_job *job, nj_pile *dead);

/* Frees what was computed for one run. */
void nj_jobs_expire(nj_spread *s);

/* ---- groups.c ---- */

NJ_MUST_USE nj_status nj_group_job_new(nj_spread *s, const nj_node *rule, const nj_node *group, nj_job **out);

/* The literal that computes a job's GROUP or NUMBERING from the literals of its flat rule on this rank. */
const nj_node *nj_local_subquery(nj_spread *s, const nj_job *job, const nj_node *literals);

#endif
