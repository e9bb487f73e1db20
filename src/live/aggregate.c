/* Keeps the relation of a GROUP current. Its rows are a group and a result, in that order.
 *
 * A count, sum or mean has a second table, with rows of a group, a slot and a sum. Every slot is a plain sum of
 * integers, so a binding that goes takes away exactly what it brought: a float is cut into limbs by its exponent, and
 * what overflows a limb's sum goes to a slot of its own. An extreme is read off the end of its group in an index of its
 * one atom. */
#include "live/strata.h"

#include "base/pool.h"
#include "plan/rules/formula.h"
#include "store/lookup.h"
#include "store/sums.h"
#include "value/apply.h"
#include "value/exact_sum.h"

/* Saved sums hold these numbers: a change needs a new number in state/CMakeLists.txt. */
enum { COUNT_SLOT, WORD_SLOT, DOMAIN_SLOT, NAN_SLOT, INFINITY_SLOT, MINUS_INFINITY_SLOT, FIRST_LIMB_SLOT };
enum { LIMB_BITS = 32, MANTISSA_BITS = 52, LEAST_EXPONENT = -1074 };
enum { LIMB_COUNT = 128, FIRST_CARRY_SLOT = FIRST_LIMB_SLOT + LIMB_COUNT };

/* Rows on their way into and out of a table. */
typedef struct edits {
    nj_pile added, removed;
    nj_rows more_added, more_removed;
} edits;

/* Gives the bindings that come, or go, with the changes of one atom. */
typedef struct signed_join {
    nj_join *join;
    bool subtracts, is_domain;
} signed_join;

typedef struct accumulator {
    nj_sink sink;
    nj_engine *engine;
    const nj_node *rule, *group;
    unsigned width; /* of a group */
    bool is_real;
    const signed_join *running;
    nj_table *results, *sums;
    NJ_VEC(signed_join) joins;
    nj_nodes deriving;      /* rules that stand for those that add */
    NJ_VEC(nj_sums) deltas; /* by worker */
    edits edits[2];         /* of the results and of the sums */
    /* Of the group that is being worked out. */
    nj_exact_sum real;
    uint64_t count, word;
    bool is_in_domain;
} accumulator;

static accumulator accumulator_of(const nj_stratum *stratum, nj_engine *engine)
{
    const nj_node *rule = stratum->node->children[1], *group = nj_body(rule)->children[0];
    accumulator a = {.engine = engine,
                     .rule = rule,
                     .group = group,
                     .width = group->children[NJ_AT_OUTER]->count,
                     .is_real = group->arg == NJ_MEAN_OF || group->children[NJ_AT_RESULT]->kind == NJ_FLOAT,
                     .results = stratum->tables.items[0],
                     .sums = stratum->tables.items[stratum->tables.count - 1]};
    for (unsigned i = 0; i < NJ_COUNT(a.edits); i++)
        a.edits[i].added.depth = a.edits[i].removed.depth = a.width + 1 + i;
    return a;
}

static void clear_accumulator(nj_ctx *cx, accumulator *a)
{
    for (size_t i = 0; i < a->deltas.count; i++) nj_sums_clear(cx, &a->deltas.items[i]);
    for (edits *e = a->edits; e < a->edits + NJ_COUNT(a->edits); e++) {
        nj_pile_clear(cx, &e->added);
        nj_pile_clear(cx, &e->removed);
        nj_rows_clear(cx, &e->more_added);
        nj_rows_clear(cx, &e->more_removed);
    }
    nj_free(cx, a->deltas.items);
    nj_free(cx, a->real.partials.items);
}

static void close_accumulator(nj_stratum *stratum, nj_ctx *cx)
{
    clear_accumulator(cx, stratum->upkeep);
}

