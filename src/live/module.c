/* Plans a module, finds the table of each of its relations, and puts it in another's place. */
#include "live/strata.h"

#include "plan/operator.h"
#include "plan/planner.h"
#include "plan/rules/bests.h"
#include "plan/rules/formula.h"
#include "plan/upkeep.h"

#include <assert.h>
#include <ctype.h>
#include <stdlib.h>

typedef struct definer {
    nj_live *live;
    nj_module *module;
    NJ_VEC(nj_module *) outgoing;
    nj_program *program;
    size_t *numbers; /* by relation: of a hidden one's table */
} definer;

void nj_module_forget_plans(nj_ctx *cx, nj_module *module)
{
    for (size_t i = 0; i < module->strata.count; i++) nj_stratum_close(cx, &module->strata.items[i]);
    if (module->maintainer.cx) nj_engine_forget_plans(&module->maintainer);
}

void nj_module_free(nj_ctx *cx, nj_module *module)
{
    nj_module_forget_plans(cx, module);
    nj_engine_clear(&module->computer);
    nj_engine_clear(&module->maintainer);
    nj_arena_clear(&module->arena);
    if (module->definition.release) module->definition.release(module->definition.user);
    nj_free(cx, module);
}

static void list_kinds(const nj_decl *decl, nj_kind *kinds)
{
    for (unsigned i = 0; i < decl->arity; i++) kinds[i] = decl->columns[i].type->kind;
}

static bool has_kinds_of(const nj_table *table, const nj_decl *decl)
{
    nj_kind kinds[NJ_MAX_ARITY];
    list_kinds(decl, kinds);
    return table->arity == decl->arity && !memcmp(table->kinds, kinds, decl->arity * sizeof *kinds);
}

nj_status nj_live_import(const nj_live *live, nj_decl *decl, nj_table **out)
{
    *out = nj_live_find(live, decl->name);
    if (!*out || !has_kinds_of(*out, decl))
        return nj_fail_at(live->cx, decl->span, "unknown-relation", "there is no relation \"%s\" with these columns",
                          decl->name);
    decl->is_eqrel = decl->has_size_limit = false;
    decl->choice_domains.count = decl->lattice_columns.count = 0;

    return NJ_OK;
}

static nj_status check_declaration(const definer *d, nj_decl *decl)
{
    nj_ctx *cx = d->live->cx;
    nj_table *table = nj_live_find(d->live, decl->name);
    decl->is_magic = false; /* every row of every table is wanted */
    if (decl->is_imported) return nj_live_import(d->live, decl, &table);
    if (table && !table->owner->is_outgoing)
        return nj_fail_at(cx, decl->span, "redefinition", "\"%s\" is already defined elsewhere", decl->name);
    uint64_t fact_count = 0;
    if (table && table->asserted && (decl->is_inline || !has_kinds_of(table, decl))) {
        fact_count = nj_table_count(table->asserted) + table->asserted->inserts.row_count;
        NJ_TRY(nj_team_sum(cx, d->live->settings.io.team, &fact_count, 1));
    }
    if (fact_count)
        return nj_fail_at(cx, decl->span, "redefinition", "\"%s\" has facts, so its columns cannot change", decl->name);
    const char *twin = nj_arena_format(&d->module->arena, "%s#asserted", decl->name);
    decl->is_derived |= twin && nj_catalog_has(d->live, twin);
    return twin ? NJ_OK : NJ_NOMEM;
}

static size_t stem_length(const char *name)
{
    const char *mark = strchr(name, '#');
    size_t length = mark ? (size_t)(mark - name) : strlen(name);
    while (mark && name[length] && !isdigit((unsigned char)name[length])) length++;
    return length;
}

typedef struct stem {
    nj_slice name;
    size_t id;
} stem;

static int compare_stems(const stem *a, const stem *b)
{
    if (a->name.length != b->name.length) return a->name.length < b->name.length ? -1 : 1;
    return memcmp(a->name.text, b->name.text, a->name.length);
}

static int by_stem_and_id(const void *left, const void *right)
{
    const stem *a = left, *b = right;
    const int order = compare_stems(a, b);
    return order ? order : (a->id > b->id) - (a->id < b->id);
}

/* Rewrites number a hidden relation by its id, which any new declaration would change. Its table is numbered among
 * those of its stem, since the last relation that is not hidden. */
