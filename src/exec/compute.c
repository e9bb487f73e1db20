/* The steps of computed literals: functions, comparisons, logic relations and records. */
#include "exec/pipeline.h"

static nj_values *values_of(const nj_runner *runner)
{
    return runner->pipeline->evaluation->io.values;
}

/* Points the step's scratch at its input columns. */
static const nj_key **input_columns(const nj_runner *runner, const nj_step *step)
{
    const nj_key **columns = (const nj_key **)nj_step_output(runner, step, step->outputs.count);
    for (size_t i = 0; i < step->inputs.count; i++) columns[i] = nj_step_input(runner, step, i);
    return columns;
}

nj_status nj_step_fill(nj_runner *runner, const nj_step *step, size_t row_count)
{
    nj_key *out = nj_step_output(runner, step, 0);
    nj_key key = step->node->op == NJ_CONST ? step->node->arg : (nj_key)runner->pipeline->round;
    if (step->node->op == NJ_ROUND && step->node->kind == NJ_UNSIGNED) key = nj_key_of_unsigned((uint64_t)key);
    for (size_t row = 0; row < row_count; row++) out[row] = key;
    return nj_emit(runner, step, row_count, true);
}

/* Drops the rows that have no result, or if negated keeps only those. Whether that is an error is settled later. */
nj_status nj_step_call(nj_runner *runner, const nj_step *step, size_t row_count)
{
    bool undefined[NJ_BATCH_ROWS];
    nj_key *out = nj_step_output(runner, step, 0);
    memset(undefined, 0, row_count);
    NJ_TRY(nj_call_apply(runner->cx, values_of(runner), &step->function.call, input_columns(runner, step), row_count,
                         out, undefined));
    if (!memchr(undefined, true, row_count)) return nj_emit(runner, step, step->negated ? 0 : row_count, true);
    atomic_store_explicit((atomic_bool *)&step->function.failed, true, memory_order_relaxed);
    atomic_store_explicit(&runner->pipeline->evaluation->position->has_failed_call, true, memory_order_relaxed);
    uint32_t *parents = nj_step_parents(runner, step);
    size_t count = 0;
    for (uint32_t row = 0; row < row_count; row++) {
        parents[count] = row;
        out[count] = out[row];
        count += undefined[row] == step->negated;
    }
    return nj_emit(runner, step, count, false);
}

nj_status nj_step_compare(nj_runner *runner, const nj_step *step, size_t row_count)
{
    unsigned holds = nj_comparison_mask(step->comparison) ^ (step->negated ? 7U : 0);
    const nj_key *left = nj_step_input(runner, step, 0), *right = nj_step_input(runner, step, 1);
    uint32_t *restrict parents = nj_step_parents(runner, step);
    size_t count = 0;
    for (uint32_t row = 0; row < row_count; row++) {
        parents[count] = row;
        count += holds >> ((left[row] >= right[row]) + (left[row] > right[row])) & 1;
    }
    return nj_emit(runner, step, count, count == row_count);
}

/* The step's inputs from `first` on are the logic relation's known terms. */
static void read_terms(const nj_runner *runner, const nj_step *step, size_t first, size_t row, nj_key *terms)
{
    for (unsigned i = 0; i < step->logic.term_count; i++)
        terms[i] = step->logic.known[i] ? nj_step_input(runner, step, first++)[row] : 0;
}

/* For `variable comparison key`. */
static void limit_by_comparison(nj_comparison comparison, nj_key key, nj_key *low, nj_key *high)
{
    bool is_upper = comparison == NJ_LT || comparison == NJ_LE, is_strict = comparison == NJ_LT || comparison == NJ_GT;
    if (is_strict && key == (is_upper ? INT64_MIN : INT64_MAX)) {
        *low = 1;
        *high = 0;
    } else if (is_upper) {
        *high = NJ_MIN(*high, key - is_strict);
    } else {
        *low = NJ_MAX(*low, key + is_strict);
    }
}

/* Narrows the variable's limits, and drops the rows where they cross. */
nj_status nj_step_limit(nj_runner *runner, const nj_step *step, size_t row_count)
{
    nj_key *lows = nj_step_output(runner, step, 0), *highs = nj_step_output(runner, step, 1), terms[NJ_LOGIC_TERMS];
    uint32_t *parents = nj_step_parents(runner, step);
    size_t count = 0, first = 2 * (size_t)step->limited;
    for (uint32_t row = 0; row < row_count; row++) {
        lows[count] = step->limited ? nj_step_input(runner, step, 0)[row] : INT64_MIN;
        highs[count] = step->limited ? nj_step_input(runner, step, 1)[row] : INT64_MAX;
        if (step->node->op == NJ_COMPARE) {
            limit_by_comparison(step->comparison, nj_step_input(runner, step, first)[row], &lows[count], &highs[count]);
        } else {
            read_terms(runner, step, first, row, terms);
            nj_logic_limit(&step->logic, terms, &lows[count], &highs[count]);
        }
        parents[count] = row;
        count += lows[count] <= highs[count];
    }
    return nj_emit(runner, step, count, count == row_count);
}

nj_status nj_step_logic(nj_runner *runner, const nj_step *step, size_t row_count)
{
    uint32_t *parents = nj_step_parents(runner, step);
    nj_key terms[NJ_LOGIC_TERMS];
    size_t count = 0;
    for (uint32_t row = 0; row < row_count; row++) {
        read_terms(runner, step, 0, row, terms);
        parents[count] = row;
        count += nj_logic_holds(&step->logic, terms) != step->negated;
    }
    return nj_emit(runner, step, count, count == row_count);
}

