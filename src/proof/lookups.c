/* Atoms that are solved by reading a table. Counting matches exactly may build an index, so a lookup is judged by the
 * size that it had when it was last made. */
#include "kernel/kernels.h"
#include "proof/solver.h"

enum { KEYS_AT_ONCE = 32, LEAST_INVERTED_ROWS = 16 };

typedef struct nj_lookup_size {
    double row_count;
    bool is_measured;
} nj_lookup_size;

/* On the heap, as lookups nest as deeply as a rule is long. */
typedef struct lookup {
    nj_snapshot matches;
    nj_leaf_walk walk;
    nj_match_visitor *visit;
    void *user;
    unsigned columns[NJ_MAX_ARITY];
    nj_key row[NJ_MAX_ARITY], last_keys[KEYS_AT_ONCE];
} lookup;

static nj_status find_size(nj_rule_solver *s, const nj_table *table, nj_phrase atom, nj_lookup_size **out)
{
    uint64_t known[NJ_MAX_ARITY / 64] = {0};
    unsigned unknown_count = 0;
    for (uint32_t i = 0; i < atom.node->count; i++) {
        const bool is_known = nj_term_is_known(s, nj_child_phrase(atom, i));
        known[i / 64] |= (uint64_t)is_known << i % 64;
        unknown_count += !is_known;
    }
    size_t id = 0;
    NJ_TRY(nj_row_id(s->cx, &s->lookups, (nj_key)(intptr_t)table, (const nj_key *)known, NJ_COUNT(known), &id));
    if (id == s->lookup_sizes.count) {
        const double guess =
            unknown_count ? pow((double)nj_table_count(table), (double)unknown_count / table->arity) : 0;
        NJ_TRY(NJ_PUSH(s->cx, s->lookup_sizes, (nj_lookup_size){.row_count = guess}));
    }
    *out = &s->lookup_sizes.items[id];
    return NJ_OK;
}

nj_status nj_lookup_estimate(nj_rule_solver *s, const nj_table *table, nj_phrase atom, double *out)
{
    nj_lookup_size *size = NULL;
    NJ_TRY(find_size(s, table, atom, &size));
    *out = size->row_count;
    return NJ_OK;
}

/* So one that met a popular key is tried again, once avoiding it has cost as much as that did. */
nj_status nj_lookup_passed_over(nj_rule_solver *s, const nj_table *table, nj_phrase atom, double row_count)
{
    nj_lookup_size *size = NULL;
    NJ_TRY(find_size(s, table, atom, &size));
    if (size->is_measured) size->row_count = NJ_MAX(size->row_count - row_count, 0);
    return NJ_OK;
}

nj_status nj_table_holds(nj_rule_solver *s, nj_table *table, const nj_key *row, bool *out)
{
    unsigned columns[NJ_MAX_ARITY];
    for (unsigned i = 0; i < table->arity; i++) columns[i] = i;
    nj_snapshot matches = {0};
    nj_status rc =
        nj_table_count(table) ? nj_live_select(s->book->live, table, columns, row, table->arity, &matches) : NJ_OK;
    *out = matches.run.row_count > 0;
    nj_run_clear(s->cx, &matches.run);
    return rc;
}

static nj_status select_matches(nj_rule_solver *s, lookup *l, nj_table *table, nj_phrase atom)
{
    unsigned count = 0;
    bool holds = true;
    for (uint32_t i = 0; holds && i < atom.node->count; i++) {
        const nj_phrase term = nj_child_phrase(atom, i);
        if (!nj_term_is_known(s, term)) continue;
        l->columns[count] = i;
        NJ_TRY(nj_term_value(s, term, &l->row[count++], &holds));
    }
    return holds ? nj_live_select(s->book->live, table, l->columns, l->row, count, &l->matches) : NJ_OK;
}

nj_status nj_match_row(nj_rule_solver *s, nj_phrase atom, const nj_key *row, bool *holds)
{
    const nj_field *columns = s->book->chapters[atom.node->arg].decl->columns;
    for (uint32_t i = 0; *holds && i < atom.node->count; i++)
        NJ_TRY(nj_term_match(s, nj_child_phrase(atom, i), row[i], columns[i].type, holds));
    return nj_check_interrupt(s->cx);
}

