/* Keeps a live database's memory free of dead values and, if it has a file, that file up to date. */
#ifndef NJ_API_SAVED_H
#define NJ_API_SAVED_H

#include "exec/evaluate.h"
#include "state/disk.h"
#include "state/roots.h"
#include "value/restore.h"

/* Ready when zeroed. */
typedef struct nj_saved {
    nj_reclaim_pace pace;
    nj_disk disk;
    bool is_loading; /* this transaction only restores what the file has */
    nj_ord_news news;
    uint64_t replay_bytes;   /* what replaying the log would cost, as bytes of an image */
    uint64_t retry_bytes;    /* how high that must be before a fold that failed is tried again */
    uint64_t computed_count; /* of strata, when the image was written */
} nj_saved;

/* Adds the first observer. */
NJ_MUST_USE nj_status nj_saved_start(nj_db *db);

/* Reclaims the ids that no table, program, holder or cursor has, if that is due; so the caller may hold none of its
 * own. Inside a frame, and only when nothing is staged. What fails is left for the next time. */
void nj_db_reclaim(nj_db *db);

/* What nj_run_with_state does in place of nj_prepare_files and nj_evaluate. */
NJ_MUST_USE nj_status nj_evaluate_with_state(nj_db *db, const nj_evaluation *evaluation, const char *path);

#endif
