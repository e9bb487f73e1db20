/* Shows the plans that a stratum ran with. Where a join had several, it shows the one that did the most work. */
#include "exec/engine.h"
#include "plan/print.h"

typedef struct explainer {
    nj_engine *engine;
    nj_ctx *cx;
    nj_text text;
} explainer;

static nj_status begin_line(explainer *e, unsigned depth, const char *words)
{
    return nj_text_format(e->cx, &e->text, "%s%*s%s", e->text.count ? "\n" : "", (int)(2 * depth), "", words);
}

static nj_status put_node(explainer *e, const nj_node *node)
{
    return nj_print_line(e->cx, e->engine->program, node, &e->text);
}

/* Writes the terms at the positions that `numbers` lists. */
static nj_status put_order(explainer *e, const char *before, const nj_node *const *terms, const nj_node *numbers)
{
    NJ_TRY(nj_text_format(e->cx, &e->text, "%s(", before));
    for (uint32_t i = 0; i < numbers->count; i++) {
        if (i) NJ_TRY(nj_text_append(e->cx, &e->text, ", ", 2));
        NJ_TRY(put_node(e, terms[numbers->children[i]->arg]));
    }
    return nj_text_append(e->cx, &e->text, ")", 1);
}

static nj_status put_join(explainer *e, const nj_join *join, unsigned depth);

static nj_status put_part(explainer *e, const nj_node *core, unsigned depth)
{
    const nj_part *part = nj_part_find(e->engine, core);
    if (core->op == NJ_NUMBERING) return put_part(e, core->children[1], depth);
    if (!nj_counts_shared(core)) return put_join(e, part ? part->join : NULL, depth);
    const nj_node *sides[2];
    nj_shared_sides(core, sides);
    NJ_TRY(begin_line(e, depth, "pairs that share at least "));
    NJ_TRY(put_node(e, core->children[5]->children[0]));
    NJ_TRY(put_part(e, sides[0], depth + 1));
    return put_part(e, sides[1], depth + 1);
}

static nj_status put_literal(explainer *e, const nj_node *node, unsigned depth)
{
    static const char *const aggregators[] = {"count", "sum", "min", "max", "mean", "fold"};
    if (node->op != NJ_ACCESS) {
        NJ_TRY(begin_line(e, depth, ""));
        return put_node(e, node);
    }
    const nj_node *literal = node->children[0], *core = nj_core_of(literal);
    nj_nodes terms = {0};
    NJ_TRY(nj_stored_terms(&e->engine->arena, &e->engine->program->algebra, core, &terms));
    NJ_TRY(begin_line(e, depth, core == literal ? "" : "!"));
    if (core->op == NJ_ATOM) NJ_TRY(put_node(e, core));
    const char *name = core->op == NJ_ATOM      ? ""
                       : core->op == NJ_PROJECT ? "project"
                       : core->op == NJ_GROUP   ? aggregators[core->arg]
                       : core->arg < 0          ? "autoinc"
                                                : "ord";
    NJ_TRY(nj_text_format(e->cx, &e->text, "%s", name));
    NJ_TRY(put_order(e, " by ", terms.items, node->children[1]));
    return core->op == NJ_ATOM ? NJ_OK : put_part(e, core, depth + 1);
}

static nj_status put_join(explainer *e, const nj_join *join, unsigned depth)
{
    const nj_plan *plan = NULL;
    for (size_t i = 0; join && i < join->plans.count; i++)
        if (!plan || join->plans.items[i].spent > plan->spent) plan = &join->plans.items[i];
    if (!plan) return begin_line(e, depth, "not run: an input is empty");
    if (plan->rest) return put_join(e, plan->rest, depth);
    const nj_node *vars = plan->node->children[1], *literals = plan->node->children[2];
    NJ_TRY(begin_line(e, depth, "join"));
    for (uint32_t i = 0; i < vars->count; i++) {
        bool is_set = plan->pipeline->ends_in_sets && i + 1 == vars->count;
        const char *name = nj_var_name(&e->engine->program->algebra, vars->children[i]);
        NJ_TRY(nj_text_format(e->cx, &e->text, is_set ? "%s {%s}" : "%s %s", i ? "," : "", name));
    }
    NJ_TRY(put_order(e, " into ", join->node->children[0]->children, plan->node->children[0]));
    for (uint32_t i = 0; i < literals->count; i++) NJ_TRY(put_literal(e, literals->children[i], depth + 1));
    return NJ_OK;
}

static nj_status put_flow(explainer *e, const nj_node *flow)
{
    NJ_TRY(begin_line(e, 2, "worklist carries {"));
    NJ_TRY(put_node(e, flow->children[0]->children[flow->arg]));
    NJ_TRY(nj_text_format(e->cx, &e->text, "} from "));
    NJ_TRY(put_node(e, flow->children[1]));
    for (uint32_t i = 0; i < flow->children[2]->count; i++) {
        NJ_TRY(begin_line(e, 3, "mask "));
        NJ_TRY(put_node(e, flow->children[2]->children[i]));
    }
    return put_part(e, flow->children[3], 3);
}

static nj_status put_stratum(explainer *e, const nj_node *stratum, nj_join *const *joins)
{
    const nj_node *ids = stratum->children[0];
    NJ_TRY(begin_line(e, 0, stratum->traits & NJ_RECURSIVE ? "recursive stratum" : "stratum"));
    for (uint32_t i = 0; i < ids->count; i++)
        NJ_TRY(nj_text_format(e->cx, &e->text, "%s %s", i ? "," : "",
                              e->engine->program->relations.items[ids->children[i]->arg]->name));
    for (uint32_t i = 1; i < stratum->count; i++) {
        const nj_node *rule = stratum->children[i];
        NJ_TRY(begin_line(e, 1, rule->op == NJ_RULE && rule->traits & NJ_REMOVES ? "remove " : ""));
        NJ_TRY(put_node(e, rule->children[0]));
        NJ_TRY(rule->op == NJ_FLOW ? put_flow(e, rule) : put_join(e, joins[i - 1], 2));
    }
    return begin_line(e, 0, "");
}

nj_status nj_explain_stratum(nj_engine *engine, const nj_node *stratum, nj_join *const *joins)
{
    explainer e = {engine, engine->cx, {0}};
    nj_status rc = put_stratum(&e, stratum, joins);
    if (rc == NJ_OK) engine->evaluation->explain.print(engine->evaluation->explain.user, e.text.items, e.text.count);
    NJ_VEC_CLEAR(e.cx, e.text);
    return rc;
}
