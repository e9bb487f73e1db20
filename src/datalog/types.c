/* Type declarations, which may come in any order. */
#include "datalog/schema.h"

#include <stdlib.h>

static nj_datatype *add_type(nj_loader *loader, nj_datatype shape)
{
    nj_datatype *type = nj_arena_copy(&loader->arena, &shape, sizeof shape);
    return type && !NJ_ARENA_PUSH(&loader->arena, loader->types, type) ? type : NULL;
}

static nj_status add_primitives(nj_loader *loader)
{
    for (nj_kind kind = NJ_NUMBER; kind < NJ_RECORD; kind++) {
        const nj_type *stored = nj_primitive_type(kind);
        nj_datatype *type =
            add_type(loader, (nj_datatype){.name = stored->name, .kinds = 1U << kind, .stored = stored});
        nj_name *name = nj_name_intern(&loader->names, NULL, stored->name, strlen(stored->name));
        if (!type || !name) return NJ_NOMEM;
        name->meanings[NJ_AS_TYPE] = type->root = type;
    }
    return NJ_OK;
}

/* Enough of a record type or ADT for others to refer to it. */
static nj_status outline_compound(nj_loader *loader, nj_datatype *type)
{
    const nj_syntax *syntax = type->origin.syntax;
    nj_type shape = {.kind = NJ_RECORD, .name = type->name, .is_adt = syntax->form == NJ_SYN_ADT};
    shape.branch_count = shape.is_adt ? syntax->count : 1;
    if (shape.is_adt) shape.kind = NJ_NUMBER;
    for (uint32_t i = 0; shape.is_adt && i < syntax->count; i++)
        if (syntax->children[i]->count) shape.kind = NJ_RECORD;
    shape.branches = NJ_NEW_ARRAY(&loader->program->arena, nj_branch, shape.branch_count);
    type->root = type;
    type->kinds = shape.is_adt ? NJ_MAY_ADT : NJ_MAY_RECORD;
    type->stored = nj_arena_copy(&loader->program->arena, &shape, sizeof shape);
    return shape.branches && type->stored ? NJ_OK : NJ_NOMEM;
}

static bool is_alias(const nj_datatype *type)
{
    return type->origin.syntax && type->origin.syntax->form == NJ_SYN_UNION && type->origin.syntax->count == 1;
}

static bool is_union(const nj_datatype *type)
{
    return type->origin.syntax && type->origin.syntax->form == NJ_SYN_UNION && type->origin.syntax->count > 1;
}

typedef NJ_VEC(nj_datatype *) type_list;

/* Settles a subtype, alias or union after the types that it is made from, and adds it to `order`. */
static nj_status derive(nj_loader *loader, nj_datatype *type, type_list *order, unsigned depth)
{
    nj_ctx *cx = loader->cx;
    const nj_syntax *syntax = type->origin.syntax;
    if (type->stored) return NJ_OK;
    if (type->is_open)
        return nj_fail_at(cx, syntax->span, "cyclic-definition", "type \"%s\" is defined in terms of itself",
                          type->name);
    if (depth > NJ_MAX_NESTING)
        return nj_fail_at(cx, syntax->span, "too-deep", "types are nested more than %d deep", NJ_MAX_NESTING);
    type->is_open = true;
    if (!(type->parts = NJ_NEW_ARRAY(&loader->arena, nj_datatype *, syntax->count))) return NJ_NOMEM;
    for (uint32_t i = 0; i < syntax->count; i++) {
        const nj_syntax *mention = syntax->children[i];
        nj_datatype *part = nj_look_up(loader, type->origin.scope, NJ_AS_TYPE, mention);
        if (!part) return NJ_INVALID;
        NJ_TRY(derive(loader, part, order, depth + 1));
        type->parts[i] = is_alias(part) ? part->base : part;
        if (is_union(type) && !(part->kinds & NJ_MAY_PRIMITIVE))
            return nj_fail_at(cx, mention->span, "bad-type",
                              "a union cannot hold \"%s\", which is a record type or ADT", part->name);
        if (i && part->root != type->root)
            return nj_fail_at(cx, mention->span, "bad-type", "union \"%s\" mixes %s and %s", type->name,
                              type->root->name, part->root->name);
        if (syntax->form == NJ_SYN_SUBTYPE && (is_union(part) || part->kinds == NJ_MAY_RECORD))
            return nj_fail_at(cx, mention->span, "bad-type", "\"%s\" is a %s, which cannot have subtypes", part->name,
                              is_union(part) ? "union" : "record type");
        type->root = part->root;
    }
    if (!is_union(type)) type->base = type->parts[0];
    type->kinds = type->root->kinds;
    type->stored = type->root->stored;
    return NJ_ARENA_PUSH(&loader->arena, *order, type);
}

static void add_set(const nj_loader *loader, nj_datatype *to, const nj_datatype *from)
{
    for (size_t word = 0; word < loader->set_words; word++) to->set[word] |= from->set[word];
}

