/* Takes several sums over one pass of a join. Each worker has a hash table of groups. */
#include "base/pool.h"
#include "exec/operators.h"
#include "exec/overlap.h"

static nj_status take(nj_sink *sink, nj_runner *runner, const nj_key *const *columns, const nj_set *sets,
                      size_t row_count)
{
    nj_summer *summer = (nj_summer *)sink;
    const unsigned worker = runner->cx->worker;
    NJ_TRY(nj_totals_add(runner->cx, worker ? &summer->others.items[worker - 1] : &summer->totals, columns, sets,
                         row_count, summer->subtracts));
    nj_runner_forget_sets(runner);
    return NJ_OK;
}

nj_status nj_summer_join(nj_engine *engine, const nj_node *rule, const nj_node *literals, nj_join **out)
{
    const nj_node *head = rule->children[0];
    const nj_nodes outputs = {(const nj_node **)head->children, head->count, head->count};
    return nj_join_new(engine, &outputs, literals, NJ_EVERY_BINDING, out);
}

nj_status nj_summer_run(nj_engine *engine, nj_summer *summer, nj_join *join, bool subtracts)
{
    nj_ctx *cx = engine->cx;
    nj_sums *totals = &summer->totals;
    summer->sink = (nj_sink){.take = take};
    summer->subtracts = subtracts;
    while (summer->others.count + 1 < nj_worker_count(cx))
        NJ_TRY(NJ_PUSH(cx, summer->others, (nj_sums){.width = totals->width, .more = totals->more}));
    NJ_TRY(nj_join_drain(engine, join, &summer->sink));
    for (size_t i = 0; i < summer->others.count; i++) NJ_TRY(nj_totals_absorb(cx, totals, &summer->others.items[i]));
    return NJ_OK;
}

void nj_summer_clear(nj_ctx *cx, nj_summer *summer)
{
    nj_sums_clear(cx, &summer->totals);
    for (size_t i = 0; i < summer->others.count; i++) nj_sums_clear(cx, &summer->others.items[i]);
    NJ_VEC_CLEAR(cx, summer->others);
}

static bool is_read_elsewhere(const nj_node *rule, const nj_node *atom, uint32_t column)
{
    const nj_node *term = atom->children[column], *body = rule->children[1];
    bool is_read = term->op != NJ_VAR || nj_node_contains(rule->children[0], term);
    for (uint32_t i = 0; i < atom->count; i++) is_read |= i != column && atom->children[i] == term;
    for (uint32_t i = 0; i < body->count && !is_read; i++)
        is_read = body->children[i] != atom && nj_node_contains(body->children[i], term);
    return is_read;
}

/* Leaving out a column that the others determine changes no count. */
static nj_status without_unread_columns(nj_engine *engine, const nj_node *rule, const nj_node **out)
{
    nj_algebra *algebra = &engine->program->algebra;
    const nj_node *body = rule->children[1], *terms[NJ_MAX_ARITY];
    nj_nodes literals = {0};
    for (uint32_t i = 0; i < body->count; i++) {
        const nj_node *literal = body->children[i];
        if (literal->op == NJ_ATOM) {
            const unsigned key_count = literal->count - engine->program->relations.items[literal->arg]->dependent_count;
            for (uint32_t t = 0; t < literal->count; t++)
                terms[t] = t < key_count || is_read_elsewhere(rule, literal, t)
                               ? literal->children[t]
                               : nj_any(algebra, literal->children[t]->kind);
            literal = nj_node_like(algebra, literal, terms, literal->count);
        }
        NJ_TRY(NJ_ARENA_PUSH(&engine->arena, literals, literal));
    }
    return (*out = nj_node_of(algebra, NJ_AND, 0, &literals)) ? NJ_OK : NJ_NOMEM;
}

static nj_status compute(nj_engine *engine, const nj_node *rule, nj_summer *summer)
{
    nj_ctx *cx = engine->cx;
    nj_relation *relation = engine->relations[rule->children[0]->arg];
    const nj_node *literals = NULL;
    nj_join *join = NULL;
    engine->evaluation->position->rule = &engine->program->origins.items[rule->arg];
    NJ_TRY(without_unread_columns(engine, rule, &literals));
    NJ_TRY(nj_summer_join(engine, rule, literals, &join));
    bool is_counted = false;
    if (rule->children[0]->count == summer->totals.width + 1)
        NJ_TRY(nj_count_by_overlap(engine, rule, join, &is_counted));
    if (!is_counted) NJ_TRY(nj_summer_run(engine, summer, join, false));
    NJ_TRY(nj_report_failed_calls(engine, &rule, 1));
    nj_key row[NJ_MAX_ARITY];
    for (size_t at = 0; at < summer->totals.entries.count; at += nj_sums_stride(&summer->totals)) {
        NJ_TRY(nj_totals_row(cx, &summer->totals, summer->totals.entries.items + at, NULL, row));
        NJ_TRY(nj_rows_add(cx, &relation->unsorted, row));
    }
    return nj_relation_order(cx, relation, NULL, 0);
}

nj_status nj_compute_sums(nj_engine *engine, const nj_node *rule)
{
    nj_summer summer = {.totals = nj_totals_of(nj_operator_of(engine, rule)->group_count, rule->children[0]->count)};
    nj_status rc = compute(engine, rule, &summer);
    nj_summer_clear(engine->cx, &summer);
    return rc;
}
