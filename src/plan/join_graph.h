/* A join in normal form, taken apart: its variables, its literals, and which has which. */
#ifndef NJ_PLAN_JOIN_GRAPH_H
#define NJ_PLAN_JOIN_GRAPH_H

#include "plan/logic.h"
#include "plan/program.h"
#include "store/relation.h"

typedef NJ_VEC(unsigned) nj_numbers;

enum { NJ_NOT_A_VAR = -1 };

typedef struct nj_conjunct {
    const nj_node *literal;
    const nj_node *core; /* the literal without its NOT */
    bool negated;
    bool stored;     /* an ATOM, PROJECT, GROUP or NUMBERING; otherwise it is computed */
    nj_nodes terms;  /* if stored, one per column of its relation, which has at least one */
    int *term_vars;  /* the variable that each term is, or NJ_NOT_A_VAR */
    nj_numbers vars; /* all that it mentions */
    bool *known;     /* scratch, by term */
} nj_conjunct;

typedef struct nj_join_graph {
    const nj_ctx *cx;
    nj_nodes vars;    /* in order of name, so that nothing depends on how the rule was written */
    nj_numbers *uses; /* by variable: its conjuncts */
    nj_conjunct *conjuncts;
    unsigned conjunct_count;
} nj_join_graph;

/* `literals` is an AND. Everything lives in `arena`. */
NJ_MUST_USE nj_status nj_join_graph_build(nj_arena *arena, nj_algebra *algebra, const nj_node *literals,
                                          nj_join_graph *graph);

bool nj_is_stored(const nj_node *core);

/* The terms of a stored literal, one per column of its relation. */
NJ_MUST_USE nj_status nj_stored_terms(nj_arena *arena, nj_algebra *algebra, const nj_node *core, nj_nodes *terms);

static inline nj_age nj_age_read_by(const nj_node *core)
{
    return core->traits & NJ_DELTA ? NJ_DELTA_ROWS : core->traits & NJ_OLD ? NJ_OLD_ROWS : NJ_ALL_ROWS;
}

/* Whether all the conjunct's variables are bound, but for `except`, which may be NJ_NOT_A_VAR. */
bool nj_conjunct_is_ready(const nj_conjunct *conjunct, const bool *bound, int except);

/* The one term that mentions `var`, if there is just one and it is the variable itself; else -1. */
int nj_conjunct_sole_term(const nj_join_graph *graph, const nj_conjunct *conjunct, unsigned var);

/* What a computed conjunct offers for an unbound variable, and through which term. Sets the conjunct's `known`. */
nj_offer nj_conjunct_offer(const nj_join_graph *graph, const nj_conjunct *conjunct, unsigned var, const bool *bound,
                           unsigned *term);

/* Whether it is `var != term` with the term known, which takes one value out of a set. */
bool nj_conjunct_excludes_one(const nj_join_graph *graph, const nj_conjunct *conjunct, unsigned var, const bool *bound);

/* Sets `bound` for every variable that the join can solve. */
void nj_join_graph_solve(const nj_join_graph *graph, bool *bound);

#endif
