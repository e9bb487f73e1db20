/* Messages between the ranks, and their agreement about failure.
 *
 * Every function here is a collective: all ranks call it at the same point. Each begins with a notice from every rank
 * to every other, which holds a short message or the length of a long one. A rank that has failed unwinds to
 * nj_team_agree or nj_team_conclude, whose notice makes the others fail with the same diagnostic in whichever
 * collective they reach next. From then on they send nothing until they have unwound as far. */
#ifndef NJ_CLUSTER_TEAM_H
#define NJ_CLUSTER_TEAM_H

#include "value/values.h"

typedef struct nj_traffic {
    uint64_t bytes, messages;
} nj_traffic;

/* How far a failure unwinds, from the mildest. */
typedef enum nj_failure_reach {
    NJ_NO_FAILURE,
    NJ_ENDS_WORK, /* to nj_team_agree */
    NJ_ENDS_CALL, /* to nj_team_conclude */
    NJ_ENDS_TEAM  /* likewise, and it may have struck while the ranks were changing their values */
} nj_failure_reach;

struct nj_team {
    nj_transport transport;
    unsigned rank, size;
    nj_slice *outgoing, *incoming; /* by rank, for nj_team_swap */
    nj_traffic sent;               /* notices aside */

    struct nj_notice *notices; /* those that go out, then those that come in */
    nj_message *messages;      /* likewise */
    bool is_broken;            /* nothing more can be sent */

    /* The failure that the ranks have shared, while they unwind from it. */
    nj_failure_reach reach;
    nj_diagnostic failure;
    char code[64];
};

/* Sends `outgoing` and fills `incoming`, whose bytes lie in `buffer` in order of rank, each aligned to 8.
 * `*has_more`, unless NULL, is set if it was on any rank. */
NJ_MUST_USE nj_status nj_team_swap(nj_ctx *cx, nj_team *team, nj_text *buffer, bool *has_more);

/* The same with one message to all. */
NJ_MUST_USE nj_status nj_team_gather(nj_ctx *cx, nj_team *team, const void *bytes, size_t length, nj_text *buffer,
                                     bool *has_more);

/* Replaces each value with its sum over the ranks. `team` may be NULL. */
NJ_MUST_USE nj_status nj_team_sum(nj_ctx *cx, nj_team *team, uint64_t *values, size_t count);

/* Ends a piece of work that every rank has done or failed at. If any failed, all return the first of the failures that
 * reach furthest. Without a team it returns `rc`. */
NJ_MUST_USE nj_status nj_team_agree(nj_ctx *cx, nj_team *team, nj_status rc);

/* The same at the end of a public call. */
NJ_MUST_USE nj_status nj_team_conclude(nj_ctx *cx, nj_team *team, nj_status rc);

/* Large transfers go in waves, in which a rank sends this much to each other. */
size_t nj_team_wave_bytes(const nj_ctx *cx, const nj_team *team);

static inline size_t nj_aligned_to_8(size_t bytes)
{
    return (bytes + 7) & ~(size_t)7;
}

#endif
