/* Relations without a full declaration. Each column starts with a type of its own that allows every kind; the rules
 * narrow these and tell which must be equal, and what is left open becomes a number. */
#include "datalog/layers.h"
#include "datalog/rule.h"

enum { MOST_SEARCHES = 20 }; /* for a name like an undefined one, each of which goes through all the names */

static const nj_scope outermost = {0};

static nj_relation_info *last_relation(const nj_loader *loader)
{
    return loader->relations.items[loader->relations.count - 1];
}

nj_status nj_add_implied(nj_loader *loader, const nj_syntax *syntax, int qualifiers, unsigned arity,
                         nj_relation_info **out)
{
    nj_arena *lasting = &loader->program->arena;
    nj_datatype **types = NJ_NEW_ARRAY(&loader->arena, nj_datatype *, arity);
    nj_datatype *inferred = NJ_NEW_ARRAY(&loader->arena, nj_datatype, arity);
    unsigned *possible_kinds = NJ_NEW_ARRAY(&loader->arena, unsigned, arity + 1);
    nj_field *columns = NJ_NEW_ARRAY(lasting, nj_field, arity);
    if (!types || !inferred || !possible_kinds || !columns) return NJ_NOMEM;
    for (unsigned i = 0; i < arity; i++) {
        inferred[i] =
            (nj_datatype){.kinds = NJ_MAY_ANY, .is_inferred = true, .prefers_unsigned = qualifiers & NJ_IS_DATATOAD};
        types[i] = &inferred[i];
        if (!(columns[i].name = nj_arena_format(lasting, "c%u", i + 1))) return NJ_NOMEM;
    }
    NJ_TRY(nj_add_relation(loader, syntax, qualifiers, &outermost, types, columns, arity));
    (*out = last_relation(loader))->possible_kinds = possible_kinds;
    loader->is_inferring = true;
    return NJ_OK;
}

static nj_status fix_type(nj_loader *loader, nj_relation_info *relation, unsigned column, const char *type_name)
{
    const nj_name *name = nj_name_find(&loader->names, NULL, type_name, strlen(type_name));
    const nj_datatype *type = name ? name->meanings[NJ_AS_TYPE] : NULL;
    if (!type) type = nj_meaning_below(loader, NJ_AS_TYPE, type_name, strlen(type_name));
    if (!type) {
        nj_fail_at(loader->cx, relation->decl->span, "unknown-type",
                   "relation \"%s\" has rows of type \"%s\", which would not be declared", relation->decl->name,
                   type_name);
        return nj_hint(loader->cx, "Delete its rows first.");
    }
    relation->columns[column]->kinds = type->kinds;
    relation->columns[column]->root = type->root;
    return NJ_OK;
}

static nj_status add_import(nj_loader *loader, const nj_syntax *mention, nj_relation_info **out)
{
    const nj_datalog_module *module = loader->module;
    nj_import table;
    NJ_TRY(nj_borrow_relation(loader, mention, out));
    if (*out || !module->import(module->user, mention->name->text, &table)) return NJ_OK;
    const nj_field *fields = table.fields;
    NJ_TRY(nj_add_implied(loader, mention, 0, table.arity, out));
    (*out)->decl->is_imported = (*out)->is_defined = true;
    (*out)->foreign_count = table.column_count;
    (*out)->foreign_columns = nj_arena_copy(&loader->arena, table.columns, table.column_count * sizeof *table.columns);
    if (!(*out)->foreign_columns) return NJ_NOMEM;
    for (unsigned i = 0; i < table.arity; i++) {
        NJ_TRY(fix_type(loader, *out, i, nj_primitive_type(NJ_MIN(fields[i].type->kind, NJ_SYMBOL))->name));
        const char *name = nj_arena_text(&loader->program->arena, fields[i].name, strlen(fields[i].name));
        if (!(((nj_field *)(*out)->decl->columns)[i].name = name)) return NJ_NOMEM;
    }
    return NJ_OK;
}

static nj_status imply_from_atom(nj_loader *loader, nj_statement statement, const nj_syntax *atom, bool is_head)
{
    nj_relation_info *relation = nj_meaning_of(loader, statement.scope, NJ_AS_RELATION, atom);
    if (!relation) NJ_TRY(add_import(loader, atom, &relation));
    if (!relation && !statement.scope->is_old && loader->module->needs_declarations) return NJ_OK; /* refused later */
    if (!relation) NJ_TRY(nj_add_implied(loader, atom, statement.syntax->arg, atom->count, &relation));
    relation->is_defined |= is_head;
    if (!is_head || !relation->decl->is_imported) return NJ_OK;
    nj_fail_at(loader->cx, atom->span, "foreign-table", "\"%s\" is another language's table, so rules cannot add to it",
               atom->name->text);
    return nj_hint(loader->cx, "Give the head another name.");
}

