/* Components and their instances, and what a name means inside one. Nothing is copied: a statement is paired with
 * each scope that it stands in. */
#include "datalog/layers.h"

enum { MAX_INSTANCE_DEPTH = 100, MAX_SCOPES = 100000, MAX_SEARCHES = 100 * MAX_SCOPES };
enum { PARAMETERS, BASES, STATEMENTS }; /* the children of a COMPONENT */

/* The program itself is one too, with no syntax and no parent. */
typedef struct nj_component_info {
    const nj_syntax *syntax, *statements;
    struct nj_component_info *parent;
    NJ_VEC(struct nj_component_info *) nested;
    NJ_VEC(const nj_syntax *) overrides;
    size_t search; /* the last one that came here */
    bool is_open;  /* its bases are being walked */
} nj_component_info;

typedef struct expander {
    nj_loader *loader;
    size_t scope_count, search_count;
} expander;

static const char *const nouns[] = {"relation", "type", "branch", "functor", "component"};
static const char *const unknown_codes[] = {"unknown-relation", "unknown-type", "unknown-branch", "unknown-functor"};
static const char *const unknown_hints[] = {"Declare it with .decl.",
                                            "Declare it with .type, or use number, unsigned, float or symbol.",
                                            "Declare it in a .type.", "Declare it with .functor."};

static int parameter_index(const nj_component_info *component, const nj_name *name)
{
    const nj_syntax *parameters = component && component->syntax ? component->syntax->children[PARAMETERS] : NULL;
    for (uint32_t i = 0; parameters && i < parameters->count; i++)
        if (parameters->children[i]->name == name) return (int)i;
    return -1;
}

static nj_name *substitute(const nj_scope *scope, nj_name *name)
{
    int index = scope->arguments ? parameter_index(scope->component, name) : -1;
    return index < 0 ? name : scope->arguments[index];
}

static nj_name *name_in(const nj_scope *scope, nj_namespace space, const nj_syntax *mention)
{
    return space == NJ_AS_TYPE ? substitute(scope, mention->name) : mention->name;
}

nj_status nj_define(nj_loader *loader, const nj_scope *scope, nj_namespace space, const nj_syntax *mention,
                    void *meaning, const char **text)
{
    const nj_name *plain = name_in(scope, space, mention);
    nj_name *name =
        nj_name_intern(&loader->names, space == NJ_AS_FUNCTOR ? NULL : scope->prefix, plain->text, plain->length);
    if (!name) return NJ_NOMEM;
    /* Branches, functors and, as in Soufflé, primitive types may share a name with something of another sort. */
    bool may_share = space == NJ_AS_BRANCH || space == NJ_AS_FUNCTOR;
    for (nj_namespace other = 0; other < NJ_AS_VARIABLE; other++) {
        const nj_datatype *type = other == NJ_AS_TYPE ? name->meanings[other] : NULL;
        bool is_shared = other == NJ_AS_BRANCH || other == NJ_AS_FUNCTOR || (type && !type->origin.syntax);
        if (!name->meanings[other] || (other != space && (may_share || is_shared))) continue;
        return nj_fail_at(loader->cx, mention->span, "duplicate-name", "there is already a %s%s named \"%s\"",
                          nouns[other], other == NJ_AS_COMPONENT ? " or instance" : "", name->text);
    }
    name->meanings[space] = meaning;
    return !text || (*text = nj_arena_text(&loader->program->arena, name->text, name->length)) ? NJ_OK : NJ_NOMEM;
}

void *nj_meaning_of(const nj_loader *loader, const nj_scope *scope, nj_namespace space, const nj_syntax *mention)
{
    const nj_name *name = name_in(scope, space, mention);
    for (; scope->prefix; scope = scope->outer) {
        const nj_name *qualified = nj_name_find(&loader->names, scope->prefix, name->text, name->length);
        if (qualified && qualified->meanings[space]) return qualified->meanings[space];
    }
    return name->meanings[space] ? name->meanings[space] : nj_meaning_below(loader, space, name->text, name->length);
}

