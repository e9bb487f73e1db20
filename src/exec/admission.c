#include "exec/admission.h"

#include <assert.h>

static bool is_lattice_column(const nj_decl *decl, unsigned column)
{
    for (size_t i = 0; i < decl->lattice_columns.count; i++)
        if (decl->lattice_columns.items[i].column == column) return true;
    return false;
}

unsigned nj_admission_order(const nj_decl *decl, unsigned *columns)
{
    unsigned count = 0;
    for (unsigned column = 0; decl->lattice_columns.count && column < decl->arity; column++)
        if (!is_lattice_column(decl, column)) columns[count++] = column;
    return count;
}

static nj_status list_candidate(nj_ctx *cx, void *argument, const nj_key *layers)
{
    nj_admission *a = argument;
    const nj_index *primary = nj_relation_primary(a->relation);
    NJ_TRY(NJ_RESERVE(cx, a->candidates, a->candidates.count + primary->depth));
    for (unsigned level = 0; level < primary->depth; level++)
        a->candidates.items[a->candidates.count + primary->columns[level]] = layers[level];
    a->candidates.count += primary->depth;
    return NJ_OK;
}

static void pick_columns(const nj_key *row, const unsigned *columns, unsigned count, nj_key *out)
{
    for (unsigned i = 0; i < count; i++) out[i] = row[columns[i]];
}

/* In order of preference, each candidate is admitted unless an admitted row agrees with it on some domain. */
static nj_status admit_choices(nj_engine *engine, nj_admission *a, nj_rows *admitted)
{
    nj_ctx *cx = engine->cx;
    const nj_decl *decl = a->decl;
    assert(decl->arity);
    NJ_TRY(nj_sort_by_preference(cx, engine->program->values, decl, &a->heights, a->candidates.items,
                                 a->candidates.count / decl->arity));
    if (!a->chosen && !(a->chosen = nj_alloc_zeroed(cx, decl->choice_domains.count, sizeof *a->chosen)))
        return NJ_NOMEM;
    nj_key key[NJ_MAX_ARITY];
    for (size_t at = 0; at < a->candidates.count; at += decl->arity) {
        const nj_key *row = a->candidates.items + at;
        bool is_free = true;
        for (size_t i = 0; i < decl->choice_domains.count && is_free; i++) {
            const nj_column_set *domain = &decl->choice_domains.items[i];
            assert(domain->count);
            a->chosen[i].depth = domain->count;
            engine->view.count = 0;
            NJ_TRY(nj_pile_show(cx, &a->chosen[i], true, &engine->view));
            pick_columns(row, domain->columns, domain->count, key);
            is_free = !nj_view_has_prefix(&engine->view, key, domain->count);
        }
        for (size_t i = 0; i < decl->choice_domains.count && is_free; i++) {
            pick_columns(row, decl->choice_domains.items[i].columns, a->chosen[i].depth, key);
            NJ_TRY(nj_pile_insert(cx, &a->chosen[i], key));
        }
        if (is_free) NJ_TRY(nj_rows_add(cx, admitted, row));
    }
    return NJ_OK;
}

static nj_status merge_values(nj_engine *engine, const nj_decl *decl, nj_key *into, const nj_key *row)
{
    const nj_program *program = engine->program;
    for (size_t i = 0; i < decl->lattice_columns.count; i++) {
        const nj_lattice_column *lattice = &decl->lattice_columns.items[i];
        nj_kind kind = decl->columns[lattice->column].type->kind;
        nj_function function = lattice->least_upper_bound;
        const nj_functor *functor =
            function < NJ_FN_FIRST_FUNCTOR ? NULL : program->functors.items[function - NJ_FN_FIRST_FUNCTOR];
        nj_key before = into[lattice->column];
        NJ_TRY(nj_call_apply(engine->cx, program->values, &(nj_call){function, functor, kind, kind, 2, NULL},
                             (const nj_key *[]){&before, &row[lattice->column]}, 1, &into[lattice->column],
                             &(bool){false}));
    }
    return NJ_OK;
}

/* Completes `layers`, whose first `length` are set, to the one row that has them. */
static bool find_row(const nj_view *view, nj_key *layers, unsigned length, unsigned depth)
{
    for (size_t i = 0; i < view->count; i++) {
        unsigned level = length;
        for (nj_set next; level < depth && (next = nj_run_children(view->items[i], layers, level)).count; level++)
            layers[level] = nj_set_first(&next);
        if (level == depth) return true;
    }
    return false;
}

