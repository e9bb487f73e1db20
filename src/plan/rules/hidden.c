#include "plan/rules/hidden.h"

#include <stdio.h>

/* The new relation's id, or -1. */
static int64_t declare(nj_rewriter *w, const char *name, nj_span span, const nj_field *columns, unsigned arity)
{
    nj_decl *decl = name && !w->out_of_memory ? nj_program_declare(w->program, name, columns, arity) : NULL;
    w->out_of_memory |= !decl;
    if (!decl) return -1;
    decl->span = span;
    decl->is_hidden = true;
    return (int64_t)w->program->relations.count - 1;
}

const nj_node *nj_hidden_atom(nj_rewriter *w, const nj_node *rule, const char *purpose, const nj_nodes *terms)
{
    static const nj_type some_record = {.kind = NJ_RECORD, .name = "record"};
    nj_program *program = w->program;
    nj_field *columns = NJ_NEW_ARRAY(&program->arena, nj_field, terms->count);
    w->out_of_memory |= !columns;
    for (size_t i = 0; columns && i < terms->count; i++) {
        const nj_node *term = terms->items[i];
        columns[i].name = term->op == NJ_VAR ? nj_var_name(&program->algebra, term) : "_";
        columns[i].type = term->kind == NJ_RECORD ? &some_record : nj_primitive_type(term->kind);
    }
    const char *served = nj_decl_of(w, rule->children[0])->name;
    const char *name = nj_arena_format(&program->arena, "%.*s#%s%zu", (int)strcspn(served, "#"), served, purpose,
                                       program->relations.count);
    int64_t relation = declare(w, name, program->origins.items[rule->arg].span, columns, (unsigned)terms->count);
    return nj_make(w, NJ_ATOM, relation, terms);
}

const nj_node *nj_atom_in(nj_rewriter *w, const nj_node *atom, int64_t relation)
{
    if (!atom) return NULL;
    nj_node shape = *atom;
    shape.arg = relation;
    const nj_node *moved = nj_node_like(NJ_ALGEBRA(w), &shape, atom->children, atom->count);
    w->out_of_memory |= !moved;
    return moved ? moved : atom;
}

int64_t nj_hidden_twin(nj_rewriter *w, int64_t relation, const char *purpose)
{
    const nj_decl *decl = w->program->relations.items[relation];
    const char *name = nj_arena_format(&w->program->arena, "%s#%s", decl->name, purpose);
    int64_t twin = declare(w, name, decl->span, decl->columns, decl->arity);
    return twin < 0 ? relation : twin;
}

bool nj_has_given_rows(const nj_decl *decl)
{
    return decl->inputs.count || decl->facts.count || decl->is_asserted || decl->is_imported;
}

void nj_move_given_rows_to(nj_rewriter *w, int64_t relation, int64_t given)
{
    if (given == relation) return;
    nj_decl *from = w->program->relations.items[relation], *to = w->program->relations.items[given], empty = *to;
    to->inputs = from->inputs;
    to->facts = from->facts;
    to->is_asserted = from->is_asserted;
    from->inputs = empty.inputs;
    from->facts = empty.facts;
    from->is_asserted = false;
}

int64_t nj_move_given_rows(nj_rewriter *w, int64_t relation)
{
    int64_t given = nj_hidden_twin(w, relation, "given");
    nj_move_given_rows_to(w, relation, given);
    return given;
}

const nj_node *nj_general_atom(nj_rewriter *w, int64_t relation)
{
    const nj_decl *decl = w->program->relations.items[relation];
    nj_nodes vars = {0};
    for (unsigned i = 0; i < decl->arity; i++) {
        char name[16];
        snprintf(name, sizeof name, "x%u", i + 1);
        nj_add(w, &vars, nj_var(NJ_ALGEBRA(w), decl->columns[i].type->kind, name));
    }
    return nj_make(w, NJ_ATOM, relation, &vars);
}

const nj_node *nj_copy_rule(nj_rewriter *w, int64_t origin, int64_t to, int64_t from)
{
    const nj_node *head = nj_general_atom(w, to);
    return NJ_MAKE(w, NJ_RULE, origin, head, NJ_MAKE(w, NJ_AND, 0, nj_atom_in(w, head, from)));
}

int64_t nj_origin_of_decl(nj_rewriter *w, const nj_decl *decl, const char *qualifier)
{
    nj_program *program = w->program;
    const char *text = nj_arena_format(&program->arena, ".decl %s %s", decl->name, qualifier);
    if (!text || NJ_ARENA_PUSH(&program->arena, program->origins, (nj_origin){decl->span, text, decl->name}))
        w->out_of_memory = true;
    return (int64_t)program->origins.count - 1;
}
