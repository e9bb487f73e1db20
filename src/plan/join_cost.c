#include "plan/join_cost.h"

#include "plan/rules/formula.h"

/* Nanoseconds per row, from profiles of the pipeline's steps. */
static const double EMIT_NS = 1.5, OPEN_SET_NS = 2.5, FILTER_SET_NS = 18, ROOT_SEEK_NS = 4, INNER_SEEK_NS = 5,
                    HALVING_NS = 2, COMPUTE_NS = 1, RECORD_NS = 15, RANK_NS = 40, LEAF_RANK_NS = 4,
                    ORDERED_SINK_NS = 10, SCATTERED_SINK_NS = 25, LATER_REORDER_NS = 12;
/* Per key of a set, unless it is dense enough to be a bitmap, which costs by the keys that it could hold. */
static const double INTERSECT_NS = 1, UNITE_NS = 2, BIT_NS = 0.005;
/* Chunks, sorts and threads all divide work by the first column, and cannot if too many rows share a value. */
static const double MOST_ROWS_PER_ROOT = 8192, UNDIVIDED_NS = 25;
static const double UNKNOWN_RANGE = 30, FILTER_SHARE = 0.5, HARMLESS_FAN_OUT = 2, REACHED_ONCE = 1.5;
static const double OPEN_RANGE = 1e9; /* unsigned values that are known only to lie below another */

static unsigned used_columns(const nj_conjunct *conjunct)
{
    unsigned used = 0;
    for (size_t i = 0; i < conjunct->terms.count; i++) used += conjunct->terms.items[i]->op != NJ_ANY;
    return used;
}

static bool is_known(const nj_conjunct *conjunct, const nj_partial_order *st, unsigned column)
{
    int var = conjunct->term_vars[column];
    return var == NJ_NOT_A_VAR ? conjunct->terms.items[column]->op == NJ_CONST : st->bound[var];
}

/* Writes after the conjunct's entered columns those that are known, constants first and then as they were bound, and
 * then a column of `var`, if that is one. Returns the new length. */
static unsigned list_columns(const nj_order_search *s, nj_partial_order *st, unsigned c, int var)
{
    const nj_conjunct *conjunct = &s->graph.conjuncts[c];
    unsigned *columns = st->columns + s->first_column[c], entered = st->progress[c].entered, count = entered;
    unsigned arity = (unsigned)conjunct->terms.count, ranks[NJ_MAX_ARITY];
    uint64_t is_entered[NJ_MAX_ARITY / 64] = {0};
    for (unsigned at = 0; at < entered; at++) is_entered[columns[at] / 64] |= UINT64_C(1) << columns[at] % 64;
    for (unsigned column = 0; column < arity; column++) {
        unsigned at = 0, rank = 0;
        if (is_entered[column / 64] >> column % 64 & 1 || !is_known(conjunct, st, column)) continue;
        if (conjunct->term_vars[column] != NJ_NOT_A_VAR)
            while ((int)st->order[rank++] != conjunct->term_vars[column]) {
            }
        for (at = count++; at > entered && ranks[at - 1] > rank; at--) {
            columns[at] = columns[at - 1];
            ranks[at] = ranks[at - 1];
        }
        columns[at] = column;
        ranks[at] = rank;
    }
    for (unsigned column = 0; var != NJ_NOT_A_VAR && column < arity; column++)
        if (conjunct->term_vars[column] == var) return columns[count] = column, count + 1;
    return count;
}

/* Lists the conjunct's next columns in the order of an index that it has, if there is one. */
static bool arrange(const nj_order_search *s, nj_partial_order *st, unsigned c, int var, unsigned *length)
{
    const nj_conjunct *conjunct = &s->graph.conjuncts[c];
    unsigned *columns = st->columns + s->first_column[c], entered = st->progress[c].entered, depth = 0;
    unsigned count = *length = list_columns(s, st, c, var), known_count = count - (var != NJ_NOT_A_VAR);
    if (st->progress[c].building) return true;
    const unsigned *order = NULL;
    for (size_t at = 0; (order = nj_estimate_next_order(&s->estimates[c], &at, &depth));) {
        unsigned level = 0;
        while (level < count && level < depth &&
               (level < entered       ? order[level] == columns[level]
                : level < known_count ? is_known(conjunct, st, order[level])
                                      : conjunct->term_vars[order[level]] == var))
            level++;
        if (level < count) continue;
        memcpy(columns, order, count * sizeof *columns);
        return true;
    }
    return false;
}

