/* A virtual table has no rows to join. What a rule needs of them, after its conditions, is counted as they pass. */
#include "plan/logic.h"
#include "sql/lower/lowering.h"

typedef NJ_VEC(size_t) rule_numbers;

bool nj_sql_is_virtual(const nj_sql_lowering *l, const nj_node *literal)
{
    return literal->op == NJ_ATOM && l->program->relations.items[literal->arg]->is_virtual;
}

static void add_feed(nj_sql_lowering *l, const nj_sql_rule *rule, const nj_node *atom, size_t group_count)
{
    if (l->status) return;
    nj_decl *decl = l->program->relations.items[rule->head->arg];
    decl->is_hidden = false;
    decl->made_by = NULL;
    NJ_SQL_PUSH(
        l, l->feeds,
        (nj_sql_feed){nj_sql_rule_node(l, rule), l->program->relations.items[atom->arg]->name, (unsigned)group_count});
}

/* The comparisons that every one of the rules has, and that follow from the atom's variables; `known` gets those. */
static nj_nodes find_conditions(nj_sql_lowering *l, const rule_numbers *readers, const nj_node *atom, nj_nodes *known)
{
    const nj_nodes *first = &l->rules.items[readers->items[0]].literals;
    nj_nodes shared = {0}, conditions = {0};
    for (size_t i = 0; i < first->count; i++) {
        bool is_shared = first->items[i]->op == NJ_COMPARE && !nj_node_contains(first->items[i], atom->children[0]);
        for (size_t r = 1; r < readers->count; r++)
            is_shared &= nj_nodes_find(&l->rules.items[readers->items[r]].literals, first->items[i]) >= 0;
        if (is_shared) NJ_SQL_PUSH(l, shared, first->items[i]);
    }
    for (uint32_t i = 1; i < atom->count; i++) nj_sql_include_variables(l, known, atom->children[i]);
    nj_sql_follow_equalities(l, &shared, known);
    for (size_t i = 0; i < shared.count; i++)
        if (nj_sql_reads_only(shared.items[i], known)) NJ_SQL_PUSH(l, conditions, shared.items[i]);
    return conditions;
}

/* A row for each that was counted, whose id is the number of a record of its values and its copy. */
static const nj_node *list_copies(nj_sql_lowering *l, const nj_node *counts, const nj_node *id)
{
    const nj_node *copy = nj_sql_variable(l, NJ_NUMBER, "copy"), *record = nj_sql_variable(l, NJ_RECORD, "row");
    const size_t width = counts->count - 1;
    nj_nodes parts = {0}, terms = nj_sql_with_literal(l, NULL, id), literals = nj_sql_with_literal(l, NULL, counts);
    NJ_SQL_PUSH(l, terms, record);
    NJ_SQL_PUSH(l, terms, copy);
    for (size_t i = 0; i < width; i++) NJ_SQL_PUSH(l, terms, counts->children[i]);
    nj_type *type = nj_sql_allocate(l, 1, sizeof *type);
    nj_branch *branch = nj_sql_allocate(l, 1, sizeof *branch);
    if (l->status) return counts;
    parts = (nj_nodes){terms.items + 2, width + 1, 0};
    NJ_SQL_PUSH(l, literals,
                nj_sql_node(l, NJ_NODE(l->algebra, NJ_LOGIC, NJ_LOGIC_RANGE, l->zero, copy, counts->children[width])));
    NJ_SQL_PUSH(
        l, literals,
        nj_sql_comparison(l, NJ_EQ, record, nj_node_new(l->algebra, NJ_PACK, NJ_RECORD, 0, parts.items, parts.count)));
    NJ_SQL_PUSH(l, literals, nj_sql_comparison(l, NJ_EQ, id, NJ_NODE(l->algebra, NJ_CALL, NJ_FN_REINTERPRET, record)));
    const nj_node *copies = nj_sql_define(l, "copies", &terms, terms.count, &literals);
    if (l->status) return counts;
    nj_field *fields = (nj_field *)l->program->relations.items[copies->arg]->columns;
    *branch = (nj_branch){"row", fields + 2, (unsigned)parts.count};
    *type = (nj_type){NJ_RECORD, "row", false, branch, 1};
    fields[1].type = type;
    return copies;
}

