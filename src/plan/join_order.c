/* A beam search over variable orders. A step binds one variable in two ways: with every literal that mentions it,
 * building indexes as needed, and with only those that have one. The second is refused where a late check could cost
 * more than a constant factor, so that plans stay worst-case optimal. */
#include "plan/join_order.h"

#include "plan/join_cost.h"

#include <assert.h>

static const double SEARCH_START_NS = 4000, SEARCH_STEP_NS = 300;
static const double SEARCH_SHARE = 0.05; /* of the cost of a greedy plan, that may go on looking for a better one */
enum { WIDEST_BEAM = 48, VARIANTS_PER_SET = 3, ALL_PAIRS_VARS = 10 };

static nj_partial_order *new_state(nj_order_search *s)
{
    size_t vars = s->graph.vars.count, conjuncts = s->graph.conjunct_count;
    s->state_bytes = vars * (sizeof(double) + sizeof(unsigned) + sizeof(bool)) +
                     conjuncts * sizeof(nj_conjunct_progress) + s->column_count * sizeof(unsigned);
    nj_partial_order *st = nj_arena_zeroed(s->planning->scratch, 1, sizeof *st + s->state_bytes);
    if (!st) return NULL;
    st->domains = (double *)(st + 1);
    st->progress = (nj_conjunct_progress *)(st->domains + vars);
    st->order = (unsigned *)(st->progress + conjuncts);
    st->columns = st->order + vars;
    st->bound = (bool *)(st->columns + s->column_count);
    st->rows = 1;
    return st;
}

static void copy_state(const nj_order_search *s, nj_partial_order *to, const nj_partial_order *from)
{
    to->cost = from->cost;
    to->rows = from->rows;
    to->bound_hash = from->bound_hash;
    to->stage = from->stage;
    to->bound_count = from->bound_count;
    memcpy(to + 1, from + 1, s->state_bytes);
}

/* The best states of one length, cheapest first, and a spare one after them. */
typedef struct beam {
    nj_partial_order *states[WIDEST_BEAM + 1];
    unsigned count, width;
} beam;

static void admit_spare(const nj_order_search *s, beam *b)
{
    nj_partial_order *newcomer = b->states[b->width];
    unsigned at = 0, variants = 0, evicted = NJ_MIN(b->count, b->width - 1);
    for (; at < b->count && nj_order_outlook(s, b->states[at]) <= nj_order_outlook(s, newcomer); at++)
        variants += b->states[at]->bound_hash == newcomer->bound_hash;
    if (at == b->width || variants >= VARIANTS_PER_SET) return;
    for (unsigned i = at; i < b->count; i++)
        if (b->states[i]->bound_hash == newcomer->bound_hash && ++variants == VARIANTS_PER_SET) evicted = i;
    b->count += evicted == b->count;
    b->states[b->width] = b->states[evicted];
    memmove(b->states + at + 1, b->states + at, (evicted - at) * sizeof(nj_partial_order *));
    b->states[at] = newcomer;
}

static bool touches_bound(const nj_order_search *s, const nj_partial_order *st, unsigned var)
{
    for (size_t i = 0; i < s->graph.uses[var].count; i++) {
        const nj_numbers *others = &s->graph.conjuncts[s->graph.uses[var].items[i]].vars;
        for (size_t j = 0; j < others->count; j++)
            if (st->bound[others->items[j]]) return true;
    }
    return false;
}

static bool comes_first(const nj_order_search *s, unsigned var)
{
    return s->has_outputs_first && nj_order_count_outputs(s, var) &&
           (s->outputs->count == 1 || !nj_order_may_be_leaf(s, var));
}

static bool has_var(const nj_conjunct *conjunct, unsigned var)
{
    for (size_t i = 0; i < conjunct->vars.count; i++)
        if (conjunct->vars.items[i] == var) return true;
    return false;
}

/* Whether the start has an unbound variable, but `var` is not one of its own. */
static bool waits_for_start(const nj_order_search *s, const nj_partial_order *st, unsigned var)
{
    return s->start && st->bound_count < s->start->vars.count && !has_var(s->start, var);
}

