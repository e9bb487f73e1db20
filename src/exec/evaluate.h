/* Runs a planned program from its inputs to its outputs. */
#ifndef NJ_EXEC_EVALUATE_H
#define NJ_EXEC_EVALUATE_H

#include "cluster/team.h"
#include "plan/rewrite.h"

/* Where the run is. Written by the evaluating thread; any thread may read it. */
typedef struct nj_position {
    atomic_size_t stratum, stratum_count;
    atomic_uint_fast64_t round, fact_count;
    _Atomic(const nj_origin *) rule; /* NULL between rules */
    atomic_uint time_checks;         /* towards a negative deadline */
    atomic_bool has_failed_call;     /* since the last inquiry */
} nj_position;

/* What one origin's rules cost, over all their runs. */
typedef struct nj_rule_profile {
    double seconds;
    uint64_t rounds, rows;
    size_t peak_bytes; /* the most that the database held when the rule finished */
    nj_traffic sent;
    double imbalance; /* 0 on one machine */
} nj_rule_profile;

typedef struct nj_evaluation {
    nj_rewriter *rewriter; /* holds the program */
    nj_io io;
    nj_libraries *libraries;
    nj_position *position;
    nj_rule_profile *profile; /* NULL, or zeroed with one entry per origin */
    nj_printer explain;       /* if set, is shown each stratum's plan once it has run */
    nj_printer bindings;      /* if set, is shown what reaches `:print` */
    const char *kernels;      /* NULL for the best that the processor runs, else "baseline", "avx2" or "avx512" */
    bool wide_keys;           /* store 64 bits even where 32 would do */
    bool tiny_pieces;         /* cut chunks, batches and morsels tiny, so that small tests reach every boundary */
    struct nj_relation *const *borrowed; /* NULL, or by id: NULL, or a relation to use and not to free */
    unsigned earlier_runs;               /* see nj_planning */
    /* 0, or the time from nj_seconds_now at which to fail with the code "deadline". For tests, -n is the n-th check. */
    double deadline;
} nj_evaluation;

/* Consumes the program's facts. `.printsize` lines go to the printer of `io`. */
NJ_MUST_USE nj_status nj_evaluate(nj_ctx *cx, const nj_evaluation *evaluation);

#endif