void nj_offer_meanings(const nj_loader *loader, nj_namespace space, nj_suggestion *suggestion)
{
    for (; loader; loader = loader->below) nj_suggestion_offer_names(suggestion, &loader->names, space);
}

void *nj_look_up(nj_loader *loader, const nj_scope *scope, nj_namespace space, const nj_syntax *mention)
{
    void *meaning = nj_meaning_of(loader, scope, space, mention);
    if (meaning) return meaning;
    const nj_name *name = name_in(scope, space, mention);
    nj_suggestion suggestion = {.word = name->text};
    nj_offer_meanings(loader, space, &suggestion);
    nj_fail_at(loader->cx, mention->span, unknown_codes[space], "%s \"%s\" is not declared", nouns[space], name->text);
    const bool may_imply = space == NJ_AS_RELATION && loader->names.base;
    nj_suggest(loader->cx, &suggestion, may_imply ? NJ_UNKNOWN_RELATION_HINT : unknown_hints[space]);
    return NULL;
}

bool nj_is_overridden(const nj_scope *scope, const nj_name *relation)
{
    while ((scope = scope->heir)) {
        for (size_t i = 0; i < scope->component->overrides.count; i++) {
            const nj_name *name = scope->component->overrides.items[i]->name;
            if (name->length == strcspn(relation->text, ".") && !memcmp(name->text, relation->text, name->length))
                return true;
        }
    }
    return false;
}

static nj_status gather(nj_loader *loader, nj_component_info *component)
{
    for (uint32_t i = 0; i < component->statements->count; i++) {
        const nj_syntax *statement = component->statements->children[i];
        if (statement->form == NJ_SYN_OVERRIDE) NJ_TRY(NJ_ARENA_PUSH(&loader->arena, component->overrides, statement));
        if (!component->parent && (statement->form == NJ_SYN_COMPONENT || statement->form == NJ_SYN_INSTANCE))
            NJ_TRY(nj_define(loader, &(nj_scope){0}, NJ_AS_COMPONENT, statement, component, NULL));
        if (statement->form != NJ_SYN_COMPONENT) continue;
        nj_component_info *nested = NJ_NEW(&loader->arena, nj_component_info);
        if (!nested) return NJ_NOMEM;
        *nested = (nj_component_info){
            .syntax = statement, .statements = statement->children[STATEMENTS], .parent = component};
        NJ_TRY(NJ_ARENA_PUSH(&loader->arena, component->nested, nested));
        NJ_TRY(gather(loader, nested));
    }
    return NJ_OK;
}

static nj_component_info *find_nested(const nj_component_info *component, const nj_name *name)
{
    for (size_t i = 0; i < component->nested.count; i++)
        if (component->nested.items[i]->syntax->name == name) return component->nested.items[i];
    return NULL;
}

static nj_component_info *find_component(expander *e, nj_component_info *from, const nj_scope *scope,
                                         const nj_name *name, unsigned depth);

/* Among the components that this one declares or inherits. */
static nj_component_info *find_member(expander *e, nj_component_info *component, const nj_scope *scope,
                                      const nj_name *name, size_t search, unsigned depth)
{
    nj_component_info *found = find_nested(component, name);
    if (found || !component->syntax || component->search == search || depth > MAX_INSTANCE_DEPTH) return found;
    const nj_syntax *bases = component->syntax->children[BASES];
    for (uint32_t i = 0; !found && i < bases->count; i++) {
        nj_component_info *base =
            find_component(e, component->parent, scope, substitute(scope, bases->children[i]->name), depth + 1);
        component->search = search;
        if (base) found = find_member(e, base, scope, name, search, depth + 1);
    }
    return found;
}

