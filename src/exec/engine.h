/* The state of one evaluation, which the parts of this folder share. */
#ifndef NJ_EXEC_ENGINE_H
#define NJ_EXEC_ENGINE_H

#include "exec/pipeline.h"

/* One way to run a join, and the sizes for which it was chosen. */
typedef struct nj_plan {
    const nj_node *node;   /* ORDERED, or the PROJECT that the join was split into */
    nj_pipeline *pipeline; /* for the first */
    struct nj_join *rest;  /* for the second */
    uint64_t *sizes;       /* by input */
    uint64_t shape;        /* of the inputs' column orders */
    uint64_t round;
    double cost, spent;
} nj_plan;

typedef struct nj_realised {
    const nj_node *node;
    uint64_t ranking; /* of the inputs by size */
    nj_pipeline *pipeline;
    struct nj_join *rest;
} nj_realised;

typedef struct nj_input {
    const nj_node *core;
    nj_relation *relation;
    struct nj_part *part; /* NULL for an atom */
    nj_age age;
    bool negated;
} nj_input;

typedef struct nj_join {
    const nj_node *node; /* a PROJECT whose `arg` is an nj_output_form */
    NJ_VEC(nj_input) inputs;
    NJ_VEC(nj_plan) plans;
    size_t last_plan;
    NJ_VEC(nj_realised) realised;
    double misfit_cost;      /* spent on plans that were chosen for other sizes, or cost more than expected */
    double planning_cost;    /* of the last plan */
    double spent, last_cost; /* on all its runs, and on the last */
    uint64_t last_delta_rows;
    nj_stage last_stage; /* of the last run, if that was long enough to learn from */
} nj_join;

/* A PROJECT, GROUP or NUMBERING, and the relation that it is computed into. */
typedef struct nj_part {
    const nj_node *node;
    nj_join *join;
    nj_relation relation;
    bool is_computed;
    bool changes; /* from round to round; otherwise it is kept for the whole stratum */
} nj_part;

typedef struct nj_spread nj_spread;

typedef struct nj_engine {
    nj_ctx *cx;
    const nj_evaluation *evaluation;
    nj_program *program;
    nj_relation *const *relations; /* by id */
    unsigned *member_numbers;      /* by id: its place in its stratum */
    nj_runner *runners;
    nj_spread *spread; /* NULL on one machine; see exec/spread/spread.h */
    nj_planning planning;
    double planning_cost;
    nj_arena scratch;
    nj_view view;
    nj_key next_number;   /* for autoinc */
    nj_rank next_rank;    /* for the rows of a live recursion's next round */
    nj_rank doubted_rank; /* see NJ_LOGIC_RANKS_LOWER */
    double least_horizon; /* for new plans */
    /* These last for one stratum, unless it maintains. */
    nj_arena arena;
    NJ_VEC(nj_part *) part_by_node, parts, changing_parts;
    NJ_VEC(nj_pipeline *) pipelines;
} nj_engine;

/* ---- engine.c ---- */

/* It may not move afterwards, and is to be cleared even after a failure. The caller gives it `runners`. */
NJ_MUST_USE nj_status nj_engine_init(nj_ctx *cx, nj_engine *engine, const nj_evaluation *evaluation,
                                     nj_relation *const *relations);
void nj_engine_clear(nj_engine *engine);

/* Frees every join, part and pipeline. The second also frees the runners' larger scratch. */
void nj_engine_forget_plans(nj_engine *engine);
void nj_engine_end_stratum(nj_engine *engine);

/* Makes the evaluation's choice of kernels, widths and pieces the host's. */
NJ_MUST_USE nj_status nj_adopt_settings(nj_ctx *cx, const nj_evaluation *evaluation);

/* Binds those that the program's strata call. */
NJ_MUST_USE nj_status nj_bind_functors(nj_ctx *cx, const nj_evaluation *evaluation);

/* ---- join.c ---- */

nj_relation *nj_engine_relation_of(void *user, const nj_node *core);

NJ_MUST_USE nj_status nj_join_of(nj_engine *engine, const nj_node *project, nj_join **out);

/* The join of `literals`, an AND, onto the terms of `outputs`. */
NJ_MUST_USE nj_status nj_join_new(nj_engine *engine, const nj_nodes *outputs, const nj_node *literals,
                                  nj_output_form form, nj_join **out);

