/* A query's conditions reach below its outer joins, groups, windows and unions. From the result downwards, each hidden
 * relation learns what its readers ask of it: comparisons of its columns that they all make, and a relation of the
 * values that they look up in some columns, its demand. Its rules are then joined with both. Nothing that may fail is
 * moved.
 *
 * In a view only outer joins get a demand: one new value could make any other relation go through a large group. */
#include "sql/lower/lowering.h"

/* How one reader finds the values that it looks up. */
typedef struct source {
    const nj_node *body;
    nj_nodes terms; /* by column; NULL for one that the body does not bind */
} source;

typedef struct wishes {
    nj_nodes columns;  /* a variable for each that the rules' bodies decide row by row */
    nj_nodes literals; /* over those */
    NJ_VEC(source) sources;
    bool is_read, is_settled;
} wishes;

typedef struct substitution {
    nj_nodes from, to;
} substitution;

static void assign(nj_sql_lowering *l, substitution *s, const nj_node *variable, const nj_node *term)
{
    NJ_SQL_PUSH(l, s->from, variable);
    NJ_SQL_PUSH(l, s->to, term);
    if (term->op == NJ_VAR && nj_nodes_find(&l->flags, variable) >= 0) nj_sql_include(l, &l->flags, term);
}

/* A call whose arguments have become constants is made. */
static const nj_node *substitute(nj_sql_lowering *l, const substitution *s, const nj_node *node)
{
    const nj_node **children = node->count ? nj_sql_allocate(l, node->count, sizeof *children) : NULL;
    const nj_key **keys = node->count ? nj_sql_allocate(l, node->count, sizeof *keys) : NULL;
    const int place = node->op == NJ_VAR ? nj_nodes_find(&s->from, node) : -1;
    if (!keys) return s->to.items && (size_t)place < s->to.count ? s->to.items[place] : node;
    bool is_constant = node->op == NJ_CALL;
    for (uint32_t i = 0; i < node->count; i++) {
        children[i] = substitute(l, s, node->children[i]);
        keys[i] = &children[i]->arg;
        is_constant &= children[i]->op == NJ_CONST;
    }
    if (!is_constant || l->status) return nj_sql_node(l, nj_node_like(l->algebra, node, children, node->count));
    const nj_slice code = nj_sql_text_of(l->program->values, *keys[0]);
    nj_key key = 0;
    nj_sql_check(l, nj_sql_compute(l->cx, l->program->values, code, keys, 1, &key, &(uint8_t){0}, NULL));
    return nj_sql_node(l, nj_const(l->algebra, node->kind, key));
}

static bool is_fixed(const nj_node *comparison)
{
    return comparison->op == NJ_COMPARE && comparison->children[0]->op == NJ_CONST &&
           comparison->children[1]->op == NJ_CONST;
}

static bool holds(const nj_node *fixed)
{
    const nj_key a = fixed->children[0]->arg, b = fixed->children[1]->arg;
    return nj_comparison_mask((nj_comparison)fixed->arg) >> ((a >= b) + (a > b)) & 1;
}

/* The comparisons that are about the atom's columns alone, directly or through equalities. */
static nj_nodes find_filters(nj_sql_lowering *l, const nj_nodes *columns, const nj_node *atom,
                             const nj_nodes *comparisons)
{
    substitution s = {0};
    nj_nodes filters = {0}, pending = nj_sql_with_literal(l, comparisons, NULL);
    for (size_t i = 0; i < columns->count; i++) {
        const nj_node *term = atom->children[i];
        if (term->op == NJ_VAR) assign(l, &s, term, columns->items[i]);
        if (term->op == NJ_CONST) NJ_SQL_PUSH(l, filters, nj_sql_comparison(l, NJ_EQ, columns->items[i], term));
    }
    for (size_t before = SIZE_MAX; pending.count < before && !l->status;) {
        before = pending.count;
        pending.count = 0;
        for (size_t i = 0; i < before; i++) {
            const nj_node *literal = pending.items[i];
            const bool knows_left = nj_sql_reads_only(literal->children[0], &s.from);
            const nj_node *known = literal->children[!knows_left], *other = literal->children[knows_left];
            if (nj_sql_reads_only(literal, &s.from)) {
                literal = substitute(l, &s, literal);
                if (!is_fixed(literal)) NJ_SQL_PUSH(l, filters, literal);
            } else if (literal->arg == NJ_EQ && other->op == NJ_VAR && nj_sql_reads_only(known, &s.from) &&
                       (known->op != NJ_CONST || nj_nodes_find(&l->flags, other) < 0)) {
                assign(l, &s, other, substitute(l, &s, known));
            } else {
                pending.items[pending.count++] = literal;
            }
        }
    }
    return filters;
}

