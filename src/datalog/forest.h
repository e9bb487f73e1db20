/* A program's algebra as users' rewrite rules see it: nodes with names and labels for their ops and args.
 *
 * The planner trusts the front end, so every node that a user makes is checked against its children. A node of the
 * user's own kind passes for any child, until the rules have run and none may be left. */
#ifndef NJ_DATALOG_FOREST_H
#define NJ_DATALOG_FOREST_H

#include "plan/rewrite.h"

struct nj_forest {
    nj_program *program;
    nj_printer trace;
    nj_status status; /* of the first failure since a rule was called; the program's context has the rest */
    bool is_rewriting;
};

/* Checks that the passes are complete and their patterns make sense. */
NJ_MUST_USE nj_status nj_check_passes(nj_ctx *cx, const nj_rewrite_pass *passes, size_t pass_count);

/* NULL, or what is wrong with the node, whose children are taken to be well formed. */
const char *nj_node_fault(const nj_program *program, const nj_node *node);

#endif
