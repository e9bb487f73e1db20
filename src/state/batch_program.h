/* Makes a batch program fit to be a live module that gives the same outputs. */
#ifndef NJ_STATE_BATCH_PROGRAM_H
#define NJ_STATE_BATCH_PROGRAM_H

#include "plan/rewrite.h"

/* Whether no module can, for a program that has been planned as a batch. */
bool nj_needs_whole_run(const nj_program *program);

/* For a program fresh from the front end. Afterwards each relation that has inputs or facts will be a visible table. */
NJ_MUST_USE nj_status nj_adapt_batch_program(nj_rewriter *rewriter);

#endif