static nj_status number_hidden(const definer *d)
{
    nj_decl *const *decls = d->program->relations.items;
    const size_t end = d->program->relations.count;
    stem *stems = nj_alloc(d->live->cx, end, sizeof *stems);
    if (!stems) return NJ_NOMEM;
    for (size_t id = 0; id < end; id++) {
        size_t count = 0;
        for (; id < end && decls[id]->is_hidden; id++) {
            const nj_slice name = {decls[id]->name, stem_length(decls[id]->name)};
            if (name.text[name.length]) stems[count++] = (stem){name, id};
        }
        qsort(stems, count, sizeof *stems, by_stem_and_id);
        for (const stem *s = stems; s < stems + count; s++)
            d->numbers[s->id] = s > stems && !compare_stems(s - 1, s) ? d->numbers[s[-1].id] + 1 : 1;
    }
    nj_free(d->live->cx, stems);
    return NJ_OK;
}

static const char *table_name(const definer *d, size_t id)
{
    const char *name = d->program->relations.items[id]->name;
    if (!d->numbers[id]) return name;
    return nj_arena_format(&d->module->arena, "%.*s%zu", (int)stem_length(name), name, d->numbers[id]);
}

static nj_status provide(const definer *d, const char *name, const nj_kind *kinds, unsigned arity, nj_table **out)
{
    NJ_TRY(name ? nj_catalog_provide(d->live, name, kinds, arity, out) : NJ_NOMEM);
    return NJ_ARENA_PUSH(&d->module->arena, d->module->owned, *out);
}

static nj_status find_table(const definer *d, size_t id)
{
    nj_decl *decl = d->program->relations.items[id];
    nj_table **table = &d->module->tables[id];
    nj_kind kinds[NJ_MAX_ARITY];
    list_kinds(decl, kinds);
    NJ_TRY(decl->is_imported ? nj_live_import(d->live, decl, table)
                             : provide(d, table_name(d, id), kinds, decl->arity, table));
    d->module->relations[id] = &(*table)->rows;
    return decl->is_imported ? NJ_ARENA_PUSH(&d->module->arena, d->module->imported, *table) : NJ_OK;
}

static nj_status list_inputs(const definer *d, nj_stratum *stratum, const nj_node *node)
{
    for (uint32_t i = 0; node->op > NJ_LOGIC && i < node->count; i++)
        NJ_TRY(list_inputs(d, stratum, node->children[i]));
    nj_table *table = node->op == NJ_ATOM ? d->module->tables[node->arg] : NULL;
    if (!table || table->listing == d->live->listing) return NJ_OK;
    table->listing = d->live->listing;
    return NJ_ARENA_PUSH(&d->module->arena, stratum->inputs, table);
}

/* An aggregate's sums are rows of its group, a slot and a number. */
static nj_status add_sums(const definer *d, nj_stratum *stratum)
{
    assert(stratum->tables.items);
    const nj_table *results = stratum->tables.items[0];
    nj_kind kinds[NJ_MAX_ARITY + 1];
    nj_table *sums = NULL;
    memcpy(kinds, results->kinds, results->arity * sizeof *kinds);
    kinds[results->arity - 1] = kinds[results->arity] = NJ_NUMBER;
    if (results->arity == NJ_MAX_ARITY)
        return nj_fail(d->live->cx, NJ_INVALID, "limit", "an aggregate is grouped by more than %d variables",
                       NJ_MAX_ARITY - 2);
    NJ_TRY(provide(d, nj_arena_format(&d->module->arena, "%s#sums", results->name), kinds, results->arity + 1, &sums));
    return NJ_ARENA_PUSH(&d->module->arena, stratum->tables, sums);
}

static const nj_keeper *keeper_of(const nj_program *program, const nj_node *plain)
{
    if (!nj_has_upkeep(program, plain)) return &nj_volatile_keeper;
    const nj_operator *how =
        plain->count > 1 ? program->relations.items[plain->children[1]->children[0]->arg]->made_by : NULL;
    if (how) return how->operation == NJ_SUMS ? &nj_summing_keeper : &nj_window_keeper;
    if (plain->count == 1 || !program->relations.items[plain->children[1]->children[0]->arg]->is_accumulated)
        return &nj_rule_keeper;
    int64_t aggregator = nj_body(plain->children[1])->children[0]->arg;
    return aggregator == NJ_MIN_OF || aggregator == NJ_MAX_OF ? &nj_extreme_keeper : &nj_sum_keeper;
}