typedef nj_status atom_visitor(nj_loader *loader, nj_statement statement, const nj_syntax *atom, bool is_head);

static nj_status visit_atoms(nj_loader *loader, nj_statement statement, const nj_syntax *node, atom_visitor *visit)
{
    for (uint32_t i = 0; i < node->count; i++) {
        const nj_syntax *child = node->children[i];
        if (child->form == NJ_SYN_ATOM) NJ_TRY(visit(loader, statement, child, i < nj_head_count(node)));
        NJ_TRY(visit_atoms(loader, statement, child, visit));
    }
    return NJ_OK;
}

static nj_status import_atom(nj_loader *loader, nj_statement statement, const nj_syntax *atom, bool is_head)
{
    (void)is_head;
    if (nj_meaning_of(loader, statement.scope, NJ_AS_RELATION, atom)) return NJ_OK;
    return add_import(loader, atom, &(nj_relation_info *){NULL});
}

nj_status nj_import_relations(nj_loader *loader, nj_statement statement)
{
    return visit_atoms(loader, statement, statement.syntax, import_atom);
}

/* A relation may be outlined many times, and declared in full as well. */
static nj_status add_outline(nj_loader *loader, const nj_syntax *outline)
{
    nj_relation_info *relation = outline->name->meanings[NJ_AS_RELATION];
    if (!relation) NJ_TRY(nj_add_implied(loader, outline, outline->arg, outline->count, &relation));
    relation->is_outlined = true;
    if (relation->decl->arity == outline->count && relation->is_view == !!(outline->arg & NJ_IS_VIEW)) return NJ_OK;
    nj_fail_at(loader->cx, outline->span, "duplicate-name", "relation \"%s\" is declared differently elsewhere",
               outline->name->text);
    return nj_hint(loader->cx, "See %s:%u.", relation->decl->span.file, relation->decl->span.line);
}

static nj_status adopt_known(nj_loader *loader, const nj_known_relation *known, bool may_add)
{
    nj_name *name = nj_name_intern(&loader->names, NULL, known->name, strlen(known->name));
    if (!name) return NJ_NOMEM;
    nj_relation_info *relation = name->meanings[NJ_AS_RELATION];
    if (!relation && may_add) NJ_TRY(nj_add_implied(loader, &(nj_syntax){.name = name}, 0, known->arity, &relation));
    if (!relation || !relation->possible_kinds) return NJ_OK;
    relation->is_defined = true;
    for (unsigned i = 0; known->type_names && known->arity == relation->decl->arity && i < known->arity; i++)
        if (known->type_names[i]) NJ_TRY(fix_type(loader, relation, i, known->type_names[i]));
    return NJ_OK;
}

nj_status nj_imply_relations(nj_loader *loader)
{
    const nj_datalog_module *module = loader->module;
    const nj_statement *first = loader->statements.items;
    for (size_t i = 0; i < loader->statements.count; i++)
        if (first[i].syntax->form == NJ_SYN_OUTLINE) NJ_TRY(add_outline(loader, first[i].syntax));
    /* One with rows comes first, so that an atom of another width is blamed. */
    for (const nj_known_relation *known = module->known; known < module->known + module->known_count; known++)
        if (known->is_kept && known->type_names) NJ_TRY(adopt_known(loader, known, true));
    for (size_t i = 0; i < loader->statements.count; i++)
        if (nj_head_count(first[i].syntax)) NJ_TRY(visit_atoms(loader, first[i], first[i].syntax, imply_from_atom));
    for (const nj_known_relation *known = module->known; known < module->known + module->known_count; known++)
        if (!known->is_kept || !known->type_names) NJ_TRY(adopt_known(loader, known, known->is_kept));
    return NJ_OK;
}

static nj_status warn_if_undefined(nj_loader *loader, nj_statement statement, const nj_syntax *atom, bool is_head)
{
    nj_relation_info *relation = nj_meaning_of(loader, statement.scope, NJ_AS_RELATION, atom);
    if (is_head || !relation || !relation->possible_kinds) return NJ_OK;
    if (relation->is_defined || relation->is_outlined || relation->has_warning) return NJ_OK;
    relation->has_warning = true;
    nj_suggestion suggestion = {.word = atom->name->text};
    if (loader->search_count++ < MOST_SEARCHES) nj_offer_meanings(loader, NJ_AS_RELATION, &suggestion);
    nj_fail_at(loader->cx, atom->span, "undefined-relation", "nothing defines relation \"%s\" yet", atom->name->text);
    nj_suggest(loader->cx, &suggestion, "It is empty until it gets facts or rules.");
    nj_loader_warn(loader);
    return NJ_OK;
}

