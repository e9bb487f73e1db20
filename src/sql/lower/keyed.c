/* An index finds rows by a column, not by a value that is computed from it. So where a query equates two such values,
 * as in lower(a.name) = lower(b.name), one side's are stored beside its keys. A view, to which a change may come from
 * either side, stores every computed side. A value that is sought between two bounds is stored too. */
#include "sql/lower/lowering.h"

static bool is_equality(const nj_node *literal, nj_op left, nj_op right)
{
    return literal->op == NJ_COMPARE && literal->arg == NJ_EQ && literal->children[0]->op == left &&
           literal->children[1]->op == right;
}

/* The place of the literal that computes the variable, or -1 if there is none or an atom binds it. */
static int find_definition(const nj_nodes *literals, const nj_node *variable)
{
    int found = -1;
    for (size_t i = 0; i < literals->count; i++) {
        const nj_node *literal = literals->items[i];
        if (literal->op == NJ_ATOM && nj_node_contains(literal, variable)) return -1;
        if (is_equality(literal, NJ_VAR, NJ_CALL) && literal->children[0] == variable) found = (int)i;
    }
    return found;
}

static bool can_be_copied(const nj_sql_lowering *l, const nj_node *atom)
{
    return !l->status && !nj_sql_is_virtual(l, atom) &&
           (!l->recursion_depth || l->program->relations.items[atom->arg]->is_imported);
}

/* Stores `own` beside the keys of the atoms, for the rows that pass the tests of the `known` variables. */
static bool store(nj_sql_lowering *l, nj_nodes *literals, nj_nodes atoms, const nj_nodes *known, const nj_node *own)
{
    nj_nodes body = nj_sql_with_literal(l, &atoms, NULL), terms = {0};
    for (size_t i = 0; i < literals->count; i++)
        if (literals->items[i]->op == NJ_COMPARE && nj_sql_reads_only(literals->items[i], known))
            NJ_SQL_PUSH(l, body, literals->items[i]);
    for (size_t a = 0; a < atoms.count && !l->status; a++)
        for (unsigned i = 0; i < l->key_counts.items[atoms.items[a]->arg]; i++)
            if (atoms.items[a]->children[i]->kind != NJ_RECORD) /* its number is a key too */
                nj_sql_include_variables(l, &terms, atoms.items[a]->children[i]);
    NJ_SQL_PUSH(l, terms, own);
    const nj_node *stored = nj_sql_new_relation(l, "keyed", &terms, terms.count);
    NJ_SQL_PUSH(l, l->rules, (nj_sql_rule){.head = stored, .literals = body});
    if (l->status) return false;
    l->program->relations.items[stored->arg]->is_kept = true; /* or the planner would put its rule back */
    literals->items[find_definition(literals, own)] = stored;
    return true;
}

/* The variables that the atoms give, alone or through calls. */
static nj_nodes find_given(nj_sql_lowering *l, const nj_nodes *literals, const nj_nodes *atoms)
{
    nj_nodes known = {0}, definitions = {0};
    for (size_t i = 0; i < literals->count; i++)
        if (is_equality(literals->items[i], NJ_VAR, NJ_CALL)) NJ_SQL_PUSH(l, definitions, literals->items[i]);
    for (size_t i = 0; i < atoms->count; i++) nj_sql_include_variables(l, &known, atoms->items[i]);
    nj_sql_follow_equalities(l, &definitions, &known);
    return known;
}

/* Returns whether the atoms give `own` and not `other`, and then stores that. */
static bool store_beside(nj_sql_lowering *l, nj_nodes *literals, nj_nodes atoms, const nj_node *own,
                         const nj_node *other)
{
    for (size_t i = 0; i < atoms.count; i++)
        if (!can_be_copied(l, atoms.items[i])) return false;
    const nj_nodes known = find_given(l, literals, &atoms);
    const nj_node *call = literals->items[find_definition(literals, own)]->children[1];
    return !nj_sql_reads_only(call, &(nj_nodes){0}) && nj_nodes_find(&known, own) >= 0 &&
           !nj_sql_reads_only(other, &known) && store(l, literals, atoms, &known, own);
}

static bool store_side(nj_sql_lowering *l, nj_nodes *literals, const nj_node *own, const nj_node *other)
{
    for (size_t i = 0; i < literals->count; i++) {
        const nj_node *atom = literals->items[i];
        if (atom->op == NJ_ATOM && store_beside(l, literals, (nj_nodes){&atom, 1, 1}, own, other)) return true;
    }
    return false;
}

