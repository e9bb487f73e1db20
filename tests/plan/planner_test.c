/* Plans the programs in cases/ and compares the plans with those written there. A case is
 *
 *     === title
 *     fires=RULES never=RULES disable=RULES live=1   (each optional, with commas between the names)
 *     the program
 *     ----
 *     its plan, or "error: " and the message
 *
 * live=2 also shows the upkeep of the last stratum. With NJ_UPDATE=1 the files are rewritten with the plans that were
 * made. */
#include "datalog/datalog.h"
#include "plan/planner.h"
#include "plan/print.h"
#include "plan/upkeep.h"
#include "plan/verify.h"

#include <glob.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#define CHECK(call) assert_int_equal((call), NJ_OK)

enum { MAX_RULES = 64, MAX_FLAG = 512 };

typedef struct plan_case {
    char title[MAX_FLAG], fires[MAX_FLAG], never[MAX_FLAG], disable[MAX_FLAG], live[MAX_FLAG];
    const char *program, *expected, *end;
    size_t program_bytes;
} plan_case;

typedef struct outcome {
    nj_text text;
    bool fired[MAX_RULES];
    size_t allocations; /* made while planning */
} outcome;

typedef struct faults {
    bool is_armed;
    size_t count, fail_at;
} faults;

static nj_host test_host;
static nj_ctx test_cx = {.host = &test_host};

static void *allocate(void *user, void *block, size_t old_bytes, size_t new_bytes)
{
    (void)old_bytes;
    faults *f = user;
    if (new_bytes) return f->is_armed && ++f->count == f->fail_at ? NULL : realloc(block, new_bytes);
    free(block);
    return NULL;
}

static void note_firing(void *fired, const nj_rewrite *rule, const nj_node *before, const nj_node *after)
{
    for (size_t i = 0; before != after && nj_logical_rewrite(i); i++)
        ((bool *)fired)[i] |= nj_logical_rewrite(i) == rule;
}

static void show_rules(const nj_program *program, const char *label, const nj_node *rules, uint32_t first, nj_text *out)
{
    for (uint32_t i = first; i < rules->count; i++) {
        CHECK(nj_text_format(&test_cx, out, "  %s", label));
        CHECK(nj_print_line(&test_cx, program, rules->children[i], out));
        CHECK(nj_text_format(&test_cx, out, "\n"));
    }
}

/* A line for each stratum's heading and for each rule, and for each rule of the last one's upkeep if that is given. */
static void show_plan(const nj_program *program, const nj_node *upkeep, nj_text *out)
{
    static const char *const duties[] = {"suspect ", "spread ",  "ground ", "derive ",
                                         "support ", "restore ", "extend "};
    for (size_t s = 0; s < program->strata.count; s++) {
        const nj_node *stratum = program->strata.items[s];
        size_t start = out->count;
        CHECK(nj_print_tree(&test_cx, program, stratum, 0, out));
        out->count = start + strcspn(out->items + start, "\n") + 1;
        out->items[out->count] = '\0';
        show_rules(program, "", stratum, 1, out);
        for (size_t duty = 0; s + 1 == program->strata.count && upkeep && duty < NJ_DUTY_COUNT; duty++)
            show_rules(program, duties[duty], upkeep->children[duty], 0, out);
    }
}

/* Fails the planner's allocation number `fail_at`, unless that is 0. */
static nj_status plan(const plan_case *c, size_t fail_at, outcome *out)
{
    faults f = {.fail_at = fail_at};
    nj_host host = {.allocator = allocate, .allocator_user = &f};
    nj_ctx cx = {.host = &host};
    nj_values *values = NULL;
    nj_program program;
    CHECK(nj_values_new(&cx, 64, &values));
    nj_program_init(&cx, &program, values);
    nj_datalog_source source = {.path = "case.dl", .text = c->program, .text_bytes = c->program_bytes};
    if (nj_datalog_load(&cx, &program, &source)) fail_msg("%s: %s", c->title, cx.error.message);

    nj_rewriter rewriter = {.program = &program, .disabled = c->disable, .verify = nj_verify};
    if (!fail_at) rewriter.listener = (nj_listener){note_firing, out->fired};
    f.is_armed = true;
    program.is_live = *c->live;
    const nj_node *upkeep = NULL;
    nj_status rc = nj_plan_program(&rewriter);
    if (rc == NJ_OK && *c->live == '2') rc = nj_plan_upkeep(&rewriter, program.strata.count - 1, &upkeep);
    out->allocations = f.count;
    CHECK(nj_text_append(&test_cx, &out->text, "", 0));
    if (rc == NJ_OK)
        show_plan(&program, upkeep, &out->text);
    else
        CHECK(nj_text_format(&test_cx, &out->text, "error: %s\n", cx.error.message));
    nj_program_clear(&program);
    nj_values_free(&cx, values);
    assert_int_equal(host.live_bytes, 0);
    return rc;
}

static const char *next_line(const char *at)
{
    at += strcspn(at, "\n");
    return at + (*at != '\0');
}

static void read_flag(const char *line, const char *name, char *value)
{
    const char *at = strstr(line, name);
    if (at && at < next_line(line))
        snprintf(value, MAX_FLAG, "%.*s", (int)strcspn(at + strlen(name), " \n"), at + strlen(name));
}

