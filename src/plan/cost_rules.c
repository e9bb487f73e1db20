#include "plan/cost_rules.h"

#include "plan/projection.h"

/* Projecting a variable away removes duplicates. This share is assumed to be left where it does not pay to look. */
static const double SURVIVING_SHARE = 0.5, STAGE_NS = 1500, STORE_ROW_NS = 1;
enum { SPLIT_PAYBACK = 16 };
/* A projection is estimated if its own join, or the whole one, costs this many times as much as that does. */
enum { PART_PAYBACK = 5, JOIN_PAYBACK = 100 };

static nj_status forecast_whole(nj_cost_request *request, const nj_node *join)
{
    return request->whole.plan ? NJ_OK : nj_order_join(request->planning, join, &request->whole);
}

static nj_status order_variables(nj_rewriter *rewriter, const nj_node *const *bound, const nj_node **out)
{
    nj_cost_request *request = rewriter->user;
    NJ_TRY(forecast_whole(request, bound[0]));
    *out = request->whole.plan;
    request->cost = request->whole.cost;
    return NJ_OK;
}

const nj_rewrite nj_order_variables = {"order-variables",
                                       "binds variables, and reads columns, in the cheapest order",
                                       "(Project _ (And))",
                                       order_variables,
                                       false,
                                       false,
                                       NULL};

typedef struct splitting {
    const nj_planning *planning;
    const nj_node *join;
    nj_join_graph graph;
    bool *in_bag, *is_kept;     /* by variable */
    const nj_conjunct *pair[2]; /* the atoms of the variable that is projected away, if there are just two */
    bool has_projection;
    nj_projection projection; /* of that pair */
    const nj_node *best;
    double best_cost;
} splitting;

static bool is_source(const nj_conjunct *conjunct)
{
    return conjunct->stored && !conjunct->negated;
}

static bool is_needed_outside(const splitting *s, unsigned var)
{
    for (size_t i = 0; i < s->graph.uses[var].count; i++)
        if (!nj_conjunct_is_ready(&s->graph.conjuncts[s->graph.uses[var].items[i]], s->in_bag, NJ_NOT_A_VAR))
            return true;
    return nj_node_contains(s->join->children[0], s->graph.vars.items[var]);
}

/* The smallest atom outside the bag that shares variables with it, cut down to those: it keeps the part from computing
 * rows that the rest will not meet. NULL if there is none. */
static nj_status find_restriction(const splitting *s, const nj_node **out)
{
    const nj_conjunct *smallest = NULL;
    uint64_t least = UINT64_MAX;
    for (const nj_conjunct *c = s->graph.conjuncts; c < s->graph.conjuncts + s->graph.conjunct_count; c++) {
        if (c->literal->op != NJ_ATOM || nj_conjunct_is_ready(c, s->in_bag, NJ_NOT_A_VAR)) continue;
        uint64_t rows =
            nj_relation_count(s->planning->relation_of(s->planning->user, c->core), nj_age_read_by(c->core));
        for (size_t i = 0; i < c->vars.count; i++)
            if (s->in_bag[c->vars.items[i]] && rows < least) {
                smallest = c;
                least = rows;
            }
    }
    if (!smallest) return NJ_OK;
    nj_algebra *algebra = &s->planning->program->algebra;
    const nj_node *terms[NJ_MAX_ARITY];
    for (uint32_t i = 0; i < smallest->core->count; i++) {
        int var = smallest->term_vars[i];
        terms[i] = smallest->terms.items[i];
        if (var != NJ_NOT_A_VAR && !s->in_bag[var]) terms[i] = nj_any(algebra, terms[i]->kind);
    }
    *out = nj_node_like(algebra, smallest->core, terms, smallest->core->count);
    return *out ? NJ_OK : NJ_NOMEM;
}

/* The rows of a part that has `bindings`, and whose join costs `cost`. */
static nj_status forecast_rows(splitting *s, const nj_nodes *literals, double bindings, double cost, double *rows)
{
    const nj_planning *planning = s->planning;
    *rows = bindings * SURVIVING_SHARE;
    if (!s->pair[0]) return NJ_OK;
    double price = planning->scratch->cx->host->tiny_pieces ? 0 : nj_projection_cost(planning, s->pair);
    bool may_decide = cost < s->best_cost && NJ_MIN(cost, bindings * STORE_ROW_NS) > price;
    bool is_cheap = cost > PART_PAYBACK * price || s->best_cost > JOIN_PAYBACK * price;
    if (!s->has_projection && may_decide && is_cheap) {
        s->has_projection = true;
        NJ_TRY(nj_estimate_projection(planning, s->pair, s->is_kept, &s->projection));
    }
    const nj_projection *p = &s->projection;
    if (s->has_projection && p->bindings > 0)
        *rows = literals->count == 2 ? p->rows : p->rows * NJ_MIN(bindings / p->bindings, 1);
    return NJ_OK;
}

