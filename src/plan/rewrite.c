#include "plan/rewrite.h"

#include "plan/node_map.h"
#include "plan/print.h"

enum {
    BASE_FUEL = 1000,
    FUEL_PER_NODE = 256,
    MAX_DEPTH = 4000,
    MAX_ONCE_RULES = 32, /* the bits of `done` */
    RECENT_RULES = 3
};

/* A group need not look inside a node that cannot hold anything its rules match. */
typedef enum level { TERM_LEVEL, FORMULA_LEVEL, RULE_LEVEL, TOP_LEVEL } level;

/* One call of the engine. */
typedef struct run {
    nj_rewriter *rewriter;
    nj_ctx *cx;
    nj_algebra *algebra;
    nj_arena arena; /* for the group that is running */
    const nj_rewrite *once_rules[MAX_ONCE_RULES];
    unsigned once_count;
    level marked_level;        /* the lowest at which a node may bear a mark */
    const nj_node *unmeasured; /* the plan whose size will add to the fuel, should the base amount not do */
    size_t fuel;
    const char *recent[RECENT_RULES];
} run;

typedef struct member {
    const nj_rewrite *rule;
    uint32_t mark;
    nj_pattern pattern;
} member;

typedef struct group {
    run *run;
    member *members;
    size_t member_count;
    uint64_t root_ops;
    level lowest;
    nj_match_order order;
    size_t firings_left;
    unsigned depth;
    nj_node_map results;
} group;

static level lowest_level(uint64_t ops)
{
    if (ops & ((1U << NJ_ATOM) - 1) || ops >> NJ_FIRST_USER_OP) return TERM_LEVEL;
    if (ops & ~(uint64_t)(1U << NJ_RULE | 1U << NJ_SUBSUME | 1U << NJ_STRATUM)) return FORMULA_LEVEL;
    return ops & ~(uint64_t)(1U << NJ_STRATUM) ? RULE_LEVEL : TOP_LEVEL;
}

static bool may_hold(const nj_node *node, level wanted)
{
    if (!node->count) return false;
    if (node->op <= NJ_LOGIC) return wanted == TERM_LEVEL;
    if (node->op == NJ_RULE || node->op == NJ_SUBSUME) return wanted <= FORMULA_LEVEL;
    return node->op != NJ_STRATUM || wanted <= RULE_LEVEL;
}

static const nj_node *with_marks(run *r, const nj_node *node, uint32_t marks)
{
    nj_node shape = *node;
    shape.done = marks;
    return marks == node->done ? node : nj_node_like(r->algebra, &shape, node->children, node->count);
}

static nj_status collect_nodes(nj_arena *arena, const nj_node *node, nj_node_map *seen)
{
    if (nj_map_get(seen, node)) return NJ_OK;
    for (uint32_t i = 0; i < node->count; i++) NJ_TRY(collect_nodes(arena, node->children[i], seen));
    return nj_map_put(arena, seen, node, node);
}

static nj_status fail_unsettled(run *r)
{
    return nj_fail(r->cx, NJ_INVALID, "endless-rewrites", "the rewrite rules do not settle; the last were %s, %s, %s",
                   r->recent[2], r->recent[1], r->recent[0]);
}

static nj_status burn_fuel(run *r, const nj_rewrite *rule)
{
    memmove(r->recent + 1, r->recent, (RECENT_RULES - 1) * sizeof *r->recent);
    r->recent[0] = rule->name;
    if (--r->fuel) return nj_check_interrupt(r->cx);
    if (!r->unmeasured) return fail_unsettled(r);
    nj_node_map nodes = {0};
    NJ_TRY(collect_nodes(&r->arena, r->unmeasured, &nodes));
    r->fuel = FUEL_PER_NODE * nodes.count;
    r->unmeasured = NULL;
    return NJ_OK;
}

static nj_status show_line(run *r, char sign, const nj_node *node, nj_text *text)
{
    NJ_TRY(nj_text_format(r->cx, text, "  %c ", sign));
    NJ_TRY(nj_print_line(r->cx, r->rewriter->program, node, text));
    return nj_text_append(r->cx, text, "\n", 1);
}

/* Of a list or a stratum, shows only the members that `other` lacks. */
static nj_status show_side(run *r, char sign, const nj_node *node, const nj_node *other, nj_text *text)
{
    if (node->op != NJ_LIST && (node->op != NJ_STRATUM || other->op != NJ_STRATUM))
        return show_line(r, sign, node, text);
    nj_node_map kept = {0};
    for (uint32_t i = 0; other->op == node->op && i < other->count; i++)
        NJ_TRY(nj_map_put(r->rewriter->scratch, &kept, other->children[i], other));
    for (uint32_t i = 0; i < node->count; i++)
        if (!nj_map_get(&kept, node->children[i])) NJ_TRY(show_line(r, sign, node->children[i], text));
    return NJ_OK;
}