static plan_case read_case(const char *text)
{
    plan_case c = {0};
    read_flag(next_line(text), "fires=", c.fires);
    read_flag(next_line(text), "never=", c.never);
    read_flag(next_line(text), "disable=", c.disable);
    read_flag(next_line(text), "live=", c.live);
    snprintf(c.title, sizeof c.title, "%.*s", (int)strcspn(text, "\n"), text);
    c.program = next_line(next_line(text));
    const char *divider = strstr(c.program, "\n----\n");
    assert_non_null(divider);
    c.program_bytes = (size_t)(divider + 1 - c.program);
    c.expected = c.end = next_line(divider + 1);
    while (*c.end && *c.end != '\n') c.end = next_line(c.end);
    return c;
}

/* Checks that each rule in `names` did or did not fire, and counts it as tested that way. */
static bool check_firings(const plan_case *c, const char *names, const outcome *o, bool wanted, bool *tested)
{
    bool passed = true;
    for (const char *at = names; *at; at += *at == ',') {
        size_t length = strcspn(at, ","), i = 0;
        const nj_rewrite *rule = NULL;
        while ((rule = nj_logical_rewrite(i)) && (strlen(rule->name) != length || strncmp(rule->name, at, length) != 0))
            i++;
        if (!rule || o->fired[i] != wanted) {
            print_error("%s: %.*s %s\n", c->title, (int)length, at,
                        !rule    ? "is no rule"
                        : wanted ? "did not fire"
                                 : "fired");
            passed = false;
        }
        tested[i] = true;
        at += length;
    }
    return passed;
}

static void check_faults(const plan_case *c, const outcome *sound)
{
    for (size_t fail_at = 1; fail_at <= sound->allocations; fail_at++) {
        outcome o = {0};
        if (plan(c, fail_at, &o) != NJ_NOMEM) assert_string_equal(o.text.items, sound->text.items);
        NJ_VEC_CLEAR(&test_cx, o.text);
    }
}

static bool run_file(const char *path, bool *seen_firing, bool *seen_quiet)
{
    char *text = NULL;
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    assert_true(getdelim(&text, &(size_t){0}, '\0', file) > 0);
    fclose(file);
    bool updates = getenv("NJ_UPDATE") != NULL;
    nj_text updated = {0};

    bool passed = true;
    for (const char *at = text; *at;) {
        plan_case c = read_case(at);
        outcome o = {0};
        plan(&c, 0, &o);
        passed &= check_firings(&c, c.fires, &o, true, seen_firing);
        passed &= check_firings(&c, c.never, &o, false, seen_quiet);
        if (updates) {
            CHECK(nj_text_format(&test_cx, &updated, "%.*s%s%s", (int)(c.expected - at), at, o.text.items,
                                 *c.end ? "\n" : ""));
        } else if (o.text.count != (size_t)(c.end - c.expected) ||
                   memcmp(o.text.items, c.expected, o.text.count) != 0) {
            print_error("%s: the plan is\n%s", c.title, o.text.items);
            passed = false;
        } else {
            check_faults(&c, &o);
        }
        NJ_VEC_CLEAR(&test_cx, o.text);
        at = next_line(c.end);
    }
    if (updates) {
        assert_non_null(file = fopen(path, "w"));
        fputs(updated.items, file);
        fclose(file);
    }
    NJ_VEC_CLEAR(&test_cx, updated);
    free(text);
    return passed;
}

static void plans_the_cases_and_each_rule_has_both_kinds(void **state)
{
    (void)state;
    bool seen_firing[MAX_RULES + 1] = {0}, seen_quiet[MAX_RULES + 1] = {0}, passed = true;
    glob_t files;
    assert_int_equal(glob(CASES "/*.plans", 0, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) passed &= run_file(files.gl_pathv[i], seen_firing, seen_quiet);
    globfree(&files);
    for (size_t i = 0; nj_logical_rewrite(i); i++) {
        if (seen_firing[i] && seen_quiet[i]) continue;
        print_error("no case has %s=%s\n", seen_firing[i] ? "never" : "fires", nj_logical_rewrite(i)->name);
        passed = false;
    }
    assert_true(passed);
}

static void plans_the_same_whatever_the_order_of_literals(void **state)
{
    (void)state;
    static const char *const literals[] = {"p(x, y)", "p(y, z + 1)", "!e(z, x * 2)", "e(z, w), w = v"};
    outcome first = {0};
    for (unsigned turn = 0; turn < 2 * NJ_COUNT(literals); turn++) {
        nj_text text = {0};
        CHECK(nj_text_format(&test_cx, &text, ".decl e, p(a: number, b: number) .input e, p .output p p(x, v) :- "));
        for (unsigned i = 0; i < 4; i++)
            CHECK(nj_text_format(&test_cx, &text, "%s%s", literals[(turn + (turn < 4 ? i : 3 - i)) % 4],
                                 i < 3 ? ", " : "."));
        outcome o = {0};
        CHECK(plan(&(plan_case){.program = text.items, .program_bytes = text.count}, 0, turn ? &o : &first));
        if (turn) assert_string_equal(o.text.items, first.text.items);
        NJ_VEC_CLEAR(&test_cx, o.text);
        NJ_VEC_CLEAR(&test_cx, text);
    }
    NJ_VEC_CLEAR(&test_cx, first.text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(plans_the_cases_and_each_rule_has_both_kinds),
                                       cmocka_unit_test(plans_the_same_whatever_the_order_of_literals)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
