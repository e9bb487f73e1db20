/* Semi-naive evaluation of one stratum. A round visits only the rules whose delta has rows, and the relations they
 * touch. */
#include "exec/admission.h"
#include "exec/operators.h"
#include "exec/spread/spread.h"
#include "plan/cost_rules.h"
#include "plan/layout.h"
#include "store/difference.h"

enum { ROUND_ROWS = 16, GRAPH_ROWS_PER_ROW = 8 };

typedef struct member member;

typedef struct rule_run {
    const nj_node *node;
    member *head;
    nj_join **join;
} rule_run;

/* A relation of the stratum. */
struct member {
    nj_admission admission;
    NJ_VEC(rule_run *) readers; /* the rules that its delta sets off */
    nj_column_votes *votes;
    nj_pile dead;
    const nj_node *feeder; /* the last rule that gave it rows, to blame if they do not fit */
    member *closure;       /* if it is the base of one */
    bool is_active;        /* it has a delta or fresh rows */
};

struct nj_rounds {
    nj_engine *engine;
    const nj_node *node;
    member *members;
    size_t member_count;
    nj_numbers active;
    rule_run *rules;
    nj_join **joins;
    nj_column_votes **votes;
    bool removes, is_limited;
    /* In a team. While it is in step, every rank has the same active relations, in the same order. */
    nj_pace pace;
    bool is_in_step;
};

static member *member_of(const nj_rounds *s, const nj_node *atom)
{
    return &s->members[s->engine->member_numbers[atom->arg]];
}

const nj_node *nj_delta_atom(const nj_node *node)
{
    if (node->op == NJ_ATOM) return node->traits & NJ_DELTA ? node : NULL;
    const nj_node *found = NULL;
    for (uint32_t i = 0; i < node->count && !found; i++) found = nj_delta_atom(node->children[i]);
    return found;
}

static void activate(nj_rounds *s, member *m)
{
    if (!m->is_active) s->active.items[s->active.count++] = (unsigned)(m - s->members);
    m->is_active = true;
}

static nj_status run_rule(nj_rounds *s, const rule_run *rule)
{
    nj_relation *head = rule->head->admission.relation;
    nj_pile *dead = rule->node->traits & NJ_REMOVES ? &rule->head->dead : NULL;
    bool has_news = false;
    if (s->engine->spread && !(s->pace == NJ_INDEPENDENT && rule->node->traits & NJ_RECURSIVE))
        NJ_TRY(nj_spread_run_rule(s->engine->spread, rule->node, rule->join, dead, &has_news));
    else
        NJ_TRY(nj_rule_run(s->engine, rule->node, rule->join, head, dead));
    if (head->fresh.row_count) rule->head->feeder = rule->node;
    if (s->is_in_step ? has_news : head->fresh.row_count || rule->head->dead.row_count) activate(s, rule->head);
    return NJ_OK;
}

static uint64_t count_rows(const nj_rounds *s, const member *m, nj_age age)
{
    return s->is_in_step ? nj_spread_rows(s->engine->spread, (size_t)(m - s->members), age)
                         : nj_relation_count(m->admission.relation, age);
}

/* Runs the rules, of one kind, that the present deltas set off. */
static nj_status run_readers(nj_rounds *s, uint32_t removes)
{
    for (size_t i = 0, count = s->active.count; i < count; i++) {
        const member *m = &s->members[s->active.items[i]];
        for (size_t j = 0; j < m->readers.count; j++)
            if ((m->readers.items[j]->node->traits & NJ_REMOVES) == removes) NJ_TRY(run_rule(s, m->readers.items[j]));
    }
    return NJ_OK;
}

/* A base's new rows go straight to its closure, and those that the closure has just found for itself leave the base. */
static nj_status feed_closure(nj_rounds *s, member *base)
{
    nj_ctx *cx = s->engine->cx;
    nj_pile *ours = &base->admission.relation->fresh, *theirs = &base->closure->admission.relation->fresh;
    if (ours->runs.count) NJ_TRY(nj_pile_compact(cx, ours));
    if (ours->runs.count && theirs->runs.count) {
        NJ_TRY(nj_pile_compact(cx, theirs));
        NJ_TRY(nj_pile_subtract(cx, ours, theirs->runs.items));
    }
    if (ours->row_count || s->is_in_step) activate(s, base->closure);
    NJ_TRY(nj_pile_share(cx, theirs, ours));
    /* In upkeep a closure may have lost a row that its base has kept, whose rank must stay below its consequences'. */
    if (!s->engine->planning.maintains || !ours->row_count) return NJ_OK;
    return nj_pile_remove(cx, ours, &nj_relation_primary(base->admission.relation)->old);
}