/* How many of `offered` values lie in a set of `fan_out` out of `own` values. The smaller domain is taken to be within
 * the larger. Columns are rarely independent, so that a set is only part of its domain counts for a fourth root. */
static double matching_share(double fan_out, double own, double offered)
{
    return own / NJ_MAX(own, offered) * (fan_out < own ? sqrt(sqrt(fan_out / own)) : 1);
}

/* Enters the conjunct's next column: the share of bindings that it lets through, and its values per prefix. */
static nj_status enter_column(const nj_order_search *s, nj_partial_order *st, unsigned c, double *share,
                              double *fan_out)
{
    nj_conjunct_progress *p = &st->progress[c];
    const unsigned *columns = st->columns + s->first_column[c];
    const int *term_vars = s->graph.conjuncts[c].term_vars;
    int var = term_vars[columns[p->entered++]];
    *share = *fan_out = 1;
    if (var == NJ_NOT_A_VAR) return NJ_OK;

    nj_distinct before = {NJ_MAX(p->distinct.all, 1), NJ_MAX(p->distinct.popular, 1)}, own;
    NJ_TRY(nj_estimate_distinct(s->cx, &s->estimates[c], columns, p->entered, &p->distinct));
    NJ_TRY(nj_estimate_distinct(s->cx, &s->estimates[c], columns + p->entered - 1, 1, &own));
    p->distinct.all = NJ_MAX(p->distinct.all, before.all);
    if (p->entered == 1) p->first_distinct = own.all;
    double mean = p->distinct.all / before.all, *domain = &st->domains[var];
    *fan_out = mean;
    if (before.all > 1) {
        /* Bindings are expected at the popular prefixes, unless each prefix is reached just once. */
        double prefixes = 1;
        for (unsigned level = 0; level + 1 < p->entered; level++)
            if (term_vars[columns[level]] != NJ_NOT_A_VAR) prefixes *= st->domains[term_vars[columns[level]]];
        bool reached_once = st->rows <= REACHED_ONCE * NJ_MIN(prefixes, before.all);
        double crowded = NJ_MAX(mean, p->distinct.popular / before.popular);
        *fan_out = reached_once ? NJ_MAX(mean, NJ_MIN(crowded, p->distinct.all / st->rows)) : crowded;
    }
    *fan_out = NJ_MIN(*fan_out, own.all);
    if (s->graph.conjuncts[c].negated) return NJ_OK;
    nj_stage_enter(&st->stage, s->graph.conjuncts[c].core, columns, p->entered - 1, s->estimates[c].log_rows);
    *share = matching_share(*fan_out, own.all, *domain);
    *domain = *domain ? NJ_MIN(*domain, own.all) : own.all;
    return NJ_OK;
}

/* A new index costs more as its order becomes known: if it breaks up the leaves, or has few roots. */
static void pay_for_index(const nj_order_search *s, nj_partial_order *st, unsigned c)
{
    nj_conjunct_progress *p = &st->progress[c];
    const nj_estimate *estimate = &s->estimates[c];
    if (!p->building) return;
    double due = estimate->regroup_cost;
    for (unsigned level = 0; level < p->entered; level++)
        if ((int)st->columns[s->first_column[c] + level] == estimate->leaf_column &&
            level + 1 < used_columns(&s->graph.conjuncts[c]))
            due = estimate->build_cost;
    if (p->first_distinct > 0 && estimate->rows > MOST_ROWS_PER_ROOT * p->first_distinct)
        due += UNDIVIDED_NS * estimate->rows;
    st->cost += due - p->paid;
    p->paid = due;
}

