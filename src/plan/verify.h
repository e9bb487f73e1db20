/* Checks on the work of the rewrite rules, for debug builds and tests. Each returns NULL or what is wrong. */
#ifndef NJ_PLAN_VERIFY_H
#define NJ_PLAN_VERIFY_H

#include "plan/program.h"

/* That every node has the number and the kinds of children that its op calls for. */
const char *nj_verify(const nj_program *program, const nj_node *node);

/* That a STRATUM has the shape that plan/README.md gives. */
const char *nj_verify_normal_form(const nj_node *stratum);

#endif
