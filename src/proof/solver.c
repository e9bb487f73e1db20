#include "proof/solver.h"

enum {
    MAX_DEPTH = 1000,
    FEW_ROWS = 8,    /* a lookup this small is worth making before any choice of alternatives */
    MAX_LOOKUPS = 4, /* that are tried for one step, in search of a small one */
};

static const nj_chapter *chapter_of(const nj_rule_solver *s, const nj_literal *atom)
{
    return &s->book->chapters[atom->phrase.node->arg];
}

static bool is_lookup(const nj_rule_solver *s, const nj_literal *literal)
{
    return literal->demand == NJ_HOLDS && literal->phrase.node->op == NJ_ATOM && !literal->is_guide &&
           chapter_of(s, literal)->rows;
}

static nj_literal part_of(const nj_literal *whole, size_t index, nj_phrase phrase, nj_demand demand)
{
    return (nj_literal){.phrase = phrase,
                        .demand = demand,
                        .parent = (int)index,
                        .is_guide = whole->is_guide,
                        .is_silent = whole->is_silent};
}

nj_status nj_agenda_add(nj_rule_solver *s, nj_literal literal)
{
    for (; literal.demand <= NJ_FAILS && literal.phrase.node->op == NJ_NOT;
         literal.phrase = nj_child_phrase(literal.phrase, 0))
        literal.demand = literal.demand == NJ_HOLDS ? NJ_FAILS : NJ_HOLDS;
    const nj_node *node = literal.phrase.node;
    const size_t index = s->agenda.count;
    literal.is_solved = literal.demand <= NJ_FAILS && node->op == (literal.demand == NJ_HOLDS ? NJ_AND : NJ_OR);
    NJ_TRY(NJ_PUSH(s->cx, s->agenda, literal));
    for (uint32_t i = 0; literal.is_solved && i < node->count; i++)
        NJ_TRY(nj_agenda_add(s, part_of(&literal, index, nj_child_phrase(literal.phrase, i), literal.demand)));
    return NJ_OK;
}

nj_status nj_solve_and_undo(nj_rule_solver *s, bool holds, nj_checkpoint start)
{
    const nj_status rc = holds ? nj_solve_rest(s) : NJ_OK;
    s->agenda.count = start.literal_count;
    s->assignments.count = start.assignment_count;
    return rc;
}

static bool can_equate(const nj_rule_solver *s, nj_phrase a, nj_phrase b)
{
    return a.node->op == NJ_ANY || b.node->op == NJ_ANY || (a.node->op == NJ_PACK && b.node->op == NJ_PACK) ||
           nj_term_is_known(s, a) || nj_term_is_known(s, b);
}

static nj_status add_equality(nj_rule_solver *s, nj_phrase a, nj_phrase b)
{
    return nj_agenda_add(s, (nj_literal){.phrase = a, .demand = NJ_EQUALS_OTHER, .other = b, .is_silent = true});
}

static nj_status equate(nj_rule_solver *s, nj_phrase a, nj_phrase b, bool *holds)
{
    if (a.node->op == NJ_ANY || b.node->op == NJ_ANY) return NJ_OK;
    if (!nj_term_is_known(s, a) && nj_term_is_known(s, b)) return equate(s, b, a, holds);
    if (!nj_term_is_known(s, a)) {
        *holds = a.node->count == b.node->count;
        for (uint32_t i = 0; *holds && i < a.node->count; i++)
            NJ_TRY(add_equality(s, nj_child_phrase(a, i), nj_child_phrase(b, i)));
        return NJ_OK;
    }
    nj_key key = 0;
    NJ_TRY(nj_term_value(s, a, &key, holds));
    return nj_term_match(s, b, key, a.node->op == NJ_VAR ? nj_assignment_of(s, a)->type : NULL, holds);
}

static nj_status end_inquiry(nj_rule_solver *s, nj_inquiry *inquiry)
{
    (void)s;
    inquiry->is_over = true;
    return NJ_OK;
}