static nj_status trace(run *r, const nj_rewrite *rule, const nj_node *before, const nj_node *after)
{
    nj_text text = {0};
    nj_status rc = nj_text_format(r->cx, &text, "%s: %s\n", rule->name, rule->reason);
    if (rc == NJ_OK) rc = show_side(r, '-', before, after, &text);
    if (rc == NJ_OK) rc = show_side(r, '+', after, before, &text);
    if (rc == NJ_OK) r->rewriter->trace.print(r->rewriter->trace.user, text.items, text.count);
    NJ_VEC_CLEAR(r->cx, text);
    return rc;
}

/* Leaves `*node` alone if the rule does not fire. */
static nj_status attempt(run *r, const member *m, const nj_node **node)
{
    nj_rewriter *rewriter = r->rewriter;
    const nj_node *before = *node, *bound[NJ_MAX_OPERANDS];
    if (before->done & m->mark || !nj_pattern_match(&m->pattern, before, bound)) return NJ_OK;
    if (m->rule->when && !m->rule->when(bound)) return NJ_OK;

    const nj_node *after = bound[0] = with_marks(r, before, before->done | m->mark);
    if (!after) return NJ_NOMEM;
    nj_arena_reset(rewriter->scratch);
    rewriter->running = m->rule;
    nj_status rc = m->rule->apply(rewriter, bound, &after);
    if (rewriter->out_of_memory) return NJ_NOMEM;
    NJ_TRY(rc);
    if (after == bound[0]) after = before;
    if (after && after != before && after->op == before->op) after = with_marks(r, after, after->done | m->mark);
    if (!after) return NJ_NOMEM;
    if (rewriter->listener.attempted) rewriter->listener.attempted(rewriter->listener.user, m->rule, before, after);
    if (after == before) return NJ_OK;

    const char *fault = rewriter->verify ? rewriter->verify(rewriter->program, after) : NULL;
    if (fault) return nj_fail(r->cx, NJ_INVALID, "bad-rewrite", "the rewrite %s made %s", m->rule->name, fault);
    if (rewriter->trace.print) NJ_TRY(trace(r, m->rule, before, after));
    if (m->mark) r->marked_level = NJ_MIN(r->marked_level, lowest_level(m->pattern.operands[0].ops));
    *node = after;
    return burn_fuel(r, m->rule);
}

static bool may_match(const group *g, const nj_node *node)
{
    return g->firings_left && (node->op >= 64 || g->root_ops >> node->op & 1);
}

static nj_status fire_first(group *g, const nj_node **node)
{
    const nj_node *before = *node;
    if (!may_match(g, before)) return NJ_OK;
    for (size_t i = 0; i < g->member_count && *node == before; i++) NJ_TRY(attempt(g->run, &g->members[i], node));
    g->firings_left -= *node != before;
    return NJ_OK;
}

typedef nj_status visitor(group *g, const nj_node **node);

static nj_status visit_children(group *g, visitor *visit, const nj_node **node)
{
    const nj_node *parent = *node, **children = NULL;
    if (g->order == NJ_ROOT_ONLY || !may_hold(parent, g->lowest)) return NJ_OK;
    if (++g->depth > MAX_DEPTH) return fail_unsettled(g->run);
    for (uint32_t i = 0; i < parent->count; i++) {
        const nj_node *child = parent->children[i];
        NJ_TRY(visit(g, &child));
        if (child == parent->children[i]) continue;
        if (!children) children = nj_arena_copy(&g->run->arena, parent->children, parent->count * sizeof(nj_node *));
        if (!children) return NJ_NOMEM;
        children[i] = child;
    }
    g->depth--;
    if (children) *node = nj_node_like(g->run->algebra, parent, children, parent->count);
    return *node ? NJ_OK : NJ_NOMEM;
}

static nj_status settle(group *g, const nj_node **node)
{
    const nj_node *original = *node, *known = NULL;
    if (!(g->root_ops >> NJ_MIN((unsigned)original->op, 63U) & 1) && !may_hold(original, g->lowest)) return NJ_OK;
    for (const nj_node *last = NULL; *node != last && !(known = nj_map_get(&g->results, *node));) {
        last = *node;
        if (g->order == NJ_BOTTOM_UP) NJ_TRY(visit_children(g, settle, node));
        const nj_node *tried = *node;
        NJ_TRY(fire_first(g, node));
        if (g->order != NJ_BOTTOM_UP && *node == tried) NJ_TRY(visit_children(g, settle, node));
        if (!g->firings_left) break;
    }
    if (known) *node = known;
    if (known == original) return NJ_OK;
    if (*node != original) NJ_TRY(nj_map_put(&g->run->arena, &g->results, *node, *node));
    return nj_map_put(&g->run->arena, &g->results, original, *node);
}

