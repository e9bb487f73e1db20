/* Gets the rows of a lowered query. One that reads a few rows of one table is run without being planned. */
#include "api/datalog/rulebook.h"
#include "api/sql/sql.h"
#include "store/leaders.h"

typedef struct gathering {
    nj_sql_rows *rows;
    unsigned arity;
    const unsigned *fields; /* by column; NULL if they are in order */
} gathering;

static nj_status gather(nj_ctx *cx, void *argument, nj_key *const *columns, size_t row_count)
{
    const gathering *g = argument;
    const size_t arity = g->rows->arity;
    nj_key *out = nj_sql_more_rows(cx, g->rows, row_count);
    if (!out) return NJ_NOMEM;
    for (unsigned i = 0; i < g->arity; i++)
        for (size_t row = 0, field = g->fields ? g->fields[i] : i; row < row_count; row++)
            out[row * arity + field] = columns[i][row];
    return NJ_OK;
}

/* Clears the snapshot. */
static nj_status unpack(nj_ctx *cx, nj_snapshot *snapshot, nj_sql_rows *rows)
{
    gathering g = {rows, rows->arity, snapshot->columns};
    nj_status rc = NJ_RESERVE(cx, rows->keys, (rows->count + snapshot->run.row_count) * rows->arity);
    for (size_t i = 0; i < snapshot->run.chunks.count && rc == NJ_OK; i++)
        rc = nj_chunk_scan(cx, snapshot->run.chunks.items[i], gather, &g);
    nj_run_clear(cx, &snapshot->run);
    return rc;
}

nj_status nj_sql_select(nj_db *db, nj_table *table, const unsigned *fields, const nj_key *keys, unsigned count,
                        nj_sql_rows *rows)
{
    nj_snapshot snapshot;
    rows->arity = table->arity;
    NJ_TRY(nj_live_select(db->live, table, fields, keys, count, &snapshot));
    return unpack(&db->cx, &snapshot, rows);
}

/* The fields of a rule's one table that it equates with constants. */
typedef struct lookup {
    const nj_node *rule, *atom;
    nj_table *table;
    unsigned count, fields[NJ_MAX_ARITY];
    nj_key keys[NJ_MAX_ARITY];
    bool is_unique;
} lookup;

typedef struct range {
    nj_key least, greatest;
} range;

/* The keys that the rule's comparisons with constants leave to the variable, and perhaps one more at each end. */
static range range_of(const nj_node *rule, const nj_node *variable)
{
    enum { LESS = 1, GREATER = 4 };
    const nj_node *body = rule->children[1];
    range r = {INT64_MIN, INT64_MAX};
    for (uint32_t i = 0; i < body->count; i++) {
        const nj_node *literal = body->children[i];
        if (literal->op != NJ_COMPARE) continue;
        const bool is_left = literal->children[0] == variable;
        const nj_node *other = literal->children[is_left];
        if (other->op != NJ_CONST || literal->children[!is_left] != variable) continue;
        const unsigned holds = nj_comparison_mask((nj_comparison)literal->arg);
        if (!(holds & (is_left ? LESS : GREATER))) r.least = NJ_MAX(r.least, other->arg);
        if (!(holds & (is_left ? GREATER : LESS))) r.greatest = NJ_MIN(r.greatest, other->arg);
    }
    return r;
}

/* Whether the program is one rule that reads at most one table. */
static bool find_lookup(const nj_sql_run *run, const nj_sql_result *result, lookup *out)
{
    const nj_program *program = run->program;
    out->table = NULL;
    out->count = 0;
    out->is_unique = false;
    if (program->rules.count != 1 || program->functors.count ||
        !nj_sql_is_direct(out->rule = program->rules.items[0], &out->atom))
        return false;
    if (!out->atom) return true;
    const nj_decl *decl = program->relations.items[out->atom->arg];
    if (!decl->is_imported || !decl->arity || !result->layout.fields.count) return false;
    out->table = nj_live_find(run->db->live, decl->name);
    for (unsigned i = 0; i < decl->arity && !out->is_unique; i++) {
        const range r = range_of(out->rule, out->atom->children[i]);
        if (!*decl->columns[i].name || r.least < r.greatest) continue;
        out->fields[out->count] = i;
        out->keys[out->count++] = r.least;
        out->is_unique = out->count == i + 1 && out->count == decl->arity - decl->dependent_count;
    }
    return true;
}

static bool reads_few_rows(const nj_sql_run *run, const lookup *way)
{
    enum { FEW_ROWS = 2000 };
    return !way->table || way->count || nj_table_count(way->table) <= nj_piece_size(run->cx, FEW_ROWS, 2);
}