static nj_status consider(splitting *s, const nj_nodes *kept, nj_output_form form, const nj_node *restriction)
{
    nj_planning planning = *s->planning;
    nj_algebra *algebra = &planning.program->algebra;
    nj_nodes inside = {0}, outside = {0};
    for (const nj_conjunct *c = s->graph.conjuncts; c < s->graph.conjuncts + s->graph.conjunct_count; c++) {
        nj_nodes *side = c->vars.count && nj_conjunct_is_ready(c, s->in_bag, NJ_NOT_A_VAR) ? &inside : &outside;
        NJ_TRY(NJ_ARENA_PUSH(planning.scratch, *side, c->literal));
    }
    if (restriction) NJ_TRY(NJ_ARENA_PUSH(planning.scratch, inside, restriction));
    const nj_node *part = NJ_NODE(algebra, NJ_PROJECT, form, nj_node_of(algebra, NJ_LIST, 0, kept),
                                  nj_node_of(algebra, NJ_AND, 0, &inside));
    NJ_TRY(NJ_ARENA_PUSH(planning.scratch, outside, part));
    const nj_node *rest = nj_node_like(
        algebra, s->join, (const nj_node *[]){s->join->children[0], nj_node_of(algebra, NJ_AND, 0, &outside)}, 2);
    if (!rest) return NJ_NOMEM;

    nj_forecast first = {0}, second = {0};
    NJ_TRY(nj_order_join(&planning, part, &first));
    nj_stage_add(&first.last_stage, part);
    double seen = nj_experience_correct(&planning.experience, first.last_stage, first.rows * SURVIVING_SHARE);
    if (seen == first.rows * SURVIVING_SHARE) NJ_TRY(forecast_rows(s, &inside, first.rows, first.cost, &seen));
    first.rows = NJ_MAX(1, seen);
    double cost = STAGE_NS + first.cost + first.rows * STORE_ROW_NS;
    if (!nj_changes_by_round(&planning, part)) cost /= planning.horizon; /* it is computed once and kept */
    if (cost >= s->best_cost) return NJ_OK;
    planning.forecast = &first;
    if (s->graph.vars.count <= NJ_LONG_BODY_VARS) NJ_TRY(nj_order_join(&planning, rest, &second));
    if (cost + second.cost >= s->best_cost) return NJ_OK;
    s->best = rest;
    s->best_cost = cost + second.cost;
    return NJ_OK;
}

/* The bag of a variable is the variables of its atoms. The literals within the bag can be joined first. */
static nj_status consider_eliminating(splitting *s, unsigned eliminated)
{
    size_t var_count = s->graph.vars.count, bag_size = 0, source_count = 0;
    memset(s->in_bag, 0, var_count * sizeof *s->in_bag);
    for (size_t i = 0; i < s->graph.uses[eliminated].count; i++) {
        const nj_conjunct *conjunct = &s->graph.conjuncts[s->graph.uses[eliminated].items[i]];
        for (size_t j = 0; is_source(conjunct) && j < conjunct->vars.count; j++)
            s->in_bag[conjunct->vars.items[j]] = true;
        if (is_source(conjunct)) s->pair[source_count++ % 2] = conjunct;
    }
    if (source_count != 2 || s->planning->maintains) s->pair[0] = NULL;
    s->has_projection = false;
    if (!s->in_bag[eliminated] || is_needed_outside(s, eliminated)) return NJ_OK;

    const nj_node *outputs = s->join->children[0];
    const nj_node *leaf = s->join->arg != NJ_ANY_ORDER && outputs->count ? outputs->children[outputs->count - 1] : NULL;
    nj_nodes kept = {0};
    bool keeps_leaf = false;
    for (unsigned var = 0; var < var_count; var++) {
        bag_size += s->in_bag[var];
        if (!(s->is_kept[var] = s->in_bag[var] && is_needed_outside(s, var))) continue;
        keeps_leaf |= s->graph.vars.items[var] == leaf;
        if (s->graph.vars.items[var] != leaf)
            NJ_TRY(NJ_ARENA_PUSH(s->planning->scratch, kept, s->graph.vars.items[var]));
    }
    if (keeps_leaf) NJ_TRY(NJ_ARENA_PUSH(s->planning->scratch, kept, leaf));
    if (bag_size == var_count || kept.count > NJ_MAX_ARITY) return NJ_OK;
    const nj_node *restriction = NULL;
    NJ_TRY(find_restriction(s, &restriction));
    nj_output_form form = keeps_leaf ? NJ_SAME_LEAF : NJ_ANY_ORDER;
    NJ_TRY(consider(s, &kept, form, NULL));
    if (keeps_leaf && kept.count == 2) NJ_TRY(consider(s, &kept, NJ_ANY_ORDER, NULL)); /* it may transpose cheaply */
    return restriction ? consider(s, &kept, form, restriction) : NJ_OK;
}

