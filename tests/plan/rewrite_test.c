/* The rewrite engine, on trees of coloured nodes. */
#include "plan/rewrite.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { COLORED = NJ_FIRST_USER_OP, RULED, LEAF };
enum { NONE = 0, RED = NJ_FIRST_USER_TRAIT, GREEN = RED << 1, BLUE = RED << 2 };

typedef struct fixture {
    nj_host host;
    nj_ctx cx;
    nj_program program;
    nj_rewriter rewriter;
    unsigned firings, refusals;
    nj_text trace;
} fixture;

static void count_attempt(void *user, const nj_rewrite *rule, const nj_node *before, const nj_node *after)
{
    (void)rule;
    fixture *f = user;
    ++*(before == after ? &f->refusals : &f->firings);
}

static int set_up(void **state)
{
    static const char *const ops[] = {"Colored", "Ruled", "Leaf", NULL}, *const traits[] = {"Red", "Green", "Blue",
                                                                                            NULL};
    fixture *f = *state = test_calloc(1, sizeof *f);
    f->cx.host = &f->host;
    nj_program_init(&f->cx, &f->program, NULL);
    f->rewriter =
        (nj_rewriter){.program = &f->program, .user = f, .listener = {count_attempt, f}, .vocabulary = {ops, traits}};
    return 0;
}

static int tear_down(void **state)
{
    fixture *f = *state;
    NJ_VEC_CLEAR(&f->cx, f->trace);
    nj_program_clear(&f->program);
    assert_int_equal(f->host.live_bytes, 0);
    test_free(f);
    return 0;
}

static const nj_node *make(fixture *f, int op, uint32_t color, const nj_node *child)
{
    return nj_node_like(&f->program.algebra, &(nj_node){.op = (nj_op)op, .traits = color}, &child, child != NULL);
}

static const nj_node *leaf(fixture *f)
{
    return make(f, LEAF, BLUE, NULL);
}

static const nj_node *chain(fixture *f, uint32_t top, uint32_t middle, uint32_t bottom)
{
    return make(f, COLORED, top, make(f, COLORED, middle, make(f, COLORED, bottom, leaf(f))));
}

static const nj_node *red_green_blue(fixture *f)
{
    return make(f, COLORED, RED, make(f, COLORED, GREEN, leaf(f)));
}

#define ACTION(name, result)                                                                       \
    static nj_status name(nj_rewriter *rewriter, const nj_node *const *bound, const nj_node **out) \
    {                                                                                              \
        fixture *f = rewriter->user;                                                               \
        const nj_node *child = bound[0]->count ? bound[0]->children[0] : NULL;                     \
        (void)f, (void)child;                                                                      \
        *out = (result);                                                                           \
        return NJ_OK;                                                                              \
    }

ACTION(move_up, make(f, RULED, GREEN, make(f, COLORED, NONE, child)))
ACTION(move_down, make(f, COLORED, NONE, make(f, RULED, GREEN, child)))
ACTION(replace, make(f, RULED, NONE, child))
ACTION(add_parent, make(f, RULED, NONE, bound[0]))
ACTION(add_child, nj_node_like(&f->program.algebra, bound[0], (const nj_node *[]){make(f, RULED, NONE, child)}, 1))
ACTION(paint_red, make(f, COLORED, RED, child))
ACTION(paint_green, make(f, COLORED, GREEN, child))
ACTION(paint_blue, make(f, COLORED, BLUE, child))
ACTION(take_last_operand, bound[2])
ACTION(decline, bound[0])

#define RULE(rule_name, rule_pattern, ...) \
    (&(const nj_rewrite){.name = (rule_name), .reason = "a test", .pattern = (rule_pattern), .apply = __VA_ARGS__})
#define ON_GREEN(action, ...) RULE(#action, "(Colored +Green)", action, __VA_ARGS__)

static const nj_rewrite *const green_to_red = ON_GREEN(paint_red, .optional = true);
static const nj_rewrite *const red_to_blue = RULE("paint_blue", "(Colored +Red)", paint_blue);

#define RUN(f, tree, ...) \
    run(f, tree, (const nj_instruction[]){__VA_ARGS__}, NJ_COUNT(((const nj_instruction[]){__VA_ARGS__})))

/* NULL on failure. */
static const nj_node *run(fixture *f, const nj_node *tree, const nj_instruction *steps, size_t count)
{
    f->firings = f->refusals = 0;
    return nj_rewrite_program(&f->rewriter, steps, count, &tree) == NJ_OK ? tree : NULL;
}

