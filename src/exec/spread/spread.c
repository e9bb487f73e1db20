/* The relations that a spread evaluation knows, and the strata that it leaves to one rank. */
#include "exec/spread/state.h"

#include "cluster/dictionary.h"
#include "exec/operators.h"
#include "plan/rules/formula.h"
#include "plan/rules/rules.h"

static nj_status add_relation(nj_spread *s, nj_arena *arena, nj_relation *relation)
{
    nj_spread_relation *added = NJ_NEW(arena, nj_spread_relation);
    if (!added) return NJ_NOMEM;
    added->holding.relation = relation;
    added->origin = -1;
    if (relation && relation->changes) added->holding.placement.kind = NJ_SCATTERED;
    NJ_TRY(NJ_PUSH(s->cx, s->d.holdings, &added->holding));
    NJ_TRY(NJ_PUSH(s->cx, s->relations, relation));
    s->engine->relations = s->relations.items;
    return NJ_OK;
}

nj_status nj_spread_new(nj_engine *engine)
{
    nj_ctx *cx = engine->cx;
    nj_spread *s = engine->spread = nj_alloc(cx, 1, sizeof *s);
    if (!s) return NJ_NOMEM;
    *s = (nj_spread){.engine = engine,
                     .cx = cx,
                     .d = {.team = engine->evaluation->io.team,
                           .rewriter = engine->evaluation->rewriter,
                           .lasting.cx = cx,
                           .passing.cx = cx},
                     .own_relations = engine->relations,
                     .own_count = engine->program->relations.count};
    for (size_t id = 0; id < s->own_count; id++) NJ_TRY(add_relation(s, &s->d.lasting, s->own_relations[id]));
    return NJ_OK;
}

void nj_spread_free(nj_engine *engine)
{
    nj_spread *s = engine->spread;
    if (!s) return;
    nj_spread_end_stratum(s);
    engine->relations = s->own_relations;
    engine->spread = NULL;
    void *arrays[] = {s->d.holdings.items, s->relations.items, s->job_by_node.items, s->shipments.items};
    for (size_t i = 0; i < NJ_COUNT(arrays); i++) nj_free(s->cx, arrays[i]);
    nj_arena_clear(&s->d.passing);
    nj_arena_clear(&s->d.lasting);
    nj_free(s->cx, s);
}

nj_status nj_spread_declare(nj_spread *s, int64_t served, const char *purpose, const nj_field *columns, unsigned arity,
                            bool changes, int64_t *id)
{
    nj_program *program = s->engine->program;
    nj_arena *arena = &s->d.passing;
    const char *stem = program->relations.items[served]->name;
    nj_decl *decl = NJ_NEW(arena, nj_decl);
    nj_relation *relation = NJ_NEW(arena, nj_relation);
    *id = (int64_t)program->relations.count;
    const char *name = nj_arena_format(arena, "%s#%s%zu", stem, purpose, (size_t)*id - s->own_count + 1);
    if (!decl || !relation || !name) return NJ_NOMEM;
    *decl = (nj_decl){.name = name, .columns = columns, .arity = arity, .is_hidden = true};
    relation->arity = relation->unsorted.arity = NJ_MAX(arity, 1);
    relation->is_growing = changes;
    NJ_TRY(add_relation(s, arena, relation));
    s->d.holdings.items[*id]->changes = changes;
    return NJ_ARENA_PUSH(&program->arena, program->relations, decl);
}

static void forget_copies(nj_ctx *cx, nj_spread_relation *r)
{
    for (size_t i = 0; i < r->copies.count; i++) nj_pile_clear(cx, &r->copies.items[i]->dead);
    r->copies.count = 0;
}

void nj_spread_forget(nj_spread *s)
{
    for (size_t i = 0; i < s->touched.count; i++) forget_copies(s->cx, s->touched.items[i]);
    for (size_t id = s->own_count; id < s->relations.count; id++) {
        forget_copies(s->cx, nj_spread_relation_of(s, (int64_t)id));
        nj_relation_clear(s->cx, s->relations.items[id]);
    }
    for (size_t i = 0; i < s->jobs.count; i++)
        if (s->jobs.items[i]->key) s->job_by_node.items[s->jobs.items[i]->key->id] = NULL;
    s->jobs.count = s->expiring.count = 0;
}

void nj_spread_end_stratum(nj_spread *s)
{
    nj_spread_forget(s);
    for (size_t i = 0; i < s->touched.count; i++) {
        nj_holding holding = s->touched.items[i]->holding;
        holding.changes = holding.is_pinned = false;
        holding.cuts = NULL;
        *s->touched.items[i] = (nj_spread_relation){.holding = holding, .origin = -1};
    }
    s->engine->program->relations.count = s->own_count;
    s->d.holdings.count = s->relations.count = NJ_MIN(s->own_count, s->relations.count);
    s->touched.count = s->touched.capacity = s->d.placements.count = s->d.placements.capacity = 0;
    s->jobs = s->expiring = (nj_jobs){0};
    nj_arena_reset(&s->d.passing);
}

typedef NJ_VEC(nj_holding *) holdings;

static nj_status touch(nj_spread *s, int64_t id, holdings *uncounted)
{
    nj_spread_relation *r = nj_spread_relation_of(s, id);
    if (r->is_touched) return NJ_OK;
    NJ_TRY(NJ_ARENA_PUSH(&s->d.passing, s->touched, r));
    r->is_touched = true;
    r->id = id;
    /* The pairs of an equivalence are counted where it was computed. */
    r->holding.is_pinned = r->holding.relation->changes || s->engine->program->relations.items[id]->is_partition;
    return r->holding.is_counted ? NJ_OK : NJ_ARENA_PUSH(&s->d.passing, *uncounted, &r->holding);
}