static double price_of_long_bodies(const nj_node *plain)
{
    const double pair_ns = 25e3; /* for each atom in the upkeep of each, on a path of 200 */
    double price = 0;
    for (uint32_t i = 1; i < plain->count; i++) {
        const nj_node *body = nj_body(plain->children[i]);
        double atoms = 0;
        for (uint32_t j = 0; j < body->count; j++)
            atoms += body->children[j]->op == NJ_ATOM || body->children[j]->op == NJ_NOT;
        if (atoms > NJ_LONG_BODY_ATOMS) price += pair_ns * atoms * atoms;
    }
    return price;
}

static nj_status add_stratum(const definer *d, size_t index)
{
    nj_module *module = d->module;
    const nj_node *node = d->program->strata.items[index], *plain = d->program->plain_strata.items[index];
    const nj_node *ids = node->children[0];
    nj_stratum stratum = {.module = module,
                          .index = index,
                          .node = node,
                          .keeper = d->live->settings.io.team ? &nj_volatile_keeper : keeper_of(d->program, plain)};
    for (uint32_t i = 0; i < ids->count; i++) {
        NJ_TRY(find_table(d, (size_t)ids->children[i]->arg));
        NJ_TRY(NJ_ARENA_PUSH(&module->arena, stratum.tables, module->tables[ids->children[i]->arg]));
    }
    const nj_decl *first = d->program->relations.items[ids->children[0]->arg];
    if (first->is_asserted || first->is_imported) return NJ_OK;
    stratum.is_ranked = stratum.keeper == &nj_rule_keeper && nj_is_ranked(d->program, plain);
    if (stratum.is_ranked) nj_mark_summed_columns(d->program, plain);
    stratum.runs_alone = nj_runs_alone(d->live->cx, d->program, plain);
    stratum.calls_user = nj_calls_user(d->program, plain);
    stratum.unpaid_ns = price_of_long_bodies(plain);

    if (stratum.keeper == &nj_sum_keeper) NJ_TRY(add_sums(d, &stratum));
    d->live->listing++;
    for (size_t i = 0; i < stratum.tables.count; i++) stratum.tables.items[i]->listing = d->live->listing;
    NJ_TRY(list_inputs(d, &stratum, plain));
    NJ_TRY(nj_stratum_fingerprint(d->live->cx, &stratum, &stratum.fingerprint));
    return NJ_ARENA_PUSH(&module->arena, module->strata, stratum);
}

/* Each stratum's numbers go on from the last one's, which no saved table tells. */
static void chain_numberings(const definer *d)
{
    nj_stratum *before = NULL;
    for (size_t i = 0; i < d->module->strata.count; i++) {
        nj_stratum *stratum = &d->module->strata.items[i];
        if (!nj_holds(d->program, d->program->plain_strata.items[stratum->index], NJ_HOLDS_AUTOINC)) continue;
        stratum->next_number = -1;
        if ((stratum->numbered_before = before)) before->numbered_after = stratum;
        before = stratum;
    }
}

static nj_status build(definer *d)
{
    nj_ctx *cx = d->live->cx;
    nj_module *module = d->module;
    nj_program *program = d->program;
    program->is_live = true;
    for (size_t id = 0; id < program->relations.count; id++) NJ_TRY(check_declaration(d, program->relations.items[id]));
    NJ_TRY(nj_plan_program(module->definition.rewriter));
    NJ_TRY(nj_bind_functors(cx, &module->evaluation));
    if (module->definition.profile) {
        module->evaluation.profile = NJ_NEW_ARRAY(&program->arena, nj_rule_profile, program->origins.count);
        if (!(*module->definition.profile = module->evaluation.profile)) return NJ_NOMEM;
    }
    module->tables = NJ_NEW_ARRAY(&module->arena, nj_table *, program->relations.count);
    module->relations = NJ_NEW_ARRAY(&module->arena, nj_relation *, program->relations.count);
    d->numbers = NJ_NEW_ARRAY(&module->arena, size_t, program->relations.count);
    if (!module->tables || !module->relations || !d->numbers) return NJ_NOMEM;
    NJ_TRY(number_hidden(d));
    for (size_t i = 0; i < program->strata.count; i++) NJ_TRY(add_stratum(d, i));
    chain_numberings(d);
    NJ_TRY(nj_engine_init(cx, &module->computer, &module->evaluation, module->relations));
    NJ_TRY(nj_engine_init(cx, &module->maintainer, &module->evaluation, module->relations));
    module->maintainer.planning.maintains = true;
    return NJ_OK;
}