static void adds_a_parent(void **state)
{
    fixture *f = *state;
    assert_ptr_equal(RUN(f, red_green_blue(f), NJ_RULES(ON_GREEN(move_up, ))),
                     make(f, COLORED, RED, make(f, RULED, GREEN, make(f, COLORED, NONE, leaf(f)))));
}

static void adds_a_child_or_replaces(void **state)
{
    fixture *f = *state;
    assert_ptr_equal(RUN(f, red_green_blue(f), NJ_RULES(ON_GREEN(move_down, ))),
                     make(f, COLORED, RED, make(f, COLORED, NONE, make(f, RULED, GREEN, leaf(f)))));
    assert_ptr_equal(RUN(f, red_green_blue(f), NJ_RULES(ON_GREEN(replace, ))),
                     make(f, COLORED, RED, make(f, RULED, NONE, leaf(f))));
}

static void fires_once_or_runs_out_of_fuel(void **state)
{
    fixture *f = *state;
    assert_ptr_equal(RUN(f, red_green_blue(f), NJ_RULES(ON_GREEN(add_parent, .once = true))),
                     make(f, COLORED, RED, make(f, RULED, NONE, make(f, COLORED, GREEN, leaf(f)))));
    assert_int_equal(f->firings, 1);
    assert_ptr_equal(RUN(f, red_green_blue(f), NJ_RULES(ON_GREEN(add_child, .once = true))),
                     make(f, COLORED, RED, make(f, COLORED, GREEN, make(f, RULED, NONE, leaf(f)))));
    assert_int_equal(f->firings, 1);

    assert_null(RUN(f, red_green_blue(f), NJ_RULES(ON_GREEN(add_parent, ))));
    assert_non_null(strstr(f->cx.error.message, "add_parent"));
    assert_null(RUN(f, red_green_blue(f), NJ_RULES(ON_GREEN(add_child, ))));
    assert_string_equal(f->cx.error.code, "endless-rewrites");
    assert_non_null(strstr(f->cx.error.message, "add_child"));
}

static void follows_the_order_up_to_the_limit(void **state)
{
    fixture *f = *state;
    const nj_node *greens = chain(f, GREEN, GREEN, GREEN);
    assert_ptr_equal(RUN(f, greens, NJ_MATCH_LIMIT(1), NJ_RULES(green_to_red)), chain(f, RED, GREEN, GREEN));
    assert_ptr_equal(RUN(f, greens, NJ_MATCH_LIMIT(1), NJ_MATCH_ORDER(NJ_BOTTOM_UP), NJ_RULES(green_to_red)),
                     chain(f, GREEN, GREEN, RED));
    assert_ptr_equal(RUN(f, greens, NJ_MATCH_LIMIT(1), NJ_RULES(green_to_red), NJ_RULES(green_to_red)),
                     chain(f, RED, RED, GREEN));
    assert_ptr_equal(RUN(f, greens, NJ_MATCH_ORDER(NJ_ROOT_ONLY), NJ_RULES(green_to_red)), chain(f, RED, GREEN, GREEN));
    assert_ptr_equal(RUN(f, greens, NJ_MATCH_ORDER(NJ_BOTTOM_UP), NJ_RULES(green_to_red, red_to_blue)),
                     chain(f, BLUE, BLUE, BLUE));
}

static void shares_a_fixpoint_in_groups_and_subprograms(void **state)
{
    fixture *f = *state;
    const nj_node *green = make(f, COLORED, GREEN, leaf(f)), *blue = make(f, COLORED, BLUE, leaf(f));
    const nj_instruction sequence[] = {NJ_RULES(red_to_blue), NJ_RULES(green_to_red)};
    assert_ptr_equal(run(f, green, sequence, 2), make(f, COLORED, RED, leaf(f)));
    assert_ptr_equal(RUN(f, green, NJ_RULES(red_to_blue, green_to_red)), blue);
    assert_ptr_equal(RUN(f, green, NJ_SUBPROGRAM(sequence)), blue);

    nj_algebra *algebra = &f->program.algebra;
    assert_ptr_equal(RUN(f, NJ_NODE(algebra, NJ_LIST, 0, green, make(f, RULED, NONE, green)), NJ_SUBPROGRAM(sequence)),
                     NJ_NODE(algebra, NJ_LIST, 0, blue, make(f, RULED, NONE, blue)));
    assert_int_equal(f->firings, 2);
}