/* Candidates with the same key are neighbours. Their least upper bound with the present row replaces it. */
static nj_status admit_bounds(nj_engine *engine, nj_admission *a, nj_rows *admitted, nj_pile *dead)
{
    nj_ctx *cx = engine->cx;
    nj_index *primary = nj_relation_primary(a->relation);
    assert(primary);
    unsigned arity = a->decl->arity, key_count = arity - (unsigned)a->decl->lattice_columns.count;
    nj_key layers[NJ_MAX_ARITY], next[NJ_MAX_ARITY], present[NJ_MAX_ARITY];
    NJ_TRY(nj_index_show(cx, primary, NJ_ALL_ROWS, true, &engine->view));
    for (size_t at = 0; at < a->candidates.count;) {
        nj_key *bound = a->candidates.items + at;
        pick_columns(bound, primary->columns, key_count, layers);
        for (at += arity; at < a->candidates.count; at += arity) {
            pick_columns(a->candidates.items + at, primary->columns, key_count, next);
            if (memcmp(next, layers, key_count * sizeof *next) != 0) break;
            NJ_TRY(merge_values(engine, a->decl, bound, a->candidates.items + at));
        }
        if (find_row(&engine->view, layers, key_count, arity)) {
            for (unsigned level = 0; level < arity; level++) present[primary->columns[level]] = layers[level];
            NJ_TRY(merge_values(engine, a->decl, bound, present));
            if (!memcmp(bound, present, arity * sizeof *bound)) continue;
            NJ_TRY(nj_pile_insert(cx, dead, layers));
        }
        NJ_TRY(nj_rows_add(cx, admitted, bound));
    }
    return nj_relation_remove(cx, a->relation, dead);
}

static nj_status admit_classes(nj_engine *engine, nj_admission *a, nj_rows *admitted, nj_pile *dead)
{
    if (!engine->planning.maintains) return nj_partition_admit(engine->cx, a, admitted);
    NJ_TRY(nj_partition_merge(engine->cx, a, admitted, dead));
    NJ_TRY(nj_relation_remove(engine->cx, a->relation, dead));
    return nj_relation_note(engine->cx, a->relation, dead, false);
}

nj_status nj_admit(nj_engine *engine, nj_admission *a)
{
    nj_ctx *cx = engine->cx;
    nj_relation *relation = a->relation;
    a->candidates.count = 0;
    if (relation->fresh.runs.count) NJ_TRY(nj_pile_compact(cx, &relation->fresh));
    NJ_TRY(nj_pile_each(cx, &relation->fresh, list_candidate, a));
    nj_pile_empty(cx, &relation->fresh);

    nj_rows admitted = {.arity = relation->arity};
    nj_pile dead = {.depth = relation->arity};
    nj_status rc = a->decl->is_partition           ? admit_classes(engine, a, &admitted, &dead)
                   : a->decl->choice_domains.count ? admit_choices(engine, a, &admitted)
                                                   : admit_bounds(engine, a, &admitted, &dead);
    if (rc == NJ_OK) rc = nj_pile_add_rows(cx, &relation->fresh, &admitted, nj_relation_primary(relation)->columns);
    nj_rows_clear(cx, &admitted);
    nj_pile_clear(cx, &dead);
    return rc;
}

nj_status nj_admission_finish(nj_ctx *cx, nj_admission *a)
{
    if (!a->decl->is_partition || a->members.count == nj_relation_count(a->relation, NJ_ALL_ROWS)) return NJ_OK;
    nj_relation_clear(cx, a->relation);
    for (size_t i = 0; i < a->members.count; i++)
        NJ_TRY(nj_rows_add(cx, &a->relation->unsorted,
                           (nj_key[]){a->members.items[i].key, a->members.items[a->members.items[i].label].key}));
    return NJ_OK;
}

void nj_admission_clear(nj_ctx *cx, nj_admission *a)
{
    for (size_t i = 0; a->chosen && i < a->decl->choice_domains.count; i++) nj_pile_clear(cx, &a->chosen[i]);
    nj_free(cx, a->chosen);
    nj_free(cx, a->candidates.items);
    nj_free(cx, a->heights.items);
    nj_free(cx, a->members.items);
    nj_free(cx, a->slots.items);
    nj_free(cx, a->moved.items);
}
