/* Where rows are only checked, one witness is enough. Once a join's outputs are bound, each row becomes a question, and
 * the later steps pass over those that the sink has answered. If the last output is bound last, a question is a set of
 * rows, and shrinks as they are answered. */
#include "exec/pipeline.h"

nj_status nj_step_question(nj_runner *runner, const nj_step *step, size_t row_count)
{
    nj_key *numbers = nj_step_output(runner, step, 0);
    nj_open_question *questions = nj_questions(runner);
    for (size_t row = 0; row < row_count; row++) {
        numbers[row] = (nj_key)row;
        questions[row].state = NJ_ASKED;
    }
    runner->question_arena.cx = runner->cx;
    if (runner->pipeline->asks_for_sets) nj_arena_reset(&runner->question_arena);
    return nj_emit(runner, step, row_count, true);
}

static nj_status shrink(nj_runner *runner, nj_open_question *question, const nj_set *answers)
{
    void *buffer = question->state == NJ_SHRUNK
                       ? (void *)question->rest.data
                       : nj_arena_alloc(&runner->question_arena, nj_set_bytes(&question->rest));
    if (!buffer) return NJ_NOMEM;
    question->rest = runner->cx->host->kernels->filter(&question->rest, answers, false, buffer);
    question->state = question->rest.count ? NJ_SHRUNK : NJ_ANSWERED;
    return NJ_OK;
}

nj_status nj_answer(nj_runner *runner, const nj_key *numbers, const nj_key *keys, size_t row_count)
{
    nj_open_question *questions = nj_questions(runner);
    if (!runner->pipeline->asks_for_sets) {
        for (size_t row = 0; row < row_count; row++) questions[numbers[row]].state = NJ_ANSWERED;
        return NJ_OK;
    }
    for (size_t start = 0, end = 1; start < row_count; start = end++) {
        while (end < row_count && numbers[end] == numbers[start] && keys[end] > keys[end - 1]) end++;
        nj_set answers = nj_wide_set(keys + start, end - start);
        if (questions[numbers[start]].state == NJ_OPENED || questions[numbers[start]].state == NJ_SHRUNK)
            NJ_TRY(shrink(runner, &questions[numbers[start]], &answers));
    }
    return NJ_OK;
}