/* Makes the last key of `row` the one that the table has after the others, or with `is_wanted` false leaves it none. */
static nj_status set_last_key(nj_ctx *cx, const nj_table *table, edits *e, nj_key *row, bool is_wanted)
{
    unsigned last = table->rows.arity - 1;
    nj_key wanted = row[last];
    if (nj_pile_extreme_under(nj_table_pile(table), row, last, false, &row[last])) {
        if (is_wanted && row[last] == wanted) return NJ_OK;
        NJ_TRY(nj_pile_collect(cx, &e->removed, &e->more_removed, row));
    }
    row[last] = wanted;
    return is_wanted ? nj_pile_collect(cx, &e->added, &e->more_added, row) : NJ_OK;
}

/* With `notes`, the table's changes are noted. */
static nj_status carry_out(nj_ctx *cx, nj_table *table, edits *e, bool notes)
{
    NJ_TRY(nj_pile_add_rows(cx, &e->added, &e->more_added, NULL));
    NJ_TRY(nj_pile_add_rows(cx, &e->removed, &e->more_removed, NULL));
    NJ_TRY(notes ? nj_table_edit(cx, table, &e->added, &e->removed)
                 : nj_relation_remove(cx, &table->rows, &e->removed));
    if (!notes) NJ_TRY(nj_relation_add(cx, &table->rows, &e->added));
    nj_pile_empty(cx, &e->added);
    nj_pile_empty(cx, &e->removed);
    return nj_pile_ready(cx, nj_table_pile(table));
}

/* ---- Counts, sums and means ---- */

/* Adds to a sum of the slot that `row` ends in. A limb's carry goes to `delta`, whose entries may then move. */
static nj_status add_to_sum(nj_ctx *cx, nj_sums *delta, const nj_key *row, nj_key *sum, __int128 amount)
{
    const nj_key slot = row[delta->width - 1];
    amount += *sum;
    *sum = (nj_key)amount;
    if (amount == *sum || slot < FIRST_LIMB_SLOT || slot >= FIRST_CARRY_SLOT) return NJ_OK;
    nj_key carry[NJ_MAX_ARITY];
    memcpy(carry, row, delta->width * sizeof *row);
    carry[delta->width - 1] += LIMB_COUNT;
    return nj_sums_add(cx, delta, carry, (uint64_t)((amount - *sum) >> 64));
}

static nj_status add_to_slot(nj_ctx *cx, nj_sums *delta, const nj_key *row, __int128 amount)
{
    nj_key *sum = NULL;
    NJ_TRY(nj_sums_find(cx, delta, row, &sum));
    return add_to_sum(cx, delta, row, sum, amount);
}

/* `row` is a group, with room for a slot. */
static nj_status add_real(nj_ctx *cx, nj_sums *delta, nj_key *row, double value, int64_t copies)
{
    nj_key *slot = &row[delta->width - 1];
    if (!isfinite(value)) {
        *slot = isnan(value) ? NAN_SLOT : value > 0 ? INFINITY_SLOT : MINUS_INFINITY_SLOT;
        return add_to_slot(cx, delta, row, copies);
    }
    int exponent = value == 0 ? LEAST_EXPONENT : NJ_MAX(ilogb(value) - MANTISSA_BITS, LEAST_EXPONENT);
    unsigned position = (unsigned)(exponent - LEAST_EXPONENT);
    unsigned __int128 bits = (unsigned __int128)(uint64_t)ldexp(fabs(value), -exponent) << position % LIMB_BITS;
    for (*slot = FIRST_LIMB_SLOT + position / LIMB_BITS; bits; bits >>= LIMB_BITS, ++*slot)
        if ((uint32_t)bits)
            NJ_TRY(add_to_slot(cx, delta, row, (__int128)(uint32_t)bits * (value < 0 ? -copies : copies)));
    return NJ_OK;
}

static uint64_t word_of(const accumulator *a, nj_key key)
{
    return a->group->children[NJ_AT_RESULT]->kind == NJ_UNSIGNED ? nj_unsigned_of_key(key) : (uint64_t)key;
}

