#include "plan/join_graph.h"

bool nj_is_stored(const nj_node *core)
{
    return core->op == NJ_ATOM || core->op == NJ_PROJECT || core->op == NJ_GROUP || core->op == NJ_NUMBERING;
}

static nj_status push_children(nj_arena *arena, const nj_node *node, nj_nodes *nodes)
{
    for (uint32_t i = 0; i < node->count; i++) NJ_TRY(NJ_ARENA_PUSH(arena, *nodes, node->children[i]));
    return NJ_OK;
}

nj_status nj_stored_terms(nj_arena *arena, nj_algebra *algebra, const nj_node *core, nj_nodes *terms)
{
    const nj_node *list = core->op == NJ_ATOM      ? core
                          : core->op == NJ_PROJECT ? core->children[0]
                          : core->op == NJ_GROUP   ? core->children[NJ_AT_OUTER]
                                                   : core->children[1]->children[0];
    NJ_TRY(push_children(arena, list, terms));
    if (core->op == NJ_GROUP || core->op == NJ_NUMBERING) return NJ_ARENA_PUSH(arena, *terms, core->children[0]);
    if (terms->count) return NJ_OK;
    const nj_node *zero = nj_const(algebra, NJ_NUMBER, 0);
    return zero ? NJ_ARENA_PUSH(arena, *terms, zero) : NJ_NOMEM;
}

static void sort_by_name(const nj_algebra *algebra, nj_nodes *vars)
{
    for (size_t i = 1; i < vars->count; i++) {
        const nj_node *var = vars->items[i];
        size_t at = i;
        for (; at && strcmp(nj_var_name(algebra, vars->items[at - 1]), nj_var_name(algebra, var)) > 0; at--)
            vars->items[at] = vars->items[at - 1];
        vars->items[at] = var;
    }
}

static nj_status add_conjunct(nj_arena *arena, nj_algebra *algebra, nj_join_graph *graph, const nj_node *literal)
{
    nj_conjunct *conjunct = &graph->conjuncts[graph->conjunct_count];
    conjunct->literal = literal;
    conjunct->negated = literal->op == NJ_NOT;
    conjunct->core = conjunct->negated ? literal->children[0] : literal;
    conjunct->stored = nj_is_stored(conjunct->core);
    NJ_TRY(conjunct->stored ? nj_stored_terms(arena, algebra, conjunct->core, &conjunct->terms)
                            : push_children(arena, conjunct->core, &conjunct->terms));
    conjunct->term_vars = NJ_NEW_ARRAY(arena, int, conjunct->terms.count);
    conjunct->known = NJ_NEW_ARRAY(arena, bool, conjunct->terms.count);
    if (!conjunct->term_vars || !conjunct->known) return NJ_NOMEM;
    for (size_t i = 0; i < conjunct->terms.count; i++)
        conjunct->term_vars[i] = nj_nodes_find(&graph->vars, conjunct->terms.items[i]);
    nj_nodes vars = {0};
    NJ_TRY(nj_free_vars(arena, literal, &vars));
    for (size_t i = 0; i < vars.count; i++) {
        unsigned var = (unsigned)nj_nodes_find(&graph->vars, vars.items[i]);
        NJ_TRY(NJ_ARENA_PUSH(arena, conjunct->vars, var));
        NJ_TRY(NJ_ARENA_PUSH(arena, graph->uses[var], graph->conjunct_count));
    }
    graph->conjunct_count++;
    return NJ_OK;
}

nj_status nj_join_graph_build(nj_arena *arena, nj_algebra *algebra, const nj_node *literals, nj_join_graph *graph)
{
    *graph = (nj_join_graph){.cx = arena->cx};
    NJ_TRY(nj_free_vars(arena, literals, &graph->vars));
    sort_by_name(algebra, &graph->vars);
    graph->uses = NJ_NEW_ARRAY(arena, nj_numbers, graph->vars.count);
    graph->conjuncts = NJ_NEW_ARRAY(arena, nj_conjunct, literals->count);
    if (!graph->uses || !graph->conjuncts) return NJ_NOMEM;
    for (uint32_t i = 0; i < literals->count; i++) NJ_TRY(add_conjunct(arena, algebra, graph, literals->children[i]));
    return NJ_OK;
}

