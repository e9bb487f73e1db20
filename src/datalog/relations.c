/* The declarations of lattices and relations, and the directives on relations. */
#include "datalog/schema.h"

#include <errno.h>
#include <stdlib.h>

typedef nj_status declarer(nj_loader *loader, const nj_syntax *syntax, const nj_scope *scope);

static nj_status find_bound(nj_loader *loader, const nj_scope *scope, const nj_datatype *type, const nj_syntax *term,
                            const nj_functor_info **out)
{
    const nj_functor_info *functor = NULL;
    if (term->form == NJ_SYN_FUNCTOR && !(functor = nj_look_up(loader, scope, NJ_AS_FUNCTOR, term))) return NJ_INVALID;
    bool fits = functor && functor->declared->parameter_count == 2;
    for (int i = 0; fits && i < 3; i++) fits = functor->types[i]->root == type->root;
    if (!fits)
        return nj_fail_at(loader->cx, term->span, "bad-lattice",
                          "this must be a functor that takes two values of type \"%s\" and gives one", type->name);
    *out = functor;
    return NJ_OK;
}

static nj_status declare_lattice(nj_loader *loader, const nj_syntax *syntax, const nj_scope *scope)
{
    nj_datatype *type = nj_look_up(loader, scope, NJ_AS_TYPE, syntax);
    if (!type) return NJ_INVALID;
    if (type->lattice)
        return nj_fail_at(loader->cx, syntax->span, "duplicate-name", "type \"%s\" already has a lattice", type->name);
    loader->has_lattices = true;
    nj_lattice lattice = {.scope = scope};
    for (uint32_t i = 0; i < syntax->count; i++) {
        const char *name = syntax->children[i]->name->text;
        const nj_syntax *term = syntax->children[i]->children[0];
        if (!strcmp(name, "Bottom")) lattice.bottom = term;
        if (!strcmp(name, "Lub")) NJ_TRY(find_bound(loader, scope, type, term, &lattice.least_upper_bound));
        if (!strcmp(name, "Glb")) NJ_TRY(find_bound(loader, scope, type, term, &lattice.greatest_lower_bound));
    }
    if (!lattice.least_upper_bound)
        return nj_fail_at(loader->cx, syntax->span, "bad-lattice", "the lattice of \"%s\" has no Lub", type->name);
    return (type->lattice = nj_arena_copy(&loader->arena, &lattice, sizeof lattice)) ? NJ_OK : NJ_NOMEM;
}

/* `parameters` is a LIST or NULL. Of two with one name the later counts. */
static nj_status add_transfer(nj_loader *loader, nj_decl *decl, bool is_input, const nj_syntax *parameters,
                              nj_span span)
{
    nj_arena *arena = &loader->program->arena;
    uint32_t written = parameters ? parameters->count : 0, count = 0;
    nj_parameter *kept = NJ_NEW_ARRAY(arena, nj_parameter, written);
    if (!kept) return NJ_NOMEM;
    for (uint32_t i = 0; i < written; i++) {
        const nj_name *name = parameters->children[i]->name, *value = parameters->children[i]->children[0]->name;
        uint32_t at = 0;
        while (at < count && strcmp(kept[at].name, name->text) != 0) at++;
        count += at == count;
        kept[at] = (nj_parameter){nj_arena_text(arena, name->text, name->length),
                                  nj_arena_text(arena, value->text, value->length)};
        if (!kept[at].name || !kept[at].value) return NJ_NOMEM;
    }
    if (decl->is_inline) {
        nj_fail_at(loader->cx, span, "bad-inline", "inline relation \"%s\" cannot be read or written", decl->name);
        return nj_hint(loader->cx, "Remove \"inline\" from its declaration.");
    }
    if (is_input && loader->is_old) return NJ_OK;
    nj_directive directive = {decl->name, decl->columns, decl->arity, kept, count, span};
    return is_input ? NJ_ARENA_PUSH(arena, decl->inputs, directive) : NJ_ARENA_PUSH(arena, decl->outputs, directive);
}

static nj_status add_count(nj_loader *loader, nj_decl *decl, nj_span span)
{
    decl->prints_size = true;
    if (!decl->is_inline) return NJ_OK;
    return nj_fail_at(loader->cx, span, "bad-inline", "inline relation \"%s\" has no size to print", decl->name);
}