/* A base ranks below its closure, which takes its rows in the same round. */
static nj_status record_delta(const nj_engine *engine, const member *m)
{
    nj_relation *relation = m->admission.relation;
    nj_pile *delta = nj_relation_delta(relation);
    bool maintains = engine->planning.maintains;
    if (relation->changes->ranks)
        NJ_TRY(nj_ranks_set(engine->cx, relation->changes->ranks, delta, engine->next_rank + !m->closure, !maintains));
    return maintains ? nj_relation_note(engine->cx, relation, delta, true) : NJ_OK;
}

typedef struct sum_watch {
    unsigned layer;
    nj_key low, high;
    bool may_wrap;
} sum_watch;

static nj_status watch_row(nj_ctx *cx, void *user, const nj_key *row)
{
    (void)cx;
    sum_watch *watch = user;
    watch->may_wrap |= row[watch->layer] < watch->low || row[watch->layer] > watch->high;
    return NJ_OK;
}

/* Values within an eighth of the range differ so little that, if a sum of one is such a value, no other's wraps. With
 * any other the ranks count as used up, so that updates compute afresh, and upkeep that is under way gives up. */
static nj_status watch_sums(const nj_engine *engine, const member *m)
{
    const nj_decl *decl = m->admission.decl;
    const nj_relation *relation = m->admission.relation;
    if (!decl->summed_column || !relation->changes || !relation->changes->ranks) return NJ_OK;
    const unsigned column = decl->summed_column - 1;
    const nj_key most = (nj_key)1 << (nj_values_word_bits(engine->program->values) - 3);
    sum_watch watch = {.low = -most, .high = most};
    if (decl->columns[column].type->kind == NJ_UNSIGNED)
        watch = (sum_watch){.low = nj_key_of_unsigned(0), .high = nj_key_of_unsigned((uint64_t)most)};
    while (nj_relation_primary(relation)->columns[watch.layer] != column) watch.layer++;
    NJ_TRY(nj_pile_each(engine->cx, nj_relation_delta(relation), watch_row, &watch));
    if (!watch.may_wrap) return NJ_OK;
    relation->changes->ranks->highest = NJ_HIGHEST_RANK;
    return engine->planning.maintains ? nj_fail(engine->cx, NJ_INTERRUPTED, "deadline", "a sum may wrap") : NJ_OK;
}

static nj_status remove_dead(nj_rounds *s)
{
    nj_engine *engine = s->engine;
    const bool maintains = engine->planning.maintains;
    /* Upkeep may be stopped in any join, with every change noted. So rows are counted in before they can be beaten. */
    for (size_t i = 0; maintains && i < s->active.count; i++)
        NJ_TRY(record_delta(engine, &s->members[s->active.items[i]]));
    for (size_t i = 0; i < s->active.count; i++) NJ_TRY(watch_sums(engine, &s->members[s->active.items[i]]));
    NJ_TRY(run_readers(s, NJ_REMOVES));
    if (s->is_in_step) NJ_TRY(nj_spread_deliver_dead(engine->spread, &s->active));
    for (size_t i = 0; i < s->active.count; i++) {
        member *m = &s->members[s->active.items[i]];
        if (!m->dead.row_count) continue;
        NJ_TRY(nj_relation_remove(engine->cx, m->admission.relation, &m->dead));
        if (maintains) NJ_TRY(nj_relation_note(engine->cx, m->admission.relation, &m->dead, false));
        nj_pile_empty(engine->cx, &m->dead);
    }
    return s->is_in_step ? nj_spread_count(engine->spread, &s->active) : NJ_OK;
}