/* Seeks the first `length` of the listed columns. */
static nj_status seek_known(const nj_order_search *s, nj_partial_order *st, unsigned c, bool has_index, unsigned length)
{
    nj_conjunct_progress *p = &st->progress[c];
    p->building |= !has_index;
    while (p->entered < length) {
        double share = 1, fan_out = 1;
        bool is_root = !p->entered;
        NJ_TRY(enter_column(s, st, c, &share, &fan_out));
        st->cost += st->rows * s->estimates[c].run_count *
                    (is_root ? ROOT_SEEK_NS : INNER_SEEK_NS + HALVING_NS * log2(fan_out));
        st->rows *= share;
    }
    pay_for_index(s, st, c);
    return NJ_OK;
}

/* Checks a conjunct whose variables are all bound. */
static nj_status check(const nj_order_search *s, nj_partial_order *st, unsigned c)
{
    const nj_conjunct *conjunct = &s->graph.conjuncts[c];
    st->progress[c].done = true;
    if (conjunct->stored) {
        unsigned length = 0;
        bool has_index = arrange(s, st, c, NJ_NOT_A_VAR, &length);
        NJ_TRY(seek_known(s, st, c, has_index, length));
        if (!conjunct->negated) return NJ_OK;
    }
    /* Rows that differ only in the last output are likely to share a leaf, and are ranked together. */
    bool in_leaf = st->bound_count == s->graph.vars.count && st->bound_count &&
                   nj_order_may_be_leaf(s, st->order[st->bound_count - 1]);
    st->cost += st->rows * (!nj_is_logic(conjunct->core, NJ_LOGIC_RANKS_LOWER) ? COMPUTE_NS
                            : in_leaf                                          ? LEAF_RANK_NS
                                                                               : RANK_NS);
    st->rows *= FILTER_SHARE;
    return NJ_OK;
}

/* What the computed conjuncts say about the variable being bound. */
typedef struct offers {
    nj_offer best;
    bool complete; /* the best offer has all its other terms */
    bool is_limited;
    double range, share, cost;
} offers;

static double range_size(const nj_conjunct *conjunct)
{
    const nj_node *core = conjunct->core, *const *terms = core->children;
    if (core->arg != NJ_LOGIC_STEPS && core->arg != NJ_LOGIC_RANGE) return UNKNOWN_RANGE;
    const nj_node *from = terms[core->arg == NJ_LOGIC_STEPS], *to = terms[2];
    if (from->op != NJ_CONST || to->op != NJ_CONST || from->kind == NJ_FLOAT) return UNKNOWN_RANGE;
    return 1 + (double)nj_distance(NJ_MIN(from->arg, to->arg), NJ_MAX(from->arg, to->arg));
}

static offers gather_offers(const nj_order_search *s, nj_partial_order *st, unsigned var)
{
    offers all = {.range = INFINITY, .share = 1};
    bool follows_lower = false, follows_upper = false;
    for (size_t i = 0; i < s->graph.uses[var].count; i++) {
        unsigned c = s->graph.uses[var].items[i], term = 0;
        const nj_conjunct *conjunct = &s->graph.conjuncts[c];
        nj_offer offer = nj_conjunct_offer(&s->graph, conjunct, var, st->bound, &term);
        if (offer == NJ_OFFER_NOTHING && !nj_conjunct_excludes_one(&s->graph, conjunct, var, st->bound)) continue;
        bool ready = nj_conjunct_is_ready(conjunct, st->bound, (int)var);
        st->progress[c].done = ready && offer != NJ_OFFER_LIST;
        all.cost += conjunct->core->op == NJ_LOGIC && conjunct->core->arg == NJ_LOGIC_RECORD ? RECORD_NS : COMPUTE_NS;
        if (offer == NJ_OFFER_LOWER || offer == NJ_OFFER_UPPER) {
            all.share *= FILTER_SHARE;
            all.is_limited = true;
        }
        if (offer == NJ_OFFER_LIST || offer == NJ_OFFER_INTERVAL)
            all.range = NJ_MIN(all.range, ready || offer == NJ_OFFER_LIST ? range_size(conjunct) : OPEN_RANGE);
        if (offer >= NJ_OFFER_LIST) all.complete |= ready || offer == NJ_OFFER_ONE;
        all.best = NJ_MAX(all.best, offer);

        follows_lower |= offer == NJ_OFFER_LOWER && conjunct->vars.count > 1;
        follows_upper |= offer == NJ_OFFER_UPPER && conjunct->vars.count > 1;
    }

    /* Between two other variables it is sought as in a :range, which meets only values that belong to the result. */
    if (follows_lower && follows_upper) all.range = NJ_MIN(all.range, UNKNOWN_RANGE);
    return all;
}

