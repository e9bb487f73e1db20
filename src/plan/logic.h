/* Relations that are computed rather than stored, and the directions in which each can be solved. */
#ifndef NJ_PLAN_LOGIC_H
#define NJ_PLAN_LOGIC_H

#include "value/type.h"

typedef enum nj_logic {
    NJ_LOGIC_RANGE,  /* (a, b, c): a <= b < c, on numbers or unsigned numbers */
    NJ_LOGIC_PLUS,   /* (a, b, c): a + b = c without overflow, likewise */
    NJ_LOGIC_TIMES,  /* (a, b, c): a * b = c, likewise */
    NJ_LOGIC_PRINT,  /* (...): always holds, and shows each binding that reaches it */
    NJ_LOGIC_STEPS,  /* (x, from, to) or (x, from, to, step): Soufflé's x = range(...), on any numeric kind */
    NJ_LOGIC_RECORD, /* (r, fields...): r is that record. Only rewrites make it. */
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

/* What the relation offers for term `target`, given the terms that are `known`. `kind` is that of its first term. */
nj_offer nj_logic_offer(nj_logic logic, nj_kind kind, const bool *known, unsigned term_count, unsigned target);

/* The name as a user writes it. */
const char *nj_logic_name(nj_logic logic);

#endif
