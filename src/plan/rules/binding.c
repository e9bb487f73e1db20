#include "plan/rules/binding.h"

bool nj_is_subquery(const nj_node *literal)
{
    if (nj_is_equality(literal)) return literal->children[1]->op == NJ_ORD || literal->children[1]->op == NJ_AUTOINC;
    return nj_scope_in(literal) != NULL;
}

static bool is_known(const nj_solver *solver, const nj_node *node)
{
    if (node->op == NJ_VAR) return nj_has(&solver->known, node);
    if (node->op == NJ_PROJECT) return is_known(solver, node->children[0]);
    for (uint32_t i = 0; i < node->count; i++)
        if (!is_known(solver, node->children[i])) return false;
    return true;
}

static bool solves_logic(nj_solver *solver, const nj_node *logic)
{
    if (is_known(solver, logic) && !nj_is_logic(logic, NJ_LOGIC_RECORD)) return true;
    bool *known = NJ_NEW_ARRAY(solver->w->scratch, bool, logic->count);
    solver->w->out_of_memory |= !known;
    if (!known) return false;
    for (uint32_t i = 0; i < logic->count; i++)
        known[i] = logic->children[i]->op != NJ_ANY && is_known(solver, logic->children[i]);
    return nj_logic_solve(solver->w->program->arena.cx, (nj_logic)logic->arg, logic->children[0]->kind, known,
                          logic->count);
}

/* Gives the variables that every branch binds, if each can be evaluated. */
static bool solve_branches(const nj_solver *solver, const nj_node *disjunction, nj_nodes *common)
{
    nj_rewriter *w = solver->w;
    *common = nj_vars_of(w, disjunction);
    for (uint32_t i = 0; i < disjunction->count; i++) {
        nj_nodes known = {0};
        nj_add_all(w, &known, &solver->known);
        if (!nj_solve(w, disjunction->children[i], &known)) return false;
        size_t kept = 0;
        for (size_t v = 0; v < common->count; v++)
            if (nj_has(&known, common->items[v])) common->items[kept++] = common->items[v];
        common->count = kept;
    }
    return true;
}

bool nj_solver_is_ready(nj_solver *solver, const nj_node *literal)
{
    switch (literal->op) {
    case NJ_NOT: return is_known(solver, literal);
    case NJ_AGGREGATE: return is_known(solver, literal->children[NJ_AT_OUTER]);
    case NJ_LOGIC: return solves_logic(solver, literal);
    case NJ_COMPARE: {
        const nj_node *left = literal->children[0], *right = literal->children[1];
        bool binds = literal->arg == NJ_EQ, left_known = is_known(solver, left);
        if (is_known(solver, right)) return left_known || (binds && left->op == NJ_VAR);
        return left_known && binds && right->op == NJ_VAR;
    }
    default: return true;
    }
}

static void learn(nj_solver *solver, const nj_node *literal)
{
    nj_add(solver->w, &solver->solved, literal);
    nj_add_vars(solver->w, &solver->known, literal);
}

typedef bool solving_step(nj_solver *solver, const nj_node *literal);

/* Offers each pending literal to `step`, and returns whether it solved any. */
static bool sweep(nj_solver *solver, solving_step *step)
{
    size_t kept = 0, count = solver->pending.count;
    for (size_t i = 0; i < count; i++)
        if (!step(solver, solver->pending.items[i])) solver->pending.items[kept++] = solver->pending.items[i];
    solver->pending.count = kept;
    return kept < count;
}

static bool solve_plain(nj_solver *solver, const nj_node *literal)
{
    if (literal->op == NJ_OR || nj_is_subquery(literal) || !nj_solver_is_ready(solver, literal)) return false;
    learn(solver, literal);
    return true;
}

static bool solve_subquery(nj_solver *solver, const nj_node *literal)
{
    if (!nj_is_subquery(literal) || !nj_solver_is_ready(solver, literal)) return false;
    nj_add(solver->w, &solver->solved, literal);
    return true;
}

