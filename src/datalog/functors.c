/* The functors that a program declares, and the functions that the user added, which need no declaration. */
#include "datalog/schema.h"
#include "plan/extensions.h"

/* `types` has the parameters' and then the result's. */
static nj_status define(nj_loader *loader, const nj_syntax *syntax, const nj_scope *scope, nj_datatype **types)
{
    nj_program *program = loader->program;
    nj_functor *functor = NJ_NEW(&program->arena, nj_functor);
    const nj_type **stored = NJ_NEW_ARRAY(&program->arena, const nj_type *, syntax->count);
    nj_functor_info *info = NJ_NEW(&loader->arena, nj_functor_info);
    if (!functor || !stored || !info) return NJ_NOMEM;
    for (uint32_t i = 0; i < syntax->count; i++) stored[i] = types[i]->stored;
    *functor = (nj_functor){.parameters = stored,
                            .parameter_count = syntax->count - 1,
                            .result = stored[syntax->count - 1],
                            .stateful = syntax->arg,
                            .span = syntax->span,
                            .added = nj_added_function(loader->cx, syntax->name->text)};
    *info = (nj_functor_info){functor, (nj_function)(NJ_FN_FIRST_FUNCTOR + program->functors.count), types};
    NJ_TRY(nj_define(loader, scope, NJ_AS_FUNCTOR, syntax, info, &functor->name));
    return NJ_ARENA_PUSH(&program->arena, program->functors, functor);
}

static nj_data_type type_at(const nj_user_function *added, unsigned position)
{
    return position < added->parameter_count ? added->parameters[position] : added->result;
}

static bool agrees(const nj_user_function *added, nj_datatype *const *types, unsigned count)
{
    if (count != added->parameter_count + 1) return false;
    for (unsigned i = 0; i < count; i++) {
        const nj_type *stored = types[i]->stored;
        if (type_at(added, i) != (stored->is_adt ? NJ_TYPE_RECORD : nj_type_held_by(stored->kind))) return false;
    }
    return true;
}

static nj_status declare_written(nj_loader *loader, const nj_syntax *syntax, const nj_scope *scope)
{
    nj_datatype **types = NJ_NEW_ARRAY(&loader->arena, nj_datatype *, syntax->count);
    if (!types) return NJ_NOMEM;
    for (uint32_t i = 0; i < syntax->count; i++)
        if (!(types[i] = nj_look_up(loader, scope, NJ_AS_TYPE, syntax->children[i]))) return NJ_INVALID;
    const nj_user_function *added = nj_added_function(loader->cx, syntax->name->text);
    if (added && !agrees(added, types, syntax->count))
        return nj_fail_at(loader->cx, syntax->span, "functor-signature",
                          "functor \"%s\" was added to the database with other types", added->name);
    return define(loader, syntax, scope, types);
}

/* One with a record waits for a declaration, which says of what type that is. */
static nj_status declare_added(nj_loader *loader, const nj_user_function *added)
{
    nj_syntax syntax = {.form = NJ_SYN_FUNCTOR_DECL, .count = added->parameter_count + 1};
    syntax.name = nj_name_intern(&loader->names, NULL, added->name, strlen(added->name));
    nj_datatype **types = NJ_NEW_ARRAY(&loader->arena, nj_datatype *, syntax.count);
    if (!syntax.name || !types) return NJ_NOMEM;
    if (syntax.name->meanings[NJ_AS_FUNCTOR]) return NJ_OK;
    for (unsigned i = 0; i < syntax.count; i++) {
        if (type_at(added, i) == NJ_TYPE_RECORD) return NJ_OK;
        types[i] = loader->types.items[nj_kind_holding(type_at(added, i))]; /* the primitives come first */
    }
    return define(loader, &syntax, &(nj_scope){0}, types);
}

nj_status nj_declare_functors(nj_loader *loader)
{
    for (size_t i = 0; i < loader->statements.count; i++) {
        nj_statement statement = loader->statements.items[i];
        if (statement.syntax->form == NJ_SYN_FUNCTOR_DECL)
            NJ_TRY(declare_written(loader, statement.syntax, statement.scope));
    }
    const nj_extensions *extensions = loader->cx->host->extensions;
    for (size_t i = 0; extensions && i < extensions->functions.count; i++)
        NJ_TRY(declare_added(loader, extensions->functions.items[i]));
    return NJ_OK;
}
