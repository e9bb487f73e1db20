#include "datalog/schema.h"

#include <strings.h>

void nj_loader_warn(nj_loader *loader)
{
    loader->cx->error.status = NJ_OK;
    if (loader->source->warn) loader->source->warn(loader->source->warn_user, &loader->cx->error);
}

static bool is_datatoad(const char *path)
{
    const char *extension = path ? strrchr(path, '.') : NULL;
    return extension && !strcasecmp(extension, ".dt");
}

static nj_status intern_symbols(nj_loader *loader)
{
    nj_program *program = loader->program;
    for (size_t i = 0; i < loader->symbols.count; i++) {
        nj_name *name = loader->symbols.items[i];
        NJ_TRY(nj_symbol_intern(loader->cx, program->values, name->text, name->length, &name->symbol));
    }
    return program->uses_ord ? nj_ord_track(loader->cx, program->values) : NJ_OK;
}

static nj_status load(nj_loader *loader)
{
    const nj_syntax *statements = NULL;
    NJ_TRY((is_datatoad(loader->source->path) ? nj_parse_datatoad : nj_parse_souffle)(loader, &statements));
    if (!statements->count) {
        nj_fail_at(loader->cx, (nj_span){.file = loader->source->path}, "empty-program", "the program is empty");
        nj_loader_warn(loader);
    }
    NJ_TRY(intern_symbols(loader));
    NJ_TRY(nj_instantiate(loader, statements));
    NJ_TRY(nj_declare_types(loader));
    NJ_TRY(nj_declare_functors(loader));
    NJ_TRY(nj_declare_relations(loader));
    NJ_TRY(nj_lower_rules(loader));
    NJ_TRY(nj_check_dependencies(loader));
    return nj_run_added_rewrites(loader);
}

nj_status nj_datalog_load(nj_ctx *cx, nj_program *program, const nj_datalog_source *source)
{
    nj_loader loader = {
        .cx = cx, .program = program, .source = source, .arena = {.cx = cx}, .is_legacy = source->legacy};
    loader.names.arena = &loader.arena;
    nj_status rc = load(&loader);
    if (rc == NJ_INVALID) nj_add_usual_hint(cx);
    NJ_VEC_CLEAR(cx, loader.statements);
    NJ_VEC_CLEAR(cx, loader.dependencies);
    nj_name_table_clear(&loader.names);
    nj_arena_clear(&loader.arena);
    return rc;
}
