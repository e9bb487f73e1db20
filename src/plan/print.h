/* Shows nodes to people. */
#ifndef NJ_PLAN_PRINT_H
#define NJ_PLAN_PRINT_H

#include "plan/program.h"

/* Appends a term, a literal or a rule on one line, much as a user would write it. */
NJ_MUST_USE nj_status nj_print_line(nj_ctx *cx, const nj_program *program, const nj_node *node, nj_text *out);

/* Appends a node as a tree, a line to an operator, indented by `depth` levels. */
NJ_MUST_USE nj_status nj_print_tree(nj_ctx *cx, const nj_program *program, const nj_node *node, unsigned depth,
                                    nj_text *out);

#endif