nj_status nj_try_row(nj_rule_solver *s, size_t index, const nj_key *row, void *user)
{
    (void)user;
    const nj_checkpoint start = nj_checkpoint_of(s);
    const nj_literal literal = s->agenda.items[index];
    const nj_node *atom = literal.phrase.node;
    bool holds = true;
    NJ_TRY(nj_match_row(s, literal.phrase, row, &holds));
    if (holds && s->inquiry->admits && !literal.is_silent)
        NJ_TRY(s->inquiry->admits(s->inquiry, (uint32_t)atom->arg, row, &holds));
    s->agenda.items[index].row = row;
    s->agenda.items[index].rule = NULL;
    return nj_solve_and_undo(s, holds, start);
}

static nj_status visit_chunk(nj_rule_solver *s, size_t index, lookup *l, const nj_chunk *chunk)
{
    const unsigned last = chunk->depth - 1, *columns = l->matches.columns;
    nj_leaf_walk_init(&l->walk, chunk);
    for (uint32_t leaf = 0; leaf < nj_chunk_leaf_count(chunk) && !s->inquiry->is_over; leaf++) {
        const nj_set keys = nj_leaf_walk_to(&l->walk, leaf);
        for (unsigned layer = 0; layer < last; layer++) l->row[columns[layer]] = l->walk.prefix[layer];
        uint64_t at = 0;
        for (size_t left = keys.count, count = 0; left && !s->inquiry->is_over; left -= count) {
            count = s->cx->host->kernels->read(&keys, &at, l->last_keys, KEYS_AT_ONCE);
            for (size_t i = 0; i < count && !s->inquiry->is_over; i++) {
                l->row[columns[last]] = l->last_keys[i];
                NJ_TRY(l->visit(s, index, l->row, l->user));
            }
        }
    }
    return NJ_OK;
}

static nj_status look_up(nj_rule_solver *s, size_t index, lookup *l, nj_table *table, double limit, bool *is_too_large)
{
    const nj_phrase atom = s->agenda.items[index].phrase;
    const nj_run *run = &l->matches.run;
    NJ_TRY(select_matches(s, l, table, atom));
    nj_lookup_size *size = NULL;
    NJ_TRY(find_size(s, table, atom, &size));
    *size = (nj_lookup_size){(double)run->row_count, true};
    *is_too_large = size->row_count > limit;
    for (size_t i = 0; i < run->chunks.count && !*is_too_large; i++)
        NJ_TRY(visit_chunk(s, index, l, run->chunks.items[i]));
    return NJ_OK;
}

static nj_status visit_unless_too_large(nj_rule_solver *s, size_t literal, nj_table *table, nj_match_visitor *visit,
                                        void *user, double limit, bool *is_too_large)
{
    lookup *l = nj_alloc(s->cx, 1, sizeof *l);
    if (!l) return NJ_NOMEM;
    l->matches.run = (nj_run){0};
    l->visit = visit;
    l->user = user;
    const nj_status rc = look_up(s, literal, l, table, limit, is_too_large);
    nj_run_clear(s->cx, &l->matches.run);
    nj_free(s->cx, l);
    return rc;
}

nj_status nj_visit_matches(nj_rule_solver *s, size_t literal, nj_table *table, nj_match_visitor *visit, void *user)
{
    return visit_unless_too_large(s, literal, table, visit, user, INFINITY, &(bool){false});
}

nj_status nj_solve_by_lookup(nj_rule_solver *s, size_t literal, nj_table *table, double limit, bool *is_too_large)
{
    double row_count = 0;
    bool is_done = false;
    NJ_TRY(nj_lookup_estimate(s, table, s->agenda.items[literal].phrase, &row_count));
    if (row_count >= LEAST_INVERTED_ROWS) NJ_TRY(nj_solve_by_inverse(s, literal, table, &is_done));
    return is_done ? NJ_OK : visit_unless_too_large(s, literal, table, nj_try_row, NULL, limit, is_too_large);
}
