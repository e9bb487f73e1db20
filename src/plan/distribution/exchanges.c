/* The rewrite `insert-exchanges`. */
#include "plan/distribution/anchor.h"
#include "plan/rules/binding.h"

enum { FEW_ROWS_PER_RANK = 4, BLOCK_BITS = 9 };

static nj_status send(nj_anchoring *a, nj_site *site, const nj_node *rows, nj_placement placement)
{
    int64_t number = 0;
    NJ_TRY(nj_placement_number(a->request->distribution, &placement, &number));
    bool is_met = rows == site->atom && nj_placements_equal(&site->holding->placement, &placement);
    site->local = is_met ? rows : NJ_MAKE(a->w, NJ_EXCHANGE, number, rows);
    return site->local ? NJ_OK : NJ_NOMEM;
}

static nj_status run_in_one_place(nj_anchoring *a, nj_placement place)
{
    a->request->result = place;
    for (nj_site *site = a->sites.items; site < a->sites.items + a->sites.count; site++) {
        bool is_copied = site->holding->placement.kind == NJ_EVERYWHERE || nj_holding_is_small(site->holding);
        NJ_TRY(send(a, site, site->atom, is_copied ? nj_everywhere : place));
    }
    return NJ_OK;
}

/* A variable that runs through an interval, if the atoms have too few rows to divide the work by. */
static const nj_node *generated_anchor(const nj_anchoring *a)
{
    const nj_node *body = nj_body(a->rule);
    if (a->request->recurs || a->request->need > NJ_NEEDS_EACH_ONCE) return NULL;
    for (const nj_site *site = a->sites.items; site < a->sites.items + a->sites.count; site++)
        if (!site->negated && site->holding->rows > (uint64_t)FEW_ROWS_PER_RANK * a->request->distribution->team->size)
            return NULL;
    for (uint32_t i = 0; i < body->count; i++) {
        const nj_node *literal = body->children[i];
        if (!nj_is_logic(literal, NJ_LOGIC_STEPS) && !nj_is_logic(literal, NJ_LOGIC_RANGE)) continue;
        const nj_node *var = literal->children[literal->arg == NJ_LOGIC_RANGE];
        if (var->op == NJ_VAR && var->kind == NJ_NUMBER) return var;
    }
    return NULL;
}

/* Holds on one rank for each block of the variable's values. */
static const nj_node *owns_block(const nj_anchoring *a, const nj_node *var)
{
    nj_algebra *algebra = NJ_ALGEBRA(a->w);
    const nj_team *team = a->request->distribution->team;
    const nj_key bits = (nj_key)nj_piece_size(algebra->arena->cx, BLOCK_BITS, 0);
    const nj_node *block = NJ_NODE(algebra, NJ_CALL, NJ_FN_SHIFT_RIGHT, var, nj_const(algebra, NJ_NUMBER, bits));
    block = NJ_NODE(algebra, NJ_CALL, NJ_FN_BIT_AND, block, nj_const(algebra, NJ_NUMBER, INT32_MAX));
    return NJ_NODE(algebra, NJ_COMPARE, NJ_EQ,
                   NJ_NODE(algebra, NJ_CALL, NJ_FN_REMAINDER, block, nj_const(algebra, NJ_NUMBER, team->size)),
                   nj_const(algebra, NJ_NUMBER, team->rank));
}

static bool shares_variable(const nj_node *atom, const nj_nodes *vars)
{
    for (uint32_t i = 0; i < atom->count; i++)
        if (nj_has(vars, atom->children[i])) return true;
    return false;
}

/* Every rank gets a delta that lacks the anchor, but only the rows that meet the atoms which every rank has. */
static nj_status broadcast_delta(nj_anchoring *a, nj_site *delta)
{
    nj_rewriter *w = a->w;
    nj_nodes vars = nj_vars_of(w, delta->atom), literals = {0};
    nj_add(w, &literals, delta->atom);
    for (nj_site *site = a->sites.items; site < a->sites.items + a->sites.count; site++) {
        nj_site copy = *site;
        if (site == delta || site->negated || !nj_site_is_copied(a, site) || !shares_variable(site->atom, &vars))
            continue;
        for (uint32_t i = 0; i < site->atom->count; i++)
            if (site->atom->children[i]->op == NJ_VAR && !nj_has(&vars, site->atom->children[i]))
                copy.atom = nj_with_child(w, copy.atom, i, nj_any(NJ_ALGEBRA(w), site->atom->children[i]->kind));
        NJ_TRY(send(a, &copy, copy.atom, nj_everywhere));
        nj_add(w, &literals, copy.local);
    }
    if (literals.count < 2) return send(a, delta, delta->atom, nj_everywhere);
    return send(a, delta, NJ_MAKE(w, NJ_PROJECT, 0, nj_make(w, NJ_LIST, 0, &vars), nj_make(w, NJ_AND, 0, &literals)),
                nj_everywhere);
}