/* Solves the agenda from the checkpoint on, as an inquiry of its own. */
static nj_status inquire(nj_rule_solver *s, nj_inquiry *inquiry, bool holds, nj_checkpoint start)
{
    nj_inquiry *outer = s->inquiry;
    s->inquiry = inquiry;
    inquiry->first_literal = start.literal_count;
    const nj_status rc = nj_solve_and_undo(s, holds, start);
    s->inquiry = outer;
    return rc;
}

static nj_status add_root(nj_rule_solver *s, nj_phrase formula)
{
    return nj_agenda_add(s, (nj_literal){.phrase = formula, .parent = NJ_NO_PARENT});
}

nj_status nj_solve_formula(nj_rule_solver *s, nj_phrase formula, nj_inquiry *inquiry)
{
    const nj_checkpoint start = nj_checkpoint_of(s);
    NJ_TRY(add_root(s, formula));
    return inquire(s, inquiry, true, start);
}

nj_status nj_solve_rule(nj_rule_solver *s, const nj_written_rule *rule, const nj_key *head_row, nj_inquiry *inquiry)
{
    const nj_checkpoint start = nj_checkpoint_of(s);
    const nj_phrase whole = {rule->node, ++s->frame_count}, head = nj_child_phrase(whole, 0);
    const nj_field *columns = s->book->chapters[head.node->arg].decl->columns;
    bool holds = true;
    for (uint32_t i = 0; i < head.node->count; i++)
        NJ_TRY(nj_term_match(s, nj_child_phrase(head, i), head_row[i], columns[i].type, &holds));
    NJ_TRY(add_root(s, nj_child_phrase(whole, 1)));
    if (rule->guide)
        NJ_TRY(
            nj_agenda_add(s, (nj_literal){.phrase = {rule->guide, whole.frame}, .is_guide = true, .is_silent = true}));
    return inquire(s, inquiry, holds, start);
}

static nj_status compare(nj_rule_solver *s, nj_phrase comparison, bool *holds)
{
    const nj_phrase left = nj_child_phrase(comparison, 0), right = nj_child_phrase(comparison, 1);
    const nj_comparison kind = (nj_comparison)comparison.node->arg;
    if (kind == NJ_EQ) return equate(s, left, right, holds);
    if (kind == NJ_NE) { /* a side may be a pattern */
        const nj_checkpoint start = nj_checkpoint_of(s);
        nj_inquiry equality = {.visit = end_inquiry};
        NJ_TRY(add_equality(s, left, right));
        NJ_TRY(inquire(s, &equality, true, start));
        *holds = !equality.is_over;
        return NJ_OK;
    }
    nj_key a = 0, b = 0;
    NJ_TRY(nj_term_value(s, left, &a, holds));
    NJ_TRY(nj_term_value(s, right, &b, holds));
    *holds &= nj_keys_compare(kind, a, b);
    return NJ_OK;
}

static bool can_compare(const nj_rule_solver *s, nj_phrase comparison)
{
    const nj_phrase left = nj_child_phrase(comparison, 0), right = nj_child_phrase(comparison, 1);
    if (comparison.node->arg == NJ_EQ) return can_equate(s, left, right);
    if (comparison.node->arg == NJ_NE) return nj_phrase_is_bound(s, comparison);
    return nj_term_is_known(s, left) && nj_term_is_known(s, right);
}

/* For the literals that go on in at most one way. */
static nj_status test(nj_rule_solver *s, nj_literal literal, bool *holds)
{
    if (literal.demand == NJ_EQUALS_KEY) return nj_term_match(s, literal.phrase, literal.key, NULL, holds);
    if (literal.demand == NJ_EQUALS_OTHER) return equate(s, literal.phrase, literal.other, holds);
    if (literal.demand == NJ_HOLDS) return compare(s, literal.phrase, holds);
    nj_inquiry opposite = {.visit = end_inquiry};
    NJ_TRY(nj_solve_formula(s, literal.phrase, &opposite));
    *holds = !opposite.is_over;
    return NJ_OK;
}

