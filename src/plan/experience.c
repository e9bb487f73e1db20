#include "plan/experience.h"

static const double MEMORY = 0.9; /* the weight of earlier runs beside the last */

static const double TRUSTED_LOG_SCALE = 3; /* this far from the sizes that it was learned at, a lesson counts half */
static const double LEAST_ROWS = 1e-3;

typedef struct nj_lesson {
    uint64_t hash;            /* 0 in an empty slot */
    double rows, scale, runs; /* fading sums over the runs that ended */
    double least_rate;        /* rows over scale, in a run that did not end */
    uint64_t round;           /* of that run; in later ones the bound no longer holds */
} nj_lesson;

static bool holds_variable(const nj_node *core, unsigned column)
{
    const nj_node *terms = core->op == NJ_PROJECT ? core->children[0] : core->op == NJ_ATOM ? core : NULL;
    return !terms || (terms->count && terms->children[column]->op == NJ_VAR);
}

void nj_stage_enter(nj_stage *stage, const nj_node *core, const unsigned *columns, unsigned level, double log_rows)
{
    if (!holds_variable(core, columns[level])) return;
    stage->hash += nj_mix((uint64_t)(columns[level] + 1) << 32 | core->id);
    while (level--)
        if (holds_variable(core, columns[level])) return;
    stage->log_scale += log_rows;
}

static nj_lesson *slot_of(const nj_experience *experience, uint64_t hash)
{
    for (uint64_t at = hash;; at++) {
        nj_lesson *slot = &experience->lessons[at & (experience->slot_count - 1)];
        if (!slot->hash || slot->hash == hash) return slot;
    }
}

static nj_status grow(nj_ctx *cx, nj_experience *experience)
{
    nj_experience grown = {NULL, experience->count, NJ_MAX(2 * experience->slot_count, 64), experience->round};
    if (!(grown.lessons = nj_alloc_zeroed(cx, grown.slot_count, sizeof *grown.lessons))) return NJ_NOMEM;
    for (size_t i = 0; i < experience->slot_count; i++)
        if (experience->lessons[i].hash) *slot_of(&grown, experience->lessons[i].hash) = experience->lessons[i];
    nj_free(cx, experience->lessons);
    *experience = grown;
    return NJ_OK;
}

nj_status nj_experience_record(nj_ctx *cx, nj_experience *experience, nj_stage stage, double rows,
                               nj_knowledge knowledge)
{
    double scale = exp(stage.log_scale);
    if (!stage.hash || isinf(scale)) return NJ_OK;
    if (2 * experience->count >= experience->slot_count) NJ_TRY(grow(cx, experience));
    nj_lesson *lesson = slot_of(experience, stage.hash);
    experience->count += !lesson->hash;
    lesson->hash = stage.hash;
    if (knowledge != NJ_COUNTED) {
        lesson->least_rate = NJ_MAX(lesson->round == experience->round ? lesson->least_rate : 0, rows / scale);
        lesson->round = experience->round;
    }
    if (knowledge == NJ_COUNTED || (knowledge == NJ_CUT_SHORT && rows * lesson->scale > lesson->rows * scale)) {
        lesson->rows = MEMORY * lesson->rows + rows + 1;
        lesson->scale = MEMORY * lesson->scale + scale;
        lesson->runs = MEMORY * lesson->runs + 1;
    }
    return NJ_OK;
}

double nj_experience_correct(const nj_experience *experience, nj_stage stage, double estimate)
{
    const nj_lesson *lesson = experience->count ? slot_of(experience, stage.hash) : NULL;
    if (!lesson || !lesson->hash) return estimate;
    double scale = exp(stage.log_scale);
    if (lesson->runs > 0) {
        estimate = NJ_MAX(estimate, LEAST_ROWS);
        double distance = (stage.log_scale - log(lesson->scale / lesson->runs)) / TRUSTED_LOG_SCALE;
        estimate *= pow(lesson->rows / lesson->scale * scale / estimate, 1 / (1 + pow(distance, 4)));
    }
    return lesson->round == experience->round ? NJ_MAX(estimate, lesson->least_rate * scale) : estimate;
}

void nj_experience_clear(nj_ctx *cx, nj_experience *experience)
{
    nj_free(cx, experience->lessons);
    *experience = (nj_experience){0};
}
