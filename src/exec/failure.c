/* A call without a result, such as a division by zero, only drops its row while rules run: a guard may yet come later
 * in the plan. Afterwards each call that failed is looked for again, beside every literal that does not depend on it.
 */
#include "exec/spread/spread.h"
#include "plan/print.h"
#include "value/sql/code.h"

typedef struct inquiry {
    nj_engine *engine;
    nj_arena arena;
    nj_nodes failed;
    const nj_node *rule;
    const nj_node *call;
    nj_nodes vars;
} inquiry;

/* Reads all of each relation, whatever its age; or in maintenance, for a delta, the rows that have changed. */
static const nj_node *ageless(inquiry *q, const nj_node *node)
{
    const nj_engine *engine = q->engine;
    if (!node->count && node->op != NJ_ATOM) return node;
    const nj_node **children = NJ_NEW_ARRAY(&q->arena, const nj_node *, node->count);
    if (!children) return NULL;
    for (uint32_t i = 0; i < node->count; i++) children[i] = ageless(q, node->children[i]);
    nj_node shape = *node;
    shape.traits &= ~(uint32_t)(engine->planning.maintains ? NJ_OLD : NJ_DELTA | NJ_OLD);
    if (shape.traits & NJ_DELTA && !(shape.traits & NJ_REMOVED)) shape.traits |= NJ_ADDED;
    return nj_node_like(&engine->program->algebra, &shape, children, node->count);
}

static nj_status describe_binding(const inquiry *q, nj_key *const *columns, nj_text *text)
{
    nj_ctx *cx = q->engine->cx;
    const nj_program *program = q->engine->program;
    nj_call call = nj_program_call(program, q->call);
    NJ_TRY(nj_text_format(cx, text, "%s in ", nj_call_failure(&call)));
    NJ_TRY(nj_print_line(cx, program, q->call, text));
    for (size_t i = 0; i < q->vars.count; i++) {
        const nj_node *var = q->vars.items[i];
        const char *quote = var->kind == NJ_SYMBOL ? "\"" : "";
        NJ_TRY(nj_text_format(cx, text, "%s %s = %s", i ? "," : ", where", nj_var_name(&program->algebra, var), quote));
        NJ_TRY(nj_value_format(cx, program->values, nj_program_type_of(program, q->rule, var), columns[i][0], text));
        NJ_TRY(nj_text_format(cx, text, "%s", quote));
    }
    return NJ_OK;
}

static nj_status report_sql(const inquiry *q, nj_key *const *columns)
{
    const nj_key **arguments = NJ_NEW_ARRAY(&q->engine->arena, const nj_key *, q->call->count);
    if (!arguments) return NJ_NOMEM;
    for (uint32_t i = 0; i < q->call->count; i++) {
        const nj_node *term = q->call->children[i];
        arguments[i] = term->op == NJ_VAR ? columns[nj_nodes_find(&q->vars, term)] : &term->arg;
    }
    const nj_program *program = q->engine->program;
    return nj_sql_fail_call(q->engine->cx, program->values, program->origins.items[q->rule->arg].span, arguments);
}

static nj_status report_first(nj_ctx *cx, void *argument, nj_key *const *columns, size_t row_count)
{
    (void)row_count;
    const inquiry *q = argument;
    if (q->call->arg == NJ_FN_PARTIAL_SQL) return report_sql(q, columns);
    nj_text text = {0};
    nj_call call = nj_program_call(q->engine->program, q->call);
    nj_status rc = describe_binding(q, columns, &text);
    if (rc == NJ_OK) {
        nj_fail_at(cx, q->engine->program->origins.items[q->rule->arg].span, "undefined-result", "%s", text.items);
        rc = nj_hint(cx, "%s", nj_call_advice(&call));
    }
    NJ_VEC_CLEAR(cx, text);
    return rc;
}