static nj_status take_bindings(nj_sink *sink, nj_runner *runner, const nj_key *const *columns, const nj_set *sets,
                               size_t row_count)
{
    const accumulator *a = (const accumulator *)sink;
    const nj_node *value = a->group->children[NJ_AT_VALUE];
    nj_ctx *cx = runner->cx;
    nj_sums *delta = &a->deltas.items[cx->worker];
    const bool has_values = !a->running->is_domain;
    nj_key row[NJ_MAX_ARITY];
    for (size_t start = 0, end = 0; start < row_count; start = end) {
        uint64_t count = 0, word = 0;
        for (unsigned i = 0; i < a->width; i++) row[i] = columns[i][start];
        for (; end < row_count && nj_rows_diverge(columns, a->width, start, end) == a->width; end++) {
            uint64_t copies = (sets ? sets[end].count : 1) * (a->running->subtracts ? UINT64_MAX : 1);
            count += copies;
            word += copies * word_of(a, columns[a->width][end]);
            if (has_values && a->is_real)
                NJ_TRY(add_real(cx, delta, row, nj_real_of_key(value->kind, columns[a->width][end]), (int64_t)copies));
        }
        row[a->width] = COUNT_SLOT;
        NJ_TRY(nj_sums_add(cx, delta, row, has_values ? count : 0));
        row[a->width] = has_values ? WORD_SLOT : DOMAIN_SLOT;
        if (!has_values || (!a->is_real && value->op != NJ_CONST))
            NJ_TRY(nj_sums_add(cx, delta, row, has_values ? word : count));
    }
    nj_runner_forget_sets(runner);
    return NJ_OK;
}

static nj_status add_join(accumulator *a, const nj_node *literals, signed_join added)
{
    nj_engine *engine = a->engine;
    nj_nodes outputs = {0};
    for (unsigned i = 0; i <= a->width; i++)
        NJ_TRY(NJ_ARENA_PUSH(&engine->arena, outputs,
                             i < a->width      ? a->group->children[NJ_AT_OUTER]->children[i]
                             : added.is_domain ? outputs.items[0]
                                               : a->group->children[NJ_AT_VALUE]));

    NJ_TRY(nj_join_new(engine, &outputs, literals, NJ_EVERY_BINDING, &added.join));
    NJ_TRY(NJ_ARENA_PUSH(&engine->arena, a->joins, added));
    if (added.subtracts) return NJ_OK;
    const nj_node *rule = NJ_NODE(&engine->program->algebra, NJ_RULE, a->rule->arg, a->rule->children[0], literals);
    return rule ? NJ_ARENA_PUSH(&engine->arena, a->deriving, rule) : NJ_NOMEM;
}

nj_status nj_signed_body(nj_engine *engine, const nj_node *body, uint32_t changed, bool subtracts, const nj_node **out)
{
    nj_algebra *algebra = &engine->program->algebra;
    nj_arena *arena = &engine->arena;
    nj_nodes literals = {0};
    for (uint32_t i = 0; i < body->count; i++) {
        const nj_node *literal = body->children[i];
        uint32_t traits = i == changed               ? NJ_DELTA | (subtracts ? NJ_REMOVED : NJ_ADDED)
                          : i > changed && subtracts ? NJ_FORMER
                                                     : 0;
        NJ_TRY(NJ_ARENA_PUSH(arena, literals,
                             literal->op == NJ_ATOM ? nj_node_with_traits(algebra, literal, traits) : literal));
    }
    for (uint32_t i = 0; i < body->count; i++)
        if (body->children[i]->op == NJ_ATOM && (i < changed || (i > changed && subtracts)))
            NJ_TRY(NJ_ARENA_PUSH(
                arena, literals,
                NJ_NODE(algebra, NJ_NOT, 0, nj_node_with_traits(algebra, body->children[i], NJ_DELTA | NJ_ADDED))));
    return (*out = nj_node_of(algebra, NJ_AND, 0, &literals)) ? NJ_OK : NJ_NOMEM;
}

