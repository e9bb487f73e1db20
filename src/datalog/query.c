/* A query is the rule `result(variables) :- parameters(?, ...), body.` in a program that imports the tables it reads.
 */
#include "datalog/layers.h"
#include "datalog/rule.h"
#include "plan/extensions.h"

typedef NJ_VEC(const nj_syntax *) syntax_list;

static nj_syntax *new_syntax(nj_loader *loader, nj_syntax shape, const nj_syntax *const *children, size_t count)
{
    nj_syntax *node = nj_arena_alloc(&loader->arena, sizeof *node + count * sizeof *children);
    if (!node) return NULL;
    *node = shape;
    node->count = (uint32_t)count;
    for (size_t i = 0; i < count; i++) node->children[i] = children[i];
    return node;
}

/* The user's rewrites may bring in any of them. */
static nj_status import_all_relations(nj_loader *loader, const nj_loader *layer)
{
    for (; layer; layer = layer->below)
        for (size_t i = 0; i < layer->relations.count; i++) {
            nj_relation_info *relation = layer->relations.items[i];
            if (!layer->below || !relation->decl->is_imported) NJ_TRY(nj_overlay_import(loader, relation));
        }
    return NJ_OK;
}

static nj_status import_schema(nj_loader *loader, const nj_loader *base)
{
    nj_program *program = loader->program;
    if (nj_has_added_rewrites(loader->cx)) NJ_TRY(import_all_relations(loader, loader->below ? loader->below : base));
    for (size_t i = 0; i < base->program->functors.count; i++) {
        nj_functor *functor = nj_arena_copy(&program->arena, base->program->functors.items[i], sizeof *functor);
        if (!functor) return NJ_NOMEM;
        functor->binding = NULL;
        NJ_TRY(NJ_ARENA_PUSH(&program->arena, program->functors, functor));
    }
    return NJ_OK;
}

/* Those inside an aggregate are its own, or are named outside it too. Parameters have a space in their names. */
static nj_status gather_variables(nj_loader *loader, const nj_syntax *node, syntax_list *variables)
{
    if (node->form == NJ_SYN_AGGREGATE) return NJ_OK;
    for (uint32_t i = 0; i < node->count; i++) NJ_TRY(gather_variables(loader, node->children[i], variables));
    if (node->form != NJ_SYN_VARIABLE || *node->name->text == '_' || strchr(node->name->text, ' ')) return NJ_OK;
    for (size_t i = 0; i < variables->count; i++)
        if (variables->items[i]->name == node->name) return NJ_OK;
    if (variables->count == NJ_MAX_ARITY)
        return nj_fail_at(loader->cx, node->span, "too-wide", "a query has at most %d variables", NJ_MAX_ARITY);
    return NJ_ARENA_PUSH(&loader->arena, *variables, node);
}

static int dialect_of(const nj_loader *loader)
{
    return loader->source && nj_is_datatoad(loader->source) ? NJ_IS_DATATOAD : 0;
}

/* Adds a relation and gives an atom over it. */
static nj_status add_atom(nj_loader *loader, const char *name, nj_span span, const nj_syntax *const *terms,
                          size_t count, const nj_syntax **atom, nj_relation_info **relation)
{
    nj_syntax shape = {.form = NJ_SYN_ATOM, .span = span};
    if (!(shape.name = nj_name_intern(&loader->names, NULL, name, strlen(name)))) return NJ_NOMEM;
    if (!(*atom = new_syntax(loader, shape, terms, count))) return NJ_NOMEM;
    return nj_add_implied(loader, *atom, dialect_of(loader), (unsigned)count, relation);
}

