/* Says why a live table holds a row, in terms of the rules as they were written. Nothing is recorded beforehand. */
#ifndef NJ_PROOF_PROOF_H
#define NJ_PROOF_PROOF_H

#include "live/live.h"

typedef struct nj_proof_request {
    const nj_program *program; /* the module, with the `rules` that its front end gave */
    nj_libraries *libraries;
    nj_live *live; /* with everything applied */
    uint32_t relation;
    const nj_key *row;
    nj_proof_reader *read;
    void *user;
} nj_proof_request;

NJ_MUST_USE nj_status nj_prove(nj_ctx *cx, const nj_proof_request *request);

#endif