static nj_status add_limit(nj_loader *loader, nj_decl *decl, const nj_syntax *parameters, nj_span span)
{
    if (decl->has_size_limit)
        return nj_fail_at(loader->cx, span, "duplicate-directive", "\"%s\" already has a .limitsize", decl->name);
    for (uint32_t i = 0; i < parameters->count; i++) {
        const char *value = parameters->children[i]->children[0]->name->text;
        if (strcmp(parameters->children[i]->name->text, "n") != 0) continue;
        char *end = NULL;
        errno = 0;
        decl->size_limit = strtoull(value, &end, 10);
        decl->has_size_limit = *value >= '0' && *value <= '9' && !*end && !errno;
    }
    if (decl->has_size_limit) return NJ_OK;
    nj_fail_at(loader->cx, span, "bad-directive", ".limitsize needs a number of rows");
    return nj_hint(loader->cx, "Write it like \".limitsize %s(n=1000)\".", decl->name);
}

static nj_status apply_directive(nj_loader *loader, const nj_syntax *syntax, const nj_scope *scope)
{
    const nj_syntax *mentions = syntax->children[0], *parameters = syntax->children[1];
    for (uint32_t i = 0; i < mentions->count; i++) {
        nj_span span = mentions->children[i]->span;
        nj_relation_info *relation = nj_look_up(loader, scope, NJ_AS_RELATION, mentions->children[i]);
        if (!relation) return NJ_INVALID;
        relation->is_defined |= syntax->arg == NJ_IS_INPUT;
        if (syntax->arg == NJ_IS_LIMITED) {
            NJ_TRY(add_limit(loader, relation->decl, parameters, span));
        } else if (syntax->arg != NJ_IS_COUNTED) {
            NJ_TRY(add_transfer(loader, relation->decl, syntax->arg == NJ_IS_INPUT, parameters, span));
        } else if (relation->has_printsize && !scope->prefix) {
            return nj_fail_at(loader->cx, span, "duplicate-directive", "\"%s\" already has a .printsize",
                              relation->decl->name);
        } else {
            relation->has_printsize |= !scope->prefix;
            NJ_TRY(add_count(loader, relation->decl, span));
        }
    }
    return NJ_OK;
}

static nj_status add_choice_domain(nj_loader *loader, nj_decl *decl, const nj_syntax *names)
{
    unsigned *columns = NJ_NEW_ARRAY(&loader->program->arena, unsigned, decl->arity), count = 0;
    if (!columns) return NJ_NOMEM;
    bool is_key[NJ_MAX_ARITY] = {0};
    for (uint32_t i = 0; i < names->count; i++) {
        nj_suggestion suggestion = {.word = names->children[i]->name->text};
        unsigned column = 0;
        while (column < decl->arity && strcmp(decl->columns[column].name, suggestion.word) != 0)
            nj_suggestion_offer(&suggestion, decl->columns[column++].name);
        if (column == decl->arity) {
            nj_fail_at(loader->cx, names->children[i]->span, "unknown-column", "relation \"%s\" has no column \"%s\"",
                       decl->name, suggestion.word);
            return nj_suggest(loader->cx, &suggestion, "A choice-domain lists columns of its own relation.");
        }
        if (!is_key[column]) columns[count++] = column;
        is_key[column] = true;
    }
    return NJ_ARENA_PUSH(&loader->program->arena, decl->choice_domains, (nj_column_set){columns, count});
}

static nj_status add_lattice_columns(nj_loader *loader, const nj_relation_info *relation, const nj_syntax *fields)
{
    nj_decl *decl = relation->decl;
    for (unsigned column = 0; column < decl->arity; column++) {
        const nj_syntax *field = fields->children[column];
        const nj_datatype *type = relation->columns[column];
        if (!field->arg && !decl->lattice_columns.count) continue;
        if (!field->arg || decl->is_eqrel)
            return nj_fail_at(loader->cx, field->span, "bad-lattice",
                              field->arg ? "an eqrel cannot have a lattice column" : "lattice columns must come last");
        if (!type->lattice)
            return nj_fail_at(loader->cx, field->span, "bad-lattice", "type \"%s\" has no .lattice", type->name);
        NJ_TRY(NJ_ARENA_PUSH(&loader->program->arena, decl->lattice_columns,
                             (nj_lattice_column){column, type->lattice->least_upper_bound->function}));
    }
    return NJ_OK;
}