static nj_status end_round(nj_rounds *s)
{
    nj_engine *engine = s->engine;
    uint64_t added = 0;
    if (s->is_in_step) NJ_TRY(nj_spread_deliver(engine->spread, &s->active));
    for (size_t i = 0; i < s->active.count; i++)
        if (s->members[s->active.items[i]].closure) NJ_TRY(feed_closure(s, &s->members[s->active.items[i]]));
    for (size_t i = 0; i < s->active.count; i++) {
        nj_admission *admission = &s->members[s->active.items[i]].admission;
        if (nj_needs_admission(admission->decl)) NJ_TRY(nj_admit(engine, admission));
        const nj_status rc = nj_relation_advance(engine->cx, admission->relation);
        const nj_node *feeder = s->members[s->active.items[i]].feeder;
        if (rc != NJ_OK && feeder) engine->evaluation->position->rule = &engine->program->origins.items[feeder->arg];
        NJ_TRY(rc);
    }
    s->is_in_step &= s->pace == NJ_IN_STEP;
    if (s->is_in_step) NJ_TRY(nj_spread_publish(engine->spread, &s->active));
    if (s->removes) NJ_TRY(remove_dead(s));
    const bool is_recorded = s->removes && engine->planning.maintains;
    size_t kept = 0;
    for (size_t i = 0; i < s->active.count; i++) {
        member *m = &s->members[s->active.items[i]];
        uint64_t rows = count_rows(s, m, NJ_DELTA_ROWS);
        if ((m->is_active = rows > 0)) s->active.items[kept++] = s->active.items[i];
        if (rows && m->admission.relation->changes && !is_recorded) NJ_TRY(record_delta(engine, m));
        added += rows;
    }
    s->active.count = kept;
    nj_position *position = engine->evaluation->position;
    atomic_store_explicit(&position->fact_count, position->fact_count + added, memory_order_relaxed);
    engine->next_rank += 2;
    return nj_check_time(engine->cx, engine->evaluation, 0);
}

static bool has_reached_limit(const nj_rounds *s)
{
    for (size_t i = 0; s->is_limited && i < s->member_count; i++) {
        const nj_admission *a = &s->members[i].admission;
        if (!a->decl->has_size_limit) continue;
        uint64_t size = a->decl->is_partition ? a->pair_count : count_rows(s, &s->members[i], NJ_ALL_ROWS);
        if (size >= a->decl->size_limit) return true;
    }
    return false;
}

/* A relation that is computed once and only read takes the order that its first rule finds cheapest. */
static nj_status choose_order(nj_rounds *s, member *m)
{
    const nj_decl *decl = m->admission.decl;
    nj_relation *relation = m->admission.relation;
    unsigned columns[NJ_MAX_ARITY], count = nj_admission_order(decl, columns);
    bool is_recursive = s->node->traits & NJ_RECURSIVE;
    if (is_recursive && !decl->lattice_columns.count && decl->arity) {
        nj_layout_choose(m->votes, count = decl->arity, columns);
    } else if (!nj_needs_admission(decl) && !is_recursive && !decl->outputs.count && !relation->unsorted.count) {
        return NJ_OK;
    }
    NJ_TRY(nj_relation_order(s->engine->cx, relation, columns, count));
    if (s->is_in_step ? count_rows(s, m, NJ_ALL_ROWS) : relation->fresh.row_count) activate(s, m);
    return NJ_OK;
}

static bool copies_base(const nj_rounds *s, const nj_node *rule, const nj_node *delta)
{
    const member *base = member_of(s, delta);
    return base->admission.decl->closure == rule->children[0]->arg + 1 && rule->children[1]->count == 1 &&
           !memcmp(rule->children[0]->children, delta->children, delta->count * sizeof(const nj_node *));
}

static nj_status set_up(nj_rounds *s)
{
    nj_engine *engine = s->engine;
    nj_arena *arena = &engine->arena;
    const nj_node *ids = s->node->children[0];
    s->members = NJ_NEW_ARRAY(arena, member, ids->count);
    s->active.items = NJ_NEW_ARRAY(arena, unsigned, ids->count);
    s->rules = NJ_NEW_ARRAY(arena, rule_run, s->node->count);
    s->joins = NJ_NEW_ARRAY(arena, nj_join *, s->node->count);
    nj_column_votes **votes = s->votes = NJ_NEW_ARRAY(arena, nj_column_votes *, ids->count);
    if (!votes || !s->members || !s->active.items || !s->rules || !s->joins) return NJ_NOMEM;
    for (; s->member_count < ids->count; s->member_count++) {
        int64_t id = ids->children[s->member_count]->arg;
        member *m = &s->members[s->member_count];
        engine->member_numbers[id] = (unsigned)s->member_count;
        m->admission = (nj_admission){.decl = engine->program->relations.items[id], .relation = engine->relations[id]};
        m->dead.depth = engine->relations[id]->arity;
        engine->relations[id]->is_growing = !engine->planning.maintains;
        s->is_limited |= m->admission.decl->has_size_limit;
        if (!(votes[s->member_count] = m->votes = NJ_NEW_ARRAY(arena, nj_column_votes, m->dead.depth))) return NJ_NOMEM;
    }
    for (uint32_t i = 1; i < s->node->count; i++) {
        const nj_node *rule = s->node->children[i], *delta = nj_delta_atom(rule);
        s->rules[i - 1] = (rule_run){rule, member_of(s, rule->children[0]), &s->joins[i - 1]};
        s->removes |= (rule->traits & NJ_REMOVES) != 0;
        if (delta && copies_base(s, rule, delta)) {
            member *base = member_of(s, delta);
            base->closure = s->rules[i - 1].head;
            base->admission.relation->superset = base->closure->admission.relation;
            votes[base - s->members] = base->votes = base->closure->votes;
        } else if (delta) {
            NJ_TRY(NJ_ARENA_PUSH(arena, member_of(s, delta)->readers, &s->rules[i - 1]));
        }
    }
    if (s->node->traits & NJ_RECURSIVE && !engine->planning.maintains)
        nj_layout_vote(&engine->planning, s->node, engine->member_numbers, votes);
    return NJ_OK;
}

