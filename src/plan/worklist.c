/* Recognises a recursion that only carries one column's values along the edges of a fixed graph of keys. */
#include "plan/cost_rules.h"
#include "plan/rules/formula.h"

/* The key graph is computed whole, so it must be no larger than a few times the relations that it comes from. */
static const double GRAPH_NS_PER_INPUT_ROW = 200, GRAPH_NS = 20000;

/* Its rows under one key must be one leaf. */
static bool is_mask_atom(const nj_node *core, const nj_node *passed)
{
    unsigned wildcards = 0;
    for (uint32_t i = 0; i < core->count; i++) wildcards += core->children[i]->op == NJ_ANY;
    return core->op == NJ_ATOM && nj_count_uses(core, passed) == 1 && (!wildcards || wildcards + 1 < core->count);
}

/* Sorts a rule's body into the recursive atom, the masks on `passed` and the rest. False if something else is there. */
static nj_status sort_body(const nj_planning *planning, const nj_node *body, const nj_node *passed,
                           const nj_node **source, nj_nodes *masks, nj_nodes *rest, bool *fits)
{
    for (uint32_t i = 0; i < body->count && *fits; i++) {
        const nj_node *literal = body->children[i], *core = nj_core_of(literal);
        if (literal->op == NJ_ATOM && literal->traits & NJ_DELTA) {
            *source = literal;
            continue;
        }
        bool is_mask = nj_node_contains(literal, passed);
        bool is_plain = core->op == NJ_ATOM || core->op == NJ_COMPARE;
        *fits = is_plain && !nj_changes_by_round(planning, literal) &&
                !nj_holds(planning->program, literal, NJ_HOLDS_PARTIAL) && (!is_mask || is_mask_atom(core, passed));
        NJ_TRY(NJ_ARENA_PUSH(planning->scratch, *(is_mask ? masks : rest), literal));
    }
    *fits = *fits && *source;
    return NJ_OK;
}

static nj_status is_affordable(const nj_planning *planning, const nj_node *edges, bool *affordable)
{
    double budget = GRAPH_NS + GRAPH_NS_PER_INPUT_ROW * (double)nj_atom_rows(planning, edges->children[1]);
    nj_forecast forecast = {0};
    NJ_TRY(nj_order_join(planning, edges, &forecast));
    *affordable = forecast.cost <= budget;
    return NJ_OK;
}

/* Leaves `*flow` NULL if the rule does not pass `column` through. */
static nj_status flow_of_rule(const nj_planning *planning, const nj_node *rule, unsigned column, const nj_node **flow)
{
    nj_algebra *algebra = &planning->program->algebra;
    const nj_node *head = rule->children[0], *passed = head->children[column], *source = NULL;
    nj_nodes masks = {0}, rest = {0}, vars = {0};
    bool fits = passed->op == NJ_VAR && nj_count_uses(head, passed) == 1 && !(rule->traits & NJ_REMOVES);
    NJ_TRY(sort_body(planning, rule->children[1], passed, &source, &masks, &rest, &fits));
    if (!fits || source->children[column] != passed || nj_count_uses(source, passed) > 1) return NJ_OK;
    for (uint32_t i = 0; i < source->count; i++)
        if (source->children[i]->op == NJ_ANY) return NJ_OK;

    const nj_node *mask_list = nj_node_of(algebra, NJ_LIST, 0, &masks),
                  *literals = nj_node_of(algebra, NJ_AND, 0, &rest);
    if (!mask_list || !literals) return NJ_NOMEM;
    NJ_TRY(NJ_ARENA_PUSH(planning->scratch, vars, passed));
    NJ_TRY(nj_free_vars(planning->scratch, source, &vars));
    NJ_TRY(nj_free_vars(planning->scratch, head, &vars));
    NJ_TRY(nj_free_vars(planning->scratch, mask_list, &vars));
    nj_join_graph graph;
    NJ_TRY(nj_join_graph_build(planning->scratch, algebra, literals, &graph));
    bool *bound = NJ_NEW_ARRAY(planning->scratch, bool, graph.vars.count);
    if (!bound) return NJ_NOMEM;
    nj_join_graph_solve(&graph, bound);
    for (size_t i = 0; i < graph.vars.count; i++) fits &= bound[i];
    for (size_t i = 1; i < vars.count; i++) fits &= nj_nodes_find(&graph.vars, vars.items[i]) >= 0;
    if (!fits || vars.count == 1 || vars.count > NJ_MAX_ARITY) return NJ_OK;

    const nj_node *edges =
        NJ_NODE(algebra, NJ_PROJECT, NJ_ANY_ORDER,
                nj_node_new(algebra, NJ_LIST, NJ_NUMBER, 0, vars.items + 1, vars.count - 1), literals);
    if (!edges) return NJ_NOMEM;
    NJ_TRY(is_affordable(planning, edges, &fits));
    if (fits && !(*flow = NJ_NODE(algebra, NJ_FLOW, column, head, source, mask_list, edges))) return NJ_NOMEM;
    return NJ_OK;
}

static nj_status use_worklist(nj_rewriter *rewriter, const nj_node *const *bound, const nj_node **out)
{
    const nj_cost_request *request = rewriter->user;
    const nj_planning *planning = request->planning;
    const nj_node *stratum = bound[0];
    if (!(stratum->traits & NJ_RECURSIVE) || stratum->children[0]->count != 1) return NJ_OK;
    const nj_decl *decl = planning->program->relations.items[stratum->children[0]->children[0]->arg];
    if (decl->arity < 2 || decl->is_partition || decl->choice_domains.count || decl->lattice_columns.count ||
        decl->has_size_limit)
        return NJ_OK;
    const nj_node **children =
        nj_arena_copy(planning->scratch, stratum->children, stratum->count * sizeof(const nj_node *));
    if (!children) return NJ_NOMEM;
    for (unsigned column = decl->arity; column-- > 0;) {
        uint32_t i = 1;
        for (; i < stratum->count; i++) {
            if (!(stratum->children[i]->traits & NJ_RECURSIVE)) continue;
            children[i] = NULL;
            NJ_TRY(flow_of_rule(planning, stratum->children[i], column, &children[i]));
            if (!children[i]) break;
        }
        if (i < stratum->count) continue;
        *out = nj_node_like(&planning->program->algebra, stratum, children, stratum->count);
        break;
    }
    return NJ_OK;
}

const nj_rewrite nj_use_worklist = {
    "use-worklist",
    "a recursion that passes a column through is a dataflow problem, and needs no rounds",
    "(Stratum)",
    use_worklist,
    false,
    true,
    NULL};
