/* Looks over all of a program's files before any rule runs, so that a slip does not cost the whole run. */
#ifndef NJ_API_FILES_H
#define NJ_API_FILES_H

#include "plan/program.h"

/* Checks the parameters of every directive that the plan uses. Touches no file. */
NJ_MUST_USE nj_status nj_check_directives(nj_ctx *cx, const nj_program *program);

/* The same for one relation, whose inputs are about to be read. Warns of parameters of those that mean nothing. */
NJ_MUST_USE nj_status nj_check_decl_directives(nj_ctx *cx, const nj_io *io, nj_decl *decl);

NJ_MUST_USE nj_status nj_check_output_directory(nj_ctx *cx, const char *path);

/* Fails if an input is missing or an output has nowhere to go, and warns of a file that two relations write. An input
 * that an earlier stratum will replace is read now: every input is the file as it was when the run began. */
NJ_MUST_USE nj_status nj_prepare_files(nj_ctx *cx, const nj_program *program, const nj_io *io);

#endif