/* The literals by which variables are reached from the driver, in order. */
typedef struct trail {
    nj_solver solver;
    nj_nodes written;        /* beside `solver.solved`, without exchanges */
    NJ_VEC(size_t) known_to; /* after each: how many variables are known */
} trail;

static bool extend(trail *t, const nj_node *written, const nj_node *local)
{
    nj_rewriter *w = t->solver.w;
    size_t before = t->solver.known.count;
    nj_add_vars(w, &t->solver.known, written);
    if (t->written.count && t->solver.known.count == before) return false;
    nj_add(w, &t->written, written);
    nj_add(w, &t->solver.solved, local);
    w->out_of_memory |= NJ_ARENA_PUSH(w->scratch, t->known_to, t->solver.known.count) != NJ_OK;
    return !w->out_of_memory;
}

static bool extend_by_one_step(const nj_anchoring *a, trail *t)
{
    const nj_node *body = nj_body(a->rule);
    nj_nodes reached = t->solver.known;
    bool has_grown = false;
    for (const nj_site *site = a->sites.items; site < a->sites.items + a->sites.count; site++)
        if (site->local && !site->negated && shares_variable(site->atom, &reached))
            has_grown |= extend(t, site->atom, site->local);
    for (uint32_t i = 0; i < body->count; i++) {
        const nj_node *literal = body->children[i];
        if ((nj_is_equality(literal) || nj_is_logic(literal, NJ_LOGIC_RECORD)) &&
            nj_solver_is_ready(&t->solver, literal))
            has_grown |= extend(t, literal, literal);
    }
    return has_grown;
}

/* The column to fetch by, or -1. By the key of its placement, only one rank has to be asked. */
static int known_column(const nj_site *site, const nj_nodes *known)
{
    const nj_node *key = nj_key_variable(site->atom, &site->holding->placement);
    if (key && nj_has(known, key)) return (int)site->holding->placement.column;
    for (size_t i = 0; i < known->count; i++)
        if (nj_column_with(site->atom, known->items[i]) >= 0) return nj_column_with(site->atom, known->items[i]);
    return -1;
}

/* Leaves the site as it is if none of its variables can be reached yet. The keys are those of a part of the join, which
 * has at least the values that the whole has. */
static void fetch(const nj_anchoring *a, const nj_site *start, nj_site *site)
{
    nj_rewriter *w = a->w;
    trail t = {.solver.w = w};
    int column = -1;
    for (bool has_grown = extend(&t, start->atom, start->local); has_grown; has_grown = extend_by_one_step(a, &t))
        if ((column = known_column(site, &t.solver.known)) >= 0) break;
    if (column < 0 || w->out_of_memory) return;
    nj_nodes needed = {0}, literals = {0};
    const nj_node *key = site->atom->children[column];
    nj_add(w, &needed, key);
    for (size_t i = t.written.count; i-- > 0;) {
        bool is_needed = !i;
        for (size_t v = i ? t.known_to.items[i - 1] : 0; v < t.known_to.items[i]; v++)
            is_needed |= nj_has(&needed, t.solver.known.items[v]);
        if (!is_needed) continue;
        nj_add_vars(w, &needed, t.written.items[i]);
        nj_add(w, &literals, t.solver.solved.items[i]);
    }
    site->local = NJ_MAKE(w, NJ_EXCHANGE, column, site->atom,
                          NJ_MAKE(w, NJ_PROJECT, 0, NJ_MAKE(w, NJ_LIST, 0, key), nj_make(w, NJ_AND, 0, &literals)));
    w->out_of_memory |= !site->local;
}

static nj_status place_site(nj_anchoring *a, nj_site *site)
{
    int column = a->var ? nj_column_with(site->atom, a->var) : -1;
    bool must_be_cut =
        site == a->driver || (site->hubs && site->hubs->spread.count) || a->request->need == NJ_NEEDS_WHOLE_GROUPS;
    if (nj_site_is_in_place(a, site))
        site->local = site->atom;
    else if (column >= 0 &&
             (must_be_cut || !(site->holding->placement.kind == NJ_EVERYWHERE || nj_holding_is_small(site->holding))))
        return send(a, site, site->atom, (nj_placement){NJ_BY_KEY, (unsigned)column, a->cuts, site->hubs});
    else if (nj_site_is_copied(a, site))
        return send(a, site, site->atom, nj_everywhere);
    return NJ_OK;
}

