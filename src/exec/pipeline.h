/* A pipeline runs one ordered join. It is a chain of steps, each of which takes a batch of bindings as columns, and
 * hands batches of what survives or grows from them to the next. Memory is bounded by the batches, and order is kept.
 *
 * A column holds a variable, a computed term or a cursor: a node of one run of a stored literal. Runs are disjoint, so
 * a binding whose key is in several simply goes on once for each.
 *
 * Threads all run the steps up to the `split` one, and share what that step proposes by position in its stream. */
#ifndef NJ_EXEC_PIPELINE_H
#define NJ_EXEC_PIPELINE_H

#include "base/clock.h"
#include "exec/evaluate.h"
#include "exec/logic.h"
#include "plan/join_order.h"
#include "store/ranks.h"

typedef struct nj_step nj_step;
typedef struct nj_runner nj_runner;
typedef struct nj_sink nj_sink;
typedef nj_status nj_step_action(nj_runner *runner, const nj_step *step, size_t row_count);

enum { NJ_COLUMN_SLACK = 16 }; /* rows past a batch that a step may write */

/* A stored literal, read in one column order. */
typedef struct nj_access {
    const nj_node *core;
    nj_relation *relation;
    nj_age age;
    nj_numbers columns;
    bool probed;
    /* While the pipeline runs. */
    nj_index *index, *removed; /* the second is NULL unless it reads former rows, and there are some */
    bool has_scars;
    nj_view view;
    atomic_uint_fast64_t wasted_probes;
} nj_access;

static inline nj_key nj_pack_cursor(size_t run, uint32_t chunk, uint32_t node)
{
    return (nj_key)((uint64_t)run << 56 | (uint64_t)chunk << 32 | node);
}

/* Of the node at a cursor, whose children lie in `level`; NULL if there are none. */
static inline const nj_set *nj_cursor_dead_children(const nj_access *access, nj_key cursor, unsigned level)
{
    return nj_dead_children(access->view.items[(uint64_t)cursor >> 56]->scars, cursor >> 32 & 0xFFFFFF, level,
                            (uint32_t)cursor);
}

static inline const nj_chunk *nj_cursor_chunk(const nj_access *access, nj_key cursor)
{
    return access->view.items[(uint64_t)cursor >> 56]->chunks.items[cursor >> 32 & 0xFFFFFF];
}

/* The cursor at another node of the same chunk. */
static inline nj_key nj_cursor_at(nj_key cursor, uint32_t node)
{
    return (cursor & ~INT64_C(0xFFFFFFFF)) | node;
}

/* A stored literal that takes part in binding a variable. */
typedef struct nj_source {
    nj_access *access;
    unsigned level;
    bool continues; /* to a further column, so that it needs a new cursor */
} nj_source;

typedef NJ_VEC(nj_source) nj_sources;

/* A user's logic relation that takes part in binding a variable. */
typedef struct nj_added_source {
    const nj_user_relation *relation;
    unsigned mode, target;
    size_t first_input; /* of the terms that the mode needs */
} nj_added_source;

typedef enum nj_bind_mode {
    NJ_BIND_EACH,
    NJ_BIND_ANY, /* nothing reads the variable, so one value is as good as all */
    NJ_BIND_SET  /* the sink takes the values as a set */
} nj_bind_mode;

struct nj_step {
    nj_step_action *run;
    nj_numbers inputs, outputs, carried; /* columns; those carried are the earlier ones that later steps read */
    size_t number;
    size_t memory_at; /* in columns of the runner's memory */
    const nj_node *node;

    bool negated;
    bool limited;  /* its first two inputs bound the variable */
    bool unstable; /* two threads may not get the same rows from it */
    union {
        nj_source source;
        struct {
            nj_call call;
            atomic_bool failed;
        } function;
        nj_logic_call logic;
        nj_comparison comparison;
        bool finds_only;
        unsigned field;
        const nj_relation *ranked;
        /* Inputs: the limits, a cursor per source, the prefix of each exclusion, values that it may not equal, and the
         * known terms of added relations. */
        struct {
            nj_sources sources, exclusions;
            nj_sources
                guides; /* at their roots, which later steps seek; they propose only where they are far smaller */
            NJ_VEC(nj_added_source) added; /* they propose where they are smallest, and later steps validate */
            unsigned unequal_count;
            nj_bind_mode mode;
            bool seeks_witness; /* it comes after the pipeline's `question` */
            unsigned asked;     /* 0, or 1 + the source whose sets are the questions */
        } bind;
    };
};

/* Sets `*abandon` to stop a run, which then ends as if it had no more rows. */
typedef nj_status nj_review(void *reviewer, const nj_runner *runner, bool *abandon);