static nj_status touch_atoms(nj_spread *s, const nj_node *node, holdings *uncounted)
{
    if (node->op == NJ_ATOM) return touch(s, node->arg, uncounted);
    for (uint32_t i = 0; i < node->count; i++) NJ_TRY(touch_atoms(s, node->children[i], uncounted));
    return NJ_OK;
}

nj_status nj_spread_enter(nj_spread *s, const nj_node *stratum)
{
    holdings uncounted = {0};
    const nj_node *ids = stratum->children[0];
    s->stratum = stratum;
    s->pace = NJ_NO_ROUNDS;
    for (uint32_t i = 0; i < ids->count; i++) NJ_TRY(touch(s, ids->children[i]->arg, &uncounted));
    NJ_TRY(touch_atoms(s, stratum, &uncounted));
    return nj_holdings_count(&s->d, uncounted.items, uncounted.count);
}

bool nj_makes_values(const nj_node *node)
{
    if (nj_is_logic(node, NJ_LOGIC_RECORD) || (node->op == NJ_CALL && !nj_kind_is_numeric(node->kind))) return true;
    for (uint32_t i = 0; i < node->count; i++)
        if (nj_makes_values(node->children[i])) return true;
    return false;
}

static const char *reason_of_node(const nj_node *node)
{
    if (node->op == NJ_NUMBERING && node->arg < 0) return "autoinc";
    if ((node->op == NJ_CALL && node->arg >= NJ_FN_SQL) || (node->op == NJ_GROUP && node->arg == NJ_FOLD) ||
        (node->op == NJ_LOGIC && node->arg >= NJ_LOGIC_FIRST_ADDED))
        return "a functor";
    const char *reason = NULL;
    for (uint32_t i = 0; i < node->count && !reason; i++) reason = reason_of_node(node->children[i]);
    return reason;
}

static const char *reason_of_stratum(const nj_program *program, const nj_node *stratum)
{
    const nj_node *ids = stratum->children[0];
    for (uint32_t i = 0; i < ids->count; i++) {
        const nj_decl *decl = program->relations.items[ids->children[i]->arg];
        if (decl->is_partition) return "eqrel";
        if (decl->lattice_columns.count || decl->made_by) return "a functor";
    }
    return reason_of_node(stratum);
}

bool nj_needs_one_rank(const nj_engine *engine, const nj_node *stratum)
{
    return reason_of_stratum(engine->program, stratum) != NULL;
}

static nj_status append_rows(nj_ctx *cx, void *rows, nj_key *const *columns, size_t row_count)
{
    return nj_rows_append(cx, rows, (const nj_key *const *)columns, row_count);
}

/* A stratum starts from unsorted rows. */
static nj_status gather_given_rows(nj_spread *s, nj_spread_relation *r)
{
    nj_relation *relation = r->holding.relation;
    nj_rows rows = {.arity = relation->arity};
    if (!r->holding.rows) return NJ_OK;
    nj_status rc = nj_spread_move(s, r->id, &nj_on_first_rank);
    if (rc == NJ_OK) rc = nj_relation_scan(s->cx, relation, append_rows, &rows);
    nj_relation_clear(s->cx, relation);
    relation->unsorted = rows;
    return rc;
}

static nj_status gather_inputs(nj_spread *s)
{
    size_t member_count = s->stratum->children[0]->count;
    for (size_t i = 0; i < s->touched.count; i++) {
        nj_spread_relation *r = s->touched.items[i];
        const nj_placement *placement = &r->holding.placement;
        nj_copy_use use = {.reads_old = true};
        if (i < member_count) {
            NJ_TRY(gather_given_rows(s, r));
        } else if (placement->kind != NJ_EVERYWHERE && !nj_placements_equal(placement, &nj_on_first_rank)) {
            NJ_TRY(nj_copy_take(s, r->id, nj_holding_is_small(&r->holding) ? &nj_everywhere : &nj_on_first_rank, -1,
                                &use));
        }
        if (!use.copy) continue;
        NJ_TRY(nj_copy_fill(s, use.copy));
        s->relations.items[r->id] = s->relations.items[use.copy->id];
    }
    return NJ_OK;
}

static nj_status run_alone(nj_ctx *cx, void *user)
{
    nj_spread *s = user;
    const nj_printer *explain = &s->engine->evaluation->explain;
    if (explain->print) {
        const char *line = nj_arena_format(&s->d.passing, "on rank 0 alone, as it uses %s:\n",
                                           reason_of_stratum(s->engine->program, s->stratum));
        if (!line) return cx->error.status;
        explain->print(explain->user, line, strlen(line));
    }
    s->engine->spread = NULL;
    nj_status rc = nj_run_stratum_here(s->engine, s->stratum);
    s->engine->spread = s;
    return rc;
}

nj_status nj_run_on_first_rank(nj_engine *engine, const nj_node *stratum)
{
    nj_spread *s = engine->spread;
    nj_status rc = nj_spread_enter(s, stratum);
    if (rc == NJ_OK) rc = gather_inputs(s);
    if (rc == NJ_OK) rc = nj_work_on_first_rank(s->cx, s->d.team, engine->program->values, run_alone, s);
    for (size_t i = 0; i < s->touched.count; i++) {
        nj_spread_relation *r = s->touched.items[i];
        s->relations.items[r->id] = r->holding.relation;
        if (i >= stratum->children[0]->count) continue;
        r->holding.placement = nj_on_first_rank;
        r->holding.is_counted = false;
    }
    nj_spread_end_stratum(s);
    return rc;
}
