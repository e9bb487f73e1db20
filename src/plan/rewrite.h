/* The rewrite engine, after Calcite's HepPlanner: every transformation of a plan is a named rule that it runs.
 *
 * A group of rules visits each distinct node once, so a shared subtree is rewritten once and stays shared. After a
 * firing it goes on from the new node, and tries a node again when its children have changed. Rules that never settle
 * run out of fuel, which is an error. */
#ifndef NJ_PLAN_REWRITE_H
#define NJ_PLAN_REWRITE_H

#include "plan/pattern.h"
#include "plan/program.h"

typedef struct nj_rewriter nj_rewriter;

/* `bound` holds the nodes that the pattern's operands matched, in pre-order, so `bound[0]` is the one to replace.
 * `*out` starts as `bound[0]`, and leaving it so declines. Setting it to NULL means that memory ran out. */
typedef nj_status nj_rewrite_action(nj_rewriter *rewriter, const nj_node *const *bound, const nj_node **out);

typedef struct nj_rewrite {
    const char *name;    /* such as "push-negation" */
    const char *reason;  /* one line */
    const char *pattern; /* such as "(Not (Or))"; see plan/pattern.h */
    nj_rewrite_action *apply;
    /* Never fires on its own result. The action gets a marked copy of the node; copies of it keep the mark, a result
     * with the same op is given it, and marks are stripped when the run ends. */
    bool once;
    bool optional;                             /* only for speed, so users may turn it off */
    bool (*when)(const nj_node *const *bound); /* NULL, or a further condition on the match */
} nj_rewrite;

/* Told of each call of an action. `after` is `before` if the rule declined. */
typedef struct nj_listener {
    void (*attempted)(void *user, const nj_rewrite *rule, const nj_node *before, const nj_node *after);
    void *user;
} nj_listener;

struct nj_rewriter {
    nj_program *program;
    void *user;           /* for the actions of the rules being run */
    const char *disabled; /* NULL, "all", or names with commas between */
    nj_printer trace;     /* if set, is shown each firing */
    nj_listener listener;
    nj_vocabulary vocabulary;
    /* NULL, or a check of each firing's result, which returns NULL or what is wrong with it. */
    const char *(*verify)(const nj_program *program, const nj_node *node);

    /* For the action that is running. */
    const nj_rewrite *running;
    nj_arena *scratch;  /* emptied when it returns */
    bool out_of_memory; /* once set, whatever it returns counts as NJ_NOMEM */
};

typedef enum nj_opcode { NJ_DO_GROUP, NJ_DO_SUBPROGRAM, NJ_SET_ORDER, NJ_SET_LIMIT } nj_opcode;

/* A step of a program; write one with the macros below. */
typedef struct nj_instruction {
    nj_opcode opcode;
    size_t value; /* the number of rules or steps, the order, or the limit */
    const nj_rewrite *const *rules;
    const struct nj_instruction *steps;
} nj_instruction;

// clang-format off
/* Runs rules until none fires. At a node, the first that fires wins. */
#define NJ_RULES(...) \
    {NJ_DO_GROUP, NJ_COUNT(((const nj_rewrite *const[]){__VA_ARGS__})), (const nj_rewrite *const[]){__VA_ARGS__}, NULL}

/* Repeats an array of instructions until a pass changes nothing. Order and limit start afresh and do not leak out. */
#define NJ_SUBPROGRAM(steps) {NJ_DO_SUBPROGRAM, NJ_COUNT(steps), NULL, (steps)}

/* These hold for the groups that follow. A program starts top down, with the limit 0, which means none. */
#define NJ_MATCH_ORDER(order) {NJ_SET_ORDER, (order), NULL, NULL}
#define NJ_MATCH_LIMIT(firings_per_group) {NJ_SET_LIMIT, (firings_per_group), NULL, NULL}
// clang-format on

/* Runs the instructions once, in order. On failure `*node` is unchanged. */
NJ_MUST_USE nj_status nj_rewrite_program(nj_rewriter *rewriter, const nj_instruction *steps, size_t step_count,
                                         const nj_node **node);

NJ_MUST_USE nj_status nj_rewrite_read_pattern(nj_ctx *cx, const nj_vocabulary *vocabulary, const char *rule_name,
                                              const char *text, nj_pattern *out);

bool nj_rewrite_is_enabled(const nj_rewriter *rewriter, const nj_rewrite *rule);

#endif