static void read_counts(nj_sql_lowering *l, const rule_numbers *readers, const nj_node *atom, bool needs_copies)
{
    nj_nodes known = {0}, needed = {0};
    if (!readers->count || l->status) return;
    nj_nodes conditions = find_conditions(l, readers, atom, &known);
    NJ_SQL_PUSH(l, conditions, atom);
    for (size_t r = 0; r < readers->count; r++) {
        nj_sql_rule *rule = &l->rules.items[readers->items[r]];
        size_t kept = 0;
        for (size_t i = 0; i < rule->literals.count; i++)
            if (nj_nodes_find(&conditions, rule->literals.items[i]) < 0)
                rule->literals.items[kept++] = rule->literals.items[i];
        rule->literals.count = kept;
        for (size_t i = 0; i < known.count; i++)
            if (nj_sql_count_uses(rule, known.items[i])) nj_sql_include(l, &needed, known.items[i]);
    }
    nj_nodes head = nj_sql_with_literal(l, &needed, l->one),
             terms = nj_sql_with_literal(l, &needed, nj_sql_variable(l, NJ_NUMBER, "count"));
    const nj_sql_rule feed = {.head = nj_sql_new_relation(l, "counts", &head, head.count), .literals = conditions};
    add_feed(l, &feed, atom, needed.count);
    const nj_node *counts = nj_sql_atom(l, feed.head->arg, &terms);
    if (needs_copies && !l->status) counts = list_copies(l, counts, atom->children[0]);
    for (size_t r = 0; r < readers->count; r++) NJ_SQL_PUSH(l, l->rules.items[readers->items[r]].literals, counts);
}

/* Rules that tell equal rows apart must agree on their ids, and so share one count. */
static void replace_atom(nj_sql_lowering *l, const nj_node *atom)
{
    rule_numbers sharers = {0};
    for (size_t r = 0; r < l->rules.count && !l->status; r++) {
        const nj_sql_rule *rule = &l->rules.items[r];
        if (nj_nodes_find(&rule->literals, atom) < 0) continue;
        bool adds =
            l->program->relations.items[rule->head->arg]->made_by || (rule->groups && rule->aggregator == NJ_SUM_OF);
        if (adds || nj_sql_count_uses(rule, atom->children[0]) > 1)
            NJ_SQL_PUSH(l, sharers, r);
        else
            read_counts(l, &(rule_numbers){&(size_t){r}, 1, 1}, atom, false);
    }
    read_counts(l, &sharers, atom, true);
}

void nj_sql_count_virtual_rows(nj_sql_lowering *l)
{
    size_t kept = 0;
    for (size_t r = 0; r < l->rules.count && !l->status; r++) {
        const nj_sql_rule rule = l->rules.items[r];
        const nj_operator *how = l->program->relations.items[rule.head->arg]->made_by;
        const nj_node *atom = NULL;
        bool is_feed = how && nj_sql_is_direct(nj_sql_rule_node(l, &rule), &atom) && atom &&
                       nj_sql_is_virtual(l, atom) && nj_sql_count_uses(&rule, atom->children[0]) < 2;
        if (is_feed)
            add_feed(l, &rule, atom, how->group_count);
        else
            l->rules.items[kept++] = rule;
    }
    l->rules.count = kept;
    for (size_t r = 0; r < l->rules.count; r++)
        for (size_t i = 0; i < l->rules.items[r].literals.count && !l->status;) {
            const nj_node *literal = l->rules.items[r].literals.items[i++];
            if (!nj_sql_is_virtual(l, literal)) continue;
            replace_atom(l, literal);
            i = 0;
        }
}