static nj_component_info *find_component(expander *e, nj_component_info *from, const nj_scope *scope,
                                         const nj_name *name, unsigned depth)
{
    nj_component_info *found = NULL;
    for (size_t search = ++e->search_count; from && !found && search < MAX_SEARCHES; from = from->parent)
        found = find_member(e, from, scope, name, search, depth);
    return found;
}

static nj_status resolve(expander *e, nj_component_info *from, const nj_scope *scope, const nj_syntax *mention,
                         nj_component_info **out)
{
    nj_ctx *cx = e->loader->cx;
    const nj_name *name = substitute(scope, mention->name);
    if (!(*out = find_component(e, from, scope, name, 0))) {
        nj_suggestion suggestion = {.word = name->text};
        for (; from; from = from->parent)
            for (size_t i = 0; i < from->nested.count; i++)
                nj_suggestion_offer(&suggestion, from->nested.items[i]->syntax->name->text);
        nj_fail_at(cx, mention->span, "unknown-component", "component \"%s\" is not declared", name->text);
        nj_suggest(cx, &suggestion, "Declare it with .comp.");
        return NJ_INVALID;
    }
    uint32_t wanted = (*out)->syntax->children[PARAMETERS]->count;
    if (wanted == mention->count) return NJ_OK;
    return nj_fail_at(cx, mention->span, "arity-mismatch", "component \"%s\" takes %u type argument%s, not %u",
                      name->text, wanted, wanted == 1 ? "" : "s", mention->count);
}

static nj_status count_scope(expander *e, const nj_syntax *mention, unsigned depth)
{
    nj_ctx *cx = e->loader->cx;
    if (depth > MAX_INSTANCE_DEPTH) {
        nj_fail_at(cx, mention->span, "too-deep", "instances and bases are nested more than %d deep",
                   MAX_INSTANCE_DEPTH);
        return nj_hint(cx, "Does a component make an instance of itself?");
    }
    if (++e->scope_count <= MAX_SCOPES) return nj_check_interrupt(cx);
    return nj_fail_at(cx, mention->span, "too-complex", "the program has more than %d instances and bases", MAX_SCOPES);
}

/* Walks `ancestor` and its bases, as far as they are known without type arguments. */
static nj_status check_ancestor(expander *e, const nj_component_info *heir, nj_component_info *ancestor, unsigned depth)
{
    nj_ctx *cx = e->loader->cx;
    for (size_t i = 0; i < heir->overrides.count; i++) {
        const nj_syntax *override = heir->overrides.items[i];
        for (uint32_t j = 0; j < ancestor->statements->count; j++) {
            const nj_syntax *relation = ancestor->statements->children[j];
            if (relation->form != NJ_SYN_RELATION || relation->name != override->name) continue;
            if (ancestor != heir && (relation->arg & NJ_IS_OVERRIDABLE)) continue;
            return nj_fail_at(cx, override->span, "bad-override", "relation \"%s\" is not %s", override->name->text,
                              ancestor == heir ? "inherited" : "declared overridable");
        }
    }
    const nj_syntax *bases = ancestor->syntax->children[BASES];
    ancestor->is_open = true;
    for (uint32_t i = 0; i < bases->count; i++) {
        const nj_syntax *mention = bases->children[i];
        if (parameter_index(ancestor, mention->name) >= 0) continue;
        nj_component_info *base = NULL;
        NJ_TRY(resolve(e, ancestor->parent, &(nj_scope){0}, mention, &base));
        if (base->is_open)
            return nj_fail_at(cx, mention->span, "cyclic-definition", "component \"%s\" inherits from itself",
                              mention->name->text);
        NJ_TRY(count_scope(e, mention, depth));
        NJ_TRY(check_ancestor(e, heir, base, depth + 1));
    }
    ancestor->is_open = false;
    return NJ_OK;
}

