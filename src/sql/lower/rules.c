#include "sql/lower/lowering.h"

#include <stdarg.h>
#include <stdio.h>

void nj_sql_start(nj_sql_lowering *l, nj_arena *arena, nj_program *program, const nj_sql_context *context)
{
    *l = (nj_sql_lowering){.cx = arena->cx,
                           .arena = arena,
                           .program = program,
                           .algebra = &program->algebra,
                           .context = context,
                           .mentions = &context->statement->mentions,
                           .span = context->statement->span};
    l->null = (nj_sql_term){
        .is = {.op = NJ_SQL_NULL, .type = NJ_SQL_TYPE(NULL)}, .type = NJ_SQL_TYPE(NULL), .is_nullable = true};
    nj_key empty = 0;
    nj_sql_check(l, nj_symbol_intern(l->cx, program->values, "", 0, &empty));
    l->zero = nj_const(l->algebra, NJ_NUMBER, 0);
    l->one = nj_const(l->algebra, NJ_NUMBER, 1);
    l->empty_text = nj_const(l->algebra, NJ_SYMBOL, empty);
    if (!l->zero || !l->one || !l->empty_text) nj_sql_check(l, NJ_NOMEM);
}

bool nj_sql_check(nj_sql_lowering *l, nj_status status)
{
    if (!l->status) l->status = status;
    return !l->status;
}

