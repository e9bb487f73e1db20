/* SQL's form of a count of shared elements: a join on one variable, grouped by columns from each side of it.
 * A set's name may take several columns, as one that can be NULL does, so sets are numbered and named again after. */
#include "exec/overlap.h"

#include "plan/planner.h"
#include "plan/rules/formula.h"

static const double NUMBERED_ROW_NS = 20; /* a join that costs less for each row of its inputs is left alone */

typedef struct side {
    nj_nodes vars, keys, literals; /* the keys are the variables that the head has */
    NJ_VEC(nj_key) names;          /* the keys of each set in turn */
    nj_key set_count;
    nj_rows rows;
    nj_run run;
} side;

typedef struct grouped {
    nj_engine *engine;
    const nj_node *head, *element;
    side sides[2];
    nj_nodes tests; /* comparisons of one side's key with the other's */
    nj_run pairs;
} grouped;

static bool is_plain(const nj_node *literal)
{
    for (uint32_t i = 0; i < literal->count; i++)
        if (literal->children[i]->op > NJ_ANY) return false;
    return literal->op == NJ_ATOM || literal->op == NJ_COMPARE;
}

/* Gathers what atoms tie to `key`, other than through the element. */
static nj_status gather_side(grouped *g, const nj_node *literals, const nj_node *key, side *s)
{
    nj_arena *arena = &g->engine->arena;
    NJ_TRY(NJ_ARENA_PUSH(arena, s->vars, g->element));
    NJ_TRY(NJ_ARENA_PUSH(arena, s->vars, key));
    for (size_t at = 1; at < s->vars.count; at++)
        for (uint32_t i = 0; i < literals->count; i++)
            if (literals->children[i]->op == NJ_ATOM && nj_node_contains(literals->children[i], s->vars.items[at]))
                NJ_TRY(nj_free_vars(arena, literals->children[i], &s->vars));
    for (size_t i = 1; i < s->vars.count; i++)
        if (nj_node_contains(g->head, s->vars.items[i])) NJ_TRY(NJ_ARENA_PUSH(arena, s->keys, s->vars.items[i]));
    return NJ_OK;
}

static bool lies_within(const nj_node *literal, const nj_nodes *vars)
{
    for (uint32_t i = 0; i < literal->count; i++)
        if (literal->children[i]->op == NJ_VAR && !nj_has(vars, literal->children[i])) return false;
    return true;
}

static bool is_key(const grouped *g, const nj_node *term)
{
    return nj_has(&g->sides[0].keys, term) || nj_has(&g->sides[1].keys, term);
}

/* Whether one of the side's atoms has the element and one of the variables. */
static bool binds(const side *s, const nj_node *element, const nj_node *var)
{
    for (size_t i = 0; i < s->literals.count; i++) {
        const nj_node *literal = s->literals.items[i];
        if (literal->op == NJ_ATOM && nj_node_contains(literal, element) && nj_node_contains(literal, var)) return true;
    }
    return false;
}

/* Sets `*fits` if the join falls into two sides at `g->element`. */
static nj_status divide(grouped *g, const nj_node *literals, bool *fits)
{
    nj_arena *arena = &g->engine->arena;
    size_t side_count = 0;
    for (uint32_t i = 0; i < g->head->count; i++) {
        const nj_node *term = g->head->children[i];
        if (term->op == NJ_CONST || is_key(g, term)) continue;
        if (term->op != NJ_VAR || side_count == 2) return NJ_OK;
        NJ_TRY(gather_side(g, literals, term, &g->sides[side_count++]));
    }
    if (side_count < 2) return NJ_OK;
    for (uint32_t i = 0; i < literals->count; i++) {
        const nj_node *literal = literals->children[i];
        bool is_placed = false;
        for (side *s = g->sides; s < g->sides + 2; s++) {
            if (!lies_within(literal, &s->vars)) continue;
            NJ_TRY(NJ_ARENA_PUSH(arena, s->literals, literal));
            is_placed = true;
        }
        if (is_placed) continue;
        if (literal->op != NJ_COMPARE || literal->arg == NJ_EQ) return NJ_OK;
        if (!is_key(g, literal->children[0]) || !is_key(g, literal->children[1])) return NJ_OK;
        NJ_TRY(NJ_ARENA_PUSH(arena, g->tests, literal));
    }
    *fits = true;
    for (const side *s = g->sides; s < g->sides + 2; s++) {
        bool has_element = false;
        for (size_t i = 1; i < s->vars.count; i++) has_element |= binds(s, g->element, s->vars.items[i]);
        *fits &= has_element && s->vars.count <= NJ_MAX_ARITY;
    }
    return NJ_OK;
}