static nj_status check_readers(const definer *d)
{
    const uint64_t kept = ++d->live->listing;
    for (size_t i = 0; d->module && i < d->module->owned.count; i++) d->module->owned.items[i]->listing = kept;
    for (size_t i = 0; d->outgoing.count && i < d->live->modules.count; i++) {
        const nj_module *other = d->live->modules.items[i];
        for (size_t j = 0; !other->is_outgoing && j < other->imported.count; j++) {
            const nj_table *table = other->imported.items[j];
            if (table->owner->is_outgoing && table->listing != kept)
                return nj_fail(d->live->cx, NJ_INVALID, "in-use",
                               "\"%s\" cannot be dropped or changed while %s reads it", table->name, other->name);
        }
    }
    return NJ_OK;
}

/* The table of the rows asserted in relation `id`, whose twin was declared later. */
static nj_table *twin_of(const nj_module *module, size_t id, size_t *from)
{
    const nj_program *program = module->definition.rewriter->program;
    if (!program->relations.items[id]->is_derived) return module->tables[id];
    while (!program->relations.items[*from]->is_hidden || !program->relations.items[*from]->is_asserted) ++*from;
    return module->tables[(*from)++];
}

static void set_owner(nj_module *module, nj_module *owner)
{
    for (size_t i = 0; i < module->owned.count; i++) {
        nj_table *table = module->owned.items[i];
        table->owner = owner;
        table->decl = NULL;
        table->changes.ranks = NULL;
        table->rows.superset = NULL;
    }
    const nj_program *program = module->definition.rewriter->program;
    for (size_t id = 0, twins = 0; owner && id < program->relations.count; id++) {
        const nj_decl *decl = program->relations.items[id];
        nj_table *table = module->tables[id];
        if (!table || decl->is_imported) continue;
        table->decl = decl;

        table->asserted = decl->is_hidden || !decl->is_kept ? NULL : twin_of(module, id, &twins);
    }
    for (const nj_stratum *s = module->strata.items; owner && s < module->strata.items + module->strata.count; s++)
        for (size_t i = 0; s->is_ranked && i < s->tables.count; i++)
            s->tables.items[i]->changes.ranks = &s->tables.items[i]->ranks;
}

/* A table that is given its first rule hands its asserted rows, and what was done to them, to its twin. */
static nj_status split(nj_live *live, nj_table *table, nj_table *twin)
{
    NJ_TRY(nj_pile_share(live->cx, nj_table_pile(twin), nj_table_pile(table)));
    NJ_TRY(nj_pile_share(live->cx, &twin->gained, &table->gained));
    NJ_TRY(nj_pile_share(live->cx, &twin->lost, &table->lost));
    nj_pile_swap(&twin->inserts, &table->inserts);
    nj_pile_swap(&twin->deletes, &table->deletes);
    twin->rows_elsewhere = table->rows_elsewhere;
    twin->is_cleared = table->is_cleared;
    table->is_cleared = false;
    table->split_off = table->asserted = twin;
    nj_list_table(&live->staged, twin, &twin->is_staged);
    if (table->is_changed) nj_list_table(&live->changed, twin, &twin->is_changed);
    return NJ_OK;
}

static void join_again(nj_ctx *cx, nj_table *table)
{
    nj_table *twin = table->split_off;
    nj_relation derived = table->rows;
    table->rows = twin->rows;
    twin->rows = derived;
    table->rows.changes = &table->changes;
    nj_pile_swap(&table->inserts, &twin->inserts);
    nj_pile_swap(&table->deletes, &twin->deletes);
    nj_ranks_clear(cx, &table->ranks);
    table->asserted = table;
    table->fingerprint = 0;
    table->is_damaged = true;
}