bool nj_sql_fail(nj_sql_lowering *l, nj_span span, const char *code, const char *format, ...)
{
    if (l->status) return false;
    char message[sizeof l->cx->error.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    l->status = nj_fail_at(l->cx, span, code, "%s", message);
    return true;
}

void *nj_sql_allocate(nj_sql_lowering *l, size_t count, size_t item_bytes)
{
    void *block = l->status ? NULL : nj_arena_zeroed(l->arena, NJ_MAX(count, 1), item_bytes);
    if (!block) nj_sql_check(l, NJ_NOMEM);
    return block;
}

const nj_node *nj_sql_node(nj_sql_lowering *l, const nj_node *node)
{
    if (!node) nj_sql_check(l, NJ_NOMEM);
    return node ? node : l->zero;
}

const nj_node *nj_sql_variable(nj_sql_lowering *l, nj_kind kind, const char *stem)
{
    return nj_sql_node(l, nj_fresh_var(l->algebra, kind, stem));
}

const nj_node *nj_sql_atom(nj_sql_lowering *l, int64_t relation, const nj_nodes *terms)
{
    return nj_sql_node(l, nj_node_of(l->algebra, NJ_ATOM, relation, terms));
}

const nj_node *nj_sql_comparison(nj_sql_lowering *l, nj_comparison comparison, const nj_node *a, const nj_node *b)
{
    return nj_sql_node(l, NJ_NODE(l->algebra, NJ_COMPARE, comparison, a, b));
}

const nj_node *nj_sql_blank(nj_sql_lowering *l, nj_kind kind)
{
    const nj_node *blank = kind == NJ_SYMBOL   ? l->empty_text
                           : kind == NJ_NUMBER ? l->zero
                                               : nj_const(l->algebra, kind, 0);
    return nj_sql_node(l, blank);
}

const nj_node *nj_sql_absence(nj_sql_lowering *l, const nj_node *atom, size_t key_count)
{
    nj_nodes terms = {0};
    for (uint32_t i = 0; i < atom->count; i++)
        NJ_SQL_PUSH(l, terms,
                    i < key_count ? atom->children[i] : nj_sql_node(l, nj_any(l->algebra, atom->children[i]->kind)));
    return nj_sql_node(l, NJ_NODE(l->algebra, NJ_NOT, 0, nj_sql_atom(l, atom->arg, &terms)));
}

void nj_sql_add_all(nj_sql_lowering *l, nj_nodes *list, const nj_nodes *more)
{
    for (size_t i = 0; i < more->count; i++) NJ_SQL_PUSH(l, *list, more->items[i]);
}

nj_nodes nj_sql_with_literal(nj_sql_lowering *l, const nj_nodes *literals, const nj_node *literal)
{
    nj_nodes copy = {0};
    if (literals) nj_sql_add_all(l, &copy, literals);
    if (literal) NJ_SQL_PUSH(l, copy, literal);
    return copy;
}

int nj_sql_include(nj_sql_lowering *l, nj_nodes *list, const nj_node *node)
{
    int position = nj_nodes_find(list, node);
    if (position >= 0) return position;
    NJ_SQL_PUSH(l, *list, node);
    return (int)list->count - 1;
}

void nj_sql_include_variables(nj_sql_lowering *l, nj_nodes *list, const nj_node *node)
{
    if (!l->status) l->status = nj_free_vars(l->arena, node, list);
}

void nj_sql_include_inputs(nj_sql_lowering *l, nj_nodes *list, const nj_sql_term *term)
{
    if (term->value) nj_sql_include_variables(l, list, term->value);
    if (term->tag) nj_sql_include_variables(l, list, term->tag);
    for (uint32_t i = 0; i < term->is.count; i++) nj_sql_include_inputs(l, list, term->operands[i]);
}

static nj_nodes parameters_among(nj_sql_lowering *l, const nj_nodes *literals, const nj_nodes *variables)
{
    nj_nodes found = {0};
    for (size_t i = 0; l->frame && i < l->frame->parameters.count; i++) {
        const nj_node *parameter = l->frame->parameters.items[i];
        bool is_mentioned = nj_nodes_find(variables, parameter) >= 0;
        for (size_t j = 0; j < literals->count && !is_mentioned; j++)
            is_mentioned = nj_node_contains(literals->items[j], parameter);
        if (is_mentioned) NJ_SQL_PUSH(l, found, parameter);
    }
    return found;
}

nj_nodes nj_sql_parameters(nj_sql_lowering *l, const nj_sql_bag *bag)
{
    nj_nodes inputs = {0};
    for (size_t i = 0; l->frame && i < bag->columns.count; i++)
        nj_sql_include_inputs(l, &inputs, bag->columns.items[i].term);
    return parameters_among(l, &bag->literals, &inputs);
}

void nj_sql_correlate(nj_sql_lowering *l, const nj_sql_frame *owner, const nj_node *variable)
{
    for (nj_sql_frame *frame = l->frame; frame && frame != owner; frame = frame->parent)
        nj_sql_include_variables(l, &frame->parameters, variable);
}

int64_t nj_sql_declare(nj_sql_lowering *l, const char *name, const nj_field *fields, size_t arity, size_t key_count)
{
    NJ_SQL_PUSH(l, l->key_counts, (unsigned)key_count);
    NJ_SQL_PUSH(l, l->notes,
                (nj_sql_note){.context = l->frame && l->frame->outer ? l->frame->outer->literals : (nj_nodes){0}});
    nj_decl *decl = l->status ? NULL : nj_program_declare(l->program, name, fields, (unsigned)arity);
    if (!decl) {
        nj_sql_check(l, NJ_NOMEM);
        return 0;
    }
    decl->span = l->span;
    return (int64_t)l->program->relations.count - 1;
}

static const char *hidden_name(nj_sql_lowering *l, const char *purpose)
{
    const char *view = l->context->view;
    const char *name = l->status ? NULL
                                 : nj_arena_format(&l->program->arena, "%s.%zu#%s", view ? view : "query",
                                                   l->program->relations.count, purpose);
    if (!name) nj_sql_check(l, NJ_NOMEM);
    return name ? name : "";
}

int64_t nj_sql_declare_hidden(nj_sql_lowering *l, const char *purpose, const nj_nodes *terms, size_t key_count)
{
    nj_field *fields = l->status ? NULL : NJ_NEW_ARRAY(&l->program->arena, nj_field, terms->count + 1);
    if (!fields) nj_sql_check(l, NJ_NOMEM);
    for (size_t i = 0; fields && i < terms->count; i++)
        fields[i] =
            (nj_field){"", nj_primitive_type(terms->items[i]->kind == NJ_RECORD ? NJ_NUMBER : terms->items[i]->kind)};
    int64_t id = nj_sql_declare(l, hidden_name(l, purpose), fields, terms->count, key_count);
    if (!l->status) l->program->relations.items[id]->is_hidden = true;
    return id;
}

const nj_node *nj_sql_new_relation(nj_sql_lowering *l, const char *purpose, const nj_nodes *terms, size_t key_count)
{
    return nj_sql_atom(l, nj_sql_declare_hidden(l, purpose, terms, key_count), terms);
}

bool nj_sql_reads_only(const nj_node *node, const nj_nodes *variables)
{
    for (uint32_t i = 0; i < node->count; i++)
        if (!nj_sql_reads_only(node->children[i], variables)) return false;
    return node->op != NJ_VAR || nj_nodes_find(variables, node) >= 0;
}

bool nj_sql_reads_any(const nj_node *node, const nj_nodes *variables)
{
    for (uint32_t i = 0; i < node->count; i++)
        if (nj_sql_reads_any(node->children[i], variables)) return true;
    return node->op == NJ_VAR && nj_nodes_find(variables, node) >= 0;
}

bool nj_sql_calls_once(const nj_sql_lowering *l)
{
    return l->context->view && l->program->functors.count;
}

void nj_sql_follow_equalities(nj_sql_lowering *l, const nj_nodes *literals, nj_nodes *known)
{
    for (size_t before = SIZE_MAX; known->count != before;) {
        before = known->count;
        for (size_t i = 0; i < literals->count; i++) {
            const nj_node *literal = literals->items[i];
            for (uint32_t side = 0; literal->op == NJ_COMPARE && literal->arg == NJ_EQ && side < 2; side++)
                if (literal->children[side]->op == NJ_VAR && nj_sql_reads_only(literal->children[!side], known))
                    nj_sql_include(l, known, literal->children[side]);
        }
    }
}

static bool leads_on(const nj_node *literal, const nj_nodes *known)
{
    if (literal->op != NJ_COMPARE) return literal->op != NJ_NOT && nj_sql_reads_any(literal, known);
    const nj_node *a = literal->children[0], *b = literal->children[1];
    return literal->arg == NJ_EQ && a->op != NJ_CONST && b->op != NJ_CONST &&
           (nj_sql_reads_only(a, known) || nj_sql_reads_only(b, known));
}

void nj_sql_follow_joins(nj_sql_lowering *l, const nj_nodes *literals, const nj_node *skipped, nj_nodes *known)
{
    const nj_node *outer = l->frame ? nj_sql_atom(l, 0, &l->frame->parameters) : l->zero;
    for (size_t before = 0; known->count > before;) {
        before = known->count;
        if (nj_sql_reads_any(outer, known)) nj_sql_include_variables(l, known, outer);
        for (size_t i = 0; i < literals->count; i++)
            if (literals->items[i] != skipped && leads_on(literals->items[i], known))
                nj_sql_include_variables(l, known, literals->items[i]);
    }
}

/* A query that runs once does best to look only at the outer values that there are. A view does best to be ready for
 * any, and in a recursion the subquery would otherwise depend on it. */
static bool needs_domain(nj_sql_lowering *l, const nj_nodes *literals, const nj_nodes *parameters)
{
    nj_nodes known = {0};
    for (size_t i = 0; i < literals->count; i++)
        if (literals->items[i]->op == NJ_ATOM) nj_sql_include_variables(l, &known, literals->items[i]);
    if (l->context->view || l->recursion_depth) nj_sql_follow_equalities(l, literals, &known);
    for (size_t i = 0; i < parameters->count; i++)
        if (nj_nodes_find(&known, parameters->items[i]) < 0) return true;
    return false;
}

/* If the literals do not bind the parameters that they and `head` mention, adds an atom of the outer query's. */
static void bind_parameters(nj_sql_lowering *l, nj_nodes *literals, const nj_nodes *head)
{
    nj_sql_frame *frame = l->frame;
    nj_nodes parameters = parameters_among(l, literals, head);
    if (!frame || !parameters.count || !needs_domain(l, literals, &parameters)) return;
    l->frame = frame->parent;
    const nj_node *domain = nj_sql_define(l, "domain", &parameters, parameters.count, &frame->outer->literals);
    l->frame = frame;
    if (!l->status) l->notes.items[domain->arg].is_domain = true;
    *literals = nj_sql_with_literal(l, literals, domain);
}

static void add_whole_rule(nj_sql_lowering *l, nj_sql_rule rule)
{
    nj_nodes head = {0};
    if (l->frame) nj_sql_include_variables(l, &head, rule.head);
    rule.literals = nj_sql_with_literal(l, &rule.literals, NULL);
    if (!rule.groups) bind_parameters(l, &rule.literals, &head);
    nj_sql_store_join_keys(l, &rule.literals);
    NJ_SQL_PUSH(l, l->rules, rule);
}

void nj_sql_add_rule(nj_sql_lowering *l, nj_sql_rule rule)
{
    if (l->status) return;
    const bool is_set = !rule.groups && !l->program->relations.items[rule.head->arg]->made_by;
    const nj_sql_bodies bodies =
        is_set && l->choices.count ? nj_sql_split_choices(l, &rule.literals) : (nj_sql_bodies){&rule.literals, 1, 1};
    for (size_t i = 0; i < bodies.count; i++) {
        rule.literals = bodies.items[i];
        add_whole_rule(l, rule);
    }
}

const nj_node *nj_sql_define(nj_sql_lowering *l, const char *purpose, const nj_nodes *terms, size_t key_count,
                             const nj_nodes *literals)
{
    const nj_node *head = nj_sql_new_relation(l, purpose, terms, key_count);
    nj_sql_add_rule(l, (nj_sql_rule){.head = head, .literals = *literals});
    return head;
}

const nj_node *nj_sql_list(nj_sql_lowering *l, const nj_nodes *variables, const nj_nodes *constants)
{
    const size_t width = variables->count;
    const nj_node *atom = nj_sql_new_relation(l, "list", variables, width);
    if (l->status) return atom;
    l->notes.items[atom->arg].is_list = true;
    for (size_t i = 0; i < constants->count; i += width)
        NJ_SQL_PUSH(l, l->rules,
                    (nj_sql_rule){.head = nj_sql_atom(l, atom->arg, &(nj_nodes){constants->items + i, width, width})});
    return atom;
}

const nj_node *nj_sql_make_total(nj_sql_lowering *l, const nj_node *atom, size_t key_count, const nj_nodes *domain,
                                 const nj_sql_term **missing)
{
    nj_nodes terms = {0}, present = {0}, absent = {0};
    const nj_node *flag = nj_sql_variable(l, NJ_NUMBER, "missing");
    *missing = nj_sql_input(l, NJ_SQL_TYPE(BOOLEAN), flag, NULL);
    for (uint32_t i = 0; i <= atom->count; i++) {
        bool is_flag = i == atom->count;
        NJ_SQL_PUSH(l, terms, is_flag ? flag : atom->children[i]);
        NJ_SQL_PUSH(l, present, is_flag ? l->zero : atom->children[i]);
        NJ_SQL_PUSH(l, absent,
                    is_flag         ? l->one
                    : i < key_count ? atom->children[i]
                                    : nj_sql_blank(l, atom->children[i]->kind));
    }
    if (l->status) return atom;
    const nj_node *total = nj_sql_new_relation(l, "total", &terms, NJ_MAX(key_count, l->key_counts.items[atom->arg]));
    if (!l->status && l->notes.items[atom->arg].context.count) l->notes.items[total->arg].context = *domain;
    nj_sql_add_rule(
        l, (nj_sql_rule){.head = nj_sql_atom(l, total->arg, &present), .literals = nj_sql_with_literal(l, NULL, atom)});
    nj_sql_add_rule(l, (nj_sql_rule){.head = nj_sql_atom(l, total->arg, &absent),
                                     .literals = nj_sql_with_literal(l, domain, nj_sql_absence(l, atom, key_count))});
    return total;
}