static nj_status strip_marks(group *g, const nj_node **node)
{
    const nj_node *original = *node, *known = nj_map_get(&g->results, original);
    if (!known) NJ_TRY(visit_children(g, strip_marks, node));
    *node = known ? known : with_marks(g->run, *node, 0);
    return nj_map_put(&g->run->arena, &g->results, original, *node);
}

bool nj_rewrite_is_enabled(const nj_rewriter *rewriter, const nj_rewrite *rule)
{
    for (const char *at = rule->optional ? rewriter->disabled : NULL; at && *at; at += *at == ',') {
        size_t length = strcspn(at, ",");
        if (length == 3 && !strncmp(at, "all", 3)) return false;
        if (!strncmp(at, rule->name, length) && !rule->name[length]) return false;
        at += length;
    }
    return true;
}

nj_status nj_rewrite_read_pattern(nj_ctx *cx, const nj_vocabulary *vocabulary, const char *rule_name, const char *text,
                                  nj_pattern *out)
{
    const char *fault = nj_pattern_parse(vocabulary, text, out);
    if (!fault) return NJ_OK;
    return nj_fail(cx, NJ_INVALID, "bad-pattern", "the pattern of %s makes no sense at \"%s\"", rule_name, fault);
}

static nj_status add_member(group *g, const nj_rewrite *rule)
{
    run *r = g->run;
    member *m = &g->members[g->member_count++];
    m->rule = rule;
    m->mark = 0;
    NJ_TRY(nj_rewrite_read_pattern(r->cx, &r->rewriter->vocabulary, rule->name, rule->pattern, &m->pattern));
    g->root_ops |= m->pattern.operands[0].ops;
    if (!rule->once) return NJ_OK;

    unsigned bit = 0;
    while (bit < r->once_count && r->once_rules[bit] != rule) bit++;
    if (bit == MAX_ONCE_RULES)
        return nj_fail(r->cx, NJ_INVALID, "bad-rewrite", "more than %d rewrite rules fire once", MAX_ONCE_RULES);
    if (bit == r->once_count) r->once_rules[r->once_count++] = rule;
    m->mark = 1U << bit;
    return NJ_OK;
}

static nj_status run_group(run *r, const nj_instruction *step, nj_match_order order, size_t limit, const nj_node **node)
{
    nj_arena_reset(&r->arena);
    group g = {.run = r, .order = order, .firings_left = limit ? limit : SIZE_MAX};
    g.members = nj_arena_alloc(&r->arena, step->value * sizeof *g.members);
    if (!g.members) return NJ_NOMEM;
    for (size_t i = 0; i < step->value; i++)
        if (nj_rewrite_is_enabled(r->rewriter, step->rules[i])) NJ_TRY(add_member(&g, step->rules[i]));
    g.lowest = lowest_level(g.root_ops);
    return g.member_count ? settle(&g, node) : NJ_OK;
}

/* Each outermost instruction gets fuel for the plan as it then is; the passes of a subprogram share theirs. */
static nj_status run_steps(run *r, const nj_instruction *steps, size_t count, bool is_outermost, const nj_node **node)
{
    nj_match_order order = NJ_TOP_DOWN;
    size_t limit = 0;
    for (const nj_instruction *step = steps; step < steps + count; step++) {
        if (is_outermost) {
            r->fuel = BASE_FUEL;
            r->unmeasured = *node;
        }
        switch (step->opcode) {
        case NJ_SET_ORDER: order = (nj_match_order)step->value; break;
        case NJ_SET_LIMIT: limit = step->value; break;
        case NJ_DO_GROUP: NJ_TRY(run_group(r, step, order, limit, node)); break;
        case NJ_DO_SUBPROGRAM:
            for (const nj_node *last = NULL; *node != last;) {
                last = *node;
                NJ_TRY(run_steps(r, step->steps, step->value, false, node));
            }
        }
    }
    return NJ_OK;
}

nj_status nj_rewrite_program(nj_rewriter *rewriter, const nj_instruction *steps, size_t step_count,
                             const nj_node **node)
{
    nj_ctx *cx = rewriter->program->arena.cx;
    run r = {.rewriter = rewriter,
             .cx = cx,
             .algebra = &rewriter->program->algebra,
             .arena = {.cx = cx},
             .marked_level = TOP_LEVEL,
             .recent = {"none", "none", "none"}};
    nj_arena scratch = {.cx = cx}, *outer_scratch = rewriter->scratch;
    rewriter->scratch = &scratch;

    const nj_node *result = *node;
    nj_status rc = result ? run_steps(&r, steps, step_count, true, &result) : NJ_NOMEM;
    if (rc == NJ_OK && r.once_count && result != *node)
        rc = strip_marks(&(group){.run = &r, .lowest = r.marked_level}, &result);
    if (rc == NJ_OK) *node = result;

    rewriter->scratch = outer_scratch;
    rewriter->out_of_memory &= outer_scratch != NULL;
    nj_arena_clear(&scratch);
    nj_arena_clear(&r.arena);
    return rc;
}
