#include "datalog/module.h"

#include "datalog/layers.h"

#include "datalog/rule.h"

#include <stdio.h>

static nj_status parse_all(nj_loader *loader, const nj_syntax **out, bool *has_pragmas)
{
    const nj_datalog_module *module = loader->module;
    const nj_syntax **lists = NJ_NEW_ARRAY(&loader->arena, const nj_syntax *, module->source_count);
    if (!lists) return NJ_NOMEM;
    NJ_TRY(nj_reserve_words(loader));
    size_t count = 0;
    for (size_t i = 0; i < module->source_count; i++) {
        size_t pragma_count = loader->program->pragmas.count;
        NJ_TRY(nj_parse_source(loader, &module->sources[i], &lists[i]));
        *has_pragmas = loader->program->pragmas.count > pragma_count;
        count += lists[i]->count;
    }
    loader->old_count = count - (module->adds_last ? lists[module->source_count - 1]->count : 0);

    nj_syntax *all = nj_arena_alloc(&loader->arena, sizeof *all + count * sizeof(nj_syntax *));
    if (!all) return NJ_NOMEM;
    *all = (nj_syntax){.form = NJ_SYN_LIST};
    for (size_t i = 0; i < module->source_count; i++)
        for (uint32_t j = 0; j < lists[i]->count; j++) all->children[all->count++] = lists[i]->children[j];
    *out = all;
    return NJ_OK;
}

static nj_status separate_decls(nj_loader *loader)
{
    for (size_t i = 0; i < loader->relations.count; i++) {
        nj_relation_info *relation = loader->relations.items[i];
        nj_decl *planned = relation->decl, *own = nj_arena_copy(&loader->arena, planned, sizeof *own);
        if (!own) return NJ_NOMEM;
        planned->facts = (nj_rows){.arity = planned->facts.arity};
        planned->inputs.count = 0;
        relation->decl = own;
    }
    return NJ_OK;
}

static nj_status load(nj_schema *schema)
{
    nj_loader *loader = &schema->loader;
    const nj_syntax *statements = NULL;
    bool has_pragmas = false;
    NJ_TRY(parse_all(loader, &statements, &has_pragmas));
    if (loader->below) NJ_TRY(nj_check_layer_syntax(loader, statements));
    NJ_TRY(nj_load_statements(loader, statements));
    if (loader->below) NJ_TRY(nj_check_layer_meaning(loader));
    NJ_TRY(nj_warn_of_undefined(loader));
    schema->adds_only_rows = !has_pragmas && loader->old_count + loader->asserted.count == statements->count;
    return separate_decls(loader);
}

nj_status nj_schema_load(nj_ctx *cx, nj_schema *schema, nj_program *program, const nj_datalog_module *module)
{
    nj_loader *loader = &schema->loader;
    nj_load_begin(loader, cx, program);
    loader->module = module;
    loader->below = module->below ? &module->below->loader : NULL;
    nj_status rc = load(schema);
    if (rc == NJ_INVALID) nj_add_usual_hint(cx);
    schema->module =
        (nj_datalog_module){.import = module->import, .has_had_rows = module->has_had_rows, .user = module->user};
    loader->module = &schema->module;
    loader->source = NULL;
    return rc;
}

void nj_schema_clear(nj_schema *schema)
{
    nj_loader *loader = &schema->loader;
    if (!loader->cx) return;
    for (size_t i = 0; i < loader->relations.count; i++)
        nj_rows_clear(loader->cx, &loader->relations.items[i]->decl->facts);
    nj_load_end(loader);
}

nj_relation_info *nj_schema_find(const nj_schema *schema, const char *name)
{
    const nj_name *found = nj_name_find(&schema->loader.names, NULL, name, strlen(name));
    return found ? found->meanings[NJ_AS_RELATION] : NULL;
}

/* A fact that ends its line needs no spaces in its place. */
void nj_schema_strip_facts(const nj_schema *schema, nj_text *journal)
{
    const nj_loader *loader = &schema->loader;
    const char *text = loader->main_text;
    if (!loader->asserted.count || !text) return;
    const size_t length = strlen(text), start = 1; /* where the journal has that text */
    size_t from = 0, to = start;
    for (size_t i = 0; i < loader->asserted.count; i++) {
        nj_span span = loader->asserted.items[i]->span;
        size_t at = (uintptr_t)span.line_text + span.column - 1 - (uintptr_t)text, end = at + span.length;
        if (at >= length || at < from || text[end - 1] != '.') continue;
        memcpy(journal->items + to, text + from, at - from);
        to += at - from;
        size_t spaces = strchr("\r\n", text[end]) ? 0 : span.length;
        memset(journal->items + to, ' ', spaces);
        to += spaces;
        from = end;
    }
    memmove(journal->items + to, journal->items + start + from, journal->count - start - from);
    journal->count -= start + from - to;
}

