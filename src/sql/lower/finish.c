/* A bag is stored before it is known which of its columns will be read. This drops the others, and checks the rest. */
#include "base/graph.h"
#include "sql/lower/lowering.h"

typedef struct finisher {
    nj_sql_lowering *l;
    bool *is_needed; /* by relation */
    bool **is_read;  /* by relation and column */
} finisher;

static unsigned count_in(const nj_node *node, const nj_node *variable)
{
    unsigned count = node == variable;
    for (uint32_t i = 0; i < node->count; i++) count += count_in(node->children[i], variable);
    return count;
}

unsigned nj_sql_count_uses(const nj_sql_rule *rule, const nj_node *variable)
{
    unsigned count = count_in(rule->head, variable) + (rule->value == variable);
    for (size_t i = 0; i < rule->literals.count && count < 2; i++) count += count_in(rule->literals.items[i], variable);
    return count;
}

static void drop_unused_definitions(nj_sql_rule *rule)
{
    nj_nodes *literals = &rule->literals;
    for (size_t i = literals->count; i--;) {
        const nj_node *literal = literals->items[i];
        if (literal->op != NJ_COMPARE || literal->arg != NJ_EQ || literal->children[0]->op != NJ_VAR ||
            nj_sql_count_uses(rule, literal->children[0]) > 1)
            continue;
        memmove(literals->items + i, literals->items + i + 1, (--literals->count - i) * sizeof *literals->items);
    }
}

const nj_node *nj_sql_atom_in(const nj_node *literal)
{
    return literal->op == NJ_NOT ? literal->children[0] : literal->op == NJ_ATOM ? literal : NULL;
}

static const nj_node *narrow(const finisher *f, const nj_node *literal)
{
    const nj_node *atom = nj_sql_atom_in(literal);
    nj_nodes terms = {0};
    for (uint32_t i = 0; atom && i < atom->count; i++)
        if (f->is_read[atom->arg][i]) NJ_SQL_PUSH(f->l, terms, atom->children[i]);
    if (!atom || terms.count == atom->count) return literal;
    atom = nj_sql_atom(f->l, atom->arg, &terms);
    return literal->op == NJ_NOT ? nj_sql_absence(f->l, atom, atom->count) : atom;
}

/* The rule as it is if only the columns that are read so far are kept. */
static nj_sql_rule trim(const finisher *f, nj_sql_rule rule)
{
    rule.head = narrow(f, rule.head);
    rule.literals = nj_sql_with_literal(f->l, &rule.literals, NULL);
    drop_unused_definitions(&rule);
    return rule;
}

/* Returns whether anything is news. */
static bool note_reads(const finisher *f, const nj_sql_rule *rule, const nj_node *atom)
{
    bool is_news = !f->is_needed[atom->arg];
    f->is_needed[atom->arg] = true;
    for (uint32_t i = 0; i < atom->count; i++) {
        const nj_node *term = atom->children[i];
        if (f->is_read[atom->arg][i] || term->op == NJ_ANY || (term->op == NJ_VAR && nj_sql_count_uses(rule, term) < 2))
            continue;
        is_news = f->is_read[atom->arg][i] = true;
    }
    return is_news;
}

static void find_needs(const finisher *f)
{
    nj_sql_lowering *l = f->l;
    for (bool has_news = true; has_news && !l->status;) {
        has_news = false;
        for (size_t r = l->rules.count; r-- && !l->status;) {
            if (!f->is_needed[l->rules.items[r].head->arg]) continue;
            const nj_sql_rule rule = trim(f, l->rules.items[r]);
            if (rule.groups) has_news |= note_reads(f, &rule, rule.groups);
            for (size_t i = 0; i < rule.literals.count; i++)
                if (nj_sql_atom_in(rule.literals.items[i]))
                    has_news |= note_reads(f, &rule, nj_sql_atom_in(rule.literals.items[i]));
        }
        has_news &= l->has_recursion; /* otherwise each rule comes before those that read it */
    }
}

static void narrow_declaration(const finisher *f, size_t id)
{
    nj_decl *decl = f->l->program->relations.items[id];
    nj_field *fields = nj_sql_allocate(f->l, decl->arity, sizeof *fields);
    unsigned arity = 0;
    for (unsigned i = 0; fields && f->is_read[id] && i < decl->arity; i++)
        if (f->is_read[id][i]) fields[arity++] = decl->columns[i];
    decl->columns = fields;
    decl->arity = arity;
    decl->dependent_count = arity - f->l->key_counts.items[id];
    decl->is_kept &= f->is_needed[id];
    if (!decl->facts.count) decl->facts.arity = NJ_MAX(arity, 1);
    if (arity > NJ_MAX_ARITY - 2 && f->is_needed[id])
        nj_sql_fail(f->l, decl->span, "limit",
                    "these rows need more than %d fields: one for each column and key, and one more for each column "
                    "that may be NULL",
                    NJ_MAX_ARITY - 2);
}