/* Stops early once the rows of the first relation, and ROUND_ROWS for each round, come to `budget`. */
static nj_status run_rounds(nj_rounds *s, uint64_t budget)
{
    nj_engine *engine = s->engine;
    while (s->active.count && s->node->traits & NJ_RECURSIVE && !has_reached_limit(s) &&
           nj_relation_count(s->members->admission.relation, NJ_ALL_ROWS) + ROUND_ROWS * engine->planning.round <
               budget) {
        NJ_TRY(run_readers(s, 0));
        atomic_store_explicit(&engine->evaluation->position->round, ++engine->planning.round, memory_order_relaxed);
        engine->planning.experience.round++;
        NJ_TRY(end_round(s));
    }
    return NJ_OK;
}

/* A worklist builds its whole graph, however little of it is reached. So rounds go first, until they have cost a share
 * of that. */
static uint64_t rounds_before_worklist(const nj_rounds *s, const nj_node *flows)
{
    uint64_t graph_rows = 0;
    for (uint32_t i = 1; i < flows->count; i++)
        if (flows->children[i]->op == NJ_FLOW)
            graph_rows += nj_atom_rows(&s->engine->planning, flows->children[i]->children[3]->children[1]);
    return graph_rows / nj_piece_size(s->engine->cx, GRAPH_ROWS_PER_ROW, 1);
}

static nj_status run_flows(nj_rounds *s, const nj_node *flows)
{
    const nj_evaluation *evaluation = s->engine->evaluation;
    uint32_t first = 1;
    while (flows->children[first]->op != NJ_FLOW) first++;
    int64_t origin = s->node->children[first]->arg;
    nj_relation *relation = s->members->admission.relation;
    uint64_t rows_before = nj_relation_count(relation, NJ_ALL_ROWS);
    double start = nj_seconds_now();
    evaluation->position->rule = &s->engine->program->origins.items[origin];
    NJ_TRY(nj_run_worklist(s->engine, flows, relation));
    uint64_t rows = nj_relation_count(relation, NJ_ALL_ROWS) - rows_before;
    evaluation->position->fact_count += rows;
    if (evaluation->profile)
        evaluation->profile[origin] = (nj_rule_profile){
            nj_seconds_now() - start, 1, rows, s->engine->cx->host->live_bytes, evaluation->profile[origin].sent, 0};
    return NJ_OK;
}

static nj_status join_team(nj_rounds *s)
{
    NJ_TRY(nj_spread_begin(s->engine->spread, &s->node, s->votes, &s->pace));
    s->is_in_step = s->pace != NJ_NO_ROUNDS;
    for (uint32_t i = 1; i < s->node->count; i++) s->rules[i - 1].node = s->node->children[i];
    return NJ_OK;
}