static nj_status place_sites(nj_anchoring *a)
{
    nj_site *start = a->driver, *end = a->sites.items + a->sites.count;
    for (nj_site *site = a->sites.items; site < end; site++) {
        NJ_TRY(place_site(a, site));
        if (site->negated || !(site->atom->traits & NJ_DELTA) || start->atom->traits & NJ_DELTA) continue;
        start = site;
        if (!site->local) NJ_TRY(broadcast_delta(a, site));
    }
    for (bool has_fetched = true; has_fetched;) {
        has_fetched = false;
        for (nj_site *site = a->sites.items; site < end; site++) {
            if (site->local) continue;
            fetch(a, start, site);
            has_fetched |= site->local != NULL;
        }
    }
    for (nj_site *site = a->sites.items; site < end; site++)
        if (!site->local) NJ_TRY(send(a, site, site->atom, nj_everywhere));
    return NJ_OK;
}

/* Rows differ between ranks if the head has every variable by which the bindings were divided. */
static nj_placement placement_of_result(const nj_anchoring *a)
{
    const nj_node *head = a->rule->children[0];
    const nj_placement loose = {.kind = NJ_LOOSE}, scattered = {.kind = NJ_SCATTERED};
    if (!a->var) {
        nj_nodes vars = nj_vars_of(a->w, head), own = nj_vars_of(a->w, a->driver->atom);
        bool is_whole = nj_has_all(&vars, &own) && !nj_holds(a->w->program, a->driver->atom, NJ_HOLDS_ANY);
        return is_whole && a->driver->holding->placement.kind != NJ_LOOSE ? scattered : loose;
    }
    int column = nj_column_with(head, a->var);
    if (column < 0) return loose;
    for (const nj_site *site = a->sites.items; site < a->sites.items + a->sites.count; site++)
        if (site->hubs && site->hubs->spread.count &&
            nj_column_with(head, site->atom->children[site->hubs->column]) < 0)
            return loose;
    if (a->driver->hubs) return scattered;
    const nj_holding *home = a->request->home;
    if (home && nj_key_variable(head, &home->placement) == a->var) column = (int)home->placement.column;
    return (nj_placement){NJ_BY_KEY, (unsigned)column, a->cuts, NULL};
}

static nj_status divide(nj_anchoring *a, nj_nodes *literals)
{
    nj_exchange_request *request = a->request;
    if (request->need >= NJ_NEEDS_FIRST_RANK)
        return run_in_one_place(a, request->need == NJ_NEEDS_FIRST_RANK ? nj_on_first_rank : nj_everywhere);
    const nj_node *generated = generated_anchor(a);
    if (generated) {
        nj_add(a->w, literals, owns_block(a, generated));
        NJ_TRY(run_in_one_place(a, nj_everywhere));
        request->result.kind = nj_column_with(a->rule->children[0], generated) < 0 ? NJ_LOOSE : NJ_SCATTERED;
        return NJ_OK;
    }
    NJ_TRY(nj_choose_anchor(a));
    if (!a->driver) return run_in_one_place(a, nj_on_first_rank);
    if (a->var && !request->recurs && request->need <= NJ_NEEDS_EACH_ONCE) NJ_TRY(nj_find_hubs(a));
    request->result = placement_of_result(a);
    return place_sites(a);
}

static nj_status insert_exchanges(nj_rewriter *w, const nj_node *const *bound, const nj_node **out)
{
    nj_anchoring a = {.w = w, .request = w->user, .rule = bound[0]};
    const nj_node *body = nj_body(a.rule);
    for (uint32_t i = 0; i < body->count; i++) {
        bool negated = body->children[i]->op == NJ_NOT;
        const nj_node *core = negated ? body->children[i]->children[0] : body->children[i];
        if (core->op == NJ_ATOM)
            NJ_TRY(
                NJ_ARENA_PUSH(w->scratch, a.sites,
                              (nj_site){core, i, negated, nj_holding_of(a.request->distribution, core), NULL, NULL}));
    }
    nj_nodes literals = nj_children(w, body);
    NJ_TRY(w->out_of_memory ? NJ_NOMEM : divide(&a, &literals));
    for (size_t i = 0; i < a.sites.count && !w->out_of_memory; i++) {
        const nj_site *site = &a.sites.items[i];
        literals.items[site->at] = site->negated ? NJ_MAKE(w, NJ_NOT, 0, site->local) : site->local;
    }
    *out = nj_with_child(w, a.rule, 1, nj_make(w, NJ_AND, 0, &literals));
    return NJ_OK;
}

const nj_rewrite nj_insert_exchanges = {.name = "insert-exchanges",
                                        .reason = "a rank can join only the rows that it holds",
                                        .pattern = "(Rule)",
                                        .apply = insert_exchanges};

nj_status nj_distribute(nj_exchange_request *request, const nj_node **rule)
{
    const nj_instruction steps[] = {NJ_MATCH_ORDER(NJ_ROOT_ONLY), NJ_MATCH_LIMIT(1), NJ_RULES(&nj_insert_exchanges)};
    nj_rewriter with_request = *request->distribution->rewriter;
    with_request.user = request;
    with_request.verify = NULL; /* it knows only the normal form */
    return nj_rewrite_program(&with_request, steps, NJ_COUNT(steps), rule);
}
