/* What stands behind the public handle. */
#ifndef NJ_API_DATABASE_H
#define NJ_API_DATABASE_H

#include "exec/evaluate.h"

/* A program and what lives exactly as long. Empty when zeroed. */
typedef struct nj_loaded {
    nj_values *values;
    nj_program program;
    nj_rewriter rewriter;
    nj_libraries libraries;
    nj_text snapshot;         /* if kept: the program's name, a NUL, and the front end's journal */
    nj_rule_profile *profile; /* from the run, if it was profiled */
    bool runnable;
} nj_loaded;

struct nj_db {
    nj_host host;
    nj_ctx cx;
    nj_options options; /* with `word_bits` filled in and strings copied to `arena` */
    nj_arena arena;
    bool opened;
    nj_loaded loaded;
    nj_position position;
};

/* Start and end every call that may take long. `nj_db_leave` returns `rc`. */
NJ_MUST_USE nj_status nj_db_enter(nj_db *db);
nj_status nj_db_leave(nj_db *db, nj_status rc);

/* Sizes the pool as the options say or, if they leave it open, to the cores but no more than `wanted` (0 for any). */
NJ_MUST_USE nj_status nj_db_use_threads(nj_db *db, unsigned long wanted);

void nj_db_unload(nj_db *db);

/* The value of the loaded program's last `.pragma` of that name, or `otherwise`. */
const char *nj_db_pragma(const nj_db *db, const char *name, const char *otherwise);

#endif
