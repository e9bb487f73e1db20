/* What a user has added to a database: functions, logic relations, node kinds, traits and rewrite rules. Nothing is
 * ever taken out or moved, so plans may point to these and number them. */
#ifndef NJ_PLAN_EXTENSIONS_H
#define NJ_PLAN_EXTENSIONS_H

#include "plan/pattern.h"

enum { NJ_MAX_NODE_KINDS = 32, NJ_MAX_TRAITS = 16 };

_Static_assert(NJ_FIRST_USER_OP + NJ_MAX_NODE_KINDS <= 64, "a pattern has a bit for each op");
_Static_assert((uint64_t)NJ_FIRST_USER_TRAIT << NJ_MAX_TRAITS <= UINT64_C(1) << 32, "a node has a bit for each trait");

typedef struct nj_extensions {
    nj_arena arena; /* holds all that these point to */
    NJ_VEC(const nj_user_function *) functions;
    NJ_VEC(const nj_user_relation *) relations; /* their names begin with the ':' */
    NJ_VEC(nj_rewrite_pass) passes;
    nj_printer trace;                                                          /* for the passes */
    const char *node_kinds[NJ_MAX_NODE_KINDS + 1], *traits[NJ_MAX_TRAITS + 1]; /* each ends in NULL */
} nj_extensions;

/* The database's, which this makes if there are none yet; `cx` must last as long. NULL on failure. */
NJ_MUST_USE nj_extensions *nj_extensions_open(nj_ctx *cx);
void nj_extensions_free(nj_ctx *cx);

static inline bool nj_has_added_rewrites(const nj_ctx *cx)
{
    return cx->host->extensions && cx->host->extensions->passes.count;
}

nj_vocabulary nj_extensions_vocabulary(const nj_ctx *cx);

/* NULL if no function of that name was added. */
const nj_user_function *nj_added_function(const nj_ctx *cx, const char *name);

/* Tells apart the functions and logic relations of two databases, by name, order and version; 0 if there are none. */
uint64_t nj_extensions_version(const nj_ctx *cx);

/* Between the types up to NJ_TYPE_RECORD and the kinds, which are in the same order. */
static inline nj_kind nj_kind_holding(nj_data_type type)
{
    return (nj_kind)(type - NJ_TYPE_INTEGER);
}

static inline nj_data_type nj_type_held_by(nj_kind kind)
{
    return (nj_data_type)(kind + NJ_TYPE_INTEGER);
}

#endif