static nj_status try_branches(nj_rule_solver *s, size_t index)
{
    const nj_literal literal = s->agenda.items[index];
    const nj_checkpoint start = nj_checkpoint_of(s);
    for (uint32_t i = 0; i < literal.phrase.node->count && !s->inquiry->is_over; i++) {
        NJ_TRY(nj_agenda_add(s, part_of(&literal, index, nj_child_phrase(literal.phrase, i), literal.demand)));
        NJ_TRY(nj_solve_and_undo(s, true, start));
    }
    return NJ_OK;
}

static nj_status unfold(nj_rule_solver *s, size_t index)
{
    nj_literal literal = s->agenda.items[index];
    const nj_chapter *chapter = chapter_of(s, &literal);
    const nj_checkpoint start = nj_checkpoint_of(s);
    if (chapter->asserted) NJ_TRY(nj_solve_by_lookup(s, index, chapter->asserted, INFINITY, &(bool){false}));
    literal.is_guide = false;
    for (size_t i = 0; i < chapter->rules.count && !s->inquiry->is_over; i++) {
        const nj_written_rule *rule = &chapter->rules.items[i];
        if (rule->guide) continue;
        const nj_phrase whole = {rule->node, ++s->frame_count}, head = nj_child_phrase(whole, 0);
        s->agenda.items[index].rule = rule;
        s->agenda.items[index].other = head;
        for (uint32_t j = 0; j < head.node->count; j++)
            NJ_TRY(add_equality(s, nj_child_phrase(literal.phrase, j), nj_child_phrase(head, j)));
        NJ_TRY(nj_agenda_add(s, part_of(&literal, index, nj_child_phrase(whole, 1), NJ_HOLDS)));
        NJ_TRY(nj_solve_and_undo(s, true, start));
    }
    return NJ_OK;
}

/* About how many ways to go on the literal has; INFINITY if it must wait. */
static nj_status cost_of(nj_rule_solver *s, const nj_literal *literal, double *out)
{
    const nj_phrase phrase = literal->phrase;
    const nj_op op = phrase.node->op;
    if (is_lookup(s, literal)) {
        NJ_TRY(nj_lookup_estimate(s, chapter_of(s, literal)->rows, phrase, out));
        *out += 1;
    } else if (literal->demand > NJ_FAILS) {
        const bool is_ready =
            literal->demand == NJ_EQUALS_KEY ? nj_term_can_match(s, phrase) : can_equate(s, phrase, literal->other);
        *out = is_ready ? 0 : INFINITY;
    } else if (op == NJ_AND || op == NJ_OR || (op == NJ_ATOM && literal->demand == NJ_HOLDS)) {
        *out = nj_phrase_is_bound(s, phrase) ? 2 : FEW_ROWS;
    } else if (literal->demand == NJ_FAILS) {
        *out = nj_phrase_is_bound(s, phrase) ? 1 : INFINITY;
    } else if (op == NJ_LOGIC) {
        return nj_logic_cost(s, phrase, out);
    } else if (op == NJ_AGGREGATE) {
        *out = nj_aggregate_is_ready(s, phrase) ? FEW_ROWS : INFINITY;
    } else {
        *out = op == NJ_COMPARE && can_compare(s, phrase) ? 0 : INFINITY;
    }
    return NJ_OK;
}

typedef struct choice {
    size_t literal;
    double cost, next_cost;
    bool has_unsolved;
} choice;

static nj_status choose(nj_rule_solver *s, choice *best)
{
    *best = (choice){.cost = INFINITY, .next_cost = INFINITY};
    for (size_t i = s->inquiry->first_literal; i < s->agenda.count && best->cost > 0; i++) {
        if (s->agenda.items[i].is_solved) continue;
        best->has_unsolved = true;
        double cost = 0;
        NJ_TRY(cost_of(s, &s->agenda.items[i], &cost));
        best->next_cost = NJ_MIN(best->next_cost, NJ_MAX(cost, best->cost));
        if (cost < best->cost) *best = (choice){i, cost, best->next_cost, true};
    }
    return NJ_OK;
}

