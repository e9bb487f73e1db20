#include "plan/planner.h"

#include "plan/cost_rules.h"
#include "plan/rules/rules.h"
#include "plan/upkeep.h"
#include "plan/verify.h"

#include <assert.h>
#include <stdio.h>

// clang-format off
/* Each rule works on the LIST of all rules or strata. */
#define WHOLE_PROGRAM(rule) \
    NJ_MATCH_ORDER(NJ_ROOT_ONLY), NJ_MATCH_LIMIT(1), NJ_RULES(rule), NJ_MATCH_ORDER(NJ_TOP_DOWN), NJ_MATCH_LIMIT(0)

#define PUSH_NEGATIONS &nj_cancel_negations, &nj_negate_comparison, &nj_push_negation, &nj_merge_disjunctions

#define REMOVE_DISJUNCTIONS \
    NJ_RULES(&nj_substitute_equalities, &nj_combine_bounds, &nj_name_disjunction, &nj_split_disjunction, \
             &nj_split_negation, &nj_unify_records, &nj_sort_literals), \
    WHOLE_PROGRAM(&nj_splice_rules)

/* A subquery that needs the result of another waits for the next pass. */
static const nj_instruction name_subqueries[] = {WHOLE_PROGRAM(&nj_name_subqueries), REMOVE_DISJUNCTIONS};

static const nj_instruction storing[] = {
    NJ_RULES(&nj_lower_subsumption, &nj_store_facts),
    WHOLE_PROGRAM(&nj_splice_rules),
};

static const nj_instruction asserting[] = {WHOLE_PROGRAM(&nj_separate_assertions)};

static const nj_instruction simplifying[] = {
    WHOLE_PROGRAM(&nj_remove_dead_rules),

    /* Literals are sorted first so that the names made below do not depend on the order of writing. */
    NJ_RULES(PUSH_NEGATIONS, &nj_sort_literals),
    WHOLE_PROGRAM(&nj_inline_relations),
    NJ_RULES(PUSH_NEGATIONS, &nj_open_negation),
    NJ_RULES(&nj_flatten_terms),
    WHOLE_PROGRAM(&nj_partition_eqrels),
    REMOVE_DISJUNCTIONS,
    WHOLE_PROGRAM(&nj_track_extremes),
    WHOLE_PROGRAM(&nj_inline_relations),
    NJ_SUBPROGRAM(name_subqueries),
    WHOLE_PROGRAM(&nj_remove_impossible_rules),
    WHOLE_PROGRAM(&nj_remove_dead_rules),

    /* These optional rules come after all that decides which files are read and which relations share their rounds. */
    NJ_RULES(&nj_fold_calls, &nj_fold_records, &nj_negate_comparison, &nj_drop_true_comparisons,
             &nj_substitute_equalities, &nj_sort_literals),
};

static const nj_instruction keeping[] = {
    WHOLE_PROGRAM(&nj_keep_subqueries),
    REMOVE_DISJUNCTIONS,
    WHOLE_PROGRAM(&nj_remove_dead_rules),
    WHOLE_PROGRAM(&nj_keep_join_keys),
    WHOLE_PROGRAM(&nj_remember_calls),
};

static const nj_instruction stratifying[] = {
    WHOLE_PROGRAM(&nj_linearize_closure),
    WHOLE_PROGRAM(&nj_remove_copies),
    WHOLE_PROGRAM(&nj_push_demand),
    WHOLE_PROGRAM(&nj_unite_by_key),

    NJ_RULES(&nj_sort_literals),
    WHOLE_PROGRAM(&nj_stratify),
};

#define CLOSE_RULES \
    NJ_RULES(&nj_decorrelate), NJ_RULES(&nj_solve_bounds), NJ_RULES(&nj_solve_equalities), \
    NJ_RULES(&nj_introduce_wildcards, &nj_sort_literals)

static const nj_instruction closing[] = {
    NJ_RULES(&nj_expand_deltas),
    CLOSE_RULES,
    WHOLE_PROGRAM(&nj_prune_input_columns),
    NJ_RULES(&nj_count_shared, &nj_sort_literals),
};

static const nj_instruction upkeep[] = {WHOLE_PROGRAM(&nj_derive_upkeep), CLOSE_RULES};

typedef struct phase {
    const nj_instruction *steps;
    size_t count;
    bool is_live; /* batch programs skip it */
} phase;

#define PHASE(steps, is_live) {steps, NJ_COUNT(steps), is_live}

static const phase phases[] = {
    PHASE(storing, false), PHASE(asserting, true), PHASE(simplifying, false), PHASE(keeping, true),
    PHASE(stratifying, false), PHASE(closing, false),
};
// clang-format on

typedef struct catalog {
    const nj_rewrite *rules[64];
    size_t count;
} catalog;