/* Computes the join's parts and chooses a pipeline for the present sizes, to be run to its end. `*out` is NULL if the
 * result is plainly empty. */
NJ_MUST_USE nj_status nj_join_prepare(nj_engine *engine, nj_join *join, const nj_plan **out, bool *is_long);

/* Runs the join to its end, into a sink. */
NJ_MUST_USE nj_status nj_join_drain(nj_engine *engine, nj_join *join, nj_sink *sink);

/* Its outputs are in the order of the head's primary, if it has one. */
NJ_MUST_USE nj_status nj_join_of_rule(nj_engine *engine, const nj_node *rule, nj_join **out);

/* Adds the rule's new rows to the fresh ones of `relation`, or with `dead`, all its rows to that. If the relation has
 * no primary, the plan chooses one. `*join` starts as NULL, and is kept for later runs. */
NJ_MUST_USE nj_status nj_rule_run(nj_engine *engine, const nj_node *rule, nj_join **join, nj_relation *relation,
                                  nj_pile *dead);

/* The part of that node, computed. */
NJ_MUST_USE nj_status nj_part_compute(nj_engine *engine, const nj_node *node, nj_part **out);

/* NULL if it was never needed. */
nj_part *nj_part_find(const nj_engine *engine, const nj_node *node);

/* Frees the rows of the parts that the next run of a rule must compute again. */
void nj_parts_expire(nj_engine *engine);
void nj_parts_expire_if(nj_engine *engine, bool (*test)(const nj_node *part));

/* ---- aggregate.c, overlap.c and numbering.c: each fills the part's relation ---- */

NJ_MUST_USE nj_status nj_compute_group(nj_engine *engine, nj_part *part);
NJ_MUST_USE nj_status nj_compute_overlap(nj_engine *engine, nj_part *part);
NJ_MUST_USE nj_status nj_compute_numbering(nj_engine *engine, nj_part *part);

/* Whether a GROUP's result would depend on the order of its values, so that it has no partial results. */
bool nj_folding_order_shows(const nj_node *group);

/* ---- worklist.c ---- */

/* Closes the relation under the stratum's FLOWs. */
NJ_MUST_USE nj_status nj_run_worklist(nj_engine *engine, const nj_node *stratum, nj_relation *relation);

/* ---- failure.c ---- */

/* Once their stratum is complete, reports a call that has no result for a binding which all the rest of its rule
 * allows. An engine that maintains looks only at bindings with a changed row. */
NJ_MUST_USE nj_status nj_report_failed_calls(nj_engine *engine, const nj_node *const *rules, size_t rule_count);

/* ---- stratum.c ---- */

NJ_MUST_USE nj_status nj_run_stratum(nj_engine *engine, const nj_node *stratum);

/* The same without asking whether it needs a single rank. */
NJ_MUST_USE nj_status nj_run_stratum_here(nj_engine *engine, const nj_node *stratum);

/* The atom of a rule that reads a delta, or NULL. */
const nj_node *nj_delta_atom(const nj_node *node);

/* The rounds of a finished live stratum, to be taken up again whenever its relations are given fresh rows. */
typedef struct nj_rounds nj_rounds;

/* Lives in the engine's arena, and is to be closed even after a failure. */
NJ_MUST_USE nj_status nj_rounds_open(nj_engine *engine, const nj_node *stratum, nj_rounds **out);
void nj_rounds_close(nj_rounds *rounds);

/* Runs a rule whose head is in the stratum, as a part of the first round. */
NJ_MUST_USE nj_status nj_rounds_feed(nj_rounds *rounds, const nj_node *rule, nj_join **join);

/* Runs rounds until no row is new, noting each in its relation's changes. */
NJ_MUST_USE nj_status nj_rounds_resume(nj_rounds *rounds);

/* After a failure, which leaves the relations to the caller. Does nothing with NULL. */
void nj_rounds_abandon(nj_rounds *rounds);

/* One for each rule of the stratum, as for nj_rule_run. */
nj_join **nj_rounds_joins(const nj_rounds *rounds);

/* ---- explain.c ---- */

/* `joins` has one for each rule of the stratum, or NULL. */
NJ_MUST_USE nj_status nj_explain_stratum(nj_engine *engine, const nj_node *stratum, nj_join *const *joins);

#endif