nj_status nj_sql_compute_from(nj_program *program, const nj_sql_rows *rows, nj_sql_rows *out)
{
    return nj_sql_run_directly(program, program->rules.items[0], rows, gather, &(gathering){out, out->arity, NULL});
}

static nj_status look_up(nj_sql_run *run, const lookup *way, nj_sql_rows *out)
{
    nj_sql_rows found = {0};
    nj_status rc = way->table ? nj_sql_select(run->db, way->table, way->fields, way->keys, way->count, &found) : NJ_OK;
    if (rc == NJ_OK) rc = nj_sql_compute_from(run->program, &found, out);
    NJ_VEC_CLEAR(run->cx, found.keys);
    return rc;
}

static uint64_t hash_shape(const nj_program *program, const nj_node *node)
{
    uint64_t hash = node->op == NJ_CONST ? 0 : nj_mix((uint64_t)node->arg) + node->op;
    if (node->op == NJ_ATOM && program->relations.items[node->arg]->is_imported)
        hash += (uintptr_t)program->relations.items[node->arg]->name;
    for (uint32_t i = 0; i < node->count; i++) hash = nj_mix(hash + 1) + hash_shape(program, node->children[i]);
    return hash;
}

/* Counts a run of the query, and returns how many there have lately been that differed only in their constants. */
static unsigned note_run(const nj_sql_run *run)
{
    enum { MOST_COUNTED = 1000 };
    const nj_nodes *rules = &run->program->rules;
    if (!run->db->sql) return 0;
    uint64_t shape = 0;
    for (size_t i = 0; i < rules->count; i++)
        if (rules->items[i]->children[1]->count) shape = nj_mix(shape + hash_shape(run->program, rules->items[i]));
    nj_sql_habit *habits = run->db->sql->habits, habit = {shape, 0};
    size_t at = 0;
    while (at < NJ_SQL_HABITS - 1 && habits[at].shape != shape) at++;
    if (habits[at].shape == shape) habit.run_count = NJ_MIN(habits[at].run_count + 1, MOST_COUNTED);
    memmove(habits + 1, habits, at * sizeof *habits);
    return (habits[0] = habit).run_count;
}

/* The table's field that the result is first ordered by, or -1 if there is none whose keys are in that order. */
static int leading_field(const lookup *way, const nj_sql_result *result)
{
    const nj_node *head = way->rule->children[0];
    const nj_sql_cell cell =
        result->order.count ? result->order.items[0].cell : (nj_sql_cell){.tag_field = NJ_NO_FIELD};
    const nj_node *variable = head->children[cell.field];
    if (variable->kind == NJ_SYMBOL ||
        (cell.tag_field != NJ_NO_FIELD && range_of(way->rule, head->children[cell.tag_field]).greatest))
        return -1;
    const range r = range_of(way->rule, variable);
    for (uint32_t i = 0; i < way->atom->count && r.least < r.greatest; i++)
        if (way->atom->children[i] == variable) return (int)i;
    return -1;
}

static bool has_index(const nj_table *table, const unsigned *fields, unsigned count)
{
    for (size_t i = 0; i < table->rows.indexes.count; i++) {
        const nj_index *index = table->rows.indexes.items[i];
        if (index->has_old && index->depth >= count && !memcmp(index->columns, fields, count * sizeof *fields))
            return true;
    }
    return false;
}

static nj_status gather_row(nj_ctx *cx, void *argument, const nj_key *row)
{
    const gathering *g = argument;
    nj_key *out = nj_sql_more_rows(cx, g->rows, 1);
    for (unsigned i = 0; out && i < g->arity; i++) out[g->fields[i]] = row[i];
    return out ? NJ_OK : NJ_NOMEM;
}

/* Gives the result's rows for the keys that `leaders` is narrowed to. */
static nj_status try_leaders(nj_sql_run *run, const nj_index *index, nj_leaders *leaders, nj_sql_rows *out)
{
    nj_sql_rows found = {.arity = index->depth};
    nj_status rc = nj_pile_each_leader(run->cx, &index->old, leaders, gather_row,
                                       &(gathering){&found, found.arity, index->columns});
    const size_t shown_count = found.count;
    found.count = out->count = 0;
    for (size_t i = 0; i < shown_count; i++) {
        const nj_key *row = nj_sql_row(&found, i), key = row[index->columns[leaders->prefix_length]];
        if (key >= leaders->least && key <= leaders->greatest)
            memmove(nj_sql_row(&found, found.count++), row, found.arity * sizeof *row);
    }
    if (rc == NJ_OK) rc = nj_sql_compute_from(run->program, &found, out);
    NJ_VEC_CLEAR(run->cx, found.keys);
    return rc;
}

/* For a LIMIT: reads ever more of the table's first rows, until enough pass the conditions or a scan would be better.
 */