static nj_status compute_side(const grouped *g, const side *s, const nj_nodes *columns, nj_run **out)
{
    nj_algebra *algebra = &g->engine->program->algebra;
    const nj_node *project = NJ_NODE(algebra, NJ_PROJECT, NJ_SAME_ORDER, nj_node_of(algebra, NJ_LIST, 0, columns),
                                     nj_node_of(algebra, NJ_AND, 0, &s->literals));
    return project ? nj_compute_in_order(g->engine, project, out) : NJ_NOMEM;
}

/* Reads sorted (keys..., element) rows as (set, element). */
static nj_status number_rows(nj_ctx *cx, void *user, nj_key *const *columns, size_t row_count)
{
    side *s = user;
    size_t width = s->keys.count;
    for (size_t row = 0; row < row_count; row++) {
        bool is_new = !s->names.count;
        for (size_t i = 0; i < width && !is_new; i++)
            is_new = s->names.items[s->names.count - width + i] != columns[i][row];
        for (size_t i = 0; i < width && is_new; i++) NJ_TRY(NJ_PUSH(cx, s->names, columns[i][row]));
        s->set_count += is_new;
        columns[0][row] = s->set_count - 1;
    }
    return nj_rows_append(cx, &s->rows, (const nj_key *[]){columns[0], columns[width]}, row_count);
}

/* Clears `*fits` if a set has an element twice, as a table without a key may. */
static nj_status number_side(grouped *g, unsigned which, bool *fits)
{
    nj_ctx *cx = g->engine->cx;
    side *s = &g->sides[which];
    nj_nodes columns = {0};
    nj_run *members = NULL, *bindings = NULL;
    for (size_t i = 0; i <= s->keys.count; i++)
        NJ_TRY(NJ_ARENA_PUSH(&g->engine->arena, columns, i < s->keys.count ? s->keys.items[i] : g->element));
    NJ_TRY(compute_side(g, s, &columns, &members));
    if (!members) return NJ_OK;
    for (size_t i = 0; i < s->vars.count; i++)
        if (!nj_has(&columns, s->vars.items[i])) NJ_TRY(NJ_ARENA_PUSH(&g->engine->arena, columns, s->vars.items[i]));
    NJ_TRY(compute_side(g, s, &columns, &bindings));
    if (!(*fits = bindings->row_count == members->row_count)) return NJ_OK;
    s->rows.arity = 2;
    for (size_t i = 0; i < members->chunks.count; i++)
        NJ_TRY(nj_chunk_scan(cx, members->chunks.items[i], number_rows, s));
    return nj_run_from_rows(cx, &s->rows, (unsigned[]){which, !which}, 2, &s->run);
}

/* The values of a term of the head for a batch of pairs. */
static void look_up(const grouped *g, const nj_node *term, nj_key *const *pairs, size_t count, nj_key *out)
{
    bool which = nj_has(&g->sides[1].keys, term);
    const side *s = &g->sides[which];
    int place = nj_nodes_find(&s->keys, term);
    for (size_t row = 0; row < count; row++)
        out[row] = place < 0 ? term->arg : s->names.items[(size_t)pairs[which][row] * s->keys.count + (size_t)place];
}

static bool passes(nj_comparison comparison, nj_key a, nj_key b)
{
    return nj_comparison_mask(comparison) >> ((a >= b) + (a > b)) & 1;
}