static nj_status expand(const nj_order_search *s, const nj_partial_order *from, beam *next)
{
    /* Widens in turn to cross products, which long bodies try only when they must, and to open-ended logic. */
    bool found = false, owes_output = false;
    for (unsigned var = 0; var < s->graph.vars.count; var++) owes_output |= !from->bound[var] && comes_first(s, var);
    for (int pass = s->graph.vars.count <= ALL_PAIRS_VARS; pass < 3 && !found; pass++)
        for (unsigned var = 0; var < s->graph.vars.count; var++) {
            if ((owes_output && !nj_order_count_outputs(s, var)) || (pass < 2 && waits_for_start(s, from, var)))
                continue;

            if (s->has_leaf_last && pass < 2 && nj_order_may_be_leaf(s, var) &&
                from->bound_count + 1 < s->graph.vars.count)
                continue;
            if (from->bound[var] || (pass == 0 && !touches_bound(s, from, var))) continue;
            bool skips = true;
            for (int strict = 0; strict < 2 && skips; strict++) {
                nj_step_outcome result = NJ_STEP_IMPOSSIBLE;
                copy_state(s, next->states[next->width], from);
                *s->planning->own_cost += SEARCH_STEP_NS;
                NJ_TRY(nj_order_bind(s, next->states[next->width], var, strict, &result, &skips));
                if (result != NJ_STEP_POSSIBLE && (result != NJ_STEP_LAST_RESORT || pass < 2)) continue;
                admit_spare(s, next);
                found = true;
            }
        }
    return NJ_OK;
}

static nj_status run_beam(nj_order_search *s, unsigned width, const nj_partial_order **best)
{
    beam beams[2] = {{.count = 1, .width = width}, {.width = width}}, *now = beams, *next = beams + 1;
    for (unsigned i = 0; i <= width; i++)
        if (!(now->states[i] = new_state(s)) || !(next->states[i] = new_state(s))) return NJ_NOMEM;
    NJ_TRY(nj_order_start(s, now->states[0]));
    for (size_t length = 0; length < s->graph.vars.count; length++) {
        next->count = 0;
        for (unsigned i = 0; i < now->count; i++) NJ_TRY(expand(s, now->states[i], next));
        if (!next->count)
            return nj_fail(s->cx, NJ_INVALID, "unbound-variable", "nothing gives a variable of this rule its values");
        beam *done = now;
        now = next;
        next = done;
    }
    if (!*best || now->states[0]->cost < (*best)->cost) *best = now->states[0];
    return NJ_OK;
}

/* A long body cannot afford a beam, and its cheapest first step may lead far from a few changed rows. */
static nj_status start_at_changes(nj_order_search *s, const nj_partial_order **best)
{
    for (unsigned c = 0; c < s->graph.conjunct_count; c++) {
        s->start = &s->graph.conjuncts[c];
        if (s->start->stored && !s->start->negated && s->start->core->traits & NJ_DELTA) NJ_TRY(run_beam(s, 1, best));
    }
    return NJ_OK;
}

static bool has_all_vars(const nj_conjunct *conjunct, const nj_conjunct *other)
{
    for (size_t i = 0; i < other->vars.count; i++)
        if (!has_var(conjunct, other->vars.items[i])) return false;
    return true;
}

static nj_status prepare(nj_order_search *s, const nj_node *join)
{
    nj_arena *scratch = s->planning->scratch;
    NJ_TRY(nj_join_graph_build(scratch, &s->planning->program->algebra, join->children[1], &s->graph));
    unsigned count = s->graph.conjunct_count;
    s->estimates = NJ_NEW_ARRAY(scratch, nj_estimate, count);
    s->first_column = NJ_NEW_ARRAY(scratch, unsigned, count);
    s->covered = NJ_NEW_ARRAY(scratch, bool, count);
    if (!s->estimates || !s->first_column || !s->covered) return NJ_NOMEM;
    for (unsigned c = 0; c < count; c++) {
        const nj_conjunct *conjunct = &s->graph.conjuncts[c];
        if (!conjunct->stored) continue;
        NJ_TRY(nj_estimate_init(s->planning, conjunct, &s->estimates[c]));
        s->first_column[c] = s->column_count;
        s->column_count += (unsigned)conjunct->terms.count;
        for (size_t i = 0; conjunct->vars.count && i < s->graph.uses[conjunct->vars.items[0]].count; i++) {
            const nj_conjunct *other = &s->graph.conjuncts[s->graph.uses[conjunct->vars.items[0]].items[i]];
            s->covered[c] |= other != conjunct && other->stored && !other->negated && has_all_vars(other, conjunct);
        }
    }
    return NJ_OK;
}

static const nj_node *list_of_numbers(const nj_order_search *s, const unsigned *numbers, size_t count)
{
    const nj_node *items[NJ_MAX_ARITY];
    nj_algebra *algebra = &s->planning->program->algebra;
    for (size_t i = 0; i < count; i++) items[i] = nj_const(algebra, NJ_NUMBER, numbers[i]);
    return nj_node_new(algebra, NJ_LIST, NJ_NUMBER, 0, items, count);
}

