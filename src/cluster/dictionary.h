/* Every rank holds all the symbols and records, under the same ids, so rows travel as keys and any rank can read them.
 *
 * Ranks that work side by side do so with frozen values, and only wish for new ones. The wishes are then granted
 * everywhere in order of rank. Work that cannot be done so is left to rank 0, whose new values the others mirror. */
#ifndef NJ_CLUSTER_DICTIONARY_H
#define NJ_CLUSTER_DICTIONARY_H

#include "cluster/team.h"
#include "value/replica.h"

typedef nj_status nj_rank_work(nj_ctx *cx, void *user);

typedef struct nj_wishing {
    bool wished_here, wished_anywhere;
    nj_granted *symbols; /* NULL, or gets the keys of this rank's symbols, by wished id */
} nj_wishing;

/* Collectives. Keys that were only wished for stay as they are in whatever the work has made. */
NJ_MUST_USE nj_status nj_work_and_wish(nj_ctx *cx, nj_team *team, nj_values *values, nj_rank_work *work, void *user,
                                       nj_wishing *wishing);
NJ_MUST_USE nj_status nj_work_on_first_rank(nj_ctx *cx, nj_team *team, nj_values *values, nj_rank_work *work,
                                            void *user);

#endif