typedef struct naming {
    const grouped *g;
    nj_key *columns[NJ_MAX_ARITY];
} naming;

static nj_status name_pairs(nj_ctx *cx, void *user, nj_key *const *pairs, size_t count)
{
    naming *n = user;
    const grouped *g = n->g;
    for (size_t i = 0; i < g->tests.count; i++) {
        const nj_node *test = g->tests.items[i];
        size_t kept = 0;
        for (unsigned term = 0; term < 2; term++) look_up(g, test->children[term], pairs, count, n->columns[term]);
        for (size_t row = 0; row < count; row++) {
            for (unsigned column = 0; column < 3; column++) pairs[column][kept] = pairs[column][row];
            kept += passes((nj_comparison)test->arg, n->columns[0][row], n->columns[1][row]);
        }
        count = kept;
    }
    for (uint32_t i = 0; i + 1 < g->head->count; i++) look_up(g, g->head->children[i], pairs, count, n->columns[i]);
    n->columns[g->head->count - 1] = pairs[2];
    return count ? nj_rows_append(cx, &g->engine->relations[g->head->arg]->unsorted, (const nj_key **)n->columns, count)
                 : NJ_OK;
}

static nj_status count_pairs(grouped *g, bool *fits)
{
    nj_engine *engine = g->engine;
    for (unsigned which = 0; which < 2 && *fits; which++) NJ_TRY(number_side(g, which, fits));
    if (!*fits || !g->sides[0].run.row_count || !g->sides[1].run.row_count) return NJ_OK;
    NJ_TRY(nj_count_overlaps(engine->cx, &g->sides[0].run, &g->sides[1].run,
                             nj_least_count_read(engine->program, g->head->arg), false, &g->pairs));
    naming n = {.g = g};
    for (uint32_t i = 0; i + 1 < g->head->count; i++)
        if (!(n.columns[i] = NJ_NEW_ARRAY(&engine->arena, nj_key, NJ_BATCH_ROWS + NJ_COLUMN_SLACK))) return NJ_NOMEM;
    for (size_t i = 0; i < g->pairs.chunks.count; i++)
        NJ_TRY(nj_chunk_scan(engine->cx, g->pairs.chunks.items[i], name_pairs, &n));
    return NJ_OK;
}

static nj_status is_long(nj_engine *engine, nj_join *join, bool *out)
{
    const nj_plan *plan = NULL;
    NJ_TRY(nj_join_prepare(engine, join, &plan, &(bool){false}));
    double rows = (double)nj_atom_rows(&engine->planning, join->node->children[1]);
    *out = plan && (engine->cx->host->tiny_pieces || plan->cost > NUMBERED_ROW_NS * rows);
    return NJ_OK;
}

nj_status nj_count_by_overlap(nj_engine *engine, const nj_node *rule, nj_join *join, bool *is_done)
{
    const nj_node *literals = join->node->children[1];
    grouped g = {0};
    nj_nodes vars = {0};
    *is_done = false;
    for (uint32_t i = 0; i < literals->count; i++)
        if (!is_plain(literals->children[i])) return NJ_OK;
    NJ_TRY(nj_free_vars(&engine->arena, literals, &vars));
    for (size_t i = 0; i < vars.count && !*is_done; i++) {
        g = (grouped){.engine = engine, .head = rule->children[0], .element = vars.items[i]};
        if (!nj_node_contains(g.head, g.element)) NJ_TRY(divide(&g, literals, is_done));
    }
    if (*is_done) NJ_TRY(is_long(engine, join, is_done));
    nj_status rc = *is_done ? count_pairs(&g, is_done) : NJ_OK;
    for (side *s = g.sides; s < g.sides + 2; s++) {
        NJ_VEC_CLEAR(engine->cx, s->names);
        nj_rows_clear(engine->cx, &s->rows);
        nj_run_clear(engine->cx, &s->run);
    }
    nj_run_clear(engine->cx, &g.pairs);
    return rc;
}