/* Outputs that are free to move are written in the order bound, and constants just above the leaf. */
static void order_outputs(const nj_order_search *s, const nj_partial_order *best, unsigned *layers)
{
    unsigned count = s->outputs->count, placed = 0;
    unsigned movable = s->form == NJ_ANY_ORDER ? count : s->form == NJ_SAME_LEAF ? count - 1 : 0;
    for (unsigned i = 0; i < best->bound_count; i++)
        for (unsigned column = 0; column < movable; column++)
            if (s->outputs->children[column] == s->graph.vars.items[best->order[i]]) layers[placed++] = column;
    bool keeps_leaf = placed > 1 && movable == count;
    unsigned leaf = keeps_leaf ? layers[--placed] : 0;
    for (unsigned column = 0; column < count; column++)
        if (column >= movable || s->outputs->children[column]->op == NJ_CONST) layers[placed++] = column;
    if (keeps_leaf) layers[placed] = leaf;
}

static nj_status describe(const nj_order_search *s, const nj_partial_order *best, nj_forecast *forecast)
{
    nj_arena *scratch = s->planning->scratch;
    nj_algebra *algebra = &s->planning->program->algebra;
    unsigned *layers = NJ_NEW_ARRAY(scratch, unsigned, s->outputs->count + 1);
    double *distinct = NJ_NEW_ARRAY(scratch, double, s->outputs->count + 1), combinations = 1;
    if (!layers || !distinct) return NJ_NOMEM;
    order_outputs(s, best, layers);
    for (uint32_t i = 0; i < s->outputs->count; i++) {
        int var = nj_nodes_find(&s->graph.vars, s->outputs->children[i]);
        combinations *= distinct[i] = var < 0 ? 1 : NJ_MAX(1, NJ_MIN(best->domains[var], best->rows));
    }
    nj_nodes vars = {0}, literals = {0};
    for (unsigned i = 0; i < best->bound_count; i++)
        NJ_TRY(NJ_ARENA_PUSH(scratch, vars, s->graph.vars.items[best->order[i]]));
    for (unsigned c = 0; c < s->graph.conjunct_count; c++) {
        const nj_node *literal = s->graph.conjuncts[c].literal;
        if (s->graph.conjuncts[c].stored)
            literal = NJ_NODE(algebra, NJ_ACCESS, 0, literal,
                              list_of_numbers(s, best->columns + s->first_column[c], best->progress[c].entered));
        NJ_TRY(NJ_ARENA_PUSH(scratch, literals, literal));
    }
    forecast->plan = NJ_NODE(algebra, NJ_ORDERED, s->form, list_of_numbers(s, layers, s->outputs->count),
                             nj_node_of(algebra, NJ_LIST, 0, &vars), nj_node_of(algebra, NJ_AND, 0, &literals));
    forecast->cost = best->cost;
    forecast->last_stage = best->stage;
    forecast->rows = NJ_MAX(1, NJ_MIN(best->rows, combinations));
    forecast->distinct = distinct;
    forecast->layers = layers;
    return forecast->plan ? NJ_OK : NJ_NOMEM;
}

nj_status nj_order_join(const nj_planning *planning, const nj_node *join, nj_forecast *forecast)
{
    nj_order_search s = {.planning = planning,
                         .cx = planning->scratch->cx,
                         .outputs = join->children[0],
                         .form = (nj_output_form)join->arg,
                         .is_declared = join->traits & NJ_DECLARED,
                         .has_outputs_first = join->traits & NJ_OUTPUTS_FIRST,
                         .has_leaf_last = join->traits & NJ_LEAF_LAST};
    const nj_partial_order *best = NULL;
    double cost_before = *planning->own_cost;
    *planning->own_cost += SEARCH_START_NS;
    NJ_TRY(prepare(&s, join));
    NJ_TRY(run_beam(&s, 1, &best));
    assert(best);
    double greedy_cost = *planning->own_cost - cost_before;
    double affordable = SEARCH_SHARE * best->cost * planning->horizon / greedy_cost;
    if (affordable >= 2 && s.graph.vars.count <= NJ_LONG_BODY_VARS)
        NJ_TRY(run_beam(&s, (unsigned)NJ_MIN(affordable, WIDEST_BEAM), &best));
    if (affordable >= 1 && planning->maintains && s.graph.vars.count > NJ_LONG_BODY_VARS)
        NJ_TRY(start_at_changes(&s, &best));

    *forecast = (nj_forecast){.join = join, .greedy_cost = greedy_cost};
    return describe(&s, best, forecast);
}