/* The literals that can be checked without the call's result. */
static nj_status independent_literals(inquiry *q, const nj_node *literals, nj_nodes *out, bool *binds_arguments)
{
    nj_engine *engine = q->engine;
    nj_algebra *algebra = &engine->program->algebra;
    nj_nodes others = {0};
    for (uint32_t i = 0; i < literals->count; i++) {
        const nj_node *literal = literals->children[i];
        bool prints = literal->op == NJ_LOGIC && literal->arg == NJ_LOGIC_PRINT;
        if (!prints && !nj_node_contains(literal, q->call))
            NJ_TRY(NJ_ARENA_PUSH(&q->arena, others, ageless(q, literal)));
    }
    const nj_node *conjunction = nj_node_of(algebra, NJ_AND, 0, &others);
    nj_join_graph graph;
    if (!conjunction) return NJ_NOMEM;
    NJ_TRY(nj_join_graph_build(&q->arena, algebra, conjunction, &graph));
    bool *bound = NJ_NEW_ARRAY(&q->arena, bool, graph.vars.count);
    if (!bound) return NJ_NOMEM;
    nj_join_graph_solve(&graph, bound);
    for (unsigned i = 0; i < graph.conjunct_count; i++)
        if (nj_conjunct_is_ready(&graph.conjuncts[i], bound, NJ_NOT_A_VAR))
            NJ_TRY(NJ_ARENA_PUSH(&q->arena, *out, conjunction->children[i]));
    for (size_t i = 0; i < q->vars.count; i++) {
        int var = nj_nodes_find(&graph.vars, q->vars.items[i]);
        *binds_arguments &= var >= 0 && bound[var];
    }
    return NJ_OK;
}

static nj_status inquire(inquiry *q, const nj_node *literals)
{
    nj_engine *engine = q->engine;
    nj_algebra *algebra = &engine->program->algebra;
    nj_nodes kept = {0};
    bool binds_arguments = true;
    q->vars = (nj_nodes){0};
    NJ_TRY(nj_free_vars(&q->arena, q->call, &q->vars));
    NJ_TRY(independent_literals(q, literals, &kept, &binds_arguments));
    if (!binds_arguments) return NJ_OK;
    NJ_TRY(NJ_ARENA_PUSH(&q->arena, kept, NJ_NODE(algebra, NJ_NOT, 0, q->call)));
    const nj_node *witnesses = NJ_NODE(algebra, NJ_PROJECT, NJ_SAME_ORDER, nj_node_of(algebra, NJ_LIST, 0, &q->vars),
                                       nj_node_of(algebra, NJ_AND, 0, &kept));
    nj_part *part = NULL;
    nj_relation *rows = NULL;
    if (!witnesses) return NJ_NOMEM;
    NJ_TRY(engine->spread ? nj_spread_gather(engine->spread, q->rule, witnesses, &rows)
                          : nj_part_compute(engine, witnesses, &part));
    return nj_relation_scan(engine->cx, part ? &part->relation : rows, report_first, q);
}

/* Whether the literal only names a result, which no other literal reads. */
static bool is_lone_definition(const nj_node *literals, uint32_t at)
{
    const nj_node *literal = literals->children[at];
    if (literal->op != NJ_COMPARE || literal->arg != NJ_EQ) return false;
    const nj_node *result = literal->children[literal->children[0]->op != NJ_VAR];
    bool is_lone = result->op == NJ_VAR;
    for (uint32_t i = 0; i < literals->count && is_lone; i++)
        is_lone = i == at || !nj_node_contains(literals->children[i], result);
    return is_lone;
}

/* Adds the built-in calls that may fail. */
static nj_status list_partial_calls(inquiry *q, const nj_node *node, nj_nodes *calls)
{
    for (uint32_t i = 0; i < node->count; i++) NJ_TRY(list_partial_calls(q, node->children[i], calls));
    if (node->op != NJ_CALL || node->arg >= NJ_FN_FIRST_FUNCTOR) return NJ_OK;
    const nj_call call = nj_program_call(q->engine->program, node);
    return nj_call_is_partial(&call) ? NJ_ARENA_PUSH(&q->arena, *calls, node) : NJ_OK;
}

/* A call that has no result either is no guard. So each literal from `first` on that has another partial call is tried
 * as it is, and as the failure of that call. */