/* Whether one of its first `count` children is among the variables. */
static bool mentions_any(const nj_node *atom, size_t count, const nj_nodes *variables)
{
    for (size_t i = 0; i < count; i++)
        if (nj_nodes_find(variables, atom->children[i]) >= 0) return true;
    return false;
}

static bool is_selective(const nj_node *atom, const nj_nodes *known, const nj_nodes *conditions)
{
    const nj_nodes own = {(const nj_node **)atom->children, atom->count, 0};
    for (size_t i = 0; i < conditions->count; i++)
        if (nj_sql_reads_only(conditions->items[i], &own)) return true;
    return mentions_any(atom, atom->count, known);
}

/* Starts from constants and lists, and joins tables that those or a condition narrow, until a column is bound. */
static source find_source(nj_sql_lowering *l, size_t column_count, const nj_node *atom, const nj_nodes *literals,
                          const nj_nodes *comparisons)
{
    nj_nodes body = {0}, known = {0}, conditions = {0};
    for (size_t i = 0; i < comparisons->count; i++)
        if (!mentions_any(comparisons->items[i], 1, &l->flags)) NJ_SQL_PUSH(l, conditions, comparisons->items[i]);
    for (size_t i = 0; i < literals->count && !l->status; i++) {
        const nj_node *list = literals->items[i];
        if (list->op == NJ_ATOM && l->notes.items[list->arg].is_domain) return (source){0}; /* which narrows it more */
        if (list->op != NJ_ATOM || !l->notes.items[list->arg].is_list) continue;
        NJ_SQL_PUSH(l, body, list);
        nj_sql_include_variables(l, &known, list);
    }
    const bool is_handed_on = body.count == 1 && mentions_any(atom, column_count, &known);
    for (size_t at = 0; !is_handed_on && !l->status; at = 0) {
        nj_sql_follow_equalities(l, &conditions, &known);
        if (mentions_any(atom, column_count, &known)) break;
        for (; at < literals->count; at++) {
            const nj_node *table = literals->items[at];
            if (table->op == NJ_ATOM && l->program->relations.items[table->arg]->is_imported &&
                !nj_sql_is_virtual(l, table) && nj_nodes_find(&body, table) < 0 &&
                is_selective(table, &known, &conditions))
                break;
        }
        if (at == literals->count) return (source){0};
        NJ_SQL_PUSH(l, body, literals->items[at]);
        nj_sql_include_variables(l, &known, literals->items[at]);
    }
    for (size_t i = 0; i < comparisons->count && !is_handed_on; i++)
        if (nj_sql_reads_only(comparisons->items[i], &known)) NJ_SQL_PUSH(l, body, comparisons->items[i]);
    bool is_news = false;
    for (size_t i = 0; i < body.count && !l->status; i++)
        is_news |= nj_nodes_find(&l->notes.items[atom->arg].context, body.items[i]) < 0;
    source found = {.body = nj_sql_node(l, nj_node_of(l->algebra, NJ_AND, 0, &body))};
    for (size_t i = 0; i < column_count && is_news; i++)
        NJ_SQL_PUSH(l, found.terms, nj_nodes_find(&known, atom->children[i]) < 0 ? NULL : atom->children[i]);
    return found;
}

static void note_reader(nj_sql_lowering *l, wishes *w, const nj_node *atom, const nj_nodes *literals)
{
    const bool is_first = !w->is_read;
    w->is_read = true;
    if (!w->columns.count) return;
    nj_nodes comparisons = {0};
    for (size_t i = 0; i < literals->count; i++)
        if (literals->items[i]->op == NJ_COMPARE && !nj_sql_node_may_fail(literals->items[i]))
            NJ_SQL_PUSH(l, comparisons, literals->items[i]);
    const nj_nodes filters = find_filters(l, &w->columns, atom, &comparisons),
                   before = is_first ? filters : w->literals;
    w->literals = (nj_nodes){0};
    for (size_t i = 0; i < before.count; i++)
        if (nj_nodes_find(&filters, before.items[i]) >= 0) NJ_SQL_PUSH(l, w->literals, before.items[i]);
    if (!l->status && (!l->context->view || l->notes.items[atom->arg].is_outer_join))
        NJ_SQL_PUSH(l, w->sources, find_source(l, w->columns.count, atom, literals, &comparisons));
}

static bool has_atom(const nj_node *body)
{
    return body->count && body->children[0]->op == NJ_ATOM;
}

