#include "plan/program.h"

void nj_program_init(nj_ctx *cx, nj_program *program, nj_values *values)
{
    *program = (nj_program){.arena = {.cx = cx}, .algebra = {.arena = &program->arena}, .values = values};
}

void nj_program_clear(nj_program *program)
{
    nj_ctx *cx = program->arena.cx;
    if (!cx) return;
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
