/* What running joins has shown about their sizes, which the planner trusts over its estimates.
 *
 * A stage of a join is named by its bound variables and by the columns of stored literals that it has entered. So every
 * plan that passes through a stage, in whatever order and for whichever part of the rule, learns from the others. */
#ifndef NJ_PLAN_EXPERIENCE_H
#define NJ_PLAN_EXPERIENCE_H

#include "plan/algebra.h"

/* Zeroed, it is the stage at which nothing is bound. */
typedef struct nj_stage {
    uint64_t hash;
    double log_scale; /* what the inputs' sizes contribute; the stage's rows are taken to grow in proportion */
} nj_stage;

/* Adds a variable, or a PROJECT to stand for the removal of duplicates from its result. */
static inline void nj_stage_add(nj_stage *stage, const nj_node *node)
{
    stage->hash += nj_mix(node->id + 1);
}

/* Enters `columns[level]` of a stored literal, after those before it. */
void nj_stage_enter(nj_stage *stage, const nj_node *core, const unsigned *columns, unsigned level, double log_rows);

/* Empty when zeroed. */
typedef struct nj_experience {
    struct nj_lesson *lessons;
    size_t count, slot_count;
    uint64_t round; /* the owner counts every round here, and never starts again as a recursion's own count does */
} nj_experience;

/* All but the first are lower bounds. */
typedef enum nj_knowledge { NJ_COUNTED, NJ_CUT_SHORT, NJ_STILL_RUNNING } nj_knowledge;

NJ_MUST_USE nj_status nj_experience_record(nj_ctx *cx, nj_experience *experience, nj_stage stage, double rows,
                                           nj_knowledge knowledge);

/* The estimate, corrected if the stage has been seen. */
double nj_experience_correct(const nj_experience *experience, nj_stage stage, double estimate);

void nj_experience_clear(nj_ctx *cx, nj_experience *experience);

#endif