bool nj_conjunct_is_ready(const nj_conjunct *conjunct, const bool *bound, int except)
{
    for (size_t i = 0; i < conjunct->vars.count; i++)
        if (!bound[conjunct->vars.items[i]] && (int)conjunct->vars.items[i] != except) return false;
    return true;
}

int nj_conjunct_sole_term(const nj_join_graph *graph, const nj_conjunct *conjunct, unsigned var)
{
    int found = -1;
    for (size_t i = 0; i < conjunct->terms.count; i++) {
        if (!nj_node_contains(conjunct->terms.items[i], graph->vars.items[var])) continue;
        if (found >= 0 || conjunct->term_vars[i] != (int)var) return -1;
        found = (int)i;
    }
    return found;
}

static nj_offer comparison_offer(nj_comparison comparison, bool on_left)
{
    if (comparison == NJ_EQ) return NJ_OFFER_ONE;
    if (comparison == NJ_NE) return NJ_OFFER_NOTHING;
    return (comparison == NJ_LT || comparison == NJ_LE) == on_left ? NJ_OFFER_UPPER : NJ_OFFER_LOWER;
}

nj_offer nj_conjunct_offer(const nj_join_graph *graph, const nj_conjunct *conjunct, unsigned var, const bool *bound,
                           unsigned *term)
{
    if (conjunct->stored || conjunct->negated) return NJ_OFFER_NOTHING;
    const nj_node *core = conjunct->core;
    if (core->op == NJ_COMPARE) {
        int side = nj_conjunct_sole_term(graph, conjunct, var);
        if (side < 0 || !nj_conjunct_is_ready(conjunct, bound, (int)var)) return NJ_OFFER_NOTHING;
        *term = (unsigned)side;
        conjunct->known[side] = false;
        conjunct->known[!side] = true;
        return comparison_offer((nj_comparison)core->arg, side == 0);
    }
    for (uint32_t i = 0; i < core->count; i++) {
        int term_var = conjunct->term_vars[i];
        conjunct->known[i] = term_var == NJ_NOT_A_VAR ? core->children[i]->op != NJ_ANY : bound[term_var];
    }
    nj_offer best = NJ_OFFER_NOTHING;
    for (uint32_t i = 0; i < core->count; i++) {
        if (conjunct->term_vars[i] != (int)var) continue;
        nj_offer offer =
            nj_logic_offer(graph->cx, (nj_logic)core->arg, core->children[0]->kind, conjunct->known, core->count, i);
        if (offer <= best) continue;
        best = offer;
        *term = i;
    }
    return best;
}

bool nj_conjunct_excludes_one(const nj_join_graph *graph, const nj_conjunct *conjunct, unsigned var, const bool *bound)
{
    return conjunct->literal->op == NJ_COMPARE && conjunct->core->arg == NJ_NE &&
           nj_conjunct_sole_term(graph, conjunct, var) >= 0 && nj_conjunct_is_ready(conjunct, bound, (int)var);
}

void nj_join_graph_solve(const nj_join_graph *graph, bool *bound)
{
    for (bool progress = true; progress;) {
        progress = false;
        for (unsigned var = 0; var < graph->vars.count; var++)
            for (size_t i = 0; i < graph->uses[var].count && !bound[var]; i++) {
                const nj_conjunct *conjunct = &graph->conjuncts[graph->uses[var].items[i]];
                bound[var] = conjunct->stored
                                 ? !conjunct->negated
                                 : nj_conjunct_offer(graph, conjunct, var, bound, &(unsigned){0}) >= NJ_OFFER_LIST;
                progress |= bound[var];
            }
    }
}