static void prune(nj_sql_lowering *l, int64_t result)
{
    const size_t count = l->program->relations.count;
    finisher f = {l, nj_sql_allocate(l, count, sizeof(bool)), nj_sql_allocate(l, count, sizeof(bool *))};
    for (size_t id = 0; id < count && !l->status; id++) {
        const nj_decl *decl = l->program->relations.items[id];
        bool is_whole = !decl->is_hidden || decl->facts.count || id == (size_t)result;
        f.is_read[id] = nj_sql_allocate(l, decl->arity, sizeof(bool));
        if (f.is_read[id]) memset(f.is_read[id], true, is_whole ? decl->arity : l->key_counts.items[id]);
    }
    if (l->status) return;
    f.is_needed[result] = true;
    find_needs(&f);
    size_t kept = 0;
    for (size_t r = 0; r < l->rules.count && !l->status; r++) {
        if (!f.is_needed[l->rules.items[r].head->arg]) continue;
        const nj_sql_rule rule = l->rules.items[kept++] = trim(&f, l->rules.items[r]);
        for (size_t i = 0; i < rule.literals.count; i++) rule.literals.items[i] = narrow(&f, rule.literals.items[i]);
    }
    l->rules.count = kept;
    for (size_t id = 0; id < count; id++) narrow_declaration(&f, id);
}

static void check_recursions(nj_sql_lowering *l)
{
    nj_ids *reads = nj_sql_allocate(l, l->program->relations.count, sizeof *reads);
    uint32_t *components = NULL;
    const nj_sql_rule *end = l->rules.items + l->rules.count;
    for (const nj_sql_rule *rule = l->rules.items; reads && rule < end; rule++)
        for (size_t i = 0; i < rule->literals.count; i++)
            if (nj_sql_atom_in(rule->literals.items[i]))
                NJ_SQL_PUSH(l, reads[rule->head->arg], (uint32_t)nj_sql_atom_in(rule->literals.items[i])->arg);
    if (l->status ||
        !nj_sql_check(l, nj_strong_components(l->arena, reads, l->program->relations.count, NULL, &components)))
        return;
    for (const nj_sql_rule *rule = l->rules.items; rule < end; rule++) {
        const nj_decl *head = l->program->relations.items[rule->head->arg];
        for (size_t i = 0; i < rule->literals.count; i++) {
            const nj_node *literal = rule->literals.items[i], *atom = nj_sql_atom_in(literal);
            if (!atom || components[atom->arg] != components[rule->head->arg] ||
                (atom == literal && !rule->groups && !head->made_by))
                continue;
            if (nj_sql_fail(
                    l, head->span, "bad-recursion",
                    "a recursion cannot pass through an aggregate, a window, LIMIT, an outer join or a negation"))
                nj_hint(l->cx,
                        "Apply that to the finished recursion. A subquery inside one may be tied to it by equalities.");
        }
    }
}

/* An extreme does not count its rows, so an atom's other columns can be wildcards, which an index may leave out. */
static nj_nodes with_wildcards(nj_sql_lowering *l, const nj_sql_rule *rule)
{
    nj_nodes literals = {0};
    for (size_t i = 0; i < rule->literals.count; i++) {
        const nj_node *literal = rule->literals.items[i];
        nj_nodes terms = {0};
        for (uint32_t c = 0; literal->op == NJ_ATOM && c < literal->count; c++) {
            const nj_node *term = literal->children[c];
            const bool is_unused = term->op == NJ_VAR && nj_sql_count_uses(rule, term) < 2;
            NJ_SQL_PUSH(l, terms, is_unused ? nj_sql_node(l, nj_any(l->algebra, term->kind)) : term);
        }
        NJ_SQL_PUSH(l, literals, literal->op == NJ_ATOM ? nj_sql_atom(l, literal->arg, &terms) : literal);
    }
    return literals;
}

static const nj_node *body_of(nj_sql_lowering *l, const nj_sql_rule *rule)
{
    const nj_nodes literals = rule->groups && rule->aggregator != NJ_SUM_OF ? with_wildcards(l, rule) : rule->literals;
    const nj_node *body = nj_node_of(l->algebra, NJ_AND, 0, &literals);
    if (!rule->groups || !body) return body;
    nj_nodes variables = {0};
    const size_t key_count = rule->head->count - 1;
    for (size_t i = 0; i < key_count; i++) NJ_SQL_PUSH(l, variables, rule->head->children[i]);
    nj_sql_include_variables(l, &variables, body);
    if (l->status) return NULL;
    const nj_node *outer = nj_node_new(l->algebra, NJ_LIST, NJ_NUMBER, 0, variables.items, key_count);
    const nj_node *inner =
        nj_node_new(l->algebra, NJ_LIST, NJ_NUMBER, 0, variables.items ? variables.items + key_count : NULL,
                    variables.count - key_count);
    return NJ_NODE(l->algebra, NJ_AND, 0, rule->groups,
                   NJ_NODE(l->algebra, NJ_AGGREGATE, rule->aggregator, rule->head->children[key_count], rule->value,
                           outer, inner, body));
}

const nj_node *nj_sql_rule_node(nj_sql_lowering *l, const nj_sql_rule *rule)
{
    return nj_sql_node(l, NJ_NODE(l->algebra, NJ_RULE, 0, rule->head, body_of(l, rule)));
}

void nj_sql_finish(nj_sql_lowering *l, int64_t result)
{
    const nj_sql_statement *statement = l->context->statement;
    NJ_SQL_PUSH(l, l->program->origins,
                (nj_origin){statement->span, l->context->view ? l->context->view : "query", l->context->view});
    if (!l->status) prune(l, result);
    if (!l->status && l->has_recursion) check_recursions(l);
    if (!l->status && !l->has_recursion && !nj_sql_calls_once(l) && l->rules.count > 1) nj_sql_push_conditions(l);
    if (!l->status && l->context->view) nj_sql_count_virtual_rows(l);
    for (size_t r = 0; r < l->rules.count && !l->status; r++)
        NJ_SQL_PUSH(l, l->program->rules, nj_sql_rule_node(l, &l->rules.items[r]));
}
