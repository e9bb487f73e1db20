#include "datalog/layers.h"

#include "plan/rules/formula.h"

static nj_status refuse(const nj_loader *loader)
{
    return nj_fail(loader->cx, NJ_INVALID, "not-a-layer", "these rules must be loaded with the earlier ones");
}

const nj_loader *nj_lowest_layer(const nj_loader *top)
{
    while (top->below) top = top->below;
    return top;
}

static void *meaning_in(const nj_loader *layer, nj_namespace space, const char *text, size_t length)
{
    const nj_name *found = nj_name_find(&layer->names, NULL, text, length);
    return found ? found->meanings[space] : NULL;
}

static nj_relation_info *relation_below(const nj_loader *loader, const char *text, size_t length)
{
    for (const nj_loader *layer = loader->below; layer; layer = layer->below) {
        nj_relation_info *found = meaning_in(layer, NJ_AS_RELATION, text, length);
        if (found && !found->decl->is_imported) return found;
    }
    return NULL;
}

void *nj_meaning_below(const nj_loader *loader, nj_namespace space, const char *text, size_t length)
{
    if (!loader->below) return NULL;
    if (space == NJ_AS_TYPE || space == NJ_AS_BRANCH) return meaning_in(nj_lowest_layer(loader), space, text, length);
    return space == NJ_AS_RELATION && loader->names.base ? relation_below(loader, text, length) : NULL;
}

static nj_status borrow_as_declared(nj_loader *loader, const nj_syntax *syntax, const nj_relation_info *original,
                                    nj_relation_info **out)
{
    const nj_decl *decl = original->decl;
    NJ_TRY(nj_add_relation(loader, syntax, 0, &(nj_scope){0}, original->columns, decl->columns, decl->arity));
    *out = loader->relations.items[loader->relations.count - 1];
    return NJ_OK;
}

/* Its columns are as open as the rules below left them, so that it shows if this layer's would narrow them. */
static nj_status borrow_as_implied(nj_loader *loader, const nj_syntax *syntax, const nj_relation_info *original,
                                   nj_relation_info **out)
{
    NJ_TRY(nj_add_implied(loader, syntax, 0, original->decl->arity, out));
    for (unsigned i = 0; i < original->decl->arity; i++) {
        (*out)->columns[i]->kinds = original->possible_kinds[i];
        if (!(original->possible_kinds[i] & NJ_MAY_PRIMITIVE)) (*out)->columns[i]->root = original->columns[i];
        (*out)->columns[i]->prefers_unsigned = original->columns[i]->kinds == NJ_MAY_UNSIGNED;
    }
    const nj_datalog_module *module = loader->module;
    (*out)->is_defined =
        original->is_defined || original->is_outlined || module->has_had_rows(module->user, original->decl->name);
    return NJ_OK;
}

nj_status nj_borrow_relation(nj_loader *loader, const nj_syntax *mention, nj_relation_info **out)
{
    const nj_relation_info *original = relation_below(loader, mention->name->text, mention->name->length);
    if (!original) return NJ_OK;

    const nj_syntax syntax = {.name = mention->name, .span = original->decl->span};

    NJ_TRY(original->possible_kinds ? borrow_as_implied(loader, &syntax, original, out)
                                    : borrow_as_declared(loader, &syntax, original, out));
    (*out)->original = original;
    (*out)->decl->is_imported = true;
    return NJ_OK;
}

nj_status nj_check_layer_syntax(const nj_loader *loader, const nj_syntax *statements)
{
    const int lowest_only = NJ_IS_INPUT | NJ_IS_OUTPUT | NJ_IS_COUNTED | NJ_IS_INLINE | NJ_IS_VIEW;
    for (uint32_t i = 0; i < statements->count; i++) {
        const nj_syntax *statement = statements->children[i];
        if (statement->form == NJ_SYN_RULE || statement->form == NJ_SYN_SUBSUMPTION) continue;
        if ((statement->form != NJ_SYN_RELATION && statement->form != NJ_SYN_OUTLINE) || statement->arg & lowest_only)
            return refuse(loader);
    }
    const nj_loader *lowest = nj_lowest_layer(loader);
    const nj_program *below = lowest->program;
    /* A function that the user added has other types where it is declared as well. */
    for (size_t i = 0; i < below->functors.count; i++)
        if (below->functors.items[i]->added && below->functors.items[i]->span.file) return refuse(loader);
    const bool bears_on_all = loader->program->pragmas.count || below->pragmas.count || loader->program->uses_ord ||
                              below->uses_ord || loader->is_legacy || lowest->is_legacy || lowest->has_lattices;
    return bears_on_all ? refuse(loader) : NJ_OK;
}

/* An eqrel is read best beside its partition, and a view has no table. */
static bool is_read_alike(const nj_relation_info *borrowed)
{
    const nj_relation_info *original = borrowed->original;
    for (unsigned i = 0; original->possible_kinds && i < original->decl->arity; i++)
        if (borrowed->possible_kinds[i] != original->possible_kinds[i] || borrowed->columns[i] != original->columns[i])
            return false;
    return !original->decl->is_inline && !original->decl->is_eqrel;
}

static bool is_new_name(const nj_loader *loader, const nj_name *name)
{
    static const nj_namespace spaces[] = {NJ_AS_RELATION, NJ_AS_TYPE, NJ_AS_COMPONENT};
    for (const nj_loader *layer = loader->below; layer; layer = layer->below)
        for (size_t i = 0; i < NJ_COUNT(spaces); i++)
            if (meaning_in(layer, spaces[i], name->text, name->length)) return false;
    return true;
}

nj_status nj_check_layer_meaning(const nj_loader *loader)
{
    const nj_program *program = loader->program;
    for (size_t i = 0; i < loader->relations.count; i++) {
        const nj_relation_info *relation = loader->relations.items[i];
        if (relation->foreign_columns) continue;
        if (relation->original ? !is_read_alike(relation) : !is_new_name(loader, relation->name)) return refuse(loader);
    }
    for (size_t i = 0; i < program->rules.count; i++)
        if (nj_holds(program, program->rules.items[i], NJ_HOLDS_AUTOINC)) return refuse(loader);
    return NJ_OK;
}
