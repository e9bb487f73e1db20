/* Calls into users' code that works on keys, through an nj_functor_host. */
#ifndef NJ_VALUE_HOSTED_H
#define NJ_VALUE_HOSTED_H

#include "value/apply.h"

typedef struct nj_hosting {
    nj_functor_host host; /* first, so that its address is this one's */
    nj_ctx *cx;
    nj_values *values;
} nj_hosting;

nj_hosting nj_hosting_of(nj_ctx *cx, nj_values *values);

/* Makes a value that the user gave a proper key of the kind; false for a symbol that does not exist. */
bool nj_hosting_accept(const nj_hosting *hosting, nj_kind kind, nj_key *value);

/* Records the failure that the user's code returned, which may have been its own, and returns it. */
nj_status nj_hosting_fail(const nj_hosting *hosting, nj_status status, const char *what, const char *name);

/* Computes one row with `hosted` or, if that is NULL, with the added function. NJ_INVALID if it has no result. */
NJ_MUST_USE nj_status nj_call_hosted(const nj_application *batch, nj_hosted_functor *hosted, size_t row);

#endif