static nj_status inquire_with_others(inquiry *q, const nj_node *literals, uint32_t first, unsigned replaced_count)
{
    enum { MOST_REPLACED = 2 }; /* after which the next is taken to fail too, or the tries would be exponential */
    nj_algebra *algebra = &q->engine->program->algebra;
    for (uint32_t i = first; i < literals->count; i++) {
        const nj_node *literal = literals->children[i];
        nj_nodes others = {0};
        if (literal->op == NJ_COMPARE && !nj_node_contains(literal, q->call))
            NJ_TRY(list_partial_calls(q, literal, &others));
        for (size_t c = 0; c < others.count; c++) {
            const nj_node **changed = nj_arena_copy(&q->arena, literals->children, literals->count * sizeof *changed);
            if (!changed) return NJ_NOMEM;
            const bool is_lone = is_lone_definition(literals, i);
            changed[i] = is_lone ? changed[literals->count - 1] : NJ_NODE(algebra, NJ_NOT, 0, others.items[c]);
            const nj_node *conjunction = nj_node_like(algebra, literals, changed, literals->count - is_lone);
            NJ_TRY(conjunction ? inquire_with_others(q, conjunction, i + !is_lone, replaced_count + !is_lone)
                               : NJ_NOMEM);
            if (is_lone) return NJ_OK;
        }
        if (others.count && replaced_count >= MOST_REPLACED) break;
    }
    return inquire(q, literals);
}

/* `literals` is the innermost AND around `node`; every call is in one. */
static nj_status visit(inquiry *q, const nj_node *node, const nj_node *literals)
{
    if (node->traits & NJ_SILENT) return NJ_OK;
    for (uint32_t i = 0; i < node->count; i++)
        NJ_TRY(visit(q, node->children[i], node->op == NJ_AND ? node : literals));
    if (node->op != NJ_CALL || nj_nodes_find(&q->failed, node) < 0) return NJ_OK;
    q->call = node;
    return inquire_with_others(q, literals, 0, 0);
}

/* Makes the failed calls those of any rank. */
static nj_status share_failed_calls(inquiry *q, const nj_node *const *rules, size_t rule_count)
{
    nj_nodes calls = {0};
    for (size_t i = 0; i < rule_count; i++) NJ_TRY(list_partial_calls(q, rules[i], &calls));
    uint64_t *counts = NJ_NEW_ARRAY(&q->arena, uint64_t, calls.count + 1);
    if (!counts) return NJ_NOMEM;
    for (size_t i = 0; i < calls.count; i++) counts[i] = nj_nodes_find(&q->failed, calls.items[i]) >= 0;
    if (calls.count) NJ_TRY(nj_team_sum(q->engine->cx, q->engine->evaluation->io.team, counts, calls.count));
    q->failed.count = 0;
    for (size_t i = 0; i < calls.count; i++)
        if (counts[i]) NJ_TRY(NJ_ARENA_PUSH(&q->arena, q->failed, calls.items[i]));
    return NJ_OK;
}

static nj_status inquire_into(inquiry *q, const nj_node *const *rules, size_t rule_count)
{
    const nj_engine *engine = q->engine;
    for (size_t i = 0; i < engine->pipelines.count; i++)
        for (nj_step *step = engine->pipelines.items[i]->steps.items; step->run != nj_step_sink; step++)
            if (step->run == nj_step_call && atomic_exchange(&step->function.failed, false) &&
                nj_nodes_find(&q->failed, step->node) < 0)
                NJ_TRY(NJ_ARENA_PUSH(&q->arena, q->failed, step->node));
    if (engine->spread) NJ_TRY(share_failed_calls(q, rules, rule_count));
    for (size_t i = 0; q->failed.count && i < rule_count; i++) {
        q->rule = rules[i];
        NJ_TRY(visit(q, q->rule, q->rule));
    }
    return NJ_OK;
}

nj_status nj_report_failed_calls(nj_engine *engine, const nj_node *const *rules, size_t rule_count)
{
    atomic_bool *has_failed_call = &engine->evaluation->position->has_failed_call;
    if (!engine->spread && !atomic_load_explicit(has_failed_call, memory_order_relaxed)) return NJ_OK;
    inquiry q = {.engine = engine, .arena.cx = engine->cx};
    nj_status rc = inquire_into(&q, rules, rule_count);
    *has_failed_call = false;
    nj_parts_expire(engine);
    nj_arena_clear(&q.arena);
    return rc;
}