static nj_status read_leaders(nj_sql_run *run, const nj_sql_result *result, lookup *way, nj_sql_rows *out,
                              bool *is_done)
{
    enum { RUNS_BEFORE_INDEX = 3, GROWTH = 8, LEAST_SHARE = 16 };
    const uint64_t most = way->table ? nj_table_count(way->table) / nj_piece_size(run->cx, LEAST_SHARE, 1) : 0;
    const int field = (uint64_t)result->to < most && !way->is_unique ? leading_field(way, result) : -1;
    if (field < 0) return NJ_OK;
    way->fields[way->count] = (unsigned)field;
    if (!has_index(way->table, way->fields, way->count + 1) && note_run(run) < RUNS_BEFORE_INDEX) return NJ_OK;
    nj_index *index = NULL;
    NJ_TRY(nj_relation_index(run->cx, &way->table->rows, way->fields, way->count + 1, NJ_ALL_ROWS, &index));
    NJ_TRY(nj_pile_ready(run->cx, &index->old));
    const nj_direction direction =
        result->order.count && result->order.items[0].descends ? NJ_DESCENDING : NJ_ASCENDING;
    const range r = range_of(way->rule, way->atom->children[field]);
    for (uint64_t count = (uint64_t)result->to + 1; count <= most && !*is_done; count *= GROWTH) {
        nj_leaders leaders = {way->keys, way->count, &direction, 1, r.least, r.greatest, count};
        NJ_TRY(try_leaders(run, index, &leaders, out));
        *is_done = out->count >= (uint64_t)result->to || (leaders.least == r.least && leaders.greatest == r.greatest);
    }
    if (!*is_done) out->count = 0;
    return NJ_OK;
}

nj_status nj_sql_evaluate_result(nj_sql_run *run, const nj_sql_result *result, nj_snapshot *out)
{
    nj_rewriter rewriter = nj_db_rewriter(run->db, run->program);
    nj_libraries libraries = {0};
    nj_status rc = nj_live_query(
        run->db->live, &(nj_definition){.rewriter = &rewriter, .libraries = &libraries, .earlier_runs = note_run(run)},
        result->relation, out);
    if (rc != NJ_OK) nj_db_locate_failure(run->db); /* while the program is there */
    nj_libraries_clear(run->cx, &libraries);
    return rc;
}

static bool has_ending(const nj_sql_result *result)
{
    return result->order.count || result->from || result->to < INT64_MAX;
}

bool nj_sql_is_streamed(const nj_sql_run *run, const nj_sql_result *result)
{
    lookup way;
    return !has_ending(result) && !(find_lookup(run, result, &way) && reads_few_rows(run, &way));
}

static nj_status put_in_order(nj_sql_run *run, const nj_sql_result *result, nj_sql_rows *rows)
{
    const size_t end = NJ_MIN(rows->count, (uint64_t)result->to), first = NJ_MIN(end, (uint64_t)result->from);
    const nj_sql_comparator comparator = {run->db->values, &result->order, result->layout.fields.items,
                                          result->layout.key_count};
    const nj_key **sorted = nj_alloc(run->cx, rows->count + 1, sizeof *sorted);
    nj_sql_rows kept = {.arity = rows->arity};
    nj_key *out = sorted ? nj_sql_more_rows(run->cx, &kept, end - first) : NULL;
    if (out) {
        for (size_t i = 0; i < rows->count; i++) sorted[i] = nj_sql_row(rows, i);
        nj_sql_sort_rows(&comparator, sorted, rows->count, end);
        for (size_t i = first; i < end; i++) memcpy(nj_sql_row(&kept, i - first), sorted[i], rows->arity * sizeof *out);
    }
    nj_free(run->cx, sorted);
    NJ_VEC_CLEAR(run->cx, rows->keys);
    *rows = kept;
    return out ? NJ_OK : NJ_NOMEM;
}

nj_status nj_sql_fetch(nj_sql_run *run, const nj_sql_result *result, nj_sql_rows *out)
{
    lookup way;
    nj_snapshot snapshot;
    out->arity = (unsigned)result->layout.fields.count;
    NJ_TRY(nj_db_apply(run->db));
    const bool is_lookup = find_lookup(run, result, &way);
    bool is_done = false;
    if (is_lookup) NJ_TRY(read_leaders(run, result, &way, out, &is_done));
    if (!is_done && is_lookup && reads_few_rows(run, &way)) {
        NJ_TRY(look_up(run, &way, out));
    } else if (!is_done) {
        NJ_TRY(nj_sql_evaluate_result(run, result, &snapshot));
        NJ_TRY(unpack(run->cx, &snapshot, out));
    }
    return has_ending(result) ? put_in_order(run, result, out) : NJ_OK;
}