typedef struct nj_pipeline {
    const nj_evaluation *evaluation;
    const nj_node *join;
    NJ_VEC(nj_step) steps;
    NJ_VEC(nj_access *) accesses;
    nj_numbers stage_ends; /* by variable, in order: how many steps there are until the next is begun */
    size_t memory_columns, batch_rows;
    unsigned column_count;
    bool ends_in_sets, asks_for_sets;
    bool ordered; /* rows reach the sink in order of their first column, run by run */
    bool is_serial;
    enum { NJ_ALL_KEYS, NJ_LEAST_KEY, NJ_GREATEST_KEY } wanted; /* of each set that reaches the sink */
    /* 0, or the step that numbers its questions; see question.c. The number is the last input of each later bind step,
     * and of the sink. */
    size_t question;
    /* While it runs. */
    nj_sink *sink;
    uint64_t round;
    nj_rank doubted_rank;
    atomic_bool exhausted, abandoned;
    const nj_step *split;
    uint64_t least_morsel;
    atomic_uint_fast64_t unclaimed;
    nj_review *review; /* NULL, or called by the first worker each time that its work has doubled */
    void *reviewer;
    uint64_t review_at;
} nj_pipeline;

/* Whether a bind step may stop once it has the key at one end of its set. */
static inline bool nj_wants_one_key(const nj_pipeline *pipeline, const nj_step *step)
{
    return step->bind.mode == NJ_BIND_ANY || (step->bind.mode == NJ_BIND_SET && pipeline->wanted != NJ_ALL_KEYS);
}

/* A bind step's scratch. */
typedef struct nj_set_buffer {
    NJ_VEC(uint64_t) result, spare, marks;
    /* An array that validates row after row, and its copy as a bitmap once enough keys have been sought in it. */
    nj_set repeated, bitmap;
    uint64_t sought;
    nj_proposals *proposals; /* NULL until an added relation proposes */
} nj_set_buffer;

/* One worker's scratch, kept from one pipeline to the next. Empty when zeroed. */
struct nj_runner {
    nj_ctx *cx;
    nj_pipeline *pipeline;
    NJ_VEC(nj_key *) columns;
    NJ_VEC(nj_key) memory;
    size_t column_keys;                /* a batch and its slack */
    NJ_VEC(nj_set_buffer) set_buffers; /* by step */
    bool has_repeated;

    NJ_VEC(uint64_t) row_counts; /* by step: what it has emitted in this run, or for the sink the keys in its sets */
    uint64_t work, review_at;    /* in rows emitted, or their like */
    /* The positions of the split step's stream that this worker has reached and claimed. */
    uint64_t position, claim_start, claim_end;
    bool alone;
    double alone_since;
    /* Sets that were computed for the sink live in one arena until the flush after next. */
    const nj_set *sets;
    nj_arena set_arenas[2], question_arena;
    unsigned set_arena;
    size_t set_bytes;
    nj_gather gather, received; /* the second is for exec/joint_flush.h */
    nj_run run;
    bool is_writing; /* to the run */
    nj_key last_written;
    nj_pile output;
    char apart[64];
};

/* For a sink that keeps no set past the call that brought it. */
static inline void nj_runner_forget_sets(nj_runner *runner)
{
    nj_arena_reset(&runner->set_arenas[runner->set_arena]);
    runner->set_bytes = 0;
}

/* Where a pipeline's rows go. Each worker calls these for itself. */
struct nj_sink {
    /* One column per output; with `sets`, the last variable is there instead. */
    nj_status (*take)(nj_sink *sink, nj_runner *runner, const nj_key *const *columns, const nj_set *sets,
                      size_t row_count);
    nj_status (*pause)(nj_sink *sink, nj_runner *runner);  /* NULL, or told when a morsel ends */
    nj_status (*finish)(nj_sink *sink, nj_runner *runner); /* NULL, or told when the worker's rows end */
};

/* The removed rows that a stored literal reads beside those of its relation. */
static inline uint64_t nj_removed_count(const nj_relation *relation, const nj_node *core)
{
    return core->traits & NJ_FORMER ? nj_relation_count(&relation->changes->removed, NJ_DELTA_ROWS) : 0;
}

/* Of several literals at their roots, the lightest proposes. A delta wins a tie, as it is likely to shrink. */
static inline uint64_t nj_root_weight(const nj_relation *relation, nj_age age)
{
    return 2 * nj_relation_count(relation, age) + (age != NJ_DELTA_ROWS);
}

/* Compiles an ORDERED plan of `join` into `arena`. */
NJ_MUST_USE nj_status nj_pipeline_compile(const nj_evaluation *evaluation, const nj_planning *planning, nj_arena *arena,
                                          const nj_node *join, const nj_node *plan, nj_pipeline **out);

