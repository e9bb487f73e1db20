/* An index finds rows by a column, not by a value that is computed from it. So where a query equates two such values,
 * as in lower(a.name) = lower(b.name), one side's are stored beside its keys. A view, to which a change may come from
 * either side, stores every computed side. */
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

/* Returns whether the atom alone gives `own` and not `other`, and then stores that, for the rows that pass its tests.
 */
static bool store_beside(nj_sql_lowering *l, nj_nodes *literals, const nj_node *atom, const nj_node *own,
                         const nj_node *other)
{
    if (l->status || nj_sql_is_virtual(l, atom) ||
        (l->recursion_depth && !l->program->relations.items[atom->arg]->is_imported))
        return false;
    nj_nodes known = {0}, definitions = {0}, body = nj_sql_with_literal(l, NULL, atom), terms = {0};
    for (size_t i = 0; i < literals->count; i++)
        if (is_equality(literals->items[i], NJ_VAR, NJ_CALL)) NJ_SQL_PUSH(l, definitions, literals->items[i]);
    nj_sql_include_variables(l, &known, atom);
    nj_sql_follow_equalities(l, &definitions, &known);
    const nj_node *call = literals->items[find_definition(literals, own)]->children[1];
    if (nj_sql_reads_only(call, &(nj_nodes){0}) || nj_nodes_find(&known, own) < 0 ||
        nj_nodes_find(&known, other) >= 0 || l->status)
        return false;
    for (size_t i = 0; i < literals->count; i++)
        if (literals->items[i]->op == NJ_COMPARE && nj_sql_reads_only(literals->items[i], &known))
            NJ_SQL_PUSH(l, body, literals->items[i]);
    for (unsigned i = 0; i < l->key_counts.items[atom->arg]; i++)
        nj_sql_include_variables(l, &terms, atom->children[i]);
    NJ_SQL_PUSH(l, terms, own);
    const nj_node *stored = nj_sql_new_relation(l, "keyed", &terms, terms.count);
    NJ_SQL_PUSH(l, l->rules, (nj_sql_rule){.head = stored, .literals = body});
    if (l->status) return false;
    l->program->relations.items[stored->arg]->is_kept = true; /* or the planner would put its rule back */
    literals->items[find_definition(literals, own)] = stored;
    return true;
}

static bool store_side(nj_sql_lowering *l, nj_nodes *literals, const nj_node *own, const nj_node *other)
{
    for (size_t i = 0; i < literals->count; i++)
        if (literals->items[i]->op == NJ_ATOM && store_beside(l, literals, literals->items[i], own, other)) return true;
    return false;
}

void nj_sql_store_join_keys(nj_sql_lowering *l, nj_nodes *literals)
{
    if (nj_sql_calls_once(l)) return;
    for (size_t i = 0; i < literals->count; i++) {
        if (!is_equality(literals->items[i], NJ_VAR, NJ_VAR)) continue;
        const nj_node *const *sides = literals->items[i]->children;
        const int places[] = {find_definition(literals, sides[0]), find_definition(literals, sides[1])};
        if (!l->context->view && (places[0] < 0 || places[1] < 0)) continue;
        /* A side that cannot fail is tried first, since another table may be what guards one that can. */
        const size_t first = places[1] >= 0 && literals->items[places[1]]->children[1]->arg == NJ_FN_SQL;
        const bool is_stored = places[first] >= 0 && store_side(l, literals, sides[first], sides[!first]);
        if (places[!first] >= 0 && (!is_stored || l->context->view))
            store_side(l, literals, sides[!first], sides[first]);
    }
}