/* How one variable is bound. */
typedef struct binding {
    unsigned var;
    unsigned source_count, root_count;
    double root_runs;
    double proposals, widest; /* per row, from the smallest and the largest source */
    double intersected; /* by mean sizes: sets are seldom all large at once, and listing one would cost more anyway */
    unsigned filter_count; /* negations */
    double share;          /* of them that the other sources validate */
    bool skips, skips_closing;
} binding;

static nj_status take_part(const nj_order_search *s, nj_partial_order *st, unsigned c, bool has_index, unsigned length,
                           binding *b)
{
    NJ_TRY(seek_known(s, st, c, has_index, length - 1));
    double share = 1, fan_out = 1, domain = st->domains[b->var], prefixes = NJ_MAX(st->progress[c].distinct.all, 1);
    NJ_TRY(enter_column(s, st, c, &share, &fan_out));
    pay_for_index(s, st, c);
    b->widest = NJ_MAX(b->widest, fan_out);
    b->intersected = NJ_MIN(b->intersected, st->progress[c].distinct.all / prefixes);
    bool is_root = length == 1 && s->graph.conjuncts[c].terms.count > 1;
    b->root_count += is_root;
    if (is_root) b->root_runs = NJ_MAX(b->root_runs, s->estimates[c].run_count);
    if (b->source_count++ && fan_out < b->proposals) {
        nj_distinct own; /* it proposes instead, and the earlier sources validate */
        NJ_TRY(nj_estimate_distinct(s->cx, &s->estimates[c], st->columns + s->first_column[c] + length - 1, 1, &own));
        share = matching_share(b->proposals, domain, own.all);
    }
    if (b->source_count > 1) b->share *= share;
    b->proposals = NJ_MIN(b->proposals, fan_out);
    return NJ_OK;
}

static nj_status choose_sources(const nj_order_search *s, nj_partial_order *st, bool strict, binding *b)
{
    const nj_numbers *uses = &s->graph.uses[b->var];
    int cheapest = -1;
    unsigned length = 0;
    for (size_t i = 0; i < uses->count; i++) {
        unsigned c = uses->items[i];
        const nj_conjunct *conjunct = &s->graph.conjuncts[c];
        if (!conjunct->stored || conjunct->negated) continue;
        bool has_index = arrange(s, st, c, (int)b->var, &length);
        if (has_index || strict) {
            NJ_TRY(take_part(s, st, c, has_index, length, b));
            continue;
        }
        b->skips = true;
        b->skips_closing |= !s->covered[c] && nj_conjunct_is_ready(conjunct, st->bound, (int)b->var);
        if (cheapest < 0 || s->estimates[c].build_cost < s->estimates[cheapest].build_cost) cheapest = (int)c;
    }
    if (b->source_count || cheapest < 0) return NJ_OK;
    return take_part(s, st, (unsigned)cheapest, false, list_columns(s, st, (unsigned)cheapest, (int)b->var), b);
}