/* Gives what nj_parse_query would for one atom. */
static nj_status spell_selection(nj_loader *loader, const nj_query_request *request, const nj_syntax **out)
{
    const nj_decl *decl = request->relation->decl;
    const nj_syntax *terms[NJ_MAX_ARITY], *parts[NJ_MAX_ARITY + 1];
    size_t count = 0;
    for (unsigned i = 0; i < decl->arity; i++) {
        nj_syntax variable = {.form = NJ_SYN_VARIABLE, .span = decl->span};
        const char *name = decl->columns[i].name;
        if (!(variable.name = nj_name_intern(&loader->names, NULL, name, strlen(name)))) return NJ_NOMEM;
        if (!(terms[i] = new_syntax(loader, variable, NULL, 0))) return NJ_NOMEM;
        if (request->is_given[i]) parts[count++] = terms[i];
    }
    const nj_syntax atom = {.form = NJ_SYN_ATOM, .span = decl->span, .name = request->relation->name};
    if (!(parts[count++] = new_syntax(loader, atom, terms, decl->arity))) return NJ_NOMEM;
    return (*out = new_syntax(loader, (nj_syntax){.form = NJ_SYN_LIST}, parts, count)) ? NJ_OK : NJ_NOMEM;
}

static nj_status make_rule(nj_loader *loader, const nj_syntax *parsed, nj_lowered_query *out)
{
    static const nj_scope outermost = {0};
    const nj_syntax *body = parsed->children[parsed->count - 1], *head = NULL, *given = NULL;
    nj_relation_info *result = NULL, *parameters = NULL;
    syntax_list variables = {0};
    if (loader->source) NJ_TRY(gather_variables(loader, body, &variables));
    for (uint32_t i = 0; !loader->source && i < body->count; i++)
        NJ_TRY(NJ_ARENA_PUSH(&loader->arena, variables, body->children[i]));
    NJ_TRY(add_atom(loader, "the query", body->span, variables.items, variables.count, &head, &result));
    NJ_TRY(add_atom(loader, "the parameters", body->span, parsed->children, parsed->count - 1, &given, &parameters));
    for (size_t i = 0; i < variables.count; i++) {
        const nj_name *name = variables.items[i]->name;
        nj_field *column = (nj_field *)&result->decl->columns[i];
        if (!(column->name = nj_arena_text(&loader->program->arena, name->text, name->length))) return NJ_NOMEM;
    }
    for (unsigned i = 0; i < parameters->decl->arity; i++)
        if (!(((nj_field *)parameters->decl->columns)[i].name = nj_arena_format(&loader->program->arena, "%u", i + 1)))
            return NJ_NOMEM;
    parameters->decl->is_inline = true;
    *out = (nj_lowered_query){.result = result->id, .parameters = parameters->id};

    const nj_syntax *both =
        new_syntax(loader, (nj_syntax){.form = NJ_SYN_AND, .span = body->span}, (const nj_syntax *[]){given, body}, 2);
    const nj_syntax *rule =
        both ? new_syntax(
                   loader,
                   (nj_syntax){.form = NJ_SYN_RULE, .arg = dialect_of(loader), .span = body->span, .text = "the query"},
                   (const nj_syntax *[]){head, both}, 2)
             : NULL;
    return rule ? NJ_PUSH(loader->cx, loader->statements, (nj_statement){rule, &outermost}) : NJ_NOMEM;
}

static void prefer_kinds(const nj_relation_info *parameters, const nj_query_request *request)
{
    for (size_t i = 0; i < NJ_MIN(request->preferred_count, parameters->decl->arity); i++) {
        nj_datatype *type = nj_type_now(parameters->columns[i]);
        if (type->kinds & request->preferred_kinds[i]) type->kinds = request->preferred_kinds[i];
    }
}

static nj_status add_inline_rules(nj_loader *loader, const nj_loader *base, nj_arena *scratch)
{
    nj_program *program = loader->program;
    for (size_t i = 0; i < base->inline_rules.count; i++) {
        nj_statement statement = base->inline_rules.items[i];
        NJ_TRY(nj_add_origin(program, statement.syntax->span, statement.syntax->text, NULL));
        for (uint32_t j = 0; j < nj_head_count(statement.syntax); j++) {
            const nj_syntax *head = statement.syntax->children[j];
            const nj_relation_info *relation = nj_meaning_of(loader, statement.scope, NJ_AS_RELATION, head);
            if (relation->decl->is_inline && !nj_is_overridden(statement.scope, head->name))
                NJ_TRY(nj_add_head(loader, scratch, statement, head, (int64_t)program->origins.count - 1));
        }
    }
    program->uses_ord |= program->types.count > 0;
    return NJ_OK;
}