/* Readies the indexes that it reads, which must not change until it has run. */
NJ_MUST_USE nj_status nj_pipeline_open(nj_ctx *cx, nj_pipeline *pipeline);

/* `runners` has one per worker, and the first is left with the counts of all. Other workers are called in at once if
 * `is_long`, and otherwise if it proves so. */
NJ_MUST_USE nj_status nj_pipeline_run(nj_ctx *cx, nj_pipeline *pipeline, nj_runner *runners, nj_sink *sink,
                                      bool is_long);

void nj_pipeline_clear(nj_ctx *cx, nj_pipeline *pipeline);
void nj_runner_clear(nj_ctx *cx, nj_runner *runner);

/* For steps. A step's memory is the rows' parents, its outputs, its scratch, and then what nj_emit needs. */

static inline nj_key *nj_step_column(const nj_runner *runner, const nj_step *step, size_t index)
{
    return runner->memory.items + (step->memory_at + index) * runner->column_keys;
}

static inline uint32_t *nj_step_parents(const nj_runner *runner, const nj_step *step)
{
    return (uint32_t *)nj_step_column(runner, step, 0);
}

static inline nj_key *nj_step_output(const nj_runner *runner, const nj_step *step, size_t index)
{
    return nj_step_column(runner, step, 1 + index);
}

static inline const nj_key *nj_step_input(const nj_runner *runner, const nj_step *step, size_t index)
{
    return runner->columns.items[step->inputs.items[index]];
}

typedef struct nj_open_question {
    nj_set rest; /* if it asks for a set: the keys that have no witness yet, from the time that it is opened */
    enum { NJ_ASKED, NJ_OPENED, NJ_SHRUNK, NJ_ANSWERED } state;
} nj_open_question;

/* By number. */
static inline nj_open_question *nj_questions(const nj_runner *runner)
{
    return (nj_open_question *)nj_step_output(runner, &runner->pipeline->steps.items[runner->pipeline->question], 1);
}

/* Rows have reached the sink, with their questions' numbers and their last keys. */
NJ_MUST_USE nj_status nj_answer(nj_runner *runner, const nj_key *numbers, const nj_key *keys, size_t row_count);

/* Runs the next step on `row_count` rows of this one's outputs, each beside the input row that is its parent.
 * With `in_place`, row `i` has parent `i`, whatever the parents say. */
NJ_MUST_USE nj_status nj_emit(nj_runner *runner, const nj_step *step, size_t row_count, bool in_place);

/* Called by the split step when its position reaches the end of the claim, with nothing left to emit. */
NJ_MUST_USE nj_status nj_claim_morsel(nj_runner *runner);

/* Columns of scratch that nj_step_bind needs. */
size_t nj_bind_scratch_columns(const nj_step *step);

nj_step_action nj_step_open, nj_step_seek, nj_step_absent, nj_step_question, nj_step_ranks_lower, nj_step_bind,
    nj_step_fill, nj_step_call, nj_step_compare, nj_step_limit, nj_step_logic, nj_step_added_logic, nj_step_generate,
    nj_step_pack, nj_step_unpack, nj_step_match_record, nj_step_print, nj_step_sink;

/* If one of a bind step's added relations counts fewer values for the row than `rival`, or that is UINT64_MAX, it
 * proposes. `*out` then has them until the step's next call. */
NJ_MUST_USE nj_status nj_propose_if_fewer(nj_runner *runner, const nj_step *step, size_t row, uint64_t rival,
                                          nj_set *out, bool *has_proposed);
void nj_proposals_free(nj_ctx *cx, nj_proposals *proposals);

/* For one row, outside a pipeline. A mode must fit, and `*proposals` is to be freed even after a failure. */
NJ_MUST_USE nj_status nj_added_logic_holds(nj_ctx *cx, nj_values *values, const nj_user_relation *relation,
                                           const nj_key *terms, bool *out);
NJ_MUST_USE nj_status nj_added_logic_propose(nj_ctx *cx, nj_values *values, const nj_user_relation *relation,
                                             const bool *known, unsigned target, const nj_key *terms,
                                             nj_proposals **proposals, nj_set *out);

/* Reports that a variable has no end of values. */
nj_status nj_fail_unbounded(nj_ctx *cx, const nj_pipeline *pipeline, const nj_node *var);

/* Fails on an interrupt, or if the evaluation's deadline is less than `seconds` away. */
NJ_MUST_USE nj_status nj_check_time(nj_ctx *cx, const nj_evaluation *evaluation, double seconds);

#endif
