/* Semi-naive evaluation of one stratum. A round visits only the rules whose delta has rows, and the relations they
 * touch. */
#include "exec/admission.h"
#include "plan/cost_rules.h"
#include "plan/layout.h"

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
    member *closure; /* if it is the base of one */
    bool is_active;  /* it has a delta or fresh rows */
};

typedef struct stratum_run {
    nj_engine *engine;
    const nj_node *node;
    member *members;
    size_t member_count;
    nj_numbers active;
    rule_run *rules;
    nj_join **joins;
    bool removes, is_limited;
} stratum_run;

static member *member_of(const stratum_run *s, const nj_node *atom)
{
    return &s->members[s->engine->member_numbers[atom->arg]];
}

static const nj_node *delta_atom(const nj_node *node)
{
    if (node->op == NJ_ATOM) return node->traits & NJ_DELTA ? node : NULL;
    const nj_node *found = NULL;
    for (uint32_t i = 0; i < node->count && !found; i++) found = delta_atom(node->children[i]);
    return found;
}

static void activate(stratum_run *s, member *m)
{
    if (!m->is_active) s->active.items[s->active.count++] = (unsigned)(m - s->members);
    m->is_active = true;
}

static nj_status make_join(stratum_run *s, rule_run *rule)
{
    nj_engine *engine = s->engine;
    const nj_index *primary = nj_relation_primary(rule->head->admission.relation);
    nj_nodes terms = {0}, outputs = {0};
    NJ_TRY(nj_stored_terms(&engine->arena, &engine->program->algebra, rule->node->children[0], &terms));
    for (size_t i = 0; i < terms.count; i++)
        NJ_TRY(NJ_ARENA_PUSH(&engine->arena, outputs, terms.items[primary ? primary->columns[i] : i]));
    if (primary) return nj_join_new(engine, &outputs, rule->node->children[1], NJ_SAME_ORDER, rule->join);
    nj_algebra *algebra = &engine->program->algebra;
    const nj_node *join =
        NJ_NODE(algebra, NJ_PROJECT, NJ_ANY_ORDER, nj_node_of(algebra, NJ_LIST, 0, &outputs), rule->node->children[1]);
    return nj_join_of(engine, join ? nj_node_with_traits(algebra, join, NJ_DECLARED) : NULL, rule->join);
}

static nj_status run_rule(stratum_run *s, rule_run *rule)
{
    nj_engine *engine = s->engine;
    const nj_evaluation *evaluation = engine->evaluation;
    const nj_origin *origin = &engine->program->origins.items[rule->node->arg];
    nj_relation *head = rule->head->admission.relation;
    nj_pile *dead = rule->node->traits & NJ_REMOVES ? &rule->head->dead : NULL;
    uint64_t rows_before = head->fresh.row_count;
    double start = evaluation->profile ? nj_seconds_now() : 0;
    atomic_store_explicit(&evaluation->position->rule, origin, memory_order_relaxed);
    nj_status rc = *rule->join ? NJ_OK : make_join(s, rule);
    if (rc == NJ_OK) rc = nj_join_run(engine, *rule->join, head, dead);
    if (rc != NJ_OK) return engine->cx->error.line || rc == NJ_INTERRUPTED ? rc : nj_locate(engine->cx, origin->span);
    if (head->fresh.row_count || rule->head->dead.row_count) activate(s, rule->head);
    if (evaluation->profile) {
        nj_rule_profile *profile = &evaluation->profile[rule->node->arg];
        profile->seconds += nj_seconds_now() - start;
        profile->rounds++;
        profile->rows += head->fresh.row_count - rows_before;
        profile->peak_bytes = NJ_MAX(profile->peak_bytes, engine->cx->host->live_bytes);
    }
    nj_parts_expire(engine);
    return NJ_OK;
}

/* Runs the rules, of one kind, that the present deltas set off. */
static nj_status run_readers(stratum_run *s, uint32_t removes)
{
    for (size_t i = 0, count = s->active.count; i < count; i++) {
        const member *m = &s->members[s->active.items[i]];
        for (size_t j = 0; j < m->readers.count; j++)
            if ((m->readers.items[j]->node->traits & NJ_REMOVES) == removes) NJ_TRY(run_rule(s, m->readers.items[j]));
    }
    return NJ_OK;
}

/* A base's new rows go straight to its closure, and those that the closure has just found for itself leave the base. */
static nj_status feed_closure(stratum_run *s, member *base)
{
    nj_ctx *cx = s->engine->cx;
    nj_pile *ours = &base->admission.relation->fresh, *theirs = &base->closure->admission.relation->fresh;
    if (ours->runs.count) NJ_TRY(nj_pile_compact(cx, ours));
    if (ours->runs.count && theirs->runs.count) {
        NJ_TRY(nj_pile_compact(cx, theirs));
        NJ_TRY(nj_pile_subtract(cx, ours, theirs->runs.items));
    }
    if (ours->row_count) activate(s, base->closure);
    return nj_pile_share(cx, theirs, ours);
}