/* The AND of the group's body, or of its domain, which is one atom; NULL if there is none. */
static const nj_node *literals_of(const accumulator *a, bool is_domain)
{
    const nj_node *scope = is_domain ? a->group->children[NJ_AT_DOMAIN] : a->group;
    return scope->op == NJ_LIST ? NULL : nj_body(scope);
}

static nj_status add_signed_joins(accumulator *a, bool is_domain)
{
    const nj_node *body = literals_of(a, is_domain), *literals = NULL;
    for (uint32_t i = 0; body && i < 2 * body->count; i++) {
        if (body->children[i / 2]->op != NJ_ATOM) continue;
        NJ_TRY(nj_signed_body(a->engine, body, i / 2, i % 2, &literals));
        NJ_TRY(add_join(a, literals, (signed_join){.subtracts = i % 2, .is_domain = is_domain}));
    }
    return NJ_OK;
}

/* Leaves the change to each sum in the first worker's table. */
static nj_status run_joins(accumulator *a)
{
    nj_engine *engine = a->engine;
    nj_ctx *cx = engine->cx;
    a->sink = (nj_sink){.take = take_bindings};
    while (a->deltas.count < nj_worker_count(cx)) NJ_TRY(NJ_PUSH(cx, a->deltas, (nj_sums){.width = a->width + 1}));
    for (size_t i = 0; i < a->deltas.count; i++) nj_sums_empty(cx, &a->deltas.items[i]);
    atomic_store_explicit(&engine->evaluation->position->rule, &engine->program->origins.items[a->rule->arg],
                          memory_order_relaxed);
    for (size_t i = 0; i < a->joins.count; i++) {
        a->running = &a->joins.items[i];
        NJ_TRY(nj_join_drain(engine, a->joins.items[i].join, &a->sink));
    }
    for (const nj_sums *other = a->deltas.items + 1; other < a->deltas.items + a->deltas.count; other++)
        for (const nj_key *entry = other->entries.items; entry < other->entries.items + other->entries.count;
             entry += a->width + 2)
            NJ_TRY(add_to_slot(cx, a->deltas.items, entry, entry[a->width + 1]));
    return nj_report_failed_calls(engine, a->deriving.items, a->deriving.count);
}

static nj_status read_slot(nj_ctx *cx, void *argument, const nj_key *row)
{
    static const double specials[] = {[NAN_SLOT] = NAN, [INFINITY_SLOT] = INFINITY, [MINUS_INFINITY_SLOT] = -INFINITY};
    accumulator *a = argument;
    nj_key slot = row[a->width], sum = row[a->width + 1];
    if (slot <= WORD_SLOT) {
        *(slot == COUNT_SLOT ? &a->count : &a->word) = (uint64_t)sum;
        return NJ_OK;
    }
    a->is_in_domain |= slot == DOMAIN_SLOT;
    if (slot < FIRST_LIMB_SLOT) return nj_exact_sum_add(cx, &a->real, specials[slot]);
    const int limb = (int)(slot - FIRST_LIMB_SLOT) % LIMB_COUNT;
    const int exponent = limb * LIMB_BITS + LEAST_EXPONENT + (slot < FIRST_CARRY_SLOT ? 0 : 64);
    nj_key low = sum % (INT64_C(1) << LIMB_BITS);
    NJ_TRY(nj_exact_sum_add(cx, &a->real, ldexp((double)low, exponent)));
    return nj_exact_sum_add(cx, &a->real, ldexp((double)(sum - low), exponent));
}