static void add_to_catalog(catalog *c, const nj_instruction *first, size_t count)
{
    for (const nj_instruction *step = first; step < first + count; step++) {
        if (step->opcode == NJ_DO_SUBPROGRAM) add_to_catalog(c, step->steps, step->value);
        for (size_t i = 0; step->opcode == NJ_DO_GROUP && i < step->value; i++) {
            size_t at = 0;
            while (at < c->count && c->rules[at] != step->rules[i]) at++;
            assert(at < NJ_COUNT(c->rules));
            if (at == c->count) c->rules[c->count++] = step->rules[i];
        }
    }
}

static catalog make_catalog(bool with_cost_rules)
{
    catalog c = {0};
    for (const phase *p = phases; p < phases + NJ_COUNT(phases); p++) add_to_catalog(&c, p->steps, p->count);
    add_to_catalog(&c, upkeep, NJ_COUNT(upkeep));
    for (const nj_rewrite *const *rule = nj_cost_rewrites; with_cost_rules && *rule; rule++)
        add_to_catalog(&c, &(nj_instruction){NJ_DO_GROUP, 1, rule, NULL}, 1);
    return c;
}

const nj_rewrite *nj_logical_rewrite(size_t index)
{
    catalog c = make_catalog(false);
    return index < c.count ? c.rules[index] : NULL;
}

const nj_rewrite *nj_switchable_rewrite(size_t index)
{
    catalog c = make_catalog(true);
    for (size_t i = 0; i < c.count; i++)
        if (c.rules[i]->optional && !index--) return c.rules[i];
    return NULL;
}

static nj_status check_may_disable(nj_ctx *cx, const catalog *c, const char *name, int length)
{
    const char *fault = "there is no rewrite named";
    for (size_t i = 0; i < c->count; i++) {
        if (strncmp(c->rules[i]->name, name, (size_t)length) != 0 || c->rules[i]->name[length]) continue;
        if (c->rules[i]->optional) return NJ_OK;
        fault = "no program can run without the rewrite";
    }
    nj_fail(cx, NJ_INVALID, "bad-option", "%s \"%.*s\"", fault, length, name);
    char names[sizeof cx->error.hint] = "all";
    for (size_t i = 0, used = 0; i < c->count && (used = strlen(names)) < sizeof names; i++)
        if (c->rules[i]->optional) snprintf(names + used, sizeof names - used, ", %s", c->rules[i]->name);
    return nj_hint(cx, "Choose from %s.", names);
}

static nj_status check_disabled(nj_ctx *cx, const char *names)
{
    catalog c = make_catalog(true);
    for (const char *at = names; *at; at += *at == ',') {
        int length = (int)strcspn(at, ",");
        if (length != 3 || strncmp(at, "all", 3) != 0) NJ_TRY(check_may_disable(cx, &c, at, length));
        at += length;
    }
    return NJ_OK;
}

static nj_status list_children(nj_program *program, const nj_node *list, nj_nodes *out)
{
    for (uint32_t i = 0; i < list->count; i++) NJ_TRY(NJ_ARENA_PUSH(&program->arena, *out, list->children[i]));
    return NJ_OK;
}

static nj_status check_normal_form(const nj_rewriter *rewriter, const nj_node *plan)
{
    const char *fault = rewriter->verify ? nj_verify_normal_form(plan) : NULL;
    return fault ? nj_fail(rewriter->program->arena.cx, NJ_INVALID, "bad-rewrite", "the rewrites left %s", fault)
                 : NJ_OK;
}

nj_status nj_plan_program(nj_rewriter *rewriter)
{
    nj_program *program = rewriter->program;
    if (rewriter->disabled) NJ_TRY(check_disabled(program->arena.cx, rewriter->disabled));
#ifndef NDEBUG
    rewriter->verify = nj_verify;
#endif
    const nj_node *plan = nj_node_of(&program->algebra, NJ_LIST, 0, &program->rules);
    for (const phase *p = phases; p < phases + NJ_COUNT(phases); p++) {
        if (p->steps == closing && program->is_live) NJ_TRY(list_children(program, plan, &program->plain_strata));
        if (program->is_live || !p->is_live) NJ_TRY(nj_rewrite_program(rewriter, p->steps, p->count, &plan));
    }
    NJ_TRY(check_normal_form(rewriter, plan));
    return list_children(program, plan, &program->strata);
}

nj_status nj_plan_upkeep(nj_rewriter *rewriter, size_t index, const nj_node **out)
{
    const nj_node *plan = rewriter->program->plain_strata.items[index];
    NJ_TRY(nj_rewrite_program(rewriter, upkeep, NJ_COUNT(upkeep), &plan));
    NJ_TRY(check_normal_form(rewriter, plan));
    *out = plan;
    return NJ_OK;
}