static nj_status end_round(stratum_run *s)
{
    nj_engine *engine = s->engine;
    uint64_t added = 0;
    for (size_t i = 0; i < s->active.count; i++)
        if (s->members[s->active.items[i]].closure) NJ_TRY(feed_closure(s, &s->members[s->active.items[i]]));
    for (size_t i = 0; i < s->active.count; i++) {
        nj_admission *admission = &s->members[s->active.items[i]].admission;
        if (nj_needs_admission(admission->decl)) NJ_TRY(nj_admit(engine, admission));
        NJ_TRY(nj_relation_advance(engine->cx, admission->relation));
    }
    if (s->removes) NJ_TRY(run_readers(s, NJ_REMOVES));
    size_t kept = 0;
    for (size_t i = 0; i < s->active.count; i++) {
        member *m = &s->members[s->active.items[i]];
        NJ_TRY(nj_relation_remove(engine->cx, m->admission.relation, &m->dead));
        uint64_t rows = nj_relation_count(m->admission.relation, NJ_DELTA_ROWS);
        if ((m->is_active = rows > 0)) s->active.items[kept++] = s->active.items[i];
        added += rows;
    }
    s->active.count = kept;
    nj_position *position = engine->evaluation->position;
    atomic_store_explicit(&position->fact_count, position->fact_count + added, memory_order_relaxed);
    return nj_check_interrupt(engine->cx);
}

static bool has_reached_limit(const stratum_run *s)
{
    for (size_t i = 0; s->is_limited && i < s->member_count; i++) {
        const nj_admission *a = &s->members[i].admission;
        if (!a->decl->has_size_limit) continue;
        uint64_t size = a->decl->is_partition ? a->pair_count : nj_relation_count(a->relation, NJ_ALL_ROWS);
        if (size >= a->decl->size_limit) return true;
    }
    return false;
}

/* A relation that is computed once and only read takes the order that its first rule finds cheapest. */
static nj_status choose_order(stratum_run *s, member *m)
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
    if (relation->fresh.row_count) activate(s, m);
    return NJ_OK;
}

static bool copies_base(const stratum_run *s, const nj_node *rule, const nj_node *delta)
{
    const member *base = member_of(s, delta);
    return base->admission.decl->closure == rule->children[0]->arg + 1 && rule->children[1]->count == 1 &&
           !memcmp(rule->children[0]->children, delta->children, delta->count * sizeof(const nj_node *));
}

static nj_status set_up(stratum_run *s)
{
    nj_engine *engine = s->engine;
    nj_arena *arena = &engine->arena;
    const nj_node *ids = s->node->children[0];
    s->members = NJ_NEW_ARRAY(arena, member, ids->count);
    s->active.items = NJ_NEW_ARRAY(arena, unsigned, ids->count);
    s->rules = NJ_NEW_ARRAY(arena, rule_run, s->node->count);
    s->joins = NJ_NEW_ARRAY(arena, nj_join *, s->node->count);
    nj_column_votes **votes = NJ_NEW_ARRAY(arena, nj_column_votes *, ids->count);
    if (!votes || !s->members || !s->active.items || !s->rules || !s->joins) return NJ_NOMEM;
    for (; s->member_count < ids->count; s->member_count++) {
        int64_t id = ids->children[s->member_count]->arg;
        member *m = &s->members[s->member_count];
        engine->member_numbers[id] = (unsigned)s->member_count;
        m->admission = (nj_admission){.decl = engine->program->relations.items[id], .relation = &engine->relations[id]};
        m->dead.depth = engine->relations[id].arity;
        engine->relations[id].is_growing = true;
        s->is_limited |= m->admission.decl->has_size_limit;
        if (!(votes[s->member_count] = m->votes = NJ_NEW_ARRAY(arena, nj_column_votes, m->dead.depth))) return NJ_NOMEM;
    }
    for (uint32_t i = 1; i < s->node->count; i++) {
        const nj_node *rule = s->node->children[i], *delta = delta_atom(rule);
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
    if (s->node->traits & NJ_RECURSIVE) nj_layout_vote(&engine->planning, s->node, engine->member_numbers, votes);
    return NJ_OK;
}

/* Stops early once the rows of the first relation, and ROUND_ROWS for each round, come to `budget`. */
static nj_status run_rounds(stratum_run *s, uint64_t budget)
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
static uint64_t rounds_before_worklist(const stratum_run *s, const nj_node *flows)
{
    uint64_t graph_rows = 0;
    for (uint32_t i = 1; i < flows->count; i++)
        if (flows->children[i]->op == NJ_FLOW)
            graph_rows += nj_atom_rows(&s->engine->planning, flows->children[i]->children[3]->children[1]);
    return graph_rows / nj_piece_size(s->engine->cx, GRAPH_ROWS_PER_ROW, 1);
}

static nj_status run_flows(stratum_run *s, const nj_node *flows)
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
        evaluation->profile[origin] =
            (nj_rule_profile){nj_seconds_now() - start, 1, rows, s->engine->cx->host->live_bytes};
    return NJ_OK;
}

static nj_status run(stratum_run *s)
{
    nj_engine *engine = s->engine;
    NJ_TRY(set_up(s));
    const nj_node *planned = s->node;
    if (s->node->traits & NJ_RECURSIVE)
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
    for (size_t i = 0; i < s->member_count; i++)
        NJ_TRY(nj_relation_finish(engine->cx, s->members[i].admission.relation));
    if (engine->evaluation->explain.print) NJ_TRY(nj_explain_stratum(engine, planned, s->joins));
    NJ_TRY(nj_report_failed_calls(engine, s->node));
    for (size_t i = 0; i < s->member_count; i++) NJ_TRY(nj_admission_finish(engine->cx, &s->members[i].admission));
    return NJ_OK;
}

nj_status nj_run_stratum(nj_engine *engine, const nj_node *stratum)
{
    stratum_run s = {.engine = engine, .node = stratum};
    engine->evaluation->position->round = engine->planning.round = 0;
    engine->planning.horizon = 1;
    nj_status rc = run(&s);
    for (size_t i = 0; i < s.member_count; i++) {
        nj_admission_clear(engine->cx, &s.members[i].admission);
        nj_pile_clear(engine->cx, &s.members[i].dead);
        s.members[i].admission.relation->superset = NULL;
    }
    nj_engine_end_stratum(engine);
    return rc;
}