/* A negated atom whose last column is the variable is subtracted as a set. */
static nj_status subtract_negations(const nj_order_search *s, nj_partial_order *st, unsigned var, bool strict,
                                    binding *b)
{
    for (size_t i = 0; i < s->graph.uses[var].count; i++) {
        unsigned c = s->graph.uses[var].items[i], length = 0;
        const nj_conjunct *conjunct = &s->graph.conjuncts[c];
        if (!conjunct->stored || !conjunct->negated || !nj_conjunct_is_ready(conjunct, st->bound, (int)var) ||
            nj_conjunct_sole_term(&s->graph, conjunct, var) < 0)
            continue;
        bool has_index = arrange(s, st, c, (int)var, &length);
        b->skips |= !has_index;
        if (!has_index && !strict) continue;
        NJ_TRY(seek_known(s, st, c, has_index, length));
        st->progress[c].done = true;
        b->share *= FILTER_SHARE;
        b->filter_count++;
    }
    return NJ_OK;
}

static bool is_pending(const nj_order_search *s, const nj_partial_order *st, unsigned c)
{
    const nj_conjunct *conjunct = &s->graph.conjuncts[c];
    if (st->progress[c].done || !nj_conjunct_is_ready(conjunct, st->bound, NJ_NOT_A_VAR)) return false;
    return !conjunct->stored || st->progress[c].entered < used_columns(conjunct);
}

static double sink_cost(const nj_order_search *s, const nj_partial_order *st)
{
    if (!st->bound_count || !s->outputs->count) return ORDERED_SINK_NS;
    const nj_node *first = s->graph.vars.items[st->order[0]];
    bool ordered = s->form >= NJ_SAME_ORDER || s->outputs->count == 1
                       ? s->outputs->children[0] == first || s->outputs->count == 1
                       : nj_order_count_outputs(s, st->order[0]) &&
                             (s->form == NJ_ANY_ORDER || s->outputs->children[s->outputs->count - 1] != first);
    double reorder_ns =
        s->is_declared && s->outputs->children[0] != first && s->outputs->count > 1 ? LATER_REORDER_NS : 0;
    if (ordered && s->outputs->count > 1 && st->rows > MOST_ROWS_PER_ROOT * st->domains[st->order[0]])
        return ORDERED_SINK_NS + UNDIVIDED_NS + reorder_ns;
    return reorder_ns + (ordered ? ORDERED_SINK_NS : SCATTERED_SINK_NS);
}

/* Whether an atom that has a bound variable has an unbound one too, and so may yet reject the binding. */
static bool has_open_atom(const nj_order_search *s, const nj_partial_order *st)
{
    for (unsigned c = 0; c < s->graph.conjunct_count; c++) {
        const nj_conjunct *conjunct = &s->graph.conjuncts[c];
        size_t bound_count = 0;
        for (size_t i = 0; i < conjunct->vars.count; i++) bound_count += st->bound[conjunct->vars.items[i]];
        if (conjunct->stored && !conjunct->negated && bound_count && bound_count < conjunct->vars.count) return true;
    }
    return false;
}

