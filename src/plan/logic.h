/* Relations that are computed rather than stored, and the directions in which each can be solved. */
#ifndef NJ_PLAN_LOGIC_H
#define NJ_PLAN_LOGIC_H

#include "base/context.h"
#include "value/type.h"

typedef enum nj_logic {
    NJ_LOGIC_RANGE,       /* (a, b, c): a <= b < c, on numbers or unsigned numbers */
    NJ_LOGIC_PLUS,        /* (a, b, c): a + b = c without overflow, likewise */
    NJ_LOGIC_TIMES,       /* (a, b, c): a * b = c, likewise */
    NJ_LOGIC_PRINT,       /* (...): always holds, and shows each binding that reaches it */
    NJ_LOGIC_STEPS,       /* (x, from, to) or (x, from, to, step): Soufflé's x = range(...), on any numeric kind */
    NJ_LOGIC_RECORD,      /* (r, fields...): r is that record. Only rewrites make it. */
    NJ_LOGIC_RANKS_LOWER, /* (relation id, columns...): that row ranks below those that are doubted. Likewise. */
    NJ_LOGIC_FIRST_ADDED  /* this plus n is the n-th that the user added to the database */
} nj_logic;

/* What a literal can say about one of its terms. From NJ_OFFER_LIST on, the term is solved. */
typedef enum nj_offer {
    NJ_OFFER_NOTHING,
    NJ_OFFER_LOWER, /* a bound on one side */
    NJ_OFFER_UPPER,
    NJ_OFFER_LIST,     /* finitely many values */
    NJ_OFFER_INTERVAL, /* every key between two bounds */
    NJ_OFFER_ONE       /* at most one value */
} nj_offer;

enum { NJ_MAX_LOGIC_TERMS = 32 };

/* NULL if the relation is built in. */
const nj_user_relation *nj_logic_added(const nj_ctx *cx, int64_t logic);

/* The first of the relation's modes that proposes `target` from terms that are `known`; -1 if there is none. */
int nj_logic_mode(const nj_user_relation *added, const bool *known, unsigned target);

/* What the relation offers for term `target`, given the terms that are `known`. `kind` is that of its first term. */
nj_offer nj_logic_offer(const nj_ctx *cx, nj_logic logic, nj_kind kind, const bool *known, unsigned term_count,
                        unsigned target);

/* Sets `known` for each term that the relation can then solve, and says whether that makes all of them known. */
bool nj_logic_solve(const nj_ctx *cx, nj_logic logic, nj_kind kind, bool *known, unsigned term_count);

/* The name as a user writes it. */
const char *nj_logic_name(const nj_ctx *cx, nj_logic logic);

/* The relation that is written `:name`; -1 if there is none. */
int nj_logic_named(const nj_ctx *cx, const char *name, size_t length);

#endif
