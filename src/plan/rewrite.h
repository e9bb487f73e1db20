/* The rewrite engine, after Calcite's HepPlanner: every transformation of a plan is a named rule that it runs. */
#ifndef NJ_PLAN_REWRITE_H
#define NJ_PLAN_REWRITE_H

#include "plan/program.h"

typedef struct nj_rewriter nj_rewriter;

/* `bound` holds the nodes that the pattern's operands matched, in pre-order, so `bound[0]` is the one to replace.
 * `*out` starts as `bound[0]`, and leaving it so declines. Setting it to NULL means that memory ran out. */
typedef nj_status nj_rewrite_action(nj_rewriter *rewriter, const nj_node *const *bound, const nj_node **out);

typedef struct nj_rewrite {
    const char *name;    /* such as "push-negation" */
    const char *reason;  /* one line */
    const char *pattern; /* such as "(Not (Or))": an operand without children matches any; `_` matches any node */
    nj_rewrite_action *apply;
    bool once;     /* never fires on its own result */
    bool optional; /* only for speed, so users may turn it off */
} nj_rewrite;

struct nj_rewriter {
    nj_program *program;
    void *user;           /* for the actions of the rules being run */
    const char *disabled; /* NULL, "all", or names with commas between */
    nj_printer trace;     /* if set, is shown each firing */
};

/* Runs a group of rules, top down, until none fires. */
NJ_MUST_USE nj_status nj_rewrite_group(nj_rewriter *rewriter, const nj_rewrite *const *rules, size_t rule_count,
                                       const nj_node **node);

#endif