nj_status nj_add_relation(nj_loader *loader, const nj_syntax *syntax, int bits, const nj_scope *scope,
                          nj_datatype **types, const nj_field *columns, unsigned arity)
{
    nj_relation_info *relation = NJ_NEW(&loader->arena, nj_relation_info);
    nj_decl *decl = nj_program_declare(loader->program, NULL, columns, arity);
    if (!relation || !decl) return NJ_NOMEM;
    *relation = (nj_relation_info){.decl = decl, .id = (unsigned)loader->relations.count, .columns = types};
    NJ_TRY(NJ_ARENA_PUSH(&loader->arena, loader->relations, relation));
    NJ_TRY(nj_define(loader, scope, NJ_AS_RELATION, syntax, relation, &decl->name));
    relation->name = nj_name_find(&loader->names, scope->prefix, syntax->name->text, syntax->name->length);
    relation->is_view = bits & NJ_IS_VIEW;
    relation->is_defined = bits & NJ_IS_INPUT;

    decl->span = syntax->span;
    decl->is_inline = relation->is_view || ((bits & NJ_IS_INLINE) && !(bits & NJ_IS_NOT_INLINE));
    decl->is_magic = (bits & NJ_IS_MAGIC) && !(bits & NJ_IS_NOT_MAGIC);
    decl->is_eqrel = bits & NJ_IS_EQREL;
    if (decl->is_eqrel && (arity != 2 || types[0] != types[1])) {
        nj_fail_at(loader->cx, decl->span, "bad-qualifier", "eqrel \"%s\" needs two columns of one type", decl->name);
        return nj_hint(loader->cx, "To relate values of several columns, put them in a record.");
    }
    if (bits & NJ_IS_INPUT) NJ_TRY(add_transfer(loader, decl, true, NULL, decl->span));
    if (bits & NJ_IS_OUTPUT) NJ_TRY(add_transfer(loader, decl, false, NULL, decl->span));
    return bits & NJ_IS_COUNTED ? add_count(loader, decl, decl->span) : NJ_OK;
}

static nj_status declare_relation(nj_loader *loader, const nj_syntax *syntax, const nj_scope *scope)
{
    const nj_syntax *fields = syntax->children[0];
    nj_datatype **types = NULL;
    const nj_field *columns = NULL;
    NJ_TRY(nj_resolve_fields(loader, scope, fields, &types, &columns));
    NJ_TRY(nj_add_relation(loader, syntax, syntax->arg, scope, types, columns, fields->count));
    const nj_relation_info *relation = loader->relations.items[loader->relations.count - 1];
    if (relation->decl->is_eqrel && syntax->count > 1) {
        nj_fail_at(loader->cx, syntax->span, "bad-qualifier", "eqrel \"%s\" cannot have a choice-domain",
                   relation->decl->name);
        return nj_hint(loader->cx, "Choose the pairs in a relation of their own, and copy them to the eqrel.");
    }
    for (uint32_t i = 1; i < syntax->count; i++) NJ_TRY(add_choice_domain(loader, relation->decl, syntax->children[i]));
    return add_lattice_columns(loader, relation, fields);
}

/* The columns of the watched relation, which are its key, and then the round. */
static nj_status declare_delta_log(nj_loader *loader, const nj_syntax *syntax, const nj_scope *scope)
{
    nj_arena *lasting = &loader->program->arena;
    const nj_relation_info *watched = nj_look_up(loader, scope, NJ_AS_RELATION, syntax->children[0]);
    if (!watched) return NJ_INVALID;
    unsigned arity = watched->decl->arity;
    if (arity == NJ_MAX_ARITY)
        return nj_fail_at(loader->cx, syntax->span, "too-wide", "this needs more than %d columns", NJ_MAX_ARITY);
    nj_datatype **types = NJ_NEW_ARRAY(&loader->arena, nj_datatype *, arity + 1);
    nj_field *columns = NJ_NEW_ARRAY(lasting, nj_field, arity + 1);
    unsigned *key = NJ_NEW_ARRAY(lasting, unsigned, arity);
    if (!types || !columns || !key) return NJ_NOMEM;
    for (unsigned i = 0; i < arity; i++) {
        types[i] = watched->columns[i];
        columns[i] = watched->decl->columns[i];
        key[i] = i;
    }
    types[arity] = loader->types.items[NJ_UNSIGNED];
    columns[arity] = (nj_field){"<iteration>", types[arity]->stored};
    NJ_TRY(nj_add_relation(loader, syntax, syntax->arg, scope, types, columns, arity + 1));
    nj_decl *decl = loader->relations.items[loader->relations.count - 1]->decl;
    return NJ_ARENA_PUSH(lasting, decl->choice_domains, (nj_column_set){key, arity});
}

static nj_status declare_each(nj_loader *loader, nj_construct form, declarer *declare)
{
    for (size_t i = 0; i < loader->statements.count; i++) {
        nj_statement statement = loader->statements.items[i];
        loader->is_old = statement.scope->is_old;
        if (statement.syntax->form == form) NJ_TRY(declare(loader, statement.syntax, statement.scope));
    }
    return NJ_OK;
}

nj_status nj_declare_relations(nj_loader *loader)
{
    NJ_TRY(declare_each(loader, NJ_SYN_LATTICE, declare_lattice));
    NJ_TRY(declare_each(loader, NJ_SYN_RELATION, declare_relation));
    return declare_each(loader, NJ_SYN_DELTA_LOG, declare_delta_log);
}

nj_status nj_apply_directives(nj_loader *loader)
{
    return declare_each(loader, NJ_SYN_DIRECTIVE, apply_directive);
}
