/* Does once what needs no row. */
#include "plan/planner.h"
#include "plan/rules/formula.h"
#include "plan/rules/rules.h"

static bool are_constants(const nj_node *node, uint32_t first)
{
    while (first < node->count && node->children[first]->op == NJ_CONST) first++;
    return first == node->count;
}

static nj_status evaluate(nj_rewriter *w, const nj_node *term, nj_key *out, bool *undefined);

/* Gives the children from `first` on as columns of one row. */
static nj_status evaluate_children(nj_rewriter *w, const nj_node *node, uint32_t first, const nj_key ***out,
                                   bool *undefined)
{
    nj_key *keys = NJ_NEW_ARRAY(w->scratch, nj_key, node->count);
    const nj_key **columns = *out = NJ_NEW_ARRAY(w->scratch, const nj_key *, node->count);
    if (!keys || !columns) return NJ_NOMEM;
    for (uint32_t i = first; i < node->count && !*undefined; i++) {
        NJ_TRY(evaluate(w, node->children[i], &keys[i], undefined));
        columns[i - first] = &keys[i];
    }
    return NJ_OK;
}

/* Sets `*undefined` if the term has to wait for a row: it is not constant, it fails, or it makes a value that `ord`
 * would then number with those of the program's text. A RECORD literal stands for its record. */
static nj_status evaluate(nj_rewriter *w, const nj_node *term, nj_key *out, bool *undefined)
{
    nj_program *program = w->program;
    bool is_record = term->op == NJ_PACK || term->op == NJ_LOGIC;
    *out = term->arg;
    if (term->op == NJ_CONST) return NJ_OK;
    *undefined |= !is_record && (term->op != NJ_CALL || term->arg >= NJ_FN_FIRST_FUNCTOR);
    *undefined |= program->uses_ord && (is_record || term->kind == NJ_SYMBOL);

    const nj_key **parts = NULL;
    uint32_t first = term->op == NJ_LOGIC;
    NJ_TRY(evaluate_children(w, term, first, &parts, undefined));
    if (*undefined) return NJ_OK;
    if (is_record) return nj_records_intern(program->arena.cx, program->values, term->count - first, parts, 1, out);
    nj_call call = nj_program_call(program, term);
    nj_status rc = nj_call_apply(program->arena.cx, program->values, &call, parts, 1, out, undefined);
    *undefined |= rc == NJ_INVALID;
    return rc == NJ_INVALID ? NJ_OK : rc;
}

nj_status nj_evaluate_fact(nj_program *program, nj_arena *scratch, const nj_node *atom, nj_key *row, bool *is_row)
{
    const nj_key **columns = NULL;
    bool undefined = false;
    NJ_TRY(evaluate_children(&(nj_rewriter){.program = program, .scratch = scratch}, atom, 0, &columns, &undefined));
    for (uint32_t i = 0; !undefined && i < atom->count; i++) row[i] = *columns[i];
    *is_row = !undefined;
    return NJ_OK;
}

static nj_status store_fact(nj_rewriter *w, const nj_node *const *bound, const nj_node **out)
{
    nj_decl *decl = nj_decl_of(w, bound[1]);
    bool undefined = !decl->arity || decl->is_inline || decl->made_by || decl->choice_domains.count;
    undefined |= w->program->is_live && decl->is_hidden && !decl->is_asserted; /* it has only what rules give it */
    undefined |= w->program->uses_ord && decl->inputs.count; /* without rules, its file would be read sooner */
    const nj_key **columns = NULL;
    NJ_TRY(evaluate_children(w, bound[1], 0, &columns, &undefined));
    if (undefined) return NJ_OK;
    *out = nj_make(w, NJ_LIST, 0, &(nj_nodes){0});
    return nj_rows_append(w->program->arena.cx, &decl->facts, columns, 1);
}

const nj_rewrite nj_store_facts = {.name = "store-facts",
                                   .reason = "a fact with computed terms is a row, and needs no rule",
                                   .pattern = "(Rule (Atom) (And .))",
                                   .apply = store_fact,
                                   .optional = true};

static bool is_constant_call(const nj_node *const *bound)
{
    return are_constants(bound[0], 0);
}

static nj_status fold_call(nj_rewriter *w, const nj_node *const *bound, const nj_node **out)
{
    nj_key result = 0;
    bool undefined = false;
    NJ_TRY(evaluate(w, bound[0], &result, &undefined));
    if (!undefined) *out = nj_const(NJ_ALGEBRA(w), bound[0]->kind, result);
    return NJ_OK;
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
    nj_key record = 0;
    bool undefined = false;
    NJ_TRY(evaluate(w, bound[0], &record, &undefined));
    if (!undefined) *out = NJ_MAKE(w, NJ_COMPARE, NJ_EQ, bound[1], nj_const(NJ_ALGEBRA(w), NJ_RECORD, record));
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
    *holds = nj_keys_compare((nj_comparison)literal->arg, left->arg, right->arg);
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