/* Only those that are ready now, so that two subqueries are never each in the other's context. */
static bool solve_subqueries(nj_solver *solver)
{
    size_t first = solver->solved.count;
    bool solved_any = sweep(solver, solve_subquery);
    for (size_t i = first; i < solver->solved.count; i++)
        nj_add_vars(solver->w, &solver->known, solver->solved.items[i]);
    return solved_any;
}

static bool solve_disjunction(nj_solver *solver, const nj_node *literal)
{
    nj_nodes common = {0};
    if (literal->op != NJ_OR || !solve_branches(solver, literal, &common)) return false;
    for (size_t i = 0; i < common.count; i++) nj_add_new(solver->w, &solver->known, common.items[i]);
    return true;
}

void nj_solver_run(nj_solver *solver)
{
    while (sweep(solver, solve_plain)) continue;
}

bool nj_solve(nj_rewriter *w, const nj_node *formula, nj_nodes *known)
{
    nj_solver solver = {.w = w, .pending = nj_conjuncts(w, formula), .known = *known};
    do nj_solver_run(&solver);
    while (solve_subqueries(&solver) || sweep(&solver, solve_disjunction));
    *known = solver.known;
    return !solver.pending.count;
}

bool nj_binds(nj_rewriter *w, const nj_node *formula, const nj_nodes *given, const nj_nodes *wanted)
{
    nj_nodes known = {0};
    nj_add_all(w, &known, given);
    return nj_solve(w, formula, &known) && nj_has_all(&known, wanted);
}

bool nj_stands_alone(nj_rewriter *w, const nj_node *formula, const nj_nodes *wanted)
{
    return !nj_holds(w->program, formula, NJ_HOLDS_PARTIAL | NJ_HOLDS_GENERATOR) &&
           nj_binds(w, formula, &(nj_nodes){0}, wanted);
}

nj_nodes nj_context(nj_rewriter *w, const nj_nodes *literals, const nj_nodes *wanted, nj_nodes *known)
{
    nj_solver solver = {.w = w};
    for (size_t i = 0; i < literals->count; i++)
        if (!nj_holds(w->program, literals->items[i], NJ_HOLDS_PRINT | NJ_HOLDS_AUTOINC))
            nj_add(w, &solver.pending, literals->items[i]);
    do nj_solver_run(&solver);
    while (!nj_has_all(&solver.known, wanted) && solve_subqueries(&solver));
    *known = solver.known;
    return solver.solved;
}

static bool is_used_elsewhere(nj_rewriter *w, const nj_nodes *literals, size_t at, const nj_node *var)
{
    for (size_t i = 0; i < literals->count; i++) {
        if (i == at) continue;
        nj_nodes vars = nj_vars_of(w, literals->items[i]);
        if (nj_has(&vars, var)) return true;
    }
    return false;
}

static bool is_unused_definition(nj_rewriter *w, const nj_nodes *literals, size_t at, const nj_nodes *wanted)
{
    const nj_node *literal = literals->items[at];
    bool defines_first = nj_is_logic(literal, NJ_LOGIC_RECORD) || literal->op == NJ_AGGREGATE ||
                         literal->op == NJ_GROUP || literal->op == NJ_NUMBERING;
    for (int side = 0; side < (nj_is_equality(literal) ? 2 : defines_first); side++) {
        const nj_node *var = literal->children[side];
        if (var->op == NJ_VAR && !nj_has(wanted, var) && !is_used_elsewhere(w, literals, at, var)) return true;
    }
    return false;
}

void nj_drop_unused_definitions(nj_rewriter *w, nj_nodes *literals, const nj_nodes *wanted)
{
    /* A solver lists a definition before its uses, so one pass from the end finds whole chains. */
    for (size_t i = literals->count; i--;)
        if (is_unused_definition(w, literals, i, wanted)) literals->items[i] = literals->items[--literals->count];
}