static nj_status run(nj_rounds *s)
{
    nj_engine *engine = s->engine;
    const nj_node *written = s->node;
    NJ_TRY(set_up(s));
    if (engine->spread) NJ_TRY(join_team(s));
    const nj_node *planned = s->node;
    if (s->node->traits & NJ_RECURSIVE && s->pace != NJ_IN_STEP)
        NJ_TRY(nj_plan_recursion(engine->evaluation->rewriter, &engine->planning, &planned));
    for (uint32_t i = 1; i < planned->count; i++)
        if (planned->children[i]->op == NJ_FLOW) s->members->votes[planned->children[i]->arg].as_leaf = INFINITY;
    for (size_t i = 0; i < s->member_count; i++) NJ_TRY(choose_order(s, &s->members[i]));
    for (uint32_t i = 1; i < s->node->count; i++)
        if (!(s->node->children[i]->traits & NJ_RECURSIVE)) NJ_TRY(run_rule(s, &s->rules[i - 1]));
    NJ_TRY(end_round(s));
    NJ_TRY(run_rounds(s, planned == s->node ? UINT64_MAX : rounds_before_worklist(s, planned)));
    if (planned != s->node && s->active.count)
        NJ_TRY(run_flows(s, planned));
    else
        planned = s->node;
    engine->evaluation->position->rule = NULL;
    for (size_t i = 0; i < s->member_count; i++) {
        nj_relation *relation = s->members[i].admission.relation;
        NJ_TRY(nj_relation_finish(engine->cx, relation));
        if (s->removes && relation->changes && relation->changes->ranks)
            NJ_TRY(nj_ranks_forget_absent(engine->cx, relation->changes->ranks, &nj_relation_primary(relation)->old));
    }
    if (engine->evaluation->explain.print && engine->spread) NJ_TRY(nj_spread_explain(engine->spread));
    if (engine->evaluation->explain.print) NJ_TRY(nj_explain_stratum(engine, planned, s->joins));
    if (engine->spread) NJ_TRY(nj_spread_finish(engine->spread));
    NJ_TRY(nj_report_failed_calls(engine, written->children + 1, written->count - 1));
    for (size_t i = 0; i < s->member_count; i++) NJ_TRY(nj_admission_finish(engine->cx, &s->members[i].admission));
    return NJ_OK;
}

void nj_rounds_close(nj_rounds *s)
{
    for (size_t i = 0; s && i < s->member_count; i++) {
        nj_admission_clear(s->engine->cx, &s->members[i].admission);
        nj_pile_clear(s->engine->cx, &s->members[i].dead);
    }
}

static nj_status run_operator(nj_engine *engine, const nj_node *stratum, const nj_operator *how)
{
    NJ_TRY((how->operation == NJ_SUMS ? nj_compute_sums : nj_compute_window)(engine, stratum->children[1]));
    engine->evaluation->position->rule = NULL;
    return NJ_OK;
}

nj_status nj_run_stratum_here(nj_engine *engine, const nj_node *stratum)
{
    const nj_operator *how = stratum->count > 1 ? nj_operator_of(engine, stratum->children[1]) : NULL;
    nj_rounds s = {.engine = engine, .node = stratum};
    engine->evaluation->position->round = engine->planning.round = 0;
    engine->planning.horizon = 1;
    engine->next_rank = 1;
    nj_status rc = how ? run_operator(engine, stratum, how) : run(&s);
    nj_rounds_close(&s);
    nj_engine_end_stratum(engine);
    return rc;
}

nj_status nj_run_stratum(nj_engine *engine, const nj_node *stratum)
{
    if (engine->spread && nj_needs_one_rank(engine, stratum)) return nj_run_on_first_rank(engine, stratum);
    nj_status rc = nj_run_stratum_here(engine, stratum);
    if (engine->spread) nj_spread_end_stratum(engine->spread);
    return rc;
}

nj_status nj_rounds_open(nj_engine *engine, const nj_node *stratum, nj_rounds **out)
{
    if (!(*out = NJ_NEW(&engine->arena, nj_rounds))) return NJ_NOMEM;
    **out = (nj_rounds){.engine = engine, .node = stratum};
    return set_up(*out);
}

nj_status nj_rounds_feed(nj_rounds *s, const nj_node *rule, nj_join **join)
{
    return run_rule(s, &(rule_run){rule, member_of(s, rule->children[0]), join});
}

nj_status nj_rounds_resume(nj_rounds *s)
{
    nj_status rc = s->active.count ? end_round(s) : NJ_OK;
    if (rc == NJ_OK) rc = run_rounds(s, UINT64_MAX);
    if (rc == NJ_OK && s->active.count) rc = end_round(s); /* without recursion, to make the delta old */
    return rc;
}

void nj_rounds_abandon(nj_rounds *s)
{
    for (size_t i = 0; s && i < s->member_count; i++) nj_pile_empty(s->engine->cx, &s->members[i].dead);
    while (s && s->active.count) s->members[s->active.items[--s->active.count]].is_active = false;
}

nj_join **nj_rounds_joins(const nj_rounds *s)
{
    return s->joins;
}
