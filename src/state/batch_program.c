#include "state/batch_program.h"

#include "plan/logic.h"
#include "plan/rules/graph.h"
#include "plan/rules/hidden.h"

static bool numbers_or_prints(const nj_node *node)
{
    bool found = node->op == NJ_NUMBERING || (node->op == NJ_LOGIC && node->arg == NJ_LOGIC_PRINT);
    for (uint32_t i = 0; i < node->count && !found; i++) found = numbers_or_prints(node->children[i]);
    return found;
}

/* Each `.list` of a script has copies of the relations under the same names, which tables cannot have. */
static bool is_counted_before(const nj_program *program, size_t id)
{
    nj_decl *const *decls = program->relations.items;
    for (size_t other = 0; other < id; other++)
        if (decls[other]->prints_size && !strcmp(decls[other]->name, decls[id]->name)) return true;
    return false;
}

/* Numbers from `ord` and `autoinc`, and what `:print` shows, follow from the course of a whole run. A table would need
 * all the pairs of an `eqrel` that is only counted, and all the rows of a relation that is computed on demand. */
bool nj_needs_whole_run(const nj_program *program)
{
    for (size_t i = 0; i < program->strata.count; i++)
        if (numbers_or_prints(program->strata.items[i])) return true;
    for (size_t id = 0; id < program->relations.count; id++) {
        const nj_decl *decl = program->relations.items[id];
        if (decl->size_from_partition || decl->is_magic || (decl->prints_size && is_counted_before(program, id)))
            return true;
    }
    return false;
}

/* An inline relation has no table, so its facts go to a relation that it copies. */
static nj_status move_inline_facts(nj_rewriter *w)
{
    nj_program *program = w->program;
    for (int64_t id = 0, count = (int64_t)program->relations.count; id < count; id++) {
        const nj_decl *decl = program->relations.items[id];
        if (!decl->is_inline || !decl->facts.count) continue;
        int64_t twin = nj_hidden_twin(w, id, "facts");
        nj_move_given_rows_to(w, id, twin);
        const nj_node *rule = nj_copy_rule(w, nj_origin_of_decl(w, decl, "inline"), id, twin);
        if (w->out_of_memory) return NJ_NOMEM;
        program->relations.items[twin]->is_hidden = false;
        NJ_TRY(NJ_ARENA_PUSH(&program->arena, program->rules, rule));
    }
    return NJ_OK;
}

static void note_needs(const nj_node *node, bool *is_needed, bool *has_grown)
{
    if (node->op == NJ_ATOM && !is_needed[node->arg]) *has_grown = is_needed[node->arg] = true;
    for (uint32_t i = 0; i < node->count; i++) note_needs(node->children[i], is_needed, has_grown);
}

/* Leaves to the planner, as a batch does, all but the results and the given rows that they need: any other relation may
 * be endless, or fail. The new name keeps a later run from taking such a table for one of asserted rows. */
static nj_status hide_the_rest(nj_program *program, nj_arena *scratch)
{
    bool *is_needed = NJ_NEW_ARRAY(scratch, bool, program->relations.count + 1);
    if (!is_needed) return NJ_NOMEM;
    for (size_t id = 0; id < program->relations.count; id++) is_needed[id] = nj_is_result(program->relations.items[id]);
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (size_t i = program->rules.count; i-- > 0;)
            if (is_needed[program->rules.items[i]->children[0]->arg])
                note_needs(program->rules.items[i], is_needed, &has_grown);
    }
    for (size_t id = 0; id < program->relations.count; id++) {
        nj_decl *decl = program->relations.items[id];
        if (!is_needed[id]) {
            decl->inputs.count = 0;
            nj_rows_clear(scratch->cx, &decl->facts);
        }
        if (nj_is_result(decl) || decl->inputs.count || decl->facts.count) continue;
        decl->is_hidden = true;
        if (!(decl->name = nj_arena_format(&program->arena, "%s#unseen", decl->name))) return NJ_NOMEM;
    }
    return NJ_OK;
}

nj_status nj_adapt_batch_program(nj_rewriter *rewriter)
{
    nj_program *program = rewriter->program;
    /* Computed facts stay rules, so that all the given rows are known before planning. */
    rewriter->disabled =
        nj_arena_format(&program->arena, "store-facts,%s", rewriter->disabled ? rewriter->disabled : "");
    nj_arena scratch = {.cx = program->arena.cx};
    rewriter->scratch = &scratch;
    nj_status rc = rewriter->disabled ? move_inline_facts(rewriter) : NJ_NOMEM;
    if (rc == NJ_OK) rc = hide_the_rest(program, &scratch);
    rewriter->scratch = NULL;
    nj_arena_clear(&scratch);
    return rc;
}
