/* The executor solves :range, :plus and :times for one term at a time, as if the others were unrelated to it. This
 * restates those with a wildcard or a repeated variable, so that they too are solved wherever that is finite. */
#include "plan/logic.h"
#include "datalog/resolver.h"

/* As the constructors of items do, these give NULL if memory runs out or a part is NULL. */

static nj_item *constant(nj_rule *rule, const nj_item *logic, const char *digits)
{
    nj_syntax shape = {.form = NJ_SYN_NUMBER, .span = logic->syntax->span, .text = digits};
    const nj_syntax *syntax = nj_arena_copy(rule->arena, &shape, sizeof shape);
    return syntax ? nj_item_new(rule, NJ_SYN_NUMBER, 0, syntax, NULL, 0) : NULL;
}

static int builtin_of(nj_function function)
{
    int index = 0;
    while (nj_builtins[index].form != NJ_SYN_CALL || nj_builtins[index].function != (int)function) index++;
    return index;
}

#define CALL(function, ...) NJ_ITEM(rule, NJ_SYN_CALL, builtin_of(function), logic->syntax, __VA_ARGS__)
#define FORMULA(form, arg, ...) NJ_ITEM(rule, form, arg, logic->syntax, __VA_ARGS__)
#define CONSTANT(digits) constant(rule, logic, digits)

static bool is_wildcard(const nj_item *term)
{
    return term && term->form == NJ_SYN_WILDCARD;
}

static void fill_range(nj_rule *rule, nj_item *logic)
{
    nj_item **t = logic->children;
    if (is_wildcard(t[1]) && !is_wildcard(t[0])) t[1] = t[0];
    if (is_wildcard(t[1])) t[1] = is_wildcard(t[2]) ? CONSTANT("0") : CALL(NJ_FN_SUBTRACT, t[2], CONSTANT("1"));
    if (is_wildcard(t[0])) t[0] = t[1];
    if (is_wildcard(t[2])) t[2] = CALL(NJ_FN_ADD, t[1], CONSTANT("1"));
}

static void fill_arithmetic(nj_rule *rule, nj_item *logic)
{
    nj_item **t = logic->children;
    bool is_sum = logic->arg == NJ_LOGIC_PLUS;
    for (int i = 0; i < 2; i++) {
        nj_item *other = t[!i];
        if (!is_wildcard(t[i])) continue;
        if (is_wildcard(other) || is_wildcard(t[2]))
            t[i] = CONSTANT(is_sum ? "0" : "1");
        else if (is_sum)
            t[i] = CALL(NJ_FN_SUBTRACT, t[2], other);
        else /* by 1 in place of 0 */
            t[i] = CALL(NJ_FN_DIVIDE, t[2], CALL(NJ_FN_ADD, other, CALL(NJ_FN_LOGICAL_NOT, other)));
    }
    if (is_wildcard(t[2])) t[2] = CALL(is_sum ? NJ_FN_ADD : NJ_FN_MULTIPLY, t[0], t[1]);
}

/* Where that term wraps there is no solution, and the relation, which does not wrap, says so. */
nj_status nj_fill_wildcards(nj_rule *rule, nj_item *logic)
{
    (logic->arg == NJ_LOGIC_RANGE ? fill_range : fill_arithmetic)(rule, logic);
    return logic->children[0] && logic->children[1] && logic->children[2] ? NJ_OK : NJ_NOMEM;
}

static bool are_one_variable(const nj_item *a, const nj_item *b)
{
    return a->form == NJ_SYN_VARIABLE && b->form == NJ_SYN_VARIABLE && a->variable == b->variable;
}

/* What follows for `x` from `x * x = square`. */
static nj_item *roots(nj_rule *rule, const nj_item *logic, nj_item *x, nj_item *square)
{
    nj_item *root = CALL(NJ_FN_SQUARE_ROOT, square);
    return FORMULA(NJ_SYN_OR, 0, FORMULA(NJ_SYN_COMPARE, NJ_EQ, x, root),
                   FORMULA(NJ_SYN_COMPARE, NJ_EQ, x, CALL(NJ_FN_SUBTRACT, CONSTANT("0"), root)));
}

/* What follows for `x` from its being the last term and one of the first two, of which `other` is the other. */
static nj_item *fixed_points(nj_rule *rule, const nj_item *logic, nj_item *x, nj_item *other)
{
    if (logic->arg == NJ_LOGIC_RANGE) return FORMULA(NJ_SYN_LOGIC, NJ_LOGIC_TIMES, x, CONSTANT("0"), CONSTANT("1"));
    if (are_one_variable(x, other)) return FORMULA(NJ_SYN_LOGIC, NJ_LOGIC_RANGE, CONSTANT("0"), x, CONSTANT("2"));
    if (logic->arg == NJ_LOGIC_PLUS) return FORMULA(NJ_SYN_LOGIC, NJ_LOGIC_TIMES, x, CONSTANT("0"), other);
    return FORMULA(NJ_SYN_LOGIC, NJ_LOGIC_TIMES, x, CALL(NJ_FN_SUBTRACT, other, CONSTANT("1")), CONSTANT("0"));
}

nj_item *nj_with_consequence(nj_rule *rule, nj_item *logic)
{
    nj_item *const *t = logic->children;
    for (int i = 0; i < 2; i++)
        if (are_one_variable(t[i], t[2])) return FORMULA(NJ_SYN_AND, 0, logic, fixed_points(rule, logic, t[2], t[!i]));
    if (!are_one_variable(t[0], t[1]) || logic->arg == NJ_LOGIC_RANGE) return logic;
    if (logic->arg == NJ_LOGIC_TIMES) return FORMULA(NJ_SYN_AND, 0, logic, roots(rule, logic, t[0], t[2]));
    return FORMULA(NJ_SYN_AND, 0, logic, FORMULA(NJ_SYN_LOGIC, NJ_LOGIC_TIMES, CONSTANT("2"), t[0], t[2]));
}