nj_status nj_order_bind(const nj_order_search *s, nj_partial_order *st, unsigned var, bool strict,
                        nj_step_outcome *result, bool *skips)
{
    offers computed = gather_offers(s, st, var);
    binding b = {.var = var, .proposals = INFINITY, .intersected = INFINITY, .share = computed.share};
    if (computed.best != NJ_OFFER_ONE) {
        NJ_TRY(choose_sources(s, st, strict, &b));
        NJ_TRY(subtract_negations(s, st, var, strict, &b));
    }
    *skips = b.skips;
    *result = b.source_count || computed.complete ? NJ_STEP_POSSIBLE
              : computed.best >= NJ_OFFER_LIST    ? NJ_STEP_LAST_RESORT
                                                  : NJ_STEP_IMPOSSIBLE;
    if (*result == NJ_STEP_IMPOSSIBLE) return NJ_OK;
    /* A range of unknown length is not listed for bindings that an atom may reject. */
    if (!b.source_count && computed.best != NJ_OFFER_ONE && computed.range == UNKNOWN_RANGE && has_open_atom(s, st))
        *result = NJ_STEP_LAST_RESORT;
    b.proposals = computed.best == NJ_OFFER_ONE ? 1 : NJ_MIN(b.proposals, computed.range);
    if (!b.source_count) st->domains[var] = computed.best == NJ_OFFER_ONE ? NJ_MAX(st->rows, 1) : b.proposals;
    st->bound[var] = true;
    st->bound_hash += (var + 1) * UINT64_C(0x9E3779B97F4A7C15) ^ (uint64_t)var * var << 32;
    st->order[st->bound_count++] = var;

    const nj_numbers *uses = &s->graph.uses[var];
    bool checks = false, is_last = st->bound_count == s->graph.vars.count;
    for (size_t i = 0; i < uses->count; i++) checks |= is_pending(s, st, uses->items[i]);
    if (checks && b.skips_closing && b.proposals > HARMLESS_FAN_OUT) *result = NJ_STEP_REFUSED;
    unsigned set_count = NJ_MAX(b.source_count - b.root_count, 1),
             seek_count = b.source_count - NJ_MIN(set_count, b.source_count);
    if (is_last && !checks && computed.is_limited && !nj_order_count_outputs(s, var) && s->form != NJ_EVERY_BINDING)
        b.intersected = NJ_MIN(b.intersected, NJ_FIRST_WINDOW); /* one key will do */
    double proposals = st->rows * b.proposals, rows = proposals * b.share, bitmap_ns = BIT_NS * st->domains[var];
    st->cost += st->rows * (computed.cost + OPEN_SET_NS * set_count +
                            (set_count - 1 + b.filter_count) *
                                (FILTER_SET_NS + NJ_MIN(INTERSECT_NS * NJ_MIN(b.intersected, b.proposals), bitmap_ns) +
                                 HALVING_NS * log2(NJ_MAX(b.widest, 1))));
    nj_stage_add(&st->stage, s->graph.vars.items[var]);
    if (is_last && !checks && !seek_count && computed.best != NJ_OFFER_ONE &&
        (nj_order_may_be_leaf(s, var) || !nj_order_count_outputs(s, var))) {
        rows = nj_experience_correct(&s->planning->experience, st->stage, rows);
        double sets = NJ_MIN(st->rows, rows);
        st->cost +=
            sets * sink_cost(s, st) + (nj_order_count_outputs(s, var) ? NJ_MIN(rows * UNITE_NS, sets * bitmap_ns) : 0);
        st->rows = nj_order_count_outputs(s, var) ? rows : sets;
        return NJ_OK;
    }
    double cost_before = st->cost;
    st->rows = rows;
    st->cost += rows * EMIT_NS * set_count;
    for (size_t i = 0; i < uses->count; i++)
        if (is_pending(s, st, uses->items[i])) NJ_TRY(check(s, st, uses->items[i]));
    st->rows = nj_experience_correct(&s->planning->experience, st->stage, st->rows);
    if (st->bound_count == 1 && b.source_count) st->rows = NJ_MIN(st->rows, proposals); /* roots are known better */
    st->cost = NJ_MAX(st->cost, cost_before + st->rows * EMIT_NS * set_count);
    if (seek_count) st->cost += NJ_MAX(proposals, st->rows) * (EMIT_NS + ROOT_SEEK_NS * b.root_runs);
    if (is_last) st->cost += st->rows * sink_cost(s, st);
    return NJ_OK;
}

nj_status nj_order_start(const nj_order_search *s, nj_partial_order *st)
{
    for (unsigned c = 0; c < s->graph.conjunct_count; c++)
        if (is_pending(s, st, c)) NJ_TRY(check(s, st, c));
    return NJ_OK;
}

double nj_order_outlook(const nj_order_search *s, const nj_partial_order *st)
{
    return st->cost + (st->bound_count < s->graph.vars.count ? st->rows * ORDERED_SINK_NS : 0);
}