static nj_status work_out(nj_ctx *cx, accumulator *a, const nj_key *group)
{
    const nj_node *value = a->group->children[NJ_AT_VALUE];
    unsigned word_bits = nj_values_word_bits(a->engine->program->values);
    bool is_mean = a->group->arg == NJ_MEAN_OF;
    nj_key row[NJ_MAX_ARITY];
    a->count = a->word = 0;
    a->is_in_domain = !a->width && !is_mean;
    nj_exact_sum_reset(&a->real);
    NJ_TRY(a->width ? nj_pile_each_under(cx, nj_table_pile(a->sums), group, a->width, read_slot, a)
                    : nj_pile_each(cx, nj_table_pile(a->sums), read_slot, a));
    if (value->op == NJ_CONST) a->word = a->count * word_of(a, value->arg);
    memcpy(row, group, a->width * sizeof *row);
    row[a->width] = a->is_real
                        ? nj_key_of_real(nj_exact_sum_rounded(&a->real) / (is_mean ? (double)a->count : 1), word_bits)
                        : nj_key_of_word(nj_word_format_of(a->group->children[NJ_AT_RESULT]->kind, word_bits), a->word);
    return set_last_key(cx, a->results, &a->edits[0], row, a->count || a->is_in_domain);
}

/* Of the carries, or of the other slots, which may add to those. */
static nj_status edit_sums(nj_ctx *cx, accumulator *a, bool are_carries)
{
    nj_sums *delta = a->deltas.items;
    nj_key row[NJ_MAX_ARITY + 1], *sum = &row[a->width + 1];
    for (size_t at = 0; at < delta->entries.count; at += a->width + 2) {
        const nj_key *entry = delta->entries.items + at, amount = entry[a->width + 1];
        if (!amount || (entry[a->width] >= FIRST_CARRY_SLOT) != are_carries) continue;
        memcpy(row, entry, (a->width + 1) * sizeof *row);
        *sum = 0;
        nj_pile_extreme_under(nj_table_pile(a->sums), row, a->width + 1, false, sum);
        NJ_TRY(add_to_sum(cx, delta, row, sum, amount));
        NJ_TRY(set_last_key(cx, a->sums, &a->edits[1], row, *sum != 0));
    }
    return NJ_OK;
}

static nj_status accumulate(accumulator *a, bool is_afresh)
{
    nj_ctx *cx = a->engine->cx;
    NJ_TRY(run_joins(a));
    NJ_TRY(edit_sums(cx, a, false));
    NJ_TRY(edit_sums(cx, a, true));
    NJ_TRY(carry_out(cx, a->sums, &a->edits[1], false));

    const nj_key *first = a->deltas.items->entries.items, *end = first + a->deltas.items->entries.count;
    for (const nj_key *entry = first; entry < end; entry += a->width + 2)
        if (entry[a->width] == COUNT_SLOT) NJ_TRY(work_out(cx, a, entry));
    if (is_afresh && !a->width && first == end) NJ_TRY(work_out(cx, a, &(nj_key){0}));
    for (size_t i = 0; i < a->deltas.count; i++) nj_sums_empty(cx, &a->deltas.items[i]);
    return carry_out(cx, a->results, &a->edits[0], !is_afresh);
}

static nj_status compute_sums(nj_stratum *stratum, nj_engine *engine)
{
    accumulator a = accumulator_of(stratum, engine);
    nj_status rc = nj_relation_order(engine->cx, &a.results->rows, NULL, 0);
    if (rc == NJ_OK) rc = nj_relation_order(engine->cx, &a.sums->rows, NULL, 0);
    for (int is_domain = 0; is_domain < 2 && rc == NJ_OK; is_domain++)
        if (literals_of(&a, is_domain))
            rc = add_join(&a, literals_of(&a, is_domain), (signed_join){.is_domain = is_domain});
    if (rc == NJ_OK) rc = accumulate(&a, true);
    clear_accumulator(engine->cx, &a);
    nj_engine_end_stratum(engine);
    return rc;
}

static nj_status open_accumulator(nj_stratum *stratum, nj_engine *engine)
{
    accumulator *a = NJ_NEW(&engine->arena, accumulator);
    if (!a) return NJ_NOMEM;
    *a = accumulator_of(stratum, engine);
    stratum->upkeep = a;
    if (a->sums == a->results) return NJ_OK;
    NJ_TRY(add_signed_joins(a, false));
    return add_signed_joins(a, true);
}