static void keeps_limits_inside_subprograms(void **state)
{
    fixture *f = *state;
    const nj_instruction one_at_a_time[] = {NJ_MATCH_LIMIT(1), NJ_RULES(green_to_red)};
    assert_ptr_equal(RUN(f, chain(f, GREEN, GREEN, GREEN), NJ_SUBPROGRAM(one_at_a_time), NJ_RULES(red_to_blue)),
                     chain(f, BLUE, BLUE, BLUE));
    const nj_instruction growing[] = {NJ_MATCH_LIMIT(1), NJ_RULES(ON_GREEN(add_child, ))};
    assert_null(RUN(f, red_green_blue(f), NJ_SUBPROGRAM(growing)));
    assert_string_equal(f->cx.error.code, "endless-rewrites");
}

static void tries_a_parent_again_when_its_child_changes(void **state)
{
    fixture *f = *state;
    const nj_rewrite *two_reds = RULE("two_reds", "(Colored +Red (Colored +Red _))", take_last_operand);
    assert_ptr_equal(RUN(f, red_green_blue(f), NJ_RULES(two_reds, green_to_red)), leaf(f));
}

static bool never(const nj_node *const *bound)
{
    return bound[0] == NULL;
}

static void matches_operands(void **state)
{
    fixture *f = *state;
    static const struct {
        const char *pattern;
        unsigned matches;
    } cases[] = {{"_", 3},        {"(Colored|Leaf)", 3},         {"(Colored -Red)", 1}, {"(Colored|Leaf .)", 1},
                 {"(Leaf _)", 0}, {"(Colored (Leaf +Blue))", 1}, {"(Colored _ _)", 0},  {"(Colored +Red +Green)", 0}};
    for (size_t i = 0; i < NJ_COUNT(cases); i++) {
        const nj_node *tree = red_green_blue(f);
        assert_ptr_equal(RUN(f, tree, NJ_RULES(RULE("count", cases[i].pattern, decline, .once = true))), tree);
        assert_int_equal(f->refusals, cases[i].matches);
    }
    assert_ptr_equal(RUN(f, red_green_blue(f), NJ_RULES(ON_GREEN(paint_red, .when = never))), red_green_blue(f));

    static const char *const wrong[] = {"", "(Colored", "(Colour)", "(Colored +Pink)", "(Colored) _", "Colored"};
    for (size_t i = 0; i < NJ_COUNT(wrong); i++) {
        assert_null(RUN(f, leaf(f), NJ_RULES(RULE("wrong", wrong[i], decline))));
        assert_string_equal(f->cx.error.code, "bad-pattern");
    }
}

static void disables_only_optional_rules(void **state)
{
    fixture *f = *state;
    static const char *const off[] = {"all", "paint_red", "other,paint_red,paint_blue"};
    for (size_t i = 0; i < NJ_COUNT(off); i++) {
        f->rewriter.disabled = off[i];
        assert_ptr_equal(RUN(f, chain(f, RED, GREEN, NONE), NJ_RULES(green_to_red, red_to_blue)),
                         chain(f, BLUE, GREEN, NONE));
    }
    f->rewriter.disabled = "paint,paint_reddish";
    assert_true(nj_rewrite_is_enabled(&f->rewriter, green_to_red));
}

static void keep_text(void *user, const char *text, size_t length)
{
    fixture *f = user;
    assert_int_equal(nj_text_append(&f->cx, &f->trace, text, length), NJ_OK);
}

static const char *refuse_green(const nj_program *program, const nj_node *node)
{
    (void)program;
    return node->traits & GREEN ? "a green node" : NULL;
}

static void traces_and_verifies(void **state)
{
    fixture *f = *state;
    f->rewriter.trace = (nj_printer){keep_text, f};
    f->rewriter.verify = refuse_green;
    assert_non_null(RUN(f, red_green_blue(f), NJ_RULES(ON_GREEN(replace, ))));
    assert_string_equal(f->trace.items, "replace: a test\n  - Op0(Op2())\n  + Op1(Op2())\n");
    assert_null(RUN(f, red_green_blue(f), NJ_RULES(RULE("paint", "(Colored +Red)", paint_green))));
    assert_string_equal(f->cx.error.message, "the rewrite paint made a green node");
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(adds_a_parent),
        TEST(adds_a_child_or_replaces),
        TEST(fires_once_or_runs_out_of_fuel),
        TEST(follows_the_order_up_to_the_limit),
        TEST(shares_a_fixpoint_in_groups_and_subprograms),
        TEST(keeps_limits_inside_subprograms),
        TEST(tries_a_parent_again_when_its_child_changes),
        TEST(matches_operands),
        TEST(disables_only_optional_rules),
        TEST(traces_and_verifies),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
