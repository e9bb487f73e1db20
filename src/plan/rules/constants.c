/* Does once what needs no row. */
#include "plan/rules/formula.h"
#include "plan/rules/rules.h"

static bool are_constants(const nj_node *node, uint32_t first)
{
    while (first < node->count && node->children[first]->op == NJ_CONST) first++;
    return first == node->count;
}

/* Columns of one row each, for the constants from `first` on. */
static const nj_key *const *as_columns(nj_rewriter *w, const nj_node *node, uint32_t first)
{
    const nj_key **columns = NJ_NEW_ARRAY(w->scratch, const nj_key *, node->count);
    for (uint32_t i = first; columns && i < node->count; i++) columns[i - first] = &node->children[i]->arg;
    return columns;
}

static bool is_constant_call(const nj_node *const *bound)
{
    return bound[0]->arg < NJ_FN_FIRST_FUNCTOR && are_constants(bound[0], 0);
}

static nj_status fold_call(nj_rewriter *w, const nj_node *const *bound, const nj_node **out)
{
    nj_program *program = w->program;
    if (program->uses_ord && bound[0]->kind == NJ_SYMBOL) return NJ_OK; /* it would be numbered with the text's */
    const nj_key *const *arguments = as_columns(w, bound[0], 0);
    if (!arguments) return NJ_NOMEM;
    nj_call call = nj_program_call(program, bound[0]);
    nj_key result = 0;
    bool undefined = false;
    nj_status rc = nj_call_apply(program->arena.cx, program->values, &call, arguments, 1, &result, &undefined);
    if (rc == NJ_OK && !undefined) *out = nj_const(&program->algebra, bound[0]->kind, result);
    return rc == NJ_INVALID ? NJ_OK : rc; /* a failure counts only if a row reaches the call */
}

const nj_rewrite nj_fold_calls = {.name = "fold-calls",
                                  .reason = "a built-in function of constants is a constant",
                                  .pattern = "(Call)",
                                  .apply = fold_call,
                                  .optional = true,
                                  .when = is_constant_call};

static bool is_constant_record(const nj_node *const *bound)
{
    return bound[0]->arg == NJ_LOGIC_RECORD && are_constants(bound[0], 1);
}

static nj_status fold_record(nj_rewriter *w, const nj_node *const *bound, const nj_node **out)
{
    nj_program *program = w->program;
    if (program->uses_ord) return NJ_OK;
    const nj_key *const *fields = as_columns(w, bound[0], 1);
    if (!fields) return NJ_NOMEM;
    nj_key record = 0;
    NJ_TRY(nj_records_intern(program->arena.cx, program->values, bound[0]->count - 1, fields, 1, &record));
    *out = NJ_MAKE(w, NJ_COMPARE, NJ_EQ, bound[1], nj_const(&program->algebra, NJ_RECORD, record));
    return NJ_OK;
}

const nj_rewrite nj_fold_records = {.name = "fold-records",
                                    .reason = "a record of constants is a constant",
                                    .pattern = "(Logic _)",
                                    .apply = fold_record,
                                    .optional = true,
                                    .when = is_constant_record};

bool nj_comparison_is_decided(const nj_node *literal, bool *holds)
{
    if (literal->op != NJ_COMPARE) return false;
    const nj_node *left = literal->children[0], *right = literal->children[1];
    if (!are_constants(literal, 0) && (left != right || left->op != NJ_VAR)) return false;
    nj_key a = left->arg, b = right->arg;
    *holds = (const bool[]){[NJ_EQ] = a == b, [NJ_NE] = a != b,  [NJ_LT] = (a < b),
                            [NJ_LE] = a <= b, [NJ_GT] = (a > b), [NJ_GE] = a >= b}[literal->arg];
    return true;
}

static bool is_true(const nj_node *const *bound)
{
    bool holds = false;
    return nj_comparison_is_decided(bound[0], &holds) && holds;
}

static nj_status drop_true_comparison(nj_rewriter *w, const nj_node *const *bound, const nj_node **out)
{
    (void)bound;
    *out = nj_and(w, &(nj_nodes){0});
    return NJ_OK;
}

const nj_rewrite nj_drop_true_comparisons = {.name = "drop-true-comparisons",
                                             .reason = "a comparison that always holds filters nothing",
                                             .pattern = "(Compare)",
                                             .apply = drop_true_comparison,
                                             .optional = true,
                                             .when = is_true};