/* For a side of the equality that is computed from several tables: all that are joined with the first of them. */
static bool store_joined_side(nj_sql_lowering *l, nj_nodes *literals, const nj_node *equality, size_t side)
{
    const nj_node *own = equality->children[side];
    nj_nodes joined = {0}, atoms = {0};
    const int place = find_definition(literals, own);
    if (place >= 0) nj_sql_include_variables(l, &joined, literals->items[place]->children[1]);
    joined.count = NJ_MIN(joined.count, 1);
    nj_sql_follow_joins(l, literals, equality, &joined);
    for (size_t i = 0; i < literals->count; i++)
        if (literals->items[i]->op == NJ_ATOM && nj_sql_reads_any(literals->items[i], &joined))
            NJ_SQL_PUSH(l, atoms, literals->items[i]);
    return atoms.count > 1 && store_beside(l, literals, atoms, own, equality->children[!side]);
}

static void store_equated(nj_sql_lowering *l, nj_nodes *literals, const nj_node *equality)
{
    const nj_node *const *sides = equality->children;
    const int places[] = {find_definition(literals, sides[0]), find_definition(literals, sides[1])};
    if (!l->context->view && (places[0] < 0 || places[1] < 0)) return;
    /* A side that cannot fail is tried first, since another table may be what guards one that can. */
    const size_t first = places[1] >= 0 && literals->items[places[1]]->children[1]->arg == NJ_FN_SQL;
    bool is_stored = false;
    for (size_t tried = 0; tried < 4 && (!is_stored || l->context->view); tried++) {
        const size_t side = (first + tried) % 2;
        if (find_definition(literals, sides[side]) < 0) continue;
        is_stored = tried < 2 ? store_side(l, literals, sides[side], sides[!side])
                              : store_joined_side(l, literals, equality, side);
    }
}

/* If the literal is an inequality of `value` and something that is not constant: 1 for an upper bound, 2 for a lower.
 */
static unsigned bound_on(const nj_node *literal, const nj_node *value)
{
    if (!nj_sql_is_inequality(literal)) return 0;
    const bool is_right = literal->children[1] == value;
    if (literal->children[is_right] != value || literal->children[!is_right]->op == NJ_CONST) return 0;
    return is_right == (literal->arg == NJ_GT || literal->arg == NJ_GE) ? 1 : 2;
}

static void store_bounded(nj_sql_lowering *l, nj_nodes *literals, const nj_node *value, const nj_node *bound)
{
    unsigned bounds = 0;
    for (size_t i = 0; i < literals->count; i++) bounds |= bound_on(literals->items[i], value);
    if (bounds != 3) return;
    nj_nodes joined = {0};
    nj_sql_include_variables(l, &joined, value);
    nj_sql_follow_joins(l, literals, NULL, &joined);
    if (nj_sql_reads_only(bound, &joined)) return; /* then the bounds only filter */
    nj_nodes named = nj_sql_with_literal(l, literals, NULL);
    const nj_node *own = value->op == NJ_CALL ? nj_sql_name_value(l, &named, value) : value;
    for (size_t i = 0; i < named.count; i++) {
        const nj_node *literal = named.items[i];
        if (bound_on(literal, value))
            named.items[i] = nj_sql_comparison(l, (nj_comparison)literal->arg,
                                               literal->children[0] == value ? own : literal->children[0],
                                               literal->children[1] == value ? own : literal->children[1]);
    }
    if (find_definition(&named, own) >= 0 && store_side(l, &named, own, bound)) *literals = named;
}

void nj_sql_store_join_keys(nj_sql_lowering *l, nj_nodes *literals)
{
    if (nj_sql_calls_once(l)) return;
    for (size_t i = 0; i < literals->count; i++) {
        const nj_node *literal = literals->items[i];
        if (is_equality(literal, NJ_VAR, NJ_VAR)) store_equated(l, literals, literal);
        for (size_t side = 0; side < 2 && nj_sql_is_inequality(literal); side++)
            if (literal->children[0]->op != NJ_CONST && literal->children[1]->op != NJ_CONST)
                store_bounded(l, literals, literal->children[side], literal->children[!side]);
    }
}