nj_status nj_warn_of_undefined(nj_loader *loader)
{
    for (size_t i = 0; i < loader->statements.count; i++) {
        nj_statement statement = loader->statements.items[i];
        if (statement.scope->is_old || !nj_head_count(statement.syntax)) continue;
        NJ_TRY(visit_atoms(loader, statement, statement.syntax, warn_if_undefined));
    }
    return NJ_OK;
}

/* Where they clash nothing is learnt, and checking the rule will say so. */
static bool narrow(nj_loader *loader, nj_datatype *column, unsigned kinds, const nj_datatype *root)
{
    if (kinds & NJ_MAY_PRIMITIVE) root = NULL;
    if (!(column->kinds & kinds) || (column->root && root && column->root != root)) return false;
    column->kinds &= kinds;
    if (!root || column->root) return true;
    column->root = (nj_datatype *)root;
    return loader->has_learnt_type = true;
}

static void teach(nj_loader *loader, nj_item *item)
{
    for (uint32_t i = 0; i < item->count; i++) {
        teach(loader, item->children[i]);
        if (item->form != NJ_SYN_ATOM || !item->relation->columns[i]->is_inferred) continue;
        nj_class *class = nj_class_of(item->children[i]);
        nj_datatype *column = nj_type_now(item->relation->columns[i]);
        narrow(loader, column, class->kinds, class->type);
        nj_datatype *other = class->column ? nj_type_now(class->column) : column;
        class->column = other;
        if (other == column) continue;
        if (other->members < column->members) { /* keeps the trees shallow */
            nj_datatype *smaller = other;
            other = column;
            column = smaller;
        }
        if (!narrow(loader, other, column->kinds, column->root)) continue;
        other->prefers_unsigned |= column->prefers_unsigned;
        other->members += column->members + 1;
        column->same = other;
    }
}

void nj_rule_teach(nj_rule *rule)
{
    teach(rule->loader, rule->body);
    teach(rule->loader, rule->head);
}

static nj_status note_inferred(nj_loader *loader, nj_statement statement, const nj_syntax *atom, bool is_head)
{
    (void)is_head;
    const nj_relation_info *relation = nj_meaning_of(loader, statement.scope, NJ_AS_RELATION, atom);
    return relation && relation->possible_kinds ? NJ_INVALID : NJ_OK; /* ends the search */
}

static nj_status learn_from_rules(nj_loader *loader, nj_arena *scratch)
{
    do {
        loader->has_learnt_type = false; /* which tells the types of fields in rules that were passed before */
        for (size_t i = 0; i < loader->statements.count; i++) {
            nj_statement statement = loader->statements.items[i];
            const nj_syntax *syntax = statement.syntax;
            if (!nj_head_count(syntax) || visit_atoms(loader, statement, syntax, note_inferred) == NJ_OK) continue;
            NJ_TRY(nj_check_interrupt(loader->cx));
            for (uint32_t j = 0; j < nj_head_count(syntax); j++)
                if (!nj_is_overridden(statement.scope, syntax->children[j]->name))
                    NJ_TRY(nj_add_head(loader, scratch, statement, syntax->children[j], 0));
        }
    } while (loader->has_learnt_type);
    return NJ_OK;
}

nj_status nj_learn_columns(nj_loader *loader)
{
    nj_arena scratch = {.cx = loader->cx};
    nj_status rc = learn_from_rules(loader, &scratch);
    nj_arena_clear(&scratch);
    return rc;
}

static nj_status settle(nj_loader *loader, nj_relation_info *relation, unsigned column)
{
    const nj_datatype *inferred = nj_type_now(relation->columns[column]);
    unsigned kinds = relation->possible_kinds[column] = inferred->kinds;
    if (inferred->prefers_unsigned && (kinds & NJ_MAY_UNSIGNED)) kinds = NJ_MAY_UNSIGNED;
    nj_datatype *type = kinds & NJ_MAY_PRIMITIVE ? loader->types.items[__builtin_ctz(kinds)] : inferred->root;
    if (!type) {
        nj_fail_at(loader->cx, relation->decl->span, "type-mismatch",
                   "column %u of \"%s\" holds records of no known type", column + 1, relation->decl->name);
        return nj_hint(loader->cx, "Declare their .type, and then declare the relation or write as(..., Type).");
    }
    relation->columns[column] = type;
    ((nj_field *)relation->decl->columns)[column].type = type->stored;
    return NJ_OK;
}

nj_status nj_settle_columns(nj_loader *loader)
{
    loader->is_inferring = false;
    for (size_t i = 0; i < loader->relations.count; i++) {
        nj_relation_info *relation = loader->relations.items[i];
        for (unsigned column = 0; relation->possible_kinds && !relation->overlay_id && column < relation->decl->arity;
             column++)
            NJ_TRY(settle(loader, relation, column));
    }
    return NJ_OK;
}
