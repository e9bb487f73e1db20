/* Visits a value and all that is inside it, left to right, without recursion: a list may be a million records deep. */
#ifndef NJ_VALUE_WALK_H
#define NJ_VALUE_WALK_H

#include "value/values.h"

/* A number, a symbol and nil are leaves. Records and the values of algebraic data types open and close. */
typedef enum nj_visit { NJ_VISIT_LEAF, NJ_VISIT_OPEN, NJ_VISIT_CLOSE } nj_visit;

typedef struct nj_walk_step {
    nj_visit visit;
    const nj_type *type;
    nj_key key;
    const nj_branch *branch;           /* NULL for a leaf */
    const nj_key *fields;              /* of the branch */
    const struct nj_walk_step *parent; /* NULL for the whole value */
    unsigned field;                    /* which of the parent's */
    size_t depth;
    bool skip; /* set by the visitor on opening, to leave out the fields and the close */
} nj_walk_step;

typedef nj_status nj_value_visitor(nj_ctx *cx, void *user, nj_walk_step *step);

/* Fails on a key that is not a value of its type, which a cast can make. */
NJ_MUST_USE nj_status nj_value_walk(nj_ctx *cx, const nj_values *values, const nj_type *type, nj_key key,
                                    nj_value_visitor *visitor, void *user);

/* Reports such a key. */
nj_status nj_fail_not_a_value(nj_ctx *cx, const nj_type *type, nj_key key);

#endif