static nj_status rehearse_sums(nj_stratum *stratum, nj_engine *engine)
{
    const accumulator *a = stratum->upkeep;
    for (size_t i = 0; i < a->joins.count; i++) NJ_TRY(nj_rehearse(engine, a->joins.items[i].join));
    return NJ_OK;
}

static nj_status maintain_sums(nj_stratum *stratum, nj_engine *engine)
{
    (void)engine;
    return accumulate(stratum->upkeep, false);
}

const nj_keeper nj_sum_keeper = {compute_sums, open_accumulator, rehearse_sums, maintain_sums, close_accumulator};

/* ---- Extremes ---- */

/* The atom's rows by group and then value. With `change`, the groups in that change of it instead. */
static nj_status index_values(const accumulator *a, nj_relation *change, nj_pile **out)
{
    const nj_node *atom = nj_body(a->group)->children[0];
    unsigned columns[NJ_MAX_ARITY];
    for (unsigned i = 0; i <= a->width; i++) {
        const nj_node *var =
            i < a->width ? a->group->children[NJ_AT_OUTER]->children[i] : a->group->children[NJ_AT_VALUE];
        for (columns[i] = 0; atom->children[columns[i]] != var;) columns[i]++;
    }
    nj_index *index = NULL;
    NJ_TRY(change ? nj_relation_index(a->engine->cx, change, columns, a->width + 1, NJ_DELTA_ROWS, &index)
                  : nj_relation_index(a->engine->cx, a->engine->relations[atom->arg], columns, a->width + 1,
                                      NJ_ALL_ROWS, &index));
    *out = change ? &index->delta : &index->old;
    return change ? NJ_OK : nj_pile_ready(a->engine->cx, *out);
}

static nj_status note_group(nj_ctx *cx, void *groups, const nj_key *row)
{
    return nj_sums_add(cx, groups, row, 0);
}

static nj_status compute_extremes(nj_stratum *stratum, nj_engine *engine)
{
    NJ_TRY(nj_relation_order(engine->cx, &stratum->tables.items[0]->rows, NULL, 0));
    return nj_compute_rules(stratum, engine);
}

static nj_status rehearse_extremes(nj_stratum *stratum, nj_engine *engine)
{
    (void)engine;
    return index_values(stratum->upkeep, NULL, &(nj_pile *){NULL});
}

static nj_status maintain_extremes(nj_stratum *stratum, nj_engine *engine)
{
    nj_ctx *cx = engine->cx;
    accumulator *a = stratum->upkeep;
    nj_changes *changes = &stratum->inputs.items[0]->changes;
    nj_pile *values = NULL;
    if (!a->deltas.count) NJ_TRY(NJ_PUSH(cx, a->deltas, (nj_sums){.width = a->width}));
    nj_sums *groups = a->deltas.items;
    for (int is_added = 0; is_added < 2; is_added++) {
        NJ_TRY(index_values(a, is_added ? &changes->added : &changes->removed, &values));
        NJ_TRY(nj_pile_each(cx, values, note_group, groups));
    }
    NJ_TRY(index_values(a, NULL, &values));
    nj_key row[NJ_MAX_ARITY];
    for (size_t at = 0; at < groups->entries.count; at += a->width + 1) {
        memcpy(row, groups->entries.items + at, (a->width + 1) * sizeof *row);
        bool has_rows = nj_pile_extreme_under(values, row, a->width, a->group->arg == NJ_MAX_OF, &row[a->width]);
        NJ_TRY(set_last_key(cx, a->results, &a->edits[0], row, has_rows));
    }
    nj_sums_empty(cx, groups);
    return carry_out(cx, a->results, &a->edits[0], true);
}

const nj_keeper nj_extreme_keeper = {compute_extremes, open_accumulator, rehearse_extremes, maintain_extremes,
                                     close_accumulator};
