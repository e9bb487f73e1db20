/* Runs a rule on rows in hand, a batch at a time. For a lookup by key or the rows of one INSERT, planning would cost
 * more than the work. */
#include "sql/sql.h"

typedef struct runner {
    nj_program *program;
    nj_arena arena;
    size_t capacity, row_count;
    nj_nodes terms; /* those that have been computed for the batch */
    NJ_VEC(nj_key *) columns;
    bool flags[NJ_BATCH_ROWS];
} runner;

bool nj_sql_is_direct(const nj_node *rule, const nj_node **atom)
{
    *atom = NULL;
    const nj_node *body = rule->op == NJ_RULE ? rule->children[1] : NULL;
    for (uint32_t i = 0; body && i < body->count; i++) {
        const nj_node *literal = body->children[i];
        if (literal->op != NJ_COMPARE && (literal->op != NJ_ATOM || *atom)) return false;
        if (literal->op == NJ_ATOM) *atom = literal;
    }
    return body != NULL;
}

static nj_status add_column(runner *r, const nj_node *term, nj_key **out)
{
    if (!(*out = nj_arena_alloc(&r->arena, r->capacity * sizeof **out))) return NJ_NOMEM;
    NJ_TRY(NJ_ARENA_PUSH(&r->arena, r->terms, term));
    return NJ_ARENA_PUSH(&r->arena, r->columns, *out);
}

static bool is_ready(const runner *r, const nj_node *node)
{
    for (uint32_t i = 0; i < node->count; i++)
        if (!is_ready(r, node->children[i])) return false;
    return node->op != NJ_VAR || nj_nodes_find(&r->terms, node) >= 0;
}

static nj_status evaluate(runner *r, const nj_node *term, nj_key **out)
{
    nj_ctx *cx = r->arena.cx;
    const int known = nj_nodes_find(&r->terms, term);
    if (known >= 0) {
        *out = r->columns.items[known];
        return NJ_OK;
    }
    nj_key **arguments = NJ_NEW_ARRAY(&r->arena, nj_key *, term->count + 1);
    if (!arguments) return NJ_NOMEM;
    for (uint32_t i = 0; i < term->count; i++) NJ_TRY(evaluate(r, term->children[i], &arguments[i]));
    NJ_TRY(add_column(r, term, out));
    for (size_t row = 0; term->op == NJ_CONST && row < r->row_count; row++) (*out)[row] = term->arg;
    if (term->op == NJ_CONST) return NJ_OK;
    const nj_call call = nj_program_call(r->program, term);
    memset(r->flags, 0, r->row_count);
    NJ_TRY(
        nj_call_apply(cx, r->program->values, &call, (const nj_key *const *)arguments, r->row_count, *out, r->flags));
    const bool *failed = memchr(r->flags, true, r->row_count);
    const nj_span span = r->program->origins.items[0].span;
    if (!failed) return NJ_OK;
    if (call.functor)
        return nj_fail_at(cx, span, "undefined-result", "the function %s gave no result", call.functor->name);
    for (uint32_t i = 0; i < term->count; i++) arguments[i] += failed - r->flags;
    return nj_sql_fail_call(cx, r->program->values, span, (const nj_key *const *)arguments);
}

static nj_status filter(runner *r, nj_comparison comparison, const nj_node *a, const nj_node *b)
{
    nj_key *left = NULL, *right = NULL;
    NJ_TRY(evaluate(r, a, &left));
    NJ_TRY(evaluate(r, b, &right));
    const unsigned holds = nj_comparison_mask(comparison);
    size_t kept = 0;
    for (size_t row = 0; row < r->row_count; row++)
        kept += r->flags[row] = holds >> ((left[row] >= right[row]) + (left[row] > right[row])) & 1;
    for (size_t i = 0; kept < r->row_count && i < r->columns.count; i++) {
        nj_key *column = r->columns.items[i];
        for (size_t row = 0, at = 0; row < r->row_count; at += r->flags[row++]) column[at] = column[row];
    }
    r->row_count = kept;
    return NJ_OK;
}