/* Finds the faults that need no instance. */
static nj_status check(expander *e, nj_component_info *component)
{
    if (component->syntax) NJ_TRY(check_ancestor(e, component, component, 0));
    for (uint32_t i = 0; i < component->statements->count; i++) {
        const nj_syntax *statement = component->statements->children[i];
        if (statement->form == NJ_SYN_INSTANCE && parameter_index(component, statement->children[0]->name) < 0)
            NJ_TRY(resolve(e, component, &(nj_scope){0}, statement->children[0], &(nj_component_info *){NULL}));
    }
    for (size_t i = 0; i < component->nested.count; i++) NJ_TRY(check(e, component->nested.items[i]));
    return NJ_OK;
}

static nj_status place(nj_loader *loader, const nj_scope *scope)
{
    const nj_syntax *statements = scope->component->statements;
    for (uint32_t i = 0; i < statements->count; i++)
        NJ_TRY(NJ_PUSH(loader->cx, loader->statements, (nj_statement){statements->children[i], scope}));
    return NJ_OK;
}

static nj_status expand(expander *e, nj_component_info *from, const nj_scope *user, const nj_syntax *mention,
                        nj_scope shape, unsigned depth);

static nj_status expand_instances(expander *e, nj_component_info *component, const nj_scope *scope, unsigned depth)
{
    for (uint32_t i = 0; i < component->statements->count; i++) {
        const nj_syntax *instance = component->statements->children[i];
        if (instance->form != NJ_SYN_INSTANCE) continue;
        const nj_name *prefix =
            nj_name_intern(&e->loader->names, scope->prefix, instance->name->text, instance->name->length);
        if (!prefix) return NJ_NOMEM;
        const bool is_old = scope->prefix ? scope->is_old : i < e->loader->old_count;
        NJ_TRY(expand(e, component, scope, instance->children[0],
                      (nj_scope){.prefix = prefix, .outer = scope, .is_old = is_old}, depth + 1));
    }
    return NJ_OK;
}

/* Places the statements of the component that `user` mentions, and of its instances and bases, in a scope like `shape`.
 */
static nj_status expand(expander *e, nj_component_info *from, const nj_scope *user, const nj_syntax *mention,
                        nj_scope shape, unsigned depth)
{
    nj_component_info *component = NULL;
    NJ_TRY(count_scope(e, mention, depth));
    NJ_TRY(resolve(e, from, user, mention, &component));
    shape.component = component;
    shape.arguments = NJ_NEW_ARRAY(&e->loader->arena, nj_name *, mention->count);
    const nj_scope *scope = nj_arena_copy(&e->loader->arena, &shape, sizeof shape);
    if (!shape.arguments || !scope) return NJ_NOMEM;
    for (uint32_t i = 0; i < mention->count; i++) shape.arguments[i] = substitute(user, mention->children[i]->name);

    NJ_TRY(expand_instances(e, component, scope, depth));
    const nj_syntax *bases = component->syntax->children[BASES];
    shape.heir = scope;
    for (uint32_t i = 0; i < bases->count; i++)
        NJ_TRY(expand(e, component->parent, scope, bases->children[i], shape, depth + 1));
    return place(e->loader, scope);
}

nj_status nj_instantiate(nj_loader *loader, const nj_syntax *statements)
{
    nj_component_info *program = NJ_NEW(&loader->arena, nj_component_info);
    nj_scope *scope = NJ_NEW(&loader->arena, nj_scope), *old_scope = NJ_NEW(&loader->arena, nj_scope);
    if (!program || !scope || !old_scope) return NJ_NOMEM;
    program->statements = statements;
    scope->component = program;
    NJ_TRY(gather(loader, program));
    expander e = {.loader = loader};
    NJ_TRY(check(&e, program));
    e.scope_count = 0;
    NJ_TRY(place(loader, scope));
    *old_scope = (nj_scope){.component = program, .is_old = true};
    for (size_t i = 0; i < loader->old_count; i++) loader->statements.items[i].scope = old_scope;
    return expand_instances(&e, program, scope, 0);
}