/* `order` has each derived type after its parts. */
static nj_status make_sets(nj_loader *loader, const type_list *order)
{
    if (!order->count) return NJ_OK;
    loader->set_words = loader->types.count / 64 + 1;
    for (size_t i = 0; i < loader->types.count; i++) {
        nj_datatype *type = loader->types.items[i];
        if (!(type->kinds & NJ_MAY_PRIMITIVE)) continue;
        if (!(type->set = NJ_NEW_ARRAY(&loader->arena, uint64_t, loader->set_words))) return NJ_NOMEM;
        if (!is_alias(type) && !is_union(type)) type->set[(i + 1) / 64] = UINT64_C(1) << (i + 1) % 64;
    }
    for (size_t i = order->count; i-- > 0;) {
        nj_datatype *type = order->items[i];
        if (!type->set || type->origin.syntax->form != NJ_SYN_SUBTYPE) continue;
        add_set(loader, is_union(type->base) ? type->root : type->base, type);
    }
    for (size_t i = 0; i < order->count; i++) {
        nj_datatype *type = order->items[i];
        if (!type->set || type->origin.syntax->form != NJ_SYN_UNION) continue;
        for (uint32_t part = 0; part < type->origin.syntax->count; part++) add_set(loader, type, type->parts[part]);
    }
    return NJ_OK;
}

nj_status nj_resolve_fields(nj_loader *loader, const nj_scope *scope, const nj_syntax *list, nj_datatype ***types,
                            const nj_field **fields)
{
    nj_arena *lasting = &loader->program->arena;
    nj_field *stored = NJ_NEW_ARRAY(lasting, nj_field, list->count);
    *types = NJ_NEW_ARRAY(&loader->arena, nj_datatype *, list->count);
    if (!stored || !*types) return NJ_NOMEM;
    for (uint32_t i = 0; i < list->count; i++) {
        const nj_syntax *field = list->children[i];
        for (uint32_t j = 0; j < i && list->form != NJ_SYN_NAME; j++) /* Soufflé lets a branch repeat a name */
            if (list->children[j]->name == field->name)
                return nj_fail_at(loader->cx, field->span, "duplicate-name", "the name \"%s\" is given twice",
                                  field->name->text);
        if (!((*types)[i] = nj_look_up(loader, scope, NJ_AS_TYPE, field->children[0]))) return NJ_INVALID;
        stored[i] = (nj_field){nj_arena_text(lasting, field->name->text, field->name->length), (*types)[i]->stored};
        if (!stored[i].name) return NJ_NOMEM;
    }
    *fields = stored;
    return NJ_OK;
}

static int compare_branches(const void *a, const void *b)
{
    const nj_syntax *first = ((const nj_branch_info *)a)->syntax, *second = ((const nj_branch_info *)b)->syntax;
    int order = strcmp(first->name->text, second->name->text);
    return order ? order : (first->span.line > second->span.line) - (first->span.line < second->span.line);
}

static nj_status finish_compound(nj_loader *loader, nj_datatype *type)
{
    const nj_syntax *syntax = type->origin.syntax;
    const nj_scope *scope = type->origin.scope;
    nj_branch *stored = (nj_branch *)type->stored->branches;
    if (!type->stored->is_adt) {
        *stored = (nj_branch){.name = type->name, .field_count = syntax->count};
        return nj_resolve_fields(loader, scope, syntax, &type->parts, &stored->fields);
    }
    nj_branch_info *branches = NJ_NEW_ARRAY(&loader->arena, nj_branch_info, syntax->count);
    if (!branches) return NJ_NOMEM;
    for (uint32_t i = 0; i < syntax->count; i++)
        branches[i] = (nj_branch_info){.syntax = syntax->children[i], .type = type};
    qsort(branches, syntax->count, sizeof *branches, compare_branches);
    for (uint32_t i = 0; i < syntax->count; i++) {
        nj_branch_info *branch = &branches[i];
        branch->number = i;
        NJ_TRY(nj_define(loader, scope, NJ_AS_BRANCH, branch->syntax, branch, &branch->name));
        stored[i] = (nj_branch){.name = branch->name, .field_count = branch->syntax->count};
        NJ_TRY(nj_resolve_fields(loader, scope, branch->syntax, &branch->fields, &stored[i].fields));
    }
    return NJ_OK;
}

nj_status nj_declare_types(nj_loader *loader)
{
    if (loader->below) {
        loader->types = loader->below->types;
        loader->set_words = loader->below->set_words;
        return NJ_OK;
    }
    NJ_TRY(add_primitives(loader));
    for (size_t i = 0; i < loader->statements.count; i++) {
        nj_statement statement = loader->statements.items[i];
        nj_construct form = statement.syntax->form;
        if (form < NJ_SYN_SUBTYPE || form > NJ_SYN_ADT) continue;
        nj_datatype *type = add_type(loader, (nj_datatype){.origin = statement});
        if (!type) return NJ_NOMEM;
        NJ_TRY(nj_define(loader, statement.scope, NJ_AS_TYPE, statement.syntax, type, &type->name));
        if (form >= NJ_SYN_RECORD_TYPE) NJ_TRY(outline_compound(loader, type));
    }
    type_list order = {0};
    for (size_t i = 0; i < loader->types.count; i++) NJ_TRY(derive(loader, loader->types.items[i], &order, 0));
    for (size_t i = 0; i < loader->types.count; i++) {
        nj_datatype *type = loader->types.items[i];
        if (type->origin.syntax && type->root == type) NJ_TRY(finish_compound(loader, type));
    }
    return make_sets(loader, &order);
}