void nj_overlay_init(nj_loader *overlay, const nj_schema *schema, nj_program *program)
{
    const nj_loader *base = nj_lowest_layer(&schema->loader);
    nj_load_begin(overlay, base->cx, program);
    overlay->module = &schema->module;
    overlay->below = base == &schema->loader ? NULL : &schema->loader;
    overlay->names.base = &base->names;
    overlay->is_legacy = base->is_legacy;
    overlay->has_lattices = base->has_lattices;
    overlay->types = base->types;

    overlay->set_words = base->set_words;

    overlay->base_functor_count = base->program->functors.count;
}

nj_status nj_overlay_import(nj_loader *loader, nj_relation_info *relation)
{
    const unsigned id = nj_relation_id(relation);
    if (id < loader->relations.count && loader->relations.items[id] == relation) return NJ_OK;
    const nj_decl *model = relation->decl;
    nj_decl *decl = nj_program_declare(loader->program, model->name, model->columns, model->arity);
    if (!decl) return NJ_NOMEM;
    decl->span = model->span;
    decl->is_inline = model->is_inline;
    decl->is_imported = !model->is_inline;
    NJ_TRY(NJ_ARENA_PUSH(&loader->arena, loader->relations, relation));
    relation->overlay_id = (unsigned)loader->relations.count;
    return NJ_OK;
}

void nj_overlay_clear(nj_loader *overlay)
{
    for (size_t i = 0; i < overlay->symbols.count; i++) overlay->symbols.items[i]->is_symbol = false;
    for (size_t i = 0; i < overlay->relations.count; i++) {
        nj_relation_info *relation = overlay->relations.items[i];
        if (!relation->overlay_id && relation->name) relation->name->meanings[NJ_AS_RELATION] = NULL;
        relation->overlay_id = 0;
    }
    for (size_t i = overlay->base_functor_count; i < overlay->program->functors.count; i++) {
        const char *name = overlay->program->functors.items[i]->name;
        nj_name_find(&overlay->names, NULL, name, strlen(name))->meanings[NJ_AS_FUNCTOR] = NULL;
    }
    nj_load_end(overlay);
}

static nj_status refuse_fact(nj_ctx *cx, const nj_syntax *atom, const nj_relation_info *relation)
{
    const nj_decl *decl = relation->decl;
    if (decl->is_imported)
        return nj_fail_at(cx, atom->span, "foreign-table", "\"%s\" is another language's table", decl->name);
    nj_fail_at(cx, atom->span, "not-a-row", "this is not a row of \"%s\"", decl->name);
    nj_hint(cx, "Write constants that fit its columns: ");
    for (unsigned i = 0; i < decl->arity; i++) {
        size_t used = strlen(cx->error.hint);
        snprintf(cx->error.hint + used, sizeof cx->error.hint - used, "%s%s", relation->columns[i]->name,
                 i + 1 < decl->arity ? ", " : ".");
    }
    return decl->arity ? NJ_INVALID : nj_hint(cx, "It has no columns.");
}

static nj_status read_facts(nj_loader *loader, const nj_datalog_source *source, nj_arena *scratch, nj_fact_reader *read,
                            void *user)
{
    const nj_syntax *statements = NULL;
    NJ_TRY(nj_parse_source(loader, source, &statements));
    NJ_TRY(nj_intern_symbols(loader));
    nj_rule rule = {.cx = loader->cx, .loader = loader, .arena = scratch, .scope = &(nj_scope){0}};
    for (uint32_t i = 0; i < statements->count; i++) {
        const nj_syntax *statement = rule.syntax = statements->children[i];
        if (!nj_is_fact(statement)) return nj_fail_at(loader->cx, statement->span, "not-a-row", "this is not a fact");
        for (uint32_t j = 0; j < nj_head_count(statement); j++) {
            const nj_syntax *atom = statement->children[j];

            const nj_relation_info *relation = nj_look_up(loader, rule.scope, NJ_AS_RELATION, atom);
            if (!relation) return NJ_INVALID;

            nj_key row[NJ_MAX_ARITY];
            bool is_row = false;
            NJ_TRY(nj_read_fact(&rule, relation, atom, row, &is_row));
            if (!is_row || relation->decl->is_imported) return refuse_fact(loader->cx, atom, relation);
            NJ_TRY(read(user, relation, row));
        }
    }
    return NJ_OK;
}

nj_status nj_schema_read_facts(const nj_schema *schema, const nj_datalog_source *source, nj_fact_reader *read,
                               void *user)
{
    nj_program program;
    nj_loader overlay;
    nj_ctx *cx = schema->loader.cx;
    nj_arena scratch = {.cx = cx};
    nj_program_init(cx, &program, schema->loader.program->values);
    nj_overlay_init(&overlay, schema, &program);
    nj_status rc = read_facts(&overlay, source, &scratch, read, user);
    if (rc == NJ_INVALID) nj_add_usual_hint(cx);
    nj_arena_clear(&scratch);
    nj_overlay_clear(&overlay);
    nj_program_clear(&program);
    return rc;
}