nj_status nj_fail_unbounded(nj_ctx *cx, const nj_pipeline *pipeline, const nj_node *var)
{
    nj_fail(cx, NJ_INVALID, "unbounded-variable", "variable \"%s\" has no end of values here",
            nj_var_name(&pipeline->evaluation->rewriter->program->algebra, var));
    return nj_hint(
        cx, "Bound it with a stored relation or a shorter :range. If it is a factor: zero times anything is zero.");
}

nj_status nj_step_generate(nj_runner *runner, const nj_step *step, size_t row_count)
{
    uint32_t *parents = nj_step_parents(runner, step);
    nj_key *out = nj_step_output(runner, step, 0), terms[NJ_LOGIC_TERMS] = {0}, value = 0;
    nj_key zero = step->logic.kind == NJ_UNSIGNED ? nj_key_of_unsigned(0) : 0;
    size_t count = 0;
    for (uint32_t row = 0; row < row_count; row++) {
        read_terms(runner, step, 0, row, terms);
        if (step->logic.logic == NJ_LOGIC_TIMES && terms[2] == zero)
            return nj_fail_unbounded(runner->cx, runner->pipeline, step->node->children[step->logic.target]);
        for (uint64_t at = 0; nj_logic_next(&step->logic, terms, &at, &value);) {
            parents[count] = row;
            out[count++] = value;
            if (count < runner->pipeline->batch_rows) continue;
            NJ_TRY(nj_emit(runner, step, count, false));
            count = 0;
        }
    }
    return nj_emit(runner, step, count, false);
}

nj_status nj_step_pack(nj_runner *runner, const nj_step *step, size_t row_count)
{
    nj_key *out = nj_step_output(runner, step, 0);
    unsigned field_count = (unsigned)step->inputs.count;
    if (!step->finds_only) {
        nj_links links = 0;
        for (unsigned i = 0; i < field_count; i++) links |= nj_link(i, step->node->children[i + 1]->kind);
        NJ_TRY(nj_records_intern_linked(runner->cx, values_of(runner), field_count, links, input_columns(runner, step),
                                        row_count, out));
        return nj_emit(runner, step, row_count, true);
    }
    nj_records_find(values_of(runner), field_count, input_columns(runner, step), row_count, out);
    uint32_t *parents = nj_step_parents(runner, step);
    size_t count = 0;
    for (uint32_t row = 0; row < row_count; row++) {
        parents[count] = row;
        out[count] = out[row];
        count += out[count] != NJ_NIL;
    }
    return nj_emit(runner, step, count, count == row_count);
}

nj_status nj_step_unpack(nj_runner *runner, const nj_step *step, size_t row_count)
{
    const nj_key *records = nj_step_input(runner, step, 0);
    nj_key *out = nj_step_output(runner, step, 0);
    uint32_t *parents = nj_step_parents(runner, step);
    size_t count = 0;
    for (uint32_t row = 0; row < row_count; row++) {
        const nj_key *fields = nj_record_fields(values_of(runner), records[row], step->node->count - 1);
        if (!fields) continue;
        parents[count] = row;
        out[count++] = fields[step->field];
    }
    return nj_emit(runner, step, count, count == row_count);
}

/* Inputs: the record, and each field that is not a wildcard. */
nj_status nj_step_match_record(nj_runner *runner, const nj_step *step, size_t row_count)
{
    const nj_key **columns = input_columns(runner, step);
    const nj_node *pattern = step->node;
    uint32_t *parents = nj_step_parents(runner, step);
    size_t count = 0;
    for (uint32_t row = 0; row < row_count; row++) {
        const nj_key *fields = nj_record_fields(values_of(runner), columns[0][row], pattern->count - 1);
        bool matches = fields != NULL;
        for (uint32_t i = 1, input = 1; i < pattern->count && matches; i++)
            matches = pattern->children[i]->op == NJ_ANY || fields[i - 1] == columns[input++][row];
        parents[count] = row;
        count += matches != step->negated;
    }
    return nj_emit(runner, step, count, count == row_count);
}

static nj_status format_binding(const nj_runner *runner, const nj_step *step, size_t row, nj_text *text)
{
    for (uint32_t i = 0, input = 0; i < step->node->count; i++) {
        const nj_node *term = step->node->children[i];
        if (i) NJ_TRY(nj_text_append(runner->cx, text, "\t", 1));
        if (term->op == NJ_ANY) {
            NJ_TRY(nj_text_append(runner->cx, text, "_", 1));
            continue;
        }
        const nj_type *type =
            nj_program_type_of(runner->pipeline->evaluation->rewriter->program, runner->pipeline->join, term);
        NJ_TRY(nj_value_format(runner->cx, values_of(runner), type, nj_step_input(runner, step, input++)[row], text));
    }
    return nj_text_append(runner->cx, text, "\n", 1);
}

nj_status nj_step_print(nj_runner *runner, const nj_step *step, size_t row_count)
{
    const nj_printer *printer = &runner->pipeline->evaluation->bindings;
    nj_text text = {0};
    nj_status rc = NJ_OK;
    for (size_t row = 0; printer->print && row < row_count && rc == NJ_OK; row++)
        rc = format_binding(runner, step, row, &text);
    if (rc == NJ_OK && text.count) printer->print(printer->user, text.items, text.count);
    NJ_VEC_CLEAR(runner->cx, text);
    return rc == NJ_OK ? nj_emit(runner, step, step->negated ? 0 : row_count, true) : rc;
}