static nj_status pass_over_lookups(nj_rule_solver *s, choice chosen)
{
    for (size_t i = s->inquiry->first_literal; i < s->agenda.count && chosen.cost > FEW_ROWS; i++) {
        const nj_literal *other = &s->agenda.items[i];
        if (!other->is_solved && i != chosen.literal && is_lookup(s, other))
            NJ_TRY(nj_lookup_passed_over(s, chapter_of(s, other)->rows, other->phrase, chosen.cost));
    }
    return NJ_OK;
}

static nj_status solve_literal(nj_rule_solver *s, size_t index, double limit, bool *is_too_large)
{
    const nj_literal literal = s->agenda.items[index];
    const nj_op op = literal.phrase.node->op;
    if (is_lookup(s, &literal)) return nj_solve_by_lookup(s, index, chapter_of(s, &literal)->rows, limit, is_too_large);
    if (op == NJ_AND || op == NJ_OR) return try_branches(s, index);
    if (literal.demand == NJ_HOLDS && op == NJ_ATOM) return unfold(s, index);
    if (literal.demand == NJ_HOLDS && op == NJ_LOGIC) return nj_solve_logic(s, index);
    if (literal.demand == NJ_HOLDS && op == NJ_AGGREGATE) return nj_solve_aggregate(s, index);
    const nj_checkpoint start = nj_checkpoint_of(s);
    bool holds = true;
    NJ_TRY(test(s, literal, &holds));
    return nj_solve_and_undo(s, holds, start);
}

static bool has_lost_value(const nj_node *node)
{
    bool has = node->op == NJ_AUTOINC || node->op == NJ_ROUND;
    for (uint32_t i = 0; !has && i < node->count; i++) has = has_lost_value(node->children[i]);
    return has;
}

/* What autoinc and the round number were is not kept, so the literals that wait for them are taken to hold. */
static bool waits_for_lost_value(const nj_rule_solver *s)
{
    for (size_t i = s->inquiry->first_literal; i < s->agenda.count; i++) {
        const nj_literal *literal = &s->agenda.items[i];
        if (literal->is_solved) continue;
        if (has_lost_value(literal->phrase.node) || (literal->other.node && has_lost_value(literal->other.node)))
            return true;
    }
    return false;
}

nj_status nj_solve_rest(nj_rule_solver *s)
{
    if (s->depth == MAX_DEPTH)
        return nj_fail(s->cx, NJ_INVALID, "too-complex", "a rule with over %d literals cannot be explained", MAX_DEPTH);
    for (unsigned attempt = 1;; attempt++) {
        choice best;
        NJ_TRY(choose(s, &best));
        if (best.cost == INFINITY)
            return !best.has_unsolved || waits_for_lost_value(s) ? s->inquiry->visit(s, s->inquiry) : NJ_OK;
        NJ_TRY(pass_over_lookups(s, best));
        bool is_too_large = false;
        s->agenda.items[best.literal].is_solved = true;
        s->depth++;
        NJ_TRY(solve_literal(s, best.literal, attempt < MAX_LOOKUPS ? 2 * best.next_cost + FEW_ROWS : INFINITY,
                             &is_too_large));
        s->depth--;
        s->agenda.items[best.literal].is_solved = false;
        if (!is_too_large) return NJ_OK;
    }
}

void nj_rule_solver_clear(nj_rule_solver *s)
{
    NJ_VEC_CLEAR(s->cx, s->agenda);
    NJ_VEC_CLEAR(s->cx, s->assignments);
    NJ_VEC_CLEAR(s->cx, s->scratch);
    NJ_VEC_CLEAR(s->cx, s->lookup_sizes);
    NJ_VEC_CLEAR(s->cx, s->totals);
    nj_inverses_clear(s);
    nj_row_ids_clear(s->cx, &s->lookups);
    nj_row_ids_clear(s->cx, &s->groups);
}