/* Defines the demand on the columns that every reader binds. One that only hands another on is that one. */
static void settle(nj_sql_lowering *l, wishes *w)
{
    w->is_settled = true;
    nj_nodes columns = {0};
    const source *first = w->sources.items, *end = first + w->sources.count;
    for (size_t i = 0; i < w->columns.count && first; i++) {
        const source *s = first;
        while (s < end && i < s->terms.count && s->terms.items[i]) s++;
        if (s == end) NJ_SQL_PUSH(l, columns, w->columns.items[i]);
    }
    if (!columns.count || l->status || (w->sources.count == 1 && !has_atom(first->body))) return; /* filters will do */
    nj_nodes rules = {0};
    const int64_t id = nj_sql_declare_hidden(l, "demand", &columns, columns.count);
    int64_t handed_on = first->body->count == 1 && has_atom(first->body) ? first->body->children[0]->arg : -1;
    for (const source *s = first; s < end && !l->status; s++) {
        nj_nodes terms = {0};
        for (size_t i = 0; i < columns.count; i++)
            NJ_SQL_PUSH(l, terms, s->terms.items[nj_nodes_find(&w->columns, columns.items[i])]);
        if (s->body->count != 1 || s->body->children[0] != nj_sql_atom(l, handed_on, &terms)) handed_on = -1;
        nj_sql_include(l, &rules, nj_sql_node(l, NJ_NODE(l->algebra, NJ_RULE, 0, nj_sql_atom(l, id, &terms), s->body)));
    }
    if (l->status) return;
    l->notes.items[id].is_list = true;
    for (size_t i = 0; i < rules.count && handed_on < 0; i++) NJ_SQL_PUSH(l, l->program->rules, rules.items[i]);
    NJ_SQL_PUSH(l, w->literals, nj_sql_atom(l, handed_on < 0 ? id : handed_on, &columns));
}

/* Returns whether the rule can still give a row that is asked for. */
static bool narrow_rule(nj_sql_lowering *l, wishes *all, nj_sql_rule *rule)
{
    nj_decl *decl = l->program->relations.items[rule->head->arg];
    const nj_operator *how = decl->made_by;
    wishes *w = &all[rule->head->arg];
    if (decl->is_hidden && !w->is_read) return decl->is_kept = false;
    if (!w->is_settled) settle(l, w);
    substitution s = {0};
    nj_nodes asked = {0};
    for (size_t i = 0; i < w->columns.count && w->literals.count; i++)
        assign(l, &s, w->columns.items[i], rule->head->children[i]);
    for (size_t i = 0; i < w->literals.count && !l->status; i++) {
        const nj_node *literal = substitute(l, &s, w->literals.items[i]);
        if (is_fixed(literal) && !holds(literal) && !how && !rule->groups) return false;
        if (!is_fixed(literal)) NJ_SQL_PUSH(l, asked, literal);
    }
    nj_nodes literals = nj_sql_with_literal(l, &rule->literals, NULL);
    for (size_t i = 0; i < asked.count; i++) nj_sql_include(l, &literals, asked.items[i]);
    if (rule->groups) note_reader(l, &all[rule->groups->arg], rule->groups, &asked);
    for (size_t i = 0; i < rule->literals.count; i++) {
        const nj_node *atom = nj_sql_atom_in(rule->literals.items[i]);
        if (atom) note_reader(l, &all[atom->arg], atom, &literals);
    }
    if (!how || how->operation == NJ_SUMS) rule->literals = literals; /* a window leaves it to its one atom */
    return true;
}

void nj_sql_push_conditions(nj_sql_lowering *l)
{
    const size_t count = l->program->relations.count;
    wishes *all = nj_sql_allocate(l, count, sizeof *all);
    for (size_t r = 0; r < l->rules.count && !l->status; r++) {
        const nj_sql_rule *rule = &l->rules.items[r];
        const nj_decl *decl = l->program->relations.items[rule->head->arg];
        const size_t width = decl->made_by ? decl->made_by->group_count : decl->arity - (rule->groups != NULL);
        nj_nodes *columns = &all[rule->head->arg].columns;
        while (decl->is_hidden && !l->notes.items[rule->head->arg].is_list && columns->count < width && !l->status)
            NJ_SQL_PUSH(l, *columns, nj_sql_variable(l, rule->head->children[columns->count]->kind, "column"));
    }
    size_t first_kept = l->rules.count;
    for (size_t r = l->rules.count; r-- && !l->status;)
        if (narrow_rule(l, all, &l->rules.items[r])) l->rules.items[--first_kept] = l->rules.items[r];
    l->rules.items += first_kept;
    l->rules.capacity = l->rules.count -= first_kept;
}
