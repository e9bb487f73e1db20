#include "plan/program.h"

#include "cluster/files.h"
#include "plan/logic.h"

enum { ENCLOSING_RECORDS = 4 };

static void mark_facts(const nj_decl *decl, nj_census *census)
{
    for (size_t i = 0; i < decl->facts.blocks.count; i++) {
        const nj_block *block = decl->facts.blocks.items[i];
        for (unsigned column = 0; column < decl->arity; column++)
            for (size_t row = 0; row < block->count; row++)
                nj_mark_key(census, decl->columns[column].type->kind, nj_array_at(&block->columns[column], row));
    }
}

/* Whether the variable is in an atom of the body, or inside a record that is. */
static bool is_stored(const nj_node *body, const nj_node *var, unsigned depth)
{
    for (uint32_t i = 0; i < body->count; i++) {
        const nj_node *literal = body->children[i];
        bool is_record = literal->op == NJ_LOGIC && literal->arg == NJ_LOGIC_RECORD;
        for (uint32_t term = is_record; (is_record || literal->op == NJ_ATOM) && term < literal->count; term++)
            if (literal->children[term] == var &&
                (!is_record || (depth && is_stored(body, literal->children[0], depth - 1))))
                return true;
    }
    return false;
}

static void mark_program(nj_ctx *cx, nj_holder *holder, nj_census *census)
{
    nj_program *program = (nj_program *)((char *)holder - offsetof(nj_program, holder));
    nj_patterns_clear(cx, &program->patterns); /* they are cached by id */
    for (uint32_t i = 0; i < program->algebra.slot_count; i++) {
        const nj_node *node = program->algebra.slots[i];
        if (node && node->op == NJ_CONST) nj_mark_key(census, node->kind, node->arg);
        if (node && node->op == NJ_NUMBERING && node->arg >= 0) {
            const nj_node *input = node->children[1];
            census->keeps_numbered |=
                !is_stored(input->children[1], input->children[0]->children[0], ENCLOSING_RECORDS);
        }
        if (node && node->op == NJ_CALL && node->arg == NJ_FN_REINTERPRET)
            census->distrusts_kinds |= !nj_kind_is_numeric(node->children[0]->kind);
    }
    for (size_t i = 0; i < program->relations.count; i++) mark_facts(program->relations.items[i], census);
}

void nj_program_init(nj_ctx *cx, nj_program *program, nj_values *values)
{
    *program = (nj_program){.arena = {.cx = cx}, .algebra = {.arena = &program->arena}, .values = values};
    program->holder.mark = mark_program;
    nj_holder_join(&program->holder, values);
}

void nj_program_clear(nj_program *program)
{
    nj_ctx *cx = program->arena.cx;
    if (!cx) return;
    nj_holder_leave(&program->holder);
    for (size_t i = 0; i < program->relations.count; i++) nj_rows_clear(cx, &program->relations.items[i]->facts);
    for (size_t i = 0; i < program->functors.count; i++) nj_functor_unbind(cx, program->functors.items[i]);
    nj_patterns_clear(cx, &program->patterns);
    nj_algebra_clear(&program->algebra);
    nj_arena_clear(&program->arena);
    *program = (nj_program){0};
}

nj_decl *nj_program_declare(nj_program *program, const char *name, const nj_field *columns, unsigned arity)
{
    nj_decl *decl = NJ_NEW(&program->arena, nj_decl);
    if (!decl || NJ_ARENA_PUSH(&program->arena, program->relations, decl)) return NULL;
    *decl = (nj_decl){.name = name, .columns = columns, .arity = arity, .facts = {.arity = NJ_MAX(arity, 1)}};
    return decl;
}

nj_status nj_decl_read_inputs(nj_ctx *cx, const nj_io *io, nj_decl *decl)
{
    unsigned all[NJ_MAX_ARITY];
    for (unsigned column = 0; column < decl->arity; column++) all[column] = column;
    decl->facts.arity = NJ_MAX(decl->arity, 1);
    for (size_t i = 0; i < decl->inputs.count; i++)
        NJ_TRY(nj_team_read(cx, io, &decl->inputs.items[i], decl->kept ? decl->kept : all, decl->arity, &decl->facts));

    decl->inputs.count = 0;
    return NJ_OK;
}

nj_call nj_program_call(const nj_program *program, const nj_node *call)
{
    bool is_functor = call->arg >= NJ_FN_FIRST_FUNCTOR;
    return (nj_call){.function = (nj_function)call->arg,
                     .functor = is_functor ? program->functors.items[call->arg - NJ_FN_FIRST_FUNCTOR] : NULL,
                     .result_kind = call->kind,
                     .argument_kind = call->count ? call->children[0]->kind : call->kind,
                     .argument_count = call->count,
                     .patterns = (nj_patterns *)&program->patterns /* only a cache */};
}

static const nj_type *declared_type(const nj_program *program, const nj_node *scope, const nj_node *node,
                                    const nj_node *term, unsigned depth)
{
    for (uint32_t i = 0; i < node->count; i++) {
        const nj_type *type = NULL;
        if (node->children[i] != term) {
            type = declared_type(program, scope, node->children[i], term, depth);
        } else if (node->op == NJ_ATOM) {
            type = program->relations.items[node->arg]->columns[i].type;
        } else if (node->op == NJ_LOGIC && node->arg == NJ_LOGIC_RECORD && i && depth) {
            const nj_type *whole = declared_type(program, scope, scope, node->children[0], depth - 1);
            size_t branch =
                whole && whole->is_adt && node->children[1]->op == NJ_CONST ? (size_t)node->children[1]->arg : 0;
            if (whole && branch < whole->branch_count && i - 1 - whole->is_adt < whole->branches[branch].field_count)
                type = whole->branches[branch].fields[i - 1 - whole->is_adt].type;
        }
        if (type && type->branch_count) return type;
    }
    return NULL;
}

const nj_type *nj_program_type_of(const nj_program *program, const nj_node *scope, const nj_node *term)
{
    if (term->kind != NJ_RECORD) return nj_primitive_type(term->kind);
    const nj_type *type = declared_type(program, scope, scope, term, ENCLOSING_RECORDS);
    return type ? type : nj_primitive_type(NJ_NUMBER);
}