static nj_status split_join(nj_rewriter *rewriter, const nj_node *const *bound, const nj_node **out)
{
    nj_cost_request *request = rewriter->user;
    const nj_planning *planning = request->planning;
    const nj_node *join = bound[0], *literals = join->children[1];
    if (join->arg == NJ_EVERY_BINDING || join->traits & NJ_OUTPUTS_FIRST || literals->count < 2) return NJ_OK;
    for (uint32_t i = 0; i < literals->count; i++)
        if (literals->children[i]->op == NJ_LOGIC && literals->children[i]->arg == NJ_LOGIC_PRINT) return NJ_OK;
    NJ_TRY(forecast_whole(request, join));
    bool always = planning->scratch->cx->host->tiny_pieces && planning->round % 2 == 0;
    if (!always && request->whole.cost * planning->horizon < SPLIT_PAYBACK * request->whole.greedy_cost) return NJ_OK;

    splitting s = {
        .planning = planning, .join = join, .best = join, .best_cost = always ? INFINITY : request->whole.cost};
    NJ_TRY(nj_join_graph_build(planning->scratch, &planning->program->algebra, literals, &s.graph));
    if (!(s.in_bag = NJ_NEW_ARRAY(planning->scratch, bool, s.graph.vars.count))) return NJ_NOMEM;
    if (!(s.is_kept = NJ_NEW_ARRAY(planning->scratch, bool, s.graph.vars.count))) return NJ_NOMEM;
    for (unsigned var = 0; var < s.graph.vars.count; var++) NJ_TRY(consider_eliminating(&s, var));
    *out = s.best;
    request->cost = s.best_cost;
    return NJ_OK;
}

const nj_rewrite nj_split_join = {
    "split-join",
    "joins a variable's atoms first and projects it away, so that its duplicates are not multiplied",
    "(Project _ (And))",
    split_join,
    false,
    true,
    NULL};

const nj_rewrite *const nj_cost_rewrites[] = {&nj_split_join, &nj_order_variables, &nj_use_worklist, NULL};

static nj_status run_rules(nj_rewriter *rewriter, nj_instruction group, nj_cost_request *request, const nj_node **node)
{
    const nj_instruction steps[] = {NJ_MATCH_ORDER(NJ_ROOT_ONLY), NJ_MATCH_LIMIT(1), group};
    nj_rewriter with_request = *rewriter;
    with_request.user = request;
    with_request.verify = NULL; /* it knows only the normal form */
    nj_status rc = nj_rewrite_program(&with_request, steps, NJ_COUNT(steps), node);
    nj_arena_reset(request->planning->scratch);
    return rc;
}

nj_status nj_plan_join(nj_rewriter *rewriter, const nj_planning *planning, const nj_node **join, double *cost)
{
    nj_cost_request request = {.planning = planning};
    NJ_TRY(run_rules(rewriter, (nj_instruction)NJ_RULES(&nj_split_join, &nj_order_variables), &request, join));
    *cost = request.cost;
    return NJ_OK;
}

nj_status nj_plan_recursion(nj_rewriter *rewriter, const nj_planning *planning, const nj_node **stratum)
{
    nj_cost_request request = {.planning = planning};
    return run_rules(rewriter, (nj_instruction)NJ_RULES(&nj_use_worklist), &request, stratum);
}