static bool reads_inline(const nj_loader *loader)
{
    for (size_t i = 0; i < loader->dependencies.count; i++) {
        const nj_relation_info *read = loader->relations.items[loader->dependencies.items[i].body];
        if (read->overlay_id && read->decl->is_inline) return true;
    }
    return false;
}

static void find_sole_atom(const nj_loader *loader, nj_lowered_query *out)
{
    const nj_program *program = loader->program;
    if (program->rules.count != 1 || program->rules.items[0]->children[0]->arg != out->result) return;
    const nj_node *body = program->rules.items[0]->children[1];
    if (body->op != NJ_AND || body->count != 2) return;
    for (uint32_t i = 0; i < 2; i++) {
        const nj_node *atom = body->children[i], *other = body->children[!i];
        if (atom->op != NJ_ATOM || other->op != NJ_ATOM || other->arg != out->parameters) continue;
        const nj_relation_info *read = loader->relations.items[atom->arg];
        if (read->decl->is_inline || read->foreign_columns) return;
        out->atom = atom;
        out->parameter_atom = other;
    }
}

static nj_status lower_query(nj_loader *loader, const nj_loader *base, nj_arena *scratch,
                             const nj_query_request *request, nj_lowered_query *out)
{
    const nj_syntax *parsed = NULL;
    NJ_TRY(request->source ? nj_parse_query(loader, &parsed) : spell_selection(loader, request, &parsed));
    NJ_TRY(nj_intern_symbols(loader));
    NJ_TRY(import_schema(loader, base));
    NJ_TRY(nj_declare_functors(loader)); /* those added since */
    NJ_TRY(make_rule(loader, parsed, out));
    NJ_TRY(nj_import_relations(loader, loader->statements.items[0]));
    NJ_TRY(nj_learn_columns(loader));
    prefer_kinds(loader->relations.items[out->parameters], request);
    NJ_TRY(nj_settle_columns(loader));
    NJ_TRY(nj_lower_rules(loader));
    if (reads_inline(loader)) NJ_TRY(add_inline_rules(loader, base, scratch));
    NJ_TRY(nj_run_added_rewrites(loader));
    find_sole_atom(loader, out);
    return NJ_OK;
}

nj_status nj_schema_lower_query(const nj_schema *schema, nj_program *program, const nj_query_request *request,
                                nj_lowered_query *out)
{
    nj_loader overlay;
    nj_overlay_init(&overlay, schema, program);
    overlay.source = request->source;
    nj_arena scratch = {.cx = overlay.cx};
    nj_status rc = lower_query(&overlay, nj_lowest_layer(&schema->loader), &scratch, request, out);
    if (rc == NJ_INVALID) nj_add_usual_hint(overlay.cx);
    nj_arena_clear(&scratch);
    nj_overlay_clear(&overlay);
    return rc;
}

nj_status nj_query_bind(nj_program *program, const nj_lowered_query *query, const nj_key *parameters)
{
    nj_algebra *algebra = &program->algebra;
    const nj_decl *decl = program->relations.items[query->parameters];
    const nj_node *terms[NJ_MAX_ARITY];
    for (unsigned i = 0; i < decl->arity; i++) terms[i] = nj_const(algebra, decl->columns[i].type->kind, parameters[i]);
    const nj_node *head = nj_node_new(algebra, NJ_ATOM, NJ_NUMBER, query->parameters, terms, decl->arity);
    const nj_node *rule = NJ_NODE(algebra, NJ_RULE, 0, head, nj_node_new(algebra, NJ_AND, NJ_NUMBER, 0, NULL, 0));
    return rule ? NJ_ARENA_PUSH(&program->arena, program->rules, rule) : NJ_NOMEM;
}