static nj_status take_rows(const definer *d)
{
    for (size_t id = 0, twins = 0; id < d->program->relations.count; id++) {
        nj_decl *decl = d->program->relations.items[id];
        nj_table *table = d->module->tables[id];
        nj_table *twin = decl->is_derived && decl->is_kept ? twin_of(d->module, id, &twins) : NULL;
        bool was_asserted =
            twin && (table->owner ? table->asserted == table : table->is_restored && !table->fingerprint);
        if (was_asserted && !twin->is_restored) NJ_TRY(split(d->live, table, twin));
        uint64_t fact_count = decl->facts.count;
        if (decl->is_asserted) NJ_TRY(nj_team_sum(d->live->cx, d->live->settings.io.team, &fact_count, 1));
        if (decl->is_asserted && fact_count) NJ_TRY(nj_stage_asserted(d->live, table, NJ_INSERT, &decl->facts));
    }
    return NJ_OK;
}

static void retire(nj_live *live, size_t at)
{
    nj_module *old = live->modules.items[at];
    nj_module_forget_plans(live->cx, old);
    set_owner(old, NULL);
    live->modules.items[at] = live->modules.items[--live->modules.count];
    if (old->is_new)
        nj_module_free(live->cx, old);
    else
        live->replaced.items[live->replaced.count++] = old;
}

static void install(nj_live *live, nj_module *module)
{
    set_owner(live->modules.items[live->modules.count++] = module, module);
}

static nj_status define(definer *d, const char *name)
{
    nj_live *live = d->live;
    nj_module *module = d->module;
    const unsigned layer = module ? module->definition.layer : 0;
    for (size_t i = 0; i < live->modules.count; i++) {
        nj_module *other = live->modules.items[i];
        other->is_outgoing = other->definition.layer >= layer && !strcmp(other->name, name);
        if (other->is_outgoing) NJ_TRY(NJ_PUSH(live->cx, d->outgoing, other));
    }
    NJ_TRY(nj_live_recover(live));
    NJ_TRY(NJ_RESERVE(live->cx, live->modules, live->modules.count + live->replaced.count + 1));
    NJ_TRY(NJ_RESERVE(live->cx, live->replaced, live->replaced.count + d->outgoing.count));
    if (module && !(module->name = nj_arena_text(&module->arena, name, strlen(name)))) return NJ_NOMEM;
    if (module) NJ_TRY(build(d));
    NJ_TRY(check_readers(d));
    if (module && take_rows(d) != NJ_OK) {
        nj_live_rollback(live);
        return live->cx->error.status;
    }
    nj_schedule_amend(live, d->outgoing.items, d->outgoing.count, module);
    live->is_redefined = true;
    for (size_t i = live->modules.count; d->outgoing.count && i-- > 0;)
        if (live->modules.items[i]->is_outgoing) retire(live, i);
    if (module) install(live, module);
    return NJ_OK;
}

nj_status nj_live_define(nj_live *live, const char *name, const nj_definition *definition)
{
    nj_module *module = definition ? nj_alloc(live->cx, 1, sizeof *module) : NULL;
    if (definition && !module) {
        if (definition->release) definition->release(definition->user);
        return NJ_NOMEM;
    }
    if (module) {
        *module = (nj_module){.definition = *definition,
                              .evaluation = nj_live_evaluation(live, definition),
                              .arena.cx = live->cx,
                              .is_new = true};
    }
    definer d = {.live = live, .module = module, .program = module ? definition->rewriter->program : NULL};
    nj_status rc = define(&d, name);
    NJ_VEC_CLEAR(live->cx, d.outgoing);
    if (rc != NJ_OK && module) nj_module_free(live->cx, module);
    return rc;
}

void nj_modules_commit(nj_live *live)
{
    while (live->replaced.count) nj_module_free(live->cx, live->replaced.items[--live->replaced.count]);
    for (size_t i = 0; i < live->modules.count; i++) live->modules.items[i]->is_new = false;
    nj_catalog_sweep(live);
}

void nj_modules_restore(nj_live *live)
{
    live->needs_schedule = true;
    for (size_t i = live->modules.count; i-- > 0;)
        if (live->modules.items[i]->is_new) retire(live, i);
    while (live->replaced.count) install(live, live->replaced.items[--live->replaced.count]);
    for (size_t i = 0; i < live->tables.count; i++) {
        nj_table *table = live->tables.items[i];
        if (!table->split_off || !table->owner) continue;
        join_again(live->cx, table);
        nj_list_table(&live->staged, table, &table->is_staged);
    }
    nj_catalog_sweep(live);
}
