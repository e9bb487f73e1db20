/* .why: prints a proof as a tree. A step that is needed twice, or that lies too deep to indent, is shown once under a
 * label, so that the output grows only as the proof does. */
#include "shell/commands.h"
#include "shell/language.h"
#include "terminal.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { DEEPEST_LEVEL = 16 };

typedef struct mark {
    size_t use_count, label; /* the label is 0 until it has one */
} mark;

typedef struct drawing {
    const nj_proof_step *steps;
    mark *marks;
    size_t *trees, tree_count; /* the steps that begin at the margin */
    size_t *rules, rule_count; /* a step for each rule that has been mentioned */
    size_t label_count;
    buffer margin, line;
    bool is_out_of_memory;
} drawing;

static size_t rule_number(drawing *d, size_t step)
{
    size_t number = 0;
    while (number < d->rule_count && d->steps[d->rules[number]].rule != d->steps[step].rule) number++;
    if (number == d->rule_count) d->rules[d->rule_count++] = step;
    return number + 1;
}

static void add_text(drawing *d, const char *text)
{
    buffer_add_escaped(&d->line, text, strlen(text), true);
}

static void end_line(drawing *d)
{
    buffer_add(&d->line, "\n");
    terminal_print(NULL, d->line.bytes, d->line.length);
    buffer_truncate(&d->line, 0);
}

static void start_line(drawing *d, bool is_last)
{
    buffer_append(&d->line, d->margin.bytes, d->margin.length);
    buffer_add(&d->line, is_last ? "└─ " : "├─ ");
}

/* Ends the step's line, and says whether its premises are to follow. */
static bool describe(drawing *d, size_t index, unsigned level)
{
    const nj_proof_step *step = &d->steps[index];
    mark *m = &d->marks[index];
    const bool is_elsewhere = level && step->premise_count && (m->label || level == DEEPEST_LEVEL);
    if (is_elsewhere && !m->label) d->trees[d->tree_count++] = index;
    if (!m->label && step->premise_count && (is_elsewhere || m->use_count > 1)) m->label = ++d->label_count;
    if (m->label && !is_elsewhere) buffer_format(&d->line, "[%zu] ", m->label);
    add_text(d, step->text);
    if (is_elsewhere)
        buffer_format(&d->line, "  see [%zu]", m->label);
    else if (step->kind == NJ_PROOF_DERIVED)
        buffer_format(&d->line, "  by rule %zu", rule_number(d, index));
    else if (step->kind == NJ_PROOF_ASSERTED)
        buffer_add(&d->line, "  fact");
    else if (step->kind == NJ_PROOF_UNEXPLAINED)
        buffer_add(&d->line, "  derived, but no rule gives it from the rows that are left");
    end_line(d);
    return !is_elsewhere;
}

static void draw(drawing *d, size_t index, unsigned level)
{
    if (!describe(d, index, level)) return;
    const nj_proof_step *step = &d->steps[index];
    const size_t margin = d->margin.length;
    for (size_t i = 0; i < step->premise_count; i++) {
        const bool is_last = i + 1 == step->premise_count && !step->omitted_count;
        start_line(d, is_last);
        buffer_add(&d->margin, is_last ? "   " : "│  ");
        draw(d, step->premises[i], level + 1);
        buffer_truncate(&d->margin, margin);
    }
    if (!step->omitted_count) return;
    start_line(d, true);
    buffer_format(&d->line, "and %" PRIu64 " more", step->omitted_count);
    end_line(d);
}

static void draw_all(drawing *d, size_t step_count)
{
    for (size_t i = 0; i < step_count; i++)
        for (size_t j = 0; j < d->steps[i].premise_count; j++) d->marks[d->steps[i].premises[j]].use_count++;
    d->tree_count = 1;
    for (size_t i = 0; i < d->tree_count && !terminal_was_interrupted(); i++) draw(d, d->trees[i], 0);
    for (size_t i = 0; i < d->rule_count; i++) {
        const nj_proof_step *step = &d->steps[d->rules[i]];
        buffer_format(&d->line, "rule %zu, ", i + 1);
        add_text(d, step->file);
        buffer_format(&d->line, ":%" PRIu64 ": ", step->line);
        add_text(d, step->rule);
        end_line(d);
    }
}

static void print_proof(void *user, const nj_proof_step *steps, size_t step_count)
{
    drawing *d = user;
    d->steps = steps;
    d->marks = calloc(step_count, sizeof *d->marks);
    d->trees = calloc(step_count, sizeof *d->trees);
    d->rules = calloc(step_count, sizeof *d->rules);
    if (d->marks && d->trees && d->rules) draw_all(d, step_count);
    d->is_out_of_memory = !d->tree_count || d->line.is_exhausted || d->margin.is_exhausted;
    free(d->marks);
    free(d->trees);
    free(d->rules);
    buffer_clear(&d->margin);
    buffer_clear(&d->line);
}

bool run_why(session *s, char *const *words)
{
    (void)words;
    nj_cursor *fact = NULL;
    if (!session_check(s, nj_parse_row(s->db, s->language->id, s->running->text + s->skipped_bytes, &fact)))
        return false;
    unsigned column_count = 0;
    nj_cursor_columns(fact, &column_count);
    drawing d = {0};
    const nj_status rc = nj_why(s->db, nj_cursor_relation(fact), nj_next_row(fact), column_count, print_proof, &d);
    const bool ok = session_check(s, rc) && (!d.is_out_of_memory || session_fail_for_memory(s));
    nj_close_cursor(fact);
    return ok;
}
