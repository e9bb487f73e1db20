/* Reads tables, directly or through a program that is run once. */
#include "live/strata.h"
#include "live/team.h"

#include "plan/planner.h"
#include "store/lookup.h"

/* Puts the columns in the order of an index that begins with them, if there is one, and the keys with them. */
static void arrange(const nj_relation *relation, const unsigned *columns, const nj_key *keys, unsigned count,
                    unsigned *order, nj_key *prefix)
{
    for (size_t i = 0; i < relation->indexes.count; i++) {
        const nj_index *index = relation->indexes.items[i];
        unsigned level = 0;
        for (unsigned at = 0; index->has_old && level < count && at < count;) {
            if (columns[at] != index->columns[level]) {
                at++;
                continue;
            }
            order[level] = columns[at];
            prefix[level++] = keys[at];
            at = 0;
        }
        if (level == count) return;
    }
    memcpy(order, columns, count * sizeof *order);
    memcpy(prefix, keys, count * sizeof *prefix);
}

typedef struct selection {
    nj_pile pile;
    nj_rows more;
} selection;

static nj_status select_row(nj_ctx *cx, void *argument, const nj_key *row)
{
    selection *s = argument;
    return nj_pile_collect(cx, &s->pile, &s->more, row);
}

static nj_status select_here(nj_live *live, nj_table *table, const unsigned *columns, const nj_key *keys,
                             unsigned count, nj_snapshot *out)
{
    nj_ctx *cx = live->cx;
    out->run = (nj_run){0};

    if (!count) return nj_table_snapshot(cx, table, nj_table_pile(table), out);
    unsigned order[NJ_MAX_ARITY];
    nj_key prefix[NJ_MAX_ARITY];
    nj_index *index = NULL;
    arrange(&table->rows, columns, keys, count, order, prefix);
    NJ_TRY(nj_relation_index(cx, &table->rows, order, count, NJ_ALL_ROWS, &index));
    NJ_TRY(nj_pile_ready(cx, &index->old));
    selection s = {.pile.depth = index->depth};
    nj_status rc = nj_pile_each_under(cx, &index->old, prefix, count, select_row, &s);
    if (rc == NJ_OK) rc = nj_pile_add_rows(cx, &s.pile, &s.more, NULL);
    if (rc == NJ_OK) rc = nj_snapshot_take(cx, &s.pile, index->columns, out);
    nj_pile_clear(cx, &s.pile);
    nj_rows_clear(cx, &s.more);
    return rc;
}

nj_status nj_live_select(nj_live *live, nj_table *table, const unsigned *columns, const nj_key *keys, unsigned count,
                         nj_snapshot *out)
{
    NJ_TRY(select_here(live, table, columns, keys, count, out));
    return nj_live_gather(live, table->rows.arity, out);
}

static nj_status run_query(nj_live *live, nj_evaluation *evaluation, nj_arena *arena, unsigned result,
                           nj_relation *answer)
{
    nj_program *program = evaluation->rewriter->program;
    nj_table *table = NULL;
    for (size_t id = 0; id < program->relations.count; id++)
        if (program->relations.items[id]->is_imported)
            NJ_TRY(nj_live_import(live, program->relations.items[id], &table));
    program->relations.items[result]->is_kept = true;
    if (!program->strata.count) NJ_TRY(nj_plan_program(evaluation->rewriter));
    nj_relation **borrowed = NJ_NEW_ARRAY(arena, nj_relation *, program->relations.count);
    if (!borrowed) return NJ_NOMEM;
    for (size_t i = 0; i < program->strata.count; i++) {
        int64_t id = program->strata.items[i]->children[0]->children[0]->arg;
        if (!program->relations.items[id]->is_imported) continue;
        NJ_TRY(nj_live_import(live, program->relations.items[id], &table));

        borrowed[id] = &table->rows;
    }
    borrowed[result] = answer;
    evaluation->borrowed = borrowed;
    NJ_TRY(nj_evaluate(live->cx, evaluation));
    return answer->indexes.count ? NJ_OK : nj_relation_order(live->cx, answer, NULL, 0);
}

/* The atom of a program that only gives another order to the columns of a table, or NULL. */
static const nj_node *find_copied_atom(const nj_program *program, unsigned result, unsigned *place_of)
{
    const nj_node *rule = program->rules.count == 1 ? program->rules.items[0] : NULL;
    if (!rule || rule->op != NJ_RULE || program->relations.items[result]->made_by) return NULL;
    const nj_node *head = rule->children[0], *body = rule->children[1];
    const nj_node *atom = body->op == NJ_AND && body->count == 1 ? body->children[0] : body;
    if (head->arg != result || atom->op != NJ_ATOM || !atom->count || atom->count != head->count ||
        !program->relations.items[atom->arg]->is_imported)
        return NULL;
    bool is_taken[NJ_MAX_ARITY] = {false};
    for (unsigned column = 0; column < atom->count; column++) {
        unsigned place = 0;
        while (place < head->count && head->children[place] != atom->children[column]) place++;
        if (place == head->count || is_taken[place] || atom->children[column]->op != NJ_VAR) return NULL;
        is_taken[place_of[column] = place] = true;
    }
    return atom;
}

static nj_status share_table(nj_live *live, nj_decl *decl, const unsigned *place_of, nj_snapshot *out)
{
    nj_table *table = NULL;
    out->run = (nj_run){0};
    NJ_TRY(nj_live_import(live, decl, &table));
    NJ_TRY(nj_live_select(live, table, NULL, NULL, 0, out));
    for (unsigned layer = 0; layer < decl->arity; layer++) out->columns[layer] = place_of[out->columns[layer]];
    return NJ_OK;
}

nj_status nj_live_query(nj_live *live, const nj_definition *definition, unsigned result, nj_snapshot *out)
{
    const nj_program *program = definition->rewriter->program;
    unsigned place_of[NJ_MAX_ARITY];
    const nj_node *copied = find_copied_atom(program, result, place_of);
    if (copied) return share_table(live, program->relations.items[copied->arg], place_of, out);

    nj_ctx *cx = live->cx;
    nj_evaluation evaluation = nj_live_evaluation(live, definition);
    evaluation.earlier_runs = definition->earlier_runs;
    nj_arena arena = {.cx = cx};
    nj_relation answer = {0};
    out->run = (nj_run){0};
    nj_status rc = run_query(live, &evaluation, &arena, result, &answer);
    nj_index *primary = nj_relation_primary(&answer);
    if (rc == NJ_OK) rc = nj_snapshot_take(cx, &primary->old, primary->columns, out);
    if (rc == NJ_OK) rc = nj_live_gather(live, answer.arity, out);
    nj_relation_clear(cx, &answer);
    nj_arena_clear(&arena);
    return rc;
}
