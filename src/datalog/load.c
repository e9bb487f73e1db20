#include "datalog/schema.h"

#include <strings.h>

void nj_loader_warn(nj_loader *loader)
{
    loader->cx->error.status = NJ_OK;
    if (loader->source->warn) loader->source->warn(loader->source->warn_user, &loader->cx->error);
}

void nj_load_begin(nj_loader *loader, nj_ctx *cx, nj_program *program)
{
    *loader = (nj_loader){.cx = cx, .program = program, .arena = {.cx = cx}, .names = {.arena = &loader->arena}};
}

void nj_load_end(nj_loader *loader)
{
    NJ_VEC_CLEAR(loader->cx, loader->statements);
    NJ_VEC_CLEAR(loader->cx, loader->dependencies);
    nj_name_table_clear(&loader->names);
    nj_arena_clear(&loader->arena);
}

bool nj_is_datatoad(const nj_datalog_source *source)
{
    const char *extension = source->path ? strrchr(source->path, '.') : NULL;
    return source->is_datatoad || (extension && !strcasecmp(extension, ".dt"));
}

nj_status nj_parse_source(nj_loader *loader, const nj_datalog_source *source, const nj_syntax **out)
{
    loader->source = source;
    loader->replayed_bytes = 0;
    loader->is_legacy |= source->legacy;
    return (nj_is_datatoad(source) ? nj_parse_datatoad : nj_parse_souffle)(loader, out);
}

nj_status nj_intern_symbols(nj_loader *loader)
{
    nj_program *program = loader->program;
    for (size_t i = 0; i < loader->symbols.count; i++) {
        nj_name *name = loader->symbols.items[i];
        name->is_symbol = false; /* so that a later text interns it again, as its id may have been reclaimed */
        NJ_TRY(nj_symbol_intern(loader->cx, program->values, name->text, name->length, &name->symbol));
    }
    return program->uses_ord ? nj_ord_track(loader->cx, program->values) : NJ_OK;
}

nj_status nj_load_statements(nj_loader *loader, const nj_syntax *statements)
{
    NJ_TRY(nj_intern_symbols(loader));
    NJ_TRY(nj_instantiate(loader, statements));
    NJ_TRY(nj_declare_types(loader));
    NJ_TRY(nj_declare_functors(loader));
    NJ_TRY(nj_declare_relations(loader));
    if (loader->module) NJ_TRY(nj_imply_relations(loader));
    NJ_TRY(nj_apply_directives(loader));
    if (loader->is_inferring) NJ_TRY(nj_learn_columns(loader));
    NJ_TRY(nj_settle_columns(loader));
    NJ_TRY(nj_lower_rules(loader));
    NJ_TRY(nj_check_dependencies(loader));
    return nj_run_added_rewrites(loader);
}

static nj_status load(nj_loader *loader, const nj_datalog_source *source)
{
    const nj_syntax *statements = NULL;
    NJ_TRY(nj_parse_source(loader, source, &statements));
    if (!statements->count) {
        nj_fail_at(loader->cx, (nj_span){.file = source->path}, "empty-program", "the program is empty");
        nj_loader_warn(loader);
    }
    return nj_load_statements(loader, statements);
}

nj_status nj_datalog_load(nj_ctx *cx, nj_program *program, const nj_datalog_source *source)
{
    nj_loader loader;
    nj_load_begin(&loader, cx, program);
    nj_status rc = load(&loader, source);
    if (rc == NJ_INVALID) nj_add_usual_hint(cx);
    nj_load_end(&loader);
    return rc;
}