/* Clears `*literal` if it could be carried out. */
static nj_status try_comparison(runner *r, const nj_node **literal)
{
    const nj_node *comparison = *literal, *a = comparison->children[0], *b = comparison->children[1];
    if (!is_ready(r, a)) a = b, b = comparison->children[0];
    if (!is_ready(r, a) || (!is_ready(r, b) && (b->op != NJ_VAR || comparison->arg != NJ_EQ))) return NJ_OK;
    *literal = NULL;
    if (is_ready(r, b)) return filter(r, (nj_comparison)comparison->arg, a, b);
    nj_key *value = NULL, *copy = NULL;
    NJ_TRY(evaluate(r, a, &value));
    NJ_TRY(add_column(r, b, &copy));
    memcpy(copy, value, r->row_count * sizeof *copy);
    return NJ_OK;
}

bool nj_sql_node_may_fail(const nj_node *node)
{
    for (uint32_t i = 0; i < node->count; i++)
        if (nj_sql_node_may_fail(node->children[i])) return true;
    return node->op == NJ_CALL && node->arg != NJ_FN_SQL;
}

/* What may fail waits until nothing else can be done, as that may be its guard. */
static nj_status run_comparisons(runner *r, const nj_node *body)
{
    const nj_node **pending = NJ_NEW_ARRAY(&r->arena, const nj_node *, body->count + 1);
    if (!pending) return NJ_NOMEM;
    for (uint32_t i = 0; i < body->count; i++)
        pending[i] = body->children[i]->op == NJ_COMPARE ? body->children[i] : NULL;
    for (int takes_risks = 0; takes_risks < 2 && r->row_count;) {
        bool has_moved = false;
        for (uint32_t i = 0; i < body->count && r->row_count && !(has_moved && takes_risks); i++) {
            if (!pending[i] || nj_sql_node_may_fail(pending[i]) != takes_risks) continue;
            NJ_TRY(try_comparison(r, &pending[i]));
            has_moved |= !pending[i];
        }
        takes_risks = has_moved ? 0 : takes_risks + 1;
    }
    return NJ_OK;
}

static nj_status run_batch(runner *r, const nj_node *rule, const nj_node *atom, const nj_key *rows, size_t arity,
                           nj_batch_reader *read, void *user)
{
    for (uint32_t i = 0; atom && i < atom->count; i++) {
        nj_key *column = NULL;
        NJ_TRY(add_column(r, atom->children[i], &column));
        for (size_t row = 0; row < r->row_count; row++) column[row] = rows[row * arity + i];
    }
    NJ_TRY(run_comparisons(r, rule->children[1]));
    if (!r->row_count) return NJ_OK;
    const nj_node *head = rule->children[0];
    nj_key *results[NJ_MAX_ARITY];
    for (uint32_t i = 0; i < head->count; i++) NJ_TRY(evaluate(r, head->children[i], &results[i]));
    return read(r->arena.cx, user, results, r->row_count);
}

nj_status nj_sql_run_directly(nj_program *program, const nj_node *rule, const nj_sql_rows *rows, nj_batch_reader *read,
                              void *user)
{
    enum { BATCH_ROWS = 256 };
    const nj_node *atom = NULL;
    nj_sql_is_direct(rule, &atom);
    const size_t total = atom ? rows->count : 1;
    runner r = {.program = program, .arena = {.cx = program->arena.cx}, .capacity = NJ_MIN(total, BATCH_ROWS)};
    nj_status rc = NJ_OK;
    for (size_t first = 0; first < total && rc == NJ_OK; first += r.capacity) {
        nj_arena_reset(&r.arena);
        r.terms = (nj_nodes){0};
        memset(&r.columns, 0, sizeof r.columns);
        r.row_count = NJ_MIN(total - first, r.capacity);
        rc = run_batch(&r, rule, atom, atom ? nj_sql_row(rows, first) : NULL, rows->arity, read, user);
    }
    nj_arena_clear(&r.arena);
    return rc;
}
